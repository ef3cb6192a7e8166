//! The parallel traversal for all work that needs no order. What "visited" means, and which edges count, is up to the caller.

use super::{Graph, Node};
use rayon::prelude::*;

/// Targets this close to the node in hand are probably in the cache, so they are taken at once.
const NEAR: u32 = 2048;
/// Keeps one thread from hoarding work.
const MOST_NEAR: usize = 1024;
pub(super) const NODES_PER_TASK: usize = 2048;

/// A node, alone or with something that it inherits.
pub trait Item: Copy + Send + Sync {
    fn node(self) -> Node;
}

impl Item for Node {
    #[inline(always)]
    fn node(self) -> Node {
        self
    }
}

impl Item for (Node, u32) {
    #[inline(always)]
    fn node(self) -> Node {
        self.0
    }
}

/// Nodes waiting to be expanded.
pub struct Frontier<T> {
    current: u32,
    near: Vec<T>,
    far: Vec<T>,
}

impl<T: Item> Frontier<T> {
    #[inline(always)]
    pub fn push(&mut self, item: T) {
        if item.node().0.abs_diff(self.current) < NEAR && self.near.len() < MOST_NEAR {
            self.near.push(item);
        } else {
            self.far.push(item);
        }
    }
}

/// Calls `expand` on each seed and on every node that it pushes, in no fixed order.
/// Far nodes wait for the next round, which is sorted so that memory is read front to back.
pub fn spread<T: Item>(graph: &Graph, seeds: Vec<T>, expand: impl Fn(T, &mut Frontier<T>) + Sync) {
    let run = |items: &[T]| {
        let mut frontier = Frontier { current: 0, near: Vec::new(), far: Vec::new() };
        for (place, &start) in items.iter().enumerate() {
            if place % Graph::WARM_AT_ONCE == 0 {
                graph.warm(items[place..].iter().take(Graph::WARM_AT_ONCE).map(|item| item.node()));
            }
            let mut next = Some(start);
            while let Some(item) = next {
                frontier.current = item.node().0;
                expand(item, &mut frontier);
                next = frontier.near.pop();
            }
        }
        frontier.far
    };
    let mut round = seeds;
    while !round.is_empty() {
        round = if round.len() <= NODES_PER_TASK {
            run(&round)
        } else {
            round.par_sort_unstable_by_key(|item| item.node());
            round.par_chunks(NODES_PER_TASK).map(run).collect::<Vec<_>>().concat()
        };
    }
}
