//! The commands that read heap dumps.

use crate::{Cost, jdk_tool, leakpin, measure, row, work};

/// Each workload's file, and the arguments that make it.
const WORKLOADS: [(&str, &str, &str); 6] = [
    ("server-3m.hprof", "server", "3"),
    ("server-30m.hprof", "server", "30"),
    ("server-30m.hprof.gz", "server", "30"),
    ("deep-10m.hprof", "deep", "10"),
    ("arrays.hprof", "arrays", "2"),
    ("loaders.hprof", "loaders", "2"),
];

/// Makes the dump if it is not there, and reads it into the file cache.
fn prepare(file: &str) -> &str {
    let (_, shape, millions) = WORKLOADS.into_iter().find(|workload| workload.0 == file).unwrap();
    if !work().join(file).exists() {
        let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/workloads/Workload.java");
        measure(
            1,
            &[
                "env",
                "-i",
                &jdk_tool("java"),
                "-XX:+UseG1GC",
                "-Xmx3g",
                source,
                shape,
                millions,
                file,
            ],
        );
    }
    measure(1, &["cat", file]);
    file
}

fn analyzer(file: &str) -> Option<(&str, Cost)> {
    Some((
        "hprof-analyzer",
        measure(
            1,
            &[
                "hprof-analyzer",
                file,
                "peer.json",
                "--detail",
                "minimal",
                "--hist-root-path-top",
                "0",
            ],
        ),
    ))
}

pub fn leaks() {
    for (file, ..) in WORKLOADS {
        row(&format!("`{file}`"), leakpin(5, &["leaks", prepare(file)]), analyzer(file));
    }
}
