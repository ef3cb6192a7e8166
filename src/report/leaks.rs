//! The leak report: the JSON contract, and how it is put together.

use super::DumpFacts;
use crate::analysis::{self, Evidence, LeakError, LeakOptions, Leaks, LoaderReport, Verdict};
use crate::causes::Kind;
use crate::heap::Heap;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};
use std::cmp::Reverse;

/// Every class loader of a dump, and the pins of those that leak.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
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
    /// Each dump of a report on several. `dump` then has their sums.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub dumps: Vec<DumpFacts>,
    /// With a baseline: its entries that are not among the findings.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub no_longer_found: Option<Vec<super::Accepted>>,
}

/// Sums over a report's loaders.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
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
#[cfg_attr(test, derive(schemars::JsonSchema))]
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
    /// The dumps that show it, in a report on several.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub dumps: Vec<String>,
    /// Set if a baseline accepts it: the reason given there, which may be empty.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub accepted: Option<String>,
}

impl Finding {
    pub(super) fn fails(&self, soft_fails: bool) -> bool {
        let counts =
            self.verdict == Verdict::Leaked || (soft_fails && self.verdict == Verdict::Soft);
        counts && self.evidence != Evidence::Possible && self.accepted.is_none()
    }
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
        LeakReport::checked(heap, analysis::find_leaks(heap, options)?)
    }

    /// As `new`, for [`LeakReport::leave_out_stale_in`].
    pub(crate) fn identified(heap: &Heap, options: &LeakOptions) -> Result<LeakReport, LeakError> {
        LeakReport::checked(heap, analysis::find_identified_leaks(heap, options)?)
    }

    fn checked(heap: &Heap, leaks: Leaks) -> Result<LeakReport, LeakError> {
        heap.check_reads()?;
        Ok(LeakReport::of(heap, leaks))
    }

    pub(super) fn of(heap: &Heap, leaks: Leaks) -> LeakReport {
        let (dump, loaders) = (DumpFacts::with_leaks(heap, &leaks), leaks.loaders);
        LeakReport {
            schema: super::SCHEMA,
            dump,
            totals: Totals::of(&loaders, leaks.shared_bytes),
            findings: findings(&loaders),
            loaders,
            run: None,
            dumps: Vec::new(),
            no_longer_found: None,
        }
    }

    /// One report on several dumps, each given with its name. Findings merge by fingerprint.
    /// `None` if there is no report.
    pub fn merge(reports: impl IntoIterator<Item = (String, LeakReport)>) -> Option<LeakReport> {
        let (mut loaders, mut dumps, mut shared_bytes) = (Vec::new(), Vec::new(), 0);
        for (name, report) in reports {
            shared_bytes += report.shared_bytes();
            loaders.extend(
                report
                    .loaders
                    .into_iter()
                    .map(|loader| LoaderReport { dump: Some(name.clone()), ..loader }),
            );
            dumps.push(DumpFacts { name: Some(name), ..report.dump });
        }
        let named = |dump: &DumpFacts, text: &String| {
            format!("{}: {text}", dump.name.as_deref().unwrap_or(""))
        };
        let dump = DumpFacts {
            name: None,
            format: dumps.first()?.format.clone(),
            java_version: dumps
                .iter()
                .map(|dump| dump.java_version.clone())
                .all_equal_value()
                .ok()
                .flatten(),
            objects: dumps.iter().map(|dump| dump.objects).sum(),
            classes: dumps.iter().map(|dump| dump.classes).sum(),
            loaders: dumps.iter().map(|dump| dump.loaders).sum(),
            collection: None,
            damage: dumps.iter().find_map(|dump| Some(named(dump, dump.damage.as_ref()?))),
            notes: dumps
                .iter()
                .flat_map(|dump| dump.notes.iter().map(|note| named(dump, note)))
                .collect(),
        };
        let (totals, findings) = (Totals::of(&loaders, shared_bytes), findings(&loaders));
        Some(LeakReport {
            schema: super::SCHEMA,
            dump,
            totals,
            findings,
            loaders,
            run: None,
            dumps,
            no_longer_found: None,
        })
    }

    fn shared_bytes(&self) -> u64 {
        self.totals.leaked_bytes.saturating_sub(Totals::of(&self.loaders, 0).leaked_bytes)
    }

    /// Keeps only what has gone stale since an earlier report on the same JVM.
    pub(crate) fn leave_out_stale_in(&mut self, earlier: &LeakReport) {
        let stale = earlier
            .loaders
            .iter()
            .filter(|loader| loader.verdict != Verdict::Live)
            .map(|loader| &loader.identity)
            .collect::<FxHashSet<_>>();
        let (shared_bytes, all) = (self.shared_bytes(), self.loaders.len());
        self.loaders
            .retain(|loader| loader.identity.is_none() || !stale.contains(&loader.identity));
        if self.loaders.len() < all {
            self.dump.notes.push(format!("Left out, as they were stale before the first cycle: {} class loaders. `leakpin leaks --pid` shows them.", all - self.loaders.len()));
        } else if stale.contains(&None) {
            self.dump.notes.push("Some loaders were stale before the first cycle. On this JDK they cannot be told from the others, so they are included.".into());
        }
        let has_leak = self.loaders.iter().any(|loader| loader.verdict == Verdict::Leaked);
        (self.totals, self.findings) = (
            Totals::of(&self.loaders, if has_leak { shared_bytes } else { 0 }),
            findings(&self.loaders),
        );
    }

    /// Softly held loaders count as leaks only if `soft_fails`. A finding that a baseline accepts
    /// does not count.
    pub fn gate(&self, soft_fails: bool) -> Gate {
        let is_unaccounted = |loader: &LoaderReport| {
            loader.verdict == Verdict::Leaked
                && loader.pins.iter().all(|pin| pin.evidence == Evidence::Possible)
        };
        if self.findings.iter().any(|finding| finding.fails(soft_fails))
            || self.loaders.iter().any(is_unaccounted)
        {
            Gate::Fail
        } else if self.totals.unknown > 0 || self.dump.damage.is_some() {
            Gate::Undecided
        } else {
            Gate::Pass
        }
    }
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
            dumps: Vec::new(),
            accepted: None,
        });
        finding.verdict = finding.verdict.min(loader.verdict);
        finding.evidence = finding.evidence.min(pin.evidence);
        finding.pins += 1;
        finding.dumps.extend(
            loader.dump.iter().filter(|&dump| held.insert((&pin.fingerprint, None, dump))).cloned(),
        );
        if held.insert((&pin.fingerprint, loader.dump.as_ref(), &loader.id)) {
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
