//! The system properties that the JVM started with. They may hold secrets, so a value is read only
//! for a key that is asked for.

use super::Roles;
use crate::heap::Heap;
use std::collections::BTreeMap;

pub fn system_properties<'h>(
    heap: &'h Heap,
    roles: &Roles<'h>,
    wanted: impl Fn(&str) -> bool,
) -> BTreeMap<String, String> {
    let saved = |class| heap.object(heap.boot_class(class)?.object?).static_field("savedProps");
    let entries = ["jdk.internal.misc.VM", "sun.misc.VM"]
        .into_iter()
        .filter_map(saved)
        .flat_map(|map| roles.map_entries(map));
    let property = |entry: super::MapEntry| {
        let key = entry.key()?.text().filter(|key| wanted(key))?;
        Some((key, entry.value()?.text()?))
    };
    entries.filter_map(property).collect()
}
