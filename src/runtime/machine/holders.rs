//! The places where an app leaves things: fields, thread-locals, the JDK's registries, threads.
//! Each has the classes and fields of the real thing, so the analysis reads it in the same way.

use super::loading::Asker;
use super::{Caller, Failure, LOADER_CLASS, Machine};
use crate::heap::builder::{Id, StackFrame};
use crate::java::THREAD;
use crate::runtime::scenario::action::{Action, Field, Name, Registry};
use crate::runtime::search::LoaderId;
use rustc_hash::FxHashMap;

const LAST_WITH_ACCESS_CONTEXTS: u32 = 23;

#[derive(Default)]
pub struct Holders {
    pub soft_references: Vec<Id>,
    /// The entry for each key of a weak map or a thread's map, which saves searching it.
    entries: FxHashMap<(Id, Id), Id>,
    /// How many loaders had been unloaded when each weak map was last cleaned.
    expunged: FxHashMap<Id, usize>,
    providers: FxHashMap<Name, Id>,
    drivers: FxHashMap<LoaderId, Vec<Id>>,
}

/// The fields from a static one down to a registry's list, and those from an entry to the app.
fn shape(registry: Registry) -> [&'static [&'static str]; 2] {
    match registry {
        Registry::Driver => {
            [&["java.sql.DriverManager#registeredDrivers"], &["java.sql.DriverInfo#driver"]]
        }
        Registry::Hook => [&["java.lang.ApplicationShutdownHooks#hooks"], &[]],
        Registry::Handler => [
            &[
                "java.util.logging.LogManager#rootLogger",
                "java.util.logging.Logger#config",
                "java.util.logging.Logger$ConfigurationData#handlers",
            ],
            &[],
        ],
        Registry::Mbean => [
            &[
                "java.lang.management.ManagementFactory#platformMBeanServer",
                "com.sun.jmx.mbeanserver.JmxMBeanServer#mbsInterceptor",
                "com.sun.jmx.interceptor.DefaultMBeanServerInterceptor#repository",
                "com.sun.jmx.mbeanserver.Repository#domainTb",
            ],
            &[
                "com.sun.jmx.mbeanserver.NamedObject#object",
                "com.sun.jmx.mbeanserver.MBeanSupport#resource",
            ],
        ],
        Registry::Provider => [
            &["sun.security.jca.Providers#providerList", "sun.security.jca.ProviderList#configs"],
            &["sun.security.jca.ProviderConfig#provider"],
        ],
        Registry::Task => [
            &[
                "harness.Container#SCHEDULER",
                "java.util.concurrent.ThreadPoolExecutor#workQueue",
                "java.util.concurrent.ScheduledThreadPoolExecutor$DelayedWorkQueue#queue",
            ],
            &[
                "java.util.concurrent.FutureTask#callable",
                "java.util.concurrent.Executors$RunnableAdapter#task",
            ],
        ],
    }
}

fn split(field: &str) -> (&str, &str) {
    field.split_once('#').unwrap_or((field, ""))
}

impl Machine<'_> {
    pub(super) fn change_holders(
        &mut self,
        caller: Caller,
        action: &Action,
        value: Option<Id>,
    ) -> Result<(), Failure> {
        let (unit, loader) = (caller.unit, self.loader_object(caller.loader));
        match action {
            Action::Set(field, _) => self
                .class_of(caller, field)
                .map(|class| self.heap.set(class, &field.name, value))?,
            Action::Add(_, field) => {
                let list = self
                    .class_of(caller, field)
                    .map(|class| self.heap.get_or_set(class, &field.name, |heap| heap.list(&[])))?;
                value.into_iter().for_each(|value| self.add(unit, list, value));
            }
            Action::Cache(_, field) => {
                let map = self.class_of(caller, field).map(|class| {
                    self.heap
                        .get_or_set(class, &field.name, |heap| heap.map("java.util.WeakHashMap"))
                })?;
                self.expunge(map);
                let entry = self.entry(map, self.main_class(caller));
                self.heap.set(entry, "value", value);
                self.deployments[unit].added.insert(map, vec![entry]);
            }
            Action::Remove(field) => {
                if let Some(collection) =
                    self.class_of(caller, field).map(|class| self.heap.get(class, &field.name))?
                {
                    self.take_out(unit, collection);
                    self.expunge(collection);
                    self.holders.entries.remove(&(collection, self.main_class(caller)));
                }
            }
            Action::SetLocal(field, _) | Action::AddLocal(_, field) => {
                let (map, key) = self.thread_local(caller, field)?;
                let entry = self.entry(map, key);
                match (action, value) {
                    (Action::SetLocal(..), _) => self.heap.set(entry, "value", value),
                    (_, value) => {
                        let list = self.heap.get_or_set(entry, "value", |heap| heap.list(&[]));
                        value.into_iter().for_each(|value| self.heap.push(list, value));
                    }
                }
            }
            Action::RemoveLocal(field) => {
                let (map, key) = self.thread_local(caller, field)?;
                let entry = self.holders.entries.remove(&(map, key));
                self.heap.remove_from(map, entry.as_slice());
            }
            Action::Register(registry, class) => self.register(caller, *registry, class)?,
            Action::Deregister(registry) => self.deregister(unit, caller.loader, *registry),
            Action::KeepContextLoader => self.heap.set(caller.thread, "contextClassLoader", loader),
            Action::Attach(_, class) => {
                let class = self.load(caller.loader, class, Asker::Reflection)?;
                let entry =
                    self.heap.new_object("java.lang.ClassValue$Entry", &[("value", value.into())]);
                self.heap.hold_unseen(class, entry);
                self.deployments[unit].attached.push((class, entry));
            }
            Action::DetachValues => {
                std::mem::take(&mut self.deployments[unit].attached)
                    .into_iter()
                    .for_each(|(class, entry)| self.heap.release_unseen(class, entry));
            }
            Action::KeepInLoader(_) => {
                let host = self.host_loader();
                let kept = self.heap.get_or_set(host, "kept", |heap| heap.list(&[]));
                value.into_iter().for_each(|value| self.heap.push(kept, value));
            }
            Action::HoldNatively(_) => self.heap.jni_globals.extend(value),
            Action::ResolveFromHost(class) => {
                let class = self.load(caller.loader, class, Asker::Loader)?;
                let host = self.host_loader();
                self.heap.hold_unseen(host, class);
            }
            _ => self.change_threads(caller, action, value)?,
        }
        Ok(())
    }

    fn change_threads(
        &mut self,
        caller: Caller,
        action: &Action,
        value: Option<Id>,
    ) -> Result<(), Failure> {
        let container = self.heap.boot_class(super::CONTAINER);
        let (thread, class, locals) = match action {
            Action::StartThread(name, class) => {
                let task = self.instantiate(caller, class)?;
                let thread = self.new_thread(caller, THREAD, name, [true; 2]);
                self.heap.set(thread, "target", task);
                (thread, self.type_of(task), vec![task])
            }
            Action::StartTimer(name, class) => {
                let task = self.instantiate(caller, class)?;
                let tasks = self.heap.array("java.util.TimerTask", &[task]);
                let queue = self.wrap(&["java.util.TaskQueue#queue"], tasks);
                let class = self.heap.boot_class_with("java.util.TimerThread", THREAD, "queue");
                let thread = self.new_thread(caller, "java.util.TimerThread", name, [true; 2]);
                self.heap.set(thread, "queue", queue);
                (thread, class, vec![])
            }
            &Action::SpawnThread { ref name, context_loader, access_context } => (
                self.new_thread(caller, THREAD, name, [context_loader, access_context]),
                container,
                vec![],
            ),
            Action::GiveHandler(name, class) => {
                let (handler, thread) = (
                    self.instantiate(caller, class)?,
                    self.new_thread(caller, THREAD, name, [false; 2]),
                );
                self.heap.set(thread, "uncaughtExceptionHandler", handler);
                (thread, container, vec![])
            }
            Action::ParkThread(name, _) => (
                self.new_thread(caller, THREAD, name, [false; 2]),
                container,
                value.into_iter().collect(),
            ),
            Action::StopThreads => {
                std::mem::take(&mut self.deployments[caller.unit].threads)
                    .into_iter()
                    .for_each(|thread| self.heap.end_thread(thread));
                return Ok(());
            }
            _ => return Ok(()),
        };
        self.heap.start(thread).frames.push(StackFrame { class, method: "run".into(), locals });
        let deployment = &mut self.deployments[caller.unit];
        if matches!(action, Action::StartTimer(..)) {
            &mut deployment.timers
        } else {
            &mut deployment.threads
        }
        .push(thread);
        Ok(())
    }

    /// A thread made while the app's code runs, which by default inherits two ways to its loader.
    fn new_thread(
        &mut self,
        caller: Caller,
        class: &str,
        name: &str,
        [context_loader, access_context]: [bool; 2],
    ) -> Id {
        let class = self.heap.boot_class(class);
        let thread = self.heap.thread(class, name);
        let loader = self.loader_object(caller.loader).filter(|_| context_loader);
        self.heap.set(thread, "contextClassLoader", loader);
        if access_context && self.scenario.release <= LAST_WITH_ACCESS_CONTEXTS {
            let domain = self.heap.class(self.main_class(caller)).protection_domain;
            let domains = self.heap.array("java.security.ProtectionDomain", domain.as_slice());
            let context = self
                .heap
                .new_object("java.security.AccessControlContext", &[("context", domains.into())]);
            self.heap.set(thread, "inheritedAccessControlContext", context);
        }
        thread
    }

    fn instantiate(&mut self, caller: Caller, class: &Name) -> Result<Id, Failure> {
        self.load(caller.loader, class, Asker::Code).map(|class| self.heap.instance(class, &[]))
    }

    /// A chain of new objects, each with one field, that leads to `inner`.
    fn wrap(&mut self, fields: &[&str], inner: Id) -> Id {
        fields.iter().rev().map(|field| split(field)).fold(inner, |inner, (class, field)| {
            let class = self.heap.boot_class_with(class, "java.lang.Object", field);
            self.heap.instance(class, &[(field, inner.into())])
        })
    }

    fn registry(&mut self, registry: Registry) -> Id {
        let fields = shape(registry)[0];
        let (class, field) = split(fields[0]);
        let class = self.heap.boot_class(class);
        if self.heap.get(class, field).is_none() {
            let list = self.heap.list(&[]);
            let owner = self.wrap(&fields[1..], list);
            self.heap.set(class, field, owner);
        }
        fields
            .iter()
            .fold(class, |object, field| self.heap.get(object, split(field).1).expect("made above"))
    }

    fn register(
        &mut self,
        caller: Caller,
        registry: Registry,
        class: &Name,
    ) -> Result<(), Failure> {
        let mut object = self.instantiate(caller, class)?;
        let definer = self.loader_of(self.type_of(object));
        if registry == Registry::Hook {
            let hook = self.new_thread(caller, THREAD, "hook", [true; 2]);
            self.heap.set(hook, "target", object);
            object = hook;
        }
        let (list, entry) = (self.registry(registry), self.wrap(shape(registry)[1], object));
        match registry {
            Registry::Driver => self.holders.drivers.entry(definer).or_default().push(entry),
            Registry::Provider => {
                self.deployments[caller.unit].providers.push(class.clone());
                // The JDK ignores a provider whose name is taken.
                if *self.holders.providers.entry(class.clone()).or_insert(entry) != entry {
                    return Ok(());
                }
            }
            _ => self.deployments[caller.unit].added.entry(list).or_default().push(entry),
        }
        self.heap.push(list, entry);
        Ok(())
    }

    pub(super) fn deregister(&mut self, unit: usize, loader: LoaderId, registry: Registry) {
        let list = self.registry(registry);
        let entries = match registry {
            // DriverManager lets code deregister only the drivers that it can see.
            Registry::Driver => self.holders.drivers.remove(&loader).unwrap_or_default(),
            Registry::Provider => self.deployments[unit]
                .providers
                .drain(..)
                .filter_map(|name| self.holders.providers.remove(&name))
                .collect(),
            _ => self.deployments[unit].added.remove(&list).unwrap_or_default(),
        };
        self.heap.remove_from(list, &entries);
        if registry == Registry::Task {
            std::mem::take(&mut self.deployments[unit].timers)
                .into_iter()
                .for_each(|timer| self.heap.end_thread(timer));
        }
    }

    fn add(&mut self, unit: usize, list: Id, element: Id) {
        self.heap.push(list, element);
        self.deployments[unit].added.entry(list).or_default().push(element);
    }

    fn take_out(&mut self, unit: usize, collection: Id) {
        let added = self.deployments[unit].added.remove(&collection).unwrap_or_default();
        self.heap.remove_from(collection, &added);
    }

    fn entry(&mut self, map: Id, key: Id) -> Id {
        *self.holders.entries.entry((map, key)).or_insert_with(|| self.heap.put(map, key, None))
    }

    /// A `WeakHashMap` drops the entries of collected keys whenever it is used. A thread's map
    /// does so only by chance, so there they are left, which is the worst case.
    fn expunge(&mut self, map: Id) {
        // Its keys are main classes, which go only with their loader.
        let unloaded = self.loaders.len() - self.loader_ids.len();
        if self.heap.class(self.type_of(map)).name.ends_with("WeakHashMap")
            && self.holders.expunged.insert(map, unloaded) != Some(unloaded)
        {
            let stale: Vec<Id> = self
                .heap
                .members(map)
                .filter(|&entry| self.heap.get(entry, "referent").is_none())
                .collect();
            self.heap.remove_from(map, &stale);
        }
    }

    /// The current thread's map, and the `ThreadLocal` in a field.
    fn thread_local(&mut self, caller: Caller, field: &Field) -> Result<(Id, Id), Failure> {
        let class = self.class_of(caller, field)?;
        let key = self
            .heap
            .get_or_set(class, &field.name, |heap| heap.new_object("java.lang.ThreadLocal", &[]));
        Ok((self.heap.thread_locals(caller.thread, "threadLocals"), key))
    }

    /// A new loader that the container keeps for good.
    fn host_loader(&mut self) -> Id {
        let class = self.heap.boot_class(LOADER_CLASS);
        let loader = self.heap.url_loader(class, Some("host"), None, &[]);
        self.hold_in_container("HOST_LOADERS", loader);
        loader
    }
}
