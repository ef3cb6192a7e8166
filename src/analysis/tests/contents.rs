use super::Jvm;
use crate::analysis::LeakOptions;
use crate::analysis::contents::{Held, Relation, explore_with_leaks};
use crate::graph::Entry;
use crate::heap::builder::{ClassDef, Id};
use crate::heap::{ClassId, Heap};
use rustc_hash::FxHashMap;

fn holders(jvm: &Jvm) -> FxHashMap<String, Held> {
    let heap = Heap::from_bytes(jvm.heap.to_hprof()).unwrap();
    explore_with_leaks(&heap, &LeakOptions::default(), |explorer, _| Ok(explorer.holders()))
        .unwrap()
}

#[test]
fn a_cycle_of_parents_leaves_every_loader_in_the_tree_once() {
    let mut jvm = Jvm::new();
    let loaders = ["a", "b", "c"].map(|name| jvm.open_loader(Some(name), "/x.jar", &["x.X"]));
    for (place, &loader) in loaders.iter().enumerate() {
        jvm.heap.set(loader, "parent", loaders[(place + 1) % 3]);
    }
    jvm.hold("FIRST", loaders[0]);
    let heap = Heap::from_bytes(jvm.heap.to_hprof()).unwrap();
    let (tree, clash) = explore_with_leaks(&heap, &LeakOptions::default(), |explorer, leaks| {
        Ok((explorer.loader_tree(&leaks.loaders), explorer.clash("x.X")?))
    })
    .unwrap();
    let mut names: Vec<&str> = tree.iter().map(|loader| &*loader.name).collect();
    names.sort_unstable();
    assert_eq!((names, clash.relation), (vec!["a", "b", "boot", "c", "host"], Relation::Conflict));
}

#[test]
fn a_field_within_itself_is_counted_once() {
    let mut jvm = Jvm::new();
    let class = jvm.class(jvm.host, "host.Link", "next");
    let first = jvm.heap.instance(class, &[]);
    let last = (0..9).fold(first, |next, _| jvm.heap.instance(class, &[("next", next.into())]));
    jvm.hold("LAST", last);
    let holders = holders(&jvm);
    let (all, rest) = (&holders["host.Server.LAST"], &holders["host.Link.next"]);
    assert_eq!(
        (all.bytes, rest.bytes, rest.within.as_deref()),
        (160, 144, Some("host.Server.LAST"))
    );
}

#[test]
fn a_field_is_counted_once_across_arrays_that_several_cores_share() {
    let mut jvm = Jvm::new();
    let class = jvm.class(jvm.host, "host.Link", "next");
    let wide = |inner, _| {
        let mut links: Vec<_> = (0..10_000).map(|_| jvm.heap.instance(class, &[])).collect();
        links.push(inner);
        let array = jvm.heap.array("java.lang.Object", &links);
        jvm.heap.instance(class, &[("next", array.into())])
    };
    let first = (0..3).fold(jvm.host, wide);
    jvm.hold("FIRST", first);
    let heap = Heap::from_bytes(jvm.heap.to_hprof()).unwrap();
    let is_link = |entry: &Entry| *heap.class(ClassId(entry.tag)).name == *"host.Link";
    let (holders, links) = explore_with_leaks(&heap, &LeakOptions::default(), |explorer, _| {
        Ok((explorer.holders(), explorer.retained_by(1, |entry| is_link(entry).then_some(0))))
    })
    .unwrap();
    let (all, next) = (3 * (10_001 * 16 + 40_024), &holders["host.Link.next"]);
    assert_eq!((holders["host.Server.FIRST"].bytes, links[0]), (all, all));
    assert_eq!((next.bytes, next.places), (all - 16, 1));
}

#[test]
fn a_jdk_field_of_a_subclass_is_named_for_its_collections_in_any_order() {
    for list_comes_first in [true, false] {
        let mut jvm = Jvm::new();
        let event = jvm.heap.boot_class_with("java.util.EventObject", "java.lang.Object", "source");
        let class = jvm.heap.define(ClassDef {
            name: "host.Event".into(),
            superclass: Some(event),
            loader: Some(jvm.host),
            ..ClassDef::default()
        });
        let mut sources = [jvm.heap.list(&[]), jvm.heap.new_object("java.lang.Object", &[])];
        sources.rotate_left(usize::from(!list_comes_first));
        let events = sources.map(|source| jvm.heap.instance(class, &[("source", source.into())]));
        let events = jvm.heap.array("java.lang.Object", &events);
        jvm.hold("EVENTS", events);
        assert_eq!(holders(&jvm)["java.util.EventObject.source"].places, 1);
    }
}

#[test]
fn shared_values_of_a_hand_made_list_go_by_the_list_and_not_by_its_first_link() {
    for is_reversed in [true, false] {
        let mut jvm = Jvm::new();
        let class = jvm.class(jvm.host, "host.Link", "next value");
        let mut values: Vec<_> =
            (0..500).map(|_| jvm.heap.new_object("java.lang.Object", &[])).collect();
        if is_reversed {
            values.reverse();
        }
        let link = |next: Id, &value: &Id| {
            jvm.heap.instance(class, &[("next", next.into()), ("value", value.into())])
        };
        let head = values.iter().fold(jvm.host, link);
        jvm.hold("HEAD", head);
        // Paths start from this later, so it only makes the values shared.
        let thread = jvm.thread("worker");
        let others = jvm.heap.array("java.lang.Object", &values);
        jvm.set_thread_local(thread, "SEEN", others);
        let holders = holders(&jvm);
        assert_eq!(holders["host.Server.HEAD"].bytes, 500 * (24 + 16));
    }
}

#[test]
fn classes_with_hashes_in_their_names_are_one_runaway() {
    let mut jvm = Jvm::new();
    for number in 1..=1500u32 {
        jvm.class(jvm.host, &format!("rules.Gen{:08x}", number.wrapping_mul(0x9E37_79B9)), "");
    }
    let heap = Heap::from_bytes(jvm.heap.to_hprof()).unwrap();
    let found =
        explore_with_leaks(&heap, &LeakOptions::default(), |explorer, _| Ok(explorer.runaways()))
            .unwrap();
    assert!(
        matches!(&found[..], [runaway] if runaway.classes > 1490 && runaway.loader == "host"),
        "{found:?}"
    );
}
