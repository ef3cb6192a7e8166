//! What the command-line tests and the Java tests share.

pub mod archives;

use assert_cmd::Command;
use serde_json::Value;
use std::ffi::OsStr;

pub struct Run {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

pub fn command() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_leakpin"));
    command.env_remove("CLICOLOR_FORCE");
    command
}

pub fn finish(command: &mut Command) -> Run {
    let output = command.output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Run {
        code: output.status.code().unwrap(),
        stdout: text(output.stdout),
        stderr: text(output.stderr),
    }
}

pub fn leakpin(arguments: &[&(impl AsRef<OsStr> + ?Sized)]) -> Run {
    finish(command().args(arguments))
}

impl Run {
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout)
            .unwrap_or_else(|error| panic!("{error}: {}", self.stderr))
    }
}

pub fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().unwrap().iter()
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

/// Each leaked loader's name, with the sorted kinds of its pins.
pub fn leaked(report: &Value) -> Vec<(&str, Vec<&str>)> {
    let leaked = items(&report["loaders"]).filter(|loader| loader["verdict"] == "leaked");
    let kinds = |loader| {
        let loader: &Value = loader;
        assert_eq!(loader["complete"], true);
        let mut kinds: Vec<&str> = items(&loader["pins"]).map(|pin| text(&pin["kind"])).collect();
        kinds.sort_unstable();
        (text(&loader["name"]), kinds)
    };
    leaked.map(kinds).collect()
}

/// Every command that reads a dump, in every format.
pub const DUMP_REPORTS: [&str; 24] = [
    "leaks DUMP",
    "leaks DUMP --format json",
    "leaks DUMP --format junit",
    "leaks DUMP --format markdown",
    "leaks DUMP --format html",
    "leaks DUMP --format dot",
    "summary DUMP --waste",
    "summary DUMP --waste --format json",
    "summary DUMP --waste --format html",
    "histogram DUMP",
    "histogram DUMP --format json",
    "histogram DUMP --format csv",
    "histogram DUMP --retained --group-by loader",
    "loaders DUMP",
    "loaders DUMP --duplicates --class java.lang.Thread",
    "loaders DUMP --duplicates --format json",
    "loaders DUMP --format dot",
    "threads DUMP",
    "threads DUMP --format json",
    "inspect DUMP java.lang.Thread",
    "inspect DUMP java.lang.String --format json",
    "diff DUMP DUMP",
    "diff DUMP DUMP --format json",
    "diff DUMP DUMP --format html",
];
