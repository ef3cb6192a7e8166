//! A JDK's own classes: read from an installation, or from the catalog when there is none.

mod catalog;
mod modules;

pub use modules::{Module, ModuleOptions};

use super::files::{FileError, Library, Opener, open_image, package_of};
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub const OLDEST_RELEASE: u32 = 8;
/// The JARs of JDK 8's boot path, in order.
const BOOT_JARS: [&str; 7] =
    ["resources.jar", "rt.jar", "sunrsasign.jar", "jsse.jar", "jce.jar", "charsets.jar", "jfr.jar"];

pub struct Jdk {
    pub release: u32,
    /// `None` if the classes come from the catalog, which lists only the public API.
    pub home: Option<PathBuf>,
    /// JDK 8's boot path.
    pub boot: Vec<Arc<Library>>,
    /// From JDK 9: every module of the image, resolved or not.
    pub modules: Vec<Module>,
}

impl Jdk {
    pub fn open(home: &Path) -> Result<Jdk, FileError> {
        let image = home.join("lib/modules");
        if image.is_file() {
            let modules =
                open_image(&image)?.into_iter().map(|(name, library)| Module::read(name, library));
            let modules: Vec<Module> = modules.collect::<Result<_, _>>()?;
            let release = release_of(home, &modules)
                .ok_or_else(|| FileError::new(home.display(), "its version is not recorded"))?;
            return Ok(Jdk { release, home: Some(home.into()), boot: Vec::new(), modules });
        }
        let runtime = [home.join("jre"), home.into()]
            .into_iter()
            .find(|runtime| runtime.join("lib/rt.jar").is_file());
        let runtime = runtime.ok_or_else(|| {
            FileError::new(
                home.display(),
                "it is not a Java home: it has neither lib/modules nor lib/rt.jar",
            )
        })?;
        let boot = Opener::new(OLDEST_RELEASE)
            .boot_path(&BOOT_JARS.map(|jar| runtime.join("lib").join(jar)))?;
        Ok(Jdk {
            release: OLDEST_RELEASE,
            home: Some(runtime),
            boot: boot.into_iter().map(Arc::new).collect(),
            modules: Vec::new(),
        })
    }

    /// Whether the class is in one of the JDK's packages, whether or not the JDK has it.
    pub fn has_package_of(&self, class: &str) -> bool {
        let outermost = class.split('$').next().unwrap_or(class);
        let is_internal =
            || ["sun.", "com.sun.", "jdk."].iter().any(|prefix| class.starts_with(prefix));
        class.starts_with("java.")
            || self.modules.iter().any(|module| module.packages.contains(package_of(class)))
            || self.boot.iter().any(|library| {
                library.contains(outermost) || (self.home.is_none() && is_internal())
            })
    }

    /// One of JDK 8's own folders, such as `lib/ext`.
    pub fn folder(&self, name: &str) -> Vec<PathBuf> {
        self.home
            .iter()
            .filter(|_| self.release == OLDEST_RELEASE)
            .map(|home| home.join(name))
            .collect()
    }
}

/// From the `release` file, or else from the format of the JDK's own class files.
fn release_of(home: &Path, modules: &[Module]) -> Option<u32> {
    const MAJOR_VERSION_OF_RELEASE_0: u32 = 44;
    let stated = std::fs::read_to_string(home.join("release")).ok().and_then(|text| {
        crate::heap::release_of(text.lines().find_map(|line| line.strip_prefix("JAVA_VERSION=\""))?)
    });
    stated.or_else(|| {
        let base = modules.iter().find(|module| module.name == "java.base")?;
        u32::from(*base.library.reader().bytes("java.lang.Object").ok()??.get(7)?)
            .checked_sub(MAJOR_VERSION_OF_RELEASE_0)
    })
}
