//! Charges every reachable byte to the nearest *owner* at or above it in the dominator tree.
//!
//! Most bytes have one within their region, and the second walk charges those as it goes. The
//! rest wait until every region knows what it hangs from.

use crate::graph::zeros;
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

/// Who is charged: an owner's key, or whoever is charged at a region's head.
#[derive(Clone, Copy, PartialEq)]
pub struct Payer(u32);

impl Payer {
    /// Regions are numbered below this.
    const OWNER: u32 = 1 << 31;

    pub fn owner(key: u32) -> Payer {
        Payer(Payer::OWNER | key)
    }

    pub fn above(region: u32) -> Payer {
        Payer(region)
    }

    fn key(self) -> Option<u32> {
        self.0.checked_sub(Payer::OWNER)
    }
}

/// What one task has charged.
#[derive(Default)]
pub struct Bill {
    /// The latest charge, which the next is likely to add to.
    open: Option<(Payer, u64)>,
    by_key: FxHashMap<u32, u64>,
    by_region: Vec<(u32, u64)>,
}

impl Bill {
    #[inline(always)]
    pub fn add(&mut self, payer: Payer, bytes: u64) {
        match &mut self.open {
            Some(open) if open.0 == payer => open.1 += bytes,
            _ => self.close(Some((payer, bytes))),
        }
    }

    fn close(&mut self, next: Option<(Payer, u64)>) {
        let Some((payer, bytes)) = std::mem::replace(&mut self.open, next) else { return };
        match (payer.key(), self.by_region.last_mut()) {
            (Some(key), _) => *self.by_key.entry(key).or_default() += bytes,
            (None, Some(last)) if last.0 == payer.0 => last.1 += bytes,
            (None, _) => self.by_region.push((payer.0, bytes)),
        }
    }
}

/// For each region that has a dominator, the payer there.
pub struct Payers(Vec<AtomicU32>);

impl Payers {
    pub fn new(regions: usize) -> Payers {
        Payers(zeros(regions))
    }

    pub fn set(&self, region: u32, payer: Payer) {
        self.0[region as usize].store(payer.0, Relaxed);
    }

    fn get(&self, region: u32) -> Payer {
        Payer(self.0[region as usize].load(Relaxed))
    }

    /// Halves the way as it goes, so that a chain of regions is not walked for each of them.
    fn key_above(&self, mut region: u32) -> u32 {
        loop {
            let payer = self.get(region);
            let next = payer.key().map_or_else(|| self.get(payer.0), |_| payer);
            self.set(region, next);
            match next.key() {
                Some(key) => return key,
                None => region = next.0,
            }
        }
    }

    /// The bytes by key, once every region has its payer.
    pub fn settle(&self, mut bills: Vec<Bill>) -> FxHashMap<u32, u64> {
        bills.par_iter_mut().for_each(|bill| {
            bill.close(None);
            for (region, bytes) in std::mem::take(&mut bill.by_region) {
                bill.add(Payer::owner(self.key_above(region)), bytes);
            }
            bill.close(None);
        });
        let mut sums = FxHashMap::default();
        for (key, bytes) in bills.into_iter().flat_map(|bill| bill.by_key) {
            *sums.entry(key).or_default() += bytes;
        }
        sums
    }
}
