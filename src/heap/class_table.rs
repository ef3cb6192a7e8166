//! Collects class dumps during the scan, and works out where each class's instances keep their
//! references. A class may come before its superclass, and then waits for it.

use super::class::{Class, ClassId, Field, Static};
use super::symbols::{Names, Symbols};
use crate::graph::{Node, Shape};
use crate::hprof::{Address, BasicType, ClassDump, IdSize, ReadError};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

/// A longer superclass chain is taken to be a cycle.
const DEEPEST_HIERARCHY: u32 = 1024;
/// Counts a field once for each class that has it. 150,000 real classes have about a million.
const MOST_FIELDS: u64 = 1 << 26;
const STAND_INS: usize = 2 + BasicType::PRIMITIVES.len();

pub struct InstanceLayout {
    pub class: ClassId,
    superclass: Option<ClassId>,
    /// The size of an instance's dumped values.
    pub data_len: usize,
    /// Where each reference slot is in those values.
    pub offsets: Box<[u32]>,
    depth: u32,
}

pub struct ClassTable {
    pub ids: IdSize,
    positions: FxHashMap<Address, usize>,
    dumps: Vec<ClassDump>,
    /// `None` until every superclass has come.
    layouts: Vec<Option<InstanceLayout>>,
    /// Classes by their superclass, while that has no layout. Boot classes often come last.
    waiting: FxHashMap<Address, Vec<usize>>,
    total_fields: u64,
}

fn class_id(position: usize) -> ClassId {
    ClassId((STAND_INS + position) as u32)
}

impl ClassTable {
    pub fn new(ids: IdSize) -> ClassTable {
        let (dumps, positions, layouts, waiting) = Default::default();
        ClassTable { ids, dumps, positions, layouts, waiting, total_fields: 0 }
    }

    #[inline]
    pub fn layout(&self, class: Address) -> Option<&InstanceLayout> {
        self.layouts[*self.positions.get(&class)?].as_ref()
    }

    /// Makes room for so many classes in all.
    pub fn expect(&mut self, classes: usize) {
        let more = classes.saturating_sub(self.len());
        self.dumps.reserve(more);
        self.positions.reserve(more);
        self.layouts.reserve(more);
    }

    pub fn len(&self) -> usize {
        self.dumps.len()
    }

    /// Of two classes with one id, the first counts. Null is no class's id.
    pub fn add(&mut self, dump: ClassDump) -> Result<(), ReadError> {
        let (position, superclass) = (self.len(), dump.superclass);
        if dump.id == Address(0) || *self.positions.entry(dump.id).or_insert(position) != position {
            return Ok(());
        }
        self.dumps.push(dump);
        self.layouts.push(None);
        if superclass != Address(0) && self.layout(superclass).is_none() {
            self.waiting.entry(superclass).or_default().push(position);
            return Ok(());
        }
        let (mut next, mut ready) = (Some(position), Vec::new());
        while let Some(position) = next {
            if self.settle(position)? {
                ready.extend(self.waiting.remove(&self.dumps[position].id).into_iter().flatten());
            }
            next = ready.pop();
        }
        Ok(())
    }

    /// Whether some class lacks a layout though no superclass of it is missing.
    pub fn has_cycle(&self) -> bool {
        let mut missing: Vec<&Address> =
            self.waiting.keys().filter(|class| !self.positions.contains_key(class)).collect();
        let mut orphans = 0;
        while let Some(class) = missing.pop() {
            let below = self.waiting.get(class).map_or(&[][..], Vec::as_slice);
            orphans += below.len();
            missing.extend(below.iter().map(|&position| &self.dumps[position].id));
        }
        orphans < self.layouts.iter().filter(|layout| layout.is_none()).count()
    }

    /// Whether the class has a layout now, which it has not if its chain is too long.
    fn settle(&mut self, position: usize) -> Result<bool, ReadError> {
        let dump = &self.dumps[position];
        let parent = self.layout(dump.superclass);
        let depth = 1 + parent.map_or(0, |parent| parent.depth);
        if depth > DEEPEST_HIERARCHY {
            return Ok(false);
        }
        let size = |ty: BasicType| ty.size(self.ids.bytes()) as u32;
        let own_len: u32 = dump.fields.iter().map(|field| size(field.1)).sum();
        let inherited = parent.map_or(&[][..], |parent| &parent.offsets);
        let own = dump.fields.iter().filter(|field| field.1 == BasicType::Object).count();
        let mut offsets = Vec::with_capacity(inherited.len() + own);
        offsets.extend(inherited.iter().map(|offset| offset + own_len));
        let mut offset = 0;
        for &(_, ty) in &dump.fields {
            offsets.extend((ty == BasicType::Object).then_some(offset));
            offset += size(ty);
        }
        let layout = InstanceLayout {
            class: class_id(position),
            superclass: parent.map(|parent| parent.class),
            data_len: own_len as usize + parent.map_or(0, |parent| parent.data_len),
            offsets: offsets.into(),
            depth,
        };
        self.total_fields += layout.offsets.len() as u64;
        if self.total_fields > MOST_FIELDS {
            return Err(ReadError::TooLarge {
                what: "reference fields in its classes",
                limit: MOST_FIELDS,
            });
        }
        self.layouts[position] = Some(layout);
        Ok(true)
    }

    /// The addresses that [`ClassTable::finish`] asks about, some of them repeated.
    pub fn addresses(&self) -> impl Iterator<Item = Address> {
        self.dumps.iter().flat_map(|dump| [dump.id, dump.loader])
    }

    /// What the graph needs to know of each class, indexed by [`ClassId`].
    pub fn shapes(&self, node_at: impl Fn(Address) -> Option<Node> + Sync) -> Vec<Shape> {
        let shape = |(dump, layout): (&ClassDump, &Option<InstanceLayout>)| Shape {
            slots: layout.as_ref().map_or(0, |layout| layout.offsets.len() as u32),
            type_node: node_at(dump.id),
            ..Shape::default()
        };
        rayon::iter::repeat_n(Shape::default(), STAND_INS)
            .chain(self.dumps.par_iter().zip(&self.layouts).map(shape))
            .collect()
    }

    /// The finished classes, indexed by [`ClassId`]. One with a broken chain has no fields.
    pub fn finish(
        self,
        symbols: &Symbols,
        node_at: impl Fn(Address) -> Option<Node> + Sync,
    ) -> Vec<Class> {
        let arrays = BasicType::PRIMITIVES.map(|(_, _, name)| format!("{name}[]"));
        let stand_ins = ["java.lang.Class", "<missing class>"]
            .into_iter()
            .chain(arrays.iter().map(String::as_str));
        let mut classes: Vec<Class> =
            stand_ins.zip(0..).map(|(name, id)| blank_class(ClassId(id), name.into())).collect();
        let finish = |names: &mut Names, position: usize| {
            let dump = &self.dumps[position];
            let (serial, name) = symbols.loaded.get(dump.id).copied().unwrap_or_default();
            let mut class = blank_class(class_id(position), names.class(name));
            (class.serial, class.object, class.loader) =
                (serial, node_at(dump.id), node_at(dump.loader));
            let statics = dump.statics.iter();
            class.statics = statics
                .map(|&(name, ty, bits)| Static { name: names.member(name), ty, bits })
                .collect();
            if let Some(layout) = &self.layouts[position] {
                (class.superclass, class.slots) = (layout.superclass, layout.offsets.len() as u32);
                let fields = dump.fields.iter();
                class.fields =
                    fields.map(|&(name, ty)| Field { name: names.member(name), ty }).collect();
            }
            class
        };
        classes.par_extend((0..self.len()).into_par_iter().map_init(|| symbols.names(), finish));
        classes
    }
}

fn blank_class(id: ClassId, name: std::sync::Arc<str>) -> Class {
    Class {
        id,
        name,
        object: None,
        loader: None,
        superclass: None,
        serial: 0,
        fields: Box::default(),
        statics: Box::default(),
        slots: 0,
        strength: None,
        unloads_alone: false,
    }
}
