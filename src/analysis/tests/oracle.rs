//! Random heaps against brute force. The oracle searches the model that the heap was built from,
//! and shares no code with the analysis.

use super::Jvm;
use crate::analysis::context::Context;
use crate::analysis::link::{Link, Source};
use crate::analysis::{LeakOptions, Verdict, verdict};
use crate::causes::Mechanism;
use crate::heap::builder::{Body, Id, StackFrame};
use crate::heap::{Heap, Hold};
use itertools::Itertools;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use std::collections::{BTreeMap, BTreeSet};

const APPS: usize = 3;
const THREADS: usize = 2;
/// Stands for the GC roots as the source of an edge.
const ROOTS: Id = Id(u32::MAX);

/// Source, the name of the field if there is one, and target.
type Edge = (Id, String, Id);

#[derive(Clone, Debug)]
enum Shape {
    Host,
    List,
    Map,
    Weak,
    Value,
    App(usize),
}

#[derive(Clone, Debug)]
enum Anchor {
    Static,
    AppStatic(usize),
    ThreadLocal(usize),
    Local(usize),
    Task(usize),
    Native,
}

fn shape() -> impl Strategy<Value = Shape> {
    prop_oneof![4 => Just(Shape::Host), 3 => Just(Shape::List), 1 => Just(Shape::Map), 1 => Just(Shape::Weak), 2 => Just(Shape::Value), 4 => (0..APPS).prop_map(Shape::App)]
}

fn anchor() -> impl Strategy<Value = Anchor> {
    let thread = || 0..THREADS;
    prop_oneof![
        8 => Just(Anchor::Static),
        2 => (0..APPS).prop_map(Anchor::AppStatic),
        3 => thread().prop_map(Anchor::ThreadLocal),
        1 => thread().prop_map(Anchor::Local),
        1 => thread().prop_map(Anchor::Task),
        1 => Just(Anchor::Native),
    ]
}

/// The heap, and its stale loaders.
fn build(
    shapes: &[Shape],
    edges: &[(usize, usize)],
    anchors: &[(Anchor, usize)],
) -> (Jvm, Vec<Id>) {
    let mut jvm = Jvm::new();
    let loaders = (0..APPS).map(|app| jvm.stale_loader(&format!("app{app}"))).collect_vec();
    let host_class = jvm.class(jvm.host, "host.Thing", "f0 f1 f2");
    let value_class =
        jvm.heap.boot_class_with("java.lang.reflect.Method", "java.lang.Object", "f0 f1 f2");
    let app_classes = loaders
        .iter()
        .map(|&loader| ["shop.A", "shop.B"].map(|name| jvm.class(loader, name, "f0 f1 f2")))
        .collect_vec();
    let threads = (0..THREADS).map(|thread| jvm.thread(&format!("t{thread}"))).collect_vec();
    let make = |(number, shape): (usize, &Shape)| match shape {
        Shape::Host => jvm.heap.instance(host_class, &[]),
        Shape::Value => jvm.heap.instance(value_class, &[]),
        Shape::List => jvm.heap.list(&[]),
        Shape::Map => jvm.heap.map("java.util.HashMap"),
        Shape::Weak => jvm.heap.new_object("java.lang.ref.WeakReference", &[]),
        Shape::App(app) if number % 5 == 0 => app_classes[*app][0],
        Shape::App(app) => jvm.heap.instance(app_classes[*app][number % 2], &[]),
    };
    let objects = shapes.iter().enumerate().map(make).collect_vec();
    for (number, (from, to)) in edges.iter().enumerate() {
        let (object, to) = (objects[from % objects.len()], objects[to % objects.len()]);
        match shapes[from % objects.len()] {
            Shape::List => jvm.heap.push(object, to),
            Shape::Map => _ = jvm.heap.put(object, objects[number % objects.len()], to),
            Shape::Weak => jvm.heap.set(object, "referent", to),
            Shape::Host | Shape::Value | Shape::App(_) => {
                jvm.heap.set(object, &format!("f{}", number % 3), to)
            }
        }
    }
    for (number, (anchor, to)) in anchors.iter().enumerate() {
        let (name, to) = (format!("S{number}"), objects[to % objects.len()]);
        match *anchor {
            Anchor::Static => jvm.hold(&name, to),
            Anchor::AppStatic(app) => jvm.heap.set(app_classes[app][1], &name, to),
            Anchor::ThreadLocal(thread) => jvm.set_thread_local(threads[thread], &name, to),
            Anchor::Task(thread) => jvm.heap.set(threads[thread], "target", to),
            Anchor::Native => jvm.heap.jni_globals.push(to),
            Anchor::Local(thread) => {
                let frame =
                    StackFrame { class: jvm.server, method: "run".into(), locals: vec![to] };
                jvm.heap.stacks[thread].frames.push(frame);
            }
        }
    }
    // With garbage in the dump, a loader that nothing reaches is collectable.
    (0..20).for_each(|_| _ = jvm.heap.new_object("java.lang.StringBuilder", &[]));
    (jvm, loaders)
}

fn strong_edges(jvm: &Jvm) -> BTreeSet<Edge> {
    let mut edges = BTreeSet::new();
    let mut add =
        |from, name: &str, to: Option<Id>| edges.extend(to.map(|to| (from, name.to_owned(), to)));
    for (id, body) in jvm.heap.objects_from(Id(0)) {
        match body {
            Body::Instance { class, values } => {
                add(id, "<class>", Some(*class));
                let fields = jvm
                    .heap
                    .fields(*class)
                    .zip(values)
                    .filter(|((name, _), _)| &**name != "referent");
                fields.for_each(|((name, _), value)| add(id, name, value.object()));
            }
            Body::Array { elements, .. } => {
                elements.iter().for_each(|&element| add(id, "", Some(element)))
            }
            Body::Class(class) => {
                add(id, "<loader>", class.loader);
                add(ROOTS, "", class.loader.is_none().then_some(id));
                class.statics.iter().for_each(|(name, value)| add(id, name, value.object()));
            }
            Body::Bytes(_) => {}
        }
    }
    jvm.heap.jni_globals.iter().for_each(|&id| add(ROOTS, "native", Some(id)));
    for (stack, number) in jvm.heap.stacks.iter().zip(0..) {
        add(ROOTS, "", Some(stack.thread));
        for (frame, depth) in stack.frames.iter().zip(0..) {
            frame
                .locals
                .iter()
                .for_each(|&id| add(ROOTS, &format!("local {number} {depth}"), Some(id)));
        }
    }
    edges
}

fn reached(edges: &BTreeSet<Edge>, is_cut: impl Fn(&Edge) -> bool) -> BTreeSet<Id> {
    let mut reached = BTreeSet::from([ROOTS]);
    let mut waiting = vec![ROOTS];
    while let Some(from) = waiting.pop() {
        let out = edges.range((from, String::new(), Id(0))..).take_while(|edge| edge.0 == from);
        waiting
            .extend(out.filter(|edge| !is_cut(edge) && reached.insert(edge.2)).map(|edge| edge.2));
    }
    reached
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 1500, max_shrink_iters: 20_000, rng_seed: RngSeed::Fixed(2), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn cutting_the_pins_frees_each_loader_and_no_pin_is_needless(
        shapes in prop::collection::vec(shape(), 1..30),
        edges in prop::collection::vec((0..30usize, 0..30usize), 0..45),
        anchors in prop::collection::vec((anchor(), 0..30usize), 0..12),
    ) {
        let (jvm, stale) = build(&shapes, &edges, &anchors);
        let heap = Heap::from_bytes(jvm.heap.to_hprof()).unwrap();
        let cx = Context::new(&heap);
        let judged = verdict::judge(&cx, &LeakOptions::default()).unwrap();

        let ids: BTreeMap<_, _> = jvm.heap.addresses().into_iter().zip((0..).map(Id)).collect();
        let id = |node| ids[&heap.object(node).address()];
        let edge = |&link: &Link| match link.source {
            Source::Field(from, _) => (id(from), cx.field_of(link).map_or("", |field| field.1).to_owned(), id(link.to)),
            Source::Root(root) => match heap.roots[root as usize] {
                root if root.hold == Hold::Local => (ROOTS, format!("local {} {}", root.stack.unwrap(), root.depth.unwrap()), id(link.to)),
                _ => (ROOTS, "native".into(), id(link.to)),
            },
        };
        let edges = strong_edges(&jvm);
        let pins = judged.fates.iter().map(|fate| fate.pins.iter().map(|pin| pin.cuts.iter().map(edge).collect_vec()).collect_vec()).collect_vec();
        let is_cut = |pins: &[Vec<Edge>], edge: &Edge| pins.iter().any(|cuts| cuts.contains(edge));

        let before = reached(&edges, |_| false);
        let after_all = reached(&edges, |edge| pins.iter().any(|pins| is_cut(pins, edge)));
        let loader_of = |object: Id| match jvm.heap.body(object) {
            _ if stale.contains(&object) => Some(object),
            Body::Instance { class, .. } => jvm.heap.class(*class).loader,
            Body::Class(class) => class.loader,
            _ => None,
        };
        let outside = reached(&edges, |edge| loader_of(edge.2).is_some_and(|loader| stale.contains(&loader)));
        for (territory, fate) in judged.fates.iter().enumerate() {
            let (loader, pins) = (id(judged.roster.territories.loaders[territory]), &pins[territory]);
            prop_assert_eq!(fate.verdict, if before.contains(&loader) { Verdict::Leaked } else { Verdict::Collectable });
            prop_assert!(fate.complete && !after_all.contains(&loader));
            // A stale app's own reference to a shared collection does not keep what is in it.
            let leads_back_out = |edge: &Edge| !outside.contains(&edge.0) && outside.contains(&edge.2);
            prop_assert!(!reached(&edges, |edge| is_cut(pins, edge) || leads_back_out(edge)).contains(&loader));
            for (kept, pin) in fate.pins.iter().enumerate() {
                let others = [&pins[..kept], &pins[kept + 1..]].concat();
                // Taking this app out of a shared holder leaves the other apps in it.
                let is_released = |edge: &Edge| match pin.mechanism {
                    Mechanism::StaleLoader if outside.contains(&edge.0) => loader_of(edge.2) == Some(loader),
                    _ => is_cut(&others, edge),
                };
                prop_assert!(reached(&edges, is_released).contains(&loader), "{:?} is needless in {:?}", pins[kept], pins);
                prop_assert!(pin.path.links.iter().all(|link| edges.contains(&edge(link))), "a path has a link that the heap lacks");
                prop_assert!(pin.path.links.iter().tuple_windows().all(|(a, b)| b.from() == Some(a.to)), "a path is broken");
            }
        }
    }
}
