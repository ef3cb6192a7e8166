//! GC roots and the threads' stacks, including the roots that a dump only implies.

use super::index::AddressIndex;
use super::symbols::{Names, Symbols};
use super::{Class, ClassId, Heap};
use crate::graph::Node;
use crate::hprof::{Address, RootKind, RootRecord};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use std::sync::Arc;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Root {
    pub hold: Hold,
    pub object: Node,
    /// The holding thread, as an index into the heap's stacks.
    pub stack: Option<u32>,
    /// The holding frame, counted from the innermost.
    pub depth: Option<u32>,
}

/// Why a root keeps its object.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Hold {
    BootClass,
    /// The object is a thread that has started and not ended.
    Thread,
    /// The object is a class, and a thread is inside one of its methods.
    Code,
    /// A local variable, in Java or native code.
    Local,
    JniGlobal,
    Monitor,
    Other,
}

pub struct Stack {
    pub thread: Node,
    /// Innermost first.
    pub frames: Box<[Frame]>,
}

impl Stack {
    /// The JVM gives the thread that an `OutOfMemoryError` dump is for a made-up top frame.
    pub fn ran_out_of_memory(&self, heap: &Heap) -> bool {
        let class = self
            .frames
            .first()
            .filter(|frame| *frame.method == *"<init>")
            .and_then(|frame| frame.class);
        class.is_some_and(|class| *heap.class(class).name == *"java.lang.OutOfMemoryError")
    }
}

pub struct Frame {
    pub class: Option<ClassId>,
    pub method: Arc<str>,
    /// Not positive if unknown.
    pub line: i32,
}

pub fn attach(heap: &mut Heap, records: &[RootRecord], symbols: &Symbols, index: &AddressIndex) {
    let mut stack_by_serial = FxHashMap::default();
    let (mut threads, mut seen_traces) = (Vec::new(), FxHashSet::default());
    for record in records.iter().filter(|record| record.kind == RootKind::Thread) {
        let Some(thread) = index.get(record.object) else { continue };
        stack_by_serial.insert(record.thread, threads.len() as u32);
        // A trace belongs to one thread; sharing a long one would multiply it.
        let trace = symbols.traces.get(record.detail).filter(|_| seen_traces.insert(record.detail));
        threads.push((thread, trace.map_or(&[][..], |trace| trace)));
    }
    let stack = |names: &mut Names, (thread, trace): (Node, &[Address])| {
        let frames = trace.iter().map(|&id| {
            let raw = symbols.frames.get(id).copied().unwrap_or_default();
            let class = symbols.class_by_serial.get(raw.class_serial);
            let class = class.and_then(|&class| heap.mirrored(index.get(class)?));
            Frame {
                class: class.map(|class| class.id),
                method: names.member(raw.method),
                line: raw.line,
            }
        });
        Stack { thread, frames: frames.collect() }
    };
    heap.stacks = threads.into_par_iter().map_init(|| symbols.names(), stack).collect();
    let mut roots: Vec<Root> = records
        .par_iter()
        .filter_map(|record| {
            let hold = match record.kind {
                RootKind::Thread => return None,
                RootKind::StickyClass => Hold::BootClass,
                RootKind::JniGlobal => Hold::JniGlobal,
                RootKind::Monitor => Hold::Monitor,
                RootKind::Other => Hold::Other,
                RootKind::JavaFrame
                | RootKind::JniLocal
                | RootKind::NativeStack
                | RootKind::ThreadBlock => Hold::Local,
            };
            let stack = stack_by_serial.get(&record.thread).copied();
            let depth = Some(record.detail).filter(|&depth| depth != u32::MAX);
            Some(Root { hold, object: index.get(record.object)?, stack, depth })
        })
        .collect();
    if heap.facts.damage.is_some() {
        recover_lost(heap, &mut roots);
    }
    for (stack, number) in heap.stacks.iter().zip(0..) {
        roots.push(Root {
            hold: Hold::Thread,
            object: stack.thread,
            stack: Some(number),
            depth: None,
        });
        // A compiled frame may have no root record at all, yet it keeps its class loaded.
        for (frame, depth) in stack.frames.iter().zip(0..) {
            let class = frame.class.map(|class| heap.class(class));
            if let Some(&Class { object: Some(object), loader: Some(_), .. }) = class {
                roots.push(Root {
                    hold: Hold::Code,
                    object,
                    stack: Some(number),
                    depth: Some(depth),
                });
            }
        }
    }
    roots.par_sort_unstable();
    roots.dedup();
    heap.roots = roots;
}

/// Before JDK 21 the roots come last, so a cut file has none. Most can be told from the objects.
fn recover_lost(heap: &mut Heap, roots: &mut Vec<Root>) {
    let is_permanent = |class: &&Class| {
        class.loader.is_none()
            && !class.is_hidden()
            && !class.name.starts_with("java.lang.invoke.LambdaForm$")
    };
    let boot_classes = heap.classes.iter().filter(is_permanent).filter_map(|class| class.object);
    roots.extend(boot_classes.map(|object| Root {
        hold: Hold::BootClass,
        object,
        stack: None,
        depth: None,
    }));

    const ALIVE: i64 = 0x1;
    let known: FxHashSet<Node> = heap.stacks.iter().map(|stack| stack.thread).collect();
    for thread in heap.instances(|class| heap.extends(class, "java.lang.Thread")) {
        let status = heap.object(thread).number("java.lang.Thread", "threadStatus");
        if !known.contains(&thread) && status.is_some_and(|status| status & ALIVE != 0) {
            heap.stacks.push(Stack { thread, frames: Box::default() });
        }
    }
}
