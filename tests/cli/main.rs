//! The `leakpin` binary on the sample dumps. Needs no Java.

mod classpath;
mod contents;
mod damage;
mod docs;
mod gate;
mod inputs;
mod leaks;
#[cfg(target_os = "linux")]
mod memory;
mod output;
mod simulate;
#[path = "../support/mod.rs"]
mod support;

use std::io::Read;

const TOMCAT: &str = "sample-dumps/tomcat-redeploy.hprof.gz";
const JETTY: &str = "sample-dumps/jetty-jdk8.hprof.gz";
const CLEAN: &str = "sample-dumps/two-live-apps.hprof.gz";
const SOFT: &str = "sample-dumps/soft-cache-zgc.hprof.gz";
const CLASS_VALUE: &str = "sample-dumps/class-value.hprof.gz";

fn inflated(sample: &str) -> Vec<u8> {
    let mut bytes = Vec::new();
    flate2::read::GzDecoder::new(std::fs::File::open(sample).unwrap())
        .read_to_end(&mut bytes)
        .unwrap();
    bytes
}

/// A file in a folder of its own, removed with the first value.
fn scratch(name: &str, contents: impl AsRef<[u8]>) -> (tempfile::TempDir, String) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join(name);
    std::fs::write(&path, contents).unwrap();
    (folder, path.to_str().unwrap().to_owned())
}

/// A sample with every occurrence of some text replaced by text of the same length.
fn edited(sample: &str, from: &str, to: &str) -> Vec<u8> {
    replaced(inflated(sample), from, to)
}

fn replaced(mut bytes: Vec<u8>, from: &str, to: &str) -> Vec<u8> {
    let places: Vec<usize> = memchr::memmem::find_iter(&bytes, from).collect();
    assert!(!places.is_empty());
    places.into_iter().for_each(|at| bytes[at..at + from.len()].copy_from_slice(to.as_bytes()));
    bytes
}
