//! The scenarios that come with leakpin, in the order in which they are listed.

macro_rules! scenarios {
    ($($name:literal),* $(,)?) => {
        &[$(($name, include_str!(concat!("bundled/", $name, ".toml")))),*]
    };
}

pub const ALL: &[(&str, &str)] = scenarios![
    "three-pins",
    "three-pins-fixed",
    "static-field",
    "static-field-fixed",
    "thread-local",
    "thread-local-fixed",
    "jdbc-driver",
    "jdbc-driver-fixed",
    "running-thread",
    "running-thread-fixed",
    "context-loader",
    "context-loader-fixed",
    "shutdown-hook",
    "shutdown-hook-fixed",
    "logging",
    "logging-fixed",
    "mbean",
    "mbean-fixed",
    "security-provider",
    "security-provider-fixed",
    "timer",
    "timer-fixed",
    "weak-map",
    "weak-map-fixed",
    "class-value",
    "class-value-fixed",
    "tomcat-driver",
    "soft-cache",
    "osgi-stale-wire",
    "class-identity",
    "boot-path",
    "patch-module",
    "hidden-classes",
];
