//! Each test builds a heap, writes it as HPROF, and analyses that.

mod containers;
mod contents;
mod oracle;
mod pins;
mod verdicts;

use super::{LeakOptions, LoaderReport, Verdict, find_leaks};
use crate::heap::Heap;
use crate::heap::builder::{ClassDef, Id, Value};
use crate::java::THREAD;
use crate::java::builder::{JavaBuilder, fields};

/// A JVM with one live host loader.
struct Jvm {
    heap: JavaBuilder,
    host: Id,
    /// The class `host.Server`, for static fields.
    server: Id,
}

impl Jvm {
    fn new() -> Jvm {
        let mut heap = JavaBuilder::default();
        let class = heap.boot_class("java.net.URLClassLoader");
        let host = heap.url_loader(class, Some("host"), None, &["/host.jar"]);
        heap.jni_globals.push(host);
        let mut jvm = Jvm { heap, host, server: host };
        jvm.server = jvm.class(host, "host.Server", "");
        jvm
    }

    fn class(&mut self, loader: Id, name: &str, field_list: &str) -> Id {
        let superclass = Some(self.heap.boot_class("java.lang.Object"));
        self.heap.define(ClassDef {
            name: name.into(),
            superclass,
            loader: Some(loader),
            fields: fields(field_list),
            ..ClassDef::default()
        })
    }

    /// An instance of a new class, which has just the given fields.
    fn object(&mut self, loader: Id, class: &str, values: &[(&str, Value)]) -> Id {
        let names: Vec<&str> = values.iter().map(|value| value.0).collect();
        let class = self.class(loader, class, &names.join(" "));
        self.heap.instance(class, values)
    }

    fn open_loader(&mut self, name: Option<&str>, path: &str, classes: &[&str]) -> Id {
        let class = self.heap.boot_class("java.net.URLClassLoader");
        let loader = self.heap.url_loader(class, name, Some(self.host), &[path]);
        classes.iter().for_each(|name| _ = self.class(loader, name, ""));
        loader
    }

    fn stale_loader(&mut self, name: &str) -> Id {
        let loader = self.open_loader(Some(name), "/shop.jar", &["shop.App"]);
        self.heap.close(loader);
        loader
    }

    /// An object of a new stale loader.
    fn stale_object(&mut self, name: &str) -> Id {
        let loader = self.stale_loader(name);
        self.object(loader, "shop.Cart", &[])
    }

    fn hold(&mut self, field: &str, object: Id) {
        self.heap.set(self.server, field, object);
    }

    fn thread(&mut self, name: &str) -> Id {
        let class = self.heap.boot_class(THREAD);
        let thread = self.heap.thread(class, name);
        self.heap.start(thread);
        thread
    }

    fn set_thread_local(&mut self, thread: Id, field: &str, value: Id) {
        let key = self
            .heap
            .get(self.server, field)
            .unwrap_or_else(|| self.heap.new_object("java.lang.ThreadLocal", &[]));
        self.hold(field, key);
        let map = self.heap.thread_locals(thread, "threadLocals");
        self.heap.put(map, key, value);
    }

    fn analyse_with(&self, options: &LeakOptions) -> Vec<LoaderReport> {
        let mut loaders =
            find_leaks(&Heap::from_bytes(self.heap.to_hprof()).unwrap(), options).unwrap().loaders;
        loaders.retain(|loader| loader.name != "host");
        loaders
    }

    fn analyse(&self) -> Vec<LoaderReport> {
        self.analyse_with(&LeakOptions::default())
    }

    fn verdicts(&self) -> Vec<Verdict> {
        self.analyse().iter().map(|loader| loader.verdict).collect()
    }

    /// The paths of the first loader's pins, with `*` after the step to release.
    fn paths(&self) -> Vec<String> {
        paths(&self.analyse()[0])
    }
}

fn paths(loader: &LoaderReport) -> Vec<String> {
    assert!(loader.complete);
    let spell = |step: &super::Step| {
        let repeat = if step.repeat > 1 { format!(" x{}", step.repeat) } else { String::new() };
        format!("{}{repeat}{}", step.via, if step.release { "*" } else { "" })
    };
    let mut paths: Vec<String> = loader
        .pins
        .iter()
        .map(|pin| pin.path.iter().map(spell).collect::<Vec<_>>().join(" > "))
        .collect();
    paths.sort();
    paths
}
