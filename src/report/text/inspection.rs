//! One object or class as text.

use super::page::{PLAIN, Page, STRONG, TextOptions, WARNING, bytes, count, number};
use crate::analysis::contents::{FieldValue, HeldPath, Instances, ObjectView};
use crate::report::Inspection;
use crate::report::grid::{Grid, Unit, amount, text};
use std::io::{self, Write};

const MOST_FIELDS: usize = 30;
const MOST_ROWS: usize = 10;
const LONGEST_VALUE: usize = 100;

impl Inspection {
    /// Writes the report for a terminal, with ANSI colours.
    pub fn write_text(&self, out: &mut dyn Write, options: TextOptions) -> io::Result<()> {
        let page = &mut Page(out, options);
        page.damage(self.dump.damage.as_ref())?;
        self.instances.iter().try_for_each(|instances| instances.write(page))?;
        if self.instances.is_some() && self.object.is_some() {
            page.blank()?;
        }
        self.object.iter().try_for_each(|object| object.write(page))?;
        page.notes(&self.dump.notes)
    }
}

fn write_paths(
    page: &mut Page,
    title: &str,
    paths: &[HeldPath],
    after: fn(u64) -> String,
) -> io::Result<()> {
    if !paths.is_empty() {
        page.heading(title)?;
    }
    let mut shown = paths.iter().take(page.most(MOST_ROWS));
    shown.try_for_each(|held| page.path_to_object(3, &held.path, &after(held.count)))?;
    page.rest(paths.len(), MOST_ROWS)
}

fn write_fields(
    page: &mut Page,
    title: &str,
    fields: &[FieldValue],
    most: usize,
) -> io::Result<()> {
    if fields.is_empty() {
        return Ok(());
    }
    let longest = page.most(LONGEST_VALUE);
    let row = |field: &FieldValue| {
        let value = field.value.as_ref().map(|value| {
            let shown: String = value.chars().take(longest).collect();
            let cut = if shown.len() < value.len() { "…" } else { "" };
            if field.class == "java.lang.String" { format!("{shown:?}{cut}") } else { shown + cut }
        });
        let cells = [
            Some(field.name.clone()),
            Some(field.class.clone()),
            field.id.clone(),
            field.retained_bytes.map(bytes),
            value,
        ];
        cells.into_iter().map(Option::unwrap_or_default).collect()
    };
    page.heading(title)?;
    page.table(None, fields.iter().take(page.most(most)).map(row).collect(), &[0, 1, 2, 4])?;
    page.rest(fields.len(), most)
}

impl Instances {
    fn write(&self, page: &mut Page) -> io::Result<()> {
        let unreachable = if self.unreachable > 0 {
            format!(" ({} unreachable)", number(self.unreachable as usize))
        } else {
            String::new()
        };
        let (instances, shallow, retained) = (
            count(self.instances as usize, "instance"),
            bytes(self.shallow_bytes),
            bytes(self.retained_bytes),
        );
        page.paragraph(
            STRONG,
            [0, 0],
            &format!("{}: {instances}{unreachable}, {shallow}, retaining {retained}.", self.class),
        )?;
        if self.classes.len() > 1 {
            let columns =
                [("Instances", Unit::Count), ("Class id", Unit::Text), ("Loader", Unit::Text)];
            page.grid(
                &Grid::new("", columns, &self.classes, |it| {
                    [amount(it.instances), text(&it.id), text(&it.loader)]
                }),
                MOST_ROWS,
            )?;
        }
        write_paths(page, "The instances are held by", &self.paths, |held| {
            format!(" ({})", count(held as usize, "instance"))
        })
    }
}

impl ObjectView {
    fn write(&self, page: &mut Page) -> io::Result<()> {
        let name = self.name.as_ref().map_or(String::new(), |name| format!(" \"{name}\""));
        let length = self
            .length
            .map_or(String::new(), |length| format!(" of {}", count(length as usize, "element")));
        let (shallow, retained) = (bytes(self.shallow_bytes), bytes(self.retained_bytes));
        page.paragraph(
            STRONG,
            [0, 0],
            &format!("{}: {}{name}{length}, {shallow}, retaining {retained}.", self.id, self.class),
        )?;
        let dominator = self.dominator.as_ref().map_or(String::new(), |it| {
            format!(" Every path to it passes through {} {}.", it.class, it.id)
        });
        page.paragraph(
            PLAIN,
            [0, 0],
            &format!("Its class is from loader {}.{dominator}", self.loader),
        )?;
        if !self.reachable {
            page.paragraph(
                WARNING,
                [0, 0],
                "No path of strong references in the dump leads to it.",
            )?;
        }
        self.value
            .iter()
            .try_for_each(|value| page.line((PLAIN, &format!("Value: {value}")), (PLAIN, "")))?;
        write_fields(
            page,
            if self.length.is_some() { "Elements" } else { "Fields" },
            &self.fields,
            MOST_FIELDS,
        )?;
        if !self.dominates.is_empty() {
            let columns = [
                ("Retained", Unit::Bytes),
                ("Objects", Unit::Count),
                ("Class", Unit::Text),
                ("Largest", Unit::Text),
            ];
            let grid = Grid::new("", columns, &self.dominates, |it| {
                [amount(it.retained_bytes), amount(it.instances), text(&it.class), text(&it.id)]
            });
            page.heading("It dominates")?;
            page.grid(&grid, MOST_ROWS)?;
        }
        write_fields(
            page,
            &format!("Referred to by {}", count(self.referrer_count, "object")),
            &self.referrers,
            MOST_ROWS,
        )?;
        write_paths(page, "It is held by", &self.paths, |alike| match alike {
            1 => String::new(),
            _ => format!(" and {} more", number(alike as usize - 1)),
        })
    }
}
