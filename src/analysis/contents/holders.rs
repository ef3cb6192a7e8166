//! What each field retains, by a name that is the same in another dump.

use super::Explorer;
use super::outermost::{Above, Counter};
use super::trails::{Crowd, Trail, Trails};
use crate::analysis::describe::names;
use crate::analysis::link::{Link, REFERENCE, Source};
use crate::graph::{Entry, Form, Node, Slot};
use crate::heap::ClassId;
use crate::java::{Role, THREAD_LOCAL_ENTRY};
use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use std::sync::{Mutex, PoisonError};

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

/// Numbers the holders' names as they are met.
#[derive(Default)]
struct Numbers(Mutex<FxHashMap<String, u32>>);

impl Numbers {
    fn of(&self, name: String) -> u32 {
        let mut numbers = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let next = numbers.len() as u32;
        *numbers.entry(name).or_insert(next)
    }
}

struct Keys<'a, 'k> {
    explorer: &'a Explorer<'a>,
    /// By class.
    fields: &'k [Fields],
    numbers: &'k Numbers,
    trails: Trails<'a>,
    by_trail: &'k FxHashMap<Trail, u32>,
    by_field: FxHashMap<(u32, u32, Slot, bool), Option<u32>>,
    /// Bytes and places, by a key and the key above it.
    sums: FxHashMap<(u32, Option<u32>), (u64, u64)>,
}

impl Keys<'_, '_> {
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
        if let Some(&known) = self.by_field.get(&(tag, owner, slot, is_collection)) {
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
        let number = name.map(|name| self.numbers.of(name));
        self.by_field.insert((tag, owner, slot, is_collection), number);
        number
    }
}

impl Counter for Keys<'_, '_> {
    fn key(&mut self, above: Option<Above>, entry: &Entry) -> Option<u32> {
        match above {
            Some(Above { node, tag, slot: Some(slot) }) => self.of_field(node, tag, slot, entry),
            _ if self.explorer.goes_by_trail(above.map(|it| it.node), entry.node) => {
                self.by_trail.get(&self.trails.to(entry.node)).copied()
            }
            _ => None,
        }
    }

    fn count(&mut self, key: u32, within: Option<u32>, above: Option<Above>, retained: u64) {
        let sum = self.sums.entry((key, within)).or_default();
        *sum = (sum.0 + retained, sum.1 + u64::from(above.is_some_and(|it| it.slot.is_some())));
    }
}

impl<'a> Explorer<'a> {
    /// Whether a shared object has a holder of its own. Whatever uses a class or a loader holds it.
    fn goes_by_trail(&self, dominator: Option<Node>, node: Node) -> bool {
        !dominator.is_some_and(|above| self.cx.roles.of(above).is_container())
            && !matches!(self.cx.roles.of(node), Role::Mirror | Role::Loader | Role::Thread)
    }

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
        let (fields, numbers, trails) =
            (&fields.collect_vec(), &Numbers::default(), Trails::new(self));
        let shared = self.tree.shared().filter(|&(above, node)| self.goes_by_trail(above, node));
        let crowds = trails.crowds(&shared.map(|it| it.1).collect::<Vec<_>>());
        let number = |(trail, crowd): (Trail, Crowd)| {
            (trail, numbers.of(self.holder(crowd.typical, names::lasting).0))
        };
        let by_trail = &crowds.into_par_iter().map(number).collect();
        let parts = self.count_outermost(|| {
            let (trails, by_field, sums) =
                (trails.share(), FxHashMap::default(), FxHashMap::default());
            Keys { explorer: self, fields, numbers, trails, by_trail, by_field, sums }
        });

        let numbers = numbers.0.lock().unwrap_or_else(PoisonError::into_inner);
        let names = numbers.iter().sorted_by_key(|it| it.1).map(|it| it.0).collect_vec();
        let name = |key: u32| names[key as usize];
        let sums = parts.into_iter().flat_map(|part| part.sums).into_grouping_map();
        let sums = sums.reduce(|sum, _, more| (sum.0 + more.0, sum.1 + more.1)).into_iter();
        let mut holders = FxHashMap::<String, Held>::default();
        for ((bytes, places), holder, within) in
            sums.map(|((key, within), sum)| (sum, name(key), within.map(name))).sorted()
        {
            let held = holders.entry(holder.clone()).or_default();
            *held = Held {
                bytes: held.bytes + bytes,
                places: held.places + places,
                within: within.cloned(),
            };
        }
        holders
    }
}
