//! Places that hold classes: folders, JARs, the parts of a WAR, a JDK's image, or a scenario's text.
//! Opening one reads only its names.

mod archive;
mod class_file;
mod image;
mod manifest;
mod paths;

pub use class_file::{ClassInfo, ModuleInfo};
pub use image::open_image;
pub use manifest::Manifest;
pub use paths::{Opener, is_webapp};

use archive::{Archive, OpenArchive};
use rustc_hash::FxHashMap;
use std::fmt::Display;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

const LARGEST_CLASS: u64 = 64 << 20;
const MOST_FILES_IN_A_FOLDER: usize = 2_000_000;

/// A file that should hold classes and cannot be read.
#[derive(Debug, thiserror::Error)]
#[error("cannot read {}: {cause}", .file.escape_debug())]
pub struct FileError {
    file: String,
    cause: String,
}

impl FileError {
    pub(crate) fn new(file: impl Display, cause: impl Display) -> FileError {
        FileError { file: file.to_string(), cause: cause.to_string() }
    }
}

pub struct Library {
    /// The path as the user would write it.
    pub label: String,
    pub manifest: Manifest,
    /// The folder whose listing gave this library its place, which the file system decides.
    pub listed_in: Option<Arc<str>>,
    classes: FxHashMap<Arc<str>, Locator>,
    storage: Storage,
}

enum Storage {
    Folder(PathBuf),
    /// The classes under a prefix, such as `WEB-INF/classes/`.
    Archive(Archive, &'static str),
    Image(Arc<Path>),
    /// There are no bytes.
    Names,
}

enum Locator {
    File,
    Entry(usize),
    Resource(image::Resource),
    Declared(Arc<ClassInfo>),
}

/// `a.b.C` for `a/b/C.class`.
fn class_name(path: &str) -> Option<Arc<str>> {
    let name = path
        .strip_suffix(".class")
        .filter(|name| !name.contains('.') && !name.starts_with("META-INF/"))?;
    Some(name.replace('/', ".").into())
}

pub fn package_of(class: &str) -> &str {
    class.rsplit_once('.').map_or("", |(package, _)| package)
}

/// Reads to the end, unless that is past `limit`.
fn read_at_most(input: impl Read, limit: u64) -> std::io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if input.take(limit + 1).read_to_end(&mut bytes)? as u64 > limit {
        return Err(std::io::Error::other(format!(
            "it is larger than the limit of {} MiB",
            limit >> 20
        )));
    }
    Ok(bytes)
}

impl Library {
    fn new(label: String, storage: Storage, classes: FxHashMap<Arc<str>, Locator>) -> Library {
        Library { label, manifest: Manifest::default(), listed_in: None, classes, storage }
    }

    pub fn declared(label: &str, classes: impl IntoIterator<Item = Arc<ClassInfo>>) -> Library {
        let classes =
            classes.into_iter().map(|class| (class.name.clone(), Locator::Declared(class)));
        Library::new(label.into(), Storage::Names, classes.collect())
    }

    fn folder(path: &Path, label: String) -> Result<Library, FileError> {
        let may_be_package = |entry: &walkdir::DirEntry| {
            entry.depth() == 0
                || !entry.file_type().is_dir()
                || !entry.file_name().as_encoded_bytes().contains(&b'.')
        };
        let mut classes = FxHashMap::default();
        // What the JVM could not open, such as a broken link, it would not find either.
        let entries = walkdir::WalkDir::new(path)
            .follow_links(true)
            .into_iter()
            .filter_entry(may_be_package)
            .flatten();
        for (count, entry) in entries.enumerate() {
            if count > MOST_FILES_IN_A_FOLDER {
                return Err(FileError::new(
                    label,
                    format!("it has more than {MOST_FILES_IN_A_FOLDER} files, which is the limit"),
                ));
            }
            let relative = entry
                .path()
                .strip_prefix(path)
                .unwrap_or(entry.path())
                .to_string_lossy()
                .replace(std::path::MAIN_SEPARATOR, "/");
            classes.extend(
                class_name(&relative)
                    .filter(|_| entry.file_type().is_file())
                    .map(|name| (name, Locator::File)),
            );
        }
        Ok(Library::new(label, Storage::Folder(path.into()), classes))
    }

    pub fn contains(&self, class: &str) -> bool {
        self.classes.contains_key(class)
    }

    /// In no order. A module's descriptor is not among them.
    pub fn class_names(&self) -> impl Iterator<Item = &Arc<str>> {
        self.classes.keys().filter(|name| &***name != "module-info")
    }

    pub fn is_declared(&self) -> bool {
        matches!(self.storage, Storage::Names)
    }

    /// Holds an archive open, for reading several classes.
    pub fn reader(self: &Arc<Self>) -> Reader {
        Reader { library: self.clone(), archive: None }
    }

    /// Makes a copy that a JVM can use, resources included, in a new folder. Returns its path.
    pub fn copy_into(&self, folder: &Path) -> Result<PathBuf, FileError> {
        let failed = |error: std::io::Error| FileError::new(&self.label, error);
        if let Storage::Archive(archive, "") = &self.storage {
            let copy =
                folder.join(Path::new(&self.label).file_name().unwrap_or("library.jar".as_ref()));
            std::fs::create_dir_all(folder)
                .and_then(|()| archive.copy_to(&copy))
                .map_err(failed)?;
            return Ok(copy);
        }
        let folder = &folder.join("classes");
        std::fs::create_dir_all(folder).map_err(failed)?;
        match &self.storage {
            Storage::Archive(archive, prefix) => {
                archive.open(&self.label)?.extract(prefix, folder)?
            }
            Storage::Folder(root) => copy_tree(root, folder).map_err(failed)?,
            Storage::Image(_) | Storage::Names => {}
        }
        Ok(folder.into())
    }
}

/// Copies a file, or a folder's files, without their permissions.
pub fn copy_tree(from: &Path, to: &Path) -> std::io::Result<()> {
    // Listed first, since the copy may be made inside the original.
    let entries = walkdir::WalkDir::new(from)
        .follow_links(true)
        .into_iter()
        .collect::<Result<Vec<_>, _>>()?;
    for file in entries.iter().filter(|entry| entry.file_type().is_file()) {
        let inside = file.path().strip_prefix(from).ok().filter(|_| file.depth() > 0);
        let copy = inside.map_or(to.into(), |inside| to.join(inside));
        std::fs::create_dir_all(copy.parent().unwrap_or(to))?;
        std::io::copy(&mut std::fs::File::open(file.path())?, &mut std::fs::File::create(copy)?)?;
    }
    Ok(())
}

pub struct Reader {
    library: Arc<Library>,
    archive: Option<OpenArchive>,
}

fn opened<'a>(
    open: &'a mut Option<OpenArchive>,
    archive: &Archive,
    library: &Library,
) -> Result<&'a mut OpenArchive, FileError> {
    Ok(match open {
        Some(open) => open,
        closed => closed.insert(archive.open(&library.label)?),
    })
}

impl Reader {
    fn location(&self, class: &str) -> String {
        format!("{}.class in {}", class.replace('.', "/"), self.library.label)
    }

    /// `None` if the class has no bytes that can be had.
    pub fn bytes(&mut self, class: &str) -> Result<Option<Vec<u8>>, FileError> {
        let library = &*self.library;
        let bytes = match (&library.storage, library.classes.get(class)) {
            (Storage::Folder(root), Some(_)) => {
                let file = std::fs::File::open(root.join(class.replace('.', "/") + ".class"));
                file.and_then(|file| read_at_most(file, LARGEST_CLASS)).map(Some)
            }
            (Storage::Archive(archive, _), Some(&Locator::Entry(index))) => {
                opened(&mut self.archive, archive, library)?.read(index, LARGEST_CLASS).map(Some)
            }
            (Storage::Image(path), Some(Locator::Resource(resource))) => resource.read(path),
            _ => Ok(None),
        };
        bytes.map_err(|error| FileError::new(self.location(class), error))
    }

    /// The same as that of [`Reader::class`], without unpacking anything.
    pub fn checksum(&mut self, name: &str) -> Result<Option<(usize, u32)>, FileError> {
        let library = &*self.library;
        match (&library.storage, library.classes.get(name)) {
            (Storage::Archive(archive, _), Some(&Locator::Entry(index))) => {
                let checksum = opened(&mut self.archive, archive, library)?.checksum(index);
                checksum.map(Some).map_err(|error| FileError::new(self.location(name), error))
            }
            _ => Ok(self.class(name)?.checksum),
        }
    }

    pub fn class(&mut self, name: &str) -> Result<Arc<ClassInfo>, FileError> {
        if let Some(Locator::Declared(class)) = self.library.classes.get(name) {
            return Ok(class.clone());
        }
        let Some(bytes) = self.bytes(name)? else { return Ok(Arc::new(ClassInfo::plain(name))) };
        ClassInfo::parse(&bytes)
            .map(Arc::new)
            .ok_or_else(|| FileError::new(self.location(name), "it is not a valid class file"))
    }
}
