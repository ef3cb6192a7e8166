//! The path to an object from its holder, and which objects are held in the same way.

use super::Explorer;
use crate::analysis::describe::{Step, names};
use crate::analysis::link::{Anchor, Link, Source};
use crate::analysis::pins::Path;
use crate::graph::{Form, Node, Slot};
use crate::heap::{Class, ClassId, Object};
use crate::java::Role;
use itertools::Itertools;
use rustc_hash::FxHashMap;
use std::borrow::Cow;

pub const FINALIZER_QUEUE: &str = "the finalizer queue";
/// Past this many fields, trails are not told apart.
const MOST_FIELDS: usize = 12;

/// The same for objects reached by the same fields, whatever collections, threads or repeats lie between.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Trail(u32);

pub struct Trails<'a> {
    explorer: &'a Explorer<'a>,
    /// By node; 0 where not worked out yet.
    known: Vec<u32>,
    /// By the trail before, or 0, and the class and slot or the holder that come next.
    numbers: FxHashMap<(u32, Cow<'a, str>, Slot), u32>,
    /// By trail: the one before it, and its last field.
    fields: Vec<(u32, &'a str, Slot)>,
}

impl<'a> Trails<'a> {
    pub fn new(explorer: &'a Explorer<'a>) -> Trails<'a> {
        let known = vec![0; explorer.cx.heap.graph.len()];
        Trails {
            explorer,
            known,
            numbers: FxHashMap::default(),
            fields: vec![(0, "", Slot::EXTRA)],
        }
    }

    pub fn to(&mut self, mut node: Node) -> Trail {
        let Explorer { cx, paths, .. } = self.explorer;
        let (mut below, mut tag) = (Vec::new(), cx.heap.graph.entry(node).tag);
        while self.known[node.index()] == 0 {
            // Most steps are inside a collection or along a chain, and need no link.
            if let Some(from) = paths.parent(node) {
                let class = ClassId(cx.heap.graph.entry(from).tag);
                if !cx.may_anchor(class)
                    && (cx.roles.of_class(class).is_container() || class.0 == tag)
                {
                    below.push((node, None));
                    (node, tag) = (from, class.0);
                    continue;
                }
                tag = class.0;
            }
            let link = self.explorer.last_link(node);
            match link.and_then(|link| Some((link, link.from()?))) {
                Some((link, from)) if cx.anchor(link).is_none() => {
                    below.push((node, Some(link)));
                    node = from;
                }
                _ => self.known[node.index()] = self.start(link),
            }
        }
        let mut trail = self.known[node.index()];
        for (node, link) in below.into_iter().rev() {
            trail = link.map_or(trail, |link| self.extend(trail, link));
            self.known[node.index()] = trail;
        }
        Trail(trail)
    }

    /// The trail that ends with this link.
    pub fn through(&mut self, link: Link) -> Trail {
        match link.from().filter(|_| self.explorer.cx.anchor(link).is_none()) {
            Some(from) => {
                let before = self.to(from).0;
                Trail(self.extend(before, link))
            }
            None => Trail(self.start(Some(link))),
        }
    }

    fn start(&mut self, link: Option<Link>) -> u32 {
        let Explorer { cx, describer, .. } = self.explorer;
        let holder = link.and_then(|link| match cx.anchor(link)? {
            Anchor::Loader(_) => Some(describer.field(link, names::full)),
            _ => describer.first_step(link),
        });
        self.number(0, holder.unwrap_or_default().into(), Slot::EXTRA)
    }

    fn extend(&mut self, trail: u32, link: Link) -> u32 {
        let cx = self.explorer.cx;
        let Source::Field(from, slot) = link.source else { return trail };
        let class = cx.heap.object(from).class();
        let earlier = std::iter::successors(Some(self.fields[trail as usize]), |it| {
            (it.0 != 0).then(|| self.fields[it.0 as usize])
        });
        let adds_nothing = cx.roles.of_class(class.id).is_container()
            || class.id == cx.heap.object(link.to).class().id
            || earlier
                .enumerate()
                .any(|(len, it)| len == MOST_FIELDS || (it.1, it.2) == (&class.name, slot));
        if adds_nothing { trail } else { self.number(trail, Cow::Borrowed(&class.name), slot) }
    }

    fn number(&mut self, before: u32, name: Cow<'a, str>, slot: Slot) -> u32 {
        let class = if let Cow::Borrowed(class) = name { class } else { "" };
        *self.numbers.entry((before, name, slot)).or_insert_with(|| {
            self.fields.push((before, class, slot));
            self.fields.len() as u32 - 1
        })
    }
}

impl Explorer<'_> {
    /// The last link of the shortest path to a reachable node.
    pub(super) fn last_link(&self, node: Node) -> Option<Link> {
        match self.paths.parent(node) {
            Some(from) => self.cx.link_between(from, node),
            None => self
                .cx
                .roots_of(node)
                .next()
                .map(|root| Link { source: Source::Root(root), to: node }),
        }
    }

    /// The shortest path that ends with this link, from the last anchor on it.
    pub(super) fn path_through(&self, last: Option<Link>) -> Path {
        let before =
            |&link: &Link| self.last_link(link.from().filter(|_| self.cx.anchor(link).is_none())?);
        let links = std::iter::successors(last, before).collect_vec();
        let mut path = Path::default().then(links.into_iter().rev());
        path.links.shrink_to_fit();
        path
    }

    pub(super) fn path_to(&self, node: Node) -> Path {
        self.path_through(self.last_link(node))
    }

    pub(super) fn steps(&self, path: &Path) -> Vec<Step> {
        self.describer.steps(path, None)
    }

    /// The field that an object is known by, and the path to it.
    pub(super) fn holder(&self, node: Node, spell: fn(&Class) -> String) -> (String, Path) {
        let path = self.path_to(node);
        let is_dying = path.links.is_empty() && self.cx.heap.mirrored(node).is_none();
        (if is_dying { FINALIZER_QUEUE.into() } else { self.field_on(&path, spell) }, path)
    }

    /// A path's last field that is not the JDK's or a linked structure's own, if it has one.
    pub(super) fn field_on(&self, path: &Path, spell: fn(&Class) -> String) -> String {
        let (cx, describer) = (self.cx, &self.describer);
        let Some(&first) = path.links.first() else { return "the JVM".into() };
        let class = |node| cx.heap.object(node).class().id;
        let fields = path.links.iter().filter(|&&link| !cx.is_jdk_link(link));
        let fields = fields.filter_map(|&link| Some((link, cx.field_of(link)?))).collect_vec();
        let uses = fields.iter().map(|(_, (class, name))| (&class.name, *name)).counts();
        let once = fields.iter().take_while(|(link, (owner, name))| {
            uses[&(&owner.name, *name)] == 1
                && link.from().is_none_or(|from| {
                    cx.roles.of(from) == Role::Mirror || class(from) != class(link.to)
                })
        });
        let owns_collection = |link: &&Link| {
            link.from().is_some_and(|from| cx.roles.of(from) == Role::Plain)
                && cx.roles.of(link.to).is_collection()
                && cx.heap.graph.entry(link.to).form != Form::Blob
        };
        match (once.last(), cx.anchor(first), path.links.iter().find(owns_collection)) {
            (_, None, _) => FINALIZER_QUEUE.into(),
            (Some(&(link, _)), ..)
            | (None, Some(Anchor::Thread(_) | Anchor::Native(_)), Some(&link)) => {
                describer.field(link, spell)
            }
            (None, Some(Anchor::ThreadLocal(_)), _) => {
                self.thread_local(describer.key_of(first), spell)
            }
            (None, Some(Anchor::Thread(thread)), None) if first.from().is_none() => {
                let step = describer.first_step(first).unwrap_or_else(|| describer.thread(thread));
                step.trim_matches(['<', '>']).split(", line ").next().unwrap_or_default().into()
            }
            (None, ..) => describer.field(first, spell),
        }
    }

    pub(super) fn thread_local(&self, key: Option<Object>, spell: fn(&Class) -> String) -> String {
        let field = key
            .and_then(|key| self.describer.owning_field(key))
            .map(|(class, name)| format!("{}.{name}", spell(class)));
        format!("thread-local {}", field.unwrap_or_else(|| self.describer.name_of_key(key)))
    }
}
