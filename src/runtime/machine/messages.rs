//! Exceptions in HotSpot's own words, which changed with the module system, and what to do.

use super::loading::{Asker, Flavour};
use super::{Failure, LOADER_CLASS, Machine, Outcome};
use crate::heap::builder::Id;
use crate::runtime::files::ClassInfo;
use crate::runtime::jdk::OLDEST_RELEASE;
use crate::runtime::search::LoaderId;
use itertools::Itertools;

pub fn thrown(exception: &str, message: impl AsRef<str>) -> Failure {
    noted(exception, message, None)
}

fn noted(exception: &str, message: impl AsRef<str>, note: Option<String>) -> Failure {
    Failure::Thrown(Outcome { text: format!("java.lang.{exception}: {}", message.as_ref()), note })
}

pub fn internal(name: &str) -> String {
    name.replace('.', "/")
}

pub fn wrong_name(asked: &str, found: &str) -> Failure {
    thrown("NoClassDefFoundError", format!("{} (wrong name: {})", internal(asked), internal(found)))
}

fn kind(class: &ClassInfo) -> &'static str {
    if class.is_interface { "interface" } else { "class" }
}

impl Machine<'_> {
    fn is_modular(&self) -> bool {
        self.scenario.release > OLDEST_RELEASE
    }

    /// What `Class.getName` returns.
    pub(super) fn name_of(&self, class: Id) -> String {
        let name = &self.heap.class(class).name;
        match self.classes.get(&class).map(|class| class.flavour) {
            // Before JDK 15, only `getName` has the suffix.
            Some(Flavour::Lambda { .. }) if !self.is_modular() => format!("{name}/{}", class.0),
            Some(Flavour::Lambda { .. }) if !name.contains("+0x") => {
                format!("{name}/{:#018x}", class.0)
            }
            _ => name.replace("+0x", "/0x"),
        }
    }

    /// A loader for people: `'shop'`, or `an earlier 'shop'`.
    pub(super) fn called(&self, loader: LoaderId) -> String {
        format!(
            "{}'{}'",
            if self.state(loader).is_closed { "an earlier " } else { "" },
            self.resolver.loader(loader).name
        )
    }

    /// A loader as the JVM names it. Its hash code is made up, as the JVM's is.
    fn jvm_name(&self, loader: LoaderId) -> String {
        let name = &self.resolver.loader(loader).name;
        match loader {
            _ if self.is_modular() && loader.is_built_in() => format!("'{name}'"),
            _ if self.is_modular() => {
                format!("'{name}' @{:x}", loader.0.wrapping_mul(0x9E37_79B9) >> 1)
            }
            LoaderId::BOOT => "<bootloader>".into(),
            LoaderId::PLATFORM => "sun/misc/Launcher$ExtClassLoader".into(),
            LoaderId::APP => "sun/misc/Launcher$AppClassLoader".into(),
            _ => internal(LOADER_CLASS),
        }
    }

    /// `unnamed module of loader 'app'`.
    fn module_of(&self, class: Id, with_parent: bool) -> String {
        let name = &self.heap.class(class).name;
        let loader = if **name == *LOADER_CLASS { LoaderId::APP } else { self.loader_of(class) };
        let module = self
            .resolver
            .module_of(name)
            .filter(|_| loader.is_built_in())
            .and_then(|module| module.paths[0].module.as_ref());
        self.module_name(module.map(|module| &**module), loader, with_parent)
    }

    fn module_name(&self, module: Option<&str>, loader: LoaderId, with_parent: bool) -> String {
        let parent =
            self.resolver.loader(loader).parent.filter(|_| with_parent && !loader.is_built_in());
        let parent = parent
            .map_or(String::new(), |parent| format!(", parent loader {}", self.jvm_name(parent)));
        format!(
            "{} of loader {}{parent}",
            module.map_or("unnamed module".into(), |module| format!("module {module}")),
            self.jvm_name(loader)
        )
    }

    fn whereabouts(&self, class: Id, with_parent: bool) -> String {
        format!("{} is in {}", self.name_of(class), self.module_of(class, with_parent))
    }

    pub(super) fn not_found(&self, loader: LoaderId, name: &str, asker: Asker) -> Failure {
        let searched = self.resolver.order(loader, name);
        let module = searched.iter().find_map(|probe| probe.path.module.as_ref());
        let note = module.map(|module| format!("Its package belongs to module {module}, so the boot and class paths are not searched."));
        match asker {
            Asker::Code => noted("NoClassDefFoundError", internal(name), note),
            Asker::Reflection | Asker::Loader => noted("ClassNotFoundException", name, note),
        }
    }

    /// For two classes of one name: who should have defined it.
    fn advice(&self, copies: [Id; 2]) -> Option<String> {
        let [a, b] = copies.map(|class| self.loader_of(class));
        let ancestor = self
            .resolver
            .ancestry(a)
            .find(|&ancestor| self.resolver.ancestry(b).contains(&ancestor))?;
        let libraries = || copies.iter().filter_map(|class| self.classes.get(class));
        let surplus = libraries()
            .filter(|class| class.loader != ancestor)
            .map(|class| &class.library.label)
            .unique()
            .join(" and ");
        let (name, ancestor_name) = (self.name_of(copies[0]), self.called(ancestor));
        let change = if [a, b].contains(&ancestor) {
            format!("take it out of {surplus}")
        } else {
            format!("move it there from {surplus}")
        };
        Some(format!(
            "Both {} and {} define {name}. Only their common ancestor {ancestor_name} should load it: {change}.",
            self.called(a),
            self.called(b)
        ))
    }

    pub(super) fn bad_cast(&self, class: Id, target: Id) -> Failure {
        let (from, to) = (self.name_of(class), self.name_of(target));
        let message = match (self.module_of(class, false), self.module_of(target, false)) {
            _ if !self.is_modular() => format!("{from} cannot be cast to {to}"),
            (one, other) if one == other => {
                format!("class {from} cannot be cast to class {to} ({from} and {to} are in {one})")
            }
            (one, other) => format!(
                "class {from} cannot be cast to class {to} ({from} is in {one}; {to} is in {other})"
            ),
        };
        let namesake =
            self.hierarchy(class).into_iter().find(|&supertype| self.name_of(supertype) == to);
        noted(
            "ClassCastException",
            message,
            namesake.and_then(|namesake| self.advice([namesake, target])),
        )
    }

    pub(super) fn constraint_broken_by_call(
        &self,
        caller: Id,
        callee: Id,
        copies: [Id; 2],
    ) -> Failure {
        let [ours, theirs] = [caller, callee].map(|class| self.jvm_name(self.loader_of(class)));
        let (current, defining, ty) =
            (self.name_of(caller), self.name_of(callee), self.name_of(copies[0]));
        let (method, [ours, theirs], ending) = if self.is_modular() {
            let places = format!(
                " ({}; {})",
                self.whereabouts(caller, true),
                self.whereabouts(callee, true)
            );
            (format!("'void {defining}.take({ty})'"), [ours, theirs], places)
        } else {
            (
                format!("\"{defining}.take(L{};)V\"", internal(&ty)),
                [ours, theirs].map(|loader| format!("(instance of {loader})")),
                String::new(),
            )
        };
        let message = format!(
            "loader constraint violation: when resolving method {method} the class loader {ours} of the current class, {}, and the class \
             loader {theirs} for the method's defining class, {}, have different Class objects for the type {} used in the signature{ending}",
            internal(&current),
            internal(&defining),
            internal(&ty),
        );
        noted("LinkageError", message, self.advice(copies))
    }

    pub(super) fn constraint_broken_by_load(
        &self,
        loader: LoaderId,
        class: &ClassInfo,
        required: Id,
    ) -> Failure {
        let (name, loader) = (&class.name, self.jvm_name(loader));
        let message = if self.is_modular() {
            let (kind, other, place) = (
                kind(class),
                self.jvm_name(self.loader_of(required)),
                self.whereabouts(required, true),
            );
            format!(
                "loader {loader} wants to load {kind} {name}. A different {kind} with the same name was previously loaded by {other}. ({place})"
            )
        } else {
            format!(
                "loader (instance of {loader}) previously initiated loading for a different type with name \"{}\"",
                internal(name)
            )
        };
        let note = format!(
            "A call has bound this loader to the {name} of {}. Let one loader that both can see define it.",
            self.called(self.loader_of(required))
        );
        noted("LinkageError", format!("loader constraint violation: {message}"), Some(note))
    }

    pub(super) fn duplicate(&self, loader: LoaderId, known: Id) -> Failure {
        let (class, module, loader) = (
            &self.classes[&known].info,
            self.module_name(None, loader, true),
            self.jvm_name(loader),
        );
        let message = if self.is_modular() {
            format!(
                "loader {loader} attempted duplicate {} definition for {1}. ({1} is in {module})",
                kind(class),
                class.name
            )
        } else {
            format!(
                "loader (instance of  {loader}): attempted  duplicate class definition for name: \"{}\"",
                internal(&class.name)
            )
        };
        thrown("LinkageError", message)
    }

    /// A class's name and loader, and from JDK 15 what makes a hidden class different.
    pub(super) fn describe_class(&self, class: Id) -> String {
        let nest_host = match self.classes.get(&class).map(|class| class.flavour) {
            Some(Flavour::Hidden { nest_host }) => Some(nest_host.unwrap_or(class)),
            Some(Flavour::Lambda { nest_host }) if self.heap.class(class).name.contains("+0x") => {
                Some(nest_host)
            }
            _ => None,
        };
        let hidden = nest_host.map_or(String::new(), |host| {
            format!("; hidden, canonical name null, nest host {}", self.name_of(host))
        });
        format!(
            "{}, defined by {}{hidden}",
            self.name_of(class),
            self.called(self.loader_of(class))
        )
    }
}
