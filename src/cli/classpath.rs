//! `leakpin classpath`.

use super::Exit;
use super::output::{Format, Output};
use anyhow::Context;
use leakpin::{ClassPathQuery, Java};
use std::path::PathBuf;

pub const EXAMPLES: &str = "\
Examples:
  leakpin classpath -- -cp 'app.jar:lib/*'
  leakpin classpath --which org.slf4j.Logger -- -jar app.jar
  leakpin classpath --war shop.war --tomcat /opt/tomcat";

#[derive(clap::Args)]
pub struct Arguments {
    /// The JDK to read [default: JAVA_HOME, or the java on PATH]
    #[arg(long, value_name = "DIR")]
    java_home: Option<PathBuf>,
    /// Read no JDK, and assume this release, such as 17
    #[arg(long, value_name = "N", conflicts_with = "java_home", value_parser = release)]
    java_version: Option<u32>,
    /// Say where this class comes from, and report nothing else
    #[arg(long, value_name = "CLASS")]
    which: Vec<String>,
    /// Load as Tomcat does for this WAR or exploded folder
    #[arg(long, value_name = "APP")]
    war: Option<PathBuf>,
    /// The Tomcat that runs it [default: CATALINA_HOME, or the distribution's]
    #[arg(long, value_name = "DIR", requires = "war")]
    tomcat: Option<PathBuf>,
    #[command(flatten)]
    output: Output,
    /// The flags of java, such as -cp, -jar, -Xbootclasspath/a: and --patch-module
    #[arg(last = true, value_name = "JAVA FLAGS")]
    flags: Vec<String>,
}

/// Takes `17`, `17.0.2` and `1.8`.
pub fn release(text: &str) -> Result<u32, &'static str> {
    let feature = text
        .strip_prefix("1.")
        .unwrap_or(text)
        .split(['.', 'u'])
        .next()
        .and_then(|number| number.parse().ok());
    feature
        .filter(|release| (8..100).contains(release))
        .ok_or("expected a Java release from 8 on, such as 17")
}

pub fn run(arguments: Arguments) -> anyhow::Result<Exit> {
    let is_json = arguments.output.format == Format::Json;
    let destination = arguments.output.open(&arguments.war)?;
    let installed = || arguments.java_home.or_else(leakpin::default_java_home).map(Java::Home);
    let java = arguments.java_version.map(Java::Release).or_else(installed);
    let mut query = ClassPathQuery::new(java.context(
        "no JDK was found; give --java-home DIR, or --java-version N to work without one",
    )?);
    query.tomcat = arguments.tomcat.or_else(leakpin::default_tomcat_home);
    (query.flags, query.war, query.which) = (arguments.flags, arguments.war, arguments.which);
    query.class_path_variable = std::env::var("CLASSPATH").ok();
    let report = query.run()?;
    destination.write(|out| {
        if is_json {
            super::output::json(out, &report)
        } else {
            report.write_text(out, arguments.output.text_options())
        }
    })?;
    Ok(Exit::Done)
}
