//! Every way in which one object is held, and the ways in which many are.

use super::MOST_LISTED;
use crate::analysis::contents::Explorer;
use crate::analysis::contents::trails::{Trail, Trails};
use crate::analysis::describe::{Step, names};
use crate::analysis::link::{Link, Source};
use crate::analysis::pins::Path;
use crate::analysis::{LeakError, LeakOptions, leaks_in};
use crate::graph::{Node, Slot};
use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use std::cmp::Reverse;
use std::collections::VecDeque;

/// A path from a holder.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct HeldPath {
    /// The field that the path is known by.
    pub holder: String,
    /// For a class, how many instances are held so; for an object, how many such holders it has.
    pub count: u64,
    /// One such path.
    pub path: Vec<Step>,
}

impl<'a> Explorer<'a> {
    pub(super) fn paths_to(&'a self, target: Node) -> Result<Vec<HeldPath>, LeakError> {
        let loader = self.cx.loaders.position(target).map(|at| &self.cx.loaders.all[at]);
        if loader.is_some_and(|loader| loader.lifecycle.container != Some("JDK")) {
            let pins = self.pins_of(target)?;
            if !pins.is_empty() {
                return Ok(pins);
            }
        }
        Ok(if self.is_reachable(target) { self.paths_from_holders(target) } else { Vec::new() })
    }

    /// Any object of a loader's classes holds it, so its holders are those that `leaks` would find.
    fn pins_of(&self, loader: Node) -> Result<Vec<HeldPath>, LeakError> {
        let id = self.id(loader);
        let options = LeakOptions {
            stale: vec![id.clone()],
            values: self.options.values,
            ..LeakOptions::default()
        };
        let loaders = leaks_in(self.cx, &options)?.0.loaders;
        let pins =
            loaders.into_iter().filter(|loader| loader.id == id).flat_map(|loader| loader.pins);
        let pins = pins.filter(|pin| !pin.path.is_empty()).chunk_by(|pin| pin.fingerprint.clone());
        let merged = pins.into_iter().filter_map(|(_, mut alike)| {
            let first = alike.next()?;
            let path = first.path.into_iter().map(|step| Step { release: false, ..step }).collect();
            Some(HeldPath { holder: first.holder, count: 1 + alike.count() as u64, path })
        });
        Ok(merged.take(MOST_LISTED).collect())
    }

    /// Searches back from the target, and stops at each anchor.
    fn paths_from_holders(&'a self, target: Node) -> Vec<HeldPath> {
        let (cx, mut trails) = (self.cx, Trails::new(self));
        // The complement of the next node on the way to the target.
        let mut onward = vec![0; cx.heap.graph.len()];
        onward[target.index()] = !target.0;
        let mut holders = FxHashMap::<Trail, (usize, Link, u64)>::default();
        let mut waiting = VecDeque::from([target]);
        while let Some(node) = waiting.pop_front() {
            let mut visit = |link: Link| match link.from() {
                Some(from) if !self.is_reachable(from) => {}
                Some(from) if cx.anchor(link).is_none() => {
                    if onward[from.index()] == 0 {
                        onward[from.index()] = !node.0;
                        waiting.push_back(from);
                    }
                }
                _ => {
                    let order = holders.len();
                    holders.entry(trails.through(link)).or_insert((order, link, 0)).2 += 1;
                }
            };
            cx.incoming(node, false, &mut visit);
            // Instances are not listed among their class's referrers.
            let shortest = cx.heap.mirrored(node).and_then(|_| self.last_link(node));
            shortest
                .into_iter()
                .filter(|link| matches!(link.source, Source::Field(_, Slot::TYPE)))
                .for_each(visit);
        }
        let is_held_by_target = |link: &Link| {
            std::iter::successors(link.from(), |&it| self.paths.parent(it)).contains(&target)
        };
        let next = |link: &Link| {
            cx.link_between(
                Some(link.to).filter(|&to| to != target)?,
                Node(!onward[link.to.index()]),
            )
        };
        let holders = holders.into_values().sorted().filter(|holder| !is_held_by_target(&holder.1));
        let path = |first| Path::default().then(std::iter::successors(Some(first), next));
        holders
            .take(MOST_LISTED)
            .map(|(_, first, count)| self.held_path(&path(first), count))
            .collect()
    }

    pub(super) fn merged_paths(&'a self, nodes: &[Node]) -> Vec<HeldPath> {
        let reachable: Vec<Node> =
            nodes.par_iter().copied().filter(|&node| self.is_reachable(node)).collect();
        let crowds = Trails::new(self).crowds(&reachable).into_values();
        crowds
            .map(|crowd| (Reverse(crowd.count), crowd.first))
            .k_smallest(MOST_LISTED)
            .map(|(Reverse(count), node)| {
                let (holder, path) = self.holder(node, names::simple);
                HeldPath { holder, count, path: self.steps(&path) }
            })
            .collect()
    }
}
