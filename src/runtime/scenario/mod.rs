//! Scenarios: a JVM, its loaders and apps, and what each app does. A scenario that has been read
//! is whole: every name in it stands for something.

pub mod action;
mod bundled;
pub mod classes;
mod file;
mod read;

pub use file::{Expectations, Style};
pub use read::package_for;

use super::files::Library;
use super::search::BootPaths;
use crate::source::{Source, SourceError};
use action::{Name, Sentence};
use classes::Classes;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

/// A JVM, its class loaders and apps, and what each app does on deploy, per request and on undeploy.
pub struct Scenario {
    pub(crate) source: Source,
    pub(crate) description: String,
    pub(crate) cycles: u32,
    pub(crate) release: u32,
    /// What the JVM and the container use by themselves.
    pub(crate) base_metaspace: u64,
    pub(crate) max_metaspace: Option<u64>,
    pub(crate) boot: BootPaths,
    pub(crate) container: Container,
    /// The shared loaders and then the apps. Each refers only to earlier ones.
    pub(crate) units: Vec<Unit>,
    pub(crate) classes: Classes,
    pub(crate) expect: Expectations,
}

/// What replaces a scenario's own settings.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Overrides {
    /// The number of redeploys.
    pub cycles: Option<u32>,
    /// The feature release of the simulated JVM.
    pub java_version: Option<u32>,
    /// `MaxMetaspaceSize`, in bytes.
    pub max_metaspace: Option<u64>,
}

pub struct Container {
    pub threads: u32,
    pub requests: u32,
    pub deregisters_drivers: bool,
    pub renews_threads: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    Platform,
    App,
    /// The generation of this unit that is current at the time.
    Unit(usize),
}

/// A shared loader or an app.
pub struct Unit {
    pub name: Name,
    pub parent: Target,
    pub style: Style,
    pub libraries: Vec<Arc<Library>>,
    pub imports: Vec<(String, Target)>,
    pub app: Option<App>,
}

pub struct App {
    /// The class that the actions run in.
    pub main: Name,
    pub redeploys: bool,
    /// Loaded on each deploy.
    pub generated: Vec<Name>,
    /// Indexed by [`Phase`].
    pub steps: [Vec<Step>; 3],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    Deploy,
    Request,
    Undeploy,
}

impl Phase {
    pub const ALL: [Phase; 3] = [Phase::Deploy, Phase::Request, Phase::Undeploy];

    pub fn name(self) -> &'static str {
        ["deploy", "request", "undeploy"][self as usize]
    }
}

pub struct Step {
    pub sentence: Sentence,
    /// Where it is in the file, which also tells it from any other step.
    pub span: Range<usize>,
}

impl Scenario {
    /// Reads a TOML file. Paths in it are relative to its folder.
    pub fn open(path: impl AsRef<Path>, overrides: &Overrides) -> Result<Scenario, SourceError> {
        let path = path.as_ref();
        read::scenario(Source::read(path)?, path.parent().unwrap_or(path), overrides)
    }

    /// Reads TOML text, which error messages call `name`. Paths in it are relative to the working
    /// directory.
    pub fn parse(name: &str, text: &str, overrides: &Overrides) -> Result<Scenario, SourceError> {
        read::scenario(Source::new(name, text), Path::new(""), overrides)
    }

    /// The name and text of each scenario that comes with leakpin.
    pub fn bundled() -> impl Iterator<Item = (&'static str, &'static str)> {
        bundled::ALL.iter().copied()
    }

    /// What the scenario says it shows.
    pub fn description(&self) -> &str {
        &self.description
    }

    pub(crate) fn target(&self, name: &str) -> Option<Target> {
        read::target(&self.units, name)
    }

    pub(crate) fn steps(&self) -> impl Iterator<Item = &Step> {
        self.units.iter().flat_map(|unit| &unit.app).flat_map(|app| app.steps.iter().flatten())
    }
}

/// A size as the JVM's flags spell it: `256m`, `1g`, `64k` or bytes. `MB` and `MiB` mean `m` too.
pub fn parse_size(text: &str) -> Result<u64, &'static str> {
    let text = text.trim().to_lowercase();
    let unit = text.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.');
    let shift = ["", "k", "m", "g"].iter().position(|prefix| {
        ["", "b", "ib"].iter().any(|suffix| unit.trim() == format!("{prefix}{suffix}"))
    });
    let number: Option<f64> = text[..text.len() - unit.len()].parse().ok();
    let bytes =
        number.zip(shift).map(|(number, shift)| (number * (1u64 << (10 * shift)) as f64) as u64);
    bytes.filter(|&bytes| bytes <= 1 << 44).ok_or("expected a size such as 256m")
}
