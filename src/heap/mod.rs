//! A heap dump as a graph of objects, classes and roots.
//!
//! Objects are numbered in file order. References live in the graph; numbers and text stay in the
//! file and are read on demand. A class is identified by its [`ClassId`], never by its name.

pub mod builder;
mod census;
mod class;
mod class_table;
mod draft;
mod implicit;
mod index;
mod load;
mod memory;
mod object;
mod open;
mod pass;
mod roots;
mod size;
mod store;
mod symbols;
#[cfg(test)]
mod tests;
mod unseen;

pub use census::{Census, ClassCount};
pub use class::{Class, ClassId, Strength};
pub use memory::{Budget, LEAKS_PER_OBJECT, with_later};
pub use object::Object;
pub use open::DumpFile;
pub use pass::{Progress, Stage};
pub use roots::{Frame, Hold, Root, Stack};

use crate::graph::{Entry, Graph, Node};
use crate::hprof::{Address, Chunk, Damage, Header, HeapRecord, ReadError};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

/// A heap dump, loaded and ready to analyse.
pub struct Heap {
    pub(crate) graph: Graph,
    pub(crate) roots: Vec<Root>,
    pub(crate) stacks: Vec<Stack>,
    pub(crate) facts: Facts,
    classes: Vec<Class>,
    class_by_object: FxHashMap<Node, ClassId>,
    sizes: size::Sizes,
    store: store::Store,
}

/// What is known about the dump as a whole.
pub struct Facts {
    pub header: Header,
    pub damage: Option<Damage>,
    /// Heap dumps in the file.
    pub dumps: u32,
    /// Objects come in the order of a traversal, not of their addresses: ZGC and Shenandoah.
    pub in_traversal_order: bool,
    pub java_version: Option<String>,
    /// leakpin took this dump itself, right after a full collection.
    pub follows_collection: bool,
    /// Arrays were zeroed or overwritten before the dump was shared.
    pub is_redacted: bool,
    is_big_endian: bool,
}

impl Facts {
    pub fn java_release(&self) -> Option<u32> {
        release_of(self.java_version.as_deref()?)
    }
}

/// The feature release: 8 for `1.8.0_472`, 17 for `17.0.15`.
pub fn release_of(version: &str) -> Option<u32> {
    version
        .strip_prefix("1.")
        .unwrap_or(version)
        .split(|c: char| !c.is_ascii_digit())
        .next()?
        .parse()
        .ok()
}

impl Heap {
    pub(crate) fn object(&self, node: Node) -> Object<'_> {
        Object { heap: self, node }
    }

    pub(crate) fn class(&self, id: ClassId) -> &Class {
        &self.classes[id.index()]
    }

    /// Every class, indexed as the graph's tags are.
    pub(crate) fn classes(&self) -> &[Class] {
        &self.classes
    }

    /// The class that a `Class` object stands for.
    pub(crate) fn mirrored(&self, node: Node) -> Option<&Class> {
        self.class_by_object.get(&node).map(|&id| self.class(id))
    }

    /// A class and its superclasses, nearest first.
    pub(crate) fn lineage<'a>(&'a self, class: &'a Class) -> impl Iterator<Item = &'a Class> {
        class.lineage(&self.classes)
    }

    pub(crate) fn extends(&self, class: &Class, ancestor: &str) -> bool {
        self.lineage(class).any(|class| *class.name == *ancestor)
    }

    pub(crate) fn boot_class(&self, name: &str) -> Option<&Class> {
        class::boot_class(&self.classes, name)
    }

    /// The instances of the classes that `wanted` picks, in file order. Sweeps the whole heap.
    pub(crate) fn instances(&self, wanted: impl Fn(&Class) -> bool + Sync) -> Vec<Node> {
        self.graph.find(&self.classes.par_iter().map(&wanted).collect::<Vec<_>>())
    }

    /// The bytes that an object took in the JVM, by itself.
    #[inline]
    pub(crate) fn shallow_size(&self, entry: &Entry) -> u64 {
        self.sizes.of(entry)
    }

    /// The object with this id. Reads the whole file again.
    pub(crate) fn find(&self, id: Address) -> Option<Node> {
        self.sweep(|node, record, _| (record.object() == Some(id)).then_some(node)).pop()
    }

    /// What `read` makes of each object's record, given with its chunk, in file order.
    pub(crate) fn sweep<T: Send>(
        &self,
        read: impl Fn(Node, HeapRecord, &Chunk) -> Option<T> + Sync,
    ) -> Vec<T> {
        self.store.sweep(read)
    }

    /// Fails if any read since loading did, since an answer may then be missing.
    pub(crate) fn check_reads(&self) -> Result<(), ReadError> {
        self.store.take_failure().map_or(Ok(()), Err)
    }
}
