//! A region is a shared node, its *head*, with the tree of unshared nodes below it. An *exit* is an
//! edge from a region to another's head. Exits are numbered in the order of the walk, region by
//! region, so the exits below any one node are consecutive.

use super::semi_nca::Folded;
use super::{Roots, TooManyEdges};
use crate::graph::{Bitmap, Entry, Graph, Node, Numbering};
use rayon::prelude::*;

pub const HEADS_PER_TASK: usize = 4096;

pub struct Regions<'a> {
    graph: &'a Graph,
    roots: &'a Roots,
    is_root: Bitmap,
    pub heads: Numbering,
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
            // An edge to a root, or back to the head, opens no new way to anything.
            let is_exit = |to: Node| to != head && !self.is_root.contains(to);
            let mut next = Some((head, 0));
            while let Some((node, depth)) = next {
                let entry = self.graph.entry(node);
                visit(Visit::Node(&entry, depth));
                self.graph.strong_edges(
                    &entry,
                    #[inline(always)]
                    |_, to| {
                        if !shared.contains(to) {
                            waiting.push((to, depth + 1));
                        } else if is_exit(to) {
                            visit(Visit::Exit(to));
                        }
                    },
                );
                if depth == 0 && self.is_root.contains(head) {
                    let edges = &self.roots.edges;
                    let own = edges[edges.partition_point(|edge| edge.0 < head)..].iter();
                    let own = own.take_while(|edge| edge.0 == head).filter(|edge| is_exit(edge.1));
                    own.for_each(|edge| visit(Visit::Exit(edge.1)));
                }
                // The elements of a large array or table lie far apart.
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

    /// The graph of the regions, and each one's size. A last region has an exit to every root.
    pub fn fold(
        &self,
        size: impl Fn(&Entry) -> u64 + Sync,
    ) -> Result<(Folded, Vec<u64>), TooManyEdges> {
        let number = |head: Node| self.heads.get(head).unwrap_or_default() as u32;
        let heads: Vec<Node> = self.heads.members().iter().collect();
        let fold = |heads: &[Node]| {
            let (mut exits, mut regions) = (Vec::new(), Vec::with_capacity(heads.len()));
            self.walk(heads, |visit| match (visit, regions.last_mut()) {
                (Visit::Node(entry, 1..), Some((_, bytes))) => *bytes += size(entry),
                (Visit::Node(entry, _), _) => regions.push((exits.len(), size(entry))),
                (Visit::Exit(to), _) => exits.push(number(to)),
            });
            (exits, regions)
        };
        let mut parts: Vec<_> =
            heads.par_chunks(HEADS_PER_TASK).with_max_len(1).map(fold).collect();
        parts.push((self.is_root.iter().map(number).collect(), vec![(0, 0)]));

        let exit_count = parts.iter().map(|part| part.0.len()).sum();
        if exit_count >= u32::MAX as usize {
            return Err(TooManyEdges);
        }
        let mut exits = Vec::with_capacity(exit_count);
        let (mut starts, mut sizes) =
            (Vec::with_capacity(heads.len() + 2), Vec::with_capacity(heads.len() + 1));
        for (part, regions) in parts {
            starts.extend(regions.iter().map(|region| (exits.len() + region.0) as u32));
            sizes.extend(regions.iter().map(|region| region.1));
            exits.extend(part);
        }
        starts.push(exit_count as u32);
        Ok((Folded { starts, exits }, sizes))
    }
}
