//! Charges every reachable byte to one class: that of the nearest object above it that is not the
//! JDK's, or the class whose static field holds it. So an order's strings and lists are the order's.

use super::Explorer;
use crate::analysis::describe::names;
use crate::graph::{Entry, Node, spread, zeros};
use crate::heap::{Class, ClassId};
use itertools::Itertools;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use std::cmp::Reverse;
use std::hash::Hash;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

const MOST_LISTED: usize = 200;
const NOBODY: u32 = u32::MAX;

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

impl Explorer<'_> {
    pub fn consumers(&self) -> Consumers {
        let charged =
            self.cx.heap.classes().iter().zip(self.charges()).filter(|it| it.1 > 0).collect_vec();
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

    /// By class. An owner takes its retained size from the owner above it.
    fn charges(&self) -> Vec<u64> {
        let (heap, roles) = (self.cx.heap, &self.cx.roles);
        let is_own = heap.classes().iter().map(|class| !roles.is_jdk(class)).collect_vec();
        let owner_of = |entry: &Entry, above: u32| match ClassId(entry.tag) {
            ClassId::MIRROR => heap.mirrored(entry.node).map_or(entry.tag, |class| class.id.0),
            _ if above == NOBODY || is_own[entry.tag as usize] => entry.tag,
            _ => above,
        };
        // Each thread has sums of its own, and the last are for a thread outside the pool.
        let sums: Vec<Vec<AtomicU64>> =
            (0..=rayon::current_num_threads()).map(|_| zeros(is_own.len())).collect();
        let string = heap.boot_class("java.lang.String").map(|class| class.id.0);
        let seeds: Vec<(Node, u32)> = self.tree.top.iter().map(|&node| (node, NOBODY)).collect();
        spread(&heap.graph, seeds, |(node, above), frontier| {
            let entry = heap.graph.entry(node);
            let owner = owner_of(&entry, above);
            if owner != above {
                let (sums, retained) = (
                    &sums[rayon::current_thread_index().unwrap_or(sums.len() - 1)],
                    self.tree.retained(node),
                );
                for (class, change) in [(owner, retained), (above, retained.wrapping_neg())] {
                    sums.get(class as usize)
                        .inspect(|sum| sum.store(sum.load(Relaxed).wrapping_add(change), Relaxed));
                }
            }
            if Some(entry.tag) != string {
                self.tree.children(&heap.graph, &entry, |_, child| frontier.push((child, owner)));
            }
        });
        let total = |class| {
            sums.iter().fold(0, |total: u64, sums| {
                total.wrapping_add(AtomicU64::load(&sums[class], Relaxed))
            })
        };
        (0..is_own.len()).map(total).collect()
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
