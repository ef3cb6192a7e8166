//! A region is a shared node, its *head*, with the tree of unshared nodes below it. An *exit* is an
//! edge from a region to another's head. Exits are numbered in the order of the walk, region by
//! region, so the exits below any one node are consecutive.

use super::semi_nca::Folded;
use super::{Roots, TooManyEdges};
use crate::graph::{Bitmap, Entry, Graph, Node, Numbering, Slot, zeros};
use itertools::Itertools;
use rayon::prelude::*;
use std::cmp::Reverse;
use std::ops::Range;

pub const HEADS_PER_TASK: usize = 4096;

pub struct Regions<'a> {
    graph: &'a Graph,
    roots: &'a Roots,
    is_root: Bitmap,
    pub heads: Numbering,
}

pub struct Fold {
    pub folded: Folded,
    /// By region.
    pub sizes: Vec<u64>,
    /// Where the records of each task's regions start.
    pub task_starts: Vec<u32>,
}

pub enum Visit<'a> {
    /// With its depth in its region. Its own exits come next, then the nodes below it.
    Node(&'a Entry<'a>, u32),
    Exit(Node),
}

impl<'a> Regions<'a> {
    pub fn new(graph: &'a Graph, roots: &'a Roots, shared: Bitmap) -> Regions<'a> {
        let is_root = Bitmap::new(graph.len());
        roots.nodes.iter().for_each(|&root| _ = is_root.insert(root));
        Regions { graph, roots, is_root, heads: Numbering::new(shared) }
    }

    #[inline(always)]
    pub fn walk(&self, heads: &[Node], mut visit: impl FnMut(Visit)) {
        let (mut waiting, shared) = (Vec::new(), self.heads.members());
        // How many of the waiting nodes have not been warmed.
        let mut cold = 0;
        for &head in heads {
            // An edge back to the head opens no new way to anything. Nor does one to a root, but
            // only type edges lead there often enough to be worth the look-up.
            let is_exit = |slot: Slot, to: Node| {
                to != head && !(slot == Slot::TYPE && self.is_root.contains(to))
            };
            let mut next = Some((head, 0));
            while let Some((node, depth)) = next {
                let entry = self.graph.entry(node);
                visit(Visit::Node(&entry, depth));
                let before = waiting.len();
                self.graph.strong_edges(
                    &entry,
                    #[inline(always)]
                    |slot, to| {
                        if !shared.contains(to) {
                            waiting.push((to, depth + 1));
                        } else if is_exit(slot, to) {
                            visit(Visit::Exit(to));
                        }
                    },
                );
                if depth == 0 && self.is_root.contains(head) {
                    let edges = &self.roots.edges;
                    let own = edges[edges.partition_point(|edge| edge.0 < head)..].iter();
                    let own = own.take_while(|edge| edge.0 == head).filter(|edge| edge.1 != head);
                    own.for_each(|edge| visit(Visit::Exit(edge.1)));
                }
                // A hash table's entries lie in the order in which they were made, not in its own.
                if waiting.len() - before > Graph::WARM_AT_ONCE {
                    waiting[before..].sort_unstable_by_key(|it: &(Node, u32)| Reverse(it.0));
                }
                if waiting.len() > Graph::WARM_AT_ONCE
                    && (waiting.len() <= cold || waiting.len() > cold + 4 * Graph::WARM_AT_ONCE)
                {
                    cold = waiting.len() - Graph::WARM_AT_ONCE;
                    self.graph.warm(waiting[cold..].iter().map(|it| it.0));
                }
                next = waiting.pop();
            }
        }
    }

    /// The graph of the regions, in which a last one has an exit to every root.
    pub fn fold(
        &self,
        heads: &[Node],
        size: impl Fn(&Entry) -> u64 + Sync,
    ) -> Result<Fold, TooManyEdges> {
        let mut sizes: Vec<u64> = zeros(heads.len() + 1);
        // Each region's number of exits, and later where its record starts.
        let mut starts: Vec<u32> = zeros(heads.len() + 2);
        let walk = |(heads, sizes, counts): (&[Node], &mut [u64], &mut [u32])| {
            let (mut exits, mut walked) = (Vec::new(), 0);
            self.walk(
                heads,
                #[inline(always)]
                |visit| match visit {
                    Visit::Node(entry, depth) => {
                        walked += usize::from(depth == 0);
                        sizes[walked - 1] += size(entry);
                    }
                    Visit::Exit(to) => {
                        counts[walked - 1] = counts[walked - 1].wrapping_add(1);
                        exits.push(to);
                    }
                },
            );
            exits
        };
        let tasks = (
            heads.par_chunks(HEADS_PER_TASK),
            sizes.par_chunks_mut(HEADS_PER_TASK),
            starts.par_chunks_mut(HEADS_PER_TASK),
        );
        let mut exits: Vec<Vec<Node>> = tasks.into_par_iter().with_max_len(1).map(walk).collect();
        exits.push(self.roots.nodes.clone());
        starts[heads.len()] = self.roots.nodes.len() as u32;

        let len = exits.iter().map(Vec::len).sum::<usize>() + Folded::HEADER as usize * sizes.len();
        u32::try_from(len + Folded::HEADER as usize).map_err(|_| TooManyEdges)?;
        starts
            .iter_mut()
            .fold(0, |start, count| start + Folded::HEADER + std::mem::replace(count, start));
        let firsts = (0..heads.len()).step_by(HEADS_PER_TASK).chain([heads.len(), sizes.len()]);
        let mut cells = vec![0; len];
        let mut rest = &mut cells[..];
        let parts = firsts.clone().tuple_windows().map(|(first, last)| {
            let len = (starts[last] - starts[first]) as usize;
            (first..last, rest.split_off_mut(..len).unwrap_or_default())
        });
        parts.collect_vec().into_par_iter().zip(exits).with_max_len(1).for_each(
            |((regions, cells), exits)| self.write_records(&starts, regions, exits, cells),
        );
        Ok(Fold {
            task_starts: firsts.map(|region| starts[region]).collect(),
            folded: Folded { cells, root: starts[heads.len()], regions: sizes.len() },
            sizes,
        })
    }

    fn write_records(
        &self,
        starts: &[u32],
        regions: Range<usize>,
        exits: Vec<Node>,
        mut cells: &mut [u32],
    ) {
        // In loops of their own, these cache misses overlap.
        let numbers =
            exits.into_iter().map(|to| self.heads.get(to).unwrap_or_default() as u32).collect_vec();
        let records = numbers.into_iter().map(|region| starts[region as usize]).collect_vec();
        let mut records = &records[..];
        for region in regions {
            let header = Folded::header(region as u32, starts[region + 1]);
            let count = (starts[region + 1] - starts[region] - Folded::HEADER) as usize;
            for part in [&header[..], records.split_off(..count).unwrap_or_default()] {
                cells.split_off_mut(..part.len()).unwrap_or_default().copy_from_slice(part);
            }
        }
    }
}
