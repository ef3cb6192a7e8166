//! Builds a [`Heap`] in one pass over the file: draft each chunk, index the addresses, resolve.

use super::class_table::ClassTable;
use super::draft::{Drafted, Drafter};
use super::index::AddressIndex;
use super::memory::{Budget, LEAKS_PER_OBJECT, with_later};
use super::pass::{Pass, Progress, Stage};
use super::store::{Span, Store, bookmark_spacing};
use super::{Facts, Heap, implicit, roots, size};
use crate::graph::Graph;
use crate::hprof::{Chunk, Flaw, ReadError, Source};
use rayon::prelude::*;

/// Nodes are 32-bit, and the top few values are kept as markers.
const MOST_OBJECTS: u64 = 4_000_000_000;
const LONGEST_VERSION: usize = 40;
/// About what these take from the end of the pass until the analysis has its views of them.
const BYTES_PER_CLASS: usize = 400;
const BYTES_PER_FRAME: usize = 40;
const BYTES_PER_ROOT: usize = 60;
const INDEX_PER_OBJECT: usize = 2;

/// Drafts every chunk, and again those that came before their classes.
fn draft_all(source: &Source, progress: Progress) -> Result<(Pass, Vec<Drafted>), ReadError> {
    let (mut all, mut objects, mut bytes) = (Vec::<Drafted>::new(), 0, 0);
    let draft = |drafter: &mut Drafter, chunk: Chunk, table: &ClassTable| {
        drafter.draft(chunk, table, Span::new(chunk, bookmark_spacing(source)))
    };
    let pass = Pass::run(source, progress, draft, |drafted: Drafted| {
        objects += u64::from(drafted.draft.objects);
        bytes += drafted.draft.bytes();
        if objects > MOST_OBJECTS {
            return Err(ReadError::TooLarge { what: "objects", limit: MOST_OBJECTS });
        }
        all.push(drafted);
        Ok(())
    });
    // The rest of the file is taken to be like what has been read.
    let scale = all.last().map_or(1.0, |last| source.len() as f64 / last.span.end as f64);
    let later = bytes as f64 * (scale - 1.0)
        + (objects as f64 * scale) * (INDEX_PER_OBJECT + LEAKS_PER_OBJECT) as f64;
    let mut pass = pass.map_err(|error| with_later(error, later as usize))?;
    let too_early = all.par_iter_mut().filter(|drafted| drafted.missing_class.is_some());
    let again = too_early.map_init(Drafter::default, |drafter, drafted| {
        let Span { offset, loaded, end, .. } = drafted.span;
        let bytes = source.read_vec(offset, loaded)?;
        let notes;
        (*drafted, notes) = draft(drafter, Chunk { offset, bytes: &bytes, end }, &pass.table);
        Ok(notes.damage.or(drafted.missing_class.clone()))
    });
    let late = again.collect::<Result<Vec<_>, ReadError>>()?;
    // A class that was cut off with the end of the file is no separate damage.
    pass.damage = pass.damage.or(late.into_iter().flatten().next());
    Ok((pass, all))
}

pub fn load(source: Source, progress: Progress) -> Result<Heap, ReadError> {
    let (Pass { symbols, table, roots, damage, dumps }, all) = draft_all(&source, progress)?;
    let (mut drafts, mut spans): (Vec<_>, Vec<_>) =
        all.into_iter().map(|drafted| (drafted.draft, drafted.span)).unzip();
    progress(Stage::Linking);
    let mut objects = 0;
    for (draft, span) in drafts.iter_mut().zip(&mut spans) {
        (draft.first, span.first, span.objects) = (objects as u32, objects as u32, draft.objects);
        objects += u64::from(draft.objects);
    }
    let naming = table.len() * BYTES_PER_CLASS
        + symbols.frames.len() * BYTES_PER_FRAME
        + roots.len() * BYTES_PER_ROOT;
    // Pages take the place of drafts, but not always their very memory.
    let besides = naming + drafts.iter().map(|draft| draft.bytes() as usize).sum::<usize>() / 5;
    let index = AddressIndex::new(&drafts, |bytes| Budget::default().check(bytes + besides));
    let index = index.map_err(|error| with_later(error, objects as usize * LEAKS_PER_OBJECT))?;
    let damage = damage.or(index.has_duplicates.then(|| Flaw::DuplicateId.at(source.len())));
    let shapes = table.shapes(|address| index.get(address));
    let descents: u64 = drafts.iter().map(|draft| u64::from(draft.survey.descents)).sum();
    // Class objects come first, in no order of address.
    let in_traversal_order = descents.saturating_sub(shapes.len() as u64) > objects / 50;
    let name_classes = || {
        let classes = table.finish(&symbols, |address| index.get(address));
        let by_object =
            classes.iter().filter_map(|class| Some((class.object?, class.id))).collect();
        (size::Sizes::new(&classes, source.header().ids, index.all_bits), by_object, classes)
    };
    let resolve = || {
        drafts
            .into_par_iter()
            .with_max_len(1)
            .flat_map_iter(|draft| draft.resolve(&index, &shapes))
            .collect()
    };
    let ((sizes, class_by_object, classes), pages) = rayon::join(name_classes, resolve);
    let graph = Graph::new(pages, shapes);
    let facts = Facts {
        header: source.header(),
        damage,
        dumps,
        in_traversal_order,
        java_version: None,
        follows_collection: false,
        is_redacted: false,
        is_big_endian: false,
    };
    let mut heap = Heap {
        graph,
        roots: Vec::new(),
        stacks: Vec::new(),
        facts,
        class_by_object,
        sizes,
        classes,
        store: Store::new(source, spans),
    };
    heap.facts.is_big_endian = is_big_endian(&heap);
    let version = java_version(&heap);
    heap.facts.is_redacted =
        version.as_ref().is_some_and(|text| !text.starts_with(|c: char| c.is_ascii_digit()));
    heap.facts.java_version = version.filter(|_| !heap.facts.is_redacted);
    if heap.boot_class("java.lang.Integer").and_then(|class| class.static_number("MAX_VALUE"))
        == Some(0)
    {
        heap.facts.damage.get_or_insert(Flaw::Zeroed.at(0));
    }
    roots::attach(&mut heap, &roots, &symbols, &index);
    implicit::complete(&mut heap);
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
