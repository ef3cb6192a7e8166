//! The Java tests hold the search order against real JVMs. These cover what is reported.

use crate::support::archives::{Files, class, manifest, under, write, zip};
use crate::support::{Run, command, finish, items, text};
use serde_json::json;

fn jar(path: &str, files: Files) -> (String, Vec<u8>) {
    (path.into(), zip(files))
}

fn classpath(files: Files, arguments: &str) -> Run {
    let folder = tempfile::tempdir().unwrap();
    write(folder.path(), files);
    finish(command().env_clear().current_dir(&folder).arg("classpath").args(arguments.split(' ')))
}

/// Each reported class with its problems.
fn problems(run: &Run) -> Vec<String> {
    let spell = |class: &serde_json::Value| {
        format!(
            "{} {}",
            text(&class["name"]),
            items(&class["problems"]).map(text).collect::<Vec<_>>().join(" ")
        )
    };
    items(&run.json()["classes"]).map(spell).collect()
}

#[test]
fn which_names_the_winner_and_the_shadowed() {
    let files = vec![
        jar("lib/one.jar", vec![manifest("Class-Path: two.jar\r\n"), class("a.B$C", "1")]),
        jar("lib/two.jar", vec![class("a.B$C", "2")]),
    ];
    let report = classpath(
        files,
        "--java-version 21 --format json --which a.B.C --which a/Gone.class -- -jar lib/one.jar",
    )
    .json();
    let summary = |class: &serde_json::Value| {
        json!([class["name"], class["source"], class["shadowed"], class["differing"]])
    };
    assert_eq!(
        summary(&report["classes"][0]),
        json!(["a.B$C", "lib/one.jar", ["lib/two.jar"], ["lib/two.jar"]])
    );
    assert_eq!(summary(&report["classes"][1]), json!(["a.Gone", null, [], []]));
    assert!(text(&report["notes"][0]).starts_with("No JDK was read"));
}

#[test]
fn each_kind_of_conflict_is_told_apart() {
    let names = ["a.Same", "java.shop.Cart", "javax.xml.Extra", "javax.xml.XMLConstants"];
    let files = vec![
        jar(
            "lib/one.jar",
            names
                .map(|name| class(name, ""))
                .into_iter()
                .chain([class("a.Differs", "1"), class("a.Alone", "")])
                .collect(),
        ),
        jar("lib/two.jar", vec![class("a.Differs", "2")]),
        jar("last.jar", vec![class("a.Same", "")]),
        jar("fix.jar", vec![class("java.sql.Date", "")]),
    ];
    let expected = [
        "a.Differs order-dependent differs",
        "a.Same ",
        "java.shop.Cart prohibited",
        "java.sql.Date overrides-jdk",
        "javax.xml.Extra hidden-by-module",
        "javax.xml.XMLConstants shadowed-by-jdk",
    ];
    assert_eq!(
        problems(&classpath(
            files,
            "--java-version 17 --format json -- --patch-module java.sql=fix.jar -cp lib/*:last.jar"
        )),
        expected
    );
}

#[test]
fn a_war_is_held_against_its_container() {
    let both = || vec![class("jakarta.servlet.Servlet", ""), class("org.postgresql.Driver", "")];
    let war = [
        under("WEB-INF/classes", vec![class("shop.Cart", "")]),
        vec![jar("WEB-INF/lib/all.jar", both())],
    ]
    .concat();
    let files = vec![
        jar("shop.war", war),
        jar("tomcat/bin/bootstrap.jar", vec![]),
        jar("tomcat/lib/all.jar", both()),
    ];
    let run = classpath(files, "--java-version 17 --format json --war shop.war --tomcat tomcat");
    assert_eq!(
        problems(&run),
        ["jakarta.servlet.Servlet shadowed-by-container", "org.postgresql.Driver defined-by-both"]
    );
    assert_eq!(run.json()["classes"][1]["source"], "shop.war!/WEB-INF/lib/all.jar");
}

#[test]
fn what_cannot_be_read_or_launched_is_an_error_that_names_it() {
    let whole = zip(vec![class("a.B", "")]);
    let files = vec![
        ("cut.jar".into(), whole[..whole.len() - 30].into()),
        ("classes/a/B.class".into(), b"not a class".into()),
        jar("shop.war", vec![("WEB-INF/lib/x.jar".into(), vec![1])]),
    ];
    for (arguments, cause) in [
        ("--java-version 17 -- -cp cut.jar", "cut.jar"),
        ("--java-version 17 --which a.B -- -cp classes", "a/B.class in classes"),
        ("--java-version 17 --war shop.war", "shop.war!/WEB-INF/lib/x.jar"),
        ("--java-version 17 -- -Xbootclasspath/p:classes", "does not start with -Xbootclasspath/p"),
        (
            "--java-version 1.8 -- --patch-module java.xml=classes",
            "does not start with --patch-module",
        ),
        ("--java-home classes", "not a Java home"),
        ("--which a.B", "--java-version"),
    ] {
        let run = classpath(files.clone(), arguments);
        assert!(run.code == 2 && run.stderr.contains(cause), "{arguments}: {}", run.stderr);
    }
}
