//! A histogram for a spreadsheet.

use super::Histogram;
use super::text::escape;
use std::io::{self, Write};

/// A spreadsheet takes a cell that starts with one of these for a formula.
const FORMULA_STARTS: [char; 8] = ['=', '+', '-', '@', '＝', '＋', '－', '＠'];

fn inert(text: &str) -> String {
    // Where semicolons separate cells, one in a name would start another.
    let text = escape(text).replace(';', "\\u{3b}");
    if text.trim_start().starts_with(FORMULA_STARTS) { format!("'{text}") } else { text }
}

impl Histogram {
    /// The columns have the names of the JSON keys.
    pub fn write_csv(&self, out: &mut dyn Write) -> io::Result<()> {
        let width = 4 + usize::from(self.classes.iter().any(|row| row.retained_bytes.is_some()));
        let titles =
            ["name", "loader", "instances", "shallow_bytes", "retained_bytes"].map(String::from);
        let rows = self.classes.iter().map(|row| {
            let [instances, shallow, retained] =
                [row.instances, row.shallow_bytes, row.retained_bytes.unwrap_or(0)]
                    .map(|it| it.to_string());
            [inert(&row.name), row.loader.clone().unwrap_or_default(), instances, shallow, retained]
        });
        // Through memory, so that a closed pipe stays an error of its own kind.
        let mut table = csv::Writer::from_writer(Vec::new());
        [titles].into_iter().chain(rows).try_for_each(|row| table.write_record(&row[..width]))?;
        out.write_all(&table.into_inner().map_err(|error| error.into_error())?)
    }
}
