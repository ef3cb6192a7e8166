//! Every class loader in a heap, with its classes and what its container says of it.

use super::containers::Containers;
use super::locations::{code_source, url_path};
use super::{Lifecycle, Role, Roles};
use crate::graph::Node;
use crate::heap::{Class, Heap, Object};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

pub(super) const CLASS_LOADER: &str = "java.lang.ClassLoader";

pub struct Loader<'h> {
    pub object: Object<'h>,
    /// The loader's own class.
    pub class: &'h Class,
    pub parent: Option<usize>,
    /// What `getName()` returns, from JDK 9.
    pub name: Option<String>,
    /// The classes that it defined, oldest first.
    pub classes: Vec<&'h Class>,
    pub lifecycle: Lifecycle,
}

/// Loaders are known by their position here.
pub struct Loaders<'h> {
    pub all: Vec<Loader<'h>>,
    positions: FxHashMap<Node, usize>,
}

impl<'h> Loaders<'h> {
    pub fn new(heap: &'h Heap, roles: &Roles<'h>) -> Loaders<'h> {
        let nodes = heap.instances(|class| roles.of_class(class.id) == Role::Loader);
        let positions: FxHashMap<Node, usize> = nodes.iter().copied().zip(0..).collect();
        let containers = Containers::new(heap, roles);
        let read = |&node: &Node| {
            let object = heap.object(node);
            Loader {
                object,
                class: object.class(),
                parent: object
                    .get(CLASS_LOADER, "parent")
                    .and_then(|parent| positions.get(&parent.node).copied()),
                name: object.get(CLASS_LOADER, "name").and_then(Object::text),
                classes: Vec::new(),
                lifecycle: containers.lifecycle(object),
            }
        };
        let mut all: Vec<Loader> = nodes.par_iter().map(read).collect();
        for classes in heap.classes().chunk_by(|a, b| a.loader == b.loader) {
            if let Some(&position) = classes[0].loader.and_then(|loader| positions.get(&loader)) {
                all[position].classes.extend(classes);
            }
        }
        all.par_iter_mut()
            .for_each(|loader| loader.classes.sort_by_key(|class| std::cmp::Reverse(class.serial)));
        Loaders { all, positions }
    }

    pub fn position(&self, node: Node) -> Option<usize> {
        self.positions.get(&node).copied()
    }
}

impl<'h> Loader<'h> {
    /// The classes that came from class files, oldest first.
    pub fn named_classes(&self) -> impl DoubleEndedIterator<Item = &'h Class> {
        self.classes.iter().copied().filter(|class| !class.is_array() && !class.is_hidden())
    }

    /// Lower is newer: HotSpot lists the classes of its newest loader first.
    pub fn age(&self) -> Option<u32> {
        self.named_classes().next_back().map(|class| class.serial)
    }

    /// What the JVM calls it in messages, from JDK 11: `'shop' @515f550a`.
    pub fn name_and_id(&self) -> Option<String> {
        self.object.get(CLASS_LOADER, "nameAndId")?.text()
    }

    /// The path that its first class came from.
    pub fn first_source(&self) -> Option<String> {
        code_source(self.object.heap.object(self.named_classes().next()?.object?))
    }

    /// The paths of a `URLClassLoader`'s URLs.
    pub fn search_path(&self, roles: &Roles<'h>) -> Vec<String> {
        let urls = self.object.field("ucp").and_then(|class_path| class_path.field("path"));
        urls.into_iter().flat_map(|urls| roles.members(urls)).filter_map(url_path).collect()
    }
}
