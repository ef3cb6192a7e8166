//! Who refers to a node, without the memory of a whole reversed graph.
//!
//! Nodes are grouped in blocks. One sweep stores the edges that cross blocks, which are the
//! minority. A block's own edges are found, and its table built, when it is first asked about.

use super::grouped::Grouped;
use super::{Bitmap, Graph, Node};
use rayon::prelude::*;
use std::ops::Range;
use std::sync::OnceLock;

const BLOCK_SHIFT: u32 = 14;
const PARTS: usize = 128;
const BLOCK_NODES: u32 = 1 << BLOCK_SHIFT;

/// The target's position in its block, then the source in two halves: six bytes, unpadded.
type Crossing = [u16; 3];

pub struct Referrers {
    /// For each tag, whether its type edges are listed. They would double the table otherwise.
    with_type_edges: Vec<bool>,
    /// The crossings that each part of the sweep found, by the block that they lead into.
    parts: Vec<Grouped<Crossing>>,
    blocks: Vec<OnceLock<Block>>,
}

struct Block {
    starts: Vec<u32>,
    sources: Vec<Node>,
}

impl Referrers {
    pub fn new(graph: &Graph, with_type_edges: Vec<bool>) -> Referrers {
        let block_count = graph.len().div_ceil(BLOCK_NODES as usize);
        let blocks = (0..block_count).map(|_| OnceLock::new()).collect();
        let mut referrers = Referrers { with_type_edges, parts: Vec::new(), blocks };
        let part_size = graph.len().div_ceil(PARTS).max(1);
        let parts = graph.par_ranges(part_size as u32).map_init(
            Vec::new,
            |found: &mut Vec<(u32, u32)>, nodes| {
                found.clear();
                referrers.edges_from(
                    graph,
                    nodes,
                    #[inline(always)]
                    |from, to| {
                        if (to ^ from) >> BLOCK_SHIFT != 0 {
                            found.push((from, to));
                        }
                    },
                );
                Grouped::new(
                    found,
                    block_count,
                    |(_, to)| to >> BLOCK_SHIFT,
                    |(from, to)| [(to % BLOCK_NODES) as u16, (from >> 16) as u16, from as u16],
                )
            },
        );
        referrers.parts = parts.collect();
        referrers
    }

    #[inline(always)]
    fn edges_from(&self, graph: &Graph, nodes: Range<u32>, mut visit: impl FnMut(u32, u32)) {
        graph.for_each_in(
            nodes,
            #[inline(always)]
            |entry| {
                let mut visit = |to: Node| visit(entry.node.0, to.0);
                for to in entry.slots() {
                    to.into_iter().for_each(&mut visit);
                }
                graph.extra_edges(entry).iter().copied().for_each(&mut visit);
                if self.with_type_edges[entry.tag as usize] {
                    entry.type_node().into_iter().for_each(visit);
                }
            },
        );
    }

    /// Every node with an edge of any strength to `node`: once each, in ascending order.
    #[inline]
    pub fn of(&self, graph: &Graph, node: Node) -> &[Node] {
        let index = node.0 >> BLOCK_SHIFT;
        let block = self.blocks[index as usize].get_or_init(|| self.build(graph, index));
        let position = (node.0 % BLOCK_NODES) as usize;
        &block.sources[block.starts[position] as usize..block.starts[position + 1] as usize]
    }

    /// Builds the blocks of these nodes now, on all cores, for as long as that `is_wanted`.
    pub fn prepare(&self, graph: &Graph, nodes: &Bitmap, is_wanted: impl Fn() -> bool + Sync) {
        let one_each = graph.par_ranges(BLOCK_NODES).filter_map(|run| nodes.iter_in(run).next());
        one_each.filter(|_| is_wanted()).for_each(|node| _ = self.of(graph, node));
    }

    fn build(&self, graph: &Graph, index: u32) -> Block {
        let first = index << BLOCK_SHIFT;
        let crossings = self.parts.iter().flat_map(|part| part.of(index as usize));
        let mut edges: Vec<(u32, u32)> = crossings
            .map(|&[position, high, low]| (u32::from(high) << 16 | u32::from(low), position.into()))
            .collect();
        // The parts are in order of their sources, and the block's own come in between.
        let later = edges.split_off(edges.partition_point(|edge| edge.0 < first));
        self.edges_from(graph, first..first.saturating_add(BLOCK_NODES), |from, to| {
            if to >> BLOCK_SHIFT == index {
                edges.push((from, to % BLOCK_NODES));
            }
        });
        edges.extend(later);
        let mut last_source = vec![u32::MAX; BLOCK_NODES as usize];
        edges.retain(|&(from, position)| {
            std::mem::replace(&mut last_source[position as usize], from) != from
        });
        let Grouped { starts, items: sources } =
            Grouped::new(&edges, BLOCK_NODES as usize, |edge| edge.1, |edge| Node(edge.0));
        Block { starts: starts.iter().map(|&start| start as u32).collect(), sources }
    }
}
