//! The tables and key sets of broadcasts, which the tasks of an executor build once and share.

use std::any::Any;
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, TryLockError};
use std::time::Duration;

use firesteel_plan::{Expr, Result};

use crate::context::{Context, lock};

/// Locked while a task builds. One broadcast can serve joins on different keys.
type Tables = Arc<Mutex<Vec<Shared>>>;

/// A join's table or a key filter's set.
struct Shared {
    key_exprs: Vec<Expr>,
    table: Arc<dyn Any + Send + Sync>,
}

static BROADCASTS: Mutex<BTreeMap<u64, Tables>> = Mutex::new(BTreeMap::new());

/// Frees a broadcast's tables, as soon as no task is using them.
pub fn release_shared_table(id: u64) {
    let mut broadcasts = lock(&BROADCASTS);
    broadcasts.remove(&id);
    if broadcasts.is_empty() {
        // An emptied map still holds a node.
        *broadcasts = BTreeMap::new();
    }
}

/// The shared table for `key_exprs`. If there is none yet, `build` runs, and returns one that the host
/// has agreed to keep, or else none.
pub fn shared_table<T: Any + Send + Sync>(
    id: u64,
    key_exprs: &[Expr],
    context: &Context,
    build: impl FnOnce() -> Result<Option<Arc<T>>>,
) -> Result<Option<Arc<T>>> {
    let entry = Arc::clone(lock(&BROADCASTS).entry(id).or_default());
    let mut tables = loop {
        match entry.try_lock() {
            Ok(tables) => break tables,
            Err(TryLockError::Poisoned(poisoned)) => break poisoned.into_inner(),
            Err(TryLockError::WouldBlock) => context.host.check_cancelled()?,
        }
        std::thread::sleep(Duration::from_millis(1));
    };
    if let Some(shared) = tables.iter().find(|shared| shared.key_exprs == key_exprs) {
        return Ok(Arc::clone(&shared.table).downcast().ok());
    }
    let built = build();
    match &built {
        Ok(Some(table)) => tables.push(Shared { key_exprs: key_exprs.to_vec(), table: table.clone() }),
        // The host does not know of this entry, and so would never release it.
        _ if tables.is_empty() => release_shared_table(id),
        _ => {}
    }
    // A task that waited for a builder that gave up holds an entry that is no longer listed.
    if !tables.is_empty() {
        lock(&BROADCASTS).entry(id).or_insert_with(|| Arc::clone(&entry));
    }
    built
}

/// What the executor is charged for a table that is being built. Dropping it takes the charge back.
pub struct Charge<'a> {
    id: u64,
    bytes: usize,
    context: &'a Context,
}

impl<'a> Charge<'a> {
    pub fn new(id: u64, context: &'a Context) -> Self {
        Self { id, bytes: 0, context }
    }

    /// Makes it `bytes`, unless the executor has no room for that.
    pub fn set(&mut self, bytes: usize) -> Result<bool> {
        let has_room = self.context.host.keep_shared_table(self.id, bytes as i64 - self.bytes as i64)?;
        self.bytes = if has_room { bytes } else { self.bytes };
        Ok(has_room)
    }

    /// Leaves the finished table's `bytes` charged until it is released, if there is room for them.
    pub fn settle(mut self, bytes: usize) -> Result<bool> {
        let has_room = self.set(bytes)?;
        self.bytes = if has_room { 0 } else { self.bytes };
        Ok(has_room)
    }
}

impl Drop for Charge<'_> {
    fn drop(&mut self) {
        if self.bytes > 0 {
            // If this fails, the host takes the charge back when it releases the table.
            let _ = self.set(0);
        }
    }
}
