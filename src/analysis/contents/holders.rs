//! What each field retains, by a name that is the same in another dump.

use super::Explorer;
use super::retention::Above;
use super::trails::{Trail, Trails};
use crate::analysis::describe::names;
use crate::analysis::link::{Link, REFERENCE, Source};
use crate::graph::{Entry, Form, Node, Slot};
use crate::heap::ClassId;
use crate::java::{Role, THREAD_LOCAL_ENTRY};
use itertools::Itertools;
use rustc_hash::FxHashMap;
use std::cell::Cell;

#[derive(Clone, Default)]
pub struct Held {
    pub bytes: u64,
    /// In how many objects the field retains something.
    pub places: u64,
    /// The field that retains most of those objects.
    pub within: Option<String>,
}

/// What a class's fields are to a reader.
#[derive(Clone, Copy, PartialEq)]
enum Fields {
    /// A collection's insides.
    Unnamed,
    /// The JDK's own, which are named only where they hold a collection.
    Jdk,
    Named,
    Static,
    ThreadLocal,
}

/// Numbers the holders as they are met.
struct Keys<'a> {
    explorer: &'a Explorer<'a>,
    /// By class.
    fields: Vec<Fields>,
    trails: Trails<'a>,
    numbers: FxHashMap<String, u32>,
    by_field: FxHashMap<(u32, u32, Slot), Option<u32>>,
    by_trail: FxHashMap<Trail, u32>,
}

impl Keys<'_> {
    fn number(&mut self, name: String) -> u32 {
        let next = self.numbers.len() as u32;
        *self.numbers.entry(name).or_insert(next)
    }

    /// For an object that has no other way in.
    fn of_field(&mut self, from: Node, tag: u32, slot: Slot, to: &Entry) -> Option<u32> {
        let (cx, fields) = (self.explorer.cx, self.fields[tag as usize]);
        let key = || cx.heap.object(from).get(REFERENCE, "referent");
        let is_collection =
            to.form != Form::Blob && cx.roles.of_class(ClassId(to.tag)).is_collection();
        let owner = match fields {
            Fields::Unnamed => return None,
            Fields::Jdk if !is_collection => return None,
            Fields::Jdk | Fields::Named => 0,
            Fields::Static => from.0,
            Fields::ThreadLocal => key().map_or(0, |key| key.node.0),
        };
        if let Some(&known) = self.by_field.get(&(tag, owner, slot)) {
            return known;
        }
        let link = Link { source: Source::Field(from, slot), to: to.node };
        let name = cx.field_of(link).and_then(|(class, field)| match fields {
            Fields::ThreadLocal => {
                (field == "value").then(|| self.explorer.thread_local(key(), names::lasting))
            }
            Fields::Named if cx.roles.is_jdk(class) && !is_collection => None,
            _ => (!field.starts_with('<'))
                .then(|| self.explorer.describer.field(link, names::lasting)),
        });
        let number = name.map(|name| self.number(name));
        self.by_field.insert((tag, owner, slot), number);
        number
    }

    fn of_shared(&mut self, node: Node) -> u32 {
        let trail = self.trails.to(node);
        self.by_trail.get(&trail).copied().unwrap_or_else(|| {
            let number = self.number(self.explorer.holder(node, names::lasting).0);
            self.by_trail.insert(trail, number);
            number
        })
    }
}

impl<'a> Explorer<'a> {
    /// An object that several hold counts for the field on its shortest path.
    pub fn holders(&'a self) -> FxHashMap<String, Held> {
        let roles = &self.cx.roles;
        let fields = self.cx.heap.classes().iter().map(|class| match roles.of_class(class.id) {
            Role::Mirror => Fields::Static,
            _ if *class.name == *THREAD_LOCAL_ENTRY => Fields::ThreadLocal,
            Role::Plain if roles.is_jdk(class) => Fields::Jdk,
            role if role.is_container() || roles.is_jdk(class) => Fields::Unnamed,
            _ => Fields::Named,
        });
        let (numbers, by_field, by_trail) = Default::default();
        let mut keys = Keys {
            explorer: self,
            fields: fields.collect(),
            trails: Trails::new(self),
            numbers,
            by_field,
            by_trail,
        };
        let is_direct = Cell::new(false);
        let key = |above: Option<Above>, entry: &Entry| {
            is_direct.set(above.is_some_and(|above| above.slot.is_some()));
            match (above, roles.of_class(ClassId(entry.tag))) {
                (Some(Above { node, tag, slot: Some(slot) }), _) => {
                    keys.of_field(node, tag, slot, entry)
                }
                (Some(above), _) if roles.of_class(ClassId(above.tag)).is_container() => None,
                // Whatever uses a class or a loader holds it.
                (_, Role::Mirror | Role::Loader | Role::Thread) => None,
                _ => Some(keys.of_shared(entry.node)),
            }
        };
        let mut sums = FxHashMap::<(u32, Option<u32>), (u64, u64)>::default();
        self.for_each_outermost(key, |key, within, node| {
            let sum = sums.entry((key, within)).or_default();
            *sum = (sum.0 + self.tree.retained(node), sum.1 + u64::from(is_direct.get()));
        });

        let names = keys.numbers.into_iter().sorted_by_key(|it| it.1).map(|it| it.0).collect_vec();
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
