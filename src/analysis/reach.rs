//! What the roots reach without entering a stale territory, and where they enter one.

use super::context::Context;
use super::link::{Link, REFERENCE};
use super::territory::{Territories, Territory};
use crate::graph::{Bitmap, Entry, Node, spread};
use crate::heap::{ClassId, Strength};
use rayon::prelude::*;
use rustc_hash::FxHashSet;

const NODES_PER_TASK: u32 = 1 << 16;

#[derive(Clone)]
pub struct Reach {
    /// Reached, and in no territory.
    pub outside: Bitmap,
    /// The first objects of territories that were reached. The traversal stops at these.
    pub entered: Bitmap,
    /// Soft references were followed.
    pub soft: bool,
    /// Objects that were taken to be held, though no root reaches them.
    pub assumed: FxHashSet<Node>,
}

/// The references that a traversal follows besides strong ones.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Follow {
    Nothing,
    Soft,
    /// Soft ones, and those that keep a dead object until it has been finalized or cleaned.
    Dying,
}

impl Reach {
    pub fn from_roots(cx: &Context, territories: &Territories) -> Reach {
        let empty = || Bitmap::new(cx.heap.graph.len());
        let roots = cx.heap.roots.iter().map(|root| root.object).collect();
        Reach { outside: empty(), entered: empty(), soft: false, assumed: FxHashSet::default() }
            .extended(cx, territories, roots, Follow::Nothing)
    }

    pub fn assuming(mut self, held: Vec<Node>) -> Reach {
        self.assumed.extend(held);
        self
    }

    /// Goes on from `seeds`, which may have been reached already.
    pub fn extended(
        mut self,
        cx: &Context,
        territories: &Territories,
        seeds: Vec<Node>,
        follow: Follow,
    ) -> Reach {
        seeds.iter().for_each(|&seed| _ = self.outside.insert(seed));
        spread(&cx.heap.graph, seeds, |node, frontier| {
            let entry = cx.heap.graph.entry(node);
            if territories.of(&entry).is_some() {
                self.entered.insert(node);
                return;
            }
            let mut visit = |to| {
                if self.outside.insert(to) {
                    frontier.push(to);
                }
            };
            cx.heap.graph.strong_edges(&entry, |_, to| visit(to));
            if follow != Follow::Nothing {
                lingering_referent(cx, &entry, follow).into_iter().for_each(visit);
            }
        });
        self.outside.subtract(&self.entered);
        Reach { soft: follow != Follow::Nothing, ..self }
    }

    /// Which territories were entered.
    pub fn entered_territories(&self, cx: &Context, territories: &Territories) -> Vec<bool> {
        let mut entered = vec![false; territories.len()];
        targets(cx, territories, self.entered.iter())
            .for_each(|(territory, _)| entered[territory.index()] = true);
        entered
    }

    /// For each territory, the links into it from outside that `wanted` accepts.
    pub fn entries(
        &self,
        cx: &Context,
        territories: &Territories,
        wanted: impl Fn(Territory, Link) -> bool + Sync,
    ) -> Vec<Vec<Link>> {
        cx.index_referrers().prepare(&cx.heap.graph, &self.entered, || true);
        let find = |nodes| {
            let mut found = Vec::new();
            for (territory, target) in targets(cx, territories, self.entered.iter_in(nodes)) {
                self.incoming(cx, target, |link| {
                    found.extend(wanted(territory, link).then_some((territory, link)))
                });
            }
            found
        };
        let found: Vec<_> = cx.heap.graph.par_ranges(NODES_PER_TASK).map(find).collect();
        let mut entries = vec![Vec::new(); territories.len()];
        found
            .into_iter()
            .flatten()
            .for_each(|(territory, link)| entries[territory.index()].push(link));
        entries
    }

    /// Besides anchors, a path starts at an object that was taken as held without a visible holder.
    #[inline]
    pub fn starts_path(&self, cx: &Context, link: Link) -> bool {
        cx.anchor(link).is_some() || link.from().is_some_and(|from| self.assumed.contains(&from))
    }

    /// The links to `node` from the roots and from outside objects.
    #[inline]
    pub fn incoming(&self, cx: &Context, node: Node, mut visit: impl FnMut(Link)) {
        cx.incoming(node, self.soft, |link| {
            if link.from().is_none_or(|from| self.outside.contains(from)) {
                visit(link);
            }
        });
    }
}

fn targets(
    cx: &Context,
    territories: &Territories,
    entered: impl Iterator<Item = Node>,
) -> impl Iterator<Item = (Territory, Node)> {
    entered.filter_map(|node| Some((territories.of(&cx.heap.graph.entry(node))?, node)))
}

pub fn lingering_referent(cx: &Context, entry: &Entry, follow: Follow) -> Option<Node> {
    let strength = cx.heap.class(ClassId(entry.tag)).strength?;
    // The collector sets `next` once it has found the referent dead.
    let is_pending = || cx.heap.object(entry.node).get(REFERENCE, "next").is_some();
    let lingers = match strength {
        Strength::Soft => true,
        Strength::Final | Strength::Phantom => follow == Follow::Dying && is_pending(),
        Strength::Weak => false,
    };
    cx.referent(entry, strength).filter(|_| lingers).map(|(_, referent)| referent)
}
