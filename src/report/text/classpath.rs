//! The class-path report as text. Classes that clash in the same way are one item.

use super::page::{
    ACTION, BAD, FAINT, GOOD, PLAIN, Page, STRONG, TextOptions, WARNING, count, number, some_of,
};
use crate::report::{ClassCopies, ClassPathReport, Problem};
use itertools::Itertools;
use std::cmp::Reverse;
use std::io::{self, Write};

const MOST_CONFLICTS: usize = 20;

/// A title, and what to do.
fn advice(problem: Problem) -> (&'static str, &'static str) {
    match problem {
        Problem::Prohibited => (
            "In a java.* package, so it cannot be loaded",
            "Move the class to a package of your own.",
        ),
        Problem::HiddenByModule => (
            "Hidden by a module of the JDK, so it cannot be loaded",
            "Move the class to another package, or add it to the module with --patch-module.",
        ),
        Problem::WrongName => (
            "In the wrong folder, so it cannot be loaded",
            "Put the folder that its package starts in on the path.",
        ),
        Problem::OverridesJdk => (
            "Overrides the JDK",
            "Check that the replacement matches this exact JDK, or remove it.",
        ),
        Problem::DefinedByBoth => (
            "Defined by both the webapp and its container",
            "An object of such a type cannot be passed between the two: it fails with ClassCastException or LinkageError. If it is, keep only the container's copy (Maven scope provided).",
        ),
        Problem::OrderDependent => (
            "The winner depends on the file system's order",
            "Another machine may load the other copy. Keep one, or list the JARs by name.",
        ),
        Problem::Differs => (
            "Copies with different bytes",
            "Keep one version, and exclude the other where it is pulled in.",
        ),
        Problem::ShadowedByJdk => {
            ("The JDK's own class is loaded instead", "Remove the copy: it is never used.")
        }
        Problem::ShadowedByContainer => (
            "The container's class is loaded instead",
            "Remove the webapp's copy (Maven scope provided): it is never used.",
        ),
    }
}

impl ClassPathReport {
    /// Writes the report for a terminal, with ANSI colours.
    pub fn write_text(&self, out: &mut dyn Write, options: TextOptions) -> io::Result<()> {
        let (page, all) = (&mut Page(out, options), options.all);
        if self.by_name {
            self.classes.iter().try_for_each(|class| write_class(page, class))?;
        } else {
            self.write_conflicts(page, all)?;
        }
        if all {
            for ((loader, origin), entries) in
                &self.path.iter().chunk_by(|entry| (&entry.loader, &entry.origin))
            {
                page.line((STRONG, &format!("Loader '{loader}', from {origin}:")), (PLAIN, ""))?;
                entries.into_iter().try_for_each(|entry| {
                    page.line(
                        (PLAIN, &format!("   {}", entry.source)),
                        (FAINT, &count(entry.classes, "class")),
                    )
                })?;
            }
            page.blank()?;
        }
        let classes = count(self.path.iter().map(|entry| entry.classes).sum(), "class");
        page.paragraph(
            FAINT,
            [0, 0],
            &format!(
                "Examined {classes} in {} for Java {}.",
                count(self.path.len(), "place"),
                self.java_version
            ),
        )?;
        self.notes.iter().try_for_each(|note| page.paragraph(WARNING, [0, 0], note))
    }

    fn write_conflicts(&self, page: &mut Page, all: bool) -> io::Result<()> {
        // Copies that are the same byte for byte are harmless in any order.
        let worst =
            |class: &ClassCopies| {
                class.problems.iter().copied().find(|&problem| {
                    problem != Problem::OrderDependent || !class.differing.is_empty()
                })
            };
        let troubled = self.classes.iter().filter(|class| worst(class).is_some()).count();
        match troubled {
            0 => page.paragraph(
                GOOD,
                [0, 0],
                "No conflict: every class can be loaded, and no two copies clash.",
            )?,
            _ => {
                page.paragraph(BAD, [0, 0], &format!("Conflicts in {}.", count(troubled, "class")))?
            }
        }
        page.blank()?;
        let groups = self.classes.iter().into_group_map_by(|class| {
            (
                worst(class).filter(|&problem| {
                    problem != Problem::OrderDependent && problem != Problem::Differs
                }),
                &class.source,
                &class.shadowed,
                &class.note,
            )
        });
        let worst_of =
            |classes: &[&ClassCopies]| classes.iter().filter_map(|class| worst(class)).min();
        let groups = groups
            .into_values()
            .sorted_by_key(|classes| {
                (
                    worst_of(classes).is_none(),
                    worst_of(classes),
                    Reverse(classes.len()),
                    &classes[0].name,
                )
            })
            .collect_vec();
        let most = if all { usize::MAX } else { MOST_CONFLICTS };
        for (classes, position) in groups.iter().take(most).zip(1..) {
            let first = classes[0];
            let harmless = if first.shadowed.is_empty() {
                "Added to the JDK's own loaders"
            } else {
                "Identical copies"
            };
            let (title, fix) = worst_of(classes).map_or((harmless, ""), advice);
            let differing = classes.iter().filter(|class| !class.differing.is_empty()).count();
            let size = count(classes.len(), "class")
                + &if differing > 0 {
                    format!(", {} with different bytes", number(differing))
                } else {
                    String::new()
                };
            page.line((STRONG, &format!("{position}. {title}")), (FAINT, &size))?;
            write_copies(page, first, false)?;
            let names = classes
                .iter()
                .sorted_by_key(|class| class.differing.is_empty())
                .map(|class| &class.name)
                .collect_vec();
            page.paragraph(
                PLAIN,
                [3, 8],
                &format!("Classes: {}", some_of(&names, if all { usize::MAX } else { 3 })),
            )?;
            if !fix.is_empty() {
                page.paragraph(ACTION, [3, 8], &format!("Fix: {fix}"))?;
            }
            page.blank()?;
        }
        if groups.len() > most {
            page.paragraph(
                STRONG,
                [0, 0],
                &format!("{} more; --all shows them.", number(groups.len() - most)),
            )?;
            page.blank()?;
        }
        Ok(())
    }
}

fn write_class(page: &mut Page, class: &ClassCopies) -> io::Result<()> {
    match (&class.source, class.shadowed.is_empty()) {
        (Some(_), _) => page.line((STRONG, &class.name), (PLAIN, ""))?,
        (None, true) => page.line((BAD, &format!("{} is not found", class.name)), (PLAIN, ""))?,
        (None, false) => {
            page.line((BAD, &format!("{} cannot be loaded", class.name)), (PLAIN, ""))?
        }
    }
    write_copies(page, class, true)?;
    if let Some((title, fix)) = class.problems.first().copied().map(advice) {
        page.paragraph(ACTION, [3, 8], &format!("{title}. {fix}"))?;
    }
    page.blank()
}

fn write_copies(page: &mut Page, class: &ClassCopies, compares: bool) -> io::Result<()> {
    if let Some((source, loader)) = class.source.as_ref().zip(class.loader.as_ref()) {
        page.line(
            (PLAIN, &format!("   loads    {source}")),
            (FAINT, &format!("loader '{loader}'")),
        )?;
    }
    for shadowed in &class.shadowed {
        let comparison =
            if compares && class.differing.contains(shadowed) { "different bytes" } else { "" };
        page.line((PLAIN, &format!("   ignores  {shadowed}")), (WARNING, comparison))?;
    }
    class.note.iter().try_for_each(|note| page.paragraph(PLAIN, [3, 8], &format!("Note: {note}.")))
}
