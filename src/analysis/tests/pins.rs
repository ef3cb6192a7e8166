use super::{Jvm, paths};
use crate::analysis::LeakOptions;
use crate::causes::Kind;
use crate::heap::builder::StackFrame;
use itertools::Itertools;

#[test]
fn two_holders_of_one_list_are_two_pins() {
    let mut jvm = Jvm::new();
    let cart = jvm.stale_object("shop");
    let list = jvm.heap.list(&[cart]);
    jvm.hold("A", list);
    let worker = jvm.thread("worker-1");
    jvm.set_thread_local(worker, "CURRENT", list);
    assert_eq!(
        jvm.paths(),
        ["static host.Server.A[…]*", "thread \"worker-1\" > threadLocals[host.Server.CURRENT][…]*"]
    );
}

#[test]
fn a_field_of_an_object_that_everything_holds_is_one_pin() {
    let mut jvm = Jvm::new();
    let cart = jvm.stale_object("shop");
    let engine = jvm.object(jvm.host, "host.Engine", &[("last", cart.into())]);
    (0..10).for_each(|alias| jvm.hold(&format!("ENGINE{alias}"), engine));
    assert_eq!(jvm.paths(), ["static host.Server.ENGINE0 > Engine.last*"]);
    assert_eq!(jvm.analyse()[0].pins[0].also_from[0], "host.Server.ENGINE1");
}

#[test]
fn a_thread_that_is_only_using_a_collection_is_no_pin() {
    let mut jvm = Jvm::new();
    let cart = jvm.stale_object("shop");
    let queue = jvm.heap.list(&[cart]);
    jvm.hold("QUEUE", queue);
    jvm.thread("consumer");
    let frame = StackFrame { class: jvm.server, method: "take".into(), locals: vec![queue] };
    jvm.heap.stacks[0].frames.push(frame);
    assert_eq!(jvm.paths(), ["static host.Server.QUEUE[…]*"]);
}

#[test]
fn what_goes_with_a_cache_entry_is_no_pin_of_its_own() {
    let mut jvm = Jvm::new();
    let loader = jvm.stale_loader("shop");
    let [order, line] = ["shop.Order", "shop.Line"].map(|name| jvm.class(loader, name, ""));
    let types = jvm.heap.list(&[line]);
    let metadata = jvm.object(jvm.host, "host.Metadata", &[("fieldTypes", types.into())]);
    let cache = jvm.heap.map("java.util.HashMap");
    jvm.heap.put(cache, order, metadata);
    jvm.hold("CACHE", cache);
    assert_eq!(jvm.paths(), ["static host.Server.CACHE.keySet()[…]*"]);
}

#[test]
fn a_registry_that_merely_leads_to_the_holder_does_not_name_the_cause() {
    let mut jvm = Jvm::new();
    let cart = jvm.stale_object("shop");
    let listeners = jvm.heap.list(&[cart]);
    let pool = jvm.object(jvm.host, "host.Pool", &[("listeners", listeners.into())]);
    let drivers = jvm.heap.list(&[pool]);
    let manager = jvm.heap.boot_class("java.sql.DriverManager");
    jvm.heap.set(manager, "registeredDrivers", drivers);
    assert_eq!(jvm.analyse()[0].pins[0].kind, Kind::JdbcDriver);

    jvm.thread("main");
    jvm.heap.stacks[0].frames.push(StackFrame {
        class: jvm.server,
        method: "main".into(),
        locals: vec![pool],
    });
    assert_eq!(jvm.analyse()[0].pins[0].kind, Kind::StaticField);
    assert_eq!(
        jvm.paths(),
        ["static java.sql.DriverManager.registeredDrivers[…] > Pool.listeners[…]*"]
    );
}

#[test]
fn a_thread_with_four_entries_is_one_pin() {
    let mut jvm = Jvm::new();
    let loader = jvm.stale_loader("shop");
    let class = jvm.class(loader, "shop.Poller", "");
    let (task, domain) =
        (jvm.heap.instance(class, &[]), jvm.heap.protection_domain(loader, "/shop.jar"));
    let domains = jvm.heap.array("java.security.ProtectionDomain", &[domain]);
    let context =
        jvm.heap.new_object("java.security.AccessControlContext", &[("context", domains.into())]);
    let thread = jvm.thread("poller");
    for (field, value) in [
        ("target", task),
        ("contextClassLoader", loader),
        ("inheritedAccessControlContext", context),
    ] {
        jvm.heap.set(thread, field, value);
    }
    jvm.heap.stacks[0].frames.push(StackFrame { class, method: "run".into(), locals: vec![task] });
    assert_eq!(jvm.paths(), ["thread \"poller\"* > Thread.target"]);
    assert_eq!(jvm.analyse()[0].pins[0].kind, Kind::RunningThread);
}

#[test]
fn a_long_chain_is_one_step_with_its_exact_length() {
    for len in [2, 39, 40, 41, 79, 80, 81, 82, 121, 122, 1000, 300_000] {
        let mut jvm = Jvm::new();
        let cart = jvm.stale_object("shop");
        let class = jvm.class(jvm.host, "host.Link", "next value");
        let last = jvm.heap.instance(class, &[("value", cart.into())]);
        let first =
            (0..len).fold(last, |next, _| jvm.heap.instance(class, &[("next", next.into())]));
        jvm.hold("HEAD", first);
        assert_eq!(
            jvm.paths(),
            [format!("static host.Server.HEAD > Link.next x{len} > Link.value*")]
        );
    }
}

#[test]
fn a_map_key_is_shown_by_value_only_on_request() {
    let mut jvm = Jvm::new();
    let (cart, key, map) =
        (jvm.stale_object("shop"), jvm.heap.string("hunter2 ☃"), jvm.heap.map("java.util.HashMap"));
    jvm.heap.put(map, key, cart);
    jvm.hold("SESSIONS", map);
    assert_eq!(jvm.paths(), ["static host.Server.SESSIONS[String]*"]);
    let shown = jvm.analyse_with(&LeakOptions { values: true, ..LeakOptions::default() });
    assert_eq!(paths(&shown[0]), ["static host.Server.SESSIONS[\"hunter2 ☃\"]*"]);
    assert_eq!(shown[0].pins[0].fingerprint, jvm.analyse()[0].pins[0].fingerprint);
}

#[test]
fn a_source_is_shown_without_the_secrets_of_its_url() {
    let mut jvm = Jvm::new();
    let loader = jvm.stale_loader("shop");
    let domain = jvm.heap.protection_domain(
        loader,
        "https://admin:hunter2@repo/shop.jar;key=hunter2?token=hunter2!/",
    );
    let superclass = Some(jvm.heap.boot_class("java.lang.Object"));
    let class = jvm.heap.define(crate::heap::builder::ClassDef {
        name: "shop.Cart".into(),
        superclass,
        loader: Some(loader),
        protection_domain: Some(domain),
        ..Default::default()
    });
    jvm.hold("TYPE", class);
    assert_eq!(jvm.analyse()[0].pins[0].source.as_deref(), Some("shop.jar"));
}

#[test]
fn one_cause_has_one_fingerprint_and_another_has_another() {
    let mut jvm = Jvm::new();
    let listeners = jvm.heap.list(&[]);
    jvm.hold("LISTENERS", listeners);
    let classes = ["shop.App$$Lambda$2+0x0000100", "shop.App$$Lambda+0x0000200", "shop.Other"];
    for (generation, class) in classes.into_iter().enumerate() {
        let loader = jvm.stale_loader("shop");
        let listener = jvm.object(loader, class, &[]);
        jvm.heap.push(listeners, listener);
        let thread = jvm.thread(&format!("pool-{generation}-thread-7"));
        jvm.heap.set(thread, "contextClassLoader", loader);
    }
    let loaders = jvm.analyse();
    let of = |pin: usize| loaders.iter().map(|loader| &loader.pins[pin].fingerprint).collect_vec();
    assert!(of(0)[0] == of(0)[1] && of(0)[0] != of(0)[2]);
    assert!(of(1).iter().all_equal());
}

#[test]
fn each_thread_that_shares_the_apps_protection_domain_is_a_pin() {
    let mut jvm = Jvm::new();
    let loader = jvm.stale_loader("shop");
    let domain = jvm.heap.protection_domain(loader, "/shop.jar");
    let domains = jvm.heap.array("java.security.ProtectionDomain", &[domain]);
    let context =
        jvm.heap.new_object("java.security.AccessControlContext", &[("context", domains.into())]);
    for number in 0..100 {
        let thread = jvm.thread(&format!("mail-{number}"));
        jvm.heap.set(thread, "inheritedAccessControlContext", context);
    }
    let pins = &jvm.analyse()[0].pins;
    assert_eq!(
        pins.iter()
            .filter(|pin| pin.kind == Kind::AccessContext)
            .map(|pin| &pin.holder)
            .unique()
            .count(),
        100
    );
}

#[test]
fn each_field_of_a_singleton_is_released_and_never_the_singleton() {
    let mut jvm = Jvm::new();
    let (cart, bus) = (jvm.stale_object("shop"), jvm.class(jvm.host, "host.Bus", "listeners"));
    let [a, b] = [(); 2].map(|()| {
        let listeners = jvm.heap.list(&[cart]);
        jvm.heap.instance(bus, &[("listeners", listeners.into())])
    });
    let services = jvm.object(
        jvm.host,
        "host.Services",
        &[("a", a.into()), ("b", b.into()), ("last", cart.into())],
    );
    jvm.hold("S", services);
    let ends =
        ["Services.a > Bus.listeners[…]*", "Services.b > Bus.listeners[…]*", "Services.last*"];
    assert_eq!(jvm.paths(), ends.map(|end| format!("static host.Server.S > {end}")));
    assert!(jvm.analyse()[0].pins.iter().map(|pin| &pin.fingerprint).all_unique());
}

#[test]
fn one_field_of_many_like_objects_is_one_pin() {
    let mut jvm = Jvm::new();
    let (cart, topic) = (jvm.stale_object("shop"), jvm.class(jvm.host, "host.Topic", "listeners"));
    let make = |_| {
        let listeners = jvm.heap.list(&[cart]);
        jvm.heap.instance(topic, &[("listeners", listeners.into())])
    };
    let topics = (0..1000).map(make).collect_vec();
    let topics = jvm.heap.list(&topics);
    jvm.hold("TOPICS", topics);
    assert_eq!(jvm.paths(), ["static host.Server.TOPICS[…] > Topic.listeners[…]*"]);
    assert_eq!(jvm.analyse()[0].pins[0].places, 1000);
}

#[test]
fn the_text_counts_the_places_behind_the_first_object_too() {
    let mut jvm = Jvm::new();
    let (cart, class) = (jvm.stale_object("shop"), jvm.class(jvm.host, "host.Node", "edges owner"));
    let leaves = (0..40).map(|_| jvm.heap.instance(class, &[("owner", cart.into())])).collect_vec();
    let mut hub = |_| {
        let edges = jvm.heap.list(&leaves);
        jvm.heap.instance(class, &[("edges", edges.into())])
    };
    let hubs = (0..5).map(&mut hub).collect_vec();
    let roots = jvm.heap.list(&[&leaves[..1], &hubs].concat());
    jvm.hold("ROOTS", roots);
    let heap = crate::Heap::from_bytes(jvm.heap.to_hprof()).unwrap();
    let (report, mut text) = (crate::LeakReport::new(&heap, &Default::default()).unwrap(), vec![]);
    report.write_text(&mut text, Default::default()).unwrap();
    let text = String::from_utf8(text).unwrap();
    assert!(text.contains("(in 40 such places)"), "{text}");
}

/// Three wrappers in a list that 40 objects hold. One may be in another list too, which lies deeper.
fn paths_of_much_held(class: &str, field: &str, twice_held: Option<usize>) -> Vec<String> {
    let mut jvm = Jvm::new();
    let (cart, topic) = (jvm.stale_object("shop"), jvm.class(jvm.host, "host.Topic", "listeners"));
    let wrapper = match class.starts_with("java.") {
        true => jvm.heap.boot_class_with(class, "java.lang.Object", field),
        false => jvm.class(jvm.host, class, field),
    };
    let wrappers = [(); 3].map(|()| jvm.heap.instance(wrapper, &[(field, cart.into())]));
    let listeners = jvm.heap.list(&wrappers);
    let topics = [(); 40].map(|()| jvm.heap.instance(topic, &[("listeners", listeners.into())]));
    let topics = jvm.heap.list(&topics);
    jvm.hold("TOPICS", topics);
    if let Some(position) = twice_held {
        let seen = (0..5).fold(wrappers[position], |inner, _| jvm.heap.list(&[inner]));
        jvm.hold("SEEN", seen);
    }
    jvm.paths().iter().map(|path| path.replace("static host.Server.", "")).sorted().collect()
}

#[test]
fn a_member_of_a_much_held_list_that_is_also_held_elsewhere_has_its_own_pin() {
    let list = "TOPICS[…] > Topic.listeners[…]";
    for (class, field) in [("host.Wrapper", "inner"), ("java.util.EventObject", "source")] {
        let step = format!("{}.{field}", class.rsplit('.').next().unwrap());
        let both = [format!("{list} > {step}*"), format!("{list}* > {step}")];
        assert_eq!(paths_of_much_held(class, field, None), both[1..]);
        assert_eq!(paths_of_much_held(class, field, Some(0)), both);
        assert_eq!(paths_of_much_held(class, field, Some(2)), both);
    }
    assert_eq!(
        paths_of_much_held("java.util.concurrent.atomic.AtomicReference", "value", Some(2)),
        ["SEEN[…][…][…][…][…].get()*".into(), format!("{list}.get()*")]
    );
}
