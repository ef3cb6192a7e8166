//! What a path reads like: its anchor and its named fields, without collections or repetition.
//! Two links at the end of one route are the same place in the program, reached for two objects.

use crate::analysis::link::Link;
use crate::graph::Slot;
use crate::heap::ClassId;
use rustc_hash::FxHashMap;

/// Further fields do not change a route.
const LONGEST: usize = 24;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Route(u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Turn {
    Start(Link),
    Field(Route, ClassId, Slot),
}

#[derive(Default)]
pub struct Routes {
    /// Route `n` ends with turn `n - 1`. The default route has none.
    turns: Vec<Turn>,
    known: FxHashMap<Turn, Route>,
}

impl Routes {
    pub fn after(&mut self, turn: Turn) -> Route {
        if let Some(&route) = self.known.get(&turn) {
            return route;
        }
        let route = match turn {
            Turn::Field(before, class, slot)
                if self
                    .fields(before)
                    .enumerate()
                    .any(|(len, field)| len == LONGEST || field == (class, slot)) =>
            {
                before
            }
            _ => {
                self.turns.push(turn);
                Route(self.turns.len() as u32)
            }
        };
        self.known.insert(turn, route);
        route
    }

    /// The last first.
    pub fn fields(&self, mut route: Route) -> impl Iterator<Item = (ClassId, Slot)> {
        std::iter::from_fn(move || {
            let &Turn::Field(before, class, slot) =
                self.turns.get(route.0.checked_sub(1)? as usize)?
            else {
                return None;
            };
            route = before;
            Some((class, slot))
        })
    }
}
