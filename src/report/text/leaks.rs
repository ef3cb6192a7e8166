//! The leak report as text: the answer, then the findings, then the loaders.

use super::findings::{self, Block, which};
use super::page::{
    BAD, FAINT, GOOD, PLAIN, Page, STRONG, TextOptions, WARNING, bytes, count, number,
};
use crate::analysis::{Evidence, LoaderReport, Verdict};
use crate::report::{DumpFacts, LeakReport};
use itertools::Itertools;
use rustc_hash::FxHashSet;
use std::cmp::Reverse;
use std::io::{self, Write};

const MOST_FINDINGS: usize = 20;
const MOST_LOADERS: usize = 8;

impl DumpFacts {
    pub(in crate::report) fn examined(&self) -> String {
        let java = self
            .java_version
            .as_ref()
            .map_or(String::new(), |version| format!(" from Java {version}"));
        let (objects, classes) = (count(self.objects, "object"), count(self.classes, "class"));
        format!("Examined {objects}, {classes} and {}{java}.", count(self.loaders, "class loader"))
    }
}

impl LeakReport {
    /// Writes the report for a terminal, with ANSI colours.
    pub fn write_text(&self, out: &mut dyn Write, options: TextOptions) -> io::Result<()> {
        let page = &mut Page(out, options);
        self.run.iter().try_for_each(|run| run.write_text(page))?;
        let blocks = findings::blocks(self, true);
        page.damage(self.dump.damage.as_ref())?;
        let (style, headline) = self.headline(&blocks);
        page.paragraph(style, [0, 0], &headline)?;
        self.baseline_summary().iter().try_for_each(|line| page.paragraph(STRONG, [0, 0], line))?;
        let is_about_one_app = self
            .loaders
            .iter()
            .filter(|loader| !loader.pins.is_empty())
            .map(|loader| &loader.name)
            .all_equal();
        let most = page.most(MOST_FINDINGS);
        for (block, position) in blocks.iter().take(most).zip(1..) {
            page.blank()?;
            block.write(page, self, position, is_about_one_app)?;
        }
        if blocks.len() > most {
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
        self.write_loaders(page)
    }

    /// What the baseline makes of the findings, if there is one.
    pub(in crate::report) fn baseline_summary(&self) -> Vec<String> {
        let Some(gone) = &self.no_longer_found else { return Vec::new() };
        let accepted = self.findings.iter().filter(|finding| finding.accepted.is_some()).count();
        let counts = format!(
            "Against the baseline: {}, {} accepted.",
            count(self.findings.len() - accepted, "new finding"),
            number(accepted)
        );
        let gone = gone.iter().map(|entry| {
            format!(
                "No longer occurs, so it can leave the baseline: {} {}",
                entry.fingerprint, entry.finding
            )
        });
        [counts].into_iter().chain(gone).collect()
    }

    /// The loaders by verdict, and what was examined.
    pub(super) fn write_loaders(&self, page: &mut Page) -> io::Result<()> {
        for verdict in
            [Verdict::Leaked, Verdict::Unknown, Verdict::Soft, Verdict::Collectable, Verdict::Live]
        {
            self.list(page, verdict, page.most(MOST_LOADERS))?;
        }
        page.blank()?;
        page.paragraph(FAINT, [0, 0], &self.dump.examined())?;
        page.notes(&self.dump.notes)
    }

    fn with(&self, verdict: Verdict) -> Vec<&LoaderReport> {
        self.loaders.iter().filter(|loader| loader.verdict == verdict).collect()
    }

    pub(in crate::report) fn headline(&self, blocks: &[Block]) -> (anstyle::Style, String) {
        let totals = &self.totals;
        let stale = |loaders| count(loaders, "stale class loader");
        if totals.leaked > 0 {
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
            let reason = if self.run.is_some() {
                "no old generation is left"
            } else {
                "none is stopped, closed or replaced"
            };
            (GOOD, format!("No class loader has leaked: {reason}."))
        }
    }

    fn leak_headline(&self, blocks: &[Block]) -> String {
        let leaked = self.with(Verdict::Leaked);
        let size = format!(
            "({}, {})",
            bytes(self.totals.leaked_bytes),
            count(self.totals.leaked_classes, "class")
        );
        let what = match leaked[0] {
            _ if !self.dumps.is_empty() => {
                let dumps = leaked.iter().map(|loader| &loader.dump).unique().count();
                format!(
                    "{} leaked in {} of {}",
                    count(leaked.len(), "class loader"),
                    number(dumps),
                    count(self.dumps.len(), "dump")
                )
            }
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
            let stale = self.loaders.iter().filter(|loader| loader.verdict != Verdict::Live);
            let apps: FxHashSet<_> =
                stale.map(|loader| (&loader.dump, &loader.name, &loader.class)).collect();
            loaders.retain(|loader| apps.contains(&(&loader.dump, &loader.name, &loader.class)));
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
        page.heading(heading)?;
        if loaders.len() > most {
            loaders.sort_by_key(|loader| Reverse((loader.retained_bytes, loader.classes)));
        }
        let shown = &loaders[..loaders.len().min(most)];
        let columns = |loader: &&LoaderReport| {
            let size = (verdict != Verdict::Live).then(|| bytes(loader.retained_bytes));
            let names = [
                loader.dump.iter().cloned().chain([which(&[loader], false)]).join(": "),
                loader.id.clone(),
                count(loader.classes, "class"),
            ];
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
}
