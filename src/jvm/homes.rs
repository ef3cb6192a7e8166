//! Where Java and Tomcat are, when the user does not say.

use std::path::PathBuf;

/// Where Linux distributions install Tomcat, the newest first.
const PACKAGED_TOMCATS: [&str; 4] =
    ["/usr/share/tomcat11", "/usr/share/tomcat10", "/usr/share/tomcat9", "/usr/share/tomcat"];

fn variable(name: &str) -> Option<PathBuf> {
    std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

/// `JAVA_HOME`, or else the home of the `java` on `PATH`.
pub fn default_java_home() -> Option<PathBuf> {
    variable("JAVA_HOME").or_else(|| {
        Some(which::which("java").ok()?.canonicalize().ok()?.parent()?.parent()?.into())
    })
}

/// `CATALINA_HOME`, or else the Tomcat of the Linux distribution.
pub fn default_tomcat_home() -> Option<PathBuf> {
    variable("CATALINA_HOME").or_else(|| {
        PACKAGED_TOMCATS
            .map(PathBuf::from)
            .into_iter()
            .find(|home| home.join("bin/bootstrap.jar").is_file())
    })
}
