//! The system properties that the JVM started with. They may hold secrets, so a value is read only
//! for a key that is asked for.

use super::Roles;
use crate::heap::{Heap, Object};
use itertools::Itertools;
use std::collections::BTreeMap;

pub fn system_properties<'h>(
    heap: &'h Heap,
    roles: &Roles<'h>,
    wanted: impl Fn(&str) -> bool,
) -> BTreeMap<String, String> {
    let saved = |class| heap.object(heap.boot_class(class)?.object?).static_field("savedProps");
    let pairs = |map: Object<'h>| -> Vec<(Option<Object<'h>>, Option<Object<'h>>)> {
        // JDK 11's map has no entries: keys and values take turns in one array.
        match map.get("java.util.ImmutableCollections$MapN", "table") {
            Some(table) => {
                table.entry().slots().map(|it| Some(heap.object(it?))).tuples().collect()
            }
            None => roles.map_entries(map).map(|entry| (entry.key(), entry.value())).collect(),
        }
    };
    let pairs =
        ["jdk.internal.misc.VM", "sun.misc.VM"].into_iter().filter_map(saved).flat_map(pairs);
    pairs
        .filter_map(|(key, value)| Some((key?.text().filter(|key| wanted(key))?, value?.text()?)))
        .collect()
}
