//! Single references, and the ones among them that a path can start from.

use super::context::Context;
use crate::graph::{Entry, Form, Node, Slot};
use crate::heap::{Class, ClassId, Hold, Object, Strength};
use crate::java::{Role, THREAD, THREAD_LOCAL_ENTRY};

pub const CLASS_VALUE_ENTRY: &str = "java.lang.ClassValue$Entry";
pub const REFERENCE: &str = "java.lang.ref.Reference";
/// An array's elements are not told apart: finding one means reading all before it.
const ANY_ELEMENT: Slot = Slot(0);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Source {
    /// A position in the heap's roots.
    Root(u32),
    Field(Node, Slot),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Link {
    pub source: Source,
    pub to: Node,
}

impl Link {
    pub fn from(self) -> Option<Node> {
        match self.source {
            Source::Root(_) => None,
            Source::Field(from, _) => Some(from),
        }
    }
}

/// Why a link needs no more explanation: its holder is known by name and is there to stay.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Anchor {
    /// A static field or other link out of this class.
    Class(ClassId),
    ThreadLocal(Node),
    ClassValue,
    /// A field of this class loader.
    Loader(Node),
    /// A field or a frame of this running thread, or the thread's own root.
    Thread(Node),
    /// A root that belongs to no thread.
    Native(Hold),
}

/// Whether [`Context::anchor`] has to look at the links out of this class's objects.
pub fn may_anchor(class: &Class, role: Role) -> bool {
    matches!(role, Role::Mirror | Role::Loader | Role::Thread)
        || [CLASS_VALUE_ENTRY, THREAD_LOCAL_ENTRY].contains(&&*class.name)
}

impl<'h> Context<'h> {
    /// Calls `visit` with each strong link to `node`, and each soft one if `soft` is set.
    #[inline]
    pub fn incoming(&self, node: Node, soft: bool, mut visit: impl FnMut(Link)) {
        self.roots_of(node).for_each(|root| visit(Link { source: Source::Root(root), to: node }));
        for &from in self.referrers(node) {
            self.links_between(from, node, soft, &mut visit);
        }
    }

    #[inline]
    pub fn links_between(&self, from: Node, to: Node, soft: bool, mut visit: impl FnMut(Link)) {
        let entry = self.heap.graph.entry(from);
        if is_array(&entry) {
            return visit(Link { source: Source::Field(from, ANY_ELEMENT), to });
        }
        // A loader has an edge to each of its classes, too many to go through for each one.
        if self.roles.of_class(ClassId(entry.tag)) == Role::Loader
            && self
                .heap
                .mirrored(to)
                .is_some_and(|class| class.loader == Some(from) && !class.unloads_alone)
        {
            return visit(Link { source: Source::Field(from, Slot::EXTRA), to });
        }
        self.outgoing(&entry, soft, |link| {
            if link.to == to {
                visit(link);
            }
        });
    }

    /// The first strong link from one object to another.
    pub fn link_between(&self, from: Node, to: Node) -> Option<Link> {
        self.first_link(from, to, false)
    }

    pub fn first_link(&self, from: Node, to: Node, soft: bool) -> Option<Link> {
        let mut first = None;
        self.links_between(from, to, soft, |link| _ = first.get_or_insert(link));
        first
    }

    #[inline(always)]
    pub fn outgoing(&self, entry: &Entry, soft: bool, mut visit: impl FnMut(Link)) {
        let is_array = is_array(entry);
        let link = |slot, to| Link { source: Source::Field(entry.node, slot), to };
        self.heap.graph.strong_edges(
            entry,
            #[inline(always)]
            |slot, to| visit(link(if is_array { ANY_ELEMENT } else { slot }, to)),
        );
        if soft && let Some((slot, referent)) = self.referent(entry, Strength::Soft) {
            visit(link(slot, referent));
        }
    }

    /// The referent, if the object is a reference of that strength.
    #[inline]
    pub fn referent(&self, entry: &Entry, strength: Strength) -> Option<(Slot, Node)> {
        let class = self.heap.class(ClassId(entry.tag));
        if class.strength != Some(strength) {
            return None;
        }
        let slot = self
            .heap
            .lineage(class)
            .find(|class| *class.name == *REFERENCE)?
            .slot_of("referent")?;
        Some((slot, entry.slot(slot)?))
    }

    #[inline]
    pub fn anchor(&self, link: Link) -> Option<Anchor> {
        let (from, slot) = match link.source {
            Source::Field(from, slot) => (self.heap.object(from), slot),
            Source::Root(root) => {
                let root = self.heap.roots[root as usize];
                let thread = root.stack.map(|stack| self.heap.stacks[stack as usize].thread);
                return Some(thread.map_or(Anchor::Native(root.hold), Anchor::Thread));
            }
        };
        let class = from.class();
        match self.roles.of_class(class.id) {
            _ if !self.may_anchor(class.id) => None,
            Role::Mirror => from
                .mirrored()
                .filter(|class| !class.unloads_alone)
                .map(|class| Anchor::Class(class.id)),
            Role::Loader => Some(Anchor::Loader(from.node)),
            Role::Thread => self.threads.is_running(from.node).then_some(Anchor::Thread(from.node)),
            _ if *class.name == *CLASS_VALUE_ENTRY => {
                (class.slot_of("value") == Some(slot)).then_some(Anchor::ClassValue)
            }
            _ if *class.name == *THREAD_LOCAL_ENTRY && class.slot_of("value") == Some(slot) => {
                let (thread, _) = self.thread_of_local(from)?;
                self.threads.is_running(thread).then_some(Anchor::ThreadLocal(thread))
            }
            _ => None,
        }
    }

    /// The thread whose map has this entry, and the name of the field that holds the map.
    pub fn thread_of_local(&self, entry: Object<'h>) -> Option<(Node, &'static str)> {
        let holders =
            |object: Object| self.referrers(object.node).iter().map(|&node| self.heap.object(node));
        let tables = holders(entry).filter(|table| table.class().is_array());
        let maps =
            tables.flat_map(holders).filter(|map| self.roles.of(map.node) == Role::Collection);
        maps.flat_map(|map| holders(map).map(move |thread| (thread, map.node))).find_map(
            |(thread, map)| {
                let holds_map =
                    |field: &&str| thread.get(THREAD, field).is_some_and(|held| held.node == map);
                Some((
                    thread.node,
                    ["threadLocals", "inheritableThreadLocals"].into_iter().find(holds_map)?,
                ))
            },
        )
    }

    /// The declaring class and name of the field that a link is, static or not.
    pub fn field_of(&self, link: Link) -> Option<(&'h Class, &'h str)> {
        let Source::Field(from, slot) = link.source else { return None };
        let from = self.heap.object(from);
        match from.mirrored() {
            Some(class) => class
                .static_references()
                .find(|field| field.0 == slot)
                .map(|field| (class, field.1)),
            None => from.field_in(slot),
        }
    }

    /// Whether the link is inside the JDK's own code or inside a collection.
    pub fn is_jdk_link(&self, link: Link) -> bool {
        link.from().map(|from| self.heap.object(from)).is_none_or(|from| {
            let declarer = self.field_of(link).map(|field| field.0).or(from.mirrored());
            self.roles.of(from.node).is_container()
                || self.roles.is_jdk(declarer.unwrap_or(from.class()))
        })
    }
}

#[inline]
fn is_array(entry: &Entry) -> bool {
    entry.form == Form::List && entry.tag != ClassId::MIRROR.0
}
