//! Runs a scenario's cycles, dumps the heap, and analyses that dump like any other.

use super::files::FileError;
use super::machine::{Machine, Observation};
use super::scenario::Scenario;
use crate::analysis::LeakError;
use crate::analysis::LeakOptions;
use crate::heap::Heap;
use crate::report::{Event, Forecast, LeakReport, Run};
use crate::source::SourceError;
use itertools::Itertools;
use rustc_hash::FxHashMap;

/// Why a scenario could not be run.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SimulationError {
    /// One of its libraries has a corrupt archive or class file.
    #[error(transparent)]
    File(#[from] FileError),
    /// The options do not fit the heap.
    #[error(transparent)]
    Analysis(#[from] LeakError),
}

/// A scenario that has run.
pub struct Simulation<'s> {
    scenario: &'s Scenario,
    run: Run,
    hprof: Vec<u8>,
    unmet: Vec<SourceError>,
}

/// What a simulation showed.
#[non_exhaustive]
pub struct Simulated {
    /// The leak report, whose `run` has the cycles.
    pub report: LeakReport,
    /// The scenario's expectations that did not hold, each shown at its line.
    pub unmet: Vec<SourceError>,
}

impl Scenario {
    /// Deploys the apps, then redeploys them for each cycle or until Metaspace runs out.
    /// With `trace`, each step of each class's search is recorded.
    pub fn simulate(&self, trace: bool) -> Result<Simulation<'_>, SimulationError> {
        let mut machine = Machine::boot(self);
        machine.trace = trace.then(Vec::new);
        Ok(self.drive(machine)?)
    }

    pub(super) fn drive<'s>(
        &'s self,
        mut machine: Machine<'s>,
    ) -> Result<Simulation<'s>, FileError> {
        let (mut cycles, mut log) = (Vec::new(), Log::default());
        let is_full = |machine: &Machine| {
            self.max_metaspace.is_some_and(|limit| machine.census.metaspace_bytes > limit)
        };
        for number in 0..=self.cycles {
            machine.run_cycle(number)?;
            if is_full(&machine) {
                machine.clear_soft_references();
            }
            machine
                .observations
                .drain(..)
                .for_each(|observation| log.add(self, number, observation));
            cycles.push(machine.census.clone());
            if is_full(&machine) {
                break;
            }
        }
        let (hprof, survivors, trace) =
            (machine.heap.to_hprof(), machine.survivors(), machine.trace.take());

        // What soft references hold will go in time, so growth is measured over more cycles without it.
        let (last, ran_out) = (machine.census.cycle, is_full(&machine));
        let mut used = [0; 3];
        for (ahead, used) in (0..).zip(&mut used) {
            if ahead > 0 {
                machine.run_cycle(last + ahead)?;
            }
            machine.clear_soft_references();
            *used = machine.census.metaspace_bytes;
        }
        let forecast = Forecast::new(
            last,
            used[0],
            used[2].saturating_sub(used[1]),
            self.max_metaspace,
            ran_out,
        );
        let run = Run {
            name: self.source.name.clone(),
            description: self.description.clone(),
            cycles,
            forecast,
            survivors,
            events: log.events,
            trace: trace.unwrap_or_default(),
        };
        Ok(Simulation { scenario: self, run, hprof, unmet: log.unmet })
    }
}

/// Each step's different outcomes, once each.
#[derive(Default)]
struct Log {
    events: Vec<Event>,
    positions: FxHashMap<(usize, String), usize>,
    unmet: Vec<SourceError>,
}

impl Log {
    fn add(
        &mut self,
        scenario: &Scenario,
        cycle: u32,
        Observation { app, phase, step, outcome }: Observation,
    ) {
        let outcome = outcome.unwrap_or_else(|| "ok".into());
        let position = *self
            .positions
            .entry((step.span.start, without_addresses(&outcome.text)))
            .or_insert(self.events.len());
        if let Some(event) = self.events.get_mut(position) {
            event.count += 1;
            return;
        }
        if let Some(expected) =
            step.sentence.expected.as_ref().filter(|&expected| !outcome.text.contains(expected))
        {
            self.unmet.push(scenario.source.error(
                step.span.clone(),
                format!("expected `{expected}`, but cycle {cycle} gave: {}", outcome.text),
            ));
        }
        let (app, action) = (app.to_string(), step.sentence.text.clone());
        self.events.push(Event {
            app,
            phase: phase.name().into(),
            action,
            outcome: outcome.text,
            note: outcome.note,
            first_cycle: cycle,
            count: 1,
        });
    }
}

/// Drops the hash codes of loaders and the suffixes of hidden classes.
pub(super) fn without_addresses(text: &str) -> String {
    ["@", "0x", "Lambda$", "Lambda$/"].iter().fold(text.into(), |text, marker| {
        let parts = text.split(marker).enumerate();
        parts
            .map(|(index, part)| {
                if index == 0 {
                    part
                } else {
                    part.trim_start_matches(|c: char| c.is_ascii_hexdigit())
                }
            })
            .join(marker)
    })
}

impl Simulation<'_> {
    /// The heap after the last cycle, as an HPROF file.
    pub fn hprof(&self) -> &[u8] {
        &self.hprof
    }

    /// Analyses that heap, and checks the scenario's expectations.
    pub fn analyse(self, options: &LeakOptions) -> Result<Simulated, SimulationError> {
        let Simulation { scenario, run, hprof, mut unmet } = self;
        let mut report =
            LeakReport::new(&Heap::from_bytes(hprof).map_err(LeakError::from)?, options)?;
        report.run = Some(run);
        let expect = &scenario.expect;
        for (expected, found, what) in [
            (&expect.leaked, report.totals.leaked, "leaked"),
            (&expect.soft, report.totals.soft, "softly held"),
        ] {
            let wrong = expected.as_ref().filter(|expected| *expected.get_ref() != found);
            unmet.extend(wrong.map(|expected| {
                scenario.source.error(
                    expected.span(),
                    format!(
                        "expected {} {what} loaders, but there are {found}",
                        expected.get_ref()
                    ),
                )
            }));
        }
        let kinds = report
            .loaders
            .iter()
            .flat_map(|loader| &loader.pins)
            .map(|pin| pin.kind)
            .sorted()
            .dedup()
            .collect_vec();
        if let Some(expected) = expect
            .pins
            .as_ref()
            .filter(|expected| !expected.get_ref().iter().sorted().dedup().eq(&kinds))
        {
            unmet.push(scenario.source.error(
                expected.span(),
                format!("expected other pins: the kinds found are {}", serde_json::json!(kinds)),
            ));
        }
        Ok(Simulated { report, unmet })
    }
}
