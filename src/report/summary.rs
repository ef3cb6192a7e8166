//! What fills a heap, and who holds it.

use super::{DumpFacts, LeakReport, SCHEMA};
use crate::analysis::contents::{self, Consumers, Runaway, Suspect, ThreadView, Waste};
use crate::analysis::{LeakError, LeakOptions};
use crate::heap::{Census, Heap};
use serde::{Deserialize, Serialize};

/// The first thing to read about a heap.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Summary {
    /// The version of this format.
    pub schema: u32,
    /// What was examined.
    pub dump: DumpFacts,
    /// What the roots reach through strong references.
    pub reachable_bytes: u64,
    /// The rest: garbage, soft and weak caches, and what a dump omits the holders of.
    pub unreachable_bytes: u64,
    /// The thread whose `OutOfMemoryError` the dump was written for.
    pub out_of_memory: Option<ThreadView>,
    /// The report on its class loaders.
    pub leaks: LeakReport,
    /// Classes that keep being generated.
    pub runaway_classes: Vec<Runaway>,
    /// The largest first.
    pub suspects: Vec<Suspect>,
    /// Where the reachable bytes are.
    pub consumers: Consumers,
    /// Only on request.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub waste: Option<Waste>,
}

impl Summary {
    /// Finding the waste reads the file a second time.
    pub fn new(heap: &Heap, options: &LeakOptions, with_waste: bool) -> Result<Summary, LeakError> {
        contents::explore_with_leaks(heap, options, |explorer, leaks| {
            let leaks = LeakReport::of(heap, leaks);
            let unreachable = Census::of(heap, |node| !explorer.is_reachable(node));
            Ok(Summary {
                schema: SCHEMA,
                dump: leaks.dump.clone(),
                reachable_bytes: explorer.reachable_bytes,
                unreachable_bytes: unreachable.classes.iter().map(|class| class.bytes).sum(),
                out_of_memory: explorer.out_of_memory_thread(),
                leaks,
                runaway_classes: explorer.runaways(),
                suspects: explorer.suspects(),
                consumers: explorer.consumers(),
                waste: with_waste.then(|| explorer.waste()),
            })
        })
    }
}
