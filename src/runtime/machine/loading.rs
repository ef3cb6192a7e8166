//! Loading and defining classes. A class is its name and its defining loader.

use super::{Failure, Machine, messages};
use crate::heap::builder::{ClassDef, Id};
use crate::runtime::files::{ClassInfo, Library, package_of};
use crate::runtime::scenario::action::Name;
use crate::runtime::scenario::classes::Role;
use crate::runtime::search::{LoaderId, Origin};
use itertools::Itertools;
use rustc_hash::FxHashMap;
use std::sync::Arc;

/// A longer chain of supertypes is taken to be a circle.
const DEEPEST_HIERARCHY: u32 = 200;

#[derive(Default)]
pub struct LoaderState {
    /// `None` for the boot loader.
    pub object: Option<Id>,
    pub unit: Option<usize>,
    pub generation: u32,
    pub is_closed: bool,
    /// The classes that it defined, and those that the JVM has asked it for.
    pub known: FxHashMap<Name, Id>,
    /// The protection domain of each library that it has defined from.
    pub domains: Vec<(Arc<Library>, Id)>,
    /// Loaders other than its ancestors whose classes it knows.
    pub dependencies: Vec<LoaderId>,
}

pub struct ClassState {
    pub info: Arc<ClassInfo>,
    pub loader: LoaderId,
    pub library: Arc<Library>,
    /// The direct ones, but not those of the JDK.
    pub supertypes: Box<[Id]>,
    pub flavour: Flavour,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Flavour {
    Jdk,
    Ordinary,
    Hidden { nest_host: Option<Id> },
    Lambda { nest_host: Id },
}

/// Who asks for a class, which decides what is thrown if there is none.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Asker {
    /// `Class.forName`.
    Reflection,
    /// A reference in code.
    Code,
    /// Another loader. The JVM does not see this, and records nothing.
    Loader,
}

impl Machine<'_> {
    pub(super) fn state(&self, loader: LoaderId) -> &LoaderState {
        self.loaders[loader.index()].as_ref().expect("a loader that is asked has not been unloaded")
    }

    pub(super) fn state_mut(&mut self, loader: LoaderId) -> &mut LoaderState {
        self.loaders[loader.index()].as_mut().expect("a loader that is asked has not been unloaded")
    }

    pub(super) fn loader_object(&self, loader: LoaderId) -> Option<Id> {
        self.state(loader).object
    }

    /// The boot loader for a class that the machine made for its own use.
    pub(super) fn loader_of(&self, class: Id) -> LoaderId {
        self.classes.get(&class).map_or(LoaderId::BOOT, |class| class.loader)
    }

    pub(super) fn load(
        &mut self,
        loader: LoaderId,
        name: &Name,
        asker: Asker,
    ) -> Result<Id, Failure> {
        self.load_at_depth(loader, name, asker, 0)
    }

    pub(super) fn load_untraced(&mut self, loader: LoaderId, name: &Name) -> Result<Id, Failure> {
        let trace = self.trace.take();
        let class = self.load(loader, name, Asker::Reflection);
        self.trace = trace;
        class
    }

    fn load_at_depth(
        &mut self,
        loader: LoaderId,
        name: &Name,
        asker: Asker,
        depth: u32,
    ) -> Result<Id, Failure> {
        if let Some(&class) = self.state(loader).known.get(name) {
            return Ok(class);
        }
        self.trace_search(loader, name, depth);
        let found =
            self.resolver.find(loader, name).ok_or_else(|| self.not_found(loader, name, asker))?;
        if found.is_prohibited(name, self.scenario.release) {
            return Err(messages::thrown(
                "SecurityException",
                format!("Prohibited package name: {}", package_of(name)),
            ));
        }
        let (definer, library) = (found.probe.loader, found.library.clone());
        let flavour =
            if found.probe.path.origin == Origin::Jdk { Flavour::Jdk } else { Flavour::Ordinary };
        let class = match self.state(definer).known.get(name) {
            Some(&class) => class,
            None => {
                let info = self
                    .readers
                    .entry(Arc::as_ptr(&library) as usize)
                    .or_insert_with(|| library.reader())
                    .class(name)?;
                if info.name != *name {
                    return Err(messages::wrong_name(name, &info.name));
                }
                let supertypes = self.load_supertypes(definer, &info, depth)?;
                self.check_constraint(definer, &info, None)?;
                let class = self.define(
                    name,
                    ClassState { info, loader: definer, library, supertypes, flavour },
                );
                self.record(definer, name, class);
                class
            }
        };
        if asker != Asker::Loader && definer != loader {
            self.check_constraint(loader, &self.classes[&class].info, Some(class))?;
            self.record(loader, name, class);
            self.depend(loader, definer);
        }
        Ok(class)
    }

    pub(super) fn load_supertypes(
        &mut self,
        loader: LoaderId,
        class: &ClassInfo,
        depth: u32,
    ) -> Result<Box<[Id]>, Failure> {
        if depth > DEEPEST_HIERARCHY {
            return Err(messages::thrown("ClassCircularityError", class.name.replace('.', "/")));
        }
        if let Some(name) =
            self.supertype_hidden_from_boot(class).filter(|_| loader == LoaderId::BOOT)
        {
            return Err(self.not_found(loader, name, Asker::Code));
        }
        // The JVM loads the interfaces first. Not every class of the JDK is known here.
        let names = class
            .interfaces
            .iter()
            .chain(&class.superclass)
            .filter(|name| !self.jdk.has_package_of(name))
            .collect_vec();
        names
            .into_iter()
            .map(|name| self.load_at_depth(loader, name, Asker::Code, depth + 1))
            .collect()
    }

    /// From JDK 9, modules such as `java.sql` belong to the boot loader's children.
    fn supertype_hidden_from_boot<'c>(&self, class: &'c ClassInfo) -> Option<&'c str> {
        let declared = self.scenario.classes.0.get(&class.name);
        let driver =
            declared.filter(|class| class.roles.contains(&Role::Driver)).map(|_| "java.sql.Driver");
        let mut names = class
            .interfaces
            .iter()
            .map(|name| &**name)
            .chain(driver)
            .chain(class.superclass.as_deref());
        names.find(|name| {
            self.resolver.module_of(name).is_some_and(|module| module.loader != LoaderId::BOOT)
        })
    }

    fn record(&mut self, loader: LoaderId, name: &Name, class: Id) {
        self.state_mut(loader).known.insert(name.clone(), class);
        self.constraints.settle(name, loader, class);
    }

    /// The JVM keeps the defining loader for as long as one that it has handed a class to.
    fn depend(&mut self, loader: LoaderId, definer: LoaderId) {
        if !definer.is_built_in()
            && !self.resolver.ancestry(loader).contains(&definer)
            && !self.state(loader).dependencies.contains(&definer)
        {
            self.state_mut(loader).dependencies.push(definer);
            if let Some((from, to)) = self.loader_object(loader).zip(self.loader_object(definer)) {
                self.heap.hold_unseen(from, to);
            }
        }
    }

    /// `name` is the class's name in a dump.
    pub(super) fn define(&mut self, name: &Name, class: ClassState) -> Id {
        let id = match self.loader_object(class.loader) {
            None => self.heap.boot_class(name),
            Some(loader) => {
                let inherited = class.info.superclass.as_ref().zip(class.supertypes.last());
                let superclass = inherited
                    .filter(|(name, id)| self.heap.class(**id).name == **name)
                    .map(|(_, &id)| id);
                let superclass =
                    Some(superclass.unwrap_or_else(|| self.heap.boot_class("java.lang.Object")));
                let protection_domain = Some(self.domain(class.loader, loader, &class.library));
                self.heap.define(ClassDef {
                    name: name.clone(),
                    superclass,
                    loader: Some(loader),
                    protection_domain,
                    ..ClassDef::default()
                })
            }
        };
        self.count_class(&class, true);
        self.classes.insert(id, class);
        id
    }

    fn domain(&mut self, loader: LoaderId, object: Id, library: &Arc<Library>) -> Id {
        if let Some(known) =
            self.state(loader).domains.iter().rev().find(|known| Arc::ptr_eq(&known.0, library))
        {
            return known.1;
        }
        let domain = self.heap.protection_domain(object, &library.label);
        self.heap.hold_unseen(object, domain);
        self.state_mut(loader).domains.push((library.clone(), domain));
        domain
    }

    pub(super) fn count_class(&mut self, class: &ClassState, is_loaded: bool) {
        let (census, is_hidden) =
            (&mut self.census, usize::from(matches!(class.flavour, Flavour::Hidden { .. })));
        match (class.flavour, is_loaded) {
            (Flavour::Jdk, _) => {}
            (_, true) => {
                (census.classes, census.classes_loaded) =
                    (census.classes + 1, census.classes_loaded + 1);
                census.hidden_classes += is_hidden;
                census.metaspace_bytes += class.info.metaspace;
            }
            (_, false) => {
                (census.classes, census.classes_unloaded) =
                    (census.classes - 1, census.classes_unloaded + 1);
                census.hidden_classes -= is_hidden;
                census.metaspace_bytes -= class.info.metaspace;
            }
        }
    }

    fn trace_search(&mut self, loader: LoaderId, name: &str, depth: u32) {
        let Some(mut trace) = self.trace.take() else { return };
        let indent = "   ".repeat(depth as usize);
        trace.push(format!(
            "{indent}cycle {}: '{}' loads {name}",
            self.census.cycle,
            self.resolver.loader(loader).name
        ));
        let mut is_found = false;
        let mut given = None;
        for probe in self.resolver.order(loader, name) {
            let place = probe
                .path
                .module
                .as_ref()
                .filter(|_| probe.path.origin == Origin::Jdk)
                .map_or(probe.path.origin.name().into(), |module| format!("module {module}"));
            let result = probe
                .path
                .find(name)
                .map_or("not there".into(), |library| format!("found in {}", library.label));
            let reason = probe
                .reason
                .filter(|_| std::mem::replace(&mut given, probe.reason) != probe.reason);
            let reason = reason.map_or(String::new(), |reason| format!(" ({reason})"));
            trace.push(format!(
                "{indent}   '{}' searches {place}: {result}{reason}",
                self.resolver.loader(probe.loader).name
            ));
            is_found = probe.path.find(name).is_some();
            if is_found {
                break;
            }
        }
        trace.extend((!is_found).then(|| format!("{indent}   no place is left to search")));
        self.trace = Some(trace);
    }
}
