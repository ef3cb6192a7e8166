//! Layout and wording that every text report shares.

use crate::report::grid::{Cell, Grid, Unit};
use anstyle::{AnsiColor, Style};
use itertools::Itertools;
use std::borrow::Cow;
use std::io::{self, Write};
use textwrap::core::display_width;

/// The room kept for a note at the end of a line.
const NOTE_WIDTH: usize = 34;

/// How a text report is laid out.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct TextOptions {
    /// Cut no list short.
    pub all: bool,
    /// The column at which paragraphs wrap. The default is 100.
    pub width: usize,
}

impl Default for TextOptions {
    fn default() -> TextOptions {
        TextOptions { all: false, width: 100 }
    }
}

pub const PLAIN: Style = Style::new();
pub const STRONG: Style = Style::new().bold();
pub const FAINT: Style = Style::new().dimmed();
pub const BAD: Style = AnsiColor::Red.on_default().bold();
pub const GOOD: Style = AnsiColor::Green.on_default().bold();
pub const WARNING: Style = AnsiColor::Yellow.on_default().bold();
pub const ACTION: Style = AnsiColor::Green.on_default();

/// The only way that text reaches the output, so that nothing from a dump goes unescaped.
pub struct Page<'a>(pub &'a mut dyn Write, pub TextOptions);

impl Page<'_> {
    pub fn blank(&mut self) -> io::Result<()> {
        writeln!(self.0)
    }

    /// How many items of a list to show.
    pub fn most(&self, usual: usize) -> usize {
        if self.1.all { usize::MAX } else { usual }
    }

    /// Says what a list of `len` items has lost, if anything.
    pub fn rest(&mut self, len: usize, usual: usize) -> io::Result<()> {
        match len.saturating_sub(self.most(usual)) {
            0 => Ok(()),
            more => self.paragraph(
                FAINT,
                [3, 3],
                &format!("and {} more; --all lists them.", number(more)),
            ),
        }
    }

    pub fn heading(&mut self, text: &str) -> io::Result<()> {
        self.blank()?;
        self.line((STRONG, &format!("{text}:")), (PLAIN, ""))
    }

    pub fn damage(&mut self, damage: Option<&String>) -> io::Result<()> {
        damage.map(incomplete).map_or(Ok(()), |(style, text)| self.paragraph(style, [0, 0], &text))
    }

    pub fn notes(&mut self, notes: &[String]) -> io::Result<()> {
        notes.iter().try_for_each(|note| self.paragraph(WARNING, [0, 0], note))
    }

    pub fn grid(&mut self, grid: &Grid, most: usize) -> io::Result<()> {
        if grid.rows.is_empty() {
            return Ok(());
        }
        let rows = grid.rows.iter().take(self.most(most)).map(|row| spell_row(grid, row)).collect();
        let to_the_left =
            grid.columns.iter().positions(|column| column.1 == Unit::Text).collect_vec();
        self.table(
            Some(grid.columns.iter().map(|column| column.0.into()).collect()),
            rows,
            &to_the_left,
        )?;
        self.rest(grid.rows.len(), most)
    }

    /// A paragraph whose first line is indented by `indent`, and the rest by `hanging`.
    pub fn paragraph(
        &mut self,
        style: Style,
        [indent, hanging]: [usize; 2],
        text: &str,
    ) -> io::Result<()> {
        let (indent, hanging) = (" ".repeat(indent), " ".repeat(hanging));
        let options = textwrap::Options::new(self.1.width)
            .initial_indent(&indent)
            .subsequent_indent(&hanging)
            .break_words(false)
            .word_separator(textwrap::WordSeparator::AsciiSpace)
            .word_splitter(textwrap::WordSplitter::NoHyphenation);
        textwrap::wrap(&escape(text), options)
            .iter()
            .try_for_each(|line| writeln!(self.0, "{style}{line}{style:#}"))
    }

    /// An indented table. The columns in `to_the_left` hold text; the others hold numbers.
    pub fn table(
        &mut self,
        titles: Option<Vec<String>>,
        rows: Vec<Vec<String>>,
        to_the_left: &[usize],
    ) -> io::Result<()> {
        let has_titles = titles.is_some();
        let rows = titles
            .into_iter()
            .chain(rows)
            .map(|row| row.iter().map(|cell| escape(cell).into_owned()).collect());
        let mut lines = crate::report::table::lines(rows, to_the_left).into_iter().enumerate();
        lines.try_for_each(|(index, line)| {
            self.line(
                (if has_titles && index == 0 { FAINT } else { PLAIN }, &format!("   {line}")),
                (PLAIN, ""),
            )
        })
    }

    /// One line, with a note at its right.
    pub fn line(
        &mut self,
        (style, text): (Style, &str),
        (note_style, note): (Style, &str),
    ) -> io::Result<()> {
        let text = escape(text);
        write!(self.0, "{style}{text}{style:#}")?;
        if !note.is_empty() {
            let padding = self.1.width.saturating_sub(NOTE_WIDTH + display_width(&text)).max(2);
            write!(self.0, "{:padding$}{note_style}{}{note_style:#}", "", escape(note))?;
        }
        writeln!(self.0)
    }
}

/// What `write` writes, without colours.
pub fn plain(
    options: TextOptions,
    write: impl FnOnce(&mut Page) -> io::Result<()>,
) -> io::Result<String> {
    let mut text = Vec::new();
    write(&mut Page(&mut text, options))?;
    Ok(anstream::adapter::strip_str(&String::from_utf8_lossy(&text)).to_string())
}

pub fn incomplete(damage: &String) -> (Style, String) {
    (WARNING, format!("This dump is incomplete, so the report is partial: {damage}."))
}

/// Spells out the characters that a terminal would act on.
pub fn escape(text: &str) -> Cow<'_, str> {
    let is_active =
        |c: char| c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    if !text.contains(is_active) {
        return text.into();
    }
    text.chars()
        .map(|c| if is_active(c) { c.escape_default().to_string() } else { c.to_string() })
        .collect()
}

pub fn spell_row(grid: &Grid, row: &[Cell]) -> Vec<String> {
    let spell = |(cell, &(_, unit)): (&Cell, &(_, Unit))| match (cell, unit) {
        (Cell::Text(text), _) => text.clone(),
        (&Cell::Number(value), Unit::Bytes) => bytes(value as u64),
        (&Cell::Number(value), Unit::Share) => format!("{}.{}%", value / 10, value % 10),
        (&Cell::Number(value), Unit::BytesChange) => signed(value, bytes),
        (&Cell::Number(value), Unit::CountChange) => signed(value, |it| number(it as usize)),
        (&Cell::Number(value), Unit::Count | Unit::Text) => number(value as usize),
    };
    row.iter().zip(&grid.columns).map(spell).collect()
}

pub fn signed(value: i64, spell: fn(u64) -> String) -> String {
    format!("{}{}", if value < 0 { '-' } else { '+' }, spell(value.unsigned_abs()))
}

pub fn is_jdk_name(name: &str) -> bool {
    ["java.", "javax.", "jdk.", "sun."].iter().any(|start| name.starts_with(start))
}

/// `1,912`.
pub fn number(value: usize) -> String {
    let digits = value.to_string();
    digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).join(",")
}

/// `1 class`, `1,912 classes`.
pub fn count(value: usize, noun: &str) -> String {
    let suffix = match value {
        1 => "",
        _ if noun.ends_with('s') => "es",
        _ => "s",
    };
    format!("{} {noun}{suffix}", number(value))
}

pub fn bytes(value: u64) -> String {
    bytesize::ByteSize(value).display().iec().to_string()
}

/// The first `most` items, and how many more there are.
pub fn some_of<T: std::fmt::Display>(items: &[T], most: usize) -> String {
    let listed = items.iter().take(most).join(", ");
    match items.len().saturating_sub(most) {
        0 => listed,
        more => format!("{listed} and {} more", number(more)),
    }
}

/// `1, 2, 4-9`, from ascending numbers.
pub fn ranges(numbers: &[u32]) -> Vec<String> {
    let spell = |run: &[u32]| match run {
        [first, _, .., last] => format!("{first}-{last}"),
        _ => run.iter().join(", "),
    };
    numbers.chunk_by(|a, b| a + 1 == *b).map(spell).collect()
}
