//! Finds stale JVM class loaders in a heap dump, and names everything that pins them.
//!
//! ```
//! use leakpin::{Heap, LeakOptions, LeakReport, Verdict};
//!
//! let heap = Heap::open("sample-dumps/tomcat-redeploy.hprof.gz")?;
//! let report = LeakReport::new(&heap, &LeakOptions::default())?;
//! for loader in report.loaders.iter().filter(|loader| loader.verdict == Verdict::Leaked) {
//!     for pin in &loader.pins {
//!         println!("{} holds {}: {}", pin.holder, loader.name, pin.fix);
//!     }
//! }
//! assert_eq!(report.totals.leaked, 2);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Each command is one call, which gives a report that serializes as its `--format json` and has a
//! `write_text`.
//!
//! | Command | Call |
//! |---|---|
//! | `leaks` | [`LeakReport::new`], on a [`Heap`] |
//! | `summary`, `loaders`, `threads`, `inspect` | [`Summary::new`], [`LoaderTree::new`], [`ThreadReport::new`], [`Inspection::new`] |
//! | `histogram` | [`Histogram::new`], on a [`DumpFile`] |
//! | `diff` | [`Diff::new`], on two [`Snapshot`]s |
//! | `simulate`, `redeploy`, `classpath` | [`Scenario::simulate`], [`Redeploy::run`], [`ClassPathQuery::run`] |
//!
//! The work runs on the current [rayon](https://docs.rs/rayon) pool.

mod analysis;
mod causes;
mod graph;
mod heap;
mod hprof;
mod java;
mod jvm;
mod platform;
mod report;
mod runtime;
mod source;

pub use analysis::{
    Collection, Evidence, LeakError, LeakOptions, LoaderReport, Pin, Step, UnknownLoader, Verdict,
};
pub use causes::{Kind, Rules};
pub use heap::{DumpFile, Heap, Progress, Stage};
pub use hprof::ReadError;
pub use jvm::{
    Control, JvmError, Redeploy, RunningJvm, Subject, default_java_home, default_tomcat_home,
};
pub use report::{
    Accepted, Baseline, ClassCopies, ClassPathReport, Cycle, Diff, DumpFacts, Event, Finding,
    Forecast, Gate, Grouping, Histogram, HistogramOptions, Inspection, LeakReport, LoaderQuery,
    LoaderTree, Order, PathEntry, Problem, Run, Snapshot, Summary, TextOptions, ThreadReport,
    Totals,
};
pub use runtime::{
    ClassPathError, ClassPathQuery, EmitError, FileError, Java, Overrides, Scenario, Simulated,
    Simulation, SimulationError, parse_size,
};
pub use source::SourceError;

/// The parts of [`Summary`], [`Histogram`], [`LoaderTree`], [`ThreadReport`], [`Inspection`] and [`Diff`].
pub mod parts {
    pub use crate::analysis::contents::{
        BootAddition, Clash, ClassCopy, ClassInstances, Consumer, Consumers, Duplicate, FieldValue,
        HeldPath, HiddenClasses, Instances, LoaderNode, ObjectView, Relation, Runaway, Share,
        Suspect, ThreadLocal, ThreadView, UnknownTarget, Waste, Wasted,
    };
    pub use crate::report::{ClassGrowth, DiffSide, HistogramRow, HolderGrowth, LoaderChange};
}
