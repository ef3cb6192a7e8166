//! What the JVM's collector knows and a dump's fields do not say: which references are not
//! strong, and which edges have no field.

use super::{Class, Heap, Hold, Strength};
use crate::graph::Node;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

const REFERENCE: &str = "java.lang.ref.Reference";
const CLASS_VALUE_MAP: &str = "java.lang.ClassValue$ClassValueMap";

pub fn complete(heap: &mut Heap) {
    mark_references(heap);
    mark_weak_hidden_classes(heap);
    let edges: Vec<(Node, Node)> =
        defined_classes(heap).chain(hidden_elements(heap)).chain(class_values(heap)).collect();
    heap.graph.add_edges(&edges);
}

fn mark_references(heap: &mut Heap) {
    let Some(reference) = heap.boot_class(REFERENCE) else { return };
    // `discovered` and Android's `pendingNext` chain unrelated references for the collector.
    let weak = ["referent", "discovered", "pendingNext"].map(|field| reference.slot_of(field));
    let weak_slots =
        weak.into_iter().flatten().fold(0, |mask, slot| mask | 1u32.unbounded_shl(slot.0));
    let strength = |class: &Class| {
        heap.lineage(class).find(|class| class.id == reference.id)?;
        let strength = heap.lineage(class).find_map(|class| match &*class.name {
            "java.lang.ref.SoftReference" => Some(Strength::Soft),
            "java.lang.ref.FinalReference" | "java.lang.ref.FinalizerReference" => {
                Some(Strength::Final)
            }
            "java.lang.ref.PhantomReference" => Some(Strength::Phantom),
            _ => None,
        });
        Some((class.id, strength.unwrap_or(Strength::Weak)))
    };
    for (class, strength) in heap.classes.par_iter().filter_map(strength).collect::<Vec<_>>() {
        heap.classes[class.index()].strength = Some(strength);
        heap.graph.shape_mut(class.0).weak_slots = weak_slots;
    }
}

/// A dump has no flag for a hidden class that is tied to its loader. In the boot loader those are
/// roots; elsewhere, from JDK 15, lambdas are tied and the others are taken not to be.
fn mark_weak_hidden_classes(heap: &mut Heap) {
    let roots = heap.roots.iter().filter(|root| root.hold == Hold::BootClass);
    let rooted: FxHashSet<Node> = roots.map(|root| root.object).collect();
    heap.classes.par_iter_mut().for_each(|class| {
        class.unloads_alone = match (class.object, class.loader) {
            (None, _) => false,
            (Some(object), None) => !rooted.contains(&object) && !class.is_array(),
            (Some(_), Some(_)) => {
                class.is_hidden() && !(class.is_lambda() && class.name.contains("+0x"))
            }
        };
    });
}

/// `ClassLoader.classes` leaves out array and hidden classes.
fn defined_classes(heap: &Heap) -> impl Iterator<Item = (Node, Node)> {
    let tied = heap.classes.iter().filter(|class| !class.unloads_alone);
    tied.filter_map(|class| Some((class.loader?, class.object?)))
}

/// An array class keeps its element class, which matters only if its loader does not.
fn hidden_elements(heap: &Heap) -> impl Iterator<Item = (Node, Node)> {
    let hidden = || heap.classes.iter().filter(|class| class.unloads_alone && class.is_hidden());
    let by_name: FxHashMap<_, &Class> =
        hidden().map(|class| ((class.loader, &*class.name), class)).collect();
    hidden().filter_map(move |array| {
        let element = by_name.get(&(array.loader, array.name.strip_suffix("[]")?))?;
        Some((array.object?, element.object?))
    })
}

/// `Class.classValueMap` is never dumped, but on JDK 8 the map names its class.
fn class_values(heap: &Heap) -> impl Iterator<Item = (Node, Node)> {
    let maps =
        heap.instances(|class| *class.name == *CLASS_VALUE_MAP && class.slot_of("type").is_some());
    maps.into_iter()
        .filter_map(|map| Some((heap.object(map).get(CLASS_VALUE_MAP, "type")?.node, map)))
}
