//! A report as one HTML file. The data is JSON inside it, and `page.js` puts it on the page only as
//! text, so no name from a dump becomes markup. Without scripts, the text report shows.

mod sections;

use super::diagram::Spot;
use super::grid::Grid;
use serde::Serialize;
use std::io::{self, Write};

/// The size at which a table loses its last rows, which keeps a page under 5 MB.
const MOST_TABLE_BYTES: usize = 3_500_000;

#[derive(Serialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
enum Section {
    Note {
        tone: &'static str,
        text: String,
    },
    Cards {
        title: &'static str,
        cards: Vec<Card>,
    },
    Graph {
        title: &'static str,
        nodes: Vec<Spot>,
        edges: Vec<(usize, usize, bool)>,
    },
    Bars {
        title: &'static str,
        bars: Vec<Bar>,
        unit: super::grid::Unit,
        limit: Option<u64>,
    },
    Treemap {
        title: &'static str,
        tiles: Vec<Tile>,
    },
    Table {
        #[serde(flatten)]
        grid: Grid,
        left_out: usize,
    },
}

#[derive(Serialize)]
struct Card {
    title: String,
    scope: String,
    tone: &'static str,
    /// Preformatted.
    path: String,
    paragraphs: Vec<(&'static str, String)>,
}

#[derive(Serialize)]
struct Bar {
    label: String,
    value: u64,
    tone: &'static str,
}

#[derive(Serialize)]
struct Tile {
    name: String,
    bytes: u64,
    tiles: Vec<Tile>,
}

#[derive(Serialize)]
struct Document {
    title: &'static str,
    sections: Vec<Section>,
}

impl Document {
    fn write(mut self, out: &mut dyn Write, as_text: &str) -> io::Result<()> {
        self.cut_tables()?;
        let data = serde_json::to_string(&self)?.replace('<', "\\u003c");
        let as_text = as_text.replace('&', "&amp;").replace('<', "&lt;");
        let (style, script) = (include_str!("page.css"), include_str!("page.js"));
        write!(
            out,
            include_str!("page.html"),
            title = self.title,
            style = style,
            as_text = as_text,
            data = data,
            script = script
        )
    }

    /// Tables share the room evenly, and the small ones leave theirs to the large.
    fn cut_tables(&mut self) -> io::Result<()> {
        let mut tables: Vec<_> = (self.sections.iter_mut())
            .filter_map(|section| match section {
                Section::Table { grid, left_out } => Some((&mut grid.rows, left_out)),
                _ => None,
            })
            .collect();
        tables.sort_by_key(|table| table.0.len());
        let mut room = MOST_TABLE_BYTES;
        for (after, (rows, left_out)) in (0..tables.len()).rev().zip(tables) {
            let (share, mut used, mut kept) = (room / (after + 1), 0, 0);
            while kept < rows.len() && used < share {
                let row = serde_json::to_string(&rows[kept])?;
                (used, kept) = (used + row.len() + 5 * row.matches('<').count() + 1, kept + 1);
            }
            *left_out = rows.drain(kept..).count();
            room = room.saturating_sub(used);
        }
        Ok(())
    }
}
