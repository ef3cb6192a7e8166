//! Which objects are held in the same way.

use super::Explorer;
use crate::analysis::describe::names;
use crate::analysis::link::{Anchor, Link, Source};
use crate::graph::{Node, Slot};
use crate::heap::ClassId;
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use std::borrow::Cow;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

/// Past this many fields, trails are not told apart.
const MOST_FIELDS: usize = 12;
const BLOCK_NODES: usize = 1 << 10;

/// The same for objects reached by the same fields, whatever collections, threads or repeats lie between.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Trail(u32);

/// What is known of trails so far. Their numbers depend on the order in which they are asked for.
struct Atlas<'a> {
    explorer: &'a Explorer<'a>,
    /// By node, in blocks that are made when first needed; 0 where not worked out yet.
    known: Vec<OnceLock<Box<[AtomicU32]>>>,
    numbers: Mutex<Numbers<'a>>,
}

struct Numbers<'a> {
    /// By the trail before, or 0, and the class and slot or the holder that come next.
    of: FxHashMap<(u32, Cow<'a, str>, Slot), u32>,
    /// By trail: the one before it, and its last field.
    fields: Vec<(u32, &'a str, Slot)>,
}

/// One core's way into an [`Atlas`].
pub struct Trails<'a> {
    atlas: Arc<Atlas<'a>>,
    /// By the trail before, and the field that comes next.
    extended: FxHashMap<(u32, ClassId, Slot), u32>,
    /// The way back down from a known node.
    below: Vec<(Node, Option<Link>)>,
}

/// The objects at the end of one trail.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Crowd {
    pub bytes: u64,
    pub count: u64,
    pub first: Node,
    /// Picked as if at random, since the first is often unlike the rest, as a list's head is.
    pub typical: Node,
}

impl Crowd {
    fn join(&mut self, later: Crowd) {
        (self.bytes, self.count) = (self.bytes + later.bytes, self.count + later.count);
        self.typical = std::cmp::min_by_key(self.typical, later.typical, |it| it.scrambled());
    }
}

impl<'a> Atlas<'a> {
    #[inline]
    fn known(&self, node: Node) -> &AtomicU32 {
        let blank = || (0..BLOCK_NODES).map(|_| AtomicU32::new(0)).collect();
        &self.known[node.index() / BLOCK_NODES].get_or_init(blank)[node.index() % BLOCK_NODES]
    }

    fn numbers(&self) -> MutexGuard<'_, Numbers<'a>> {
        self.numbers.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<'a> Numbers<'a> {
    fn after(&mut self, before: u32, name: Cow<'a, str>, slot: Slot) -> u32 {
        let class = if let Cow::Borrowed(class) = name { class } else { "" };
        *self.of.entry((before, name, slot)).or_insert_with(|| {
            self.fields.push((before, class, slot));
            self.fields.len() as u32 - 1
        })
    }

    /// A field that is on the trail already adds nothing.
    fn extend(&mut self, trail: u32, class: &'a str, slot: Slot) -> u32 {
        let earlier = std::iter::successors(Some(self.fields[trail as usize]), |it| {
            (it.0 != 0).then(|| self.fields[it.0 as usize])
        });
        let is_known = earlier
            .enumerate()
            .any(|(len, it)| len == MOST_FIELDS || (it.1, it.2) == (class, slot));
        if is_known { trail } else { self.after(trail, Cow::Borrowed(class), slot) }
    }
}

impl<'a> Trails<'a> {
    pub fn new(explorer: &'a Explorer<'a>) -> Trails<'a> {
        let blocks = explorer.cx.heap.graph.len().div_ceil(BLOCK_NODES);
        let known = (0..blocks).map(|_| OnceLock::new()).collect();
        let numbers =
            Numbers { of: FxHashMap::default(), fields: vec![(0, "", Slot::EXTRA)] }.into();
        Trails {
            atlas: Atlas { explorer, known, numbers }.into(),
            extended: FxHashMap::default(),
            below: Vec::new(),
        }
    }

    /// For another core. It gives the same trails.
    pub fn share(&self) -> Trails<'a> {
        Trails { atlas: self.atlas.clone(), extended: FxHashMap::default(), below: Vec::new() }
    }

    /// Sums reachable nodes by their trails, on all cores.
    pub fn crowds(&self, nodes: &[Node]) -> FxHashMap<Trail, Crowd> {
        let Explorer { cx, tree, .. } = self.atlas.explorer;
        cx.index_referrers();
        let add = |crowds: &mut FxHashMap<Trail, Crowd>, (trail, crowd)| {
            crowds.entry(trail).and_modify(|known| known.join(crowd)).or_insert(crowd);
        };
        let parts = nodes.par_chunks(1 << 14).map_init(
            || self.share(),
            |trails, nodes| {
                let mut crowds = FxHashMap::default();
                for &first in nodes {
                    add(
                        &mut crowds,
                        (
                            trails.to(first),
                            Crowd { bytes: tree.retained(first), count: 1, first, typical: first },
                        ),
                    );
                }
                crowds
            },
        );
        parts.reduce(FxHashMap::default, |mut crowds, later| {
            later.into_iter().for_each(|crowd| add(&mut crowds, crowd));
            crowds
        })
    }

    pub fn to(&mut self, mut node: Node) -> Trail {
        let explorer @ Explorer { cx, paths, .. } = self.atlas.explorer;
        let (mut below, mut tag) = (std::mem::take(&mut self.below), cx.heap.graph.tag(node));
        while self.atlas.known(node).load(Relaxed) == 0 {
            // Most steps are inside a collection or along a chain, and need no link.
            if let Some(from) = paths.parent(node) {
                let class = ClassId(cx.heap.graph.tag(from));
                if !cx.may_anchor(class)
                    && (cx.roles.of_class(class).is_container() || class.0 == tag)
                {
                    below.push((node, None));
                    (node, tag) = (from, class.0);
                    continue;
                }
                tag = class.0;
            }
            let link = explorer.last_link(node);
            match link.and_then(|link| Some((link, link.from()?))) {
                Some((link, from)) if cx.anchor(link).is_none() => {
                    below.push((node, Some(link)));
                    node = from;
                }
                _ => self.atlas.known(node).store(self.start(link), Relaxed),
            }
        }
        let mut trail = self.atlas.known(node).load(Relaxed);
        while let Some((node, link)) = below.pop() {
            trail = link.map_or(trail, |link| self.extend(trail, link));
            self.atlas.known(node).store(trail, Relaxed);
        }
        self.below = below;
        Trail(trail)
    }

    /// The trail that ends with this link.
    pub fn through(&mut self, link: Link) -> Trail {
        match link.from().filter(|_| self.atlas.explorer.cx.anchor(link).is_none()) {
            Some(from) => {
                let before = self.to(from).0;
                Trail(self.extend(before, link))
            }
            None => Trail(self.start(Some(link))),
        }
    }

    fn start(&self, link: Option<Link>) -> u32 {
        let Explorer { cx, describer, .. } = self.atlas.explorer;
        let holder = link.and_then(|link| match cx.anchor(link)? {
            Anchor::Loader(_) => Some(describer.field(link, names::full)),
            _ => describer.first_step(link),
        });
        self.atlas.numbers().after(0, holder.unwrap_or_default().into(), Slot::EXTRA)
    }

    fn extend(&mut self, trail: u32, link: Link) -> u32 {
        let cx = self.atlas.explorer.cx;
        let Source::Field(from, slot) = link.source else { return trail };
        let class = cx.heap.object(from).class();
        if cx.roles.of_class(class.id).is_container()
            || class.id == cx.heap.object(link.to).class().id
        {
            return trail;
        }
        let extend = || self.atlas.numbers().extend(trail, &class.name, slot);
        *self.extended.entry((trail, class.id, slot)).or_insert_with(extend)
    }
}
