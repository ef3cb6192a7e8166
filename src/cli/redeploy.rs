//! `leakpin redeploy`.

use super::Exit;
use super::gate::LeakArguments;
use super::live::{LiveArguments, Session};
use anyhow::bail;
use leakpin::{Redeploy, Subject};
use std::path::PathBuf;

pub const EXAMPLES: &str = "\
Examples:
  leakpin redeploy shop.war --request /cart --check
  leakpin redeploy plugin.jar --entry com.acme.Plugin --lib host-api.jar
  leakpin redeploy --pid 4242 --command ./deploy.sh";

#[derive(clap::Args)]
pub struct Arguments {
    /// A WAR or its exploded folder; with --entry, a plugin's JARs
    #[arg(value_name = "APP", required_unless_present = "pid")]
    apps: Vec<PathBuf>,
    /// Redeploy this many times
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = clap::value_parser!(u32).range(1..=100_000))]
    cycles: u32,
    /// GET this path inside the app before each redeploy; may be repeated
    #[arg(long, value_name = "PATH", conflicts_with_all = ["entry", "pid"])]
    request: Vec<String>,
    /// Run this shell command before each redeploy; LEAKPIN_URL is the app's address
    #[arg(long, value_name = "COMMAND", conflicts_with = "entry")]
    exercise: Option<String>,
    /// The Tomcat to run [default: CATALINA_HOME, or the distribution's]
    #[arg(long, value_name = "DIR", conflicts_with_all = ["entry", "pid"])]
    tomcat: Option<PathBuf>,
    /// The plugin's class to run: a Runnable, or one with a main method
    #[arg(long, value_name = "CLASS", conflicts_with = "pid")]
    entry: Option<String>,
    /// Test an app in this running JVM
    #[arg(long, requires = "command", conflicts_with_all = ["apps", "jvm_arg", "lib"])]
    pid: Option<u32>,
    /// The shell command that redeploys it
    #[arg(long, value_name = "COMMAND", requires = "pid")]
    command: Option<String>,
    /// An option for the JVM, such as -Xmx1g; may be repeated
    #[arg(long, value_name = "OPTION", allow_hyphen_values = true)]
    jvm_arg: Vec<String>,
    /// A JAR or folder for the container's own loader; may be repeated
    #[arg(long, value_name = "JAR")]
    lib: Vec<PathBuf>,
    /// Say how many redeploys are left under a MaxMetaspaceSize such as 256m
    #[arg(long, value_name = "SIZE", value_parser = leakpin::parse_size)]
    max_metaspace: Option<u64>,
    #[command(flatten)]
    live: LiveArguments,
    #[command(flatten)]
    leaks: LeakArguments,
}

pub fn run(arguments: Arguments) -> anyhow::Result<Exit> {
    let inputs = || arguments.apps.iter().chain(&arguments.lib);
    let gate = arguments.leaks.prepare(inputs().chain(&arguments.live.keep_dump))?;
    let is_jar =
        |app: &PathBuf| app.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("jar"));
    let subject = match (arguments.pid.zip(arguments.command), arguments.entry, &arguments.apps[..])
    {
        (Some((pid, command)), ..) => Subject::Running { pid, command },
        (_, Some(entry), _) => Subject::Plugin { path: arguments.apps.clone(), entry },
        (_, _, [app]) if !is_jar(app) => {
            Subject::War { app: app.clone(), tomcat: arguments.tomcat, requests: arguments.request }
        }
        _ => bail!("give one WAR, or a plugin's JARs with --entry CLASS"),
    };
    let session = Session::start(&arguments.live, inputs().chain(arguments.leaks.files()))?;
    let mut redeploy = Redeploy::new(subject);
    (redeploy.cycles, redeploy.exercise, redeploy.max_metaspace) =
        (arguments.cycles, arguments.exercise, arguments.max_metaspace);
    (redeploy.jvm_arguments, redeploy.libraries) = (arguments.jvm_arg, arguments.lib.clone());
    (redeploy.java_home, redeploy.keep_dump) =
        (arguments.live.java_home, arguments.live.keep_dump.clone());
    let report = redeploy.run(&gate.options, session.control);
    drop(session);
    gate.finish(report?)
}
