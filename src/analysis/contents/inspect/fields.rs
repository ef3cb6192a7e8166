//! An object's references in both directions and, on request, its values.

use super::MOST_LISTED;
use crate::analysis::contents::Explorer;
use crate::analysis::describe::names;
use crate::analysis::link::{Link, Source};
use crate::graph::{Form, Node, Slot};
use crate::heap::{Class, Object};
use crate::hprof::BasicType;
use crate::java::{Role, thread_name};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

const MOST_NUMBERS: u32 = 64;

/// A field or element, and the object at its other end.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct FieldValue {
    /// The field's name, or `[index]`.
    pub name: String,
    /// The object's class, a primitive type, or `null`.
    pub class: String,
    /// The object's id.
    pub id: Option<String>,
    /// What the object retains.
    pub retained_bytes: Option<u64>,
    /// If values were asked for: a number, or a string's text.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub value: Option<String>,
}

fn spell(ty: BasicType, bits: u64) -> String {
    match ty {
        BasicType::Boolean => (bits != 0).to_string(),
        BasicType::Char => {
            format!("{:?}", char::from_u32(bits as u32).unwrap_or(char::REPLACEMENT_CHARACTER))
        }
        BasicType::Float => f32::from_bits(bits as u32).to_string(),
        BasicType::Double => f64::from_bits(bits).to_string(),
        _ => ty.widen(bits).to_string(),
    }
}

impl<'a> Explorer<'a> {
    pub(super) fn name_of(&self, object: Object) -> Option<String> {
        match self.cx.roles.of(object.node) {
            Role::Thread => Some(thread_name(object)),
            Role::Loader => Some(self.loader_name(Some(object.node))),
            _ => None,
        }
    }

    pub(super) fn value_of(&self, object: Object) -> Option<String> {
        let numbers = || {
            let (ty, numbers) = object.numbers(MOST_NUMBERS)?;
            let more = if object.entry().len > MOST_NUMBERS { ", …" } else { "" };
            Some(format!("[{}{more}]", numbers.into_iter().map(|bits| spell(ty, bits)).join(", ")))
        };
        self.options.values.then(|| object.text().or_else(numbers)).flatten()
    }

    fn reference(&self, name: String, target: Option<Node>) -> FieldValue {
        let object = target.map(|node| self.cx.heap.object(node));
        FieldValue {
            name,
            class: object.map_or("null".into(), names::object),
            id: target.map(|node| self.id(node)),
            retained_bytes: target.map(|node| self.tree.retained(node)),
            value: object.and_then(|object| self.value_of(object)),
        }
    }

    fn primitive(
        &self,
        name: &str,
        ty: BasicType,
        bits: impl FnOnce() -> Option<u64>,
    ) -> FieldValue {
        let class =
            BasicType::PRIMITIVES.iter().find(|it| it.0 == ty).map_or("?", |it| it.2).into();
        let value = self.options.values.then(bits).flatten().map(|bits| spell(ty, bits));
        FieldValue { name: name.into(), class, id: None, retained_bytes: None, value }
    }

    pub(super) fn fields(&self, object: Object<'a>) -> Vec<FieldValue> {
        let entry = object.entry();
        let slots = || entry.slots().collect_vec();
        if let Some(class) = object.mirrored() {
            let names =
                Class::HEADER_SLOTS.into_iter().chain(class.static_references().map(|it| it.1));
            let references =
                names.zip(slots()).filter(|(name, to)| to.is_some() || !name.starts_with('<'));
            let numbers = class.statics.iter().filter(|field| field.ty != BasicType::Object);
            let numbers =
                numbers.map(|field| self.primitive(&field.name, field.ty, || Some(field.bits)));
            return references
                .map(|(name, to)| self.reference(name.into(), to))
                .chain(numbers)
                .collect();
        }
        if entry.form != Form::Fixed {
            let elements = entry.slots().enumerate().filter(|it| it.1.is_some()).take(MOST_LISTED);
            return elements.map(|(index, to)| self.reference(format!("[{index}]"), to)).collect();
        }
        let (slots, mut fields) = (slots(), Vec::new());
        for class in self.cx.heap.lineage(object.class()) {
            let references = class.reference_fields();
            fields.extend(
                references.map(|(slot, name)| self.reference(name.into(), slots[slot.0 as usize])),
            );
            for field in class.fields.iter().filter(|field| field.ty != BasicType::Object) {
                let bits = || object.number(&class.name, &field.name).map(|number| number as u64);
                fields.push(self.primitive(&field.name, field.ty, bits));
            }
        }
        fields
    }

    pub(super) fn referrers(&self, node: Node) -> Vec<FieldValue> {
        let describe = |&from: &Node| {
            let entry = self.cx.heap.graph.entry(from);
            let slot = entry.slots().position(|to| to == Some(node));
            let link = Link {
                source: Source::Field(from, slot.map_or(Slot::EXTRA, |at| Slot(at as u32))),
                to: node,
            };
            let name = match slot.filter(|_| self.cx.heap.object(from).class().is_array()) {
                Some(index) => format!("[{index}]"),
                None if self.cx.link_between(from, node).is_none() => {
                    self.describer.field(link, names::simple) + " (not strong)"
                }
                None => self.describer.field(link, names::simple),
            };
            self.reference(name, Some(from))
        };
        self.cx.referrers(node).iter().take(MOST_LISTED).map(describe).collect()
    }
}
