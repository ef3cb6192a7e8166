//! Groups cut links by the thing that a person would release, and gives each group a path.

use super::cut::{Cut, holders_to_cut};
use super::region::Region;
use super::release::{nearest_release, wrapper_to_release};
use super::routes::Turn;
use super::ways::Ways;
use super::{Evidence, Path, RawPin, is_instance, mechanism_of, target_order};
use crate::analysis::BYTES_PER_PIN;
use crate::analysis::link::{Anchor, Link};
use crate::graph::Node;
use crate::heap::with_later;
use crate::hprof::ReadError;
use crate::java::{MapEntry, Role};
use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::collections::{BTreeMap, VecDeque};

/// Up to this many kinds of object in one collection are each a pin: two drivers, two listeners.
const MOST_KINDS_APART: usize = 8;
const MOST_ENTRIES_APART: usize = 256;
const MOST_ALIASES: usize = 5;
const LONGEST_CLIMB: usize = 32;
const BYTES_PER_RAW_PIN: usize = 700;

/// The pins of one territory.
pub struct Holdings<'a> {
    pub region: &'a Region<'a>,
    pub ways: &'a Ways,
}

impl Holdings<'_> {
    pub fn pins(&self, cuts: Vec<Cut>) -> Result<Vec<RawPin>, ReadError> {
        // Finding a release takes a whole path, and cuts at one place in the program share it.
        let key = |cut: &Cut| {
            let is_thread = self.region.cx.threads.is_running(cut.link.to);
            let key = (self.region.turn(cut.link), self.holds_only_classes(cut), cut.stands_alone);
            let wrapper = cut.holder.is_none().then(|| wrapper_to_release(self.region, cut.link));
            (key, wrapper.flatten(), is_thread.then_some(cut.link))
        };
        let keys: Vec<_> = cuts.par_iter().map(key).collect();
        let firsts =
            keys.iter().zip(&cuts).unique_by_with_hasher(|it| it.0, FxBuildHasher).collect_vec();
        let place = |(key, cut)| (key, self.region.turn(self.release(cut)));
        let places: FxHashMap<_, Turn> = firsts.into_par_iter().map(place).collect();
        let mut holdings: BTreeMap<Turn, Vec<Cut>> = BTreeMap::new();
        keys.iter()
            .zip(cuts)
            .for_each(|(key, cut)| holdings.entry(places[key]).or_default().push(cut));
        let room = self.region.cx.budget.check(holdings.len() * BYTES_PER_RAW_PIN);
        room.map_err(|error| with_later(error, holdings.len() * BYTES_PER_PIN))?;
        let holdings = holdings.into_par_iter().flat_map_iter(|(_, cuts)| self.split(cuts));
        Ok(holdings.filter_map(|cuts| self.pin(&cuts)).collect())
    }

    fn holds_only_classes(&self, cut: &Cut) -> bool {
        cut.entries
            .iter()
            .all(|&entry| self.region.cx.roles.of(self.ways.target(entry)) == Role::Mirror)
    }

    /// The link to mark for a cut. It moves outwards while only one thing holds it, if that is a
    /// thread-local, or a cache whose entry only describes the app's classes.
    fn release(&self, cut: &Cut) -> Link {
        let (region, cx) = (self.region, self.region.cx);
        let nearest = match super::thread::root_if_ends_with_it(region, cut.link) {
            Some(root) => root,
            None if region.starts_path(cut.link) => cut.link,
            None => cut.holder.unwrap_or_else(|| nearest_release(region, cut.link)),
        };
        let sole_holder =
            |link: &Link| region.holders_of(*link)?.iter().exactly_one().ok().copied();
        let outwards = std::iter::successors(sole_holder(&nearest), sole_holder)
            .take(LONGEST_CLIMB)
            .collect_vec();
        match outwards.last().and_then(|&outermost| Some((outermost, cx.anchor(outermost)?))) {
            Some((outermost, Anchor::ThreadLocal(_) | Anchor::ClassValue)) => outermost,
            _ if !self.holds_only_classes(cut) => nearest,
            _ => outwards
                .into_iter()
                .take_while(|link| cx.roles.of(link.to).is_collection())
                .last()
                .unwrap_or(nearest),
        }
    }

    /// Makes a pin of each kind of object in a collection, since each needs its own removal.
    fn split(&self, cuts: Vec<Cut>) -> Vec<Vec<Cut>> {
        let cx = self.region.cx;
        let count: usize = cuts.iter().map(|cut| cut.entries.len()).sum();
        if !(2..=MOST_ENTRIES_APART).contains(&count) || !cuts.iter().all(|cut| cut.stands_alone) {
            return vec![cuts];
        }
        let releases = cuts.iter().map(|cut| self.release(cut)).collect_vec();
        let is_whole = matches!(
            cx.anchor(releases[0]),
            Some(Anchor::ThreadLocal(_) | Anchor::ClassValue | Anchor::Thread(_))
        );
        if is_whole || !cx.roles.of(releases[0].to).is_collection() {
            return vec![cuts];
        }
        let entries = cuts.iter().zip(releases).flat_map(|(cut, release)| {
            cut.entries.iter().map(move |&entry| (self.element_of(release, entry), entry))
        });
        let mut kinds: BTreeMap<_, Vec<Link>> = BTreeMap::new();
        for entries in entries.into_group_map().into_values() {
            let best = entries.iter().map(|&entry| target_order(cx, self.ways.target(entry))).min();
            kinds.entry(best.map(|(rank, class, _)| (rank, class))).or_default().extend(entries);
        }
        let has_instance = |entries: &Vec<Link>| {
            entries.iter().any(|&entry| is_instance(cx, self.ways.target(entry)))
        };
        let (mut apart, rest): (Vec<_>, Vec<_>) = kinds.into_values().partition(has_instance);
        if !(2..=MOST_KINDS_APART).contains(&apart.len()) {
            return vec![cuts];
        }
        apart[0].extend(rest.into_iter().flatten());
        let own_cut = |link: Link| {
            let holder = holders_to_cut(self.region, link).map(|holders| holders[0]);
            Cut { link, holder, entries: vec![link], stands_alone: true }
        };
        apart
            .into_iter()
            .map(|entries| entries.into_iter().sorted().map(own_cut).collect())
            .collect()
    }

    /// The member of the released collection that an entry is reached through: for a map, the node
    /// that has both key and value.
    fn element_of(&self, release: Link, entry: Link) -> Node {
        let cx = self.region.cx;
        let path = self.region.path_through(entry);
        let inside = path.links.iter().skip_while(|&&link| link != release).skip(1);
        let last = inside
            .take_while(|link| link.from().is_some_and(|from| cx.roles.of(from).is_container()))
            .last();
        last.map_or(entry.to, |link| {
            link.from()
                .filter(|&from| MapEntry::of(cx.heap.object(from)).is_some())
                .unwrap_or(link.to)
        })
    }

    fn pin<'c>(&self, cuts: &'c [Cut]) -> Option<RawPin> {
        let (region, cx) = (self.region, self.region.cx);
        let ways_in = || {
            let entries = |cut: &'c Cut| cut.entries.par_iter().map(move |&entry| (cut, entry));
            cuts.par_iter().flat_map(entries)
        };
        let order = |entry: Link| target_order(cx, self.ways.target(entry));
        let (cut, entry) =
            ways_in().min_by_key(|&(_, entry)| (entry.from().is_some(), order(entry), entry))?;
        let path = self.path_via(cut.link, entry).then(self.ways.rest(entry));
        let marked = self.release(cut);
        let release = path.links.iter().position(|&link| link == marked).unwrap_or(0);
        let rank = order(entry).0;
        let alike = ways_in().map(|(_, other)| order(other)).filter(|other| other.0 == rank);
        let mut targets: Vec<Node> = alike.map(|target| target.2).collect();
        targets.par_sort_unstable();
        targets.dedup();
        let is_field =
            |link: &Link| link.from().is_some_and(|from| cx.roles.of(from) == Role::Plain);
        let like_marked = cuts
            .iter()
            .map(|cut| cut.link)
            .filter(|link| is_field(link) && region.turn(*link) == region.turn(marked));
        Some(RawPin {
            own_from: own_from(region, &path, release),
            release,
            aliases: self.aliases(&path, cut),
            targets: targets.len(),
            places: like_marked.count().max(1),
            ..RawPin::new(
                mechanism_of(cx, &path, release),
                Evidence::Proven,
                path,
                cuts.iter().map(|cut| cut.link).collect(),
            )
        })
    }

    /// Static fields, and for a thread-local other threads, that refer to objects on the path and
    /// are not pins of their own.
    fn aliases(&self, path: &Path, cut: &Cut) -> Vec<Link> {
        let (region, cx) = (self.region, self.region.cx);
        let before_cut = path.links.iter().take_while(|&&link| link != cut.link).collect_vec();
        let anchors =
            before_cut.into_iter().rev().flat_map(|link| region.anchors_of(link.to)).copied();
        let is_like_holder = |&alias: &Link| match cx.anchor(alias) {
            Some(Anchor::Class(_)) => cx.field_of(alias).is_some(),
            Some(Anchor::ThreadLocal(_)) => {
                matches!(cx.anchor(path.links[0]), Some(Anchor::ThreadLocal(_)))
            }
            _ => false,
        };
        anchors
            .filter(|&alias| alias != path.links[0])
            .filter(is_like_holder)
            .take(MOST_ALIASES)
            .collect()
    }

    /// A path to the entry that passes through `cut`, which the best path may not.
    fn path_via(&self, cut: Link, entry: Link) -> Path {
        let region = self.region;
        let has_others = region.holders_of(entry).is_some_and(|holders| holders.len() > 1);
        let Some(start) = entry.from().filter(|_| has_others && cut != entry) else {
            return region.path_through(entry);
        };
        let mut onward = FxHashMap::from_iter([(start, entry)]);
        let mut waiting = VecDeque::from([start]);
        while let Some(node) = waiting.pop_front().filter(|_| !onward.contains_key(&cut.to)) {
            region.reach.incoming(region.cx, node, |link| {
                if let Some(from) = link
                    .from()
                    .filter(|from| !onward.contains_key(from) && !region.members.is_holder(link))
                {
                    onward.insert(from, link);
                    waiting.push_back(from);
                }
            });
        }
        let rest = std::iter::successors(onward.get(&cut.to), |link| onward.get(&link.to));
        region.path_through(cut).then(rest.copied().take_while_inclusive(|&link| link != entry))
    }
}

/// A path may reach a shared object through some unrelated registry. The pin's own part starts
/// after the last collection that is not the only way to it.
fn own_from(region: &Region, path: &Path, release: usize) -> usize {
    let is_collection = |node| region.cx.roles.of(node).is_collection();
    let mut holders = region.holders_of(path.links[release]);
    for (index, &link) in path.links[..release].iter().enumerate().rev() {
        let leaves_collection = link.from().is_some_and(is_collection) && !is_collection(link.to);
        if leaves_collection && holders.is_none_or(|holders| holders.len() > 1) {
            return index + 1;
        }
        if region.members.is_holder(link) {
            holders = region.holders_of(link);
        }
    }
    0
}
