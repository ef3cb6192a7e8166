use super::builder::{Body, ClassDef, HeapBuilder, Id};
use super::{ClassId, Heap};
use crate::graph::Node;
use crate::hprof::{Address, BasicType, Flaw, IdSize, ReadError};
use flate2::{Compression, GzBuilder};
use itertools::Itertools;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use std::io::Write;

/// A class `Link { next, int weight, other }`, then one object for each pair of targets.
fn linked(targets: &[(usize, usize)]) -> (HeapBuilder, Vec<Id>) {
    let mut heap = HeapBuilder::default();
    let fields =
        [("next", BasicType::Object), ("weight", BasicType::Int), ("other", BasicType::Object)];
    let fields = fields.map(|(name, ty)| (name.into(), ty)).into();
    let class = heap.add(Body::Class(Box::new(ClassDef {
        name: "Link".into(),
        fields,
        ..ClassDef::default()
    })));
    let objects = (0..targets.len())
        .map(|index| heap.instance(class, &[("weight", (-(index as i32)).into())]))
        .collect_vec();
    for (&object, &(next, other)) in objects.iter().zip(targets) {
        heap.set(object, "next", objects.get(next).copied());
        heap.set(object, "other", objects.get(other).copied());
    }
    (heap, objects)
}

fn ring(len: usize) -> HeapBuilder {
    linked(&(0..len).map(|index| ((index + 1) % len, index * 7 % len)).collect_vec()).0
}

/// Each object's address and those of its targets.
fn edges(heap: &Heap) -> Vec<(Address, Vec<Option<Address>>)> {
    let address = |node| heap.object(node).address();
    let of =
        |node| (address(node), heap.graph.entry(node).slots().map(|to| to.map(address)).collect());
    (0..heap.graph.len() as u32).map(Node).map(of).collect()
}

fn open(bytes: &[u8]) -> Result<Heap, ReadError> {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(bytes).unwrap();
    Heap::open(file.path())
}

fn flaw(hprof: Vec<u8>) -> Option<Flaw> {
    Heap::from_bytes(hprof).unwrap().facts.damage.map(|damage| damage.flaw)
}

/// The offset and body length of each heap segment.
fn segments(hprof: &[u8]) -> Vec<(usize, usize)> {
    let len = |at: usize| u32::from_be_bytes(hprof[at + 5..at + 9].try_into().unwrap()) as usize;
    let records = std::iter::successors(Some(31), |&at| {
        Some(at + 9 + len(at)).filter(|&next| next < hprof.len())
    });
    records.filter(|&at| hprof[at] == 0x1C).map(|at| (at, len(at))).collect()
}

/// The same dump with its heap in one record, as JDK 8 writes it.
fn in_one_segment(hprof: &[u8], tag: u8, declared: Option<u32>) -> Vec<u8> {
    let segments = segments(hprof);
    let heap =
        segments.iter().flat_map(|&(at, len)| &hprof[at + 9..][..len]).copied().collect_vec();
    let len = declared.unwrap_or(heap.len() as u32).to_be_bytes();
    let end: &[u8] =
        if tag == 0x1C && declared.is_none() { &hprof[hprof.len() - 9..] } else { &[] };
    [&hprof[..segments[0].0], &[tag, 0, 0, 0, 0], &len, &heap, end].concat()
}

fn jvm_gzip(bytes: &[u8], level: Compression) -> Vec<u8> {
    let member = |(index, block): (usize, &[u8])| {
        let builder = if index == 0 {
            GzBuilder::new().comment("HPROF BLOCKSIZE=65536")
        } else {
            GzBuilder::new()
        };
        let mut encoder = builder.write(Vec::new(), level);
        encoder.write_all(block).unwrap();
        encoder.finish().unwrap()
    };
    bytes.chunks(65536).enumerate().flat_map(member).collect()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_ids_in_any_order_give_the_same_graph(
        targets in prop::collection::vec((0..400usize, 0..400usize), 1..300),
        order in Just((1..=301u64).collect_vec()).prop_shuffle(),
        (ids, stride) in prop::sample::select(vec![
            (IdSize::Four, 1), (IdSize::Four, 24), (IdSize::Eight, 8), (IdSize::Eight, 4096),
            (IdSize::Eight, 1 << 40), (IdSize::Eight, u64::MAX / 302),
        ]),
    ) {
        let (built, objects) = linked(&targets);
        let addresses = order.iter().map(|slot| Address(slot * stride)).collect_vec();
        let heap = Heap::from_bytes(built.to_hprof_at(ids, &addresses)).unwrap();
        let at = |index: usize| objects.get(index).map(|id| addresses[id.0 as usize]);
        let expected = targets.iter().enumerate().map(|(index, &(next, other))| (at(index).unwrap(), vec![at(next), at(other)]));
        prop_assert_eq!(&edges(&heap)[1..], expected.collect_vec());
        prop_assert_eq!(heap.object(Node(targets.len() as u32)).number("Link", "weight"), Some(1 - targets.len() as i64));
        prop_assert_eq!(heap.facts.damage, None);
    }
}

#[test]
fn ids_too_scattered_to_be_addresses_are_still_found() {
    let built = ring(12_000);
    let addresses = (1..=12_001).map(|number| Address((number << 32) + 1)).collect_vec();
    let heap = Heap::from_bytes(built.to_hprof_at(IdSize::Eight, &addresses)).unwrap();
    assert_eq!(heap.object(Node(12_000)).get("Link", "next").unwrap().address(), addresses[1]);
}

#[test]
fn one_huge_segment_reads_as_many_small_ones_do() {
    let hprof = ring(70_000).to_hprof();
    assert!(segments(&hprof).len() > 4);
    let expected = edges(&Heap::from_bytes(hprof.clone()).unwrap());
    for tag in [0x1C, 0x0C] {
        let heap = Heap::from_bytes(in_one_segment(&hprof, tag, None)).unwrap();
        assert_eq!(heap.facts.damage, None);
        assert!(edges(&heap) == expected);
    }
}

#[test]
fn a_segment_whose_length_was_never_filled_in_is_read_and_marked() {
    let heap = Heap::from_bytes(in_one_segment(&ring(100).to_hprof(), 0x1C, Some(0))).unwrap();
    assert_eq!((heap.graph.len(), heap.facts.damage.unwrap().flaw), (101, Flaw::Truncated));
}

#[test]
fn arrays_larger_than_the_read_window_are_read_or_skipped() {
    let (mut built, objects) = linked(&[(0, 0)]);
    built.add(Body::Bytes(vec![7; 20 << 20].into()));
    let class =
        built.add(Body::Class(Box::new(ClassDef { name: "Link[]".into(), ..ClassDef::default() })));
    built.add(Body::Array { class, elements: vec![objects[0]; 3 << 20] });
    let heap = Heap::from_bytes(built.to_hprof()).unwrap();
    let [link, bytes, array] = [2, 3, 4].map(|node| heap.graph.entry(Node(node)));
    assert_eq!((ClassId(bytes.tag).element_type(), bytes.len), (Some(BasicType::Byte), 20 << 20));
    assert_eq!(array.slots().filter(|&to| to == Some(link.node)).count(), 3 << 20);
    assert_eq!(heap.facts.damage, None);
}

#[test]
fn a_reference_to_an_object_that_is_not_in_the_dump_is_null() {
    let (built, _) = linked(&[(1, 0), (2, 2)]);
    let addresses = built.addresses();
    let mut hprof = built.to_hprof();
    let definition = [&[0x21][..], &addresses[2].0.to_be_bytes()].concat();
    let at = memchr::memmem::find(&hprof, &definition).unwrap();
    hprof[at + 3] = 0x55;
    let heap = Heap::from_bytes(hprof).unwrap();
    assert_eq!(edges(&heap)[1].1, [None, Some(addresses[1])]);
    assert_eq!(heap.facts.damage, None);
}

#[test]
fn a_cut_at_any_byte_is_an_error_or_is_marked() {
    let hprof = ring(5).to_hprof();
    for len in 0..hprof.len() {
        let heap = Heap::from_bytes(hprof[..len].to_vec());
        assert!(heap.map_or(true, |heap| heap.facts.damage.is_some()), "cut at {len}");
    }
}

#[test]
fn broken_structure_is_named() {
    let (built, _) = linked(&[(1, 0), (0, 1)]);
    let hprof = built.to_hprof();
    let mut unknown = hprof.clone();
    unknown[segments(&hprof)[0].0 + 9] = 0x77;
    assert_eq!(flaw(unknown), Some(Flaw::UnknownTag(0x77)));
    assert_eq!(
        flaw(built.to_hprof_at(IdSize::Eight, &[8, 16, 16].map(Address))),
        Some(Flaw::DuplicateId)
    );

    let mut cycle = hprof.clone();
    let class = segments(&hprof)[0].0 + 10;
    cycle.copy_within(class..class + 8, class + 12);
    assert_eq!(flaw(cycle), Some(Flaw::SuperclassCycle));
}

#[test]
fn every_form_of_gzip_reads_as_the_plain_file_does() {
    let mut built = ring(9_000);
    // Stored uncompressed, this looks like the end of one member and the start of the next.
    built.add(Body::Bytes([1, 0, 0, 0, 0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 3].into()));
    let hprof = built.to_hprof();
    let mut single = GzBuilder::new().filename("heap.hprof").write(Vec::new(), Compression::fast());
    single.write_all(&hprof).unwrap();
    let expected = edges(&open(&hprof).unwrap());
    for file in [
        single.finish().unwrap(),
        jvm_gzip(&hprof, Compression::fast()),
        jvm_gzip(&hprof, Compression::none()),
    ] {
        let heap = open(&file).unwrap();
        assert_eq!(heap.facts.damage, None);
        assert!(edges(&heap) == expected);
    }
}

#[test]
fn gzip_that_is_cut_or_corrupt_gives_what_came_before() {
    let whole = jvm_gzip(&ring(9_000).to_hprof(), Compression::fast());
    let mut corrupt = whole.clone();
    corrupt[whole.len() * 3 / 4] ^= 0xff;
    for file in [&whole[..whole.len() * 3 / 4], &corrupt] {
        let heap = open(file).unwrap();
        assert!(heap.facts.damage.is_some());
        assert!((4_000..9_000).contains(&heap.graph.len()), "{} objects", heap.graph.len());
    }
}

#[test]
fn only_the_first_of_several_dumps_in_a_file_is_read() {
    let hprof = ring(10).to_hprof();
    let heap = Heap::from_bytes([&hprof, &hprof[segments(&hprof)[0].0..]].concat()).unwrap();
    assert_eq!((heap.graph.len(), heap.facts.dumps, heap.facts.damage), (11, 2, None));
}

#[test]
fn class_names_round_trip_through_their_internal_form() {
    use super::class::{internal_name, java_name};
    for (internal, java) in
        [("a/B$C", "a.B$C"), ("[[I", "int[][]"), ("[La/I;", "a.I[]"), ("I", "I"), ("a/𝒳", "a.𝒳")]
    {
        assert_eq!((java_name(internal), internal_name(java)), (java.into(), internal.into()));
    }
}
