use crate::support::{items, leakpin, text};
use crate::{CLASS_VALUE, CLEAN, JETTY, SOFT, TOMCAT, inflated, scratch};
use itertools::Itertools;
use serde_json::Value;
use std::collections::BTreeMap;

fn json(arguments: &[&str]) -> Value {
    leakpin(&[arguments, &["--format", "json"]].concat()).json()
}

fn sum(list: &Value, key: &str) -> u64 {
    items(list).map(|item| item[key].as_u64().unwrap()).sum()
}

#[test]
fn instance_counts_equal_hprof_slurps() {
    for sample in [TOMCAT, JETTY, CLEAN, SOFT, CLASS_VALUE] {
        let (_folder, file) = scratch("plain.hprof", inflated(sample));
        let mut expected = BTreeMap::<String, u64>::new();
        for class in hprof_slurp::slurp::slurp_file(&file, false, false).unwrap().1.memory_usage {
            *expected.entry(class.class_name).or_default() += class.instance_count;
        }
        let report = json(&["histogram", &file, "--group-by", "name"]);
        let mut found: BTreeMap<String, u64> = items(&report["classes"])
            .map(|row| (text(&row["name"]).into(), row["instances"].as_u64().unwrap()))
            .collect();
        // It counts only the nine `Class` objects that are dumped as instances.
        *found.get_mut("java.lang.Class").unwrap() -=
            json(&["leaks", sample])["dump"]["classes"].as_u64().unwrap();
        let differing = found.iter().filter(|row| expected.get(row.0) != Some(row.1)).collect_vec();
        assert_eq!(
            (differing, found.len()),
            (vec![], expected.len()),
            "{:?}",
            expected.keys().filter(|it| !found.contains_key(*it)).collect_vec()
        );
    }
}

#[test]
fn a_histogram_filters_groups_sorts_and_cuts() {
    let all = json(&["histogram", TOMCAT]);
    assert_eq!(sum(&all["classes"], "instances"), json(&["leaks", TOMCAT])["dump"]["objects"]);
    assert!(items(&all["classes"]).any(|row| row["name"] == "byte[]" && row["loader"] == "0x0"));
    for grouping in ["name", "package", "loader"] {
        assert_eq!(
            sum(&json(&["histogram", TOMCAT, "--group-by", grouping])["classes"], "shallow_bytes"),
            all["shallow_bytes"]
        );
    }
    let contexts =
        json(&["histogram", TOMCAT, "--filter", "RequestContext", "--filter", "shop.*Inventory"]);
    assert_eq!(items(&contexts["classes"]).map(|row| text(&row["loader"])).unique().count(), 3);
    assert_eq!(items(&contexts["classes"]).map(|row| text(&row["name"])).unique().count(), 2);
    let top = json(&["histogram", TOMCAT, "--sort", "retained", "--top", "9"]);
    let retained = items(&top["classes"]).map(|row| row["retained_bytes"].as_u64()).collect_vec();
    assert!(
        retained.len() == 9
            && retained.iter().rev().is_sorted()
            && top["shallow_bytes"] == all["shallow_bytes"]
    );
    let csv = leakpin(&["histogram", TOMCAT, "--format", "csv", "--top", "1"]).stdout;
    let first = &all["classes"][0];
    assert_eq!(
        csv,
        format!(
            "name,loader,instances,shallow_bytes\nbyte[],0x0,{},{}\n",
            first["instances"], first["shallow_bytes"]
        )
    );
}

#[test]
fn a_summary_counts_each_byte_once_and_invents_no_suspect() {
    for sample in [TOMCAT, JETTY, CLEAN, SOFT] {
        let report = json(&["summary", sample]);
        let [reachable, unreachable] =
            ["reachable_bytes", "unreachable_bytes"].map(|key| report[key].as_u64().unwrap());
        assert_eq!(reachable + unreachable, json(&["histogram", sample])["shallow_bytes"]);
        assert_eq!(sum(&report["consumers"]["loaders"], "bytes"), reachable);
        assert!(
            (reachable * 3 / 4..=reachable)
                .contains(&sum(&report["consumers"]["classes"], "bytes"))
        );
        assert_eq!(items(&report["suspects"]).count(), 0);
    }
    assert!(
        leakpin(&["summary", TOMCAT])
            .stdout
            .lines()
            .nth(1)
            .unwrap()
            .starts_with("/shop: 2 of 3 generations leaked")
    );
}

#[test]
fn the_loader_tree_has_the_verdicts_of_leaks_and_tells_generations_from_conflicts() {
    let report = json(&[
        "loaders",
        TOMCAT,
        "--duplicates",
        "--class",
        "shop.App cannot be cast to shop.App",
    ]);
    let shop = items(&report["loaders"])
        .filter(|loader| text(&loader["name"]).starts_with("/shop"))
        .collect_vec();
    assert_eq!(
        shop.iter().map(|loader| text(&loader["verdict"])).collect_vec(),
        ["leaked", "leaked", "live"]
    );
    for loader in shop {
        assert!(items(&loader["sources"]).any(|source| source == "WEB-INF/classes"));
        assert!(
            (262_144..400_000).contains(&loader["retained_bytes"].as_u64().unwrap()),
            "{loader}"
        );
        assert!(items(&report["loaders"]).any(|parent| parent["id"] == loader["parent"]));
    }
    assert!(items(&report["duplicates"]).all(|duplicate| duplicate["relation"] == "generations"));
    assert_eq!(
        (text(&report["class"]["relation"]), items(&report["class"]["copies"]).count()),
        ("generations", 3)
    );
    assert_eq!(json(&["loaders", CLEAN, "--duplicates"])["duplicates"][0]["relation"], "separate");
}

#[test]
fn every_id_of_a_report_can_be_inspected() {
    let reports =
        [&["leaks", CLASS_VALUE][..], &["loaders", CLASS_VALUE], &["threads", CLASS_VALUE]];
    let printed = reports.map(|arguments| json(arguments).to_string()).concat();
    for id in printed.split('"').filter(|word| word.starts_with("0x") && *word != "0x0").unique() {
        assert_eq!(json(&["inspect", CLASS_VALUE, id])["object"]["id"], id);
    }
    for (target, message) in [
        ("0x8", "no object"),
        ("0x0", "boot loader"),
        ("Strng", "java.lang.String"),
        ("Entry", "any of"),
    ] {
        let run = leakpin(&["inspect", CLASS_VALUE, target]);
        assert!(run.code == 2 && run.stderr.contains(message), "{}", run.stderr);
    }
}

#[test]
fn an_inspection_shows_every_holder() {
    let holders =
        |paths: &Value| items(paths).map(|path| text(&path["holder"]).to_owned()).collect_vec();
    let class = json(&["inspect", TOMCAT, "App.RequestContext"]);
    assert_eq!(holders(&class["instances"]["paths"]), ["thread-local App.CURRENT"]);
    assert_eq!(class["instances"]["paths"][0]["count"], class["instances"]["instances"]);
    let leaked = &json(&["leaks", TOMCAT])["loaders"][0];
    assert_eq!(
        holders(&json(&["inspect", TOMCAT, text(&leaked["id"])])["object"]["paths"]).len(),
        3
    );
    let hook = items(&leaked["pins"]).find(|pin| pin["kind"] == "shutdown-hook").unwrap();
    let hook = &json(&["inspect", TOMCAT, text(&hook["path"][0]["id"])])["object"];
    assert!(holders(&hook["paths"]).contains(&"ApplicationShutdownHooks.hooks".into()), "{hook:#}");
    assert_eq!(
        sum(&hook["dominates"], "retained_bytes") + hook["shallow_bytes"].as_u64().unwrap(),
        hook["retained_bytes"]
    );
    assert!(items(&hook["fields"]).all(|field| field.get("value").is_none()));
    let with_values = json(&["inspect", TOMCAT, text(&hook["id"]), "--values"]);
    assert!(
        items(&with_values["object"]["fields"])
            .any(|field| field["name"] == "priority" && field["value"] == "5")
    );
}

#[test]
fn a_diff_fails_a_check_only_on_what_is_new() {
    for (old, new, code) in [(TOMCAT, TOMCAT, 0), (CLEAN, TOMCAT, 1), (TOMCAT, CLEAN, 0)] {
        assert_eq!(
            (leakpin(&["diff", old, new]).code, leakpin(&["diff", old, new, "--check"]).code),
            (0, code)
        );
    }
    let same = json(&["diff", TOMCAT, TOMCAT]);
    assert!(
        ["holders", "classes", "new_loaders", "vanished_loaders", "new_findings"]
            .iter()
            .all(|key| items(&same[key]).count() == 0)
    );
    let dump = |cycles: &str| {
        let (folder, file) = scratch("heap.hprof", "");
        assert_eq!(
            leakpin(&["simulate", "static-field", "--cycles", cycles, "--dump", &file]).code,
            0
        );
        (folder, file)
    };
    let (old, new) = (dump("2"), dump("5"));
    let report = json(&["diff", &old.1, &new.1]);
    assert_eq!(
        ["new_loaders", "vanished_loaders", "new_findings", "grown_findings"]
            .map(|key| items(&report[key]).count()),
        [3, 0, 0, 1]
    );
    assert_eq!(leakpin(&["diff", &old.1, &new.1, "--check"]).code, 1);
}

#[test]
fn dot_marks_the_links_to_cut() {
    let pins = leakpin(&["leaks", TOMCAT, "--format", "dot"]).stdout;
    assert_eq!(
        (pins.matches("label=\"cut\"").count(), pins.matches("/shop generation").count()),
        (3, 2)
    );
    let tree = leakpin(&["loaders", TOMCAT, "--format", "dot"]).stdout;
    assert_eq!(
        tree.matches(" -> ").count() + 1,
        items(&json(&["loaders", TOMCAT])["loaders"]).count()
    );
}

/// Later releases may add keys, and must keep every one that was stored.
#[test]
fn stored_reports_open_whole() {
    fn keeps(stored: &Value, read: &Value) -> bool {
        match (stored, read) {
            (Value::Object(stored), _) => {
                stored.iter().all(|(key, value)| keeps(value, &read[key]))
            }
            (Value::Array(stored), Value::Array(read)) => {
                stored.len() == read.len() && stored.iter().zip(read).all(|it| keeps(it.0, it.1))
            }
            _ => stored == read,
        }
    }
    fn check<T: serde::Serialize + serde::de::DeserializeOwned>(name: &str) {
        let text = std::fs::read_to_string(format!("tests/fixtures/stored/{name}-1.json")).unwrap();
        let read = serde_json::to_value(serde_json::from_str::<T>(&text).unwrap()).unwrap();
        assert!(keeps(&serde_json::from_str(&text).unwrap(), &read), "{name}");
    }
    check::<leakpin::Summary>("summary");
    check::<leakpin::Histogram>("histogram");
    check::<leakpin::LoaderTree>("loaders");
    check::<leakpin::ThreadReport>("threads");
    check::<leakpin::Inspection>("inspect");
    check::<leakpin::Diff>("diff");
}
