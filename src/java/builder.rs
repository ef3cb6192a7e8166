//! Builds the JDK's own objects, shaped as JDK 17 shapes them, with only the fields that hold
//! references or that say what an object is.

use crate::heap::builder::{Body, ClassDef, HeapBuilder, Id, ThreadStack, Value};
use crate::hprof::BasicType;
use rustc_hash::FxHashMap;
use std::ops::{Deref, DerefMut};
use std::sync::Arc;

const OBJECT: &str = "java.lang.Object";
const WEAK: &str = "java.lang.ref.WeakReference";
const RUNNING_AND_WAITING: i32 = 0x191;

/// Name, superclass and fields. A field is a reference unless it ends in a descriptor letter.
const CLASSES: &[(&str, &str, &str)] = &[
    ("java.lang.String", OBJECT, "value coder:B"),
    ("java.lang.Enum", OBJECT, "name"),
    ("java.lang.ClassLoader", OBJECT, "parent name classes"),
    ("jdk.internal.loader.BuiltinClassLoader", "java.lang.ClassLoader", "ucp"),
    ("java.net.URLClassLoader", "java.lang.ClassLoader", "ucp"),
    ("jdk.internal.loader.URLClassPath", OBJECT, "path closed:Z"),
    ("java.net.URL", OBJECT, "path"),
    ("java.security.ProtectionDomain", OBJECT, "codesource classloader"),
    ("java.security.CodeSource", OBJECT, "location"),
    ("java.security.AccessControlContext", OBJECT, "context"),
    (
        super::THREAD,
        OBJECT,
        "name target contextClassLoader inheritedAccessControlContext threadLocals inheritableThreadLocals uncaughtExceptionHandler threadStatus:I",
    ),
    ("java.lang.ThreadLocal$ThreadLocalMap", OBJECT, "table"),
    (super::THREAD_LOCAL_ENTRY, WEAK, "value"),
    ("java.lang.ref.Reference", OBJECT, "referent queue next discovered"),
    (WEAK, "java.lang.ref.Reference", ""),
    ("java.lang.ref.SoftReference", "java.lang.ref.Reference", ""),
    ("java.lang.ref.FinalReference", "java.lang.ref.Reference", ""),
    ("java.util.ArrayList", "java.util.AbstractCollection", "elementData"),
    ("java.util.HashMap", "java.util.AbstractMap", "table"),
    ("java.util.HashMap$Node", OBJECT, "key value"),
    ("java.util.WeakHashMap", "java.util.AbstractMap", "table"),
    ("java.util.WeakHashMap$Entry", WEAK, "value"),
    ("java.lang.ClassValue$Entry", WEAK, "value"),
];

#[derive(Default)]
pub struct JavaBuilder {
    heap: HeapBuilder,
    boot_classes: FxHashMap<Arc<str>, Id>,
}

impl Deref for JavaBuilder {
    type Target = HeapBuilder;

    fn deref(&self) -> &HeapBuilder {
        &self.heap
    }
}

impl DerefMut for JavaBuilder {
    fn deref_mut(&mut self) -> &mut HeapBuilder {
        &mut self.heap
    }
}

/// Parses `name count:I`.
pub fn fields(list: &str) -> Vec<(Arc<str>, BasicType)> {
    let parse = |field: &str| {
        let (name, letter) = field.split_once(':').unwrap_or((field, ""));
        let primitive =
            BasicType::PRIMITIVES.iter().find(|primitive| letter.starts_with(primitive.1));
        (name.into(), primitive.map_or(BasicType::Object, |primitive| primitive.0))
    };
    list.split_whitespace().map(parse).collect()
}

impl JavaBuilder {
    /// A heap that says which Java it is, and that its references are compressed.
    pub fn for_release(release: u32) -> JavaBuilder {
        let mut heap = JavaBuilder::default();
        heap.boot_class("java.lang.Class");
        let (class, version) = (
            heap.boot_class("java.lang.VersionProps"),
            heap.string(&format!("{release} (simulated)")),
        );
        heap.set(class, "java_version", version);
        let class = heap.boot_class("jdk.internal.misc.Unsafe");
        for (constant, bytes) in [
            ("ARRAY_OBJECT_INDEX_SCALE", 4),
            ("ARRAY_BYTE_BASE_OFFSET", 16),
            ("ARRAY_LONG_BASE_OFFSET", 16),
        ] {
            heap.set(class, constant, bytes);
        }
        heap
    }

    /// `java.lang.Class`, in a heap from [`JavaBuilder::for_release`].
    pub fn class_class(&self) -> Id {
        self.boot_classes["java.lang.Class"]
    }

    /// A class of the boot loader, defined on first use. One that is not listed has no fields.
    pub fn boot_class(&mut self, name: &str) -> Id {
        let listed = CLASSES.iter().find(|class| class.0 == name);
        let (superclass, fields) = listed.map_or((OBJECT, ""), |class| (class.1, class.2));
        self.boot_class_with(name, superclass, fields)
    }

    pub fn boot_class_with(&mut self, name: &str, superclass: &str, field_list: &str) -> Id {
        if let Some(&id) = self.boot_classes.get(name) {
            return id;
        }
        let superclass = (name != OBJECT).then(|| self.boot_class(superclass));
        let id = self.define(ClassDef {
            name: name.into(),
            superclass,
            fields: fields(field_list),
            ..ClassDef::default()
        });
        if name == WEAK
            || superclass.is_some_and(|superclass| self.weak_classes.contains(&superclass))
        {
            self.weak_classes.insert(id);
        }
        self.boot_classes.insert(name.into(), id);
        id
    }

    /// Defines a class, which its loader then keeps unless it is hidden.
    pub fn define(&mut self, class: ClassDef) -> Id {
        let keeper = class.loader.filter(|_| !class.name.contains("+0x"));
        let id = self.add(Body::Class(Box::new(class)));
        if let Some(classes) = keeper.and_then(|loader| self.get(loader, "classes")) {
            self.push(classes, id);
        }
        id
    }

    /// An instance of a boot class.
    pub fn new_object(&mut self, class: &str, fields: &[(&str, Value)]) -> Id {
        let class = self.boot_class(class);
        self.instance(class, fields)
    }

    pub fn array(&mut self, element: &str, elements: &[Id]) -> Id {
        let class = self.boot_class(&format!("{element}[]"));
        self.add(Body::Array { class, elements: elements.into() })
    }

    pub fn string(&mut self, text: &str) -> Id {
        let latin1: Option<Box<[u8]>> = text.chars().map(|c| u8::try_from(c).ok()).collect();
        let coder = i32::from(latin1.is_none());
        let bytes =
            latin1.unwrap_or_else(|| text.encode_utf16().flat_map(u16::to_le_bytes).collect());
        self.boot_class("byte[]");
        let value = self.add(Body::Bytes(bytes));
        self.new_object("java.lang.String", &[("value", value.into()), ("coder", coder.into())])
    }

    pub fn list(&mut self, elements: &[Id]) -> Id {
        let array = self.array(OBJECT, elements);
        self.new_object("java.util.ArrayList", &[("elementData", array.into())])
    }

    /// The array inside a list or a map.
    fn storage(&self, collection: Id) -> Id {
        let Body::Instance { values, .. } = self.body(collection) else {
            panic!("{collection:?} is not a collection")
        };
        values[0].object().expect("a collection has an array")
    }

    /// A list's elements, or a map's entries.
    pub fn members(&self, collection: Id) -> impl Iterator<Item = Id> {
        self.elements(self.storage(collection)).iter().copied()
    }

    pub fn push(&mut self, collection: Id, member: Id) {
        let storage = self.storage(collection);
        self.append(storage, member);
    }

    pub fn remove_from(&mut self, collection: Id, members: &[Id]) {
        let storage = self.storage(collection);
        members.iter().rev().for_each(|&member| self.remove(storage, member));
    }

    /// A field's value, which is made first if the field is null.
    pub fn get_or_set(
        &mut self,
        object: Id,
        field: &str,
        make: impl FnOnce(&mut Self) -> Id,
    ) -> Id {
        let value = self.get(object, field).unwrap_or_else(|| make(self));
        self.set(object, field, value);
        value
    }

    /// An empty `HashMap`, `WeakHashMap` or `ThreadLocalMap`.
    pub fn map(&mut self, class: &str) -> Id {
        let table = self.array(&entry_class(class), &[]);
        self.new_object(class, &[("table", table.into())])
    }

    /// Adds an entry, without looking for one with the same key.
    pub fn put(&mut self, map: Id, key: Id, value: impl Into<Value>) -> Id {
        let Body::Instance { class, .. } = *self.body(map) else { panic!("{map:?} is not a map") };
        let class = entry_class(&self.class(class).name);
        let key_field = if class.ends_with("$Node") { "key" } else { "referent" };
        let entry = self.new_object(&class, &[(key_field, key.into()), ("value", value.into())]);
        self.push(map, entry);
        entry
    }

    fn url(&mut self, path: &str) -> Id {
        let path = self.string(path);
        self.new_object("java.net.URL", &[("path", path.into())])
    }

    /// `class` is `URLClassLoader` or a subclass.
    pub fn url_loader(
        &mut self,
        class: Id,
        name: Option<&str>,
        parent: Option<Id>,
        paths: &[&str],
    ) -> Id {
        let urls: Vec<Id> = paths.iter().map(|path| self.url(path)).collect();
        let (urls, classes, name) =
            (self.list(&urls), self.list(&[]), name.map(|name| self.string(name)));
        let class_path =
            self.new_object("jdk.internal.loader.URLClassPath", &[("path", urls.into())]);
        let fields = [
            ("parent", parent.into()),
            ("name", name.into()),
            ("classes", classes.into()),
            ("ucp", class_path.into()),
        ];
        self.instance(class, &fields)
    }

    pub fn close(&mut self, loader: Id) {
        let class_path = self.get(loader, "ucp").expect("a URLClassLoader has a class path");
        self.set(class_path, "closed", 1);
    }

    pub fn protection_domain(&mut self, loader: Id, path: &str) -> Id {
        let location = self.url(path);
        let source = self.new_object("java.security.CodeSource", &[("location", location.into())]);
        self.new_object(
            "java.security.ProtectionDomain",
            &[("codesource", source.into()), ("classloader", loader.into())],
        )
    }

    /// A thread that has not been started. `class` is `Thread` or a subclass.
    pub fn thread(&mut self, class: Id, name: &str) -> Id {
        let name = self.string(name);
        self.instance(class, &[("name", name.into())])
    }

    pub fn start(&mut self, thread: Id) -> &mut ThreadStack {
        self.set(thread, "threadStatus", RUNNING_AND_WAITING);
        self.stacks.push_mut(ThreadStack { thread, frames: Vec::new() })
    }

    /// A thread's map of thread-locals, which `field` names, made on first use.
    pub fn thread_locals(&mut self, thread: Id, field: &str) -> Id {
        self.get_or_set(thread, field, |heap| heap.map("java.lang.ThreadLocal$ThreadLocalMap"))
    }
}

fn entry_class(map: &str) -> String {
    format!("{map}${}", if map == "java.util.HashMap" { "Node" } else { "Entry" })
}
