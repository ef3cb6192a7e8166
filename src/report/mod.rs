//! The versioned report model, and the renderers that read it. No renderer sees the heap.

mod baseline;
mod classpath;
mod csv;
mod diagram;
mod diff;
mod facts;
mod grid;
mod histogram;
mod html;
mod leaks;
mod run;
#[cfg(test)]
mod schema;
mod summary;
mod table;
mod text;
mod views;

pub use baseline::{Accepted, Baseline};
pub use classpath::{ClassCopies, ClassPathReport, PathEntry, Problem};
pub use diff::{ClassGrowth, Diff, DiffSide, HolderGrowth, LoaderChange, Snapshot};
pub use facts::DumpFacts;
pub use histogram::{Grouping, Histogram, HistogramOptions, HistogramRow, Order};
pub use leaks::{Finding, Gate, LeakReport, Totals};
pub use run::{Cycle, Event, Forecast, Run};
pub use summary::Summary;
pub use text::{TextOptions, escape};
pub use views::{Inspection, LoaderQuery, LoaderTree, ThreadReport};

/// The version of every JSON report.
const SCHEMA: u32 = 1;
