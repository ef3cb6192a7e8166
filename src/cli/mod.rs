//! The command line: arguments in, a report on stdout, an exit code out.

mod classpath;
mod contents;
mod diff;
mod dump;
mod gate;
mod histogram;
mod leaks;
mod live;
mod output;
mod progress;
mod redeploy;
mod simulate;

use clap::{CommandFactory, Parser, Subcommand};
use output::{
    Destination,
    Format::{Csv, Dot, Html, Junit, Markdown},
    formats,
};
use std::fmt::Display;
use std::io::Write;
use std::process::ExitCode;

const EXIT_CODES: &str = "\
Exit codes:
  0  The command did its job. With --check: no leak outside the baseline.
  1  With --check: a leak.
  2  Bad usage, input that cannot be read, or a run that failed.
  3  The input is incomplete, so the report is partial; or --check cannot decide.";

const EXAMPLES: &str = "\
Examples:
  leakpin leaks heap.hprof        after redeploys, or when Metaspace ran out
  leakpin summary heap.hprof      when the heap ran out, or you do not know yet
  leakpin help COMMAND            a command's options and examples";

fn help(examples: &str) -> String {
    format!("{examples}\n\n{EXIT_CODES}")
}

#[derive(Parser)]
#[command(version, about, after_help = help(EXAMPLES))]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    /// Use at most this many cores [default: all]
    #[arg(long, global = true, value_name = "N", display_order = 100, value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
}

#[derive(Subcommand)]
enum Command {
    /// Find the stale class loaders in a heap dump, what pins each one, and the fix
    #[command(after_help = help(leaks::EXAMPLES), mut_args(formats(&[Junit, Markdown, Html, Dot])))]
    Leaks(leaks::Arguments),
    /// Say what fills a heap, and who holds it
    #[command(after_help = help(contents::SUMMARY_EXAMPLES), mut_args(formats(&[Html])))]
    Summary(contents::SummaryArguments),
    /// Count the objects and bytes of each class
    #[command(after_help = help(histogram::EXAMPLES), mut_args(formats(&[Csv])))]
    Histogram(histogram::Arguments),
    /// Show the loader tree, hidden classes, and classes that are defined twice
    #[command(after_help = help(contents::LOADERS_EXAMPLES), mut_args(formats(&[Dot])))]
    Loaders(contents::LoadersArguments),
    /// Show one object or class: what it holds, and who holds it
    #[command(after_help = help(contents::INSPECT_EXAMPLES), mut_args(formats(&[])))]
    Inspect(contents::InspectArguments),
    /// Show what each thread runs and keeps
    #[command(after_help = help(contents::THREADS_EXAMPLES), mut_args(formats(&[])))]
    Threads(contents::Common),
    /// Say what grew between two dumps
    #[command(after_help = help(diff::EXAMPLES), mut_args(formats(&[Html])))]
    Diff(diff::Arguments),
    /// Redeploy apps in the built-in runtime, with no Java, and report what leaks
    #[command(after_help = help(simulate::EXAMPLES), mut_args(formats(&[Junit, Markdown, Html, Dot])))]
    Simulate(simulate::Arguments),
    /// Redeploy a real WAR or plugin on a real JVM, and report what leaks
    #[command(after_help = help(redeploy::EXAMPLES), mut_args(formats(&[Junit, Markdown, Html, Dot])))]
    Redeploy(redeploy::Arguments),
    /// Say which copy of a class wins, and which copies will clash
    #[command(after_help = classpath::EXAMPLES, mut_args(formats(&[])))]
    Classpath(classpath::Arguments),
    /// Print a shell's completion script
    #[command(
        after_help = "Examples:\n  source <(leakpin completions bash)\n  leakpin completions fish > ~/.config/fish/completions/leakpin.fish"
    )]
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

#[derive(Clone, Copy)]
enum Exit {
    Done = 0,
    Leak = 1,
    Failed = 2,
    Incomplete = 3,
}

pub fn run() -> ExitCode {
    let exit = dispatch(Arguments::parse()).unwrap_or_else(|error| {
        print_error(format_args!("{error:#}"));
        Exit::Failed
    });
    ExitCode::from(exit as u8)
}

fn dispatch(Arguments { command, threads }: Arguments) -> anyhow::Result<Exit> {
    // This thread is one of the pool, so that work is not handed over for each parallel step.
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads.unwrap_or(0).into());
    pool.use_current_thread().build_global()?;
    match command {
        Command::Leaks(arguments) => leaks::run(arguments),
        Command::Summary(arguments) => contents::summary(arguments),
        Command::Histogram(arguments) => histogram::run(arguments),
        Command::Loaders(arguments) => contents::loaders(arguments),
        Command::Inspect(arguments) => contents::inspect(arguments),
        Command::Threads(arguments) => contents::threads(arguments),
        Command::Diff(arguments) => diff::run(arguments),
        Command::Redeploy(arguments) => redeploy::run(arguments),
        Command::Simulate(arguments) => simulate::run(arguments),
        Command::Classpath(arguments) => classpath::run(arguments),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "leakpin", &mut script);
            Destination::STDOUT.write(|out| out.write_all(&script)).map(|()| Exit::Done)
        }
    }
}

fn print_error(error: impl Display) {
    let style = anstyle::AnsiColor::Red.on_default().bold();
    say(format_args!("{style}error:{style:#} {error}"));
}

fn warn(warning: impl Display) {
    say(format_args!("warning: {warning}"));
}

/// There is nowhere to report that standard error cannot be written.
fn say(line: impl Display) {
    _ = writeln!(anstream::stderr(), "{line}");
}
