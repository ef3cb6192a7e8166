//! Class files and JARs, made without a JDK.

use std::io::{Cursor, Write};
use std::path::Path;

pub type Files = Vec<(String, Vec<u8>)>;

/// A public class whose only member is `public static final String ORIGIN`, with its path.
pub fn class(name: &str, origin: &str) -> (String, Vec<u8>) {
    let internal = name.replace('.', "/");
    let mut bytes = vec![0xCA, 0xFE, 0xBA, 0xBE, 0, 0, 0, 52, 0, 10];
    for text in
        [&internal, "java/lang/Object", "ORIGIN", "Ljava/lang/String;", "ConstantValue", origin]
    {
        bytes.extend([&[1][..], &(text.len() as u16).to_be_bytes(), text.as_bytes()].concat());
    }
    bytes.extend([7, 0, 1, 7, 0, 2, 8, 0, 6]);
    // Flags, names, no interface; one field with one attribute; no method, no attribute.
    bytes.extend(
        [0x21u16, 7, 8, 0, 1, 0x19, 3, 4, 1, 5, 0, 2, 9, 0, 0]
            .into_iter()
            .flat_map(u16::to_be_bytes),
    );
    (internal + ".class", bytes)
}

pub fn manifest(attributes: &str) -> (String, Vec<u8>) {
    ("META-INF/MANIFEST.MF".into(), format!("Manifest-Version: 1.0\r\n{attributes}\r\n").into())
}

pub fn under(folder: &str, files: Files) -> Files {
    files.into_iter().map(|(path, bytes)| (format!("{folder}/{path}"), bytes)).collect()
}

pub fn zip(files: Files) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (path, bytes) in files {
        archive.start_file(path, zip::write::SimpleFileOptions::default()).unwrap();
        archive.write_all(&bytes).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

pub fn write(folder: &Path, files: Files) {
    for (path, bytes) in files {
        std::fs::create_dir_all(folder.join(&path).parent().unwrap()).unwrap();
        std::fs::write(folder.join(path), bytes).unwrap();
    }
}
