//! A generational tracing collector.
//!
//! Objects are numbered as they are made, and an epoch is what was made between two collections.
//! An older object can die only if a reference to it has gone, so a collection traces from the
//! oldest epoch that lost one. That keeps a long run linear while old generations pile up.

use crate::heap::builder::{Body, HeapBuilder, Id};
use rustc_hash::FxHashSet;
use std::collections::BTreeMap;

#[derive(Default)]
pub struct Collector {
    /// The first object of each epoch but the first, in which the JVM boots.
    epochs: Vec<Id>,
    /// How many references lead from an older epoch to a newer: target, then holder.
    remembered: BTreeMap<(Id, Id), u32>,
    /// Loaders that are never dropped. References to them and their classes need no watching.
    pub permanent_loaders: FxHashSet<Id>,
    /// Trace the whole heap each time. Tests compare the two ways.
    pub is_exhaustive: bool,
}

impl Collector {
    pub fn start_epoch(&mut self, heap: &mut HeapBuilder) {
        self.epochs.push(heap.start_epoch());
    }

    /// Frees what no root reaches, and returns it.
    pub fn collect(&mut self, heap: &mut HeapBuilder) -> Vec<(Id, Body)> {
        let mut oldest =
            if self.is_exhaustive { Id(0) } else { self.epochs.last().copied().unwrap_or(Id(0)) };
        for change in heap.take_changes() {
            self.remember(change.holder, change.target, change.is_added);
            if !change.is_added && !self.is_permanent(heap, change.target) {
                oldest = oldest.min(self.home_epoch(heap, change.target));
            }
        }
        let dead = loop {
            let dead = self.unreached(heap, oldest);
            let mut lost = oldest;
            for &object in &dead {
                heap.strong_references(object, |target| {
                    // What was made at boot is held by the container, unless that let go of it.
                    let home = self.home_epoch(heap, target);
                    if home < lost && home > Id(0) && !self.is_permanent(heap, target) {
                        lost = home;
                    }
                });
            }
            if std::mem::replace(&mut oldest, lost) == lost {
                break dead;
            }
        };
        for &object in &dead {
            heap.strong_references(object, |target| self.remember(Some(object), target, false));
        }
        let freed = dead.into_iter().map(|object| (object, heap.free(object))).collect();
        self.start_epoch(heap);
        freed
    }

    fn epoch_of(&self, object: Id) -> Id {
        self.epochs[..self.epochs.partition_point(|&start| start <= object)]
            .last()
            .copied()
            .unwrap_or(Id(0))
    }

    /// A loader may load a class long after it was made, and the two then hold each other. So an
    /// object counts as old as its class's loader, if that loader can go.
    fn home_epoch(&self, heap: &HeapBuilder, object: Id) -> Id {
        let loader = match heap.live_body(object) {
            Some(Body::Instance { class, .. }) => heap.class(*class).loader,
            Some(Body::Class(class)) => class.loader,
            _ => None,
        };
        self.epoch_of(
            loader.filter(|loader| !self.permanent_loaders.contains(loader)).unwrap_or(object),
        )
    }

    fn remember(&mut self, holder: Option<Id>, target: Id, is_added: bool) {
        let Some(holder) =
            holder.filter(|&holder| holder < target && holder < self.epoch_of(target))
        else {
            return;
        };
        let count = self.remembered.entry((target, holder)).or_default();
        *count = if is_added { *count + 1 } else { count.saturating_sub(1) };
        if *count == 0 {
            self.remembered.remove(&(target, holder));
        }
    }

    fn is_permanent(&self, heap: &HeapBuilder, object: Id) -> bool {
        match heap.live_body(object) {
            Some(Body::Class(class)) if !class.name.contains("+0x") => {
                class.loader.is_none_or(|loader| self.permanent_loaders.contains(&loader))
            }
            _ => self.permanent_loaders.contains(&object),
        }
    }

    /// The objects from `oldest` on that neither a root nor an older object reaches.
    fn unreached(&self, heap: &HeapBuilder, oldest: Id) -> Vec<Id> {
        let condemned = || heap.objects_from(oldest);
        let mut is_marked = vec![false; (heap.next_id().0 - oldest.0) as usize];
        let from_older = self
            .remembered
            .range((oldest, Id(0))..)
            .filter(|((_, holder), _)| *holder < oldest)
            .map(|((target, _), _)| *target);
        let boot_classes = condemned()
            .filter(|(_, body)| matches!(body, Body::Class(class) if class.loader.is_none()))
            .map(|(id, _)| id);
        // A thread's frames hold nothing that is newer than its own epoch.
        let threads = heap
            .stacks
            .iter()
            .rev()
            .take_while(|stack| stack.thread >= oldest)
            .flat_map(|stack| stack.held());
        let mut waiting: Vec<Id> = from_older
            .chain(boot_classes)
            .chain(threads)
            .chain(heap.jni_globals.iter().copied())
            .filter(|&id| id >= oldest)
            .collect();
        while let Some(object) = waiting.pop() {
            if !std::mem::replace(&mut is_marked[(object.0 - oldest.0) as usize], true) {
                heap.strong_references(object, |target| {
                    waiting.extend((target >= oldest).then_some(target))
                });
            }
        }
        condemned().map(|(id, _)| id).filter(|id| !is_marked[(id.0 - oldest.0) as usize]).collect()
    }
}
