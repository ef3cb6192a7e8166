//! The tables of the reports, each made once for text, CSV and HTML.

use super::{
    ClassGrowth, Diff, Grouping, Histogram, HolderGrowth, LeakReport, LoaderChange, Run, Summary,
};
use crate::analysis::Verdict;
use crate::analysis::contents::{Consumer, Wasted};
use serde::Serialize;

#[derive(Clone, Serialize)]
#[serde(untagged)]
pub enum Cell {
    Text(String),
    Number(i64),
}

/// How a column's cells are spelled.
#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Unit {
    Text,
    Count,
    Bytes,
    /// In thousandths.
    Share,
    CountChange,
    BytesChange,
}

#[derive(Serialize)]
pub struct Grid {
    pub title: &'static str,
    pub columns: Vec<(&'static str, Unit)>,
    pub rows: Vec<Vec<Cell>>,
}

pub fn text(text: impl ToString) -> Cell {
    Cell::Text(text.to_string())
}

pub fn amount(number: impl TryInto<i64>) -> Cell {
    Cell::Number(number.try_into().unwrap_or(i64::MAX))
}

pub fn thousandths(part: u64, whole: u64) -> u64 {
    (part as f64 * 1000.0 / whole.max(1) as f64).round() as u64
}

impl Grid {
    pub fn new<T, const N: usize>(
        title: &'static str,
        columns: [(&'static str, Unit); N],
        items: impl IntoIterator<Item = T>,
        row: impl Fn(T) -> [Cell; N],
    ) -> Grid {
        Grid {
            title,
            columns: columns.into(),
            rows: items.into_iter().map(|item| row(item).into()).collect(),
        }
    }

    /// Drops the columns with these titles.
    pub fn without(mut self, titles: &[&str]) -> Grid {
        while let Some(column) = self.columns.iter().position(|column| titles.contains(&column.0)) {
            self.columns.remove(column);
            self.rows.iter_mut().for_each(|row| _ = row.remove(column));
        }
        self
    }
}

impl Histogram {
    pub(super) fn grid(&self) -> Grid {
        let (name, loader) = match self.grouping {
            Grouping::Class => ("Class", ""),
            Grouping::Name => ("Class", "Loader"),
            Grouping::Package => ("Package", "Loader"),
            Grouping::Loader => ("Its first class", ""),
        };
        let retained = if self.classes.iter().any(|row| row.retained_bytes.is_some()) {
            ""
        } else {
            "Retained"
        };
        let columns = [
            ("Instances", Unit::Count),
            ("Shallow", Unit::Bytes),
            ("Retained", Unit::Bytes),
            ("Loader", Unit::Text),
            (name, Unit::Text),
        ];
        let grid = Grid::new("Classes", columns, &self.classes, |row| {
            let loader = row.loader.as_deref().filter(|&id| id != "0x0").unwrap_or("boot");
            [
                amount(row.instances),
                amount(row.shallow_bytes),
                amount(row.retained_bytes.unwrap_or(0)),
                text(loader),
                text(&row.name),
            ]
        });
        grid.without(&[loader, retained])
    }
}

impl LeakReport {
    pub(super) fn loader_grid(&self) -> Grid {
        let columns = [
            ("Verdict", Unit::Text),
            ("Loader", Unit::Text),
            ("Generation", Unit::Count),
            ("Id", Unit::Text),
            ("Classes", Unit::Count),
            ("Retained", Unit::Bytes),
            ("Pins", Unit::Count),
            ("Evidence", Unit::Text),
        ];
        let mut loaders: Vec<_> = self.loaders.iter().collect();
        loaders.sort_by_key(|loader| loader.verdict);
        Grid::new("Class loaders", columns, loaders, |it| {
            let name = it
                .dump
                .as_ref()
                .map_or_else(|| it.name.clone(), |dump| format!("{dump}: {}", it.name));
            [
                text(it.verdict),
                text(name),
                amount(it.generation),
                text(&it.id),
                amount(it.classes),
                if it.verdict == Verdict::Live { text("") } else { amount(it.retained_bytes) },
                amount(it.pins.len()),
                text(&it.reason),
            ]
        })
    }
}

impl Run {
    pub(super) fn grid(&self) -> Grid {
        let counts = ["Cycle", "Loaders", "Loaded", "Unloaded", "Classes", "Hidden", "Metaspace"];
        let columns = counts
            .map(|title| (title, if title == "Metaspace" { Unit::Bytes } else { Unit::Count }));
        let grid = Grid::new("Cycles", columns, &self.cycles, |it| {
            [
                it.cycle as usize,
                it.loaders,
                it.classes_loaded,
                it.classes_unloaded,
                it.classes,
                it.hidden_classes,
                it.metaspace_bytes as usize,
            ]
            .map(amount)
        });
        grid.without(if self.cycles.iter().any(|cycle| cycle.hidden_classes > 0) {
            &[]
        } else {
            &["Hidden"]
        })
    }
}

impl Summary {
    pub(super) fn is_mostly_unreachable(&self) -> bool {
        self.unreachable_bytes > self.reachable_bytes.max(4 << 20)
    }

    pub(super) fn unreachable_grid(&self) -> Option<Grid> {
        let columns = [("Bytes", Unit::Bytes), ("Class", Unit::Text)];
        let classes = self.is_mostly_unreachable().then_some(&self.unreachable_classes)?;
        Some(Grid::new("Unreachable, in shallow bytes", columns, classes, |it| {
            [amount(it.bytes), text(&it.name)]
        }))
    }

    pub(super) fn consumer_grids(&self) -> [Grid; 3] {
        let grid = |title, name, consumers: &[Consumer]| {
            Grid::new(
                title,
                [("Bytes", Unit::Bytes), ("Share", Unit::Share), (name, Unit::Text)],
                consumers,
                |it| {
                    [
                        amount(it.bytes),
                        amount(thousandths(it.bytes, self.reachable_bytes)),
                        text(&it.name),
                    ]
                },
            )
        };
        [
            grid(
                "By class, with the JDK objects that only it holds",
                "Class",
                &self.consumers.classes,
            ),
            grid("By package", "Package", &self.consumers.packages),
            grid("By loader", "Loader", &self.consumers.loaders),
        ]
    }

    pub(super) fn waste_grids(&self) -> Vec<(Grid, u64)> {
        let grid = |title, wasted: &[Wasted]| {
            let columns = [
                ("Bytes", Unit::Bytes),
                ("Objects", Unit::Count),
                ("Holder", Unit::Text),
                ("Example", Unit::Text),
            ];
            Grid::new(title, columns, wasted, |it| {
                let value = it
                    .value
                    .as_ref()
                    .map(|value| format!(" {:?}", format!("{value:.60}")))
                    .unwrap_or_default();
                [
                    amount(it.bytes),
                    amount(it.instances),
                    text(&it.holder),
                    text(format!("{}{value}", it.id)),
                ]
            })
        };
        let grids = self.waste.iter().flat_map(|waste| {
            [
                (grid("Duplicate strings", &waste.duplicate_strings), waste.duplicate_string_bytes),
                (grid("Empty collections", &waste.empty_collections), waste.empty_collection_bytes),
            ]
        });
        grids.collect()
    }
}

impl Diff {
    pub(super) fn grids(&self) -> [Grid; 4] {
        let holder = |it: &HolderGrowth| {
            [amount(it.growth_bytes), amount(it.old_bytes), amount(it.new_bytes), text(&it.holder)]
        };
        let class = |it: &ClassGrowth| {
            let instances = it.new_instances as i64 - it.old_instances as i64;
            [
                amount(it.growth_bytes),
                amount(instances),
                amount(it.new_instances),
                text(&it.name),
                text(&it.loader),
            ]
        };
        let loaders = |title, loaders| {
            let columns = [
                ("Loader", Unit::Text),
                ("Id", Unit::Text),
                ("Classes", Unit::Count),
                ("Verdict", Unit::Text),
            ];
            Grid::new(title, columns, loaders, |it: &LoaderChange| {
                [text(&it.name), text(&it.id), amount(it.classes), text(it.verdict)]
            })
        };
        [
            Grid::new(
                "By holder, in retained bytes",
                [
                    ("Growth", Unit::BytesChange),
                    ("Old", Unit::Bytes),
                    ("New", Unit::Bytes),
                    ("Holder", Unit::Text),
                ],
                &self.holders,
                holder,
            ),
            Grid::new(
                "By class, in shallow bytes",
                [
                    ("Growth", Unit::BytesChange),
                    ("Objects", Unit::CountChange),
                    ("Now", Unit::Count),
                    ("Class", Unit::Text),
                    ("Loader", Unit::Text),
                ],
                &self.classes,
                class,
            ),
            loaders("New loaders", &self.new_loaders),
            loaders("Vanished loaders", &self.vanished_loaders),
        ]
    }
}
