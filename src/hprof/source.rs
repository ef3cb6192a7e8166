//! Random access to a dump's uncompressed bytes, wherever they are kept.
//! Files are read, never mapped: mapped pages count as memory, and a file may shrink.

use super::gzip::{self, Members};
use super::{Damage, Flaw, Header, ReadError};
use flate2::read::MultiGzDecoder;
use positioned_io::{RandomAccessFile, ReadAt};
use rayon::prelude::*;
use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::path::Path;

const PIECE_BYTES: usize = 512 << 10;

pub struct Source {
    storage: Storage,
    len: u64,
    header: Header,
    damage: Option<Damage>,
}

enum Storage {
    Memory(Vec<u8>),
    File(RandomAccessFile),
    Gzip(Members),
}

impl Source {
    /// Opens a plain or gzipped dump. A JVM's own gzip is read in place, on a guess at where its
    /// members start; if a read then fails with [`ReadError::Gzip`], use [`Source::unpack`].
    pub fn open(path: &Path) -> Result<Source, ReadError> {
        let mut file = File::open(path)?;
        if !file.metadata()?.is_file() {
            return Source::spool_stream(file);
        }
        let start = read_start(&mut file)?;
        let len = file.metadata()?.len();
        if !start.starts_with(&gzip::MAGIC) {
            let storage = Storage::File(RandomAccessFile::try_new(file)?);
            return Ok(Source { storage, len, header: Header::parse(&start)?, damage: None });
        }
        file.rewind()?;
        let header =
            Header::parse(&read_start(MultiGzDecoder::new(&file)).map_err(ReadError::Gzip)?)?;
        file.rewind()?;
        match Members::index(file)? {
            Some(members) => Ok(Source {
                len: members.len(),
                storage: Storage::Gzip(members),
                header,
                damage: None,
            }),
            None => Source::unpack(path),
        }
    }

    /// Copies a dump, inflated, to a private temporary file that has no name.
    pub fn unpack(path: &Path) -> Result<Source, ReadError> {
        Source::spool_stream(File::open(path)?)
    }

    pub fn from_bytes(bytes: Vec<u8>) -> Result<Source, ReadError> {
        let header = Header::parse(&bytes[..bytes.len().min(Header::LEN)])?;
        Ok(Source {
            len: bytes.len() as u64,
            storage: Storage::Memory(bytes),
            header,
            damage: None,
        })
    }

    fn spool_stream(mut input: impl Read) -> Result<Source, ReadError> {
        let start = read_start(&mut input)?;
        let input = start.as_slice().chain(input);
        if start.starts_with(&gzip::MAGIC) {
            Source::spool(MultiGzDecoder::new(input))
        } else {
            Source::spool(input)
        }
    }

    fn spool(mut input: impl Read) -> Result<Source, ReadError> {
        let start = read_start(&mut input).map_err(ReadError::Gzip)?;
        let header = Header::parse(&start)?;
        let mut input = start.as_slice().chain(input);
        let mut copy = tempfile::tempfile().map_err(ReadError::Spool)?;
        let mut piece = vec![0; PIECE_BYTES];
        let mut len = 0;
        let damage = loop {
            match input.read(&mut piece) {
                Ok(0) => break None,
                Ok(count) => {
                    copy.write_all(&piece[..count]).map_err(ReadError::Spool)?;
                    len += count as u64;
                }
                Err(error) => match error.kind() {
                    io::ErrorKind::Interrupted => {}
                    io::ErrorKind::UnexpectedEof => break Some(Flaw::Truncated.at(len)),
                    io::ErrorKind::InvalidInput | io::ErrorKind::InvalidData => {
                        break Some(Flaw::Gzip.at(len));
                    }
                    _ => return Err(error.into()),
                },
            }
        };
        Ok(Source { storage: Storage::File(RandomAccessFile::try_new(copy)?), len, header, damage })
    }

    pub fn header(&self) -> Header {
        self.header
    }

    pub fn len(&self) -> u64 {
        self.len
    }

    /// What went wrong while unpacking, if the bytes stop short of what was compressed.
    pub fn damage(&self) -> Option<Damage> {
        self.damage.clone()
    }

    /// Fills `buffer`, which must lie within the dump. Large reads use all cores.
    pub fn read_at(&self, offset: u64, buffer: &mut [u8]) -> Result<(), ReadError> {
        match &self.storage {
            Storage::Memory(bytes) => Ok(bytes.read_exact_at(offset, buffer)?),
            Storage::Gzip(members) => members.read_at(offset, buffer),
            Storage::File(file) if buffer.len() <= PIECE_BYTES => {
                Ok(file.read_exact_at(offset, buffer)?)
            }
            Storage::File(file) => {
                buffer.par_chunks_mut(PIECE_BYTES).enumerate().try_for_each(|(index, piece)| {
                    Ok(file.read_exact_at(offset + (index * PIECE_BYTES) as u64, piece)?)
                })
            }
        }
    }

    /// The bytes of a range, cut off at the end of the dump.
    pub fn read_vec(&self, offset: u64, len: u64) -> Result<Vec<u8>, ReadError> {
        let mut bytes = vec![0; len.min(self.len.saturating_sub(offset)) as usize];
        self.read_at(offset, &mut bytes)?;
        Ok(bytes)
    }
}

fn read_start(input: impl Read) -> io::Result<Vec<u8>> {
    let mut start = Vec::new();
    input.take(Header::LEN as u64).read_to_end(&mut start)?;
    Ok(start)
}
