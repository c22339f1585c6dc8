//! Accounting for large buffers, against the host's budget.
//!
//! A [`Reservation`] holds bytes in a fragment's [`Pool`], which gets them from the host in steps. What
//! can go to disk lives in a [`Holder`], where any fragment of the task and the host can reach it.

mod holder;
mod pool;
mod tasks;

use firesteel_plan::{FailureKind, Result};

pub use holder::{Holder, Spillable};
pub use pool::{Pool, Reservation, reserved_bytes};
pub use tasks::{new_task_id, spill, spillable_bytes};

/// Makes room in `vector`, failing where [`Vec::reserve`] would abort the process.
#[inline]
pub fn make_room<T>(vector: &mut Vec<T>, additional: usize) -> Result<()> {
    vector.try_reserve(additional).map_err(|_| refused(additional.saturating_mul(size_of::<T>())))
}

/// The error for an allocation that failed.
#[cold]
pub fn refused(bytes: usize) -> firesteel_plan::Error {
    FailureKind::OutOfMemory.because(format!("the operating system refused {bytes} bytes of memory"))
}

/// For locks whose data is consistent between any two statements.
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
