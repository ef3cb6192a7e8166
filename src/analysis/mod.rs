//! Which loaders are stale, whether they leak, and what pins them.
//!
//! `stale` judges each loader, `territory` says which objects are whose, `reach` finds where the
//! roots enter a territory, `pins` turns those entries into things to release, `verdict` puts it
//! together, and `describe` words the result. `contents` answers for the rest of the heap.

mod collection;
pub mod contents;
mod context;
mod describe;
mod link;
mod owners;
mod pins;
mod reach;
mod stale;
mod territory;
#[cfg(test)]
mod tests;
mod verdict;

pub use collection::Collection;
pub use describe::{Pin, Step, names::lasting as lasting_name};
pub use pins::Evidence;
pub use stale::{UnknownLoader, shows_loader_ages};
pub use verdict::Verdict;

use crate::causes::Rules;
use crate::heap::Heap;
use crate::hprof::ReadError;
use context::Context;
use describe::Describer;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use verdict::Judged;

/// About what these take once they are worded.
const BYTES_PER_PIN: usize = 1100;
const BYTES_PER_LOADER: usize = 400;

/// What a user may tell the analysis. The default suits most dumps.
#[derive(Default)]
#[non_exhaustive]
pub struct LeakOptions {
    /// Loaders to treat as stale, each given by id, name or class. `*` matches any text.
    pub stale: Vec<String>,
    /// Loaders to treat as live, given in the same way.
    pub live: Vec<String>,
    /// Show map keys, which are heap values and may be secrets.
    pub values: bool,
    /// The rules that name causes and fixes.
    pub rules: Rules,
}

pub struct Leaks {
    /// By app and generation. A loader that belongs to another is not listed.
    pub loaders: Vec<LoaderReport>,
    pub loaders_in_all: usize,
    /// Retained by several leaked loaders together, and by none alone.
    pub shared_bytes: u64,
    /// Why there may be stale loaders that are not listed as such.
    pub doubt: Option<String>,
    /// Only worked out when a verdict depends on it.
    pub collection: Option<Collection>,
}

/// One class loader, with the loaders that are part of it.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct LoaderReport {
    /// The HPROF object id.
    pub id: String,
    /// The loader's own class.
    pub class: String,
    /// The app: a context path, a bundle, the loader's name, or where its first class came from.
    pub name: String,
    /// The container whose records gave its state.
    pub container: Option<String>,
    /// Its place among the loaders of this app that are in the dump, counted from 1, oldest first.
    pub generation: u32,
    /// How many loaders of this app are in the dump.
    pub generations: u32,
    /// What has become of it.
    pub verdict: Verdict,
    /// The evidence that it is stale, or live.
    pub reason: String,
    /// Why it is `collectable` or `unknown`, and what to do next.
    pub remark: Option<String>,
    /// Classes defined by it and by its folded loaders, not counting array classes.
    pub classes: usize,
    /// Loaders that are part of it: those of JSPs, reflection and scripts, and a stale one's children.
    pub folded_loaders: usize,
    /// What releasing its pins would free. 0 for a live loader.
    pub retained_bytes: u64,
    /// With these pins cut, no path in the dump leads to it.
    pub complete: bool,
    /// What holds it.
    pub pins: Vec<Pin>,
    /// The dump that it is in, in a report on several.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub dump: Option<String>,
    /// Its name and hash code, which unlike its id are the same in a later dump. From JDK 11,
    /// and only on request.
    #[serde(skip)]
    pub(crate) identity: Option<String>,
}

/// Why there is no report.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum LeakError {
    /// The options name a loader that the dump does not have.
    #[error(transparent)]
    UnknownLoader(#[from] UnknownLoader),
    /// The object or class that was asked about is not in the dump.
    #[error(transparent)]
    UnknownTarget(#[from] contents::UnknownTarget),
    /// The file could no longer be read, or is past a limit.
    #[error(transparent)]
    Read(#[from] ReadError),
}

pub fn find_leaks(heap: &Heap, options: &LeakOptions) -> Result<Leaks, LeakError> {
    leaks_in(&Context::new(heap), options).map(|(leaks, _)| leaks)
}

/// As [`find_leaks`], for a report that will be compared with another on the same JVM.
pub fn find_identified_leaks(heap: &Heap, options: &LeakOptions) -> Result<Leaks, LeakError> {
    let cx = Context::new(heap);
    let (mut leaks, roster) = leaks_in(&cx, options)?;
    identify(&cx, &roster, &mut leaks.loaders);
    Ok(leaks)
}

fn identify(cx: &Context, roster: &stale::Roster, reports: &mut [LoaderReport]) {
    reports
        .par_iter_mut()
        .zip(&roster.listed)
        .for_each(|(report, listed)| report.identity = cx.loaders.all[listed.loader].name_and_id());
}

fn leaks_in(cx: &Context, options: &LeakOptions) -> Result<(Leaks, stale::Roster), LeakError> {
    let Judged { roster, fates, shared_bytes, collection } = verdict::judge(cx, options)?;
    let pins: usize = fates.iter().map(|fate| fate.pins.len()).sum();
    cx.budget.reserve(pins * BYTES_PER_PIN + roster.listed.len() * BYTES_PER_LOADER)?;
    let describer = Describer::new(cx, options, &roster);
    let describe = |listed: &stale::Listed| {
        let loader = &cx.loaders.all[listed.loader];
        let fate = listed.territory.map(|territory| &fates[territory.index()]);
        let raw = fate.map_or(&[][..], |fate| &fate.pins);
        // Collecting would make room for four, and most loaders have one.
        let mut pins = Vec::with_capacity(raw.len());
        pins.par_extend(raw.par_iter().map(|pin| describer.pin(pin, loader)));
        pins.par_sort_by_cached_key(Pin::order);
        LoaderReport {
            id: loader.object.address().to_string(),
            class: loader.class.name.to_string(),
            name: listed.app.clone(),
            container: loader.lifecycle.container.map(Into::into),
            generation: listed.generation,
            generations: listed.generations,
            verdict: fate.map_or(Verdict::Live, |fate| fate.verdict),
            reason: listed.evidence.clone(),
            remark: fate.and_then(|fate| fate.remark).map(Into::into),
            classes: listed.classes,
            folded_loaders: listed.folded_loaders,
            retained_bytes: fate.map_or(0, |fate| fate.retained_bytes),
            complete: fate.is_none_or(|fate| fate.complete),
            pins,
            dump: None,
            identity: None,
        }
    };
    let loaders = roster.listed.par_iter().map(describe).collect();
    let doubt = (roster.look_alikes > 0).then(|| {
        format!(
            "its strings have been blanked, so {} of its loaders may be old generations or other \
             apps; say which with --stale and --live",
            roster.look_alikes
        )
    });
    let loaders_in_all = cx.loaders.all.len();
    Ok((Leaks { loaders, loaders_in_all, doubt, shared_bytes, collection }, roster))
}
