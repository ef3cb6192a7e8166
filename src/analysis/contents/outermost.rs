//! Sums over the dominator tree in which nothing counts twice.
//!
//! A node is *outermost* if it has a key and is not below another with that key. The retained
//! sizes of a key's outermost nodes do not overlap.

use super::Explorer;
use crate::graph::{Entry, Graph, Node, Slot};
use itertools::Itertools;
use rayon::prelude::*;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// A node with more children than this leaves them to the next round, for all cores.
const NODES_PER_TASK: usize = 4096;

/// How a node hangs from its dominator.
#[derive(Clone, Copy)]
pub struct Above {
    pub node: Node,
    pub tag: u32,
    /// Set if this is the only way to the node.
    pub slot: Option<Slot>,
}

/// One core's part of a sum.
pub trait Counter: Send {
    fn key(&mut self, above: Option<Above>, entry: &Entry) -> Option<u32>;
    /// Takes an outermost node, with the nearest key above it.
    fn count(&mut self, key: u32, within: Option<u32>, above: Option<Above>, retained: u64);
}

/// The children of one node, and the keys at and above it, outermost first.
struct Brood {
    keys: Vec<u32>,
    /// With its tag. The nodes that nothing dominates have none.
    parent: Option<(Node, u32)>,
    nodes: Vec<Child>,
}

type Child = (Option<Slot>, Node);

/// Pairs each child with how it hangs from the parent.
fn hanging(parent: Option<(Node, u32)>) -> impl Fn(Child) -> (Option<Above>, Node) {
    move |(slot, child)| (parent.map(|(node, tag)| Above { node, tag, slot }), child)
}

struct Worker<C> {
    counter: C,
    is_open: Vec<bool>,
    put_off: Vec<Brood>,
}

impl<C: Counter> Worker<C> {
    /// Whether the key was open.
    fn set_open(&mut self, key: u32, is_open: bool) -> bool {
        self.is_open.resize(self.is_open.len().max(key as usize + 1), false);
        std::mem::replace(&mut self.is_open[key as usize], is_open)
    }

    fn walk(&mut self, explorer: &Explorer, brood: &Brood, nodes: &[Child]) {
        let (graph, tree, keys) = (&explorer.cx.heap.graph, &explorer.tree, &brood.keys);
        keys.iter().for_each(|&key| _ = self.set_open(key, true));
        // The further keys above, each with how many nodes were waiting when it was opened.
        let (mut open, mut waiting) = (Vec::<(u32, usize)>::new(), Vec::new());
        let mut children = Vec::new();
        for nodes in nodes.chunks(Graph::WARM_AT_ONCE) {
            graph.warm(nodes.iter().map(|it| it.1));
            waiting.extend(nodes.iter().rev().copied().map(hanging(brood.parent)));
            while let Some((above, node)) = waiting.pop() {
                let entry = graph.entry(node);
                if let Some(key) = self.counter.key(above, &entry)
                    && !self.set_open(key, true)
                {
                    let within = open.last().map(|open| open.0).or(keys.last().copied());
                    self.counter.count(key, within, above, tree.retained(node));
                    open.push((key, waiting.len()));
                }
                tree.children(graph, &entry, |slot, child| children.push((slot, child)));
                let parent = Some((node, entry.tag));
                // Each task opens the keys above it anew, which must not outweigh its work.
                if children.len() > NODES_PER_TASK && keys.len() + open.len() < NODES_PER_TASK {
                    let keys = keys.iter().copied().chain(open.iter().map(|it| it.0)).collect();
                    self.put_off.push(Brood { keys, parent, nodes: std::mem::take(&mut children) });
                }
                waiting.extend(children.drain(..).map(hanging(parent)));
                while let Some((closed, _)) = open.pop_if(|open| open.1 >= waiting.len()) {
                    self.set_open(closed, false);
                }
            }
        }
        keys.iter().for_each(|&key| _ = self.set_open(key, false));
    }
}

struct ByKey<F> {
    key: F,
    sums: Vec<u64>,
}

impl<F: Fn(&Entry) -> Option<u32> + Send> Counter for ByKey<F> {
    #[inline]
    fn key(&mut self, _: Option<Above>, entry: &Entry) -> Option<u32> {
        (self.key)(entry)
    }

    #[inline]
    fn count(&mut self, key: u32, _: Option<u32>, _: Option<Above>, retained: u64) {
        self.sums[key as usize] += retained;
    }
}

impl Explorer<'_> {
    /// Shows every outermost node to one of the counters, which are made one for each core.
    pub(super) fn count_outermost<C: Counter>(&self, new: impl Fn() -> C) -> Vec<C> {
        let worker = |_| Worker { counter: new(), is_open: Vec::new(), put_off: Vec::new() };
        let mut workers = (0..rayon::current_num_threads()).map(worker).collect_vec();
        let nodes = self.tree.top.par_iter().map(|&node| (None, node)).collect();
        let mut round = vec![Brood { keys: Vec::new(), parent: None, nodes }];
        while !round.is_empty() {
            round.par_iter_mut().for_each(|brood| brood.nodes.par_sort_unstable_by_key(|it| it.1));
            let tasks = round.iter().flat_map(|brood| {
                brood.nodes.chunks(NODES_PER_TASK).map(move |nodes| (brood, nodes))
            });
            let (tasks, next) = (tasks.collect_vec(), AtomicUsize::new(0));
            workers.par_iter_mut().with_max_len(1).for_each(|worker| {
                while let Some((brood, nodes)) = tasks.get(next.fetch_add(1, Relaxed)) {
                    worker.walk(self, brood, nodes);
                }
            });
            round = workers.iter_mut().flat_map(|worker| worker.put_off.drain(..)).collect();
        }
        workers.into_iter().map(|worker| worker.counter).collect()
    }

    /// What the objects of each key retain. Keys are below `keys`.
    pub fn retained_by(&self, keys: usize, key: impl Fn(&Entry) -> Option<u32> + Sync) -> Vec<u64> {
        let parts = self.count_outermost(|| ByKey { key: &key, sums: vec![0; keys] });
        (0..keys).map(|key| parts.iter().map(|part| part.sums[key]).sum()).collect()
    }
}
