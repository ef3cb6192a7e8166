//! Redeploys a real app some times, then reports what is left. Anything that goes wrong on the way
//! is an error, never a pass.

use super::harness::{Harness, Launch, Measurement};
use super::history::History;
use super::process::{Control, Process, excerpt, private_folder};
use super::request::request;
use super::{JvmError, RunningJvm, default_java_home, default_tomcat_home, failed, tomcat};
use crate::analysis::LeakOptions;
use crate::causes::Kind;
use crate::heap::Heap;
use crate::platform;
use crate::report::LeakReport;
use itertools::Itertools;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

/// A compiler thread's hold on a loader passes, so such a pin gets another dump.
const MOST_DUMPS: u32 = 3;
/// How long after its command has returned a container may take to begin the redeploy.
const LONGEST_DELAY: Duration = Duration::from_secs(20);

/// What is redeployed.
#[derive(Clone, Debug)]
pub enum Subject {
    /// A WAR or its exploded folder, on a Tomcat that leakpin starts.
    War {
        /// The WAR or folder, which is copied and never changed.
        app: PathBuf,
        /// Tomcat's home. The default is [`default_tomcat_home`].
        tomcat: Option<PathBuf>,
        /// Paths inside the app to GET before each redeploy.
        requests: Vec<String>,
    },
    /// JARs or folders that are loaded, run and dropped in each cycle.
    Plugin {
        /// The loader's path.
        path: Vec<PathBuf>,
        /// A `Runnable`, which is closed if it is `AutoCloseable`, or a class with a `main`.
        entry: String,
    },
    /// An app in a JVM that is already running.
    Running {
        /// The JVM.
        pid: u32,
        /// A shell command that redeploys the app.
        command: String,
    },
}

/// A test of whether an app leaks when it is redeployed.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Redeploy {
    /// What is redeployed.
    pub subject: Subject,
    /// How many times. The default is 3.
    pub cycles: u32,
    /// A shell command to run before each redeploy.
    pub exercise: Option<String>,
    /// The JDK. The default is [`default_java_home`].
    pub java_home: Option<PathBuf>,
    /// Options for a JVM that leakpin starts.
    pub jvm_arguments: Vec<String>,
    /// JARs or folders for the container's own loader.
    pub libraries: Vec<PathBuf>,
    /// The limit to forecast for. The default is the JVM's own.
    pub max_metaspace: Option<u64>,
    /// Where to keep the dump, which is otherwise deleted.
    pub keep_dump: Option<PathBuf>,
}

/// Analyses a dump that followed a collection, and then moves it if it is to be kept.
pub(super) fn analyse(
    dump: &Path,
    options: &LeakOptions,
    keep: Option<&Path>,
    control: &Control,
) -> Result<LeakReport, JvmError> {
    control.say("Analysing the dump");
    let mut heap = Heap::open(dump)?;
    heap.facts.follows_collection = true;
    control.check()?;
    let report = LeakReport::identified(&heap, options);
    drop(heap);
    if let Some(keep) = keep {
        // Across disks, a private copy takes the name only once it is whole.
        let copy = |_| {
            let mut copy = tempfile::NamedTempFile::new_in(keep.parent().unwrap_or(Path::new("")))?;
            std::io::copy(&mut std::fs::File::open(dump)?, &mut copy)?;
            Ok::<_, std::io::Error>(copy.persist(keep).map(drop)?)
        };
        std::fs::rename(dump, keep).or_else(copy).map_err(|error| {
            failed(format!("cannot keep the dump as {}: {error}", keep.display()))
        })?;
    }
    control.check()?;
    Ok(report?)
}

impl Redeploy {
    /// Three cycles, with the defaults for everything else.
    pub fn new(subject: Subject) -> Redeploy {
        let (exercise, java_home, jvm_arguments, libraries, max_metaspace, keep_dump) =
            Default::default();
        Redeploy {
            subject,
            cycles: 3,
            exercise,
            java_home,
            jvm_arguments,
            libraries,
            max_metaspace,
            keep_dump,
        }
    }

    /// Runs the cycles. However it ends, no JVM or folder that it made is left.
    pub fn run(&self, options: &LeakOptions, control: &Control) -> Result<LeakReport, JvmError> {
        if self.cycles == 0 {
            return Err(failed("with no cycle, nothing could leak; give at least 1"));
        }
        let (name, description, history, mut report) = match &self.subject {
            Subject::War { app, tomcat, requests } => {
                let (history, report) =
                    self.war(app, tomcat.clone(), requests, options, control)?;
                (
                    format!("/{}", tomcat::context_path(app).trim_start_matches('/')),
                    "Measured on a real Tomcat.",
                    history,
                    report,
                )
            }
            Subject::Plugin { path, entry } => {
                let (history, report) = self.plugin(path, entry, options, control)?;
                (entry.clone(), "Measured on a real JVM.", history, report)
            }
            Subject::Running { pid, command } => {
                let (history, report) = self.running(*pid, command, options, control)?;
                (
                    format!("JVM {pid}"),
                    "Measured with jcmd; loaders are those of the whole JVM.",
                    history,
                    report,
                )
            }
        };
        report.run =
            Some(history.into_run(name, description, self.max_metaspace, report.totals.leaked > 0));
        Ok(report)
    }

    fn launch<'a>(&self, folder: &'a Path) -> Result<(Launch<'a>, bool), JvmError> {
        let home = self
            .java_home
            .clone()
            .or_else(default_java_home)
            .ok_or_else(|| failed("no Java was found; give --java-home, or set JAVA_HOME"))?;
        let java = which::which(std::path::absolute(home.join("bin/java"))?).map_err(|_| {
            failed(format!("{} is not a Java home: it has no bin/java", home.display()))
        })?;
        let options = self.jvm_arguments.iter().map(Into::into).collect();
        let is_modular = !["lib/rt.jar", "jre/lib/rt.jar"].iter().any(|jar| {
            java.canonicalize().is_ok_and(|java| java.with_file_name("..").join(jar).exists())
        });
        Ok((Launch { java, folder, class_path: Vec::new(), options }, is_modular))
    }

    fn war(
        &self,
        app: &Path,
        home: Option<PathBuf>,
        requests: &[String],
        options: &LeakOptions,
        control: &Control,
    ) -> Result<(History, LeakReport), JvmError> {
        let home = home
            .or_else(default_tomcat_home)
            .ok_or_else(|| failed("no Tomcat was found; give --tomcat, or set CATALINA_HOME"))?;
        existing(app)?;
        if tomcat::lacks_web_inf(app) {
            return Err(failed(format!(
                "{} has no WEB-INF, so it is not a webapp; for a plugin, give --entry",
                app.display()
            )));
        }
        let folder = private_folder(&std::path::absolute(std::env::temp_dir())?)?;
        let (mut launch, is_modular) = self.launch(folder.path())?;
        tomcat::prepare(&mut launch, &home, app, &self.libraries, is_modular)?;
        let context = tomcat::context_path(app);

        if requests.is_empty() && self.exercise.is_none() {
            control.say("With no --request or --exercise, only starting and stopping are tested");
        }
        control.say("Starting Tomcat and deploying");
        let mut jvm = Harness::start(launch, control)?;
        let server =
            format!("http://127.0.0.1:{}", jvm.ask("the first deployment", &["tomcat", &context])?);
        let mut history = History(vec![jvm.collect(false)?]);
        for cycle in 1..=self.cycles {
            control.say(&format!("Cycle {cycle} of {}", self.cycles));
            let exercised = requests
                .iter()
                .try_for_each(|path| request(&mut jvm, &server, &context, path, control))
                .and_then(|()| {
                    let variables = [
                        ("LEAKPIN_URL", format!("{server}{context}")),
                        ("LEAKPIN_PID", jvm.process.id().to_string()),
                    ];
                    self.exercise(cycle, &variables, control, || _ = jvm.poll(Duration::ZERO, ""))
                });
            exercised.map_err(|error| jvm.explain(error))?;
            jvm.ask(&format!("redeploy {cycle}"), &["redeploy", &context])?;
            history.0.push(jvm.collect(cycle == self.cycles)?);
        }
        Ok((history, self.dump(jvm, folder.path(), options, control)?))
    }

    fn plugin(
        &self,
        path: &[PathBuf],
        entry: &str,
        options: &LeakOptions,
        control: &Control,
    ) -> Result<(History, LeakReport), JvmError> {
        let jars: Vec<PathBuf> = path.iter().map(|jar| existing(jar)).try_collect()?;
        crate::runtime::Opener::new(8).class_path(&jars)?;
        let folder = private_folder(&std::path::absolute(std::env::temp_dir())?)?;
        let (mut launch, _) = self.launch(folder.path())?;
        launch.class_path = self.libraries.iter().map(|jar| existing(jar)).try_collect()?;
        let name = jars
            .first()
            .and_then(|jar| jar.file_name())
            .unwrap_or("plugin".as_ref())
            .to_string_lossy();
        let jars = jars.iter().map(|jar| jar.to_string_lossy()).collect_vec();
        let command =
            ["plugin", &name, entry].into_iter().chain(jars.iter().map(|jar| &**jar)).collect_vec();

        let mut jvm = Harness::start(launch, control)?;
        let mut history = History(vec![jvm.collect(false)?]);
        for cycle in 1..=self.cycles {
            control.say(&format!("Cycle {cycle} of {}", self.cycles));
            jvm.ask(&format!("running {entry} in cycle {cycle}"), &command)?;
            history.0.push(jvm.collect(cycle == self.cycles)?);
            // Such a thread, as with a missing --lib, never got to what it might have leaked.
            if let Some(line) = &jvm.uncaught_error {
                return Err(failed(format!(
                    "a thread of the plugin died in cycle {cycle}: {}",
                    crate::report::escape(line)
                )));
            }
        }
        Ok((history, self.dump(jvm, folder.path(), options, control)?))
    }

    fn dump(
        &self,
        mut jvm: Harness,
        folder: &Path,
        options: &LeakOptions,
        control: &Control,
    ) -> Result<LeakReport, JvmError> {
        let mut attempt = 1;
        loop {
            let dump = folder.join(format!("{attempt}.hprof"));
            jvm.ask("the dump", &["dump", &dump.to_string_lossy()])?;
            let report = analyse(&dump, options, self.keep_dump.as_deref(), control)?;
            let mut pins = report.loaders.iter().flat_map(|loader| &loader.pins);
            if attempt == MOST_DUMPS
                || !pins.any(|pin| pin.kind == Kind::JniGlobal && pin.origin.holds_loader)
            {
                return Ok(report);
            }
            attempt += 1;
        }
    }

    fn running(
        &self,
        pid: u32,
        command: &str,
        options: &LeakOptions,
        control: &Control,
    ) -> Result<(History, LeakReport), JvmError> {
        let jvm = RunningJvm::find(pid, self.java_home.as_deref(), control)?;
        let before = jvm.leaks(&LeakOptions::default(), None)?;
        let mut known = jvm.loaders()?;
        let mut history = History::default();
        for cycle in 1..=self.cycles {
            control.say(&format!("Cycle {cycle} of {}", self.cycles));
            let variables = [("LEAKPIN_PID", pid.to_string())];
            self.exercise(cycle, &variables, control, || {})?;
            let exercised = if self.exercise.is_some() { jvm.loaders()? } else { known.clone() };
            shell(command, "--command", cycle, &variables, control, || {})?;
            // A command may only drop a file for the container to find.
            let (returned, mut loaded) = (Instant::now(), None);
            control.wait("the redeploy", |_| {
                let now = jvm.loaders()?;
                let is_new = !now.addresses.is_subset(&exercised.addresses);
                if !is_new && returned.elapsed() > LONGEST_DELAY.min(control.timeout / 2) {
                    return Err(failed(format!("the command made no new class loader in JVM {pid} in cycle {cycle}, so it did not redeploy")));
                }
                Ok((is_new && loaded.replace(now.measurement.loaded) == Some(now.measurement.loaded)).then_some(()))
            })?;
            jvm.collect()?;
            history.0.push(std::mem::replace(&mut known, jvm.loaders()?).measurement);
        }
        history.0.push(Measurement { limit: jvm.metaspace_limit()?, ..known.measurement });
        let mut report = jvm.leaks(options, self.keep_dump.as_deref())?;
        report.leave_out_stale_in(&before);
        Ok((history, report))
    }

    fn exercise(
        &self,
        cycle: u32,
        variables: &[(&str, String)],
        control: &Control,
        meanwhile: impl FnMut(),
    ) -> Result<(), JvmError> {
        self.exercise.as_ref().map_or(Ok(()), |script| {
            shell(script, "--exercise", cycle, variables, control, meanwhile)
        })
    }
}

fn existing(path: &Path) -> Result<PathBuf, JvmError> {
    std::fs::metadata(path)
        .and_then(|_| std::path::absolute(path))
        .map_err(|error| failed(format!("cannot read {}: {error}", path.display())))
}

fn shell(
    script: &str,
    option: &str,
    cycle: u32,
    variables: &[(&str, String)],
    control: &Control,
    meanwhile: impl FnMut(),
) -> Result<(), JvmError> {
    let mut command = platform::shell(script);
    command.envs(variables.iter().cloned()).env("LEAKPIN_CYCLE", cycle.to_string());
    match Process::run(command, option, control, meanwhile)? {
        (status, _) if status.success() => Ok(()),
        (status, printed) => Err(failed(
            format!("{option} failed in cycle {cycle} ({status})\n{}", excerpt(printed.lines()))
                .trim_end(),
        )),
    }
}
