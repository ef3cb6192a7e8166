//! The Java source of a declared class. The JDK's names are written in full, since a scenario's
//! own class may be called `Object` or `Thread`.

use super::{actions, literal};
use crate::runtime::scenario::action::Action;
use crate::runtime::scenario::classes::{Declared, FieldType, Role};
use crate::runtime::scenario::{App, Phase, Scenario, Unit};
use itertools::Itertools;

const LIST: &str = "java.util.List<java.lang.Object>";
const DRIVER_METHODS: &str = "\
public java.sql.Connection connect(java.lang.String url, java.util.Properties info) { return null; }
public boolean acceptsURL(java.lang.String url) { return false; }
public java.sql.DriverPropertyInfo[] getPropertyInfo(java.lang.String url, java.util.Properties info) { return null; }
public int getMajorVersion() { return 1; }
public int getMinorVersion() { return 0; }
public boolean jdbcCompliant() { return false; }
public java.util.logging.Logger getParentLogger() { return null; }";
const RUN: &str = "\
public void run() {
    while (!java.lang.Thread.interrupted()) {
        java.util.concurrent.locks.LockSupport.park();
    }
}";
const HANDLE: &str =
    "public void uncaughtException(java.lang.Thread thread, java.lang.Throwable thrown) {}";
const PROBED: &str = "\
private final int limit = java.lang.Math.abs(1);
public static java.lang.StackTraceElement[] stack() { return new java.lang.Throwable().getStackTrace(); }";

pub fn source(scenario: &Scenario, name: &str) -> String {
    let class = &scenario.classes.0[name];
    let (package, simple) = name.rsplit_once('.').unwrap_or_default();
    let app = scenario
        .units
        .iter()
        .find_map(|unit| Some((unit, unit.app.as_ref().filter(|app| *app.main == *name)?)));
    let has = |role| class.roles.contains(&role);

    let bases = [
        (Role::Handler, "java.util.logging.StreamHandler"),
        (Role::Provider, "java.security.Provider"),
        (Role::TimerTask, "java.util.TimerTask"),
    ];
    let superclass = class
        .info
        .superclass
        .as_deref()
        .or(bases.into_iter().find(|base| has(base.0)).map(|base| base.1));
    let added = [
        (has(Role::Runnable), "java.lang.Runnable"),
        (has(Role::Driver), "java.sql.Driver"),
        (has(Role::ExceptionHandler), "java.lang.Thread.UncaughtExceptionHandler"),
        (app.is_some(), "harness.Application"),
    ];
    let interfaces = class
        .info
        .interfaces
        .iter()
        .map(|name| &**name)
        .chain(added.into_iter().filter(|added| added.0).map(|added| added.1))
        .join(", ");
    let (keyword, inherits) =
        if class.info.is_interface { ("interface", "extends") } else { ("class", "implements") };
    let superclass = superclass.map_or(String::new(), |name| format!(" extends {name}"));
    let interfaces =
        if interfaces.is_empty() { interfaces } else { format!(" {inherits} {interfaces}") };

    let mut members = vec![fields(class)];
    members.extend(
        has(Role::Provider)
            .then(|| format!("public {simple}() {{ super({}, 1.0, \"\"); }}", literal(name))),
    );
    members.extend(
        class
            .takes
            .iter()
            .map(|argument| format!("public static void take({argument} argument) {{}}")),
    );
    let fixed = [
        (has(Role::Runnable) || has(Role::TimerTask), RUN),
        (has(Role::Driver), DRIVER_METHODS),
        (has(Role::Probed), PROBED),
        (has(Role::ExceptionHandler), HANDLE),
    ];
    members.extend(fixed.into_iter().filter(|member| member.0).map(|member| member.1.to_owned()));
    members.extend(app.into_iter().flat_map(|(unit, app)| lifecycle(scenario, unit, app)));
    let body = textwrap::indent(
        &members
            .iter()
            .filter(|member| !member.is_empty())
            .map(|member| format!("\n{member}\n"))
            .join(""),
        "    ",
    );
    format!("package {package};\n\npublic {keyword} {simple}{superclass}{interfaces} {{{body}}}\n")
}

fn fields(class: &Declared) -> String {
    let declare = |(name, ty): (_, &FieldType)| match ty {
        FieldType::Object => format!("public static java.lang.Object {name};"),
        FieldType::List => {
            format!("public static final {LIST} {name} = new java.util.ArrayList<>();")
        }
        FieldType::WeakMap => format!(
            "public static final java.util.Map<java.lang.Object, java.lang.Object> {name} = new java.util.WeakHashMap<>();"
        ),
        FieldType::ThreadLocal => format!(
            "public static final java.lang.ThreadLocal<java.lang.Object> {name} = new java.lang.ThreadLocal<>();"
        ),
        FieldType::ThreadLocalList => format!(
            "public static final java.lang.ThreadLocal<{LIST}> {name} = new java.lang.ThreadLocal<>();"
        ),
    };
    class.fields.iter().map(declare).join("\n")
}

fn lifecycle(scenario: &Scenario, unit: &Unit, app: &App) -> Vec<String> {
    let method = |phase: Phase| {
        let steps = app.steps[phase as usize].iter().map(|step| {
            let sentence = &step.sentence;
            let ranges = sentence.generations.iter().map(|range| format!(", {}, {}", range.start().min(&1_000_000), range.end().min(&1_000_000))).join("");
            let statements = textwrap::indent(&actions::statements(scenario, unit, app, &sentence.action).join("\n"), "    ");
            format!("if (generation.begin({}{ranges})) try {{\n{statements}\n}} catch (java.lang.Throwable thrown) {{\n    generation.report(thrown);\n}}\n", literal(&sentence.text))
        });
        format!(
            "public void {}(harness.Generation generation) {{\n{}}}",
            phase.name(),
            textwrap::indent(&steps.collect::<String>(), "    ")
        )
    };
    let drivers = "\
public void deregisterDrivers() throws java.sql.SQLException {
    for (java.sql.Driver driver : java.util.Collections.list(java.sql.DriverManager.getDrivers())) {
        if (driver.getClass().getClassLoader() == getClass().getClassLoader()) {
            java.sql.DriverManager.deregisterDriver(driver);
        }
    }
}";
    let class_values =
        format!("private static final {LIST} CLASS_VALUES$ = new java.util.ArrayList<>();");
    let attaches =
        app.steps.iter().flatten().any(|step| matches!(step.sentence.action, Action::Attach(..)));
    attaches
        .then_some(class_values)
        .into_iter()
        .chain(Phase::ALL.map(method))
        .chain([drivers.into()])
        .collect()
}
