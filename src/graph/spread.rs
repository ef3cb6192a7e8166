//! The one parallel traversal. What "visited" means, and which edges count, is up to the caller.

use super::Node;
use rayon::prelude::*;

/// Targets this close to the node in hand are probably in the cache, so they are taken at once.
const NEAR: u32 = 2048;
/// Keeps one thread from hoarding work.
const MOST_NEAR: usize = 1024;
const NODES_PER_TASK: usize = 2048;

/// Nodes waiting to be expanded.
#[derive(Default)]
pub struct Frontier {
    current: u32,
    near: Vec<Node>,
    far: Vec<Node>,
}

impl Frontier {
    #[inline(always)]
    pub fn push(&mut self, node: Node) {
        if node.0.abs_diff(self.current) < NEAR && self.near.len() < MOST_NEAR {
            self.near.push(node);
        } else {
            self.far.push(node);
        }
    }
}

/// Calls `expand` on each seed and on every node that it pushes, in no fixed order.
/// Far nodes wait for the next round, which is sorted so that memory is read front to back.
pub fn spread(seeds: Vec<Node>, expand: impl Fn(Node, &mut Frontier) + Sync) {
    let run = |nodes: &[Node]| {
        let mut frontier = Frontier::default();
        for &start in nodes {
            let mut next = Some(start);
            while let Some(node) = next {
                frontier.current = node.0;
                expand(node, &mut frontier);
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
            round.par_sort_unstable();
            round.par_chunks(NODES_PER_TASK).map(run).collect::<Vec<_>>().concat()
        };
    }
}
