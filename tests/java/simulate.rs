//! The emitted program, run as its user would. The library's own tests compare it with the
//! runtime on every bundled scenario and on random ones.

use crate::support::archives::{class, under, write, zip};
use crate::support::{leaked, leakpin};
use crate::{jdks, succeed};

#[test]
#[ignore = "needs Java"]
fn a_reproducer_over_a_real_war_gives_the_same_pins_in_a_real_dump() {
    for jdk in jdks(8) {
        let folder = tempfile::tempdir().unwrap();
        let library = ("WEB-INF/lib/lib.jar".into(), zip(vec![class("lib.Session", "")]));
        let war =
            zip([under("WEB-INF/classes", vec![class("shop.Cart", "")]), vec![library]].concat());
        let scenario = "schema = 1\n[jvm]\nclasses = ['host.Registry']\n[[app]]\nname = 'shop \\u000a \"*/'\npath = ['my shop.war']\n\
            deploy = ['load all', 'add new shop.Cart to host.Registry.CARTS', 'spawn thread a\\u0022b inheriting context-loader']\n\
            request = ['set thread-local host.Registry.LAST to class lib.Session only in generation 1']";
        write(folder.path(), vec![("my shop.war".into(), war), ("s.toml".into(), scenario.into())]);
        let path = |name| folder.path().join(name).to_str().unwrap().to_owned();
        let arguments = [
            "simulate",
            &path("s.toml"),
            "--java-version",
            &jdk.release.to_string(),
            "--emit-java",
            &path("out"),
            "--format",
            "json",
        ];
        let simulated = leakpin(&arguments).json();

        succeed(jdk.tool("javac").current_dir(path("out")).arg("Main.java"));
        let printed =
            succeed(jdk.tool("java").current_dir(path("out")).args(["Main", "heap.hprof"]));
        assert!(
            printed.contains(r"shop \u000a") && printed.contains("load all => 0 could not"),
            "{printed}"
        );
        let real = leakpin(&["leaks", &path("out/heap.hprof"), "--format", "json"]).json();
        let [ours, theirs] = [&simulated, &real]
            .map(|report| leaked(report).into_iter().map(|loader| loader.1).collect::<Vec<_>>());
        assert_eq!((ours.len(), &ours), (3, &theirs));
    }
}
