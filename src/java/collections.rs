//! The contents of collections, found by role and not by each one's layout.

use super::Roles;
use crate::graph::{Form, Slot};
use crate::heap::Object;
use rustc_hash::FxHashSet;

/// A node inside a map that holds one key and its value.
#[derive(Clone, Copy)]
pub struct MapEntry<'h> {
    pub node: Object<'h>,
    pub key_slot: Slot,
    pub value_slot: Slot,
}

impl<'h> MapEntry<'h> {
    pub fn of(node: Object<'h>) -> Option<MapEntry<'h>> {
        let slot =
            |names: &[&str]| names.iter().find_map(|name| node.declarer(name)?.slot_of(name));
        let value_slot = slot(&["value", "val", "valueReference"])?;
        Some(MapEntry { node, key_slot: slot(&["key", "referent"])?, value_slot })
    }

    pub fn key(self) -> Option<Object<'h>> {
        self.node.slot(self.key_slot)
    }

    pub fn value(self) -> Option<Object<'h>> {
        self.node.slot(self.value_slot)
    }
}

impl<'h> Roles<'h> {
    /// A collection's inner nodes and what they hold strongly. Lists come in their order.
    fn contents(&self, collection: Object<'h>) -> impl Iterator<Item = Object<'h>> {
        let (heap, mut seen) = (collection.heap, FxHashSet::default());
        let mut waiting = vec![collection.node];
        std::iter::from_fn(move || {
            let object = heap.object(waiting.pop()?);
            if self.of(object.node).is_container() {
                let first = waiting.len();
                heap.graph.strong_edges(&object.entry(), |slot, target| {
                    waiting.extend((slot != Slot::TYPE && seen.insert(target)).then_some(target));
                });
                waiting[first..].reverse();
            }
            Some(object)
        })
    }

    pub(super) fn members(&self, collection: Object<'h>) -> impl Iterator<Item = Object<'h>> {
        self.contents(collection).filter(|object| !self.of(object.node).is_container())
    }

    /// Whether a collection holds nothing but its own parts and locks.
    pub fn is_empty(&self, collection: Object<'h>) -> bool {
        let is_own_part = |member: Object| {
            let name = &*member.class().name;
            self.of(member.node).is_container()
                && member.entry().form != Form::Blob
                && member.class().strength.is_none()
                || name.starts_with("java.util.concurrent.locks.")
                || name == "java.lang.ref.ReferenceQueue"
        };
        let counter = ["size", "count", "elementCount", "baseCount"]
            .into_iter()
            .find(|name| collection.declarer(name).is_some());
        // Nulls and other collections are contents too, which only a counter shows.
        self.contents(collection).all(is_own_part)
            && counter
                .is_none_or(|name| collection.field_number(name).is_none_or(|count| count == 0))
    }

    pub(super) fn map_entries(&self, map: Object<'h>) -> impl Iterator<Item = MapEntry<'h>> {
        self.contents(map)
            .filter(|object| self.of(object.node).is_container())
            .filter_map(MapEntry::of)
    }
}
