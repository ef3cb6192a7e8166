//! The exact dominator tree, and what each node retains.
//!
//! Most nodes have one edge into them, whose source is then their dominator. `regions` folds those
//! into the nearest shared node above them, `semi_nca` solves the much smaller graph that is left,
//! and a second walk over each region finds the very node in it that dominates.

mod regions;
mod semi_nca;
#[cfg(test)]
mod tests;

use super::{Bitmap, Entry, Graph, Node, Slot};
use rayon::prelude::*;
use regions::{Regions, Visit};
use rustc_hash::FxHashMap;
use semi_nca::Adoption;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

/// Sizes are multiples of this, so that 32 bits hold all but the largest.
const UNIT: u64 = 8;

#[derive(Default)]
pub struct Roots {
    pub nodes: Vec<Node>,
    /// Edges from roots that the graph lacks, in order.
    pub edges: Vec<(Node, Node)>,
}

/// More than 2^32 edges lead to shared nodes.
#[derive(Debug)]
pub struct TooManyEdges;

pub struct Dominators {
    shared: Bitmap,
    /// The nodes that nothing dominates, in order.
    pub top: Vec<Node>,
    /// Each other shared node, after its dominator, in order.
    adopted: Vec<(Node, Node)>,
    adopters: Bitmap,
    units: Vec<AtomicU32>,
    /// The sizes that `units` cannot hold.
    huge: FxHashMap<Node, u64>,
}

/// A node on the path from a region's head to where the walk is.
struct Frame {
    node: Node,
    first_exit: u32,
    retained: u64,
}

/// What the second walk over some regions found.
#[derive(Default)]
struct Found {
    adopted: Vec<(Node, Node)>,
    huge: Vec<(Node, u64)>,
}

impl Dominators {
    /// `shared` has the ends of `roots`, and each reachable node that several edges lead to.
    /// `meanwhile` runs beside the one step that takes a single core.
    pub fn new(
        graph: &Graph,
        roots: &Roots,
        shared: Bitmap,
        size: impl Fn(&Entry) -> u64 + Sync,
        meanwhile: impl FnOnce() + Send,
    ) -> Result<Dominators, TooManyEdges> {
        let regions = Regions::new(graph, roots, shared);
        let (folded, mut retained) = regions.fold(&size)?;
        let ((starts, mut adoptions), ()) =
            rayon::join(|| semi_nca::solve(folded, &mut retained), meanwhile);
        adoptions.par_sort_unstable_by_key(|adoption| adoption.last_exit);
        let heads: Vec<Node> = regions.heads.members().iter().collect();
        let below_top = adoptions.partition_point(|it| it.last_exit < starts[heads.len()]);
        let top = adoptions.drain(below_top..).map(|adoption| heads[adoption.head as usize]);
        let mut tree = Dominators {
            top: top.collect(),
            adopted: Vec::with_capacity(adoptions.len()),
            adopters: Bitmap::new(graph.len()),
            units: super::zeros(graph.len()),
            huge: FxHashMap::default(),
            shared: Bitmap::new(0),
        };
        tree.top.par_sort_unstable();
        let unfold = |(task, nodes): (usize, &[Node])| {
            let first_exit = starts[task * regions::HEADS_PER_TASK];
            let waiting = &adoptions[adoptions.partition_point(|it| it.last_exit < first_exit)..];
            let head = |head: u32| (heads[head as usize], retained[head as usize]);
            tree.unfold(&regions, nodes, first_exit, waiting, head, &size)
        };
        let tasks = heads.par_chunks(regions::HEADS_PER_TASK).with_max_len(1);
        for found in tasks.enumerate().map(unfold).collect::<Vec<Found>>() {
            tree.adopted.extend(found.adopted);
            tree.huge.extend(found.huge);
        }
        tree.adopted.par_sort_unstable();
        Ok(Dominators { shared: regions.heads.into_members(), ..tree })
    }

    /// Sizes every node of these regions, and gives each shared node to the deepest node that is
    /// above both the first and the last exit that lead to it.
    fn unfold(
        &self,
        regions: &Regions,
        heads: &[Node],
        mut exit: u32,
        mut waiting: &[Adoption],
        head: impl Fn(u32) -> (Node, u64),
        size: impl Fn(&Entry) -> u64,
    ) -> Found {
        let (mut found, mut path) = (Found::default(), Vec::<Frame>::new());
        let close = |path: &mut Vec<Frame>, depth: usize, found: &mut Found| {
            let mut below = 0;
            while path.len() > depth
                && let Some(Frame { node, retained, .. }) = path.pop()
            {
                below += retained;
                let units = u32::try_from(below / UNIT).unwrap_or(u32::MAX);
                self.units[node.index()].store(units, Relaxed);
                if units == u32::MAX {
                    found.huge.push((node, below));
                }
            }
            if let Some(parent) = path.last_mut() {
                parent.retained += below;
            }
        };
        regions.walk(heads, |visit| match visit {
            Visit::Node(entry, depth) => {
                close(&mut path, depth as usize, &mut found);
                path.push(Frame { node: entry.node, first_exit: exit, retained: size(entry) });
            }
            Visit::Exit(_) => {
                while let [adoption, rest @ ..] = waiting
                    && adoption.last_exit == exit
                {
                    let above = path.partition_point(|it| it.first_exit <= adoption.first_exit);
                    let (dominator, (node, retained)) = (&mut path[above - 1], head(adoption.head));
                    dominator.retained += retained;
                    self.adopters.insert(dominator.node);
                    found.adopted.push((dominator.node, node));
                    waiting = rest;
                }
                exit += 1;
            }
        });
        close(&mut path, 0, &mut found);
        found
    }

    /// The size of the node and of all that it dominates. 0 if it is unreachable.
    #[inline]
    pub fn retained(&self, node: Node) -> u64 {
        match self.units[node.index()].load(Relaxed) {
            u32::MAX => self.huge[&node],
            units => u64::from(units) * UNIT,
        }
    }

    #[inline]
    pub fn is_shared(&self, node: Node) -> bool {
        self.shared.contains(node)
    }

    /// Calls `visit` with each node that a reachable node dominates directly, and with its slot if
    /// that is the only way there.
    #[inline(always)]
    pub fn children(
        &self,
        graph: &Graph,
        entry: &Entry,
        mut visit: impl FnMut(Option<Slot>, Node),
    ) {
        graph.strong_edges(entry, |slot, to| {
            if !self.shared.contains(to) {
                visit(Some(slot), to);
            }
        });
        if self.adopters.contains(entry.node) {
            let first = self.adopted.partition_point(|pair| pair.0 < entry.node);
            let own = self.adopted[first..].iter().take_while(|pair| pair.0 == entry.node);
            own.for_each(|pair| visit(None, pair.1));
        }
    }

    /// The dominator of a shared node. It searches them all.
    pub fn adopter(&self, node: Node) -> Option<Node> {
        self.adopted.iter().find(|pair| pair.1 == node).map(|pair| pair.0)
    }
}
