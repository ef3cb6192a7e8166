//! The versioned report model, and the renderers that read it. No renderer sees the heap.

mod baseline;
mod classpath;
mod leaks;
mod run;
#[cfg(test)]
mod schema;
mod table;
mod text;

pub use baseline::{Accepted, Baseline};
pub use classpath::{ClassCopies, ClassPathReport, PathEntry, Problem};
pub use leaks::{DumpFacts, Finding, Gate, LeakError, LeakReport, Totals};
pub use run::{Cycle, Event, Forecast, Run};
pub use text::{TextOptions, escape};

/// The version of every JSON report.
const SCHEMA: u32 = 1;
