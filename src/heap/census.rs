//! Instances and shallow bytes of each class, from a file in one pass or from a loaded heap.

use super::class_table::ClassTable;
use super::pass::{Notes, Pass, Progress};
use super::size::{Sizes, WIDEST_ALIGNMENT};
use super::{Class, ClassId, Heap};
use crate::graph::Node;
use crate::hprof::{
    Address, BasicType, Chunk, Damage, Flaw, HeapRecord, IdSize, ReadError, Source, Walker,
};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use std::sync::Arc;

pub struct Census {
    /// Indexed by [`ClassId`].
    pub classes: Vec<ClassCount>,
    pub damage: Option<Damage>,
    pub dumps: u32,
}

pub struct ClassCount {
    pub name: Arc<str>,
    pub loader: Address,
    /// Higher for a class that was loaded earlier.
    pub serial: u32,
    pub instances: u64,
    pub bytes: u64,
}

/// Alignment is known only at the end, so arrays are counted apart by their length modulo this.
const RESIDUES: usize = WIDEST_ALIGNMENT as usize;

#[derive(Clone, Copy, Default)]
struct Arrays {
    count: u64,
    elements: u64,
}

struct Tally {
    all_bits: u64,
    /// The id and offset of the last object.
    last: Option<(Address, u64)>,
    /// By class and length of data: how many, and where the first is.
    instances: FxHashMap<(Address, u32), (u64, u64)>,
    object_arrays: FxHashMap<(Address, u8), (Arrays, u64)>,
    primitive_arrays: Vec<[Arrays; RESIDUES]>,
}

impl Arrays {
    #[inline(always)]
    fn add(&mut self, count: u64, elements: u64) {
        *self = Arrays { count: self.count + count, elements: self.elements + elements };
    }
}

impl Tally {
    fn new() -> Tally {
        let primitive_arrays = vec![[Arrays::default(); RESIDUES]; BasicType::PRIMITIVES.len()];
        let (instances, object_arrays) = Default::default();
        Tally { all_bits: 0, last: None, instances, object_arrays, primitive_arrays }
    }

    #[inline(always)]
    fn of(chunk: Chunk, ids: IdSize) -> (Tally, Notes) {
        let (mut tally, mut notes) = (Tally::new(), Notes::default());
        notes.damage = Walker::new(chunk, ids).for_each(
            #[inline(always)]
            |offset, record| {
                if let Some(id) = record.object() {
                    (tally.all_bits, tally.last) = (tally.all_bits | id.0, Some((id, offset)));
                }
                match record {
                    HeapRecord::Instance { class, data, .. } => {
                        tally
                            .instances
                            .entry((class, data.len() as u32))
                            .or_insert((0, offset))
                            .0 += 1;
                    }
                    HeapRecord::ObjectArray { class, elements, .. } => {
                        let len = (elements.len() / ids.bytes()) as u64;
                        let arrays = tally.object_arrays.entry((class, len as u8));
                        arrays.or_insert((Arrays::default(), offset)).0.add(1, len);
                    }
                    HeapRecord::PrimitiveArray { ty, len, .. } => {
                        let of_type =
                            &mut tally.primitive_arrays[ty as usize - BasicType::Boolean as usize];
                        of_type[len as usize % RESIDUES].add(1, len.into());
                    }
                    HeapRecord::Class(class) => notes.classes.push(*class),
                    HeapRecord::Root(root) if notes.roots.is_empty() => notes.roots.push(root),
                    HeapRecord::Root(_) | HeapRecord::Ignored => {}
                }
            },
        );
        (tally, notes)
    }

    fn add(&mut self, part: Tally) {
        self.all_bits |= part.all_bits;
        for (key, (count, offset)) in part.instances {
            self.instances.entry(key).or_insert((0, offset)).0 += count;
        }
        for (key, (more, offset)) in part.object_arrays {
            let sum = self.object_arrays.entry(key).or_insert((Arrays::default(), offset));
            sum.0.add(more.count, more.elements);
        }
        let sums = self.primitive_arrays.as_flattened_mut().iter_mut();
        sums.zip(part.primitive_arrays.as_flattened())
            .for_each(|(sum, more)| sum.add(more.count, more.elements));
    }
}

impl Census {
    pub(super) fn read(source: &Source, progress: Progress) -> Result<Census, ReadError> {
        // With the id size a constant, the hot loop has no branch on it.
        let count = |(): &mut (), chunk: Chunk, table: &ClassTable| match table.ids {
            IdSize::Four => Tally::of(chunk, IdSize::Four),
            IdSize::Eight => Tally::of(chunk, IdSize::Eight),
        };
        let (mut tally, mut lasts, mut misfit) = (Tally::new(), FxHashSet::default(), None);
        let Pass { symbols, table, damage, dumps, .. } =
            Pass::run(source, progress, count, |part| {
                // No id is kept for an object, but a part of the file that came twice still shows.
                if let Some((_, offset)) = part.last.filter(|last| !lasts.insert(last.0)) {
                    Flaw::DuplicateId.at(offset).note(&mut misfit);
                }
                tally.add(part);
                Ok(())
            })?;

        let mut class_at = |address, data_len: Option<u32>, offset| {
            let flaw = match table.layout(address) {
                Some(layout) if data_len.is_none_or(|len| len as usize == layout.data_len) => {
                    return layout.class;
                }
                Some(_) => Flaw::WrongSize,
                None => Flaw::MissingClass,
            };
            flaw.at(offset).note(&mut misfit);
            ClassId::MISSING
        };
        let instances: Vec<(ClassId, u64)> = (tally.instances.into_iter())
            .map(|((class, len), (count, offset))| (class_at(class, Some(len), offset), count))
            .collect();
        let mut arrays: Vec<(ClassId, u64, Arrays)> = (tally.object_arrays.into_iter())
            .map(|((class, residue), (all, offset))| {
                (class_at(class, None, offset), residue.into(), all)
            })
            .collect();
        for (by_residue, (ty, ..)) in tally.primitive_arrays.into_iter().zip(BasicType::PRIMITIVES)
        {
            arrays.extend(
                (0..).zip(by_residue).map(|(at, all)| (ClassId::primitive_array(ty), at, all)),
            );
        }

        // There is no graph, so a node here is a place in this list.
        let mut addresses: Vec<Address> = table.addresses().filter(|it| it.0 != 0).collect();
        addresses.par_sort_unstable();
        addresses.dedup();
        let classes = table
            .finish(&symbols, |address| Some(Node(addresses.binary_search(&address).ok()? as u32)));
        let sizes = Sizes::new(&classes, source.header().ids, tally.all_bits);
        let mut counts = blank(&classes, |loader| addresses[loader.index()]);
        let mut add = |class: ClassId, instances, bytes| {
            counts[class.index()].instances += instances;
            counts[class.index()].bytes += bytes;
        };
        instances
            .into_iter()
            .for_each(|(class, count)| add(class, count, count * sizes.instance(class)));
        for (class, residue, Arrays { count, elements }) in arrays {
            let beyond_residue = (elements - count * residue) * sizes.element(class);
            add(class, count, count * sizes.array(class, residue) + beyond_residue);
        }
        let mirrors = classes.iter().filter(|class| class.object.is_some()).count();
        add(ClassId::MIRROR, mirrors as u64, sizes.all_mirrors());
        Ok(Census { classes: counts, damage: damage.or(misfit), dumps })
    }

    pub fn of(heap: &Heap) -> Census {
        let loaders: FxHashSet<Node> =
            heap.classes.iter().filter_map(|class| class.loader).collect();
        let loaders: FxHashMap<Node, Address> =
            loaders.into_par_iter().map(|node| (node, heap.object(node).address())).collect();
        let mut classes = blank(&heap.classes, |loader| loaders[&loader]);
        let nodes = (0..heap.graph.len() as u32).into_par_iter().map(Node);
        for (class, sum) in classes.iter_mut().zip(heap.sum_by_class(nodes)) {
            (class.instances, class.bytes) = sum;
        }
        Census { classes, damage: heap.facts.damage.clone(), dumps: heap.facts.dumps }
    }
}

impl Heap {
    /// The number and the shallow bytes of these objects, by [`ClassId`].
    pub(crate) fn sum_by_class(
        &self,
        nodes: impl ParallelIterator<Item = Node>,
    ) -> Vec<(u64, u64)> {
        let add = |sum: &mut (u64, u64), more: (u64, u64)| *sum = (sum.0 + more.0, sum.1 + more.1);
        let blank = || vec![(0, 0); self.classes.len()];
        let parts = nodes.fold(blank, |mut sums, node| {
            let entry = self.graph.entry(node);
            add(&mut sums[entry.tag as usize], (1, self.shallow_size(&entry)));
            sums
        });
        let sums = parts.reduce_with(|mut sums, part| {
            sums.iter_mut().zip(part).for_each(|(sum, more)| add(sum, more));
            sums
        });
        sums.unwrap_or_else(blank)
    }
}

fn blank(classes: &[Class], address: impl Fn(Node) -> Address) -> Vec<ClassCount> {
    let blank = |class: &Class| ClassCount {
        name: class.name.clone(),
        loader: class.loader.map_or(Address(0), &address),
        serial: class.serial,
        instances: 0,
        bytes: 0,
    };
    classes.iter().map(blank).collect()
}
