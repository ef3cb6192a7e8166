//! The JDK's modules: which loader each has, and which of them a launch resolves.

use crate::runtime::files::{FileError, Library, ModuleInfo, package_of};
use crate::runtime::search::LoaderId;
use rustc_hash::FxHashSet;
use std::sync::Arc;

/// The lists of the JDK's `ModuleLoaderMap`, over JDK 9 to 25. Any other module is the application
/// loader's. A name stands for itself and, with a dot at its end, for all that begin with it.
const BOOT: &str = "java.base java.datatransfer java.desktop java.instrument java.logging java.management \
    java.management.rmi java.naming java.prefs java.rmi java.security.sasl java.xml jdk.incubator.foreign \
    jdk.incubator.vector jdk.incubator.concurrent jdk.internal.vm.ci jdk.jfr jdk.management jdk.management. \
    jdk.naming.ldap jdk.naming.rmi jdk.net jdk.nio.mapmode jdk.sctp jdk.unsupported";
const PLATFORM: &str = "java. jdk.accessibility jdk.aot jdk.charsets jdk.crypto.cryptoki jdk.crypto.ec \
    jdk.crypto.mscapi jdk.dynalink jdk.graal.compiler jdk.graal.compiler. jdk.httpserver \
    jdk.internal.vm.compiler jdk.internal.vm.compiler. jdk.jsobject jdk.localedata jdk.naming.dns \
    jdk.scripting.nashorn jdk.security.auth jdk.security.jgss jdk.xml.dom jdk.zipfs";

pub struct Module {
    pub name: String,
    pub library: Arc<Library>,
    pub packages: FxHashSet<Arc<str>>,
    /// `None` if it is not known, in which case the module is taken to be resolved.
    pub info: Option<ModuleInfo>,
}

/// `--add-modules` and `--limit-modules`.
#[derive(Default)]
pub struct ModuleOptions {
    pub add: Vec<String>,
    pub limit: Vec<String>,
}

impl Module {
    pub(super) fn read(name: String, library: Library) -> Result<Module, FileError> {
        let library = Arc::new(library);
        let info =
            library.reader().bytes("module-info")?.and_then(|bytes| ModuleInfo::parse(&bytes));
        let packages: FxHashSet<&str> =
            library.class_names().map(|class| package_of(class)).collect();
        Ok(Module { name, packages: packages.into_iter().map(Into::into).collect(), library, info })
    }

    pub fn loader(&self) -> LoaderId {
        let lists = |list: &str| {
            list.split_whitespace().any(|name| {
                self.name == name || (name.ends_with('.') && self.name.starts_with(name))
            })
        };
        [(BOOT, LoaderId::BOOT), (PLATFORM, LoaderId::PLATFORM)]
            .into_iter()
            .find(|(list, _)| lists(list))
            .map_or(LoaderId::APP, |found| found.1)
    }

    fn is_incubating(&self) -> bool {
        self.name.starts_with("jdk.incubator.")
    }
}

impl ModuleOptions {
    /// The modules of the boot layer, for a program on the class path. `Err` is an unknown module.
    pub fn resolve<'m>(&self, modules: &'m [Module]) -> Result<Vec<&'m Module>, &str> {
        let named = || self.add.iter().filter(|name| !name.starts_with("ALL-"));
        let is_complete = modules.iter().all(|module| module.info.is_some());
        if let Some(unknown) = named()
            .chain(&self.limit)
            .find(|&name| is_complete && modules.iter().all(|module| module.name != *name))
        {
            return Err(unknown);
        }
        let all: Vec<&Module> = modules.iter().collect();
        let is_added = |module: &Module| self.add.contains(&module.name);
        let observable = if self.limit.is_empty() || !is_complete {
            all
        } else {
            let limited = closure(&all, |module| self.limit.contains(&module.name), false);
            all.into_iter()
                .filter(|module| {
                    is_added(module) || limited.iter().any(|kept| kept.name == module.name)
                })
                .collect()
        };
        let adds_all = self.add.iter().any(|name| name == "ALL-SYSTEM");
        let has_api =
            |module: &Module| module.info.as_ref().is_none_or(|info| !info.exports.is_empty());
        Ok(closure(
            &observable,
            |module| is_added(module) || (!module.is_incubating() && (adds_all || has_api(module))),
            true,
        ))
    }
}

/// The roots, what they require and, if `binds_services`, the providers of what they use.
fn closure<'m>(
    modules: &[&'m Module],
    is_root: impl Fn(&Module) -> bool,
    binds_services: bool,
) -> Vec<&'m Module> {
    let (mut resolved, mut rest): (Vec<&Module>, Vec<&Module>) =
        modules.iter().partition(|module| is_root(module));
    let mut next = 0;
    while let Some(module) = resolved.get(next) {
        if let Some(info) = &module.info {
            let provides = |other: &Module| {
                other
                    .info
                    .iter()
                    .flat_map(|other| &other.provides)
                    .any(|service| info.uses.contains(service))
            };
            let is_needed = |other: &mut &Module| {
                info.requires.iter().any(|name| **name == other.name)
                    || (binds_services && provides(other))
            };
            resolved.extend(rest.extract_if(.., is_needed));
        }
        next += 1;
    }
    resolved
}
