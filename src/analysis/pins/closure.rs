//! The search back from the entries, for the outside objects that lead to one.

use crate::analysis::context::Context;
use crate::analysis::link::{Link, Source};
use crate::analysis::reach::Reach;
use crate::graph::{Bitmap, Node};
use crate::heap::ClassId;
use crate::hprof::ReadError;
use crate::java::Role;
use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// Once the search has visited one object in so many, other cores list referrers ahead of it.
const LARGE_SHARE: usize = 16;
/// The room for so many visits is checked at a time.
const VISITS_AT_ONCE: usize = 1 << 19;
/// About how many bytes an object's referrers and its place in the queue take.
const BYTES_PER_VISIT: usize = 12;

pub struct Closure<'a> {
    cx: &'a Context<'a>,
    reach: &'a Reach,
    pub members: Bitmap,
    /// The members that are collections, or parts of one.
    pub collections: Bitmap,
    /// Members whose referrers were not followed, for want of budget.
    pub open: Vec<Node>,
    /// The links to members at which paths start.
    pub anchors: Vec<Link>,
    waiting: VecDeque<(Node, Role)>,
    visited: usize,
}

impl<'a> Closure<'a> {
    pub fn new(
        cx: &'a Context<'a>,
        reach: &'a Reach,
        entries: impl Iterator<Item = Link>,
    ) -> Closure<'a> {
        let [members, collections] = [(); 2].map(|()| Bitmap::new(cx.heap.graph.len()));
        let (open, anchors, waiting) = Default::default();
        let mut closure =
            Closure { cx, reach, members, collections, open, anchors, waiting, visited: 0 };
        entries.for_each(|entry| closure.add(entry));
        closure.anchors.clear();
        closure
    }

    /// Goes on past `budget` more ordinary objects, and any number of others.
    pub fn grow(&mut self, mut budget: usize) -> Result<(), ReadError> {
        self.waiting.extend(self.open.drain(..).map(|node| (node, Role::Plain)));
        let (cx, outside) = (self.cx, &self.reach.outside);
        let large = (cx.heap.graph.len() / LARGE_SHARE).max(VISITS_AT_ONCE);
        while !self.waiting.is_empty() && self.visited < large {
            cx.budget.check(VISITS_AT_ONCE * BYTES_PER_VISIT)?;
            self.visit(VISITS_AT_ONCE, &mut budget);
        }
        if !self.waiting.is_empty() {
            cx.budget.check(outside.len().saturating_sub(self.visited) * BYTES_PER_VISIT)?;
            let is_over = AtomicBool::new(false);
            let search = || {
                self.visit(usize::MAX, &mut budget);
                is_over.store(true, Relaxed);
            };
            let prepare =
                || cx.index_referrers().prepare(&cx.heap.graph, outside, || !is_over.load(Relaxed));
            rayon::join(search, prepare);
        }
        Ok(())
    }

    fn visit(&mut self, most: usize, budget: &mut usize) {
        let (cx, reach) = (self.cx, self.reach);
        let (graph, referrers) = (&cx.heap.graph, cx.index_referrers());
        for _ in 0..most {
            let Some((node, role)) = self.waiting.pop_front() else { return };
            if role == Role::Plain {
                let Some(left) = budget.checked_sub(1) else {
                    self.open.push(node);
                    continue;
                };
                *budget = left;
            }
            self.visited += 1;
            cx.roots_of(node)
                .for_each(|root| self.anchors.push(Link { source: Source::Root(root), to: node }));
            for &from in
                referrers.of(graph, node).iter().filter(|&&from| reach.outside.contains(from))
            {
                let class = cx.heap.class(ClassId(graph.tag(from)));
                // Which of an ordinary object's links it is makes no difference.
                if cx.may_anchor(class.id)
                    || class.strength.is_some()
                    || reach.assumed.contains(&from)
                {
                    cx.links_between(from, node, reach.soft, |link| self.add(link));
                } else {
                    self.admit(from, cx.roles.of_class(class.id));
                }
            }
        }
    }

    fn add(&mut self, link: Link) {
        match link.from().filter(|_| !self.reach.starts_path(self.cx, link)) {
            Some(from) => self.admit(from, self.cx.roles.of(from)),
            None => self.anchors.push(link),
        }
    }

    #[inline(always)]
    fn admit(&mut self, node: Node, role: Role) {
        if self.members.insert_alone(node) {
            self.waiting.push_back((node, role));
            if role.is_collection() {
                self.collections.insert_alone(node);
            }
        }
    }
}
