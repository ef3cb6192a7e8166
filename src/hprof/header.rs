//! The file header, and what a file is when it has none.

use super::{IdSize, ReadError};

const VERSIONS: [&str; 3] = ["JAVA PROFILE 1.0.1", "JAVA PROFILE 1.0.2", "JAVA PROFILE 1.0.3"];

#[derive(Clone, Copy, Debug)]
pub struct Header {
    pub version: &'static str,
    pub ids: IdSize,
}

impl Header {
    /// The version and its terminator, the id size, and a timestamp.
    pub const LEN: usize = 19 + 4 + 8;

    /// Parses the first [`Header::LEN`] bytes of a file, or all of a shorter one.
    pub fn parse(start: &[u8]) -> Result<Header, ReadError> {
        if !start.starts_with(b"JAVA PROFILE ") {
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
    match start {
        [] => "the file is empty",
        _ if start.starts_with(b"\0\x12portable heap dump") => {
            "this is an OpenJ9 portable heap dump (PHD), and only HotSpot's HPROF can be read"
        }
        _ => "this is not an HPROF heap dump",
    }
}
