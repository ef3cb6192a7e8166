//! The user's word on which loaders are stale or live.

use crate::analysis::LeakOptions;
use crate::analysis::context::Context;
use crate::java::{Loader, State};
use itertools::Itertools;
use wildmatch::WildMatch;

const MOST_SUGGESTIONS: usize = 5;

/// A loader named in [`LeakOptions`] is not in the dump.
#[derive(Debug, thiserror::Error)]
#[error("no class loader has the id, name or class {selector:?}; the nearest names are {}", .nearest.iter().map(|name| format!("{name:?}")).join(", "))]
pub struct UnknownLoader {
    selector: String,
    nearest: Vec<String>,
}

/// An id wins over a name or class. Between equals, live wins.
pub fn apply(
    cx: &Context,
    options: &LeakOptions,
    names: &[String],
    states: &mut [State],
) -> Result<(), UnknownLoader> {
    let stale = options
        .stale
        .iter()
        .map(|selector| (selector, State::Stopped("it was named with --stale".into())));
    let live = options
        .live
        .iter()
        .map(|selector| (selector, State::Running("it was named with --live".into())));
    for (selector, state) in
        stale.chain(live).sorted_by_key(|(selector, _)| as_id(selector).is_some())
    {
        let pattern = WildMatch::new(selector);
        let is_chosen = |loader: &Loader, app: &str| match as_id(selector) {
            Some(id) => loader.object.address().0 == id,
            // An app may well be called "app", and the JVM's own loaders are never stale.
            None if loader.lifecycle.container == Some("JDK") => false,
            None => {
                let class = &*loader.class.name;
                let names =
                    [Some(app), loader.name.as_deref(), Some(class), class.rsplit('.').next()];
                names.into_iter().flatten().any(|name| pattern.matches(name))
            }
        };
        let chosen = cx
            .loaders
            .all
            .iter()
            .zip(names)
            .positions(|(loader, app)| is_chosen(loader, app))
            .collect_vec();
        if chosen.is_empty() {
            let by_distance = names
                .iter()
                .unique()
                .sorted_by_cached_key(|name| strsim::levenshtein(name, selector));
            let nearest = by_distance.take(MOST_SUGGESTIONS).cloned().collect();
            return Err(UnknownLoader { selector: selector.clone(), nearest });
        }
        chosen.into_iter().for_each(|loader| states[loader] = state.clone());
    }
    Ok(())
}

pub fn as_id(selector: &str) -> Option<u64> {
    u64::from_str_radix(selector.strip_prefix("0x").or(selector.strip_prefix("0X"))?, 16).ok()
}
