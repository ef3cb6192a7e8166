//! The histogram as text.

use super::page::{Page, STRONG, TextOptions, bytes, count};
use crate::report::{Grouping, Histogram};
use std::io::{self, Write};

const MOST_ROWS: usize = 30;

impl Histogram {
    /// Writes the report for a terminal, with ANSI colours. If no rows were cut yet, 30 are shown.
    pub fn write_text(&self, out: &mut dyn Write, options: TextOptions) -> io::Result<()> {
        let page = &mut Page(out, options);
        page.damage(self.damage.as_ref())?;
        let noun = match self.grouping {
            Grouping::Class | Grouping::Name => "class",
            Grouping::Package => "package",
            Grouping::Loader => "loader",
        };
        let (objects, size) = (count(self.instances as usize, "object"), bytes(self.shallow_bytes));
        page.paragraph(
            STRONG,
            [0, 0],
            &format!("{objects} in {}, {size}.", count(self.rows, noun)),
        )?;
        page.grid(
            &self.grid(),
            if self.classes.len() < self.rows { usize::MAX } else { MOST_ROWS },
        )?;
        page.notes(&self.notes)
    }
}
