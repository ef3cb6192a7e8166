//! Values, and what each action does with one.

use super::loading::Asker;
use super::{Caller, Failure, Machine, Outcome};
use crate::heap::builder::{Body, Id};
use crate::runtime::scenario::action::{Action, Field, Value};
use crate::runtime::search::LoaderId;
use itertools::Itertools;

impl Machine<'_> {
    pub(super) fn evaluate(
        &mut self,
        caller: Caller,
        value: &Value,
    ) -> Result<Option<Id>, Failure> {
        Ok(match value {
            Value::New(ty) => {
                self.class_of_type(caller, ty).map(|class| Some(self.heap.instance(class, &[])))?
            }
            Value::Class(ty) => Some(self.class_of_type(caller, ty)?),
            Value::Loader => self.loader_object(caller.loader),
            Value::Lambda => Some(self.lambda(caller)),
            Value::Text => Some(self.heap.string("text")),
            Value::Null => None,
            Value::Field(field) => {
                let class = self.class_of(caller, field)?;
                let mut held = self.heap.get(class, &field.name);
                while let Some(reference) = held.filter(|&held| {
                    self.heap.class(self.type_of(held)).name.starts_with("java.lang.ref.")
                }) {
                    held = self.heap.get(reference, "referent");
                }
                held
            }
            Value::Soft(inner) | Value::Weak(inner) => {
                let (referent, is_soft) =
                    (self.evaluate(caller, inner)?, matches!(value, Value::Soft(_)));
                let class = if is_soft {
                    "java.lang.ref.SoftReference"
                } else {
                    "java.lang.ref.WeakReference"
                };
                let reference = self.heap.new_object(class, &[("referent", referent.into())]);
                self.holders.soft_references.extend(is_soft.then_some(reference));
                Some(reference)
            }
        })
    }

    /// The copy of a field's class that the app sees. Each copy has its own static fields.
    pub(super) fn class_of(&mut self, caller: Caller, field: &Field) -> Result<Id, Failure> {
        self.load(caller.loader, &field.class, Asker::Code)
    }

    pub(super) fn type_of(&self, object: Id) -> Id {
        match *self.heap.body(object) {
            Body::Instance { class, .. } | Body::Array { class, .. } => class,
            Body::Class(_) | Body::Bytes(_) => self.heap.class_class(),
        }
    }

    /// `value` is the action's value, if it has one.
    pub(super) fn perform(
        &mut self,
        caller: Caller,
        action: &Action,
        value: Option<Id>,
    ) -> Result<Option<Outcome>, Failure> {
        let loader = caller.loader;
        let outcome = match action {
            Action::Load(name, through) => {
                let through = through.as_ref().and_then(|name| self.scenario.target(name));
                let through = through.map_or(loader, |target| self.resolve_target(target));
                let class = self.load(through, name, Asker::Reflection)?;
                Outcome {
                    text: format!("defined by {}", self.called(self.loader_of(class))),
                    note: self.origin(through, name),
                }
            }
            Action::LoadAll => {
                let libraries = &self.scenario.units[caller.unit].libraries;
                let mut failed = 0;
                for name in
                    libraries.iter().flat_map(|library| library.class_names()).sorted().dedup()
                {
                    match self.load_untraced(loader, name) {
                        Err(Failure::Thrown(_)) => failed += 1,
                        other => _ = other?,
                    }
                }
                format!("{failed} could not be loaded").into()
            }
            Action::DefineAgain(name) => {
                return self
                    .load(loader, name, Asker::Reflection)
                    .and_then(|known| Err(self.duplicate(loader, known)));
            }
            // Neither instruction resolves its class for a null.
            Action::Cast(..) if value.is_none() => "ok".into(),
            Action::InstanceOf(..) if value.is_none() => "false".into(),
            Action::Cast(_, name) | Action::InstanceOf(_, name) => {
                let target = self.load(loader, name, Asker::Code)?;
                let class = value.map_or(target, |value| self.type_of(value));
                match (action, self.hierarchy(class).contains(&target)) {
                    (Action::Cast(..), true) => "ok".into(),
                    (Action::Cast(..), false) => return Err(self.bad_cast(class, target)),
                    (_, is_instance) => is_instance.to_string().into(),
                }
            }
            Action::Pass(argument, callee) => {
                self.pass(loader, &caller.app.main, argument, callee).map(|()| "ok".into())?
            }
            Action::Describe(_) => self.describe(value).into(),
            Action::Probe(probe, ty) => self.probe(caller, *probe, ty)?,
            _ => return self.change_holders(caller, action, value).map(|()| None),
        };
        Ok(Some(outcome))
    }

    fn origin(&self, loader: LoaderId, name: &str) -> Option<String> {
        let found = self.resolver.find(loader, name)?;
        Some(format!(
            "From {}{}.",
            found.library.label,
            found.remark().map_or(String::new(), |remark| format!(": {remark}"))
        ))
    }

    fn describe(&self, value: Option<Id>) -> String {
        match value.map(|value| (value, self.heap.body(value))) {
            None => "null".into(),
            Some((class, Body::Class(_))) => format!("class {}", self.describe_class(class)),
            Some((object, _)) => match self.loader_ids.get(&object) {
                Some(&loader) => format!("loader {}", self.called(loader)),
                None => format!("an instance of {}", self.describe_class(self.type_of(object))),
            },
        }
    }
}
