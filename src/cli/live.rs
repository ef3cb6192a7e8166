//! What the commands that work on a real JVM share: their options, and Ctrl-C.

use super::output::Destination;
use leakpin::Control;
use std::path::PathBuf;
use std::time::Duration;

#[derive(clap::Args)]
pub struct LiveArguments {
    /// The JDK to use [default: JAVA_HOME, or the java on PATH]
    #[arg(long, value_name = "DIR")]
    pub java_home: Option<PathBuf>,
    /// Keep the heap dump as this file; it is otherwise deleted
    #[arg(long, value_name = "FILE")]
    pub keep_dump: Option<PathBuf>,
    /// Give up when one step, such as a deployment or the dump, takes this long
    #[arg(long, value_name = "SECONDS", default_value_t = 600, value_parser = clap::value_parser!(u64).range(1..))]
    timeout: u64,
}

/// While it lasts, a first Ctrl-C cleans up. A second one, or one after it, ends the program.
pub struct Session {
    pub control: &'static Control,
}

impl Session {
    pub fn start<'a>(
        arguments: &LiveArguments,
        inputs: impl IntoIterator<Item = &'a PathBuf>,
    ) -> anyhow::Result<Session> {
        arguments.keep_dump.as_deref().map(|file| Destination::file(file, inputs)).transpose()?;
        let mut control = Control::new(|step| super::say(step));
        control.timeout = Duration::from_secs(arguments.timeout);
        let control: &Control = Box::leak(Box::new(control));
        ctrlc::set_handler(|| {
            if control.cancel() {
                std::process::exit(super::Exit::Failed as i32);
            }
        })?;
        Ok(Session { control })
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        self.control.cancel();
    }
}
