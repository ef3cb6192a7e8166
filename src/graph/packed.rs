//! Adjacency packed into byte pages: about seven bytes per node, edges included.
//!
//! A node's record is its tag, a length unless its shape fixes one, and then every slot: 0 for an
//! empty one, else the distance to the target. Neighbours are mostly near, so most take one byte.

use super::page::{Page, TagSet};
use super::varint::{Decoder, unzigzag};
use super::{Bitmap, Node};
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use std::ops::Range;

/// The directory has an item for every `1 << DIRECTORY_SHIFT` nodes.
const DIRECTORY_SHIFT: u32 = 9;

/// What all nodes with one tag have in common.
#[derive(Clone, Copy, Default)]
pub struct Shape {
    /// How many slots a [`Form::Fixed`] node has.
    pub slots: u32,
    /// A bit for each of the first slots that does not keep its target alive.
    pub weak_slots: u32,
    /// A node that every node of this shape keeps alive.
    pub type_node: Option<Node>,
    /// Set by [`Graph::add_edges`], so that other nodes need no look-up.
    pub has_extra_edges: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Fixed,
    /// As many slots as its length.
    List,
    /// A length, but no slots.
    Blob,
}

impl Form {
    /// The first number of a record.
    #[inline]
    pub fn header(self, tag: u32) -> u64 {
        u64::from(tag) << 2 | self as u64
    }

    #[inline]
    pub fn split_header(header: u64) -> (Form, u32) {
        let form = match header & 3 {
            0 => Form::Fixed,
            1 => Form::List,
            _ => Form::Blob,
        };
        (form, (header >> 2) as u32)
    }
}

/// Which of a node's edges is meant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Slot(pub u32);

impl Slot {
    /// The edge to [`Shape::type_node`].
    pub const TYPE: Slot = Slot(u32::MAX);
    /// An edge from [`Graph::add_edges`].
    pub const EXTRA: Slot = Slot(u32::MAX - 1);
}

pub struct Graph {
    pages: Vec<Page>,
    /// The page that holds the first of each group of nodes.
    directory: Vec<u32>,
    shapes: Vec<Shape>,
    extra_edges: FxHashMap<Node, Vec<Node>>,
    len: u32,
}

/// One node's record.
#[derive(Clone, Copy)]
pub struct Entry<'a> {
    pub node: Node,
    pub tag: u32,
    pub form: Form,
    /// The number of slots, or a blob's length.
    pub len: u32,
    shape: &'a Shape,
    slots: Decoder<'a>,
}

impl<'a> Entry<'a> {
    #[inline(always)]
    pub fn slot_count(&self) -> u32 {
        if self.form == Form::Blob { 0 } else { self.len }
    }

    /// Every slot in order, weak and empty ones included.
    #[inline(always)]
    pub fn slots(&self) -> impl Iterator<Item = Option<Node>> + use<'a> {
        let (own, mut slots) = (i64::from(self.node.0), self.slots);
        (0..self.slot_count()).map(
            #[inline(always)]
            move |_| Some(Node((own + unzigzag(slots.pop().checked_sub(1)?)) as u32)),
        )
    }

    pub fn slot(&self, slot: Slot) -> Option<Node> {
        self.slots().nth(slot.0 as usize)?
    }

    pub fn type_node(&self) -> Option<Node> {
        self.shape.type_node
    }
}

impl Graph {
    /// How many nodes are worth warming at once.
    pub const WARM_AT_ONCE: usize = 64;

    /// `pages` cover the nodes in order, and `shapes` is indexed by tag.
    pub fn new(pages: Vec<Page>, shapes: Vec<Shape>) -> Graph {
        let mut directory = Vec::new();
        let mut len = 0;
        for (index, page) in pages.iter().enumerate() {
            len = page.first + page.offsets.len() as u32;
            directory.resize(len.div_ceil(1 << DIRECTORY_SHIFT) as usize, index as u32);
        }
        Graph { pages, directory, shapes, extra_edges: FxHashMap::default(), len }
    }

    pub fn len(&self) -> usize {
        self.len as usize
    }

    pub fn shape_mut(&mut self, tag: u32) -> &mut Shape {
        &mut self.shapes[tag as usize]
    }

    /// Adds strong edges that no slot holds. Those from one node are best given together.
    pub fn add_edges(&mut self, edges: &[(Node, Node)]) {
        let gather = |run: &[(Node, Node)]| {
            (run[0].0, self.tag(run[0].0), run.iter().map(|edge| edge.1).collect())
        };
        let runs: Vec<(_, _, Vec<_>)> = edges.par_chunk_by(|a, b| a.0 == b.0).map(gather).collect();
        self.extra_edges.reserve(runs.len());
        for (from, tag, targets) in runs {
            self.shape_mut(tag).has_extra_edges = true;
            self.extra_edges.entry(from).and_modify(|all| all.extend(&targets)).or_insert(targets);
        }
    }

    #[inline(always)]
    fn record(&self, node: Node) -> &[u8] {
        let mut index = self.directory[node.index() >> DIRECTORY_SHIFT] as usize;
        loop {
            let page = &self.pages[index];
            if let Some(&offset) = page.offsets.get((node.0 - page.first) as usize) {
                return &page.bytes[offset.into()..];
            }
            index += 1;
        }
    }

    #[inline(always)]
    pub fn entry(&self, node: Node) -> Entry<'_> {
        self.decode(node, self.record(node))
    }

    #[inline(always)]
    pub fn tag(&self, node: Node) -> u32 {
        Form::split_header(Decoder(self.record(node)).pop()).1
    }

    /// Brings these nodes into the cache all at once, which is several times quicker than in turn.
    #[inline]
    pub fn warm(&self, nodes: impl Iterator<Item = Node>) {
        nodes.for_each(|node| _ = std::hint::black_box(self.record(node)[0]));
    }

    #[inline(always)]
    fn decode<'a>(&'a self, node: Node, record: &'a [u8]) -> Entry<'a> {
        let mut slots = Decoder(record);
        let (form, tag) = Form::split_header(slots.pop());
        let shape = &self.shapes[tag as usize];
        let len = if form == Form::Fixed { shape.slots } else { slots.pop() as u32 };
        Entry { node, tag, form, len, shape, slots }
    }

    /// Calls `visit` with every edge that keeps its target alive.
    #[inline(always)]
    pub fn strong_edges(&self, entry: &Entry, mut visit: impl FnMut(Slot, Node)) {
        let mut weak = if entry.form == Form::Fixed { entry.shape.weak_slots } else { 0 };
        for (slot, target) in entry.slots().enumerate() {
            if let (Some(target), 0) = (target, weak & 1) {
                visit(Slot(slot as u32), target);
            }
            weak >>= 1;
        }
        if let Some(type_node) = entry.shape.type_node {
            visit(Slot::TYPE, type_node);
        }
        self.extra_edges(entry).iter().for_each(|&target| visit(Slot::EXTRA, target));
    }

    #[inline(always)]
    pub fn extra_edges(&self, entry: &Entry) -> &[Node] {
        if !entry.shape.has_extra_edges {
            return &[];
        }
        self.extra_edges.get(&entry.node).map_or(&[], Vec::as_slice)
    }

    /// The nodes split into runs of `size`, for a parallel sweep.
    pub fn par_ranges(&self, size: u32) -> impl IndexedParallelIterator<Item = Range<u32>> + use<> {
        let len = self.len;
        (0..len.div_ceil(size))
            .into_par_iter()
            .map(move |run| run * size..(run * size).saturating_add(size).min(len))
    }

    /// The members of a set, for a parallel sweep.
    pub fn par_nodes_in(&self, set: &Bitmap) -> impl ParallelIterator<Item = Node> {
        let members = |run: Range<u32>| set.iter_in(run.clone()).filter(move |it| it.0 < run.end);
        self.par_ranges(1 << 16).flat_map_iter(members)
    }

    /// Calls `visit` with each of a run of nodes, in order.
    #[inline(always)]
    pub fn for_each_in(&self, nodes: Range<u32>, mut visit: impl FnMut(&Entry)) {
        let Some(&first) = self.directory.get((nodes.start >> DIRECTORY_SHIFT) as usize) else {
            return;
        };
        for page in self.pages[first as usize..].iter().take_while(|page| page.first < nodes.end) {
            let skipped = nodes.start.saturating_sub(page.first);
            let offsets = page.offsets.get(skipped as usize..).unwrap_or_default();
            for (node, &offset) in (page.first + skipped..nodes.end).zip(offsets) {
                visit(&self.decode(Node(node), &page.bytes[offset.into()..]));
            }
        }
    }

    /// Every node whose tag is marked in `wanted`, in order.
    pub fn find(&self, wanted: &[bool]) -> Vec<Node> {
        let mut tags = TagSet::default();
        wanted.iter().zip(0..).filter(|it| *it.0).for_each(|(_, tag)| tags.insert(tag));
        let pages =
            self.pages.par_iter().filter(|page| page.tags.meets(&tags)).flat_map_iter(|page| {
                page.offsets.iter().zip(page.first..).filter_map(|(&offset, node)| {
                    let (_, tag) = Form::split_header(Decoder(&page.bytes[offset.into()..]).pop());
                    wanted[tag as usize].then_some(Node(node))
                })
            });
        pages.collect()
    }
}
