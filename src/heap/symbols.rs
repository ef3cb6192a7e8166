//! The records that come before the heap: names, loaded classes and stack traces.
//! Most names are of methods and signatures, so all of this is dropped after loading.

use super::class::java_name;
use crate::hprof::{Address, IdSize, Record};
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

/// Nothing can be looked up before [`Symbols::sort`].
#[derive(Default)]
pub struct Symbols {
    text: Vec<u8>,
    ranges: Table<Address, Range<usize>>,
    /// A class's serial and the id of its name.
    pub loaded: Table<Address, (u32, Address)>,
    pub class_by_serial: Table<u32, Address>,
    pub frames: Table<Address, RawFrame>,
    pub traces: Table<u32, Box<[Address]>>,
}

#[derive(Clone, Copy, Default)]
pub struct RawFrame {
    pub method: Address,
    pub class_serial: u32,
    pub line: i32,
}

/// Filled by appending, since the scan of these records takes one core and hashing would slow it.
#[derive(Default)]
pub struct Table<K, V>(Vec<(K, V)>);

impl<K: Copy + Ord + Into<u64> + Send, V: Send> Table<K, V> {
    /// Of several records with one key, the first counts.
    fn sort(&mut self) {
        self.0.par_sort_by_key(|record| record.0);
        self.0.dedup_by_key(|record| record.0);
    }

    pub fn get(&self, key: K) -> Option<&V> {
        // Frames, traces and serials are numbered in order, which saves the search.
        let guess = key.into().wrapping_sub(self.0.first()?.0.into());
        let guess =
            usize::try_from(guess).ok().filter(|&at| self.0.get(at).is_some_and(|it| it.0 == key));
        let at = guess.or_else(|| self.0.binary_search_by_key(&key, |record| record.0).ok())?;
        Some(&self.0[at].1)
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }
}

impl Symbols {
    pub fn add(&mut self, record: &Record, ids: IdSize) {
        match *record {
            Record::Restart => *self = Symbols::default(),
            Record::Utf8 { id, text } => {
                self.ranges.0.push((id, self.text.len()..self.text.len() + text.len()));
                self.text.extend_from_slice(text);
            }
            Record::LoadClass { serial, class, name } => {
                self.loaded.0.push((class, (serial, name)));
                self.class_by_serial.0.push((serial, class));
            }
            Record::Frame { id, method, class_serial, line } => {
                self.frames.0.push((id, RawFrame { method, class_serial, line }));
            }
            Record::Trace { serial, frames } => {
                let frames = frames.chunks_exact(ids.bytes()).filter_map(|id| ids.read(id));
                self.traces.0.push((serial, frames.collect()));
            }
        }
    }

    pub fn sort(&mut self) {
        // A later dump in one file may use an id again.
        self.ranges.0.reverse();
        self.class_by_serial.0.reverse();
        self.frames.0.reverse();
        self.traces.0.reverse();
        rayon::scope(|scope| {
            scope.spawn(|_| self.ranges.sort());
            scope.spawn(|_| self.loaded.sort());
            scope.spawn(|_| self.class_by_serial.sort());
            scope.spawn(|_| self.frames.sort());
            self.traces.sort();
        });
    }

    /// What the largest table would take to double, or to be sorted.
    pub fn room_to_grow(&self) -> usize {
        self.text.len().max(size_of_val(&self.ranges.0[..])).max(size_of_val(&self.frames.0[..]))
    }

    pub fn names(&self) -> Names<'_> {
        Names { symbols: self, members: FxHashMap::default(), classes: FxHashMap::default() }
    }

    fn decode(&self, id: Address) -> Cow<'_, str> {
        let bytes = self.ranges.get(id).map_or(&b"?"[..], |range| &self.text[range.clone()]);
        simd_cesu8::mutf8::decode_lossy(bytes)
    }
}

/// One worker's decoded names. Equal ids share one allocation.
pub struct Names<'a> {
    symbols: &'a Symbols,
    members: FxHashMap<Address, Arc<str>>,
    classes: FxHashMap<Address, Arc<str>>,
}

impl Names<'_> {
    /// The name of a field or method.
    pub fn member(&mut self, id: Address) -> Arc<str> {
        self.members.entry(id).or_insert_with(|| self.symbols.decode(id).into()).clone()
    }

    pub fn class(&mut self, id: Address) -> Arc<str> {
        self.classes.entry(id).or_insert_with(|| java_name(&self.symbols.decode(id)).into()).clone()
    }
}
