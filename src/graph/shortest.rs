//! A shortest path to every reachable node, the same whatever the number of threads.

use super::spread::NODES_PER_TASK;
use super::{Bitmap, Graph, Node, Slot};
use rayon::prelude::*;
use std::hint::black_box;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

const EDGES_AT_ONCE: usize = 256;

pub struct ShortestPaths {
    /// The complement of each node's parent, so that 0 is none and the lowest parent is the most.
    parents: Vec<AtomicU32>,
    pub reached: Bitmap,
    shared: Bitmap,
    /// About how many slots lead to a node that another edge led to first.
    pub repeats: usize,
    /// The most nodes that the longest paths have, with one path for each core.
    pub depth: usize,
    /// The most slots that one node has.
    pub width: usize,
}

/// One task's share of a level.
#[derive(Default)]
struct Step {
    edges: Vec<(Node, Node)>,
    next: Vec<Node>,
    /// Edges to nodes that another edge of this level came to first.
    rivals: Vec<(Node, Node)>,
    /// Whether to fill `next`.
    lists: bool,
    repeats: usize,
    width: u32,
}

impl Step {
    fn new(lists: bool) -> Step {
        Step { lists, ..Step::default() }
    }
}

impl ShortestPaths {
    pub fn new(graph: &Graph) -> ShortestPaths {
        let set = || Bitmap::new(graph.len());
        ShortestPaths {
            parents: super::zeros(graph.len()),
            reached: set(),
            shared: set(),
            repeats: 0,
            depth: 0,
            width: 0,
        }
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
    pub fn grow(&mut self, graph: &Graph, mut level: Vec<Node>, stops: &[bool]) {
        let (mut found, mut step) = (Bitmap::new(graph.len()), Step::new(true));
        // A set puts a large level in order for less than a sort does.
        let is_large = |level: &[Node]| level.len() > NODES_PER_TASK.max(graph.len() / 256);
        let cores = rayon::current_num_threads();
        while !level.is_empty() {
            self.depth += level.len().min(cores);
            let lists = !is_large(&level);
            if level.len() <= NODES_PER_TASK {
                self.expand(graph, stops, &level, &found, &mut step);
            } else {
                let tasks = level.par_chunks(NODES_PER_TASK).with_max_len(32);
                let steps = tasks.fold(
                    || Step::new(lists),
                    |mut step, nodes| {
                        self.expand(graph, stops, nodes, &found, &mut step);
                        step
                    },
                );
                for mut part in steps.collect::<Vec<_>>() {
                    self.settle(&mut part);
                    step.next.append(&mut part.next);
                    step.repeats += part.repeats;
                    step.width = step.width.max(part.width);
                }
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
        self.repeats += step.repeats;
        self.width = self.width.max(step.width as usize);
    }

    #[inline(always)]
    fn expand(
        &self,
        graph: &Graph,
        stops: &[bool],
        nodes: &[Node],
        found: &Bitmap,
        step: &mut Step,
    ) {
        for nodes in nodes.chunks(Graph::WARM_AT_ONCE) {
            graph.warm(nodes.iter().copied());
            for &from in nodes {
                let entry = graph.entry(from);
                if stops.get(entry.tag as usize) == Some(&true) {
                    continue;
                }
                step.width = step.width.max(entry.slot_count());
                graph.strong_edges(
                    &entry,
                    #[inline(always)]
                    |slot, to| {
                        let is_settled = || self.shared.contains(to) && self.reached.contains(to);
                        if slot != Slot::TYPE || !is_settled() {
                            step.edges.push((from, to));
                            if step.edges.len() == EDGES_AT_ONCE {
                                self.follow(found, step);
                            }
                        }
                    },
                );
            }
        }
        self.follow(found, step);
    }

    /// Takes out the edges to nodes of earlier levels, which makes those shared.
    #[inline(always)]
    fn drop_repeats(&self, Step { edges, repeats, .. }: &mut Step) {
        let (mut old, mut old_len) = ([Node(0); EDGES_AT_ONCE], 0);
        // Without a branch, which would often be guessed wrong after a cache miss.
        for place in 0..edges.len() {
            let edge = edges[place];
            (edges[place - old_len], old[old_len]) = (edge, edge.1);
            old_len += usize::from(self.reached.contains(edge.1));
        }
        edges.truncate(edges.len() - old_len);
        *repeats += old_len;
        old[..old_len].iter().for_each(|&node| _ = black_box(self.shared.contains(node)));
        old[..old_len].iter().for_each(|&node| _ = self.shared.insert(node));
    }

    /// The first edge to put a node in `found` becomes its path, for now.
    #[inline(never)]
    fn follow(&self, found: &Bitmap, step: &mut Step) {
        self.drop_repeats(step);
        let Step { edges, next, rivals, lists, .. } = step;
        edges.retain(|&edge| found.insert(edge.1) || (rivals.push(edge), false).1);
        // Apart from the atomic steps, which would wait for each of these cache misses.
        edges.iter().for_each(|(from, to)| self.parents[to.index()].store(!from.0, Relaxed));
        if *lists {
            next.extend(edges.iter().map(|edge| edge.1));
        }
        edges.clear();
        self.settle(step);
    }

    /// The lowest of a node's parents in one level wins. A rival waits until the first is stored.
    #[inline]
    fn settle(&self, Step { rivals, repeats, .. }: &mut Step) {
        rivals.iter().for_each(|edge| _ = black_box(self.parent(edge.1)));
        for (from, to) in rivals.extract_if(.., |edge| self.parent(edge.1).is_some()) {
            self.parents[to.index()].fetch_max(!from.0, Relaxed);
            self.shared.insert(to);
            *repeats += 1;
        }
    }

    #[inline]
    pub fn parent(&self, node: Node) -> Option<Node> {
        let stored = self.parents[node.index()].load(Relaxed);
        (stored != 0).then_some(Node(!stored))
    }
}
