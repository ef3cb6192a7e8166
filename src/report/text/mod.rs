//! Reports for a terminal. Colours are always written; the stream strips them where they do not
//! belong.

mod ci;
mod classpath;
mod diff;
mod findings;
mod histogram;
mod inspection;
mod leaks;
mod loaders;
mod page;
mod path;
mod run;
mod summary;
mod threads;

pub(super) use findings::{blocks, which};
pub(super) use page::{BAD, GOOD, bytes, count, incomplete, is_jdk_name, plain};
pub use page::{TextOptions, escape};
pub(super) use path::spell;
