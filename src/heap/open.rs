//! From a path to a [`Heap`] or a [`Census`].

use super::load::load;
use super::{Census, Heap, Progress, Stage};
use crate::hprof::{Damage, Flaw, ReadError, Source};
use std::path::Path;

/// A heap dump that has not been read yet.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct DumpFile<'a> {
    /// An HPROF file, plain or in gzip, Zstandard, tar or zip. `-` is standard input.
    pub path: &'a Path,
    /// Which dump to read if the file holds several, counted from 1.
    pub number: u32,
    /// Called along the way.
    pub progress: Progress<'a>,
}

impl<'a> DumpFile<'a> {
    /// The first dump in a file.
    pub fn new(path: &'a (impl AsRef<Path> + ?Sized)) -> DumpFile<'a> {
        DumpFile { path: path.as_ref(), number: 1, progress: &|_| {} }
    }

    /// A damaged file still loads if its header is intact; every report on it is marked partial.
    pub fn load(&self) -> Result<Heap, ReadError> {
        self.read(|source| load(source, self.progress), |heap| &heap.facts.damage)
    }

    pub(crate) fn census(&self) -> Result<Census, ReadError> {
        self.read(|source| Census::read(&source, self.progress), |census| &census.damage)
    }

    fn read<T>(
        &self,
        read: impl Fn(Source) -> Result<T, ReadError>,
        damage: impl Fn(&T) -> &Option<Damage>,
    ) -> Result<T, ReadError> {
        (self.progress)(Stage::Opening);
        let number = self.number.max(1);
        let result = match read(Source::open(self.path, number)?) {
            Err(ReadError::Misplaced) => read(Source::unpack(self.path, number)?)?,
            result => result?,
        };
        match damage(&result) {
            &Some(Damage { flaw: Flaw::HeapMissing, offset }) if self.path.is_file() => {
                Source::with_parts(self.path, offset)?.map_or(Ok(result), read)
            }
            _ => Ok(result),
        }
    }
}

impl Heap {
    /// Reads the first dump of a file, as [`DumpFile::load`] does.
    pub fn open(path: impl AsRef<Path>) -> Result<Heap, ReadError> {
        DumpFile::new(&path).load()
    }

    /// As [`Heap::open`], calling `progress` along the way.
    pub fn open_with_progress(path: &Path, progress: Progress) -> Result<Heap, ReadError> {
        DumpFile { progress, ..DumpFile::new(path) }.load()
    }

    /// Reads uncompressed HPROF from memory.
    pub fn from_bytes(hprof: Vec<u8>) -> Result<Heap, ReadError> {
        load(Source::from_bytes(hprof)?, &|_| {})
    }
}
