mod random;
mod real_jvms;
mod scenarios;

use super::{Overrides, Scenario};
use crate::analysis::LeakOptions;
use crate::report::LeakReport;

fn parse(text: &str) -> Scenario {
    Scenario::parse("test.toml", text, &Overrides::default())
        .unwrap_or_else(|error| panic!("{error}\n{text}"))
}

/// Runs a scenario, all of whose expectations must hold.
fn report(scenario: &Scenario) -> LeakReport {
    let simulated = scenario.simulate(false).unwrap().analyse(&LeakOptions::default()).unwrap();
    assert!(simulated.unmet.is_empty(), "{}", simulated.unmet[0]);
    simulated.report
}
