//! Lists each class's copies, and says what is wrong with them.

use crate::report::{ClassCopies, ClassPathReport, PathEntry, Problem};
use crate::runtime::files::{FileError, Library, package_of};
use crate::runtime::jdk::Jdk;
use crate::runtime::search::{LoaderId, Origin, Resolver, SearchPath};
use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use std::sync::Arc;

/// A library, where a loader has it.
struct Place<'a> {
    loader: LoaderId,
    path: &'a SearchPath,
    library: &'a Arc<Library>,
    is_jdks: bool,
}

struct Audit<'a> {
    resolver: &'a Resolver,
    loader: LoaderId,
    places: Vec<Place<'a>>,
}

/// A class and the places that have it. If `is_found`, the first is the one that is loaded.
struct Copies {
    class: String,
    places: Vec<usize>,
    is_found: bool,
}

/// What is known of one copy's bytes.
struct Contents {
    /// The name that the file declares, if it is not that of its path.
    other_name: Option<Arc<str>>,
    checksum: Option<(usize, u32)>,
}

pub fn report(
    resolver: &Resolver,
    loader: LoaderId,
    jdk: &Jdk,
    which: &[String],
    notes: Vec<String>,
) -> Result<ClassPathReport, FileError> {
    let in_modules = resolver.modules.iter().map(|module| (module.loader, &module.paths));
    let in_loaders = resolver
        .ancestry(loader)
        .collect_vec()
        .into_iter()
        .rev()
        .map(|id| (id, &resolver.loader(id).paths));
    let paths = in_modules
        .chain(in_loaders)
        .flat_map(|(loader, paths)| paths.iter().map(move |path| (loader, &**path)));
    let is_in_home = |library: &Library| {
        jdk.home.as_ref().is_some_and(|home| {
            std::path::Path::new(&library.label).starts_with(home.join("lib/ext"))
        })
    };
    let places = paths.flat_map(|(loader, path)| {
        path.libraries.iter().map(move |library| Place {
            loader,
            path,
            library,
            is_jdks: path.origin == Origin::Jdk || is_in_home(library),
        })
    });
    let audit = Audit { resolver, loader, places: places.collect() };

    let copies = if which.is_empty() {
        audit.conflicts()
    } else {
        which.iter().map(|name| audit.look_up(name)).collect()
    };
    let classes = audit.read(&copies)?;
    let entry = |place: &Place| PathEntry {
        loader: resolver.loader(place.loader).name.to_string(),
        origin: place.path.origin.name().into(),
        source: place.library.label.clone(),
        classes: place.library.class_names().count(),
    };
    let path = audit.places.iter().filter(|place| !place.is_jdks).map(entry).collect();
    let classes = copies.iter().map(|copies| audit.explain(copies, &classes)).collect();
    Ok(ClassPathReport::new(resolver.release, path, classes, !which.is_empty(), notes))
}

impl Audit<'_> {
    /// Takes `a.B`, `a/B.class`, or `a.B.Inner` for `a.B$Inner`.
    fn look_up(&self, typed: &str) -> Copies {
        let name = typed.trim().trim_end_matches(".class").replace('/', ".");
        let nested =
            |name: &String| name.rsplit_once('.').map(|(outer, inner)| format!("{outer}${inner}"));
        let having = |name: &str| {
            self.places.iter().positions(|place| place.library.contains(name)).collect_vec()
        };
        let name = std::iter::successors(Some(name.clone()), nested)
            .find(|name| !having(name).is_empty())
            .unwrap_or(name);
        self.in_search_order(&name, having(&name))
    }

    /// The classes with more than one copy, or with one that cannot be loaded.
    fn conflicts(&self) -> Vec<Copies> {
        let mut having: FxHashMap<&str, Vec<usize>> = FxHashMap::default();
        let mut first: FxHashMap<&str, usize> = FxHashMap::default();
        for (position, place) in self.places.iter().enumerate().filter(|(_, place)| !place.is_jdks)
        {
            for class in place.library.class_names() {
                let first = *first.entry(class).or_insert(position);
                let is_plain = matches!(place.path.origin, Origin::ClassPath | Origin::Own)
                    && !class.starts_with("java.")
                    && self.resolver.module_of(class).is_none();
                if first != position || !is_plain {
                    having
                        .entry(class)
                        .or_insert_with(|| vec![first])
                        .extend((first != position).then_some(position));
                }
            }
        }
        for (position, place) in self.places.iter().enumerate().filter(|(_, place)| place.is_jdks) {
            for (class, &other) in
                place.library.class_names().filter_map(|class| first.get_key_value(&**class))
            {
                having.entry(class).or_insert_with(|| vec![other]).push(position);
            }
        }
        let copies =
            having.into_iter().sorted().map(|(class, places)| self.in_search_order(class, places));
        let is_boot = |copies: &Copies| {
            !matches!(self.places[copies.places[0]].path.origin, Origin::ClassPath | Origin::Own)
        };
        copies
            .filter(|copies| copies.places.len() > 1 || !copies.is_found || is_boot(copies))
            .collect()
    }

    fn in_search_order(&self, class: &str, mut places: Vec<usize>) -> Copies {
        let order = self.resolver.order(self.loader, class);
        let searched_at = |place: usize| {
            order.iter().position(|probe| std::ptr::eq(probe.path, self.places[place].path))
        };
        places.sort_by_key(|&place| (searched_at(place).unwrap_or(usize::MAX), place));
        let is_found = self
            .resolver
            .find(self.loader, class)
            .is_some_and(|found| !found.is_prohibited(class, self.resolver.release));
        Copies { class: class.into(), places, is_found }
    }

    /// Parses each class's first copy and takes the checksum of the others, opening each archive once.
    fn read<'c>(
        &self,
        copies: &'c [Copies],
    ) -> Result<FxHashMap<(usize, &'c str), Contents>, FileError> {
        let wanted = copies.iter().flat_map(|copies| {
            copies.places.iter().map(|&place| (place, (&*copies.class, place == copies.places[0])))
        });
        let read = |(place, classes): (usize, Vec<(&'c str, bool)>)| {
            let mut reader = self.places[place].library.reader();
            let contents = |(class, is_first)| {
                let contents = if is_first {
                    let info = reader.class(class)?;
                    Contents {
                        other_name: (*info.name != *class).then(|| info.name.clone()),
                        checksum: info.checksum,
                    }
                } else {
                    Contents { other_name: None, checksum: reader.checksum(class)? }
                };
                Ok(((place, class), contents))
            };
            classes.into_iter().map(contents).collect::<Result<Vec<_>, FileError>>()
        };
        let read: Vec<_> = wanted
            .into_group_map()
            .into_iter()
            .sorted_by_key(|wanted| wanted.0)
            .collect_vec()
            .into_par_iter()
            .map(read)
            .collect();
        read.into_iter().flatten_ok().collect()
    }

    fn explain(
        &self,
        copies: &Copies,
        classes: &FxHashMap<(usize, &str), Contents>,
    ) -> ClassCopies {
        let (resolver, name) = (self.resolver, &*copies.class);
        let all = copies
            .places
            .iter()
            .map(|&place| (&self.places[place], &classes[&(place, name)]))
            .collect_vec();
        let found = resolver.find(self.loader, name);
        let misnamed =
            all.first().and_then(|copy| copy.1.other_name.as_ref()).filter(|_| copies.is_found);
        let (winner, losers) = match all.split_first() {
            Some((winner, losers)) if copies.is_found && misnamed.is_none() => {
                (Some(winner), losers)
            }
            _ => (None, &all[..]),
        };
        let differs = |class: &Contents| {
            winner
                .and_then(|winner| winner.1.checksum.zip(class.checksum))
                .is_some_and(|(a, b)| a != b)
        };
        let any = |wanted: &dyn Fn(&Place) -> bool| losers.iter().any(|loser| wanted(loser.0));
        let won = |wanted: &dyn Fn(&Place) -> bool| winner.is_some_and(|winner| wanted(winner.0));
        let is_containers = |place: &Place| {
            place.loader != self.loader && !place.is_jdks && !self.loader.is_built_in()
        };
        let problems = [
            (
                Problem::Prohibited,
                found.as_ref().is_some_and(|found| found.is_prohibited(name, resolver.release)),
            ),
            (Problem::HiddenByModule, found.is_none() && !all.is_empty()),
            (Problem::WrongName, misnamed.is_some()),
            (Problem::OverridesJdk, won(&|place| !place.is_jdks) && any(&|place| place.is_jdks)),
            (Problem::ShadowedByJdk, won(&|place| place.is_jdks) && any(&|place| !place.is_jdks)),
            (
                Problem::DefinedByBoth,
                won(&|place| place.loader == self.loader) && any(&is_containers),
            ),
            (
                Problem::ShadowedByContainer,
                won(&is_containers) && any(&|place| place.loader == self.loader),
            ),
            (
                Problem::OrderDependent,
                won(&|winner| {
                    winner.library.listed_in.is_some()
                        && any(&|place| place.library.listed_in == winner.library.listed_in)
                }),
            ),
            (Problem::Differs, losers.iter().any(|loser| differs(loser.1))),
        ];
        let module = resolver.module_of(name).and_then(|module| module.paths[0].module.as_ref());
        let note = match (&found, misnamed, module) {
            (_, Some(declared), _) => Some(format!(
                "the file holds {declared}, so loading it throws NoClassDefFoundError"
            )),
            (Some(_), _, _) if !copies.is_found => Some(format!(
                "loading it throws SecurityException: Prohibited package name: {}",
                package_of(name)
            )),
            (Some(found), _, _) => found.remark().filter(|_| won(&|place| !place.is_jdks)),
            (None, _, Some(module)) if !all.is_empty() => {
                Some(format!("its package belongs to module {module}, so nothing else is searched"))
            }
            (None, _, _) => None,
        };
        let label = |copy: &(&Place, _)| copy.0.library.label.clone();
        ClassCopies {
            name: name.into(),
            source: winner.map(label),
            loader: winner.map(|winner| resolver.loader(winner.0.loader).name.to_string()),
            shadowed: losers.iter().map(label).collect(),
            differing: losers.iter().filter(|loser| differs(loser.1)).map(label).collect(),
            problems: problems
                .into_iter()
                .filter(|problem| problem.1)
                .map(|problem| problem.0)
                .collect(),
            note,
        }
    }
}
