//! The one walker over the records inside a heap segment.

use super::{Address, BasicType, Chunk, Cursor, Damage, Flaw, IdSize, RootKind};

pub const CLASS_DUMP: u8 = 0x20;
pub const INSTANCE: u8 = 0x21;
pub const OBJECT_ARRAY: u8 = 0x22;
pub const PRIMITIVE_ARRAY: u8 = 0x23;

pub enum HeapRecord<'a> {
    Instance {
        id: Address,
        class: Address,
        data: &'a [u8],
    },
    ObjectArray {
        id: Address,
        class: Address,
        elements: &'a [u8],
    },
    /// The elements are at `data_offset` in the file, as large arrays are never read in full.
    /// Android leaves them out of some arrays.
    PrimitiveArray {
        id: Address,
        ty: BasicType,
        len: u32,
        data_offset: Option<u64>,
    },
    Class(Box<ClassDump>),
    Root(RootRecord),
    /// Android's bookkeeping, which says nothing about the graph.
    Ignored,
}

impl HeapRecord<'_> {
    /// The id of the object that this record defines.
    #[inline]
    pub fn object(&self) -> Option<Address> {
        match self {
            HeapRecord::Instance { id, .. }
            | HeapRecord::ObjectArray { id, .. }
            | HeapRecord::PrimitiveArray { id, .. } => Some(*id),
            HeapRecord::Class(class) => Some(class.id),
            HeapRecord::Root(_) | HeapRecord::Ignored => None,
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct ClassDump {
    pub id: Address,
    pub superclass: Address,
    pub loader: Address,
    pub signers: Address,
    pub protection_domain: Address,
    /// Objects in the constant pool. Only the old HPROF agent lists any.
    pub constants: Vec<Address>,
    /// Name, type and raw value.
    pub statics: Vec<(Address, BasicType, u64)>,
    /// Name and type, in the order of their values in an instance.
    pub fields: Vec<(Address, BasicType)>,
}

#[derive(Clone, Copy, Debug)]
pub struct RootRecord {
    pub kind: RootKind,
    pub object: Address,
    /// The serial of the thread that holds the object, or that is the object.
    pub thread: Option<u32>,
    /// For a local, the depth of its frame; for a thread, the serial of its stack trace.
    pub detail: u32,
}

pub struct Walker<'a> {
    cursor: Cursor<'a>,
    /// The file offset just past the cursor's bytes.
    loaded_end: u64,
    /// Where the records must end. Only a primitive array may reach past `loaded_end`.
    end: u64,
}

impl<'a> Walker<'a> {
    pub fn new(chunk: Chunk<'a>, ids: IdSize) -> Walker<'a> {
        let loaded_end = chunk.offset + chunk.bytes.len() as u64;
        Walker { cursor: Cursor { rest: chunk.bytes, ids }, loaded_end, end: chunk.end }
    }

    /// The file offset of the next record.
    #[inline]
    pub fn offset(&self) -> u64 {
        self.loaded_end - self.cursor.rest.len() as u64
    }

    /// The next record, or `None` once the loaded bytes are used up.
    #[inline(always)]
    pub fn next_record(&mut self) -> Result<Option<HeapRecord<'a>>, Damage> {
        let offset = self.offset();
        let Ok(tag) = self.cursor.u8() else { return Ok(None) };
        self.parse(tag).map(Some).map_err(|flaw| flaw.at(offset))
    }

    /// Calls `visit` with each record and its offset, up to the first that is broken.
    #[inline(always)]
    pub fn for_each(mut self, mut visit: impl FnMut(u64, HeapRecord<'a>)) -> Option<Damage> {
        loop {
            let offset = self.offset();
            match self.next_record() {
                Ok(Some(record)) => visit(offset, record),
                Ok(None) => return None,
                Err(damage) => return Some(damage),
            }
        }
    }

    #[inline(always)]
    fn parse(&mut self, tag: u8) -> Result<HeapRecord<'a>, Flaw> {
        let c = &mut self.cursor;
        Ok(match tag {
            INSTANCE => {
                let (id, _trace, class, len) = (c.id()?, c.u32()?, c.id()?, c.u32()?);
                HeapRecord::Instance { id, class, data: c.take(len as usize)? }
            }
            OBJECT_ARRAY => {
                let (id, _trace, len, class) = (c.id()?, c.u32()?, c.u32()?, c.id()?);
                let elements = c.take((len as usize).saturating_mul(c.ids.bytes()))?;
                HeapRecord::ObjectArray { id, class, elements }
            }
            PRIMITIVE_ARRAY | ANDROID_ARRAY_WITHOUT_DATA => {
                let (id, _trace, len, ty) = (c.id()?, c.u32()?, c.u32()?, c.basic_type()?);
                if ty == BasicType::Object {
                    return Err(Flaw::UnknownType(ty as u8));
                }
                let data_offset = (tag == PRIMITIVE_ARRAY).then(|| self.offset());
                if data_offset.is_some() {
                    self.skip(u64::from(len) * ty.size(0) as u64)?;
                }
                HeapRecord::PrimitiveArray { id, ty, len, data_offset }
            }
            CLASS_DUMP => HeapRecord::Class(class_dump(c)?),
            _ => root(tag, c)?.map_or(HeapRecord::Ignored, HeapRecord::Root),
        })
    }

    #[inline]
    fn skip(&mut self, count: u64) -> Result<(), Flaw> {
        if count <= self.cursor.rest.len() as u64 {
            return self.cursor.take(count as usize).map(drop);
        }
        let next = self.offset() + count;
        if next > self.end {
            return Err(Flaw::Overrun);
        }
        (self.cursor.rest, self.loaded_end) = (&[], next);
        Ok(())
    }
}

const ANDROID_ARRAY_WITHOUT_DATA: u8 = 0xC3;

#[inline(never)]
fn root(tag: u8, c: &mut Cursor) -> Result<Option<RootRecord>, Flaw> {
    let id_size = c.ids.bytes();
    // The kind, how many of (thread, detail) follow the object, and then how many other bytes.
    let (kind, numbers, extra) = match tag {
        0x01 => (Some(RootKind::JniGlobal), 0, id_size),
        0x02 => (Some(RootKind::JniLocal), 2, 0),
        0x03 => (Some(RootKind::JavaFrame), 2, 0),
        0x04 => (Some(RootKind::NativeStack), 1, 0),
        0x05 => (Some(RootKind::StickyClass), 0, 0),
        0x06 => (Some(RootKind::ThreadBlock), 1, 0),
        0x07 => (Some(RootKind::Monitor), 0, 0),
        0x08 => (Some(RootKind::Thread), 2, 0),
        // The rest, but for 0xFF, are Android's. 0x90 marks garbage and 0xFE names a heap.
        0x8E => (Some(RootKind::Monitor), 2, 0),
        0x89..=0x8D | 0xFF => (Some(RootKind::Other), 0, 0),
        0x90 => (None, 0, 0),
        0xFE => (None, 0, 4),
        _ => return Err(Flaw::UnknownTag(tag)),
    };
    let object = c.id()?;
    let thread = if numbers > 0 { Some(c.u32()?) } else { None };
    let detail = if numbers > 1 { c.u32()? } else { u32::MAX };
    c.take(extra)?;
    Ok(kind.map(|kind| RootRecord { kind, object, thread, detail }))
}

#[inline(never)]
fn class_dump(c: &mut Cursor) -> Result<Box<ClassDump>, Flaw> {
    let (id, _trace) = (c.id()?, c.u32()?);
    let mut class = ClassDump {
        id,
        superclass: c.id()?,
        loader: c.id()?,
        signers: c.id()?,
        protection_domain: c.id()?,
        ..ClassDump::default()
    };
    let (_reserved, _reserved_too, _instance_size) = (c.id()?, c.id()?, c.u32()?);
    for _ in 0..c.u16()? {
        let (_index, ty) = (c.u16()?, c.basic_type()?);
        let value = c.value(ty)?;
        if ty == BasicType::Object {
            class.constants.push(Address(value));
        }
    }
    let statics = c.u16()?;
    class.statics.reserve_exact(statics.into());
    for _ in 0..statics {
        let (name, ty) = (c.id()?, c.basic_type()?);
        class.statics.push((name, ty, c.value(ty)?));
    }
    let fields = c.u16()?;
    class.fields.reserve_exact(fields.into());
    for _ in 0..fields {
        class.fields.push((c.id()?, c.basic_type()?));
    }
    Ok(Box::new(class))
}
