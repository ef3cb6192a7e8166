//! Refuses a dump that cannot fit in memory, before the kernel kills the process for it.

use crate::hprof::ReadError;
use std::cell::OnceCell;

/// Anything smaller is not worth asking the system about.
const ALWAYS_FITS: u64 = 16 << 20;
/// The program, its windows on the file, and its threads' stacks.
const FIXED_BYTES: u64 = 32 << 20;
/// What loading takes, and what finding leaks then does, as multiples of the drafts.
const LOAD_OVER_DRAFTS: f64 = 1.3;
const LEAKS_OVER_DRAFTS: f64 = 2.0;

#[derive(Default)]
pub struct Budget(OnceCell<u64>);

impl Budget {
    /// The drafts of the first `done` of `total` bytes have come to `drafted`.
    pub fn check_load(&self, drafted: u64, done: u64, total: u64) -> Result<(), ReadError> {
        // The rest of the file may be large arrays, so only what has been read refuses it.
        let in_all = drafted as f64 * LEAKS_OVER_DRAFTS * total as f64 / done as f64;
        self.check((drafted as f64 * LOAD_OVER_DRAFTS) as u64)
            .or_else(|_| self.check(in_all as u64))
    }

    /// `needed` includes what the process has already.
    pub fn check(&self, needed: u64) -> Result<(), ReadError> {
        let (is_large, needed) = (needed > ALWAYS_FITS, needed + FIXED_BYTES);
        match is_large.then(|| *self.0.get_or_init(ceiling)) {
            Some(available) if needed > available => Err(ReadError::Memory { needed, available }),
            _ => Ok(()),
        }
    }
}

/// The most that this process could hold.
fn ceiling() -> u64 {
    let of_system = || {
        let mut system = sysinfo::System::new().ok()?;
        system.refresh_memory();
        let own = sysinfo::get_current_pid().ok()?;
        let (which, what) =
            (sysinfo::ProcessesToUpdate::Some(&[own]), sysinfo::ProcessRefreshKind::nothing());
        system.refresh_processes_specifics(which, false, what.with_memory());
        let own = system.process(own)?;
        let container = own.cgroup_limits().map_or(u64::MAX, |limits| limits.total_memory);
        Some((system.available_memory() + own.memory()).min(container) + system.free_swap())
    };
    // A `ulimit` also counts memory that is reserved and not used.
    of_system().unwrap_or(u64::MAX).min(crate::platform::data_limit() / 8 * 7)
}
