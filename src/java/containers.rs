//! What each container records about a loader: whether it still runs, and which app it is.

use super::Roles;
use super::loaders::CLASS_LOADER;
use super::locations::url_path;
use crate::graph::Node;
use crate::heap::{Class, Heap, Object};
use rustc_hash::{FxHashMap, FxHashSet};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum State {
    /// In use, on the evidence given.
    Running(String),
    /// Given up, on the evidence given.
    Stopped(String),
    /// One of a series, of which only the newest is in use.
    Restartable,
    /// Holds generated code for another loader. Such loaders are alike without being versions.
    Helper,
    #[default]
    Unknown,
}

#[derive(Clone, Debug, Default)]
pub struct Lifecycle {
    pub state: State,
    pub container: Option<&'static str>,
    pub app: Option<String>,
    /// The loader that a helper works for, if that is not its parent.
    pub owner: Option<Node>,
}

/// Loaders of scripts, templates and generated code, by the end of their class's name.
const HELPERS: &[&str] = &[
    "javax.management.remote.rmi.NoCallStackClassLoader",
    "jdk.internal.loader.ClassLoaders$BootClassLoader",
    ".reflect.DelegatingClassLoader",
    "sun.reflect.misc.MethodUtil",
    "groovy.lang.GroovyClassLoader",
    "groovy.runtime.callsite.CallSiteClassLoader",
    "groovy.reflection.ClassLoaderForClassArtifacts",
    "nashorn.internal.runtime.NashornLoader",
    "mozilla.javascript.DefiningClassLoader",
    "xsltc.trax.TemplatesImpl$TransletClassLoader",
    "janino.ByteArrayClassLoader",
    "bytebuddy.dynamic.loading.ByteArrayClassLoader",
    "clojure.lang.DynamicClassLoader",
    "jruby.util.OneShotClassLoader",
    "python.core.BytecodeLoader$Loader",
    "airlift.bytecode.DynamicClassLoader",
    "spel.standard.SpelCompiler$ChildClassLoader",
    "reflectasm.AccessClassLoader",
];
const TOMCAT_HOST: &str = "org.apache.catalina.core.StandardHost";
const JSP_CONTEXT: &str = "org.apache.jasper.JspCompilationContext";
const JBOSS_MODULE_LOADER: &str = "org.jboss.modules.ModuleLoader";
const RESTARTER: &str = "org.springframework.boot.devtools.restart.Restarter";

/// What containers keep about their loaders in other objects than the loaders themselves.
pub(super) struct Containers<'a, 'h> {
    roles: &'a Roles<'h>,
    context_paths: FxHashMap<Node, String>,
    current_jsp_loaders: FxHashSet<Node>,
    registered_modules: FxHashSet<Node>,
    restarted_main_class: Option<String>,
}

fn state(is_stopped: bool, stopped: &str, running: &str) -> State {
    if is_stopped { State::Stopped(stopped.into()) } else { State::Running(running.into()) }
}

fn is_closed(loader: Object) -> bool {
    loader.field("ucp").and_then(|class_path| class_path.field_number("closed")) == Some(1)
}

fn closed_or(loader: Object, otherwise: State) -> State {
    if is_closed(loader) { State::Stopped("it has been closed".into()) } else { otherwise }
}

fn text(object: Option<Object>, field: &str) -> Option<String> {
    object?.field(field)?.text()
}

fn context_path(path: String) -> String {
    if path.is_empty() || path == "ROOT" { "/".into() } else { path }
}

impl<'a, 'h> Containers<'a, 'h> {
    pub fn new(heap: &'h Heap, roles: &'a Roles<'h>) -> Self {
        let (context_paths, current_jsp_loaders, registered_modules, restarted_main_class) =
            Default::default();
        let mut found = Containers {
            roles,
            context_paths,
            current_jsp_loaders,
            registered_modules,
            restarted_main_class,
        };
        let registries = [TOMCAT_HOST, JSP_CONTEXT, JBOSS_MODULE_LOADER, RESTARTER];
        let is_registry =
            |class: &Class| heap.lineage(class).any(|class| registries.contains(&&*class.name));
        for object in heap.instances(is_registry).into_iter().map(|node| heap.object(node)) {
            let entries = |owner, field| {
                object.get(owner, field).into_iter().flat_map(|map| roles.map_entries(map))
            };
            let paths = entries(TOMCAT_HOST, "childClassLoaders");
            // The same path on another virtual host is another app.
            let host =
                object.get("org.apache.catalina.core.ContainerBase", "name").and_then(Object::text);
            let host = host.filter(|host| {
                text(object.field("parent"), "defaultHost")
                    .is_some_and(|default| !default.eq_ignore_ascii_case(host))
            });
            let name = |path: String| host.clone().unwrap_or_default() + &context_path(path);
            found.context_paths.extend(
                paths.filter_map(|entry| Some((entry.key()?.node, name(entry.value()?.text()?)))),
            );
            let modules = entries(JBOSS_MODULE_LOADER, "moduleMap");
            found
                .registered_modules
                .extend(modules.filter_map(|entry| Some(entry.value()?.field("module")?.node)));
            found
                .current_jsp_loaders
                .extend(object.get(JSP_CONTEXT, "jspLoader").map(|loader| loader.node));
            let main_class = object.get(RESTARTER, "mainClassName").and_then(Object::text);
            found.restarted_main_class = found.restarted_main_class.or(main_class);
        }
        found
    }

    pub fn lifecycle(&self, loader: Object<'h>) -> Lifecycle {
        let known = loader
            .heap
            .lineage(loader.class())
            .find_map(|class| self.as_instance_of(class, loader));
        known.unwrap_or_else(|| Lifecycle {
            state: closed_or(loader, State::Unknown),
            ..Lifecycle::default()
        })
    }

    fn as_instance_of(&self, class: &Class, loader: Object<'h>) -> Option<Lifecycle> {
        let name = &*class.name;
        let (container, (state, app)) = match name {
            "jdk.internal.loader.BuiltinClassLoader"
            | "sun.misc.Launcher$AppClassLoader"
            | "sun.misc.Launcher$ExtClassLoader" => ("JDK", built_in(loader)),
            "org.apache.catalina.loader.WebappClassLoaderBase"
            | "org.apache.catalina.loader.WebappClassLoader" => ("Tomcat", self.tomcat(loader)),
            "org.apache.jasper.servlet.JasperLoader" => ("Jasper", self.jasper(loader)),
            _ if name.starts_with("org.eclipse.jetty.") && name.ends_with(".WebAppClassLoader") => {
                ("Jetty", jetty(loader))
            }
            "org.apache.felix.framework.BundleWiringImpl$BundleClassLoader" => {
                ("Felix", felix(loader)?)
            }
            "org.eclipse.osgi.internal.loader.EquinoxClassLoader" => ("Equinox", equinox(loader)?),
            "org.jboss.modules.ModuleClassLoader" => ("JBoss Modules", self.jboss_module(loader)?),
            "io.quarkus.bootstrap.classloading.QuarkusClassLoader" => {
                ("Quarkus", quarkus(loader, name)?)
            }
            "org.springframework.boot.devtools.restart.classloader.RestartClassLoader" => (
                "Spring devtools",
                (closed_or(loader, State::Restartable), self.restarted_main_class.clone()),
            ),
            "org.apache.flink.util.FlinkUserCodeClassLoader" => (
                "Flink",
                (closed_or(loader, State::Running("Flink has not closed it".into())), None),
            ),
            _ if name.starts_with("org.apache.flink.")
                && name.ends_with("$SafetyNetWrapperClassLoader") =>
            {
                (
                    "Flink",
                    (
                        State::Running(
                            "it is Flink's safety net, which is meant to outlast its job".into(),
                        ),
                        None,
                    ),
                )
            }
            _ if HELPERS.iter().any(|helper| name.ends_with(helper)) => {
                let owner = loader
                    .get("groovy.lang.GroovyClassLoader$InnerLoader", "delegate")
                    .map(|owner| owner.node);
                return Some(Lifecycle {
                    state: closed_or(loader, State::Helper),
                    owner,
                    ..Lifecycle::default()
                });
            }
            _ => return None,
        };
        Some(Lifecycle { state, container: Some(container), app, owner: None })
    }

    fn tomcat(&self, loader: Object<'h>) -> (State, Option<String>) {
        // A redacted dump has no text.
        let by_field = || Some(loader.field("state")?.constant_name()?.to_owned());
        let state = match text(loader.field("state"), "name").or_else(by_field) {
            Some(name) => {
                let evidence = format!("Tomcat's state for it is {name}");
                state(
                    matches!(&*name, "STOPPED" | "DESTROYING" | "DESTROYED" | "FAILED"),
                    &evidence,
                    &evidence,
                )
            }
            None => loader.field_number("started").map_or(State::Unknown, |started| {
                state(started == 0, "Tomcat has stopped it", "Tomcat has started it")
            }),
        };
        // Stopping clears `resources`, so a stopped loader is named by what else remembers it.
        let folder = || {
            let mut paths =
                self.roles.members(loader.field("localRepositories")?).filter_map(url_path);
            let root = paths.find_map(|path| Some(path.split_once("/WEB-INF/")?.0.to_owned()))?;
            let name =
                root.rsplit('/').next()?.trim_end_matches(['!', '*']).trim_end_matches(".war");
            let name = name.split("##").next()?.replace('#', "/");
            Some(if name == "ROOT" { String::new() } else { format!("/{name}") })
        };
        let path = self.context_paths.get(&loader.node).cloned();
        let path = path.or_else(|| text(loader.field("resources")?.field("context"), "path"));
        (
            state,
            path.or_else(folder).or_else(|| text(Some(loader), "contextName")).map(context_path),
        )
    }

    fn jasper(&self, loader: Object) -> (State, Option<String>) {
        if self.current_jsp_loaders.contains(&loader.node) {
            (State::Helper, None)
        } else {
            (State::Stopped("Jasper has recompiled or dropped its page".into()), None)
        }
    }

    fn jboss_module(&self, loader: Object) -> Option<(State, Option<String>)> {
        let module = loader.field("module")?;
        module.field("moduleLoader")?.field("moduleMap")?;
        let is_unloaded = !self.registered_modules.contains(&module.node);
        let state = state(
            is_unloaded,
            "its module loader no longer lists it",
            "its module loader lists it",
        );
        Some((
            state,
            text(Some(module), "name").or_else(|| text(module.field("identifier"), "name")),
        ))
    }
}

fn built_in(loader: Object) -> (State, Option<String>) {
    let name = [("$App", "app"), ("$Platform", "platform"), ("$Ext", "extension")]
        .into_iter()
        .find_map(|(part, name)| loader.class().name.contains(part).then(|| name.to_owned()));
    (State::Running("it is built into the JVM".into()), name)
}

/// A restart reuses the context, so the context's own state says nothing about this loader.
fn jetty(loader: Object) -> (State, Option<String>) {
    const DEEPEST_WRAPPING: usize = 8;
    let context = loader.field("_context");
    let handler = context.map(|context| context.field("_coreContextHandler").unwrap_or(context));
    let by_context =
        handler.filter(|handler| handler.declarer("_classLoader").is_some()).map(|handler| {
            let current = std::iter::successors(handler.field("_classLoader"), |child| {
                child.get(CLASS_LOADER, "parent")
            });
            let is_replaced =
                !current.take(DEEPEST_WRAPPING).any(|current| current.node == loader.node);
            state(is_replaced, "its Jetty context no longer uses it", "its Jetty context uses it")
        });
    (
        closed_or(loader, by_context.unwrap_or_default()),
        text(handler, "_contextPath").map(context_path),
    )
}

fn felix(loader: Object) -> Option<(State, Option<String>)> {
    let wiring = loader.field("m_wiring")?;
    let is_disposed = wiring.field_number("m_isDisposed")? != 0;
    let state =
        state(is_disposed, "Felix has disposed of its wiring", "its Felix wiring is in use");
    Some((state, text(wiring.field("m_revision"), "m_symbolicName")))
}

fn equinox(loader: Object) -> Option<(State, Option<String>)> {
    let wiring = loader.field("delegate")?.field("wiring")?;
    let is_invalid = wiring.field_number("isValid")? == 0;
    let state =
        state(is_invalid, "Equinox has invalidated its wiring", "its Equinox wiring is valid");
    Some((state, text(wiring.field("revision"), "symbolicName")))
}

fn quarkus(loader: Object, class: &str) -> Option<(State, Option<String>)> {
    let by_status = loader.number(class, "status").map(|status| status < 0);
    let is_closed =
        by_status.or_else(|| loader.number(class, "closed").map(|closed| closed != 0))?;
    // Dev mode numbers its loaders: "Quarkus Runtime ClassLoader: DEV for shop restart no:3".
    let name = loader.get(class, "name").and_then(Object::text);
    let app = name.and_then(|name| name.split(" restart no:").next().map(str::to_owned));
    Some((state(is_closed, "Quarkus has closed it", "Quarkus has not closed it"), app))
}
