//! The Java statements for an action. An action's value is always worked out first, as `value`.

use super::literal;
use crate::runtime::scenario::action::{Action, Field, Probe, Registry, Type, Value};
use crate::runtime::scenario::classes::FieldType;
use crate::runtime::scenario::{App, Scenario, Unit};

fn field(field: &Field) -> String {
    format!("{}.{}", field.class, field.name)
}

fn class(scenario: &Scenario, ty: &Type) -> String {
    match ty.hidden {
        Some(hidden) => {
            let options = [(hidden.strong, ", \"STRONG\""), (hidden.nestmate, ", \"NESTMATE\"")]
                .map(|(is_set, option)| if is_set { option } else { "" });
            format!(
                "harness.Jvm.hidden(java.lang.invoke.MethodHandles.lookup(), {}{})",
                literal(&ty.class),
                options.concat()
            )
        }
        None if scenario.classes.0.contains_key(&ty.class) => format!("{}.class", ty.class),
        None => format!("harness.Jvm.resolve(generation, {})", literal(&ty.class)),
    }
}

fn expression(scenario: &Scenario, value: &Value) -> String {
    match value {
        Value::New(ty) if ty.hidden.is_some() => {
            format!("{}.getConstructor().newInstance()", class(scenario, ty))
        }
        Value::New(ty) if scenario.classes.0.contains_key(&ty.class) => {
            format!("new {}()", ty.class)
        }
        Value::New(ty) => format!("harness.Jvm.allocate({})", class(scenario, ty)),
        Value::Class(ty) => class(scenario, ty),
        Value::Loader => "generation.loader".into(),
        Value::Lambda => "(java.lang.Runnable) () -> {}".into(),
        Value::Text => "new java.lang.String(\"text\")".into(),
        Value::Null => "null".into(),
        Value::Field(held) => format!("harness.Jvm.referent({})", field(held)),
        Value::Soft(inner) => format!(
            "new java.lang.ref.SoftReference<java.lang.Object>({})",
            expression(scenario, inner)
        ),
        Value::Weak(inner) => format!(
            "new java.lang.ref.WeakReference<java.lang.Object>({})",
            expression(scenario, inner)
        ),
    }
}

pub fn statements(scenario: &Scenario, unit: &Unit, app: &App, action: &Action) -> Vec<String> {
    let value = match action {
        Action::Register(_, class)
        | Action::GiveHandler(_, class)
        | Action::StartTimer(_, class)
        | Action::StartThread(_, class) => {
            Some(Value::New(Type { class: class.clone(), hidden: None }))
        }
        _ => action.value().cloned(),
    };
    let value =
        value.map(|value| format!("java.lang.Object value = {};", expression(scenario, &value)));
    let report = |outcome: String| format!("generation.report({outcome});");
    let for_name = |name: &str| {
        format!("java.lang.Class.forName({}, false, generation.loader)", literal(name))
    };
    let rest = match action {
        Action::Load(name, through) => report(format!(
            "harness.Jvm.load({}, {})",
            literal(name),
            literal(through.as_ref().unwrap_or(&unit.name))
        )),
        Action::LoadAll => report("generation.loadAll() + \" could not be loaded\"".into()),
        Action::DefineAgain(name) => format!(
            "{};\ngeneration.loader.define({1}, harness.Jvm.bytes({1}));",
            for_name(name),
            literal(name)
        ),
        Action::Cast(_, name) => {
            format!("java.lang.Object cast = ({name}) value;\ngeneration.report(\"ok\");")
        }
        Action::InstanceOf(_, name) => report(format!("value instanceof {name}")),
        Action::Pass(argument, callee) => {
            format!("{callee}.take(new {argument}());\ngeneration.report(\"ok\");")
        }
        Action::Describe(_) => report("harness.Jvm.describe(value)".into()),
        Action::Make(_) => String::new(),
        Action::Probe(probe, ty) => {
            let class = class(scenario, ty);
            match probe {
                Probe::LookUp => format!(
                    "java.lang.Class.forName({class}.getName(), false, generation.loader);\ngeneration.report(\"found\");"
                ),
                Probe::Extend | Probe::Mention => report(format!(
                    "harness.Jvm.use(generation, {class}, {})",
                    *probe == Probe::Extend
                )),
                Probe::SetFinal => report(format!("harness.Jvm.setFinalField({class})")),
                Probe::TraceStack => report(format!("harness.Jvm.traceStack({class})")),
            }
        }
        Action::Set(to, _) => format!("{} = value;", field(to)),
        Action::Add(_, to) => format!("generation.add({}, value);", field(to)),
        Action::Cache(_, map) => format!("{}.put({}.class, value);", field(map), app.main),
        Action::Remove(from)
            if scenario.classes.0[&from.class].fields[&from.name] == FieldType::List =>
        {
            format!("generation.removeFrom({});", field(from))
        }
        Action::Remove(map) => format!("{}.remove({}.class);", field(map), app.main),
        Action::SetLocal(local, _) => format!("{}.set(value);", field(local)),
        Action::AddLocal(_, local) => format!(
            "if ({0}.get() == null) {0}.set(new java.util.ArrayList<>());\n{0}.get().add(value);",
            field(local)
        ),
        Action::RemoveLocal(local) => format!("{}.remove();", field(local)),
        Action::Register(registry, class) => register(*registry, class),
        Action::Deregister(Registry::Driver) => "deregisterDrivers();".into(),
        Action::Deregister(registry) => {
            format!("generation.undo({});", literal(&format!("{registry:?}s").to_lowercase()))
        }
        Action::StartTimer(name, _) => format!(
            "java.util.Timer timer = new java.util.Timer({});\ntimer.schedule((java.util.TimerTask) value, 3_600_000, 3_600_000);\nharness.Jvm.cancelLater(generation, timer);",
            literal(name)
        ),
        Action::StartThread(name, _) => format!(
            "generation.start(new java.lang.Thread((java.lang.Runnable) value, {}));",
            literal(name)
        ),
        Action::SpawnThread { name, context_loader, access_context } => format!(
            "generation.start(harness.Jvm.spawn({}, {context_loader}, {access_context}));",
            literal(name)
        ),
        Action::ParkThread(name, _) => {
            format!("harness.Jvm.park(generation, {}, value);", literal(name))
        }
        Action::GiveHandler(name, _) => format!(
            "java.lang.Thread thread = harness.Jvm.spawn({}, false, false);\nthread.setUncaughtExceptionHandler((java.lang.Thread.UncaughtExceptionHandler) value);\ngeneration.start(thread);",
            literal(name)
        ),
        Action::StopThreads => "generation.undo(\"threads\");".into(),
        Action::KeepContextLoader => "generation.keepsContextLoader = true;".into(),
        Action::Attach(_, class) => format!(
            "CLASS_VALUES$.add(harness.Jvm.attach(generation, value, {}));",
            for_name(class)
        ),
        Action::DetachValues => "generation.undo(\"values\");".into(),
        Action::KeepInLoader(_) => "harness.Jvm.keepInHostLoader(value);".into(),
        Action::HoldNatively(_) => "harness.Native.hold(value);".into(),
        Action::ResolveFromHost(name) => {
            format!("harness.Jvm.resolveFromHostLoader({});", literal(name))
        }
    };
    value.into_iter().chain(Some(rest).filter(|rest| !rest.is_empty())).collect()
}

fn register(registry: Registry, class: &str) -> String {
    match registry {
        Registry::Driver => "java.sql.DriverManager.registerDriver((java.sql.Driver) value);".into(),
        Registry::Hook => "\
java.lang.Thread hook = new java.lang.Thread((java.lang.Runnable) value, \"hook\");
java.lang.Runtime.getRuntime().addShutdownHook(hook);
generation.on(\"hooks\", () -> java.lang.Runtime.getRuntime().removeShutdownHook(hook));"
            .into(),
        Registry::Handler => "\
java.util.logging.Handler handler = (java.util.logging.Handler) value;
java.util.logging.Logger.getLogger(\"\").addHandler(handler);
generation.on(\"handlers\", () -> java.util.logging.Logger.getLogger(\"\").removeHandler(handler));"
            .into(),
        Registry::Mbean => "harness.Jvm.registerMBean(generation, (java.lang.Runnable) value);".into(),
        Registry::Provider => format!(
            "java.security.Security.addProvider((java.security.Provider) value);\ngeneration.on(\"providers\", () -> java.security.Security.removeProvider({}));",
            literal(class)
        ),
        Registry::Task => "\
java.util.concurrent.Future<?> task = harness.Container.SCHEDULER.scheduleAtFixedRate((java.lang.Runnable) value, 1, 1, java.util.concurrent.TimeUnit.HOURS);
generation.on(\"tasks\", () -> task.cancel(false));"
            .into(),
    }
}
