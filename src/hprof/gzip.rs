//! Random access into the gzip that a JVM writes: many small, independent members.
//!
//! The file has no index. Members are found by their header bytes, and the trailer before each
//! gives the previous one's inflated size. That is a guess until a member inflates to that size
//! with the right checksum, which every read checks.

use super::ReadError;
use flate2::bufread::GzDecoder;
use lru::LruCache;
use positioned_io::{RandomAccessFile, ReadAt};
use rayon::prelude::*;
use std::fs::File;
use std::io::{self, BufReader, Read};
use std::num::NonZeroUsize;
use std::sync::{Arc, Mutex, PoisonError};

pub const MAGIC: [u8; 2] = [0x1f, 0x8b];
const LARGEST_BLOCK: u32 = 16 << 20;
const CACHED_MEMBERS: NonZeroUsize = NonZeroUsize::new(32).unwrap();
const SEARCH_BYTES: u64 = 1 << 20;

pub struct Members {
    file: RandomAccessFile,
    /// Where each member starts, and where the last one ends.
    boundaries: Vec<Boundary>,
    cache: Mutex<LruCache<usize, Arc<Vec<u8>>>>,
}

#[derive(Clone, Copy)]
struct Boundary {
    compressed: u64,
    inflated: u64,
}

impl Members {
    /// `None` if no JVM wrote this file, or if it does not end with a whole member.
    pub fn index(file: File) -> io::Result<Option<Members>> {
        let Some(block_size) = declared_block_size(&file) else { return Ok(None) };
        let len = file.metadata()?.len();
        let file = RandomAccessFile::try_new(file)?;
        let mut trailer = [0; 4];
        file.read_exact_at(len - 4, &mut trailer)?;
        let last_size = u32::from_le_bytes(trailer);
        if last_size > block_size {
            return Ok(None);
        }
        let found: Vec<Vec<(u64, u32)>> = (0..len.div_ceil(SEARCH_BYTES))
            .into_par_iter()
            .map_init(Vec::new, |buffer, piece| {
                let start = piece * SEARCH_BYTES;
                buffer.resize((len - start).min(SEARCH_BYTES + SEAM as u64 - 1) as usize, 0);
                file.read_exact_at(start, buffer)?;
                Ok(member_ends(buffer, block_size).map(|(at, size)| (start + at, size)).collect())
            })
            .collect::<io::Result<_>>()?;
        let mut boundaries = vec![Boundary { compressed: 0, inflated: 0 }];
        let mut inflated = 0;
        for (compressed, size) in found.into_iter().flatten().chain([(len, last_size)]) {
            inflated += u64::from(size);
            boundaries.push(Boundary { compressed, inflated });
        }
        Ok(Some(Members { file, boundaries, cache: Mutex::new(LruCache::new(CACHED_MEMBERS)) }))
    }

    pub fn len(&self) -> u64 {
        self.boundaries.last().map_or(0, |end| end.inflated)
    }

    pub fn read_at(&self, mut offset: u64, mut buffer: &mut [u8]) -> Result<(), ReadError> {
        let mut pieces = Vec::new();
        while !buffer.is_empty() {
            let next = self.boundaries.partition_point(|b| b.inflated <= offset);
            let end =
                self.boundaries.get(next).ok_or(io::Error::from(io::ErrorKind::UnexpectedEof))?;
            let len = (end.inflated - offset).min(buffer.len() as u64);
            let (piece, rest) = buffer.split_at_mut(len as usize);
            pieces.push((next - 1, offset, piece));
            (offset, buffer) = (offset + len, rest);
        }
        let is_scan = pieces.len() > 1;
        pieces.into_par_iter().try_for_each(|(member, offset, piece)| {
            if piece.len() == self.size(member) {
                return self.inflate(member, piece);
            }
            let skipped = (offset - self.boundaries[member].inflated) as usize;
            piece.copy_from_slice(&self.cached(member)?[skipped..][..piece.len()]);
            // A scan does not come back to a member that it has finished.
            if is_scan && skipped + piece.len() == self.size(member) {
                self.cache.lock().unwrap_or_else(PoisonError::into_inner).pop(&member);
            }
            Ok(())
        })
    }

    fn size(&self, member: usize) -> usize {
        (self.boundaries[member + 1].inflated - self.boundaries[member].inflated) as usize
    }

    fn cached(&self, member: usize) -> Result<Arc<Vec<u8>>, ReadError> {
        let cache = || self.cache.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(bytes) = cache().get(&member) {
            return Ok(bytes.clone());
        }
        let mut bytes = vec![0; self.size(member)];
        self.inflate(member, &mut bytes)?;
        let bytes = Arc::new(bytes);
        cache().put(member, bytes.clone());
        Ok(bytes)
    }

    fn inflate(&self, member: usize, into: &mut [u8]) -> Result<(), ReadError> {
        let start = self.boundaries[member].compressed;
        let len = self.boundaries[member + 1].compressed - start;
        let compressed = positioned_io::Cursor::new_pos(&self.file, start).take(len);
        let mut decoder = GzDecoder::new(BufReader::with_capacity(256 << 10, compressed));
        decoder.read_exact(into).map_err(|_| ReadError::Misplaced)?;
        // Reading on checks the checksum.
        let more = decoder.read(&mut [0]).map_err(|_| ReadError::Misplaced)?;
        let input = decoder.get_ref();
        if more > 0 || !input.buffer().is_empty() || input.get_ref().limit() > 0 {
            return Err(ReadError::Misplaced);
        }
        Ok(())
    }
}

/// HotSpot puts `HPROF BLOCKSIZE=n` in the first member's comment.
fn declared_block_size(file: &File) -> Option<u32> {
    let decoder = GzDecoder::new(BufReader::new(file));
    let size = decoder.header()?.comment()?.strip_prefix(b"HPROF BLOCKSIZE=")?;
    str::from_utf8(size).ok()?.parse().ok().filter(|&size| size <= LARGEST_BLOCK)
}

/// The bytes that identify a boundary: one member's size, then the next one's magic, method,
/// flags and zero time.
const SEAM: usize = 12;

/// The offset at which each member ends, with its inflated size.
fn member_ends(bytes: &[u8], block_size: u32) -> impl Iterator<Item = (u64, u32)> {
    memchr::memmem::find_iter(bytes, b"\x1f\x8b\x08").filter_map(move |at| {
        match *bytes[at.checked_sub(4)?..].first_chunk::<SEAM>()? {
            [a, b, c, d, _, _, _, 0 | 0x10, 0, 0, 0, 0] => {
                let size = u32::from_le_bytes([a, b, c, d]);
                (1..=block_size).contains(&size).then_some((at as u64, size))
            }
            _ => None,
        }
    })
}
