//! The file header, and what a file is when it has none.

use super::{IdSize, ReadError};

const VERSIONS: [&str; 3] = ["JAVA PROFILE 1.0.1", "JAVA PROFILE 1.0.2", "JAVA PROFILE 1.0.3"];

#[derive(Clone, Copy, Debug)]
pub struct Header {
    pub version: &'static str,
    pub ids: IdSize,
}

impl Header {
    pub const MAGIC: &[u8] = b"JAVA PROFILE ";

    /// The version and its terminator, the id size, and a timestamp.
    pub const LEN: usize = 19 + 4 + 8;

    /// Parses the start of a file. More than [`Header::LEN`] bytes help to say what else it is.
    pub fn parse(start: &[u8]) -> Result<Header, ReadError> {
        if !start.starts_with(Header::MAGIC) {
            return Err(ReadError::NotHprof(describe_other(start)));
        }
        if start.len() < Header::LEN {
            return Err(ReadError::NotHprof("the file ends inside its HPROF header"));
        }
        let version = VERSIONS
            .into_iter()
            .find(|known| known.as_bytes() == &start[..18] && start[18] == 0)
            .ok_or_else(|| {
                ReadError::Unsupported(format!("version {}", start[13..18].escape_ascii()))
            })?;
        let ids = match u32::from_be_bytes([start[19], start[20], start[21], start[22]]) {
            4 => IdSize::Four,
            8 => IdSize::Eight,
            size => return Err(ReadError::Unsupported(format!("ids of {size} bytes"))),
        };
        Ok(Header { version, ids })
    }
}

fn describe_other(start: &[u8]) -> &'static str {
    let has = |text: &str| memchr::memmem::find(start, text.as_bytes()).is_some();
    match start {
        [] => "the file is empty",
        _ if Header::MAGIC.starts_with(start) => "the file ends inside its HPROF header",
        _ if start.starts_with(b"\0\x12portable heap dump") => {
            "this is an OpenJ9 portable heap dump (PHD), which lacks the fields that leakpin needs. Run the app on a HotSpot JDK"
        }
        _ if start.starts_with(b"// Version: ") || has("0SECTION") => {
            "this is an OpenJ9 javacore or classic heap dump. Run the app on a HotSpot JDK"
        }
        [0x7f, b'E', b'L', b'F', ..] if matches!(start.get(16..18), Some([4, 0] | [0, 4])) => CORE,
        [0xcf, 0xfa, 0xed, 0xfe, ..] if start.get(12) == Some(&4) => CORE,
        [b'M', b'D', b'M', b'P', ..] => CORE,
        [b'F', b'L', b'R', 0, ..] => "this is a JFR recording, which has events but no heap",
        [0xff, 0xfe, b'J', 0, b'A', 0, ..] => {
            "this dump was saved as UTF-16 text, as Windows PowerShell's `>` does, which ruins it. Copy the original again"
        }
        [0x1c, ..] => {
            "this is a part that a killed JVM left. Give the file without the .p0, which has the header"
        }
        [0xfd, b'7', b'z', b'X', b'Z', ..]
        | [b'B', b'Z', b'h', ..]
        | [b'7', b'z', 0xbc, 0xaf, ..] => "xz, bzip2 and 7z are not read. Unpack it first",
        [b'P', b'K', 7, 8, ..] => "this is one part of a split zip. Join or unpack the parts first",
        _ if has("Full thread dump") || has("\"threadDump\"") || has("java.lang.Thread.State") => {
            "this is a thread dump, which has stacks but no heap"
        }
        _ if has("#instances") => "this is a class histogram, which has counts but no heap",
        _ if has("A fatal error has been detected") => "this is a JVM crash log, which has no heap",
        _ if has("JAVA PROFILE ") => {
            "something precedes the HPROF header, such as the output of the command that copied it"
        }
        _ => "this is not an HPROF heap dump",
    }
}

const CORE: &str =
    "this is a core file. Convert it with `jhsdb jmap --binaryheap --exe JAVA --core FILE`";
