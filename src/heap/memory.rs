//! Refuses a dump that cannot fit in memory, before the kernel kills the process for it.

use crate::hprof::ReadError;
use std::cell::OnceCell;

/// Anything smaller is not worth asking the system about.
const ALWAYS_FITS: u64 = 16 << 20;
/// The least that loading takes in all, as a multiple of the drafts.
const LOAD_OVER_DRAFTS: f64 = 1.3;

#[derive(Default)]
pub struct Budget(OnceCell<u64>);

impl Budget {
    /// The drafts of the first `done` of `total` bytes have come to `drafted`.
    pub fn check_load(&self, drafted: u64, done: u64, total: u64) -> Result<(), ReadError> {
        let so_far = drafted as f64 * LOAD_OVER_DRAFTS;
        // The rest of the file may be large arrays, so only what is certain refuses it.
        self.check(so_far as u64)
            .or_else(|_| self.check((so_far * total as f64 / done as f64) as u64))
    }

    /// `needed` includes what the process has already.
    pub fn check(&self, needed: u64) -> Result<(), ReadError> {
        match (needed > ALWAYS_FITS).then(|| *self.0.get_or_init(ceiling)) {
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
    of_system().unwrap_or(u64::MAX).min(crate::platform::data_limit())
}
