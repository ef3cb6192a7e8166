use crate::support::{command, finish, items, leaked, leakpin, text};
use crate::{CLASS_VALUE, CLEAN, JETTY, SOFT, TOMCAT, edited, inflated, scratch};

#[test]
fn every_pin_of_a_tomcat_redeploy_is_named() {
    let report = leakpin(&["leaks", TOMCAT, "--format", "json"]).json();
    let pins = vec!["mbean", "shutdown-hook", "thread-local", "thread-local", "thread-local"];
    assert_eq!(leaked(&report), [("/shop", pins.clone()), ("/shop", pins)]);
    let targets: Vec<&str> =
        items(&report["findings"]).map(|finding| text(&finding["target"])).collect();
    assert_eq!(targets, ["shop.App$RequestContext", "shop.App$FlushOnExit", "shop.App$Inventory"]);
    assert_eq!(report["loaders"][0]["pins"][0]["source"], "WEB-INF/classes");
    // Each generation's catalogue has 64 thumbnails of 4 KiB.
    assert!((262_144..290_000).contains(&report["loaders"][0]["retained_bytes"].as_u64().unwrap()));
}

#[test]
fn the_other_samples_show_what_their_readme_says() {
    let report = |sample| leakpin(&["leaks", sample, "--format", "json"]).json();
    assert_eq!(leaked(&report(JETTY)), vec![("/shop", vec!["jdbc-driver", "shutdown-hook"]); 2]);
    assert_eq!(leaked(&report(CLASS_VALUE)), vec![("shop", vec!["class-value"]); 2]);
    assert_eq!(report(CLASS_VALUE)["findings"][0]["evidence"], "inferred");
    assert_eq!((leaked(&report(SOFT)).len(), &report(SOFT)["totals"]["soft"]), (0, &2.into()));
}

#[test]
fn with_no_leak_the_report_says_what_was_examined() {
    let report = leakpin(&["leaks", CLEAN]).stdout;
    assert!(report.starts_with("No class loader has leaked"), "{report}");
    assert!(["billing", "shop", "Examined "].iter().all(|part| report.contains(part)), "{report}");
}

#[test]
fn only_a_check_fails_on_a_leak() {
    for (arguments, code) in [
        (&[TOMCAT][..], 0),
        (&[TOMCAT, "--check"], 1),
        (&[CLEAN, "--check"], 0),
        (&[SOFT, "--check"], 0),
        (&[SOFT, "--fail-on-soft"], 1),
        (&[TOMCAT, "--check", "--live", "/shop"], 0),
        (&[CLEAN, "--check", "--stale", "billing"], 1),
    ] {
        assert_eq!(leakpin(&[&["leaks"], arguments].concat()).code, code, "{arguments:?}");
    }
}

#[test]
fn a_check_that_cannot_decide_is_no_pass() {
    // With the references made weak, ZGC's dump cannot say why the loaders are still there.
    let (_folder, dump) =
        scratch("dump", edited(SOFT, "java/lang/ref/SoftReference", "java/lang/ref/WeakReferencf"));
    let run = leakpin(&["leaks", &dump, "--check"]);
    assert_eq!(run.code, 3);
    assert!(run.stdout.starts_with("Undecided") && run.stdout.contains("GC.run"), "{}", run.stdout);
}

#[test]
fn a_cut_dump_is_partial_and_never_clean() {
    let whole = inflated(CLEAN);
    let gzipped = std::fs::read(CLEAN).unwrap();
    for cut in [
        &whole[..whole.len() - 9],
        &whole[..whole.len() * 9 / 10],
        &whole[..1000],
        &gzipped[..gzipped.len() - 500],
    ] {
        let (_folder, dump) = scratch("dump", cut);
        let run = leakpin(&["leaks", &dump]);
        assert_eq!(run.code, 3, "{}", run.stderr);
        assert!(
            run.stdout.starts_with("This dump is incomplete")
                && !run.stdout.contains("No class loader")
        );
    }
}

#[test]
fn a_dump_that_lost_its_roots_still_gives_its_pins() {
    let whole = inflated(TOMCAT);
    let (_folder, dump) = scratch("dump", &whole[..whole.len() - 60_000]);
    let report = leakpin(&["leaks", &dump, "--format", "json"]).json();
    assert_eq!((&report["totals"]["leaked"], items(&report["findings"]).count()), (&2.into(), 3));
    assert_eq!(report["loaders"][0]["complete"], false);
}

#[test]
fn bad_input_is_an_error_that_names_its_cause() {
    let (folder, empty) = scratch("empty", "");
    let (_rules, rules) = scratch("rules.toml", "schema = 1\n[[rule]]\nid = 3\n");
    for (arguments, cause) in [
        (&["missing.hprof"][..], "missing.hprof"),
        (&[&*empty], "is empty"),
        (&["README.md"], "not an HPROF"),
        (&[folder.path().to_str().unwrap()], "directory"),
        (&[CLEAN, "--stale", "shpo"], "\"shop\""),
        (&[CLEAN, "--rules", &rules], "rules.toml:3:6"),
        (&[&empty, "--output", &empty], "overwrite an input"),
    ] {
        let run = leakpin(&[&["leaks"], arguments].concat());
        assert_eq!((run.code, &*run.stdout), (2, ""), "{arguments:?}");
        assert!(run.stderr.contains(cause), "{}", run.stderr);
    }
}

#[test]
fn the_same_input_gives_the_same_bytes() {
    let (folder, plain) = scratch("plain dump.bin", inflated(TOMCAT));
    for format in ["text", "json"] {
        let expected = leakpin(&["leaks", TOMCAT, "--format", format]).stdout;
        for threads in ["1", "7"] {
            let run = finish(
                command()
                    .args(["leaks", &plain, "--format", format])
                    .env("RAYON_NUM_THREADS", threads),
            );
            assert!(run.stdout == expected && run.stderr.is_empty());
        }
        let file = folder.path().join("report");
        assert_eq!(
            leakpin(&["leaks", &plain, "--format", format, "-o", file.to_str().unwrap()]).stdout,
            ""
        );
        assert!(std::fs::read_to_string(file).unwrap() == expected);
    }
}

#[test]
fn a_users_rule_renames_a_finding_and_keeps_its_fingerprint() {
    let rule = "schema = 1\n[[rule]]\nid = 'ours'\ntitle = 'Context left'\nthread_local = 'shop.App#CURRENT'\nfix = 'Close {target}.'";
    let (_folder, rules) = scratch("rules.toml", rule);
    let before = leakpin(&["leaks", TOMCAT, "--format", "json"]).json();
    let after = leakpin(&["leaks", TOMCAT, "--format", "json", "--rules", &rules]).json();
    assert_eq!(after["findings"][0]["fix"], "Close shop.App$RequestContext.");
    assert_eq!(after["findings"][0]["fingerprint"], before["findings"][0]["fingerprint"]);
}

#[test]
fn map_keys_appear_only_on_request() {
    assert!(!leakpin(&["leaks", TOMCAT, "--format", "json"]).stdout.contains("type=Inventory"));
    assert!(leakpin(&["leaks", TOMCAT, "--values"]).stdout.contains("type=Inventory"));
}

#[test]
fn colours_are_ours_alone() {
    let (_folder, dump) = scratch("dump", edited(TOMCAT, "auto-1-exec", "\x1b[2J\r\n-exec"));
    let coloured =
        finish(command().args(["leaks", &dump]).env_remove("NO_COLOR").env("CLICOLOR_FORCE", "1"))
            .stdout;
    assert!(coloured.contains("\x1b[1m") && !coloured.contains("\x1b[2J"));
    assert!(coloured.contains(r"\u{1b}[2J\r\n-exec"), "{coloured}");
}

#[test]
fn a_stored_report_reads_back_whole() {
    let json = leakpin(&["leaks", TOMCAT, "--format", "json"]).stdout;
    let report: leakpin::LeakReport = serde_json::from_str(&json).unwrap();
    assert!(serde_json::to_string_pretty(&report).unwrap() == json.trim_end());
}
