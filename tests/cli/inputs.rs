//! Dumps as people bring them, and files that are no dumps.

use crate::support::{command, finish, leakpin};
use crate::{CLASS_VALUE, CLEAN, inflated, scratch};
use std::io::{Cursor, Write};

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn zstd(bytes: &[u8]) -> Vec<u8> {
    ruzstd::encoding::compress_to_vec(bytes, ruzstd::encoding::CompressionLevel::Fastest)
}

fn tar(files: &[&[u8]]) -> Vec<u8> {
    let mut archive = tar::Builder::new(Vec::new());
    for (number, bytes) in files.iter().enumerate() {
        let mut header = tar::Header::new_gnu();
        header.set_size(bytes.len() as u64);
        archive.append_data(&mut header, format!("dumps/{number}"), *bytes).unwrap();
    }
    archive.into_inner().unwrap()
}

fn zip(files: &[&[u8]]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (number, bytes) in files.iter().enumerate() {
        let options = zip::write::SimpleFileOptions::default().compression_level(Some(1));
        archive.start_file(format!("dumps/{number}"), options).unwrap();
        archive.write_all(bytes).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

#[test]
fn a_packed_dump_gives_the_same_report_from_a_file_and_from_a_pipe() {
    let (hprof, log) = (inflated(CLASS_VALUE), &b"GC(3) Pause Full\n"[..]);
    let expected = leakpin(&["leaks", CLASS_VALUE]).stdout;
    let skippable = b"\x50\x2a\x4d\x18\x04\0\0\0size".to_vec();
    let forms = [
        ("plain", hprof.clone()),
        ("zstd", zstd(&hprof)),
        (
            "pzstd",
            [skippable.clone(), zstd(&hprof[..999]), skippable, zstd(&hprof[999..])].concat(),
        ),
        ("zip", zip(&[log, &zip(&[log]), &hprof])),
        ("gzip in zip", zip(&[&gzip(&hprof)])),
        ("tar", tar(&[&gzip(log)[..12], &hprof, &gzip(log)[..12]])),
        ("tar.gz", gzip(&tar(&[&gzip(log), &gzip(&hprof)]))),
    ];
    for (form, bytes) in forms {
        let (_folder, file) = scratch("tas de données (1).txt", &bytes);
        assert_eq!(leakpin(&["leaks", &file]).stdout, expected, "{form}");
        assert_eq!(
            finish(command().args(["leaks", "-"]).write_stdin(&bytes[..])).stdout,
            expected,
            "{form}"
        );
        let (_folder, cut) = scratch("cut", &bytes[..bytes.len() * 3 / 4]);
        assert!(leakpin(&["leaks", &cut]).code >= 2, "{form}");
    }
}

#[test]
fn of_several_dumps_in_a_file_the_user_picks_one() {
    let (clean, leaking) = (inflated(CLEAN), inflated(CLASS_VALUE));
    for bytes in [
        [&clean[..], &leaking].concat(),
        tar(&[&clean, &leaking]),
        gzip(&[&clean[..], &leaking].concat()),
    ] {
        let (_folder, file) = scratch("dumps", bytes);
        let first = leakpin(&["leaks", &file]).stdout;
        assert!(
            first.starts_with("No class loader has leaked") && first.contains("holds 2 dumps"),
            "{first}"
        );
        for (picked, code) in [
            (&["--dump-number", "1"][..], 0),
            (&["--dump-number", "2"], 1),
            (&["--dump-number", "3"], 2),
        ] {
            assert_eq!(
                leakpin(&[&["leaks", &file, "--check"], picked].concat()).code,
                code,
                "{picked:?}"
            );
        }
        assert_eq!(leakpin(&["diff", &file, &file, "--new-number", "2", "--check"]).code, 1);
    }
}

#[test]
fn a_file_of_another_kind_is_named_for_what_it_is() {
    let core = [&b"\x7fELF\x02\x01\x01"[..], &[0; 9], &[4, 0]].concat();
    let nested = (0..5).fold(inflated(CLEAN)[..100].to_vec(), |inner, _| gzip(&inner));
    let files: [(&[u8], &str); 10] = [
        (
            &[&b"\x1b[2J"[..], &tar(&[b""])[4..148], b"checksum", &tar(&[b""])[156..]].concat(),
            "cannot be unpacked",
        ),
        (b"\0\x12portable heap dump\0\0\0\x06", "OpenJ9"),
        (&core, "jhsdb jmap"),
        (b"FLR\0\0\x02\0\x01", "JFR recording"),
        (&gzip(b"FLR\0\0\x02\0\x01"), "JFR recording"),
        (b"4242:\n2027-01-02 10:00:00\nFull thread dump OpenJDK 64-Bit Server VM", "thread dump"),
        (b" num     #instances         #bytes  class name", "histogram"),
        (&zip(&[b"Manifest-Version: 1.0\n"]), "JAR"),
        (b"\xff\xfeJ\0A\0V\0A\0", "PowerShell"),
        (&nested, "4 layers"),
    ];
    for (bytes, name) in files {
        let (_folder, file) = scratch("heap.hprof", bytes);
        let run = leakpin(&["summary", &file]);
        assert!(run.code == 2 && run.stderr.contains(name), "{}", run.stderr);
        assert!(
            run.stderr.contains("GC.heap_dump")
                || ["4 layers", "cannot be unpacked"].contains(&name)
        );
        assert!(!run.stderr.contains('\x1b'));
    }
}

#[test]
fn nothing_is_written_beside_a_dump() {
    let (folder, file) = scratch("heap.tar.gz", gzip(&tar(&[&inflated(CLEAN)])));
    let modified = || folder.path().metadata().unwrap().modified().unwrap();
    let before = modified();
    assert_eq!(finish(command().args(["summary", &file]).current_dir(&folder)).code, 0);
    assert_eq!(modified(), before);
}
