//! What every report on a dump says of the dump itself.

use crate::analysis::{self, Collection, Leaks};
use crate::heap::Heap;
use serde::{Deserialize, Serialize};

/// What a dump held, and what it could not show.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct DumpFacts {
    /// The dump's name, in a report on several.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// The header's version, such as `JAVA PROFILE 1.0.2`.
    pub format: String,
    /// The JVM's version, if the dump has it.
    pub java_version: Option<String>,
    /// Objects, classes included.
    pub objects: usize,
    /// Classes, array classes included.
    pub classes: usize,
    /// Class loaders, listed or not.
    pub loaders: usize,
    /// What came before the dump. Only worked out if a stale loader has no path.
    pub collection: Option<Collection>,
    /// Why the report is partial, if it is.
    pub damage: Option<String>,
    /// Limits of this dump that a reader should know.
    pub notes: Vec<String>,
}

impl DumpFacts {
    pub(super) fn with_leaks(heap: &Heap, leaks: &Leaks) -> DumpFacts {
        let facts = DumpFacts::of(heap, leaks.loaders_in_all);
        DumpFacts {
            collection: leaks.collection,
            damage: facts.damage.or(leaks.doubt.clone()),
            ..facts
        }
    }

    pub(super) fn of(heap: &Heap, loaders: usize) -> DumpFacts {
        let too_old = (!analysis::shows_loader_ages(heap)).then(|| {
            "This JVM's dumps do not show which loader is newer, so only closed or stopped loaders count as stale. Name others with --stale.".into()
        });
        let redacted = heap.facts.is_redacted.then(|| {
            "The dump's strings have been blanked, so threads, apps and JARs have no names.".into()
        });
        DumpFacts {
            name: None,
            format: heap.facts.header.version.into(),
            java_version: heap.facts.java_version.clone(),
            objects: heap.graph.len(),
            classes: heap.classes().iter().filter(|class| class.object.is_some()).count(),
            loaders,
            collection: None,
            damage: heap.facts.damage.as_ref().map(ToString::to_string),
            notes: several_dumps(heap.facts.dumps)
                .into_iter()
                .chain(too_old)
                .chain(redacted)
                .collect(),
        }
    }
}

pub(super) fn several_dumps(dumps: u32) -> Option<String> {
    (dumps > 1).then(|| {
        format!("The file holds {dumps} dumps. The first is read unless another is picked by number; see --help.")
    })
}
