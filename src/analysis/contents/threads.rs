//! What each running thread does and keeps.

use super::Explorer;
use crate::analysis::describe::names;
use crate::analysis::link::REFERENCE;
use crate::heap::{Object, Stack};
use crate::hprof::ReadError;
use crate::java::{THREAD, THREAD_LOCAL_ENTRY, is_virtual, thread_name, thread_state};
use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use std::cmp::Reverse;

/// A thread that has started and not ended.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct ThreadView {
    /// The HPROF object id.
    pub id: String,
    /// Its name, or `#` and its number.
    pub name: String,
    /// Whether it is a virtual thread.
    #[serde(rename = "virtual")]
    pub is_virtual: bool,
    /// `runnable`, `blocked`, `waiting`, `timed-waiting` or `unknown`.
    pub state: String,
    /// The JVM does not wait for it to end.
    pub daemon: bool,
    /// The dump was written because this thread ran out of memory.
    pub out_of_memory: bool,
    /// Its context class loader.
    pub context_loader: Option<String>,
    /// That loader is stale.
    pub context_loader_is_stale: bool,
    /// What only the thread, its variables and its thread-locals hold.
    pub retained_bytes: u64,
    /// Its frames, innermost first. JDK 21 gives none for a parked virtual thread.
    pub stack: Vec<String>,
    /// The largest first.
    pub thread_locals: Vec<ThreadLocal>,
}

/// One thread's value for one `ThreadLocal`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct ThreadLocal {
    /// The field that holds the `ThreadLocal`, or else its class.
    pub key: String,
    /// The value's class.
    pub class: String,
    /// The value's id.
    pub id: String,
    /// What the value retains.
    pub retained_bytes: u64,
}

impl<'a> Explorer<'a> {
    /// The largest first.
    pub fn threads(&self) -> Result<Vec<ThreadView>, ReadError> {
        const BYTES_PER_LINE: usize = 200;
        let cx = self.cx;
        let frames: usize = cx.heap.stacks.iter().map(|stack| stack.frames.len()).sum();
        let locals = cx.heap.instances(|class| *class.name == *THREAD_LOCAL_ENTRY).len();
        cx.budget.check((frames / 2 + locals) * BYTES_PER_LINE)?;
        cx.index_referrers();
        let stacks: FxHashMap<_, _> =
            cx.heap.stacks.iter().map(|stack| (stack.thread, stack)).collect();
        let view = |node| self.thread(cx.heap.object(node), stacks.get(&node).copied());
        let mut threads: Vec<ThreadView> = cx.threads.running().into_par_iter().map(view).collect();
        threads.sort_by_key(|thread| (!thread.out_of_memory, Reverse(thread.retained_bytes)));
        Ok(threads)
    }

    pub fn out_of_memory_thread(&self) -> Option<ThreadView> {
        let stack =
            self.cx.heap.stacks.iter().find(|stack| stack.ran_out_of_memory(self.cx.heap))?;
        Some(self.thread(self.cx.heap.object(stack.thread), Some(stack)))
    }

    pub(super) fn finalizer_remark(&self) -> String {
        let heap = self.cx.heap;
        let frames = heap.stacks.iter().flat_map(|stack| &stack.frames);
        let stuck = frames
            .filter(|frame| *frame.method == *"finalize")
            .map(|frame| format!(", and is in {}", names::frame(heap, frame)))
            .next();
        format!(
            "These objects are dead, but stay until one thread has called finalize() on each. It has fallen behind{}.",
            stuck.unwrap_or_default()
        )
    }

    fn thread(&self, thread: Object<'a>, stack: Option<&Stack>) -> ThreadView {
        let heap = self.cx.heap;
        let loader = thread.get(THREAD, "contextClassLoader").map(|loader| loader.node);
        let (state, daemon) = thread_state(thread);
        let frames = stack.into_iter().flat_map(|stack| &stack.frames);
        ThreadView {
            id: self.id(thread.node),
            name: thread_name(thread),
            is_virtual: is_virtual(thread),
            state: state.into(),
            daemon,
            out_of_memory: stack.is_some_and(|stack| stack.ran_out_of_memory(heap)),
            context_loader: loader.map(|loader| self.loader_name(Some(loader))),
            context_loader_is_stale: self.is_stale(loader),
            retained_bytes: self.tree.retained(thread.node),
            stack: frames.map(|frame| names::frame(heap, frame)).collect(),
            thread_locals: self.thread_locals(thread),
        }
    }

    fn thread_locals(&self, thread: Object<'a>) -> Vec<ThreadLocal> {
        let maps =
            ["threadLocals", "inheritableThreadLocals"].map(|field| thread.get(THREAD, field));
        let tables = maps.into_iter().filter_map(|map| map?.field("table"));
        let entries = tables.flat_map(|table| table.entry().slots().flatten());
        let describe = |entry| {
            let entry = self.cx.heap.object(entry);
            let value = entry.get(THREAD_LOCAL_ENTRY, "value")?;
            Some(ThreadLocal {
                key: self.describer.name_of_key(entry.get(REFERENCE, "referent")),
                class: names::object(value),
                id: self.id(value.node),
                retained_bytes: self.tree.retained(value.node),
            })
        };
        entries.filter_map(describe).sorted_by_key(|local| Reverse(local.retained_bytes)).collect()
    }
}
