//! Chooses links whose loss frees one loader, with none to spare, and checks that it does.
//!
//! An entry with few holders is cut at each of them; any other entry is cut itself. A link that
//! can be reached only through other chosen links is then dropped.

use super::labels::Label;
use super::region::Region;
use super::ways::Ways;
use crate::analysis::link::{Anchor, Link};
use crate::graph::Node;
use crate::hprof::ReadError;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::VecDeque;

/// About what a cut takes until it is part of a pin.
const BYTES_PER_CUT: usize = 350;

pub struct Cut {
    pub link: Link,
    /// The holder that stands for its entries, unless the link is an entry that is cut itself.
    pub holder: Option<Link>,
    /// The entries behind it.
    pub entries: Vec<Link>,
    /// No other link leads to those entries, and no dropped link depends on this one.
    pub stands_alone: bool,
}

/// The holders at which an entry is cut, if it is not cut itself.
pub fn holders_to_cut<'r>(region: &'r Region, entry: Link) -> Option<&'r [Link]> {
    let cx = region.cx;
    // Behind a static field there may be a singleton that the whole host depends on.
    let is_singleton = |holder: &Link| {
        matches!(cx.anchor(*holder), Some(Anchor::Class(_) | Anchor::Loader(_)))
            && !cx.roles.of(holder.to).is_collection()
    };
    let holders = region
        .holders_of(entry)
        .filter(|_| super::thread::root_if_ends_with_it(region, entry).is_none());
    holders.filter(|holders| !(holders.iter().any(is_singleton) && region.passes_host_field(entry)))
}

pub fn choose(region: &Region, ways: &Ways) -> Result<Vec<Cut>, ReadError> {
    let holders: Vec<_> = ways.entries.par_iter().map(|&it| holders_to_cut(region, it)).collect();
    region.cx.budget.check(holders.iter().filter(|it| it.is_none()).count() * BYTES_PER_CUT)?;
    let links = |entry: u32| {
        holders[entry as usize].unwrap_or(std::slice::from_ref(&ways.entries[entry as usize]))
    };
    // An entry, and the place of one of its links.
    let pairs = |entry: u32| (0..links(entry).len() as u32).map(move |place| (entry, place));
    let link = |&(entry, place): &(u32, u32)| links(entry)[place as usize];
    let mut pairs: Vec<(u32, u32)> = (0..holders.len() as u32).flat_map(pairs).collect();
    pairs.par_sort_unstable_by_key(|pair| (link(pair), pair.0));
    let cut = |pairs: &[(u32, u32)]| Cut {
        link: link(&pairs[0]),
        holder: holders[pairs[0].0 as usize].map(|_| link(&pairs[0])),
        entries: pairs.iter().map(|pair| ways.entries[pair.0 as usize]).collect(),
        stands_alone: pairs.iter().all(|pair| links(pair.0).len() == 1),
    };
    let mut chosen: Vec<Cut> = pairs.chunk_by(|a, b| link(a) == link(b)).map(cut).collect();
    drop(pairs);
    let mut search = Search::new(region, ways, chosen.iter().map(|cut| &cut.link));
    if holders.iter().any(Option::is_some) || !search.trusts_labels {
        chosen.retain(|cut| search.reaches_start_of(cut.link));
        chosen.iter_mut().for_each(|cut| cut.stands_alone &= !search.blockers.contains(&cut.link));
    }
    Ok(chosen)
}

/// Whether no entry is reachable once these links are cut.
pub fn frees<'a>(region: &Region, ways: &Ways, cuts: impl Iterator<Item = &'a Link>) -> bool {
    let mut search = Search::new(region, ways, cuts);
    ways.entries
        .iter()
        .all(|&entry| search.cuts.contains(&entry) || !search.reaches_start_of(entry))
}

/// Searches back from a link for an anchor, avoiding the cut links.
struct Search<'a> {
    region: &'a Region<'a>,
    cuts: FxHashSet<Link>,
    /// Labels know nothing of entries in the middle of a path, which an entry into a value can be.
    trusts_labels: bool,
    is_held: FxHashMap<Node, bool>,
    /// Objects with the same holders share their fate.
    is_label_held: FxHashMap<Label, bool>,
    /// The cut links at which failed searches ended.
    blockers: FxHashSet<Link>,
}

impl<'a> Search<'a> {
    fn new<'c>(
        region: &'a Region<'a>,
        ways: &Ways,
        cuts: impl Iterator<Item = &'c Link>,
    ) -> Search<'a> {
        Search {
            region,
            cuts: cuts.copied().collect(),
            trusts_labels: !ways.values().any(|value| region.members.contains(value)),
            is_held: FxHashMap::default(),
            is_label_held: FxHashMap::default(),
            blockers: FxHashSet::default(),
        }
    }

    fn reaches_start_of(&mut self, link: Link) -> bool {
        let region = self.region;
        let Some(start) = region.continued(link) else { return true };
        let label = self.label(start);
        if region.holders(label).is_none() {
            return self.reaches(start);
        }
        let is_held =
            self.is_label_held.get(&label).copied().unwrap_or_else(|| self.reaches(start));
        self.is_label_held.insert(label, is_held);
        is_held
    }

    fn label(&self, node: Node) -> Label {
        if self.trusts_labels || !self.region.members.contains(node) {
            self.region.label(node)
        } else {
            Label::MANY
        }
    }

    fn reaches(&mut self, start: Node) -> bool {
        let region = self.region;
        // Each visited object, with the one that the search came from.
        let mut came_from = FxHashMap::from_iter([(start, None)]);
        let (mut waiting, mut blockers) = (VecDeque::from([start]), Vec::new());
        while let Some(node) = waiting.pop_front() {
            let label = self.label(node);
            let known = self.is_held.get(&node).copied();
            // Only holders and entries are ever cut, and a passing hold comes through neither.
            let mut is_held = known.unwrap_or(label == Label::PASSING);
            let mut follow = |link: Link| match region.continued(link) {
                _ if self.cuts.contains(&link) => blockers.push(link),
                None => is_held = true,
                Some(from) if self.is_held.get(&from) == Some(&true) => is_held = true,
                Some(from) if came_from.contains_key(&from) => {}
                Some(from) => {
                    came_from.insert(from, Some(node));
                    // The object's own path is the likeliest way to an anchor.
                    if Some(from) == region.parent(node) {
                        waiting.push_front(from)
                    } else {
                        waiting.push_back(from)
                    }
                }
            };
            match region.holders(label) {
                _ if known.is_some() || label == Label::PASSING => {}
                Some(holders) => holders.iter().copied().for_each(&mut follow),
                None => region.reach.incoming(region.cx, node, &mut follow),
            }
            if is_held {
                let way_back = std::iter::successors(Some(node), |node| came_from[node]);
                self.is_held.extend(way_back.map(|node| (node, true)));
                return true;
            }
        }
        self.is_held.extend(came_from.into_keys().map(|node| (node, false)));
        self.blockers.extend(blockers);
        false
    }
}
