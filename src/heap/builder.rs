//! A small, mutable heap that is written out as real HPROF.
//! Misuse, such as setting a field that the class lacks, is a bug in the caller and panics.

use crate::hprof::{Address, BasicType, ClassDump, IdSize, RootKind, RootRecord, Writer};
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};
use std::cmp::Reverse;
use std::sync::Arc;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Id(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Value {
    Null,
    Object(Id),
    Number(i32),
}

impl From<Id> for Value {
    fn from(id: Id) -> Value {
        Value::Object(id)
    }
}

impl From<Option<Id>> for Value {
    fn from(id: Option<Id>) -> Value {
        id.map_or(Value::Null, Value::Object)
    }
}

impl From<i32> for Value {
    fn from(number: i32) -> Value {
        Value::Number(number)
    }
}

impl Value {
    pub fn object(self) -> Option<Id> {
        match self {
            Value::Object(id) => Some(id),
            _ => None,
        }
    }
}

#[derive(Default)]
pub struct ClassDef {
    /// As in `java.util.Map$Entry[]`.
    pub name: Arc<str>,
    pub superclass: Option<Id>,
    pub loader: Option<Id>,
    pub protection_domain: Option<Id>,
    pub fields: Vec<(Arc<str>, BasicType)>,
    pub statics: Vec<(Arc<str>, Value)>,
}

pub enum Body {
    /// `values` has the class's own fields first, as a dump does.
    Instance {
        class: Id,
        values: Vec<Value>,
    },
    Array {
        class: Id,
        elements: Vec<Id>,
    },
    Bytes(Box<[u8]>),
    Class(Box<ClassDef>),
}

/// A running thread's frames, innermost first.
pub struct ThreadStack {
    pub thread: Id,
    pub frames: Vec<StackFrame>,
}

pub struct StackFrame {
    pub class: Id,
    pub method: Arc<str>,
    pub locals: Vec<Id>,
}

/// Objects are kept in the order of their making.
#[derive(Default)]
pub struct HeapBuilder {
    objects: Vec<Option<Body>>,
    pub stacks: Vec<ThreadStack>,
    pub jni_globals: Vec<Id>,
    /// References that keep their target and that no dump shows.
    unseen: FxHashMap<Id, Vec<Id>>,
    /// The classes whose `referent` field is weak.
    pub weak_classes: FxHashSet<Id>,
    /// Changes to objects from before this one are logged, for a collector.
    epoch: u32,
    changes: Vec<Change>,
}

/// A strong reference that was made or dropped.
pub struct Change {
    /// `None` for a root.
    pub holder: Option<Id>,
    pub target: Id,
    pub is_added: bool,
}

impl ThreadStack {
    pub fn held(&self) -> impl Iterator<Item = Id> {
        let frames =
            self.frames.iter().flat_map(|frame| frame.locals.iter().copied().chain([frame.class]));
        frames.chain([self.thread])
    }
}

impl HeapBuilder {
    pub fn add(&mut self, body: Body) -> Id {
        self.objects.push(Some(body));
        Id(self.objects.len() as u32 - 1)
    }

    pub fn body(&self, id: Id) -> &Body {
        self.objects[id.0 as usize].as_ref().expect("a live object")
    }

    fn body_mut(&mut self, id: Id) -> &mut Body {
        self.objects[id.0 as usize].as_mut().expect("a live object")
    }

    /// `None` once the object has been freed. Ids are never used again.
    pub fn live_body(&self, id: Id) -> Option<&Body> {
        self.objects[id.0 as usize].as_ref()
    }

    pub fn next_id(&self) -> Id {
        Id(self.objects.len() as u32)
    }

    pub fn objects_from(&self, first: Id) -> impl Iterator<Item = (Id, &Body)> {
        let bodies = self.objects[first.0 as usize..].iter().zip(first.0..);
        bodies.filter_map(|(body, id)| Some((Id(id), body.as_ref()?)))
    }

    /// A weak reference to a freed object reads as null.
    pub fn free(&mut self, id: Id) -> Body {
        self.unseen.remove(&id);
        self.objects[id.0 as usize].take().expect("a live object")
    }

    pub fn start_epoch(&mut self) -> Id {
        self.epoch = self.next_id().0;
        self.next_id()
    }

    pub fn take_changes(&mut self) -> Vec<Change> {
        std::mem::take(&mut self.changes)
    }

    fn log(&mut self, holder: Option<Id>, target: Option<Id>, is_added: bool) {
        let is_old = |id: Id| id.0 < self.epoch;
        let target =
            target.filter(|&target| holder.is_some_and(is_old) || (!is_added && is_old(target)));
        self.changes.extend(target.map(|target| Change { holder, target, is_added }));
    }

    /// Everything that an object keeps alive, soft referents included.
    pub fn strong_references(&self, id: Id, mut visit: impl FnMut(Id)) {
        match self.body(id) {
            Body::Instance { class, values } => {
                let weak =
                    self.weak_classes.contains(class).then(|| self.position(*class, "referent"));
                let strong =
                    values.iter().enumerate().filter(|&(position, _)| Some(position) != weak);
                strong.filter_map(|(_, value)| value.object()).chain([*class]).for_each(&mut visit);
            }
            Body::Array { class, elements } => {
                elements.iter().chain([class]).copied().for_each(&mut visit)
            }
            Body::Class(class) => {
                let statics = class.statics.iter().map(|field| field.1.object());
                [class.superclass, class.loader, class.protection_domain]
                    .into_iter()
                    .chain(statics)
                    .flatten()
                    .for_each(&mut visit);
            }
            Body::Bytes(_) => {}
        }
        self.unseen.get(&id).into_iter().flatten().copied().for_each(visit);
    }

    pub fn hold_unseen(&mut self, holder: Id, target: Id) {
        self.unseen.entry(holder).or_default().push(target);
        self.log(Some(holder), Some(target), true);
    }

    pub fn release_unseen(&mut self, holder: Id, target: Id) {
        self.unseen.entry(holder).or_default().retain(|&held| held != target);
        self.log(Some(holder), Some(target), false);
    }

    pub fn end_thread(&mut self, thread: Id) {
        if let Some(position) = self.stacks.iter().rposition(|stack| stack.thread == thread) {
            self.stacks.remove(position).held().for_each(|held| self.log(None, Some(held), false));
        }
    }

    pub fn class(&self, id: Id) -> &ClassDef {
        let Body::Class(class) = self.body(id) else { panic!("{id:?} is not a class") };
        class
    }

    pub fn lineage(&self, class: Id) -> impl Iterator<Item = &ClassDef> {
        std::iter::successors(Some(self.class(class)), |class| {
            class.superclass.map(|id| self.class(id))
        })
    }

    /// An instance's fields, in the order of its values.
    pub fn fields(&self, class: Id) -> impl Iterator<Item = &(Arc<str>, BasicType)> {
        self.lineage(class).flat_map(|class| &class.fields)
    }

    /// Makes an instance with the given fields set and the rest zero.
    pub fn instance(&mut self, class: Id, fields: &[(&str, Value)]) -> Id {
        let values = vec![Value::Null; self.fields(class).count()];
        let id = self.add(Body::Instance { class, values });
        fields.iter().for_each(|&(name, value)| self.set(id, name, value));
        id
    }

    fn position(&self, class: Id, field: &str) -> usize {
        let position = self.fields(class).position(|(name, _)| **name == *field);
        position.unwrap_or_else(|| panic!("{} has no field {field}", self.class(class).name))
    }

    /// An instance's field, or a class's static field.
    pub fn get(&self, object: Id, field: &str) -> Option<Id> {
        let value = match self.body(object) {
            Body::Instance { class, values } => values[self.position(*class, field)],
            _ => self.class(object).statics.iter().find(|(name, _)| **name == *field)?.1,
        };
        value.object().filter(|&id| self.live_body(id).is_some())
    }

    /// Sets an instance's field, or a class's static field, which need not exist yet.
    pub fn set(&mut self, object: Id, field: &str, value: impl Into<Value>) {
        let value = value.into();
        let position = match self.body(object) {
            Body::Instance { class, .. } => Some(self.position(*class, field)),
            _ => self.class(object).statics.iter().position(|(name, _)| **name == *field),
        };
        let place = match (self.body_mut(object), position) {
            (Body::Instance { values, .. }, Some(position)) => &mut values[position],
            (Body::Class(class), Some(position)) => &mut class.statics[position].1,
            (Body::Class(class), None) => {
                &mut class.statics.push_mut((field.into(), Value::Null)).1
            }
            _ => unreachable!("the position was found above"),
        };
        let old = std::mem::replace(place, value);
        if old != value {
            self.log(Some(object), old.object(), false);
            self.log(Some(object), value.object(), true);
        }
    }

    pub fn elements(&self, array: Id) -> &[Id] {
        let Body::Array { elements, .. } = self.body(array) else {
            panic!("{array:?} is not an array")
        };
        elements
    }

    fn elements_mut(&mut self, array: Id) -> &mut Vec<Id> {
        let Body::Array { elements, .. } = self.body_mut(array) else {
            panic!("{array:?} is not an array")
        };
        elements
    }

    pub fn append(&mut self, array: Id, element: Id) {
        self.elements_mut(array).push(element);
        self.log(Some(array), Some(element), true);
    }

    /// Removes the last occurrence of the element, if there is one.
    pub fn remove(&mut self, array: Id, element: Id) {
        if let Some(position) = self.elements(array).iter().rposition(|&held| held == element) {
            self.elements_mut(array).remove(position);
            self.log(Some(array), Some(element), false);
        }
    }

    /// Where each object would be in a compacted heap with compressed references.
    pub fn addresses(&self) -> Vec<Address> {
        const HEAP_START: u64 = 0x1000_0000;
        let size = |body: &Body| match body {
            Body::Instance { class, .. } => {
                12 + self.fields(*class).map(|(_, ty)| ty.size(4)).sum::<usize>()
            }
            Body::Array { elements, .. } => 16 + 4 * elements.len(),
            Body::Bytes(bytes) => 16 + bytes.len(),
            Body::Class(class) => 112 + 4 * class.statics.len(),
        };
        let place = |next: &mut u64, body: &Option<Body>| {
            let size = body.as_ref().map_or(0, size).next_multiple_of(8) as u64;
            Some(Address(std::mem::replace(next, *next + size)))
        };
        self.objects.iter().scan(HEAP_START, place).collect()
    }

    pub fn to_hprof(&self) -> Vec<u8> {
        self.to_hprof_at(IdSize::Eight, &self.addresses())
    }

    /// `addresses` has one for each [`Id`].
    pub fn to_hprof_at(&self, ids: IdSize, addresses: &[Address]) -> Vec<u8> {
        let at = |id: Id| addresses[id.0 as usize];
        let at_or_null =
            |id: Option<Id>| id.filter(|&id| self.live_body(id).is_some()).map_or(Address(0), at);
        let bits = |value: Value| match value {
            Value::Number(number) => number as u64,
            value => at_or_null(value.object()).0,
        };
        let mut out = Writer::new(ids);
        // As HotSpot does: the newest loader first, and its newest class first.
        let classes = self
            .objects_from(Id(0))
            .filter(|(_, body)| matches!(body, Body::Class(_)))
            .map(|(id, _)| id);
        let classes =
            classes.sorted_by_key(|&id| Reverse((self.class(id).loader, id))).collect_vec();
        let serials: FxHashMap<Id, u32> = classes.iter().copied().zip(1..).collect();
        for &id in &classes {
            let class = self.class(id);
            out.load_class(serials[&id], at(id), &super::class::internal_name(&class.name));
            let type_of = |value| {
                if matches!(value, Value::Number(_)) { BasicType::Int } else { BasicType::Object }
            };
            let dump = ClassDump {
                id: at(id),
                superclass: at_or_null(class.superclass),
                loader: at_or_null(class.loader),
                protection_domain: at_or_null(class.protection_domain),
                statics: class
                    .statics
                    .iter()
                    .map(|(name, value)| (out.symbol(name), type_of(*value), bits(*value)))
                    .collect(),
                fields: class.fields.iter().map(|(name, ty)| (out.symbol(name), *ty)).collect(),
                ..ClassDump::default()
            };
            out.class(&dump, self.fields(id).map(|(_, ty)| ty.size(ids.bytes()) as u32).sum());
        }
        for (id, body) in self.objects_from(Id(0)) {
            match body {
                Body::Instance { class, values } => {
                    let values =
                        self.fields(*class).zip(values).map(|((_, ty), &value)| (*ty, bits(value)));
                    out.instance(at(id), at(*class), &values.collect_vec());
                }
                Body::Array { class, elements } => {
                    out.object_array(
                        at(id),
                        at(*class),
                        &elements.iter().copied().map(at).collect_vec(),
                    );
                }
                Body::Bytes(bytes) => out.primitive_array(at(id), BasicType::Byte, bytes),
                Body::Class(_) => {}
            }
        }
        let root = |kind, id, thread, detail| RootRecord { kind, object: at(id), thread, detail };
        for (stack, serial) in self.stacks.iter().zip(2..) {
            let frames = stack.frames.iter().map(|frame| (serials[&frame.class], &*frame.method));
            out.trace(serial, serial, &frames.collect_vec());
            out.root(root(RootKind::Thread, stack.thread, Some(serial), serial));
            for (frame, depth) in stack.frames.iter().zip(0..) {
                frame.locals.iter().for_each(|&local| {
                    out.root(root(RootKind::JavaFrame, local, Some(serial), depth))
                });
            }
        }
        self.jni_globals.iter().for_each(|&id| out.root(root(RootKind::JniGlobal, id, None, 0)));
        let boot_classes = classes.iter().filter(|&&id| self.class(id).loader.is_none());
        boot_classes.for_each(|&id| out.root(root(RootKind::StickyClass, id, None, 0)));
        out.finish()
    }
}
