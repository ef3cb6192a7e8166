//! Stale loaders that hold one another.
//!
//! A small graph has a vertex for each territory, and one for each object that several territories
//! share on the way into another. A link into a territory is a pin unless its holder is only alive
//! because of that territory.

use super::{Evidence, Path, RawPin, target_order};
use crate::analysis::context::Context;
use crate::analysis::link::{Anchor, Link};
use crate::analysis::owners::{Owner, Owners};
use crate::analysis::territory::{Territories, Territory};
use crate::causes::Mechanism;
use crate::graph::Node;
use itertools::Itertools;
use petgraph::algo::{dominators, kosaraju_scc};
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::{Dfs, EdgeRef};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::{BTreeMap, VecDeque};

/// How many objects are searched for the static field behind a link, and for how many links.
const SEARCH_BUDGET: usize = 5_000;
const MOST_SEARCHES: usize = 16;

pub struct Chains<'a> {
    cx: &'a Context<'a>,
    territories: &'a Territories,
    owners: &'a Owners<'a>,
    /// Territories come first. An edge has the links that it stands for.
    graph: DiGraph<(), Vec<Link>>,
    /// The strongly connected component of each vertex, numbered so that holders come first.
    components: Vec<usize>,
}

fn vertex(territory: Territory) -> NodeIndex {
    NodeIndex::new(territory.index())
}

impl<'a> Chains<'a> {
    /// `crossings` are the objects of one territory that another reaches.
    pub fn new(
        cx: &'a Context<'a>,
        territories: &'a Territories,
        owners: &'a Owners<'a>,
        crossings: &[Node],
    ) -> Self {
        let mut graph = DiGraph::new();
        territories.all().for_each(|_| _ = graph.add_node(()));
        let mut shared: FxHashMap<Node, NodeIndex> = FxHashMap::default();
        let mut edges: BTreeMap<(NodeIndex, NodeIndex), Vec<Link>> = BTreeMap::new();
        let in_territory =
            |&node: &Node| Some((node, vertex(territories.of(&cx.heap.graph.entry(node))?)));
        let mut waiting = crossings.iter().filter_map(in_territory).collect_vec();
        while let Some((node, to)) = waiting.pop() {
            cx.incoming(node, false, |link| {
                let Some(from) = link.from() else { return };
                let holder = match owners.of(&cx.heap.graph.entry(from)) {
                    None => return,
                    Some(Owner::One(territory)) => vertex(territory),
                    Some(Owner::Shared) => *shared.entry(from).or_insert_with(|| {
                        waiting.push((from, graph.add_node(())));
                        waiting[waiting.len() - 1].1
                    }),
                };
                if holder != to {
                    edges.entry((holder, to)).or_default().push(link);
                }
            });
        }
        edges.into_iter().for_each(|((from, to), links)| _ = graph.add_edge(from, to, links));
        let mut components = vec![0; graph.node_count()];
        for (number, members) in kosaraju_scc(&graph).iter().rev().enumerate() {
            members.iter().for_each(|member| components[member.index()] = number);
        }
        Chains { cx, territories, owners, graph, components }
    }

    /// The territories that are held, given those that are held directly.
    pub fn held_from(&self, direct: &[bool]) -> Vec<bool> {
        let mut search = Dfs::empty(&self.graph);
        search.stack.extend(direct.iter().positions(|&held| held).map(NodeIndex::new));
        while search.next(&self.graph).is_some() {}
        (0..direct.len()).map(|territory| search.discovered.contains(territory)).collect()
    }

    /// Among the candidates, the fewest that hold all the others.
    pub fn heads_among(&self, candidates: &[bool]) -> Vec<bool> {
        let mut heads = vec![false; candidates.len()];
        let mut search = Dfs::empty(&self.graph);
        for territory in candidates
            .iter()
            .positions(|&is| is)
            .sorted_by_key(|&territory| self.components[territory])
        {
            heads[territory] = !search.discovered.contains(territory);
            search.move_to(NodeIndex::new(territory));
            while search.next(&self.graph).is_some() {}
        }
        heads
    }

    /// The pins by which territories hold one another, given those that are held directly.
    pub fn pins(&self, direct: &[bool]) -> Vec<Vec<RawPin>> {
        let mut rooted = self.graph.map(|_, _| (), |_, _| ());
        let root = rooted.add_node(());
        direct
            .iter()
            .positions(|&held| held)
            .for_each(|held| _ = rooted.add_edge(root, NodeIndex::new(held), ()));
        let dominators = dominators::simple_fast(&rooted, root);
        let pins_of = |territory: Territory| {
            let own = vertex(territory);
            let in_cycle = |holder: &NodeIndex| {
                self.components.get(holder.index()) == Some(&self.components[own.index()])
            };
            let stands_without = |holder| {
                dominators
                    .dominators(holder)
                    .is_some_and(|above| above.take_while(in_cycle).all(|vertex| vertex != own))
            };
            let edges = self
                .graph
                .edges_directed(own, petgraph::Incoming)
                .filter(|edge| stands_without(edge.source()));
            self.group(territory, edges.flat_map(|edge| edge.weight()).copied().collect())
        };
        self.territories.all().map(pins_of).collect()
    }

    fn group(&self, territory: Territory, mut links: Vec<Link>) -> Vec<RawPin> {
        links.sort_by_key(|&link| (target_order(self.cx, link.to), link));
        let mut pins: Vec<RawPin> = Vec::new();
        for (searched, link) in links.into_iter().enumerate() {
            let path = (searched < MOST_SEARCHES).then(|| self.path_through(territory, link));
            let same_start = |pin: &&mut RawPin| {
                path.as_ref().is_none_or(|path| path.links[0] == pin.path.links[0])
            };
            match (pins.iter_mut().find(same_start), path) {
                (Some(pin), _) => {
                    pin.cuts.push(link);
                    pin.targets += 1;
                }
                (None, Some(path)) => {
                    let holder = path.links[0]
                        .from()
                        .and_then(|from| self.territories.of(&self.cx.heap.graph.entry(from)));
                    let held_by = holder.map(|holder| self.territories.loaders[holder.index()]);
                    pins.push(RawPin {
                        held_by,
                        ..RawPin::new(Mechanism::StaleLoader, Evidence::Proven, path, vec![link])
                    });
                }
                (None, None) => {}
            }
        }
        pins
    }

    /// Back from the link to a static field of another territory, or else to its nearest object.
    fn path_through(&self, territory: Territory, last: Link) -> Path {
        let (cx, graph) = (self.cx, &self.cx.heap.graph);
        let mut onward: FxHashMap<Node, Link> = FxHashMap::default();
        let mut seen = FxHashSet::default();
        let (mut waiting, mut nearest) = (VecDeque::from([last]), None);
        while let Some(link) = waiting.pop_front().filter(|_| seen.len() < SEARCH_BUDGET) {
            let Some(from) = link.from().filter(|&from| seen.insert(from)) else { continue };
            let entry = graph.entry(from);
            if self.owners.of(&entry).is_none_or(|owner| owner == Owner::One(territory)) {
                continue;
            }
            onward.insert(from, link);
            if matches!(cx.anchor(link), Some(Anchor::Class(_) | Anchor::Loader(_))) {
                nearest = Some(link);
                break;
            }
            nearest = nearest.or(self.territories.of(&entry).map(|_| link));
            cx.incoming(from, false, |link| waiting.push_back(link));
        }
        let links =
            std::iter::successors(nearest.or(Some(last)), |link| onward.get(&link.to).copied());
        Path::default().then(links)
    }
}
