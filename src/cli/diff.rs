//! `leakpin diff`.

use super::Exit;
use super::dump::{self, Overruling, Reading};
use super::output::{Format, Output, json};
use bytesize::ByteSize;
use leakpin::{Diff, Gate, Snapshot};
use std::path::PathBuf;

pub const EXAMPLES: &str = "\
Examples:
  leakpin diff before.hprof after.hprof
  leakpin diff before.hprof after.hprof --check --max-growth 20m";

#[derive(clap::Args)]
pub struct Arguments {
    /// The earlier heap dump
    old: PathBuf,
    /// The later heap dump
    new: PathBuf,
    /// Exit with 1 if a leak is new or holds more loaders, and with 3 if the dumps cannot tell
    #[arg(long)]
    check: bool,
    /// As --check, and fail if the reachable heap grew by more than a size such as 20m
    #[arg(long, value_name = "SIZE", value_parser = leakpin::parse_size)]
    max_growth: Option<u64>,
    /// Of a file that holds several dumps, read this one as OLD
    #[arg(long, value_name = "N", default_value_t = 1, hide_default_value = true, value_parser = clap::value_parser!(u32).range(1..))]
    old_number: u32,
    /// Of a file that holds several dumps, read this one as NEW
    #[arg(long, value_name = "N", default_value_t = 1, hide_default_value = true, value_parser = clap::value_parser!(u32).range(1..))]
    new_number: u32,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    overruling: Overruling,
}

pub fn run(arguments: Arguments) -> anyhow::Result<Exit> {
    let Arguments { old, new, output, max_growth, .. } = arguments;
    anyhow::ensure!(old != *"-" || new != *"-", "only one dump can come from standard input");
    let destination = output.open([&old, &new])?;
    let options = arguments.overruling.options(false);
    let snapshot = |path, dump_number| {
        Reading { dump_number }.heap(path, |heap| Snapshot::new(heap, &options))
    };
    let report =
        Diff::new(&snapshot(&old, arguments.old_number)?, snapshot(&new, arguments.new_number)?);
    destination.write(|out| match output.format {
        Format::Json => json(out, &report),
        Format::Html => report.write_html(out),
        _ => report.write_text(out, output.text_options()),
    })?;
    if report.damage().is_some() || !(arguments.check || max_growth.is_some()) {
        return Ok(dump::exit(report.damage()));
    }
    if let Some(most) = max_growth.filter(|&most| report.growth_bytes > most as i64) {
        let [growth, most] =
            [report.growth_bytes as u64, most].map(|bytes| ByteSize(bytes).display().iec());
        super::print_error(format_args!("the heap grew by {growth}, and --max-growth is {most}"));
    }
    Ok(match report.gate(max_growth) {
        Gate::Pass => Exit::Done,
        Gate::Fail => Exit::Leak,
        Gate::Undecided => Exit::Incomplete,
    })
}
