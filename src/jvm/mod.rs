//! Real JVMs and containers.

mod homes;

pub use homes::{default_java_home, default_tomcat_home};
