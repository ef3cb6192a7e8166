//! What the manual shows is what the product does.

use crate::support::leakpin;
use crate::{TOMCAT, scratch};

/// The fenced blocks of one language in a page.
fn blocks(page: &str, language: &str) -> Vec<String> {
    let page = std::fs::read_to_string(page).unwrap().replace("\r\n", "\n");
    let fenced = page.split("```").skip(1).step_by(2);
    let blocks: Vec<String> = fenced
        .filter_map(|block| Some(block.strip_prefix(language)?.strip_prefix('\n')?.to_owned()))
        .collect();
    assert!(!blocks.is_empty());
    blocks
}

#[test]
fn the_readme_shows_a_real_report() {
    let report = leakpin(&["leaks", TOMCAT]).stdout;
    assert!(report.starts_with(&blocks("README.md", "text")[0]), "{report}");
}

#[test]
fn the_example_rules_load() {
    for rules in blocks("docs/rules.md", "toml") {
        let (_folder, file) = scratch("rules.toml", rules);
        assert_eq!(leakpin(&["leaks", TOMCAT, "--rules", &file]).stderr, "");
    }
}

#[test]
fn the_example_baseline_accepts_its_finding() {
    let (_folder, file) = scratch("leaks.toml", &blocks("docs/ci.md", "toml")[0]);
    assert!(leakpin(&["leaks", TOMCAT, "--baseline", &file]).stdout.contains("1 accepted"));
}

#[test]
fn the_example_scenarios_run_and_meet_their_expectations() {
    for scenario in blocks("docs/scenarios.md", "toml") {
        let (_folder, file) = scratch("scenario.toml", scenario);
        let run = leakpin(&["simulate", &file]);
        assert_eq!((run.code, &*run.stderr), (0, ""));
    }
}
