//! `leakpin leaks`.

use super::Exit;
use super::output::{Format, Output};
use super::progress::Progress;
use anyhow::Context;
use leakpin::{Gate, Heap, LeakOptions, LeakReport};
use std::path::PathBuf;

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
    output: Output,
    /// Exit with 1 if a loader has leaked, and with 3 if the dump cannot tell
    #[arg(long)]
    check: bool,
    /// As --check, and count softly held loaders as leaks
    #[arg(long)]
    fail_on_soft: bool,
    /// Treat these loaders as stale: an id, a name or a class, with * for any text
    #[arg(long, value_name = "LOADER")]
    stale: Vec<String>,
    /// Treat these loaders as live, given as for --stale
    #[arg(long, value_name = "LOADER")]
    live: Vec<String>,
    /// Add the cause rules of a TOML file
    #[arg(long, value_name = "FILE")]
    rules: Vec<PathBuf>,
    /// Show map keys, which are heap values and may be secrets
    #[arg(long)]
    values: bool,
}

pub fn run(arguments: Arguments) -> anyhow::Result<Exit> {
    let dump = &arguments.dump;
    let destination = arguments.output.open(arguments.rules.iter().chain([dump]))?;
    let mut options = LeakOptions::default();
    (options.stale, options.live, options.values) =
        (arguments.stale, arguments.live, arguments.values);
    arguments.rules.iter().try_for_each(|file| options.rules.add_file(file))?;

    let progress = Progress::start();
    let heap = Heap::open_with_progress(dump, &|stage| progress.show(stage))
        .with_context(|| format!("cannot read {}", dump.display()))?;
    progress.say("Tracing pins");
    let report = LeakReport::new(&heap, &options)?;
    drop(progress);

    destination.write(|out| match arguments.output.format {
        Format::Text => report.write_text(out, arguments.output.text_options()),
        Format::Json => super::output::json(out, &report),
    })?;
    if let Some(damage) = &report.dump.damage {
        anstream::eprintln!("warning: the report is partial: {damage}");
        return Ok(Exit::Incomplete);
    }
    Ok(match report.gate(arguments.fail_on_soft) {
        Gate::Fail if arguments.check || arguments.fail_on_soft => Exit::Leak,
        Gate::Undecided if arguments.check || arguments.fail_on_soft => Exit::Incomplete,
        _ => Exit::Done,
    })
}
