//! Stale loaders that hold one another.
//!
//! A small graph has a vertex for each territory, and one for each object that several territories
//! share on the way into another. It says which links cross, and which territories are in cycles.
//! Whether a crossing link is itself held is settled on the heap's own graph.

use super::{Evidence, Path, RawPin, target_order};
use crate::analysis::context::Context;
use crate::analysis::link::{Anchor, Link};
use crate::analysis::owners::{Owner, Owners};
use crate::analysis::territory::{Territories, Territory};
use crate::causes::Mechanism;
use crate::graph::{Bitmap, Node, spread};
use itertools::Itertools;
use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::Dfs;
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::{BTreeMap, VecDeque};

/// How many objects are searched for the static field behind a link, and for how many links.
const SEARCH_BUDGET: usize = 5_000;
const MOST_SEARCHES: usize = 16;
/// Each territory in a cycle costs a traversal. Past this many objects visited in all, links
/// inside cycles are reported without the proof that each is needed.
const CYCLE_BUDGET: usize = 1 << 28;

pub struct Chains<'a> {
    cx: &'a Context<'a>,
    territories: &'a Territories,
    outside: &'a Bitmap,
    /// Territories come first. An edge has the links that it stands for.
    graph: DiGraph<(), Vec<Link>>,
    /// The strongly connected components, holders first.
    components: Vec<Vec<NodeIndex>>,
}

fn vertex(territory: Territory) -> NodeIndex {
    NodeIndex::new(territory.index())
}

impl<'a> Chains<'a> {
    /// `crossings` are the objects of one territory that another reaches.
    pub fn new(
        cx: &'a Context<'a>,
        territories: &'a Territories,
        outside: &'a Bitmap,
        owners: &Owners,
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
        let components = kosaraju_scc(&graph).into_iter().rev().collect();
        Chains { cx, territories, outside, graph, components }
    }

    /// The territories that are held if these objects of territories are.
    pub fn held_from(&self, seeds: &[Node]) -> Vec<bool> {
        let mut held = vec![false; self.territories.len()];
        let direct =
            seeds.iter().filter_map(|&seed| self.territories.of(&self.cx.heap.graph.entry(seed)));
        direct.for_each(|territory| held[territory.index()] = true);
        if self.graph.edge_count() == 0 || !held.contains(&false) {
            return held;
        }
        let objects = self.objects_held_from(seeds, None);
        self.territories
            .loaders
            .iter()
            .zip(held)
            .map(|(&loader, held)| held || objects.contains(loader))
            .collect()
    }

    fn objects_held_from(&self, seeds: &[Node], avoiding: Option<Territory>) -> Bitmap {
        let graph = &self.cx.heap.graph;
        let held = Bitmap::new(graph.len());
        spread(
            &self.cx.heap.graph,
            seeds.iter().copied().filter(|&seed| held.insert(seed)).collect(),
            |node, frontier| {
                let entry = graph.entry(node);
                if avoiding.is_none() || self.territories.of(&entry) != avoiding {
                    graph.strong_edges(&entry, |_, to| {
                        if !self.outside.contains(to) && held.insert(to) {
                            frontier.push(to);
                        }
                    });
                }
            },
        );
        held
    }

    /// Among the candidates, the fewest that hold all the others.
    pub fn heads_among(&self, candidates: &[bool]) -> Vec<bool> {
        let mut heads = vec![false; candidates.len()];
        let mut search = Dfs::empty(&self.graph);
        for &vertex in self
            .components
            .iter()
            .flatten()
            .filter(|vertex| candidates.get(vertex.index()) == Some(&true))
        {
            heads[vertex.index()] = !search.discovered.contains(vertex.index());
            search.move_to(vertex);
            while search.next(&self.graph).is_some() {}
        }
        heads
    }

    /// The pins by which territories hold one another, if these objects of theirs are held.
    pub fn pins(&self, seeds: &[Node]) -> Vec<Vec<RawPin>> {
        if self.graph.edge_count() == 0 {
            return self.territories.all().map(|_| Vec::new()).collect();
        }
        let held = self.objects_held_from(seeds, None);
        let cycles = self.components.iter().filter(|component| component.len() > 1).flatten();
        let mut in_cycles: FxHashSet<&NodeIndex> =
            cycles.filter(|vertex| vertex.index() < self.territories.len()).collect();
        if in_cycles.len().saturating_mul(held.iter().count() + self.cx.heap.graph.len() / 64)
            > CYCLE_BUDGET
        {
            in_cycles.clear();
        }
        let pins_of = |territory: Territory| {
            // A holder that is only alive because of this territory is no pin of it.
            let without = in_cycles
                .contains(&vertex(territory))
                .then(|| self.objects_held_from(seeds, Some(territory)));
            let held = without.as_ref().unwrap_or(&held);
            let links = self
                .graph
                .edges_directed(vertex(territory), petgraph::Incoming)
                .flat_map(|edge| edge.weight());
            self.group(
                territory,
                held,
                links
                    .copied()
                    .filter(|link| link.from().is_some_and(|from| held.contains(from)))
                    .collect(),
            )
        };
        self.territories.all().map(pins_of).collect()
    }

    fn group(&self, territory: Territory, held: &Bitmap, mut links: Vec<Link>) -> Vec<RawPin> {
        links.sort_by_key(|&link| (target_order(self.cx, link.to), link));
        let mut pins: Vec<RawPin> = Vec::new();
        for (searched, link) in links.into_iter().enumerate() {
            let path = (searched < MOST_SEARCHES).then(|| self.path_through(territory, held, link));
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
    fn path_through(&self, territory: Territory, held: &Bitmap, last: Link) -> Path {
        let (cx, graph) = (self.cx, &self.cx.heap.graph);
        let mut onward: FxHashMap<Node, Link> = FxHashMap::default();
        let mut seen = FxHashSet::default();
        let (mut waiting, mut nearest) = (VecDeque::from([last]), None);
        while let Some(link) = waiting.pop_front().filter(|_| seen.len() < SEARCH_BUDGET) {
            let Some(from) = link.from().filter(|&from| seen.insert(from)) else { continue };
            let entry = graph.entry(from);
            if !held.contains(from) || self.territories.of(&entry) == Some(territory) {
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
