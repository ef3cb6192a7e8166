//! The leak report as text: the answer, then the findings, then the loaders.

use super::findings::{self, Block, which};
use super::page::{
    BAD, FAINT, GOOD, PLAIN, Page, STRONG, TextOptions, WARNING, bytes, count, number,
};
use crate::analysis::{Evidence, LoaderReport, Verdict};
use crate::report::LeakReport;
use itertools::Itertools;
use std::cmp::Reverse;
use std::io::{self, Write};

const MOST_FINDINGS: usize = 20;
const MOST_LOADERS: usize = 8;

impl LeakReport {
    /// Writes the report for a terminal, with ANSI colours.
    pub fn write_text(&self, out: &mut dyn Write, options: TextOptions) -> io::Result<()> {
        let (page, all) = (&mut Page(out, options), options.all);
        self.run.iter().try_for_each(|run| run.write_text(page))?;
        let blocks = findings::blocks(self);
        if let Some(damage) = &self.dump.damage {
            page.paragraph(
                WARNING,
                [0, 0],
                &format!("This dump is incomplete, so the report is partial: {damage}."),
            )?;
        }
        self.headline(page, &blocks)?;
        let is_about_one_app = self
            .loaders
            .iter()
            .filter(|loader| !loader.pins.is_empty())
            .map(|loader| &loader.name)
            .all_equal();
        let most = |usual| if all { usize::MAX } else { usual };
        for (block, position) in blocks.iter().take(most(MOST_FINDINGS)).zip(1..) {
            page.blank()?;
            block.write(page, self, position, is_about_one_app, all)?;
        }
        if blocks.len() > most(MOST_FINDINGS) {
            page.blank()?;
            page.paragraph(
                STRONG,
                [0, 0],
                &format!(
                    "{} more findings; --all shows them.",
                    number(blocks.len() - MOST_FINDINGS)
                ),
            )?;
        }
        for verdict in
            [Verdict::Leaked, Verdict::Unknown, Verdict::Soft, Verdict::Collectable, Verdict::Live]
        {
            self.list(page, verdict, most(MOST_LOADERS))?;
        }
        page.blank()?;
        let dump = &self.dump;
        let java = dump
            .java_version
            .as_ref()
            .map_or(String::new(), |version| format!(" from Java {version}"));
        let sizes = [
            count(dump.objects, "object"),
            count(dump.classes, "class"),
            count(dump.loaders, "class loader"),
        ];
        page.paragraph(
            FAINT,
            [0, 0],
            &format!("Examined {}, {} and {}{java}.", sizes[0], sizes[1], sizes[2]),
        )?;
        dump.notes.iter().try_for_each(|note| page.paragraph(WARNING, [0, 0], note))
    }

    fn with(&self, verdict: Verdict) -> Vec<&LoaderReport> {
        self.loaders.iter().filter(|loader| loader.verdict == verdict).collect()
    }

    fn headline(&self, page: &mut Page, blocks: &[Block]) -> io::Result<()> {
        let totals = &self.totals;
        let stale = |loaders| count(loaders, "stale class loader");
        let (style, text) = if totals.leaked > 0 {
            (BAD, self.leak_headline(blocks))
        } else if self.dump.damage.is_some() {
            (WARNING, "It cannot show whether a class loader has leaked.".into())
        } else if totals.unknown > 0 {
            (
                WARNING,
                format!("Undecided: the dump cannot show what holds {}.", stale(totals.unknown)),
            )
        } else if totals.soft > 0 {
            (
                WARNING,
                format!(
                    "No permanent leak, but soft references keep {} until memory runs short.",
                    stale(totals.soft)
                ),
            )
        } else if totals.collectable > 0 {
            (GOOD, format!("No pin found: {} can be collected.", stale(totals.collectable)))
        } else {
            (GOOD, "No class loader has leaked: none is stopped, closed or replaced.".into())
        };
        page.paragraph(style, [0, 0], &text)
    }

    fn leak_headline(&self, blocks: &[Block]) -> String {
        let leaked = self.with(Verdict::Leaked);
        let size = format!(
            "({}, {})",
            bytes(self.totals.leaked_bytes),
            count(self.totals.leaked_classes, "class")
        );
        let what = match leaked[0] {
            first if leaked.iter().any(|loader| loader.name != first.name) => {
                format!("{} leaked", count(leaked.len(), "class loader"))
            }
            first if first.generations == 1 => format!("{}: its class loader leaked", first.name),
            first => format!(
                "{}: {} of {} generations leaked",
                first.name,
                number(leaked.len()),
                number(first.generations as usize)
            ),
        };
        let pins = || leaked.iter().flat_map(|loader| &loader.pins);
        let is_needed = |block: &&Block| {
            block.verdict == Verdict::Leaked
                && block.evidence != Evidence::Possible
                && !block.is_secondary()
        };
        let these = match blocks.iter().filter(is_needed).count() {
            1 => "this pin".into(),
            blocks => format!("these {} pins", number(blocks)),
        };
        let them = match leaked.len() {
            1 => "it",
            2 => "both",
            _ => "them all",
        };
        let outlook = if !leaked.iter().all(|loader| loader.complete) {
            "There may be more pins than those below.".into()
        } else if pins().any(|pin| pin.evidence == Evidence::Unexplained) {
            let some = if pins()
                .all(|pin| pin.evidence == Evidence::Unexplained || pin.held_by.is_some())
            {
                them
            } else {
                "some of them"
            };
            format!("The dump does not show what holds {some}.")
        } else if pins().all(|pin| pin.evidence == Evidence::Proven) {
            format!("Releasing {these} frees {them}.")
        } else {
            format!("Releasing {these} should free {them}.")
        };
        format!("{what} {size}. {outlook}")
    }

    /// The loaders with one verdict, grouped by their evidence.
    fn list(&self, page: &mut Page, verdict: Verdict, most: usize) -> io::Result<()> {
        let mut loaders = self.with(verdict);
        let has_stale = self.totals.live < self.loaders.len();
        if verdict == Verdict::Live && has_stale && most != usize::MAX {
            // Beside a leak, only the live generation of the same app is of interest.
            loaders.retain(|loader| loader.generations > 1 && self.has_stale_generation(loader));
        }
        loaders.retain(|loader| {
            verdict != Verdict::Live
                || loader.classes > 0
                || loader.container.as_ref().is_some_and(|container| container != "JDK")
                || most == usize::MAX
        });
        if loaders.is_empty() {
            return Ok(());
        }
        let heading = match verdict {
            Verdict::Leaked => "Leaked",
            Verdict::Unknown => "Undecided",
            Verdict::Soft => "Held softly",
            Verdict::Collectable => "Collectable",
            Verdict::Live => "Live",
        };
        page.blank()?;
        page.line((STRONG, &format!("{heading}:")), (PLAIN, ""))?;
        if loaders.len() > most {
            loaders.sort_by_key(|loader| Reverse((loader.retained_bytes, loader.classes)));
        }
        let shown = &loaders[..loaders.len().min(most)];
        let columns = |loader: &&LoaderReport| {
            let size = (verdict != Verdict::Live).then(|| bytes(loader.retained_bytes));
            let names =
                [which(&[loader], false), loader.id.clone(), count(loader.classes, "class")];
            names.into_iter().chain(size).chain([loader.reason.clone()]).collect()
        };
        page.table(
            None,
            shown.iter().map(columns).collect(),
            &[0, 1, if verdict == Verdict::Live { 3 } else { 4 }],
        )?;
        if loaders.len() > most {
            page.paragraph(
                PLAIN,
                [3, 3],
                &format!("and {} smaller ones; --all lists them.", number(loaders.len() - most)),
            )?;
        }
        let remarks = loaders.iter().filter_map(|loader| loader.remark.as_ref()).unique();
        remarks.into_iter().try_for_each(|remark| page.paragraph(PLAIN, [3, 3], remark))
    }

    /// An app's loaders are listed together, the stale ones first.
    fn has_stale_generation(&self, loader: &LoaderReport) -> bool {
        let position = self.loaders.element_offset(loader);
        let first = position.and_then(|position| {
            position.checked_sub(loader.generation.saturating_sub(1) as usize)
        });
        first.is_some_and(|first| self.loaders[first].verdict != Verdict::Live)
    }
}
