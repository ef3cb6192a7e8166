//! The views of one heap that every part of the analysis shares.

use super::link;
use crate::graph::{Bitmap, Node, Referrers};
use crate::heap::{Budget, Class, ClassId, Heap};
use crate::java::{Loaders, Role, Roles, Threads};
use rayon::prelude::*;
use std::sync::OnceLock;

const REFERRERS_PER_OBJECT: usize = 5;

pub struct Context<'h> {
    pub heap: &'h Heap,
    pub roles: Roles<'h>,
    pub loaders: Loaders<'h>,
    pub threads: Threads,
    pub budget: Budget,
    /// Each root's object and position, sorted.
    roots: Vec<(Node, u32)>,
    is_root: Bitmap,
    /// By class: whether a link out of one of its objects can be an anchor.
    anchoring: Vec<bool>,
    referrers: OnceLock<Referrers>,
}

impl<'h> Context<'h> {
    pub fn new(heap: &'h Heap) -> Context<'h> {
        let roles = Roles::new(heap);
        let (loaders, threads) =
            rayon::join(|| Loaders::new(heap, &roles), || Threads::new(heap, &roles));
        let mut roots: Vec<(Node, u32)> =
            heap.roots.iter().map(|root| root.object).zip(0..).collect();
        roots.par_sort_unstable();
        let is_root = Bitmap::new(heap.graph.len());
        roots.iter().for_each(|root| _ = is_root.insert(root.0));
        let anchoring = heap
            .classes()
            .par_iter()
            .map(|class| link::may_anchor(class, roles.of_class(class.id)))
            .collect();
        Context {
            heap,
            roles,
            loaders,
            threads,
            budget: Budget::default(),
            roots,
            is_root,
            anchoring,
            referrers: OnceLock::new(),
        }
    }

    #[inline]
    pub fn may_anchor(&self, class: ClassId) -> bool {
        self.anchoring[class.index()]
    }

    /// Built on first use, since `leaks` needs none if nothing is stale. That first use must be
    /// outside any parallel loop: a worker that waits for the sweep could be handed a second call.
    pub fn index_referrers(&self) -> &Referrers {
        self.referrers.get_or_init(|| {
            // Only for these can an instance be what keeps a class of another territory.
            let matters = |class: &Class| {
                class.unloads_alone || self.roles.of_class(class.id) == Role::Loader
            };
            Referrers::new(&self.heap.graph, self.heap.classes().par_iter().map(matters).collect())
        })
    }

    /// About how many bytes [`Context::index_referrers`] would still take.
    pub fn room_for_referrers(&self) -> usize {
        if self.referrers.get().is_some() {
            0
        } else {
            self.heap.graph.len() * REFERRERS_PER_OBJECT
        }
    }

    /// Every object that refers to `node`, with any strength.
    #[inline]
    pub fn referrers(&self, node: Node) -> &[Node] {
        self.index_referrers().of(&self.heap.graph, node)
    }

    /// The positions of the roots that hold an object.
    #[inline]
    pub fn roots_of(&self, node: Node) -> impl Iterator<Item = u32> {
        let first = if self.is_root.contains(node) {
            self.roots.partition_point(|root| root.0 < node)
        } else {
            self.roots.len()
        };
        self.roots[first..].iter().take_while(move |root| root.0 == node).map(|root| root.1)
    }
}
