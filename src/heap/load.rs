//! Builds a [`Heap`] in one pass over the file: draft each chunk, index the addresses, resolve.

use super::class_table::ClassTable;
use super::draft::{Draft, Drafted, Drafter};
use super::index::AddressIndex;
use super::store::{Span, Store};
use super::symbols::Symbols;
use super::{Facts, Heap, implicit, roots, size};
use crate::graph::{Graph, PageWriter, Shape};
use crate::hprof::{Chunk, Damage, Flaw, ReadError, RootRecord, Scanner, Source};
use rayon::prelude::*;
use std::path::Path;

/// Nodes are 32-bit, and the top few values are kept as markers.
const MOST_OBJECTS: u64 = 4_000_000_000;
const LONGEST_VERSION: usize = 40;

/// How far the work on a dump has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Stage {
    /// Opening the file, and unpacking it if it cannot be read in place.
    Opening,
    /// Reading the file.
    Reading {
        /// Uncompressed bytes read so far.
        done: u64,
        /// Uncompressed bytes in all.
        total: u64,
    },
    /// Building the object graph.
    Linking,
}

/// Receives each [`Stage`] as it is reached.
pub type Progress<'a> = &'a (dyn Fn(Stage) + Sync);

impl Heap {
    /// Reads an HPROF file, plain or gzipped.
    ///
    /// A damaged file still opens if its header is intact; every report on it is marked partial.
    pub fn open(path: impl AsRef<Path>) -> Result<Heap, ReadError> {
        Heap::open_with_progress(path.as_ref(), &|_| {})
    }

    /// As [`Heap::open`], calling `progress` along the way.
    pub fn open_with_progress(path: &Path, progress: Progress) -> Result<Heap, ReadError> {
        progress(Stage::Opening);
        match load(Source::open(path)?, progress) {
            Err(ReadError::Gzip(_)) => load(Source::unpack(path)?, progress),
            loaded => loaded,
        }
    }

    /// Reads uncompressed HPROF from memory.
    pub fn from_bytes(hprof: Vec<u8>) -> Result<Heap, ReadError> {
        load(Source::from_bytes(hprof)?, &|_| {})
    }
}

/// Everything that the pass over the file gathers.
struct Scan {
    symbols: Symbols,
    table: ClassTable,
    drafts: Vec<Draft>,
    spans: Vec<Span>,
    roots: Vec<RootRecord>,
    damage: Option<Damage>,
    dumps: u32,
}

fn scan(source: &Source, progress: Progress) -> Result<Scan, ReadError> {
    let ids = source.header().ids;
    let (symbols, drafts, spans, roots, damage, dumps) = Default::default();
    let mut scan =
        Scan { symbols, table: ClassTable::new(ids), drafts, spans, roots, damage, dumps };
    let draft = |drafter: &mut Drafter, chunk: Chunk, table: &ClassTable| {
        let mut drafted = drafter.draft(chunk, ids, table);
        drafted.draft.census.compact();
        drafted
    };
    let mut too_early = Vec::new();
    let mut scanner = Scanner::new(source);
    while let Some(window) = scanner.next_window()? {
        window.records.iter().for_each(|record| scan.symbols.add(record, ids));
        let chunks = window.chunks.into_par_iter();
        let batch: Vec<Drafted> = chunks
            .map_init(Drafter::default, |drafter, chunk| draft(drafter, chunk, &scan.table))
            .collect();
        let mut classes = Vec::new();
        for mut drafted in batch {
            too_early.extend(drafted.missing_class.map(|_| scan.drafts.len()));
            drafted.damage.into_iter().for_each(|damage| damage.note(&mut scan.damage));
            classes.append(&mut drafted.classes);
            scan.roots.append(&mut drafted.roots);
            scan.drafts.push(drafted.draft);
            scan.spans.push(drafted.span);
        }
        scan.table.add(classes)?;
        progress(Stage::Reading { done: scanner.position(), total: source.len() });
    }
    let outcome = scanner.finish();
    scan.dumps = outcome.dumps;
    outcome.damage.into_iter().for_each(|damage| damage.note(&mut scan.damage));

    let again = too_early.par_iter().map_init(Drafter::default, |drafter, &index| {
        let Span { offset, loaded, end, .. } = scan.spans[index];
        let bytes = source.read_vec(offset, loaded)?;
        Ok(draft(drafter, Chunk { offset, bytes: &bytes, end }, &scan.table))
    });
    for (drafted, index) in again.collect::<Result<Vec<_>, ReadError>>()?.into_iter().zip(too_early)
    {
        (scan.drafts[index], scan.spans[index]) = (drafted.draft, drafted.span);
        // A class that was cut off with the end of the file is no separate damage.
        scan.damage = scan.damage.or(drafted.damage).or(drafted.missing_class);
    }
    Ok(scan)
}

fn load(source: Source, progress: Progress) -> Result<Heap, ReadError> {
    let Scan { mut symbols, table, mut drafts, mut spans, roots, mut damage, dumps } =
        scan(&source, progress)?;
    if dumps == 0 && damage.is_none() {
        if symbols.loaded.is_empty() || source.header().version.ends_with("1.0.1") {
            return Err(ReadError::NoHeap);
        }
        damage = Some(Flaw::HeapMissing.at(source.len()));
    }
    progress(Stage::Linking);
    let mut objects = 0;
    for (draft, span) in drafts.iter_mut().zip(&mut spans) {
        (draft.first, span.first) = (objects as u32, objects as u32);
        objects += u64::from(draft.objects);
    }
    if objects > MOST_OBJECTS {
        return Err(ReadError::TooLarge { what: "objects", limit: MOST_OBJECTS });
    }
    let index = AddressIndex::new(&drafts);
    let whole_file_flaws =
        [(index.has_duplicates, Flaw::DuplicateId), (roots.is_empty(), Flaw::NoRoots)];
    let flaw = whole_file_flaws.into_iter().find_map(|(found, flaw)| found.then_some(flaw));
    let damage = damage.or(flaw.map(|flaw| flaw.at(source.len())));

    let classes = table.finish(&mut symbols, &index);
    // Class objects come first, in no order of address.
    let descents: u64 = drafts.iter().map(|draft| u64::from(draft.census.descents)).sum();
    let in_traversal_order = descents.saturating_sub(classes.len() as u64) > objects / 50;
    let shapes: Vec<Shape> = classes
        .iter()
        .map(|class| Shape { slots: class.slots, type_node: class.object, ..Shape::default() })
        .collect();
    let pages = drafts
        .into_par_iter()
        .map_init(PageWriter::default, |writer, draft| draft.resolve(&index, &shapes, writer));
    let graph = Graph::new(pages.flatten_iter().collect(), shapes);

    let facts = Facts {
        header: source.header(),
        damage,
        dumps,
        in_traversal_order,
        java_version: None,
        follows_collection: false,
        is_big_endian: false,
    };
    let mut heap = Heap {
        graph,
        roots: Vec::new(),
        stacks: Vec::new(),
        facts,
        class_by_object: classes
            .iter()
            .filter_map(|class| Some((class.object?, class.id)))
            .collect(),
        classes,
        sizes: size::Sizes::default(),
        store: Store::new(source, spans),
    };
    heap.facts.is_big_endian = is_big_endian(&heap);
    heap.facts.java_version = java_version(&heap);
    roots::attach(&mut heap, &roots, &mut symbols, &index);
    implicit::complete(&mut heap);
    heap.sizes = size::Sizes::measure(&heap, &index);
    heap.check_reads()?;
    Ok(heap)
}

fn java_version(heap: &Heap) -> Option<String> {
    let class = heap
        .boot_class("java.lang.VersionProps")
        .or_else(|| heap.boot_class("sun.misc.Version"))?;
    let field = |name| heap.object(class.object?).static_field(name)?.text();
    field("java_version")
        .or_else(|| field("VERSION_STRING"))
        .filter(|text| text.len() <= LONGEST_VERSION)
}

fn is_big_endian(heap: &Heap) -> bool {
    let number = |class, field| heap.boot_class(class)?.static_number(field);
    let flag = number("jdk.internal.misc.UnsafeConstants", "BIG_ENDIAN")
        .or_else(|| number("jdk.internal.misc.Unsafe", "BE"));
    flag.is_some_and(|flag| flag != 0)
}
