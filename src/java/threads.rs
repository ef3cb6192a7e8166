//! Threads: which are running, and what they are called.

use super::{Role, Roles};
use crate::graph::Node;
use crate::heap::{Heap, Object};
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

    pub fn is_running(&self, thread: Node) -> bool {
        self.running.contains(&thread)
    }
}

pub fn thread_name(thread: Object) -> String {
    let name = thread.get(THREAD, "name").and_then(Object::text).filter(|name| !name.is_empty());
    name.unwrap_or_else(|| format!("#{}", thread.number(THREAD, "tid").unwrap_or(0)))
}

/// The `ThreadPoolExecutor` that a thread works for.
pub fn executor_of(thread: Object) -> Option<Object> {
    let task =
        thread.get(THREAD, "target").or_else(|| thread.get(THREAD, "holder")?.field("task"))?;
    task.get("java.util.concurrent.ThreadPoolExecutor$Worker", "this$0")
}
