//! The reports that each show one side of a heap: its loaders, its threads, one object.

use super::{DumpFacts, SCHEMA};
use crate::analysis::contents::{
    self, BootAddition, Clash, Duplicate, Instances, LoaderNode, ObjectView, Runaway, ThreadView,
};
use crate::analysis::{LeakError, LeakOptions};
use crate::heap::Heap;
use serde::{Deserialize, Serialize};

/// What to add to a [`LoaderTree`].
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct LoaderQuery {
    /// List the names that several loaders have defined.
    pub duplicates: bool,
    /// Explain the copies of a class, given by name or by a JVM's message about it.
    pub class: Option<String>,
}

/// Every class loader under its parent.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct LoaderTree {
    /// The version of this format.
    pub schema: u32,
    /// What was examined.
    pub dump: DumpFacts,
    /// The boot loader, and then each loader before its children.
    pub loaders: Vec<LoaderNode>,
    /// Classes that keep being generated.
    pub runaway_classes: Vec<Runaway>,
    /// Additions to the boot class path, and patched modules.
    pub boot_additions: Vec<BootAddition>,
    /// Only on request. Conflicts come first.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub duplicates: Option<Vec<Duplicate>>,
    /// Only on request.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub class: Option<Clash>,
}

impl LoaderTree {
    /// The verdicts are those of [`LeakReport`](super::LeakReport) with the same options.
    pub fn new(
        heap: &Heap,
        options: &LeakOptions,
        query: &LoaderQuery,
    ) -> Result<LoaderTree, LeakError> {
        contents::explore_with_leaks(heap, options, |explorer, leaks| {
            Ok(LoaderTree {
                schema: SCHEMA,
                dump: DumpFacts::with_leaks(heap, &leaks),
                class: query.class.as_ref().map(|class| explorer.clash(class)).transpose()?,
                loaders: explorer.loader_tree(&leaks.loaders),
                runaway_classes: explorer.runaways(),
                boot_additions: explorer.boot_additions(),
                duplicates: query.duplicates.then(|| explorer.duplicates()),
            })
        })
    }
}

/// The threads that have started and not ended.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct ThreadReport {
    /// The version of this format.
    pub schema: u32,
    /// What was examined.
    pub dump: DumpFacts,
    /// One that ran out of memory, and then those that retain the most.
    pub threads: Vec<ThreadView>,
}

impl ThreadReport {
    /// The options decide which context loaders are stale.
    pub fn new(heap: &Heap, options: &LeakOptions) -> Result<ThreadReport, LeakError> {
        contents::explore(heap, options, true, |explorer| {
            let dump = DumpFacts::of(heap, explorer.loader_count());
            Ok(ThreadReport { schema: SCHEMA, dump, threads: explorer.threads()? })
        })
    }
}

/// One object, or one class and its instances.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Inspection {
    /// The version of this format.
    pub schema: u32,
    /// What was examined.
    pub dump: DumpFacts,
    /// The object, or the `Class` object. None if several classes have the name.
    pub object: Option<ObjectView>,
    /// For a class, its instances.
    pub instances: Option<Instances>,
}

impl Inspection {
    /// `target` is an id such as `0x7f3a81c28`, or a class's name or the end of one.
    pub fn new(heap: &Heap, options: &LeakOptions, target: &str) -> Result<Inspection, LeakError> {
        contents::explore(heap, options, true, |explorer| {
            let (object, instances) = explorer.inspect(target)?;
            Ok(Inspection {
                schema: SCHEMA,
                dump: DumpFacts::of(heap, explorer.loader_count()),
                object,
                instances,
            })
        })
    }
}
