//! The built-in runtime.

use crate::{jdk_tool, leakpin, measure, row, work};

const JARS: usize = 300;

pub fn simulate() {
    for (name, undeploy) in [("clean", "'remove from host.Registry.LISTENERS'"), ("leaking", "")] {
        let scenario = format!(
            "schema = 1\n[jvm]\nclasses = ['host.Registry']\n[[app]]\nname = 'shop'\nclasses = ['shop.Listener']\ngenerated_classes = 498\n\
             deploy = ['add new shop.Listener to host.Registry.LISTENERS']\nundeploy = [{undeploy}]"
        );
        std::fs::write(work().join("app.toml"), scenario).unwrap();
        _ = std::fs::remove_dir_all(work().join("emitted"));
        leakpin(1, &["simulate", "app.toml", "--cycles", "1000", "--emit-java", "emitted"]);
        measure(1, &[&jdk_tool("javac"), "emitted/Main.java"]);
        let java = measure(1, &["env", "-C", "emitted", &jdk_tool("java"), "Main"]);
        row(
            &format!("500 classes, {name}, 1,000 cycles"),
            leakpin(3, &["simulate", "app.toml", "--cycles", "1000"]),
            Some(("its emitted Java", java)),
        );
        row(
            "The same, 10,000 cycles",
            leakpin(1, &["simulate", "app.toml", "--cycles", "10000"]),
            None,
        );
    }
}

/// The machine's own JARs, each once as far as they go.
pub fn classpath() {
    let installed =
        std::fs::read_dir("/usr/share/java").unwrap().map(|entry| entry.unwrap().path());
    let mut installed: Vec<_> = installed
        .filter(|path| !path.is_symlink() && path.extension().is_some_and(|ending| ending == "jar"))
        .collect();
    installed.sort();
    std::fs::create_dir_all(work().join("jars")).unwrap();
    for (number, jar) in installed.iter().cycle().take(JARS).enumerate() {
        std::fs::copy(jar, work().join(format!("jars/{number}.jar"))).unwrap();
    }
    let unzip = measure(3, &["sh", "-c", "for jar in jars/*.jar; do unzip -l $jar; done"]);
    row(
        &format!("{JARS} JARs"),
        leakpin(5, &["classpath", "--", "-cp", "jars/*"]),
        Some(("`unzip -l` on each", unzip)),
    );
}
