//! The packages and public top-level classes of the long-term JDKs, for working without one.
//!
//! Each line of `catalog.tsv` has the releases that it holds for, a module, a package, and classes.
//! It lists the modules that are resolved by default, and is made from real JDKs by the test below.

use super::{Jdk, Module, OLDEST_RELEASE};
use crate::runtime::files::{ClassInfo, Library};
use itertools::Itertools;
use std::sync::Arc;

const CATALOG: &str = include_str!("catalog.tsv");
const RELEASES: [u32; 5] = [8, 11, 17, 21, 25];

/// The module, package and classes of each line for a release that the catalog has.
fn lines(release: u32) -> impl Iterator<Item = (&'static str, &'static str, &'static str)> {
    let release = release.to_string();
    let rows = CATALOG.lines().filter_map(|line| line.split('\t').collect_tuple());
    rows.filter(move |row: &(&str, _, _, _)| row.0.split(',').any(|listed| listed == release))
        .map(|row| (row.1, row.2, row.3))
}

impl Jdk {
    /// A release between two of the catalog's is taken to be like the older, but 9 and 10 like 11.
    pub fn from_catalog(release: u32) -> Jdk {
        let nearest = RELEASES.into_iter().rfind(|&listed| {
            listed <= release.max(if release > OLDEST_RELEASE { 11 } else { OLDEST_RELEASE })
        });
        let modules = lines(nearest.unwrap_or(OLDEST_RELEASE))
            .into_group_map_by(|line| line.0)
            .into_iter()
            .sorted();
        let modules = modules.map(|(name, lines)| {
            let classes = lines.iter().flat_map(|(_, package, classes)| {
                classes.split_whitespace().map(move |class| format!("{package}.{class}"))
            });
            let label =
                if release == OLDEST_RELEASE { name.into() } else { format!("jrt:/{name}") };
            let library =
                Library::declared(&label, classes.map(|class| Arc::new(ClassInfo::plain(&class))));
            Module {
                name: name.into(),
                library: Arc::new(library),
                packages: lines.iter().map(|line| line.1.into()).collect(),
                info: None,
            }
        });
        match release {
            OLDEST_RELEASE => Jdk {
                release,
                home: None,
                boot: modules.map(|module| module.library).collect(),
                modules: Vec::new(),
            },
            _ => Jdk { release, home: None, boot: Vec::new(), modules: modules.collect() },
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::runtime::files::package_of;
    use crate::runtime::jdk::ModuleOptions;
    use std::collections::{BTreeMap, BTreeSet};

    /// Module, package and class. The class is empty in a package that has no API.
    type Item = (String, String, String);

    fn is_standard(package: &str) -> bool {
        ["java.", "javax.", "org."].iter().any(|prefix| package.starts_with(prefix))
    }

    fn measure(jdk: &Jdk) -> BTreeSet<Item> {
        let mut items = BTreeSet::new();
        let mut add = |module: &str, library: &Arc<Library>, is_api: &dyn Fn(&str) -> bool| {
            let mut reader = library.reader();
            for class in library.class_names() {
                let (package, name) = class.rsplit_once('.').unwrap();
                // Parsing every class also shows that this JDK's class files can be read.
                if reader.class(class).unwrap().is_public && is_api(package) && !name.contains('$')
                {
                    items.insert((module.into(), package.into(), name.into()));
                } else if !is_api(package) && jdk.release > OLDEST_RELEASE {
                    items.insert((module.into(), package_of(class).into(), String::new()));
                }
            }
        };
        jdk.boot.iter().for_each(|library| add("rt.jar", library, &is_standard));
        for module in ModuleOptions::default().resolve(&jdk.modules).unwrap() {
            let exports = &module.info.as_ref().unwrap().exports;
            add(&module.name, &module.library, &|package| {
                exports.iter().any(|exported| **exported == *package)
            });
        }
        items
    }

    /// To make the catalog again, give all five JDKs and set `LEAKPIN_WRITE_CATALOG`.
    #[test]
    #[ignore = "needs Java"]
    fn the_catalog_agrees_with_real_jdks() {
        let homes =
            std::env::var_os("LEAKPIN_JDKS").expect("LEAKPIN_JDKS lists the JDK homes to test");
        let jdks = std::env::split_paths(&homes)
            .map(|home| Jdk::open(&home).unwrap())
            .sorted_by_key(|jdk| jdk.release);
        let measured = jdks
            .filter(|jdk| RELEASES.contains(&jdk.release))
            .map(|jdk| (jdk.release, measure(&jdk)))
            .collect_vec();
        assert!(!measured.is_empty());
        if std::env::var_os("LEAKPIN_WRITE_CATALOG").is_some() {
            assert_eq!(measured.iter().map(|jdk| jdk.0).collect_vec(), RELEASES);
            let releases = measured
                .iter()
                .flat_map(|(release, items)| items.iter().map(move |item| (item, release)))
                .into_group_map();
            let mut rows: BTreeMap<_, BTreeSet<&str>> = BTreeMap::new();
            for ((module, package, class), releases) in releases {
                rows.entry((module, package, releases.iter().join(","))).or_default().insert(class);
            }
            let line = |((module, package, releases), classes): (
                (&String, &String, String),
                BTreeSet<&str>,
            )| {
                format!("{releases}\t{module}\t{package}\t{}\n", classes.iter().join(" "))
            };
            return std::fs::write(
                "src/runtime/jdk/catalog.tsv",
                rows.into_iter().map(line).collect::<String>(),
            )
            .unwrap();
        }
        for (release, items) in measured {
            let listed = lines(release).flat_map(|(module, package, classes)| {
                classes.split(' ').map(move |class| (module.into(), package.into(), class.into()))
            });
            // Vendors differ in the rest.
            let listed: BTreeSet<Item> = listed.collect();
            let differing = items
                .symmetric_difference(&listed)
                .filter(|item| is_standard(&item.1) && !item.2.is_empty());
            assert_eq!(differing.collect_vec(), Vec::<&Item>::new(), "JDK {release}");
        }
    }
}
