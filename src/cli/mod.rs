//! The command line: arguments in, a report on stdout, an exit code out.

mod classpath;
mod gate;
mod leaks;
mod live;
mod output;
mod progress;
mod redeploy;
mod simulate;

use clap::{Parser, Subcommand};
use std::process::ExitCode;

const EXIT_CODES: &str = "\
Exit codes:
  0  The command did its job. With --check: no leak outside the baseline.
  1  With --check: a leak.
  2  Bad usage, input that cannot be read, or a run that failed.
  3  The input is incomplete, so the report is partial; or --check cannot decide.";

#[derive(Parser)]
#[command(version, about, after_help = EXIT_CODES)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Find the stale class loaders in a heap dump, what pins each one, and the fix
    #[command(after_help = format!("{}\n\n{EXIT_CODES}", leaks::EXAMPLES))]
    Leaks(leaks::Arguments),
    /// Redeploy apps in the built-in runtime, with no Java, and report what leaks
    #[command(after_help = format!("{}\n\n{EXIT_CODES}", simulate::EXAMPLES))]
    Simulate(simulate::Arguments),
    /// Redeploy a real WAR or plugin on a real JVM, and report what leaks
    #[command(after_help = format!("{}\n\n{EXIT_CODES}", redeploy::EXAMPLES))]
    Redeploy(redeploy::Arguments),
    /// Say which copy of a class wins, and which copies will clash
    #[command(after_help = classpath::EXAMPLES)]
    Classpath(classpath::Arguments),
}

#[derive(Clone, Copy)]
enum Exit {
    Done = 0,
    Leak = 1,
    Failed = 2,
    Incomplete = 3,
}

pub fn run() -> ExitCode {
    let outcome = match Arguments::parse().command {
        Command::Leaks(arguments) => leaks::run(arguments),
        Command::Redeploy(arguments) => redeploy::run(arguments),
        Command::Simulate(arguments) => simulate::run(arguments),
        Command::Classpath(arguments) => classpath::run(arguments),
    };
    let exit = outcome.unwrap_or_else(|error| {
        print_error(format_args!("{error:#}"));
        Exit::Failed
    });
    ExitCode::from(exit as u8)
}

fn print_error(error: impl std::fmt::Display) {
    let style = anstyle::AnsiColor::Red.on_default().bold();
    anstream::eprintln!("{style}error:{style:#} {error}");
}
