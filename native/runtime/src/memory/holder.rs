//! State that others may move to disk, from any thread.

use std::sync::{Arc, Mutex, MutexGuard, OnceLock};

use firesteel_plan::{Error, FailureKind, Result};

use super::Pool;

/// An operator's large state.
pub trait Spillable: Send {
    /// What [`Self::spill`] would free.
    fn spillable_bytes(&self) -> usize;

    /// Moves the state to disk. It may run on another task's thread, so it must not pull input,
    /// evaluate expressions or ask for memory.
    fn spill(&mut self) -> Result<()>;
}

/// A [`Spillable`], which its operator locks only while it works on it, and never while it pulls input.
pub struct Holder<T: ?Sized> {
    /// A failed spill may have lost rows. It is the owner's failure, whoever asked for the spill.
    failure: OnceLock<Error>,
    state: Mutex<T>,
}

impl<T: Spillable + 'static> Holder<T> {
    /// Lets others spill `state`, whose reservations are in `pool`.
    pub fn new(state: T, pool: &Pool) -> Arc<Self> {
        let holder = Arc::new(Self { failure: OnceLock::new(), state: Mutex::new(state) });
        pool.register(Arc::<Self>::downgrade(&holder));
        holder
    }

    /// The state, once a spill that is under way has ended.
    pub fn lock(&self) -> Result<MutexGuard<'_, T>> {
        let state = self.state.lock().map_err(|_| FailureKind::Internal.because("a spill panicked"))?;
        self.failure.get().map_or(Ok(state), |failure| Err(failure.clone()))
    }
}

impl Holder<dyn Spillable> {
    /// Zero while its operator is working on it.
    pub(super) fn spillable_bytes(&self) -> usize {
        self.if_idle().map_or(0, |state| state.spillable_bytes())
    }

    pub(super) fn spill(&self) {
        if let Some(mut state) = self.if_idle().filter(|state| state.spillable_bytes() > 0)
            && let Err(failure) = state.spill()
        {
            self.failure.get_or_init(|| failure);
        }
    }

    fn if_idle(&self) -> Option<MutexGuard<'_, dyn Spillable + 'static>> {
        self.state.try_lock().ok().filter(|_| self.failure.get().is_none())
    }
}
