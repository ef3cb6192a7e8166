//! `classpath` against the JVM and Tomcat. Each copy of a class says where it is, and a probe
//! inside the real thing prints which copy it got.

use crate::support::archives::{Files, class, manifest, under, write, zip};
use crate::support::{command, finish, items, text};
use crate::{Jdk, TOMCAT, fixture, jdks, succeed};
use fastrand::Rng;
use std::path::Path;

const NAMES: [&str; 15] = [
    "a.A",
    "a.B",
    "a.C",
    "b.A",
    "b.B",
    "javax.xml.XMLConstants",
    "javax.xml.Extra",
    "javax.sql.Extra",
    "java.shop.Cart",
    "java.util.Extra",
    "jakarta.servlet.Extra",
    "jakarta.servlet.jsp.jstl.Extra",
    "org.apache.juli.Extra",
    "org.apache.tomcat.jdbc.Extra",
    "javax.servlet.Extra",
];

fn some_classes(rng: &mut Rng, origin: &str) -> Files {
    NAMES.iter().filter(|_| rng.u32(..4) == 0).map(|name| class(name, origin)).collect()
}

fn jar(rng: &mut Rng, path: &str, attributes: &str) -> (String, Vec<u8>) {
    let versions = [9, 17, 30]
        .map(|version| under(&format!("META-INF/versions/{version}"), some_classes(rng, path)));
    let attributes =
        format!("{attributes}{}", if rng.bool() { "Multi-Release: true\r\n" } else { "" });
    (
        path.into(),
        zip([vec![manifest(&attributes)], some_classes(rng, path), versions.concat()].concat()),
    )
}

fn compile_probe(jdk: &Jdk, into: &Path, sources: &[&str]) {
    std::fs::create_dir_all(into).unwrap();
    let sources = sources.iter().map(|source| fixture(&format!("fixtures/{source}.java")));
    succeed(
        jdk.tool("javac")
            .args(["-cp", &format!("{TOMCAT}/lib/servlet-api.jar"), "-d"])
            .arg(into)
            .args(sources),
    );
}

/// Holds leakpin's answer for each name against the probe's output.
fn compare(folder: &Path, jdk: &Jdk, arguments: &[String], probed: &str, skips_unordered: bool) {
    let which = NAMES.iter().flat_map(|name| ["--which", name]);
    let run = finish(
        command()
            .current_dir(folder)
            .args(["classpath", "--format", "json", "--java-home"])
            .arg(&jdk.home)
            .args(which)
            .args(arguments),
    );
    for class in items(&run.json()["classes"]) {
        let name = text(&class["name"]);
        let real = probed
            .lines()
            .find_map(|line| line.strip_prefix(&format!("which {name} ")))
            .unwrap_or_else(|| panic!("{probed}"));
        let agrees = match class["source"].as_str() {
            None => real == "none",
            Some(source) if source.starts_with("jrt:") || source.ends_with("rt.jar") => {
                real == "other"
            }
            Some(source) => source.ends_with(real),
        };
        let is_unordered = items(&class["problems"]).any(|problem| problem == "order-dependent");
        assert!(
            agrees || (skips_unordered && is_unordered),
            "JDK {}, {arguments:?}: the JVM says {real}, leakpin {class}",
            jdk.release
        );
    }
}

#[test]
#[ignore = "needs Java"]
fn random_launches_agree_with_java() {
    for jdk in jdks(8) {
        let probe = tempfile::tempdir().unwrap();
        compile_probe(&jdk, probe.path(), &["Which"]);
        for seed in 0..40 {
            let (rng, folder) = (&mut Rng::with_seed(seed), tempfile::tempdir().unwrap());
            let jars = [
                ("one.jar", "Class-Path: deps/a%20b.jar missing.jar clas\r\n ses/ two.jar\r\n"),
                ("two.jar", "Class-Path: one.jar deps/last.jar\r\n"),
                ("deps/a b.jar", "Class-Path: ../lib/x.jar ../classes\r\n"),
                ("boot.jar", "Class-Path: deps/last.jar\r\n"),
            ];
            let plain = [
                "deps/last.jar",
                "lib/x.jar",
                "lib/.y.JAR",
                "lib/z.Jar",
                "lib/w.zip",
                "lib/v.jar",
                "ext/e.jar",
                "ext/f.zip",
                "patch.jar",
            ];
            write(
                folder.path(),
                jars.into_iter()
                    .chain(plain.map(|path| (path, "")))
                    .map(|(path, attributes)| jar(rng, path, attributes))
                    .collect(),
            );
            write(
                folder.path(),
                under(
                    "classes",
                    [some_classes(rng, "classes"), vec![class("c.C", "classes")]].concat(),
                ),
            );

            let mut entries = ["one.jar", "two.jar", "lib/*", "classes", "nothing.jar"];
            rng.shuffle(&mut entries);
            let optional: &[&str] = match jdk.release {
                8 => &[
                    "-Xbootclasspath/a:boot.jar",
                    "-Xbootclasspath/p:patch.jar",
                    "-Djava.ext.dirs=ext",
                    "-Djava.endorsed.dirs=deps",
                ],
                _ => &[
                    "-Xbootclasspath/a:boot.jar",
                    "--limit-modules=java.base,java.logging",
                    "--patch-module=java.sql=sql.jar",
                ],
            };
            write(
                folder.path(),
                vec![("sql.jar".into(), zip(vec![class("javax.sql.Extra", "sql.jar")]))],
            );
            let mut flags: Vec<String> =
                optional.iter().filter(|_| rng.u32(..3) == 0).map(ToString::to_string).collect();
            flags.extend([
                "-cp".into(),
                format!("{}:{}", entries[..rng.usize(1..=5)].join(":"), probe.path().display()),
            ]);
            let mut java = jdk.tool("java");
            let probed = succeed(
                java.current_dir(&folder)
                    .args(&flags)
                    .arg(format!("-Dclasses={}", NAMES.join(",")))
                    .arg("probe.Which"),
            );
            compare(folder.path(), &jdk, &[vec!["--".into()], flags].concat(), &probed, false);
        }
    }
}

#[test]
#[ignore = "needs Java"]
fn random_webapps_agree_with_tomcat() {
    let jdk = &jdks(11)[0];
    for seed in 0..8 {
        let (rng, home) = (&mut Rng::with_seed(seed), tempfile::tempdir().unwrap());
        let home = home.path();
        succeed(
            std::process::Command::new("cp")
                .args(["-rL", &format!("{TOMCAT}/bin"), &format!("{TOMCAT}/lib")])
                .arg(home),
        );
        let server = r#"<Server port="-1"><Service name="s"><Engine name="e" defaultHost="h"><Host name="h" appBase="webapps"/></Engine></Service></Server>"#;
        let loaders = "common.loader=\"${catalina.home}/lib/*.jar\"\nshared.loader=${catalina.base}/shared/*.jar\n";
        let files = [
            ("conf/server.xml".into(), server.into()),
            ("conf/catalina.properties".into(), loaders.into()),
        ];
        write(
            home,
            [files.into(), vec![jar(rng, "lib/common.jar", ""), jar(rng, "shared/shared.jar", "")]]
                .concat(),
        );

        let app = home.join("shop");
        compile_probe(jdk, &app.join("WEB-INF/classes"), &["Which", "WhichOnDeploy"]);
        let web = "<web-app><listener><listener-class>probe.WhichOnDeploy</listener-class></listener></web-app>";
        let context = format!(
            "<Context><!-- <Loader delegate=\"true\"/> --><Loader delegate=\"{}\"/></Context>",
            seed % 4 == 3
        );
        write(&app, under("WEB-INF/classes", some_classes(rng, "WEB-INF/classes")));
        write(
            &app,
            vec![
                jar(rng, "WEB-INF/lib/a.jar", ""),
                jar(rng, "WEB-INF/lib/b.jar", ""),
                ("WEB-INF/web.xml".into(), web.into()),
                ("META-INF/context.xml".into(), context.into()),
            ],
        );
        std::fs::create_dir(home.join("webapps")).unwrap();
        let is_packed = seed % 2 == 0;
        let deployed = if is_packed { "webapps/shop.war" } else { "webapps/shop" };
        if is_packed {
            succeed(jdk.tool("jar").current_dir(home).args(["cf", deployed, "-C", "shop", "."]));
        } else {
            std::fs::rename(app, home.join(deployed)).unwrap();
        }
        let mut java = jdk.tool("java");
        java.current_dir(home).args([
            "-cp",
            "bin/bootstrap.jar:bin/tomcat-juli.jar",
            &format!("-Dclasses={}", NAMES.join(",")),
        ]);
        let probed = succeed(
            java.args(["-XX:TieredStopAtLevel=1", "org.apache.catalina.startup.Bootstrap"]),
        );
        compare(
            home,
            jdk,
            &["--war", deployed, "--tomcat", "."].map(Into::into),
            &probed,
            is_packed,
        );
    }
}
