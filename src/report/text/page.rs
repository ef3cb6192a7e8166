//! Layout and wording that every text report shares.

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
