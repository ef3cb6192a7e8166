//! The class-path report.

use serde::{Deserialize, Serialize};

/// Which copy of each class a JVM would load.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct ClassPathReport {
    /// The version of this format.
    pub schema: u32,
    /// The feature release of the JDK.
    pub java_version: u32,
    /// Whether `classes` were asked for by name. If not, they are those with a conflict.
    pub by_name: bool,
    /// By name, or in the order asked for.
    pub classes: Vec<ClassCopies>,
    /// Every folder and archive but the JDK's, by loader from the top, and in search order.
    pub path: Vec<PathEntry>,
    /// What was ignored, or could not be seen.
    pub notes: Vec<String>,
}

/// A folder or archive that a loader searches.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct PathEntry {
    /// The loader's name.
    pub loader: String,
    /// How it got there, such as `-Xbootclasspath/a`.
    pub origin: String,
    /// Its path.
    pub source: String,
    /// How many classes it has.
    pub classes: usize,
}

/// The copies of one class.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct ClassCopies {
    /// The binary name, as in `a.B$C`.
    pub name: String,
    /// Where the copy that is loaded is. `None` if loading fails.
    pub source: Option<String>,
    /// The loader that defines it.
    pub loader: Option<String>,
    /// The other copies, in search order.
    pub shadowed: Vec<String>,
    /// Those of `shadowed` whose bytes are not the loaded copy's.
    pub differing: Vec<String>,
    /// What is wrong, the worst first.
    pub problems: Vec<Problem>,
    /// Why loading fails, or what is unusual about the source.
    pub note: Option<String>,
}

/// What can be wrong with the copies of a class.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Problem {
    /// It is in a `java.*` package, which only the JDK may define.
    Prohibited,
    /// A module owns its package and has no such class.
    HiddenByModule,
    /// The file holds a class of another name.
    WrongName,
    /// It takes the place of a class of the JDK.
    OverridesJdk,
    /// The webapp and its container each define it, so there are two classes of one name.
    DefinedByBoth,
    /// The winner depends on the order in which the file system lists a folder.
    OrderDependent,
    /// A shadowed copy has other bytes.
    Differs,
    /// The JDK's class is loaded in its place.
    ShadowedByJdk,
    /// The container's class is loaded in place of the webapp's.
    ShadowedByContainer,
}

impl ClassPathReport {
    pub(crate) fn new(
        java_version: u32,
        path: Vec<PathEntry>,
        classes: Vec<ClassCopies>,
        by_name: bool,
        notes: Vec<String>,
    ) -> Self {
        ClassPathReport { schema: super::SCHEMA, java_version, by_name, classes, path, notes }
    }
}
