//! What can be wrong with a dump: errors stop the read, damage only makes it partial.

use bytesize::ByteSize;
use std::io;

/// Why a file could not be read as a heap dump at all.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ReadError {
    /// The operating system refused a read.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// The file holds something else.
    #[error("{0}. To take a heap dump: `jcmd PID GC.heap_dump FILE`")]
    NotHprof(&'static str),
    /// The header names a version or an id size that no known JVM writes.
    #[error("unsupported HPROF header: {0}")]
    Unsupported(String),
    /// The compression or archive around the dump is broken, or of a kind that is not read.
    #[error("it cannot be unpacked: {}", .0.to_string().escape_debug())]
    Packing(io::Error),
    /// A member of a JVM's gzip does not inflate as it did, or as its trailer says.
    #[error("the gzip data is corrupt, or changed while it was read")]
    Misplaced,
    /// The file was cut or rewritten after it was opened.
    #[error(
        "the file changed while it was read, at byte {offset:#x}; wait until it is written or copied"
    )]
    Changed {
        /// Where the read began.
        offset: u64,
    },
    /// A later dump was asked for than the file has.
    #[error("there is no such dump in the file, which holds {dumps}")]
    NoSuchDump {
        /// How many it has.
        dumps: u32,
    },
    /// The analysis would not fit in memory.
    #[error("this dump needs about {} of memory or more, and {} is available; `leakpin histogram` needs the least", ByteSize(*.needed).display().iec(), ByteSize(*.available).display().iec())]
    Memory {
        /// In bytes.
        needed: u64,
        /// In bytes.
        available: u64,
    },
    /// The uncompressed copy could not be written.
    #[error("cannot unpack into the temporary folder; set TMPDIR to one with enough room")]
    Spool(#[source] io::Error),
    /// The file is intact but has no heap in it, as with a CPU profile.
    #[error("this HPROF file holds no heap dump")]
    NoHeap,
    /// The dump is past a stated limit.
    #[error("the dump has more than {limit} {what}, which is leakpin's limit")]
    TooLarge {
        /// What there are too many of.
        what: &'static str,
        /// How many are allowed.
        limit: u64,
    },
}

/// A place from which part of the dump is lost.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{flaw} (byte {offset:#x})")]
pub struct Damage {
    /// Counted in uncompressed bytes.
    pub offset: u64,
    pub flaw: Flaw,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Flaw {
    #[error("the file ends early; look for a full disk, a partial copy or a JVM killed mid-dump")]
    Truncated,
    #[error(
        "the file ends before the heap begins; look for a partial copy, or for a FILE.p0 to put beside it"
    )]
    HeapMissing,
    #[error(
        "the JVM was killed before it wrote most classes' names, so its heap can only be counted"
    )]
    NamesLost,
    #[error("the archive or compressed data is corrupt")]
    Packing,
    #[error(
        "unknown record tag {0:#04x}; the file may have been copied as text, or through a terminal"
    )]
    UnknownTag(u8),
    #[error("unknown value type {0}")]
    UnknownType(u8),
    #[error("a record runs past the end of its segment")]
    Overrun,
    #[error("an object's class is missing, or has a broken superclass chain")]
    MissingClass,
    #[error("a class is its own superclass")]
    SuperclassCycle,
    #[error("an object's size does not fit its class")]
    WrongSize,
    #[error("two objects share one id")]
    DuplicateId,
    #[error(
        "its numbers have been zeroed, so nothing shows which loaders are closed; redact only arrays"
    )]
    Zeroed,
    #[error("the dump has no GC roots")]
    NoRoots,
}

impl Flaw {
    pub fn at(self, offset: u64) -> Damage {
        Damage { offset, flaw: self }
    }
}

impl Damage {
    /// Keeps the earliest damage, which is the likeliest cause of the rest.
    pub fn note(self, first: &mut Option<Damage>) {
        if first.as_ref().is_none_or(|known| self.offset < known.offset) {
            *first = Some(self);
        }
    }
}
