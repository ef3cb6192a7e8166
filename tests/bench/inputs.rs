//! Makes the dumps, once.

use crate::{jdk_tool, leakpin, measure, work};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// Each file, with its heap size and the arguments of `Workload.java`.
pub const WORKLOADS: [(&str, &str, &str); 8] = [
    ("server-3m.hprof", "3g", "server 3"),
    ("server-30m.hprof", "3g", "server 30"),
    ("server-30m.hprof.gz", "3g", "server 30"),
    ("deep-10m.hprof", "3g", "deep 10"),
    ("arrays.hprof", "3g", "arrays 2"),
    ("loaders.hprof", "3g", "loaders 2"),
    ("server-15m.hprof", "3g", "server 15"),
    ("server-150m.hprof", "12g", "server 150"),
];

/// Each file, with its JDK and the arguments of that `java`.
pub const EXTREMES: [(&str, u32, &str); 8] = [
    ("jdk8.hprof", 8, "Extremes records 1500000 FILE"),
    ("zgc.hprof", 25, "-XX:+UseZGC Extremes records 1500000 FILE"),
    ("parallel.hprof", 25, "-XX:ActiveProcessorCount=8 Extremes records 1500000 FILE -parallel=8"),
    ("million-entries.hprof", 25, "Extremes entries 1000000 FILE"),
    ("chain-1000.hprof", 25, "Extremes chain 1000 FILE"),
    ("loaders-150k.hprof", 25, "Extremes loaders 150000 FILE"),
    ("virtual-100k.hprof", 25, "Extremes virtual 100000 FILE"),
    ("dense-graph.hprof", 25, "Extremes graph 600000 FILE"),
];

fn home(release: u32) -> String {
    let homes =
        std::env::var_os("LEAKPIN_JDKS").expect("LEAKPIN_JDKS lists the homes of JDK 8 and 25");
    let version = format!("version \"{}{release}", if release == 8 { "1." } else { "" });
    let is_it = |home: &std::path::PathBuf| {
        let banner = std::process::Command::new(home.join("bin/java"))
            .arg("-version")
            .output()
            .unwrap()
            .stderr;
        String::from_utf8_lossy(&banner).contains(&version)
    };
    std::env::split_paths(&homes).find(is_it).expect("JDK 8 and 25").to_str().unwrap().into()
}

/// Makes the dump if it is not there, and reads it into the file cache.
pub fn prepare(file: &str) -> &str {
    let shell = |script: String| _ = measure(1, &["sh", "-ec", &script]);
    if work().join(file).exists() {
    } else if let Some((_, heap, arguments)) = WORKLOADS.iter().find(|it| it.0 == file) {
        let java = jdk_tool("java");
        shell(format!(
            "env -i '{java}' -XX:+UseG1GC -Xmx{heap} '{ROOT}/tests/workloads/Workload.java' {arguments} {file}"
        ));
    } else if let Some((_, release, arguments)) = EXTREMES.iter().find(|it| it.0 == file) {
        let (home, arguments) = (home(*release), arguments.replace("FILE", file));
        shell(format!(
            "'{home}/bin/javac' -d . '{ROOT}/tests/workloads/Extremes.java'; env -i '{home}/bin/java' -Xmx3g {arguments}"
        ));
    } else if file == "one-member.hprof.gz" {
        shell(format!("gzip -1 < {} > {file}", prepare("parallel.hprof")));
    } else {
        let cycles = if file == "tomcat-100.hprof" { "100" } else { "3" };
        let redeploy =
            format!("{} --cycles {cycles} --keep-dump {file}", crate::redeploy::leaking_war());
        leakpin(1, &redeploy.split(' ').collect::<Vec<_>>());
    }
    measure(1, &["cat", file]);
    file
}
