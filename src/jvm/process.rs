//! Child processes and temporary folders that cannot outlive the run, and waits that end on a
//! time-out or on Ctrl-C.

use super::{JvmError, failed};
use crate::platform;
use itertools::Itertools;
use std::collections::VecDeque;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;
use std::process::{Child, ChildStdin, Command, ExitStatus, Stdio};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};
use tempfile::TempDir;

/// How soon a wait notices a cancellation or an exit.
const POLL: Duration = Duration::from_millis(10);
const LONGEST_LINE: u64 = 2000;
const KEPT_LINES: usize = 2000;
const SHOWN_LINES: usize = 25;

/// Lets another thread stop a run, and tells the user how it goes.
pub struct Control {
    is_cancelled: AtomicBool,
    report: Box<dyn Fn(&str) + Send + Sync>,
    /// The longest that any one step may take.
    pub timeout: Duration,
}

impl Control {
    /// `report` gets a line for each step. The time-out starts at five minutes.
    pub fn new(report: impl Fn(&str) + Send + Sync + 'static) -> Control {
        Control {
            is_cancelled: AtomicBool::new(false),
            report: Box::new(report),
            timeout: Duration::from_secs(300),
        }
    }

    /// Makes the run clean up and return [`JvmError::Cancelled`]. Returns whether it was called before.
    pub fn cancel(&self) -> bool {
        self.is_cancelled.swap(true, Relaxed)
    }

    pub(super) fn say(&self, text: &str) {
        (self.report)(text);
    }

    pub(super) fn check(&self) -> Result<(), JvmError> {
        if self.is_cancelled.load(Relaxed) { Err(JvmError::Cancelled) } else { Ok(()) }
    }

    /// Calls `poll`, which should block for at most the time given, until it has a result.
    pub(super) fn wait<T>(
        &self,
        what: &str,
        mut poll: impl FnMut(Duration) -> Result<Option<T>, JvmError>,
    ) -> Result<T, JvmError> {
        let started = Instant::now();
        loop {
            self.check()?;
            match poll(POLL)? {
                Some(result) => return Ok(result),
                None if started.elapsed() < self.timeout => {}
                None => {
                    return Err(failed(format!(
                        "timed out: {what} took more than {} s; --timeout sets the limit",
                        self.timeout.as_secs()
                    )));
                }
            }
        }
    }
}

/// Only its user can enter it.
pub fn private_folder(parent: &Path) -> io::Result<TempDir> {
    let mut builder = tempfile::Builder::new();
    platform::make_private(builder.prefix("leakpin-"));
    builder.tempdir_in(parent)
}

/// A process whose output is gathered. Dropping it ends it, unless it has been seen to end.
pub struct Process {
    child: Child,
    has_ended: bool,
    lines: Receiver<String>,
    log: VecDeque<String>,
}

impl Process {
    pub fn start(mut command: Command) -> Result<(Process, Option<ChildStdin>), JvmError> {
        let (reader, writer) = io::pipe()?;
        platform::isolate(command.stdout(writer.try_clone()?).stderr(writer));
        let mut child = command.spawn().map_err(|error| {
            failed(format!("cannot start {}: {error}", command.get_program().display()))
        })?;
        let (sender, lines) = mpsc::sync_channel(KEPT_LINES);
        std::thread::spawn(move || {
            let (mut reader, mut line) = (BufReader::new(reader), Vec::new());
            // It reads on when nobody listens, so that a server that a script left running can still log.
            while reader
                .by_ref()
                .take(LONGEST_LINE)
                .read_until(b'\n', &mut line)
                .is_ok_and(|count| count > 0)
            {
                _ = sender.send(String::from_utf8_lossy(&line).trim_end().to_owned());
                line.clear();
            }
        });
        let input = child.stdin.take();
        Ok((Process { child, has_ended: false, lines, log: VecDeque::new() }, input))
    }

    /// Runs a command to its end, and returns what it printed. `meanwhile` is called as it waits.
    pub fn run(
        mut command: Command,
        what: &str,
        control: &Control,
        mut meanwhile: impl FnMut(),
    ) -> Result<(ExitStatus, String), JvmError> {
        command.stdin(Stdio::null());
        let (mut process, _) = Process::start(command)?;
        let mut printed = String::new();
        let status = control.wait(what, |pause| {
            meanwhile();
            process.read(pause, |line| printed.extend([line, "\n"]));
            process.status()
        })?;
        // What it printed last may still be on its way.
        while process.read(5 * POLL, |line| printed.extend([line, "\n"]))
            && control.check().is_ok()
            && printed.len() < 1 << 28
        {}
        Ok((status, printed))
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    /// Ends it and all that it started. Once it has ended, its number is safe to use only at once.
    pub fn kill(&mut self) {
        platform::kill_tree(&mut self.child);
    }

    pub fn status(&mut self) -> Result<Option<ExitStatus>, JvmError> {
        let status = self.child.try_wait()?;
        self.has_ended = status.is_some();
        Ok(status)
    }

    /// Hands over the lines that come within `pause`. Returns whether there were any.
    pub fn read(&mut self, pause: Duration, mut see: impl FnMut(&str)) -> bool {
        let first = match self.lines.recv_timeout(pause) {
            Ok(line) => line,
            Err(RecvTimeoutError::Timeout) => return false,
            Err(RecvTimeoutError::Disconnected) => {
                std::thread::sleep(pause.min(Duration::from_millis(1)));
                return false;
            }
        };
        for line in std::iter::once(first).chain(self.lines.try_iter().take(KEPT_LINES)) {
            see(&line);
            self.log.truncate(KEPT_LINES);
            self.log.push_front(line);
        }
        true
    }

    /// Forgets the output so far, which cannot explain a later failure.
    pub fn clear_log(&mut self) {
        self.log.clear();
    }

    /// The errors in the output, with the first frames of each, or else its end.
    pub fn excerpt(&mut self, is_ours: impl Fn(&str) -> bool) -> String {
        self.read(5 * POLL, |_| {});
        excerpt(self.log.iter().rev().map(String::as_str).filter(|line| !is_ours(line)))
    }
}

pub fn excerpt<'a>(lines: impl Iterator<Item = &'a str>) -> String {
    const FRAMES: usize = 2;
    let mut frames = 0;
    let is_early_frame = |line: &&str| {
        frames = if line.trim_start().starts_with("at ") { frames + 1 } else { 0 };
        frames <= FRAMES && !line.is_empty() && !line.trim_start().starts_with("... ")
    };
    let lines = lines.filter(is_early_frame).collect_vec();
    let is_error = |line: &&str| {
        ["SEVERE", "Exception", "Error", "error"].iter().any(|word| line.contains(word))
    };
    // The launcher gives its cause before its "Error:" lines, so a few lines are shown whole.
    let start = lines
        .iter()
        .position(is_error)
        .filter(|_| lines.len() > 5)
        .unwrap_or(lines.len().saturating_sub(SHOWN_LINES));
    lines[start..]
        .iter()
        .take(SHOWN_LINES)
        .map(|line| format!("  | {}", crate::report::escape(&line.replace('\t', "    "))))
        .join("\n")
}

impl Drop for Process {
    fn drop(&mut self) {
        if !self.has_ended {
            self.kill();
            _ = self.child.wait();
        }
    }
}
