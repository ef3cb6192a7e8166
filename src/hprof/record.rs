//! The top-level records that describe a heap: names, classes and stack traces.

use super::{Address, Cursor, Flaw, IdSize};

pub const UTF8: u8 = 0x01;
pub const LOAD_CLASS: u8 = 0x02;
pub const FRAME: u8 = 0x04;
pub const TRACE: u8 = 0x05;
/// A whole heap in one record, which no end record follows.
pub const HEAP_DUMP: u8 = 0x0C;
pub const HEAP_SEGMENT: u8 = 0x1C;
pub const HEAP_END: u8 = 0x2C;
/// The tag, a time and the length of the body.
pub const HEADER_LEN: usize = 9;

pub enum Record<'a> {
    /// Another file's header: what was said before it no longer holds.
    Restart,
    /// `text` is modified UTF-8.
    Utf8 {
        id: Address,
        text: &'a [u8],
    },
    LoadClass {
        serial: u32,
        class: Address,
        name: Address,
    },
    Frame {
        id: Address,
        method: Address,
        class_serial: u32,
        line: i32,
    },
    /// `frames` holds frame ids, innermost first.
    Trace {
        serial: u32,
        frames: &'a [u8],
    },
}

impl<'a> Record<'a> {
    /// Whether records with this tag are parsed. The format's other ones are profiler data.
    pub(super) fn is_wanted(tag: u8) -> Result<bool, Flaw> {
        match tag {
            UTF8 | LOAD_CLASS | FRAME | TRACE => Ok(true),
            0x03 | 0x06 | 0x07 | 0x0A..=0x0E | HEAP_SEGMENT | HEAP_END => Ok(false),
            _ => Err(Flaw::UnknownTag(tag)),
        }
    }

    pub(super) fn parse(tag: u8, body: &'a [u8], ids: IdSize) -> Result<Record<'a>, Flaw> {
        let mut body = Cursor { rest: body, ids };
        Ok(match tag {
            UTF8 => Record::Utf8 { id: body.id()?, text: body.rest },
            LOAD_CLASS => {
                let (serial, class, _trace) = (body.u32()?, body.id()?, body.u32()?);
                Record::LoadClass { serial, class, name: body.id()? }
            }
            FRAME => {
                let (id, method, _signature, _file) =
                    (body.id()?, body.id()?, body.id()?, body.id()?);
                Record::Frame { id, method, class_serial: body.u32()?, line: body.u32()? as i32 }
            }
            TRACE => {
                let (serial, _thread, _depth) = (body.u32()?, body.u32()?, body.u32()?);
                Record::Trace { serial, frames: body.rest }
            }
            _ => return Err(Flaw::UnknownTag(tag)),
        })
    }
}
