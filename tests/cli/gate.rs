//! Baselines, the formats for CI, and several dumps at once.

use crate::support::{items, leakpin, text};
use crate::{CLEAN, JETTY, SOFT, TOMCAT, edited, inflated, scratch};
use std::fs::{read_to_string, write};

/// A baseline of the Tomcat sample, as `schema = 1` was first written.
const STORED: &str = "tests/fixtures/stored/baseline-1.toml";

#[test]
fn a_baseline_passes_what_it_lists_and_nothing_else() {
    let (_folder, file) = scratch("leaks.toml", "");
    assert_eq!(leakpin(&["leaks", TOMCAT, "--write-baseline", &file]).code, 0);
    let run = leakpin(&["leaks", TOMCAT, "--baseline", &file]);
    assert!(run.code == 0 && run.stdout.contains("0 new findings, 3 accepted"), "{}", run.stdout);
    assert_eq!(leakpin(&["leaks", JETTY, "--baseline", &file]).code, 1);

    let whole = read_to_string(&file).unwrap();
    write(&file, &whole[..whole.rfind("[[accepted]]").unwrap()]).unwrap();
    let run = leakpin(&["leaks", TOMCAT, "--baseline", &file]);
    assert!(run.code == 1 && run.stdout.contains("1 new finding, 2 accepted"), "{}", run.stdout);
}

#[test]
fn entries_that_no_longer_occur_are_listed() {
    let run = leakpin(&["leaks", CLEAN, "--baseline", STORED]);
    assert_eq!((run.code, run.stdout.matches("No longer occurs").count()), (0, 3));
}

#[test]
fn writing_a_baseline_again_keeps_its_reasons() {
    let stored = read_to_string(STORED).unwrap();
    let (_folder, file) = scratch("leaks.toml", &stored);
    for dump in [CLEAN, TOMCAT] {
        leakpin(&["leaks", dump, "--write-baseline", &file]);
        assert!(read_to_string(&file).unwrap().contains("Goes with the next release"));
    }
    assert_eq!(read_to_string(&file).unwrap().matches("[[accepted]]").count(), 3);
}

#[test]
fn a_baseline_opens_as_people_save_it() {
    let saved = format!("\u{feff}{}", read_to_string(STORED).unwrap().replace('\n', "\r\n"));
    let (_folder, file) = scratch("leaks.toml", saved);
    for file in [STORED, &file] {
        assert_eq!(leakpin(&["leaks", TOMCAT, "--baseline", file]).code, 0);
    }
}

#[test]
fn a_bad_baseline_is_refused_and_never_overwritten() {
    for (contents, cause) in [
        ("schema = 1\n[[accepted]]\nfingerprint = 'x'", "16 hexadecimal"),
        ("schema = 9", "schema"),
        ("my notes", "leaks.toml"),
    ] {
        let (_folder, file) = scratch("leaks.toml", contents);
        for option in ["--baseline", "--write-baseline"] {
            let run = leakpin(&["leaks", TOMCAT, option, &file]);
            assert!(run.code == 2 && run.stderr.contains(cause), "{}", run.stderr);
        }
        assert_eq!(read_to_string(&file).unwrap(), contents);
    }
}

#[test]
fn a_truncated_dump_neither_passes_nor_writes_a_baseline() {
    let bytes = inflated(TOMCAT);
    let (folder, dump) = scratch("cut.hprof", &bytes[..bytes.len() - 1000]);
    let file = folder.path().join("leaks.toml");
    assert_eq!(leakpin(&["leaks", &dump, "--write-baseline", file.to_str().unwrap()]).code, 3);
    assert!(!file.exists());
    assert_eq!(leakpin(&["leaks", CLEAN, &dump, "--baseline", STORED]).code, 3);
    assert!(leakpin(&["leaks", &dump, "--format", "junit"]).stdout.contains("<error"));
}

#[test]
fn a_simulation_has_the_same_gate() {
    let scenario = "schema = 1\n[jvm]\nclasses = ['host.Registry']\n[[app]]\nname = 'shop'\nclasses = ['shop.A']\ndeploy = ['add new shop.A to host.Registry.ALL']";
    let (_folder, scenario) = scratch("shop.toml", scenario);
    let (_other, file) = scratch("leaks.toml", "schema = 1");
    assert_eq!(leakpin(&["simulate", &scenario, "--baseline", &file]).code, 1);
    leakpin(&["simulate", &scenario, "--write-baseline", &file]);
    assert_eq!(leakpin(&["simulate", &scenario, "--cycles", "7", "--baseline", &file]).code, 0);
}

#[test]
fn junit_fails_exactly_what_the_gate_fails() {
    let cases: [(&[&str], _); 5] = [
        (&[TOMCAT], (3, false)),
        (&[TOMCAT, "--baseline", STORED], (0, true)),
        (&[CLEAN], (0, false)),
        (&[SOFT], (0, true)),
        (&[SOFT, "--fail-on-soft"], (1, false)),
    ];
    for (arguments, expected) in cases {
        let xml = leakpin(&[&["leaks", "--format", "junit"], arguments].concat()).stdout;
        assert_eq!((xml.matches("<failure ").count(), xml.contains("<skipped")), expected, "{xml}");
    }
}

#[test]
fn names_from_a_dump_stay_text_in_xml_and_markdown() {
    let (_folder, dump) = scratch("odd.hprof", edited(TOMCAT, "FlushOnExit", "<b>```&\u{1b}@xy"));
    let xml = leakpin(&["leaks", &dump, "--format", "junit"]).stdout;
    assert!(
        xml.contains("&lt;b&gt;```&amp;") && !xml.contains("<b>") && !xml.contains('\u{1b}'),
        "{xml}"
    );
    let markdown = leakpin(&["leaks", &dump, "--format", "markdown"]).stdout;
    let fenced = markdown.split("\n````").nth(1).unwrap();
    assert!(fenced.contains("<b>```") && markdown.matches("<b>").count() == 1, "{markdown}");
}

#[test]
fn a_fleet_gives_one_finding_for_each_fingerprint() {
    let (_folder, copy) = scratch("node2.hprof", inflated(TOMCAT));
    let report = leakpin(&["leaks", TOMCAT, CLEAN, &copy, "--format", "json"]).json();
    let dumps: Vec<Vec<&str>> = items(&report["findings"])
        .map(|finding| items(&finding["dumps"]).map(text).collect())
        .collect();
    assert_eq!(dumps, [[TOMCAT, &copy]; 3]);
    let run = leakpin(&["leaks", CLEAN, TOMCAT, &copy, "--check"]);
    assert!(
        run.code == 1 && run.stdout.starts_with("4 class loaders leaked in 2 of 3 dumps"),
        "{}",
        run.stdout
    );
}

#[test]
fn a_stored_report_opens_whole() {
    let stored: serde_json::Value =
        serde_json::from_str(&read_to_string("tests/fixtures/stored/report-1.json").unwrap())
            .unwrap();
    let report: leakpin::LeakReport = serde_json::from_value(stored.clone()).unwrap();
    assert_eq!(serde_json::to_value(report).unwrap(), stored);
}
