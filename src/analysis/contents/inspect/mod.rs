//! One object or class, close up.

mod fields;
mod paths;

pub use fields::FieldValue;
pub use paths::HeldPath;

use super::Explorer;
use crate::analysis::LeakError;
use crate::analysis::describe::names;
use crate::analysis::pins::Path;
use crate::analysis::stale::as_id;
use crate::graph::{Form, Node};
use crate::heap::{Class, ClassId};
use crate::hprof::Address;
use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use std::cmp::Reverse;

/// No list of an object's elements, referrers or paths is longer.
const MOST_LISTED: usize = 1000;
const MOST_SUGGESTIONS: usize = 5;

/// What was asked about is not in the dump.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum UnknownTarget {
    /// No object has the id.
    #[error("no object in this dump has the id {0}; ids differ from one dump to the next")]
    Id(String),
    /// The id is 0.
    #[error("0x0 stands for the boot loader, which is no object; `leakpin loaders` shows it")]
    BootLoader,
    /// No class has the name.
    #[error("no class in this dump is named {name:?}; the nearest are {}", quoted(.nearest))]
    Class {
        /// As given.
        name: String,
        /// Names that are like it.
        nearest: Vec<String>,
    },
    /// Classes of several packages have that simple name.
    #[error("{name:?} may mean any of {}", quoted(.candidates))]
    Ambiguous {
        /// As given.
        name: String,
        /// The full names.
        candidates: Vec<String>,
    },
}

fn quoted(names: &[String]) -> String {
    names.iter().map(|name| format!("{name:?}")).join(", ")
}

/// One object: what it is, what it holds, and who holds it.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct ObjectView {
    /// The HPROF object id.
    pub id: String,
    /// Its class, or `a.B.class` for a class.
    pub class: String,
    /// The loader of that class.
    pub loader: String,
    /// If it is a thread or a loader, its name.
    pub name: Option<String>,
    /// If it is an array, its length.
    pub length: Option<u32>,
    /// If values were asked for: a string's text, or the start of an array of numbers.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub value: Option<String>,
    /// Its own size.
    pub shallow_bytes: u64,
    /// With all that it dominates. 0 if it is not reachable.
    pub retained_bytes: u64,
    /// A path of strong references leads to it.
    pub reachable: bool,
    /// Its fields; a class's static fields; or an array's first 1,000 elements that are not null.
    pub fields: Vec<FieldValue>,
    /// How many objects refer to it, weakly or not.
    pub referrer_count: usize,
    /// The first 1,000 of those, each with the field that refers.
    pub referrers: Vec<FieldValue>,
    /// The nearest object that every path to it passes through.
    pub dominator: Option<Share>,
    /// What it dominates directly, by class.
    pub dominates: Vec<Share>,
    /// A path from each holder: for a loader, each pin that it would have if it were stale.
    pub paths: Vec<HeldPath>,
}

/// Objects of one class.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Share {
    /// Their class.
    pub class: String,
    /// How many they are.
    pub instances: u64,
    /// What they retain.
    pub retained_bytes: u64,
    /// The id of the largest.
    pub id: String,
}

/// The objects of every class with one name.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Instances {
    /// The name.
    pub class: String,
    /// Each loader's class of that name.
    pub classes: Vec<ClassInstances>,
    /// How many objects there are.
    pub instances: u64,
    /// How many of those no path of strong references leads to.
    pub unreachable: u64,
    /// Their own sizes.
    pub shallow_bytes: u64,
    /// What they retain, with nothing counted twice.
    pub retained_bytes: u64,
    /// Their shortest paths, merged where they go through the same fields.
    pub paths: Vec<HeldPath>,
}

/// One loader's class.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct ClassInstances {
    /// The id of the `Class` object.
    pub id: String,
    /// Its loader.
    pub loader: String,
    /// How many objects it has.
    pub instances: u64,
}

impl<'a> Explorer<'a> {
    /// `target` is an id or the name of a class.
    pub fn inspect(
        &'a self,
        target: &str,
    ) -> Result<(Option<ObjectView>, Option<Instances>), LeakError> {
        let (heap, target) = (self.cx.heap, target.trim());
        self.cx.index_referrers();
        let (node, classes) = match as_id(target) {
            Some(0) => return Err(UnknownTarget::BootLoader.into()),
            Some(id) => {
                let node = heap
                    .find(Address(id))
                    .ok_or_else(|| UnknownTarget::Id(Address(id).to_string()))?;
                (Some(node), heap.mirrored(node).into_iter().collect())
            }
            None => {
                let classes = self.classes_named(target)?;
                (classes.iter().exactly_one().ok().and_then(|class| class.object), classes)
            }
        };
        let object = node.map(|node| self.object_view(node)).transpose()?;
        Ok((object, (!classes.is_empty()).then(|| self.instances(&classes))))
    }

    /// Takes a full name, or the end of one, with `.` or `$` before a nested class.
    pub(super) fn classes_named(&self, name: &str) -> Result<Vec<&'a Class>, UnknownTarget> {
        let all = || self.cx.heap.classes().iter().filter(|class| class.object.is_some());
        let plain = |name: &str| name.replace(['$', '/'], ".");
        let wanted = plain(name);
        let ending = format!(".{}", wanted.trim_end_matches(".class"));
        let exact =
            all().filter(|class| *class.name == *name || names::full(class) == name).collect_vec();
        let is_like =
            |class: &&Class| format!(".{}", plain(&names::full(class))).ends_with(&ending);
        let found = if exact.is_empty() { all().filter(is_like).collect() } else { exact };
        let name = name.chars().take(200).collect::<String>();
        match found.iter().map(|class| names::full(class)).unique().sorted().collect_vec() {
            names if names.len() == 1 => Ok(found),
            names if names.is_empty() => {
                let parts = wanted.split('.').count();
                let distance = |full: &String| {
                    let end = plain(full)
                        .rsplit('.')
                        .take(parts)
                        .collect_vec()
                        .into_iter()
                        .rev()
                        .join(".");
                    (strsim::levenshtein(&end, &plain(&name)), full.clone())
                };
                let known = all().map(names::full).unique().sorted_by_cached_key(distance);
                Err(UnknownTarget::Class { nearest: known.take(MOST_SUGGESTIONS).collect(), name })
            }
            names => Err(UnknownTarget::Ambiguous {
                name,
                candidates: names.into_iter().take(20).collect(),
            }),
        }
    }

    fn object_view(&'a self, node: Node) -> Result<ObjectView, LeakError> {
        let (cx, object) = (self.cx, self.cx.heap.object(node));
        let (entry, reachable) = (object.entry(), self.is_reachable(node));
        let dominator = if self.tree.is_shared(node) {
            self.tree.adopter(node)
        } else {
            self.paths.parent(node)
        };
        Ok(ObjectView {
            id: self.id(node),
            class: names::object(object),
            loader: self.loader_name(object.mirrored().unwrap_or(object.class()).loader),
            name: self.name_of(object),
            length: (entry.form != Form::Fixed && entry.tag != ClassId::MIRROR.0)
                .then_some(entry.len),
            value: self.value_of(object),
            shallow_bytes: cx.heap.shallow_size(&entry),
            retained_bytes: self.tree.retained(node),
            reachable,
            fields: self.fields(object),
            referrer_count: cx.referrers(node).len(),
            referrers: self.referrers(node),
            dominator: self.shares(dominator.into_iter().collect()).pop(),
            dominates: if reachable { self.shares(self.children(node)) } else { Vec::new() },
            paths: self.paths_to(node)?,
        })
    }

    fn shares(&self, nodes: Vec<Node>) -> Vec<Share> {
        let (heap, mut sums) = (self.cx.heap, FxHashMap::default());
        for node in nodes {
            let (object, retained) = (heap.object(node), self.tree.retained(node));
            let key =
                (&*object.mirrored().unwrap_or(object.class()).name, object.mirrored().is_some());
            let (bytes, count, largest) = sums.entry(key).or_insert((0, 0, (0, node)));
            (*bytes, *count, *largest) =
                (*bytes + retained, *count + 1, (retained, node).max(*largest));
        }
        let share = |(retained_bytes, instances, (_, node))| Share {
            class: names::object(heap.object(node)),
            instances,
            retained_bytes,
            id: self.id(node),
        };
        sums.into_values().k_largest(MOST_LISTED).map(share).collect()
    }

    fn instances(&'a self, classes: &[&'a Class]) -> Instances {
        let heap = self.cx.heap;
        let mut is_wanted = vec![false; heap.classes().len()];
        classes.iter().for_each(|class| is_wanted[class.id.index()] = true);
        // Classes and arrays of numbers have stand-ins for their classes.
        let stand_in =
            heap.classes().iter().find(|it| it.object.is_none() && it.name == classes[0].name);
        stand_in.inspect(|class| is_wanted[class.id.index()] = true);
        let nodes = heap.instances(|class| is_wanted[class.id.index()]);
        let sums = heap.sum_by_class(nodes.par_iter().copied());
        let count = |class: &Class| sums[class.id.index()].0;
        let listed = classes.iter().sorted_by_key(|class| Reverse(count(class))).take(MOST_LISTED);
        let listed = listed.map(|class| ClassInstances {
            id: class.object.map(|object| self.id(object)).unwrap_or_default(),
            loader: self.loader_name(class.loader),
            instances: count(class) + stand_in.map_or(0, count),
        });
        Instances {
            class: names::full(classes[0]),
            classes: listed.collect(),
            instances: nodes.len() as u64,
            unreachable: nodes.par_iter().filter(|&&node| !self.is_reachable(node)).count() as u64,
            shallow_bytes: sums.iter().map(|sum| sum.1).sum(),
            retained_bytes: self.retained_by(1, |entry| is_wanted[entry.tag as usize].then_some(0))
                [0],
            paths: self.merged_paths(&nodes),
        }
    }

    fn held_path(&self, path: &Path, count: u64) -> HeldPath {
        HeldPath { holder: self.field_on(path, names::simple), count, path: self.steps(path) }
    }
}
