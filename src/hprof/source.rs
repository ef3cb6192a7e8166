//! Random access to a dump's uncompressed bytes, wherever they are kept.
//! Files are read, never mapped: mapped pages count as memory, and a file may shrink.

use super::gzip::{self, Members};
use super::unpack::{self, Unpacked, Unpacker, read_start};
use super::{Damage, Header, ReadError};
use flate2::read::MultiGzDecoder;
use positioned_io::{RandomAccessFile, ReadAt};
use rayon::prelude::*;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek};
use std::path::Path;

const PIECE_BYTES: usize = 1 << 20;

pub struct Source {
    storage: Storage,
    len: u64,
    header: Header,
    damage: Option<Damage>,
    /// Which of the dumps in these bytes to read, counted from 1.
    pub(super) wanted: u32,
    /// How many dumps the archive that this came from holds.
    pub(super) archived: u32,
}

enum Storage {
    Memory(Vec<u8>),
    File(RandomAccessFile),
    Gzip(Members),
}

impl Source {
    /// Opens a dump, or standard input for `-`. A JVM's own gzip is read in place, on a guess at
    /// where its members start; if a read then fails with [`ReadError::Misplaced`], use
    /// [`Source::unpack`].
    pub fn open(path: &Path, wanted: u32) -> Result<Source, ReadError> {
        if path == "-" {
            return Source::unpacked(wanted, |it| it.stream(&mut io::stdin().lock(), 0, false));
        }
        let mut file = File::open(path)?;
        let metadata = file.metadata()?;
        if metadata.is_dir() {
            return Err(io::Error::from(io::ErrorKind::IsADirectory).into());
        }
        if !metadata.is_file() {
            return Source::unpacked(wanted, |it| it.stream(&mut file, 0, false));
        }
        let start = read_start(&file)?;
        if !unpack::is_packed(&start) {
            let storage = Storage::File(RandomAccessFile::try_new(file)?);
            return Ok(Source::new(storage, metadata.len(), Header::parse(&start)?, wanted));
        }
        file.rewind()?;
        let inflated =
            start.starts_with(&gzip::MAGIC).then(|| read_start(MultiGzDecoder::new(&file)));
        if let Some(Ok(Ok(header))) = inflated.map(|start| start.map(|start| Header::parse(&start)))
        {
            file.rewind()?;
            if let Some(members) = Members::index(file)? {
                let len = members.len();
                return Ok(Source::new(Storage::Gzip(members), len, header, wanted));
            }
        }
        Source::unpack(path, wanted)
    }

    /// Copies a dump, unpacked, to a temporary file.
    pub fn unpack(path: &Path, wanted: u32) -> Result<Source, ReadError> {
        Source::unpacked(wanted, |unpacker| unpacker.file(File::open(path)?))
    }

    /// Joins the parts `FILE.p0`, `FILE.p1`, … that a JVM killed mid-dump left, if there are any,
    /// to the first `whole` bytes of the main file.
    pub fn with_parts(path: &Path, whole: u64) -> Result<Option<Source>, ReadError> {
        let part = |number: u32| -> Option<Box<dyn Read>> {
            let mut name = path.as_os_str().to_owned();
            name.push(format!(".p{number}"));
            let mut file = BufReader::new(File::open(name).ok()?);
            Some(if file.fill_buf().ok()?.starts_with(&gzip::MAGIC) {
                Box::new(MultiGzDecoder::new(file))
            } else {
                Box::new(file)
            })
        };
        let Some(first) = part(0) else { return Ok(None) };
        let main = io::Cursor::new(Source::unpack(path, 1)?.read_vec(0, whole)?);
        let chain = |all: Box<dyn Read>, part| Box::new(all.chain(part)) as Box<dyn Read>;
        let mut joined = (1..).map_while(part).fold(Box::new(main.chain(first)) as _, chain);
        Source::unpacked(1, |it| it.stream(&mut joined, 0, false)).map(Some)
    }

    pub fn from_bytes(bytes: Vec<u8>) -> Result<Source, ReadError> {
        let (header, len) = (Header::parse(&bytes)?, bytes.len() as u64);
        Ok(Source::new(Storage::Memory(bytes), len, header, 1))
    }

    fn new(storage: Storage, len: u64, header: Header, wanted: u32) -> Source {
        Source { storage, len, header, damage: None, wanted, archived: 1 }
    }

    fn unpacked(
        wanted: u32,
        read: impl FnOnce(&mut Unpacker) -> Result<(), ReadError>,
    ) -> Result<Source, ReadError> {
        let mut unpacker = Unpacker::new(wanted);
        read(&mut unpacker)?;
        let archived = unpacker.dumps;
        let Unpacked { file, len, header, damage } = unpacker.finish()?;
        let storage = Storage::File(RandomAccessFile::try_new(file)?);
        let wanted = if archived > 1 { 1 } else { wanted };
        Ok(Source { storage, len, header, damage, wanted, archived })
    }

    /// Whether a few bytes from anywhere cost little to read.
    pub(super) fn seeks_cheaply(&self) -> bool {
        !matches!(self.storage, Storage::Gzip(_))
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
        let plain = |file: &RandomAccessFile, offset, buffer: &mut [u8]| {
            file.read_exact_at(offset, buffer).map_err(|error| match error.kind() {
                io::ErrorKind::UnexpectedEof => ReadError::Changed { offset },
                _ => error.into(),
            })
        };
        match &self.storage {
            Storage::Memory(bytes) => Ok(bytes.read_exact_at(offset, buffer)?),
            Storage::Gzip(members) => members.read_at(offset, buffer),
            Storage::File(file) if buffer.len() <= PIECE_BYTES => plain(file, offset, buffer),
            Storage::File(file) => {
                let pieces = buffer.par_chunks_mut(PIECE_BYTES).enumerate();
                pieces.try_for_each(|(at, piece)| {
                    plain(file, offset + (at * PIECE_BYTES) as u64, piece)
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
