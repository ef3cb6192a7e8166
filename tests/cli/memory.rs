//! A dump that does not fit in memory is refused, with the amount, and never aborts the process.

use crate::scratch;
use crate::support::{Run, finish, leakpin, text};
use tempfile::TempDir;

fn within(mebibytes: u64, command: &str, dump: &str) -> Run {
    let script = format!("ulimit -d {} && exec \"$0\" \"$@\" --threads=2", mebibytes << 10);
    let arguments = ["-c", &script, env!("CARGO_BIN_EXE_leakpin"), command, dump];
    finish(assert_cmd::Command::new("sh").args(arguments))
}

fn simulated(scenario: &str, cycles: &str) -> (TempDir, String) {
    let (folder, file) = scratch("heap.toml", format!("schema = 1\n{scenario}"));
    let dump = format!("{file}.hprof");
    assert_eq!(leakpin(&["simulate", &file, "--cycles", cycles, "--dump", &dump]).code, 0);
    (folder, dump)
}

/// Raises the limit until the command passes.
fn sweep(command: &str, (_folder, dump): (TempDir, String)) {
    let mut named = Vec::new();
    for limit in std::iter::successors(Some(48), |limit| Some(limit * 5 / 4)).take(14) {
        let run = within(limit, command, &dump);
        if run.code == 0 {
            assert_eq!(run.stdout, leakpin(&[command, &dump]).stdout);
            // The last refusal knew the most, and was near the truth.
            let last = *named.last().expect("the heap is too small to be refused");
            return assert!((limit / 2..limit * 3 / 2).contains(&last), "{named:?}, {limit}");
        }
        let amount = run.stderr.split_once("needs about ").and_then(|it| it.1.split_once('.'));
        let amount = amount.unwrap_or_else(|| panic!("{limit} MiB: {}", run.stderr)).0;
        assert_eq!((run.code, &*run.stdout), (2, ""));
        named.push(amount.parse::<u64>().unwrap());
    }
    panic!("still refused: {named:?}");
}

const APP: &str = "[[app]]\nname = 'shop'\nclasses = ['shop.Listener']\n";
const HOST: &str = "[jvm]\nclasses = ['host.Registry']\n";
const ADD: &str = "['add new shop.Listener to host.Registry.LISTENERS']";

#[test]
fn many_classes() {
    sweep(
        "leaks",
        simulated(&format!("{HOST}{APP}generated_classes = 500\ndeploy = {ADD}"), "300"),
    );
}

#[test]
fn many_leaked_loaders() {
    sweep("summary", simulated(&format!("{HOST}{APP}deploy = {ADD}"), "40000"));
}

#[test]
fn many_ways_into_a_few_loaders() {
    sweep(
        "leaks",
        simulated(&format!("{HOST}[container]\nrequests = 10000\n{APP}request = {ADD}"), "70"),
    );
}

#[test]
fn one_long_chain() {
    let (folder, dump) = simulated(&format!("{HOST}{APP}deploy = {ADD}"), "1");
    let class = leakpin(&["inspect", &dump, "java.lang.Object[]", "--format", "json"]).json();
    let class = u64::from_str_radix(&text(&class["object"]["id"])[2..], 16).unwrap();
    let id = |link: u64| ((1 << 40) + 24 * link).to_be_bytes();
    // A root, and then arrays of one element, each holding the next.
    let mut chain = [&[0xFF][..], &id(0)].concat();
    for link in 0..2_200_000 {
        let lengths = [0, 0, 0, 0, 0, 0, 0, 1];
        chain.push(0x22);
        chain.extend([id(link), lengths, class.to_be_bytes(), id(link + 1)].as_flattened());
    }
    let header = [&[0x1C, 0, 0, 0, 0][..], &(chain.len() as u32).to_be_bytes()].concat();
    let bytes = std::fs::read(&dump).unwrap();
    let (heap, end) = bytes.split_at(bytes.len() - header.len());
    std::fs::write(&dump, [heap, &header, &chain, end].concat()).unwrap();
    sweep("summary", (folder, dump));
}
