//! The one resolver: for a loader and a class name, the places that are searched, in order.
//! It has no state. The first place that has the class wins, and that place's loader defines it.

use super::files::{Library, package_of};
use super::jdk::{Jdk, Module, OLDEST_RELEASE};
use rustc_hash::FxHashMap;
use std::sync::Arc;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct LoaderId(pub u32);

impl LoaderId {
    pub const BOOT: LoaderId = LoaderId(0);
    /// The extension loader on JDK 8.
    pub const PLATFORM: LoaderId = LoaderId(1);
    pub const APP: LoaderId = LoaderId(2);

    pub fn index(self) -> usize {
        self.0 as usize
    }

    pub fn is_built_in(self) -> bool {
        self <= LoaderId::APP
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    BootPrepend,
    Endorsed,
    Jdk,
    Patch,
    BootAppend,
    Extension,
    ClassPath,
    /// The path of a loader that is not built in.
    Own,
}

impl Origin {
    pub fn name(self) -> &'static str {
        match self {
            Origin::BootPrepend => "-Xbootclasspath/p",
            Origin::Endorsed => "endorsed directories",
            Origin::Jdk => "the JDK",
            Origin::Patch => "--patch-module",
            Origin::BootAppend => "-Xbootclasspath/a",
            Origin::Extension => "extension directories",
            Origin::ClassPath => "the class path",
            Origin::Own => "its own path",
        }
    }
}

/// Libraries that are searched in order.
pub struct SearchPath {
    pub origin: Origin,
    /// The module that its classes are in, if they are in one.
    pub module: Option<String>,
    pub libraries: Vec<Arc<Library>>,
    /// The first library that has each class, if there are several libraries.
    first: FxHashMap<Arc<str>, u32>,
}

impl SearchPath {
    pub fn new(origin: Origin, libraries: Vec<Arc<Library>>) -> SearchPath {
        let mut first = FxHashMap::default();
        if libraries.len() > 1 {
            first.reserve(libraries.iter().map(|library| library.class_names().count()).sum());
            for (position, library) in libraries.iter().enumerate().rev() {
                first.extend(library.class_names().map(|class| (class.clone(), position as u32)));
            }
        }
        SearchPath { origin, module: None, libraries, first }
    }

    pub fn find(&self, class: &str) -> Option<&Arc<Library>> {
        match &self.libraries[..] {
            [only] => Some(only).filter(|library| library.contains(class)),
            libraries => self.first.get(class).map(|&position| &libraries[position as usize]),
        }
    }
}

#[derive(Clone)]
pub enum Delegation {
    ParentFirst,
    /// Tomcat's: the JDK, then its own path, then the parent. The parent comes before its own path
    /// for the container's packages, or for all if `delegate` is set.
    Webapp {
        delegate: bool,
        api: ServletApi,
    },
    /// OSGi's: `java.*` from the parent, an imported package only from its exporter, else its own.
    Bundle {
        imports: FxHashMap<String, LoaderId>,
    },
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ServletApi {
    /// Tomcat 8.5 and 9.
    Javax,
    Jakarta,
}

pub struct Loader {
    pub name: Arc<str>,
    pub parent: Option<LoaderId>,
    pub delegation: Delegation,
    pub paths: Vec<Arc<SearchPath>>,
}

/// What a JVM is started with, besides its JDK.
#[derive(Clone, Default)]
pub struct BootPaths {
    pub prepend: Vec<Arc<Library>>,
    pub endorsed: Vec<Arc<Library>>,
    pub append: Vec<Arc<Library>>,
    pub extensions: Vec<Arc<Library>>,
    pub patches: Vec<(String, Vec<Arc<Library>>)>,
    pub class_path: Vec<Arc<Library>>,
}

/// One step of a search.
#[derive(Clone, Copy)]
pub struct Probe<'a> {
    pub loader: LoaderId,
    pub path: &'a SearchPath,
    /// Why a loader that does not simply ask its parent first went here.
    pub reason: Option<&'static str>,
}

pub struct Found<'a> {
    pub probe: Probe<'a>,
    pub library: &'a Arc<Library>,
}

impl Found<'_> {
    /// Only the JDK's own loaders may define `java.*` classes.
    pub fn is_prohibited(&self, class: &str, release: u32) -> bool {
        let trusted = if release == OLDEST_RELEASE { LoaderId::BOOT } else { LoaderId::PLATFORM };
        class.starts_with("java.") && self.probe.loader > trusted
    }

    /// What is unusual about the place that the class came from.
    pub fn remark(&self) -> Option<String> {
        let place = match self.probe.path.origin {
            Origin::BootPrepend | Origin::Endorsed | Origin::Patch => "a patched boot path",
            Origin::BootAppend | Origin::Extension => "an extended boot path",
            Origin::Jdk | Origin::ClassPath | Origin::Own => return None,
        };
        let unverified = if self.probe.loader == LoaderId::BOOT {
            "; boot classes skip bytecode verification"
        } else {
            ""
        };
        Some(format!("it came from {place} ({}){unverified}", self.probe.path.origin.name()))
    }
}

pub struct ModulePaths {
    pub loader: LoaderId,
    /// Its patch, if it has one, and then its own classes.
    pub paths: Vec<Arc<SearchPath>>,
}

pub struct Resolver {
    pub release: u32,
    pub modules: Vec<ModulePaths>,
    loaders: Vec<Loader>,
    module_of_package: FxHashMap<Arc<str>, usize>,
}

impl Resolver {
    /// `modules` are those of the JDK that the launch resolves.
    pub fn new(jdk: &Jdk, modules: &[&Module], mut paths: BootPaths) -> Resolver {
        let path = |origin, libraries: Vec<_>| {
            (!libraries.is_empty()).then(|| Arc::new(SearchPath::new(origin, libraries)))
        };
        let built_in = |name: &str, parent, paths: Vec<(Origin, Vec<Arc<Library>>)>| Loader {
            name: name.into(),
            parent,
            delegation: Delegation::ParentFirst,
            paths: paths
                .into_iter()
                .filter_map(|(origin, libraries)| path(origin, libraries))
                .collect(),
        };
        let boot = vec![
            (Origin::BootPrepend, paths.prepend),
            (Origin::Endorsed, paths.endorsed),
            (Origin::Jdk, jdk.boot.clone()),
            (Origin::BootAppend, paths.append),
        ];
        let platform = if jdk.release == OLDEST_RELEASE { "extension" } else { "platform" };
        let loaders = vec![
            built_in("bootstrap", None, boot),
            built_in(platform, Some(LoaderId::BOOT), vec![(Origin::Extension, paths.extensions)]),
            built_in("app", Some(LoaderId::PLATFORM), vec![(Origin::ClassPath, paths.class_path)]),
        ];
        let mut resolver = Resolver {
            release: jdk.release,
            modules: Vec::new(),
            loaders,
            module_of_package: FxHashMap::default(),
        };
        for (position, module) in modules.iter().enumerate() {
            let patch = paths
                .patches
                .extract_if(.., |patch| patch.0 == module.name)
                .next()
                .map(|patch| patch.1);
            let added = patch
                .iter()
                .flatten()
                .flat_map(|library| library.class_names())
                .map(|class| package_of(class).into());
            resolver.module_of_package.extend(
                module.packages.iter().cloned().chain(added).map(|package| (package, position)),
            );
            let parts = patch
                .map(|patch| (Origin::Patch, patch))
                .into_iter()
                .chain([(Origin::Jdk, vec![module.library.clone()])]);
            let in_module = |(origin, libraries)| {
                Arc::new(SearchPath {
                    module: Some(module.name.clone()),
                    ..SearchPath::new(origin, libraries)
                })
            };
            resolver.modules.push(ModulePaths {
                loader: module.loader(),
                paths: parts.map(in_module).collect(),
            });
        }
        resolver
    }

    pub fn add(&mut self, loader: Loader) -> LoaderId {
        self.loaders.push(loader);
        LoaderId(self.loaders.len() as u32 - 1)
    }

    pub fn loader(&self, id: LoaderId) -> &Loader {
        &self.loaders[id.index()]
    }

    /// The loader and those above it, nearest first.
    pub fn ancestry(&self, id: LoaderId) -> impl Iterator<Item = LoaderId> {
        std::iter::successors(Some(id), |&id| self.loader(id).parent)
    }

    pub fn module_of(&self, class: &str) -> Option<&ModulePaths> {
        self.module_of_package.get(package_of(class)).map(|&position| &self.modules[position])
    }

    pub fn find(&self, loader: LoaderId, class: &str) -> Option<Found<'_>> {
        self.order(loader, class)
            .into_iter()
            .find_map(|probe| Some(Found { library: probe.path.find(class)?, probe }))
    }

    /// Every place that `loader` would look for the class, if none had it.
    pub fn order(&self, loader: LoaderId, class: &str) -> Vec<Probe<'_>> {
        let mut probes = Vec::new();
        self.extend_order(loader, class, None, &mut probes);
        probes
    }

    fn extend_order<'a>(
        &'a self,
        id: LoaderId,
        class: &str,
        reason: Option<&'static str>,
        out: &mut Vec<Probe<'a>>,
    ) {
        let add = |out: &mut Vec<Probe<'a>>, loader, paths: &'a [Arc<SearchPath>], reason| {
            for path in paths {
                if out.iter().all(|probe| !std::ptr::eq(probe.path, &**path)) {
                    out.push(Probe { loader, path, reason });
                }
            }
        };
        let loader = self.loader(id);
        let ask_parent = |out: &mut _, reason| {
            loader
                .parent
                .into_iter()
                .for_each(|parent| self.extend_order(parent, class, reason, out))
        };
        let module = self.module_of(class);
        match &loader.delegation {
            Delegation::ParentFirst => match module.filter(|_| id.is_built_in()) {
                Some(module) => add(
                    out,
                    module.loader,
                    &module.paths,
                    Some(
                        "the package is in a module, and nothing else on the boot or class path is searched",
                    ),
                ),
                None => {
                    ask_parent(out, reason);
                    add(out, id, &loader.paths, reason);
                }
            },
            &Delegation::Webapp { delegate, api } => {
                if module.is_none_or(|module| module.loader != LoaderId::APP) {
                    self.extend_order(
                        LoaderId::PLATFORM,
                        class,
                        Some("a webapp asks the JDK first"),
                        out,
                    );
                }
                if delegate || is_containers(class, api) {
                    ask_parent(
                        out,
                        Some(if delegate {
                            "the webapp is set to delegate"
                        } else {
                            "the package is the container's"
                        }),
                    );
                }
                add(out, id, &loader.paths, Some("a webapp looks before it asks its parent"));
                ask_parent(out, None);
            }
            Delegation::Bundle { .. } if class.starts_with("java.") => {
                ask_parent(out, Some("a bundle leaves java.* to its parent"))
            }
            Delegation::Bundle { imports } => match imports.get(package_of(class)) {
                Some(&exporter) => {
                    self.extend_order(exporter, class, Some("the package is imported"), out)
                }
                None => add(out, id, &loader.paths, reason.or(Some("the package is not imported"))),
            },
        }
    }
}

/// Tomcat's filter: the packages that a webapp may not replace.
fn is_containers(class: &str, api: ServletApi) -> bool {
    let is_in = |prefix: &str, packages: &[&str]| {
        let starts = |rest: &str, package: &str| {
            rest.strip_prefix(package).is_some_and(|rest| rest.starts_with('.'))
        };
        class
            .strip_prefix(prefix)
            .is_some_and(|rest| packages.iter().any(|package| starts(rest, package)))
    };
    let prefix = if api == ServletApi::Javax { "javax." } else { "jakarta." };
    let is_api =
        is_in(prefix, &["annotation", "el", "servlet", "websocket", "security.auth.message"])
            || is_in("javax.", &["websocket"]);
    let is_tomcat =
        is_in("org.apache.", &["el", "catalina", "jasper", "juli", "tomcat", "naming", "coyote"]);
    (is_api && !is_in(prefix, &["servlet.jsp.jstl"]))
        || (is_tomcat && !is_in("org.apache.", &["tomcat.jdbc"]))
}
