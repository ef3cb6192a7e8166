//! Classes, their fields, and their names as Java spells them.

use crate::graph::{Node, Slot};
use crate::hprof::BasicType;
use std::sync::Arc;

/// A class's position in the heap's table, and its instances' tag in the graph.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ClassId(pub u32);

impl ClassId {
    /// Stands for `java.lang.Class`: a class dump does not name the class of its object.
    pub const MIRROR: ClassId = ClassId(0);
    /// For objects whose class the dump lacks.
    pub const MISSING: ClassId = ClassId(1);

    /// Primitive arrays name an element type, not a class.
    #[inline]
    pub fn primitive_array(ty: BasicType) -> ClassId {
        ClassId(ty as u32 - 2)
    }

    #[inline]
    pub fn element_type(self) -> Option<BasicType> {
        BasicType::PRIMITIVES.get(self.index().wrapping_sub(2)).map(|primitive| primitive.0)
    }

    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// How a `java.lang.ref.Reference` holds its referent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Strength {
    Soft,
    Weak,
    Final,
    Phantom,
}

pub struct Class {
    pub id: ClassId,
    /// As in `java.util.Map$Entry[]`.
    pub name: Arc<str>,
    /// The `Class` object. Only the stand-ins of [`ClassId`] have none.
    pub object: Option<Node>,
    /// `None` for the boot loader.
    pub loader: Option<Node>,
    pub superclass: Option<ClassId>,
    /// The serial of the class's load record. HotSpot counts from its newest loader.
    pub serial: u32,
    /// Instance fields declared here, in the order of their values.
    pub fields: Box<[Field]>,
    pub statics: Box<[Static]>,
    /// Reference slots of an instance. Inherited ones come first, so a field has one slot number.
    pub slots: u32,
    pub strength: Option<Strength>,
    /// A hidden class that can be unloaded while its loader lives.
    pub unloads_alone: bool,
}

pub struct Field {
    pub name: Arc<str>,
    pub ty: BasicType,
}

pub struct Static {
    pub name: Arc<str>,
    pub ty: BasicType,
    /// The raw value of a primitive. References are in the slots of the `Class` object.
    pub bits: u64,
}

impl Class {
    /// The first slots of a `Class` object. Its static references follow, then its constants.
    pub const HEADER_SLOTS: [&str; 4] =
        ["<superclass>", "<class loader>", "<signers>", "<protection domain>"];
    pub const PROTECTION_DOMAIN: Slot = Slot(3);

    /// This class and its superclasses, nearest first.
    pub fn lineage<'a>(&'a self, all: &'a [Class]) -> impl Iterator<Item = &'a Class> {
        std::iter::successors(Some(self), |class| class.superclass.map(|id| &all[id.index()]))
    }

    pub fn has_field(&self, name: &str) -> bool {
        self.fields.iter().any(|field| *field.name == *name)
    }

    pub fn is_array(&self) -> bool {
        self.name.ends_with("[]")
    }

    pub fn is_lambda(&self) -> bool {
        self.name.contains("$$Lambda")
    }

    /// Before JDK 15, only a lambda can be told from its name.
    pub fn is_hidden(&self) -> bool {
        self.name.contains("+0x") || self.is_lambda()
    }

    pub fn package(&self) -> &str {
        self.name.rsplit_once('.').map_or("", |(package, _)| package)
    }

    /// The reference fields declared here, with their slots.
    pub fn reference_fields(&self) -> impl Iterator<Item = (Slot, &str)> {
        let own = || self.fields.iter().filter(|field| field.ty == BasicType::Object);
        let first = self.slots - own().count() as u32;
        own().zip(first..).map(|(field, slot)| (Slot(slot), &*field.name))
    }

    pub fn slot_of(&self, field: &str) -> Option<Slot> {
        self.reference_fields().find(|&(_, name)| name == field).map(|(slot, _)| slot)
    }

    /// The static reference fields, with their slots in the `Class` object.
    pub fn static_references(&self) -> impl Iterator<Item = (Slot, &str)> {
        let references = self.statics.iter().filter(|field| field.ty == BasicType::Object);
        references
            .zip(Self::HEADER_SLOTS.len() as u32..)
            .map(|(field, slot)| (Slot(slot), &*field.name))
    }

    pub fn static_number(&self, name: &str) -> Option<i64> {
        let field = self.statics.iter().find(|field| *field.name == *name)?;
        Some(field.ty.widen(field.bits))
    }
}

/// HotSpot lists the boot loader's classes last.
pub fn boot_class<'a>(all: &'a [Class], name: &str) -> Option<&'a Class> {
    all.iter()
        .rfind(|class| class.loader.is_none() && class.object.is_some() && *class.name == *name)
}

/// Turns `[[Ljava/lang/String;` into `java.lang.String[][]`.
pub fn java_name(internal: &str) -> String {
    let element = internal.trim_start_matches('[');
    let dimensions = internal.len() - element.len();
    let primitive =
        BasicType::PRIMITIVES.iter().find(|(_, letter, _)| element.chars().eq([*letter]));
    let element = match primitive {
        _ if dimensions == 0 => element,
        Some((_, _, name)) => name,
        None => {
            element.strip_prefix('L').and_then(|rest| rest.strip_suffix(';')).unwrap_or(element)
        }
    };
    element.replace('/', ".") + &"[]".repeat(dimensions)
}

/// The reverse of [`java_name`].
pub fn internal_name(name: &str) -> String {
    let element = name.trim_end_matches("[]");
    let brackets = "[".repeat((name.len() - element.len()) / 2);
    match BasicType::PRIMITIVES.iter().find(|primitive| primitive.2 == element) {
        _ if brackets.is_empty() => name.replace('.', "/"),
        Some((_, letter, _)) => format!("{brackets}{letter}"),
        None => format!("{brackets}L{};", element.replace('.', "/")),
    }
}
