//! `leakpin histogram`.

use super::Exit;
use super::dump::{self, Reading};
use super::output::{Format, Output, json};
use leakpin::{Grouping, Histogram, HistogramOptions, Order};
use std::path::PathBuf;

pub const EXAMPLES: &str = "\
Examples:
  leakpin histogram heap.hprof --top 20
  leakpin histogram heap.hprof --filter 'com.acme.*' --sort retained
  leakpin histogram heap.hprof --group-by package --format csv";

#[derive(clap::Args)]
pub struct Arguments {
    /// An HPROF heap dump, plain or packed; - for standard input
    dump: PathBuf,
    /// Count only classes whose name contains this text, or matches it if it has a *; may be repeated
    #[arg(long, value_name = "TEXT")]
    filter: Vec<String>,
    /// What a row counts
    #[arg(long, value_name = "KEY", value_enum, default_value_t = GroupBy::Class)]
    group_by: GroupBy,
    /// The order of the rows
    #[arg(long, value_name = "KEY", value_enum, default_value_t = Sort::Bytes)]
    sort: Sort,
    /// Keep this many rows [default: 30 in text, all otherwise]
    #[arg(long, value_name = "N")]
    top: Option<usize>,
    /// Add retained sizes, which takes as long as `summary`
    #[arg(long)]
    retained: bool,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    reading: Reading,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum GroupBy {
    Class,
    Name,
    Package,
    Loader,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Sort {
    Bytes,
    Instances,
    Retained,
    Name,
}

pub fn run(arguments: Arguments) -> anyhow::Result<Exit> {
    let Arguments { dump, output, reading, .. } = arguments;
    let destination = output.open([&dump])?;
    let mut options = HistogramOptions::default();
    (options.filters, options.top, options.retained) =
        (arguments.filter, arguments.top, arguments.retained);
    options.grouping = match arguments.group_by {
        GroupBy::Class => Grouping::Class,
        GroupBy::Name => Grouping::Name,
        GroupBy::Package => Grouping::Package,
        GroupBy::Loader => Grouping::Loader,
    };
    options.order = match arguments.sort {
        Sort::Bytes => Order::Bytes,
        Sort::Instances => Order::Instances,
        Sort::Retained => Order::Retained,
        Sort::Name => Order::Name,
    };
    let report = reading.file(&dump, |file, _| Histogram::new(file, &options))?;
    let mut text = output.text_options();
    text.all |= options.top.is_some();
    destination.write(|out| match output.format {
        Format::Json => json(out, &report),
        Format::Csv => report.write_csv(out),
        _ => report.write_text(out, text),
    })?;
    Ok(dump::exit(report.damage.as_ref()))
}
