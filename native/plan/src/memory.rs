//! Accounting for large buffers, against the host's budget.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::host::Task;
use crate::{FailureKind, Result};

/// The host is asked in steps of this size, because each request crosses into the JVM.
const GRANT_STEP: u64 = 1 << 20;
const MAX_SPARE: u64 = 8 * GRANT_STEP;

static RESERVED: AtomicU64 = AtomicU64::new(0);

/// The bytes that all pools in this process hold from their hosts.
pub fn reserved_bytes() -> u64 {
    RESERVED.load(Ordering::Relaxed)
}

/// One fragment's share of the budget. It gives everything back when its last user is dropped.
pub struct Pool {
    task: Arc<dyn Task>,
    usage: Mutex<Usage>,
}

#[derive(Default)]
struct Usage {
    used: u64,
    granted: u64,
    peak: u64,
}

impl Pool {
    /// An empty pool that draws on `task`.
    pub fn new(task: Arc<dyn Task>) -> Arc<Self> {
        Arc::new(Self { task, usage: Mutex::default() })
    }

    /// A reservation of no bytes yet.
    pub fn reservation(self: &Arc<Self>) -> Reservation {
        Reservation { pool: Arc::clone(self), bytes: 0 }
    }

    /// The most that was reserved at once.
    pub fn peak_bytes(&self) -> u64 {
        self.usage().peak
    }

    fn usage(&self) -> MutexGuard<'_, Usage> {
        self.usage.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn grow(&self, bytes: u64) -> Result<()> {
        let mut usage = self.usage();
        let wanted = usage.used + bytes;
        if wanted > usage.granted {
            let grant = (wanted - usage.granted).next_multiple_of(GRANT_STEP);
            self.task.reserve_memory(grant)?;
            usage.granted += grant;
            RESERVED.fetch_add(grant, Ordering::Relaxed);
        }
        usage.used = wanted;
        usage.peak = usage.peak.max(wanted);
        Ok(())
    }

    fn shrink(&self, bytes: u64) {
        let mut usage = self.usage();
        usage.used -= bytes;
        if usage.granted - usage.used > MAX_SPARE {
            self.release_spare(&mut usage);
        }
    }

    fn release_spare(&self, usage: &mut Usage) {
        let spare = usage.granted - usage.used;
        if spare > 0 {
            usage.granted = usage.used;
            RESERVED.fetch_sub(spare, Ordering::Relaxed);
            self.task.release_memory(spare);
        }
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        self.release_spare(&mut self.usage());
    }
}

/// Bytes held in a [`Pool`] until dropped.
pub struct Reservation {
    pool: Arc<Pool>,
    bytes: usize,
}

impl Reservation {
    /// Holds at least `bytes`. Call it before allocating them.
    #[inline]
    pub fn grow_to(&mut self, bytes: usize) -> Result<()> {
        if bytes > self.bytes {
            self.pool.grow((bytes - self.bytes) as u64)?;
            self.bytes = bytes;
        }
        Ok(())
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

/// Makes room in `vector`, failing where [`Vec::reserve`] would abort the process.
#[inline]
pub fn make_room<T>(vector: &mut Vec<T>, additional: usize) -> Result<()> {
    vector.try_reserve(additional).map_err(|_| refused(additional.saturating_mul(size_of::<T>())))
}

/// The error for an allocation that failed.
#[cold]
pub fn refused(bytes: usize) -> crate::Error {
    FailureKind::OutOfMemory.because(format!("the operating system refused {bytes} bytes of memory"))
}
