//! The ways into a territory, seen through the JDK's values.
//!
//! Nobody can take a loader out of its `ProtectionDomain`, or a class out of a `Method` or an
//! exception. Such a value counts as part of the territory, and each reference to it as an entry.

use crate::analysis::context::Context;
use crate::analysis::link::Link;
use crate::analysis::reach::Reach;
use crate::graph::Node;
use crate::java::Role;
use rustc_hash::FxHashMap;
use std::collections::VecDeque;

/// An exception keeps its classes in arrays of arrays.
const DEEPEST_ARRAYS: u32 = 3;

#[derive(Default)]
pub struct Ways {
    pub entries: Vec<Link>,
    /// For each value, its next link towards the territory and the object at which that ends.
    values: FxHashMap<Node, (Link, Node)>,
}

impl Ways {
    pub fn new(cx: &Context, reach: &Reach, mut entries: Vec<Link>) -> Ways {
        // A value that holds several things is described by the most telling.
        if entries
            .iter()
            .any(|entry| entry.from().is_some_and(|from| cx.roles.of(from) == Role::Value))
        {
            entries.sort_by_cached_key(|entry| super::target_order(cx, entry.to));
        }
        let (mut ways, mut arrays) = (Ways::default(), FxHashMap::default());
        let mut waiting = VecDeque::from(entries);
        while let Some(link) = waiting.pop_front() {
            let is_value = |&from: &Node| match cx.roles.of(from) {
                Role::Internal if cx.heap.object(from).class().is_array() => {
                    *arrays.entry(from).or_insert_with(|| is_value(cx, reach, from, DEEPEST_ARRAYS))
                }
                Role::Cell => is_shared_member(cx, from),
                role => role == Role::Value,
            };
            match link.from().filter(is_value).filter(|_| !reach.starts_path(cx, link)) {
                None => ways.entries.push(link),
                Some(value) if ways.values.contains_key(&value) => {}
                Some(value) => {
                    ways.values.insert(value, (link, ways.target(link)));
                    reach.incoming(cx, value, |link| waiting.push_back(link));
                }
            }
        }
        ways
    }

    /// The object of the territory that an entry leads to.
    pub fn target(&self, entry: Link) -> Node {
        self.values.get(&entry.to).map_or(entry.to, |value| value.1)
    }

    /// The links from an entry on to its target.
    pub fn rest(&self, entry: Link) -> impl Iterator<Item = Link> {
        let next = |link: &Link| self.values.get(&link.to).map(|value| value.0);
        std::iter::successors(next(&entry), next)
    }

    pub fn values(&self) -> impl Iterator<Item = Node> {
        self.values.keys().copied()
    }
}

/// A value, or an array that only values refer to.
fn is_value(cx: &Context, reach: &Reach, node: Node, depth: u32) -> bool {
    let class = cx.heap.object(node).class();
    if !class.is_array() || depth == 0 {
        return cx.roles.of_class(class.id) == Role::Value;
    }
    let mut holders = cx.referrers(node).iter().filter(|&&holder| reach.outside.contains(holder));
    cx.roots_of(node).next().is_none()
        && holders.all(|&holder| is_value(cx, reach, holder, depth - 1))
}

/// A cell reads as part of its collection, so taking it out of that would miss its other holders.
fn is_shared_member(cx: &Context, cell: Node) -> bool {
    let referrers = cx.referrers(cell);
    referrers.len() > 1 && referrers.iter().any(|&holder| cx.roles.of(holder).is_collection())
}
