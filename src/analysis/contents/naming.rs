//! The path to an object from its holder, and the field that the object is known by.

use super::Explorer;
use crate::analysis::describe::Step;
use crate::analysis::link::{Anchor, Link, Source};
use crate::analysis::pins::Path;
use crate::graph::{Form, Node};
use crate::heap::{Class, Object};
use crate::java::Role;
use itertools::Itertools;

pub const FINALIZER_QUEUE: &str = "the finalizer queue";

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
