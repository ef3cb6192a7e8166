//! The runtime against real JVMs: each scenario and its emitted Java must print the same.

use super::random;
use crate::analysis::LeakOptions;
use crate::runtime::jdk::Jdk;
use crate::runtime::simulate::without_addresses;
use crate::runtime::{Overrides, Scenario};
use itertools::Itertools;
use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;

/// `LEAKPIN_SCENARIOS` asks for more.
const RANDOM_SCENARIOS: u64 = 30;

/// What happened, a fact to a line, without the hash codes and addresses that differ on every run.
fn simulated(scenario: &Scenario) -> BTreeSet<String> {
    let run = scenario
        .simulate(false)
        .unwrap()
        .analyse(&LeakOptions::default())
        .unwrap()
        .report
        .run
        .unwrap();
    let events = run.events.iter().map(|event| {
        (
            format!("{}: {} => {}", event.app, event.action, without_addresses(&event.outcome)),
            (event.first_cycle, event.count),
        )
    });
    let cycles = run.cycles.iter().map(|cycle| {
        format!(
            "[{}] loaders: {}, hidden classes: {}",
            cycle.cycle, cycle.loaders, cycle.hidden_classes
        )
    });
    let survivors = run.survivors.iter().flat_map(|(app, generations)| {
        generations.iter().map(move |generation| format!("'{app}' {generation}"))
    });
    tallied(events).chain(cycles).chain(survivors).collect()
}

fn real(output: &str) -> BTreeSet<String> {
    let (events, rest): (Vec<&str>, Vec<&str>) = output
        .lines()
        .filter(|line| !line.starts_with("WARNING"))
        .partition(|line| line.contains(" => "));
    let events = events.into_iter().map(|line| {
        let (cycle, event) = line[1..].split_once("] ").unwrap();
        (without_addresses(event), (cycle.parse().unwrap(), 1))
    });
    let rest =
        rest.into_iter().flat_map(|line| match line.strip_prefix("surviving generations: ") {
            Some(survivors) => survivors.split(", ").collect(),
            None => vec![line.split(", Metaspace").next().unwrap()],
        });
    tallied(events).chain(rest.map(Into::into)).collect()
}

fn tallied(events: impl Iterator<Item = (String, (u32, usize))>) -> impl Iterator<Item = String> {
    let tallies = events
        .into_grouping_map()
        .reduce(|(first, count), _, (cycle, more)| (first.min(cycle), count + more));
    tallies
        .into_iter()
        .map(|(event, (first, count))| format!("{event} ({count} times from cycle {first})"))
}

fn run(command: &mut Command) {
    let output = command.env_clear().output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

#[test]
#[ignore = "needs Java"]
fn bundled_and_random_scenarios_agree_with_real_jvms() {
    let homes = std::env::var_os("LEAKPIN_JDKS").expect("LEAKPIN_JDKS lists the JDK homes to test");
    let count =
        std::env::var("LEAKPIN_SCENARIOS").map_or(RANDOM_SCENARIOS, |count| count.parse().unwrap());
    let mut disagreements = Vec::new();
    for home in std::env::split_paths(&homes) {
        let release = Jdk::open(&home).unwrap().release;
        let overrides = Overrides { java_version: Some(release), ..Overrides::default() };
        // A bundled scenario that does not parse for this release needs a feature that it lacks.
        let bundled = Scenario::bundled()
            .filter_map(|(name, text)| Scenario::parse(name, text, &overrides).ok())
            .collect_vec();
        assert!(bundled.len() + 2 >= Scenario::bundled().count());
        let random = (0..count)
            .map(|seed| super::parse(&random::scenario(seed * 100 + u64::from(release), release)));
        let scenarios = bundled.into_iter().chain(random).collect_vec();

        let work = tempfile::tempdir().unwrap();
        let folders =
            (0..scenarios.len()).map(|number| work.path().join(number.to_string())).collect_vec();
        scenarios
            .iter()
            .zip(&folders)
            .for_each(|(scenario, folder)| scenario.emit_java(folder).unwrap());
        let driver = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/RunAll.java");
        run(Command::new(home.join("bin/javac")).arg("-d").arg(work.path()).arg(driver));
        run(Command::new(home.join("bin/java"))
            .args(["-XX:TieredStopAtLevel=1", "-cp"])
            .arg(work.path())
            .arg("RunAll")
            .args(&folders));

        for (scenario, folder) in scenarios.iter().zip(&folders) {
            let (ours, theirs) = (
                simulated(scenario),
                real(&std::fs::read_to_string(folder.join("output.txt")).unwrap()),
            );
            if ours != theirs {
                let [only_ours, only_theirs] =
                    [&ours - &theirs, &theirs - &ours].map(|lines| lines.iter().join("\n  "));
                disagreements.push(format!("JDK {release}\nleakpin:\n  {only_ours}\nthe JVM:\n  {only_theirs}\nscenario:\n{}", scenario.source.text));
            }
        }
        println!("JDK {release}: compared {} scenarios", scenarios.len());
    }
    assert!(
        disagreements.is_empty(),
        "{} disagree:\n{}",
        disagreements.len(),
        disagreements.join("\n")
    );
}
