//! The parallel traversal for all work that needs no order. What "visited" means, and which edges
//! count, is up to the caller.

use super::grouped::Grouped;
use super::{Graph, Node};
use rayon::prelude::*;

/// Targets this close to the node in hand are probably in the cache, so they are taken at once.
const NEAR: u32 = 2048;
/// Keeps one thread from hoarding work.
const MOST_NEAR: usize = 1024;
pub(super) const NODES_PER_TASK: usize = 2048;
/// A large round is taken in so many stretches of the graph.
const STRETCHES: usize = 2048;

/// Nodes waiting to be expanded.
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
/// Far nodes wait for the next round, which takes those that lie together at one time.
pub fn spread(graph: &Graph, seeds: Vec<Node>, expand: impl Fn(Node, &mut Frontier) + Sync) {
    let blank = || Frontier { current: 0, near: Vec::new(), far: Vec::new() };
    let run = |mut frontier: Frontier, nodes: &[Node]| {
        for nodes in nodes.chunks(Graph::WARM_AT_ONCE) {
            graph.warm(nodes.iter().copied());
            for &start in nodes {
                let mut next = Some(start);
                while let Some(node) = next {
                    frontier.current = node.0;
                    expand(node, &mut frontier);
                    next = frontier.near.pop();
                }
            }
        }
        frontier
    };
    let shift = graph.len().div_ceil(STRETCHES).next_power_of_two().ilog2();
    let group = |nodes: Vec<Node>| Grouped::new(&nodes, STRETCHES, |it| it.0 >> shift, |it| it);
    let mut round = vec![seeds];
    loop {
        round = match round.iter().map(Vec::len).sum() {
            0 => return,
            1..=NODES_PER_TASK => vec![round.iter().map(Vec::as_slice).fold(blank(), run).far],
            _ => {
                let parts: Vec<Grouped<Node>> = round.into_par_iter().map(group).collect();
                let stretches = (0..STRETCHES).into_par_iter().with_max_len(STRETCHES / 32);
                let found = stretches.fold(blank, |frontier, stretch| {
                    let nodes =
                        parts.iter().map(|part| part.of(stretch)).collect::<Vec<_>>().concat();
                    run(frontier, &nodes)
                });
                found.map(|frontier| frontier.far).filter(|far| !far.is_empty()).collect()
            }
        };
    }
}
