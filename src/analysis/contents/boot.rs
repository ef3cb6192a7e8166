//! What the JVM was told to put beside or over the JDK's own classes.

use super::Explorer;
use crate::java::{short_location, system_properties};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

/// JARs or folders that were added to the boot loader or to a module.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct BootAddition {
    /// The module that `--patch-module` names. None for the boot class path.
    pub module: Option<String>,
    /// The JARs and folders, in order.
    pub sources: Vec<String>,
}

impl Explorer<'_> {
    pub fn boot_additions(&self) -> Vec<BootAddition> {
        const APPENDED: &str = "jdk.boot.class.path.append";
        const WHOLE_PATH: &str = "sun.boot.class.path";
        const PATCH: &str = "jdk.module.patch.";
        let wanted = |key: &str| {
            [APPENDED, WHOLE_PATH, "java.home", "path.separator"].contains(&key)
                || key.starts_with(PATCH)
        };
        let properties = system_properties(self.cx.heap, &self.cx.roles, wanted);
        let get = |key: &str| properties.get(key).map(String::as_str);
        let (home, separator) = (get("java.home"), get("path.separator").unwrap_or(":"));
        let addition = |(key, value): (&String, &String)| {
            let (module, paths) = match key.as_str() {
                APPENDED | WHOLE_PATH => (None, value.as_str()),
                _ => value
                    .split_once('=')
                    .filter(|_| key.starts_with(PATCH))
                    .map(|it| (Some(it.0.into()), it.1))?,
            };
            let is_added =
                |path: &&str| key != WHOLE_PATH || home.is_none_or(|home| !path.starts_with(home));
            let sources = paths
                .split(separator)
                .filter(is_added)
                .filter_map(|path| short_location(&path.replace('\\', "/")));
            Some(BootAddition { module, sources: sources.collect() })
                .filter(|it| !it.sources.is_empty())
        };
        properties.iter().filter_map(addition).sorted().collect()
    }
}
