//! The outside objects that lead to an entry, each with a path from an anchor and its holders.

use super::Path;
use super::closure::Closure;
use super::labels::{Label, Labels};
use super::members::Members;
use super::routes::{Route, Turn};
use super::tree::Tree;
use super::ways::Ways;
use crate::analysis::context::Context;
use crate::analysis::link::{Anchor, Link, Source};
use crate::analysis::reach::Reach;
use crate::analysis::stale::Roster;
use crate::graph::{Node, Numbering};
use crate::heap::ClassId;
use crate::hprof::ReadError;
use crate::java::Role;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

/// Most of a server's heap can lead to its registries. The search back from the entries stops
/// after this many ordinary objects, if every entry has a path by then.
const FIRST_BUDGET: usize = 200_000;
const NARROW: usize = 16;
/// About how many bytes these take.
const BYTES_PER_MEMBER: usize = 13;
const BYTES_PER_ANCHOR: usize = 300;

pub struct Region<'a> {
    pub cx: &'a Context<'a>,
    pub reach: &'a Reach,
    pub members: Members<'a>,
    /// The anchor links to each object, the best for a reader first.
    anchors: FxHashMap<Node, Vec<Link>>,
    tree: Tree,
    labels: Labels,
}

impl<'a> Region<'a> {
    pub fn new(
        cx: &'a Context<'a>,
        roster: &Roster,
        reach: &'a Reach,
        ways: &[Ways],
    ) -> Result<Region<'a>, ReadError> {
        let mut closure = Closure::new(cx, reach, ways.iter().flat_map(|it| &it.entries).copied());
        let mut budget = FIRST_BUDGET;
        loop {
            closure.grow(budget)?;
            budget = budget.saturating_mul(8);
            // A narrow search is going along a chain, whose far end it will need.
            if closure.open.is_empty()
                || (closure.open.len() > NARROW && !closure.anchors.is_empty())
            {
                let region = Region::over(cx, roster, reach, &closure)?;
                let entries = ways.par_iter().flat_map(|ways| &ways.entries);
                if closure.open.is_empty() || entries.all(|&entry| region.explains(entry)) {
                    return Ok(region);
                }
            }
        }
    }

    fn over(
        cx: &'a Context<'a>,
        roster: &Roster,
        reach: &'a Reach,
        closure: &Closure,
    ) -> Result<Region<'a>, ReadError> {
        let numbers = Numbering::new(closure.members.clone());
        cx.budget
            .check(numbers.len() * BYTES_PER_MEMBER + closure.anchors.len() * BYTES_PER_ANCHOR)?;
        let members = Members { cx, reach, numbers, collections: closure.collections.clone() };
        let mut ranked: Vec<_> =
            closure.anchors.par_iter().map(|&link| (rank(cx, roster, link), link)).collect();
        ranked.par_sort_unstable();
        let tiers = ranked.chunk_by(|a, b| a.0.0 == b.0.0);
        let tiers: Vec<Vec<Link>> = tiers.map(|it| it.iter().map(|it| it.1).collect()).collect();
        let mut anchors: FxHashMap<Node, Vec<Link>> = FxHashMap::default();
        ranked.into_iter().for_each(|(_, link)| anchors.entry(link.to).or_default().push(link));
        let (tree, labels) = rayon::join(
            || Tree::new(&members, &tiers),
            || Labels::new(&members, &closure.anchors, &closure.open),
        );
        Ok(Region { cx, reach, members, anchors, tree, labels: labels? })
    }

    pub fn route(&self, node: Node) -> Route {
        self.tree.route(&self.members, node)
    }

    /// The place in the program that a link is at.
    pub fn turn(&self, link: Link) -> Turn {
        match link.source {
            Source::Field(from, slot) if !self.starts_path(link) => {
                let class = ClassId(self.cx.heap.graph.tag(from));
                Turn::Field(self.route(from), class, slot)
            }
            _ => Turn::Start(link),
        }
    }

    /// Whether the link, or one before it on its path, is a field of an object of the host.
    pub fn passes_host_field(&self, link: Link) -> bool {
        let Turn::Field(route, class, _) = self.turn(link) else { return false };
        let is_hosts = |class: ClassId| {
            self.cx.roles.of_class(class) == Role::Plain
                && !self.cx.roles.is_jdk(self.cx.heap.class(class))
        };
        is_hosts(class) || self.tree.routes.fields(route).any(|field| is_hosts(field.0))
    }

    fn explains(&self, entry: Link) -> bool {
        let has_path = |link: Link| {
            self.continued(link).is_none_or(|from| self.tree.has_path(&self.members, from))
        };
        has_path(entry)
            && self
                .holders_of(entry)
                .is_none_or(|holders| holders.iter().all(|&holder| has_path(holder)))
    }

    #[inline]
    pub fn parent(&self, node: Node) -> Option<Node> {
        self.tree.parent(&self.members, node)
    }

    pub fn starts_path(&self, link: Link) -> bool {
        self.reach.starts_path(self.cx, link)
    }

    /// The object whose path this link goes on from, unless a path starts with it.
    pub fn continued(&self, link: Link) -> Option<Node> {
        link.from().filter(|_| !self.starts_path(link))
    }

    pub fn label(&self, node: Node) -> Label {
        self.labels.of(&self.members, node)
    }

    pub fn holders(&self, label: Label) -> Option<&[Link]> {
        self.labels.holders(label)
    }

    /// The holders behind a link, if it has few enough and is not itself where paths start.
    pub fn holders_of(&self, link: Link) -> Option<&[Link]> {
        self.holders(self.label(self.continued(link)?))
    }

    pub fn anchors_of(&self, node: Node) -> &[Link] {
        self.anchors.get(&node).map_or(&[], Vec::as_slice)
    }

    /// The best path that ends with this link.
    pub fn path_through(&self, link: Link) -> Path {
        match self.continued(link) {
            Some(from) => self.tree.path_to(&self.members, from).then([link]),
            None => Path::single(link),
        }
    }
}

/// Orders anchors by how well they tell a reader who holds something: the tier, then the name,
/// so that the choice does not depend on addresses.
fn rank<'h>(cx: &Context<'h>, roster: &Roster, link: Link) -> (u8, Option<(&'h str, &'h str)>) {
    let field = cx.field_of(link).map(|(class, field)| (&*class.name, field));
    let tier = match cx.anchor(link) {
        Some(Anchor::Class(class)) => {
            let loader = cx.heap.class(class).loader.and_then(|loader| cx.loaders.position(loader));
            let is_incidental = loader.is_some_and(|loader| roster.is_of_stale_app[loader]);
            u8::from(is_incidental || field.is_none_or(|(_, name)| name.starts_with('<')))
        }
        Some(Anchor::ThreadLocal(_)) => 2,
        Some(Anchor::Loader(_) | Anchor::ClassValue) | None => 3,
        Some(Anchor::Thread(_)) if field.is_some() => 4,
        Some(Anchor::Thread(_)) => 5,
        Some(Anchor::Native(_)) => 6,
    };
    (tier, field)
}
