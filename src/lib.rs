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

pub use analysis::contents::{
    BootAddition, Clash, ClassCopy, ClassInstances, Consumer, Consumers, Duplicate, FieldValue,
    HeldPath, HiddenClasses, Instances, LoaderNode, ObjectView, Relation, Runaway, Share, Suspect,
    ThreadLocal, ThreadView, UnknownTarget, Waste, Wasted,
};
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
    Accepted, Baseline, ClassCopies, ClassGrowth, ClassPathReport, Cycle, Diff, DiffSide,
    DumpFacts, Event, Finding, Forecast, Gate, Grouping, Histogram, HistogramOptions, HistogramRow,
    HolderGrowth, Inspection, LeakReport, LoaderChange, LoaderQuery, LoaderTree, Order, PathEntry,
    Problem, Run, Snapshot, Summary, TextOptions, ThreadReport, Totals,
};
pub use runtime::{
    ClassPathError, ClassPathQuery, EmitError, FileError, Java, Overrides, Scenario, Simulated,
    Simulation, SimulationError, parse_size,
};
pub use source::SourceError;
