//! Finds the pools of a task, which has one or more for each of its fragments.

use std::cmp::Reverse;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, Weak};

use super::{Pool, lock};

static POOLS: Mutex<Vec<(u64, Weak<Pool>)>> = Mutex::new(Vec::new());

/// An id that no other task has. The JVM's ids are positive Java `long`s.
pub fn new_task_id() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(1 << 63);
    NEXT.fetch_add(1, Relaxed)
}

pub(super) fn register(task: u64, pool: &Arc<Pool>) {
    lock(&POOLS).push((task, Arc::downgrade(pool)));
}

pub(super) fn forget_dropped_pools() {
    let mut pools = lock(&POOLS);
    pools.retain(|(_, pool)| pool.strong_count() > 0);
    if pools.is_empty() {
        pools.shrink_to_fit();
    }
}

fn pools_of(task: u64) -> Vec<Arc<Pool>> {
    lock(&POOLS).iter().filter(|(id, _)| *id == task).filter_map(|(_, pool)| pool.upgrade()).collect()
}

/// What [`spill`] could free at this moment.
pub fn spillable_bytes(task: u64) -> u64 {
    let of_pool = |pool: &Arc<Pool>| {
        pool.spare_bytes() + pool.holders().iter().map(|holder| holder.spillable_bytes() as u64).sum::<u64>()
    };
    pools_of(task).iter().map(of_pool).sum()
}

/// Makes a task give its host `bytes` back, or as much as it can, and returns how much that was. The
/// largest holders spill first.
pub fn spill(task: u64, bytes: u64) -> u64 {
    spill_larger(task, bytes, 0)
}

/// As [`spill`], but only holders of more than `spare_up_to` bytes.
pub(super) fn spill_larger(task: u64, bytes: u64, spare_up_to: usize) -> u64 {
    let pools = pools_of(task);
    let granted = || pools.iter().map(|pool| pool.granted_bytes()).sum::<u64>();
    let before = granted();
    let mut holders: Vec<_> = pools.iter().flat_map(|pool| pool.holders()).collect();
    holders.retain(|holder| holder.spillable_bytes() > spare_up_to);
    holders.sort_by_cached_key(|holder| Reverse(holder.spillable_bytes()));
    let mut holders = holders.into_iter();
    loop {
        pools.iter().for_each(|pool| pool.trim());
        let freed = before.saturating_sub(granted());
        let Some(largest) = holders.next().filter(|_| freed < bytes) else { return freed };
        largest.spill();
    }
}
