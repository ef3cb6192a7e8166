//! Damaged dumps, through every command: no crash, no hang, and never a pass.

use crate::support::{DUMP_REPORTS, Run, finish, leaked, leakpin};
use crate::{CLASS_VALUE, CLEAN, JETTY, TOMCAT, inflated, scratch};
use itertools::Itertools;
use leakpin::{Heap, LeakOptions, LeakReport, Stage};
use rayon::prelude::*;
use std::ops::Range;
use std::time::Duration;

const SEGMENT: u8 = 0x1C;

/// Runs with at most 1 GiB and 30 seconds. A signal or a timeout fails the test.
fn capped(arguments: &str, dump: &str) -> Run {
    let mut command =
        assert_cmd::Command::new(if cfg!(unix) { "sh" } else { env!("CARGO_BIN_EXE_leakpin") });
    if cfg!(unix) {
        command.args([
            "-c",
            "ulimit -d 1048576 && exec \"$0\" \"$@\"",
            env!("CARGO_BIN_EXE_leakpin"),
        ]);
    }
    let arguments = arguments.split(' ').map(|word| if word == "DUMP" { dump } else { word });
    let run = finish(command.args(arguments).arg("--threads=2").timeout(Duration::from_secs(30)));
    assert!(run.code <= 3 && !run.stderr.contains("panicked"), "{}", run.stderr);
    run
}

/// The tag and the extent of each top-level record.
fn records(hprof: &[u8]) -> Vec<(u8, Range<usize>)> {
    let record = |at: usize| {
        let len = u32::from_be_bytes(hprof.get(at + 5..at + 9)?.try_into().unwrap());
        Some((hprof[at], at..at + 9 + len as usize))
    };
    std::iter::successors(record(31), |last| record(last.1.end)).collect()
}

fn segments(hprof: &[u8]) -> Vec<Range<usize>> {
    records(hprof).into_iter().filter(|record| record.0 == SEGMENT).map(|record| record.1).collect()
}

fn patched(hprof: &[u8], at: usize, bytes: &[u8]) -> Vec<u8> {
    let mut copy = hprof.to_vec();
    copy[at..at + bytes.len()].copy_from_slice(bytes);
    copy
}

/// Each way to break the structure of a dump that would otherwise pass.
fn broken() -> Vec<(&'static str, Vec<u8>)> {
    let (hprof, gzip) = (inflated(CLEAN), std::fs::read(CLEAN).unwrap());
    let (segments, huge) = (segments(&hprof), [0xff; 4]);
    let (first, second) = (segments[0].start, segments[1].start);
    let class_id = &hprof[first + 10..first + 18];
    assert_eq!(hprof[first + 9], 0x20, "a class dump comes first");
    vec![
        ("empty", Vec::new()),
        ("text", b"Exception in thread \"main\" java.lang.OutOfMemoryError\n".to_vec()),
        ("cut in the header", hprof[..20].to_vec()),
        ("cut after the header", hprof[..31].to_vec()),
        ("cut in the names", hprof[..first / 2].to_vec()),
        ("cut before the heap", hprof[..first].to_vec()),
        ("cut between segments", hprof[..second].to_vec()),
        ("cut in a segment", hprof[..second + 5000].to_vec()),
        ("cut before the end record", hprof[..hprof.len() - 9].to_vec()),
        ("cut by a byte", hprof[..hprof.len() - 1].to_vec()),
        ("cut in gzip's header", gzip[..5].to_vec()),
        ("cut in gzip", gzip[..gzip.len() * 2 / 3].to_vec()),
        ("cut in gzip's trailer", gzip[..gzip.len() - 3].to_vec()),
        ("flipped in gzip", patched(&gzip, gzip.len() * 2 / 3, &[!gzip[gzip.len() * 2 / 3]])),
        ("a huge name", patched(&hprof, 36, &huge)),
        ("a huge segment", patched(&hprof, second + 5, &huge)),
        ("a huge id size", patched(&hprof, 19, &huge)),
        ("the wrong id size", patched(&hprof, 22, &[4])),
        ("an unknown record", patched(&hprof, second, &[0x77])),
        ("an unknown heap record", patched(&hprof, second + 9, &[0x77])),
        ("no classes", [&hprof[..first], &hprof[second..]].concat()),
        ("a repeated segment", [&hprof[..segments[1].end], &hprof[second..]].concat()),
        ("a superclass cycle", patched(&hprof, first + 22, class_id)),
        ("a block of zeros", patched(&hprof, second + 4096, &[0; 4096])),
        (
            "copied as text",
            hprof
                .iter()
                .flat_map(|&byte| (byte == b'\n').then_some(b'\r').into_iter().chain([byte]))
                .collect(),
        ),
    ]
}

#[test]
fn no_command_takes_a_broken_dump_for_whole() {
    let checks = [
        "leaks DUMP --check",
        &format!("diff {CLEAN} DUMP --max-growth 1g"),
        "simulate --from-dump DUMP",
    ];
    broken().into_par_iter().enumerate().for_each(|(case, (name, bytes))| {
        let (_folder, dump) = scratch("heap.hprof", bytes);
        // Each input meets every command, and the formats take turns.
        let by_command = DUMP_REPORTS.chunk_by(|a, b| a[..4] == b[..4]);
        for arguments in by_command.map(|formats| formats[case % formats.len()]).chain(checks) {
            let run = capped(arguments, &dump);
            assert!(
                run.code >= 2 && !run.stderr.is_empty(),
                "{name}: {arguments} gave {}",
                run.code
            );
            assert!(run.code == 2 || run.stderr.contains("(byte 0x"), "{name}: {}", run.stderr);
            assert!(!run.stdout.contains("No class loader has leaked"), "{name}: {arguments}");
        }
    });
}

#[test]
fn flipped_bytes_crash_no_command() {
    let rounds = std::env::var("LEAKPIN_FLIPS").map_or(96, |rounds| rounds.parse().unwrap());
    let samples = [CLASS_VALUE, JETTY].map(inflated);
    (0..rounds).into_par_iter().for_each(|seed: usize| {
        let mut random = fastrand::Rng::with_seed(seed as u64);
        let mut hprof = samples[random.usize(..2)].clone();
        let heap = segments(&hprof)[0].start..hprof.len() - 8;
        for _ in 0..1 << random.u32(0..12) {
            let (to, from) = (random.usize(heap.clone()), random.usize(heap.clone()));
            // Putting one address in the place of another keeps the structure, and tangles the graph.
            let addresses = [to, from].map(|at| {
                (at..heap.end).find(|&at| hprof[at..at + 4] == [0; 4] && hprof[at + 4] >= 0xf0)
            });
            match addresses {
                [Some(to), Some(from)] if !seed.is_multiple_of(5) && hprof[to - 1] != 0x21 => {
                    hprof.copy_within(from..from + 8, to)
                }
                _ if seed.is_multiple_of(5) => hprof[to] ^= 1 << random.u32(..8),
                _ => {}
            }
        }
        let (_folder, dump) = scratch("heap.hprof", hprof);
        capped(DUMP_REPORTS[seed % DUMP_REPORTS.len()], &dump);
    });
}

#[test]
fn a_file_that_shrinks_while_it_is_read_is_an_error() {
    let hprof = inflated(TOMCAT);
    for is_late in [false, true] {
        let (_folder, path) = scratch("heap.hprof", &hprof);
        let shrink = |stage: Stage| {
            if stage != Stage::Opening && (stage == Stage::Linking) == is_late {
                std::fs::File::options().write(true).open(&path).unwrap().set_len(100_000).unwrap();
            }
        };
        let heap = Heap::open_with_progress(path.as_ref(), &shrink);
        let report = heap
            .map_err(Into::into)
            .and_then(|heap| LeakReport::new(&heap, &LeakOptions::default()));
        assert!(report.unwrap_err().to_string().contains("changed while it was read"));
    }
}

#[test]
fn what_a_killed_jvm_leaves_still_names_the_stale_loaders() {
    let stale = |dump: &str| {
        let run = leakpin(&["leaks", dump, "--check", "--format", "json"]);
        assert_eq!(run.code, 3);
        ["leaked", "unknown"]
            .map(|verdict| run.json()["totals"][verdict].as_u64().unwrap())
            .iter()
            .sum::<u64>()
    };
    // JDK 8 has not filled in the length of its one segment.
    let old = inflated(JETTY);
    let segment = segments(&old).into_iter().exactly_one().unwrap();
    assert_eq!(
        stale(
            &scratch(
                "heap.hprof",
                &patched(&old, segment.start + 5, &[0; 4])[..segment.end - 30_000]
            )
            .1
        ),
        2
    );
    // JDK 25 has the heap in files beside the main one.
    let new = inflated(TOMCAT);
    let parts = segments(&new);
    let (_folder, main) = scratch("heap.hprof", &new[..parts[0].start]);
    assert!(leakpin(&["leaks", &main]).stderr.contains("FILE.p0"));
    std::fs::write(format!("{main}.p0"), &new[parts[0].start..parts[2].start]).unwrap();
    std::fs::write(format!("{main}.p1"), &new[parts[2].start..new.len() - 9]).unwrap();
    assert_eq!(stale(&main), 2);
    // Its main file ends wherever its last full buffer did.
    std::fs::write(&main, &new[..parts[0].start - 5]).unwrap();
    assert_eq!(stale(&main), 2);
    std::fs::write(&main, &new[..1 << 20]).unwrap();
    let nameless = leakpin(&["histogram", &main]);
    assert!(
        nameless.stdout.contains("145,787 objects") && nameless.stderr.contains("classes' names"),
        "{}",
        nameless.stdout
    );
    assert!(leakpin(&["leaks", &format!("{main}.p0")]).stderr.contains("without the .p0"));
}

/// Zeroes the arrays of bytes and characters, as tools that redact dumps do.
fn redacted(sample: &str) -> Vec<u8> {
    let mut hprof = inflated(sample);
    let mut at = segments(&hprof)[0].start;
    while at + 18 < hprof.len() {
        let len = u32::from_be_bytes(hprof[at + 13..at + 17].try_into().unwrap()) as usize;
        let is_array =
            hprof[at..at + 4] == [0x23, 0, 0, 0] && hprof[at + 9..at + 13] == [0, 0, 0, 1];
        let bytes = match hprof[at + 17] {
            5 if is_array => 2 * len,
            8 if is_array => len,
            _ => 0,
        };
        hprof[at + 18..][..bytes].fill(0);
        at += 1 + bytes;
    }
    hprof
}

#[test]
fn a_redacted_dump_gives_the_same_pins() {
    let kinds = |dump: &str| {
        leaked(&leakpin(&["leaks", dump, "--format", "json"]).json())
            .into_iter()
            .map(|it| it.1.join(" "))
            .collect_vec()
    };
    for sample in [TOMCAT, JETTY, CLASS_VALUE] {
        let (_folder, dump) = scratch("heap.hprof", redacted(sample));
        assert_eq!(kinds(&dump), kinds(sample));
        assert!(leakpin(&["leaks", &dump]).stdout.contains("blanked"));
        assert!(
            leakpin(&["summary", &dump, "--waste"]).stdout.contains("Duplicate strings waste 0 B")
        );
    }
    let (_folder, dump) = scratch("heap.hprof", redacted(CLEAN));
    assert_eq!(leakpin(&["leaks", &dump, "--check"]).code, 0);
}
