//! What each field retains, by a name that is the same in another dump.

use super::Explorer;
use super::retention::Above;
use crate::analysis::describe::{names, stable_name};
use crate::analysis::link::{Link, REFERENCE, Source};
use crate::graph::{Entry, Node, Slot};
use crate::heap::ClassId;
use crate::java::{Role, THREAD_LOCAL_ENTRY};
use itertools::Itertools;
use rustc_hash::FxHashMap;

/// How far above a shared object its field is looked for.
const MOST_STEPS_UP: usize = 8;

#[derive(Clone, Default)]
pub struct Held {
    pub bytes: u64,
    /// In how many objects the field retains something.
    pub places: u64,
    /// The field that retains most of those objects.
    pub within: Option<String>,
}

#[derive(Clone, Copy, PartialEq)]
enum Fields {
    /// The JDK's own, or a collection's.
    Unnamed,
    Named,
    Static,
    ThreadLocal,
}

impl Explorer<'_> {
    /// Covers static fields, thread-locals, and the fields of classes that are not the JDK's. An
    /// object that several hold counts for the field on its shortest path.
    pub fn holders(&self) -> FxHashMap<String, Held> {
        let (cx, heap) = (self.cx, self.cx.heap);
        let kinds = heap.classes().iter().map(|class| match cx.roles.of_class(class.id) {
            Role::Mirror => Fields::Static,
            _ if *class.name == *THREAD_LOCAL_ENTRY => Fields::ThreadLocal,
            role if role.is_container() || cx.roles.is_jdk(class) => Fields::Unnamed,
            _ => Fields::Named,
        });
        let kinds = kinds.collect_vec();
        let mut numbers = FxHashMap::<String, u32>::default();
        let mut known = FxHashMap::<(u32, u32, Slot), Option<u32>>::default();
        let mut number = |from: Node, tag: u32, slot: Slot, to: Node| {
            let link = Link { source: Source::Field(from, slot), to };
            let owner = match kinds[tag as usize] {
                Fields::Unnamed => return None,
                Fields::Named => 0,
                Fields::Static => from.0,
                Fields::ThreadLocal => {
                    heap.object(from).get(REFERENCE, "referent").map_or(0, |key| key.node.0)
                }
            };
            *known.entry((tag, owner, slot)).or_insert_with(|| {
                let (class, field) = cx.field_of(link).filter(|field| !field.1.starts_with('<'))?;
                let name = match kinds[tag as usize] {
                    Fields::ThreadLocal => {
                        let key = heap
                            .object(from)
                            .get(REFERENCE, "referent")
                            .filter(|_| field == "value")?;
                        let field = self.describer.owning_field(key);
                        let field =
                            field.map(|(class, name)| format!("{}.{name}", stable_name(class)));
                        format!("thread-local {}", field.unwrap_or_else(|| names::object(key)))
                    }
                    Fields::Named if cx.roles.is_jdk(class) => return None,
                    _ => format!("{}.{field}", stable_name(class)),
                };
                let next = numbers.len() as u32;
                Some(*numbers.entry(name).or_insert(next))
            })
        };
        let is_direct = std::cell::Cell::new(false);
        let key = |above: Option<Above>, entry: &Entry| {
            is_direct.set(true);
            match above {
                Some(Above { node, tag, slot: Some(slot) }) => {
                    return number(node, tag, slot, entry.node);
                }
                Some(above) if cx.roles.of_class(ClassId(above.tag)).is_container() => return None,
                // Whatever uses a class or a loader holds it.
                _ if matches!(
                    cx.roles.of_class(ClassId(entry.tag)),
                    Role::Mirror | Role::Loader
                ) =>
                {
                    return None;
                }
                _ => {}
            }
            let mut to = entry.node;
            for _ in 0..MOST_STEPS_UP {
                let from = self.paths.parent(to)?;
                let tag = heap.graph.entry(from).tag;
                if kinds[tag as usize] != Fields::Unnamed {
                    let Source::Field(_, slot) = cx.link_between(from, to)?.source else {
                        return None;
                    };
                    return number(from, tag, slot, to);
                }
                is_direct.set(false);
                to = from;
            }
            None
        };
        let mut sums = FxHashMap::<(u32, Option<u32>), (u64, u64)>::default();
        self.for_each_outermost(key, |key, within, node| {
            let sum = sums.entry((key, within)).or_default();
            *sum = (sum.0 + self.tree.retained(node), sum.1 + u64::from(is_direct.get()));
        });

        let names = numbers.into_iter().sorted_by_key(|it| it.1).map(|it| it.0).collect_vec();
        let mut holders = FxHashMap::<String, Held>::default();
        for ((key, within), (bytes, places)) in
            sums.into_iter().sorted_by_key(|&(key, sum)| (sum, key))
        {
            let held = holders.entry(names[key as usize].clone()).or_default();
            let within = within.map(|within| names[within as usize].clone());
            *held = Held { bytes: held.bytes + bytes, places: held.places + places, within };
        }
        holders
    }
}
