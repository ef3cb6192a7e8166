//! Each benchmark shape, made small, gives the loaders and pins that its README lists.

use crate::support::{finish, items, leaked, leakpin};
use crate::{fixture, jdks, succeed};
use serde_json::Value;

/// Checks the report on each JDK, for a plain dump and for the JVM's own gzip.
fn check(shape: &str, millions: &str, check: impl Fn(&Value, &str)) {
    for jdk in jdks(17) {
        let folder = tempfile::tempdir().unwrap();
        let dumps = ["heap.hprof", "heap.hprof.gz"].map(|name| folder.path().join(name));
        let workload = fixture("workloads/Workload.java");
        succeed(
            jdk.tool("java")
                .args(["-XX:+UseG1GC", "-Xmx512m"])
                .arg(workload)
                .args([shape, millions])
                .args(&dumps),
        );
        for dump in dumps.iter().map(|dump| dump.to_str().unwrap()) {
            check(&leakpin(&["leaks", dump, "--format", "json"]).json(), dump);
            let text = leakpin(&["leaks", dump]);
            assert!(text.code == 0 && text.stdout.lines().count() < 50, "{}", text.stdout);
        }
    }
}

#[test]
#[ignore = "needs Java"]
fn server() {
    let [local, map, driver] = ["thread-local", "static-field", "jdbc-driver"];
    let pins = [vec![local], vec![map], vec![driver], vec![map, local], vec![driver, map, local]];
    let expected: Vec<_> = ["shop-gen1", "shop-gen2", "shop-gen3", "shop-gen4", "shop-gen5"]
        .into_iter()
        .zip(pins)
        .collect();
    check("server", "3", |report, dump| {
        assert_eq!(leaked(report), expected);
        // Eclipse MAT's dominator size for this loader is 7,097,440 bytes.
        let fourth =
            items(&report["loaders"]).find(|loader| loader["name"] == "shop-gen4").unwrap();
        assert!(fourth["retained_bytes"].as_u64().unwrap().abs_diff(7_097_440) < 70_000);
        let object =
            &leakpin(&["inspect", dump, fourth["id"].as_str().unwrap(), "--format", "json"]).json()
                ["object"];
        assert!(object["retained_bytes"].as_u64().unwrap().abs_diff(7_097_440) < 7_000);
        if dump.ends_with(".gz") {
            return;
        }
        for (command, kibibytes, code) in [
            ("summary", "65000", 2),
            ("leaks", "65000", 2),
            ("histogram", "65000", 0),
            ("summary", "300000", 0),
        ] {
            let script = "ulimit -d $1 && exec $0 $2 $3 --threads 2";
            let run = finish(assert_cmd::Command::new("sh").args([
                "-c",
                script,
                env!("CARGO_BIN_EXE_leakpin"),
                kibibytes,
                command,
                dump,
            ]));
            assert!(
                run.code == code && run.stderr.contains("of memory") == (code == 2),
                "{command}: {}",
                run.stderr
            );
        }
    });
}

#[test]
#[ignore = "needs Java"]
fn deep() {
    let expected = ["end-of-doubly", "end-of-singly", "middle-of-linkedlist"]
        .map(|name| (name, vec!["static-field"]));
    check("deep", "1", |report, _| assert_eq!(leaked(report), expected));
}

#[test]
#[ignore = "needs Java"]
fn arrays() {
    check("arrays", "0.1", |report, _| {
        assert_eq!(leaked(report), [("buffer-owner", vec!["static-field"])]);
        assert_eq!(report["totals"]["leaked_bytes"].as_u64().unwrap() / 1_000_000, 25);
    });
}

#[test]
#[ignore = "needs Java"]
fn loaders() {
    check("loaders", "0.1", |report, _| {
        let sizes: Vec<usize> =
            items(&report["findings"]).map(|finding| items(&finding["loaders"]).count()).collect();
        assert_eq!((leaked(report).len(), sizes), (500, vec![250, 125, 125]));
    });
}
