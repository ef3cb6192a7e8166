//! Finds an object's number from its address, with a bit per possible address and no hash entry
//! per object. Only the regions of the address space that hold objects get bits.

use super::draft::Draft;
use super::size::WIDEST_ALIGNMENT;
use crate::graph::{Node, zeros};
use crate::hprof::{Address, ReadError};
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, Ordering::Relaxed};

/// A word of the index covers 64 aligned addresses, and must fit in a region.
const REGION_SHIFT: u32 = 18;

/// What the index needs to know in advance about a chunk's addresses.
#[derive(Default)]
pub struct Survey {
    all_bits: u64,
    regions: Vec<u64>,
    /// How often an address was lower than the one before it.
    pub descents: u32,
}

impl Survey {
    #[inline(always)]
    pub fn count(&mut self, previous: Address, address: Address) {
        self.all_bits |= address.0;
        self.descents += u32::from(address < previous);
        if self.regions.last() != Some(&(address.0 >> REGION_SHIFT)) {
            self.regions.push(address.0 >> REGION_SHIFT);
        }
    }

    pub fn compact(&mut self) {
        self.regions.sort_unstable();
        self.regions.dedup();
        self.regions.shrink_to_fit();
    }
}

pub struct AddressIndex {
    /// The OR of all addresses.
    pub all_bits: u64,
    alignment_shift: u32,
    lookup: Lookup,
    pub has_duplicates: bool,
}

enum Lookup {
    Bits(Bits),
    /// For ids so scattered that they cannot be addresses.
    Sorted(Vec<(Address, u32)>),
}

struct Bits {
    regions: Regions,
    words: Vec<Word>,
    /// Numbers of the objects in words whose objects are not consecutive in the file.
    scattered: Vec<AtomicU32>,
}

/// The first word of each region.
struct Regions {
    lowest: u64,
    /// From the lowest region on, as far as that is worth a table.
    near: Vec<usize>,
    far: FxHashMap<u64, usize>,
}

impl Regions {
    /// A heap of up to 256 GiB in one piece needs no hashing.
    const MOST_NEAR: u64 = 1 << 20;

    fn new(mut far: FxHashMap<u64, usize>) -> Regions {
        let (lowest, mut near) = (far.keys().copied().min().unwrap_or(0), Vec::new());
        for (region, word) in far.extract_if(|region, _| region - lowest < Regions::MOST_NEAR) {
            let place = (region - lowest) as usize;
            near.resize(near.len().max(place + 1), 0);
            near[place] = word;
        }
        Regions { lowest, near, far }
    }

    #[inline(always)]
    fn first_word(&self, region: u64) -> usize {
        let place = usize::try_from(region.wrapping_sub(self.lowest)).unwrap_or(usize::MAX);
        match self.near.get(place) {
            Some(&word) => word,
            None => self.far.get(&region).copied().unwrap_or(0),
        }
    }
}

#[derive(Default)]
struct Word {
    present: AtomicU64,
    /// The number of the word's lowest object, or else the word's place in `scattered`.
    first: AtomicU32,
    is_scattered: AtomicBool,
}

impl AddressIndex {
    /// Fails if `has_room` does, which is told the bytes that the index will take.
    pub fn new(
        drafts: &[Draft],
        has_room: impl Fn(usize) -> Result<(), ReadError>,
    ) -> Result<AddressIndex, ReadError> {
        let all_bits = drafts.iter().fold(0, |bits, draft| bits | draft.survey.all_bits);
        let shift = all_bits.trailing_zeros().min(WIDEST_ALIGNMENT.ilog2());
        let words_per_region = 1 << (REGION_SHIFT - shift - 6);
        let mut regions = FxHashMap::default();
        for &region in drafts.iter().flat_map(|draft| &draft.survey.regions) {
            let next = (regions.len() + 1) * words_per_region;
            regions.entry(region).or_insert(next);
        }
        let objects: usize = drafts.iter().map(|draft| draft.objects as usize).sum();
        let word_count = (regions.len() + 1) * words_per_region;
        let (lookup, distinct) = if word_count <= 2 * objects + (1 << 22) {
            // An object that is out of order puts a whole word's objects in `scattered`.
            let descents: usize = drafts.iter().map(|draft| draft.survey.descents as usize).sum();
            has_room(
                word_count * size_of::<Word>() + objects.min(32 * descents) * size_of::<u32>(),
            )?;
            let mut bits = Bits {
                regions: Regions::new(regions),
                words: zeros(word_count),
                scattered: Vec::new(),
            };
            let distinct = bits.fill(drafts, shift);
            (Lookup::Bits(bits), distinct)
        } else {
            has_room(objects * size_of::<(Address, u32)>())?;
            let (all, mut sorted) =
                (drafts.iter().flat_map(Draft::addresses), Vec::with_capacity(objects));
            sorted.extend(all.map(|(number, address)| (address, number)));
            sorted.par_sort_unstable();
            sorted.dedup_by_key(|pair| pair.0);
            let distinct = sorted.len();
            (Lookup::Sorted(sorted), distinct)
        };
        Ok(AddressIndex {
            all_bits,
            alignment_shift: shift,
            lookup,
            has_duplicates: distinct < objects,
        })
    }

    /// As `get` for each. A first loop only touches the words, so that none waits for another.
    pub fn get_all(&self, addresses: &[u64], found: &mut [Option<Node>]) {
        let addresses = addresses.iter().copied().map(Address);
        if let Lookup::Bits(bits) = &self.lookup {
            let touch = |address| {
                bits.words[bits.word_at(address, self.alignment_shift)].first.load(Relaxed)
            };
            addresses.clone().for_each(|address| _ = std::hint::black_box(touch(address)));
        }
        found.iter_mut().zip(addresses).for_each(|(found, address)| *found = self.get(address));
    }

    #[inline(always)]
    pub fn get(&self, address: Address) -> Option<Node> {
        if address.0 == 0 || address.0.trailing_zeros() < self.alignment_shift {
            return None;
        }
        match &self.lookup {
            Lookup::Bits(bits) => {
                let (word, bit) = bits.locate(address, self.alignment_shift);
                let place = word.place(bit)?;
                let is_scattered = word.is_scattered.load(Relaxed);
                Some(Node(if is_scattered {
                    bits.scattered[place as usize].load(Relaxed)
                } else {
                    place
                }))
            }
            Lookup::Sorted(sorted) => {
                let found = sorted.binary_search_by_key(&address, |pair| pair.0).ok()?;
                Some(Node(sorted[found].1))
            }
        }
    }
}

impl Word {
    #[inline(always)]
    fn place(&self, bit: u64) -> Option<u32> {
        let present = self.present.load(Relaxed);
        (present & bit != 0).then(|| self.first.load(Relaxed) + (present & (bit - 1)).count_ones())
    }
}

impl Bits {
    /// An address outside every region gets a word of the first region, which is empty.
    #[inline(always)]
    fn word_at(&self, address: Address, shift: u32) -> usize {
        self.regions.first_word(address.0 >> REGION_SHIFT)
            + ((address.0 % (1 << REGION_SHIFT)) >> (shift + 6)) as usize
    }

    #[inline(always)]
    fn locate(&self, address: Address, shift: u32) -> (&Word, u64) {
        (&self.words[self.word_at(address, shift)], 1 << ((address.0 >> shift) % 64))
    }

    /// Returns the number of distinct addresses.
    fn fill(&mut self, drafts: &[Draft], shift: u32) -> usize {
        let distinct = drafts.par_iter().map(|draft| {
            let mut new = 0;
            self.for_each_run(draft, shift, |word, run, first| {
                let before = word.present.fetch_or(run, Relaxed);
                new += (run & !before).count_ones() as usize;
                match before {
                    0 => word.first.store(first, Relaxed),
                    _ => word.is_scattered.store(true, Relaxed),
                }
            });
            new
        });
        let distinct = distinct.sum();
        let mut places = 0;
        for word in self.words.iter().filter(|word| word.is_scattered.load(Relaxed)) {
            word.first.store(places, Relaxed);
            places += word.present.load(Relaxed).count_ones();
        }
        self.scattered = zeros(places as usize);
        drafts.par_iter().for_each(|draft| {
            self.for_each_run(draft, shift, |word, mut run, mut number| {
                while run != 0 && word.is_scattered.load(Relaxed) {
                    if let Some(place) = word.place(run & run.wrapping_neg()) {
                        // Of two objects with one id, the same one wins on every run.
                        self.scattered[place as usize].fetch_max(number, Relaxed);
                    }
                    (run, number) = (run & (run - 1), number + 1);
                }
            });
        });
        distinct
    }

    /// A run is consecutive objects that ascend within one word: their bits and first number.
    #[inline(always)]
    fn for_each_run(&self, draft: &Draft, shift: u32, mut visit: impl FnMut(&Word, u64, u32)) {
        let mut flush = |start: Address, run: u64, first: u32| {
            if run != 0 {
                visit(self.locate(start, shift).0, run, first);
            }
        };
        let (mut start, mut run, mut first) = (Address(0), 0, draft.first);
        for (number, address) in draft.addresses() {
            let bit = 1 << ((address.0 >> shift) % 64);
            if (address.0 ^ start.0) >> (shift + 6) != 0 || bit <= run {
                flush(start, run, first);
                (start, run, first) = (address, 0, number);
            }
            run |= bit;
        }
        flush(start, run, first);
    }
}
