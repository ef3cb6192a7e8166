//! The versioned report model, and the renderers that read it. No renderer sees the heap.

mod leaks;
mod text;

pub use leaks::{DumpFacts, Finding, Gate, LeakError, LeakReport, Totals};
