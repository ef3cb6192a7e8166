//! Finds loaders that a newer loader of the same code has replaced, where no container says so.
//!
//! Sharing classes is not enough, since two apps share their libraries. Two loaders are versions
//! of one app if they have the same class, name and parent, began by loading the same class, and
//! either search the same places or loaded the same packages.

use crate::analysis::context::Context;
use crate::heap::Heap;
use crate::java::{Loader, State};
use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::{FxBuildHasher, FxHashSet};

/// How many apps that look alike an older loader is compared with.
const MOST_RIVALS: usize = 32;
const DEEPEST_EMPTY_ANCESTRY: usize = 16;

/// Only from HotSpot 8 does the order of a dump's classes follow their loaders' ages.
pub fn shows_loader_ages(heap: &Heap) -> bool {
    match heap.facts.java_release() {
        Some(release) => release >= 8,
        None => heap.facts.header.version.ends_with("1.0.2"),
    }
}

/// Each replaced loader with the newest loader of its code, grouped by the latter.
pub fn pairs(cx: &Context, is_garbage: &(dyn Fn(usize) -> bool + Sync)) -> Vec<(usize, usize)> {
    if !shows_loader_ages(cx.heap) {
        return Vec::new();
    }
    let all = &cx.loaders.all;
    let has_running_child: FxHashSet<usize> = all
        .iter()
        .filter(|loader| matches!(loader.lifecycle.state, State::Running(_)))
        .filter_map(|loader| loader.parent)
        .collect();
    let family = |position: usize| {
        let loader = &all[position];
        let first_class = &*loader.named_classes().next()?.name;
        let identity = match loader.lifecycle.state {
            State::Restartable => None,
            State::Unknown if !has_running_child.contains(&position) => {
                Some((&loader.name, first_class, host_of(all, loader)))
            }
            _ => return None,
        };
        Some(((loader.class.id, identity), position))
    };
    let members: Vec<_> = (0..all.len()).into_par_iter().filter_map(family).collect();
    let families = members
        .into_iter()
        .into_group_map_with_hasher(FxBuildHasher)
        .into_values()
        .filter(|family| family.len() > 1);
    let mut pairs: Vec<(usize, usize)> = families
        .collect_vec()
        .into_par_iter()
        .flat_map_iter(|mut family| {
            family.sort_by_cached_key(|&position| all[position].age());
            pair_up(cx, &family, is_garbage)
        })
        .collect();
    pairs.sort_unstable_by_key(|&(old, new)| (new, old));
    pairs
}

/// The nearest ancestor that has classes and is not an earlier generation.
fn host_of(all: &[Loader], loader: &Loader) -> Option<usize> {
    let ancestors = std::iter::successors(loader.parent, |&ancestor| all[ancestor].parent);
    let is_host = |&ancestor: &usize| {
        !all[ancestor].classes.is_empty() && !super::same_first_class(loader, &all[ancestor])
    };
    ancestors.take(DEEPEST_EMPTY_ANCESTRY).find(is_host)
}

/// `family` has the newest first.
fn pair_up(
    cx: &Context,
    family: &[usize],
    is_garbage: &dyn Fn(usize) -> bool,
) -> Vec<(usize, usize)> {
    let mut current: Vec<(usize, Code)> = Vec::new();
    let mut pairs = Vec::new();
    for &position in family {
        let loader = &cx.loaders.all[position];
        let code = Code::of(cx, loader);
        let is_restart = loader.lifecycle.state == State::Restartable;
        match current
            .iter()
            .rev()
            .take(MOST_RIVALS)
            .find(|(_, newer)| is_restart || newer.is_same_as(&code))
        {
            Some(&(newer, _)) => pairs.push((position, newer)),
            None if is_garbage(position) => {}
            None => current.push((position, code)),
        }
    }
    pairs
}

struct Code<'h> {
    /// Where the loader looks for classes, as far as it shows. Empty if it does not.
    places: Vec<String>,
    packages: FxHashSet<&'h str>,
}

impl<'h> Code<'h> {
    fn of(cx: &Context<'h>, loader: &Loader<'h>) -> Code<'h> {
        let mut places = loader.search_path(&cx.roles);
        if places.is_empty() {
            places.extend(loader.first_source());
        }
        places.sort_unstable();
        // Proxies and other generated classes go in numbered packages of their own.
        let packages = loader
            .named_classes()
            .filter(|class| !class.name.contains("$Proxy"))
            .map(|class| class.package());
        Code { places, packages: packages.collect() }
    }

    fn is_same_as(&self, other: &Code) -> bool {
        if !self.places.is_empty() && self.places == other.places {
            return true;
        }
        // One of them has run for longer, and so has loaded more.
        let same_packages =
            self.packages.is_subset(&other.packages) || other.packages.is_subset(&self.packages);
        let unversioned = |code: &Code| {
            code.places.iter().map(|place| without_versions(place)).sorted().collect_vec()
        };
        same_packages && unversioned(self) == unversioned(other)
    }
}

/// Drops what differs between deployments of one app: versions and the names of temporary folders.
fn without_versions(path: &str) -> String {
    let is_stable = |word: &&str| {
        !word.is_empty() && *word != "SNAPSHOT" && !word.contains(|c: char| c.is_ascii_digit())
    };
    path.split(|c: char| !c.is_alphanumeric()).filter(is_stable).join("/")
}
