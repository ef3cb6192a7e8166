//! The exact dominator tree, and what each node retains.
//!
//! Most nodes have one edge into them, whose source is then their dominator. `regions` folds those
//! into the nearest shared node above them, `semi_nca` solves the much smaller graph that is left,
//! and `unfold` walks each region again to find the very node in it that dominates.

mod charges;
mod regions;
mod semi_nca;
#[cfg(test)]
mod tests;
mod unfold;

use super::{Bitmap, Entry, Graph, Node, Slot};
use charges::Payers;
use rayon::prelude::*;
use regions::{Fold, HEADS_PER_TASK, Regions};
use rustc_hash::FxHashMap;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use unfold::{Found, Unfolding};

/// Sizes are multiples of this, so that 32 bits hold all but the largest.
const UNIT: u64 = 8;

/// What the nodes weigh, and whom that is charged to.
pub trait Scales: Sync {
    fn size(&self, entry: &Entry) -> u64;
    /// The key, below 2^31, of a node that owns what it dominates. Others go by their tags if
    /// nothing dominates them.
    fn owner(&self, entry: &Entry) -> Option<u32>;
}

#[derive(Default)]
pub struct Roots {
    pub nodes: Vec<Node>,
    /// Edges from roots that the graph lacks, in order.
    pub edges: Vec<(Node, Node)>,
}

/// The edges that lead to shared nodes, and two for each such node, come to 2^32.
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
    /// The reachable bytes, each under the key of the nearest owner at or above it.
    pub charges: FxHashMap<u32, u64>,
}

impl Dominators {
    /// `shared` has the ends of `roots`, and each reachable node that several edges lead to.
    /// `meanwhile` runs beside the one step that takes a single core.
    pub fn new(
        graph: &Graph,
        roots: &Roots,
        shared: Bitmap,
        scales: &impl Scales,
        meanwhile: impl FnOnce() + Send,
    ) -> Result<Dominators, TooManyEdges> {
        let regions = Regions::new(graph, roots, shared);
        let heads = regions.heads.members().to_vec();
        let Fold { folded, sizes: mut retained, task_starts } =
            regions.fold(&heads, |entry| scales.size(entry))?;
        let (searched, ()) = rayon::join(|| semi_nca::semidominators(folded), meanwhile);
        let top = Bitmap::new(heads.len());
        let adopt =
            || semi_nca::adoptions(searched, &mut retained, |region| _ = top.insert(Node(region)));
        let (mut adoptions, units) = rayon::join(adopt, || super::zeros(graph.len()));
        adoptions.par_sort_unstable_by_key(|adoption| adoption.last_exit);
        let tree = Dominators {
            top: top.iter().map(|region| heads[region.index()]).collect(),
            adopted: Vec::new(),
            adopters: Bitmap::new(graph.len()),
            units,
            huge: FxHashMap::default(),
            charges: FxHashMap::default(),
            shared: Bitmap::new(0),
        };

        let second = Unfolding {
            tree: &tree,
            regions: &regions,
            scales,
            heads: &heads,
            retained: &retained,
            top: &top,
            payers: Payers::new(heads.len()),
            adoptions: &adoptions,
        };
        let tasks = (0..heads.len()).into_par_iter().step_by(HEADS_PER_TASK).zip(task_starts);
        let found: Vec<Found> =
            tasks.with_max_len(1).map(|(first, exit)| second.walk(first, exit)).collect();
        let (adopted, huge, bills): (Vec<_>, Vec<_>, Vec<_>) =
            found.into_iter().map(|it| (it.adopted, it.huge, it.bill)).collect();
        let (charges, adopted) = rayon::join(
            || second.payers.settle(bills),
            || {
                let mut adopted = adopted.concat();
                adopted.par_sort_unstable_by_key(|pair| {
                    u64::from(pair.0.0) << 32 | u64::from(pair.1.0)
                });
                adopted
            },
        );
        let (huge, shared) = (huge.into_iter().flatten().collect(), regions.heads.into_members());
        Ok(Dominators { shared, adopted, huge, charges, ..tree })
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

    /// Each shared node, after its dominator if it has one.
    pub fn shared(&self) -> impl ParallelIterator<Item = (Option<Node>, Node)> {
        let adopted = self.adopted.par_iter().map(|&(above, node)| (Some(above), node));
        self.top.par_iter().map(|&node| (None, node)).chain(adopted)
    }

    /// The dominator of a shared node. It searches them all.
    pub fn adopter(&self, node: Node) -> Option<Node> {
        self.adopted.iter().find(|pair| pair.1 == node).map(|pair| pair.0)
    }
}
