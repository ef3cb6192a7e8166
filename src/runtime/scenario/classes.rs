//! The classes that a scenario declares. A name has one declaration, however many JARs have a copy,
//! and gets its static fields and its roles from the actions that use it.

use super::action::{Action, Field, Name, Registry, Type, Value, is_class_name};
use crate::runtime::files::{ClassInfo, Library};
use crate::source::did_you_mean;
use itertools::Itertools;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

const DEEPEST_HIERARCHY: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FieldType {
    Object,
    List,
    WeakMap,
    ThreadLocal,
    ThreadLocalList,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    Runnable,
    Driver,
    ExceptionHandler,
    Handler,
    Provider,
    TimerTask,
    /// The subject of a probe.
    Probed,
}

impl Role {
    pub fn needs_superclass(self) -> bool {
        matches!(self, Role::Handler | Role::Provider | Role::TimerTask)
    }
}

pub struct Declared {
    pub info: Arc<ClassInfo>,
    pub fields: BTreeMap<Name, FieldType>,
    pub roles: BTreeSet<Role>,
    /// The classes that it has a static method to take.
    pub takes: BTreeSet<Name>,
    /// It is in a package of the JDK's, or in a patch, where other code may not be allowed to use it.
    pub is_only_loaded: bool,
}

#[derive(Default)]
pub struct Classes(pub BTreeMap<Name, Declared>);

/// Parses `[interface] NAME [extends A] [implements B, C]`.
fn parse(text: &str) -> Option<ClassInfo> {
    let words = text.split([' ', ',']).filter(|word| !word.is_empty()).collect_vec();
    let (is_interface, words) = match &words[..] {
        ["interface", rest @ ..] => (true, rest),
        ["class", rest @ ..] | rest => (false, rest),
    };
    let (superclass, interfaces) = match words.get(1..)? {
        [] => (None, &[][..]),
        ["extends", interfaces @ ..] if is_interface => (None, interfaces),
        _ if is_interface => return None,
        ["extends", superclass] => (Some(*superclass), &[][..]),
        ["extends", superclass, "implements", interfaces @ ..] => (Some(*superclass), interfaces),
        ["implements", interfaces @ ..] => (None, interfaces),
        _ => return None,
    };
    let is_valid =
        words[..1].iter().chain(&superclass).chain(interfaces).all(|name| is_class_name(name))
            && interfaces.iter().all_unique();
    let interfaces = interfaces.iter().map(|&name| name.into()).collect();
    is_valid.then(|| ClassInfo {
        superclass: superclass.map(Into::into),
        interfaces,
        is_interface,
        ..ClassInfo::plain(words[0])
    })
}

fn supertypes(class: &ClassInfo) -> impl Iterator<Item = &Name> {
    class.superclass.iter().chain(&class.interfaces)
}

impl Classes {
    /// Returns the class's name. A bare name stands for a fuller declaration elsewhere.
    pub fn declare(&mut self, text: &str) -> Result<Name, String> {
        let class = parse(text).ok_or("expected a class with its package, such as `shop.Cart`, `interface api.Plugin` or `shop.A extends shop.B implements api.Plugin`")?;
        let is_bare = |class: &ClassInfo| !class.is_interface && supertypes(class).next().is_none();
        let name = class.name.clone();
        match self.0.get(&name).map(|known| &*known.info) {
            Some(known) if is_bare(&class) || *known == class => {}
            Some(known) if !is_bare(known) => {
                return Err(format!(
                    "{name} is declared differently elsewhere; all copies of a class have one declaration"
                ));
            }
            _ => self.add(class),
        }
        Ok(name)
    }

    pub fn add(&mut self, class: ClassInfo) {
        let (fields, roles, takes) = Default::default();
        self.0.insert(
            class.name.clone(),
            Declared { info: Arc::new(class), fields, roles, takes, is_only_loaded: false },
        );
    }

    pub fn check_supertypes(&self, name: &str) -> Result<(), String> {
        let class = &self.0[name].info;
        for (supertype, is_superclass) in
            supertypes(class).map(|name| (name, Some(name) == class.superclass.as_ref()))
        {
            let declared = self.usable(supertype)?;
            if declared.info.is_interface == is_superclass {
                return Err(format!(
                    "{supertype} is {}an interface",
                    if is_superclass { "" } else { "not " }
                ));
            }
        }
        let mut level = BTreeSet::from([&class.name]);
        for _ in 0..=DEEPEST_HIERARCHY {
            level = level
                .iter()
                .filter_map(|&name| self.0.get(name))
                .flat_map(|class| supertypes(&class.info))
                .collect();
        }
        if level.is_empty() {
            Ok(())
        } else {
            Err(format!(
                "the supertypes of {name} form a cycle, or are more than {DEEPEST_HIERARCHY} deep"
            ))
        }
    }

    fn usable(&self, name: &str) -> Result<&Declared, String> {
        match self.0.get(name) {
            None => Err(format!(
                "{name} is not declared in any `classes` list{}",
                did_you_mean(name, self.0.keys().map(|name| &**name))
            )),
            Some(class) if class.is_only_loaded => Err(format!(
                "{name} is in a package of the JDK's or in a patch, so it can only be loaded"
            )),
            Some(class) => Ok(class),
        }
    }

    fn concrete(&mut self, name: &str) -> Result<&mut Declared, String> {
        if self.usable(name)?.info.is_interface {
            return Err(format!("{name} is an interface"));
        }
        self.0.get_mut(name).ok_or_else(String::new)
    }

    /// Notes what an action needs of each class. `files` are the scenario's real libraries.
    pub fn prepare_for(&mut self, action: &Action, files: &[Arc<Library>]) -> Result<(), String> {
        let is_real = |classes: &Classes, name: &str| {
            !classes.0.contains_key(name) && files.iter().any(|library| library.contains(name))
        };
        let exists = |classes: &Classes, name: &str| {
            if is_real(classes, name) { Ok(()) } else { classes.usable(name).map(drop) }
        };
        let plays = |classes: &mut Classes, name: &str, role: Option<Role>| match role {
            _ if is_real(classes, name) => Ok(()),
            Some(role) => classes.give_role(name, role),
            None => classes.concrete(name).map(drop),
        };
        match action.value().map(Value::innermost) {
            Some(
                Value::New(Type { class, hidden: Some(_) })
                | Value::Class(Type { class, hidden: Some(_) }),
            ) => _ = self.concrete(class)?,
            Some(Value::New(ty)) => plays(self, &ty.class, None)?,
            Some(Value::Class(ty)) => exists(self, &ty.class)?,
            Some(Value::Field(field)) => self.give_field(field, FieldType::Object)?,
            _ => {}
        }
        match action {
            Action::DefineAgain(class) => self.usable(class).map(drop),
            Action::Cast(_, class)
            | Action::InstanceOf(_, class)
            | Action::ResolveFromHost(class) => exists(self, class),
            Action::Pass(argument, callee) => {
                self.concrete(argument)?;
                self.concrete(callee).map(|callee| _ = callee.takes.insert(argument.clone()))
            }
            Action::Probe(_, ty) => self.give_role(&ty.class, Role::Probed),
            Action::Set(field, _) => self.give_field(field, FieldType::Object),
            Action::Add(_, field) => self.give_field(field, FieldType::List),
            Action::Cache(_, field) => self.give_field(field, FieldType::WeakMap),
            Action::SetLocal(field, _) => self.give_field(field, FieldType::ThreadLocal),
            Action::AddLocal(_, field) => self.give_field(field, FieldType::ThreadLocalList),
            Action::Register(Registry::Driver, class) => plays(self, class, Some(Role::Driver)),
            Action::Register(Registry::Handler, class) => plays(self, class, Some(Role::Handler)),
            Action::Register(Registry::Provider, class) => plays(self, class, Some(Role::Provider)),
            Action::Register(_, class) | Action::StartThread(_, class) => {
                plays(self, class, Some(Role::Runnable))
            }
            Action::GiveHandler(_, class) => plays(self, class, Some(Role::ExceptionHandler)),
            Action::StartTimer(_, class) => plays(self, class, Some(Role::TimerTask)),
            _ => Ok(()),
        }
    }

    /// For an action that only removes, once every field has been seen.
    pub fn check_removal(&self, action: &Action) -> Result<(), String> {
        let (field, types, hint) = match action {
            Action::Remove(field) => {
                (field, [FieldType::List, FieldType::WeakMap], "no action adds to or caches in")
            }
            Action::RemoveLocal(field) => (
                field,
                [FieldType::ThreadLocal, FieldType::ThreadLocalList],
                "no action uses the thread-local",
            ),
            _ => return Ok(()),
        };
        let fields = &self.usable(&field.class)?.fields;
        match fields.get(&field.name) {
            Some(ty) if types.contains(ty) => Ok(()),
            _ => Err(format!(
                "{hint} {}.{}{}",
                field.class,
                field.name,
                did_you_mean(
                    &field.name,
                    fields.keys().filter(|&name| *name != field.name).map(|name| &**name)
                )
            )),
        }
    }

    fn give_field(&mut self, field: &Field, ty: FieldType) -> Result<(), String> {
        let known = *self.concrete(&field.class)?.fields.entry(field.name.clone()).or_insert(ty);
        let describe = |ty| match ty {
            FieldType::Object => "a plain field",
            FieldType::List => "a list",
            FieldType::WeakMap => "a weak map",
            FieldType::ThreadLocal => "a thread-local",
            FieldType::ThreadLocalList => "a thread-local list",
        };
        if known == ty {
            Ok(())
        } else {
            Err(format!(
                "{} is {} here, and {} in an earlier action",
                field.name,
                describe(ty),
                describe(known)
            ))
        }
    }

    fn give_role(&mut self, name: &str, role: Role) -> Result<(), String> {
        let is_extended = role.needs_superclass()
            && self.0.values().any(|class| class.info.superclass.as_deref() == Some(name));
        let class = self.concrete(name)?;
        let has_superclass = class.info.superclass.is_some()
            || class.roles.iter().any(|other| *other != role && other.needs_superclass());
        if role.needs_superclass() && (has_superclass || is_extended) {
            return Err(format!(
                "{name} must extend a class of the JDK for this; use a class with no other superclass, subclass or such use"
            ));
        }
        class.roles.insert(role);
        Ok(())
    }
}
