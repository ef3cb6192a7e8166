//! Runs the resolver on a user's real files: which copy of a class wins, and which copies clash.

mod audit;
mod flags;
mod tomcat;

use super::files::{FileError, Opener};
use super::jdk::{Jdk, OLDEST_RELEASE};
use super::search::{LoaderId, Resolver};
use crate::report::ClassPathReport;
use flags::Flags;
use itertools::Itertools;
use std::path::PathBuf;

/// The JDK that a class path is examined for.
#[derive(Clone, Debug)]
pub enum Java {
    /// An installed JDK or JRE, which is read but never run.
    Home(PathBuf),
    /// A feature release, 8 or later, of which only the public API is known.
    Release(u32),
}

/// A launch to examine.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ClassPathQuery {
    /// The JDK.
    pub java: Java,
    /// The arguments of `java`. Those after the main class are ignored.
    pub flags: Vec<String>,
    /// The value of `CLASSPATH`, which applies if the flags name no class path.
    pub class_path_variable: Option<String>,
    /// A WAR or its exploded folder, whose loader does the loading.
    pub war: Option<PathBuf>,
    /// The Tomcat that runs the WAR.
    pub tomcat: Option<PathBuf>,
    /// The classes to look up. If there are none, every class with a conflict is reported.
    pub which: Vec<String>,
}

/// Why a class path could not be examined.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ClassPathError {
    /// An archive, a class file or the JDK cannot be read.
    #[error(transparent)]
    File(#[from] FileError),
    /// The JVM would not start with these flags.
    #[error("{0}")]
    Launch(String),
}

impl ClassPathQuery {
    /// A launch with no flags.
    pub fn new(java: Java) -> ClassPathQuery {
        let (flags, class_path_variable, war, tomcat, which) = Default::default();
        ClassPathQuery { java, flags, class_path_variable, war, tomcat, which }
    }

    /// Reads the files and reports on them.
    pub fn run(&self) -> Result<ClassPathReport, ClassPathError> {
        let mut flags = Flags::parse(&self.flags)?;
        let mut jdk = match self.java {
            Java::Home(ref home) => Jdk::open(home)?,
            Java::Release(release @ OLDEST_RELEASE..) => Jdk::from_catalog(release),
            Java::Release(_) => {
                return Err(ClassPathError::Launch("only Java 8 and later are supported".into()));
            }
        };
        flags.check(jdk.release)?;
        if self.war.is_some() {
            let tomcat = self.tomcat.as_deref().map(tomcat::class_path).transpose()?;
            flags.class_path.get_or_insert_default().extend(tomcat.into_iter().flatten());
        }
        flags.class_path.get_or_insert_with(|| {
            flags::split_path(self.class_path_variable.as_deref().unwrap_or(""))
        });

        let mut opener = Opener::new(jdk.release);
        if let Some(boot) = &flags.boot {
            jdk.boot = flags::shared(opener.boot_path(boot)?);
        }
        let paths = flags.open(&jdk, &mut opener)?;
        if flags.has_module_path {
            flags.modules.add.retain(|name| {
                name.starts_with("ALL-") || jdk.modules.iter().any(|module| module.name == *name)
            });
        }
        let modules = flags.modules.resolve(&jdk.modules).map_err(|name| {
            ClassPathError::Launch(format!("the JVM does not start: module {name} is not found"))
        })?;
        let nesting = paths
            .class_path
            .iter()
            .filter(|library| library.manifest.has_nested_jars)
            .map(|library| library.label.clone())
            .collect_vec();
        let mut resolver = Resolver::new(&jdk, &modules, paths);
        let loader = match &self.war {
            Some(war) => {
                tomcat::add_loaders(&mut resolver, &mut opener, self.tomcat.as_deref(), war)?
            }
            None => LoaderId::APP,
        };

        let mut notes = Vec::new();
        let mut note = |applies: bool, text: &str| notes.extend(applies.then(|| text.to_owned()));
        let limits_modules = !flags.modules.limit.is_empty();
        note(
            jdk.home.is_none(),
            "No JDK was read, so only its packages and public top-level classes are known: not its other classes, its extensions or any bytes. Give --java-home to see them.",
        );
        note(
            limits_modules && jdk.modules.iter().any(|module| module.info.is_none()),
            "--limit-modules was not applied, as the modules' descriptors could not be read.",
        );
        note(
            flags.has_module_path,
            "The module path was not examined. A resolved module there hides its packages on the class path.",
        );
        note(
            self.war.is_some() && self.tomcat.is_none(),
            "No Tomcat was read, so the container's own classes are not known. Give --tomcat to see them.",
        );
        let unpatched = flags
            .patched_modules()
            .filter(|name| modules.iter().all(|module| module.name != **name));
        notes.extend(unpatched.map(|name| {
            format!("--patch-module {name} has no effect: no such module of the JDK is resolved.")
        }));
        notes.extend(nesting.into_iter().map(|jar| {
            format!("The JARs inside {jar} were not examined: Spring Boot's launcher loads them.")
        }));
        notes.extend(
            opener.ignored.iter().unique().map(|entry| {
                format!("{entry} is not a folder or an archive, so the JVM ignores it.")
            }),
        );
        Ok(audit::report(&resolver, loader, &jdk, &self.which, notes)?)
    }
}
