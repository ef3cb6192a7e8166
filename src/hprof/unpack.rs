//! Takes a dump out of what people wrap it in, into a private temporary file that has no name.

use super::{Damage, Flaw, Header, ReadError, gzip};
use flate2::read::MultiGzDecoder;
use ruzstd::decoding::errors::FrameDecoderError::ReadFrameHeaderError;
use ruzstd::decoding::errors::ReadFrameHeaderError::SkipFrame;
use ruzstd::decoding::{BlockDecodingStrategy, FrameDecoder};
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::sync::mpsc;

/// Enough for a gzipped dump in a gzipped tar in a zip.
const MOST_LAYERS: u64 = 4;
const MOST_BYTES: u64 = 2 << 40;
/// That of `zstd --long=31`.
const LARGEST_ZSTD_WINDOW: u64 = 1 << 31;
const PIECE_BYTES: usize = 512 << 10;
/// A tar's first block.
const START_BYTES: u64 = 512;

pub struct Unpacked {
    pub file: File,
    pub len: u64,
    pub header: Header,
    /// Why the bytes stop short of what was packed.
    pub damage: Option<Damage>,
}

/// Counts the dumps in a file, and keeps one of them.
pub struct Unpacker {
    wanted: u32,
    pub dumps: u32,
    kept: Option<Unpacked>,
    /// Why a member of an archive was passed over.
    skipped: Option<ReadError>,
}

enum Layer {
    Gzip,
    Zstd,
    Tar,
    Zip,
}

fn layer(start: &[u8]) -> Option<Layer> {
    match start {
        _ if start.starts_with(&gzip::MAGIC) => Some(Layer::Gzip),
        [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => Some(Layer::Zstd),
        [b'P', b'K', 3, 4, ..] => Some(Layer::Zip),
        _ if start.starts_with(Header::MAGIC) => None,
        _ => (start.get(257..262) == Some(b"ustar")).then_some(Layer::Tar),
    }
}

pub fn is_packed(start: &[u8]) -> bool {
    layer(start).is_some()
}

pub fn read_start(input: impl Read) -> io::Result<Vec<u8>> {
    let mut start = Vec::new();
    input.take(START_BYTES).read_to_end(&mut start)?;
    Ok(start)
}

impl Unpacker {
    /// `wanted` counts from 1. If only one dump is found, that one is kept: it may hold several.
    pub fn new(wanted: u32) -> Unpacker {
        Unpacker { wanted, dumps: 0, kept: None, skipped: None }
    }

    pub fn finish(self) -> Result<Unpacked, ReadError> {
        let kept = self.kept.ok_or(
            self.skipped.unwrap_or(ReadError::NotHprof("this archive or JAR holds no heap dump")),
        )?;
        if self.dumps > 1 && self.wanted > self.dumps {
            return Err(ReadError::NoSuchDump { dumps: self.dumps });
        }
        Ok(kept)
    }

    pub fn file(&mut self, mut file: File) -> Result<(), ReadError> {
        let is_zip = matches!(layer(&read_start(&file)?), Some(Layer::Zip));
        file.rewind()?;
        if is_zip { self.zip(file, 1) } else { self.stream(&mut file, 0, false) }
    }

    /// `is_member` is set inside an archive, where anything may lie beside a dump.
    pub fn stream(
        &mut self,
        input: &mut dyn Read,
        depth: u64,
        is_member: bool,
    ) -> Result<(), ReadError> {
        let start = read_start(&mut *input).map_err(ReadError::Packing)?;
        let mut input = BufReader::with_capacity(64 << 10, start.as_slice().chain(input));
        match layer(&start) {
            None if is_member && !start.starts_with(Header::MAGIC) => Ok(()),
            None => {
                self.dumps += 1;
                if self.dumps == 1 || self.dumps == self.wanted {
                    let header = Header::parse(&start)?;
                    let (file, len, damage) = spool(&mut input)?;
                    self.kept = Some(Unpacked { file, len, header, damage });
                }
                Ok(())
            }
            Some(Layer::Zip) if is_member => Ok(()),
            Some(_) if depth == MOST_LAYERS => {
                Err(ReadError::TooLarge { what: "layers of packing", limit: MOST_LAYERS })
            }
            Some(Layer::Gzip) => self.stream(&mut MultiGzDecoder::new(input), depth + 1, is_member),
            Some(Layer::Zstd) => {
                let mut frames = Frames { input, decoder: FrameDecoder::new(), is_in_frame: false };
                frames.decoder.set_max_window_size(LARGEST_ZSTD_WINDOW);
                self.stream(&mut frames, depth + 1, is_member)
            }
            Some(Layer::Zip) => self.zip(spool(&mut input)?.0, depth + 1),
            Some(Layer::Tar) => {
                let mut archive = tar::Archive::new(input);
                let read = archive.entries()?.try_for_each(|member| {
                    let read =
                        self.stream(&mut member.map_err(ReadError::Packing)?, depth + 1, true);
                    self.pass_over(read)
                });
                // Only reading to the end checks the compression around the archive.
                let rest = io::copy(&mut archive.into_inner(), &mut io::sink());
                self.survive(read.and(rest.map(drop).map_err(ReadError::Packing)))
            }
        }
    }

    fn zip(&mut self, file: File, depth: u64) -> Result<(), ReadError> {
        let broken = |error| ReadError::Packing(io::Error::other(error));
        let mut archive = zip::ZipArchive::new(BufReader::new(file)).map_err(broken)?;
        (0..archive.len()).try_for_each(|index| {
            let read = archive
                .by_index(index)
                .map_err(broken)
                .and_then(|mut it| self.stream(&mut it, depth, true));
            self.pass_over(read)
        })
    }

    /// A broken log beside a dump is no reason to refuse the dump.
    fn pass_over(&mut self, read: Result<(), ReadError>) -> Result<(), ReadError> {
        match read {
            Err(error @ ReadError::Packing(_)) => self.skipped = Some(error),
            read => read?,
        }
        Ok(())
    }

    /// A dump that came out of a broken archive is still read, but not trusted.
    fn survive(&mut self, read: Result<(), ReadError>) -> Result<(), ReadError> {
        match (read, &mut self.kept) {
            (Err(ReadError::Packing(_)), Some(kept)) => {
                kept.damage.get_or_insert(Flaw::Packing.at(kept.len));
                Ok(())
            }
            (read, _) => read,
        }
    }
}

/// One thread unpacks while another writes.
fn spool(input: &mut dyn Read) -> Result<(File, u64, Option<Damage>), ReadError> {
    let mut file = tempfile::tempfile().map_err(ReadError::Spool)?;
    let (pieces, written) = mpsc::sync_channel::<Vec<u8>>(4);
    std::thread::scope(|scope| {
        let writer = scope.spawn(move || {
            for piece in written {
                // Unused arrays become holes, which take no room.
                match piece.iter().all(|&byte| byte == 0) {
                    true => _ = file.seek(SeekFrom::Current(piece.len() as i64))?,
                    false => file.write_all(&piece)?,
                }
            }
            file.stream_position().and_then(|len| file.set_len(len)).map(|()| file)
        });
        let mut len = 0;
        let flaw = loop {
            let mut piece = Vec::with_capacity(PIECE_BYTES);
            let read = input.take(PIECE_BYTES as u64).read_to_end(&mut piece);
            len += piece.len() as u64;
            match (read, pieces.send(piece)) {
                (Ok(0), _) | (_, Err(_)) => break Ok(None),
                _ if len > MOST_BYTES => {
                    break Err(ReadError::TooLarge { what: "bytes", limit: MOST_BYTES });
                }
                (Ok(_), _) => {}
                (Err(error), _) if error.raw_os_error().is_some() => break Err(error.into()),
                (Err(error), _) if error.kind() == io::ErrorKind::UnexpectedEof => {
                    break Ok(Some(Flaw::Truncated));
                }
                (Err(_), _) => break Ok(Some(Flaw::Packing)),
            }
        };
        drop(pieces);
        let file = writer.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        Ok((file.map_err(ReadError::Spool)?, len, flaw?.map(|flaw| flaw.at(len))))
    })
}

/// A Zstandard stream of any number of frames, with their checksums checked.
struct Frames<R> {
    input: R,
    decoder: FrameDecoder,
    is_in_frame: bool,
}

impl<R: BufRead> Read for Frames<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let Frames { input, decoder, is_in_frame } = self;
        while decoder.can_collect() == 0 {
            if *is_in_frame && !decoder.is_finished() {
                let one_block = BlockDecodingStrategy::UptoBlocks(1);
                decoder.decode_blocks(&mut *input, one_block).map_err(io::Error::other)?;
                continue;
            }
            let stored = decoder.get_checksum_from_data().filter(|_| *is_in_frame);
            if stored.is_some() && stored != decoder.get_calculated_checksum() {
                return Err(io::Error::other("a checksum is wrong"));
            }
            if input.fill_buf()?.is_empty() {
                return Ok(0);
            }
            *is_in_frame = match decoder.reset(&mut *input) {
                Ok(()) => true,
                Err(ReadFrameHeaderError(SkipFrame { length, .. })) => {
                    io::copy(&mut input.take(length.into()), &mut io::sink())?;
                    false
                }
                Err(error) => return Err(io::Error::other(error)),
            };
        }
        decoder.read(buffer)
    }
}
