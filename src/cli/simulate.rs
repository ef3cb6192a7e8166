//! `leakpin simulate`.

use super::Exit;
use super::dump::{self, Reading};
use super::gate::LeakArguments;
use super::output::{Destination, Format};
use super::progress::Progress;
use anyhow::{Context, bail};
use leakpin::{LeakReport, Overrides, Scenario};
use std::path::{Path, PathBuf};

pub const EXAMPLES: &str = "\
Examples:
  leakpin simulate --list
  leakpin simulate three-pins --cycles 10 --max-metaspace 128m
  leakpin simulate thread-local --print > mine.toml
  leakpin simulate mine.toml --emit-java reproducer
  leakpin simulate --from-dump heap.hprof --output mine.toml";

#[derive(clap::Args)]
pub struct Arguments {
    /// A TOML file, or the name of a bundled scenario
    #[arg(required_unless_present_any = ["list", "from_dump"])]
    scenario: Option<PathBuf>,
    /// List the bundled scenarios
    #[arg(long, conflicts_with_all = ["scenario", "from_dump"])]
    list: bool,
    /// Print a bundled scenario's TOML, to start your own from
    #[arg(long, requires = "scenario", conflicts_with_all = ["emit_java", "dump", "trace", "check", "baseline", "write_baseline"])]
    print: bool,
    /// Draft a scenario that reproduces this heap dump's leaks
    #[arg(long, value_name = "DUMP", conflicts_with_all = ["scenario", "emit_java", "dump", "trace", "check", "baseline", "write_baseline", "format"])]
    from_dump: Option<PathBuf>,
    /// Also write a Java program that does the same on a real JVM, into a new folder
    #[arg(long, value_name = "DIR")]
    emit_java: Option<PathBuf>,
    /// Redeploy this many times
    #[arg(long, value_name = "N")]
    cycles: Option<u32>,
    /// Simulate this release of Java, such as 8 or 21
    #[arg(long, value_name = "N", value_parser = super::classpath::release)]
    java_version: Option<u32>,
    /// Say when a MaxMetaspaceSize such as 256m runs out
    #[arg(long, value_name = "SIZE", value_parser = leakpin::parse_size)]
    max_metaspace: Option<u64>,
    /// Keep the simulated heap as an HPROF file
    #[arg(long, value_name = "FILE")]
    dump: Option<PathBuf>,
    /// Show each step of each class's search
    #[arg(long)]
    trace: bool,
    #[command(flatten)]
    leaks: LeakArguments,
}

pub fn run(arguments: Arguments) -> anyhow::Result<Exit> {
    let inputs = || arguments.scenario.iter().chain(&arguments.from_dump);
    let gate = arguments.leaks.prepare(inputs().chain(&arguments.dump))?;
    if let Some(dump) = &arguments.from_dump {
        let report = Reading::FIRST.heap(dump, |heap| LeakReport::new(heap, &gate.options))?;
        let draft = report.draft_scenario().with_context(|| {
            format!(
                "no loader in {} has leaked or is held softly, so there is nothing to reproduce",
                dump.display()
            )
        })?;
        gate.destination.write(|out| out.write_all(draft.as_bytes()))?;
        return Ok(dump::exit(report.dump.damage.as_ref()));
    }
    let Some(path) = &arguments.scenario else {
        return list(arguments.leaks.output.format, gate.destination);
    };
    if arguments.print {
        let text = bundled(path)?;
        return gate.destination.write(|out| out.write_all(text.as_bytes())).map(|()| Exit::Done);
    }
    let mut overrides = Overrides::default();
    (overrides.cycles, overrides.java_version, overrides.max_metaspace) =
        (arguments.cycles, arguments.java_version, arguments.max_metaspace);
    let is_file = (path.exists() && !path.is_dir()) || path.extension().is_some();
    let scenario = if is_file {
        Scenario::open(path, &overrides)?
    } else {
        Scenario::parse(&path.to_string_lossy(), bundled(path)?, &overrides)?
    };
    let kept_dump = arguments
        .dump
        .as_deref()
        .map(|file| Destination::file(file, inputs().chain(arguments.leaks.files())))
        .transpose()?;

    let progress = Progress::start();
    progress.say("Simulating");
    let simulation = scenario.simulate(arguments.trace)?;
    kept_dump.map(|file| file.write(|out| out.write_all(simulation.hprof()))).transpose()?;
    arguments.emit_java.iter().try_for_each(|folder| scenario.emit_java(folder))?;
    progress.say("Tracing pins");
    let simulated = simulation.analyse(&gate.options)?;
    drop(progress);

    let exit = gate.finish(simulated.report)?;
    if let Some(folder) = &arguments.emit_java {
        super::say(format_args!(
            "Wrote a Java program. In {}, run: javac Main.java && java Main",
            folder.display()
        ));
    }
    simulated.unmet.iter().for_each(super::print_error);
    Ok(if simulated.unmet.is_empty() { exit } else { Exit::Failed })
}

fn bundled(name: &Path) -> anyhow::Result<&'static str> {
    let name = name.to_string_lossy();
    let nearest = Scenario::bundled().min_by_key(|scenario| strsim::levenshtein(scenario.0, &name));
    match nearest {
        Some((known, text)) if known == name => Ok(text),
        _ => bail!(
            "{name:?} is no file or bundled scenario; the nearest is `{}`, and --list shows all",
            nearest.unwrap_or_default().0
        ),
    }
}

fn list(format: Format, destination: Destination) -> anyhow::Result<Exit> {
    anyhow::ensure!(
        matches!(format, Format::Text | Format::Json),
        "the list comes only as text or json"
    );
    let describe = |(name, text)| {
        Ok((name, Scenario::parse(name, text, &Overrides::default())?.description().to_owned()))
    };
    let all: Vec<(&str, String)> =
        Scenario::bundled().map(describe).collect::<anyhow::Result<_>>()?;
    destination.write(|out| match format == Format::Json {
        true => {
            let scenarios: Vec<_> = all.iter().map(|(name, description)| serde_json::json!({"name": name, "description": description})).collect();
            super::output::json(out, &serde_json::json!({"schema": 1, "scenarios": scenarios}))
        }
        false => all.iter().try_for_each(|(name, description)| writeln!(out, "{name:24} {description}")),
    })?;
    Ok(Exit::Done)
}
