//! Collects class dumps during the scan, and works out where each class's instances keep their
//! references. A class may come before its superclass, so layouts are settled in rounds.

use super::class::{Class, ClassId, Field, Static};
use super::symbols::Symbols;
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
    /// The size of an instance's dumped values.
    pub data_len: usize,
    /// Where each reference slot is in those values.
    pub offsets: Box<[u32]>,
    depth: u32,
}

pub struct ClassTable {
    pub ids: IdSize,
    dumps: Vec<ClassDump>,
    positions: FxHashMap<Address, usize>,
    layouts: FxHashMap<Address, InstanceLayout>,
    /// Classes by the ancestor that has not come yet. Boot classes often come last.
    waiting: FxHashMap<Address, Vec<usize>>,
    total_fields: u64,
    pub has_cycle: bool,
}

fn class_id(position: usize) -> ClassId {
    ClassId((STAND_INS + position) as u32)
}

impl ClassTable {
    pub fn new(ids: IdSize) -> ClassTable {
        let (dumps, positions, layouts, waiting) = Default::default();
        ClassTable { ids, dumps, positions, layouts, waiting, total_fields: 0, has_cycle: false }
    }

    #[inline]
    pub fn layout(&self, class: Address) -> Option<&InstanceLayout> {
        self.layouts.get(&class)
    }

    /// Makes room for so many classes in all.
    pub fn expect(&mut self, classes: usize) {
        self.dumps.reserve(classes.saturating_sub(self.dumps.len()));
        self.positions.reserve(classes.saturating_sub(self.positions.len()));
        self.layouts.reserve(classes.saturating_sub(self.layouts.len()));
    }

    pub fn len(&self) -> usize {
        self.dumps.len()
    }

    pub fn add(&mut self, dumps: Vec<ClassDump>) -> Result<(), ReadError> {
        let mut unsettled = Vec::new();
        for dump in dumps {
            self.positions.entry(dump.id).or_insert_with(|| {
                unsettled.extend(self.waiting.remove(&dump.id).into_iter().flatten());
                unsettled.push(self.dumps.len());
                self.dumps.push(dump);
                self.dumps.len() - 1
            });
        }
        for position in unsettled {
            match self.unsettled_lineage(position) {
                Ok(lineage) => {
                    self.has_cycle |= lineage.is_empty()
                        && self.layout(self.dumps[position].id).is_none()
                        && self.dumps[position].id != Address(0);
                    lineage.into_iter().rev().try_for_each(|class| self.settle(class))?
                }
                Err(missing) => self.waiting.entry(missing).or_default().push(position),
            }
        }
        Ok(())
    }

    /// The class and its superclasses up to the first settled one, or else the ancestor that is
    /// missing. None of them if the chain is too long.
    fn unsettled_lineage(&self, position: usize) -> Result<Vec<usize>, Address> {
        let mut lineage = Vec::new();
        let mut class = self.dumps[position].id;
        while class != Address(0)
            && !self.layouts.contains_key(&class)
            && lineage.len() <= DEEPEST_HIERARCHY as usize
        {
            let position = *self.positions.get(&class).ok_or(class)?;
            lineage.push(position);
            class = self.dumps[position].superclass;
        }
        let depth = self.layout(class).map_or(0, |layout| layout.depth) + lineage.len() as u32;
        Ok(if depth <= DEEPEST_HIERARCHY { lineage } else { Vec::new() })
    }

    fn settle(&mut self, position: usize) -> Result<(), ReadError> {
        let dump = &self.dumps[position];
        let mut own_offsets = Vec::new();
        let mut own_len = 0;
        for &(_, ty) in &dump.fields {
            if ty == BasicType::Object {
                own_offsets.push(own_len);
            }
            own_len += ty.size(self.ids.bytes()) as u32;
        }
        let parent = self.layout(dump.superclass);
        let inherited = parent.into_iter().flat_map(|parent| &parent.offsets);
        let layout = InstanceLayout {
            class: class_id(position),
            data_len: own_len as usize + parent.map_or(0, |parent| parent.data_len),
            offsets: inherited.map(|offset| offset + own_len).chain(own_offsets).collect(),
            depth: 1 + parent.map_or(0, |parent| parent.depth),
        };
        self.total_fields += layout.offsets.len() as u64;
        if self.total_fields > MOST_FIELDS {
            return Err(ReadError::TooLarge {
                what: "reference fields in its classes",
                limit: MOST_FIELDS,
            });
        }
        self.layouts.insert(dump.id, layout);
        Ok(())
    }

    /// What the graph needs to know of each class, indexed by [`ClassId`].
    pub fn shapes(&self, node_at: impl Fn(Address) -> Option<Node> + Sync) -> Vec<Shape> {
        let shape = |dump: &ClassDump| Shape {
            slots: self.layout(dump.id).map_or(0, |layout| layout.offsets.len() as u32),
            type_node: node_at(dump.id),
            ..Shape::default()
        };
        rayon::iter::repeat_n(Shape::default(), STAND_INS)
            .chain(self.dumps.par_iter().map(shape))
            .collect()
    }

    /// The finished classes, indexed by [`ClassId`]. One with a broken chain has no fields.
    pub fn finish(
        self,
        symbols: &mut Symbols,
        mut node_at: impl FnMut(Address) -> Option<Node>,
    ) -> Vec<Class> {
        let arrays = BasicType::PRIMITIVES.map(|(_, _, name)| format!("{name}[]"));
        let stand_ins = ["java.lang.Class", "<missing class>"]
            .into_iter()
            .chain(arrays.iter().map(String::as_str));
        let mut classes: Vec<Class> =
            stand_ins.zip(0..).map(|(name, id)| blank_class(ClassId(id), name.into())).collect();
        for (position, dump) in self.dumps.into_iter().enumerate() {
            let (serial, name) = symbols.loaded.get(&dump.id).copied().unwrap_or_default();
            let mut class = blank_class(class_id(position), symbols.class_name(name));
            (class.serial, class.object, class.loader) =
                (serial, node_at(dump.id), node_at(dump.loader));
            let statics = dump.statics.iter();
            class.statics = statics
                .map(|&(name, ty, bits)| Static { name: symbols.name(name), ty, bits })
                .collect();
            if let Some(layout) = self.layouts.get(&dump.id) {
                class.superclass = self.layouts.get(&dump.superclass).map(|parent| parent.class);
                class.slots = layout.offsets.len() as u32;
                class.fields = dump
                    .fields
                    .iter()
                    .map(|&(name, ty)| Field { name: symbols.name(name), ty })
                    .collect();
            }
            classes.push(class);
        }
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
