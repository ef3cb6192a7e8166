//! `leakpin summary`, `loaders`, `threads` and `inspect`.

use super::Exit;
use super::dump::{self, Overruling, Reading};
use super::output::{Format, Output, json};
use leakpin::{Inspection, LoaderQuery, LoaderTree, Summary, ThreadReport};
use std::path::PathBuf;

pub const SUMMARY_EXAMPLES: &str = "\
Examples:
  leakpin summary java_pid4242.hprof
  leakpin summary heap.hprof.gz --waste --format html --output heap.html";

pub const LOADERS_EXAMPLES: &str = "\
Examples:
  leakpin loaders heap.hprof
  leakpin loaders heap.hprof --duplicates
  leakpin loaders heap.hprof --class 'class api.User cannot be cast to class api.User'
  leakpin loaders heap.hprof --format dot | dot -Tsvg > loaders.svg";

pub const THREADS_EXAMPLES: &str = "\
Examples:
  leakpin threads heap.hprof
  leakpin threads heap.hprof --all";

pub const INSPECT_EXAMPLES: &str = "\
Examples:
  leakpin inspect heap.hprof 0x7f3a81c28 --values
  leakpin inspect heap.hprof shop.Order";

#[derive(clap::Args)]
pub struct Common {
    /// An HPROF heap dump, plain or packed; - for standard input
    dump: PathBuf,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    overruling: Overruling,
    #[command(flatten)]
    reading: Reading,
}

#[derive(clap::Args)]
pub struct SummaryArguments {
    #[command(flatten)]
    common: Common,
    /// Also find duplicate strings and empty collections
    #[arg(long)]
    waste: bool,
    /// Show map keys and duplicate strings, which are heap values and may be secrets
    #[arg(long)]
    values: bool,
}

#[derive(clap::Args)]
pub struct LoadersArguments {
    #[command(flatten)]
    common: Common,
    /// List the names that several loaders have defined
    #[arg(long)]
    duplicates: bool,
    /// Explain one class's copies: give its name, or paste a ClassCastException's or LinkageError's message
    #[arg(long, value_name = "NAME")]
    class: Option<String>,
}

#[derive(clap::Args)]
pub struct InspectArguments {
    #[command(flatten)]
    common: Common,
    /// An id from any report on this dump, or a class's name or the end of one
    #[arg(value_name = "ID-or-CLASS")]
    target: String,
    /// Show strings and numbers, which are heap values and may be secrets
    #[arg(long)]
    values: bool,
}

pub fn summary(
    SummaryArguments { common, waste, values }: SummaryArguments,
) -> anyhow::Result<Exit> {
    let Common { dump, output, overruling, reading } = common;
    let destination = output.open([&dump])?;
    let report =
        reading.heap(&dump, |heap| Summary::new(heap, &overruling.options(values), waste))?;
    destination.write(|out| match output.format {
        Format::Json => json(out, &report),
        Format::Html => report.write_html(out),
        _ => report.write_text(out, output.text_options()),
    })?;
    Ok(dump::exit(report.dump.damage.as_ref()))
}

pub fn loaders(arguments: LoadersArguments) -> anyhow::Result<Exit> {
    let Common { dump, output, overruling, reading } = arguments.common;
    let destination = output.open([&dump])?;
    let mut query = LoaderQuery::default();
    (query.duplicates, query.class) = (arguments.duplicates, arguments.class);
    let report =
        reading.heap(&dump, |heap| LoaderTree::new(heap, &overruling.options(false), &query))?;
    destination.write(|out| match output.format {
        Format::Json => json(out, &report),
        Format::Dot => report.write_dot(out),
        _ => report.write_text(out, output.text_options()),
    })?;
    Ok(dump::exit(report.dump.damage.as_ref()))
}

pub fn threads(Common { dump, output, overruling, reading }: Common) -> anyhow::Result<Exit> {
    let destination = output.open([&dump])?;
    let report = reading.heap(&dump, |heap| ThreadReport::new(heap, &overruling.options(false)))?;
    destination.write(|out| match output.format {
        Format::Json => json(out, &report),
        _ => report.write_text(out, output.text_options()),
    })?;
    Ok(dump::exit(report.dump.damage.as_ref()))
}

pub fn inspect(
    InspectArguments { common, target, values }: InspectArguments,
) -> anyhow::Result<Exit> {
    let Common { dump, output, overruling, reading } = common;
    let destination = output.open([&dump])?;
    let report =
        reading.heap(&dump, |heap| Inspection::new(heap, &overruling.options(values), &target))?;
    destination.write(|out| match output.format {
        Format::Json => json(out, &report),
        _ => report.write_text(out, output.text_options()),
    })?;
    Ok(dump::exit(report.dump.damage.as_ref()))
}
