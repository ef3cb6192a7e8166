//! Writes a scenario as a Java program that needs nothing but a JDK.
//! Names in a scenario are Java identifiers, and any other text goes in as a string literal.

mod actions;
mod classes;

use super::files::{FileError, Library};
use super::jdk::OLDEST_RELEASE;
use super::scenario::action::Action;
use super::scenario::{Scenario, Target};
use crate::source::SourceError;
use itertools::Itertools;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

const FIRST_WITH_UPCALLS: u32 = 22;
/// Each source file of the harness, and the nested classes in it.
const HARNESS: [(&str, &str, &[&str]); 5] = [
    ("Application", include_str!("java/Application.java"), &[]),
    ("Container", include_str!("java/Container.java"), &["Unit"]),
    ("Generation", include_str!("java/Generation.java"), &["Undo"]),
    ("Jvm", include_str!("java/Jvm.java"), &["HostLoader", "Slot", "Greeting"]),
    ("ScenarioLoader", include_str!("java/ScenarioLoader.java"), &[]),
];
const NATIVE: (&str, &str, &[&str]) = ("Native", include_str!("java/Native.java"), &[]);
const HARNESS_JAR: &str = "build/harness.jar";

/// Why no Java program was written.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum EmitError {
    /// The scenario has an action that plain Java cannot do on its JDK.
    #[error(transparent)]
    Unsupported(#[from] SourceError),
    /// One of its libraries could not be copied.
    #[error(transparent)]
    Library(#[from] FileError),
    /// The folder could not be written, or has other files in it.
    #[error("cannot write {}", .0.display())]
    Write(PathBuf, #[source] io::Error),
}

/// A Java string literal. Java reads `\u` escapes before anything else, so they are never used
/// for ASCII.
fn literal(text: &str) -> String {
    let escape = |unit: u16| match u8::try_from(unit) {
        Ok(byte @ (b'"' | b'\\')) => format!("\\{}", char::from(byte)),
        Ok(byte @ b' '..=b'~') => char::from(byte).into(),
        Ok(byte) => format!("\\{byte:03o}"),
        Err(_) => format!("\\u{unit:04x}"),
    };
    format!("\"{}\"", text.encode_utf16().map(escape).join(""))
}

fn literals<T: AsRef<str>>(texts: impl IntoIterator<Item = T>) -> String {
    texts.into_iter().map(|text| literal(text.as_ref())).join(", ")
}

struct Program<'a> {
    scenario: &'a Scenario,
    folder: &'a Path,
    /// The lines of `jars.txt`.
    jars: Vec<String>,
    /// The copies of real libraries.
    copies: Vec<String>,
}

impl Scenario {
    /// Writes a program that does the same on a real JVM, into a folder that is new or empty.
    /// Run it there with `javac Main.java && java Main`.
    pub fn emit_java(&self, folder: impl AsRef<Path>) -> Result<(), EmitError> {
        let folder = folder.as_ref();
        let failed = |error| EmitError::Write(folder.into(), error);
        let native =
            self.steps().find(|step| matches!(step.sentence.action, Action::HoldNatively(_)));
        if let Some(step) = native.filter(|_| self.release < FIRST_WITH_UPCALLS) {
            return Err(self
                .source
                .error(
                    step.span.clone(),
                    "plain Java can hold an object natively only from JDK 22; raise `version`",
                )
                .into());
        }
        if fs::read_dir(folder).is_ok_and(|mut entries| entries.next().is_some()) {
            return Err(failed(io::ErrorKind::DirectoryNotEmpty.into()));
        }
        // Built inside the folder and then moved up, so that a failure leaves no half of it.
        fs::create_dir_all(folder).map_err(failed)?;
        let draft = tempfile::tempdir_in(folder).map_err(failed)?;
        Program { scenario: self, folder: draft.path(), jars: Vec::new(), copies: Vec::new() }
            .write(native.is_some())?;
        let move_up = |entry: io::Result<fs::DirEntry>| {
            entry.and_then(|entry| fs::rename(entry.path(), folder.join(entry.file_name())))
        };
        fs::read_dir(draft.path())
            .and_then(|mut entries| entries.try_for_each(move_up))
            .map_err(failed)
    }
}

impl Program<'_> {
    fn file(&self, path: &str, text: &str) -> Result<(), EmitError> {
        let path = self.folder.join(path);
        let written = fs::create_dir_all(path.parent().unwrap_or(self.folder))
            .and_then(|()| fs::write(&path, text));
        written.map_err(|error| EmitError::Write(path, error))
    }

    fn write(mut self, is_native: bool) -> Result<(), EmitError> {
        let scenario = self.scenario;
        let mut harness = vec!["harness.Setup".to_owned()];
        for (name, text, nested) in HARNESS.into_iter().chain(is_native.then_some(NATIVE)) {
            let name_argument = if scenario.release == OLDEST_RELEASE { "" } else { "unit.name, " };
            self.file(
                &format!("src/harness/{name}.java"),
                &text.replace("/*NAME*/", name_argument),
            )?;
            harness.extend(
                nested
                    .iter()
                    .map(|nested| format!("harness.{name}${nested}"))
                    .chain([format!("harness.{name}")]),
            );
        }
        self.jars.push(format!("{HARNESS_JAR} {}", harness.join(" ")));
        for name in scenario.classes.0.keys() {
            self.file(
                &format!("src/{}.java", name.replace('.', "/")),
                &classes::source(scenario, name),
            )?;
        }
        let (setup, flags) = (self.setup()?, self.flags(is_native)?);
        self.file("src/harness/Setup.java", &setup)?;
        self.file("jars.txt", &(self.jars.join("\n") + "\n"))?;
        let main = include_str!("java/Main.java").replace("RELEASE", &scenario.release.to_string());
        let (start, rest) = main.split_once("/*LIBRARIES*/").unwrap_or_default();
        self.file(
            "Main.java",
            &[start, &literals(&self.copies), &rest.replace("/*FLAGS*/", &flags)].concat(),
        )
    }

    /// Where the libraries will be. Each has a folder of its own, as two may have one name.
    fn paths(&mut self, libraries: &[Arc<Library>]) -> Result<Vec<String>, EmitError> {
        let mut path_of = |library: &Arc<Library>| {
            let number = self.jars.len() + self.copies.len();
            if library.is_declared() {
                let name = library
                    .label
                    .trim_end_matches(".jar")
                    .replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_");
                let jar = format!("build/{number}/{name}.jar");
                self.jars.push(format!("{jar} {}", library.class_names().sorted().join(" ")));
                return Ok(jar);
            }
            let copy = library.copy_into(&self.folder.join(format!("lib/{number}")))?;
            Ok(self
                .copies
                .push_mut(
                    copy.strip_prefix(self.folder)
                        .unwrap_or(&copy)
                        .to_string_lossy()
                        .replace('\\', "/"),
                )
                .clone())
        };
        libraries.iter().map(&mut path_of).collect()
    }

    fn flags(&mut self, is_native: bool) -> Result<String, EmitError> {
        let (scenario, boot) = (self.scenario, &self.scenario.boot);
        let class_path = [HARNESS_JAR.into()].into_iter().chain(self.paths(&boot.class_path)?);
        let mut flags = vec![format!("\"-Djava.class.path=\" + path({})", literals(class_path))];
        let patches = boot
            .patches
            .iter()
            .map(|(module, libraries)| (format!("--patch-module={module}="), libraries));
        for (flag, libraries) in [
            ("-Xbootclasspath/p:".into(), &boot.prepend),
            ("-Xbootclasspath/a:".into(), &boot.append),
        ]
        .into_iter()
        .chain(patches)
        {
            if !libraries.is_empty() {
                flags.push(format!(
                    "{} + path({})",
                    literal(&flag),
                    literals(self.paths(libraries)?)
                ));
            }
        }
        if !boot.extensions.is_empty() {
            let jars = self.paths(&boot.extensions)?;
            let folders = jars.iter().filter_map(|jar| Some(jar.rsplit_once('/')?.0));
            flags.push(format!(
                "\"-Djava.ext.dirs=\" + path({}, System.getProperty(\"java.ext.dirs\"))",
                literals(folders)
            ));
        }
        flags.extend(
            scenario.max_metaspace.map(|bytes| literal(&format!("-XX:MaxMetaspaceSize={bytes}"))),
        );
        flags.extend(is_native.then(|| literal("--enable-native-access=ALL-UNNAMED")));
        Ok(flags.iter().map(|flag| format!("command.add({flag});")).join("\n        "))
    }

    fn setup(&mut self) -> Result<String, EmitError> {
        let scenario = self.scenario;
        let name = |target: Target| match target {
            Target::Platform => "platform",
            Target::App => "app",
            Target::Unit(unit) => &*scenario.units[unit].name,
        };
        let mut lines = Vec::new();
        for unit in &scenario.units {
            let names = literals([&*unit.name, name(unit.parent), &format!("{:?}", unit.style)]);
            let imports =
                literals(unit.imports.iter().flat_map(|(package, from)| [&**package, name(*from)]));
            lines.push(format!(
                "unit = Container.unit({names}, new String[] {{{}}}, new String[] {{{imports}}});",
                literals(self.paths(&unit.libraries)?)
            ));
            if let Some(app) = &unit.app {
                lines.push(format!("unit.main = {};", literal(&app.main)));
                lines.push(format!("unit.redeploys = {};", app.redeploys));
                lines.push(format!("unit.generatedClasses = {};", app.generated.len()));
            }
        }
        let container = &scenario.container;
        Ok(format!(
            "package harness;\n\n/** The scenario's settings, loaders and apps. */\nfinal class Setup {{\n    \
             static final int RELEASE = {}, CYCLES = {}, THREADS = {}, REQUESTS = {};\n    \
             static final boolean DEREGISTERS_DRIVERS = {}, RENEWS_THREADS = {};\n\n    \
             static void declare() {{\n        Container.Unit unit;\n        {}\n    }}\n}}\n",
            scenario.release,
            scenario.cycles,
            container.threads,
            container.requests,
            container.deregisters_drivers,
            container.renews_threads,
            lines.join("\n        "),
        ))
    }
}
