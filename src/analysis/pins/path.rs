//! A chain of links, with the middle of a very long one left out.

use crate::analysis::link::Link;
use crate::graph::Node;

#[derive(Clone, Debug, Default)]
pub struct Path {
    pub links: Vec<Link>,
    /// The position of the first link after those left out, and how many they are.
    pub gap: Option<(usize, usize)>,
}

impl Path {
    /// How many links are kept at each end.
    pub const KEPT: usize = 40;

    pub fn single(link: Link) -> Path {
        Path { links: vec![link], gap: None }
    }

    pub fn then(mut self, links: impl IntoIterator<Item = Link>) -> Path {
        self.links.extend(links);
        let (start, left_out) = self.gap.unwrap_or((Path::KEPT, 0));
        if self.links.len() > start + 2 * Path::KEPT {
            let dropped = self.links.drain(start..self.links.len() - Path::KEPT).count();
            self.gap = Some((start, left_out + dropped));
        }
        self
    }

    pub fn target(&self) -> Option<Node> {
        self.links.last().map(|link| link.to)
    }
}
