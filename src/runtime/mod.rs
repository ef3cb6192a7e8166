//! A class-loading runtime that needs no Java: class files and archives, the JVM's delegation
//! rules, and scenarios that redeploy apps on a simulated heap.

mod classpath;
mod files;
mod jdk;
mod search;

pub use classpath::{ClassPathError, ClassPathQuery, Java};
pub use files::FileError;
