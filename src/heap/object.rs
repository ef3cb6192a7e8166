//! One object, read as Java would: fields by declaring class and name, arrays, strings.
//! Every accessor gives `None` for a null, and for a field that this JVM's class does not have.

use super::{Class, ClassId, Heap};
use crate::graph::{Entry, Form, Node, Slot};
use crate::hprof::{Address, BasicType, Cursor, HeapRecord};

/// Only names are read, so a longer string is cut.
const LONGEST_TEXT: u64 = 4096;
const STRING: &str = "java.lang.String";

#[derive(Clone, Copy)]
pub struct Object<'h> {
    pub heap: &'h Heap,
    pub node: Node,
}

impl<'h> Object<'h> {
    #[inline]
    pub fn entry(self) -> Entry<'h> {
        self.heap.graph.entry(self.node)
    }

    #[inline]
    pub fn class(self) -> &'h Class {
        self.heap.class(ClassId(self.heap.graph.tag(self.node)))
    }

    /// The class that this object stands for, if it is a `Class` object.
    pub fn mirrored(self) -> Option<&'h Class> {
        self.heap.mirrored(self.node)
    }

    pub fn is_a(self, class: &str) -> bool {
        self.heap.extends(self.class(), class)
    }

    pub fn address(self) -> Address {
        self.heap.store.with_record(self.node, |record, _| record.object()).unwrap_or_default()
    }

    pub fn slot(self, slot: Slot) -> Option<Object<'h>> {
        self.entry().slot(slot).map(|node| self.heap.object(node))
    }

    /// The reference field `name` as declared by `owner`, whatever subclasses shadow it.
    pub fn get(self, owner: &str, name: &str) -> Option<Object<'h>> {
        let owner = self.heap.lineage(self.class()).find(|class| *class.name == *owner)?;
        self.slot(owner.slot_of(name)?)
    }

    /// The reference field `name`, for classes that libraries move or rename between releases.
    /// If it is shadowed, this is the base class's.
    pub fn field(self, name: &str) -> Option<Object<'h>> {
        self.slot(self.declarer(name)?.slot_of(name)?)
    }

    /// The declaring class and name of the field in `slot`.
    pub fn field_in(self, slot: Slot) -> Option<(&'h Class, &'h str)> {
        if self.entry().form != Form::Fixed {
            return None;
        }
        self.heap.lineage(self.class()).find_map(|class| {
            let (_, name) = class.reference_fields().find(|field| field.0 == slot)?;
            Some((class, name))
        })
    }

    /// A static reference field, if this is a `Class` object.
    pub fn static_field(self, name: &str) -> Option<Object<'h>> {
        self.slot(self.mirrored()?.static_references().find(|field| field.1 == name)?.0)
    }

    /// An integer or boolean field as declared by `owner`.
    pub fn number(self, owner: &str, name: &str) -> Option<i64> {
        let ids = self.heap.facts.header.ids;
        let mut fields = self.heap.lineage(self.class()).flat_map(|class| {
            class
                .fields
                .iter()
                .map(move |field| (*class.name == *owner && *field.name == *name, field.ty))
        });
        let mut offset = 0;
        let (_, ty) = fields.find(|&(is_it, ty)| {
            offset += if is_it { 0 } else { ty.size(ids.bytes()) };
            is_it
        })?;
        self.heap.store.with_record(self.node, |record, _| match record {
            HeapRecord::Instance { data, .. } if ty != BasicType::Object => {
                Cursor { rest: data.get(offset..)?, ids }.value(ty).ok().map(|bits| ty.widen(bits))
            }
            _ => None,
        })
    }

    /// An integer or boolean field, found as by [`Object::field`].
    pub fn field_number(self, name: &str) -> Option<i64> {
        self.number(&self.declarer(name)?.name, name)
    }

    /// The basemost class that gives this object a field of that name.
    pub fn declarer(self, name: &str) -> Option<&'h Class> {
        self.heap.lineage(self.class()).filter(|class| class.has_field(name)).last()
    }

    /// An enum constant's name, from the static field that holds it.
    pub fn constant_name(self) -> Option<&'h str> {
        self.heap.lineage(self.class()).find_map(|class| {
            let mirror = self.heap.graph.entry(class.object?);
            class
                .static_references()
                .find(|field| mirror.slot(field.0) == Some(self.node))
                .map(|field| field.1)
        })
    }

    /// The text of a `String` or a `char[]`.
    pub fn text(self) -> Option<String> {
        if self.heap.facts.is_redacted {
            return None;
        }
        if *self.class().name != *STRING {
            return self.decode(0, u32::MAX, false).filter(|_| *self.class().name == *"char[]");
        }
        // Up to JDK 6, strings share their arrays.
        let number = |name| self.number(STRING, name).and_then(|value| u32::try_from(value).ok());
        let (skipped, count) = (number("offset").unwrap_or(0), number("count").unwrap_or(u32::MAX));
        self.get(STRING, "value")?.decode(skipped, count, number("coder") == Some(1))
    }

    /// The type and the bits of the first elements of an array of numbers.
    pub fn numbers(self, most: u32) -> Option<(BasicType, Vec<u64>)> {
        let (ty, bytes) = self.array_bytes(0, most)?;
        let mut cursor = Cursor { rest: &bytes, ids: self.heap.facts.header.ids };
        Some((ty, std::iter::from_fn(|| cursor.value(ty).ok()).collect()))
    }

    fn array_bytes(self, skipped: u32, count: u32) -> Option<(BasicType, Vec<u8>)> {
        let store = &self.heap.store;
        store.with_record(self.node, |record, around| {
            let HeapRecord::PrimitiveArray { ty, len, data_offset, .. } = record else {
                return None;
            };
            let size = ty.size(0) as u64;
            let offset = data_offset? + u64::from(skipped) * size;
            let len = (u64::from(len.checked_sub(skipped)?.min(count)) * size).min(LONGEST_TEXT);
            Some((ty, around.get(offset, len).map(Vec::from).or_else(|| store.bytes(offset, len))?))
        })
    }

    fn decode(self, skipped: u32, count: u32, bytes_are_utf16: bool) -> Option<String> {
        let (ty, bytes) = self.array_bytes(skipped, count)?;
        let unit = match ty {
            BasicType::Byte if !bytes_are_utf16 => {
                return Some(bytes.into_iter().map(char::from).collect());
            }
            // Unlike a char[], these bytes are in the order of the JVM's machine.
            BasicType::Byte if !self.heap.facts.is_big_endian => u16::from_le_bytes,
            BasicType::Byte | BasicType::Char => u16::from_be_bytes,
            _ => return None,
        };
        let units: Vec<u16> = bytes.as_chunks().0.iter().map(|&pair| unit(pair)).collect();
        Some(String::from_utf16_lossy(&units))
    }
}
