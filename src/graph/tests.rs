use super::{Bitmap, Form, Graph, Node, PageWriter, Shape, ShortestPaths, spread};
use itertools::Itertools;

/// Each node is a list, and a target past the end is an empty slot.
pub fn graph_of(edges: &[Vec<u32>]) -> Graph {
    let len = edges.len() as u64;
    let mut pages = PageWriter::new(Node(0), |keys: &[u64], found: &mut [Option<Node>]| {
        for (found, &key) in found.iter_mut().zip(keys) {
            *found = (key < len).then_some(Node(key as u32));
        }
    });
    for targets in edges {
        pages.node(Form::List, 0, targets.len() as u32);
        targets.iter().for_each(|&to| pages.slot(to != u32::MAX, to.into()));
    }
    Graph::new(pages.finish(), vec![Shape::default()])
}

/// Large enough for many pages and parallel rounds, with lists about as long as a batch or a page.
fn large(seed: u64) -> Vec<Vec<u32>> {
    const LEN: u32 = 150_000;
    let mut random = fastrand::Rng::with_seed(seed);
    let targets = |node: u32| {
        let len = match node % 10_000 {
            0 if seed.is_multiple_of(2) => random.usize(20_000..40_000),
            1..8 => random.usize(1020..1028),
            _ => random.usize(..4),
        };
        let target = |_| match random.u8(..8) {
            0 => u32::MAX,
            1..4 => node + random.u32(..9),
            _ => random.u32(..LEN),
        };
        (0..len).map(target).collect()
    };
    (0..LEN).map(targets).collect()
}

#[test]
fn every_slot_reads_back() {
    for edges in (0..2).map(large) {
        let graph = graph_of(&edges);
        for (targets, node) in edges.iter().zip(0..) {
            let written = targets.iter().map(|&to| edges.get(to as usize).map(|_| Node(to)));
            assert!(graph.entry(Node(node)).slots().eq(written), "node {node}");
        }
    }
}

#[test]
fn both_traversals_agree_with_a_plain_search() {
    for edges in (0..4).map(large) {
        let (mut parents, mut ways_in) = (vec![None; edges.len()], vec![0; edges.len()]);
        let mut level = vec![1];
        ways_in[1] = 2;
        while !level.is_empty() {
            for from in std::mem::take(&mut level).into_iter().sorted() {
                for &to in edges[from as usize].iter().filter(|&&to| (to as usize) < edges.len()) {
                    ways_in[to as usize] += 1;
                    if ways_in[to as usize] == 1 {
                        parents[to as usize] = Some(Node(from));
                        level.push(to);
                    }
                }
            }
        }
        let with = |least| ways_in.iter().positions(move |&ways| ways >= least);

        let graph = graph_of(&edges);
        let mut paths = ShortestPaths::new(&graph);
        paths.seed(Node(1));
        paths.grow(&graph, vec![Node(1)], &[]);
        assert!((0..graph.len()).map(|node| paths.parent(Node(node as u32))).eq(parents));
        assert!(paths.reached.iter().map(Node::index).eq(with(1)));
        assert!(paths.take_shared().to_vec().into_iter().map(Node::index).eq(with(2)));

        let reached = Bitmap::new(graph.len());
        reached.insert(Node(1));
        spread(&graph, vec![Node(1)], |node, frontier| {
            graph.strong_edges(&graph.entry(node), |_, to| {
                reached.insert(to).then(|| frontier.push(to));
            })
        });
        assert!(reached.len() > graph.len() / 2 && reached.iter().map(Node::index).eq(with(1)));
    }
}
