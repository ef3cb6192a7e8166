//! What to call the app that a loader belongs to.

use crate::java::{Loader, State, short_location};

pub fn app_name(loader: &Loader) -> String {
    let given = loader.lifecycle.app.clone().or_else(|| loader.name.clone());
    // There can be a hundred thousand helpers, and their names are hardly ever shown.
    let source = || {
        short_location(&(loader.lifecycle.state != State::Helper).then(|| loader.first_source())??)
    };
    let first_class = || loader.named_classes().next().map(|class| class.name.to_string());
    given.or_else(source).or_else(first_class).unwrap_or_else(|| loader.class.name.to_string())
}

/// A key that sorts `plugin-9` before `plugin-10`.
pub fn natural_order(name: &str) -> Vec<u8> {
    const DIGITS: usize = 20;
    let mut key = Vec::with_capacity(name.len() + DIGITS);
    for run in name.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit()) {
        let padding = if run[0].is_ascii_digit() { DIGITS.saturating_sub(run.len()) } else { 0 };
        key.extend(std::iter::repeat_n(&b'0', padding).chain(run));
    }
    key
}
