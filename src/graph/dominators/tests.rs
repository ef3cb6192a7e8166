use super::{Dominators, Roots, Scales};
use crate::graph::tests::graph_of;
use crate::graph::{Entry, Graph, Node, ShortestPaths};
use petgraph::graph::{DiGraph, NodeIndex};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rustc_hash::FxHashMap;

struct BySize<F>(F);

impl<F: Fn(Node) -> u64 + Sync> Scales for BySize<F> {
    fn size(&self, entry: &Entry) -> u64 {
        self.0(entry.node)
    }

    fn owner(&self, entry: &Entry) -> Option<u32> {
        owner(entry.node)
    }
}

/// Key 0 is left for the tag of a node that nothing dominates.
fn owner(node: Node) -> Option<u32> {
    (node.0 % 7 == 3).then_some(node.0 % 5 + 1)
}

fn solve(
    edges: &[Vec<u32>],
    roots: &Roots,
    size: impl Fn(Node) -> u64 + Sync,
) -> (Graph, Dominators) {
    let graph = graph_of(edges);
    let mut paths = ShortestPaths::new(&graph);
    let seeds = roots.nodes.iter().copied().chain(roots.edges.iter().map(|edge| edge.1));
    paths.grow(&graph, seeds.filter(|&seed| paths.seed(seed)).collect(), &[]);
    let tree = Dominators::new(&graph, roots, paths.take_shared(), &BySize(size), || {}).unwrap();
    (graph, tree)
}

/// Mostly a tree, as a heap is, with some share of edges that go anywhere.
fn random_graph(seed: u64) -> (Vec<Vec<u32>>, Roots) {
    let mut random = fastrand::Rng::with_seed(seed);
    let len = if seed.is_multiple_of(200) { 12_000 } else { random.u32(1..80) };
    let mut edges = vec![Vec::new(); len as usize];
    let reach = random.u32(1..=len);
    for node in 1..len {
        if random.u8(..20) > 0 {
            edges[random.u32(node.saturating_sub(reach)..node) as usize].push(node);
        }
    }
    for _ in 0..len * random.u32(0..12) / 8 {
        edges[random.usize(..len as usize)].push(random.u32(..len));
    }
    edges.iter_mut().for_each(|targets| random.shuffle(targets));
    let mut roots = Roots { nodes: vec![Node(0)], edges: Vec::new() };
    roots.nodes.extend((0..random.u32(0..3)).map(|_| Node(random.u32(..len))));
    roots.edges.extend((0..random.u32(0..3)).map(|_| (Node(0), Node(random.u32(..len)))));
    (edges, roots)
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 3000,
        rng_seed: RngSeed::Fixed(5),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn dominators_retained_sizes_and_charges_equal_petgraphs(seed: u64) {
        let (edges, roots) = random_graph(seed);
        let size = |node: Node| u64::from(node.0 % 5 + 1) * 8;
        let (graph, tree) = solve(&edges, &roots, size);

        let top = edges.len() as u32;
        let all = edges.iter().zip(0..).flat_map(|(to, from)| to.iter().map(move |&to| (from, to)));
        let all = all
            .chain(roots.nodes.iter().map(|root| (top, root.0)))
            .chain(roots.edges.iter().map(|edge| (edge.0.0, edge.1.0)));
        let oracle = DiGraph::<(), ()>::from_edges(all);
        let oracle = petgraph::algo::dominators::simple_fast(&oracle, top.into());

        let mut found = vec![None; edges.len()];
        let mut waiting: Vec<(u32, Node)> = tree.top.iter().map(|&node| (top, node)).collect();
        while let Some((above, node)) = waiting.pop() {
            prop_assert!(found[node.index()].replace(NodeIndex::from(above)).is_none());
            tree.children(&graph, &graph.entry(node), |_, child| waiting.push((node.0, child)));
        }
        let (mut retained, mut charges) = (vec![0; edges.len() + 1], FxHashMap::default());
        for node in 0..top {
            prop_assert_eq!(found[node as usize], oracle.immediate_dominator(node.into()));
            for above in oracle.dominators(node.into()).into_iter().flatten() {
                retained[above.index()] += size(Node(node));
            }
            if let Some(above) = oracle.dominators(node.into()) {
                let mut above = above.map(|it| Node(it.index() as u32)).filter(|it| it.0 != top);
                *charges.entry(above.find_map(owner).unwrap_or(0)).or_default() += size(Node(node));
            }
        }
        prop_assert_eq!(&tree.charges, &charges);
        for node in 0..top {
            prop_assert_eq!(tree.retained(Node(node)), retained[node as usize]);
        }
    }
}

#[test]
fn a_long_two_way_chain_needs_no_stack_and_its_size_may_pass_32_gib() {
    const LEN: u32 = 300_000;
    let edges: Vec<Vec<u32>> =
        (0..LEN).map(|node| vec![node.saturating_sub(1), (node + 1).min(LEN - 1)]).collect();
    let (_, tree) = solve(&edges, &Roots { nodes: vec![Node(0)], edges: Vec::new() }, |_| 1 << 20);
    for node in [0, 7, LEN - 1] {
        assert_eq!(tree.retained(Node(node)), u64::from(LEN - node) << 20);
    }
}
