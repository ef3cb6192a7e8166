//! Writes the pages that hold a [`Graph`](super::Graph)'s records.

use super::varint::{Encoder, LONGEST, zigzag};
use super::{Form, Node};

/// So many numbers are gathered before they are packed.
const BATCH: usize = 1024;
/// Past this, a batch could take a record's offset beyond 16 bits.
const FULL_PAGE: usize = u16::MAX as usize - BATCH * LONGEST;

/// Tags modulo its size, which lets a search skip most pages.
#[derive(Clone, Copy, Default)]
pub(super) struct TagSet([u64; 32]);

impl TagSet {
    #[inline(always)]
    pub fn insert(&mut self, tag: u32) {
        self.0[tag as usize / 64 % 32] |= 1 << (tag % 64);
    }

    pub fn meets(&self, other: &TagSet) -> bool {
        self.0.iter().zip(&other.0).any(|(a, b)| a & b != 0)
    }
}

pub struct Page {
    pub(super) first: u32,
    pub(super) tags: Box<TagSet>,
    pub(super) offsets: Box<[u16]>,
    pub(super) bytes: Box<[u8]>,
}

/// Packs consecutive nodes. Several writers can work side by side.
///
/// Slots name their targets by keys, which `find` turns into nodes a batch at a time. That lets
/// its cache misses overlap, and leaves each loop here without a branch that is hard to predict.
pub struct PageWriter<F> {
    find: F,
    pages: Vec<Page>,
    next: u32,
    tags: TagSet,
    offsets: Vec<u16>,
    bytes: Encoder,
    /// A slot that waits for its target holds its own node.
    numbers: Batch<u64>,
    /// The places in `numbers` where records start, and of the slots that wait.
    starts: Batch<u16>,
    waiting: Batch<u16>,
    keys: [u64; BATCH],
}

struct Batch<T> {
    items: [T; BATCH],
    len: usize,
}

impl<T: Copy + Default> Batch<T> {
    fn new() -> Batch<T> {
        Batch { items: [T::default(); BATCH], len: 0 }
    }

    #[inline(always)]
    fn push_if(&mut self, is_wanted: bool, item: T) {
        self.items[self.len % BATCH] = item;
        self.len += usize::from(is_wanted);
    }

    fn take(&mut self) -> &[T] {
        &self.items[..std::mem::take(&mut self.len)]
    }
}

impl<F: Fn(&[u64], &mut [Option<Node>])> PageWriter<F> {
    pub fn new(first: Node, find: F) -> PageWriter<F> {
        let (pages, tags, offsets, bytes) = Default::default();
        let (numbers, starts, waiting, keys) =
            (Batch::new(), Batch::new(), Batch::new(), [0; BATCH]);
        PageWriter {
            find,
            pages,
            next: first.0,
            tags,
            offsets,
            bytes,
            numbers,
            starts,
            waiting,
            keys,
        }
    }

    /// Begins the next node. Its slots must follow.
    #[inline(always)]
    pub fn node(&mut self, form: Form, tag: u32, len: u32) {
        if self.numbers.len + 2 > BATCH || self.bytes.len() > FULL_PAGE {
            self.pack();
            if self.bytes.len() > FULL_PAGE {
                self.end_page();
            }
        }
        self.next += 1;
        self.tags.insert(tag);
        self.starts.push_if(true, self.numbers.len as u16);
        self.numbers.push_if(true, form.header(tag));
        self.numbers.push_if(form != Form::Fixed, len.into());
    }

    #[inline(always)]
    pub fn slot(&mut self, is_filled: bool, key: u64) {
        if self.numbers.len == BATCH {
            self.pack();
        }
        self.keys[self.waiting.len % BATCH] = key;
        self.waiting.push_if(is_filled, self.numbers.len as u16);
        self.numbers.push_if(true, u64::from(is_filled) * u64::from(self.next - 1));
    }

    #[inline(never)]
    fn pack(&mut self) {
        let (waiting, mut found) = (self.waiting.take(), [None; BATCH]);
        (self.find)(&self.keys[..waiting.len()], &mut found[..waiting.len()]);
        for (&place, target) in waiting.iter().zip(&found) {
            let own = &mut self.numbers.items[usize::from(place) % BATCH];
            *own = target.map_or(0, |to| zigzag(i64::from(to.0) - *own as i64) + 1);
        }
        let mut offsets = [0; BATCH];
        self.bytes
            .extend(self.numbers.take(), |place, offset| offsets[place % BATCH] = offset as u16);
        self.offsets
            .extend(self.starts.take().iter().map(|&place| offsets[usize::from(place) % BATCH]));
    }

    fn end_page(&mut self) {
        if !self.offsets.is_empty() {
            let first = self.next - self.offsets.len() as u32;
            let offsets = self.offsets.as_slice().into();
            let tags = Box::new(std::mem::take(&mut self.tags));
            self.pages.push(Page { first, tags, offsets, bytes: self.bytes.finish() });
            self.offsets.clear();
        }
    }

    pub fn finish(mut self) -> Vec<Page> {
        self.pack();
        self.end_page();
        self.pages
    }
}
