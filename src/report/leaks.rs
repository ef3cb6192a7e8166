//! The leak report: the JSON contract, and how it is put together.

use crate::analysis::{
    self, Collection, Evidence, LeakOptions, LoaderReport, UnknownLoader, Verdict,
};
use crate::causes::Kind;
use crate::heap::Heap;
use crate::hprof::ReadError;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};
use std::cmp::Reverse;

/// Every class loader of a dump, and the pins of those that leak.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct LeakReport {
    /// The version of this format.
    pub schema: u32,
    /// What was examined.
    pub dump: DumpFacts,
    /// Sums over the loaders.
    pub totals: Totals,
    /// The causes, the widest first.
    pub findings: Vec<Finding>,
    /// By name and generation. A loader that is part of another, as a JSP's is, is not listed.
    pub loaders: Vec<LoaderReport>,
    /// The redeploys that made the heap, if leakpin ran them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub run: Option<super::Run>,
}

/// What a dump held, and what it could not show.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct DumpFacts {
    /// The header's version, such as `JAVA PROFILE 1.0.2`.
    pub format: String,
    /// The JVM's version, if the dump has it.
    pub java_version: Option<String>,
    /// Objects, classes included.
    pub objects: usize,
    /// Classes, array classes included.
    pub classes: usize,
    /// Class loaders, listed or not.
    pub loaders: usize,
    /// What came before the dump. Only worked out if a stale loader has no path.
    pub collection: Option<Collection>,
    /// Why the report is partial, if it is.
    pub damage: Option<String>,
    /// Limits of this dump that a reader should know.
    pub notes: Vec<String>,
}

/// Sums over a report's loaders.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Totals {
    /// Loaders with the verdict `leaked`.
    pub leaked: usize,
    /// Loaders with the verdict `unknown`.
    pub unknown: usize,
    /// Loaders with the verdict `soft`.
    pub soft: usize,
    /// Loaders with the verdict `collectable`.
    pub collectable: usize,
    /// Loaders with the verdict `live`.
    pub live: usize,
    /// The classes of the leaked loaders.
    pub leaked_classes: usize,
    /// What releasing every leaked loader would free, with bytes that they share counted once.
    pub leaked_bytes: u64,
}

/// The pins of one cause, across generations.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Finding {
    /// What its pins have in common.
    pub fingerprint: String,
    /// The worst verdict among the loaders that it holds.
    pub verdict: Verdict,
    /// The kind of its first pin.
    pub kind: Kind,
    /// The title of its first pin.
    pub title: String,
    /// The holder of its first pin.
    pub holder: String,
    /// The target of its first pin.
    pub target: String,
    /// The best evidence among its pins.
    pub evidence: Evidence,
    /// The fix for its first pin.
    pub fix: String,
    /// How many pins it has.
    pub pins: usize,
    /// The ids of the loaders that it holds.
    pub loaders: Vec<String>,
}

/// Why there is no report.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum LeakError {
    /// The options name a loader that the dump does not have.
    #[error(transparent)]
    UnknownLoader(#[from] UnknownLoader),
    /// The file could no longer be read.
    #[error(transparent)]
    Read(#[from] ReadError),
}

/// Whether a report lets a build pass.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Gate {
    /// The dump is whole and nothing leaks.
    Pass,
    /// A loader has leaked.
    Fail,
    /// No leak was found, but the dump cannot rule one out.
    Undecided,
}

impl LeakReport {
    /// Analyses a heap. The same dump and options always give the same report.
    pub fn new(heap: &Heap, options: &LeakOptions) -> Result<LeakReport, LeakError> {
        let leaks = analysis::find_leaks(heap, options)?;
        heap.check_reads()?;
        let loaders = leaks.loaders;
        let dump = DumpFacts {
            format: heap.facts.header.version.into(),
            java_version: heap.facts.java_version.clone(),
            objects: heap.graph.len(),
            classes: heap.classes().iter().filter(|class| class.object.is_some()).count(),
            loaders: leaks.loaders_in_all,
            collection: leaks.collection,
            damage: heap.facts.damage.as_ref().map(ToString::to_string),
            notes: notes(heap),
        };
        let totals = Totals::of(&loaders, leaks.shared_bytes);
        Ok(LeakReport {
            schema: super::SCHEMA,
            dump,
            totals,
            findings: findings(&loaders),
            loaders,
            run: None,
        })
    }

    /// Softly held loaders count as leaks only if `soft_fails`.
    pub fn gate(&self, soft_fails: bool) -> Gate {
        if self.totals.leaked > 0 || (soft_fails && self.totals.soft > 0) {
            Gate::Fail
        } else if self.totals.unknown > 0 || self.dump.damage.is_some() {
            Gate::Undecided
        } else {
            Gate::Pass
        }
    }
}

fn notes(heap: &Heap) -> Vec<String> {
    let several = (heap.facts.dumps > 1)
        .then(|| format!("The file holds {} dumps; only the first was read.", heap.facts.dumps));
    let too_old = (!analysis::shows_loader_ages(heap)).then(|| {
        "This JVM's dumps do not show which loader is newer, so only closed or stopped loaders count as stale. Name others with --stale.".into()
    });
    several.into_iter().chain(too_old).collect()
}

impl Totals {
    fn of(loaders: &[LoaderReport], shared_bytes: u64) -> Totals {
        let with = |verdict| loaders.iter().filter(move |loader| loader.verdict == verdict);
        Totals {
            leaked: with(Verdict::Leaked).count(),
            unknown: with(Verdict::Unknown).count(),
            soft: with(Verdict::Soft).count(),
            collectable: with(Verdict::Collectable).count(),
            live: with(Verdict::Live).count(),
            leaked_classes: with(Verdict::Leaked).map(|loader| loader.classes).sum(),
            leaked_bytes: with(Verdict::Leaked).map(|loader| loader.retained_bytes).sum::<u64>()
                + shared_bytes,
        }
    }
}

fn findings(loaders: &[LoaderReport]) -> Vec<Finding> {
    let mut findings: FxHashMap<&str, Finding> = FxHashMap::default();
    let mut held = FxHashSet::default();
    // A finding is described by a pin that has to be released, if it has one.
    for (loader, pin) in loaders
        .iter()
        .flat_map(|loader| loader.pins.iter().map(move |pin| (loader, pin)))
        .sorted_by_key(|(_, pin)| pin.held_by.is_some())
    {
        let finding = findings.entry(&pin.fingerprint).or_insert_with(|| Finding {
            fingerprint: pin.fingerprint.clone(),
            verdict: loader.verdict,
            kind: pin.kind,
            title: pin.title.clone(),
            holder: pin.holder.clone(),
            target: pin.target.clone(),
            evidence: pin.evidence,
            fix: pin.fix.clone(),
            pins: 0,
            loaders: Vec::new(),
        });
        finding.verdict = finding.verdict.min(loader.verdict);
        finding.evidence = finding.evidence.min(pin.evidence);
        finding.pins += 1;
        if held.insert((&pin.fingerprint, &loader.id)) {
            finding.loaders.push(loader.id.clone());
        }
    }
    let mut findings: Vec<Finding> = findings.into_values().collect();
    findings.sort_by_cached_key(|finding| {
        let is_secondary =
            (finding.evidence == Evidence::Possible, finding.kind == Kind::OtherLoader);
        (
            finding.verdict,
            is_secondary,
            Reverse(finding.loaders.len()),
            finding.kind,
            finding.holder.clone(),
            finding.target.clone(),
            finding.fingerprint.clone(),
        )
    });
    findings
}
