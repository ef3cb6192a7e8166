//! One chunk of the heap, packed in the single pass over the file.
//!
//! A draft is laid out like the graph's pages, but its references are still addresses, since their
//! targets may not have been read yet. [`Draft::resolve`] finishes it from memory.

use super::class::ClassId;
use super::class_table::ClassTable;
use super::index::{self, AddressIndex};
use super::pass::Notes;
use super::store::Span;
use crate::graph::varint::{Decoder, Encoder, unzigzag, zigzag};
use crate::graph::{Form, Node, Page, PageWriter, Shape};
use crate::hprof::{
    Address, BasicType, Chunk, ClassDump, Damage, Flaw, HeapRecord, IdSize, Walker,
};

/// The layouts last used are kept in a table of two to this power, which is quicker than a map.
const RECENT_BITS: u32 = 8;

pub struct Draft {
    /// The number of the first object, once all drafts are in.
    pub first: u32,
    pub objects: u32,
    pub survey: index::Survey,
    addresses: Box<[u8]>,
    records: Box<[u8]>,
}

pub struct Drafted {
    pub draft: Draft,
    pub span: Span,
    /// Set if an object's class was not known yet. The chunk is then drafted again at the end.
    pub missing_class: Option<Damage>,
}

/// The distance between two addresses. Alignment zeroes its low bits, so they go to the top.
#[inline(always)]
fn distance(from: Address, to: Address) -> u64 {
    let bytes = to.0.wrapping_sub(from.0);
    zigzag(bytes as i64 >> 3) | bytes << 61
}

#[inline(always)]
fn advance(from: Address, distance: u64) -> Address {
    let words = unzigzag(distance << 3 >> 3);
    Address(from.0.wrapping_add((words << 3) as u64 | distance >> 61))
}

/// Working buffers, kept from one chunk to the next.
#[derive(Default)]
pub struct Drafter {
    addresses: Encoder,
    records: Encoder,
}

impl Drafter {
    pub fn draft(&mut self, chunk: Chunk, table: &ClassTable, span: Span) -> (Drafted, Notes) {
        // With the id size a constant, the hot loop has no branch on it.
        match table.ids {
            IdSize::Four => self.draft_with(chunk, IdSize::Four, table, span),
            IdSize::Eight => self.draft_with(chunk, IdSize::Eight, table, span),
        }
    }

    #[inline(always)]
    fn draft_with(
        &mut self,
        chunk: Chunk,
        ids: IdSize,
        table: &ClassTable,
        mut span: Span,
    ) -> (Drafted, Notes) {
        let (mut classes, mut roots, mut damage, mut missing_class) = (vec![], vec![], None, None);
        let mut survey = index::Survey::default();
        let (mut objects, mut previous) = (0, Address(0));
        let mut recent = [(Address(0), table.layout(Address(0))); 1 << RECENT_BITS];
        let mut layout_of = |class: Address| {
            let slot = &mut recent
                [(class.0.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> (64 - RECENT_BITS)) as usize];
            if slot.0 != class {
                *slot = (class, table.layout(class));
            }
            slot.1
        };
        let broken = Walker::new(chunk, ids).for_each(
            #[inline(always)]
            |offset, record| {
                if let Some(id) = record.object() {
                    span.mark(objects, offset);
                    survey.count(previous, id);
                    self.addresses.push(distance(previous, id));
                    (objects, previous) = (objects + 1, id);
                }
                match record {
                    HeapRecord::Instance { id, class, data } => match layout_of(class) {
                        Some(layout) if layout.data_len == data.len() => {
                            self.records.push(Form::Fixed.header(layout.class.0));
                            for &at in &layout.offsets {
                                self.slot(id, ids.read(&data[at as usize..]).unwrap_or_default());
                            }
                        }
                        other => {
                            self.records.push(Form::Fixed.header(ClassId::MISSING.0));
                            match other {
                                Some(_) => Flaw::WrongSize.at(offset).note(&mut damage),
                                None => Flaw::MissingClass.at(offset).note(&mut missing_class),
                            }
                        }
                    },
                    HeapRecord::ObjectArray { id, class, elements } => {
                        let class =
                            layout_of(class).map_or(ClassId::MISSING, |layout| layout.class);
                        if class == ClassId::MISSING {
                            Flaw::MissingClass.at(offset).note(&mut missing_class);
                        }
                        self.sized(Form::List, class, elements.len() / ids.bytes());
                        for element in elements.chunks_exact(ids.bytes()) {
                            self.slot(id, ids.read(element).unwrap_or_default());
                        }
                    }
                    HeapRecord::PrimitiveArray { ty, len, .. } => {
                        self.sized(Form::Blob, ClassId::primitive_array(ty), len as usize);
                    }
                    HeapRecord::Class(class) => {
                        self.class_object(&class);
                        classes.push(*class);
                    }
                    HeapRecord::Root(root) => roots.push(root),
                    HeapRecord::Ignored => {}
                }
            },
        );
        broken.into_iter().for_each(|broken| broken.note(&mut damage));
        survey.compact();
        let (addresses, records) = (self.addresses.finish(), self.records.finish());
        let draft = Draft { first: 0, objects, survey, addresses, records };
        (Drafted { draft, span, missing_class }, Notes { classes, roots, damage })
    }

    #[inline(always)]
    fn sized(&mut self, form: Form, class: ClassId, len: usize) {
        self.records.push(form.header(class.0));
        self.records.push(len as u64);
    }

    #[inline(always)]
    fn slot(&mut self, own: Address, target: Address) {
        self.records.push(if target.0 == 0 { 0 } else { distance(own, target).wrapping_add(1) });
    }

    fn class_object(&mut self, class: &ClassDump) {
        let statics = class.statics.iter().filter(|field| field.1 == BasicType::Object);
        let targets = [class.superclass, class.loader, class.signers, class.protection_domain]
            .into_iter()
            .chain(statics.map(|field| Address(field.2)))
            .chain(class.constants.iter().copied());
        self.sized(Form::List, ClassId::MIRROR, targets.clone().count());
        targets.for_each(|target| self.slot(class.id, target));
    }
}

impl Draft {
    /// The memory that it takes.
    pub fn bytes(&self) -> u64 {
        (self.addresses.len() + self.records.len()) as u64
    }

    /// Each object's number and address.
    #[inline]
    pub fn addresses(&self) -> impl Iterator<Item = (u32, Address)> {
        let (mut distances, mut address) = (Decoder(&self.addresses), Address(0));
        (self.first..self.first + self.objects).map(move |number| {
            address = advance(address, distances.pop());
            (number, address)
        })
    }

    /// Turns addresses into nodes. A reference to an object that is not in the dump becomes null.
    pub fn resolve(self, index: &AddressIndex, shapes: &[Shape]) -> Vec<Page> {
        let mut records = Decoder(&self.records);
        let mut out = PageWriter::new(Node(self.first), |keys, found| index.get_all(keys, found));
        for (_, own) in self.addresses() {
            let (form, tag) = Form::split_header(records.pop());
            let len =
                if form == Form::Fixed { shapes[tag as usize].slots } else { records.pop() as u32 };
            out.node(form, tag, len);
            for _ in 0..if form == Form::Blob { 0 } else { len } {
                let distance = records.pop();
                out.slot(distance != 0, advance(own, distance.wrapping_sub(1)).0);
            }
        }
        out.finish()
    }
}
