//! The outside objects that lead to an entry, numbered, and the links among them.

use crate::analysis::context::Context;
use crate::analysis::link::{Anchor, Link};
use crate::analysis::reach::Reach;
use crate::graph::{Bitmap, Entry, Node, Numbering};
use crate::java::Role;

pub struct Members<'a> {
    pub cx: &'a Context<'a>,
    pub reach: &'a Reach,
    pub numbers: Numbering,
    /// Those that are collections, or parts of one.
    pub collections: Bitmap,
}

impl Members<'_> {
    pub fn contains(&self, node: Node) -> bool {
        self.numbers.members().contains(node)
    }

    /// Calls `visit` with each link from this object to a member, and that member's number.
    #[inline(always)]
    pub fn links_from(&self, entry: &Entry, mut visit: impl FnMut(Link, usize)) {
        self.cx.outgoing(
            entry,
            self.reach.soft,
            #[inline(always)]
            |link| {
                if let Some(number) = self.numbers.get(link.to) {
                    visit(link, number);
                }
            },
        );
    }

    /// A *holder* is a link with a name that a person can release: an anchor such as a static
    /// field, or the field by which an object owns a collection.
    pub fn is_holder(&self, link: Link) -> bool {
        match self.cx.anchor(link) {
            Some(anchor) => !matches!(anchor, Anchor::Thread(_) | Anchor::Native(_)),
            None => {
                self.reach.starts_path(self.cx, link)
                    || link.from().is_some_and(|from| self.owns(self.cx.roles.of(from), link.to))
            }
        }
    }

    /// Whether an object with this role is the owner of a member that it refers to.
    #[inline(always)]
    pub fn owns(&self, role: Role, member: Node) -> bool {
        role == Role::Plain && self.collections.contains(member)
    }
}
