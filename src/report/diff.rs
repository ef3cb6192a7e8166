//! What grew between two dumps.

use super::text::is_jdk_name;
use super::{DumpFacts, Finding, Gate, LeakReport, SCHEMA};
use crate::analysis::contents::{self, Held};
use crate::analysis::{LeakError, LeakOptions, LoaderReport, Verdict, lasting_name};
use crate::heap::Heap;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};
use std::cmp::Reverse;

/// What a [`Diff`] needs of a heap, so that only one heap is in memory at a time.
pub struct Snapshot {
    leaks: LeakReport,
    reachable_bytes: u64,
    unreachable_bytes: u64,
    threads_without_stacks: usize,
    /// Instances and bytes, by class name and app.
    classes: FxHashMap<(String, String), (u64, u64)>,
    holders: FxHashMap<String, Held>,
}

/// Two dumps compared. Only what the roots reach is counted, so garbage is no growth.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Diff {
    /// The version of this format.
    pub schema: u32,
    /// The earlier dump.
    pub old: DiffSide,
    /// The later dump.
    pub new: DiffSide,
    /// The change in reachable bytes.
    pub growth_bytes: i64,
    /// The fields whose retained size changed, the most grown first. One may lie within another.
    pub holders: Vec<HolderGrowth>,
    /// The classes whose objects changed, the most grown first.
    pub classes: Vec<ClassGrowth>,
    /// Loaders that only the later dump has.
    pub new_loaders: Vec<LoaderChange>,
    /// Loaders that only the earlier dump has.
    pub vanished_loaders: Vec<LoaderChange>,
    /// The later dump's findings whose fingerprint the earlier one lacks.
    pub new_findings: Vec<Finding>,
    /// The later dump's findings that hold more loaders than they did.
    pub grown_findings: Vec<Finding>,
    /// The report on the later dump's class loaders.
    pub leaks: LeakReport,
}

/// One of two dumps.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct DiffSide {
    /// What was examined.
    pub dump: DumpFacts,
    /// What the roots reach through strong references.
    pub reachable_bytes: u64,
    /// The rest.
    pub unreachable_bytes: u64,
    /// Parked virtual threads whose variables the dump leaves out, so that what they hold seems unreachable.
    pub threads_without_stacks: usize,
    /// Its loaders with the verdict `leaked`.
    pub leaked_loaders: usize,
}

/// What a field retains in each dump, over all the objects that have it.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct HolderGrowth {
    /// The field, static or not, or the thread-local.
    pub holder: String,
    /// The field that retains most of the objects that have this one.
    pub within: Option<String>,
    /// Before.
    pub old_bytes: u64,
    /// After.
    pub new_bytes: u64,
    /// The difference.
    pub growth_bytes: i64,
}

/// A class's objects in each dump, over all generations of its app.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct ClassGrowth {
    /// Its name, without a generated suffix.
    pub name: String,
    /// Its loader's app.
    pub loader: String,
    /// Before.
    pub old_instances: u64,
    /// After.
    pub new_instances: u64,
    /// Shallow bytes before.
    pub old_bytes: u64,
    /// Shallow bytes after.
    pub new_bytes: u64,
    /// The difference in bytes.
    pub growth_bytes: i64,
}

/// A loader that only one of the dumps has.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct LoaderChange {
    /// Its id in that dump.
    pub id: String,
    /// Its app.
    pub name: String,
    /// Its verdict there.
    pub verdict: Verdict,
    /// How many classes it had defined.
    pub classes: usize,
}

impl Snapshot {
    /// Give both dumps the same options.
    pub fn new(heap: &Heap, options: &LeakOptions) -> Result<Snapshot, LeakError> {
        contents::explore_with_leaks(heap, options, |explorer, mut leaks| {
            explorer.identify(&mut leaks.loaders);
            let mut classes = FxHashMap::<_, (u64, u64)>::default();
            for (class, (instances, bytes)) in explorer.census(true) {
                let sum = classes
                    .entry((lasting_name(class), explorer.app(class.loader).into()))
                    .or_default();
                *sum = (sum.0 + instances, sum.1 + bytes);
            }
            let (reachable_bytes, holders) = (explorer.reachable_bytes, explorer.holders());
            Ok(Snapshot {
                leaks: LeakReport::of(heap, leaks),
                reachable_bytes,
                unreachable_bytes: explorer.census(false).map(|(_, (_, bytes))| bytes).sum(),
                threads_without_stacks: explorer.threads_without_stacks(),
                classes,
                holders,
            })
        })
    }

    fn side(&self) -> DiffSide {
        let (dump, leaked_loaders) = (self.leaks.dump.clone(), self.leaks.totals.leaked);
        let Snapshot { reachable_bytes, unreachable_bytes, threads_without_stacks, .. } = *self;
        DiffSide {
            dump,
            reachable_bytes,
            unreachable_bytes,
            threads_without_stacks,
            leaked_loaders,
        }
    }
}

fn growth(old: u64, new: u64) -> i64 {
    new.wrapping_sub(old) as i64
}

impl Diff {
    /// Compares an earlier heap with a later one.
    pub fn new(old: &Snapshot, new: Snapshot) -> Diff {
        let held: FxHashMap<&String, usize> =
            old.leaks.findings.iter().map(|it| (&it.fingerprint, it.loaders.len())).collect();
        let findings = |wanted: fn(Option<usize>, usize) -> bool| {
            let is_wanted =
                |it: &&Finding| wanted(held.get(&it.fingerprint).copied(), it.loaders.len());
            new.leaks.findings.iter().filter(is_wanted).cloned().collect()
        };
        Diff {
            schema: SCHEMA,
            old: old.side(),
            new: new.side(),
            growth_bytes: growth(old.reachable_bytes, new.reachable_bytes),
            holders: holders(&old.holders, &new.holders),
            classes: classes(old, &new),
            new_loaders: only_in(new.leaks.loaders.iter(), &old.leaks.loaders),
            vanished_loaders: only_in(old.leaks.loaders.iter().rev(), &new.leaks.loaders),
            new_findings: findings(|before, _| before.is_none()),
            grown_findings: findings(|before, now| before.is_some_and(|before| before < now)),
            leaks: new.leaks,
        }
    }

    /// Why the report is partial, if it is.
    pub fn damage(&self) -> Option<&String> {
        self.old.dump.damage.as_ref().or(self.new.dump.damage.as_ref())
    }

    pub(super) fn unreachable_growth(&self) -> i64 {
        growth(self.old.unreachable_bytes, self.new.unreachable_bytes)
    }

    /// Fails on a leak that is new or holds more loaders, and on growth past `max_growth` bytes.
    pub fn gate(&self, max_growth: Option<u64>) -> Gate {
        let exceeds = |growth: i64| {
            max_growth.is_some_and(|most| u64::try_from(growth).is_ok_and(|it| it > most))
        };
        let may_hide_growth = self.new.threads_without_stacks > 0
            && exceeds(self.growth_bytes + self.unreachable_growth());
        let leaks_more = self.new.leaked_loaders > self.old.leaked_loaders
            || self
                .new_findings
                .iter()
                .chain(&self.grown_findings)
                .any(|finding| finding.fails(false));
        match () {
            () if self.damage().is_some() => Gate::Undecided,
            () if exceeds(self.growth_bytes) || leaks_more => Gate::Fail,
            () if self.leaks.totals.unknown > 0 || may_hide_growth => Gate::Undecided,
            () => Gate::Pass,
        }
    }
}

fn classes(old: &Snapshot, new: &Snapshot) -> Vec<ClassGrowth> {
    let compare = |key: &(String, String)| {
        let [(old_instances, old_bytes), (new_instances, new_bytes)] =
            [old, new].map(|side| side.classes.get(key).copied().unwrap_or_default());
        let ((name, loader), growth_bytes) = (key.clone(), growth(old_bytes, new_bytes));
        ClassGrowth {
            name,
            loader,
            old_instances,
            new_instances,
            old_bytes,
            new_bytes,
            growth_bytes,
        }
    };
    let keys = old.classes.keys().chain(new.classes.keys()).unique();
    let mut classes = keys
        .filter(|key| old.classes.get(*key) != new.classes.get(*key))
        .map(compare)
        .collect_vec();
    classes.sort_by(|a, b| {
        (b.growth_bytes, &a.name, &a.loader).cmp(&(a.growth_bytes, &b.name, &b.loader))
    });
    classes
}

fn holders(old: &FxHashMap<String, Held>, new: &FxHashMap<String, Held>) -> Vec<HolderGrowth> {
    let bytes = |name: &String| [old, new].map(|side| side.get(name).map_or(0, |held| held.bytes));
    let growth_of = |name: &String| growth(bytes(name)[0], bytes(name)[1]);
    // A field that only leads to the one that grew, as a singleton's does, is no news.
    let wrapper = |(name, held): (&String, &Held)| {
        let outer = held.within.as_ref()?;
        let is_as_common = held.places <= old.get(name).map_or(1, |before| before.places.max(1));
        let explains =
            is_as_common && growth_of(outer) > 0 && growth_of(name) >= growth_of(outer) / 10 * 9;
        // Of an app's field and the JDK's within it, it is the app's that a reader knows.
        explains.then(|| {
            if is_jdk_name(name) && !is_jdk_name(outer) && !outer.starts_with("local ") {
                name
            } else {
                outer
            }
            .clone()
        })
    };
    let wrappers: FxHashSet<String> = new.iter().filter_map(wrapper).collect();
    let compare = |name: &String| HolderGrowth {
        holder: name.clone(),
        within: new.get(name).or(old.get(name)).and_then(|held| held.within.clone()),
        old_bytes: bytes(name)[0],
        new_bytes: bytes(name)[1],
        growth_bytes: growth(bytes(name)[0], bytes(name)[1]),
    };
    let names = old.keys().chain(new.keys()).unique().filter(|name| growth_of(name) != 0);
    let holders = names.map(compare);
    holders
        .sorted_by_cached_key(|it| {
            (
                Reverse(it.growth_bytes.signum()),
                wrappers.contains(&it.holder),
                Reverse(it.growth_bytes),
                it.holder.clone(),
            )
        })
        .collect()
}

/// Where loaders have no identity, as on JDK 8, those of one app are paired off in the order given.
fn only_in<'a>(
    these: impl Iterator<Item = &'a LoaderReport>,
    others: &'a [LoaderReport],
) -> Vec<LoaderChange> {
    let key = |loader: &'a LoaderReport| {
        (&loader.class, loader.identity.as_ref().unwrap_or(&loader.name))
    };
    let mut unpaired = others.iter().map(key).counts();
    let is_alone = |loader: &&'a LoaderReport| match unpaired.get_mut(&key(loader)) {
        Some(left @ 1..) => {
            *left -= 1;
            false
        }
        _ => true,
    };
    let change = |it: &LoaderReport| LoaderChange {
        id: it.id.clone(),
        name: it.name.clone(),
        verdict: it.verdict,
        classes: it.classes,
    };
    these.filter(is_alone).map(change).collect()
}
