//! The records that come before the heap: names, loaded classes and stack traces.
//! Most names are of methods and signatures, so all of this is dropped after loading.

use super::class::java_name;
use crate::hprof::{Address, IdSize, Record};
use rustc_hash::FxHashMap;
use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

#[derive(Default)]
pub struct Symbols {
    text: Vec<u8>,
    ranges: FxHashMap<Address, Range<usize>>,
    names: FxHashMap<Address, Arc<str>>,
    class_names: FxHashMap<Address, Arc<str>>,
    /// A class's serial and the id of its name.
    pub loaded: FxHashMap<Address, (u32, Address)>,
    pub class_by_serial: FxHashMap<u32, Address>,
    pub frames: FxHashMap<Address, RawFrame>,
    pub traces: FxHashMap<u32, Box<[Address]>>,
}

#[derive(Clone, Copy, Default)]
pub struct RawFrame {
    pub method: Address,
    pub class_serial: u32,
    pub line: i32,
}

impl Symbols {
    pub fn add(&mut self, record: &Record, ids: IdSize) {
        match *record {
            Record::Restart => *self = Symbols::default(),
            Record::Utf8 { id, text } => {
                self.ranges.insert(id, self.text.len()..self.text.len() + text.len());
                self.text.extend_from_slice(text);
            }
            Record::LoadClass { serial, class, name } => {
                self.loaded.entry(class).or_insert((serial, name));
                self.class_by_serial.insert(serial, class);
            }
            Record::Frame { id, method, class_serial, line } => {
                self.frames.insert(id, RawFrame { method, class_serial, line });
            }
            Record::Trace { serial, frames } => {
                let frames = frames.chunks_exact(ids.bytes()).filter_map(|id| ids.read(id));
                self.traces.insert(serial, frames.collect());
            }
        }
    }

    fn decode(&self, id: Address) -> Cow<'_, str> {
        let bytes = self.ranges.get(&id).map_or(&b"?"[..], |range| &self.text[range.clone()]);
        simd_cesu8::mutf8::decode_lossy(bytes)
    }

    /// The name of a field or method. Equal ids share one allocation.
    pub fn name(&mut self, id: Address) -> Arc<str> {
        if !self.names.contains_key(&id) {
            self.names.insert(id, self.decode(id).into());
        }
        self.names[&id].clone()
    }

    pub fn class_name(&mut self, id: Address) -> Arc<str> {
        if !self.class_names.contains_key(&id) {
            self.class_names.insert(id, java_name(&self.decode(id)).into());
        }
        self.class_names[&id].clone()
    }
}
