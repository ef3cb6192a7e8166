//! Checks a scenario's file, and opens the libraries that it names.

use super::action::{Action, Name, Sentence, Value, is_class_name, is_identifier};
use super::classes::Classes;
use super::file::{ContainerKind, JvmTable, ScenarioFile, Texts, UnitTable};
use super::{App, Container, Overrides, Scenario, Step, Style, Target, Unit, parse_size};
use crate::runtime::files::{ClassInfo, Library, Opener, is_webapp, package_of};
use crate::runtime::jdk::{Jdk, OLDEST_RELEASE};
use crate::runtime::search::BootPaths;
use crate::source::{Source, SourceError, did_you_mean};
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use toml::Spanned;

const DEFAULT_RELEASE: u32 = 17;
const DEFAULT_CYCLES: u32 = 3;
const MOST_CYCLES: u32 = 100_000;
const MOST_UNITS: usize = 200;
/// Classes loaded and actions run, over all cycles.
const MOST_WORK: u64 = 20_000_000;
const FIRST_WITH_HIDDEN_CLASSES: u32 = 15;
/// About what a small server uses before any app is deployed.
const DEFAULT_METASPACE: u64 = 20 << 20;
/// The package of the container's own classes.
pub const HARNESS: &str = "harness";

type Result<T> = std::result::Result<T, SourceError>;

#[derive(Clone, Copy)]
enum PathKind {
    Boot,
    Extensions,
    Classes,
}

struct Reader<'a> {
    source: &'a Source,
    file: &'a ScenarioFile,
    folder: &'a Path,
    release: u32,
    classes: Classes,
    /// The declared name of each item of a `classes` list, by where it is.
    names: FxHashMap<usize, Name>,
    files: Vec<Arc<Library>>,
}

pub fn scenario(source: Source, folder: &Path, overrides: &Overrides) -> Result<Scenario> {
    let file: ScenarioFile = source.parse()?;
    let (classes, names, files) = Default::default();
    let mut reader = Reader {
        source: &source,
        file: &file,
        folder,
        release: DEFAULT_RELEASE,
        classes,
        names,
        files,
    };
    reader.release = overrides.java_version.unwrap_or(
        reader.number(&file.jvm.version, OLDEST_RELEASE..=99)?.unwrap_or(DEFAULT_RELEASE),
    );
    let cycles = overrides
        .cycles
        .unwrap_or(reader.number(&file.cycles, 0..=MOST_CYCLES)?.unwrap_or(DEFAULT_CYCLES));
    let threads = reader.number(&file.container.threads, 1..=1000)?.unwrap_or(2);
    let container = Container {
        threads,
        requests: reader.number(&file.container.requests, 0..=100_000)?.unwrap_or(threads),
        deregisters_drivers: file
            .container
            .deregister_drivers
            .unwrap_or(file.container.kind == ContainerKind::Tomcat),
        renews_threads: file.container.renew_threads,
    };
    let jdk = Jdk::from_catalog(reader.release);
    reader.declare_classes(&jdk)?;
    let boot = reader.boot_paths(&file.jvm, &jdk)?;
    let units = reader.units()?;
    let scenario = Scenario {
        base_metaspace: reader.size(&file.jvm.metaspace)?.unwrap_or(DEFAULT_METASPACE),
        max_metaspace: overrides.max_metaspace.or(reader.size(&file.jvm.max_metaspace)?),
        release: reader.release,
        classes: reader.classes,
        description: file.description,
        // Counts hold only for the run that the scenario describes.
        expect: if overrides.cycles.is_some() || overrides.max_metaspace.is_some() {
            Default::default()
        } else {
            file.expect
        },
        source,
        cycles,
        boot,
        container,
        units,
    };
    if cycles > MOST_CYCLES || work(&scenario) > MOST_WORK {
        let message = format!(
            "the run is too long: the limits are {MOST_CYCLES} cycles, and {MOST_WORK} classes loaded and actions run in all"
        );
        return Err(scenario
            .source
            .error(file.cycles.map_or(0..0, |cycles| cycles.span()), message));
    }
    Ok(scenario)
}

fn work(scenario: &Scenario) -> u64 {
    let of_app = |(unit, app): (&Unit, &App)| {
        let loads_all =
            app.steps.iter().flatten().any(|step| step.sentence.action == Action::LoadAll);
        let classes = if loads_all {
            unit.libraries.iter().map(|library| library.class_names().count()).sum()
        } else {
            app.generated.len()
        };
        let [deploy, request, undeploy] = app.steps.each_ref().map(Vec::len);
        (classes + deploy + undeploy + request.max(1) * scenario.container.requests as usize) as u64
    };
    let per_cycle: u64 =
        scenario.units.iter().filter_map(|unit| Some((unit, unit.app.as_ref()?))).map(of_app).sum();
    (per_cycle + u64::from(scenario.container.threads)) * (u64::from(scenario.cycles) + 1)
}

pub fn target(units: &[Unit], name: &str) -> Option<Target> {
    match name {
        "app" => Some(Target::App),
        "platform" | "extension" => Some(Target::Platform),
        _ => units.iter().position(|unit| *unit.name == *name).map(Target::Unit),
    }
}

/// A package name made from an app's.
pub fn package_for(app: &str) -> String {
    let word: String =
        app.chars().filter(char::is_ascii_alphanumeric).collect::<String>().to_lowercase();
    if is_identifier(&word) && !["java", "javax", HARNESS].contains(&&*word) {
        word
    } else {
        format!("app{word}")
    }
}

impl Reader<'_> {
    fn at<T, U>(
        &self,
        place: &Spanned<T>,
        result: std::result::Result<U, impl AsRef<str>>,
    ) -> Result<U> {
        result.map_err(|message| self.source.error(place.span(), message))
    }

    fn require<T>(&self, place: &Spanned<T>, holds: bool, message: impl AsRef<str>) -> Result<()> {
        self.at(place, if holds { Ok(()) } else { Err(message) })
    }

    fn number(
        &self,
        number: &Option<Spanned<u32>>,
        range: RangeInclusive<u32>,
    ) -> Result<Option<u32>> {
        let Some(number) = number else { return Ok(None) };
        self.require(
            number,
            range.contains(number.get_ref()),
            format!("expected a number from {} to {}", range.start(), range.end()),
        )?;
        Ok(Some(*number.get_ref()))
    }

    fn size(&self, size: &Option<Spanned<String>>) -> Result<Option<u64>> {
        size.as_ref().map(|size| self.at(size, parse_size(size.get_ref()))).transpose()
    }

    fn declare_classes(&mut self, jdk: &Jdk) -> Result<()> {
        let file = self.file;
        let lists = file
            .jars
            .values()
            .chain([&file.jvm.classes])
            .chain(file.loader.iter().chain(&file.app).map(|unit| &unit.classes));
        let texts = lists.flatten().collect_vec();
        for text in &texts {
            let name = self.classes.declare(text.get_ref());
            let name = self.at(text, name)?;
            self.require(
                text,
                name.split('.').next() != Some(HARNESS),
                "the package `harness` is the container's own",
            )?;
            self.names.insert(text.span().start, name);
        }
        let patches =
            file.jvm.patch_module.values().flatten().filter_map(|jar| file.jars.get(jar.get_ref()));
        let patched: FxHashSet<&str> =
            patches.flatten().map(|text| package_of(&self.names[&text.span().start])).collect();
        for (name, class) in &mut self.classes.0 {
            class.is_only_loaded = jdk.has_package_of(name) || patched.contains(package_of(name));
        }
        texts.into_iter().try_for_each(|text| {
            self.at(text, self.classes.check_supertypes(&self.names[&text.span().start]))
        })
    }

    fn declared(&self, label: &str, list: &Texts, more: &[Name]) -> Option<Arc<Library>> {
        let names = list.iter().map(|text| &self.names[&text.span().start]).chain(more);
        (list.len() + more.len() > 0).then(|| {
            Arc::new(Library::declared(label, names.map(|name| self.classes.0[name].info.clone())))
        })
    }

    fn libraries(&mut self, entries: &Texts, kind: PathKind) -> Result<Vec<Arc<Library>>> {
        let mut libraries = Vec::new();
        for entry in entries {
            if let Some(list) = self.file.jars.get(entry.get_ref()) {
                libraries.extend(self.declared(entry.get_ref(), list, &[]));
                continue;
            }
            let path: [PathBuf; 1] = [self.folder.join(entry.get_ref())];
            let mut opener = Opener::new(self.release);
            let opened = match kind {
                PathKind::Boot => opener.boot_path(&path),
                PathKind::Extensions if path[0].is_dir() => opener.extensions(&path),
                PathKind::Classes if is_webapp(&path[0]) => opener.webapp(&path[0]),
                PathKind::Extensions | PathKind::Classes => opener.class_path(&path),
            };
            let opened = self.at(entry, opened.map_err(|error| error.to_string()))?;
            let hint = did_you_mean(entry.get_ref(), self.file.jars.keys().map(String::as_str));
            self.require(
                entry,
                !opened.is_empty(),
                format!(
                    "{} is not in [jars], and there is no such folder or JAR{hint}",
                    path[0].display()
                ),
            )?;
            let opened = opened.into_iter().map(Arc::new).collect_vec();
            self.files.extend(opened.iter().cloned());
            libraries.extend(opened);
        }
        Ok(libraries)
    }

    fn boot_paths(&mut self, jvm: &JvmTable, jdk: &Jdk) -> Result<BootPaths> {
        let release = self.release;
        for (entries, flag) in
            [(&jvm.boot_prepend, "-Xbootclasspath/p"), (&jvm.extensions, "extension directories")]
        {
            let message = format!(
                "Java {release} does not start with {flag}; set `version = 8` or use `patch_module`"
            );
            entries
                .iter()
                .try_for_each(|entry| self.require(entry, release == OLDEST_RELEASE, &message))?;
        }
        let mut patches = Vec::new();
        for (module, entries) in &jvm.patch_module {
            self.require(
                module,
                release > OLDEST_RELEASE,
                "Java 8 has no modules; use `boot_prepend`",
            )?;
            let known = || jdk.modules.iter().map(|module| &*module.name);
            self.require(
                module,
                known().contains(&&**module.get_ref()),
                format!(
                    "Java {release} has no such module{}",
                    did_you_mean(module.get_ref(), known())
                ),
            )?;
            patches.push((module.get_ref().clone(), self.libraries(entries, PathKind::Boot)?));
        }
        Ok(BootPaths {
            prepend: self.libraries(&jvm.boot_prepend, PathKind::Boot)?,
            endorsed: Vec::new(),
            append: self.libraries(&jvm.boot_append, PathKind::Boot)?,
            extensions: self.libraries(&jvm.extensions, PathKind::Extensions)?,
            patches,
            class_path: self
                .declared("host.jar", &jvm.classes, &[])
                .into_iter()
                .chain(self.libraries(&jvm.class_path, PathKind::Classes)?)
                .collect(),
        })
    }

    fn units(&mut self) -> Result<Vec<Unit>> {
        let file = self.file;
        if file.app.is_empty() {
            return Err(self.source.error(0..0, "a scenario needs an [[app]]"));
        }
        let tables = file
            .loader
            .iter()
            .map(|table| (table, false))
            .chain(file.app.iter().map(|table| (table, true)))
            .collect_vec();
        let mut units: Vec<Unit> = Vec::new();
        for &(table, is_app) in &tables {
            self.require(
                &table.name,
                units.len() < MOST_UNITS,
                format!("a scenario may have {MOST_UNITS} loaders and apps"),
            )?;
            let exporter = |package: &str| {
                tables[..units.len()].iter().position(|(other, _)| {
                    other.exports.iter().any(|export| export.get_ref() == package)
                })
            };
            let unit = self.unit(table, is_app, &units, exporter)?;
            units.push(unit);
        }
        // Actions come last, since one may name a class of any library.
        for (position, (table, _)) in tables.iter().enumerate() {
            let [deploy, request, undeploy] =
                [&table.deploy, &table.request, &table.undeploy].map(|texts| {
                    texts
                        .iter()
                        .map(|text| self.step(text, &units[..=position]))
                        .collect::<Result<Vec<Step>>>()
                });
            if let Some(app) = &mut units[position].app {
                app.steps = [deploy?, request?, undeploy?];
            }
        }
        for step in
            units.iter().flat_map(|unit| &unit.app).flat_map(|app| app.steps.iter().flatten())
        {
            self.classes
                .check_removal(&step.sentence.action)
                .map_err(|message| self.source.error(step.span.clone(), message))?;
        }
        Ok(units)
    }

    fn unit(
        &mut self,
        table: &UnitTable,
        is_app: bool,
        earlier: &[Unit],
        exporter: impl Fn(&str) -> Option<usize>,
    ) -> Result<Unit> {
        let name = table.name.get_ref();
        self.require(&table.name, target(earlier, name).is_none() && name != "bootstrap", "another loader has this name; `app`, `platform`, `extension` and `bootstrap` are the JVM's own")?;
        self.require(
            &table.name,
            !name.is_empty() && !name.contains(|c: char| c.is_control() || c == '\''),
            "a name must not be empty, or hold a control character or a single quote",
        )?;
        let acts =
            [&table.deploy, &table.request, &table.undeploy].iter().any(|steps| !steps.is_empty());
        let has_app_keys = acts
            || table.main.is_some()
            || table.redeploy.is_some()
            || table.generated_classes.is_some()
            || table.class_size.is_some();
        self.require(
            &table.name,
            is_app || !has_app_keys,
            "a [[loader]] only holds classes; make this an [[app]] with `redeploy = false`",
        )?;
        let parent = table.parent.as_ref().map_or(Ok(Target::App), |parent| {
            self.at(parent, find_loader(earlier, parent.get_ref()))
        })?;
        let style = table.delegation.unwrap_or(match self.file.container.kind {
            ContainerKind::Tomcat | ContainerKind::Jetty if is_app => Style::Webapp,
            ContainerKind::Osgi if is_app => Style::Osgi,
            _ => Style::ParentFirst,
        });
        table.imports.iter().try_for_each(|import| {
            self.require(
                import,
                style == Style::Osgi,
                "only a loader with `delegation = \"osgi\"` imports packages",
            )
        })?;
        // As from OSGi's system bundle, a package that nothing exports comes from the parent.
        let imports = table
            .imports
            .iter()
            .map(|package| {
                (
                    package.get_ref().clone(),
                    exporter(package.get_ref()).map_or(parent, Target::Unit),
                )
            })
            .collect();
        let app = is_app.then(|| self.app(table)).transpose()?;
        let own = app
            .iter()
            .flat_map(|app| app.generated.iter().chain([&app.main]))
            .cloned()
            .collect_vec();
        let declared = self.declared(
            &format!("{}.jar", name.trim_start_matches('/').trim_end_matches(".jar")),
            &table.classes,
            &own,
        );
        let libraries =
            declared.into_iter().chain(self.libraries(&table.path, PathKind::Classes)?).collect();
        Ok(Unit { name: name.as_str().into(), parent, style, libraries, imports, app })
    }

    fn app(&mut self, table: &UnitTable) -> Result<App> {
        let place = table.main.as_ref().unwrap_or(&table.name);
        let main: Name = table
            .main
            .as_ref()
            .map_or_else(
                || format!("{}.App", package_for(table.name.get_ref())),
                |main| main.get_ref().clone(),
            )
            .into();
        self.require(
            place,
            is_class_name(&main) && !main.starts_with("java.") && !main.starts_with("harness."),
            "expected a class with a package of its own, such as shop.App",
        )?;
        let listed = |list: &Texts| {
            list.iter().filter(|text| self.names[&text.span().start] == main).count()
        };
        let is_own = match self.classes.0.get(&main) {
            Some(class) => {
                *class.info == ClassInfo::plain(&main)
                    && !class.is_only_loaded
                    && listed(&table.classes) > 0
                    && listed(&table.classes)
                        == self.names.values().filter(|&name| *name == main).count()
            }
            None => true,
        };
        let is_imported =
            table.imports.iter().any(|package| package.get_ref() == package_of(&main));
        self.require(place, is_own && !is_imported, format!("the app's actions run in {main}, which must be a plain class of this app alone; name another with `main`"))?;
        self.classes.add(ClassInfo::plain(&main));

        let size = self.size(&table.class_size)?;
        let count = self.number(&table.generated_classes, 0..=100_000)?.unwrap_or(0);
        let generated = (1..=count).map(|number| {
            let plain = ClassInfo::plain(&format!("{main}_generated.C{number}"));
            let name = plain.name.clone();
            self.classes.add(ClassInfo { metaspace: size.unwrap_or(plain.metaspace), ..plain });
            name
        });
        Ok(App {
            generated: generated.collect(),
            main,
            redeploys: table.redeploy.unwrap_or(true),
            steps: Default::default(),
        })
    }

    /// `units` ends with the one that acts.
    fn step(&mut self, text: &Spanned<String>, units: &[Unit]) -> Result<Step> {
        let sentence = self.at(text, Sentence::parse(text.get_ref()))?;
        let ty = match (&sentence.action, sentence.action.value().map(Value::innermost)) {
            (Action::Probe(_, ty), _) | (_, Some(Value::New(ty) | Value::Class(ty))) => Some(ty),
            _ => None,
        };
        self.require(
            text,
            self.release >= FIRST_WITH_HIDDEN_CLASSES || ty.is_none_or(|ty| ty.hidden.is_none()),
            "hidden classes need Java 15 or later",
        )?;
        if let Action::Load(_, Some(loader)) = &sentence.action {
            self.at(text, find_loader(units, loader))?;
        }
        let prepared = self.classes.prepare_for(&sentence.action, &self.files);
        self.at(text, prepared)?;
        Ok(Step { sentence, span: text.span() })
    }
}

fn find_loader(earlier: &[Unit], name: &str) -> std::result::Result<Target, String> {
    let known = earlier.iter().map(|unit| &*unit.name).chain(["app", "platform"]);
    target(earlier, name).ok_or_else(|| {
        format!("no [[loader]] or earlier [[app]] is called `{name}`{}", did_you_mean(name, known))
    })
}
