//! The simulated JVM and its container. It runs no bytecode: an action changes the heap as the
//! Java that stands for it would, and the collector alone decides what survives.

mod actions;
mod collector;
mod hidden;
mod holders;
mod linking;
mod loading;
mod messages;

use super::files::FileError;
use super::jdk::{Jdk, OLDEST_RELEASE};
use super::scenario::action::{Action, Name, Registry};
use super::scenario::{App, Phase, Scenario, Step, Style, Target};
use super::search::{Delegation, Loader, LoaderId, Origin, Resolver, SearchPath, ServletApi};
use crate::heap::builder::{Body, Id};
use crate::java::THREAD;
use crate::java::builder::JavaBuilder;
use crate::report::Cycle;
use collector::Collector;
use itertools::Itertools;
use linking::Constraints;
use loading::{ClassState, LoaderState};
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;
use std::sync::Arc;

/// The container's class, whose static fields hold what is deployed.
const CONTAINER: &str = "harness.Container";
const LOADER_CLASS: &str = "harness.ScenarioLoader";
/// The chunks that a loader takes before it has any class.
const METASPACE_PER_LOADER: u64 = 3 << 10;

/// Why an action did not finish.
pub enum Failure {
    /// Java threw, and the app carries on with its next action.
    Thrown(Outcome),
    File(FileError),
}

impl From<FileError> for Failure {
    fn from(error: FileError) -> Failure {
        Failure::File(error)
    }
}

/// What an action gave, as the Java for it prints it, with what leakpin has to add.
#[derive(Clone)]
pub struct Outcome {
    pub text: String,
    pub note: Option<String>,
}

impl<T: Into<String>> From<T> for Outcome {
    fn from(text: T) -> Outcome {
        Outcome { text: text.into(), note: None }
    }
}

pub struct Observation<'s> {
    pub app: &'s Name,
    pub phase: Phase,
    pub step: &'s Step,
    pub outcome: Option<Outcome>,
}

/// One deployment of an app, while it is current.
#[derive(Default)]
struct Deployment {
    /// The instance of its main class, which the container holds.
    main: Option<Id>,
    /// What it has put in each collection, so that it can take it out again.
    added: FxHashMap<Id, Vec<Id>>,
    providers: Vec<Name>,
    threads: Vec<Id>,
    timers: Vec<Id>,
    /// A class, and the `ClassValue` entry that is attached to it.
    attached: Vec<(Id, Id)>,
    lambdas: FxHashMap<usize, Id>,
}

/// Where an action is running.
#[derive(Clone, Copy)]
struct Caller<'s> {
    unit: usize,
    app: &'s App,
    loader: LoaderId,
    thread: Id,
    /// Where the step is in the file.
    site: usize,
}

pub struct Machine<'s> {
    scenario: &'s Scenario,
    jdk: Jdk,
    pub heap: JavaBuilder,
    collector: Collector,
    resolver: Resolver,
    /// By [`LoaderId`]. An unloaded loader's is `None`.
    loaders: Vec<Option<LoaderState>>,
    loader_ids: FxHashMap<Id, LoaderId>,
    classes: FxHashMap<Id, ClassState>,
    constraints: Constraints,
    /// By unit: its path, its current loader and its deployment.
    paths: Vec<Arc<SearchPath>>,
    current: Vec<Option<LoaderId>>,
    deployments: Vec<Deployment>,
    deployer: Id,
    workers: Vec<Id>,
    holders: holders::Holders,
    readers: FxHashMap<usize, super::files::Reader>,
    /// The cycle under way, with its counts so far.
    pub census: Cycle,
    pub observations: Vec<Observation<'s>>,
    pub trace: Option<Vec<String>>,
}

impl<'s> Machine<'s> {
    pub fn boot(scenario: &'s Scenario) -> Machine<'s> {
        let jdk = Jdk::from_catalog(scenario.release);
        let resolver =
            Resolver::new(&jdk, &jdk.modules.iter().collect_vec(), scenario.boot.clone());
        let mut heap = JavaBuilder::for_release(scenario.release);
        let deployer = heap.boot_class(THREAD);
        let deployer = heap.thread(deployer, "main");
        heap.start(deployer);
        let units = &scenario.units;
        let mut machine = Machine {
            scenario,
            jdk,
            heap,
            collector: Collector::default(),
            resolver,
            loaders: vec![Some(LoaderState::default())],
            loader_ids: FxHashMap::default(),
            classes: FxHashMap::default(),
            constraints: Constraints::default(),
            paths: units
                .iter()
                .map(|unit| Arc::new(SearchPath::new(Origin::Own, unit.libraries.clone())))
                .collect(),
            current: vec![None; units.len()],
            deployments: units.iter().map(|_| Deployment::default()).collect(),
            deployer,
            workers: Vec::new(),
            holders: holders::Holders::default(),
            readers: FxHashMap::default(),
            census: Cycle { metaspace_bytes: scenario.base_metaspace, ..Cycle::default() },
            observations: Vec::new(),
            trace: None,
        };
        for (name, loader) in [("Platform", LoaderId::PLATFORM), ("App", LoaderId::APP)] {
            let (class, base) = match (scenario.release, loader) {
                (OLDEST_RELEASE, LoaderId::PLATFORM) => {
                    ("sun.misc.Launcher$ExtClassLoader".into(), "java.net.URLClassLoader")
                }
                (OLDEST_RELEASE, _) => {
                    ("sun.misc.Launcher$AppClassLoader".into(), "java.net.URLClassLoader")
                }
                _ => (
                    format!("jdk.internal.loader.ClassLoaders${name}ClassLoader"),
                    "jdk.internal.loader.BuiltinClassLoader",
                ),
            };
            let class = machine.heap.boot_class_with(&class, base, "");
            machine.make_loader_object(loader, class, None, 0);
        }
        machine.renew_workers();
        (0..units.len())
            .filter(|&unit| units[unit].app.is_none())
            .for_each(|unit| _ = machine.new_loader(unit));
        machine.collector.start_epoch(&mut machine.heap);
        machine
    }

    /// The first deployment, or a redeployment; then the requests, and a collection.
    pub fn run_cycle(&mut self, number: u32) -> Result<(), FileError> {
        self.census =
            Cycle { cycle: number, classes_loaded: 0, classes_unloaded: 0, ..self.census };
        let apps = self
            .scenario
            .units
            .iter()
            .enumerate()
            .filter_map(|(unit, table)| Some((unit, table.app.as_ref()?)))
            .collect_vec();
        let deploying = || apps.iter().filter(|(_, app)| number == 0 || app.redeploys);
        if number > 0 {
            deploying().rev().try_for_each(|&(unit, app)| self.undeploy(unit, app))?;
            if self.scenario.container.renews_threads {
                self.renew_workers();
            }
        }
        deploying().try_for_each(|&(unit, app)| self.deploy(unit, app))?;
        for request in 0..self.scenario.container.requests as usize {
            let worker = self.workers[request % self.workers.len()];
            apps.iter()
                .try_for_each(|&(unit, app)| self.run_phase(unit, app, Phase::Request, worker))?;
        }
        self.collect();
        Ok(())
    }

    fn deploy(&mut self, unit: usize, app: &'s App) -> Result<(), FileError> {
        let loader = self.new_loader(unit);
        for class in std::iter::once(&app.main).chain(&app.generated) {
            match self.load_untraced(loader, class) {
                Ok(class) if self.deployments[unit].main.is_none() => {
                    let main = self.heap.instance(class, &[]);
                    self.deployments[unit].main = Some(main);
                    self.hold_in_container("DEPLOYED", main);
                }
                Ok(_) => {}
                Err(Failure::File(error)) => return Err(error),
                Err(Failure::Thrown(thrown)) => return Err(FileError::new(class, thrown.text)),
            }
        }
        self.run_phase(unit, app, Phase::Deploy, self.deployer)
    }

    fn undeploy(&mut self, unit: usize, app: &'s App) -> Result<(), FileError> {
        self.run_phase(unit, app, Phase::Undeploy, self.deployer)?;
        let Some(loader) = self.current[unit] else { return Ok(()) };
        if self.scenario.container.deregisters_drivers {
            self.deregister(unit, loader, Registry::Driver);
        }
        let (object, main) =
            (self.loader_object(loader), std::mem::take(&mut self.deployments[unit]).main);
        object.into_iter().for_each(|object| self.heap.close(object));
        self.state_mut(loader).is_closed = true;
        for (field, held) in [("DEPLOYED", main), ("LOADERS", object)] {
            let list = self.container_list(field);
            self.heap.remove_from(list, held.as_slice());
        }
        Ok(())
    }

    fn run_phase(
        &mut self,
        unit: usize,
        app: &'s App,
        phase: Phase,
        thread: Id,
    ) -> Result<(), FileError> {
        let Some(loader) = self.current[unit] else { return Ok(()) };
        let generation = self.state(loader).generation;
        for step in
            app.steps[phase as usize].iter().filter(|step| step.sentence.applies_to(generation))
        {
            let outcome = match self.act(
                Caller { unit, app, loader, thread, site: step.span.start },
                &step.sentence.action,
            ) {
                Ok(outcome) => outcome,
                Err(Failure::Thrown(thrown)) => Some(thrown),
                Err(Failure::File(error)) => return Err(error),
            };
            if outcome.is_some() || step.sentence.expected.is_some() {
                self.observations.push(Observation {
                    app: &self.scenario.units[unit].name,
                    phase,
                    step,
                    outcome,
                });
            }
        }
        Ok(())
    }

    fn renew_workers(&mut self) {
        std::mem::take(&mut self.workers)
            .into_iter()
            .for_each(|worker| self.heap.end_thread(worker));
        for number in 1..=self.scenario.container.threads {
            let class = self.heap.boot_class(THREAD);
            let worker = self.heap.thread(class, &format!("worker-{number}"));
            self.heap.start(worker);
            self.workers.push(worker);
        }
    }

    fn resolve_target(&self, target: Target) -> LoaderId {
        match target {
            Target::Platform => LoaderId::PLATFORM,
            Target::App => LoaderId::APP,
            Target::Unit(unit) => self.current[unit].unwrap_or(LoaderId::APP),
        }
    }

    fn new_loader(&mut self, unit: usize) -> LoaderId {
        let table = &self.scenario.units[unit];
        let wires: FxHashMap<String, LoaderId> = table
            .imports
            .iter()
            .map(|(package, from)| (package.clone(), self.resolve_target(*from)))
            .collect();
        let exporters = wires
            .values()
            .sorted()
            .dedup()
            .filter_map(|&exporter| self.loader_object(exporter))
            .collect_vec();
        let delegation = match table.style {
            Style::ParentFirst => Delegation::ParentFirst,
            Style::Webapp => Delegation::Webapp { delegate: false, api: ServletApi::Jakarta },
            Style::WebappJavax => Delegation::Webapp { delegate: false, api: ServletApi::Javax },
            Style::Osgi => Delegation::Bundle { imports: wires },
        };
        let parent = Some(self.resolve_target(table.parent));
        let id = self.resolver.add(Loader {
            name: table.name.clone(),
            parent,
            delegation,
            paths: vec![self.paths[unit].clone()],
        });
        let generation =
            self.current[unit].map_or(1, |previous| self.state(previous).generation + 1);
        let class =
            self.heap.boot_class_with(LOADER_CLASS, "java.net.URLClassLoader", "wires kept");
        let object = self.make_loader_object(id, class, Some(unit), generation);
        let wires = self.heap.list(&exporters);
        self.heap.set(object, "wires", wires);
        self.current[unit] = Some(id);
        self.census.metaspace_bytes += METASPACE_PER_LOADER;
        self.census.loaders += usize::from(table.app.is_some());
        id
    }

    fn make_loader_object(
        &mut self,
        id: LoaderId,
        class: Id,
        unit: Option<usize>,
        generation: u32,
    ) -> Id {
        let loader = self.resolver.loader(id);
        let parent = loader.parent.and_then(|parent| self.loader_object(parent));
        let object = self.heap.url_loader(class, Some(&loader.name), parent, &[]);
        self.loaders.push(Some(LoaderState {
            object: Some(object),
            unit,
            generation,
            ..LoaderState::default()
        }));
        self.loader_ids.insert(object, id);
        self.hold_in_container("LOADERS", object);
        if unit
            .and_then(|unit| self.scenario.units[unit].app.as_ref())
            .is_none_or(|app| !app.redeploys)
        {
            self.collector.permanent_loaders.insert(object);
        }
        object
    }

    fn container_list(&mut self, field: &str) -> Id {
        let container = self.heap.boot_class(CONTAINER);
        self.heap.get_or_set(container, field, |heap| heap.list(&[]))
    }

    fn hold_in_container(&mut self, field: &str, object: Id) {
        let list = self.container_list(field);
        self.heap.push(list, object);
    }

    /// Collects, and unloads the classes and loaders that went.
    pub fn collect(&mut self) {
        for (object, body) in self.collector.collect(&mut self.heap) {
            if let (Body::Class(_), Some(class)) = (&body, self.classes.remove(&object)) {
                self.count_class(&class, false);
            } else if let Some(id) = self.loader_ids.remove(&object) {
                self.loaders[id.index()] = None;
                self.census.loaders -= 1;
                self.census.metaspace_bytes -= METASPACE_PER_LOADER;
            }
        }
        self.constraints.purge(
            |loader| self.loaders[loader.index()].is_some(),
            |class| self.heap.live_body(class).is_some(),
        );
    }

    /// What the JVM does before it gives up on an allocation.
    pub fn clear_soft_references(&mut self) {
        for reference in std::mem::take(&mut self.holders.soft_references) {
            if self.heap.live_body(reference).is_some() {
                self.heap.set(reference, "referent", None);
            }
        }
        self.collect();
    }

    #[cfg(test)]
    pub fn collect_exhaustively(&mut self) {
        self.collector.is_exhaustive = true;
    }

    /// The generations of each app whose loader still exists.
    pub fn survivors(&self) -> BTreeMap<String, Vec<u32>> {
        let units = &self.scenario.units;
        let of_apps = self
            .loaders
            .iter()
            .flatten()
            .filter_map(|state| Some((&units[state.unit?], state.generation)))
            .filter(|(unit, _)| unit.app.is_some());
        of_apps
            .map(|(unit, generation)| (unit.name.to_string(), generation))
            .into_group_map()
            .into_iter()
            .collect()
    }

    fn act(&mut self, caller: Caller<'s>, action: &Action) -> Result<Option<Outcome>, Failure> {
        let value = action.value().map(|value| self.evaluate(caller, value)).transpose()?.flatten();
        self.perform(caller, action, value)
    }
}
