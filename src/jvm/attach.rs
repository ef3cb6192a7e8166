//! A JVM that someone else runs, reached through `jcmd`.

use super::harness::Measurement;
use super::process::{Control, Process, excerpt, private_folder};
use super::redeploy::analyse;
use super::{JvmError, default_java_home, failed};
use crate::analysis::LeakOptions;
use crate::platform::{self, Attachable};
use crate::report::LeakReport;
use itertools::Itertools;
use rustc_hash::FxHashSet;
use std::path::{Path, PathBuf};
use std::process::Command;

/// A running JVM that is known to be safe to attach to.
pub struct RunningJvm<'a> {
    pid: u32,
    jcmd: PathBuf,
    root: Option<PathBuf>,
    control: &'a Control,
}

/// A JVM's class loaders, leaving out those of reflection.
#[derive(Clone)]
pub(super) struct Loaders {
    /// Where the JVM keeps each one's classes.
    pub addresses: FxHashSet<String>,
    pub measurement: Measurement,
}

impl<'a> RunningJvm<'a> {
    /// Sends the process nothing. `jcmd` is taken from `java_home`, or else from the JVM's own JDK
    /// or the default one.
    pub fn find(
        pid: u32,
        java_home: Option<&Path>,
        control: &'a Control,
    ) -> Result<RunningJvm<'a>, JvmError> {
        let checked = platform::attachable(pid).transpose().map_err(failed)?;
        let is_checked = checked.is_some();
        let Attachable { tools, root } = checked.unwrap_or_default();
        // JDK 8 runs the `java` of its `jre` folder.
        let own = tools.into_iter().flat_map(|tools| [tools.join("../../bin"), tools]).rev();
        let folders = java_home.map_or_else(
            || own.chain(default_java_home().map(|home| home.join("bin"))).collect(),
            |home| vec![home.join("bin")],
        );
        let jcmd = folders
            .iter()
            .find_map(|folder| which::which(folder.join("jcmd")).ok())
            .or_else(|| which::which("jcmd").ok().filter(|_| java_home.is_none()));
        let jcmd = jcmd.ok_or_else(|| failed("jcmd was not found; it comes with a JDK and not with a JRE, so install one or give --java-home"))?;
        let jvm = RunningJvm { pid, jcmd, root, control };
        if !is_checked
            && !jvm
                .jcmd(&["-l"], "listing the JVMs")?
                .lines()
                .any(|line| line.split(' ').next() == Some(&pid.to_string()))
        {
            return Err(failed(format!(
                "process {pid} is not a JVM of this user; `jcmd -l` lists those"
            )));
        }
        Ok(jvm)
    }

    fn jcmd(&self, arguments: &[&str], what: &str) -> Result<String, JvmError> {
        let mut command = Command::new(&self.jcmd);
        // These are meant for the application, and jcmd is a JVM too.
        command.args(arguments).env_remove("JAVA_TOOL_OPTIONS").env_remove("_JAVA_OPTIONS");
        match Process::run(command, what, self.control, || {})? {
            (status, printed) if status.success() => Ok(printed),
            (_, printed) => Err(JvmError::Failed {
                cause: format!("{what} failed: jcmd could not reach JVM {}", self.pid),
                log: excerpt(printed.lines()),
            }),
        }
    }

    /// The process is checked each time, as it may have ended and its number been reused.
    fn command(&self, words: &[&str], what: &str) -> Result<String, JvmError> {
        platform::attachable(self.pid)
            .transpose()
            .map_err(|cause| failed(format!("the JVM has gone: {cause}")))?;
        self.jcmd(&[&[&*self.pid.to_string()], words].concat(), what)
    }

    fn counters(&self) -> Result<Vec<(String, u64)>, JvmError> {
        let printed = self.command(&["PerfCounter.print"], "reading the JVM's counters");
        let parse = |line: &str| {
            line.split_once('=').and_then(|(name, value)| Some((name.into(), value.parse().ok()?)))
        };
        // A JVM may run with its counters turned off.
        self.control
            .check()
            .map(|()| printed.unwrap_or_default().lines().filter_map(parse).collect())
    }

    pub(super) fn collect(&self) -> Result<(), JvmError> {
        self.command(&["GC.run"], "a collection").map(drop)
    }

    pub(super) fn loaders(&self) -> Result<Loaders, JvmError> {
        let stats = self.command(&["VM.classloader_stats"], "listing the class loaders")?;
        let rows = stats.lines().map(|line| line.split_whitespace().collect_vec());
        let (mut addresses, mut measurement) = (FxHashSet::default(), Measurement::default());
        for row in rows {
            match row[..] {
                [_, _, address, _, _, _, class, ..]
                    if address.starts_with("0x") && !class.ends_with("DelegatingClassLoader") =>
                {
                    _ = addresses.insert(address.into())
                }
                ["Total", "=", _, classes, _, used] => {
                    (measurement.loaded, measurement.metaspace) =
                        (classes.parse().unwrap_or(0), used.parse().unwrap_or(0))
                }
                _ => {}
            }
        }
        measurement.loaders = addresses.len();
        let counters = self.counters()?;
        measurement.unloaded = counters
            .iter()
            .filter(|counter| counter.0.ends_with("nloadedClasses"))
            .map(|counter| counter.1 as usize)
            .sum();
        measurement.loaded += measurement.unloaded;
        Ok(Loaders { addresses, measurement })
    }

    pub(super) fn metaspace_limit(&self) -> Result<Option<u64>, JvmError> {
        let flags = self.command(&["VM.flags"], "reading the JVM's flags")?;
        Ok(flags
            .split_whitespace()
            .find_map(|flag| flag.strip_prefix("-XX:MaxMetaspaceSize=")?.parse().ok()))
    }

    /// Collects, dumps and analyses. The JVM pauses meanwhile. The dump is deleted unless
    /// `keep_dump` says where to put it.
    pub fn leaks(
        &self,
        options: &LeakOptions,
        keep_dump: Option<&Path>,
    ) -> Result<LeakReport, JvmError> {
        self.control
            .say(&format!("Dumping the heap of JVM {}, which pauses until that is done", self.pid));
        // In a container, or under systemd's PrivateTmp, the JVM sees other files than we do.
        let beside_kept =
            keep_dump.and_then(Path::parent).filter(|folder| !folder.as_os_str().is_empty());
        let parent = self
            .root
            .as_ref()
            .map(|root| root.join("tmp"))
            .or(beside_kept.map(Into::into))
            .unwrap_or_else(std::env::temp_dir);
        let folder = private_folder(&std::path::absolute(parent)?)?;
        let dump = folder.path().join("heap.hprof");
        let theirs = self
            .root
            .as_ref()
            .and_then(|root| dump.strip_prefix(root).ok())
            .map_or(dump.clone(), |inside| Path::new("/").join(inside));

        self.collect()?;
        let is_heap =
            |name: &str| name.starts_with("sun.gc.generation.") && name.ends_with(".used");
        let used: u64 = self
            .counters()?
            .iter()
            .filter(|counter| is_heap(&counter.0))
            .map(|counter| counter.1)
            .sum();
        let advice = "make room, or choose another disk with TMPDIR or --keep-dump";
        if let Some(free) = platform::free_bytes(folder.path()).filter(|&free| free < used) {
            let [used, free] = [used, free].map(|bytes| bytesize::ByteSize(bytes).display().iec());
            return Err(failed(format!(
                "the dump needs at least {used}, and {} has {free} free; {advice}",
                folder.path().parent().unwrap_or(&dump).display()
            )));
        }
        let printed =
            self.command(&["GC.heap_dump", &format!("\"{}\"", theirs.display())], "the dump")?;
        if !printed.contains("Heap dump file created") {
            return Err(JvmError::Failed {
                cause: format!("the JVM could not write its dump; if the disk is full, {advice}"),
                log: excerpt(printed.lines()),
            });
        }
        analyse(&dump, options, keep_dump, self.control)
    }
}
