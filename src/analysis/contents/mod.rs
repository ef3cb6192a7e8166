//! What fills a heap and who holds it. Every view here reads one [`Explorer`]: the dominator tree
//! for sizes, and the shortest paths for names.

mod boot;
mod consumers;
mod copies;
mod generated;
mod holders;
mod inspect;
mod loader_tree;
mod naming;
mod outermost;
mod retention;
mod suspects;
mod threads;
mod trails;
mod waste;

pub use boot::BootAddition;
pub use consumers::{Consumer, Consumers};
pub use copies::{Clash, ClassCopy, Duplicate, Relation};
pub use generated::Runaway;
pub use holders::Held;
pub use inspect::{
    ClassInstances, FieldValue, HeldPath, Instances, ObjectView, Share, UnknownTarget,
};
pub use loader_tree::{HiddenClasses, LoaderNode};
pub use suspects::Suspect;
pub use threads::{ThreadLocal, ThreadView};
pub use waste::{Waste, Wasted};

use super::context::Context;
use super::describe::Describer;
use super::stale::{Listed, Roster};
use super::{LeakError, LeakOptions, Leaks, LoaderReport};
use crate::graph::{Dominators, Node, ShortestPaths};
use crate::heap::{Class, Heap};
use crate::hprof::ReadError;
use rustc_hash::FxHashMap;

const BYTES_PER_CHILD: usize = 24;

pub struct Explorer<'a> {
    cx: &'a Context<'a>,
    options: &'a LeakOptions,
    roster: &'a Roster,
    describer: Describer<'a>,
    paths: ShortestPaths,
    tree: Dominators,
    /// What the roots reach through strong references.
    pub reachable_bytes: u64,
}

/// Finds the leaks too, alongside.
pub fn explore_with_leaks<T>(
    heap: &Heap,
    options: &LeakOptions,
    read: impl for<'e> FnOnce(&'e Explorer<'e>, Leaks) -> Result<T, LeakError>,
) -> Result<T, LeakError> {
    let cx = Context::new(heap);
    let mut found = None;
    let retention = retention::of(&cx, || found = Some(super::leaks_in(&cx, options)))?;
    let (leaks, roster) = found.unwrap_or_else(|| super::leaks_in(&cx, options))?;
    check_room_to_read(&cx, &retention.0, true)?;
    let result = read(&Explorer::new(&cx, options, &roster, retention), leaks);
    heap.check_reads()?;
    result
}

/// If `read` will name holders, what that needs is built alongside.
pub fn explore<T>(
    heap: &Heap,
    options: &LeakOptions,
    names_holders: bool,
    read: impl for<'e> FnOnce(&'e Explorer<'e>) -> Result<T, LeakError>,
) -> Result<T, LeakError> {
    let cx = Context::new(heap);
    let roster = Roster::new(&cx, options, &|_| false)?;
    let retention = retention::of(&cx, || {
        if names_holders && cx.budget.reserve(cx.room_for_referrers()).is_ok() {
            cx.index_referrers();
        }
    })?;
    check_room_to_read(&cx, &retention.0, names_holders)?;
    let result = read(&Explorer::new(&cx, options, &roster, retention));
    heap.check_reads()?;
    result
}

/// Every view lists a node's children. Naming holders takes the referrers, and at most a trail for
/// each object.
fn check_room_to_read(
    cx: &Context,
    paths: &ShortestPaths,
    names_holders: bool,
) -> Result<(), ReadError> {
    let names = cx.room_for_referrers() + cx.heap.graph.len() * size_of::<trails::Trail>();
    let children = paths.width.min(cx.heap.graph.len()) * BYTES_PER_CHILD;
    cx.budget.settle();
    cx.budget.check(children + if names_holders { names } else { 0 })
}

impl<'a> Explorer<'a> {
    fn new(
        cx: &'a Context<'a>,
        options: &'a LeakOptions,
        roster: &'a Roster,
        (paths, tree): (ShortestPaths, Dominators),
    ) -> Explorer<'a> {
        let reachable_bytes = tree.charges.values().sum();
        let describer = Describer::new(cx, options, roster);
        Explorer { cx, options, roster, describer, paths, tree, reachable_bytes }
    }

    /// Lets these loaders be recognised in another dump.
    pub fn identify(&self, reports: &mut [LoaderReport]) {
        super::identify(self.cx, self.roster, reports);
    }

    /// Parked virtual threads whose variables the dump leaves out.
    pub fn threads_without_stacks(&self) -> usize {
        self.cx.threads.without_stacks
    }

    pub fn loader_count(&self) -> usize {
        self.cx.loaders.all.len()
    }

    pub fn is_reachable(&self, node: Node) -> bool {
        self.paths.reached.contains(node)
    }

    /// Each class with objects that are reachable, or that are not: how many, and their shallow bytes.
    pub fn census(&self, reachable: bool) -> impl Iterator<Item = (&'a Class, (u64, u64))> {
        let (heap, reached) = (self.cx.heap, &self.paths.reached);
        let nodes = if reachable { reached } else { &reached.complement() };
        let sums = heap.sum_by_class(heap.graph.par_nodes_in(nodes));
        heap.classes().iter().zip(sums).filter(|(_, sum)| sum.0 > 0)
    }

    /// The listed loader that a loader is, or is part of.
    fn listed(&self, loader: Node) -> Option<&'a Listed> {
        self.roster.listing[self.cx.loaders.position(loader)?].map(|at| &self.roster.listed[at])
    }

    fn is_stale(&self, loader: Option<Node>) -> bool {
        loader.and_then(|loader| self.listed(loader)?.territory).is_some()
    }

    /// A loader's app, which is the same in another dump. `None` is the boot loader.
    pub fn app(&self, loader: Option<Node>) -> &'a str {
        let Some(loader) = loader else { return "boot" };
        let own = || self.cx.loaders.position(loader).map_or("?", |at| &self.roster.names[at]);
        self.listed(loader).map_or_else(own, |listed| &listed.app)
    }

    /// A loader's app and generation.
    fn loader_name(&self, loader: Option<Node>) -> String {
        match loader.and_then(|loader| self.listed(loader)) {
            Some(listed) if listed.generations > 1 => {
                format!("{} generation {}", listed.app, listed.generation)
            }
            _ => self.app(loader).into(),
        }
    }

    fn id(&self, node: Node) -> String {
        self.cx.heap.object(node).address().to_string()
    }

    /// For each class, the first class of its name, so that generations count together. So do proxies.
    fn namesakes(&self) -> Vec<&'a Class> {
        let mut first = FxHashMap::default();
        self.cx
            .heap
            .classes()
            .iter()
            .map(|class| {
                *first
                    .entry(if class.name.contains("$Proxy") && !class.is_array() {
                        "$Proxy"
                    } else {
                        &*class.name
                    })
                    .or_insert(class)
            })
            .collect()
    }
}
