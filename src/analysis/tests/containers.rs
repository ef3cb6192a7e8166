//! Containers that the corpus cannot run, with their fields as their sources declare them.

use super::Jvm;
use crate::analysis::Verdict::{self, Leaked, Live};
use crate::heap::builder::{Id, Value};

/// A loader of that class, which the host holds.
fn deploy(jvm: &mut Jvm, class: &str, fields: &str, values: &[(&str, Value)]) -> Id {
    let class = jvm.heap.boot_class_with(class, "java.net.URLClassLoader", fields);
    let loader = jvm.heap.url_loader(class, None, Some(jvm.host), &[]);
    values.iter().for_each(|&(field, value)| jvm.heap.set(loader, field, value));
    jvm.class(loader, "shop.App", "");
    jvm.hold(&format!("LOADER{}", loader.0), loader);
    loader
}

fn check(jvm: &Jvm, expected: &[(&str, u32, Verdict)]) {
    let loaders = jvm.analyse();
    let found: Vec<_> =
        loaders.iter().map(|loader| (&*loader.name, loader.generation, loader.verdict)).collect();
    assert_eq!(found, expected);
}

#[test]
fn quarkus_is_read_by_its_status_or_its_older_flag() {
    for (fields, field, closed, open) in
        [("name status:B", "status", -1, 1), ("name closed:Z", "closed", 1, 0)]
    {
        let mut jvm = Jvm::new();
        for (restart, state) in [(0, closed), (1, open), (2, open)] {
            let name =
                jvm.heap.string(&format!("Quarkus Runtime ClassLoader: DEV restart no:{restart}"));
            let class = "io.quarkus.bootstrap.classloading.QuarkusClassLoader";
            deploy(&mut jvm, class, fields, &[("name", name.into()), (field, state.into())]);
        }
        let name = "Quarkus Runtime ClassLoader: DEV";
        check(&jvm, &[(name, 1, Leaked), (name, 2, Live), (name, 3, Live)]);
    }
}

#[test]
fn only_the_newest_devtools_loader_is_live() {
    let mut jvm = Jvm::new();
    let main_class = jvm.heap.string("shop.Main");
    jvm.object(
        jvm.host,
        "org.springframework.boot.devtools.restart.Restarter",
        &[("mainClassName", main_class.into())],
    );
    for _ in 0..3 {
        deploy(
            &mut jvm,
            "org.springframework.boot.devtools.restart.classloader.RestartClassLoader",
            "",
            &[],
        );
    }
    check(&jvm, &[("shop.Main", 1, Leaked), ("shop.Main", 2, Leaked), ("shop.Main", 3, Live)]);
}

#[test]
fn flink_jobs_of_one_jar_are_live_until_closed() {
    let mut jvm = Jvm::new();
    let jobs = [(); 3]
        .map(|()| deploy(&mut jvm, "org.apache.flink.util.FlinkUserCodeClassLoader", "", &[]));
    jvm.heap.close(jobs[0]);
    check(&jvm, &[("shop.App", 1, Leaked), ("shop.App", 2, Live), ("shop.App", 3, Live)]);
}

#[test]
fn jetty_12_is_read_through_its_core_handler() {
    let mut jvm = Jvm::new();
    let path = jvm.heap.string("/shop");
    let core = jvm.object(
        jvm.host,
        "ContextHandler",
        &[("_contextPath", path.into()), ("_classLoader", Value::Null)],
    );
    let context = jvm.object(jvm.host, "WebAppContext", &[("_coreContextHandler", core.into())]);
    for _ in 0..2 {
        let loader = deploy(
            &mut jvm,
            "org.eclipse.jetty.ee9.webapp.WebAppClassLoader",
            "_context",
            &[("_context", context.into())],
        );
        jvm.heap.set(core, "_classLoader", loader);
    }
    check(&jvm, &[("/shop", 1, Leaked), ("/shop", 2, Live)]);
}

#[test]
fn tomcat_7_is_read_by_its_started_flag() {
    let mut jvm = Jvm::new();
    for started in [0, 1] {
        let name = jvm.heap.string("/shop");
        let values = [("started", started.into()), ("contextName", name.into())];
        deploy(
            &mut jvm,
            "org.apache.catalina.loader.WebappClassLoader",
            "started:Z contextName",
            &values,
        );
    }
    check(&jvm, &[("/shop", 1, Leaked), ("/shop", 2, Live)]);
}

#[test]
fn script_loaders_of_one_class_name_are_not_generations() {
    let mut jvm = Jvm::new();
    (0..3).for_each(|_| _ = deploy(&mut jvm, "org.codehaus.janino.ByteArrayClassLoader", "", &[]));
    check(&jvm, &[]);
}

#[test]
fn a_reflection_accessor_is_part_of_the_loader_that_it_serves() {
    let mut jvm = Jvm::new();
    let stale = jvm.stale_loader("shop");
    let accessor =
        deploy(&mut jvm, "sun.reflect.DelegatingClassLoader", "", &[("parent", stale.into())]);
    assert_eq!(jvm.analyse()[0].folded_loaders, 1);
    assert_eq!(jvm.paths(), [format!("static host.Server.LOADER{}*", accessor.0)]);
}
