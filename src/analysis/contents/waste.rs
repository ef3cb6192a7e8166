//! Bytes that a program could do without: equal strings, and collections with nothing in them.

use super::Explorer;
use super::trails::{Crowd, Trails};
use crate::analysis::describe::names;
use crate::graph::{Bitmap, Node};
use crate::hprof::HeapRecord;
use crate::java::Role;
use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use std::cmp::Reverse;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

const STRING: &str = "java.lang.String";
const MOST_LISTED: usize = 20;

/// Reachable bytes that hold nothing new.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Waste {
    /// What sharing equal strings would save in all.
    pub duplicate_string_bytes: u64,
    /// Where the needless copies are, the largest first.
    pub duplicate_strings: Vec<Wasted>,
    /// What empty collections retain in all.
    pub empty_collection_bytes: u64,
    /// Where they are, the largest first.
    pub empty_collections: Vec<Wasted>,
}

/// The wasted objects behind one field.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Wasted {
    /// The field.
    pub holder: String,
    /// How many objects.
    pub instances: u64,
    /// What they retain.
    pub bytes: u64,
    /// The id of one of them.
    pub id: String,
    /// That one's text, if it is a string and values were asked for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub value: Option<String>,
}

impl<'a> Explorer<'a> {
    pub fn waste(&'a self) -> Waste {
        let trails = Trails::new(self);
        let (duplicate_string_bytes, duplicate_strings) =
            self.by_holder(&trails, self.duplicate_strings());
        let (empty_collection_bytes, empty_collections) =
            self.by_holder(&trails, self.empty_collections());
        Waste {
            duplicate_string_bytes,
            duplicate_strings,
            empty_collection_bytes,
            empty_collections,
        }
    }

    /// All but the first of each text.
    fn duplicate_strings(&self) -> Vec<Node> {
        let heap = self.cx.heap;
        let Some((class, slot)) = heap
            .boot_class(STRING)
            .filter(|_| !heap.facts.is_redacted)
            .and_then(|it| Some((it.id, it.slot_of("value")?)))
        else {
            return Vec::new();
        };
        let strings = heap
            .instances(|other| other.id == class)
            .into_par_iter()
            .filter(|&it| self.is_reachable(it));
        let strings: Vec<(Node, Node)> =
            strings.filter_map(|it| Some((it, heap.graph.entry(it).slot(slot)?))).collect();
        let arrays = Bitmap::new(heap.graph.len());
        strings.par_iter().for_each(|string| _ = arrays.insert(string.1));
        let hashes = heap.sweep(|node, record, chunk| {
            let HeapRecord::PrimitiveArray { ty, len, data_offset, .. } = record else {
                return None;
            };
            let start = data_offset.filter(|_| arrays.contains(node))?;
            let bytes = chunk.get(start, u64::from(len) * ty.size(0) as u64)?;
            Some((node, BuildHasherDefault::<DefaultHasher>::default().hash_one(bytes)))
        });
        let hash =
            |array| hashes.binary_search_by_key(&array, |it| it.0).ok().map(|at| hashes[at].1);
        let mut texts: Vec<(u64, Node)> = strings
            .into_par_iter()
            .filter_map(|(string, array)| Some((hash(array)?, string)))
            .collect();
        texts.par_sort_unstable();
        let mut copies = texts
            .chunk_by(|a, b| a.0 == b.0)
            .flat_map(|equal| &equal[1..])
            .map(|it| it.1)
            .collect_vec();
        copies.par_sort_unstable();
        copies
    }

    fn empty_collections(&self) -> Vec<Node> {
        let (heap, roles) = (self.cx.heap, &self.cx.roles);
        let is_empty = |&node: &Node| {
            let is_inner =
                self.paths.parent(node).is_some_and(|parent| roles.of(parent) == Role::Collection);
            self.is_reachable(node) && !is_inner && roles.is_empty(heap.object(node))
        };
        // A subclass may keep anything in fields of its own.
        let collections = heap
            .instances(|class| roles.of_class(class.id) == Role::Collection && roles.is_jdk(class));
        collections.into_par_iter().filter(is_empty).collect()
    }

    fn by_holder(&self, trails: &Trails, nodes: Vec<Node>) -> (u64, Vec<Wasted>) {
        const MOST_TRAILS: usize = 50 * MOST_LISTED;
        let crowds = trails.crowds(&nodes);
        let total = crowds.values().map(|crowd| crowd.bytes).sum();
        let mut fields = FxHashMap::<String, (u64, u64, Node)>::default();
        for Crowd { bytes, count: instances, first: node, .. } in
            crowds.into_values().k_largest(MOST_TRAILS)
        {
            let sum = fields.entry(self.holder(node, names::simple).0).or_insert((0, 0, node));
            (sum.0, sum.1) = (sum.0 + bytes, sum.1 + instances);
        }
        let describe = |(holder, (bytes, instances, node))| Wasted {
            holder,
            instances,
            bytes,
            id: self.id(node),
            value: self.options.values.then(|| self.cx.heap.object(node).text()).flatten(),
        };
        (
            total,
            fields
                .into_iter()
                .k_smallest_by_key(MOST_LISTED, |it| Reverse(it.1))
                .map(describe)
                .collect(),
        )
    }
}
