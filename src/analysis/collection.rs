//! Whether a full collection came right before the dump. The file has no flag for it, and it
//! decides what a stale loader with no path is: garbage, or held by something invisible.

use super::context::Context;
use crate::heap::Class;
use serde::{Deserialize, Serialize};

/// With this many dead temporaries, no collection came just before. A live dump has none.
const CLEARLY_UNCOLLECTED: usize = 10;
/// Other threads run on between an `OutOfMemoryError`'s collection and its dump.
const MOST_AFTER_OUT_OF_MEMORY: usize = 10_000;

/// What came before a dump.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum Collection {
    /// A full collection, so every object in the dump was held by something.
    Full,
    /// No collection, so the dump holds garbage.
    None,
    /// The dump does not show which.
    Unclear,
}

impl Collection {
    pub(super) fn before(cx: &Context) -> Collection {
        let heap = cx.heap;
        let is_dead =
            |&node: &_| cx.referrers(node).is_empty() && cx.roots_of(node).next().is_none();
        let temporaries = heap.instances(is_temporary).into_iter();
        let dead = temporaries.filter(is_dead).take(MOST_AFTER_OUT_OF_MEMORY).count();
        let ran_out_of_memory = heap.stacks.iter().any(|stack| stack.ran_out_of_memory(heap));
        match dead {
            _ if heap.facts.damage.is_some() => Collection::Unclear,
            _ if heap.facts.follows_collection => Collection::Full,
            ..MOST_AFTER_OUT_OF_MEMORY if ran_out_of_memory => Collection::Full,
            // ZGC and Shenandoah leave garbage out of any dump, yet keep dead loaders in it.
            _ if heap.facts.in_traversal_order || ran_out_of_memory => Collection::Unclear,
            0 => Collection::Full,
            1..CLEARLY_UNCOLLECTED => Collection::Unclear,
            // The variables of a virtual thread with no stack look dead too.
            _ if cx.threads.without_stacks > 0 => Collection::Unclear,
            _ => Collection::None,
        }
    }
}

/// Objects that are made all the time and that nothing invisible keeps.
fn is_temporary(class: &Class) -> bool {
    let name = &*class.name;
    let is_iterator =
        name.starts_with("java.util.") && (name.ends_with("Iterator") || name.ends_with("$Itr"));
    is_iterator || matches!(name, "java.lang.StringBuilder" | "java.lang.StringBuffer")
}
