//! The rule file format, the same for built-in rules and the user's.

use super::{Advice, Kind, Rule};
use crate::source::{Source, SourceError};
use rustc_hash::FxHashSet;
use serde::de::{IntoDeserializer, SeqAccess, Visitor, value::SeqAccessDeserializer};
use serde::{Deserialize, Deserializer};
use std::fmt;
use std::ops::Range;
use toml::Spanned;
use wildmatch::WildMatch;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RuleFile {
    #[serde(rename = "schema")]
    _schema: u32,
    #[serde(default)]
    rule: Vec<RuleEntry>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RuleEntry {
    id: Spanned<String>,
    kind: Option<Kind>,
    title: String,
    library: Option<String>,
    #[serde(default)]
    explanation: String,
    fix: Spanned<String>,
    #[serde(default)]
    through: OneOrMore<String>,
    #[serde(default)]
    thread: OneOrMore<String>,
    #[serde(default)]
    target: OneOrMore<String>,
    #[serde(default)]
    thread_local: OneOrMore<String>,
    #[serde(default)]
    when: OneOrMore<Kind>,
}

impl RuleEntry {
    /// Something that TOML allows and that could never work.
    fn mistake(&self) -> Option<(Range<usize>, String)> {
        let mut placeholders =
            self.fix.get_ref().split('{').skip(1).filter_map(|rest| Some(rest.split_once('}')?.0));
        if let Some(unknown) = placeholders.find(|name| {
            !matches!(*name, "target" | "field")
                && name.chars().all(char::is_alphabetic)
                && !name.is_empty()
        }) {
            return Some((
                self.fix.span(),
                format!("{{{unknown}}} is not known; a fix may hold {{target}} and {{field}}"),
            ));
        }
        let with_fields = || self.through.0.iter().chain(&self.thread_local.0);
        let slashed = with_fields().chain(&self.target.0).find(|pattern| pattern.contains('/'));
        let slashed = slashed.map(|pattern| {
            format!("write `{pattern}` with dots, as `{}`", pattern.replace('/', "."))
        });
        let dotted = with_fields().filter(|pattern| !pattern.contains(['#', '*'])).find_map(|pattern| {
            let (class, field) = pattern.rsplit_once('.')?;
            class.rsplit('.').next()?.starts_with(char::is_uppercase).then(|| format!("write `{pattern}` as `{class}#{field}` for a field, or `{class}${field}` for a nested class"))
        });
        Some((self.id.span(), slashed.or(dotted)?))
    }
}

pub fn parse(source: &Source) -> Result<Vec<Rule>, SourceError> {
    let invalid = |span, message: &str| source.error(span, message);
    let mut ids = FxHashSet::default();
    let convert = |entry: RuleEntry| {
        if let Some((span, message)) = entry.mistake() {
            return Err(invalid(span, &message));
        }
        let span = entry.id.span();
        let patterns =
            |list: OneOrMore<String>| list.0.iter().map(|text| WildMatch::new(text)).collect();
        let rule = Rule {
            id: entry.id.into_inner(),
            kind: entry.kind,
            library: entry.library,
            advice: Advice {
                title: entry.title,
                explanation: entry.explanation,
                fix: entry.fix.into_inner(),
            },
            through: patterns(entry.through),
            thread: patterns(entry.thread),
            target: patterns(entry.target),
            thread_local: patterns(entry.thread_local),
            when: entry.when.0,
        };
        if !ids.insert(rule.id.clone()) {
            Err(invalid(span, "an earlier rule in this file has the same id"))
        } else if rule.conditions() == usize::from(!rule.when.is_empty()) {
            Err(invalid(span, "this rule needs `through`, `thread`, `target` or `thread_local`"))
        } else {
            Ok(rule)
        }
    };
    source.parse::<RuleFile>()?.rule.into_iter().map(convert).collect()
}

/// A list, or one string standing for a list of one. An untagged enum would lose the reason why
/// a value is wrong.
struct OneOrMore<T>(Vec<T>);

impl<T> Default for OneOrMore<T> {
    fn default() -> Self {
        OneOrMore(Vec::new())
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for OneOrMore<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(OneOrMore::default())
    }
}

impl<'de, T: Deserialize<'de>> Visitor<'de> for OneOrMore<T> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a string or a list of strings")
    }

    fn visit_str<E: serde::de::Error>(self, text: &str) -> Result<Self, E> {
        T::deserialize(text.into_deserializer()).map(|one| OneOrMore(vec![one]))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, list: A) -> Result<Self, A::Error> {
        Vec::deserialize(SeqAccessDeserializer::new(list)).map(OneOrMore)
    }
}
