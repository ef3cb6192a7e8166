//! A shortest path to every reachable node, the same whatever the number of threads.

use super::spread::NODES_PER_TASK;
use super::{Bitmap, Graph, Node};
use rayon::prelude::*;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

pub struct ShortestPaths {
    /// The complement of each node's parent, so that 0 is none and the lowest parent is the most.
    parents: Vec<AtomicU32>,
    pub reached: Bitmap,
    shared: Bitmap,
}

impl ShortestPaths {
    pub fn new(graph: &Graph) -> ShortestPaths {
        let set = || Bitmap::new(graph.len());
        ShortestPaths { parents: bytemuck::zeroed_vec(graph.len()), reached: set(), shared: set() }
    }

    /// Lets paths start at `node`, unless one leads there already. Returns whether it is new.
    pub fn seed(&self, node: Node) -> bool {
        self.shared.insert(node);
        self.reached.insert(node)
    }

    /// The seeds, and the nodes that more than one edge leads to. No path may grow afterwards.
    pub fn take_shared(&mut self) -> Bitmap {
        std::mem::replace(&mut self.shared, Bitmap::new(0))
    }

    /// Extends the paths from new seeds, a level at a time. Earlier paths stay as they are.
    pub fn grow(&self, graph: &Graph, mut level: Vec<Node>) {
        let settle = |nodes: &[Node]| nodes.iter().for_each(|&node| _ = self.reached.insert(node));
        let mut next = Vec::new();
        while !level.is_empty() {
            if level.len() <= NODES_PER_TASK {
                self.expand(graph, &level, &mut next);
                settle(&next);
                std::mem::swap(&mut level, &mut next);
                next.clear();
                continue;
            }
            let found = level.par_chunks(NODES_PER_TASK).map(|nodes| {
                let mut next = Vec::new();
                self.expand(graph, nodes, &mut next);
                next
            });
            level = found.collect::<Vec<_>>().concat();
            level.par_sort_unstable();
            level.par_chunks(16 * NODES_PER_TASK).for_each(settle);
        }
    }

    fn expand(&self, graph: &Graph, nodes: &[Node], next: &mut Vec<Node>) {
        for &from in nodes {
            graph.strong_edges(&graph.entry(from), |_, to| {
                if !self.reached.contains(to)
                    && self.parents[to.index()].fetch_max(!from.0, Relaxed) == 0
                {
                    next.push(to);
                } else {
                    self.shared.insert(to);
                }
            });
        }
    }

    #[inline]
    pub fn parent(&self, node: Node) -> Option<Node> {
        let stored = self.parents[node.index()].load(Relaxed);
        (stored != 0).then_some(Node(!stored))
    }
}
