//! Times leakpin beside its peers, and prints the ratios. It is no part of the tests.
//!
//!     cargo bench                  # everything
//!     cargo bench -- simulate      # the sections with these names
//!
//! It needs Linux with GNU time, unzip and `tomcat10-common`, a JDK 17 or later in `JAVA_HOME` or on
//! `PATH`, and hprof-analyzer and hprof-slurp on `PATH`. `extremes` also needs JDK 8
//! and 25 in `LEAKPIN_JDKS`, and `scale` 16 GB of memory. Inputs are made once, under `target/tmp`,
//! and take 17 GB.

mod dumps;
mod inputs;
mod redeploy;
mod runtime;

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

const SECTIONS: [(&str, fn()); 8] = [
    ("targets", dumps::targets),
    ("extremes", dumps::extremes),
    ("scale", dumps::scale),
    ("commands", dumps::commands),
    ("library", dumps::library),
    ("simulate", runtime::simulate),
    ("classpath", runtime::classpath),
    ("redeploy", redeploy::war),
];

fn main() {
    if let [_, "--call", name, file] =
        std::env::args().collect::<Vec<_>>().iter().map(String::as_str).collect::<Vec<_>>()[..]
    {
        return dumps::call(name, file);
    }
    let wanted: Vec<String> =
        std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    for (name, run) in SECTIONS
        .into_iter()
        .filter(|section| wanted.is_empty() || wanted.iter().any(|name| name == section.0))
    {
        println!(
            "\n## {name}\n\n| Case | leakpin | Peak RSS | Peer | Its time | Its peak RSS | Speed-up | RSS ratio |\n{}|",
            "|---".repeat(8)
        );
        run();
    }
}

#[derive(Clone, Copy)]
struct Cost {
    seconds: f64,
    mebibytes: f64,
}

impl Cost {
    /// The median time and the highest memory.
    fn typical(mut costs: Vec<Cost>) -> Cost {
        costs.sort_by(|a, b| a.seconds.total_cmp(&b.seconds));
        Cost {
            mebibytes: costs.iter().map(|cost| cost.mebibytes).fold(0.0, f64::max),
            ..costs[costs.len() / 2]
        }
    }
}

fn work() -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("bench");
    std::fs::create_dir_all(&folder).unwrap();
    folder
}

fn jdk_tool(name: &str) -> String {
    leakpin::default_java_home().expect("a JDK").join("bin").join(name).to_str().unwrap().into()
}

/// Runs a command so many times, in the work folder.
fn measure(runs: usize, command: &[&str]) -> Cost {
    let once = |_| {
        let started = Instant::now();
        let output = Command::new("/usr/bin/time")
            .args(["-f", "%M"])
            .args(command)
            .current_dir(work())
            .stdout(Stdio::null())
            .output()
            .unwrap();
        let (seconds, printed) =
            (started.elapsed().as_secs_f64(), String::from_utf8_lossy(&output.stderr));
        assert!(output.status.success(), "{command:?}: {printed}");
        Cost {
            seconds,
            mebibytes: printed.lines().last().unwrap().parse::<f64>().unwrap() / 1024.0,
        }
    };
    Cost::typical((0..runs).map(once).collect())
}

fn leakpin(runs: usize, arguments: &[&str]) -> Cost {
    measure(runs, &[&[env!("CARGO_BIN_EXE_leakpin")], arguments].concat())
}

fn row(case: &str, ours: Cost, peer: Option<(&str, Cost)>) {
    let cost = |cost: Cost| format!("{:.3} s | {:.0} MiB", cost.seconds, cost.mebibytes);
    let compare = |(name, peer): (&str, Cost)| {
        format!(
            "{name} | {} | {:.1}x | {:.2}",
            cost(peer),
            peer.seconds / ours.seconds,
            ours.mebibytes / peer.mebibytes
        )
    };
    println!("| {case} | {} | {} |", cost(ours), peer.map_or("| | | |".into(), compare));
}
