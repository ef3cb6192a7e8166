//! Turns the entries into a territory into pins: the things that a person releases.
//!
//! `ways` looks through values that cannot be taken apart. `region` maps everything that leads to
//! an entry: `closure` finds its `members`, `tree` their paths and `labels` their holders. `cut`
//! chooses links there that free a loader and are all needed, `release` says which link to mark,
//! `holding` groups the links into pins, and `thread` makes one pin of a thread's several links.
//! `chain` and `invisible` cover loaders that no root enters.

pub mod chain;
mod closure;
mod cut;
mod holding;
pub mod invisible;
mod labels;
mod members;
mod path;
mod region;
mod release;
mod routes;
pub mod thread;
mod tree;
mod ways;

pub use path::Path;

use super::context::Context;
use super::link::{Anchor, Link};
use super::reach::Reach;
use super::stale::Roster;
use crate::causes::Mechanism;
use crate::graph::Node;
use crate::heap::Hold;
use crate::hprof::ReadError;
use crate::java::Role;
use holding::Holdings;
use rayon::prelude::*;
use region::Region;
use serde::{Deserialize, Serialize};
use ways::Ways;

/// About what a way into a territory takes while its pins are sought.
const BYTES_PER_ENTRY: usize = 80;

/// How sure it is that a pin holds its loader.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum Evidence {
    /// The dump has a path from a root.
    Proven,
    /// The dump omits the first link, and nothing else explains why the loader survived.
    Inferred,
    /// The dump omits the first link, and the loader would be here without it.
    Possible,
    /// The loader survived a collection, and the dump holds no trace of why.
    Unexplained,
}

/// A pin, still in terms of the graph.
pub struct RawPin {
    pub mechanism: Mechanism,
    pub evidence: Evidence,
    /// From an anchor to the territory. Empty if the pin is unexplained.
    pub path: Path,
    /// The link of the path to release.
    pub release: usize,
    /// The first link of the path that this pin depends on; those before it only lead there.
    pub own_from: usize,
    /// Without these links, this pin holds nothing.
    pub cuts: Vec<Link>,
    /// Further ways in that go with the same release.
    pub also: Vec<Path>,
    /// Other anchors that refer to objects on the path.
    pub aliases: Vec<Link>,
    /// How many objects of the territory it refers to.
    pub targets: usize,
    /// In how many objects the field to release holds the territory.
    pub places: usize,
    /// The stale loader that the holder belongs to.
    pub held_by: Option<Node>,
}

impl RawPin {
    fn new(mechanism: Mechanism, evidence: Evidence, path: Path, cuts: Vec<Link>) -> RawPin {
        let (also, aliases) = Default::default();
        RawPin {
            mechanism,
            evidence,
            path,
            release: 0,
            own_from: 0,
            cuts,
            also,
            aliases,
            targets: 1,
            places: 1,
            held_by: None,
        }
    }
}

#[derive(Default)]
pub struct Pins {
    pub pins: Vec<RawPin>,
    /// A search with these pins cut found another way in.
    pub has_gaps: bool,
}

/// The pins behind each territory's entries.
pub fn find(
    cx: &Context,
    roster: &Roster,
    reach: &Reach,
    entries: Vec<Vec<Link>>,
) -> Result<Vec<Pins>, ReadError> {
    cx.budget.check(entries.iter().map(Vec::len).sum::<usize>() * BYTES_PER_ENTRY)?;
    let ways: Vec<Ways> =
        entries.into_par_iter().map(|entries| Ways::new(cx, reach, entries)).collect();
    let region = &Region::new(cx, roster, reach, &ways)?;
    let pins_of = |ways: &Ways| {
        let mut pins =
            thread::merge(cx, roster, Holdings { region, ways }.pins(cut::choose(region, ways)?)?);
        pins.shrink_to_fit();
        let has_gaps = !cut::frees(region, ways, pins.iter().flat_map(|pin| &pin.cuts));
        Ok(Pins { pins, has_gaps })
    };
    ways.par_iter().map(pins_of).collect()
}

/// The mechanism of a path that no thread's own state explains.
fn mechanism_of(cx: &Context, path: &Path, release: usize) -> Mechanism {
    let first = path.links[0];
    match cx.anchor(first) {
        Some(Anchor::Class(_)) if cx.field_of(first).is_none() => Mechanism::LiveLoader,
        Some(Anchor::Class(_))
            if release == 0 && path.links.len() > 1 && cx.roles.of(first.to).is_collection() =>
        {
            Mechanism::StaticCollection
        }
        Some(Anchor::Class(_)) if release == 0 => Mechanism::StaticField,
        Some(Anchor::Class(_)) => Mechanism::SharedObject,
        Some(Anchor::ThreadLocal(_)) if release > 0 => Mechanism::ThreadLocalObject,
        Some(Anchor::ThreadLocal(_)) => Mechanism::ThreadLocal,
        Some(Anchor::ClassValue) => Mechanism::ClassValue,
        Some(Anchor::Loader(_)) => Mechanism::LiveLoader,
        Some(Anchor::Thread(_)) => thread::mechanism_of(cx, path, release),
        Some(Anchor::Native(Hold::JniGlobal)) => Mechanism::JniGlobal,
        Some(Anchor::Native(Hold::Local)) => Mechanism::StackLocal,
        Some(Anchor::Native(_)) => Mechanism::OtherRoot,
        None if first.from().is_some_and(|from| cx.roles.of(from) == Role::Mirror) => {
            Mechanism::HiddenClass
        }
        None => Mechanism::StaleLoader,
    }
}

/// Sorts the object that best tells a reader what was left behind first.
fn target_order<'h>(cx: &Context<'h>, target: Node) -> (u8, &'h str, Node) {
    let object = cx.heap.object(target);
    let class = object.mirrored().unwrap_or(object.class());
    let rank = match cx.roles.of(target) {
        Role::Loader => 3,
        Role::Mirror => 2,
        _ => u8::from(class.is_array()),
    };
    (rank, &class.name, target)
}

/// Whether the target is an ordinary object of the app, and not a class, array or loader.
pub fn is_instance(cx: &Context, target: Node) -> bool {
    target_order(cx, target).0 == 0
}
