//! Sets of nodes, one bit each, that threads can fill together.

use super::Node;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

pub struct Bitmap(Vec<AtomicU64>);

#[inline]
fn locate(node: Node) -> (usize, u64) {
    (node.index() / 64, 1 << (node.0 % 64))
}

impl Clone for Bitmap {
    fn clone(&self) -> Bitmap {
        Bitmap(self.0.iter().map(|word| word.load(Relaxed).into()).collect())
    }
}

impl Bitmap {
    pub fn new(nodes: usize) -> Bitmap {
        Bitmap(super::zeros(nodes.div_ceil(64)))
    }

    #[inline]
    pub fn contains(&self, node: Node) -> bool {
        let (word, bit) = locate(node);
        self.0[word].load(Relaxed) & bit != 0
    }

    /// Whether the node is new to the set. Exactly one of several racing callers is told so.
    #[inline]
    pub fn insert(&self, node: Node) -> bool {
        let (word, bit) = locate(node);
        let word = &self.0[word];
        word.load(Relaxed) & bit == 0 && word.fetch_or(bit, Relaxed) & bit == 0
    }

    pub fn len(&self) -> u64 {
        self.0.iter().map(|word| u64::from(word.load(Relaxed).count_ones())).sum()
    }

    /// No other thread may insert meanwhile.
    pub fn add(&self, other: &Bitmap) {
        self.0.iter().zip(&other.0).for_each(|(word, other)| {
            word.store(word.load(Relaxed) | other.load(Relaxed), Relaxed)
        });
    }

    /// Moves the members out, in ascending order.
    pub fn drain_into(&mut self, nodes: &mut Vec<Node>) {
        self.iter().for_each(|node| nodes.push(node));
        self.0.iter_mut().for_each(|word| *word.get_mut() = 0);
    }

    pub fn subtract(&mut self, other: &Bitmap) {
        self.0
            .iter_mut()
            .zip(&other.0)
            .for_each(|(word, other)| *word.get_mut() &= !other.load(Relaxed));
    }

    /// The nodes that are not members. It may include a few past the graph's end.
    pub fn complement(&self) -> Bitmap {
        Bitmap(self.0.iter().map(|word| (!word.load(Relaxed)).into()).collect())
    }

    /// The members, in ascending order.
    pub fn iter(&self) -> impl Iterator<Item = Node> {
        self.iter_in(0..u32::MAX)
    }

    /// The members in a range that starts and ends with a word, or with the graph.
    pub fn iter_in(&self, nodes: Range<u32>) -> impl Iterator<Item = Node> {
        let words = self.0.iter().enumerate().take(nodes.end.div_ceil(64) as usize);
        words.skip(nodes.start as usize / 64).flat_map(|(index, word)| {
            let nonzero = |bits: u64| (bits != 0).then_some(bits);
            std::iter::successors(nonzero(word.load(Relaxed)), move |bits| {
                nonzero(bits & (bits - 1))
            })
            .map(move |bits| Node(index as u32 * 64 + bits.trailing_zeros()))
        })
    }
}

/// Numbers the members of a finished set densely, for flat arrays over just those nodes.
pub struct Numbering {
    members: Bitmap,
    /// Members before each word, and in all.
    before: Vec<u32>,
}

impl Numbering {
    pub fn new(members: Bitmap) -> Numbering {
        let totals = members.0.iter().scan(0, |total, word| {
            *total += word.load(Relaxed).count_ones();
            Some(*total)
        });
        Numbering { before: [0].into_iter().chain(totals).collect(), members }
    }

    #[inline]
    pub fn members(&self) -> &Bitmap {
        &self.members
    }

    pub fn into_members(self) -> Bitmap {
        self.members
    }

    pub fn len(&self) -> usize {
        self.before[self.members.0.len()] as usize
    }

    #[inline]
    pub fn get(&self, node: Node) -> Option<usize> {
        let (word, bit) = locate(node);
        let bits = self.members.0[word].load(Relaxed);
        (bits & bit != 0).then(|| (self.before[word] + (bits & (bit - 1)).count_ones()) as usize)
    }
}
