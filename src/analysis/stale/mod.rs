//! Which loaders are stale, on what evidence, and which loaders are part of which.

mod names;
mod overrule;
mod superseded;

pub use names::natural_order;
pub use overrule::{UnknownLoader, as_id};
pub use superseded::shows_loader_ages;

use super::LeakOptions;
use super::context::Context;
use super::territory::{Territories, Territory};
use crate::graph::Node;
use crate::java::{Loader, State};
use itertools::Itertools;
use rayon::prelude::*;
use std::cmp::Reverse;

pub struct Roster {
    /// By app and generation.
    pub listed: Vec<Listed>,
    /// For each of the heap's loaders, the place in `listed` of the one that it is, or is part of.
    pub listing: Vec<Option<usize>>,
    /// Loaders that may have been replaced, in a dump that cannot show it.
    pub look_alikes: usize,
    pub territories: Territories,
    /// The name of each of the heap's loaders.
    pub names: Vec<String>,
    /// The loaders that were taken as evidence against an older one.
    pub successors: Vec<usize>,
    /// For each loader, whether it is a later generation of an app that has a stale one.
    pub is_of_stale_app: Vec<bool>,
}

/// A loader that is not part of another.
pub struct Listed {
    pub loader: usize,
    pub app: String,
    pub generation: u32,
    pub generations: u32,
    /// Set if it is stale.
    pub territory: Option<Territory>,
    pub evidence: String,
    pub classes: usize,
    pub folded_loaders: usize,
}

impl Roster {
    /// Loaders for which `is_garbage` holds supersede nothing.
    pub fn new(
        cx: &Context,
        options: &LeakOptions,
        is_garbage: &(dyn Fn(usize) -> bool + Sync),
    ) -> Result<Roster, UnknownLoader> {
        let all = &cx.loaders.all;
        let mut states: Vec<State> =
            all.iter().map(|loader| loader.lifecycle.state.clone()).collect();
        let mut names: Vec<String> = all.par_iter().map(names::app_name).collect();
        let mut successors = Vec::new();
        let mut look_alikes = Vec::new();
        for (old, new) in superseded::pairs(cx, is_garbage) {
            // Names and paths are what tell two apps from two generations.
            if cx.heap.facts.is_redacted && states[old] == State::Unknown {
                look_alikes.push(old);
                continue;
            }
            states[old] = State::Stopped("a newer loader of the same code has replaced it".into());
            names[old] = names[new].clone();
            successors.push(new);
        }
        successors.dedup();
        overrule::apply(cx, options, &names, &mut states)?;

        let app = |loader: usize| (&names[loader], &all[loader].class.name);
        let heads = fold(cx, &states, |child, parent| {
            app(child) == app(parent) && same_first_class(&all[child], &all[parent])
        });
        let count = |loader: &Loader| loader.classes.iter().filter(|it| !it.is_array()).count();
        let classes: Vec<usize> = all.par_iter().map(count).collect();
        let mut members = vec![(0, 0); all.len()];
        for (loader, &head) in heads.iter().enumerate() {
            members[head].0 += classes[loader];
            members[head].1 += usize::from(head != loader);
        }
        let is_stale = |loader: usize| matches!(states[loader], State::Stopped(_));
        let mut order: Vec<usize> = (0..all.len())
            .filter(|&loader| heads[loader] == loader && states[loader] != State::Helper)
            .collect();
        order.par_sort_by_cached_key(|&loader| {
            (
                names::natural_order(app(loader).0),
                app(loader),
                !is_stale(loader),
                Reverse(all[loader].age()),
            )
        });

        let (mut listed, mut stale_loaders) = (Vec::new(), Vec::new());
        let (mut territory_of_head, mut is_of_stale_app) =
            (vec![None; all.len()], vec![false; all.len()]);
        for generations in order.chunk_by(|&a, &b| app(a) == app(b)) {
            for (&loader, generation) in generations.iter().zip(1..) {
                is_of_stale_app[loader] = is_stale(generations[0]);
                if is_stale(loader) {
                    territory_of_head[loader] = Some(Territory(stale_loaders.len() as u32));
                    stale_loaders.push(all[loader].object.node);
                }
                listed.push(Listed {
                    loader,
                    app: names[loader].clone(),
                    generation,
                    generations: generations.len() as u32,
                    territory: territory_of_head[loader],
                    evidence: match &states[loader] {
                        State::Running(evidence) | State::Stopped(evidence) => evidence.clone(),
                        _ => "nothing shows that it is closed or replaced".into(),
                    },
                    classes: members[loader].0,
                    folded_loaders: members[loader].1,
                });
            }
        }
        let of_loader = heads.iter().map(|&head| territory_of_head[head]).collect_vec();
        let territories = Territories::new(cx, stale_loaders, &of_loader);
        let mut places = vec![None; all.len()];
        listed.iter().enumerate().for_each(|(place, listed)| places[listed.loader] = Some(place));
        let listing = heads.iter().map(|&head| places[head]).collect();
        let look_alikes =
            look_alikes.into_iter().filter(|&old| states[old] == State::Unknown).count();
        Ok(Roster { look_alikes, listed, listing, territories, names, successors, is_of_stale_app })
    }
}

fn same_first_class(a: &Loader, b: &Loader) -> bool {
    let first = |loader: &Loader| loader.named_classes().next().map(|class| class.name.clone());
    first(a).is_some() && first(a) == first(b)
}

/// For each loader, the loader that it is part of, which may be itself.
///
/// Whatever keeps a stale loader alive by being its descendant is part of it, unless it is known to
/// be running or is the next generation. Under a live loader, only helpers are folded.
fn fold(
    cx: &Context,
    states: &[State],
    is_next_generation: impl Fn(usize, usize) -> bool,
) -> Vec<usize> {
    let all = &cx.loaders.all;
    let mut dependants = vec![Vec::new(); all.len()];
    for (position, loader) in all
        .iter()
        .enumerate()
        .filter(|&(position, _)| !matches!(states[position], State::Running(_)))
    {
        // A helper's own class says nothing of whom it helps, unless that class is stale.
        let is_stale = |&node: &Node| {
            cx.loaders
                .position(node)
                .is_some_and(|loader| matches!(states[loader], State::Stopped(_)))
        };
        let definer =
            loader.class.loader.filter(|node| states[position] != State::Helper || is_stale(node));
        let others = [loader.lifecycle.owner, definer].into_iter().flatten();
        let parent = loader.parent.filter(|&parent| !is_next_generation(position, parent));
        for keeper in parent.into_iter().chain(others.filter_map(|node| cx.loaders.position(node)))
        {
            dependants[keeper].push(position);
        }
    }
    let claim = |starts: &mut dyn Iterator<Item = usize>,
                 heads: &mut [Option<usize>],
                 takes: &dyn Fn(usize) -> bool| {
        for start in starts {
            let mut waiting = vec![start];
            while let Some(loader) = waiting.pop() {
                if heads[loader].is_none() {
                    heads[loader] = Some(start);
                    waiting
                        .extend(dependants[loader].iter().filter(|&&dependant| takes(dependant)));
                }
            }
        }
    };
    let stale = || (0..all.len()).filter(|&loader| matches!(states[loader], State::Stopped(_)));
    let mut below_stale = vec![None; all.len()];
    claim(
        &mut stale().flat_map(|loader| dependants[loader].iter().copied()),
        &mut below_stale,
        &|_| true,
    );

    let mut heads = vec![None; all.len()];
    // The second round is for cycles of parents, which only a damaged dump has.
    claim(
        &mut stale().filter(|&loader| below_stale[loader].is_none()).chain(stale()),
        &mut heads,
        &|_| true,
    );
    let is_helper = |loader: usize| states[loader] == State::Helper;
    claim(&mut (0..all.len()).filter(|&loader| !is_helper(loader)), &mut heads, &is_helper);
    heads.into_iter().enumerate().map(|(loader, head)| head.unwrap_or(loader)).collect()
}
