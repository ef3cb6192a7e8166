//! A class-loading runtime that needs no Java: class files and archives, the JVM's delegation
//! rules, and scenarios that redeploy apps on a simulated heap.

mod classpath;
mod draft;
mod emit;
mod files;
mod jdk;
mod machine;
mod scenario;
mod search;
mod simulate;
#[cfg(test)]
mod tests;

pub use classpath::{ClassPathError, ClassPathQuery, Java};
pub use emit::EmitError;
pub use files::{FileError, Library, Opener, copy_tree};
pub use scenario::{Overrides, Scenario, parse_size};
pub use simulate::{Simulated, Simulation, SimulationError};
