//! A rule, and how it is matched against a pin.

use super::Kind;
use serde::Deserialize;
use wildmatch::WildMatch;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Advice {
    pub title: String,
    pub explanation: String,
    /// May hold `{target}` and `{field}`.
    pub fix: String,
}

/// Each list of patterns is a condition unless it is empty, and one of its patterns must match.
#[derive(Debug)]
pub struct Rule {
    pub id: String,
    pub kind: Option<Kind>,
    pub library: Option<String>,
    pub advice: Advice,
    pub(super) through: Vec<WildMatch>,
    pub(super) thread: Vec<WildMatch>,
    pub(super) target: Vec<WildMatch>,
    pub(super) thread_local: Vec<WildMatch>,
    pub(super) when: Vec<Kind>,
}

/// What rules see of a pin.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Subject<'a> {
    pub kind: Kind,
    pub thread: Option<String>,
    /// The class and name of the field that owns the `ThreadLocal`.
    pub thread_local: Option<(&'a str, &'a str)>,
    /// The target's class and superclasses.
    pub targets: Vec<&'a str>,
    /// The links that all of the pin passes through, holder first.
    pub hops: Vec<Hop<'a>>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Hop<'a> {
    /// Its class and name.
    pub field: Option<(&'a str, &'a str)>,
    /// The class and superclasses of the object that has the field.
    pub classes: Vec<&'a str>,
}

#[derive(Clone, Copy)]
pub struct Match<'r> {
    pub rule: &'r Rule,
    /// The last hop that `through` matched, and whether it matched that hop's field.
    pub hop: Option<(usize, bool)>,
}

fn any_matches<T: AsRef<str>>(patterns: &[WildMatch], names: impl IntoIterator<Item = T>) -> bool {
    names.into_iter().any(|name| patterns.iter().any(|pattern| pattern.matches(name.as_ref())))
}

fn qualified((class, field): (&str, &str)) -> String {
    format!("{class}#{field}")
}

impl Rule {
    pub(super) fn conditions(&self) -> usize {
        let patterns = [&self.through, &self.thread, &self.target, &self.thread_local];
        patterns.iter().filter(|patterns| !patterns.is_empty()).count()
            + usize::from(!self.when.is_empty())
    }

    pub(super) fn matches(&self, subject: &Subject) -> Option<Match<'_>> {
        let holds = (self.when.is_empty() || self.when.contains(&subject.kind))
            && (self.thread.is_empty() || any_matches(&self.thread, &subject.thread))
            && (self.target.is_empty() || any_matches(&self.target, &subject.targets))
            && (self.thread_local.is_empty()
                || any_matches(&self.thread_local, subject.thread_local.map(qualified)));
        if !holds || self.through.is_empty() {
            return holds.then_some(Match { rule: self, hop: None });
        }
        let hop = subject.hops.iter().enumerate().rev().find_map(|(index, hop)| {
            let by_field = any_matches(&self.through, hop.field.map(qualified));
            (by_field || any_matches(&self.through, &hop.classes)).then_some((index, by_field))
        })?;
        Some(Match { rule: self, hop: Some(hop) })
    }
}
