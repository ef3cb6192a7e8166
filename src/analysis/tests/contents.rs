use super::Jvm;
use crate::analysis::LeakOptions;
use crate::analysis::contents::{Relation, explore_with_leaks};
use crate::heap::Heap;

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
    let heap = Heap::from_bytes(jvm.heap.to_hprof()).unwrap();
    let holders =
        explore_with_leaks(&heap, &LeakOptions::default(), |explorer, _| Ok(explorer.holders()))
            .unwrap();
    let (all, rest) = (&holders["host.Server.LAST"], &holders["host.Link.next"]);
    assert_eq!(
        (all.bytes, rest.bytes, rest.within.as_deref()),
        (160, 144, Some("host.Server.LAST"))
    );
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
