//! Reads a dump front to back, one window at a time, and cuts the heap into chunks that can be
//! walked in parallel. Memory use is one window, which grows only to fit a larger record.

use super::record::{HEADER_LEN, HEAP_DUMP, HEAP_END, HEAP_SEGMENT};
use super::{Damage, Flaw, Header, IdSize, ReadError, Record, Source, Walker};
use std::ops::Range;

/// HotSpot 11 and later writes segments of at most this size, so they need no cutting.
const CHUNK_BYTES: u64 = 1 << 20;
const SMALLEST_WINDOW: usize = 32 << 10;
const WINDOW_BYTES_PER_THREAD: usize = 4 << 20;
const MOST_UNREAD_PER_THREAD: usize = 64;

/// Whole heap records, except that the elements of a last primitive array may not be loaded.
#[derive(Clone, Copy)]
pub struct Chunk<'a> {
    pub offset: u64,
    pub bytes: &'a [u8],
    pub end: u64,
}

impl<'a> Chunk<'a> {
    /// So many bytes from a place in the file, if they are loaded.
    pub fn get(&self, offset: u64, len: u64) -> Option<&'a [u8]> {
        let start = usize::try_from(offset.checked_sub(self.offset)?).ok()?;
        self.bytes.get(start..)?.get(..len.try_into().ok()?)
    }
}

/// A chunk, or the place of one that is left for whoever walks it to read, while it is in cache.
pub enum Piece<'a> {
    Loaded(Chunk<'a>),
    Unread(Range<u64>),
}

impl<'a> Piece<'a> {
    pub fn load(&self, source: &Source, buffer: &'a mut Vec<u8>) -> Result<Chunk<'a>, ReadError> {
        match *self {
            Piece::Loaded(chunk) => Ok(chunk),
            Piece::Unread(Range { start, end }) => {
                let len = (end - start) as usize;
                buffer.resize(buffer.len().max(len), 0);
                source.read_at(start, &mut buffer[..len])?;
                Ok(Chunk { offset: start, bytes: &buffer[..len], end })
            }
        }
    }
}

#[derive(Default)]
pub struct Window<'a> {
    pub records: Vec<Record<'a>>,
    pub pieces: Vec<Piece<'a>>,
}

/// What a finished scan says about the file as a whole.
#[derive(Default)]
pub struct Outcome {
    pub damage: Option<Damage>,
    /// Heap dumps in the file.
    pub dumps: u32,
}

pub struct Scanner<'a> {
    source: &'a Source,
    buffer: Vec<u8>,
    /// The part of the file that the buffer holds.
    loaded: Range<u64>,
    window_bytes: usize,
    /// Starts low, because objects that share a window with their classes are read twice.
    most_unread: usize,
    state: State,
}

struct State {
    ids: IdSize,
    file_len: u64,
    wanted: u32,
    position: u64,
    segment: Option<Segment>,
    /// Segments have begun and their end record has not come yet.
    dump_is_open: bool,
    outcome: Outcome,
}

#[derive(Clone, Copy)]
struct Segment {
    end: u64,
    needs_cutting: bool,
}

/// Whether a step used some input, or needs more of it loaded.
enum Step {
    Advanced,
    Starved,
}

impl<'a> Scanner<'a> {
    pub fn new(source: &'a Source) -> Scanner<'a> {
        let position = Header::LEN as u64;
        Scanner {
            source,
            buffer: Vec::new(),
            loaded: position..position,
            window_bytes: SMALLEST_WINDOW,
            most_unread: 1,
            state: State {
                ids: source.header().ids,
                file_len: source.len(),
                wanted: source.wanted,
                position,
                segment: None,
                dump_is_open: false,
                outcome: Outcome { damage: source.damage(), dumps: 0 },
            },
        }
    }

    pub fn position(&self) -> u64 {
        self.state.position
    }

    /// How much more memory the next window takes, to fit a record that the last one could not.
    pub fn growth(&self) -> usize {
        (2 * self.kept()).saturating_sub(self.buffer.len())
    }

    /// How many loaded bytes have not been used.
    fn kept(&self) -> usize {
        self.loaded.end.saturating_sub(self.state.position) as usize
    }

    pub fn next_window(&mut self) -> Result<Option<Window<'_>>, ReadError> {
        if self.state.position >= self.state.file_len {
            return Ok(None);
        }
        let unread = self.unread_segments()?;
        if !unread.is_empty() {
            return Ok(Some(Window { records: Vec::new(), pieces: unread }));
        }
        self.load()?;
        let (state, loaded) = (&mut self.state, &self.loaded);
        let bytes = &self.buffer[..(loaded.end - loaded.start) as usize];
        let mut window = Window::default();
        while state.position < loaded.end {
            let rest = &bytes[(state.position - loaded.start) as usize..];
            let step = match state.segment {
                Some(segment) => Ok(state.heap_chunk(segment, rest, &mut window)),
                None => state.top_level_record(rest, &mut window),
            };
            match step {
                Ok(Step::Advanced) => {}
                Ok(Step::Starved) if loaded.end < state.file_len => break,
                Ok(Step::Starved) => state.give_up(Flaw::Truncated),
                Err(flaw) => state.give_up(flaw),
            }
        }
        Ok(Some(window))
    }

    /// Hops from one small segment's header to the next.
    fn unread_segments(&mut self) -> Result<Vec<Piece<'static>>, ReadError> {
        let (state, mut pieces) = (&mut self.state, Vec::new());
        while self.source.seeks_cheaply() && pieces.len() < self.most_unread {
            if let Some(Segment { end, needs_cutting: false }) = state.segment {
                pieces.push(Piece::Unread(state.position..end));
                (state.position, state.segment) = (end, None);
                continue;
            }
            if state.segment.is_some() || !state.dump_is_open {
                break;
            }
            let start = self.source.read_vec(state.position, HEADER_LEN as u64 + 1)?;
            let is_segment = start.len() > HEADER_LEN && start[0] == HEAP_SEGMENT;
            if !is_segment || state.top_level_record(&start, &mut Window::default()).is_err() {
                break;
            }
        }
        if !pieces.is_empty() {
            let most = MOST_UNREAD_PER_THREAD * rayon::current_num_threads();
            self.most_unread = most.min(2 * self.most_unread);
        }
        Ok(pieces)
    }

    fn load(&mut self) -> Result<(), ReadError> {
        let (position, kept) = (self.state.position, self.kept());
        let usual =
            (2 * self.window_bytes).min(WINDOW_BYTES_PER_THREAD * rayon::current_num_threads());
        // After one large array was jumped over, another is likely: read little of it.
        self.window_bytes = if position > self.loaded.end + CHUNK_BYTES {
            SMALLEST_WINDOW
        } else {
            usual.max(2 * kept)
        };
        if kept > 0 {
            let from = (position - self.loaded.start) as usize;
            self.buffer.copy_within(from..from + kept, 0);
        }
        let len = (self.state.file_len - position).min(self.window_bytes as u64) as usize;
        if self.buffer.len() < len {
            self.buffer.resize(len, 0);
        }
        self.source.read_at(position + kept as u64, &mut self.buffer[kept..len])?;
        self.loaded = position..position + len as u64;
        Ok(())
    }

    pub fn finish(mut self) -> Result<Outcome, ReadError> {
        if self.state.dump_is_open {
            self.state.damaged(Flaw::Truncated.at(self.state.file_len));
        }
        let Outcome { damage, dumps } = self.state.outcome;
        if self.state.wanted > dumps.max(1) {
            return Err(ReadError::NoSuchDump { dumps });
        }
        let archived = self.source.archived;
        Ok(Outcome { damage, dumps: if archived > 1 && dumps > 0 { archived } else { dumps } })
    }
}

impl State {
    fn damaged(&mut self, damage: Damage) {
        damage.note(&mut self.outcome.damage);
    }

    fn give_up(&mut self, flaw: Flaw) {
        self.damaged(flaw.at(self.position));
        self.position = self.file_len;
    }

    fn top_level_record<'a>(&mut self, rest: &'a [u8], out: &mut Window<'a>) -> Result<Step, Flaw> {
        let Some((&[tag, .., a, b, c, d], after)) = rest.split_first_chunk::<HEADER_LEN>() else {
            return Ok(Step::Starved);
        };
        let has_passed_wanted =
            self.outcome.dumps >= self.wanted.saturating_add(self.dump_is_open.into());
        if tag == Header::MAGIC[0] && !self.dump_is_open {
            let Some(start) = rest.get(..Header::LEN) else { return Ok(Step::Starved) };
            if Header::parse(start).is_ok_and(|header| header.ids == self.ids) {
                out.records.extend((!has_passed_wanted).then_some(Record::Restart));
                self.position += Header::LEN as u64;
                return Ok(Step::Advanced);
            }
        }
        let wanted = Record::is_wanted(tag)?;
        let len = u32::from_be_bytes([a, b, c, d]);
        let body = self.position + HEADER_LEN as u64;
        let mut end = body + u64::from(len);
        if matches!(tag, HEAP_DUMP | HEAP_SEGMENT) {
            match after.first() {
                None if body < self.file_len => return Ok(Step::Starved),
                // JDK 8 fills the length in afterwards, so a killed JVM leaves 0.
                Some(&next) if len == 0 && !matches!(next, HEAP_SEGMENT | HEAP_END) => {
                    end = u64::MAX
                }
                _ => {}
            }
            self.begin_segment(tag, body, end);
            return Ok(Step::Advanced);
        }
        if end > self.file_len {
            return Err(Flaw::Truncated);
        }
        if wanted && !has_passed_wanted {
            let Some(body) = after.get(..len as usize) else { return Ok(Step::Starved) };
            out.records.push(Record::parse(tag, body, self.ids)?);
        }
        self.dump_is_open &= tag != HEAP_END;
        self.position = end;
        Ok(Step::Advanced)
    }

    fn begin_segment(&mut self, tag: u8, body: u64, end: u64) {
        self.outcome.dumps += u32::from(!self.dump_is_open);
        self.dump_is_open = tag == HEAP_SEGMENT;
        let is_cut_short = end > self.file_len;
        if is_cut_short {
            self.damaged(Flaw::Truncated.at(self.file_len));
        }
        let end = end.min(self.file_len);
        if self.outcome.dumps != self.wanted || body == end {
            self.position = end;
        } else {
            self.position = body;
            let needs_cutting = is_cut_short || end - body > CHUNK_BYTES;
            self.segment = Some(Segment { end, needs_cutting });
        }
    }

    fn heap_chunk<'a>(&mut self, segment: Segment, rest: &'a [u8], out: &mut Window<'a>) -> Step {
        let offset = self.position;
        let chunk_to = |end: u64| Chunk {
            offset,
            bytes: &rest[..(end - offset).min(rest.len() as u64) as usize],
            end,
        };
        let whole = chunk_to(segment.end);
        let is_loaded = whole.bytes.len() as u64 == segment.end - offset;
        let end = if segment.needs_cutting {
            match first_boundary(whole, self.ids) {
                Ok(boundary) => boundary,
                Err(Flaw::Overrun) if !is_loaded => return Step::Starved,
                Err(flaw) => return self.broken_record(segment, flaw),
            }
        } else if is_loaded {
            segment.end
        } else {
            return Step::Starved;
        };
        out.pieces.push(Piece::Loaded(chunk_to(end)));
        self.position = end;
        self.segment = Some(segment).filter(|_| end < segment.end);
        Step::Advanced
    }

    fn broken_record(&mut self, segment: Segment, flaw: Flaw) -> Step {
        // Some old JVMs let a segment's length wrap at 4 GiB.
        let unwrapped_end = segment.end + (1 << 32);
        if flaw == Flaw::Overrun && unwrapped_end <= self.file_len {
            self.segment = Some(Segment { end: unwrapped_end, ..segment });
        } else {
            let is_cut_short = flaw == Flaw::Overrun && segment.end == self.file_len;
            self.damaged(if is_cut_short { Flaw::Truncated } else { flaw }.at(self.position));
            (self.position, self.segment) = (segment.end, None);
        }
        Step::Advanced
    }
}

/// The end of about a chunk's worth of whole records, or why not even one can be read.
fn first_boundary(chunk: Chunk, ids: IdSize) -> Result<u64, Flaw> {
    let mut walker = Walker::new(chunk, ids);
    let mut boundary = chunk.offset;
    while boundary - chunk.offset < CHUNK_BYTES {
        match walker.next_record() {
            Ok(Some(_)) => boundary = walker.offset(),
            Err(damage) if boundary == chunk.offset => return Err(damage.flaw),
            Ok(None) | Err(_) => break,
        }
    }
    Ok(boundary)
}
