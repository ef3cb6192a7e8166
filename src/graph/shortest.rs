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

/// One task's share of a level.
#[derive(Default)]
struct Step {
    edges: Vec<(Node, Node)>,
    next: Vec<Node>,
    /// Edges to nodes that another edge of this level came to first.
    rivals: Vec<(Node, Node)>,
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
        let (mut found, mut step) = (Bitmap::new(graph.len()), Step::default());
        // A set puts a large level in order for less than a sort does.
        let is_large = |level: &[Node]| level.len() > NODES_PER_TASK.max(graph.len() / 256);
        while !level.is_empty() {
            let lists = !is_large(&level);
            let expand = |step: &mut Step, nodes: &[Node]| {
                self.expand(graph, stops, nodes, &found, lists, step)
            };
            if level.len() <= NODES_PER_TASK {
                expand(&mut step, &level);
                self.settle(&mut step);
            } else {
                let tasks = level.par_chunks(NODES_PER_TASK).with_max_len(32);
                let steps = tasks.fold(Step::default, |mut step, nodes| {
                    expand(&mut step, nodes);
                    step
                });
                let mut steps: Vec<Step> = steps.collect();
                steps.par_iter_mut().for_each(|step| self.settle(step));
                step.next.extend(steps.iter().flat_map(|step| &step.next));
            }
            if lists && !is_large(&step.next) {
                step.next.iter().for_each(|&node| _ = self.reached.insert(node));
                std::mem::swap(&mut level, &mut step.next);
            } else {
                found.subtract(&self.reached);
                self.reached.add(&found);
                level = found.to_vec();
            }
            step.next.clear();
        }
    }

    /// The first edge to put a node in `found` becomes its path, for now.
    #[inline(always)]
    fn expand(
        &self,
        graph: &Graph,
        stops: &[bool],
        nodes: &[Node],
        found: &Bitmap,
        lists: bool,
        step: &mut Step,
    ) {
        let Step { edges, next, rivals } = step;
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
            edges.retain(|&edge| found.insert(edge.1) || (rivals.push(edge), false).1);
            // Apart from the atomic steps, which would wait for each of these cache misses.
            edges.iter().for_each(|(from, to)| self.parents[to.index()].store(!from.0, Relaxed));
            if lists {
                next.extend(edges.iter().map(|edge| edge.1));
            }
            edges.clear();
        }
    }

    /// Once a whole level has been expanded, the lowest of a node's parents in it wins.
    #[inline]
    fn settle(&self, step: &mut Step) {
        for rivals in step.rivals.chunks(Graph::WARM_AT_ONCE) {
            rivals.iter().for_each(|edge| _ = std::hint::black_box(self.parent(edge.1)));
            for &(from, to) in rivals {
                self.parents[to.index()].fetch_max(!from.0, Relaxed);
                self.shared.insert(to);
            }
        }
        step.rivals.clear();
    }

    #[inline]
    pub fn parent(&self, node: Node) -> Option<Node> {
        let stored = self.parents[node.index()].load(Relaxed);
        (stored != 0).then_some(Node(!stored))
    }
}
