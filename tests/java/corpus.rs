//! The ground-truth corpus: the JVM judges each case, and `check` scores leakpin against it.

use crate::support::{items, leakpin, text};
use crate::{Jdk, fixture, jdks, succeed};
use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;

/// These give the same findings on every JDK.
const PORTABLE: [&str; 8] = [
    "three-pins",
    "mbean",
    "shutdown-hook",
    "running-thread",
    "timer",
    "executor",
    "lambda-listener",
    "logging-handler",
];

fn build_and_check(jdk: &Jdk, out: &Path, arguments: &[&str]) {
    succeed(
        Command::new(fixture("corpus/build"))
            .arg("--out")
            .arg(out)
            .arg("--java-home")
            .arg(&jdk.home)
            .args(arguments),
    );
    let dumps = out.join(format!("jdk{}", jdk.release));
    print!(
        "{}",
        succeed(
            Command::new(fixture("corpus/check"))
                .args(["--bin", env!("CARGO_BIN_EXE_leakpin")])
                .arg(dumps)
        )
    );
}

/// A scenario drafted from each dump gives the same pin kinds, and as many leaked and soft loaders.
fn check_drafts(dumps: &Path) {
    let summary = |arguments: [&str; 2]| {
        let report = leakpin(&[&arguments[..], &["--format", "json"]].concat()).json();
        let kinds = items(&report["loaders"])
            .flat_map(|loader| items(&loader["pins"]))
            .map(|pin| text(&pin["kind"]).to_owned());
        (
            kinds.collect::<BTreeSet<_>>(),
            report["totals"]["leaked"].clone(),
            report["totals"]["soft"].clone(),
        )
    };
    let files = std::fs::read_dir(dumps)
        .unwrap()
        .map(|entry| entry.unwrap().path().to_str().unwrap().to_owned());
    for dump in files.filter(|file| file.ends_with(".hprof")).collect::<Vec<_>>() {
        let (real, draft) = (summary(["leaks", &dump]), format!("{dump}.toml"));
        if !real.0.is_empty() {
            leakpin(&["simulate", "--from-dump", &dump, "--output", &draft]);
            assert_eq!(summary(["simulate", &draft]), real, "{dump}");
        }
    }
}

#[test]
#[ignore = "needs Java"]
fn every_case_is_right_on_every_jdk_with_the_same_fingerprints() {
    let mut per_jdk = BTreeSet::new();
    for jdk in jdks(8) {
        let out = tempfile::tempdir().unwrap();
        build_and_check(&jdk, out.path(), &[]);
        check_drafts(&out.path().join(format!("jdk{}", jdk.release)));
        let fingerprints = PORTABLE.map(|case| {
            let dump = out.path().join(format!("jdk{}/{case}.hprof", jdk.release));
            let report = leakpin(&["leaks", dump.to_str().unwrap(), "--format", "json"]).json();
            let findings =
                items(&report["findings"]).map(|finding| text(&finding["fingerprint"]).to_owned());
            (case, findings.collect::<BTreeSet<_>>())
        });
        per_jdk.insert(fingerprints);
    }
    assert_eq!(per_jdk.len(), 1, "{per_jdk:#?}");
}

#[test]
#[ignore = "needs Java"]
fn every_collector_gives_the_same_answers() {
    for jdk in jdks(17) {
        for collector in ["G1", "Z", "Shenandoah"] {
            let arguments =
                ["--collector", collector, "clean", "running-thread", "soft-cache", "three-pins"];
            build_and_check(&jdk, tempfile::tempdir().unwrap().path(), &arguments);
        }
    }
}
