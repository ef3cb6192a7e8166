//! From the entries of a search path to libraries, as the JVM and Tomcat expand them.

use super::archive::Archive;
use super::{FileError, Library};
use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::FxHashSet;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

const CLASSES: &str = "WEB-INF/classes/";
const JARS: &str = "WEB-INF/lib/";

/// Opens the entries of search paths, and remembers those that the JVM would pass over.
pub struct Opener {
    /// The release for which multi-release JARs are read, if they are.
    pub release: Option<u32>,
    /// Entries that do not exist, or are neither a folder nor an archive.
    pub ignored: Vec<String>,
}

/// A path, with the folder whose listing it came from.
type Entry = (PathBuf, Option<Arc<str>>);

/// The files of a folder that `wanted` picks by name, in the file system's order.
fn listing(folder: &Path, wanted: impl Fn(&str) -> bool) -> Vec<Entry> {
    let listed_in: Arc<str> = folder.to_string_lossy().into();
    let entries =
        std::fs::read_dir(if folder.as_os_str().is_empty() { ".".as_ref() } else { folder });
    let names = entries.into_iter().flatten().flatten().map(|entry| entry.file_name());
    names
        .filter(|name| wanted(&name.to_string_lossy()))
        .map(|name| (folder.join(name), Some(listed_in.clone())))
        .collect()
}

pub fn is_webapp(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("war"))
        || path.join("WEB-INF").is_dir()
}

impl Opener {
    pub fn new(release: u32) -> Opener {
        Opener { release: Some(release), ignored: Vec::new() }
    }

    /// A class path, or a `URLClassLoader`'s: wildcards are expanded, and each JAR is followed by
    /// those that its manifest names.
    pub fn class_path(&mut self, entries: &[PathBuf]) -> Result<Vec<Library>, FileError> {
        let expand = |entry: &PathBuf| match entry
            .parent()
            .filter(|_| entry.ends_with("*") && !entry.exists())
        {
            Some(folder) => {
                listing(folder, |name| name.ends_with(".jar") || name.ends_with(".JAR"))
            }
            None => vec![(entry.clone(), None)],
        };
        self.with_manifests(entries.iter().flat_map(expand).collect())
    }

    /// Every archive in some extension folders.
    pub fn extensions(&mut self, folders: &[PathBuf]) -> Result<Vec<Library>, FileError> {
        let found = folders.iter().flat_map(|folder| listing(folder, |_| true)).collect();
        let ignored = self.ignored.len();
        let libraries = self.with_manifests(found);
        self.ignored.truncate(ignored);
        libraries
    }

    pub fn endorsed(&mut self, folders: &[PathBuf]) -> Result<Vec<Library>, FileError> {
        let is_archive = |name: &str| {
            [".jar", ".zip"].iter().any(|ending| name.to_lowercase().ends_with(ending))
        };
        let found = folders.iter().flat_map(|folder| listing(folder, is_archive)).collect_vec();
        Ok(self.open_all(&found, None)?.into_iter().flatten().collect())
    }

    /// A boot path, on which wildcards, manifests and versioned classes have no effect.
    pub fn boot_path(&mut self, entries: &[PathBuf]) -> Result<Vec<Library>, FileError> {
        let entries = entries.iter().map(|entry| (entry.clone(), None)).collect_vec();
        Ok(self.open_all(&entries, None)?.into_iter().flatten().collect())
    }

    /// A WAR or its exploded folder: `WEB-INF/classes`, then `WEB-INF/lib`. Tomcat follows no manifest.
    pub fn webapp(&mut self, path: &Path) -> Result<Vec<Library>, FileError> {
        let is_jar = |name: &str| name.ends_with(".jar");
        if path.is_dir() {
            let classes = Some((path.join(CLASSES.trim_end_matches('/')), None))
                .filter(|entry| entry.0.is_dir());
            let entries = classes
                .into_iter()
                .chain(listing(&path.join(JARS.trim_end_matches('/')), is_jar))
                .collect_vec();
            return Ok(self.open_all(&entries, self.release)?.into_iter().flatten().collect());
        }
        let label = path.to_string_lossy();
        let mut war = Archive::File(path.into()).open(&label)?;
        let is_library = |name: &str| {
            name.strip_prefix(JARS).is_some_and(|name| is_jar(name) && !name.contains('/'))
        };
        let jars = war
            .entries()
            .filter(|entry| is_library(entry.1))
            .map(|(index, name)| (index, name.to_owned()))
            .collect_vec();
        let listed_in: Arc<str> = format!("{label}!/WEB-INF/lib").into();
        let mut libraries = vec![war.folder(CLASSES)];
        for (index, name) in jars {
            libraries.push(Library {
                listed_in: Some(listed_in.clone()),
                ..war.nested(index, &name)?.into_jar(self.release)?
            });
        }
        Ok(libraries)
    }

    /// A file of a WAR or its exploded folder.
    pub fn webapp_file(path: &Path, name: &str) -> Result<Option<Vec<u8>>, FileError> {
        if path.is_dir() {
            return Ok(std::fs::read(path.join(name)).ok());
        }
        Archive::File(path.into()).open(&path.to_string_lossy())?.text(name)
    }

    fn with_manifests(&mut self, entries: Vec<Entry>) -> Result<Vec<Library>, FileError> {
        let opened = self.open_all(&entries, self.release)?;
        let mut waiting = entries.into_iter().zip(opened).rev().collect_vec();
        let (mut libraries, mut seen) = (Vec::new(), FxHashSet::default());
        while let Some(((path, listed_in), library)) = waiting.pop() {
            let Some(library) =
                library.filter(|_| seen.insert(path.canonicalize().unwrap_or(path.clone())))
            else {
                continue;
            };
            let named = library.manifest.class_path.iter().filter_map(|url| resolve(&path, url));
            let unseen =
                |named: &PathBuf| named.canonicalize().is_ok_and(|named| !seen.contains(&named));
            let named = named.filter(unseen).map(|named| (named, listed_in.clone())).collect_vec();
            let opened = self.open_all(&named, self.release)?;
            waiting.extend(named.into_iter().zip(opened).rev());
            libraries.push(library);
        }
        Ok(libraries)
    }

    fn open_all(
        &mut self,
        entries: &[Entry],
        release: Option<u32>,
    ) -> Result<Vec<Option<Library>>, FileError> {
        let open = |(path, listed_in): &Entry| {
            Ok(open(path, release)?
                .map(|library| Library { listed_in: listed_in.clone(), ..library }))
        };
        let opened: Vec<Result<_, FileError>> = entries.par_iter().map(open).collect();
        let opened: Vec<Option<Library>> = opened.into_iter().try_collect()?;
        let ignored = entries.iter().zip(&opened).filter(|(_, library)| library.is_none());
        self.ignored.extend(ignored.map(|(entry, _)| entry.0.to_string_lossy().into_owned()));
        Ok(opened)
    }
}

/// `None` if there is nothing there that is meant to hold classes.
fn open(path: &Path, release: Option<u32>) -> Result<Option<Library>, FileError> {
    let label = path.to_string_lossy().into_owned();
    if path.is_dir() {
        return Library::folder(path, label).map(Some);
    }
    let is_named_as_archive = path.extension().is_some_and(|ending| {
        ["jar", "zip", "war"].iter().any(|known| ending.eq_ignore_ascii_case(known))
    });
    match path.is_file().then(|| Archive::File(path.into()).open(&label)) {
        Some(Ok(archive)) => archive.into_jar(release).map(Some),
        Some(Err(error)) if is_named_as_archive => Err(error),
        _ => Ok(None),
    }
}

/// A manifest's URL as a path. It names a folder only if it ends in a slash.
fn resolve(jar: &Path, url: &str) -> Option<PathBuf> {
    let decoded = percent_encoding::percent_decode_str(url.strip_prefix("file:").unwrap_or(url))
        .decode_utf8()
        .ok()?;
    // The JVM resolves a link before it looks beside the JAR.
    let jar = if jar.is_symlink() { jar.canonicalize().ok()? } else { jar.into() };
    let mut path = PathBuf::new();
    for part in jar.parent()?.join(&*decoded).components() {
        match (part, path.components().next_back()) {
            (Component::CurDir, _) => {}
            (Component::ParentDir, Some(Component::Normal(_))) if !path.is_symlink() => {
                _ = path.pop()
            }
            _ => path.push(part),
        }
    }
    let path = if path.as_os_str().is_empty() { ".".into() } else { path };
    (path.is_dir() == (url.ends_with('/') || matches!(url, "." | ".."))).then_some(path)
}
