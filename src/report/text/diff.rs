//! A diff as text: the growth, any new leak, then who and what grew.

use super::findings::blocks;
use super::page::{BAD, GOOD, Page, TextOptions, WARNING, bytes, count, signed};
use crate::report::{Diff, Gate, LeakReport};
use anstyle::Style;
use itertools::Itertools;
use std::io::{self, Write};

const MOST_ROWS: usize = 10;

impl Diff {
    /// Writes the report for a terminal, with ANSI colours.
    pub fn write_text(&self, out: &mut dyn Write, options: TextOptions) -> io::Result<()> {
        let page = &mut Page(out, options);
        page.damage(self.damage())?;
        self.headlines()
            .iter()
            .try_for_each(|(style, text)| page.paragraph(*style, [0, 0], text))?;
        let worse = self.worse_leaks();
        let blocks = blocks(&worse, true);
        for (block, position) in blocks.iter().take(page.most(MOST_ROWS)).zip(1..) {
            page.blank()?;
            block.write(page, &worse, position, false)?;
        }
        page.rest(blocks.len(), MOST_ROWS)?;
        for grid in self.grids().iter().filter(|grid| !grid.rows.is_empty()) {
            page.heading(grid.title)?;
            page.grid(grid, MOST_ROWS)?;
        }
        page.notes(&self.notes().collect_vec())
    }

    /// The later dump's report, with only the findings that are new or have grown.
    pub(in crate::report) fn worse_leaks(&self) -> LeakReport {
        let findings = self.new_findings.iter().chain(&self.grown_findings).cloned().collect();
        LeakReport { findings, ..self.leaks.clone() }
    }

    pub(in crate::report) fn notes(&self) -> impl Iterator<Item = String> {
        self.old.dump.notes.iter().chain(&self.new.dump.notes).unique().cloned()
    }

    pub(in crate::report) fn headlines(&self) -> [(Style, String); 2] {
        let (old, new) = (bytes(self.old.reachable_bytes), bytes(self.new.reachable_bytes));
        let most = self
            .holders
            .first()
            .filter(|it| self.growth_bytes > 0 && it.growth_bytes > self.growth_bytes / 4);
        let most = most.map_or(String::new(), |it| {
            format!(" {} grew by {}.", it.holder, bytes(it.growth_bytes as u64))
        });
        let unreachable = match self.unreachable_growth() {
            more if more > self.growth_bytes.max(1 << 20) => format!(
                " Unreachable objects grew by {}: {}.",
                bytes(more as u64),
                super::summary::unreachable_cause(self.new.threads_without_stacks)
            ),
            _ => String::new(),
        };
        let size = format!(
            "Reachable heap: {old} to {new} ({}).{most}{unreachable}",
            signed(self.growth_bytes, bytes)
        );
        let leaked = format!(
            "Leaked class loaders: {} to {}",
            self.old.leaked_loaders, self.new.leaked_loaders
        );
        let (new, grown) =
            (count(self.new_findings.len(), "new finding"), self.grown_findings.len());
        let leaks = match self.gate(None) {
            Gate::Undecided => (
                WARNING,
                format!("{leaked}, but the dumps cannot rule out more; see `leakpin leaks`."),
            ),
            Gate::Pass if self.new_findings.is_empty() && grown == 0 => {
                (GOOD, format!("{leaked}. No new finding."))
            }
            gate => (
                if gate == Gate::Fail { BAD } else { WARNING },
                format!("{leaked}. {new}, and {grown} holding more loaders than before."),
            ),
        };
        [
            (if self.growth_bytes > 0 || self.damage().is_some() { WARNING } else { GOOD }, size),
            leaks,
        ]
    }
}
