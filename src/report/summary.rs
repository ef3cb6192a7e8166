//! What fills a heap, and who holds it.

use super::{DumpFacts, LeakReport, SCHEMA};
use crate::analysis::contents::{self, Consumer, Consumers, Runaway, Suspect, ThreadView, Waste};
use crate::analysis::{LeakError, LeakOptions};
use crate::heap::Heap;
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use std::cmp::Reverse;

const MOST_UNREACHABLE: usize = 20;

/// The first thing to read about a heap.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Summary {
    /// The version of this format.
    pub schema: u32,
    /// What was examined.
    pub dump: DumpFacts,
    /// What the roots reach through strong references, and what waits for a finalizer.
    pub reachable_bytes: u64,
    /// The rest: garbage, soft and weak caches, and what a dump omits the holders of.
    pub unreachable_bytes: u64,
    /// The 20 classes with the most of those, in shallow bytes.
    pub unreachable_classes: Vec<Consumer>,
    /// Parked virtual threads whose variables the dump leaves out, as JDK 21's do.
    pub threads_without_stacks: usize,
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
            let unreachable =
                explorer.census(false).map(|(class, (_, bytes))| (&class.name, bytes));
            let by_name = unreachable.filter(|it| it.1 > 0).into_grouping_map().sum();
            Ok(Summary {
                schema: SCHEMA,
                dump: leaks.dump.clone(),
                reachable_bytes: explorer.reachable_bytes,
                unreachable_bytes: by_name.values().sum(),
                unreachable_classes: by_name
                    .into_iter()
                    .k_smallest_by_key(MOST_UNREACHABLE, |&(name, bytes)| (Reverse(bytes), name))
                    .map(|(name, bytes)| Consumer { name: name.to_string(), bytes })
                    .collect(),
                threads_without_stacks: explorer.threads_without_stacks(),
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
