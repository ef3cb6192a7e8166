//! Names that several loaders have defined, and whether that is a conflict.

use super::{Explorer, UnknownTarget};
use crate::graph::Node;
use crate::heap::Class;
use crate::java::{code_source, short_location};
use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};
use std::cmp::Reverse;

/// Of a longer chain of parents, only the nearest are looked at.
const MOST_ANCESTORS: usize = 64;

/// How the loaders of one name's copies stand to each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum Relation {
    /// One is an ancestor of another, so an app can meet both copies.
    Conflict,
    /// Separate live loaders each have a copy, which matters only if they pass objects.
    Separate,
    /// Generations of one app, or stale loaders beside at most one live one.
    Generations,
    /// There is one copy.
    Single,
}

/// Classes that the same loaders have each defined from the same places.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Duplicate {
    /// Whether the copies conflict.
    pub relation: Relation,
    /// Their names, in order.
    pub classes: Vec<String>,
    /// One for each loader.
    pub copies: Vec<ClassCopy>,
}

/// One loader's copy of a class.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct ClassCopy {
    /// The loader's app and generation.
    pub loader: String,
    /// The loader's id.
    pub loader_id: String,
    /// The loader is stale.
    pub stale: bool,
    /// The JAR or folder that the class came from.
    pub source: Option<String>,
    /// The pasted message names this loader.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub named: bool,
}

/// The copies of the class that was asked about, and what to do.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Clash {
    /// The class's name.
    pub class: String,
    /// How the copies stand to each other: those that the message names, if it names two.
    pub relation: Relation,
    /// Every copy in the dump.
    pub copies: Vec<ClassCopy>,
    /// The nearest loader that all of those see.
    pub shared_loader: String,
    /// What to change.
    pub advice: String,
}

/// The words that come before the class in HotSpot's messages, the most telling first.
const BEFORE_CLASS: [&str; 10] = [
    "different Class objects for the type ",
    "different Class objects for type ",
    "wants to load class ",
    "wants to load interface ",
    "wants to load abstract class ",
    "with name ",
    "definition for name: ",
    "definition for ",
    "cannot be cast to class ",
    "cannot be cast to ",
];

/// The class that a `ClassCastException` or `LinkageError` is about, or else the text itself.
fn class_in(message: &str) -> String {
    let message = message.split_whitespace().join(" ");
    let after = |words: &str| Some(message.split_once(words)?.1);
    let rest = BEFORE_CLASS
        .into_iter()
        .find_map(after)
        .or_else(|| Some(after("Cannot cast ")?.split_once(" to ")?.1));
    let word = rest.map_or(&*message, |rest| rest.split(' ').next().unwrap_or(rest));
    let word = word.trim_matches(['"', '\'', '.', ',', ';', ')']).trim_end_matches("[]");
    let element =
        word.strip_prefix('[').and_then(|it| it.trim_start_matches('[').strip_prefix('L'));
    element.unwrap_or(word).replace('/', ".")
}

impl<'a> Explorer<'a> {
    pub fn duplicates(&self) -> Vec<Duplicate> {
        let is_comparable = |class: &&Class| {
            let is_made_up =
                class.is_hidden() || class.name.contains("$Proxy") || class.name.ends_with("-info");
            class.object.is_some() && !class.is_array() && !is_made_up && !class.unloads_alone
        };
        let by_name = self
            .cx
            .heap
            .classes()
            .iter()
            .filter(is_comparable)
            .into_group_map_by(|class| &*class.name);
        let mut by_places = FxHashMap::<_, (Vec<String>, Vec<&Class>)>::default();
        for (name, mut copies) in by_name.into_iter().filter(|it| it.1.len() > 1) {
            copies.sort_by_key(|class| class.loader);
            let domain = |class: &Class| {
                Some(self.cx.heap.object(class.object?).slot(Class::PROTECTION_DOMAIN)?.node)
            };
            let places = copies.iter().map(|class| (class.loader, domain(class))).collect_vec();
            by_places.entry(places).or_insert((Vec::new(), copies)).0.push(name.into());
        }
        let describe = |(_, (mut classes, copies)): (_, (Vec<String>, Vec<&Class>))| {
            classes.sort();
            Duplicate {
                relation: self.relation(&copies),
                classes,
                copies: self.copies(&copies, |_| false),
            }
        };
        let mut duplicates: Vec<Duplicate> = by_places.into_par_iter().map(describe).collect();
        duplicates.sort_by_cached_key(|it| {
            (it.relation, Reverse(it.classes.len()), it.classes[0].clone())
        });
        duplicates
    }

    /// `query` is a class's name, or a message about it.
    pub fn clash(&self, query: &str) -> Result<Clash, UnknownTarget> {
        let (all, message) =
            (self.classes_named(&class_in(query))?, query.split_whitespace().join(" "));
        let is_named = |class: &Class| {
            let name = match class.loader {
                Some(loader) => self
                    .cx
                    .loaders
                    .position(loader)
                    .and_then(|at| self.cx.loaders.all[at].name_and_id()),
                None => Some("'bootstrap'".into()),
            };
            name.is_some_and(|name| message.contains(&format!(" {name}")))
        };
        let named = all.iter().copied().filter(|class| is_named(class)).collect_vec();
        let involved = if named.len() > 1 { &named } else { &all };
        let sees = |ancestor: Node, class: &&Class| self.ancestry(class.loader).contains(&ancestor);
        let common = self
            .ancestry(involved[0].loader)
            .find(|&it| involved.iter().all(|class| sees(it, class)));
        let (relation, shared_loader) = (self.relation(involved), self.loader_name(common));
        let class = all[0].name.to_string();
        let others = involved.iter().filter(|class| class.loader != common);
        let others = others.map(|class| {
            format!(
                "{} of {}",
                self.source(class).as_deref().unwrap_or("the classes"),
                self.app(class.loader)
            )
        });
        let others = others.unique().take(5).join(", ");
        let advice = match relation {
            Relation::Conflict => format!(
                "A loader has its own copy of a class that its ancestor has too, so the app meets two types of one name. Keep {class} only in {shared_loader}, and take it out of {others} (in Maven, scope `provided`)."
            ),
            Relation::Separate => format!(
                "Separate loaders each have a copy, and an object of one cannot be used as the other. If they pass such objects, move {class} to {shared_loader}, which they all see, and take it out of {others}."
            ),
            Relation::Generations => format!(
                "An object of an old generation has outlived it and reached the new one; `leakpin leaks` shows what holds it. If such objects must outlast a redeploy, move {class} to {shared_loader}."
            ),
            Relation::Single => "Only one loader in this dump has defined it. If a cast to it failed, the other copy has been unloaded or was never defined, or the object is simply of another type.".into(),
        };
        Ok(Clash { class, relation, copies: self.copies(&all, is_named), shared_loader, advice })
    }

    /// A loader and its parents, without the boot loader.
    fn ancestry(&self, loader: Option<Node>) -> impl Iterator<Item = Node> {
        let loaders = &self.cx.loaders;
        let first = loader.and_then(|loader| loaders.position(loader));
        std::iter::successors(first, |&at| loaders.all[at].parent)
            .take(MOST_ANCESTORS)
            .map(|at| loaders.all[at].object.node)
    }

    fn relation(&self, copies: &[&Class]) -> Relation {
        let loaders: FxHashSet<Option<Node>> = copies.iter().map(|class| class.loader).collect();
        let shadows_ancestor = |&loader: &Option<Node>| {
            let mut above = self.ancestry(loader).skip(1).map(Some).chain([None]);
            let is_generation =
                |ancestor| self.is_stale(ancestor) && self.app(ancestor) == self.app(loader);
            loader.is_some()
                && above.any(|ancestor| loaders.contains(&ancestor) && !is_generation(ancestor))
        };
        match loaders.iter().filter(|&&loader| !self.is_stale(loader)).count() {
            _ if loaders.len() == 1 => Relation::Single,
            _ if loaders.iter().any(shadows_ancestor) => Relation::Conflict,
            0 | 1 => Relation::Generations,
            _ => Relation::Separate,
        }
    }

    fn source(&self, class: &Class) -> Option<String> {
        short_location(&code_source(self.cx.heap.object(class.object?))?)
    }

    fn copies(
        &self,
        classes: &[&Class],
        is_named: impl Fn(&Class) -> bool + Sync,
    ) -> Vec<ClassCopy> {
        let order = |class: &&&Class| {
            class.loader.map(|it| self.cx.loaders.position(it).map(|at| self.roster.listing[at]))
        };
        let copy = |class: &&Class| ClassCopy {
            loader: self.loader_name(class.loader),
            loader_id: class.loader.map_or("0x0".into(), |loader| self.id(loader)),
            stale: self.is_stale(class.loader),
            source: self.source(class),
            named: is_named(class),
        };
        classes.iter().sorted_by_cached_key(order).collect_vec().into_par_iter().map(copy).collect()
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_class_is_found_in_each_form_of_message() {
        for message in [
            "a.T",
            "a/T",
            "java.lang.ClassCastException: a.T cannot be cast to a.T",
            "class a.T cannot be cast to class a.T (a.T is in unnamed module of loader 'x' @1; a.T is in\n unnamed module of loader 'app')",
            "class b.Impl cannot be cast to class a.T (b.Impl is in unnamed module of loader 'x' @1)",
            "[La.T; cannot be cast to [La.T;",
            "Cannot cast a.T to a.T\r\n\tat java.base/java.lang.Class.cast(Class.java:3889)",
            "loader constraint violation: when resolving method \"Api.take(La/T;)V\" the class loader (instance of X) of the current class, Use, and the class loader (instance of Y) for the method's defining class, Api, have different Class objects for the type a/T used in the signature",
            "loader constraint violation: loader (instance of X) previously initiated loading for a different type with name \"a/T\"",
            "loader constraint violation: loader 'x' @1 wants to load interface a.T. A different interface with the same name was previously loaded by 'app'.",
            "loader (instance of  X): attempted  duplicate class definition for name: \"a/T\"",
            "loader 'x' @1 attempted duplicate class definition for a.T. (a.T is in unnamed module of loader 'x' @1)",
        ] {
            assert_eq!(super::class_in(message), "a.T", "{message}");
        }
    }
}
