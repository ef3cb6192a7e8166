//! The loaders under their parents, with what each defined and retains.

use super::Explorer;
use crate::analysis::describe::names;
use crate::analysis::{LoaderReport, Verdict};
use crate::graph::{Entry, Node};
use crate::heap::{Class, ClassId};
use crate::java::{Role, code_source, short_location};
use itertools::Itertools;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use std::cmp::Reverse;

/// One loader of the tree, with the loaders that are part of it.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct LoaderNode {
    /// The HPROF object id; `0x0` for the boot loader.
    pub id: String,
    /// Its parent's id. Only the boot loader has none.
    pub parent: Option<String>,
    /// How many ancestors it has.
    pub depth: usize,
    /// Its app, and its generation if the app has several.
    pub name: String,
    /// The loader's own class.
    pub class: Option<String>,
    /// What has become of it.
    pub verdict: Verdict,
    /// The evidence that it is stale, or live.
    pub reason: String,
    /// The classes that it defined, without array classes and with hidden ones.
    pub classes: usize,
    /// Its hidden classes and lambdas, by the class that they were defined for.
    pub hidden: Vec<HiddenClasses>,
    /// Loaders that are part of it, such as those of JSPs and reflection.
    pub folded_loaders: usize,
    /// If stale, what releasing it would free; if live, what it, its classes and their objects retain.
    pub retained_bytes: u64,
    /// The JARs and folders that it searches or has defined classes from.
    pub sources: Vec<String>,
}

/// The hidden classes of one loader that go by one class's name.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct HiddenClasses {
    /// The class with the lambdas, or the name that the hidden classes were given.
    pub defined_for: String,
    /// How many are lambdas.
    pub lambdas: usize,
    /// How many are not.
    pub others: usize,
}

impl Explorer<'_> {
    /// A loader's place among the listed ones. The boot loader comes last, and takes in helpers
    /// that work for no other.
    fn place(&self, loader: Option<Node>) -> usize {
        let place =
            loader.and_then(|loader| self.roster.listing[self.cx.loaders.position(loader)?]);
        place.unwrap_or(self.roster.listed.len())
    }

    /// Each parent comes before its children. `reports` are those of the listed loaders.
    pub fn loader_tree(&self, reports: &[LoaderReport]) -> Vec<LoaderNode> {
        let (cx, boot) = (self.cx, reports.len());
        let mut classes = vec![Vec::new(); boot + 1];
        for class in
            cx.heap.classes().iter().filter(|class| class.object.is_some() && !class.is_array())
        {
            classes[self.place(class.loader)].push(class);
        }
        let retained = self.retained_by_place();
        let node = |(place, classes): (usize, &Vec<&Class>)| {
            let (report, listed) = (reports.get(place), self.roster.listed.get(place));
            let loader = listed.map(|listed| &cx.loaders.all[listed.loader]);
            let stale = report.filter(|report| report.verdict != Verdict::Live);
            let mirrors = classes.iter().filter_map(|class| Some(cx.heap.object(class.object?)));
            let domains =
                mirrors.unique_by(|mirror| mirror.slot(Class::PROTECTION_DOMAIN).map(|it| it.node));
            let searched = loader.into_iter().flat_map(|loader| loader.search_path(&cx.roles));
            let sources = searched
                .chain(domains.filter_map(code_source))
                .filter_map(|path| short_location(&path));
            LoaderNode {
                id: report.map_or("0x0".into(), |report| report.id.clone()),
                parent: None,
                depth: 0,
                name: self.loader_name(loader.map(|loader| loader.object.node)),
                class: report.map(|report| report.class.clone()),
                verdict: report.map_or(Verdict::Live, |report| report.verdict),
                reason: report
                    .map_or("it is built into the JVM".into(), |report| report.reason.clone()),
                classes: classes.len(),
                hidden: hidden(classes),
                folded_loaders: report.map_or_else(
                    || self.roster.listing.iter().filter(|place| place.is_none()).count(),
                    |report| report.folded_loaders,
                ),
                retained_bytes: stale.map_or(retained[place], |report| report.retained_bytes),
                sources: sources.unique().collect(),
            }
        };
        let mut nodes: Vec<Option<LoaderNode>> =
            classes.par_iter().enumerate().map(node).map(Some).collect();

        let mut children = vec![Vec::new(); boot + 1];
        for (place, listed) in self.roster.listed.iter().enumerate().rev() {
            let parent = cx.loaders.all[listed.loader]
                .parent
                .map(|parent| cx.loaders.all[parent].object.node);
            children[self.place(parent)].push(place);
        }
        let mut tree: Vec<LoaderNode> = Vec::new();
        // A cycle of parents, which only a damaged dump has, is hung from the boot loader.
        let mut waiting =
            (0..boot).rev().map(|place| (place, Some(0))).chain([(boot, None)]).collect_vec();
        while let Some((place, parent)) = waiting.pop() {
            let Some(node) = nodes[place].take() else { continue };
            waiting.extend(children[place].iter().map(|&child| (child, Some(tree.len()))));
            let parent = parent.map(|parent| &tree[parent]);
            let (depth, parent) =
                (parent.map_or(0, |it| it.depth + 1), parent.map(|it| it.id.clone()));
            tree.push(LoaderNode { parent, depth, ..node });
        }
        tree
    }

    /// The boot loader's is what its classes' static fields retain, since all else is built of its classes.
    fn retained_by_place(&self) -> Vec<u64> {
        let (cx, boot) = (self.cx, self.roster.listed.len());
        let places = cx.heap.classes().iter().map(|class| self.place(class.loader)).collect_vec();
        let place = |entry: &Entry| match cx.roles.of_class(ClassId(entry.tag)) {
            Role::Mirror => cx.heap.mirrored(entry.node).map(|class| places[class.id.index()]),
            Role::Loader => Some(self.place(Some(entry.node))),
            _ => Some(places[entry.tag as usize]).filter(|&place| place != boot),
        };
        self.retained_by(boot + 1, |entry| place(entry).map(|place| place as u32))
    }
}

fn hidden(classes: &[&Class]) -> Vec<HiddenClasses> {
    let hidden = classes.iter().filter(|class| {
        class.is_hidden()
            || class.name.starts_with("java.lang.invoke.LambdaForm$") && class.unloads_alone
    });
    let definer = |class: &&&Class| {
        names::full(class).split("$$Lambda").next().unwrap_or_default().to_owned()
    };
    let count = |(defined_for, classes): (String, Vec<&&Class>)| {
        let lambdas = classes.iter().filter(|class| class.is_lambda()).count();
        HiddenClasses { defined_for, lambdas, others: classes.len() - lambdas }
    };
    let counts = hidden.into_group_map_by(definer).into_iter().map(count);
    counts
        .sorted_by_cached_key(|it| (Reverse(it.lambdas + it.others), it.defined_for.clone()))
        .collect()
}
