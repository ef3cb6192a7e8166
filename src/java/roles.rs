//! The part that each class plays on a path: plumbing to look through, or something with a name.

use crate::graph::Node;
use crate::heap::{Class, ClassId, Heap};
use rayon::prelude::*;
use rustc_hash::FxHashSet;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// An object with fields that mean something to its author.
    Plain,
    /// A map, list, set or queue.
    Collection,
    /// An array, or a node inside a collection.
    Internal,
    /// Holds one value, as an `AtomicReference` does.
    Cell,
    /// A JDK value that nobody takes apart: an exception, a `Method`, a method handle.
    Value,
    /// A `Class` object.
    Mirror,
    Loader,
    Thread,
}

impl Role {
    pub fn is_container(self) -> bool {
        self.is_collection() || self == Role::Cell
    }

    pub fn is_collection(self) -> bool {
        matches!(self, Role::Collection | Role::Internal)
    }
}

/// Dumps list no interfaces, so collections are known by their superclasses.
const COLLECTIONS: [&str; 18] = [
    "java.util.AbstractMap",
    "java.util.AbstractCollection",
    "java.util.Dictionary",
    "java.util.Collections$UnmodifiableCollection",
    "java.util.Collections$UnmodifiableMap",
    "java.util.Collections$SynchronizedCollection",
    "java.util.Collections$SynchronizedMap",
    "java.util.Collections$CheckedCollection",
    "java.util.Collections$CheckedMap",
    "java.util.concurrent.ConcurrentHashMap$CollectionView",
    "java.util.concurrent.CopyOnWriteArrayList",
    "java.lang.ThreadLocal$ThreadLocalMap",
    "jdk.internal.util.ReferencedKeyMap",
    "jdk.internal.util.ReferencedKeySet",
    "com.google.common.collect.ImmutableMap",
    "com.google.common.collect.AbstractMultimap",
    "com.google.common.cache.LocalCache$LocalManualCache",
    "com.github.benmanes.caffeine.cache.BoundedLocalCache$BoundedLocalManualCache",
];
const CELL: &str = "java.util.concurrent.atomic.AtomicReference";
/// By how their names begin.
const VALUES: &[&str] = &[
    "java.lang.Module",
    "java.lang.NamedPackage",
    "java.util.Optional",
    "java.lang.reflect.",
    "java.lang.invoke.",
    "sun.reflect.",
    "jdk.internal.reflect.",
    "java.security.AccessControlContext",
    "java.security.ProtectionDomain",
    "java.io.ObjectStreamClass",
    "java.io.ObjectStreamField",
];
const PLATFORM_LOADERS: [&str; 2] =
    ["jdk.internal.loader.ClassLoaders$PlatformClassLoader", "sun.misc.Launcher$ExtClassLoader"];

pub struct Roles<'h> {
    heap: &'h Heap,
    roles: Vec<Role>,
    platform_loaders: FxHashSet<Node>,
}

impl<'h> Roles<'h> {
    pub fn new(heap: &'h Heap) -> Roles<'h> {
        let classes = heap.classes();
        let own: Vec<Option<Role>> = classes.par_iter().map(own_role).collect();
        let inherited = |class: &Class| {
            // A loader in a package of values is a loader all the same.
            heap.lineage(class)
                .filter_map(|class| own[class.id.index()])
                .min_by_key(|&role| role == Role::Value)
        };
        let collections: FxHashSet<(Option<Node>, &str)> = classes
            .par_iter()
            .filter(|class| inherited(class) == Some(Role::Collection))
            .map(|class| (class.loader, &*class.name))
            .collect();
        let is_nested_in_collection = |class: &Class| {
            let outer = class.name.rsplit_once('$').map(|(outer, _)| outer);
            outer.is_some_and(|outer| collections.contains(&(class.loader, outer)))
        };
        let role = |class: &Class| {
            let nested =
                || heap.lineage(class).any(is_nested_in_collection).then_some(Role::Internal);
            match inherited(class) {
                None => nested().unwrap_or(Role::Plain),
                Some(Role::Cell) => nested().unwrap_or(Role::Cell),
                Some(role) => role,
            }
        };
        let is_platform =
            |&loader: &Node| PLATFORM_LOADERS.contains(&&*heap.object(loader).class().name);
        let runs = classes.par_chunk_by(|a, b| a.loader == b.loader);
        let platform_loaders = runs.filter_map(|run| run[0].loader).filter(is_platform).collect();
        Roles { heap, roles: classes.par_iter().map(role).collect(), platform_loaders }
    }

    #[inline]
    pub fn of_class(&self, class: ClassId) -> Role {
        self.roles[class.index()]
    }

    #[inline]
    pub fn of(&self, node: Node) -> Role {
        self.of_class(ClassId(self.heap.graph.tag(node)))
    }

    pub fn is_jdk(&self, class: &Class) -> bool {
        class.loader.is_none_or(|loader| self.platform_loaders.contains(&loader))
    }
}

/// The role that a class gives itself and its subclasses.
fn own_role(class: &Class) -> Option<Role> {
    let name = &*class.name;
    Some(match name {
        _ if class.id == ClassId::MIRROR => Role::Mirror,
        _ if class.is_array() => Role::Internal,
        "java.util.concurrent.atomic.AtomicReferenceArray" => Role::Internal,
        "java.lang.ClassLoader" => Role::Loader,
        "java.lang.Thread" => Role::Thread,
        "java.lang.Throwable" => Role::Value,
        _ if COLLECTIONS.contains(&name) => Role::Collection,
        CELL => Role::Cell,
        _ if VALUES.iter().any(|prefix| name.starts_with(prefix)) => Role::Value,
        _ => return None,
    })
}
