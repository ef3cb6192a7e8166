//! Tests against real JVMs. They are ignored by default, and fail if asked for without Java:
//!
//!     LEAKPIN_JDKS=/path/to/jdk8:/path/to/jdk25 cargo test -- --ignored

mod browser;
mod classpath;
mod contents;
mod corpus;
mod redeploy;
mod simulate;
#[path = "../support/mod.rs"]
mod support;
mod workloads;

use std::path::{Path, PathBuf};
use std::process::Command;

/// Debian's `tomcat10-common`.
const TOMCAT: &str = "/usr/share/tomcat10";

struct Jdk {
    home: PathBuf,
    release: u32,
}

impl Jdk {
    /// A JDK tool with an empty environment, which dumps would otherwise hold.
    fn tool(&self, name: &str) -> Command {
        let mut command = Command::new(self.home.join("bin").join(name));
        command.env_clear();
        command
    }
}

/// The JDKs to test, from `oldest` on. There must be at least one.
fn jdks(oldest: u32) -> Vec<Jdk> {
    let homes = std::env::var_os("LEAKPIN_JDKS").expect("LEAKPIN_JDKS lists the JDK homes to test");
    let open = |home: PathBuf| {
        let banner = succeed(Command::new(home.join("bin/java")).arg("-version"));
        let version = banner.split('"').nth(1).unwrap().trim_start_matches("1.");
        Jdk {
            home,
            release: version.split(|c: char| !c.is_ascii_digit()).next().unwrap().parse().unwrap(),
        }
    };
    let jdks: Vec<Jdk> =
        std::env::split_paths(&homes).map(open).filter(|jdk| jdk.release >= oldest).collect();
    assert!(!jdks.is_empty(), "LEAKPIN_JDKS has no JDK {oldest} or later");
    jdks
}

/// Runs a command that must succeed, and returns all that it printed.
fn succeed(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    let printed = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success(), "{command:?}:\n{printed}");
    printed
}

fn fixture(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests").join(path)
}
