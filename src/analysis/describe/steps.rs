//! A path as a Java programmer thinks of it: one `map[key]` step in place of a collection's
//! insides, and one step for a long run of the same field.

use super::{Describer, names};
use crate::analysis::link::{Anchor, Link, Source};
use crate::analysis::pins::Path;
use crate::graph::Node;
use crate::heap::{Hold, Object};
use crate::java::{MapEntry, Role};
use serde::{Deserialize, Serialize};

const LONGEST_KEY: usize = 80;

/// One step of a pin's path.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Step {
    /// The thread, field or variable that is followed, such as `Registry.listeners[…]`.
    pub via: String,
    /// The class of the object that it leads to.
    pub class: String,
    /// The HPROF id of that object.
    pub id: String,
    /// How many times in a row the step is taken.
    pub repeat: usize,
    /// This is the link to release.
    pub release: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mark {
    Thread,
    Link(usize),
}

struct Draft {
    via: String,
    to: Node,
    repeat: usize,
    release: bool,
}

/// The collection that a path is inside of.
#[derive(Default)]
struct Level {
    is_set: bool,
    has_subscript: bool,
}

impl Describer<'_> {
    pub fn steps(&self, path: &Path, mark: Option<Mark>) -> Vec<Step> {
        let mut drafts: Vec<Draft> = Vec::new();
        let mut level = Level::default();
        for (index, &link) in path.links.iter().enumerate() {
            let release = mark == Some(Mark::Link(index));
            let mut add =
                |via, to, repeat, release| drafts.push(Draft { via, to, repeat, release });
            let from = link.from().map(|from| self.cx.heap.object(from));
            let inside =
                from.filter(|from| index > 0 && self.cx.roles.of(from.node).is_container());
            if let Some((_, left_out)) = path.gap.filter(|gap| gap.0 == index) {
                // A run that goes on across the gap is one run, and a collection is one step.
                let before = path.links[index - 1];
                match (inside, self.field(before, names::simple)) {
                    (Some(_), _)
                        if before
                            .from()
                            .is_some_and(|from| self.cx.roles.of(from).is_container()) => {}
                    (_, field)
                        if path.links[index - 2..]
                            .iter()
                            .take(4)
                            .all(|&it| self.field(it, names::simple) == field) =>
                    {
                        add(field, before.to, left_out, false)
                    }
                    _ => add("…".into(), from.map_or(link.to, |from| from.node), left_out, false),
                }
            }
            if index == 0 {
                if let Some(Anchor::Thread(thread) | Anchor::ThreadLocal(thread)) =
                    self.cx.anchor(link)
                {
                    add(self.thread(thread), thread, 1, mark == Some(Mark::Thread));
                }
                self.first_step(link).into_iter().for_each(|via| add(via, link.to, 1, release));
            } else if inside
                .is_none_or(|from| self.is_own_field(link, from, index + 1 == path.links.len()))
            {
                level = Level::default();
                add(self.field(link, names::simple), link.to, 1, release);
            } else if let (Some(from), Some(last)) = (inside, drafts.last_mut()) {
                let subscript =
                    self.subscript(link, from, index + 1 == path.links.len(), &mut level);
                last.via.push_str(if last.via == "…" { "" } else { &subscript });
                (last.to, last.release) = (link.to, last.release | release);
            }
        }
        drafts.dedup_by(|next, run| {
            let continues = next.via == run.via && !next.release && !run.release;
            if continues {
                (run.to, run.repeat) = (next.to, run.repeat + next.repeat);
            }
            continues
        });
        let finish = |Draft { via, to, repeat, release }| {
            let to = self.cx.heap.object(to);
            Step { via, class: names::object(to), id: to.address().to_string(), repeat, release }
        };
        drafts.into_iter().map(finish).collect()
    }

    /// `None` for a thread's own root, which the thread's step has covered.
    pub fn first_step(&self, link: Link) -> Option<String> {
        let (cx, heap) = (self.cx, self.cx.heap);
        Some(match (cx.anchor(link), link.source) {
            (Some(Anchor::ThreadLocal(_)), Source::Field(entry, _)) => {
                format!("{}[{}]", cx.thread_of_local(heap.object(entry))?.1, self.key_name(link))
            }
            (Some(Anchor::ClassValue), _) => {
                format!("classValueMap[{}] of {}", self.key_name(link), self.holder(link))
            }
            (Some(Anchor::Thread(_)), Source::Root(root)) => {
                let root = heap.roots[root as usize];
                let frame = heap.stacks[root.stack? as usize]
                    .frames
                    .get(root.depth.map_or(usize::MAX, |depth| depth as usize));
                let place = frame.map_or("native code".into(), |frame| names::frame(heap, frame));
                match root.hold {
                    Hold::Thread => return None,
                    Hold::Code => format!("running {place}"),
                    _ => format!("<local variable in {place}>"),
                }
            }
            (Some(Anchor::Thread(_)), _) => self.field(link, names::simple),
            (Some(Anchor::Loader(_)), _) => {
                format!("{}: {}", self.holder(link), self.field(link, names::simple))
            }
            (_, Source::Field(from, _))
                if cx.roles.of(from) == Role::Mirror && cx.field_of(link).is_some() =>
            {
                format!("static {}", self.holder(link))
            }
            _ => self.holder(link),
        })
    }

    /// Whether the link is a collection's field that is not about its contents, as a comparator is.
    fn is_own_field(&self, link: Link, from: Object, is_last: bool) -> bool {
        self.cx.roles.of(from.node) == Role::Collection
            && (is_last || !self.cx.roles.of(link.to).is_collection())
    }

    /// What a link inside a collection adds to its step, which for most of them is nothing.
    fn subscript(&self, link: Link, from: Object, is_last: bool, level: &mut Level) -> String {
        let Source::Field(_, slot) = link.source else { return String::new() };
        let role = self.cx.roles.of(from.node);
        let next = if is_last { Role::Plain } else { self.cx.roles.of(link.to) };
        level.is_set |=
            from.is_a("java.util.AbstractSet") || from.class().name.ends_with("$KeySetView");
        level.has_subscript &= role != Role::Collection && !from.class().is_array();
        let field = from.field_in(slot).map(|(_, name)| name);
        let subscript = match MapEntry::of(from).filter(|_| role == Role::Internal) {
            Some(entry) if slot == entry.key_slot && !level.is_set => ".keySet()[…]".into(),
            Some(entry) if slot == entry.value_slot => {
                format!("[{}]", entry.key().map_or("null".into(), |key| self.key(key)))
            }
            _ if role == Role::Cell => ".get()".into(),
            _ if next == Role::Internal
                || (next == Role::Collection && (role == next || field == Some("this$0"))) =>
            {
                String::new()
            }
            _ if role == Role::Internal => if level.has_subscript { "" } else { "[…]" }.into(),
            _ => String::new(),
        };
        if !subscript.is_empty() || !next.is_container() {
            *level = Level { is_set: false, has_subscript: next.is_container() };
        }
        subscript
    }

    /// A key's class; its value only on request, since it may be a session id or a password.
    fn key(&self, key: Object) -> String {
        let value = || match &*key.class().name {
            "java.lang.String" => key
                .text()
                .map(|text| format!("{:?}", text.chars().take(LONGEST_KEY).collect::<String>())),
            "java.lang.Long" | "java.lang.Integer" | "java.lang.Short" | "java.lang.Byte" => {
                key.field_number("value").map(|number| number.to_string())
            }
            _ => key.get("java.lang.Enum", "name")?.text(),
        };
        let class =
            || key.mirrored().map_or_else(|| names::simple(key.class()), |_| names::object(key));
        self.options.values.then(value).flatten().unwrap_or_else(class)
    }
}
