//! Holders that a dump leaves only traces of. A `Class` object's own fields are never dumped, so
//! its `ClassValue` entries are there with nothing pointing at them; and nothing says whether a
//! hidden class is tied to its loader.

use super::{Evidence, Path, RawPin, is_instance};
use crate::analysis::context::Context;
use crate::analysis::link::{CLASS_VALUE_ENTRY, REFERENCE};
use crate::analysis::reach::Reach;
use crate::analysis::territory::Territories;
use crate::causes::Mechanism;
use crate::graph::Node;
use crate::heap::Object;

/// Objects that no root reaches and that may be held all the same.
pub fn suspects(cx: &Context, reach: &Reach) -> Vec<Node> {
    let heap = cx.heap;
    let owners_are_dumped = heap
        .boot_class("java.lang.ClassValue$ClassValueMap")
        .is_some_and(|map| map.slot_of("type").is_some());
    // The JDK's own ClassValues describe the class that they are attached to, and hold no other.
    let is_foreign = |&entry: &Node| {
        class_value_of(heap.object(entry)).is_none_or(|value| !cx.roles.is_jdk(value.class()))
    };
    let entries = heap
        .instances(|class| !owners_are_dumped && *class.name == *CLASS_VALUE_ENTRY)
        .into_iter()
        .filter(is_foreign);
    let of_live_loaders = heap
        .classes()
        .iter()
        .filter(|class| class.loader.is_some_and(|loader| reach.outside.contains(loader)));
    let hidden = of_live_loaders
        .filter(|class| class.unloads_alone && !class.is_lambda())
        .filter_map(|class| class.object);
    entries.chain(hidden).filter(|&node| !reach.outside.contains(node)).collect()
}

/// The `ClassValue` that an entry is for, unless it has been collected.
pub fn class_value_of(entry: Object) -> Option<Object> {
    let reference = entry.get(CLASS_VALUE_ENTRY, "version").unwrap_or(entry);
    reference.get(REFERENCE, "referent")?.field("classValue")
}

/// Whether a suspect's pin is more than what a harmless entry would look like. A value that is
/// attached to one of the stale loader's own classes holds nothing, and usually names that class.
pub fn is_likely(cx: &Context, territories: &Territories, pin: &RawPin) -> bool {
    let is_stale = |node| territories.of(&cx.heap.graph.entry(node)).is_some();
    let first = pin.path.links[0];
    let Some(entry) = first.from().filter(|_| pin.mechanism == Mechanism::ClassValue) else {
        return true;
    };
    let value = cx.heap.object(first.to);
    let fields = value.entry().slots().flatten().map(|node| cx.heap.object(node));
    let mut named = fields.map(|field| field.get(REFERENCE, "referent").unwrap_or(field));
    let names_stale_class = value.mirrored().is_none()
        && named.any(|field| field.mirrored().is_some() && is_stale(field.node));
    let is_of_app =
        class_value_of(cx.heap.object(entry)).is_some_and(|class_value| is_stale(class_value.node));
    !names_stale_class
        && (is_of_app || pin.path.target().is_some_and(|target| is_instance(cx, target)))
}

pub fn unexplained() -> RawPin {
    RawPin::new(Mechanism::Unexplained, Evidence::Unexplained, Path::default(), Vec::new())
}
