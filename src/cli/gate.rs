//! The options and exit codes of every command that prints a leak report.

use super::Exit;
use super::output::{Destination, Format, Output};
use leakpin::{Gate, LeakOptions, LeakReport};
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

impl LeakArguments {
    /// Reads the files that the options name, and checks the destination, before any long work.
    pub fn prepare<'a>(
        &'a self,
        inputs: impl IntoIterator<Item = &'a PathBuf>,
    ) -> anyhow::Result<(LeakOptions, Destination)> {
        let destination = self.output.open(self.rules.iter().chain(inputs))?;
        let mut options = LeakOptions::default();
        (options.stale, options.live, options.values) =
            (self.stale.clone(), self.live.clone(), self.values);
        self.rules.iter().try_for_each(|file| options.rules.add_file(file))?;
        Ok((options, destination))
    }

    pub fn finish(&self, report: &LeakReport, destination: Destination) -> anyhow::Result<Exit> {
        destination.write(|out| match self.output.format {
            Format::Text => report.write_text(out, self.output.text_options()),
            Format::Json => super::output::json(out, report),
        })?;
        if let Some(damage) = &report.dump.damage {
            anstream::eprintln!("warning: the report is partial: {damage}");
            return Ok(Exit::Incomplete);
        }
        let checks = self.check || self.fail_on_soft;
        Ok(match report.gate(self.fail_on_soft) {
            Gate::Fail if checks => Exit::Leak,
            Gate::Undecided if checks => Exit::Incomplete,
            _ => Exit::Done,
        })
    }
}
