//! `redeploy` and `--pid` on real Tomcat, Jetty and plain JVMs. The app is `fixtures/Mistakes.java`.

use crate::support::archives::{class, under, write, zip};
use crate::support::{Run, command, finish, items, leaked, text};
use crate::{Jdk, TOMCAT, fixture, jdks, succeed};
use serde_json::Value;
use std::collections::BTreeSet;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};

const ALL: &str = "-Dmistakes=thread-local,static,thread,logging,driver";
const WAR: [&str; 7] = ["shop.war", "--tomcat", TOMCAT, "--request", "/cart", "--lib", "host.jar"];
const PLUGIN: [&str; 5] = ["plugin.jar", "--entry", "shop.Mistakes", "--lib", "host.jar"];

/// A folder with the app as `shop`, `shop.war` and `plugin.jar`, and the library `host.jar`.
struct Project(tempfile::TempDir);

impl Project {
    fn build() -> Project {
        let (folder, jdk) = (tempfile::tempdir().unwrap(), &jdks(11)[0]);
        let tool = |name, arguments: &str| {
            let mut command = jdk.tool(name);
            command.current_dir(&folder).args(arguments.split(' '));
            command
        };
        let classes = "shop/WEB-INF/classes";
        write(
            folder.path(),
            vec![
                ("shop/sum.jsp".into(), "<%= 1 + 1 %>".into()),
                ("shop/a b.txt".into(), "text".into()),
            ],
        );
        succeed(tool("javac", "--release 8 -d host").arg(fixture("fixtures/Registry.java")));
        succeed(
            tool(
                "javac",
                &format!("--release 8 -d {classes} -cp host:{TOMCAT}/lib/servlet-api.jar"),
            )
            .args(["Shop", "Mistakes"].map(|name| fixture(&format!("fixtures/{name}.java")))),
        );
        for (archive, from) in [("host.jar", "host"), ("shop.war", "shop"), ("plugin.jar", classes)]
        {
            succeed(&mut tool("jar", &format!("cf {archive} -C {from} .")));
        }
        std::fs::create_dir(folder.path().join("tmp")).unwrap();
        Project(folder)
    }

    fn path(&self) -> &Path {
        self.0.path()
    }

    fn run(&self, jdk: &Jdk, arguments: &[&str]) -> Run {
        let run = finish(
            command()
                .current_dir(self.path())
                .env("TMPDIR", self.path().join("tmp"))
                .env("JAVA_HOME", &jdk.home)
                .args(arguments),
        );
        self.assert_nothing_is_left();
        run
    }

    fn redeploy(&self, jdk: &Jdk, subject: &[&str], options: &[&str]) -> Run {
        let options: Vec<&str> = options
            .iter()
            .flat_map(|&option| {
                if option.starts_with("-D") { vec!["--jvm-arg", option] } else { vec![option] }
            })
            .collect();
        self.run(jdk, &[&["redeploy", "--check", "--format", "json"], subject, &options].concat())
    }

    fn assert_nothing_is_left(&self) {
        let temporary = self.path().join("tmp");
        assert_eq!(std::fs::read_dir(&temporary).unwrap().count(), 0);
        let processes = std::fs::read_dir("/proc").unwrap();
        let mut lines = processes.filter_map(|process| {
            std::fs::read_to_string(process.unwrap().path().join("cmdline")).ok()
        });
        assert_eq!(lines.find(|line| line.contains(temporary.to_str().unwrap())), None);
    }
}

fn fingerprints(report: &Value) -> BTreeSet<String> {
    items(&report["findings"]).map(|finding| text(&finding["fingerprint"]).into()).collect()
}

fn titles(report: &Value) -> BTreeSet<&str> {
    items(&report["findings"]).map(|finding| text(&finding["title"])).collect()
}

#[test]
#[ignore = "needs Java"]
fn each_mistake_fails_on_tomcat_and_its_fix_passes() {
    let project = Project::build();
    let cases = [
        ("thread-local", Some("Thread-local never removed")),
        ("static", Some("Left in a static collection")),
        ("thread", Some("Thread never stopped")),
        ("logging", Some("Log handler still attached")),
        // Tomcat deregisters an app's drivers by itself.
        ("driver", None),
    ];
    for jdk in jdks(11) {
        for (mistake, title) in cases {
            let mistake = format!("-Dmistakes={mistake}");
            let run = project.redeploy(&jdk, &WAR, &[&mistake]);
            assert_eq!(
                (run.code, titles(&run.json())),
                (title.is_some().into(), title.into_iter().collect()),
                "JDK {} {mistake}",
                jdk.release
            );
            let fixed = project.redeploy(&jdk, &WAR, &[&mistake, "-Dfixed=true"]);
            assert_eq!(
                (fixed.code, leaked(&fixed.json())),
                (0, vec![]),
                "JDK {} {mistake}",
                jdk.release
            );
        }
    }
}

#[test]
#[ignore = "needs Java"]
fn an_exploded_app_with_a_jsp_leaves_three_old_generations_and_one_live() {
    let (project, jdk) = (Project::build(), &jdks(11)[0]);
    let subject =
        [&["shop"], &WAR[1..], &["--request", "sum.jsp", "--request", "/a b.txt"]].concat();
    let exercise = r#"echo "$LEAKPIN_CYCLE ${LEAKPIN_URL##*/}" >> exercised"#;
    let report = project
        .redeploy(
            jdk,
            &subject,
            &["-Dmistakes=static", "--keep-dump", "kept.hprof", "--exercise", exercise],
        )
        .json();
    assert_eq!(leaked(&report), vec![("/shop", vec!["static-field"]); 3]);
    assert_eq!(
        items(&report["loaders"])
            .filter(|loader| loader["name"] == "/shop" && loader["verdict"] == "live")
            .count(),
        1
    );
    assert_eq!(
        std::fs::read_to_string(project.path().join("exercised")).unwrap(),
        "1 shop\n2 shop\n3 shop\n"
    );
    let growth = report["run"]["forecast"]["growth_bytes"].as_u64().unwrap();
    assert!((1_000..300_000).contains(&growth), "Jasper's 8 MB is loaded only once: {growth}");
    let once = project.redeploy(jdk, &WAR, &["-Dmistakes=static", "--cycles", "1"]).json();
    assert_eq!(once["run"]["forecast"]["includes_warm_up"], true);
    let kept = project.run(jdk, &["leaks", "kept.hprof", "--format", "json"]).json();
    assert_eq!(fingerprints(&kept), fingerprints(&report));
    let mode = std::os::unix::fs::MetadataExt::mode(
        &project.path().join("kept.hprof").metadata().unwrap(),
    );
    assert_eq!(mode & 0o077, 0);
}

#[test]
#[ignore = "needs Java"]
fn a_plugin_has_only_its_own_pins() {
    let project = Project::build();
    for jdk in jdks(8) {
        let report = project.redeploy(&jdk, &PLUGIN, &[ALL]).json();
        let expected = [
            "JDBC driver still registered",
            "Left in a static collection",
            "Log handler still attached",
            "Thread never stopped",
            "Thread-local never removed",
        ];
        assert_eq!(titles(&report), expected.into(), "JDK {}", jdk.release);
        assert_eq!(
            leaked(&report).iter().map(|loader| (loader.0, loader.1.len())).collect::<Vec<_>>(),
            [("plugin.jar", 5); 3]
        );
        let fixed = project.redeploy(&jdk, &PLUGIN, &[ALL, "-Dfixed=true"]);
        assert_eq!((fixed.code, titles(&fixed.json())), (0, [].into()), "JDK {}", jdk.release);
    }
}

#[test]
#[ignore = "needs Java"]
fn executors_with_default_names_are_told_apart_by_their_fields() {
    let (project, mut per_jdk) = (Project::build(), BTreeSet::new());
    for jdk in jdks(8) {
        let report = project.redeploy(&jdk, &PLUGIN, &["-Dmistakes=executors"]).json();
        let fields = items(&report["findings"]).filter_map(|finding| {
            text(&finding["fix"]).split(' ').find(|word| word.starts_with("Mistakes."))
        });
        assert_eq!(fields.collect::<BTreeSet<_>>(), ["Mistakes.mail", "Mistakes.reports"].into());
        per_jdk.insert(fingerprints(&report));
    }
    assert_eq!(per_jdk.iter().map(BTreeSet::len).collect::<Vec<_>>(), [2]);
}

#[test]
#[ignore = "needs Java"]
fn odd_but_clean_plugins_pass() {
    let (project, jdk) = (Project::build(), &jdks(11)[0]);
    for habit in ["-Dmistakes=slow-stop", "-Dmistakes=bad-manners"] {
        let run = project.redeploy(jdk, &PLUGIN, &[habit]);
        assert_eq!(run.code, 0, "{habit}: {}{}", run.stderr, run.stdout);
    }
}

#[test]
#[ignore = "needs Java"]
fn a_root_app_is_reached_through_a_folders_redirect() {
    let (project, jdk) = (Project::build(), &jdks(11)[0]);
    write(
        project.path(),
        vec![("shop/admin/index.jsp".into(), "<% new shop.Mistakes().run(); %>".into())],
    );
    std::fs::rename(project.path().join("shop"), project.path().join("ROOT")).unwrap();
    let subject = ["ROOT", "--tomcat", TOMCAT, "--lib", "host.jar", "--request", "/admin?a=b"];
    assert_eq!(leaked(&project.redeploy(jdk, &subject, &["-Dmistakes=static"]).json()).len(), 3);
}

#[test]
#[ignore = "needs Java"]
fn thirty_runs_under_load_agree_across_jdks() {
    let (project, jdks, is_done) = (Project::build(), jdks(17), AtomicBool::new(false));
    let outcomes = |fixed| {
        let runs =
            jdks.iter().cycle().take(30).map(|jdk| project.redeploy(jdk, &WAR, &[ALL, fixed]));
        let outcomes: BTreeSet<_> = runs.map(|run| (run.code, fingerprints(&run.json()))).collect();
        outcomes
            .into_iter()
            .map(|(code, fingerprints)| (code, fingerprints.len()))
            .collect::<Vec<_>>()
    };
    let outcomes = std::thread::scope(|scope| {
        for _ in 0..std::thread::available_parallelism().unwrap().get() {
            scope.spawn(|| {
                while !is_done.load(Ordering::Relaxed) {
                    std::hint::spin_loop();
                }
            });
        }
        let outcomes = scope.spawn(|| ["-Dfixed=true", "-Dfixed=false"].map(outcomes)).join();
        is_done.store(true, Ordering::Relaxed);
        outcomes.unwrap()
    });
    assert_eq!(outcomes, [[(0, 0)], [(1, 4)]]);
}

#[test]
#[ignore = "needs Java"]
fn a_run_that_goes_wrong_is_never_a_pass() {
    let (project, jdk) = (Project::build(), &jdks(11)[0]);
    let javax =
        zip(under("WEB-INF/classes", vec![class("old.Cart", "javax/servlet/http/HttpServlet")]));
    write(
        project.path(),
        vec![
            ("old.war".into(), javax),
            ("text.war".into(), "no archive".into()),
            ("flat.war".into(), zip(vec![class("old.Cart", "")])),
            ("leaks.toml".into(), "schema = 1".into()),
        ],
    );
    let cases: [(&[&str], &[&str], &str); 16] = [
        (&WAR, &["-Dmistakes=deploy"], "the shop cannot open"),
        (&WAR, &["-Dmistakes=throw"], "the cart is broken"),
        (&WAR, &["-Dmistakes=crash"], "the JVM ended"),
        (&WAR, &["--request", "/missing"], "404"),
        (&WAR, &["--exercise", "echo no stock; false"], "no stock"),
        (&WAR, &["--jvm-arg", "-XX:+NoSuchOption"], "NoSuchOption"),
        (&["old.war", "--tomcat", TOMCAT], &[], "written for javax.servlet"),
        (&["text.war", "--tomcat", TOMCAT], &[], "text.war"),
        (&["shop.war", "--tomcat", "host"], &[], "not a Tomcat home"),
        (&WAR, &["-Dmistakes=login"], "login; request that page"),
        (&["flat.war", "--tomcat", TOMCAT], &[], "no WEB-INF"),
        (&WAR, &["--baseline", "leaks.toml", "--keep-dump", "leaks.toml"], "would overwrite"),
        (&PLUGIN, &["-Dmistakes=dying-thread"], "shop/Missing"),
        (&PLUGIN, &["-Dmistakes=throw"], "the cart is broken"),
        (&PLUGIN, &["-Dmistakes=hang", "--timeout", "3"], "timed out"),
        (&["plugin.jar", "--entry", "shop.Missing"], &[], "shop.Missing"),
    ];
    for (subject, options, cause) in cases {
        let run = project.redeploy(jdk, subject, options);
        assert!(
            run.code == 2 && run.stdout.is_empty() && run.stderr.contains(cause),
            "{options:?}: {}",
            run.stderr
        );
    }
}

#[test]
#[ignore = "needs Java"]
fn ctrl_c_leaves_nothing_behind() {
    let project = Project::build();
    let run = project.redeploy(&jdks(11)[0], &WAR, &["--exercise", "kill -INT $PPID; sleep 600"]);
    assert!(run.code == 2 && run.stderr.contains("interrupted"), "{}", run.stderr);
}

struct Server(Child);

impl Drop for Server {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

fn jetty(project: &Project, jdk: &Jdk, options: &[&str]) -> Server {
    let jars =
        ["webapp", "servlet", "security", "server", "http", "io", "util", "util-ajax", "xml"]
            .map(|part| format!("/usr/share/java/jetty9-{part}.jar"));
    let path = format!(".:host.jar:/usr/share/java/servlet-api.jar:{}", jars.join(":"));
    succeed(
        jdk.tool("javac")
            .current_dir(project.path())
            .args(["-d", ".", "-cp", &path])
            .arg(fixture("fixtures/JettyServer.java")),
    );
    let mut java = jdk.tool("java");
    java.current_dir(project.path()).args(options).args(["-cp", &path, "JettyServer", "shop"]);
    let mut server = Server(java.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap());
    assert_eq!(
        BufReader::new(server.0.stdout.as_mut().unwrap()).lines().next().unwrap().unwrap(),
        "ready"
    );
    server
}

#[test]
#[ignore = "needs Java"]
fn a_running_jetty_is_tested_through_its_pid() {
    let project = Project::build();
    let deploy = "touch redeploy; while [ -e redeploy ]; do sleep 0.05; done";
    let jdks = jdks(11);
    for jdk in [&jdks[0], &jdks[jdks.len() - 1]] {
        let server = jetty(&project, jdk, &["-Dmistakes=static"]);
        let pid = server.0.id().to_string();
        for cycles in [1, 2] {
            let run = project.redeploy(
                jdk,
                &["--pid", &pid, "--command", deploy],
                &["--cycles", &cycles.to_string()],
            );
            assert_eq!(
                (run.code, leaked(&run.json())),
                (1, vec![("/shop", vec!["static-field"]); cycles])
            );
        }
        let run = project.run(jdk, &["leaks", "--pid", &pid, "--format", "json"]);
        assert!(run.stderr.contains("pause"), "{}", run.stderr);
        assert_eq!(leaked(&run.json()).len(), 3);
        let run =
            project.redeploy(jdk, &["--pid", &pid, "--command", "true"], &["--timeout", "12"]);
        assert!(run.code == 2 && run.stderr.contains("no new class loader"), "{}", run.stderr);

        drop(server);
        let server = jetty(&project, jdk, &["-Dmistakes=static", "-Dfixed=true"]);
        let run = project.redeploy(
            jdk,
            &["--pid", &server.0.id().to_string(), "--command", deploy],
            &["--cycles", "1"],
        );
        assert_eq!((run.code, leaked(&run.json())), (0, vec![]));
    }
}

#[test]
#[ignore = "needs Java"]
fn a_process_that_is_no_jvm_is_left_alone() {
    let mut other = Server(Command::new("sleep").arg("600").spawn().unwrap());
    let run = Project::build().run(&jdks(11)[0], &["leaks", "--pid", &other.0.id().to_string()]);
    assert!(run.code == 2 && run.stderr.contains("JVM"), "{}", run.stderr);
    assert_eq!(other.0.try_wait().unwrap(), None);
}

#[test]
#[ignore = "needs Java"]
fn the_built_in_harness_is_compiled_from_its_source() {
    let jdk = jdks(17).into_iter().find(|jdk| jdk.release == 17).expect("JDK 17");
    let (folder, harness) = (tempfile::tempdir().unwrap(), fixture("../src/jvm/harness"));
    succeed(
        jdk.tool("javac")
            .args(["--release", "8", "-d"])
            .arg(folder.path())
            .arg(harness.join("Harness.java")),
    );
    let bytes = |root: &Path| std::fs::read(root.join("leakpin/Harness.class")).unwrap();
    assert!(bytes(folder.path()) == bytes(&harness), "compile Harness.java as its comment says");
}
