//! Classes that are made at run time and never stop coming, which fills Metaspace with no loader
//! going stale.

use super::Explorer;
use crate::analysis::describe::{names, stable_name};
use crate::heap::Class;
use itertools::Itertools;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use std::cmp::Reverse;

const LEAST_CLASSES: usize = 1000;
/// A large healthy app has thousands of accessors and lambda forms, but far more other classes.
const ONE_IN: usize = 5;

/// At least 1,000 classes of live loaders, and a fifth of all, whose names differ only in a
/// counter or a generated suffix.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Runaway {
    /// The name of one of them.
    pub example: String,
    /// How many there are.
    pub classes: usize,
    /// How many loaders defined them.
    pub defining_loaders: usize,
    /// The live loader that has the most of them.
    pub loader: String,
}

/// A name without what a generator counts or hashes into it.
fn family(class: &Class) -> String {
    let name = stable_name(class);
    let stem = |part: &str| {
        let Some((before, _)) = part.split_once(|c: char| c.is_ascii_digit()) else {
            return part.to_owned();
        };
        // A hash may begin with letters, and follows a separator or the last letter that is no digit of it.
        let before = before.rsplit_once(['_', '$', '-']).map_or(before, |it| it.0);
        before.trim_end_matches(|c: char| c.is_ascii_hexdigit()).to_owned()
    };
    name.split('.').map(stem).join(".")
}

impl Explorer<'_> {
    pub fn runaways(&self) -> Vec<Runaway> {
        let classes = || {
            self.cx
                .heap
                .classes()
                .iter()
                .filter(|class| class.object.is_some() && !class.is_array())
        };
        let least = LEAST_CLASSES.max(classes().count() / ONE_IN);
        let is_live = |class: &&Class| !self.is_stale(class.loader);
        let mut by_name = FxHashMap::<&str, Vec<&Class>>::default();
        classes()
            .filter(is_live)
            .for_each(|class| by_name.entry(&class.name).or_default().push(class));
        let families = by_name.into_values().into_grouping_map_by(|named| family(named[0]));
        let families = families.reduce(|mut all, _, mut named| {
            all.append(&mut named);
            all
        });
        let describe = |family: Vec<&Class>| {
            let apps = family.iter().map(|class| self.app(class.loader)).counts();
            Some(Runaway {
                example: names::full(family.iter().min_by_key(|class| class.id)?),
                classes: family.len(),
                defining_loaders: family.iter().map(|class| class.loader).unique().count(),
                loader: apps.into_iter().max_by_key(|&(app, count)| (count, app))?.0.into(),
            })
        };
        let runaways =
            families.into_values().filter(|family| family.len() >= least).filter_map(describe);
        runaways.sorted_by_key(|it| (Reverse(it.classes), it.example.clone())).collect()
    }
}
