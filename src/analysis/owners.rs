//! Who keeps each object that the roots reach only through stale territory, and how many bytes
//! that comes to. An object that several territories reach is shared, and counts for none.

use super::context::Context;
use super::territory::{Territories, Territory};
use crate::graph::{Bitmap, Entry, Node, Numbering, spread, zeros};
use rayon::prelude::*;
use std::sync::atomic::{AtomicU16, AtomicU32, Ordering::Relaxed};

const UNCLAIMED: u32 = 0;
const SHARED: u32 = u32::MAX;
const NODES_PER_TASK: u32 = 1 << 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Owner {
    One(Territory),
    Shared,
}

pub struct Owners<'a> {
    cx: &'a Context<'a>,
    territories: &'a Territories,
    not_outside: Numbering,
    /// Who reached each object: a territory's number plus one, or a constant above.
    claims: Claims,
}

/// They set the peak of memory, and two bytes each are nearly always enough.
enum Claims {
    Narrow(Vec<AtomicU16>),
    Wide(Vec<AtomicU32>),
}

impl Claims {
    fn new(objects: usize, territories: usize) -> Claims {
        if territories < u16::MAX.into() {
            Claims::Narrow(zeros(objects))
        } else {
            Claims::Wide(zeros(objects))
        }
    }

    #[inline(always)]
    fn get(&self, index: usize) -> u32 {
        match self {
            Claims::Narrow(claims) => Claims::widen(claims[index].load(Relaxed)),
            Claims::Wide(claims) => claims[index].load(Relaxed),
        }
    }

    #[inline(always)]
    fn update(&self, index: usize, change: impl Fn(u32) -> Option<u32>) -> bool {
        match self {
            Claims::Narrow(claims) => claims[index]
                .fetch_update(Relaxed, Relaxed, |held| Some(change(Claims::widen(held))? as u16))
                .is_ok(),
            Claims::Wide(claims) => claims[index].fetch_update(Relaxed, Relaxed, change).is_ok(),
        }
    }

    #[inline(always)]
    fn widen(claim: u16) -> u32 {
        if claim == SHARED as u16 { SHARED } else { claim.into() }
    }
}

#[derive(Default)]
pub struct Tally {
    /// By territory.
    pub bytes: Vec<u64>,
    pub shared_bytes: u64,
    /// Objects of one territory that another one reaches, in order.
    pub crossings: Vec<Node>,
}

impl<'a> Owners<'a> {
    pub fn new(cx: &'a Context<'a>, territories: &'a Territories, outside: &Bitmap) -> Owners<'a> {
        let not_outside = Numbering::new(outside.complement());
        Owners {
            cx,
            territories,
            claims: Claims::new(not_outside.len(), territories.len()),
            not_outside,
        }
    }

    /// Claims everything that these objects of stale territories strongly reach.
    pub fn claim_from(&self, seeds: impl Iterator<Item = Node>) {
        let graph = &self.cx.heap.graph;
        let is_new = |&seed: &Node| {
            self.territories.of(&graph.entry(seed)).is_some_and(|own| self.claim(seed, own.0 + 1))
        };
        spread(graph, seeds.filter(is_new).collect(), |node, frontier| {
            let entry = graph.entry(node);
            let claim =
                self.territories.of(&entry).map_or_else(|| self.claim_on(node), |own| own.0 + 1);
            graph.strong_edges(&entry, |_, to| {
                if self.claim(to, claim) {
                    frontier.push(to);
                }
            });
        });
    }

    /// Whether the claim changed anything. An object changes at most twice.
    #[inline(always)]
    fn claim(&self, node: Node, claim: u32) -> bool {
        let Some(index) = self.not_outside.get(node) else { return false };
        let merge = |held| match held {
            UNCLAIMED => Some(claim),
            _ if held == claim || held == SHARED => None,
            _ => Some(SHARED),
        };
        self.claims.update(index, merge)
    }

    #[inline(always)]
    fn claim_on(&self, node: Node) -> u32 {
        self.not_outside.get(node).map_or(UNCLAIMED, |index| self.claims.get(index))
    }

    /// An object of a territory is that territory's, whoever reached it.
    #[inline]
    pub fn of(&self, entry: &Entry) -> Option<Owner> {
        self.given(self.claim_on(entry.node), entry)
    }

    #[inline(always)]
    fn given(&self, claim: u32, entry: &Entry) -> Option<Owner> {
        match (claim, self.territories.of(entry)) {
            (UNCLAIMED, _) => None,
            (_, Some(own)) => Some(Owner::One(own)),
            (SHARED, None) => Some(Owner::Shared),
            (claim, None) => Some(Owner::One(Territory(claim - 1))),
        }
    }

    pub fn tally(&self) -> Tally {
        let heap = self.cx.heap;
        let empty = || Tally { bytes: vec![0; self.territories.len()], ..Tally::default() };
        let count = |mut tally: Tally, nodes: std::ops::Range<u32>| {
            let claims =
                self.not_outside.iter_in(nodes).map(|(node, index)| (node, self.claims.get(index)));
            for (node, claim) in claims.filter(|it| it.1 != UNCLAIMED) {
                let entry = heap.graph.entry(node);
                let Some(Owner::One(owner)) = self.given(claim, &entry) else {
                    tally.shared_bytes += heap.shallow_size(&entry);
                    continue;
                };
                tally.bytes[owner.index()] += heap.shallow_size(&entry);
                if claim != owner.0 + 1 {
                    tally.crossings.push(node);
                }
            }
            tally
        };
        heap.graph.par_ranges(NODES_PER_TASK).fold(empty, count).reduce(
            empty,
            |mut all, mut part| {
                all.bytes.iter_mut().zip(part.bytes).for_each(|(sum, bytes)| *sum += bytes);
                all.shared_bytes += part.shared_bytes;
                all.crossings.append(&mut part.crossings);
                all
            },
        )
    }
}
