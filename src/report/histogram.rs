//! How many objects each class has.

use super::SCHEMA;
use super::facts::several_dumps;
use crate::analysis::{LeakError, LeakOptions, contents};
use crate::heap::{Census, ClassCount, DumpFile};
use itertools::Itertools;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use std::cmp::Reverse;
use wildmatch::WildMatch;

/// What one row of a [`Histogram`] counts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum Grouping {
    /// One loader's class.
    #[default]
    Class,
    /// Every loader's class of one name.
    Name,
    /// A package.
    Package,
    /// A loader's classes.
    Loader,
}

/// The order of a [`Histogram`]'s rows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Order {
    /// The most shallow bytes first.
    #[default]
    Bytes,
    /// The most instances first.
    Instances,
    /// The most retained bytes first. It implies [`HistogramOptions::retained`].
    Retained,
    /// By name.
    Name,
}

/// Which rows a [`Histogram`] has. The default is every class that has an object.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct HistogramOptions {
    /// Count only classes whose name contains one of these, or matches one that has a `*`.
    pub filters: Vec<String>,
    /// What a row counts.
    pub grouping: Grouping,
    /// The order of the rows.
    pub order: Order,
    /// Keep only so many rows.
    pub top: Option<usize>,
    /// Add retained sizes, for which the whole graph is built.
    pub retained: bool,
}

/// Objects and bytes by class, reachable or not.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Histogram {
    /// The version of this format.
    pub schema: u32,
    /// What a row counts.
    pub grouping: Grouping,
    /// The objects of all rows that pass the filters, kept or not.
    pub instances: u64,
    /// Their shallow bytes.
    pub shallow_bytes: u64,
    /// How many rows pass the filters.
    pub rows: usize,
    /// The rows.
    pub classes: Vec<HistogramRow>,
    /// Why the report is partial, if it is.
    pub damage: Option<String>,
    /// Limits of this dump that a reader should know.
    pub notes: Vec<String>,
}

/// A class, or a group of classes.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct HistogramRow {
    /// The class or package. A loader goes by the first class that it defined.
    pub name: String,
    /// The loader's id, `0x0` for the boot loader. None if rows cover several loaders.
    pub loader: Option<String>,
    /// How many objects.
    pub instances: u64,
    /// Their own sizes.
    pub shallow_bytes: u64,
    /// On request: what they retain, with nothing counted twice within the row.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub retained_bytes: Option<u64>,
}

impl Histogram {
    /// Without retained sizes, it reads the file once and keeps nothing for an object.
    pub fn new(dump: &DumpFile, options: &HistogramOptions) -> Result<Histogram, LeakError> {
        let heap = (options.retained || options.order == Order::Retained)
            .then(|| dump.load())
            .transpose()?;
        let census = heap.as_ref().map_or_else(|| dump.census(), |heap| Ok(Census::of(heap)))?;
        let (mut rows, row_of_class) = group(&census.classes, options);
        if let Some(heap) = &heap {
            let retained = contents::explore(heap, &LeakOptions::default(), false, |explorer| {
                Ok(explorer.retained_by(rows.len(), |entry| row_of_class[entry.tag as usize]))
            })?;
            rows.iter_mut().zip(retained).for_each(|(row, bytes)| row.retained_bytes = Some(bytes));
        }
        rows.retain(|row| row.instances > 0);
        let size = |row: &HistogramRow| match options.order {
            Order::Bytes => Reverse(row.shallow_bytes),
            Order::Instances => Reverse(row.instances),
            Order::Retained => Reverse(row.retained_bytes.unwrap_or(0)),
            Order::Name => Reverse(0),
        };
        rows.sort_by(|a, b| (size(a), &a.name, &a.loader).cmp(&(size(b), &b.name, &b.loader)));
        Ok(Histogram {
            schema: SCHEMA,
            grouping: options.grouping,
            instances: rows.iter().map(|row| row.instances).sum(),
            shallow_bytes: rows.iter().map(|row| row.shallow_bytes).sum(),
            rows: rows.len(),
            classes: rows.into_iter().take(options.top.unwrap_or(usize::MAX)).collect(),
            damage: census.damage.as_ref().map(ToString::to_string),
            notes: several_dumps(census.dumps).into_iter().collect(),
        })
    }
}

/// The rows, and each class's row.
fn group(
    classes: &[ClassCount],
    options: &HistogramOptions,
) -> (Vec<HistogramRow>, Vec<Option<u32>>) {
    let pattern = |text: &String| {
        WildMatch::new(&if text.contains('*') { text.clone() } else { format!("*{text}*") })
    };
    let filters = options.filters.iter().map(pattern).collect_vec();
    let first_classes = (options.grouping == Grouping::Loader).then(|| {
        let named = classes
            .iter()
            .filter(|class| !class.name.ends_with("[]") && !class.name.contains("$$Lambda"));
        named.into_grouping_map_by(|class| class.loader).max_by_key(|_, class| class.serial)
    });
    let (mut rows, mut places) = (Vec::<HistogramRow>::new(), FxHashMap::default());
    let mut row_of_class = Vec::new();
    for class in classes {
        if !filters.is_empty() && !filters.iter().any(|filter| filter.matches(&class.name)) {
            row_of_class.push(None);
            continue;
        }
        let key = match options.grouping {
            Grouping::Class => (&*class.name, Some(class.loader)),
            Grouping::Name => (&*class.name, None),
            Grouping::Package => {
                (class.name.rsplit_once('.').map_or("(no package)", |it| it.0), None)
            }
            Grouping::Loader if class.loader.0 == 0 => ("boot", Some(class.loader)),
            Grouping::Loader => {
                let first = first_classes.as_ref().and_then(|first| first.get(&class.loader));
                (first.map_or("?", |first| &first.name), Some(class.loader))
            }
        };
        let place = *places.entry(key).or_insert_with(|| {
            let (name, loader) = (key.0.into(), key.1.map(|loader| loader.to_string()));
            rows.push(HistogramRow {
                name,
                loader,
                instances: 0,
                shallow_bytes: 0,
                retained_bytes: None,
            });
            rows.len() - 1
        });
        rows[place].instances += class.instances;
        rows[place].shallow_bytes += class.bytes;
        row_of_class.push(Some(place as u32));
    }
    (rows, row_of_class)
}
