//! Writes HPROF 1.0.2 as HotSpot does: described records first, then heap segments.

use super::record::{FRAME, HEAP_END, HEAP_SEGMENT, LOAD_CLASS, TRACE, UTF8};
use super::walk::{CLASS_DUMP, INSTANCE, OBJECT_ARRAY, PRIMITIVE_ARRAY};
use super::{Address, BasicType, ClassDump, IdSize, RootKind, RootRecord};
use rustc_hash::FxHashMap;

const SEGMENT_BYTES: usize = 1 << 20;
/// The serial of the empty stack trace that objects and classes refer to.
const NO_TRACE: u32 = 1;

pub struct Writer {
    ids: IdSize,
    file: Vec<u8>,
    /// Finished segments, which must follow every other record.
    heap: Vec<u8>,
    segment: Vec<u8>,
    symbols: FxHashMap<String, Address>,
    frames: u64,
}

/// Appends big-endian values to a record.
struct Body<'a>(&'a mut Vec<u8>, IdSize);

impl Body<'_> {
    fn number(&mut self, value: u64, size: usize) -> &mut Self {
        self.0.extend_from_slice(&value.to_be_bytes()[8 - size..]);
        self
    }

    fn u32(&mut self, value: u32) -> &mut Self {
        self.number(value.into(), 4)
    }

    fn id(&mut self, id: Address) -> &mut Self {
        self.number(id.0, self.1.bytes())
    }

    fn value(&mut self, ty: BasicType, bits: u64) -> &mut Self {
        self.number(bits, ty.size(self.1.bytes()))
    }
}

fn append_record(file: &mut Vec<u8>, tag: u8, body: &[u8]) {
    Body(file, IdSize::Four).number(tag.into(), 1).u32(0).u32(body.len() as u32);
    file.extend_from_slice(body);
}

impl Writer {
    pub fn new(ids: IdSize) -> Writer {
        let mut file = b"JAVA PROFILE 1.0.2\0".to_vec();
        Body(&mut file, ids).u32(ids.bytes() as u32).number(0, 8);
        let (heap, segment, symbols) = Default::default();
        let mut writer = Writer { ids, file, heap, segment, symbols, frames: 0 };
        writer.trace(NO_TRACE, 0, &[]);
        writer
    }

    fn record(&mut self, tag: u8, fill: impl FnOnce(&mut Body)) {
        let mut body = Vec::new();
        fill(&mut Body(&mut body, self.ids));
        append_record(&mut self.file, tag, &body);
    }

    pub fn symbol(&mut self, text: &str) -> Address {
        if let Some(&id) = self.symbols.get(text) {
            return id;
        }
        let id = Address(self.symbols.len() as u64 + 1);
        self.symbols.insert(text.to_owned(), id);
        self.record(UTF8, |body| body.id(id).0.extend_from_slice(&simd_cesu8::mutf8::encode(text)));
        id
    }

    /// `name` is in the JVM's internal form, with slashes.
    pub fn load_class(&mut self, serial: u32, class: Address, name: &str) {
        let name = self.symbol(name);
        self.record(LOAD_CLASS, |body| _ = body.u32(serial).id(class).u32(NO_TRACE).id(name));
    }

    /// Each frame is a class serial and a method name, innermost first. `serial` is at least 2.
    pub fn trace(&mut self, serial: u32, thread: u32, frames: &[(u32, &str)]) {
        let first = self.frames + 1;
        for &(class_serial, method) in frames {
            self.frames += 1;
            let id = Address(self.frames);
            let [method, signature, file] =
                [method, "()V", "Unknown Source"].map(|s| self.symbol(s));
            self.record(FRAME, |body| {
                body.id(id).id(method).id(signature).id(file).u32(class_serial).u32(0);
            });
        }
        let last = self.frames;
        self.record(TRACE, |body| {
            body.u32(serial).u32(thread).u32(frames.len() as u32);
            (first..=last).for_each(|frame| _ = body.id(Address(frame)));
        });
    }

    fn heap_record(&mut self, tag: u8, id: Address) -> Body<'_> {
        if self.segment.len() >= SEGMENT_BYTES / 2 {
            self.end_segment();
        }
        let mut body = Body(&mut self.segment, self.ids);
        body.number(tag.into(), 1).id(id);
        body
    }

    fn end_segment(&mut self) {
        append_record(&mut self.heap, HEAP_SEGMENT, &self.segment);
        self.segment.clear();
    }

    /// `instance_bytes` is the size of an instance's dumped values, inherited ones included.
    pub fn class(&mut self, class: &ClassDump, instance_bytes: u32) {
        let mut body = self.heap_record(CLASS_DUMP, class.id);
        body.u32(NO_TRACE).id(class.superclass).id(class.loader);
        body.id(class.signers).id(class.protection_domain).id(Address(0)).id(Address(0));
        body.u32(instance_bytes).number(0, 2).number(class.statics.len() as u64, 2);
        for &(name, ty, bits) in &class.statics {
            body.id(name).number(ty as u64, 1).value(ty, bits);
        }
        body.number(class.fields.len() as u64, 2);
        for &(name, ty) in &class.fields {
            body.id(name).number(ty as u64, 1);
        }
    }

    /// `values` has the class's own fields first, then its superclass's.
    pub fn instance(&mut self, id: Address, class: Address, values: &[(BasicType, u64)]) {
        let len: usize = values.iter().map(|(ty, _)| ty.size(self.ids.bytes())).sum();
        let mut body = self.heap_record(INSTANCE, id);
        body.u32(NO_TRACE).id(class).u32(len as u32);
        values.iter().for_each(|&(ty, bits)| _ = body.value(ty, bits));
    }

    pub fn object_array(&mut self, id: Address, class: Address, elements: &[Address]) {
        let mut body = self.heap_record(OBJECT_ARRAY, id);
        body.u32(NO_TRACE).u32(elements.len() as u32).id(class);
        elements.iter().for_each(|&element| _ = body.id(element));
    }

    /// `data` is big-endian.
    pub fn primitive_array(&mut self, id: Address, ty: BasicType, data: &[u8]) {
        let mut body = self.heap_record(PRIMITIVE_ARRAY, id);
        body.u32(NO_TRACE).u32((data.len() / ty.size(0)) as u32).number(ty as u64, 1);
        body.0.extend_from_slice(data);
    }

    pub fn root(&mut self, root: RootRecord) {
        let thread = root.thread.unwrap_or(0);
        let (tag, numbers): (u8, &[u32]) = match root.kind {
            RootKind::JniGlobal => (0x01, &[]),
            RootKind::JniLocal => (0x02, &[thread, root.detail]),
            RootKind::JavaFrame => (0x03, &[thread, root.detail]),
            RootKind::NativeStack => (0x04, &[thread]),
            RootKind::StickyClass => (0x05, &[]),
            RootKind::ThreadBlock => (0x06, &[thread]),
            RootKind::Monitor => (0x07, &[]),
            RootKind::Thread => (0x08, &[thread, root.detail]),
            RootKind::Other => (0xFF, &[]),
        };
        let mut body = self.heap_record(tag, root.object);
        numbers.iter().for_each(|&number| _ = body.u32(number));
        if root.kind == RootKind::JniGlobal {
            body.id(Address(0));
        }
    }

    pub fn finish(mut self) -> Vec<u8> {
        self.end_segment();
        self.file.append(&mut self.heap);
        append_record(&mut self.file, HEAP_END, &[]);
        self.file
    }
}
