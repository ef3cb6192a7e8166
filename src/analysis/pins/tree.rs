//! For each member of a region, the path from an anchor that tells a reader most.

use super::Path;
use super::members::Members;
use super::routes::{Route, Routes, Turn};
use crate::analysis::context::Context;
use crate::analysis::link::{Link, Source};
use crate::graph::{Node, Queue, zeros};
use crate::heap::{ClassId, Strength};
use crate::java::Role;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

const NO_PARENT: Node = Node(u32::MAX);
const ANCHORED: Node = Node(u32::MAX - 1);
/// How far apart milestones are.
const STRETCH: usize = 256;

#[derive(Default)]
pub struct Tree {
    /// By member.
    places: Vec<Place>,
    /// The anchor link of each member whose path starts with it.
    starts: FxHashMap<Node, Link>,
    /// Some objects down each long path, so that its start is found without walking all of it.
    milestones: FxHashMap<Node, Descent>,
    pub routes: Routes,
}

#[derive(Clone, Copy)]
struct Place {
    /// The object before it on its path.
    parent: Node,
    route: Route,
}

impl Default for Place {
    fn default() -> Place {
        Place { parent: NO_PARENT, route: Route::default() }
    }
}

/// What is known of an object that has just been given its path.
#[derive(Clone, Copy)]
struct Descent {
    route: Route,
    depth: u32,
    /// The last object in the part of the path's start that is kept.
    summit: Node,
}

impl Tree {
    /// `tiers` has the anchors, the best first.
    pub fn new(members: &Members, tiers: &[Vec<Link>]) -> Tree {
        let mut tree = Tree { places: zeros(members.numbers.len()), ..Tree::default() };
        let mut cleaners = Queue::default();
        // A hand-made list is shown from one of its ends, so that all of its nodes read alike.
        let mut lists = FxHashSet::default();
        let mut is_second_end = |link: &Link| {
            list_class(members.cx, link.to).is_some_and(|class| !lists.insert((link.from(), class)))
        };
        for tier in tiers {
            let (second, first): (Vec<Link>, Vec<Link>) =
                tier.iter().copied().partition(&mut is_second_end);
            for links in [first, second] {
                let mut seeds = Queue::default();
                links.into_iter().for_each(|link| tree.start(members, link, &mut seeds));
                tree.descend(members, seeds, Some(&mut cleaners));
            }
        }
        tree.descend(members, cleaners, None);
        tree
    }

    /// Makes the link its target's whole path, unless the target has a path already.
    fn start(&mut self, members: &Members, link: Link, waiting: &mut Queue<Descent>) {
        let Some(number) = members.numbers.get(link.to) else { return };
        if self.places[number].parent == NO_PARENT {
            let route = self.routes.after(Turn::Start(link));
            self.places[number] = Place { parent: ANCHORED, route };
            self.starts.insert(link.to, link);
            waiting.push(link.to, Descent { route, depth: 0, summit: link.to });
        }
    }

    /// Breadth first, so that each path is a shortest one from the best tier of anchors.
    /// A cleaner shadows whatever it will clean up, so a path goes through one only as a last resort.
    fn descend(
        &mut self,
        members: &Members,
        mut waiting: Queue<Descent>,
        mut cleaners: Option<&mut Queue<Descent>>,
    ) {
        let (cx, graph) = (members.cx, &members.cx.heap.graph);
        while let Some((node, own)) = waiting.pop(graph) {
            let entry = graph.entry(node);
            let class = ClassId(entry.tag);
            if cx.heap.class(class).strength == Some(Strength::Phantom)
                && let Some(cleaners) = &mut cleaners
            {
                cleaners.push(node, own);
                continue;
            }
            if own.depth as usize % STRETCH == Path::KEPT {
                self.milestones.insert(node, own);
            }
            let is_plain = cx.roles.of_class(class) == Role::Plain;
            members.links_from(
                &entry,
                #[inline(always)]
                |Link { source, to }, number| {
                    let place = &mut self.places[number];
                    let (NO_PARENT, Source::Field(_, slot)) = (place.parent, source) else {
                        return;
                    };
                    let route = if is_plain && graph.tag(to) != entry.tag {
                        self.routes.after(Turn::Field(own.route, class, slot))
                    } else {
                        own.route
                    };
                    *place = Place { parent: node, route };
                    let summit = if (own.depth as usize) < Path::KEPT { to } else { own.summit };
                    waiting.push(to, Descent { route, depth: own.depth + 1, summit });
                },
            );
        }
    }

    #[inline]
    fn place(&self, members: &Members, node: Node) -> Place {
        members.numbers.get(node).map_or(Place::default(), |number| self.places[number])
    }

    pub fn has_path(&self, members: &Members, node: Node) -> bool {
        self.place(members, node).parent != NO_PARENT
    }

    #[inline]
    pub fn parent(&self, members: &Members, node: Node) -> Option<Node> {
        Some(self.place(members, node).parent).filter(|&parent| parent < ANCHORED)
    }

    #[inline]
    pub fn route(&self, members: &Members, node: Node) -> Route {
        self.place(members, node).route
    }

    pub fn path_to(&self, members: &Members, node: Node) -> Path {
        let ancestry = |node| std::iter::successors(Some(node), |&it| self.parent(members, it));
        let nodes = ancestry(node).take(2 * Path::KEPT).collect_vec();
        let top = nodes[nodes.len() - 1];
        let links = nodes
            .iter()
            .rev()
            .tuple_windows()
            .filter_map(|(&from, &to)| members.cx.first_link(from, to, members.reach.soft));
        if self.parent(members, top).is_none() {
            let start = self.starts.get(&top).copied();
            return Path { links: start.into_iter().chain(links).collect(), gap: None };
        }
        let milestone =
            ancestry(top).zip(0..).find_map(|(it, steps)| Some((self.milestones.get(&it)?, steps)));
        let (left_out, summit) = milestone
            .map_or((0, top), |(it, steps)| (it.depth as usize + steps - Path::KEPT, it.summit));
        let mut path = self.path_to(members, summit);
        path.gap = (left_out > 0).then_some((path.links.len(), left_out));
        path.then(links)
    }
}

/// The class of an ordinary object that refers to another of its kind.
fn list_class(cx: &Context, node: Node) -> Option<ClassId> {
    let entry = cx.heap.graph.entry(node);
    let is_linked = || entry.slots().flatten().any(|next| cx.heap.graph.tag(next) == entry.tag);
    Some(ClassId(entry.tag)).filter(|&class| cx.roles.of_class(class) == Role::Plain && is_linked())
}
