//! Tables of text, the only use of prettytable.

use prettytable::format::{Alignment, FormatBuilder};
use prettytable::{Cell, Row, Table};

/// The lines of a table. The columns in `to_the_left` hold text; the others hold numbers.
/// Cells must be free of control characters.
pub fn lines(rows: impl IntoIterator<Item = Vec<String>>, to_the_left: &[usize]) -> Vec<String> {
    let cell = |(column, text): (usize, &String)| {
        Cell::new_align(
            text,
            if to_the_left.contains(&column) { Alignment::LEFT } else { Alignment::RIGHT },
        )
    };
    let mut table = Table::init(
        rows.into_iter().map(|row| Row::new(row.iter().enumerate().map(cell).collect())).collect(),
    );
    table.set_format(FormatBuilder::new().padding(0, 2).build());
    table.to_string().lines().map(|line| line.trim_end().to_owned()).collect()
}
