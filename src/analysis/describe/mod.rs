//! Words a pin: its holder, target and path, the rule that knows it, and its fingerprint.

mod fingerprint;
pub mod names;
mod steps;

pub use fingerprint::stable_name;
pub use steps::Step;

use super::LeakOptions;
use super::context::Context;
use super::link::{Anchor, Link};
use super::pins::{Evidence, RawPin};
use super::stale::Roster;
use crate::causes::{Hop, Kind, Match, Mechanism, Subject};
use crate::graph::Node;
use crate::heap::{Class, Object};
use crate::java::{Loader, Role, code_source, short_location, thread_name};
use itertools::Itertools;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use std::sync::{Mutex, PoisonError};

const MOST_OTHER_LINKS: usize = 6;

/// One thing that keeps a stale loader alive, and that a person can release.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Pin {
    /// What sort of holder it is.
    pub kind: Kind,
    /// Where the path starts: a static field, a thread, a loader.
    pub holder: String,
    /// The class of the first object on the path that is the stale loader's.
    pub target: String,
    /// The JAR or folder that the target's class came from.
    pub source: Option<String>,
    /// How many of the loader's objects the pin refers to.
    pub objects: usize,
    /// In how many objects the field to release holds them.
    pub places: usize,
    /// How sure it is that the pin holds the loader.
    pub evidence: Evidence,
    /// The same for one cause across generations, dumps and runs.
    pub fingerprint: String,
    /// The id of the rule that recognised it.
    pub rule: Option<String>,
    /// The library that the rule is about.
    pub library: Option<String>,
    /// The cause, in a few words.
    pub title: String,
    /// Why it holds the loader.
    pub explanation: String,
    /// What to change.
    pub fix: String,
    /// The id of the stale loader that the holder belongs to. Freeing that one releases this pin.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub held_by: Option<String>,
    /// From the holder to the target.
    pub path: Vec<Step>,
    /// Other ways in which the same thread holds the loader.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub also_through: Vec<String>,
    /// Other fields that lead to the same place. Releasing the marked link covers them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub also_from: Vec<String>,
    #[serde(skip)]
    pub(crate) origin: Origin,
}

/// The parts of a pin that its words were made from, for drafting a scenario.
#[derive(Clone, Debug, Default)]
pub struct Origin {
    pub mechanism: Option<Mechanism>,
    pub thread: Option<String>,
    /// The class and name of the static field that holds, or that owns the `ThreadLocal`.
    pub field: Option<(String, String)>,
    pub field_is_stale: bool,
    /// The target is a class loader.
    pub holds_loader: bool,
}

impl Pin {
    pub(crate) fn order(&self) -> impl Ord + Send + use<> {
        (
            self.evidence,
            self.kind,
            self.fingerprint.clone(),
            super::stale::natural_order(&self.holder),
        )
    }
}

/// A cache that parallel work can fill.
struct Memo<K, V>(Mutex<FxHashMap<K, V>>);

impl<K: std::hash::Hash + Eq, V: Clone> Memo<K, V> {
    fn get(&self, key: K, compute: impl FnOnce(&K) -> V) -> V {
        let known = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(value) = known().get(&key) {
            return value.clone();
        }
        let value = compute(&key);
        known().insert(key, value.clone());
        value
    }
}

pub struct Describer<'a> {
    cx: &'a Context<'a>,
    options: &'a LeakOptions,
    roster: &'a Roster,
    matches: Memo<Subject<'a>, Option<Match<'a>>>,
    owning_fields: Memo<Node, Option<(&'a Class, &'a str)>>,
}

impl<'a> Describer<'a> {
    pub fn new(cx: &'a Context<'a>, options: &'a LeakOptions, roster: &'a Roster) -> Describer<'a> {
        Describer {
            cx,
            options,
            roster,
            matches: Memo(Mutex::default()),
            owning_fields: Memo(Mutex::default()),
        }
    }

    pub fn pin(&self, raw: &RawPin, loader: &Loader<'a>) -> Pin {
        let rules = &self.options.rules;
        let target = raw.path.target().map_or(loader.object, |target| self.cx.heap.object(target));
        let mut subject = self.subject(raw, target);
        let origin = self.origin(raw, target, subject.thread.clone());
        // A hundred thousand threads then need one search of the rules.
        subject.thread.take_if(|name| !rules.know_thread(name));
        let found = self.matches.get(subject, |subject| rules.best_match(subject));
        let is_inside_value =
            |link: Link| link.from().is_some_and(|from| self.cx.roles.of(from) == Role::Value);
        let marked = match found.and_then(|found| found.hop) {
            Some((hop, true))
                if !releases_thread(raw)
                    && !is_inside_value(raw.path.links[raw.own_from + hop]) =>
            {
                raw.own_from + hop
            }
            _ => raw.release,
        };
        let advice =
            found.map_or(rules.general(self.mechanism(raw, loader)), |found| &found.rule.advice);
        let target_name = names::object(target);
        let field = match self.executor_field(raw) {
            Some((class, name)) => format!("{}.{name}", names::simple(class)),
            None if raw.mechanism == Mechanism::OwnExecutor => "the executor".into(),
            None => raw
                .path
                .links
                .get(marked)
                .map_or_else(String::new, |&link| self.field_to_release(link)),
        };
        let class = target.mirrored().unwrap_or(target.class());
        let of_app = class.object.filter(|_| self.cx.loaders.position(target.node).is_none());
        let first_step = |path| {
            self.steps(path, None)
                .into_iter()
                .map(|step| step.via)
                .find(|via| !via.starts_with("thread \""))
        };
        Pin {
            kind: found.and_then(|found| found.rule.kind).unwrap_or(raw.mechanism.kind()),
            holder: raw.path.links.first().map_or("the JVM".into(), |&link| self.holder(link)),
            source: of_app
                .and_then(|class| short_location(&code_source(self.cx.heap.object(class))?)),
            objects: raw.targets,
            places: raw.places,
            held_by: raw.held_by.map(|loader| self.cx.heap.object(loader).address().to_string()),
            evidence: raw.evidence,
            fingerprint: self.fingerprint(raw, target),
            rule: found.map(|found| found.rule.id.clone()),
            library: found.and_then(|found| found.rule.library.clone()),
            title: advice.title.clone(),
            explanation: advice.explanation.clone(),
            fix: advice
                .fix
                .split("{target}")
                .map(|part| part.replace("{field}", &field))
                .join(&target_name),
            path: self.steps(
                &raw.path,
                Some(if releases_thread(raw) {
                    steps::Mark::Thread
                } else {
                    steps::Mark::Link(marked)
                }),
            ),
            also_through: raw
                .also
                .iter()
                .filter_map(first_step)
                .unique()
                .take(MOST_OTHER_LINKS)
                .collect(),
            also_from: raw.aliases.iter().map(|&link| self.holder(link)).unique().collect(),
            target: target_name,
            origin,
        }
    }

    fn origin(&self, raw: &RawPin, target: Object, thread: Option<String>) -> Origin {
        let field = raw.path.links.first().and_then(|&first| match self.cx.anchor(first)? {
            Anchor::Class(_) => self.cx.field_of(first),
            Anchor::ThreadLocal(_) => self.owning_field(self.key_of(first)?),
            _ => None,
        });
        let is_stale =
            |class: Node| self.roster.territories.of(&self.cx.heap.graph.entry(class)).is_some();
        Origin {
            mechanism: Some(raw.mechanism),
            thread,
            field_is_stale: field.and_then(|field| field.0.object).is_some_and(is_stale),
            field: field.map(|(class, name)| (class.name.to_string(), name.into())),
            holds_loader: self.cx.loaders.position(target.node).is_some(),
        }
    }

    /// Tells a static field of the app's own live generation from one of the host.
    fn mechanism(&self, raw: &RawPin, stale: &Loader) -> Mechanism {
        let app = |loader: Node| {
            self.cx.loaders.position(loader).map(|position| {
                (&self.roster.names[position], self.cx.heap.object(loader).class().id)
            })
        };
        match raw.path.links.first().and_then(|&link| self.cx.anchor(link)) {
            Some(Anchor::Class(class))
                if raw.mechanism.kind() == Kind::StaticField
                    && self.cx.heap.class(class).loader.and_then(app) == app(stale.object.node) =>
            {
                Mechanism::NextGeneration
            }
            _ => raw.mechanism,
        }
    }

    fn subject(&self, raw: &RawPin, target: Object<'a>) -> Subject<'a> {
        let (cx, heap) = (self.cx, self.cx.heap);
        let lineage = |object: Object<'a>| -> Vec<&'a str> {
            heap.lineage(object.mirrored().unwrap_or(object.class()))
                .map(|class| &*class.name)
                .collect()
        };
        let qualified = |(class, field): (&'a Class, &'a str)| (&*class.name, field);
        let hop = |&link: &Link| Hop {
            field: cx.field_of(link).map(qualified),
            classes: link.from().map(|from| lineage(heap.object(from))).unwrap_or_default(),
        };
        let first = raw.path.links.first().copied();
        let anchor = first.and_then(|link| cx.anchor(link));
        let others =
            raw.also.iter().filter(|_| releases_thread(raw)).filter_map(|path| path.target());
        Subject {
            kind: raw.mechanism.kind(),
            thread: match anchor {
                Some(Anchor::Thread(thread) | Anchor::ThreadLocal(thread)) => {
                    Some(thread_name(heap.object(thread)))
                }
                _ => None,
            },
            thread_local: first
                .filter(|_| raw.mechanism == Mechanism::ThreadLocal)
                .and_then(|link| self.owning_field(self.key_of(link)?))
                .map(qualified),
            targets: others
                .flat_map(|other| lineage(heap.object(other)))
                .chain(lineage(target))
                .sorted()
                .dedup()
                .collect(),
            hops: raw.path.links[raw.own_from..].iter().map(hop).collect(),
        }
    }
}

/// Whether the thing to release is the whole thread, and not one of its links.
fn releases_thread(raw: &RawPin) -> bool {
    matches!(raw.mechanism, Mechanism::OwnThread | Mechanism::OwnExecutor | Mechanism::RunningCode)
}
