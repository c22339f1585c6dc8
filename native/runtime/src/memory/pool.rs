//! The bytes that a fragment has from its host.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, Weak};

use firesteel_plan::{MemoryLimits, Result};

use super::{Holder, Spillable, lock, tasks};
use crate::host::Task;

/// A pool keeps up to this many unused steps of memory, to save asking for them again.
const MAX_SPARE_STEPS: u64 = 4;
/// Steps shrink so that a task's share has this many, but not below the least step.
const STEPS_PER_SHARE: u64 = 64;
const MIN_STEP: u64 = 32 << 10;

static RESERVED: AtomicU64 = AtomicU64::new(0);

/// The bytes that all pools in this process hold from their hosts.
pub fn reserved_bytes() -> u64 {
    RESERVED.load(Relaxed)
}

/// Part of a task's memory. It gives everything back when its last user is dropped.
pub struct Pool {
    task: Arc<dyn Task>,
    limits: MemoryLimits,
    step: u64,
    /// Never locked during a call of the host, which may wait, or make this very pool spill.
    usage: Mutex<Usage>,
}

#[derive(Default)]
struct Usage {
    used: u64,
    granted: u64,
    /// This much stays granted, even if it is unused.
    set_aside: u64,
    peak: u64,
    holders: Vec<Weak<Holder<dyn Spillable>>>,
}

impl Usage {
    fn spare(&self) -> u64 {
        self.granted.saturating_sub(self.used.max(self.set_aside))
    }

    fn take(&mut self, bytes: u64) {
        self.used += bytes;
        self.peak = self.peak.max(self.used);
    }
}

impl Pool {
    /// An empty pool that draws on `task`.
    pub fn new(task: Arc<dyn Task>, mut limits: MemoryLimits) -> Arc<Self> {
        if limits.task == 0 {
            limits.task = tasks::new_task_id();
        }
        let step = match limits.share_bytes {
            0 => task.memory_step(),
            share => task.memory_step().min((share / STEPS_PER_SHARE).max(MIN_STEP)),
        };
        let pool = Arc::new(Self { task, limits, step, usage: Mutex::default() });
        tasks::register(limits.task, &pool);
        pool
    }

    /// Another pool of the same task.
    pub fn sibling(&self) -> Arc<Self> {
        Self::new(Arc::clone(&self.task), self.limits)
    }

    /// A reservation of no bytes yet.
    pub fn reservation(self: &Arc<Self>) -> Reservation {
        Reservation { pool: Arc::clone(self), bytes: 0 }
    }

    /// The most that was reserved at once.
    pub fn peak_bytes(&self) -> u64 {
        lock(&self.usage).peak
    }

    /// What the host has for all tasks, and for this one. Zero if it did not say.
    pub fn limits(&self) -> MemoryLimits {
        self.limits
    }

    /// Memory is asked for in multiples of this.
    pub fn step(&self) -> usize {
        self.step as usize
    }

    /// Gets about `bytes` at once, for reservations that will grow to that in many steps. Tasks that
    /// each waited with part of what they need could not all go on. It replaces what was set aside before,
    /// and sets nothing aside for up to half of the task's share.
    pub fn set_aside(&self, bytes: usize) -> Result<()> {
        lock(&self.usage).set_aside = 0;
        if bytes as u64 <= self.limits.share_bytes / 2 {
            self.shrink(0);
            return Ok(());
        }
        // It is an estimate, so a refusal fails nothing but a killed task.
        let bytes = (bytes as u64).min(self.limits.budget_bytes / 4 * 3);
        self.trim();
        let more = bytes.saturating_sub(self.granted_bytes());
        if more > 0 && self.task.reserve_memory(more).is_err() {
            return self.task.check_cancelled();
        }
        RESERVED.fetch_add(more, Relaxed);
        let mut usage = lock(&self.usage);
        usage.granted += more;
        usage.set_aside = bytes;
        Ok(())
    }

    /// Gives the host back what is granted and unused.
    pub fn trim(&self) {
        let mut usage = lock(&self.usage);
        let spare = usage.spare();
        usage.granted -= spare;
        drop(usage);
        if spare > 0 {
            RESERVED.fetch_sub(spare, Relaxed);
            self.task.release_memory(spare);
        }
    }

    pub(super) fn register(&self, holder: Weak<Holder<dyn Spillable>>) {
        lock(&self.usage).holders.push(holder);
    }

    pub(super) fn holders(&self) -> Vec<Arc<Holder<dyn Spillable>>> {
        lock(&self.usage).holders.iter().filter_map(Weak::upgrade).collect()
    }

    pub(super) fn granted_bytes(&self) -> u64 {
        lock(&self.usage).granted
    }

    pub(super) fn spare_bytes(&self) -> u64 {
        lock(&self.usage).spare()
    }

    /// Takes `bytes`. `request` asks the host for what the pool lacks of them.
    fn ask(&self, bytes: u64, request: impl FnOnce(u64) -> Result<bool>) -> Result<bool> {
        let mut usage = lock(&self.usage);
        // Counted as used at once, so that no spill gives it back while the host is being asked.
        let at_hand = bytes.min(usage.granted - usage.used);
        usage.take(at_hand);
        drop(usage);
        if at_hand == bytes {
            return Ok(true);
        }
        let grant = (bytes - at_hand).next_multiple_of(self.step);
        let answer = request(grant);
        let mut usage = lock(&self.usage);
        if answer == Ok(true) {
            RESERVED.fetch_add(grant, Relaxed);
            usage.granted += grant;
            usage.take(bytes - at_hand);
        } else {
            usage.used -= at_hand;
        }
        answer
    }

    fn try_ask(&self, bytes: u64) -> Result<bool> {
        self.ask(bytes, |grant| self.task.try_reserve_memory(grant))
    }

    /// Takes `bytes`, if need be by spilling the task's holders of more than `spare_up_to` bytes.
    fn ask_or_spill(&self, bytes: u64, spare_up_to: usize) -> Result<bool> {
        if self.try_ask(bytes)? {
            return Ok(true);
        }
        Ok(tasks::spill_larger(self.limits.task, bytes, spare_up_to) >= bytes && self.try_ask(bytes)?)
    }

    fn shrink(&self, bytes: u64) {
        let mut usage = lock(&self.usage);
        usage.used -= bytes;
        let has_much_to_spare = usage.spare() > MAX_SPARE_STEPS * self.step;
        drop(usage);
        if has_much_to_spare {
            self.trim();
        }
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        lock(&self.usage).set_aside = 0;
        self.trim();
        tasks::forget_dropped_pools();
    }
}

/// Bytes held in a [`Pool`] until dropped.
pub struct Reservation {
    pool: Arc<Pool>,
    bytes: usize,
}

impl Reservation {
    /// Holds at least `bytes`, for which the host may spill anything, or wait. Call it before
    /// allocating them.
    #[inline]
    pub fn grow_to(&mut self, bytes: usize) -> Result<()> {
        if bytes > self.bytes {
            let pool = &self.pool;
            pool.ask((bytes - self.bytes) as u64, |grant| pool.task.reserve_memory(grant).map(|()| true))?;
            self.bytes = bytes;
        }
        Ok(())
    }

    /// Holds at least `bytes`, unless the caller should spill instead. Larger holders spill first.
    #[inline]
    pub fn try_grow_to(&mut self, bytes: usize) -> Result<bool> {
        if bytes > self.bytes && !self.pool.ask_or_spill((bytes - self.bytes) as u64, self.bytes)? {
            return Ok(false);
        }
        self.bytes = self.bytes.max(bytes);
        Ok(true)
    }

    /// As [`Self::try_grow_to`], for a buffer that is cheap to give up. The task spills nothing for it.
    pub fn try_grow_without_spilling(&mut self, bytes: usize) -> Result<bool> {
        let is_granted = bytes <= self.bytes || self.pool.try_ask((bytes - self.bytes) as u64)?;
        self.bytes = self.bytes.max(if is_granted { bytes } else { 0 });
        Ok(is_granted)
    }

    /// Holds at most `bytes`.
    pub fn shrink_to(&mut self, bytes: usize) {
        if bytes < self.bytes {
            self.pool.shrink((self.bytes - bytes) as u64);
            self.bytes = bytes;
        }
    }

    /// The bytes held.
    pub fn bytes(&self) -> usize {
        self.bytes
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.shrink_to(0);
    }
}
