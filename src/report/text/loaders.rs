//! The loader tree as text, or the answer about duplicates that was asked for in its place.

use super::page::{
    ACTION, BAD, FAINT, GOOD, PLAIN, Page, STRONG, TextOptions, count, number, some_of,
};
use crate::analysis::Verdict;
use crate::analysis::contents::{Clash, ClassCopy, Duplicate, HiddenClasses, LoaderNode, Relation};
use crate::report::LoaderTree;
use crate::report::grid::{Grid, Unit, amount, text};
use itertools::Itertools;
use rustc_hash::FxHashSet;
use std::cmp::Reverse;
use std::io::{self, Write};

const MOST_LOADERS: usize = 40;
const MOST_ROWS: usize = 10;
const DEEPEST_INDENT: usize = 12;

impl LoaderTree {
    /// Writes the report for a terminal, with ANSI colours.
    pub fn write_text(&self, out: &mut dyn Write, options: TextOptions) -> io::Result<()> {
        let page = &mut Page(out, options);
        page.damage(self.dump.damage.as_ref())?;
        self.class.iter().try_for_each(|clash| clash.write(page))?;
        self.duplicates.iter().try_for_each(|duplicates| write_duplicates(page, duplicates))?;
        if self.class.is_none() && self.duplicates.is_none() {
            self.write_tree(page)?;
        }
        page.notes(&self.dump.notes)
    }

    fn write_tree(&self, page: &mut Page) -> io::Result<()> {
        let verdicts =
            self.loaders.iter().map(|loader| loader.verdict).counts().into_iter().sorted();
        let verdicts =
            verdicts.map(|(verdict, loaders)| format!("{} {verdict}", number(loaders))).join(", ");
        let classes = count(self.loaders.iter().map(|loader| loader.classes).sum(), "class");
        page.paragraph(
            STRONG,
            [0, 0],
            &format!("{} with {classes}: {verdicts}.", count(self.loaders.len(), "class loader")),
        )?;
        self.runaway_classes
            .iter()
            .map(|it| it.alarm())
            .try_for_each(|(style, text)| page.paragraph(style, [0, 2], &text))?;

        let columns = [
            ("Loader", Unit::Text),
            ("Id", Unit::Text),
            ("Verdict", Unit::Text),
            ("Classes", Unit::Count),
            ("Hidden", Unit::Count),
            ("Retained", Unit::Bytes),
            ("JARs", Unit::Text),
        ];
        let (shown, most_sources) = (self.largest(page.most(MOST_LOADERS)), page.most(2));
        let hidden = |it: &HiddenClasses| it.lambdas + it.others;
        let tree = Grid::new("", columns, &shown, |it| {
            let folded = if it.folded_loaders > 0 {
                format!(" (+{})", number(it.folded_loaders))
            } else {
                String::new()
            };
            let name = format!("{}{}{folded}", "  ".repeat(it.depth.min(DEEPEST_INDENT)), it.name);
            let hidden: usize = it.hidden.iter().map(hidden).sum();
            [
                text(name),
                text(&it.id),
                text(it.verdict),
                amount(it.classes),
                amount(hidden),
                amount(it.retained_bytes),
                text(some_of(&it.sources, most_sources)),
            ]
        });
        page.blank()?;
        page.grid(&tree, usize::MAX)?;
        page.rest(self.loaders.len(), shown.len())?;
        if shown.iter().any(|loader| loader.folded_loaders > 0) {
            page.paragraph(FAINT, [3, 3], "(+N) counts the loaders that are part of it, such as those of JSPs and reflection.")?;
        }

        let all_hidden =
            self.loaders.iter().flat_map(|loader| loader.hidden.iter().map(move |it| (loader, it)));
        let columns = [
            ("Lambdas", Unit::Count),
            ("Others", Unit::Count),
            ("Defined for", Unit::Text),
            ("Loader", Unit::Text),
        ];
        let grid = Grid::new(
            "",
            columns,
            all_hidden.sorted_by_key(|it| Reverse(hidden(it.1))),
            |(loader, it)| {
                [amount(it.lambdas), amount(it.others), text(&it.defined_for), text(&loader.name)]
            },
        );
        if !grid.rows.is_empty() {
            page.heading("Hidden classes")?;
            page.grid(&grid, MOST_ROWS / 2)?;
        }
        for addition in &self.boot_additions {
            page.heading(
                &addition.module.as_ref().map_or("Added to the boot class path".into(), |module| {
                    format!("Patched into {module}")
                }),
            )?;
            page.paragraph(PLAIN, [3, 3], &addition.sources.join(", "))?;
        }
        Ok(())
    }

    /// About so many loaders, the leaked and the large first, with their ancestors.
    fn largest(&self, most: usize) -> Vec<&LoaderNode> {
        let rank = |loader: &&LoaderNode| {
            (loader.verdict == Verdict::Live, Reverse(loader.retained_bytes))
        };
        let large = self
            .loaders
            .iter()
            .sorted_by_key(|loader| Reverse(loader.retained_bytes))
            .take(most / 2);
        let chosen = large.chain(self.loaders.iter().sorted_by_key(rank)).map(|loader| &loader.id);
        let mut wanted: FxHashSet<&String> = chosen.unique().take(most).collect();
        for loader in self.loaders.iter().rev().filter(|loader| loader.depth <= DEEPEST_INDENT) {
            if wanted.contains(&loader.id) {
                wanted.extend(&loader.parent);
            }
        }
        self.loaders.iter().filter(|loader| wanted.contains(&loader.id)).collect()
    }
}

fn write_copies(page: &mut Page, copies: &[ClassCopy]) -> io::Result<()> {
    let row = |copy: &ClassCopy| {
        let remarks = [(copy.stale, "stale"), (copy.named, "named in the message")];
        let remarks = remarks.iter().filter(|it| it.0).map(|it| it.1).join(", ");
        vec![
            copy.loader.clone(),
            copy.loader_id.clone(),
            copy.source.clone().unwrap_or_default(),
            remarks,
        ]
    };
    let shown =
        copies.iter().sorted_by_key(|copy| (!copy.named, copy.stale && copies.len() > MOST_ROWS));
    page.table(None, shown.take(page.most(MOST_ROWS)).map(row).collect(), &[0, 1, 2, 3])?;
    page.rest(copies.len(), MOST_ROWS)
}

fn write_duplicates(page: &mut Page, duplicates: &[Duplicate]) -> io::Result<()> {
    let kinds = [
        (Relation::Conflict, "Conflict: a loader and its ancestor both define"),
        (
            Relation::Separate,
            "Separate live loaders, which clash only if they pass objects, each define",
        ),
        (Relation::Generations, "Old generations each define"),
    ];
    let of = |relation| duplicates.iter().filter(move |it| it.relation == relation);
    let [conflicts, separate, old] =
        kinds.map(|kind| of(kind.0).map(|it| it.classes.len()).sum::<usize>());
    let headline = format!(
        "Names defined by several loaders: {} in conflict, {} in separate live loaders, {} from old generations.",
        number(conflicts),
        number(separate),
        number(old)
    );
    page.paragraph(if conflicts > 0 { BAD } else { GOOD }, [0, 0], &headline)?;
    for (relation, title) in kinds {
        for duplicate in of(relation).take(page.most(MOST_ROWS)) {
            page.blank()?;
            page.paragraph(
                STRONG,
                [0, 2],
                &format!("{title} {}:", some_of(&duplicate.classes, page.most(3))),
            )?;
            write_copies(page, &duplicate.copies)?;
        }
        page.rest(of(relation).count(), MOST_ROWS)?;
    }
    Ok(())
}

impl Clash {
    fn write(&self, page: &mut Page) -> io::Result<()> {
        page.paragraph(
            STRONG,
            [0, 0],
            &format!("{} is defined by {}:", self.class, count(self.copies.len(), "loader")),
        )?;
        write_copies(page, &self.copies)?;
        page.paragraph(ACTION, [0, 0], &self.advice)
    }
}
