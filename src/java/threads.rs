//! Threads: which are running, and what they are called.

use super::{Role, Roles};
use crate::graph::Node;
use crate::heap::{Heap, Object};
use crate::hprof::BasicType;
use itertools::Itertools;
use rustc_hash::FxHashSet;

pub const THREAD: &str = "java.lang.Thread";
pub const THREAD_LOCAL_ENTRY: &str = "java.lang.ThreadLocal$ThreadLocalMap$Entry";
const VIRTUAL_THREAD: &str = "java.lang.VirtualThread";

/// The threads that have started and not ended.
pub struct Threads {
    running: FxHashSet<Node>,
    /// Parked virtual threads whose stacks the dump leaves out, as JDK 21 does.
    pub without_stacks: usize,
}

impl Threads {
    pub fn new(heap: &Heap, roles: &Roles) -> Threads {
        const NEW: i64 = 0;
        const TERMINATED: i64 = 99;
        let mut running: FxHashSet<Node> = heap.stacks.iter().map(|stack| stack.thread).collect();
        let with_stacks = running.len();
        let is_virtual = |class: &crate::heap::Class| {
            roles.of_class(class.id) == Role::Thread && *class.name == *VIRTUAL_THREAD
        };
        for thread in heap.instances(is_virtual) {
            let state = || heap.object(thread).number(VIRTUAL_THREAD, "state");
            if !running.contains(&thread) && !matches!(state(), None | Some(NEW | TERMINATED)) {
                running.insert(thread);
            }
        }
        Threads { without_stacks: running.len() - with_stacks, running }
    }

    /// In file order.
    pub fn running(&self) -> Vec<Node> {
        self.running.iter().copied().sorted().collect()
    }

    pub fn is_running(&self, thread: Node) -> bool {
        self.running.contains(&thread)
    }
}

pub fn thread_name(thread: Object) -> String {
    let name = thread.get(THREAD, "name").and_then(Object::text).filter(|name| !name.is_empty());
    name.unwrap_or_else(|| format!("#{}", thread.number(THREAD, "tid").unwrap_or(0)))
}

pub fn is_virtual(thread: Object) -> bool {
    thread.is_a(VIRTUAL_THREAD)
}

/// A running thread's state, and whether it is a daemon.
pub fn thread_state(thread: Object) -> (&'static str, bool) {
    if is_virtual(thread) {
        // The numbers of its own states change from release to release, so they go by name.
        let state = thread.number(VIRTUAL_THREAD, "state");
        let class =
            thread.heap.lineage(thread.class()).find(|class| *class.name == *VIRTUAL_THREAD);
        let mut constants = class.into_iter().flat_map(|class| &class.statics);
        let constant = constants.find(|field| {
            field.ty == BasicType::Int
                && Some(field.bits as i64) == state
                && !field.name.starts_with("TRACE")
        });
        let state = match constant.map(|field| &*field.name) {
            Some("BLOCKED" | "BLOCKING") => "blocked",
            Some(name) if name.starts_with("TIMED_") => "timed-waiting",
            Some("PARKED" | "PINNED" | "WAIT") => "waiting",
            Some(_) => "runnable",
            None => "unknown",
        };
        return (state, true);
    }
    let holder = thread.get(THREAD, "holder");
    let number =
        |name| holder.map_or_else(|| thread.number(THREAD, name), |it| it.field_number(name));
    let bits = [(0x4, "runnable"), (0x400, "blocked"), (0x10, "waiting"), (0x20, "timed-waiting")];
    let status = number("threadStatus").unwrap_or(0);
    (
        bits.iter().find(|it| status & it.0 != 0).map_or("unknown", |it| it.1),
        number("daemon") == Some(1),
    )
}

/// The `ThreadPoolExecutor` that a thread works for.
pub fn executor_of(thread: Object) -> Option<Object> {
    let task =
        thread.get(THREAD, "target").or_else(|| thread.get(THREAD, "holder")?.field("task"))?;
    task.get("java.util.concurrent.ThreadPoolExecutor$Worker", "this$0")
}
