use crate::support::archives::{class, write, zip};
use crate::support::{command, finish, items, leaked, leakpin, text};
use crate::{CLASS_VALUE, CLEAN, JETTY, SOFT, TOMCAT, scratch};
use std::collections::BTreeSet;

#[test]
fn a_bundled_scenario_runs_by_name_with_no_java() {
    let run = finish(command().env_clear().args([
        "simulate",
        "three-pins",
        "--cycles",
        "2",
        "--check",
        "--format",
        "json",
    ]));
    let pins = vec!["jdbc-driver", "static-field", "thread-local", "thread-local"];
    assert_eq!((run.code, leaked(&run.json())), (1, vec![("shop", pins); 2]));
    assert_eq!(
        items(&run.json()["run"]["cycles"])
            .map(|cycle| cycle["loaders"].as_u64().unwrap())
            .collect::<Vec<_>>(),
        [1, 2, 3]
    );
    assert_eq!(leakpin(&["simulate", "three-pins-fixed", "--check"]).code, 0);
    assert!(leakpin(&["simulate", "--list"]).stdout.contains("three-pins-fixed"));
    assert!(leakpin(&["simulate", "three-pin"]).stderr.contains("`three-pins`"));
}

#[test]
fn the_kept_dump_gives_the_same_report() {
    let (_folder, dump) = scratch("heap.hprof", "");
    let simulated = leakpin(&["simulate", "mbean", "--dump", &dump, "--format", "json"]).json();
    assert_eq!(
        leakpin(&["leaks", &dump, "--format", "json"]).json()["loaders"],
        simulated["loaders"]
    );
}

#[test]
fn a_draft_of_each_sample_reproduces_its_verdicts_and_pin_kinds() {
    let summary = |report: &serde_json::Value| {
        let kinds = items(&report["findings"]).map(|finding| text(&finding["kind"]).to_owned());
        (
            report["totals"]["leaked"].clone(),
            report["totals"]["soft"].clone(),
            kinds.collect::<BTreeSet<_>>(),
        )
    };
    for sample in [TOMCAT, JETTY, CLASS_VALUE, SOFT] {
        let (_folder, draft) = scratch("draft.toml", "");
        assert_eq!(leakpin(&["simulate", "--from-dump", sample, "--output", &draft]).code, 0);
        let [real, simulated] = [["leaks", sample], ["simulate", &draft]]
            .map(|start| leakpin(&[&start[..], &["--format", "json"]].concat()).json());
        assert_eq!(summary(&simulated), summary(&real));
    }
    assert!(leakpin(&["simulate", "--from-dump", CLEAN]).stderr.contains("nothing to reproduce"));
}

#[test]
fn a_trace_shows_each_step_of_a_search() {
    let trace = leakpin(&["simulate", "boot-path", "--trace"]).stdout;
    let steps = "cycle 0: 'shop' loads crypto.Cipher\n   'bootstrap' searches -Xbootclasspath/p: not there\n   \
        'bootstrap' searches the JDK: not there\n   'bootstrap' searches -Xbootclasspath/a: not there\n   \
        'extension' searches extension directories: found in crypto.jar\n";
    assert!(trace.contains(steps), "{trace}");
    assert!(trace.split_whitespace().collect::<Vec<_>>().join(" ").contains(
        "patched boot path (-Xbootclasspath/p); boot classes skip bytecode verification"
    ));
}

#[test]
fn a_scenario_saved_on_windows_runs_the_same() {
    let clean = leakpin(&["simulate", "class-identity", "--print"]).stdout;
    let (_folder, file) =
        scratch("mon scénario.toml", format!("\u{feff}{}", clean.replace('\n', "\r\n")));
    let events = |name: &str| {
        leakpin(&["simulate", name, "--format", "json"]).json()["run"]["events"].clone()
    };
    assert_eq!(events(&file), events("class-identity"));
}

#[test]
fn an_unmet_expectation_and_a_corrupt_class_fail_the_run() {
    let scenario = "schema = 1\n[[app]]\nname = 'shop'\npath = ['shop.jar']\ndeploy = ['load shop.Cart']\n[expect]\nleaked = 1";
    let (folder, file) = scratch("s.toml", scenario);
    let (path, bytes) = class("shop.Cart", "");
    for (bytes, cause) in [(&bytes[..], "expected 1 leaked"), (&bytes[..30], "shop/Cart.class in")]
    {
        write(folder.path(), vec![("shop.jar".into(), zip(vec![(path.clone(), bytes.into())]))]);
        let run = leakpin(&["simulate", &file]);
        assert!(run.code == 2 && run.stderr.contains(cause), "{}", run.stderr);
    }
}

#[test]
fn java_is_never_emitted_over_other_files() {
    let (folder, _) = scratch("notes.txt", "");
    let run = leakpin(&["simulate", "timer", "--emit-java", folder.path().to_str().unwrap()]);
    assert_eq!((run.code, std::fs::read_dir(folder.path()).unwrap().count()), (2, 1));
}
