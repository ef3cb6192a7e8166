//! The format's vocabulary, and a cursor over its big-endian values.

use super::Flaw;
use std::fmt;

/// An identifier as the JVM wrote it. It may name an object that the dump left out; 0 is null.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Address(pub u64);

impl From<Address> for u64 {
    fn from(address: Address) -> u64 {
        address.0
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:#x}", self.0)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IdSize {
    Four = 4,
    Eight = 8,
}

impl IdSize {
    #[inline]
    pub fn bytes(self) -> usize {
        self as usize
    }

    /// The id at the start of `bytes`.
    #[inline]
    pub fn read(self, bytes: &[u8]) -> Option<Address> {
        Some(Address(match self {
            IdSize::Eight => u64::from_be_bytes(*bytes.first_chunk()?),
            IdSize::Four => u32::from_be_bytes(*bytes.first_chunk()?).into(),
        }))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BasicType {
    Object = 2,
    Boolean = 4,
    Char = 5,
    Float = 6,
    Double = 7,
    Byte = 8,
    Short = 9,
    Int = 10,
    Long = 11,
}

impl BasicType {
    /// In the order of their codes, with each one's descriptor letter and Java name.
    pub const PRIMITIVES: [(BasicType, char, &str); 8] = [
        (BasicType::Boolean, 'Z', "boolean"),
        (BasicType::Char, 'C', "char"),
        (BasicType::Float, 'F', "float"),
        (BasicType::Double, 'D', "double"),
        (BasicType::Byte, 'B', "byte"),
        (BasicType::Short, 'S', "short"),
        (BasicType::Int, 'I', "int"),
        (BasicType::Long, 'J', "long"),
    ];

    #[inline]
    fn from_code(code: u8) -> Result<BasicType, Flaw> {
        match code {
            2 => Ok(BasicType::Object),
            4..=11 => Ok(Self::PRIMITIVES[usize::from(code) - 4].0),
            _ => Err(Flaw::UnknownType(code)),
        }
    }

    /// Bytes per value, where a reference takes `reference` bytes.
    #[inline]
    pub fn size(self, reference: usize) -> usize {
        match self {
            BasicType::Object => reference,
            BasicType::Boolean | BasicType::Byte => 1,
            BasicType::Char | BasicType::Short => 2,
            BasicType::Float | BasicType::Int => 4,
            BasicType::Double | BasicType::Long => 8,
        }
    }

    /// Widens the raw bits of a value of this type, keeping its sign.
    pub fn widen(self, bits: u64) -> i64 {
        match self {
            BasicType::Byte => (bits as i8).into(),
            BasicType::Short => (bits as i16).into(),
            BasicType::Int => (bits as i32).into(),
            _ => bits as i64,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RootKind {
    JniGlobal,
    JniLocal,
    JavaFrame,
    NativeStack,
    StickyClass,
    ThreadBlock,
    Monitor,
    Thread,
    /// Held by the VM for a reason that the format does not name.
    Other,
}

/// Reads values off the front of a slice. Running out of bytes is [`Flaw::Overrun`].
pub struct Cursor<'a> {
    pub rest: &'a [u8],
    pub ids: IdSize,
}

impl<'a> Cursor<'a> {
    #[inline]
    pub fn take(&mut self, count: usize) -> Result<&'a [u8], Flaw> {
        self.rest.split_off(..count).ok_or(Flaw::Overrun)
    }

    #[inline]
    fn array<const N: usize>(&mut self) -> Result<[u8; N], Flaw> {
        let (head, rest) = self.rest.split_first_chunk().ok_or(Flaw::Overrun)?;
        self.rest = rest;
        Ok(*head)
    }

    #[inline]
    pub fn u8(&mut self) -> Result<u8, Flaw> {
        self.array().map(u8::from_be_bytes)
    }

    pub fn u16(&mut self) -> Result<u16, Flaw> {
        self.array().map(u16::from_be_bytes)
    }

    #[inline]
    pub fn u32(&mut self) -> Result<u32, Flaw> {
        self.array().map(u32::from_be_bytes)
    }

    #[inline]
    pub fn id(&mut self) -> Result<Address, Flaw> {
        Ok(Address(match self.ids {
            IdSize::Eight => u64::from_be_bytes(self.array()?),
            IdSize::Four => self.u32()?.into(),
        }))
    }

    #[inline]
    pub fn basic_type(&mut self) -> Result<BasicType, Flaw> {
        BasicType::from_code(self.u8()?)
    }

    /// The raw bits of one value.
    pub fn value(&mut self, ty: BasicType) -> Result<u64, Flaw> {
        let bytes = self.take(ty.size(self.ids.bytes()))?;
        Ok(bytes.iter().fold(0, |bits, &byte| bits << 8 | u64::from(byte)))
    }
}
