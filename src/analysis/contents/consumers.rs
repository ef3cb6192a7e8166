//! Charges every reachable byte to one class: that of the nearest object above it that is not the
//! JDK's, or the class whose static field holds it. So an order's strings and lists are the order's.

use super::Explorer;
use crate::analysis::context::Context;
use crate::analysis::describe::names;
use crate::graph::{Entry, Scales};
use crate::heap::{Class, ClassId, Heap};
use itertools::Itertools;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use std::cmp::Reverse;
use std::hash::Hash;

const MOST_LISTED: usize = 200;

/// Three divisions of the reachable bytes, each with its 200 largest parts.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Consumers {
    /// By class name.
    pub classes: Vec<Consumer>,
    /// By package.
    pub packages: Vec<Consumer>,
    /// By class loader.
    pub loaders: Vec<Consumer>,
}

/// A class, package or loader, and the bytes charged to it.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Consumer {
    /// Its name.
    pub name: String,
    /// Its objects and static fields, with the JDK's objects that only they hold.
    pub bytes: u64,
}

pub struct OwnClasses<'h> {
    heap: &'h Heap,
    /// By class: whether it is not the JDK's.
    is_own: Vec<bool>,
}

impl<'h> OwnClasses<'h> {
    pub fn new(cx: &Context<'h>) -> OwnClasses<'h> {
        let is_own = cx.heap.classes().iter().map(|class| !cx.roles.is_jdk(class)).collect();
        OwnClasses { heap: cx.heap, is_own }
    }
}

impl Scales for OwnClasses<'_> {
    #[inline(always)]
    fn size(&self, entry: &Entry) -> u64 {
        self.heap.shallow_size(entry)
    }

    #[inline(always)]
    fn owner(&self, entry: &Entry) -> Option<u32> {
        match ClassId(entry.tag) {
            ClassId::MIRROR => {
                Some(self.heap.mirrored(entry.node).map_or(entry.tag, |class| class.id.0))
            }
            class => self.is_own[class.index()].then_some(entry.tag),
        }
    }
}

impl Explorer<'_> {
    pub fn consumers(&self) -> Consumers {
        let charged = self.tree.charges.iter().filter(|it| *it.1 > 0);
        let charged = charged
            .map(|(&class, &bytes)| (self.cx.heap.class(ClassId(class)), bytes))
            .collect_vec();
        let head = |class: &Class| {
            class.loader.map(|own| {
                self.listed(own).map_or(own, |it| self.cx.loaders.all[it.loader].object.node)
            })
        };
        let package =
            |name: &str| if name.is_empty() { "(no package)".into() } else { name.into() };
        Consumers {
            classes: largest(&charged, names::full, |name| name),
            packages: largest(&charged, Class::package, package),
            loaders: largest(&charged, head, |loader| self.loader_name(loader)),
        }
    }
}

fn largest<'a, K: Hash + Ord>(
    charged: &[(&'a Class, u64)],
    key: impl Fn(&'a Class) -> K,
    name: impl Fn(K) -> String,
) -> Vec<Consumer> {
    let mut sums = FxHashMap::<K, u64>::default();
    charged.iter().for_each(|&(class, bytes)| *sums.entry(key(class)).or_default() += bytes);
    let largest =
        sums.into_iter().map(|(key, bytes)| (Reverse(bytes), key)).k_smallest(MOST_LISTED);
    largest.map(|(Reverse(bytes), key)| Consumer { name: name(key), bytes }).collect()
}
