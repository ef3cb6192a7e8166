//! Causes as data. The analysis finds a pin and its [`Mechanism`], which has general advice;
//! a [`Rule`] that recognises the pin's path replaces that advice with a library's own.

mod file;
mod kind;
mod rule;
#[cfg(test)]
mod tests;

pub use kind::{Kind, Mechanism};
pub use rule::{Advice, Hop, Match, Rule, Subject};

use crate::source::{Source, SourceError};
use rustc_hash::FxHashMap;
use std::path::Path;

const GENERAL: &str = include_str!("general.toml");
const BUILT_IN: [(&str, &str); 5] = [
    ("registries.toml", include_str!("builtin/registries.toml")),
    ("threads.toml", include_str!("builtin/threads.toml")),
    ("thread-locals.toml", include_str!("builtin/thread-locals.toml")),
    ("jdk-caches.toml", include_str!("builtin/jdk-caches.toml")),
    ("libraries.toml", include_str!("builtin/libraries.toml")),
];

/// The rules that name the cause of a pin and its fix. The default is the built-in ones.
pub struct Rules {
    general: FxHashMap<Mechanism, Advice>,
    built_in: Vec<Rule>,
    added: Vec<Rule>,
}

impl Default for Rules {
    fn default() -> Rules {
        let parse = |(name, text)| {
            file::parse(&Source::new(name, text)).expect("tests parse the built-in rules")
        };
        Rules {
            general: toml::from_str(GENERAL).expect("tests parse the general advice"),
            built_in: BUILT_IN.into_iter().flat_map(parse).collect(),
            added: Vec::new(),
        }
    }
}

impl Rules {
    /// Adds the rules of a TOML file. They are tried before the built-in ones, and a rule replaces
    /// any earlier one with its id.
    pub fn add_file(&mut self, path: impl AsRef<Path>) -> Result<(), SourceError> {
        self.add(file::parse(&Source::read(path.as_ref())?)?);
        Ok(())
    }

    fn add(&mut self, rules: Vec<Rule>) {
        for known in [&mut self.built_in, &mut self.added] {
            known.retain(|old| rules.iter().all(|new| new.id != old.id));
        }
        self.added.extend(rules);
    }

    pub(crate) fn general(&self, mechanism: Mechanism) -> &Advice {
        &self.general[&mechanism]
    }

    /// Whether a thread's name makes a difference to any rule.
    pub(crate) fn know_thread(&self, name: &str) -> bool {
        self.added
            .iter()
            .chain(&self.built_in)
            .flat_map(|rule| &rule.thread)
            .any(|pattern| pattern.matches(name))
    }

    /// The rule with the most conditions, then the one that matches nearest the target.
    pub(crate) fn best_match(&self, subject: &Subject) -> Option<Match<'_>> {
        [&self.added, &self.built_in].into_iter().find_map(|rules| {
            let matches = rules.iter().rev().filter_map(|rule| rule.matches(subject));
            matches.max_by_key(|found| (found.rule.conditions(), found.hop))
        })
    }
}
