//! What to call the app that a loader belongs to.

use crate::java::{Loader, State, short_location};
use itertools::Itertools;

pub fn app_name(loader: &Loader) -> String {
    let given = loader.lifecycle.app.clone().or_else(|| loader.name.clone());
    // There can be a hundred thousand helpers, and their names are hardly ever shown.
    let source = || {
        short_location(&(loader.lifecycle.state != State::Helper).then(|| loader.first_source())??)
    };
    let first_class = || loader.named_classes().next().map(|class| class.name.to_string());
    given
        .or_else(source)
        .or_else(first_class)
        .unwrap_or_else(|| loader.object.class().name.to_string())
}

/// A key that sorts `plugin-9` before `plugin-10`.
pub fn natural_order(name: &str) -> String {
    let runs = name.chars().chunk_by(char::is_ascii_digit);
    let pad =
        |(is_number, run): (bool, String)| if is_number { format!("{run:0>20}") } else { run };
    runs.into_iter().map(|(is_number, run)| pad((is_number, run.collect()))).collect()
}
