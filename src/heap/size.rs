//! How many bytes each object took in the JVM. A dump's own sizes are those of its records, so
//! the layout is worked out from what the JVM told `Unsafe`, and from what HotSpot adds unseen.

use super::class::boot_class;
use super::unseen::{self, Padding};
use super::{Class, ClassId};
use crate::graph::{Entry, Form, Node};
use crate::hprof::{BasicType, IdSize};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

/// The fields that the JVM adds to every `Class` object, near enough, besides two references.
const MIRROR_EXTRA: u64 = 32;
/// Compressed references reach this far.
const COMPRESSED_HEAP_END: u64 = 32 << 30;
pub const WIDEST_ALIGNMENT: u64 = 256;

pub struct Sizes {
    layout: Layout,
    /// By class.
    instances: Vec<u64>,
    /// A `Class` object holds its class's static fields.
    mirrors: FxHashMap<Node, u64>,
}

#[derive(Clone, Copy)]
struct Layout {
    header: u64,
    reference: u64,
    alignment: u64,
    /// Where an array's elements start, if they are narrower than eight bytes and if not.
    array_bases: [u64; 2],
    jvm: unseen::Jvm,
}

impl Sizes {
    /// `all_bits` is the OR of all addresses.
    pub fn new(classes: &[Class], ids: IdSize, all_bits: u64) -> Sizes {
        let layout = Layout::of(classes, ids, all_bits);
        let instances: Vec<u64> =
            classes.par_iter().map(|class| layout.instance(classes, class)).collect();
        let bare_mirror =
            boot_class(classes, "java.lang.Class").map_or(0, |class| instances[class.id.index()]);
        let mirrors = classes.iter().filter_map(|class| {
            let declared = class.statics.iter().filter(|field| !field.name.starts_with('<'));
            let statics: u64 = declared.map(|field| layout.width(field.ty)).sum();
            Some((
                class.object?,
                layout.align(bare_mirror + MIRROR_EXTRA + 2 * layout.reference + statics),
            ))
        });
        Sizes { layout, mirrors: mirrors.collect(), instances }
    }

    #[inline]
    pub fn of(&self, entry: &Entry) -> u64 {
        let class = ClassId(entry.tag);
        match entry.form {
            Form::Fixed => self.instance(class),
            _ if class == ClassId::MIRROR => self.mirrors.get(&entry.node).copied().unwrap_or(0),
            Form::List | Form::Blob => self.array(class, entry.len.into()),
        }
    }

    #[inline]
    pub fn instance(&self, class: ClassId) -> u64 {
        self.instances[class.index()]
    }

    #[inline]
    pub fn array(&self, class: ClassId, len: u64) -> u64 {
        let width = self.element(class);
        self.layout.align(self.layout.array_bases[usize::from(width == 8)] + len * width)
    }

    #[inline]
    pub fn element(&self, array: ClassId) -> u64 {
        self.layout.width(array.element_type().unwrap_or(BasicType::Object))
    }

    pub fn all_mirrors(&self) -> u64 {
        self.mirrors.values().sum()
    }
}

impl Layout {
    fn of(classes: &[Class], ids: IdSize, all_bits: u64) -> Layout {
        let with = |reference, array_bases: [u64; 2]| Layout {
            header: (array_bases[0] - 4).min(16),
            reference,
            alignment: 1 << all_bits.trailing_zeros().clamp(3, WIDEST_ALIGNMENT.ilog2()),
            array_bases,
            jvm: unseen::Jvm::of(classes, ids),
        };
        let constant = |name: &str| {
            let owners = ["jdk.internal.misc.Unsafe", "sun.misc.Unsafe"].into_iter();
            let value = owners
                .filter_map(|owner| boot_class(classes, owner)?.static_number(name))
                .next()?;
            (4..=32).contains(&value).then_some(value as u64)
        };
        let declared =
            ["ARRAY_OBJECT_INDEX_SCALE", "ARRAY_BYTE_BASE_OFFSET", "ARRAY_LONG_BASE_OFFSET"]
                .map(constant);
        match declared {
            [Some(reference), Some(narrow), Some(wide)] => with(reference, [narrow, wide]),
            // Up to JDK 6 nothing is declared.
            _ if ids == IdSize::Four => with(4, [12, 16]),
            _ if all_bits < COMPRESSED_HEAP_END => with(4, [16, 16]),
            _ => with(8, [24, 24]),
        }
    }

    #[inline]
    fn width(&self, ty: BasicType) -> u64 {
        ty.size(self.reference as usize) as u64
    }

    #[inline]
    fn align(&self, bytes: u64) -> u64 {
        (bytes + self.alignment - 1) & !(self.alignment - 1)
    }

    fn instance(&self, all: &[Class], class: &Class) -> u64 {
        let lineage: Vec<&Class> = class.lineage(all).collect();
        // Where the last field ends, where the object ends, and whether a class had padding.
        let (mut end, mut size, mut is_padded) = (self.header, self.header, false);
        for class in lineage.into_iter().rev() {
            let Padding { whole, group } = self.jvm.padding(class);
            let types = |in_group: bool| {
                let fields =
                    class.fields.iter().filter(|field| group.contains(&&*field.name) == in_group);
                fields.map(|field| field.ty).collect::<Vec<_>>()
            };
            let (mut plain, apart) = (types(false), types(true));
            plain.extend(self.jvm.injected(class));
            let before = |is_set: bool| u64::from(is_set) * Padding::BYTES;
            size =
                if self.jvm.fills_holes { end + before(is_padded) } else { size } + before(whole);
            if !self.jvm.fills_holes && *class.name == *"java.lang.ClassLoader" {
                // Its references come first, and no hole after them is filled.
                size += plain.extract_if(.., |ty| *ty == BasicType::Object).count() as u64
                    * self.reference;
                size = size.next_multiple_of(self.reference.max(self.jvm.pointer_bytes()));
            }
            if !plain.is_empty() {
                end =
                    self.end_of_fields(size, &plain, self.jvm.fills_holes && (is_padded || whole));
                size = end;
            }
            if !apart.is_empty() {
                end = self.end_of_fields(size + Padding::BYTES, &apart, true);
                size = end;
            }
            size += before(whole || !apart.is_empty());
            is_padded |= whole || !apart.is_empty();
        }
        self.align(size)
    }

    fn end_of_fields(&self, start: u64, fields: &[BasicType], appends: bool) -> u64 {
        let count = |wanted: &dyn Fn(BasicType) -> bool| {
            fields.iter().filter(|&&ty| wanted(ty)).count() as u64
        };
        let mut references = count(&|ty| ty == BasicType::Object);
        let [longs, mut ints, mut shorts, mut bytes] =
            [8, 4, 2, 1].map(|width| count(&|ty| ty.size(0) == width));
        let mut end =
            if self.jvm.fills_holes { start } else { start.next_multiple_of(self.reference) };
        if appends {
            let widest =
                [(longs, 8), (ints, 4), (shorts, 2), (bytes, 1)].into_iter().find(|it| it.0 > 0);
            end = end.next_multiple_of(widest.map_or(1, |it| it.1));
        } else if !self.jvm.fills_holes {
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
        if (appends || !self.jvm.fills_holes) && references > 0 {
            end = end.next_multiple_of(self.reference);
        }
        end + references * self.reference
    }
}
