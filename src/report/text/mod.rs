//! Reports for a terminal. Colours are always written; the stream strips them where they do not
//! belong.

mod ci;
mod classpath;
mod findings;
mod leaks;
mod page;
mod run;

pub use page::{TextOptions, escape};
