//! The one pass over a file. It gathers names, classes and roots, and hands out the objects.

use super::class_table::ClassTable;
use super::memory::{Budget, Watch};
use super::symbols::Symbols;
use crate::hprof::{Chunk, ClassDump, Damage, Flaw, ReadError, RootRecord, Scanner, Source};
use rayon::prelude::*;

/// About how many bytes a class takes in the table.
const TABLE_PER_CLASS: usize = 350;

/// How far the work on a dump has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Stage {
    /// Opening the file, and unpacking it if it cannot be read in place.
    Opening,
    /// Reading the file.
    Reading {
        /// Uncompressed bytes read so far.
        done: u64,
        /// Uncompressed bytes in all.
        total: u64,
    },
    /// Building the object graph.
    Linking,
}

/// Receives each [`Stage`] as it is reached.
pub type Progress<'a> = &'a (dyn Fn(Stage) + Sync);

/// What a chunk holds besides its objects.
#[derive(Default)]
pub struct Notes {
    pub classes: Vec<ClassDump>,
    pub roots: Vec<RootRecord>,
    pub damage: Option<Damage>,
}

pub struct Pass {
    pub symbols: Symbols,
    pub table: ClassTable,
    pub roots: Vec<RootRecord>,
    pub damage: Option<Damage>,
    pub dumps: u32,
}

impl Pass {
    /// Calls `walk` with each chunk, on any core, and then `take` with the results in file order.
    /// The table has the classes of earlier windows only.
    pub fn run<State: Default, T: Send>(
        source: &Source,
        progress: Progress,
        walk: impl Fn(&mut State, Chunk, &ClassTable) -> (T, Notes) + Sync,
        mut take: impl FnMut(T) -> Result<(), ReadError>,
    ) -> Result<Pass, ReadError> {
        let ids = source.header().ids;
        let (mut symbols, mut table) = (Symbols::default(), ClassTable::new(ids));
        let (mut roots, mut damage) = (Vec::new(), None);
        let (mut scanner, mut watch) = (Scanner::new(source), Watch::default());
        while let Some(window) = scanner.next_window()? {
            window.records.iter().for_each(|record| symbols.add(record, ids));
            let room_for_classes = |table: &ClassTable| {
                symbols.loaded.len().saturating_sub(table.len()) * TABLE_PER_CLASS
            };
            if !window.records.is_empty() && !window.pieces.is_empty() {
                Budget::default().check(room_for_classes(&table))?;
            }
            let walked =
                window.pieces.par_iter().map_init(Default::default, |(buffer, state), piece| {
                    Ok(walk(state, piece.load(source, buffer)?, &table))
                });
            for (result, mut notes) in walked.collect::<Result<Vec<_>, ReadError>>()? {
                notes.damage.into_iter().for_each(|found| found.note(&mut damage));
                table.expect(if notes.classes.is_empty() { 0 } else { symbols.loaded.len() });
                notes.classes.into_iter().try_for_each(|class| table.add(class))?;
                roots.append(&mut notes.roots);
                take(result)?;
            }
            let (done, total) = (scanner.position(), source.len());
            progress(Stage::Reading { done, total });
            let tables = room_for_classes(&table) + symbols.room_to_grow();
            // A large record is held as it was read, and packed, and then copied.
            watch.look(done, total, tables + 3 * scanner.growth())?;
        }
        let outcome = scanner.finish()?;
        outcome.damage.into_iter().for_each(|found| found.note(&mut damage));
        symbols.sort();
        let lacks_names = symbols.loaded.len() < table.len() / 2;
        match &mut damage {
            None if outcome.dumps == 0 && source.header().version.ends_with("1.0.1") => {
                return Err(ReadError::NoHeap);
            }
            None if outcome.dumps == 0 => damage = Some(Flaw::HeapMissing.at(source.len())),
            Some(Damage { flaw: flaw @ Flaw::Truncated, .. }) if outcome.dumps == 0 => {
                *flaw = Flaw::HeapMissing
            }
            Some(Damage { flaw: flaw @ Flaw::Truncated, .. }) if lacks_names => {
                *flaw = Flaw::NamesLost
            }
            _ => {}
        }
        let damage = damage.or(table.has_cycle().then(|| Flaw::SuperclassCycle.at(source.len())));
        let damage = damage.or(roots.is_empty().then(|| Flaw::NoRoots.at(source.len())));
        Ok(Pass { symbols, table, roots, damage, dumps: outcome.dumps })
    }
}
