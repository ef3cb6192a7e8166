//! For each member of a region, its label: the holders nearest to it, over all of its paths.
//! Labels are small sets of links, shared between objects.

use super::members::Members;
use crate::analysis::link::Link;
use crate::graph::{Node, Queue, zeros};
use crate::heap::ClassId;
use crate::hprof::ReadError;
use crate::java::Role;
use itertools::Itertools;
use rustc_hash::FxHashMap;

/// How many holders of one collection are each a pin of their own.
const MOST_HOLDERS: usize = 32;
/// An ordinary object with more holders than this is part of the furniture, and its own field is
/// the thing to release.
const MOST_HOLDERS_OF_AN_OBJECT: usize = 3;
/// About what a set takes for each link in it.
const BYTES_PER_LINK: usize = 40;

/// The default has no holders. Merging only ever moves a label towards [`Label::PASSING`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Label(u32);

impl Label {
    /// Too many holders for any one of them to be the thing to release.
    pub const MANY: Label = Label(u32::MAX - 1);
    /// Held by something that cannot be released: a frame, a thread, native code.
    pub const PASSING: Label = Label(u32::MAX);
}

pub struct Labels {
    by_member: Vec<Label>,
    /// The sets one after another, each sorted.
    links: Vec<Link>,
    starts: Vec<usize>,
    unions: FxHashMap<(Label, Label), Label>,
}

/// What is known of a member whose label has changed.
struct Change {
    number: u32,
    is_first: bool,
}

impl Labels {
    /// What is behind the `open` members is not known, so they count as held in passing.
    pub fn new(members: &Members, anchors: &[Link], open: &[Node]) -> Result<Labels, ReadError> {
        let by_member = zeros(members.numbers.len());
        let (links, unions) = Default::default();
        let mut labels = Labels { by_member, links, starts: vec![0, 0], unions };
        let (holders, passing): (Vec<Link>, Vec<Link>) =
            anchors.iter().partition(|&&link| members.is_holder(link));
        // First the label that overrides all others, so that few members change twice.
        let passing = passing.iter().map(|link| link.to).chain(open.iter().copied());
        labels.spread(members, passing.map(|node| (node, Label::PASSING)))?;
        let holders = holders.iter().map(|&link| (link.to, labels.push([link]))).collect_vec();
        labels.spread(members, holders.into_iter())?;
        Ok(Labels { unions: FxHashMap::default(), ..labels })
    }

    fn spread(
        &mut self,
        members: &Members,
        seeds: impl Iterator<Item = (Node, Label)>,
    ) -> Result<(), ReadError> {
        let (cx, mut waiting, mut room) = (members.cx, Queue::default(), 0);
        for (node, label) in seeds {
            let number = members.numbers.get(node);
            if let Some(change) = number.and_then(|number| self.add(members, node, number, label)) {
                waiting.push(node, change);
            }
        }
        while let Some((node, Change { number, is_first })) = waiting.pop(&cx.heap.graph) {
            if self.links.len() > room {
                room = self.links.len() * 3 / 2;
                cx.budget.check(room * BYTES_PER_LINK)?;
            }
            let (entry, own) = (cx.heap.graph.entry(node), self.by_member[number as usize]);
            let role = cx.roles.of_class(ClassId(entry.tag));
            members.links_from(
                &entry,
                #[inline(always)]
                |link, number| {
                    let label = match members.owns(role, link.to) {
                        false => own,
                        true if is_first => self.push([link]),
                        true => return,
                    };
                    if let Some(change) = self.add(members, link.to, number, label) {
                        waiting.push(link.to, change);
                    }
                },
            );
        }
        Ok(())
    }

    pub fn of(&self, members: &Members, node: Node) -> Label {
        members.numbers.get(node).map_or(Label::PASSING, |number| self.by_member[number])
    }

    /// `None` for [`Label::MANY`] and [`Label::PASSING`].
    #[inline]
    pub fn holders(&self, label: Label) -> Option<&[Link]> {
        let &[start, end] = self.starts.get(label.0 as usize..)?.first_chunk()?;
        Some(&self.links[start..end])
    }

    #[inline(always)]
    fn add(
        &mut self,
        members: &Members,
        node: Node,
        number: usize,
        label: Label,
    ) -> Option<Change> {
        let before = self.by_member[number];
        if before == label || (before >= Label::MANY && before > label) {
            return None;
        }
        let (is_first, later) = (before == Label::default(), before.max(label));
        let is_too_many = |holders: usize| {
            holders > MOST_HOLDERS_OF_AN_OBJECT
                && (holders > MOST_HOLDERS || members.cx.roles.of(node) == Role::Plain)
        };
        let after = match self.holders(later) {
            None => later,
            Some(holders) if is_too_many(holders.len()) => Label::MANY,
            Some(_) if is_first => label,
            Some(_) => self.union(before, label, is_too_many),
        };
        self.by_member[number] = after;
        (after != before).then_some(Change { number: number as u32, is_first })
    }

    /// `own` itself if `other` adds nothing to it.
    #[inline(never)]
    fn union(&mut self, own: Label, other: Label, is_too_many: impl Fn(usize) -> bool) -> Label {
        let [owns, others] = [own, other].map(|label| self.holders(label).unwrap_or_default());
        let both = || owns.iter().merge(others).copied().dedup();
        match both().count() {
            len if len == owns.len() => own,
            len if is_too_many(len) => Label::MANY,
            len if len == others.len() => other,
            _ if let Some(&known) = self.unions.get(&(own, other)) => known,
            _ => {
                let label = self.push(both().collect_vec());
                self.unions.insert((own, other), label);
                label
            }
        }
    }

    fn push(&mut self, holders: impl IntoIterator<Item = Link>) -> Label {
        self.links.extend(holders);
        self.starts.push(self.links.len());
        Label(self.starts.len() as u32 - 2)
    }
}
