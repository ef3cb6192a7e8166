use super::{parse, random, report};
use crate::analysis::{Evidence, LeakOptions, Verdict};
use crate::causes::Kind;
use crate::report::LeakReport;
use crate::runtime::machine::Machine;
use crate::runtime::{Overrides, Scenario, parse_size};
use itertools::Itertools;
use std::collections::BTreeSet;

const APP: &str = "schema = 1\n[jvm]\nclasses = ['host.Registry']\n[[app]]\nname = 'shop'\nclasses = ['shop.Cart']\n";

fn error(text: &str) -> String {
    Scenario::parse("test.toml", text, &Overrides::default()).err().unwrap().to_string()
}

fn kinds(report: &LeakReport) -> BTreeSet<Kind> {
    report
        .loaders
        .iter()
        .flat_map(|loader| &loader.pins)
        .filter(|pin| pin.evidence != Evidence::Possible)
        .map(|pin| pin.kind)
        .collect()
}

#[test]
fn every_bundled_scenario_meets_its_expectations() {
    for (name, text) in Scenario::bundled() {
        let report = report(&parse(text));
        assert!(
            !name.ends_with("-fixed") || report.run.unwrap().forecast.growth_bytes == 0,
            "{name}"
        );
    }
}

#[test]
fn the_generational_collector_frees_what_a_full_trace_does() {
    for seed in 0..300 {
        let scenario = parse(
            &random::scenario(seed, [8, 17, 25][seed as usize % 3])
                .replace("cycles = ", "cycles = 1"),
        );
        let mut exhaustive = Machine::boot(&scenario);
        exhaustive.collect_exhaustively();
        assert!(
            scenario.drive(exhaustive).unwrap().hprof()
                == scenario.simulate(false).unwrap().hprof(),
            "seed {seed}"
        );
    }
}

#[test]
fn the_analysis_accounts_for_every_loader_that_the_collector_kept() {
    for seed in 0..200 {
        let report = report(&parse(&random::scenario(seed, 17)));
        let stale =
            report.loaders.iter().filter(|loader| loader.verdict != Verdict::Live).collect_vec();
        assert!(
            stale.iter().all(|loader| loader.verdict != Verdict::Collectable && loader.complete),
            "seed {seed}"
        );
        assert!(
            stale
                .iter()
                .all(|loader| !loader.pins.is_empty() || loader.verdict == Verdict::Unknown),
            "seed {seed}"
        );
        let survivors = report.run.unwrap().survivors;
        assert_eq!(
            stale.is_empty(),
            survivors.values().all(|generations| generations.len() == 1),
            "seed {seed}"
        );
    }
}

#[test]
fn a_draft_of_a_dump_leaks_in_the_same_ways() {
    let bundled = Scenario::bundled().map(|(_, text)| text.to_owned());
    let mut drafted = 0;
    for text in bundled.chain((0..200).map(|seed| random::scenario(seed, 17))) {
        let original = report(&parse(&text));
        if let Some(draft) = original.draft_scenario().filter(|_| original.totals.unknown == 0) {
            assert_eq!(kinds(&report(&parse(&draft))), kinds(&original), "{draft}\n{text}");
            drafted += 1;
        }
    }
    assert!(drafted > 100);
}

#[test]
fn the_forecast_is_the_cycle_in_which_a_longer_run_stops() {
    let text = format!(
        "{APP}generated_classes = 10\nclass_size = '100k'\ndeploy = ['register mbean shop.Cart']"
    );
    let run = |cycles| {
        let overrides = Overrides {
            cycles: Some(cycles),
            max_metaspace: parse_size("40m").ok(),
            ..Overrides::default()
        };
        report(&Scenario::parse("test.toml", &text, &overrides).unwrap()).run.unwrap()
    };
    let last = run(1000).cycles.last().unwrap().cycle;
    assert_eq!(
        (last, run(1).forecast.runs_out_at_cycle, run(1000).forecast.runs_out_at_cycle),
        (20, Some(20), Some(20))
    );
}

#[test]
fn soft_references_are_cleared_before_metaspace_runs_out() {
    let text = format!(
        "cycles = 50\n{APP}generated_classes = 10\nclass_size = '100k'\ndeploy = ['add soft loader to host.Registry.CACHE']"
    );
    let run = report(&parse(&text.replace("[jvm]", "[jvm]\nmax_metaspace = '30m'"))).run.unwrap();
    assert_eq!((run.cycles.len(), run.forecast.runs_out_at_cycle), (51, None));
    assert_eq!(run.cycles.iter().map(|cycle| cycle.loaders).max(), Some(10));
}

#[test]
fn a_default_hidden_class_goes_while_its_loader_lives_and_a_strong_one_stays() {
    let hidden = |options| {
        let text =
            format!("{APP}redeploy = false\nrequest = ['make new hidden {options} shop.Cart']");
        report(&parse(&text))
            .run
            .unwrap()
            .cycles
            .iter()
            .map(|cycle| cycle.hidden_classes)
            .collect_vec()
    };
    assert_eq!((hidden(""), hidden("strong")), (vec![0; 4], vec![2, 4, 6, 8]));
}

#[test]
fn a_verdict_never_comes_from_an_expectation() {
    let scenario = parse(&format!("{APP}deploy = ['load shop.Cart => app']\n[expect]\nleaked = 3"));
    let simulated = scenario.simulate(false).unwrap().analyse(&LeakOptions::default()).unwrap();
    assert_eq!(simulated.report.totals.leaked, 0);
    let unmet = simulated.unmet.iter().join("\n");
    assert!(unmet.contains("test.toml:7:11") && unmet.contains("but there are 0"), "{unmet}");
}

#[test]
fn a_mistake_is_shown_at_its_line_with_a_suggestion() {
    for (line, message) in [
        ("deploy = ['regster driver shop.Cart']", "did you mean `register`?"),
        ("deploy = ['register drivr shop.Cart']", "did you mean `driver`?"),
        ("deploy = ['add new shop.Crat to host.Registry.LIST']", "did you mean `shop.Cart`?"),
        ("deploy = ['add shop.Cart to host.Registry.LIST']", "expected a value"),
        (
            "deploy = ['add text to host.Registry.LIST', 'remove from host.Registry.LSIT']",
            "did you mean `LIST`?",
        ),
        (
            "deploy = ['add text to host.Registry.A', 'set host.Registry.A to null']",
            "a list in an earlier action",
        ),
        ("deploy = ['load shop.Cart only in generation 0']", "expected generations"),
        ("deplyo = []", "did you mean `deploy`?"),
        ("parent = 'platfrom'", "did you mean `platform`?"),
        ("path = ['missing.jar']", "no such folder or JAR"),
        ("class_size = 'big'", "such as 256m"),
    ] {
        let error = error(&format!("{APP}{line}"));
        assert!(error.contains(message) && error.contains("test.toml:7:"), "{error}");
    }
    assert!(
        error(&APP.replace("'shop.Cart'", "'a.A extends a.B', 'a.B extends a.A'"))
            .contains("cycle")
    );
    assert!(
        error(&APP.replace("[jvm]", "[jvm]\nboot_prepend = ['x.jar']"))
            .contains("does not start with -Xbootclasspath/p")
    );
    assert!(error(&format!("cycles = 100000\n{APP}generated_classes = 5000")).contains("too long"));
}
