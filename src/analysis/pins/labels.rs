//! For an object, the nearest holders behind it: small sets of links, shared between objects.

use crate::analysis::link::Link;
use crate::heap::Budget;
use crate::hprof::ReadError;
use itertools::Itertools;
use rustc_hash::FxHashMap;
use std::sync::Arc;

/// How many holders of one collection are each a pin of their own.
const MOST_HOLDERS: usize = 32;
const BYTES_PER_SET: usize = 100;

/// The default has no holders. Merging only ever moves a label towards [`Label::PASSING`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Label(u32);

impl Label {
    /// Too many holders for any one of them to be the thing to release.
    pub const MANY: Label = Label(u32::MAX - 1);
    /// Held by something that cannot be released: a frame, a thread, native code.
    pub const PASSING: Label = Label(u32::MAX);
}

pub struct Labels {
    sets: Vec<Arc<[Link]>>,
    known: FxHashMap<Arc<[Link]>, Label>,
    /// How many sets there is known to be room for.
    room: usize,
}

impl Labels {
    pub fn new() -> Labels {
        Labels { sets: vec![Arc::default()], known: FxHashMap::default(), room: 0 }
    }

    /// Fails if half as many sets again would not fit in memory.
    #[inline]
    pub fn check_room(&mut self, budget: &Budget) -> Result<(), ReadError> {
        if self.sets.len() > self.room {
            self.room = self.sets.len() * 3 / 2;
            budget.check(self.room * BYTES_PER_SET)?;
        }
        Ok(())
    }

    /// `None` for [`Label::MANY`] and [`Label::PASSING`].
    #[inline]
    pub fn holders(&self, label: Label) -> Option<&[Link]> {
        self.sets.get(label.0 as usize).map(|set| &**set)
    }

    /// `holders` is sorted.
    pub fn of(&mut self, holders: &[Link]) -> Label {
        if holders.len() > MOST_HOLDERS {
            return Label::MANY;
        }
        if let Some(&label) = self.known.get(holders) {
            return label;
        }
        let label = Label(self.sets.len() as u32);
        let set: Arc<[Link]> = holders.into();
        self.sets.push(set.clone());
        self.known.insert(set, label);
        label
    }

    #[inline(always)]
    pub fn merge(&mut self, a: Label, b: Label, is_too_many: impl FnOnce(usize) -> bool) -> Label {
        if a == b || a.min(b) == Label::default() || a.max(b) >= Label::MANY {
            return a.max(b);
        }
        let both = self.union(a, b);
        if is_too_many(both.len()) { Label::MANY } else { self.of(&both) }
    }

    fn union(&self, a: Label, b: Label) -> Vec<Link> {
        self.sets[a.0 as usize].iter().merge(&*self.sets[b.0 as usize]).copied().dedup().collect()
    }
}
