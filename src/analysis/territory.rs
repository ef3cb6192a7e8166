//! Which stale loader an object belongs to: the loader, its classes and their instances, and the
//! same for every loader folded into it. Anything in a territory keeps its loader alive.

use super::context::Context;
use crate::graph::{Entry, Node};
use crate::heap::Class;
use crate::java::Role;
use rayon::prelude::*;
use rustc_hash::{FxBuildHasher, FxHashMap};

/// Stale loaders are numbered from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Territory(pub u32);

impl Territory {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Copy)]
enum Instances {
    Outside,
    In(Territory),
    /// Loaders and `Class` objects belong by what they stand for, not by their class.
    OneByOne,
}

pub struct Territories {
    by_class: Vec<Instances>,
    by_object: FxHashMap<Node, Territory>,
    /// Each territory's stale loader.
    pub loaders: Vec<Node>,
}

impl Territories {
    /// `of_loader` has the territory of each of the heap's loaders.
    pub fn new(cx: &Context, loaders: Vec<Node>, of_loader: &[Option<Territory>]) -> Territories {
        let of_class = |class: &Class| of_loader[cx.loaders.position(class.loader?)?];
        let instances = |class: &Class| match cx.roles.of_class(class.id) {
            Role::Mirror | Role::Loader => Instances::OneByOne,
            _ => of_class(class).map_or(Instances::Outside, Instances::In),
        };
        let stale =
            || cx.loaders.all.iter().zip(of_loader).filter_map(|(it, own)| Some((it, (*own)?)));
        let by_object = || {
            let objects = stale().map(|(loader, _)| 1 + loader.classes.len()).sum();
            let mut found = FxHashMap::with_capacity_and_hasher(objects, FxBuildHasher);
            for (loader, territory) in stale() {
                let mirrors = loader.classes.iter().filter_map(|class| class.object);
                found.extend(mirrors.chain([loader.object.node]).map(|node| (node, territory)));
            }
            found
        };
        let (by_object, by_class) =
            rayon::join(by_object, || cx.heap.classes().par_iter().map(instances).collect());
        Territories { by_class, by_object, loaders }
    }

    pub fn len(&self) -> usize {
        self.loaders.len()
    }

    pub fn all(&self) -> impl Iterator<Item = Territory> + Clone + use<> {
        (0..self.len() as u32).map(Territory)
    }

    #[inline(always)]
    pub fn of(&self, entry: &Entry) -> Option<Territory> {
        match self.by_class[entry.tag as usize] {
            Instances::Outside => None,
            Instances::In(territory) => Some(territory),
            Instances::OneByOne => self.by_object.get(&entry.node).copied(),
        }
    }
}
