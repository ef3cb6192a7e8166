//! The dominator tree of a heap, with the roots as it takes them.

use super::Explorer;
use super::consumers::OwnClasses;
use crate::analysis::context::Context;
use crate::analysis::reach::{Follow, lingering_referent};
use crate::graph::{Dominators, Node, Roots, ShortestPaths};
use crate::heap::{Hold, LEAKS_PER_OBJECT, Strength, with_later};
use crate::hprof::ReadError;
use itertools::Itertools;

/// About how many bytes the paths take, and then each of the tree's two stages.
const PATHS_PER_OBJECT: usize = 6;
const FOLDED_PER_SHARED_OBJECT: usize = 85;
const FOLDED_PER_REPEAT: usize = 12;
const TREE_PER_OBJECT: usize = 6;
const TREE_PER_SHARED_OBJECT: usize = 45;
const TREE_PER_LEVEL: usize = 45;
/// Paths start from these in turn, so that a field is named before a variable that is in use.
const STAGES: [&[Hold]; 5] = [
    &[Hold::BootClass],
    &[Hold::JniGlobal, Hold::Other],
    &[Hold::Thread],
    &[Hold::Code],
    &[Hold::Local, Hold::Monitor],
];

/// A thread's variables hang from the thread, so that it retains what only they hold.
pub fn of(
    cx: &Context,
    meanwhile: impl FnOnce() + Send,
) -> Result<(ShortestPaths, Dominators), ReadError> {
    let (heap, graph) = (cx.heap, &cx.heap.graph);
    let later = graph.len() * (TREE_PER_OBJECT + LEAKS_PER_OBJECT);
    cx.budget.check(graph.len() * PATHS_PER_OBJECT).map_err(|error| with_later(error, later))?;
    // The JVM keeps these for good, though no root says so.
    let boot_arrays = heap
        .classes()
        .iter()
        .filter(|class| class.loader.is_none() && class.is_array() && !class.unloads_alone);
    let mut roots =
        Roots { nodes: boot_arrays.filter_map(|class| class.object).collect(), edges: Vec::new() };
    let mut paths = ShortestPaths::new(graph);
    let held = |holds: &'static [Hold]| {
        heap.roots.iter().filter(|root| holds.contains(&root.hold)).map(|root| root.object)
    };
    // A running thread is no part of whatever refers to it.
    let mut threads = held(&[Hold::Thread]).filter(|&thread| paths.seed(thread)).collect_vec();
    let mut level = roots.nodes.iter().copied().filter(|&class| paths.seed(class)).collect_vec();
    // A cleaner shadows what it will clean up, so a path goes through one only as a last resort.
    let is_cleaner =
        heap.classes().iter().map(|class| class.strength == Some(Strength::Phantom)).collect_vec();
    for holds in STAGES {
        level.extend(held(holds).filter(|&object| paths.seed(object)));
        if holds == [Hold::Thread] {
            level.append(&mut threads);
        }
        paths.grow(graph, std::mem::take(&mut level), &is_cleaner);
    }
    let reached = |paths: &ShortestPaths, nodes: Vec<Node>| {
        nodes.into_iter().filter(|&node| paths.reached.contains(node)).collect_vec()
    };
    paths.grow(graph, reached(&paths, graph.find(&is_cleaner)), &[]);
    // These stay until the Finalizer thread gets to them, which may be never.
    let finalizers =
        reached(&paths, heap.instances(|class| class.strength == Some(Strength::Final)));
    let dying = finalizers
        .into_iter()
        .filter_map(|it| lingering_referent(cx, &graph.entry(it), Follow::Dying));
    let dying =
        dying.filter(|&object| !paths.reached.contains(object) && paths.seed(object)).collect_vec();
    roots.nodes.extend(&dying);
    paths.grow(graph, dying, &[]);
    for root in &heap.roots {
        match root.stack.filter(|_| root.hold != Hold::Thread) {
            Some(stack) => roots.edges.push((heap.stacks[stack as usize].thread, root.object)),
            None => roots.nodes.push(root.object),
        }
    }
    roots.edges.sort_unstable();
    roots.edges.dedup();
    let shared = paths.take_shared();
    let (objects, regions) = (graph.len(), shared.len());
    let folded = regions * FOLDED_PER_SHARED_OBJECT + paths.repeats * FOLDED_PER_REPEAT;
    let tree = objects * TREE_PER_OBJECT
        + regions * TREE_PER_SHARED_OBJECT
        + paths.depth.min(objects - regions) * TREE_PER_LEVEL;
    let room = cx.budget.reserve(folded.max(tree));
    room.map_err(|error| with_later(error, objects * LEAKS_PER_OBJECT))?;
    let tree = Dominators::new(graph, &roots, shared, &OwnClasses::new(cx), meanwhile);
    let too_large =
        ReadError::TooLarge { what: "references to shared objects", limit: u32::MAX.into() };
    Ok((paths, tree.map_err(|_| too_large)?))
}

impl Explorer<'_> {
    pub(super) fn children(&self, node: Node) -> Vec<Node> {
        let (graph, mut children) = (&self.cx.heap.graph, Vec::new());
        self.tree.children(graph, &graph.entry(node), |_, child| children.push(child));
        children
    }
}
