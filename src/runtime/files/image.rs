//! `lib/modules`, the image in which JDK 9 and later keep their classes.
//!
//! After a header of seven numbers come two tables with an item per resource, then the resources'
//! attributes, then strings, then their contents. Numbers are in the machine's byte order.

use super::{FileError, LARGEST_CLASS, Library, Locator, Storage, class_name, read_at_most};
use flate2::read::ZlibDecoder;
use positioned_io::ReadAt;
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;
use std::ffi::CStr;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;

const MAGIC: u32 = 0xCAFE_DADA;
const HEADER_LEN: usize = 28;
const COMPRESSION_HEADER_LEN: usize = 29;

pub struct Resource {
    offset: u64,
    len: u64,
    is_compressed: bool,
}

impl Resource {
    /// `None` if jlink packed it in some other way than with zip.
    pub fn read(&self, image: &Path) -> io::Result<Option<Vec<u8>>> {
        let mut bytes = vec![0; self.len.min(LARGEST_CLASS) as usize];
        File::open(image)?.read_exact_at(self.offset, &mut bytes)?;
        if !self.is_compressed {
            return Ok(Some(bytes));
        }
        let inflated = bytes
            .get(COMPRESSION_HEADER_LEN..)
            .and_then(|body| read_at_most(ZlibDecoder::new(body), LARGEST_CLASS).ok());
        Ok(inflated.filter(|bytes| bytes.starts_with(&[0xCA, 0xFE, 0xBA, 0xBE])))
    }
}

/// Each module's name and classes.
pub fn open_image(path: &Path) -> Result<Vec<(String, Library)>, FileError> {
    let index = read_index(path).map_err(|error| FileError::new(path.display(), error))?;
    let modules = parse_index(&index)
        .ok_or_else(|| FileError::new(path.display(), "it is not a JDK's module image"))?;
    let path: Arc<Path> = path.into();
    let library = |(name, classes): (&str, _)| {
        (name.into(), Library::new(format!("jrt:/{name}"), Storage::Image(path.clone()), classes))
    };
    Ok(modules.into_iter().map(library).collect())
}

fn number(bytes: &[u8], position: usize) -> Option<usize> {
    Some(u32::from_ne_bytes(*bytes.get(4 * position..)?.first_chunk()?) as usize)
}

/// Where the offset table, the attributes and the strings start, and where the strings end.
fn sections(header: &[u8]) -> Option<[usize; 4]> {
    let (table, attributes, strings) =
        (4 * number(header, 4)?, number(header, 5)?, number(header, 6)?);
    let tables_end = HEADER_LEN + 2 * table;
    (number(header, 0)? == MAGIC as usize).then_some([
        HEADER_LEN + table,
        tables_end,
        tables_end + attributes,
        tables_end + attributes + strings,
    ])
}

fn read_index(path: &Path) -> io::Result<Vec<u8>> {
    let (file, mut index) = (File::open(path)?, Vec::new());
    (&file).take(HEADER_LEN as u64).read_to_end(&mut index)?;
    let end = sections(&index).map_or(HEADER_LEN, |sections| sections[3]);
    file.take((end - HEADER_LEN) as u64).read_to_end(&mut index)?;
    Ok(index)
}

fn parse_index(index: &[u8]) -> Option<BTreeMap<&str, FxHashMap<Arc<str>, Locator>>> {
    let [offsets, attributes, strings, end] = sections(index)?;
    let string = |offset: u64| {
        CStr::from_bytes_until_nul(index.get(strings..end)?.get(offset as usize..)?)
            .ok()?
            .to_str()
            .ok()
    };
    let mut modules: BTreeMap<_, FxHashMap<_, _>> = BTreeMap::new();
    for position in offsets / 4..attributes / 4 {
        // Each attribute is a byte with its kind and length, then a big-endian value.
        let mut values = [0u64; 8];
        let mut rest = index.get(attributes + number(index, position)?..)?;
        while let Some(&head) = rest.split_off_first().filter(|&&head| head >> 3 != 0) {
            let value = rest
                .split_off(..usize::from(head & 7) + 1)?
                .iter()
                .fold(0, |value, &byte| value << 8 | u64::from(byte));
            if let Some(known) = values.get_mut(usize::from(head >> 3)) {
                *known = value;
            }
        }
        let [_, module, folder, base, extension, offset, compressed, len] = values;
        let (module, folder) = (string(module)?, string(folder)?);
        let path = format!(
            "{folder}{}{}.{}",
            if folder.is_empty() { "" } else { "/" },
            string(base)?,
            string(extension)?
        );
        if let Some(name) = class_name(&path).filter(|_| !matches!(module, "modules" | "packages"))
        {
            let is_compressed = compressed != 0;
            let resource = Resource {
                offset: offset.checked_add(end as u64)?,
                len: if is_compressed { compressed } else { len },
                is_compressed,
            };
            modules.entry(module).or_default().insert(name, Locator::Resource(resource));
        }
    }
    Some(modules)
}
