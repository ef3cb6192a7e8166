//! The flags of `java` that decide where classes come from.

use super::ClassPathError;
use crate::runtime::files::{FileError, Library, Opener};
use crate::runtime::jdk::{Jdk, ModuleOptions, OLDEST_RELEASE};
use crate::runtime::search::BootPaths;
use itertools::Itertools;
use std::collections::VecDeque;
use std::path::PathBuf;
use std::sync::Arc;

/// Other flags whose value is the next argument.
const WITH_VALUE: [&str; 9] = [
    "--add-opens",
    "--add-exports",
    "--add-reads",
    "--enable-native-access",
    "--source",
    "--describe-module",
    "-d",
    "--illegal-native-access",
    "--sun-misc-unsafe-memory-access",
];

#[derive(Default)]
pub struct Flags {
    pub class_path: Option<Vec<PathBuf>>,
    pub modules: ModuleOptions,
    /// `-Xbootclasspath:`, which takes the place of the JDK's own JARs.
    pub boot: Option<Vec<PathBuf>>,
    pub has_module_path: bool,
    prepend: Vec<PathBuf>,
    append: Vec<PathBuf>,
    extensions: Option<Vec<PathBuf>>,
    endorsed: Option<Vec<PathBuf>>,
    patches: Vec<(String, Vec<PathBuf>)>,
    agents: Vec<PathBuf>,
    ignores_versions: bool,
}

/// An empty entry is the working directory.
pub fn split_path(list: &str) -> Vec<PathBuf> {
    std::env::split_paths(list)
        .map(|entry| if entry.as_os_str().is_empty() { ".".into() } else { entry })
        .collect()
}

fn folders(list: &str) -> Vec<PathBuf> {
    std::env::split_paths(list).filter(|entry| !entry.as_os_str().is_empty()).collect()
}

pub fn shared(libraries: Vec<Library>) -> Vec<Arc<Library>> {
    libraries.into_iter().map(Arc::new).collect()
}

fn refused(message: impl Into<String>) -> ClassPathError {
    ClassPathError::Launch(message.into())
}

fn argument_file(path: &str) -> Result<Vec<String>, ClassPathError> {
    let text = std::fs::read_to_string(path).map_err(|error| FileError::new(path, error))?;
    Ok(shlex::split(&text.replace('\r', ""))
        .ok_or_else(|| FileError::new(path, "a quotation is not closed"))?)
}

impl Flags {
    /// Stops at the main class, as `java` does.
    pub fn parse(arguments: &[String]) -> Result<Flags, ClassPathError> {
        let is_java = |first: &&String| {
            matches!(first.rsplit(['/', '\\']).next(), Some("java" | "java.exe" | "javaw.exe"))
        };
        // Each argument, and whether it came from a file: those are not expanded again.
        let mut rest: VecDeque<(String, bool)> = arguments
            .iter()
            .skip(arguments.first().filter(is_java).iter().count())
            .map(|text| (text.clone(), false))
            .collect();
        let mut flags = Flags::default();
        while let Some((argument, from_file)) = rest.pop_front() {
            if let Some(file) = argument.strip_prefix('@').filter(|_| !from_file) {
                argument_file(file)?
                    .into_iter()
                    .rev()
                    .for_each(|text| rest.push_front((text, true)));
                continue;
            }
            let joined = argument.split_once(
                if argument.starts_with("-X") || argument.starts_with("-javaagent") {
                    ':'
                } else {
                    '='
                },
            );
            let (name, joined) =
                joined.map_or((&*argument, None), |(name, value)| (name, Some(value)));
            let mut value = || match joined {
                Some(value) => Ok(value.to_owned()),
                None => rest
                    .pop_front()
                    .map(|next| next.0)
                    .ok_or_else(|| refused(format!("{name} needs a value"))),
            };
            let names = |list: String| list.split(',').map(str::to_owned).collect_vec();
            match name {
                "-cp" | "-classpath" | "--class-path" | "-Djava.class.path" => {
                    flags.class_path = Some(split_path(&value()?))
                }
                "-jar" => return Ok(Flags { class_path: Some(vec![value()?.into()]), ..flags }),
                "-m" | "--module" => {
                    return Err(refused(
                        "a main module is not supported: only the class path and the JDK's modules are examined",
                    ));
                }
                "-Xbootclasspath" => flags.boot = Some(folders(&value()?)),
                "-Xbootclasspath/p" => _ = flags.prepend.splice(..0, folders(&value()?)),
                "-Xbootclasspath/a" => flags.append.extend(folders(&value()?)),
                "-Djava.ext.dirs" => flags.extensions = Some(folders(joined.unwrap_or(""))),
                "-Djava.endorsed.dirs" => flags.endorsed = Some(folders(joined.unwrap_or(""))),
                "-Djdk.util.jar.enableMultiRelease" => {
                    flags.ignores_versions = joined == Some("false")
                }
                "-javaagent" => flags.agents.extend(value()?.split('=').next().map(Into::into)),
                "--add-modules" => flags.modules.add.extend(names(value()?)),
                "--limit-modules" => flags.modules.limit = names(value()?),
                "-p" | "--module-path" | "--upgrade-module-path" => {
                    flags.has_module_path = value().map(|_| true)?
                }
                "--patch-module" => {
                    let value = value()?;
                    let (module, path) = value
                        .split_once('=')
                        .ok_or_else(|| refused("--patch-module takes MODULE=PATH"))?;
                    flags.patches.push((module.into(), folders(path)));
                }
                _ if WITH_VALUE.contains(&name) => _ = value()?,
                _ if !name.starts_with('-') => break,
                _ => {}
            }
        }
        Ok(flags)
    }

    pub fn patched_modules(&self) -> impl Iterator<Item = &String> {
        self.patches.iter().map(|patch| &patch.0)
    }

    /// Refuses what would stop that JVM at launch.
    pub fn check(&self, release: u32) -> Result<(), ClassPathError> {
        let is_set = |folders: &Option<Vec<PathBuf>>| {
            folders.as_ref().is_some_and(|folders| !folders.is_empty())
        };
        let unsupported = if release == OLDEST_RELEASE {
            let options = &self.modules;
            vec![
                ("--patch-module", !self.patches.is_empty()),
                ("--add-modules", !options.add.is_empty()),
                ("--limit-modules", !options.limit.is_empty()),
                ("--module-path", self.has_module_path),
            ]
        } else {
            vec![
                ("-Xbootclasspath/p", !self.prepend.is_empty()),
                ("-Xbootclasspath", self.boot.is_some()),
                ("-Djava.ext.dirs", is_set(&self.extensions)),
                ("-Djava.endorsed.dirs", is_set(&self.endorsed)),
            ]
        };
        if let Some((flag, _)) = unsupported.into_iter().find(|flag| flag.1) {
            return Err(refused(format!("Java {release} does not start with {flag}")));
        }
        match self.patched_modules().duplicates().next() {
            Some(module) => Err(refused(format!(
                "the JVM does not start if --patch-module names {module} twice"
            ))),
            None => Ok(()),
        }
    }

    pub fn open(&self, jdk: &Jdk, opener: &mut Opener) -> Result<BootPaths, FileError> {
        opener.release = opener.release.filter(|_| !self.ignores_versions);
        let mut append = self.append.clone();
        for (agent, path) in Opener::new(jdk.release)
            .boot_path(&self.agents)?
            .iter()
            .map(|agent| (agent, PathBuf::from(&agent.label)))
        {
            append.extend(
                agent
                    .manifest
                    .boot_class_path
                    .iter()
                    .map(|entry| path.with_file_name("").join(entry)),
            );
        }
        let class_path =
            self.class_path.iter().flatten().chain(&self.agents).cloned().collect_vec();
        let patch = |(module, path): &(String, Vec<PathBuf>)| {
            Ok::<_, FileError>((module.clone(), shared(opener.boot_path(path)?)))
        };
        Ok(BootPaths {
            patches: self.patches.iter().map(patch).try_collect()?,
            prepend: shared(opener.boot_path(&self.prepend)?),
            endorsed: shared(
                opener.endorsed(self.endorsed.as_ref().unwrap_or(&jdk.folder("lib/endorsed")))?,
            ),
            append: shared(opener.boot_path(&append)?),
            extensions: shared(
                opener.extensions(self.extensions.as_ref().unwrap_or(&jdk.folder("lib/ext")))?,
            ),
            class_path: shared(opener.class_path(&class_path)?),
        })
    }
}
