//! An unmodified Tomcat, with a temporary `CATALINA_BASE` and a copy of the app.

use super::harness::{Launch, property};
use super::{JvmError, failed};
use crate::runtime::{FileError, Library, Opener, copy_tree};
use itertools::Itertools;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

const CONFIGURATION: [(&str, &str); 3] = [
    ("server.xml", include_str!("tomcat/server.xml")),
    ("web.xml", include_str!("tomcat/web.xml")),
    ("logging.properties", include_str!("tomcat/logging.properties")),
];
/// What `catalina.sh` opens, so that Tomcat can clean up after an app.
const OPENED: [&str; 6] = [
    "java.base/java.lang",
    "java.base/java.lang.reflect",
    "java.base/java.io",
    "java.base/java.util",
    "java.base/java.util.concurrent",
    "java.rmi/sun.rmi.transport",
];

/// In the characters that need no escaping in a URL, in JMX or in Tomcat's properties.
fn plain(name: &str) -> String {
    name.replace(|c: char| !c.is_ascii_alphanumeric() && !"-_.".contains(c), "-")
}

/// The app's file or folder name, as Tomcat gets it.
pub fn base_name(app: &Path) -> String {
    let name = app
        .canonicalize()
        .unwrap_or(app.into())
        .file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .into_owned();
    let name = name
        .strip_suffix(".war")
        .or(name.strip_suffix(".WAR"))
        .unwrap_or(&name)
        .split("##")
        .next()
        .unwrap_or("");
    let name = plain(name);
    Some(name.trim_matches('.'))
        .filter(|name| !name.is_empty() && !name.ends_with("-INF"))
        .unwrap_or("app")
        .into()
}

pub fn context_path(app: &Path) -> String {
    Some(base_name(app))
        .filter(|name| name != "ROOT")
        .map_or(String::new(), |name| format!("/{name}"))
}

/// False for a file that is no archive, which has its own error later.
pub fn lacks_web_inf(app: &Path) -> bool {
    if app.is_dir() {
        return !app.join("WEB-INF").is_dir();
    }
    let archive = fs::File::open(app)
        .ok()
        .and_then(|file| zip::ZipArchive::new(io::BufReader::new(file)).ok());
    archive.is_some_and(|archive| {
        !archive.file_names().flatten().any(|name| name.starts_with("WEB-INF"))
    })
}

/// Fills the launch's folder, and adds what Tomcat needs to the launch.
pub fn prepare(
    launch: &mut Launch,
    home: &Path,
    app: &Path,
    libraries: &[PathBuf],
    is_modular: bool,
) -> Result<(), JvmError> {
    let base = launch.folder;
    if !home.join("bin/bootstrap.jar").is_file() {
        return Err(failed(format!(
            "{} is not a Tomcat home: it has no bin/bootstrap.jar",
            home.display()
        )));
    }
    let home = std::path::absolute(home)?;
    check_api(&home, app)?;
    ["conf", "webapps", "lib"]
        .into_iter()
        .try_for_each(|folder| fs::create_dir(base.join(folder)))?;
    CONFIGURATION
        .into_iter()
        .try_for_each(|(name, text)| fs::write(base.join("conf").join(name), text))?;
    let mut repositories = String::new();
    for (number, library) in libraries.iter().enumerate() {
        let name = plain(&library.file_name().unwrap_or_default().to_string_lossy());
        let copied = format!("lib/{number}/{name}");
        copy(library, &base.join(&copied))?;
        repositories += &format!("\"${{catalina.base}}/{copied}\",");
    }
    fs::write(
        base.join("conf/catalina.properties"),
        include_str!("tomcat/catalina.properties").replace("LIBRARIES", &repositories),
    )?;
    copy(app, &base.join("webapps").join(base_name(app) + if app.is_dir() { "" } else { ".war" }))?;

    launch
        .class_path
        .extend(["bin/bootstrap.jar", "bin/tomcat-juli.jar"].map(|jar| home.join(jar)));
    let paths = [
        ("catalina.home", &*home),
        ("catalina.base", base),
        ("java.util.logging.config.file", &base.join("conf/logging.properties")),
    ];
    let fixed = [
        "-Djava.util.logging.manager=org.apache.juli.ClassLoaderLogManager",
        "-Djava.protocol.handler.pkgs=org.apache.catalina.webresources",
    ];
    let opened = OPENED
        .iter()
        .filter(|_| is_modular)
        .map(|package| format!("--add-opens={package}=ALL-UNNAMED").into());
    launch.options.splice(
        ..0,
        paths
            .map(|(name, path)| property(name, path))
            .into_iter()
            .chain(fixed.map(Into::into))
            .chain(opened),
    );
    Ok(())
}

/// A file or a whole folder. Tomcat deletes and unpacks in its own folders, so it never gets a link.
fn copy(from: &Path, to: &Path) -> Result<(), JvmError> {
    copy_tree(from, to).map_err(|error| failed(format!("cannot copy {}: {error}", from.display())))
}

/// Tomcat 10 ignores a `javax` servlet's annotations and Tomcat 9 a `jakarta` one's, so such an app
/// would deploy, run none of its code, and pass.
fn check_api(home: &Path, app: &Path) -> Result<(), JvmError> {
    let mut opener = Opener::new(8);
    let app_libraries = opener.webapp(app)?.into_iter().map(Arc::new).collect_vec();
    let api = opener.class_path(&[home.join("lib/servlet-api.jar")])?;
    let (ours, other, fix) =
        match api.iter().any(|library| library.contains("jakarta.servlet.Servlet")) {
            true => ("jakarta", "javax", "Tomcat 9"),
            false if api.is_empty() => return Ok(()),
            false => ("javax", "jakarta", "Tomcat 10 or later"),
        };
    let (own, jars): (Vec<_>, Vec<_>) =
        app_libraries.iter().partition(|library| library.label.ends_with("classes"));
    let mentions = |libraries: &[&Arc<Library>],
                    is_looked_at: fn(&str) -> bool,
                    names: &[String]|
     -> Result<bool, FileError> {
        for library in libraries {
            let mut reader = library.reader();
            for class in library.class_names().filter(|class| is_looked_at(class)) {
                let bytes = reader.bytes(class)?.unwrap_or_default();
                if names.iter().any(|name| memchr::memmem::find(&bytes, name.as_bytes()).is_some())
                {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    };
    // Many libraries have optional servlet code, so in them only what starts an app counts.
    let uses = |prefix: &str| -> Result<bool, FileError> {
        let starters = ["ServletContainerInitializer", "annotation/Web"]
            .map(|name| format!("{prefix}/servlet/{name}"));
        let may_start = |class: &str| {
            ["Initializer", "Servlet", "Listener"].iter().any(|ending| class.ends_with(ending))
                && !class.contains(".servlet.annotation.")
        };
        Ok(mentions(&own, |_| true, &[format!("{prefix}/servlet/")])?
            || mentions(&jars, may_start, &starters)?)
    };
    if !uses(ours)? && uses(other)? {
        return Err(failed(format!(
            "{} is written for {other}.servlet, and this Tomcat has {ours}.servlet; give a {fix} with --tomcat",
            app.display()
        )));
    }
    Ok(())
}
