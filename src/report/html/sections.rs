//! What each report puts on its page.

use super::{Bar, Card, Document, Section, Tile};
use crate::analysis::contents::{Consumer, Suspect};
use crate::analysis::{LoaderReport, Verdict};
use crate::report::grid::{Grid, Unit, amount, text};
use crate::report::text::{BAD, GOOD, TextOptions, blocks, incomplete, plain};
use crate::report::{Cycle, Diff, LeakReport, Run, Summary};
use itertools::Itertools;
use petgraph::visit::EdgeRef;
use std::cmp::Reverse;
use std::io::{self, Write};

const MOST_CARDS: usize = 100;
const MOST_BARS: usize = 200;
const MOST_TILES: usize = 60;

fn note((style, text): (anstyle::Style, String)) -> Section {
    let tone = if style == BAD {
        "bad"
    } else if style == GOOD {
        "good"
    } else {
        "warning"
    };
    Section::Note { tone, text }
}

fn remark(text: String) -> Section {
    Section::Note { tone: "plain", text }
}

fn table(grid: Grid) -> Section {
    Section::Table { grid, left_out: 0 }
}

fn tone(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Leaked => "bad",
        Verdict::Live | Verdict::Collectable => "good",
        Verdict::Soft | Verdict::Unknown => "warning",
    }
}

/// The largest, and one more for the rest.
fn largest(tiles: impl IntoIterator<Item = Tile>) -> Vec<Tile> {
    let tiles = tiles.into_iter().filter(|tile| tile.bytes > 0);
    let mut tiles =
        tiles.sorted_by(|a, b| (b.bytes, &a.name).cmp(&(a.bytes, &b.name))).collect_vec();
    if tiles.len() > MOST_TILES + 1 {
        let rest = tiles.split_off(MOST_TILES);
        tiles.push(leaf(
            format!("{} smaller", rest.len()),
            rest.iter().map(|tile| tile.bytes).sum(),
        ));
    }
    tiles
}

fn leaf(name: String, bytes: u64) -> Tile {
    Tile { name, bytes, tiles: Vec::new() }
}

fn group(name: &str, tiles: impl IntoIterator<Item = Tile>) -> Tile {
    let tiles = largest(tiles);
    Tile { name: name.into(), bytes: tiles.iter().map(|tile| tile.bytes).sum(), tiles }
}

impl LeakReport {
    /// One self-contained page, which makes no network request.
    pub fn write_html(&self, out: &mut dyn Write) -> io::Result<()> {
        let mut sections = self.dump.damage.iter().map(incomplete).map(note).collect_vec();
        sections.push(note(self.headline(&blocks(self, true))));
        sections.extend(self.baseline_summary().into_iter().map(remark));
        sections.extend(self.finding_sections()?);
        sections.extend(self.run.iter().flat_map(Run::sections));
        let apps = self.loaders.iter().into_group_map_by(|loader| (&loader.dump, &loader.name));
        let generations = |loaders: &[&LoaderReport]| {
            loaders
                .iter()
                .map(|it| leaf(format!("generation {}", it.generation), it.retained_bytes))
                .collect_vec()
        };
        let tiles =
            largest(apps.iter().map(|((_, name), loaders)| group(name, generations(loaders))));
        sections.extend([
            self.generations(),
            Section::Treemap { title: "What stale loaders retain", tiles },
            table(self.loader_grid()),
        ]);
        sections.extend(
            self.loaders.iter().filter_map(|loader| loader.remark.clone()).unique().map(remark),
        );
        sections
            .extend([self.dump.examined()].into_iter().chain(self.dump.notes.clone()).map(remark));
        let as_text = plain(TextOptions::default(), |page| self.write_text(page.0, page.1))?;
        Document { title: "Class-loader leaks", sections }.write(out, &as_text)
    }

    fn finding_sections(&self) -> io::Result<[Section; 3]> {
        let (blocks, mut cards) = (blocks(self, true), Vec::new());
        for (block, position) in blocks.iter().take(MOST_CARDS).zip(1..) {
            let pin = block.pin();
            cards.push(Card {
                title: format!("{position}. {}", pin.title),
                scope: block.scope(false),
                tone: tone(block.verdict),
                path: plain(TextOptions::default(), |page| block.write_evidence(page, self, 0))?,
                paragraphs: vec![("Why", pin.explanation.clone()), ("Fix", pin.fix.clone())],
            });
        }
        let columns = [
            ("Verdict", Unit::Text),
            ("Cause", Unit::Text),
            ("Holder", Unit::Text),
            ("Target", Unit::Text),
            ("Loaders", Unit::Count),
        ];
        let findings = self.findings.iter().filter(|_| blocks.len() > MOST_CARDS);
        let all = Grid::new("All findings", columns, findings, |it| {
            [
                text(it.verdict),
                text(&it.title),
                text(&it.holder),
                text(&it.target),
                amount(it.loaders.len()),
            ]
        });
        let graph = self.diagram().0;
        let edges = graph
            .edge_references()
            .map(|edge| (edge.source().index(), edge.target().index(), *edge.weight()));
        let graph = Section::Graph {
            title: "From roots to loaders",
            edges: edges.collect(),
            nodes: graph.node_weights().cloned().collect(),
        };
        Ok([Section::Cards { title: "Findings", cards }, table(all), graph])
    }

    fn generations(&self) -> Section {
        let apps = self
            .loaders
            .iter()
            .filter(|it| it.verdict != Verdict::Live)
            .map(|it| &it.name)
            .counts();
        let loaders =
            self.loaders.iter().filter(|loader| apps.contains_key(&loader.name)).collect_vec();
        let bar = |loader: &&LoaderReport| Bar {
            label: format!("{} #{} ({})", loader.name, loader.generation, loader.verdict),
            value: loader.classes as u64,
            tone: tone(loader.verdict),
        };
        let bars =
            loaders.iter().step_by(loaders.len().div_ceil(MOST_BARS).max(1)).map(bar).collect();
        let title = if loaders.len() > MOST_BARS {
            "Classes in a sample of the generations"
        } else {
            "Classes in each generation"
        };
        Section::Bars { title, bars, unit: Unit::Count, limit: None }
    }
}

impl Run {
    fn sections(&self) -> [Section; 4] {
        let bar = |it: &Cycle| Bar {
            label: format!("cycle {}", it.cycle),
            value: it.metaspace_bytes,
            tone: "plain",
        };
        let bars = self
            .cycles
            .iter()
            .rev()
            .step_by(self.cycles.len().div_ceil(MOST_BARS).max(1))
            .map(bar)
            .collect_vec();
        let columns = [
            ("Cycle", Unit::Count),
            ("App", Unit::Text),
            ("Action", Unit::Text),
            ("Outcome", Unit::Text),
            ("Times", Unit::Count),
        ];
        let events = Grid::new("Events", columns, &self.events, |it| {
            [
                amount(it.first_cycle),
                text(&it.app),
                text(&it.action),
                text(&it.outcome),
                amount(it.count),
            ]
        });
        [
            Section::Bars {
                title: "Metaspace after each cycle",
                bars: bars.into_iter().rev().collect(),
                unit: Unit::Bytes,
                limit: self.forecast.limit_bytes,
            },
            remark(format!("{}: {}", self.name, self.outlook().1)),
            table(events),
            table(self.grid()),
        ]
    }
}

impl Summary {
    /// One self-contained page, which makes no network request.
    pub fn write_html(&self, out: &mut dyn Write) -> io::Result<()> {
        let mut sections = self.dump.damage.iter().map(incomplete).map(note).collect_vec();
        sections.push(remark(self.size()));
        sections.extend(self.alarms().into_iter().map(note));
        let card = |(suspect, position): (&Suspect, usize)| {
            let path = plain(TextOptions::default(), |page| suspect.write_details(page, 0))?;
            let (title, scope) = self.suspect_title(suspect);
            Ok(Card {
                title: format!("{position}. {title}"),
                scope,
                tone: "bad",
                path,
                paragraphs: Vec::new(),
            })
        };
        let cards = self.suspects.iter().zip(1..).map(card).collect::<io::Result<_>>()?;
        sections.push(Section::Cards { title: "Suspects", cards });
        sections.extend(self.leaks.finding_sections()?);
        let package = |it: &&Consumer| {
            it.name.rsplit_once('.').map_or("(no package)".into(), |it| it.0.to_owned())
        };
        let packages = self.consumers.classes.iter().into_group_map_by(package);
        let class =
            |it: &&Consumer| leaf(it.name.rsplit('.').next().unwrap_or_default().into(), it.bytes);
        let rest =
            self.reachable_bytes - self.consumers.classes.iter().map(|it| it.bytes).sum::<u64>();
        let tiles = packages.iter().map(|(name, classes)| group(name, classes.iter().map(class)));
        let tiles = largest(tiles.chain([leaf("smaller classes".into(), rest)]));
        sections.push(Section::Treemap { title: "Retained memory, by package and class", tiles });
        sections
            .extend(self.unreachable_grid().into_iter().chain(self.consumer_grids()).map(table));
        sections.extend(self.waste_grids().into_iter().map(|waste| table(waste.0)));
        sections.extend([self.leaks.generations(), table(self.leaks.loader_grid())]);
        sections.extend(self.dump.notes.iter().cloned().map(remark));
        let as_text = plain(TextOptions::default(), |page| self.write_text(page.0, page.1))?;
        Document { title: "Heap summary", sections }.write(out, &as_text)
    }
}

impl Diff {
    /// One self-contained page, which makes no network request.
    pub fn write_html(&self, out: &mut dyn Write) -> io::Result<()> {
        let mut sections = self.damage().into_iter().map(incomplete).map(note).collect_vec();
        sections.extend(self.headlines().into_iter().map(note));
        let worse = self.worse_leaks();
        sections.extend(worse.finding_sections()?);
        let grown = self
            .classes
            .iter()
            .filter(|class| class.growth_bytes > 0)
            .sorted_by_key(|it| Reverse(it.growth_bytes));
        let apps = grown.into_group_map_by(|class| &class.loader);
        let tiles = apps.iter().map(|(app, classes)| {
            group(app, classes.iter().map(|it| leaf(it.name.clone(), it.growth_bytes as u64)))
        });
        sections
            .push(Section::Treemap { title: "Growth, by loader and class", tiles: largest(tiles) });
        sections.extend(self.grids().map(table));
        sections.push(self.leaks.generations());
        sections.extend(self.notes().map(remark));
        let as_text = plain(TextOptions::default(), |page| self.write_text(page.0, page.1))?;
        Document { title: "What grew", sections }.write(out, &as_text)
    }
}
