//! How many bytes each object took in the JVM. A dump's own sizes are those of its records, so
//! the layout is worked out from what the JVM told `Unsafe`, and from the gaps between objects.

use super::index::AddressIndex;
use super::{Class, ClassId, Heap};
use crate::graph::{Entry, Form, Node};
use crate::hprof::{BasicType, IdSize};
use itertools::Itertools;
use rustc_hash::FxHashMap;

/// Classes to which the JVM adds fields or padding that no dump lists.
const PADDED: [&str; 9] = [
    "java.lang.Thread",
    "java.lang.ClassLoader",
    "java.lang.Module",
    "java.lang.InternalError",
    "java.lang.invoke.MemberName",
    "java.lang.invoke.ResolvedMethodName",
    "java.lang.invoke.MethodHandleNatives$CallSiteContext",
    "java.util.concurrent.ForkJoinPool",
    "java.util.concurrent.ForkJoinPool$WorkQueue",
];
const MOST_PADDING: u64 = 400;
/// The fields that the JVM adds to every `Class` object, near enough.
const MIRROR_EXTRA: u64 = 32;
const GAP_SAMPLES: usize = 8;

#[derive(Default)]
pub struct Sizes {
    layout: Layout,
    /// By class.
    instances: Vec<u64>,
    /// A `Class` object holds its class's static fields.
    mirrors: FxHashMap<Node, u64>,
}

#[derive(Clone, Copy, Default)]
struct Layout {
    header: u64,
    reference: u64,
    alignment: u64,
    /// Where an array's elements start, if they are narrower than eight bytes and if not.
    array_bases: [u64; 2],
    /// From JDK 15, a class's fields fill the holes that its superclasses left.
    fills_holes: bool,
}

impl Sizes {
    pub fn measure(heap: &Heap, index: &AddressIndex) -> Sizes {
        let layout = Layout::of(heap, index);
        let mut instances: Vec<u64> =
            heap.classes.iter().map(|class| layout.instance(heap, class)).collect();
        let is_padded =
            |class: &Class| heap.lineage(class).any(|class| PADDED.contains(&&*class.name));
        let padded = heap
            .instances(is_padded)
            .into_iter()
            .into_group_map_by(|&node| heap.graph.entry(node).tag);
        for (tag, nodes) in padded {
            let size = &mut instances[tag as usize];
            *size = smallest_gap(heap, index, &nodes, *size + MOST_PADDING).unwrap_or(0).max(*size);
        }
        let bare_mirror =
            heap.boot_class("java.lang.Class").map_or(0, |class| instances[class.id.index()]);
        let mirrors = heap.classes.iter().filter_map(|class| {
            let declared = class.statics.iter().filter(|field| !field.name.starts_with('<'));
            let statics: u64 = declared.map(|field| layout.width(field.ty)).sum();
            Some((class.object?, layout.align(bare_mirror + MIRROR_EXTRA + statics)))
        });
        Sizes { layout, mirrors: mirrors.collect(), instances }
    }

    #[inline]
    pub fn of(&self, entry: &Entry) -> u64 {
        let class = ClassId(entry.tag);
        match entry.form {
            Form::Fixed => self.instances[class.index()],
            _ if class == ClassId::MIRROR => self.mirrors.get(&entry.node).copied().unwrap_or(0),
            Form::List | Form::Blob => {
                let width = self.layout.width(class.element_type().unwrap_or(BasicType::Object));
                self.layout.align(
                    self.layout.array_bases[usize::from(width == 8)] + u64::from(entry.len) * width,
                )
            }
        }
    }
}

/// An upper bound on the size of these objects, and exact if any has a neighbour.
fn smallest_gap(heap: &Heap, index: &AddressIndex, nodes: &[Node], limit: u64) -> Option<u64> {
    let addresses = nodes.iter().take(GAP_SAMPLES).map(|&node| heap.object(node).address());
    addresses.filter_map(|address| index.gap_after(address, limit)).min()
}

impl Layout {
    fn of(heap: &Heap, index: &AddressIndex) -> Layout {
        let with = |reference, array_bases: [u64; 2]| Layout {
            header: (array_bases[0] - 4).min(16),
            reference,
            alignment: index.alignment().max(8),
            array_bases,
            fills_holes: heap.facts.java_release().is_some_and(|release| release >= 15),
        };
        let constant = |name: &str| {
            let classes = ["jdk.internal.misc.Unsafe", "sun.misc.Unsafe"].into_iter();
            let value =
                classes.filter_map(|class| heap.boot_class(class)?.static_number(name)).next()?;
            (4..=32).contains(&value).then_some(value as u64)
        };
        let declared =
            ["ARRAY_OBJECT_INDEX_SCALE", "ARRAY_BYTE_BASE_OFFSET", "ARRAY_LONG_BASE_OFFSET"]
                .map(constant);
        if let [Some(reference), Some(narrow), Some(wide)] = declared {
            return with(reference, [narrow, wide]);
        }
        if heap.facts.header.ids == IdSize::Four {
            return with(4, [12, 16]);
        }
        // Old JVMs declare nothing. References are compressed if full ones would not fit.
        let wide = with(8, [24, 24]);
        let is_compressed = heap.boot_class("java.lang.ThreadGroup").is_some_and(|group| {
            let groups = heap.instances(|class| class.id == group.id);
            smallest_gap(heap, index, &groups, wide.instance(heap, group).min(MOST_PADDING) - 1)
                .is_some()
        });
        if is_compressed { with(4, [16, 16]) } else { wide }
    }

    #[inline]
    fn width(&self, ty: BasicType) -> u64 {
        ty.size(self.reference as usize) as u64
    }

    #[inline]
    fn align(&self, bytes: u64) -> u64 {
        (bytes + self.alignment - 1) & !(self.alignment - 1)
    }

    fn instance(&self, heap: &Heap, class: &Class) -> u64 {
        let lineage: Vec<&Class> = heap.lineage(class).collect();
        self.align(
            lineage.iter().rev().fold(self.header, |start, class| self.end_of_fields(start, class)),
        )
    }

    fn end_of_fields(&self, start: u64, class: &Class) -> u64 {
        let count = |wanted: &dyn Fn(BasicType) -> bool| {
            class.fields.iter().filter(|field| wanted(field.ty)).count() as u64
        };
        let mut references = count(&|ty| ty == BasicType::Object);
        let [longs, mut ints, mut shorts, mut bytes] =
            [8, 4, 2, 1].map(|width| count(&|ty| ty.size(0) == width));
        let mut end = start;
        if !self.fills_holes {
            end = end.next_multiple_of(self.reference);
            // The hole before the first long takes an int, or smaller fields, or a reference.
            if longs > 0 && !end.is_multiple_of(8) {
                end += 4;
                if ints > 0 {
                    ints -= 1;
                } else if shorts + bytes > 0 {
                    let moved = shorts.min(2);
                    (shorts, bytes) = (shorts - moved, bytes.saturating_sub(4 - 2 * moved));
                } else {
                    references = references.saturating_sub(1);
                }
            }
        }
        end += 8 * longs + 4 * ints + 2 * shorts + bytes;
        if !self.fills_holes && references > 0 {
            end = end.next_multiple_of(self.reference);
        }
        end + references * self.reference
    }
}
