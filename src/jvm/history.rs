//! From a real JVM's measurements to the table of cycles and the forecast.

use super::harness::Measurement;
use crate::report::{Cycle, Forecast, Run};

/// The measurements of a run, from the one before its first cycle.
#[derive(Default)]
pub struct History(pub Vec<Measurement>);

impl History {
    pub fn into_run(
        self,
        name: String,
        description: &str,
        limit: Option<u64>,
        has_leak: bool,
    ) -> Run {
        let none = Measurement::default();
        let earlier = std::iter::once(&none).chain(&self.0);
        let cycles: Vec<Cycle> = self
            .0
            .iter()
            .zip(earlier)
            .zip(0..)
            .map(|((now, before), cycle)| now.cycle(cycle, before))
            .collect();
        // The first cycle also warms up the container. A leak that adds no loader adds no Metaspace.
        let steady = &cycles[usize::from(cycles.len() > 2)..];
        let growth = match steady {
            [first, .., last] if has_leak && last.loaders > first.loaders => {
                last.metaspace_bytes.saturating_sub(first.metaspace_bytes)
                    / (steady.len() as u64 - 1)
            }
            _ => 0,
        };
        let last = self.0.last().unwrap_or(&none);
        let done = cycles.len().saturating_sub(1) as u32;
        let forecast = Forecast::new(done, last.metaspace, growth, limit.or(last.limit), false);
        Run {
            forecast: Forecast { includes_warm_up: done == 1 && growth > 0, ..forecast },
            survivors: Some((name.clone(), last.survivors.clone()))
                .filter(|app| !app.1.is_empty())
                .into_iter()
                .collect(),
            name,
            description: description.into(),
            cycles,
            events: Vec::new(),
            trace: Vec::new(),
        }
    }
}
