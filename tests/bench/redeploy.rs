//! Three redeploys, beside starting and stopping Tomcat with the same WAR and configuration.

use crate::{jdk_tool, leakpin, measure, row, work};

const TOMCAT: &str = "/usr/share/tomcat10";

/// Builds the app, and returns the arguments that redeploy it.
pub fn leaking_war() -> String {
    let script = format!(
        r#"set -e; cd {work}; rm -rf tomcat; mkdir -p tomcat/conf tomcat/webapps tomcat/lib; cd tomcat
        {javac} -d lib {root}/tests/fixtures/Registry.java
        {javac} -d shop/WEB-INF/classes -cp lib:{TOMCAT}/lib/servlet-api.jar {root}/tests/fixtures/Shop.java {root}/tests/fixtures/Mistakes.java
        {jar} cf webapps/shop.war -C shop .
        cp {root}/src/jvm/tomcat/* conf
        sed -i 's|LIBRARIES|"${{catalina.base}}/lib",|' conf/catalina.properties"#,
        work = work().display(),
        root = env!("CARGO_MANIFEST_DIR"),
        javac = jdk_tool("javac"),
        jar = jdk_tool("jar"),
    );
    measure(1, &["sh", "-c", &script]);
    format!(
        "redeploy tomcat/webapps/shop.war --tomcat {TOMCAT} --lib tomcat/lib --request /cart --jvm-arg -Dmistakes=static"
    )
}

pub fn war() {
    let arguments = leaking_war();
    let start_and_stop = format!(
        "rm -rf tomcat/webapps/shop tomcat/log; mkfifo tomcat/log
        {java} -Dcatalina.home={TOMCAT} -Dcatalina.base=tomcat -cp '{TOMCAT}/bin/*' org.apache.catalina.startup.Bootstrap start > tomcat/log 2>&1 &
        grep -q 'Server startup' < tomcat/log && kill $! && wait",
        java = jdk_tool("java"),
    );
    let bare = measure(7, &["sh", "-c", &start_and_stop]);
    row(
        "A small WAR, 3 cycles",
        leakpin(7, &arguments.split(' ').collect::<Vec<_>>()),
        Some(("Tomcat's start and stop", bare)),
    );
}
