//! Groups cut links by the thing that a person would release, and gives each group a path.

use super::cut::Cut;
use super::region::Region;
use super::{Evidence, Path, RawPin, is_instance, mechanism_of, target_order};
use crate::analysis::link::{Anchor, Link, Source};
use crate::graph::Node;
use crate::java::{MapEntry, Role};
use itertools::Itertools;
use rustc_hash::FxHashMap;
use std::collections::{BTreeMap, VecDeque};

/// Up to this many kinds of object in one collection are each a pin: two drivers, two listeners.
const MOST_KINDS_APART: usize = 8;
const MOST_ENTRIES_APART: usize = 256;
const MOST_ALIASES: usize = 5;
const LONGEST_CLIMB: usize = 32;

/// Cuts that go with the release of one link.
struct Holding {
    release: Link,
    cuts: Vec<Cut>,
}

pub fn group(region: &Region, cuts: Vec<Cut>) -> Vec<RawPin> {
    let mut holdings: BTreeMap<Link, Vec<Cut>> = BTreeMap::new();
    // Entries out of one object, such as a large array, are released in one place.
    let mut by_source: FxHashMap<Source, Link> = FxHashMap::default();
    for cut in cuts {
        let nearest = match super::thread::root_if_ends_with_it(region, cut.link) {
            Some(root) => root,
            None if region.starts_path(cut.link) || region.is_holder(cut.link) => cut.link,
            None => *by_source
                .entry(cut.link.source)
                .or_insert_with(|| nearest_release(region, cut.link)),
        };
        holdings.entry(widen(region, nearest, &cut)).or_default().push(cut);
    }
    let holdings = holdings.into_iter().map(|(release, cuts)| Holding { release, cuts });
    holdings
        .flat_map(|holding| split(region, holding))
        .map(|holding| pin(region, &holding))
        .collect()
}

/// For an entry with no few holders: its collection if that is what so many hold, or else the
/// last field with a name.
pub fn nearest_release(region: &Region, entry: Link) -> Link {
    let roles = &region.cx.roles;
    let links = region.path_through(entry).links;
    let has_role = |link: &Link, wanted: &dyn Fn(Role) -> bool| {
        link.from().is_some_and(|from| wanted(roles.of(from)))
    };
    let last_inside = links.iter().rposition(|link| has_role(link, &|role| role.is_container()));
    let is_crowded = |&inside: &usize| region.holders_of(links[inside]).is_none();
    let before = last_inside.filter(is_crowded).unwrap_or(links.len());
    let named =
        links[..before].iter().rev().find(|link| has_role(link, &|role| role == Role::Plain));
    *named.unwrap_or(&links[0])
}

/// Moves a release outwards while only one thing holds it. A thread-local goes as a whole, and so
/// does a cache entry that is only a description of the app's classes.
fn widen(region: &Region, release: Link, cut: &Cut) -> Link {
    let cx = region.cx;
    let sole_holder = |link: &Link| {
        region.holders_of(*link).and_then(|holders| holders.iter().exactly_one().ok().copied())
    };
    let outwards =
        std::iter::successors(sole_holder(&release), sole_holder).take(LONGEST_CLIMB).collect_vec();
    match outwards.last().and_then(|&outermost| Some((outermost, cx.anchor(outermost)?))) {
        Some((outermost, Anchor::ThreadLocal(_) | Anchor::ClassValue)) => outermost,
        _ if cut.entries.iter().any(|entry| cx.roles.of(entry.to) != Role::Mirror) => release,
        _ => outwards
            .into_iter()
            .take_while(|link| cx.roles.of(link.to).is_container())
            .last()
            .unwrap_or(release),
    }
}

/// Makes a pin of each kind of object in a collection, since each needs its own removal.
fn split(region: &Region, holding: Holding) -> Vec<Holding> {
    let (cx, release) = (region.cx, holding.release);
    let entries = || holding.cuts.iter().flat_map(|cut| cut.entries.iter().copied());
    let is_registry = cx.roles.of(release.to).is_container()
        && !matches!(
            cx.anchor(release),
            Some(Anchor::ThreadLocal(_) | Anchor::ClassValue | Anchor::Thread(_))
        );
    if !is_registry
        || !holding.cuts.iter().all(|cut| cut.stands_alone)
        || !(2..=MOST_ENTRIES_APART).contains(&entries().count())
    {
        return vec![holding];
    }
    let elements = entries().into_group_map_by(|&entry| element_of(region, release, entry));
    let mut kinds: BTreeMap<(u8, &str), Vec<Link>> = BTreeMap::new();
    for entries in elements.into_values() {
        let (rank, class, _) = entries
            .iter()
            .map(|entry| target_order(cx, entry.to))
            .min()
            .unwrap_or((0, "", release.to));
        kinds.entry((rank, class)).or_default().extend(entries);
    }
    let (mut apart, rest): (Vec<_>, Vec<_>) = kinds
        .into_values()
        .partition(|entries| entries.iter().any(|entry| is_instance(cx, entry.to)));
    if !(2..=MOST_KINDS_APART).contains(&apart.len()) {
        return vec![holding];
    }
    apart[0].extend(rest.into_iter().flatten());
    let own_cut = |link: Link| Cut { link, entries: vec![link], stands_alone: true };
    apart
        .into_iter()
        .map(|entries| Holding {
            release,
            cuts: entries.into_iter().sorted().map(own_cut).collect(),
        })
        .collect()
}

/// The member of the released collection that an entry is reached through: for a map, the node
/// that has both key and value.
fn element_of(region: &Region, release: Link, entry: Link) -> Node {
    let cx = region.cx;
    let path = region.path_through(entry);
    let inside = path.links.iter().skip_while(|&&link| link != release).skip(1);
    let last = inside
        .take_while(|link| link.from().is_some_and(|from| cx.roles.of(from).is_container()))
        .last();
    last.map_or(entry.to, |link| {
        link.from().filter(|&from| MapEntry::of(cx.heap.object(from)).is_some()).unwrap_or(link.to)
    })
}

fn pin(region: &Region, holding: &Holding) -> RawPin {
    let cx = region.cx;
    let ways_in =
        || holding.cuts.iter().flat_map(|cut| cut.entries.iter().map(move |&entry| (cut, entry)));
    let best = ways_in()
        .min_by_key(|(_, entry)| (*entry != holding.release, target_order(cx, entry.to), *entry));
    let path = best.map_or_else(
        || region.path_through(holding.release),
        |(cut, entry)| path_via(region, cut.link, entry),
    );
    let release = path.links.iter().position(|&link| link == holding.release).unwrap_or(0);
    let rank = path.target().map(|target| target_order(cx, target).0);
    let on_the_way = path.links.iter().take(path.links.len() - 1).rev();
    let aliases = on_the_way
        .flat_map(|link| region.anchors_of(link.to))
        .filter(|&&alias| alias != path.links[0]);
    RawPin {
        mechanism: mechanism_of(cx, &path, release),
        evidence: Evidence::Proven,
        own_from: own_from(region, &path, release),
        release,
        cuts: holding.cuts.iter().map(|cut| cut.link).collect(),
        also: Vec::new(),
        held_by: None,
        // Those that are holders here are pins of their own.
        aliases: aliases
            .filter(|alias| {
                !best.is_some_and(|(_, entry)| {
                    region.holders_of(entry).is_some_and(|all| all.contains(alias))
                })
            })
            .filter(|&&alias| match cx.anchor(alias) {
                Some(Anchor::Class(_)) => cx.field_of(alias).is_some(),
                Some(Anchor::ThreadLocal(_)) => {
                    matches!(cx.anchor(path.links[0]), Some(Anchor::ThreadLocal(_)))
                }
                _ => false,
            })
            .take(MOST_ALIASES)
            .copied()
            .collect(),
        targets: ways_in()
            .map(|(_, entry)| entry.to)
            .filter(|&target| Some(target_order(cx, target).0) == rank)
            .sorted_unstable()
            .dedup()
            .count(),
        path,
    }
}

/// A path to the entry that passes through `cut`, which the best path may not.
fn path_via(region: &Region, cut: Link, entry: Link) -> Path {
    let has_others = region.holders_of(entry).is_some_and(|holders| holders.len() > 1);
    let Some(start) = entry.from().filter(|_| has_others && cut != entry) else {
        return region.path_through(entry);
    };
    let mut onward = FxHashMap::from_iter([(start, entry)]);
    let mut waiting = VecDeque::from([start]);
    while let Some(node) = waiting.pop_front().filter(|_| !onward.contains_key(&cut.to)) {
        region.reach.incoming(region.cx, node, |link| {
            if let Some(from) =
                link.from().filter(|from| !onward.contains_key(from) && !region.is_holder(link))
            {
                onward.insert(from, link);
                waiting.push_back(from);
            }
        });
    }
    let rest = std::iter::successors(onward.get(&cut.to), |link| onward.get(&link.to));
    region.path_through(cut).then(rest.copied())
}

/// A path may reach a shared object through some unrelated registry. The pin's own part starts
/// after the last collection that is not the only way to it.
fn own_from(region: &Region, path: &Path, release: usize) -> usize {
    let is_container = |node| region.cx.roles.of(node).is_container();
    let mut holders = region.holders_of(path.links[release]);
    for (index, &link) in path.links[..release].iter().enumerate().rev() {
        let leaves_collection = link.from().is_some_and(is_container) && !is_container(link.to);
        if leaves_collection && holders.is_none_or(|holders| holders.len() > 1) {
            return index + 1;
        }
        if region.is_holder(link) {
            holders = region.holders_of(link);
        }
    }
    0
}
