//! A scenario as it is written.

use crate::causes::Kind;
use serde::Deserialize;
use std::collections::BTreeMap;
use toml::Spanned;

pub type Texts = Vec<Spanned<String>>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ScenarioFile {
    #[serde(rename = "schema")]
    _schema: u32,
    #[serde(default)]
    pub description: String,
    pub cycles: Option<Spanned<u32>>,
    #[serde(default)]
    pub jvm: JvmTable,
    #[serde(default)]
    pub container: ContainerTable,
    /// JARs that exist only here, by name.
    #[serde(default)]
    pub jars: BTreeMap<String, Texts>,
    #[serde(default)]
    pub loader: Vec<UnitTable>,
    #[serde(default)]
    pub app: Vec<UnitTable>,
    #[serde(default)]
    pub expect: Expectations,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct JvmTable {
    pub version: Option<Spanned<u32>>,
    pub metaspace: Option<Spanned<String>>,
    pub max_metaspace: Option<Spanned<String>>,
    pub classes: Texts,
    pub class_path: Texts,
    pub boot_prepend: Texts,
    pub boot_append: Texts,
    pub extensions: Texts,
    pub patch_module: BTreeMap<Spanned<String>, Texts>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ContainerTable {
    pub kind: ContainerKind,
    pub threads: Option<Spanned<u32>>,
    pub requests: Option<Spanned<u32>>,
    pub deregister_drivers: Option<bool>,
    pub renew_threads: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ContainerKind {
    #[default]
    Plain,
    Tomcat,
    Jetty,
    Osgi,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Style {
    ParentFirst,
    Webapp,
    /// With the `javax` filter of Tomcat 9.
    WebappJavax,
    Osgi,
}

/// A `[[loader]]` or an `[[app]]`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct UnitTable {
    pub name: Spanned<String>,
    pub parent: Option<Spanned<String>>,
    pub delegation: Option<Style>,
    #[serde(default)]
    pub classes: Texts,
    #[serde(default)]
    pub path: Texts,
    #[serde(default)]
    pub imports: Texts,
    #[serde(default)]
    pub exports: Texts,
    pub main: Option<Spanned<String>>,
    pub redeploy: Option<bool>,
    pub generated_classes: Option<Spanned<u32>>,
    pub class_size: Option<Spanned<String>>,
    #[serde(default)]
    pub deploy: Texts,
    #[serde(default)]
    pub request: Texts,
    #[serde(default)]
    pub undeploy: Texts,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Expectations {
    pub leaked: Option<Spanned<usize>>,
    pub soft: Option<Spanned<usize>>,
    pub pins: Option<Spanned<Vec<Kind>>>,
}
