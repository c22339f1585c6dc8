//! A host without a JVM, for the self-test, the tests and the fuzzer.

use std::collections::{HashMap, VecDeque};
use std::ops::Range;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use arrow_array::ArrayRef;
use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use bytes::Bytes;
use firesteel_plan::{Error, FailureKind, Result, Split};

use crate::host::{Calendar, DEFAULT_MEMORY_STEP, Evaluator, Files, Inputs, Task};
use crate::memory;

/// Serves records, and splits of one file, from memory. It counts what it was asked.
pub struct MemoryHost {
    file: Bytes,
    budget: u64,
    task: u64,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    splits: VecDeque<Split>,
    prefetches: HashMap<u64, usize>,
    usage: Usage,
    checks_until_cancelled: Option<usize>,
    /// The calls of [`Usage::idle_calls`] in which it spills all that it can.
    spilling_calls: Range<usize>,
    records: HashMap<u32, VecDeque<Vec<u8>>>,
    memory_step: Option<u64>,
    refused_requests: Range<usize>,
    max_shared_bytes: i64,
    function: Option<fn(i64) -> Option<i64>>,
    /// The arguments that it has not been called on yet.
    arguments: VecDeque<i64>,
}

/// What was asked of a host.
#[derive(Clone, Copy, Debug, Default)]
pub struct Usage {
    /// Memory that is reserved now.
    pub reserved: u64,
    /// Calls of [`Task::try_reserve_memory`].
    pub refusable_requests: usize,
    /// Calls of [`MemoryHost::pause`] and for records, in which operators are idle.
    pub idle_calls: usize,
    /// What is charged for shared tables.
    pub shared: i64,
    /// The most memory that was reserved at once.
    pub peak_reserved: u64,
    /// Records handed out, from all slots.
    pub records_read: usize,
    /// Rows that were evaluated, with or without success.
    pub evaluated_rows: usize,
    /// Reads that no prefetch had announced.
    pub blocking_reads: usize,
    /// The most bytes that were prefetched and unread at once.
    pub peak_prefetched: usize,
}

impl Usage {
    fn reserve(&mut self, bytes: u64) {
        self.reserved += bytes;
        self.peak_reserved = self.peak_reserved.max(self.reserved);
    }
}

impl MemoryHost {
    /// One local split that covers `file`.
    pub fn whole_split(file: &[u8]) -> Split {
        let size = file.len() as u64;
        Split {
            path: "memory.parquet".into(),
            file_size: size,
            length: size,
            is_local: true,
            ..Split::default()
        }
    }

    /// A host that grants up to `budget` bytes of memory.
    pub fn new(file: Bytes, splits: Vec<Split>, budget: u64) -> Arc<Self> {
        Arc::new(Self {
            file,
            budget,
            task: memory::new_task_id(),
            state: Mutex::new(State { splits: splits.into(), ..State::default() }),
        })
    }

    /// Makes the task count as killed once it has been asked `checks` times.
    pub fn cancel_after(self: Arc<Self>, checks: usize) -> Arc<Self> {
        self.state().checks_until_cancelled = Some(checks);
        self
    }

    /// Supplies `records` to the input with this `slot`, one for each call.
    pub fn with_records(self: Arc<Self>, slot: u32, records: Vec<Vec<u8>>) -> Arc<Self> {
        self.state().records.insert(slot, records.into());
        self
    }

    /// Sets [`Task::memory_step`]. A small one makes small inputs spill.
    pub fn with_memory_step(self: Arc<Self>, bytes: u64) -> Arc<Self> {
        self.state().memory_step = Some(bytes);
        self
    }

    /// Refuses these calls of [`Task::try_reserve_memory`], counted from 0, whatever the budget.
    pub fn refusing(self: Arc<Self>, requests: Range<usize>) -> Arc<Self> {
        self.state().refused_requests = requests;
        self
    }

    /// Spills all that it can in these of its [`Usage::idle_calls`], counted from 0, as Spark may.
    pub fn spilling(self: Arc<Self>, calls: Range<usize>) -> Arc<Self> {
        self.state().spilling_calls = calls;
        self
    }

    /// Agrees to keep up to `bytes` of shared tables. The caller must release them.
    pub fn keeping_shared_tables(self: Arc<Self>, bytes: i64) -> Arc<Self> {
        self.state().max_shared_bytes = bytes;
        self
    }

    /// Stands for Spark's expressions with a function of one BIGINT, whose `None` is an error.
    pub fn evaluating(self: Arc<Self>, function: fn(i64) -> Option<i64>) -> Arc<Self> {
        self.state().function = Some(function);
        self
    }

    /// The task that it spills, for [`MemoryLimits`](firesteel_plan::MemoryLimits).
    pub fn task(&self) -> u64 {
        self.task
    }

    /// Stands for Spark's work between two batches.
    pub fn pause(&self) {
        let mut state = self.state();
        let spills = state.spilling_calls.contains(&state.usage.idle_calls);
        state.usage.idle_calls += 1;
        drop(state);
        if spills {
            memory::spill(self.task, u64::MAX);
        }
    }

    /// The counts so far.
    pub fn usage(&self) -> Usage {
        self.state().usage
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn misuse(what: &str) -> Error {
    FailureKind::Internal.because(format!("the scan {what}"))
}

impl Task for MemoryHost {
    fn check_cancelled(&self) -> Result<()> {
        if let Some(checks) = &mut self.state().checks_until_cancelled {
            *checks =
                checks.checked_sub(1).ok_or_else(|| FailureKind::Host.because("the task was killed"))?;
        }
        Ok(())
    }

    fn reserve_memory(&self, bytes: u64) -> Result<()> {
        let missing = (self.usage().reserved + bytes).saturating_sub(self.budget);
        if missing > 0 {
            memory::spill(self.task, missing);
        }
        let usage = &mut self.state().usage;
        if usage.reserved + bytes > self.budget {
            return Err(
                FailureKind::OutOfMemory.because(format!("the budget of {} bytes is used up", self.budget))
            );
        }
        usage.reserve(bytes);
        Ok(())
    }

    fn try_reserve_memory(&self, bytes: u64) -> Result<bool> {
        let State { usage, refused_requests, .. } = &mut *self.state();
        let is_granted = !refused_requests.contains(&usage.refusable_requests)
            && usage.reserved + bytes <= self.budget / 4 * 3;
        usage.refusable_requests += 1;
        if is_granted {
            usage.reserve(bytes);
        }
        Ok(is_granted)
    }

    fn release_memory(&self, bytes: u64) {
        self.state().usage.reserved -= bytes;
    }

    fn memory_step(&self) -> u64 {
        self.state().memory_step.unwrap_or(DEFAULT_MEMORY_STEP)
    }
}

impl Inputs for MemoryHost {
    fn next_records(&self, slot: u32, records: &mut Vec<u8>) -> Result<bool> {
        self.pause();
        let mut state = self.state();
        let Some(record) = state.records.get_mut(&slot).and_then(VecDeque::pop_front) else {
            return Ok(false);
        };
        state.usage.records_read += 1;
        records.clear();
        records.extend((record.len() as u32).to_le_bytes());
        records.extend(record);
        Ok(true)
    }

    fn spill_folder(&self) -> Result<PathBuf> {
        Ok(std::env::temp_dir())
    }

    fn keep_shared_table(&self, _: u64, bytes: i64) -> Result<bool> {
        let mut state = self.state();
        let has_room = state.usage.shared + bytes <= state.max_shared_bytes;
        state.usage.shared += if has_room { bytes } else { 0 };
        Ok(has_room)
    }
}

/// Without a function it fails for every row, as if Spark had raised an error.
impl Evaluator for MemoryHost {
    fn start_evaluation(&self, _: u32, arguments: &[ArrayRef], _: usize) -> Result<()> {
        let first = arguments.first().and_then(|column| column.as_primitive_opt::<Int64Type>());
        self.state().arguments = first.map(|column| column.values().to_vec().into()).unwrap_or_default();
        Ok(())
    }

    /// One row at a time.
    fn next_results(&self, _: u32, records: &mut Vec<u8>) -> Result<bool> {
        let mut state = self.state();
        state.usage.evaluated_rows += 1;
        let result = state.arguments.pop_front().and_then(|argument| state.function?(argument));
        let result = result.ok_or_else(|| FailureKind::Host.because("evaluating this row needs Spark"))?;
        *records = [&16_u32.to_le_bytes()[..], &[0; 8], &result.to_le_bytes()].concat();
        Ok(true)
    }
}

impl Files for MemoryHost {
    fn next_split(&self) -> Result<Option<Split>> {
        let mut state = self.state();
        if state.prefetches.is_empty() {
            Ok(state.splits.pop_front())
        } else {
            Err(misuse("forgot a prefetch"))
        }
    }

    fn read(&self, offset: u64, target: &mut [u8]) -> Result<()> {
        let mut state = self.state();
        if state.prefetches.get(&offset) == Some(&target.len()) {
            state.prefetches.remove(&offset);
        } else {
            state.usage.blocking_reads += 1;
        }
        let bytes = self.file.get(offset as usize..).and_then(|rest| rest.get(..target.len()));
        target.copy_from_slice(bytes.ok_or_else(|| misuse("read past the end of the file"))?);
        Ok(())
    }

    fn prefetch(&self, offset: u64, length: usize) -> Result<()> {
        let mut state = self.state();
        if state.prefetches.insert(offset, length).is_some() {
            return Err(misuse("prefetched a range twice"));
        }
        state.usage.peak_prefetched = state.usage.peak_prefetched.max(state.prefetches.values().sum());
        Ok(())
    }

    fn cancel_prefetch(&self, offset: u64) -> Result<()> {
        self.state().prefetches.remove(&offset);
        Ok(())
    }

    fn split_failed(&self, error: Error) -> Result<()> {
        Err(error)
    }
}

impl Calendar for MemoryHost {
    fn rebase_days(&self, _: &mut [i32]) -> Result<()> {
        Err(FailureKind::Unsupported.because("rebasing ancient dates needs Spark"))
    }

    fn rebase_micros(&self, _: Option<&str>, _: &mut [i64]) -> Result<()> {
        Err(FailureKind::Unsupported.because("rebasing ancient timestamps needs Spark"))
    }
}
