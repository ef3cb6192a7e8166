//! A compact directed graph and the ways to walk it. Knows no Java.

mod bitmap;
mod dominators;
mod grouped;
mod packed;
mod page;
mod queue;
mod referrers;
mod shortest;
mod spread;
#[cfg(test)]
mod tests;
pub mod varint;

pub use bitmap::{Bitmap, Numbering};
pub use dominators::{Dominators, Roots, Scales};
pub use packed::{Entry, Form, Graph, Shape, Slot};
pub use page::{Page, PageWriter};
pub use queue::Queue;
pub use referrers::Referrers;
pub use shortest::ShortestPaths;
pub use spread::spread;

/// A node of one graph. Nodes cover `0..len`, so per-node facts fit in flat arrays.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Node(pub u32);

impl Node {
    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }

    /// A number of its own, in an order that has nothing to do with the nodes'.
    #[inline]
    pub fn scrambled(self) -> u32 {
        self.0.wrapping_mul(0x9E37_79B9)
    }
}

/// An array of zeros that is about to be read and written at random. The system's own zero pages
/// would fault twice, once on reading and again on writing, which also interrupts the other cores.
pub fn zeros<T: Default + Send>(len: usize) -> Vec<T> {
    use rayon::prelude::*;
    (0..len).into_par_iter().with_min_len(1 << 16).map(|_| T::default()).collect()
}
