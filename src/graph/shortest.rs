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
        ShortestPaths { parents: super::zeros(graph.len()), reached: set(), shared: set() }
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
    /// They end at a node whose tag is marked in `stops`.
    pub fn grow(&self, graph: &Graph, mut level: Vec<Node>, stops: &[bool]) {
        let (mut edges, mut next, mut found) = (Vec::new(), Vec::new(), Bitmap::new(graph.len()));
        while !level.is_empty() {
            if level.len() <= NODES_PER_TASK {
                self.expand(graph, stops, &level, &mut edges, |node| next.push(node));
            } else {
                let tasks = level.par_chunks(NODES_PER_TASK);
                // A set puts a large level in order for less than a sort does.
                if level.len() > graph.len() / 256 {
                    tasks.for_each_init(Vec::new, |edges, nodes| {
                        self.expand(graph, stops, nodes, edges, |node| _ = found.insert(node))
                    });
                    self.reached.add(&found);
                    level = found.to_vec();
                    found.clear();
                    continue;
                }
                next.par_extend(tasks.flat_map_iter(|nodes| {
                    let mut next = Vec::new();
                    self.expand(graph, stops, nodes, &mut Vec::new(), |node| next.push(node));
                    next
                }));
            }
            next.iter().for_each(|&node| _ = self.reached.insert(node));
            std::mem::swap(&mut level, &mut next);
            next.clear();
        }
    }

    #[inline(always)]
    fn expand(
        &self,
        graph: &Graph,
        stops: &[bool],
        nodes: &[Node],
        edges: &mut Vec<(Node, Node)>,
        mut found: impl FnMut(Node),
    ) {
        for nodes in nodes.chunks(Graph::WARM_AT_ONCE) {
            graph.warm(nodes.iter().copied());
            for &from in nodes {
                let entry = graph.entry(from);
                if stops.get(entry.tag as usize) == Some(&true) {
                    continue;
                }
                graph.strong_edges(&entry, |_, to| match self.reached.contains(to) {
                    true => _ = self.shared.insert(to),
                    false => edges.push((from, to)),
                });
            }
            for edges in edges.chunks(4 * Graph::WARM_AT_ONCE) {
                edges.iter().for_each(|edge| _ = std::hint::black_box(self.parent(edge.1)));
                for &(from, to) in edges {
                    match self.parents[to.index()].fetch_max(!from.0, Relaxed) {
                        0 => found(to),
                        _ => _ = self.shared.insert(to),
                    }
                }
            }
            edges.clear();
        }
    }

    #[inline]
    pub fn parent(&self, node: Node) -> Option<Node> {
        let stored = self.parents[node.index()].load(Relaxed);
        (stored != 0).then_some(Node(!stored))
    }
}
