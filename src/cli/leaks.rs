//! `leakpin leaks`.

use super::Exit;
use super::dump::Reading;
use super::gate::LeakArguments;
use super::live::{LiveArguments, Session};
use anyhow::Context;
use itertools::Itertools;
use leakpin::{LeakReport, RunningJvm};
use std::path::PathBuf;

pub const EXAMPLES: &str = "\
Examples:
  leakpin leaks heap.hprof
  leakpin leaks heap.hprof.gz --check --format json --output leaks.json
  leakpin leaks node*.hprof --baseline leaks.toml
  leakpin leaks --pid 4242
  kubectl exec shop-0 -- cat /tmp/heap.hprof | leakpin leaks -
  leakpin leaks heap.hprof --stale 'plugin-*' --live 0x7f3a81c28";

#[derive(clap::Args)]
pub struct Arguments {
    /// HPROF heap dumps, plain or packed; - for standard input. The findings of several are merged
    #[arg(value_name = "DUMP", required_unless_present = "pid", conflicts_with_all = ["pid", "java_home", "keep_dump", "timeout"])]
    dumps: Vec<PathBuf>,
    /// Dump and analyse this running JVM, which pauses for the dump
    #[arg(long)]
    pid: Option<u32>,
    #[command(flatten)]
    leaks: LeakArguments,
    #[command(flatten)]
    live: LiveArguments,
    #[command(flatten)]
    reading: Reading,
}

pub fn run(arguments: Arguments) -> anyhow::Result<Exit> {
    let live = &arguments.live;
    let gate = arguments.leaks.prepare(arguments.dumps.iter().chain(&live.keep_dump))?;
    let analyse = |dump| arguments.reading.heap(dump, |heap| LeakReport::new(heap, &gate.options));
    let report = match (arguments.pid, &arguments.dumps[..]) {
        (Some(pid), _) => {
            let session = Session::start(live, arguments.leaks.files())?;
            RunningJvm::find(pid, live.java_home.as_deref(), session.control)?
                .leaks(&gate.options, live.keep_dump.as_deref())?
        }
        (None, [dump]) => analyse(dump)?,
        (None, dumps) => {
            let reports: Vec<_> = dumps
                .iter()
                .unique()
                .map(|dump| anyhow::Ok((dump.display().to_string(), analyse(dump)?)))
                .try_collect()?;
            LeakReport::merge(reports).context("no dump was given")?
        }
    };
    gate.finish(report)
}
