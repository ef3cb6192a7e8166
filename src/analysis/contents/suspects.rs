//! The few holders of a large share of the heap.
//!
//! The dominator tree is opened at every object that retains such a share by itself. What hangs
//! from those is summed by the trail that leads to it, so that one huge map, a thread-local of many
//! threads and a crowd of shared objects all come out as one heap of like things with one holder.

use super::Explorer;
use super::naming::FINALIZER_QUEUE;
use super::trails::{Trail, Trails};
use crate::analysis::describe::{Step, names};
use crate::graph::{Entry, Form, Graph, Node};
use crate::heap::{Class, ClassId};
use crate::java::{Role, THREAD_LOCAL_ENTRY};
use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use std::cmp::Reverse;

/// A suspect has at least this share of the reachable heap.
const ONE_IN: u64 = 10;
/// In a small heap the JDK's own tables pass that share.
const LEAST_BYTES: u64 = 8 << 20;
const LEAST_BYTES_OUT_OF_MEMORY: u64 = 1 << 20;
/// So many objects of one class below one another make a list or tree.
const LEAST_LINKED: usize = 8;
/// How many objects may lead from one of those to the next.
const LONGEST_LINK: usize = 5;
const SAMPLES: usize = 256;
/// Three standard deviations of a count among that many.
const SAMPLING_ERROR: u64 = 24;
const SAMPLES_FOR_OTHER_HOLDERS: usize = 8;
const MOST_INNER_FIELDS: usize = 4;

/// A holder of at least a tenth of the reachable heap.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Suspect {
    /// The field, thread-local or variable that holds the objects.
    pub holder: String,
    /// The class that it is full of.
    pub class: String,
    /// How many objects of that class.
    pub instances: u64,
    /// How many objects of other classes, where those have most of the bytes.
    pub other_instances: u64,
    /// What the objects and the collections around them retain. No two suspects share a byte.
    pub retained_bytes: u64,
    /// The path to one of the objects.
    pub path: Vec<Step>,
    /// The fields through which the objects hold most of those bytes, each with the class it leads to.
    pub mostly: Vec<String>,
    /// Other holders of the same objects, which would keep them too.
    pub also_held_by: Vec<String>,
    /// What else there is to know of the holder.
    pub remark: Option<String>,
}

#[derive(Default)]
struct Lot {
    bytes: u64,
    /// The tops of the parts of the tree that make it up.
    parts: Vec<Node>,
    /// A large object that counts only with its own size.
    opened: Option<Node>,
    /// The classes whose objects hang from one another.
    linked: Vec<ClassId>,
    is_shared: bool,
}

#[derive(Default)]
struct Items {
    count: u64,
    bytes: u64,
    /// The items of other classes, if they outweigh these.
    others: u64,
    samples: Vec<Node>,
}

struct Search<'a> {
    explorer: &'a Explorer<'a>,
    namesakes: Vec<&'a Class>,
    trails: Trails<'a>,
    least: u64,
    lots: FxHashMap<Trail, Lot>,
    largest_children: FxHashMap<Node, Option<Node>>,
}

impl<'a> Explorer<'a> {
    pub fn suspects(&'a self) -> Vec<Suspect> {
        let ran_out = self.cx.heap.stacks.iter().any(|stack| stack.ran_out_of_memory(self.cx.heap));
        let least = (self.reachable_bytes / ONE_IN).max(if ran_out {
            LEAST_BYTES_OUT_OF_MEMORY
        } else {
            LEAST_BYTES
        });
        let (namesakes, trails) = (self.namesakes(), Trails::new(self));
        let (lots, largest_children) = Default::default();
        let mut search =
            Search { explorer: self, namesakes, trails, least, lots, largest_children };
        let shared = search.open_tree();
        search.add_crowds(shared);
        let lots =
            std::mem::take(&mut search.lots).into_iter().filter(|(_, lot)| lot.bytes >= least);
        let lots = lots.sorted_by_key(|(trail, lot)| (Reverse(lot.bytes), *trail));
        lots.filter_map(|(trail, lot)| search.describe(trail, &lot)).collect()
    }
}

impl<'a> Search<'a> {
    fn entry(&self, node: Node) -> Entry<'a> {
        self.explorer.cx.heap.graph.entry(node)
    }

    fn role(&self, entry: &Entry) -> Role {
        self.explorer.cx.roles.of_class(ClassId(entry.tag))
    }

    /// Whether it only holds other things. An array of numbers is a thing itself.
    fn is_plumbing(&self, entry: &Entry) -> bool {
        self.role(entry).is_container() && entry.form != Form::Blob
    }

    /// Returns the small shared objects, whose dominator says nothing of who holds them.
    fn open_tree(&mut self) -> Vec<Node> {
        let Explorer { cx, tree, .. } = self.explorer;
        let threads = cx.heap.stacks.iter().map(|stack| tree.retained(stack.thread));
        let opens_threads = threads.sum::<u64>() >= self.least;
        let thread_local_map = THREAD_LOCAL_ENTRY.trim_end_matches("$Entry");
        let mut shared = Vec::new();
        let mut waiting = vec![(self.explorer.tree.top.clone(), None, true)];
        while let Some((children, inherited, has_threads)) = waiting.pop() {
            let sizes: Vec<u64> = children
                .par_iter()
                .with_min_len(1 << 14)
                .map(|&child| tree.retained(child))
                .collect();
            for (child, retained) in children.into_iter().zip(sizes) {
                let is_of_thread = opens_threads && has_threads && {
                    let class = cx.heap.object(child).class();
                    cx.roles.of_class(class.id) == Role::Thread
                        || class.name.starts_with(thread_local_map)
                };
                let is_small = retained < self.least && !is_of_thread;
                if is_small && inherited.is_none() && tree.is_shared(child) {
                    shared.push(child);
                    continue;
                }
                let trail = inherited.unwrap_or_else(|| self.trails.to(child));
                if is_small {
                    self.add(trail, child, retained);
                    continue;
                }
                let entry = self.entry(child);
                let linked = if is_of_thread { Vec::new() } else { self.linked_classes(child) };
                if entry.form == Form::Blob || !linked.is_empty() {
                    self.add(trail, child, retained).linked.extend(linked);
                    continue;
                }
                let lot = self.lots.entry(trail).or_default();
                (lot.bytes, lot.opened) = (lot.bytes + cx.heap.shallow_size(&entry), Some(child));
                let passes_on = self.is_plumbing(&entry) && !is_of_thread;
                waiting.push((
                    self.explorer.children(child),
                    passes_on.then_some(trail),
                    is_of_thread,
                ));
            }
        }
        shared
    }

    fn add(&mut self, trail: Trail, part: Node, bytes: u64) -> &mut Lot {
        let lot = self.lots.entry(trail).or_default();
        lot.bytes += bytes;
        lot.parts.push(part);
        lot
    }

    /// The classes of the list or tree that starts here, if one does.
    fn linked_classes(&mut self, node: Node) -> Vec<ClassId> {
        let explorer = self.explorer;
        let largest = |&node: &Node| {
            *self.largest_children.entry(node).or_insert_with(|| {
                let children = explorer.children(node).into_par_iter().with_min_len(1 << 14);
                children.max_by_key(|&child| explorer.tree.retained(child))
            })
        };
        let below =
            std::iter::successors(Some(node), largest).take(LONGEST_LINK * LEAST_LINKED + 1);
        let classes = below.map(|node| ClassId(explorer.cx.heap.graph.tag(node))).collect_vec();
        let end =
            classes.iter().positions(|&class| class == classes[0]).nth(LEAST_LINKED).unwrap_or(0);
        classes[..end].iter().copied().unique().collect()
    }

    /// Shared objects of one class go to the trail that leads to most of their bytes.
    fn add_crowds(&mut self, shared: Vec<Node>) {
        let tree = &self.explorer.tree;
        let gather = |nodes: &[Node]| {
            let mut crowds = FxHashMap::<ClassId, (u64, Vec<Node>)>::default();
            for nodes in nodes.chunks(Graph::WARM_AT_ONCE) {
                self.explorer.cx.heap.graph.warm(nodes.iter().copied());
                for &node in nodes {
                    let class = self.namesakes[self.entry(node).tag as usize].id;
                    let (bytes, members) = crowds.entry(class).or_default();
                    *bytes += tree.retained(node);
                    members.push(node);
                }
            }
            crowds
        };
        let mut crowds = FxHashMap::<ClassId, (u64, Vec<Node>)>::default();
        let parts: Vec<_> = shared.par_chunks(1 << 16).map(gather).collect();
        for (class, (bytes, mut members)) in
            parts.into_iter().flatten().filter(|it| it.0 != ClassId::MIRROR)
        {
            let crowd = crowds.entry(class).or_default();
            crowd.0 += bytes;
            crowd.1.append(&mut members);
        }
        for (_, (bytes, mut members)) in crowds.into_iter().sorted_by_key(|crowd| crowd.0) {
            if bytes < self.least / 2 {
                continue;
            }
            // Samples are spread evenly over the bytes.
            let (mut passed, mut marks, mut votes) =
                (0, 0, FxHashMap::<Trail, (u64, usize)>::default());
            let sizes: Vec<u64> = members.par_iter().map(|&member| tree.retained(member)).collect();
            for (place, (&member, size)) in members.iter().zip(sizes).enumerate() {
                passed += u128::from(size) * SAMPLES as u128;
                if passed >= (marks + 1) * u128::from(bytes) {
                    let before = std::mem::replace(&mut marks, passed / u128::from(bytes));
                    votes.entry(self.trails.to(member)).or_insert((0, place)).0 +=
                        (marks - before) as u64;
                }
            }
            let Some((&trail, &(count, place))) =
                votes.iter().max_by_key(|(trail, vote)| (vote.0, *trail))
            else {
                continue;
            };
            if count as usize >= SAMPLES * 9 / 10 {
                members.swap(0, place);
                let lot = self.lots.entry(trail).or_default();
                (lot.bytes, lot.is_shared) = (lot.bytes + bytes, true);
                lot.parts.append(&mut members);
            } else if votes.iter().any(|(trail, vote)| {
                self.lots.get(trail).map_or(0, |lot| lot.bytes)
                    + bytes / SAMPLES as u64 * (vote.0 + SAMPLING_ERROR)
                    >= self.least
            }) {
                for member in members {
                    let trail = self.trails.to(member);
                    self.add(trail, member, tree.retained(member)).is_shared = true;
                }
            }
        }
    }

    /// The class with the most bytes among what these parts hold, past any collections.
    fn main_items(&self, parts: &[Node], linked: &[ClassId]) -> Option<(&'a Class, Items)> {
        let (heap, tree) = (self.explorer.cx.heap, &self.explorer.tree);
        let count = |parts: &[Node]| {
            let mut found = FxHashMap::<ClassId, Items>::default();
            heap.graph.warm(parts.iter().copied());
            let mut waiting = parts.iter().rev().copied().collect_vec();
            while let Some(node) = waiting.pop() {
                let entry = self.entry(node);
                let (is_plumbing, mut bytes) = (self.is_plumbing(&entry), tree.retained(node));
                let is_opened = is_plumbing || linked.contains(&ClassId(entry.tag));
                if is_opened {
                    tree.children(&heap.graph, &entry, |_, child| waiting.push(child));
                    bytes = heap.shallow_size(&entry);
                }
                let items = found.entry(self.namesakes[entry.tag as usize].id).or_default();
                (items.count, items.bytes) = (items.count + 1, items.bytes + bytes);
                items.samples.extend((items.samples.len() < SAMPLES).then_some(node));
            }
            found
        };
        let found =
            parts.par_chunks(1024).map(count).reduce(FxHashMap::default, |mut all, part| {
                for (class, more) in part {
                    let items = all.entry(class).or_default();
                    (items.count, items.bytes) =
                        (items.count + more.count, items.bytes + more.bytes);
                    items.samples.extend(more.samples.iter().take(SAMPLES - items.samples.len()));
                }
                all
            });
        let total: u64 = found.values().map(|items| items.bytes).sum();
        let rank = |(class, items): &(ClassId, Items)| {
            let is_content =
                !self.is_plumbing(&self.entry(items.samples[0])) && items.bytes >= total / 20;
            // A map's values say more than its keys.
            let weight = if self.explorer.cx.roles.is_jdk(heap.class(*class)) { 1 } else { 4 };
            // What is linked is what piles up, unless it is only a queue's wrapping.
            let is_link = linked.iter().any(|it| self.namesakes[it.index()].id == *class)
                && !self.is_plumbing(&self.entry(items.samples[0]));
            (is_link, is_content, items.bytes * weight, *class)
        };
        let contents =
            found.values().filter(|items| !self.is_plumbing(&self.entry(items.samples[0])));
        let (count, bytes) =
            contents.fold((0, 0), |sum, items| (sum.0 + items.count, sum.1 + items.bytes));
        let (class, items) = found.into_iter().max_by_key(rank)?;
        let others = if linked.is_empty() && items.bytes < bytes / 2 {
            count.saturating_sub(items.count)
        } else {
            0
        };
        Some((heap.class(class), Items { others, ..items }))
    }

    fn describe(&mut self, trail: Trail, lot: &Lot) -> Option<Suspect> {
        let explorer = self.explorer;
        let (class, items) = self.main_items(&lot.parts, &lot.linked).or_else(|| {
            // An array with little in it.
            let node = lot.opened?;
            Some((
                explorer.cx.heap.object(node).class(),
                Items { count: 1, samples: vec![node], ..Items::default() },
            ))
        })?;
        let on_trail = items
            .samples
            .iter()
            .take(SAMPLES_FOR_OTHER_HOLDERS)
            .find(|&&item| self.trails.to(item) == trail);
        let (holder, path) = explorer.holder(*on_trail.unwrap_or(&items.samples[0]), names::simple);
        let mut also_held_by =
            if lot.is_shared { self.other_holders(trail, &items.samples) } else { Vec::new() };
        also_held_by.retain(|other| *other != holder);
        Some(Suspect {
            remark: (holder == FINALIZER_QUEUE).then(|| explorer.finalizer_remark()),
            holder,
            class: names::full(class),
            instances: items.count,
            other_instances: items.others,
            retained_bytes: lot.bytes,
            path: explorer.steps(&path),
            mostly: if lot.linked.iter().any(|&it| self.namesakes[it.index()].id == class.id) {
                Vec::new()
            } else {
                self.inner_fields(items.samples)
            },
            also_held_by,
        })
    }

    fn inner_fields(&self, mut samples: Vec<Node>) -> Vec<String> {
        let Explorer { cx, tree, describer, .. } = self.explorer;
        let mut fields = Vec::new();
        while fields.len() < MOST_INNER_FIELDS
            && *cx.heap.object(samples[0]).class().name != *"java.lang.String"
        {
            let bytes = |nodes: &[Node]| nodes.iter().map(|&node| tree.retained(node)).sum::<u64>();
            let field = |sample, child| {
                Some((describer.field(cx.link_between(sample, child)?, names::simple), child))
            };
            let children = samples.iter().flat_map(|&sample| {
                self.explorer
                    .children(sample)
                    .into_iter()
                    .take(SAMPLES)
                    .filter_map(move |child| field(sample, child))
            });
            let by_field = children.into_group_map().into_iter();
            let most = by_field.map(|(field, held)| (bytes(&held), field, held)).max();
            let Some((_, field, held)) = most.filter(|most| most.0 > bytes(&samples) / 2) else {
                break;
            };
            let Some((class, items)) = self.main_items(&held, &[]) else { break };
            if self.is_plumbing(&self.entry(items.samples[0])) {
                fields
                    .push(format!("{field} ({})", names::simple(cx.heap.object(held[0]).class())));
                break;
            }
            let is_inside = !held.contains(&items.samples[0]);
            fields.push(format!(
                "{field}{} ({})",
                if is_inside { "[…]" } else { "" },
                names::simple(class)
            ));
            samples = items.samples;
        }
        fields
    }

    fn other_holders(&mut self, trail: Trail, samples: &[Node]) -> Vec<String> {
        const MOST_LINKS: usize = 16;
        let explorer = self.explorer;
        let samples =
            samples.iter().step_by(samples.len().div_ceil(SAMPLES_FOR_OTHER_HOLDERS)).collect_vec();
        let mut links = Vec::new();
        for &&sample in &samples {
            let mut own = Vec::new();
            explorer.cx.incoming(sample, false, |link| own.push(link));
            let own = own
                .into_iter()
                .filter(|link| link.from().is_none_or(|from| explorer.is_reachable(from)));
            links.extend(
                own.take(MOST_LINKS)
                    .map(|link| (self.trails.through(link), link))
                    .unique_by(|it| it.0),
            );
        }
        let others = links.into_iter().filter(|it| it.0 != trail).into_group_map().into_iter();
        let others = others.filter(|(_, links)| 2 * links.len() > samples.len()).sorted();
        let class = |node| &explorer.cx.heap.object(node).class().name;
        let paths = others.map(|(_, links)| explorer.path_through(Some(links[0])));
        // What the objects hold themselves goes when they do.
        let paths = paths.filter(|path| {
            path.links.iter().filter(|link| class(link.to) == class(*samples[0])).count() == 1
        });
        paths.map(|path| explorer.field_on(&path, names::simple)).unique().collect()
    }
}
