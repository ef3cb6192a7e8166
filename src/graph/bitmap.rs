//! Sets of nodes, one bit each, that threads can fill together.

use super::Node;
use rayon::prelude::*;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

const WORDS_PER_TASK: usize = 1 << 13;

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

    /// As `insert`, without the cost of an atomic step.
    #[inline]
    pub fn insert_alone(&mut self, node: Node) -> bool {
        let (word, bit) = locate(node);
        let word = self.0[word].get_mut();
        std::mem::replace(word, *word | bit) & bit == 0
    }

    pub fn len(&self) -> usize {
        count(&self.0)
    }

    /// No other thread may insert meanwhile.
    pub fn add(&self, other: &Bitmap) {
        self.0.par_iter().zip(&other.0).with_min_len(WORDS_PER_TASK).for_each(|(word, other)| {
            word.store(word.load(Relaxed) | other.load(Relaxed), Relaxed)
        });
    }

    /// The members, in ascending order.
    pub fn to_vec(&self) -> Vec<Node> {
        let tasks = self.0.par_chunks(WORDS_PER_TASK);
        let counts: Vec<usize> = tasks.clone().map(count).collect();
        let mut nodes = vec![0; counts.iter().sum()];
        let mut rest = &mut nodes[..];
        let parts: Vec<_> =
            counts.iter().filter_map(|&count| rest.split_off_mut(..count)).collect();
        tasks.zip(parts).enumerate().for_each(|(task, (words, part))| {
            let mut places = part.iter_mut();
            members(words, task * WORDS_PER_TASK)
                .for_each(|node| _ = places.next().map(|place| *place = node.0));
        });
        nodes.into_iter().map(Node).collect()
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
        let end = self.0.len().min(nodes.end.div_ceil(64) as usize);
        let first = end.min(nodes.start as usize / 64);
        members(&self.0[first..end], first)
    }
}

fn count(words: &[AtomicU64]) -> usize {
    words.iter().map(|word| word.load(Relaxed).count_ones() as usize).sum()
}

/// `first` is the place of these words in their set.
fn members(words: &[AtomicU64], first: usize) -> impl Iterator<Item = Node> {
    words.iter().zip(first..).flat_map(|(word, index)| {
        let nonzero = |bits: u64| (bits != 0).then_some(bits);
        std::iter::successors(nonzero(word.load(Relaxed)), move |bits| nonzero(bits & (bits - 1)))
            .map(move |bits| Node(index as u32 * 64 + bits.trailing_zeros()))
    })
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

    /// As [`Bitmap::iter_in`], with each member's number.
    pub fn iter_in(&self, nodes: Range<u32>) -> impl Iterator<Item = (Node, usize)> {
        let first = self.before[nodes.start as usize / 64] as usize;
        self.members.iter_in(nodes).zip(first..)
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
