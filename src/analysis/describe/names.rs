//! Names for objects, holders and fields. None of them is a heap value.

use super::Describer;
use crate::analysis::link::{Anchor, Link, REFERENCE, Source};
use crate::analysis::pins::invisible::class_value_of;
use crate::analysis::pins::{RawPin, thread::executor_and_wrappers};
use crate::causes::Mechanism;
use crate::graph::{Node, Slot};
use crate::heap::{Class, Frame, Heap, Hold, Object};
use crate::java::{Role, thread_name};

/// Longer thread names are cut.
const LONGEST_NAME: usize = 120;

/// `shop.Order` for an instance, `shop.Order.class` for the class.
pub fn object(object: Object) -> String {
    object.mirrored().map_or_else(|| full(object.class()), |class| full(class) + ".class")
}

/// A class's name, without the address that a hidden one has.
pub fn full(class: &Class) -> String {
    match class.name.split_once("+0x") {
        Some((name, address)) => {
            [name, address.trim_start_matches(|c: char| c.is_ascii_hexdigit())].concat()
        }
        None => class.name.to_string(),
    }
}

/// A class's name as it would be in another dump.
pub fn lasting(class: &Class) -> String {
    super::stable_name(class) + if class.is_lambda() { "Lambda" } else { "" }
}

/// The name without its package.
pub fn simple(class: &Class) -> String {
    let name = full(class);
    name.rsplit('.').next().unwrap_or(&name).into()
}

/// `shop.Cart.add(), line 12`.
pub fn frame(heap: &Heap, frame: &Frame) -> String {
    let class = frame.class.map_or("?".into(), |class| full(heap.class(class)));
    let line = if frame.line > 0 { format!(", line {}", frame.line) } else { String::new() };
    format!("{class}.{}(){line}", frame.method)
}

impl<'a> Describer<'a> {
    pub fn thread(&self, thread: Node) -> String {
        let name = thread_name(self.cx.heap.object(thread));
        let cut = if name.chars().count() > LONGEST_NAME { "…" } else { "" };
        format!("thread \"{name:.LONGEST_NAME$}{cut}\"")
    }

    fn loader(&self, loader: Node) -> String {
        format!(
            "loader \"{}\"",
            self.cx.loaders.position(loader).map_or("", |position| &self.roster.names[position])
        )
    }

    /// Who has the first link of a path.
    pub fn holder(&self, link: Link) -> String {
        match self.cx.anchor(link) {
            Some(Anchor::Thread(thread) | Anchor::ThreadLocal(thread)) => self.thread(thread),
            Some(Anchor::Loader(loader)) => self.loader(loader),
            Some(Anchor::ClassValue) => "a longer-lived class".into(),
            Some(Anchor::Native(Hold::JniGlobal)) => "JNI global reference".into(),
            Some(Anchor::Native(Hold::Monitor)) => "locked monitor".into(),
            Some(Anchor::Native(Hold::Local)) => "local variable of an unknown thread".into(),
            Some(Anchor::Native(_)) => "the JVM".into(),
            Some(Anchor::Class(_)) | None => self.field(link, full),
        }
    }

    /// A link as `Class.field`, with the class spelled by `spell`.
    pub fn field(&self, link: Link, spell: fn(&Class) -> String) -> String {
        let Source::Field(from, slot) = link.source else { return self.holder(link) };
        let from = self.cx.heap.object(from);
        let (class, name) = self.cx.field_of(link).unwrap_or_else(|| {
            let name = match from.mirrored() {
                Some(_) => {
                    Class::HEADER_SLOTS.get(slot.0 as usize).copied().unwrap_or("<constant>")
                }
                None if slot == Slot::TYPE => "<class>",
                None => "<holds>",
            };
            (from.mirrored().unwrap_or(from.class()), name)
        });
        // `Reference.referent` would hide which kind of reference it is.
        format!("{}.{name}", spell(if *class.name == *REFERENCE { from.class() } else { class }))
    }

    /// What `{field}` stands for in a fix.
    pub fn field_to_release(&self, link: Link) -> String {
        match self.cx.anchor(link) {
            Some(Anchor::ThreadLocal(_)) => {
                let field = self.key_of(link).and_then(|key| self.owning_field(key));
                field.map_or("the ThreadLocal".into(), |(class, name)| {
                    format!("{}.{name}", simple(class))
                })
            }
            _ if link.from().is_none() => "the variable".into(),
            _ => self.field(link, simple),
        }
    }

    /// The `ThreadLocal` or `ClassValue` that an entry's value is stored under.
    pub fn key_of(&self, value: Link) -> Option<Object<'a>> {
        let entry = self.cx.heap.object(value.from()?);
        match self.cx.anchor(value)? {
            Anchor::ThreadLocal(_) => entry.get(REFERENCE, "referent"),
            _ => class_value_of(entry),
        }
    }

    pub fn key_name(&self, value: Link) -> String {
        self.name_of_key(self.key_of(value))
    }

    pub fn name_of_key(&self, key: Option<Object>) -> String {
        let Some(key) = key else { return "<collected key>".into() };
        self.owning_field(key)
            .map_or_else(|| object(key), |(class, name)| format!("{}.{name}", class.name))
    }

    /// The field in which an app keeps the executor that it never shut down.
    pub fn executor_field(&self, pin: &RawPin) -> Option<(&'a Class, &'a str)> {
        let first = pin.path.links.first().filter(|_| pin.mechanism == Mechanism::OwnExecutor)?;
        let Anchor::Thread(thread) = self.cx.anchor(*first)? else { return None };
        let mut fields = Vec::new();
        for node in executor_and_wrappers(self.cx, thread) {
            self.cx.incoming(node, false, |link| fields.extend(self.cx.field_of(link)));
        }
        let own = fields.into_iter().filter(|(class, _)| !self.cx.roles.is_jdk(class));
        own.min_by_key(|&(class, name)| (&class.name, name))
    }

    /// The field that declares a `ThreadLocal` or `ClassValue`: a static one if there is one.
    pub fn owning_field(&self, key: Object) -> Option<(&'a Class, &'a str)> {
        self.owning_fields.get(key.node, |&key| {
            let (cx, mut fields) = (self.cx, Vec::new());
            cx.incoming(key, false, |link| {
                let role =
                    link.from().map(|from| cx.roles.of(from)).filter(|role| !role.is_container());
                fields
                    .extend(role.and_then(|role| Some((role != Role::Mirror, cx.field_of(link)?))));
            });
            let declared = fields
                .into_iter()
                .filter(|(_, (class, _))| !class.name.starts_with("java.lang.ClassValue$"));
            declared
                .min_by_key(|&(is_instance, (class, name))| (is_instance, &class.name, name))
                .map(|(_, field)| field)
        })
    }
}
