//! Where two classes of one name meet: casts, loader constraints and duplicate definitions.

use super::loading::Asker;
use super::{Failure, Machine};
use crate::heap::builder::Id;
use crate::runtime::files::ClassInfo;
use crate::runtime::scenario::action::Name;
use crate::runtime::search::LoaderId;
use rustc_hash::{FxHashMap, FxHashSet};

/// Loaders that must agree on what one name means, since it is in a signature that they share.
#[derive(Default)]
struct Constraint {
    loaders: FxHashSet<LoaderId>,
    class: Option<Id>,
}

#[derive(Default)]
pub struct Constraints(FxHashMap<Name, Vec<Constraint>>);

impl Constraints {
    fn class_for(&self, name: &str, loader: LoaderId) -> Option<Id> {
        self.0.get(name)?.iter().find(|constraint| constraint.loaders.contains(&loader))?.class
    }

    /// A loader has come to know the class.
    pub fn settle(&mut self, name: &str, loader: LoaderId, class: Id) {
        let constraints = self.0.get_mut(name).into_iter().flatten();
        constraints
            .filter(|constraint| constraint.loaders.contains(&loader))
            .for_each(|constraint| constraint.class = Some(class));
    }

    fn join(&mut self, name: &Name, loaders: [LoaderId; 2], class: Id) {
        let constraints = self.0.entry(name.clone()).or_default();
        let involved = constraints.extract_if(.., |constraint| {
            loaders.iter().any(|loader| constraint.loaders.contains(loader))
        });
        let mut joined = involved
            .reduce(|mut all, other| {
                all.loaders.extend(other.loaders);
                all
            })
            .unwrap_or_default();
        joined.loaders.extend(loaders);
        constraints.push(Constraint { class: Some(class), ..joined });
    }

    /// Forgets what has been unloaded.
    pub fn purge(&mut self, has_loader: impl Fn(LoaderId) -> bool, has_class: impl Fn(Id) -> bool) {
        for constraints in self.0.values_mut() {
            constraints.retain_mut(|constraint| {
                constraint.loaders.retain(|&loader| has_loader(loader));
                constraint.class = constraint.class.filter(|&class| has_class(class));
                constraint.loaders.len() > 1
            });
        }
    }
}

impl Machine<'_> {
    /// `class` is `None` for one that is about to be defined.
    pub(super) fn check_constraint(
        &self,
        loader: LoaderId,
        info: &ClassInfo,
        class: Option<Id>,
    ) -> Result<(), Failure> {
        match self
            .constraints
            .class_for(&info.name, loader)
            .filter(|&required| Some(required) != class)
        {
            Some(required) => Err(self.constraint_broken_by_load(loader, info, required)),
            None => Ok(()),
        }
    }

    /// Links a call from the app's main class to `callee.take(argument)`.
    pub(super) fn pass(
        &mut self,
        loader: LoaderId,
        main: &Name,
        argument: &Name,
        callee: &Name,
    ) -> Result<(), Failure> {
        let (ours, callee) =
            (self.load(loader, argument, Asker::Code)?, self.load(loader, callee, Asker::Code)?);
        let other = self.loader_of(callee);
        if other == loader {
            return Ok(());
        }
        let theirs = [
            self.state(other).known.get(argument).copied(),
            self.constraints.class_for(argument, other),
        ];
        match theirs.into_iter().flatten().find(|&theirs| theirs != ours) {
            Some(theirs) => Err(self.constraint_broken_by_call(
                self.state(loader).known[main],
                callee,
                [ours, theirs],
            )),
            None => {
                self.constraints.join(argument, [loader, other], ours);
                Ok(())
            }
        }
    }

    /// The class and everything that it extends or implements, except the JDK's types.
    pub(super) fn hierarchy(&self, class: Id) -> Vec<Id> {
        let (mut all, mut seen, mut next) = (vec![class], FxHashSet::default(), 0);
        while let Some(class) = all.get(next) {
            let supertypes =
                self.classes.get(class).into_iter().flat_map(|class| &class.supertypes);
            all.extend(supertypes.filter(|&&supertype| seen.insert(supertype)));
            next += 1;
        }
        all
    }
}
