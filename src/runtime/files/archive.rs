//! JARs and WARs, on disk or inside another archive.

use super::{FileError, Library, Locator, Manifest, Storage, class_name, read_at_most};
use rustc_hash::FxHashMap;
use std::fs::{self, File};
use std::io::{self, BufReader, Cursor, Read, Seek};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use zip::ZipArchive;

const LARGEST_NESTED_JAR: u64 = 1 << 30;
const LARGEST_TEXT: u64 = 16 << 20;
/// The first release that reads multi-release JARs.
const FIRST_VERSIONED: u32 = 9;

/// Kept closed, since a class path can have more JARs than a process may have open files.
#[derive(Clone)]
pub enum Archive {
    File(PathBuf),
    Nested(Arc<[u8]>),
}

trait Input: Read + Seek + Send {}
impl<T: Read + Seek + Send> Input for T {}

pub struct OpenArchive {
    archive: Archive,
    label: String,
    zip: ZipArchive<Box<dyn Input>>,
}

impl Archive {
    pub fn open(&self, label: &str) -> Result<OpenArchive, FileError> {
        let input: Box<dyn Input> = match self {
            Archive::File(path) => Box::new(BufReader::new(
                File::open(path).map_err(|error| FileError::new(label, error))?,
            )),
            Archive::Nested(bytes) => Box::new(Cursor::new(bytes.clone())),
        };
        let zip = ZipArchive::new(input).map_err(|error| FileError::new(label, error))?;
        Ok(OpenArchive { archive: self.clone(), label: label.into(), zip })
    }

    pub fn copy_to(&self, path: &Path) -> io::Result<()> {
        match self {
            Archive::File(original) => fs::copy(original, path).map(drop),
            Archive::Nested(bytes) => fs::write(path, bytes),
        }
    }
}

impl OpenArchive {
    /// Each entry's position and name.
    pub fn entries(&self) -> impl Iterator<Item = (usize, &str)> {
        // The JVM reads names as UTF-8, whatever the archive's flags say.
        self.zip
            .file_names_raw()
            .enumerate()
            .filter_map(|(index, name)| Some((index, str::from_utf8(name).ok()?)))
    }

    pub fn read(&mut self, index: usize, limit: u64) -> io::Result<Vec<u8>> {
        read_at_most(self.zip.by_index(index)?, limit)
    }

    /// An entry's length and CRC-32, as the directory gives them.
    pub fn checksum(&self, index: usize) -> io::Result<(usize, u32)> {
        let entry = self.zip.by_index_data(index)?;
        Ok((entry.size() as usize, entry.crc32()))
    }

    fn read_named(&mut self, index: usize, name: &str, limit: u64) -> Result<Vec<u8>, FileError> {
        self.read(index, limit)
            .map_err(|error| FileError::new(format!("{name} in {}", self.label), error))
    }

    /// A small text file, whose name may be in any case.
    pub fn text(&mut self, name: &str) -> Result<Option<Vec<u8>>, FileError> {
        let index =
            self.entries().find(|entry| entry.1.eq_ignore_ascii_case(name)).map(|entry| entry.0);
        index.map(|index| self.read_named(index, name, LARGEST_TEXT)).transpose()
    }

    pub fn nested(&mut self, index: usize, name: &str) -> Result<OpenArchive, FileError> {
        Archive::Nested(self.read_named(index, name, LARGEST_NESTED_JAR)?.into())
            .open(&format!("{}!/{name}", self.label))
    }

    /// The archive as a JAR. A multi-release JAR is seen as by `release`, if one is given.
    pub fn into_jar(mut self, release: Option<u32>) -> Result<Library, FileError> {
        let manifest = self
            .text("META-INF/MANIFEST.MF")?
            .map(|text| Manifest::parse(&text))
            .unwrap_or_default();
        let newest = release.filter(|_| manifest.is_multi_release).unwrap_or(0);
        let mut classes = FxHashMap::default();
        let mut versioned = Vec::new();
        for (index, path) in self.entries() {
            let version =
                path.strip_prefix("META-INF/versions/").and_then(|rest| rest.split_once('/'));
            match version.and_then(|(version, path)| Some((version.parse().ok()?, path))) {
                Some((version, path))
                    if newest >= FIRST_VERSIONED && (8..=newest).contains(&version) =>
                {
                    versioned.push((version, index, path))
                }
                _ => classes.extend(class_name(path).map(|name| (name, Locator::Entry(index)))),
            }
        }
        versioned.sort_unstable();
        classes.extend(
            versioned
                .into_iter()
                .filter_map(|(_, index, path)| Some((class_name(path)?, Locator::Entry(index)))),
        );
        Ok(Library {
            manifest,
            ..Library::new(self.label, Storage::Archive(self.archive, ""), classes)
        })
    }

    /// One folder of the archive, such as `WEB-INF/classes/`.
    pub fn folder(&self, prefix: &'static str) -> Library {
        let class = |(index, path): (usize, &str)| {
            Some((class_name(path.strip_prefix(prefix)?)?, Locator::Entry(index)))
        };
        let label = format!("{}!/{}", self.label, prefix.trim_end_matches('/'));
        Library::new(
            label,
            Storage::Archive(self.archive.clone(), prefix),
            self.entries().filter_map(class).collect(),
        )
    }

    pub fn extract(&mut self, prefix: &str, folder: &Path) -> Result<(), FileError> {
        let mut indexes = 0..self.zip.len();
        let extract = |index| -> io::Result<()> {
            let entry = self.zip.by_index(index)?;
            // A name that would lead out of the folder is no class or resource.
            let path = entry.enclosed_name().filter(|_| entry.is_file());
            let Some(path) =
                path.and_then(|path| Some(folder.join(path.strip_prefix(prefix).ok()?)))
            else {
                return Ok(());
            };
            fs::create_dir_all(path.parent().unwrap_or(folder))?;
            fs::write(path, read_at_most(entry, LARGEST_NESTED_JAR)?)
        };
        indexes.try_for_each(extract).map_err(|error| FileError::new(&self.label, error))
    }
}
