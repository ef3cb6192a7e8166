//! Sizes, suspects, loaders, threads and diffs, on heaps that real JVMs made.

use crate::support::{DUMP_REPORTS, items, leakpin, text};
use crate::{Jdk, fixture, jdks, succeed};
use serde_json::Value;
use std::collections::HashMap;
use std::fs::File;
use std::process::Command;
use tempfile::TempDir;

pub const HOSTILE_NAME: &str = "</script><img src=x>";
const PASSWORD: &str = "hunter2-0xCAFE";

/// A compiled fixture, in a folder that its dumps go to.
pub struct Program<'a>(&'a Jdk, TempDir);

impl<'a> Program<'a> {
    pub fn new(jdk: &'a Jdk, name: &str) -> Program<'a> {
        let folder = tempfile::tempdir().unwrap();
        succeed(
            jdk.tool("javac")
                .arg("-d")
                .arg(folder.path())
                .arg(fixture(&format!("fixtures/{name}.java"))),
        );
        Program(jdk, folder)
    }

    fn java(&self, arguments: &[&str]) -> Command {
        _ = std::fs::remove_file(self.file("heap.hprof"));
        let mut command = self.0.tool("java");
        command.current_dir(&self.1).args(arguments);
        command
    }

    pub fn file(&self, name: &str) -> String {
        self.1.path().join(name).to_str().unwrap().into()
    }

    fn json(&self, command: &str, more: &[&str]) -> Value {
        leakpin(&[&[command, &self.file("heap.hprof"), "--format", "json"], more].concat()).json()
    }

    /// Runs `Planted`, and returns the message of its failed cast.
    pub fn plant(&self, flags: &[&str]) -> String {
        let property = format!("-Ddb.password={PASSWORD}");
        succeed(
            &mut self.java(&[flags, &[&property, "Planted", "heap.hprof", HOSTILE_NAME]].concat()),
        )
    }
}

/// Instances and bytes by class, from what `GC.class_histogram` prints.
fn jvm_histogram(printed: &str) -> HashMap<String, (u64, u64)> {
    let row = |line: &str| {
        let [rank, instances, bytes, name, ..] = line.split_whitespace().collect::<Vec<_>>()[..]
        else {
            return None;
        };
        let element = name.trim_start_matches('[');
        let primitive =
            ["Zboolean", "Bbyte", "Cchar", "Sshort", "Iint", "Jlong", "Ffloat", "Ddouble"];
        let plain = match primitive.iter().find(|it| it[..1] == *element) {
            _ if element == name => name,
            Some(primitive) => &primitive[1..],
            None => &element[1..element.len() - 1],
        };
        let name = plain.replace("/0x", "+0x") + &"[]".repeat(name.len() - element.len());
        rank.ends_with(':').then_some((name, (instances.parse().ok()?, bytes.parse().ok()?)))
    };
    printed.lines().filter_map(row).collect()
}

#[test]
#[ignore = "needs Java"]
fn object_sizes_are_the_jvms() {
    let catalog = include_str!("../../src/runtime/jdk/catalog.tsv")
        .lines()
        .map(|line| line.split('\t').collect::<Vec<_>>());
    let packages = catalog.filter(|row| {
        row.len() == 4
            && ["java.util", "java.io", "java.net", "java.time", "java.text", "java.lang"]
                .iter()
                .any(|it| row[2].starts_with(it))
    });
    let names: String = packages
        .flat_map(|row| row[3].split(' ').map(move |class| format!("{}.{class}\n", row[2])))
        .collect();
    for jdk in jdks(8) {
        let program = Program::new(&jdk, "Sizes");
        std::fs::write(program.file("names"), &names).unwrap();
        let layouts = [
            (8, "-XX:+UseCompressedOops"),
            (8, "-XX:-UseCompressedOops"),
            (8, "-XX:ObjectAlignmentInBytes=16"),
            (17, "-XX:+UseZGC"),
            (25, "-XX:+UseCompactObjectHeaders"),
        ];
        for (_, flag) in layouts.into_iter().filter(|layout| layout.0 <= jdk.release) {
            let mut java = program.java(&[flag, "-Xmx256m", "Sizes", "heap.hprof"]);
            let expected =
                jvm_histogram(&succeed(java.stdin(File::open(program.file("names")).unwrap())));
            let report = program.json("histogram", &["--group-by", "name"]);
            let (mut compared, mut wrong) = (0, Vec::new());
            for row in items(&report["classes"]) {
                let (name, [instances, bytes]) = (
                    text(&row["name"]),
                    ["instances", "shallow_bytes"].map(|key| row[key].as_u64().unwrap()),
                );
                // The JVM ran on between the two, and arrays of one class differ in size.
                let is_comparable = |jvm: &&(u64, u64)| !name.ends_with("[]") || jvm.0 == instances;
                if let Some(&(jvm_instances, jvm_bytes)) = expected.get(name).filter(is_comparable)
                {
                    compared += 1;
                    if bytes * jvm_instances != jvm_bytes * instances {
                        wrong.push(format!(
                            "{name}: {} for {}",
                            bytes / instances,
                            jvm_bytes / jvm_instances
                        ));
                    }
                }
            }
            println!("JDK {} {flag}: {} of {compared} differ: {wrong:?}", jdk.release, wrong.len());
            assert!(
                compared > 700 && wrong.len() * 100 <= compared,
                "JDK {} {flag}: {wrong:?}",
                jdk.release
            );
            let with_graph = program.json("histogram", &["--group-by", "name", "--retained"]);
            assert_eq!(with_graph["shallow_bytes"], report["shallow_bytes"]);
        }
    }
}

#[test]
#[ignore = "needs Java"]
fn the_first_suspect_of_an_out_of_memory_dump_is_the_guilty_field() {
    let leaks = [
        ("cache", "Filling$OrderCache.ENTRIES", "Filling$Order"),
        ("linked-cache", "Filling$Recent.BY_KEY", "Filling$Order"),
        ("listeners", "Filling$Bus.listeners", "Filling$Screen$$Lambda"),
        ("backlog", "Filling$Jobs.POOL", "java.util.concurrent.FutureTask"),
        ("buffers", "thread-local Filling$Buffers.SPARE", "byte[]"),
        ("owners", "Filling$Sessions.OPEN", "Filling$Session"),
        ("chain", "Filling$Journal.last", "Filling$Entry"),
        ("stages", "Filling$Stages.FIRST", "java.util.concurrent.CompletableFuture"),
        ("finalizers", "the finalizer queue", "Filling$Handle"),
        ("timer", "TaskQueue.queue", "Filling$Reminder"),
    ];
    for jdk in jdks(8) {
        let program = Program::new(&jdk, "Filling");
        let mut with_thread = 0;
        for (leak, holder, class) in leaks {
            let flags = [
                "-XX:+HeapDumpOnOutOfMemoryError",
                "-XX:+ExitOnOutOfMemoryError",
                "-XX:HeapDumpPath=heap.hprof",
            ];
            program
                .java(&[&flags[..], &["-XX:+UseG1GC", "-Xmx32m", "Filling", leak]].concat())
                .output()
                .unwrap();
            let report = program.json("summary", &[]);
            let (first, case) = (
                &report["suspects"][0],
                format!("JDK {} {leak}: {:#}", jdk.release, report["suspects"]),
            );
            // Two collections hold the owners, and either may be named first.
            let holders: Vec<&str> = [&first["holder"]]
                .into_iter()
                .chain(items(&first["also_held_by"]))
                .map(text)
                .collect();
            assert!(
                holders.contains(&holder) && holders.len() == 1 + usize::from(leak == "owners"),
                "{case}"
            );
            assert!(
                text(&first["class"]).starts_with(class)
                    && first["instances"].as_u64() > Some(1000),
                "{case}"
            );
            assert!(
                first["retained_bytes"].as_u64()
                    > report["reachable_bytes"].as_u64().map(|all| all * 2 / 3),
                "{case}"
            );
            with_thread += usize::from(report["out_of_memory"]["name"].is_string());
        }
        // Now and then a dump marks no thread as the one that failed.
        assert!(with_thread + 2 >= leaks.len(), "JDK {}", jdk.release);
        succeed(&mut program.java(&["-Xmx400m", "Filling", "healthy", "heap.hprof"]));
        let report = program.json("summary", &[]);
        assert!(report["reachable_bytes"].as_u64() > Some(100 << 20));
        assert_eq!(
            (items(&report["suspects"]).count(), &report["out_of_memory"]),
            (0, &Value::Null),
            "{:#}",
            report["suspects"]
        );
    }
}

#[test]
#[ignore = "needs Java"]
fn a_diff_names_the_field_that_grew_and_gates_on_growth() {
    for jdk in jdks(8) {
        let program = Program::new(&jdk, "Filling");
        succeed(&mut program.java(&["Filling", "growth", "heap.hprof", "new.hprof"]));
        let (old, new) = (program.file("heap.hprof"), program.file("new.hprof"));
        let report = program.json("diff", &[&new]);
        assert_eq!(report["holders"][0]["holder"], "Filling$Bus.queued", "{:#}", report["holders"]);
        assert!(items(&report["holders"]).take(6).any(|it| it["holder"] == "Filling$Order.note"));
        let screens =
            items(&report["classes"]).find(|class| class["name"] == "Filling$Screen").unwrap();
        assert_eq!(
            (&screens["old_instances"], &screens["new_instances"]),
            (&1.into(), &20_001.into())
        );
        for (from, to, most, code) in
            [(&old, &new, "8m", 1), (&old, &new, "12m", 0), (&new, &old, "0", 0)]
        {
            assert_eq!(
                leakpin(&["diff", from, to, "--check", "--max-growth", most]).code,
                code,
                "{most}"
            );
        }
        succeed(&mut program.java(&["Filling", "unnamed-growth", "heap.hprof", "newer.hprof"]));
        let report = program.json("diff", &[&program.file("newer.hprof")]);
        let holders: Vec<&str> =
            items(&report["holders"]).take(7).map(|it| text(&it["holder"])).collect();
        for holder in [
            "local variable in Filling.main()",
            "java.util.concurrent.ThreadPoolExecutor.workQueue",
            "the finalizer queue",
        ] {
            assert!(holders.contains(&holder), "JDK {}: {holders:?}", jdk.release);
        }
    }
}

#[test]
#[ignore = "needs Java"]
fn classes_generated_without_end_are_called_out() {
    for jdk in jdks(8) {
        let program = Program::new(&jdk, "Filling");
        succeed(&mut program.java(&["Filling", "proxies", "heap.hprof"]));
        for command in ["loaders", "summary"] {
            let runaway = &program.json(command, &[])["runaway_classes"][0];
            assert!(
                text(&runaway["example"]).contains("$Proxy") && runaway["loader"] == "app",
                "{runaway}"
            );
        }
    }
}

#[test]
#[ignore = "needs Java"]
fn no_report_shows_a_password_unless_values_are_asked_for() {
    for jdk in jdks(8) {
        let program = Program::new(&jdk, "Planted");
        program.plant(&[]);
        let dump = program.file("heap.hprof");
        let tree = program.json("loaders", &[]);
        let stale = items(&tree["loaders"]).find(|loader| loader["verdict"] == "leaked").unwrap();
        let string = program.json("summary", &[])["suspects"][0]["path"][0]["id"].clone();
        let objects = [
            text(&stale["id"]),
            text(&string),
            "Planted",
            "Planted$Token",
            "java.net.URL",
            "java.lang.System",
        ];
        let inspections = objects.map(|target| vec!["inspect", &dump, target, "--all"]);
        let reports =
            DUMP_REPORTS.iter().map(|report| report.replace("DUMP", &dump)).collect::<Vec<_>>();
        let reports =
            reports.iter().map(|report| report.split(' ').chain(["--all"]).collect::<Vec<_>>());
        for arguments in reports.chain(inspections).chain([vec!["simulate", "--from-dump", &dump]])
        {
            let run = leakpin(&arguments);
            assert!(run.code == 0 && !run.stdout.is_empty(), "{arguments:?}: {}", run.stderr);
            assert!(
                !(run.stdout + &run.stderr).contains("hunter2"),
                "JDK {}: {arguments:?}",
                jdk.release
            );
        }
        for arguments in [
            &["leaks", &dump][..],
            &["inspect", &dump, text(&string)],
            &["summary", &dump, "--waste"],
        ] {
            assert!(
                leakpin(&[arguments, &["--values"]].concat()).stdout.contains(PASSWORD),
                "{arguments:?}"
            );
        }
    }
}

#[test]
#[ignore = "needs Java"]
fn a_failed_cast_the_boot_path_and_the_threads_are_explained() {
    for jdk in jdks(8) {
        let program = Program::new(&jdk, "Planted");
        ["agent", "fix"]
            .iter()
            .for_each(|folder| std::fs::create_dir(program.file(folder)).unwrap());
        let flags = ["-Xbootclasspath/a:agent", "--patch-module=java.logging=fix"];
        let message = program.plant(&flags[..if jdk.release > 8 { 2 } else { 1 }]);
        let report = program.json("loaders", &["--duplicates", "--class", &message]);
        let clash = &report["class"];
        assert_eq!(
            [&clash["class"], &clash["relation"], &clash["shared_loader"]],
            ["Planted$Token", "conflict", "app"]
        );
        assert_eq!(
            items(&clash["copies"]).filter(|copy| copy["named"] == true).count(),
            if jdk.release > 8 { 2 } else { 0 }
        );
        assert_eq!(
            [&report["duplicates"][0]["classes"][0], &report["duplicates"][0]["relation"]],
            ["Planted$Token", "conflict"]
        );
        let additions: Vec<_> = items(&report["boot_additions"])
            .map(|it| (it["module"].as_str(), it["sources"].to_string()))
            .collect();
        let expected = [(None, r#"["agent"]"#.into()), (Some("java.logging"), r#"["fix"]"#.into())];
        assert_eq!(additions, expected[..if jdk.release > 8 { 2 } else { 1 }]);
        let app = items(&report["loaders"]).find(|loader| loader["name"] == "app").unwrap();
        assert!(
            items(&app["hidden"])
                .any(|it| it["defined_for"] == "Planted" && it["lambdas"].as_u64() > Some(0)),
            "{app}"
        );

        let threads = program.json("threads", &[]);
        let worker =
            items(&threads["threads"]).find(|thread| thread["name"] == HOSTILE_NAME).unwrap();
        assert_eq!(
            [&worker["state"], &worker["context_loader"], &worker["thread_locals"][0]["key"]],
            ["waiting", "app", "Planted.CURRENT"]
        );
        assert!(
            worker["daemon"] == true
                && items(&worker["stack"]).any(|frame| text(frame).starts_with("Planted.await()"))
        );
        let parked = items(&threads["threads"])
            .filter(|thread| thread["virtual"] == true && thread["state"] == "waiting");
        assert_eq!(parked.count(), if jdk.release >= 21 { 50 } else { 0 }, "JDK {}", jdk.release);
    }
}
