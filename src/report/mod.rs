//! The versioned report model, and the renderers that read it. No renderer sees the heap.

mod classpath;
mod leaks;
mod run;
mod table;
mod text;

pub use classpath::{ClassCopies, ClassPathReport, PathEntry, Problem};
pub use leaks::{DumpFacts, Finding, Gate, LeakError, LeakReport, Totals};
pub use run::{Cycle, Event, Forecast, Run};
pub use text::TextOptions;

/// The version of every JSON report.
const SCHEMA: u32 = 1;
