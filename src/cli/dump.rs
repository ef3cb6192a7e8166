//! What every command that reads a dump shares: opening it, and saying that it is incomplete.

use super::Exit;
use super::progress::Progress;
use anyhow::Context;
use leakpin::{DumpFile, Heap, LeakError, LeakOptions};
use std::path::Path;

#[derive(clap::Args)]
pub struct Reading {
    /// Read this dump of a file or archive that holds several, counted from 1
    #[arg(long, value_name = "N", default_value_t = 1, hide_default_value = true, value_parser = clap::value_parser!(u32).range(1..))]
    pub dump_number: u32,
}

#[derive(clap::Args)]
pub struct Overruling {
    /// Treat these loaders as stale: an id, a name or a class, with * for any text
    #[arg(long, value_name = "LOADER")]
    stale: Vec<String>,
    /// Treat these loaders as live, given as for --stale
    #[arg(long, value_name = "LOADER")]
    live: Vec<String>,
}

impl Overruling {
    pub fn options(&self, values: bool) -> LeakOptions {
        let mut options = LeakOptions::default();
        (options.stale, options.live, options.values) =
            (self.stale.clone(), self.live.clone(), values);
        options
    }
}

impl Reading {
    pub const FIRST: Reading = Reading { dump_number: 1 };

    pub fn file<T>(
        &self,
        path: &Path,
        read: impl FnOnce(&DumpFile, &Progress) -> Result<T, LeakError>,
    ) -> anyhow::Result<T> {
        let progress = Progress::start();
        let show = |stage| progress.show(stage);
        let mut file = DumpFile::new(path);
        (file.number, file.progress) = (self.dump_number, &show);
        let name = if path == "-" { "standard input".into() } else { path.display().to_string() };
        match read(&file, &progress) {
            Err(LeakError::Read(error)) => {
                Err(error).with_context(|| format!("cannot read {name}"))
            }
            result => Ok(result?),
        }
    }

    pub fn heap<T>(
        &self,
        path: &Path,
        analyse: impl FnOnce(&Heap) -> Result<T, LeakError>,
    ) -> anyhow::Result<T> {
        self.file(path, |file, progress| {
            let heap = file.load()?;
            progress.say("Analysing");
            let result = analyse(&heap);
            // The report need not wait for this.
            std::thread::spawn(move || drop(heap));
            result
        })
    }
}

pub fn exit(damage: Option<&String>) -> Exit {
    damage.inspect(|damage| super::warn(format_args!("the report is partial: {damage}")));
    if damage.is_some() { Exit::Incomplete } else { Exit::Done }
}
