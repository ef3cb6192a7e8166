//! The outside objects that lead to an entry, each with a path from an anchor and its holders.
//!
//! A *holder* is a link with a name that a person can release: an anchor such as a static field,
//! or the field by which an object owns a collection. An object's label is the set of holders
//! nearest to it, over all of its paths.

use super::Path;
use super::labels::{Label, Labels};
use super::routes::{Route, Routes, Turn};
use super::ways::Ways;
use crate::analysis::context::Context;
use crate::analysis::link::{Anchor, Link, Source};
use crate::analysis::reach::Reach;
use crate::analysis::stale::Roster;
use crate::graph::{Bitmap, Node, Numbering, zeros};
use crate::heap::{ClassId, Strength};
use crate::hprof::ReadError;
use crate::java::Role;
use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::VecDeque;
use std::sync::{Mutex, PoisonError};

/// An ordinary object with more holders than this is part of the furniture, and its own field is
/// the thing to release.
const MOST_HOLDERS_OF_AN_OBJECT: usize = 3;
/// Most of a server's heap can lead to its registries. The search back from the entries stops
/// after this many ordinary objects, if every entry has a path by then.
const FIRST_BUDGET: usize = 200_000;
const NARROW: usize = 16;
/// About how many bytes these take.
const BYTES_PER_VISIT: usize = 12;
const BYTES_PER_MEMBER: usize = 13;
const BYTES_PER_ANCHOR: usize = 300;
const NO_PARENT: Node = Node(u32::MAX);
const ANCHORED: Node = Node(u32::MAX - 1);

pub struct Region<'a> {
    pub cx: &'a Context<'a>,
    pub reach: &'a Reach,
    members: Numbering,
    /// The anchor links to each object, the best for a reader first.
    anchors: FxHashMap<Node, Vec<Link>>,
    /// The anchor link of each member whose path starts with it.
    starts: FxHashMap<Node, Link>,
    /// For each member, the object before it on its path.
    parents: Vec<Node>,
    labels: Vec<Label>,
    sets: Labels,
    routes: Vec<Route>,
    turns: Routes,
    /// For some objects far down a path: their depth, and their ancestor at the end of its start.
    summits: Mutex<FxHashMap<Node, (usize, Node)>>,
}

/// The search back from the entries.
struct Closure {
    members: Bitmap,
    waiting: VecDeque<(Node, Role)>,
    /// Members whose referrers were not followed, for want of budget.
    open: Vec<Node>,
    anchors: Vec<Link>,
}

impl Closure {
    fn add(&mut self, cx: &Context, reach: &Reach, link: Link) {
        match link.from().filter(|_| !reach.starts_path(cx, link)) {
            Some(from) => self.admit(from, cx.roles.of(from)),
            None => self.anchors.push(link),
        }
    }

    #[inline(always)]
    fn admit(&mut self, node: Node, role: Role) {
        if self.members.insert_alone(node) {
            self.waiting.push_back((node, role));
        }
    }

    fn grow(&mut self, cx: &Context, reach: &Reach, mut budget: usize) {
        self.waiting.extend(self.open.drain(..).map(|node| (node, Role::Plain)));
        let (graph, referrers) = (&cx.heap.graph, cx.index_referrers());
        while let Some((node, role)) = self.waiting.pop_front() {
            if role == Role::Plain {
                let Some(left) = budget.checked_sub(1) else {
                    self.open.push(node);
                    continue;
                };
                budget = left;
            }
            cx.roots_of(node)
                .for_each(|root| self.anchors.push(Link { source: Source::Root(root), to: node }));
            for &from in
                referrers.of(graph, node).iter().filter(|&&from| reach.outside.contains(from))
            {
                let class = cx.heap.class(ClassId(graph.entry(from).tag));
                // Which of an ordinary object's links it is makes no difference.
                if cx.may_anchor(class.id)
                    || class.strength.is_some()
                    || reach.assumed.contains(&from)
                {
                    cx.links_between(from, node, reach.soft, |link| self.add(cx, reach, link));
                } else {
                    self.admit(from, cx.roles.of_class(class.id));
                }
            }
        }
    }
}

impl<'a> Region<'a> {
    pub fn new(
        cx: &'a Context<'a>,
        roster: &Roster,
        reach: &'a Reach,
        ways: &[Ways],
    ) -> Result<Region<'a>, ReadError> {
        let (waiting, open, anchors) = Default::default();
        let mut closure =
            Closure { members: Bitmap::new(cx.heap.graph.len()), waiting, open, anchors };
        ways.iter().flat_map(|ways| &ways.entries).for_each(|&entry| closure.add(cx, reach, entry));
        closure.anchors.clear();
        let mut budget = FIRST_BUDGET;
        loop {
            let is_most_of_heap = budget > FIRST_BUDGET && budget > cx.heap.graph.len() / 8;
            let visited = if is_most_of_heap { reach.outside.len() } else { budget };
            cx.budget.check(visited * BYTES_PER_VISIT)?;
            let prepare = || {
                is_most_of_heap
                    .then(|| cx.index_referrers().prepare(&cx.heap.graph, reach.outside.iter()))
            };
            rayon::join(|| closure.grow(cx, reach, budget), prepare);
            budget = budget.saturating_mul(8);
            // A narrow search is going along a chain, whose far end it will need.
            if closure.open.is_empty()
                || (closure.open.len() > NARROW && !closure.anchors.is_empty())
            {
                cx.budget.check(
                    closure.members.len() * BYTES_PER_MEMBER
                        + closure.anchors.len() * BYTES_PER_ANCHOR,
                )?;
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
        let members = Numbering::new(closure.members.clone());
        let mut ranked: Vec<_> =
            closure.anchors.par_iter().map(|&link| (rank(cx, roster, link), link)).collect();
        ranked.par_sort_unstable();
        let len = members.len();
        let mut region = Region {
            cx,
            reach,
            anchors: FxHashMap::default(),
            starts: FxHashMap::default(),
            parents: rayon::iter::repeat_n(NO_PARENT, len).with_min_len(1 << 16).collect(),
            labels: zeros(len),
            routes: zeros(len),
            turns: Routes::default(),
            members,
            sets: Labels::new(),
            summits: Mutex::default(),
        };
        for &(_, link) in &ranked {
            region.anchors.entry(link.to).or_default().push(link);
            let label =
                if region.is_holder(link) { region.sets.of(&[link]) } else { Label::PASSING };
            region.add_label(link.to, label);
        }
        closure.open.iter().for_each(|&node| region.add_label(node, Label::PASSING));
        let mut cleaners = Vec::new();
        // A hand-made list is shown from one of its ends, so that all of its nodes read alike.
        let mut lists = FxHashSet::default();
        let mut is_second_end = |link: Link| {
            let end = cx.heap.object(link.to);
            let is_list = cx.roles.of(end.node) == Role::Plain
                && end
                    .entry()
                    .slots()
                    .flatten()
                    .any(|next| cx.heap.graph.entry(next).tag == end.entry().tag);
            is_list && !lists.insert((link.from(), end.class().id))
        };
        for tier in ranked.chunk_by(|a, b| a.0.0 == b.0.0) {
            let (second, first): (Vec<Link>, Vec<Link>) =
                tier.iter().map(|ranked| ranked.1).partition(|&link| is_second_end(link));
            for links in [first, second] {
                let seeds = links
                    .into_iter()
                    .filter(|&link| region.start_path(link))
                    .map(|link| link.to)
                    .collect();
                region.flow(seeds, Some(&mut cleaners))?;
            }
        }
        region.flow(cleaners.into_iter().chain(closure.open.iter().copied()).collect(), None)?;
        Ok(region)
    }

    /// Breadth first, so that each path is a shortest one from the best tier of anchors.
    /// A cleaner shadows whatever it will clean up, so a path goes through one only as a last resort.
    fn flow(
        &mut self,
        mut waiting: VecDeque<Node>,
        mut cleaners: Option<&mut Vec<Node>>,
    ) -> Result<(), ReadError> {
        let cx = self.cx;
        while let Some(node) = waiting.pop_front() {
            self.sets.check_room(&cx.budget)?;
            let entry = cx.heap.graph.entry(node);
            if let Some(cleaners) = cleaners
                .as_mut()
                .filter(|_| cx.heap.class(ClassId(entry.tag)).strength == Some(Strength::Phantom))
            {
                cleaners.push(node);
                continue;
            }
            let class = ClassId(entry.tag);
            let is_plain = cx.roles.of_class(class) == Role::Plain;
            let Some(own) = self.members.get(node) else { continue };
            let (onward, route) = (self.onward(self.labels[own], || is_plain), self.routes[own]);
            let has_path = self.parents[own] != NO_PARENT;
            cx.outgoing(
                &entry,
                self.reach.soft,
                #[inline(always)]
                |link| {
                    let (Some(index), Source::Field(_, slot)) =
                        (self.members.get(link.to), link.source)
                    else {
                        return;
                    };
                    let target =
                        if is_plain { ClassId(cx.heap.graph.entry(link.to).tag) } else { class };
                    let is_holder = is_plain && cx.roles.of_class(target).is_collection();
                    let label = if is_holder { self.sets.of(&[link]) } else { onward };
                    let is_adopted = has_path && self.parents[index] == NO_PARENT;
                    if is_adopted {
                        self.parents[index] = node;
                        self.routes[index] = if target == class {
                            route
                        } else {
                            self.turns.after(Turn::Field(route, class, slot))
                        };
                    }
                    if self.label_at(link.to, index, label) | is_adopted {
                        waiting.push_back(link.to);
                    }
                },
            );
        }
        Ok(())
    }

    /// Makes the link its target's whole path, unless the target has a path already.
    fn start_path(&mut self, link: Link) -> bool {
        let Some(index) =
            self.members.get(link.to).filter(|&index| self.parents[index] == NO_PARENT)
        else {
            return false;
        };
        (self.routes[index], self.parents[index]) = (self.turns.after(Turn::Start(link)), ANCHORED);
        self.starts.insert(link.to, link);
        true
    }

    /// The place in the program that a link is at.
    pub fn turn(&self, link: Link) -> Turn {
        if self.starts_path(link) { Turn::Start(link) } else { self.field_turn(link) }
    }

    #[inline]
    fn field_turn(&self, link: Link) -> Turn {
        let Source::Field(from, slot) = link.source else { return Turn::Start(link) };
        let route = self.members.get(from).map_or(Route::default(), |index| self.routes[index]);
        Turn::Field(route, ClassId(self.cx.heap.graph.entry(from).tag), slot)
    }

    /// Whether the link, or one before it on its path, is a field of an object of the host.
    pub fn passes_host_field(&self, link: Link) -> bool {
        let Turn::Field(route, class, _) = self.turn(link) else { return false };
        let is_hosts = |class: ClassId| {
            self.cx.roles.of_class(class) == Role::Plain
                && !self.cx.roles.is_jdk(self.cx.heap.class(class))
        };
        is_hosts(class) || self.turns.fields(route).any(|field| is_hosts(field.0))
    }

    pub fn contains(&self, node: Node) -> bool {
        self.members.get(node).is_some()
    }

    fn add_label(&mut self, node: Node, label: Label) {
        self.members.get(node).into_iter().for_each(|index| _ = self.label_at(node, index, label));
    }

    /// Whether the member's label has changed.
    #[inline(always)]
    fn label_at(&mut self, node: Node, index: usize, label: Label) -> bool {
        let is_crowded =
            |holders| holders > MOST_HOLDERS_OF_AN_OBJECT && self.cx.roles.of(node) == Role::Plain;
        let merged = self.sets.merge(self.labels[index], label, is_crowded);
        std::mem::replace(&mut self.labels[index], merged) != merged
    }

    fn explains(&self, entry: Link) -> bool {
        let has_path = |link: Link| {
            self.starts_path(link) || link.from().is_some_and(|from| self.parent(from) != NO_PARENT)
        };
        has_path(entry)
            && self
                .holders_of(entry)
                .is_none_or(|holders| holders.iter().all(|&holder| has_path(holder)))
    }

    #[inline]
    pub fn parent(&self, node: Node) -> Node {
        self.members.get(node).map_or(NO_PARENT, |index| self.parents[index])
    }

    pub fn starts_path(&self, link: Link) -> bool {
        self.reach.starts_path(self.cx, link)
    }

    pub fn is_holder(&self, link: Link) -> bool {
        match self.cx.anchor(link) {
            Some(anchor) => !matches!(anchor, Anchor::Thread(_) | Anchor::Native(_)),
            None => {
                let is_owned = self.members.get(link.to).is_some()
                    && self.cx.roles.of(link.to).is_collection();
                self.starts_path(link)
                    || (is_owned
                        && link.from().is_some_and(|from| self.cx.roles.of(from) == Role::Plain))
            }
        }
    }

    pub fn label(&self, node: Node) -> Label {
        self.members.get(node).map_or(Label::PASSING, |index| self.labels[index])
    }

    pub fn holders(&self, label: Label) -> Option<&[Link]> {
        self.sets.holders(label)
    }

    /// The label that an object passes on to what it refers to.
    #[inline]
    fn onward(&self, label: Label, is_plain: impl FnOnce() -> bool) -> Label {
        let is_crowded =
            self.holders(label).is_some_and(|holders| holders.len() > MOST_HOLDERS_OF_AN_OBJECT);
        if is_crowded && is_plain() { Label::MANY } else { label }
    }

    /// The holders behind a link, if it has few enough and is not itself where paths start.
    pub fn holders_of(&self, link: Link) -> Option<&[Link]> {
        let from = link.from().filter(|_| !self.starts_path(link))?;
        self.holders(self.onward(self.label(from), || self.cx.roles.of(from) == Role::Plain))
    }

    pub fn anchors_of(&self, node: Node) -> &[Link] {
        self.anchors.get(&node).map_or(&[], Vec::as_slice)
    }

    /// The best path that ends with this link.
    pub fn path_through(&self, link: Link) -> Path {
        match link.from().filter(|_| !self.starts_path(link)) {
            Some(from) => self.path_to(from).then([link]),
            None => Path::single(link),
        }
    }

    fn path_to(&self, node: Node) -> Path {
        let ancestry = std::iter::successors(Some(node), |&node| {
            Some(self.parent(node)).filter(|&parent| parent < ANCHORED)
        });
        let nodes = ancestry.take(2 * Path::KEPT).collect_vec();
        let top = nodes[nodes.len() - 1];
        let links = nodes
            .iter()
            .rev()
            .tuple_windows()
            .filter_map(|(&from, &to)| self.cx.first_link(from, to, self.reach.soft));
        if self.parent(top) >= ANCHORED {
            return Path {
                links: self.starts.get(&top).copied().into_iter().chain(links).collect(),
                gap: None,
            };
        }
        let (depth, summit) = self.summit(top);
        let mut path = self.path_to(summit);
        path.gap = depth
            .checked_sub(Path::KEPT)
            .filter(|&left_out| left_out > 0)
            .map(|left_out| (path.links.len(), left_out));
        path.then(links)
    }

    /// Remembered along the way, so that many entries in one long list cost one walk.
    fn summit(&self, node: Node) -> (usize, Node) {
        let summits = || self.summits.lock().unwrap_or_else(PoisonError::into_inner);
        let (mut at, mut steps, mut passed, mut last) = (node, 0, Vec::new(), [node; Path::KEPT]);
        // About one node in 256, however they are numbered.
        let is_remembered = |node: Node| node.scrambled() >> 24 == 0;
        while let Some(parent) = Some(self.parent(at)).filter(|&parent| parent < ANCHORED)
            && !(is_remembered(at) && summits().contains_key(&at))
        {
            passed.extend(is_remembered(at).then_some((at, steps)));
            last[steps % Path::KEPT] = at;
            (at, steps) = (parent, steps + 1);
        }
        let own = last[steps.saturating_sub(Path::KEPT) % Path::KEPT];
        let (above, summit) = summits().get(&at).copied().unwrap_or((0, own));
        let depths = passed.into_iter().map(|(node, step)| (node, (above + steps - step, summit)));
        summits().extend(depths.filter(|(_, (depth, _))| *depth > Path::KEPT));
        (above + steps, summit)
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
