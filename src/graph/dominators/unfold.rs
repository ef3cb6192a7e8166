//! The second walk over the regions, once it is known which region dominates which.

use super::charges::{Bill, Payer, Payers};
use super::regions::{HEADS_PER_TASK, Regions, Visit};
use super::semi_nca::{Adoption, Folded};
use super::{Dominators, Scales, UNIT};
use crate::graph::{Bitmap, Node};
use std::sync::atomic::Ordering::Relaxed;

/// A node on the path from a region's head to where the walk is.
struct Frame {
    node: Node,
    first_exit: u32,
    payer: Payer,
    retained: u64,
}

/// What the second walk over some regions found.
#[derive(Default)]
pub struct Found {
    pub adopted: Vec<(Node, Node)>,
    pub huge: Vec<(Node, u64)>,
    pub bill: Bill,
}

/// What the second walk knows.
pub struct Unfolding<'a, S> {
    pub tree: &'a Dominators,
    pub regions: &'a Regions<'a>,
    pub scales: &'a S,
    /// These four are by region.
    pub heads: &'a [Node],
    pub retained: &'a [u64],
    pub top: &'a Bitmap,
    pub payers: Payers,
    /// In the order of their last exits.
    pub adoptions: &'a [Adoption],
}

impl<S: Scales> Unfolding<'_, S> {
    /// Sizes every node of a task's regions, and gives each shared node to the deepest node that is
    /// above both the first and the last exit that lead to it.
    pub fn walk(&self, first: usize, mut exit: u32) -> Found {
        let Unfolding { tree, scales, heads, adoptions, .. } = *self;
        let mut waiting = &adoptions[adoptions.partition_point(|it| it.last_exit < exit)..];
        let mut next_region = first as u32;
        let (mut found, mut path) = (Found::default(), Vec::<Frame>::new());
        let close = |path: &mut Vec<Frame>, depth: usize, found: &mut Found| {
            let mut below = 0;
            while path.len() > depth
                && let Some(Frame { node, retained, .. }) = path.pop()
            {
                below += retained;
                let units = u32::try_from(below / UNIT).unwrap_or(u32::MAX);
                tree.units[node.index()].store(units, Relaxed);
                if units == u32::MAX {
                    found.huge.push((node, below));
                }
            }
            if let Some(parent) = path.last_mut() {
                parent.retained += below;
            }
        };
        self.regions.walk(
            &heads[first..heads.len().min(first + HEADS_PER_TASK)],
            #[inline(always)]
            |visit| match visit {
                Visit::Node(entry, depth) => {
                    close(&mut path, depth as usize, &mut found);
                    let inherited = match path.last() {
                        Some(above) => above.payer,
                        None if self.top.contains(Node(next_region)) => Payer::owner(entry.tag),
                        None => Payer::above(next_region),
                    };
                    if depth == 0 {
                        (exit, next_region) = (exit + Folded::HEADER, next_region + 1);
                    }
                    let (payer, size) =
                        (scales.owner(entry).map_or(inherited, Payer::owner), scales.size(entry));
                    found.bill.add(payer, size);
                    path.push(Frame { node: entry.node, first_exit: exit, payer, retained: size });
                }
                Visit::Exit(_) => {
                    while let [Adoption { head, first_exit, last_exit }, rest @ ..] = waiting
                        && *last_exit == exit
                    {
                        let above = path.partition_point(|it| it.first_exit <= *first_exit);
                        let dominator = &mut path[above - 1];
                        dominator.retained += self.retained[*head as usize];
                        self.payers.set(*head, dominator.payer);
                        tree.adopters.insert(dominator.node);
                        found.adopted.push((dominator.node, heads[*head as usize]));
                        waiting = rest;
                    }
                    exit += 1;
                }
            },
        );
        close(&mut path, 0, &mut found);
        found
    }
}
