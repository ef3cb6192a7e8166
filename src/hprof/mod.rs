//! The HPROF format: bytes to records and back. Knows nothing of what the objects mean.

mod error;
mod gzip;
mod header;
mod record;
mod scan;
mod source;
mod types;
mod unpack;
mod walk;
mod writer;

pub use error::{Damage, Flaw, ReadError};
pub use header::Header;
pub use record::Record;
pub use scan::{Chunk, Scanner};
pub use source::Source;
pub use types::{Address, BasicType, Cursor, IdSize, RootKind};
pub use walk::{ClassDump, HeapRecord, RootRecord, Walker};
pub use writer::Writer;
