//! The commands that read heap dumps.

use crate::inputs::{EXTREMES, WORKLOADS, prepare};
use crate::{Cost, leakpin, measure, row};
use leakpin::{
    Diff, DumpFile, Heap, Histogram, HistogramOptions, Inspection, LeakOptions, LeakReport,
    LoaderQuery, LoaderTree, Snapshot, Summary, ThreadReport,
};

const SMALL: &str = "tomcat.hprof";
const LARGE: &str = "server-30m.hprof";

/// The tools take turns, so that a slow spell of the machine falls on both.
fn beside_analyzer(file: &str, rounds: usize) {
    let peer = format!("hprof-analyzer {file} peer.json --detail minimal --hist-root-path-top 0");
    prepare(file);
    let round = |_| {
        let [leaks, summary] = ["leaks", "summary"].map(|command| leakpin(3, &[command, file]));
        (leaks, summary, measure(1, &peer.split(' ').collect::<Vec<_>>()))
    };
    let (leaks, summary, peer): (Vec<_>, Vec<_>, Vec<_>) = (0..rounds).map(round).collect();
    for (command, costs) in [("leaks", leaks), ("summary", summary)] {
        let peer = Some(("hprof-analyzer", Cost::typical(peer.clone())));
        row(&format!("`{command} {file}`"), Cost::typical(costs), peer);
    }
}

pub fn targets() {
    [SMALL]
        .into_iter()
        .chain(WORKLOADS[..6].iter().map(|it| it.0))
        .for_each(|file| beside_analyzer(file, 3));
    prepare(LARGE);
    let round = |_| (leakpin(1, &["histogram", LARGE]), measure(1, &["hprof-slurp", LARGE]));
    let (ours, peer) = (0..9).map(round).collect();
    let peer = Some(("hprof-slurp", Cost::typical(peer)));
    row(&format!("`histogram {LARGE}`"), Cost::typical(ours), peer);
}

pub fn extremes() {
    let files = EXTREMES.iter().map(|it| it.0).chain(["one-member.hprof.gz", "tomcat-100.hprof"]);
    files.for_each(|file| beside_analyzer(file, 1));
}

pub fn scale() {
    for file in ["server-15m.hprof", "server-150m.hprof"] {
        for command in ["histogram", "leaks", "summary"] {
            row(&format!("`{command} {file}`"), leakpin(3, &[command, prepare(file)]), None);
        }
    }
}

pub fn commands() {
    let reports = [
        ("leaks DUMP", &["text", "json", "junit", "markdown", "html", "dot"][..]),
        ("leaks DUMP --threads 1", &["text"]),
        ("summary DUMP", &["text", "json", "html"]),
        ("summary DUMP --waste", &["text"]),
        ("histogram DUMP", &["text", "json", "csv"]),
        ("histogram DUMP --retained", &["text"]),
        ("loaders DUMP --duplicates", &["text", "json", "dot"]),
        ("threads DUMP", &["text", "json"]),
        ("inspect DUMP java.lang.String", &["text", "json"]),
        ("diff DUMP DUMP", &["text", "json", "html"]),
    ];
    // A format's cost follows the number of loaders, and the analysis's the number of objects.
    for (file, runs, most_formats) in
        [(SMALL, 5, usize::MAX), ("loaders.hprof", 1, usize::MAX), (LARGE, 1, 1)]
    {
        prepare(file);
        for (command, formats) in reports {
            for format in formats.iter().take(most_formats) {
                let line = format!("{} --format {format}", command.replace("DUMP", file));
                row(
                    &format!("`{line}`"),
                    leakpin(runs, &line.split(' ').collect::<Vec<_>>()),
                    None,
                );
            }
        }
    }
}

const CALLS: [&str; 8] = [
    "Heap",
    "LeakReport",
    "Summary",
    "Histogram",
    "LoaderTree",
    "ThreadReport",
    "Inspection",
    "Diff",
];

/// Each call has a process of its own, for its peak memory.
pub fn library() {
    let own = std::env::current_exe().unwrap();
    for (file, runs) in [(SMALL, 5), (LARGE, 1)] {
        for call in CALLS {
            let cost = measure(runs, &[own.to_str().unwrap(), "--call", call, prepare(file)]);
            row(&format!("`{call}` of `{file}`"), cost, None);
        }
    }
}

pub fn call(name: &str, file: &str) {
    let (heap, options) = (|| Heap::open(file).unwrap(), &LeakOptions::default());
    let snapshot = || Snapshot::new(&heap(), options).unwrap();
    match name {
        "Heap" => drop(heap()),
        "LeakReport" => drop(LeakReport::new(&heap(), options).unwrap()),
        "Summary" => drop(Summary::new(&heap(), options, false).unwrap()),
        "Histogram" => {
            drop(Histogram::new(&DumpFile::new(file), &HistogramOptions::default()).unwrap())
        }
        "LoaderTree" => drop(LoaderTree::new(&heap(), options, &LoaderQuery::default()).unwrap()),
        "ThreadReport" => drop(ThreadReport::new(&heap(), options).unwrap()),
        "Inspection" => drop(Inspection::new(&heap(), options, "java.lang.String").unwrap()),
        _ => drop(Diff::new(&snapshot(), snapshot())),
    }
}
