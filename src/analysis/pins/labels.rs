//! For an object, the nearest holders behind it: small sets of links, shared between objects.

use crate::analysis::link::Link;
use itertools::Itertools;
use rustc_hash::FxHashMap;

/// How many holders of one collection are each a pin of their own.
const MOST_HOLDERS: usize = 32;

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
    sets: Vec<Box<[Link]>>,
    known: FxHashMap<Box<[Link]>, Label>,
}

impl Labels {
    pub fn new() -> Labels {
        Labels { sets: vec![Box::default()], known: FxHashMap::default() }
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
        self.sets.push(holders.into());
        self.known.insert(holders.into(), label);
        label
    }

    #[inline]
    pub fn merge(&mut self, a: Label, b: Label) -> Label {
        match (self.holders(a), self.holders(b)) {
            (Some([_, ..]), Some([_, ..])) if a != b => {
                let both = self.sets[a.0 as usize].iter().merge(&self.sets[b.0 as usize]);
                self.of(&both.copied().dedup().collect_vec())
            }
            _ => a.max(b),
        }
    }
}
