//! Refuses work that cannot fit in memory, before the kernel kills the process for it.
//!
//! Each large step says what it will take, and that is added to what the process is measured to
//! have. So the error of one estimate does not carry over to the next.

use crate::hprof::ReadError;
use crate::platform::{Allowance, process_limits};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// Anything smaller is not worth asking the system about.
const ALWAYS_FITS: u64 = 4 << 20;
/// For the steps that are too small to ask about, and each thread's buffers.
const SPARE: u64 = 20 << 20;
const SPARE_PER_THREAD: u64 = 256 << 10;

/// What finding leaks takes for each object: its referrers and its owner.
pub const LEAKS_PER_OBJECT: usize = 6;

#[derive(Default)]
pub struct Budget {
    ceiling: OnceLock<u64>,
    /// What the process will hold once the steps that have reserved memory have taken it.
    planned: AtomicU64,
}

impl Budget {
    /// Fails unless a step can have `bytes` more for a while.
    pub fn check(&self, bytes: usize) -> Result<(), ReadError> {
        self.plan(bytes as u64).map(drop)
    }

    /// As `check`, for memory that is still in use during later steps.
    pub fn reserve(&self, bytes: usize) -> Result<(), ReadError> {
        self.plan(bytes as u64).map(|planned| _ = self.planned.fetch_max(planned, Relaxed))
    }

    /// Says that every step which reserved memory has taken it.
    pub fn settle(&self) {
        self.planned.store(0, Relaxed);
    }

    fn plan(&self, bytes: u64) -> Result<u64, ReadError> {
        let Some(used) = (bytes > ALWAYS_FITS).then(resident).flatten() else { return Ok(0) };
        let planned = self.planned.load(Relaxed).max(used) + bytes;
        let more = planned - used + SPARE + SPARE_PER_THREAD * rayon::current_num_threads() as u64;
        let limit = *self.ceiling.get_or_init(|| ceiling(used).unwrap_or(u64::MAX));
        let mut limits = process_limits().into_iter().chain([Allowance { used, limit }]);
        match limits.find(|it| it.used + more > it.limit) {
            Some(it) => Err(ReadError::Memory { needed: it.used + more, available: it.limit }),
            None => Ok(planned),
        }
    }
}

/// Adds what the steps after a refused one are known to take.
pub fn with_later(error: ReadError, later: usize) -> ReadError {
    match error {
        ReadError::Memory { needed, available } => {
            ReadError::Memory { needed: needed + later as u64, available }
        }
        other => other,
    }
}

/// Watches the pass over a file, whose needs are known only as it goes.
#[derive(Default)]
pub struct Watch {
    budget: Budget,
    /// The position in the file and the memory in use, at the last look.
    last: (u64, Option<u64>),
}

impl Watch {
    /// Fails unless the next window fits, with the bytes that are `foreseen` for it.
    pub fn look(&mut self, done: u64, total: u64, foreseen: usize) -> Result<(), ReadError> {
        let (read, left) = (done.saturating_sub(self.last.0), total.saturating_sub(done));
        if read < ALWAYS_FITS.max(done / 32) || total < 4 * ALWAYS_FITS {
            return self.budget.check(foreseen);
        }
        let (_, before) = std::mem::replace(&mut self.last, (done, resident()));
        let growth = self.last.1.zip(before).map_or(0, |(now, before)| now.saturating_sub(before));
        // Windows at most double. However little each takes, their sum must be checked.
        let next = (growth as f64 * (left as f64 / read as f64).min(2.0)) as u64;
        self.budget.check(foreseen + next.max(ALWAYS_FITS + 1) as usize)
    }
}

fn with_own_process<T>(read: impl FnOnce(&sysinfo::Process) -> T) -> Option<T> {
    let (mut system, own) = (sysinfo::System::new().ok()?, sysinfo::get_current_pid().ok()?);
    let what = sysinfo::ProcessRefreshKind::nothing().with_memory();
    system.refresh_processes_specifics(sysinfo::ProcessesToUpdate::Some(&[own]), false, what);
    system.process(own).map(read)
}

fn resident() -> Option<u64> {
    with_own_process(sysinfo::Process::memory)
}

/// The most that this process could hold, beside whatever else the machine or container runs.
fn ceiling(resident: u64) -> Option<u64> {
    let mut system = sysinfo::System::new().ok()?;
    system.refresh_memory();
    let container = with_own_process(sysinfo::Process::cgroup_limits)?;
    let left = container.map_or(u64::MAX, |it| it.total_memory.saturating_sub(it.rss));
    Some(resident + system.available_memory().min(left) + system.free_swap())
}
