//! The loaders that Tomcat puts between the JVM and a webapp.

use super::ClassPathError;
use super::flags::shared;
use crate::runtime::files::{FileError, Opener};
use crate::runtime::search::{
    Delegation, Loader, LoaderId, Origin, Resolver, SearchPath, ServletApi,
};
use itertools::Itertools;
use std::path::{Path, PathBuf};
use std::sync::Arc;

const DEFAULT_COMMON: &str = "${catalina.home}/lib,${catalina.home}/lib/*.jar";

/// What `catalina.sh` starts the JVM with.
pub fn class_path(home: &Path) -> Result<Vec<PathBuf>, ClassPathError> {
    let jars = ["bin/bootstrap.jar", "bin/tomcat-juli.jar"].map(|jar| home.join(jar));
    if !jars[0].is_file() {
        return Err(FileError::new(
            home.display(),
            "it is not a Tomcat home: it has no bin/bootstrap.jar",
        )
        .into());
    }
    Ok(jars.into())
}

/// Adds the common loader, the shared one if there is one, and the webapp's.
pub fn add_loaders(
    resolver: &mut Resolver,
    opener: &mut Opener,
    home: Option<&Path>,
    war: &Path,
) -> Result<LoaderId, FileError> {
    let own = |libraries| vec![Arc::new(SearchPath::new(Origin::Own, shared(libraries)))];
    let mut parent = LoaderId::APP;
    if let Some(home) = home {
        let properties = std::fs::read(home.join("conf/catalina.properties")).unwrap_or_default();
        let properties = String::from_utf8_lossy(&properties).replace('\r', "").replace("\\\n", "");
        for (name, default) in [("common", DEFAULT_COMMON), ("shared", "")] {
            let setting = properties
                .lines()
                .filter_map(|line| line.split_once('='))
                .rfind(|(key, _)| key.trim() == format!("{name}.loader"));
            let entries = repositories(setting.map_or(default, |setting| setting.1), home);
            if !entries.is_empty() {
                let paths = own(opener.class_path(&entries)?);
                parent = resolver.add(Loader {
                    name: name.into(),
                    parent: Some(parent),
                    delegation: Delegation::ParentFirst,
                    paths,
                });
            }
        }
    }
    let has = |class| resolver.find(parent, class).is_some();
    let api = if has("javax.servlet.Servlet") && !has("jakarta.servlet.Servlet") {
        ServletApi::Javax
    } else {
        ServletApi::Jakarta
    };
    let context = Opener::webapp_file(war, "META-INF/context.xml")?.unwrap_or_default();
    let delegation =
        Delegation::Webapp { delegate: delegates(&String::from_utf8_lossy(&context)), api };
    Ok(resolver.add(Loader {
        name: "webapp".into(),
        parent: Some(parent),
        delegation,
        paths: own(opener.webapp(war)?),
    }))
}

fn repositories(setting: &str, home: &Path) -> Vec<PathBuf> {
    let home = home.to_string_lossy();
    let entries = setting
        .split(',')
        .map(|entry| entry.trim().trim_matches('"'))
        .filter(|entry| !entry.is_empty());
    let expand = |entry: &str| {
        entry
            .replace("${catalina.base}", &home)
            .replace("${catalina.home}", &home)
            .replace("*.jar", "*")
    };
    entries.map(expand).unique().map(PathBuf::from).collect()
}

/// Whether a `context.xml` has `<Loader delegate="true"/>`, outside its comments.
fn delegates(context: &str) -> bool {
    let uncommented = context.split("-->").filter_map(|part| part.split("<!--").next()).join("");
    let attributes =
        uncommented.split("<Loader").nth(1).and_then(|element| element.split('>').next());
    attributes.is_some_and(|attributes| {
        attributes.replace([' ', '\t', '"', '\''], "").contains("delegate=true")
    })
}
