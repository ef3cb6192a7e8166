//! A JVM of our own, run by the small class in `harness/`.

use super::process::{Control, Process};
use super::{JvmError, failed};
use crate::report::Cycle;
use std::ffi::OsString;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{ChildStdin, Command, Stdio};
use std::time::Duration;

const CLASS_FILE: &[u8] = include_bytes!("harness/leakpin/Harness.class");
const REPLY: &str = "leakpin-harness-reply: ";
/// What the user may override. The optimizing compiler holds a loader while it works on one of its
/// methods, and soft references must not go by the clock.
const DEFAULTS: [&str; 3] =
    ["-XX:TieredStopAtLevel=1", "-XX:SoftRefLRUPolicyMSPerMB=1000000", "-XX:-UsePerfData"];
const REQUIRED: [&str; 2] = ["-XX:-DisableExplicitGC", "-XX:-ExplicitGCInvokesConcurrent"];

/// The JVM's counters after a collection.
#[derive(Clone, Default)]
pub struct Measurement {
    pub loaded: usize,
    pub unloaded: usize,
    pub metaspace: u64,
    pub limit: Option<u64>,
    pub loaders: usize,
    /// The generations whose loader exists, if they are known.
    pub survivors: Vec<u32>,
}

impl Measurement {
    pub fn cycle(&self, cycle: u32, before: &Measurement) -> Cycle {
        Cycle {
            cycle,
            loaders: self.loaders,
            classes: self.loaded.saturating_sub(self.unloaded),
            classes_loaded: self.loaded.saturating_sub(before.loaded),
            classes_unloaded: self.unloaded.saturating_sub(before.unloaded),
            hidden_classes: 0,
            metaspace_bytes: self.metaspace,
        }
    }
}

pub struct Harness<'a> {
    pub process: Process,
    /// The first line of what an `Error` printed as it ended a thread.
    pub uncaught_error: Option<String>,
    input: Option<ChildStdin>,
    control: &'a Control,
}

pub struct Launch<'a> {
    pub java: PathBuf,
    /// Private to this run.
    pub folder: &'a Path,
    pub class_path: Vec<PathBuf>,
    pub options: Vec<OsString>,
}

impl<'a> Harness<'a> {
    pub fn start(launch: Launch, control: &'a Control) -> Result<Harness<'a>, JvmError> {
        let (classes, temporary) = (launch.folder.join("harness"), launch.folder.join("temp"));
        std::fs::create_dir_all(classes.join("leakpin"))?;
        std::fs::create_dir_all(&temporary)?;
        std::fs::write(classes.join("leakpin/Harness.class"), CLASS_FILE)?;
        let class_path = std::env::join_paths(launch.class_path.iter().chain([&classes]))
            .map_err(|error| failed(format!("cannot make a class path: {error}")))?;
        let mut command = Command::new(&launch.java);
        command
            .args(DEFAULTS)
            .arg(property("java.io.tmpdir", &temporary))
            .arg(flag("-XX:ErrorFile=", &temporary.join("crash.log")));
        command
            .args(launch.options)
            .args(REQUIRED)
            .arg("-cp")
            .arg(class_path)
            .args(["leakpin.Harness", REPLY])
            .stdin(Stdio::piped());
        let (process, input) = Process::start(command)?;
        Ok(Harness { process, uncaught_error: None, input, control })
    }

    /// `what` names the step for a time-out.
    pub fn ask(&mut self, what: &str, words: &[&str]) -> Result<String, JvmError> {
        if words.iter().any(|word| word.contains(['\t', '\n', '\r'])) {
            return Err(failed("a name or path has a tab or a line break in it"));
        }
        // If the JVM has gone, the wait below says so.
        _ = self.input.as_mut().map(|input| writeln!(input, "{}", words.join("\t")));
        let reply = self.control.wait(what, |pause| self.poll(pause, what));
        let reply = reply.and_then(|reply| match reply.strip_prefix("ok") {
            Some(result) => Ok(result.trim().to_owned()),
            None => Err(failed(format!(
                "{what} failed: {}",
                crate::report::escape(reply.trim_start_matches("failed "))
            ))),
        });
        reply.map_err(|error| self.explain(error))
    }

    /// Takes in the JVM's output, and returns a reply if there is one.
    pub fn poll(&mut self, pause: Duration, what: &str) -> Result<Option<String>, JvmError> {
        let mut reply = None;
        let is_talking = self.process.read(pause, |line| {
            reply = reply.take().or(line.strip_prefix(REPLY).map(Into::into));
            if ends_thread_with_error(line) {
                self.uncaught_error.get_or_insert_with(|| line.into());
            }
        });
        match self.process.status()?.filter(|_| !is_talking) {
            Some(status) => {
                self.process.kill();
                Err(failed(format!("the JVM ended during {what} ({status})")))
            }
            None => Ok(reply),
        }
    }

    /// Adds the JVM's output to a failure.
    pub fn explain(&mut self, error: JvmError) -> JvmError {
        match error {
            JvmError::Failed { cause, .. } => JvmError::Failed {
                cause,
                log: self.process.excerpt(|line| line.starts_with(REPLY)),
            },
            other => other,
        }
    }

    /// The last one gives the app's sleeping threads time to end.
    pub fn collect(&mut self, is_last: bool) -> Result<Measurement, JvmError> {
        let reply =
            self.ask("a collection", if is_last { &["collect", "last"] } else { &["collect"] })?;
        self.process.clear_log();
        match reply.split_whitespace().map(str::parse).collect::<Result<Vec<u64>, _>>().as_deref() {
            Ok(&[loaded, unloaded, metaspace, limit, ref survivors @ ..]) => Ok(Measurement {
                loaded: loaded as usize,
                unloaded: unloaded as usize,
                metaspace,
                limit: Some(limit).filter(|&limit| limit > 0),
                loaders: survivors.len(),
                survivors: survivors.iter().map(|&generation| generation as u32).collect(),
            }),
            _ => Err(failed(format!("the JVM's measurement makes no sense: {reply:?}"))),
        }
    }
}

fn ends_thread_with_error(line: &str) -> bool {
    let thrown =
        line.strip_prefix("Exception in thread \"").and_then(|rest| rest.split_once("\" "));
    thrown
        .and_then(|(_, thrown)| thrown.split(':').next())
        .is_some_and(|class| class.ends_with("Error"))
}

fn flag(start: &str, path: &Path) -> OsString {
    [start.as_ref(), path.as_os_str()].into_iter().collect()
}

pub fn property(name: &str, path: &Path) -> OsString {
    flag(&format!("-D{name}="), path)
}
