//! What happened over a series of redeploys.

use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// The cycles that led to a leak report.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Run {
    /// The scenario or app.
    pub name: String,
    /// What it is meant to show.
    pub description: String,
    /// The first deployment, which is cycle 0, and then each redeploy.
    pub cycles: Vec<Cycle>,
    /// Where Metaspace is heading.
    pub forecast: Forecast,
    /// For each app, the deployments whose loader still exists, counted from 1.
    pub survivors: BTreeMap<String, Vec<u32>>,
    /// What a scenario's actions printed or threw.
    pub events: Vec<Event>,
    /// Each step of each class's search, if that was asked for.
    pub trace: Vec<String>,
}

/// The state after one cycle's collection.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Cycle {
    /// 0 for the first deployment.
    pub cycle: u32,
    /// The apps' loaders that exist, stale or live.
    pub loaders: usize,
    /// Classes that exist.
    pub classes: usize,
    /// Classes loaded in this cycle.
    pub classes_loaded: usize,
    /// Classes unloaded in this cycle.
    pub classes_unloaded: usize,
    /// Hidden classes that a scenario defined and that still exist.
    pub hidden_classes: usize,
    /// Metaspace in use. In a simulation it is an estimate.
    pub metaspace_bytes: u64,
}

/// How Metaspace grows, and when it runs out.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Forecast {
    /// What each further redeploy would add for good.
    pub growth_bytes: u64,
    /// `MaxMetaspaceSize`, if one was given.
    pub limit_bytes: Option<u64>,
    /// The cycle in which the limit is passed. `None` if it never is.
    pub runs_out_at_cycle: Option<u64>,
    /// The growth was measured over a single real cycle, so it is too high.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub includes_warm_up: bool,
}

/// One outcome of one action.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Event {
    /// The app that acted.
    pub app: String,
    /// `deploy`, `request` or `undeploy`.
    pub phase: String,
    /// The action, as written.
    pub action: String,
    /// Its result, or the exception as the JVM words it.
    pub outcome: String,
    /// Where a class came from, or what to change.
    pub note: Option<String>,
    /// The cycle in which it first gave this.
    pub first_cycle: u32,
    /// How often it gave this.
    pub count: usize,
}

impl Forecast {
    /// `used` is the Metaspace after `cycle`.
    pub(crate) fn new(
        cycle: u32,
        used: u64,
        growth: u64,
        limit: Option<u64>,
        ran_out: bool,
    ) -> Forecast {
        let cycles_left = |limit: u64| {
            if ran_out {
                Some(0)
            } else {
                limit.saturating_sub(used).checked_div(growth).map(|left| left + 1)
            }
        };
        Forecast {
            growth_bytes: growth,
            includes_warm_up: false,
            limit_bytes: limit,
            runs_out_at_cycle: limit.and_then(cycles_left).map(|left| u64::from(cycle) + left),
        }
    }
}
