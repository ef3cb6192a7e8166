//! `leakpin leaks`.

use super::Exit;
use super::gate::LeakArguments;
use super::progress::Progress;
use anyhow::Context;
use leakpin::{Heap, LeakOptions, LeakReport};
use std::path::{Path, PathBuf};

pub const EXAMPLES: &str = "\
Examples:
  leakpin leaks heap.hprof
  leakpin leaks heap.hprof.gz --check --format json --output leaks.json
  leakpin leaks heap.hprof --stale 'plugin-*' --live 0x7f3a81c28";

#[derive(clap::Args)]
pub struct Arguments {
    /// An HPROF heap dump, plain or gzipped
    dump: PathBuf,
    #[command(flatten)]
    leaks: LeakArguments,
}

pub fn run(arguments: Arguments) -> anyhow::Result<Exit> {
    let (options, destination) = arguments.leaks.prepare([&arguments.dump])?;
    arguments.leaks.finish(&analyse(&arguments.dump, &options)?, destination)
}

pub fn analyse(dump: &Path, options: &LeakOptions) -> anyhow::Result<LeakReport> {
    let progress = Progress::start();
    let heap = Heap::open_with_progress(dump, &|stage| progress.show(stage))
        .with_context(|| format!("cannot read {}", dump.display()))?;
    progress.say("Tracing pins");
    Ok(LeakReport::new(&heap, options)?)
}
