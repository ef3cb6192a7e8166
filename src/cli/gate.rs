//! The options and exit codes of every command that prints a leak report.

use super::Exit;
use super::dump::{self, Overruling};
use super::output::{Destination, Format, Output};
use leakpin::{Baseline, Gate, LeakOptions, LeakReport};
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct LeakArguments {
    #[command(flatten)]
    pub output: Output,
    /// Exit with 1 if a loader has leaked, and with 3 if the dump cannot tell
    #[arg(long)]
    check: bool,
    /// As --check, and count softly held loaders as leaks
    #[arg(long)]
    fail_on_soft: bool,
    /// As --check, and let the findings in this file pass
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// Record the findings in this file as accepted, keeping the reasons that it has
    #[arg(long, value_name = "FILE")]
    write_baseline: Option<PathBuf>,
    #[command(flatten)]
    overruling: Overruling,
    /// Add the cause rules of a TOML file
    #[arg(long, value_name = "FILE")]
    rules: Vec<PathBuf>,
    /// Show map keys, which are heap values and may be secrets
    #[arg(long)]
    values: bool,
}

/// Everything that the options name, read and checked before any long work.
pub struct Prepared<'a> {
    arguments: &'a LeakArguments,
    pub options: LeakOptions,
    pub destination: Destination,
    baseline: Option<Baseline>,
    /// The baseline to write, and what its file holds now.
    update: Option<(Destination, Baseline)>,
}

impl LeakArguments {
    /// What no report or dump may overwrite.
    pub fn files(&self) -> impl Iterator<Item = &PathBuf> {
        self.rules.iter().chain(&self.baseline).chain(&self.write_baseline)
    }

    pub fn prepare<'a>(
        &'a self,
        inputs: impl IntoIterator<Item = &'a PathBuf>,
    ) -> anyhow::Result<Prepared<'a>> {
        let inputs: Vec<&PathBuf> = self.rules.iter().chain(inputs).collect();
        let destination = self.output.open(inputs.iter().copied().chain(self.files()))?;
        let mut options = self.overruling.options(self.values);
        self.rules.iter().try_for_each(|file| options.rules.add_file(file))?;
        let update = |file: &PathBuf| {
            let has_text =
                std::fs::metadata(file).is_ok_and(|file| file.is_file() && file.len() > 0);
            anyhow::Ok((
                Destination::file(file, inputs.iter().copied())?,
                if has_text { Baseline::open(file)? } else { Baseline::default() },
            ))
        };
        let (baseline, update) = (
            self.baseline.as_ref().map(Baseline::open).transpose()?,
            self.write_baseline.as_ref().map(update).transpose()?,
        );
        Ok(Prepared { arguments: self, options, destination, baseline, update })
    }
}

impl Prepared<'_> {
    pub fn finish(self, mut report: LeakReport) -> anyhow::Result<Exit> {
        let LeakArguments { output, check, fail_on_soft, .. } = self.arguments;
        self.baseline.iter().for_each(|baseline| report.apply(baseline));
        self.destination.write(|out| match output.format {
            Format::Text | Format::Csv => report.write_text(out, output.text_options()),
            Format::Html => report.write_html(out),
            Format::Dot => report.write_dot(out),
            Format::Json => super::output::json(out, &report),
            Format::Junit => report.write_junit(out, *fail_on_soft),
            Format::Markdown => report.write_markdown(out, output.text_options()),
        })?;
        if report.dump.damage.is_some() {
            self.update.inspect(|_| super::warn("no baseline was written"));
            return Ok(dump::exit(report.dump.damage.as_ref()));
        }
        if let Some((file, old)) = self.update {
            file.write(|out| out.write_all(old.updated(&report).to_toml().as_bytes()))?;
        }
        let checks = *check || *fail_on_soft || self.baseline.is_some();
        let gate = report.gate(*fail_on_soft);
        // Freeing a hundred thousand pins takes longer than printing them, and the program is ending.
        std::mem::forget(report);
        Ok(match gate {
            Gate::Fail if checks => Exit::Leak,
            Gate::Undecided if checks => Exit::Incomplete,
            _ => Exit::Done,
        })
    }
}
