//! A run's events, cycles and forecast, which come before its leak report.

use super::page::{
    ACTION, BAD, FAINT, GOOD, PLAIN, Page, STRONG, WARNING, bytes, count, number, spell_row,
};
use crate::report::Run;
use itertools::Itertools;
use std::io;

/// Of a long run, this many cycles are shown from each end.
const CYCLES_AT_EACH_END: usize = 5;

impl Run {
    pub(super) fn write_text(&self, page: &mut Page) -> io::Result<()> {
        let redeploys = count(self.cycles.len().saturating_sub(1), "redeploy");
        page.paragraph(
            STRONG,
            [0, 0],
            &format!("{}, {redeploys}. {}", self.name, self.description),
        )?;
        page.blank()?;
        if !self.trace.is_empty() {
            self.trace.iter().try_for_each(|line| page.line((FAINT, line), (PLAIN, "")))?;
            page.blank()?;
        }
        for event in &self.events {
            let times = if event.count > 1 {
                format!(", {} times", number(event.count))
            } else {
                String::new()
            };
            page.line(
                (STRONG, &format!("{}: {}", event.app, event.action)),
                (FAINT, &format!("{}, from cycle {}{times}", event.phase, event.first_cycle)),
            )?;
            page.paragraph(
                if event.outcome.starts_with("java.lang.") { WARNING } else { PLAIN },
                [3, 3],
                &event.outcome,
            )?;
            event.note.iter().try_for_each(|note| page.paragraph(ACTION, [3, 3], note))?;
        }
        if !self.events.is_empty() {
            page.blank()?;
        }
        self.write_cycles(page)?;
        page.blank()?;
        let (style, outlook) = self.outlook();
        page.paragraph(style, [0, 0], &outlook)?;
        page.blank()
    }

    fn write_cycles(&self, page: &mut Page) -> io::Result<()> {
        let grid = self.grid();
        let mut rows = grid.rows.iter().map(|row| spell_row(&grid, row)).collect_vec();
        if rows.len() > 2 * CYCLES_AT_EACH_END + 1 && !page.1.all {
            rows.splice(CYCLES_AT_EACH_END..rows.len() - CYCLES_AT_EACH_END, [vec!["…".into()]]);
        }
        page.table(Some(grid.columns.iter().map(|column| column.0.into()).collect()), rows, &[])
    }

    pub(in crate::report) fn outlook(&self) -> (anstyle::Style, String) {
        let forecast = &self.forecast;
        let last = self.cycles.last().map_or(0, |cycle| u64::from(cycle.cycle));
        let growth =
            format!("Metaspace grows by {} with each redeploy", bytes(forecast.growth_bytes));
        match (forecast.limit_bytes, forecast.runs_out_at_cycle) {
            _ if forecast.includes_warm_up => (
                BAD,
                "The first cycle also warms up the JVM, so a Metaspace forecast needs 2 or more."
                    .into(),
            ),
            (Some(limit), Some(cycle)) if cycle <= last => (
                BAD,
                format!(
                    "Metaspace ran out in cycle {}, at its limit of {}.",
                    number(cycle as usize),
                    bytes(limit)
                ),
            ),
            (Some(limit), Some(cycle)) => {
                let left = count((cycle - last - 1) as usize, "more redeploy");
                (
                    BAD,
                    format!(
                        "{growth}. Its limit of {} runs out in cycle {}, after {left}.",
                        bytes(limit),
                        number(cycle as usize)
                    ),
                )
            }
            _ if forecast.growth_bytes > 0 => {
                (BAD, format!("{growth}. Give --max-metaspace to see when it runs out."))
            }
            _ => (GOOD, "Further redeploys add no Metaspace for good.".into()),
        }
    }
}
