//! Reads one object's record back from the file, starting at the nearest bookmark before it.

use crate::graph::Node;
use crate::hprof::{Chunk, HeapRecord, ReadError, Source, Walker};
use rayon::prelude::*;
use rustc_hash::FxBuildHasher;
use std::hash::BuildHasher;
use std::sync::{Arc, Mutex, PoisonError};

/// Enough for the objects around one pin, and for those that most pins share.
const EXCERPTS_PER_THREAD: usize = 128;

/// The bytes between bookmarks. Closer ones make reads quicker, and a small file can afford them.
pub fn bookmark_spacing(source: &Source) -> u64 {
    if source.len() < 512 << 20 { 512 } else { 2048 }
}

/// Where one chunk's objects are in the file.
pub struct Span {
    pub first: u32,
    pub objects: u32,
    pub offset: u64,
    /// How many bytes of the chunk were loaded.
    pub loaded: u64,
    pub end: u64,
    /// An object's number and offset, both counted from the chunk's start.
    bookmarks: Vec<(u32, u32)>,
    next_bookmark: u64,
    spacing: u64,
}

impl Span {
    pub fn new(chunk: Chunk, spacing: u64) -> Span {
        let Chunk { offset, bytes, end } = chunk;
        let loaded = bytes.len() as u64;
        let bookmarks = Vec::with_capacity((loaded.min(2 << 20) / spacing) as usize + 1);
        Span {
            first: 0,
            objects: 0,
            offset,
            loaded,
            end,
            bookmarks,
            next_bookmark: offset,
            spacing,
        }
    }

    #[inline(always)]
    pub fn mark(&mut self, object: u32, offset: u64) {
        if offset >= self.next_bookmark {
            self.bookmarks.push((object, (offset - self.offset) as u32));
            self.next_bookmark = offset + self.spacing;
        }
    }
}

pub struct Store {
    source: Source,
    spans: Vec<Span>,
    /// Recent reads, by their offsets. A string and its array mostly follow one bookmark.
    excerpts: Vec<Mutex<(u64, Arc<Vec<u8>>)>>,
    failure: Mutex<Option<ReadError>>,
}

impl Store {
    pub fn new(source: Source, mut spans: Vec<Span>) -> Store {
        spans.retain(|span| !span.bookmarks.is_empty());
        let slots = EXCERPTS_PER_THREAD * rayon::current_num_threads();
        let excerpts = (0..slots).map(|_| Mutex::default()).collect();
        Store { source, spans, excerpts, failure: Mutex::default() }
    }

    /// Applies `read` to an object's record and the bytes around it. A failure is kept for [`Store::take_failure`].
    pub fn with_record<T>(
        &self,
        node: Node,
        read: impl FnOnce(HeapRecord, &Chunk) -> Option<T>,
    ) -> Option<T> {
        let span = &self.spans[self.spans.partition_point(|span| span.first <= node.0) - 1];
        let wanted = node.0 - span.first;
        let bookmark = span.bookmarks.partition_point(|mark| mark.0 <= wanted) - 1;
        let (marked, offset) = span.bookmarks[bookmark];
        let offset = span.offset + u64::from(offset);
        // The record starts within one bookmark's distance, and is nearly always small.
        let mut len = (span.spacing + 256).min(span.end - offset);
        let mut bytes = self.excerpt(offset, len)?;
        loop {
            let chunk = Chunk { offset, bytes: &bytes, end: span.end };
            let mut walker = Walker::new(chunk, self.source.header().ids);
            let records = std::iter::from_fn(|| walker.next_record().ok().flatten());
            let found =
                records.filter(|record| record.object().is_some()).nth((wanted - marked) as usize);
            match found {
                Some(record) => return read(record, &chunk),
                None if len < span.end - offset => len = (8 * len).min(span.end - offset),
                None => return self.fail(ReadError::Changed { offset }),
            }
            bytes = self.bytes(offset, len)?.into();
        }
    }

    fn excerpt(&self, offset: u64, len: u64) -> Option<Arc<Vec<u8>>> {
        let own = rayon::current_thread_index().unwrap_or(0) * EXCERPTS_PER_THREAD;
        let place = own + FxBuildHasher.hash_one(offset) as usize % EXCERPTS_PER_THREAD;
        let slot = || {
            self.excerpts[place % self.excerpts.len()]
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
        };
        if let (known, bytes) = &*slot()
            && *known == offset
        {
            return Some(bytes.clone());
        }
        let bytes = Arc::new(self.bytes(offset, len)?);
        *slot() = (offset, bytes.clone());
        Some(bytes)
    }

    pub fn sweep<T: Send>(
        &self,
        read: impl Fn(Node, HeapRecord, &Chunk) -> Option<T> + Sync,
    ) -> Vec<T> {
        let in_span = |span: &Span| {
            let bytes = self.bytes(span.offset, span.loaded).unwrap_or_default();
            let chunk = Chunk { offset: span.offset, bytes: &bytes, end: span.end };
            let (mut found, mut number) = (Vec::new(), span.first);
            Walker::new(chunk, self.source.header().ids).for_each(|_, record| {
                // A file that has changed may have more objects here than it had.
                if record.object().is_some() && number - span.first < span.objects {
                    found.extend(read(Node(number), record, &chunk));
                    number += 1;
                }
            });
            found
        };
        self.spans.par_iter().flat_map_iter(in_span).collect()
    }

    pub fn bytes(&self, offset: u64, len: u64) -> Option<Vec<u8>> {
        self.source.read_vec(offset, len).map_or_else(|error| self.fail(error), Some)
    }

    fn fail<T>(&self, error: ReadError) -> Option<T> {
        *self.failure.lock().unwrap_or_else(PoisonError::into_inner) = Some(error);
        None
    }

    pub fn take_failure(&self) -> Option<ReadError> {
        self.failure.lock().unwrap_or_else(PoisonError::into_inner).take()
    }
}
