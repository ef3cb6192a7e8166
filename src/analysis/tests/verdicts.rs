use super::Jvm;
use crate::analysis::Verdict::{Collectable, Leaked, Live, Soft, Unknown};
use crate::analysis::{Evidence, LeakOptions, find_leaks};
use crate::heap::Heap;
use crate::heap::builder::{Body, Id};
use crate::hprof::IdSize;
use itertools::Itertools;

fn litter(jvm: &mut Jvm) {
    (0..100).for_each(|_| _ = jvm.heap.new_object("java.lang.StringBuilder", &[]));
}

fn reference(jvm: &mut Jvm, kind: &str, referent: Id) -> Id {
    jvm.heap.new_object(&format!("java.lang.ref.{kind}Reference"), &[("referent", referent.into())])
}

/// Two open loaders that the host holds, the older first.
fn pair(
    older: (Option<&str>, &str, &[&str]),
    newer: (Option<&str>, &str, &[&str]),
) -> Vec<crate::analysis::Verdict> {
    let mut jvm = Jvm::new();
    let loaders = [older, newer].map(|(name, path, classes)| jvm.open_loader(name, path, classes));
    let list = jvm.heap.list(&loaders);
    jvm.hold("LOADERS", list);
    jvm.verdicts()
}

#[test]
fn a_loader_is_superseded_only_by_its_own_code() {
    let shop: &[&str] = &["shop.App", "lib.Log"];
    assert_eq!(
        pair((None, "/shop.jar", shop), (None, "/shop.jar", &["shop.App", "shop.api.New"])),
        [Leaked, Live]
    );
    assert_eq!(
        pair(
            (None, "/t/x81/shop-1.0.jar", shop),
            (None, "/t/q27/shop-1.1-SNAPSHOT.jar", &["shop.App"])
        ),
        [Leaked, Live]
    );
    assert_eq!(
        pair((None, "/all.jar", shop), (None, "/all.jar", &["bank.App", "lib.Log"])),
        [Live, Live]
    );
    assert_eq!(
        pair((None, "/north/shop.jar", shop), (None, "/south/shop.jar", shop)),
        [Live, Live]
    );
    assert_eq!(pair((Some("a"), "/shop.jar", shop), (Some("b"), "/shop.jar", shop)), [Live, Live]);
    assert_eq!(
        pair(
            (None, "/1.jar", &["lib.Base", "shop.App"]),
            (None, "/2.jar", &["lib.Base", "bank.App"])
        ),
        [Live, Live]
    );
}

#[test]
fn a_throwaway_copy_does_not_supersede_the_real_app() {
    let mut jvm = Jvm::new();
    let real = jvm.open_loader(None, "/shop.jar", &["shop.App"]);
    jvm.hold("APP", real);
    jvm.open_loader(None, "/shop.jar", &["shop.App"]);
    litter(&mut jvm);
    assert!(!jvm.verdicts().contains(&Leaked));
}

#[test]
fn the_user_overrules_by_name_class_or_id_and_an_id_wins() {
    let mut jvm = Jvm::new();
    let loaders =
        [jvm.open_loader(Some("plugin-a"), "/a.jar", &["a.A"]), jvm.stale_loader("plugin-b")];
    let list = jvm.heap.list(&loaders);
    jvm.hold("LOADERS", list);
    let verdicts = |stale: &[&str], live: &[&str]| {
        let [stale, live] =
            [stale, live].map(|list| list.iter().map(ToString::to_string).collect());
        jvm.analyse_with(&LeakOptions { stale, live, ..LeakOptions::default() })
            .iter()
            .map(|loader| loader.verdict)
            .collect_vec()
    };
    assert_eq!(verdicts(&["plugin-*"], &[]), [Leaked, Leaked]);
    assert_eq!(verdicts(&[], &["URLClassLoader"]), [Live, Live]);
    assert_eq!(verdicts(&[&jvm.analyse()[0].id], &["plugin-*"]), [Leaked, Live]);
}

#[test]
fn a_loader_with_no_path_is_judged_by_what_came_before_the_dump() {
    let mut jvm = Jvm::new();
    jvm.stale_loader("shop");
    assert_eq!(
        (jvm.verdicts(), jvm.analyse()[0].pins[0].evidence),
        (vec![Leaked], Evidence::Unexplained)
    );

    (0..1000).for_each(|_| _ = jvm.heap.string(""));
    let in_traversal_order = jvm.heap.addresses().into_iter().rev().collect_vec();
    let heap = Heap::from_bytes(jvm.heap.to_hprof_at(IdSize::Eight, &in_traversal_order)).unwrap();
    assert_eq!(find_leaks(&heap, &LeakOptions::default()).unwrap().loaders[1].verdict, Unknown);

    litter(&mut jvm);
    assert_eq!(jvm.verdicts(), [Collectable]);
}

#[test]
fn each_strength_of_reference_has_its_verdict() {
    let mut jvm = Jvm::new();
    for (name, kind) in [("a", "Soft"), ("b", "Weak"), ("c", "Final")] {
        let cart = jvm.stale_object(name);
        let reference = reference(&mut jvm, kind, cart);
        jvm.heap.set(reference, "next", reference);
        jvm.hold(name, reference);
    }
    // A weak reference that a full collection did not clear shows that something else holds on.
    assert_eq!(jvm.verdicts(), [Soft, Leaked, Collectable]);
}

#[test]
fn a_loader_that_a_leaked_one_holds_softly_is_soft() {
    let mut jvm = Jvm::new();
    let (cart, newer) = (jvm.stale_object("a"), jvm.stale_loader("b"));
    let cached = reference(&mut jvm, "Soft", cart);
    let holder = jvm.object(newer, "shop.Cache", &[("entry", cached.into())]);
    jvm.hold("LAST", holder);
    assert_eq!(jvm.verdicts(), [Soft, Leaked]);
}

#[test]
fn an_orphaned_class_value_is_inferred_possible_or_undecided() {
    let mut jvm = Jvm::new();
    let cart = jvm.stale_object("shop");
    jvm.heap.new_object("java.lang.ClassValue$Entry", &[("value", cart.into())]);
    let evidence = |jvm: &Jvm| jvm.analyse()[0].pins.iter().map(|pin| pin.evidence).collect_vec();
    assert_eq!((jvm.verdicts(), evidence(&jvm)), (vec![Leaked], vec![Evidence::Inferred]));
    litter(&mut jvm);
    assert_eq!((jvm.verdicts(), evidence(&jvm)), (vec![Unknown], vec![Evidence::Possible]));
    jvm.hold("CART", cart);
    assert_eq!(
        (jvm.verdicts(), evidence(&jvm)),
        (vec![Leaked], vec![Evidence::Proven, Evidence::Possible])
    );
}

#[test]
fn a_cut_dump_names_what_it_can_and_clears_nothing() {
    let mut jvm = Jvm::new();
    let held = jvm.stale_object("held");
    let registry = jvm.heap.boot_class("java.lang.Registry");
    jvm.heap.set(registry, "last", held);
    jvm.stale_loader("loose");
    jvm.heap.add(Body::Bytes(vec![0; 5000].into()));
    let mut hprof = jvm.heap.to_hprof();
    hprof.truncate(hprof.len() - 2000);
    let loaders =
        find_leaks(&Heap::from_bytes(hprof).unwrap(), &LeakOptions::default()).unwrap().loaders;
    let summary =
        loaders.iter().map(|loader| (&*loader.name, loader.verdict, loader.complete)).collect_vec();
    assert_eq!(summary, [("held", Leaked, false), ("host", Live, true), ("loose", Unknown, false)]);
}

#[test]
fn bytes_that_leaked_loaders_share_count_once_and_for_neither() {
    let mut jvm = Jvm::new();
    let [shared, own, hosts] =
        [80_000, 40_000, 20_000].map(|len| jvm.heap.add(Body::Bytes(vec![0; len].into())));
    jvm.hold("BUFFER", hosts);
    for (name, extra) in [("a", own), ("b", hosts)] {
        let loader = jvm.stale_loader(name);
        let cart =
            jvm.object(loader, "shop.Cart", &[("shared", shared.into()), ("extra", extra.into())]);
        jvm.hold(name, cart);
    }
    let leaks =
        find_leaks(&Heap::from_bytes(jvm.heap.to_hprof()).unwrap(), &LeakOptions::default())
            .unwrap();
    assert_eq!((leaks.loaders[0].retained_bytes - leaks.loaders[1].retained_bytes) / 1000, 40);
    assert_eq!((leaks.loaders[1].retained_bytes / 10_000, leaks.shared_bytes / 1000), (0, 80));
}

#[test]
fn a_child_is_part_of_its_stale_parent_unless_it_is_the_next_generation() {
    let mut jvm = Jvm::new();
    let old = jvm.stale_loader("shop");
    let child = jvm.open_loader(Some("scripts"), "/scripts", &["Script1"]);
    jvm.heap.set(child, "parent", old);
    jvm.hold("SCRIPTS", child);
    assert_eq!((jvm.verdicts(), jvm.analyse()[0].folded_loaders), (vec![Leaked], 1));

    let next = jvm.open_loader(Some("shop"), "/shop.jar", &["shop.App"]);
    jvm.heap.set(next, "parent", old);
    jvm.hold("APP", next);
    assert_eq!(jvm.verdicts(), [Leaked, Live]);
    assert_eq!(
        jvm.paths(),
        ["loader \"shop\": ClassLoader.parent*", "static host.Server.SCRIPTS*"]
    );
}

#[test]
fn loaders_that_are_each_others_parent_do_not_hang() {
    let mut jvm = Jvm::new();
    let [a, b] = ["a", "b"].map(|name| jvm.stale_loader(name));
    jvm.heap.set(a, "parent", b);
    jvm.heap.set(b, "parent", a);
    jvm.hold("A", a);
    assert_eq!(jvm.verdicts(), [Leaked]);
}

#[test]
fn without_names_loaders_that_look_alike_are_in_doubt_until_the_user_says() {
    let mut jvm = Jvm::new();
    for name in ["a", "b"] {
        let loader = jvm.open_loader(Some(name), &format!("/{name}.jar"), &["x.Main"]);
        jvm.hold(name, loader);
    }
    let mut heap = Heap::from_bytes(jvm.heap.to_hprof()).unwrap();
    let outcome = |heap: &Heap, live: &[&str]| {
        let options = LeakOptions {
            live: live.iter().map(|&it| it.into()).collect(),
            ..LeakOptions::default()
        };
        let leaks = find_leaks(heap, &options).unwrap();
        assert!(leaks.loaders.iter().all(|loader| loader.verdict == crate::Verdict::Live));
        leaks.doubt.is_some()
    };
    assert!(!outcome(&heap, &[]));
    heap.facts.is_redacted = true;
    assert_eq!((outcome(&heap, &[]), outcome(&heap, &["*"])), (true, false));
}
