//! Real JVMs and containers: launching them, redeploying in them, dumping them, and leaving
//! nothing behind.

mod attach;
mod harness;
mod history;
mod homes;
mod process;
mod redeploy;
mod request;
mod tomcat;

pub use attach::RunningJvm;
pub use homes::{default_java_home, default_tomcat_home};
pub use process::Control;
pub use redeploy::{Redeploy, Subject};

use crate::analysis::LeakError;
use crate::hprof::ReadError;
use crate::runtime::FileError;
use std::io;

/// Why a run on a real JVM gave no report.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum JvmError {
    /// What went wrong, and the lines of the JVM's output that bear on it.
    #[error("{cause}{}", if .log.is_empty() { String::new() } else { format!("\nThe JVM's output:\n{}", .log) })]
    Failed {
        /// The cause, and what to do.
        cause: String,
        /// With control characters spelled out.
        log: String,
    },
    /// [`Control::cancel`] was called.
    #[error("interrupted")]
    Cancelled,
    /// A temporary file could not be made.
    #[error("cannot use the temporary folder; set TMPDIR to one that can be written and has room")]
    Io(#[from] io::Error),
    /// The app's archive is corrupt.
    #[error(transparent)]
    File(#[from] FileError),
    /// The JVM's dump could not be read.
    #[error("cannot read the JVM's dump")]
    Dump(#[from] ReadError),
    /// The options do not fit the dump.
    #[error(transparent)]
    Analysis(#[from] LeakError),
}

fn failed(cause: impl Into<String>) -> JvmError {
    JvmError::Failed { cause: cause.into(), log: String::new() }
}
