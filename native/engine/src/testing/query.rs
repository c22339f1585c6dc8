//! Runs a plan on a host without a JVM.

use std::ops::Range;
use std::sync::Arc;

use firesteel_columns::Batch;
use firesteel_plan::{Error, Fragment, MemoryLimits, Operator};
use firesteel_runtime::memory_host::MemoryHost;
use firesteel_shuffle::encode_block;

use super::rows::{Row, Table, assert_same_rows, rows_of};
use crate::Execution;

/// So small that nearly every batch makes an operator ask its host, and any table can spill.
const MEMORY_STEP: u64 = 16;

/// A host with a budget of so many bytes.
pub fn host(budget: u64) -> Arc<MemoryHost> {
    MemoryHost::new(Default::default(), Vec::new(), budget).with_memory_step(MEMORY_STEP)
}

pub struct Query {
    pub fragment: Fragment,
    /// The blocks of each input.
    inputs: Vec<Vec<Vec<u8>>>,
    is_ordered: bool,
}

#[derive(Default)]
pub struct Outcome {
    /// Sorted, unless the query is [`Query::ordered`].
    pub rows: Vec<Row>,
    pub batches: Vec<Batch>,
    /// What ended the query after those rows.
    pub error: Option<Error>,
    pub spilled_bytes: u64,
    pub refusable_requests: usize,
    pub idle_calls: usize,
    pub peak_reserved: u64,
    pub blocks_read: usize,
}

impl Query {
    /// A query whose rows may come in any order.
    pub fn new(root: Operator, tables: &[&Table]) -> Self {
        let block = |batch: Batch| {
            let mut block = Vec::new();
            encode_block(&batch, &mut block).unwrap();
            block
        };
        let inputs = tables.iter().map(|table| table.batches().into_iter().map(block).collect()).collect();
        Self { fragment: Fragment { root: Some(root), ..Fragment::default() }, inputs, is_ordered: false }
    }

    /// A query whose order counts.
    pub fn ordered(root: Operator, tables: &[&Table]) -> Self {
        Self { is_ordered: true, ..Self::new(root, tables) }
    }

    /// Runs until the end or an error, after which all memory must be back with the host.
    pub fn run_on(&self, mut host: Arc<MemoryHost>) -> Outcome {
        for (slot, blocks) in (0..).zip(&self.inputs) {
            host = host.with_records(slot, blocks.clone());
        }
        let mut fragment = self.fragment.clone();
        fragment.memory.get_or_insert_default().task = host.task();
        let mut execution = Execution::open(&fragment, host.clone()).unwrap();
        let mut outcome = Outcome::default();
        while let Some(batch) = execution.next_batch().transpose() {
            match batch {
                Ok(batch) => {
                    assert!(batch.num_rows() > 0, "an operator returned an empty batch");
                    outcome.rows.extend(rows_of(batch.columns(), batch.num_rows()));
                    outcome.batches.push(Batch { columns: batch.columns().to_vec(), rows: batch.num_rows() });
                    host.pause();
                }
                Err(error) => {
                    outcome.error = Some(error);
                    break;
                }
            }
        }
        outcome.spilled_bytes = execution.operator_metrics().spilled_bytes;
        if outcome.error.is_some() {
            drop(execution);
        }
        let usage = host.usage();
        assert_eq!(usage.reserved, 0, "memory was not given back");
        if !self.is_ordered {
            outcome.rows.sort_unstable();
        }
        Outcome {
            refusable_requests: usage.refusable_requests,
            idle_calls: usage.idle_calls,
            peak_reserved: usage.peak_reserved,
            blocks_read: usage.records_read,
            ..outcome
        }
    }

    /// Runs with all the memory that it wants.
    pub fn run(&self) -> Outcome {
        self.run_on(host(u64::MAX))
    }

    #[track_caller]
    pub fn check_on(&self, host: Arc<MemoryHost>, expected: &[Row], case: &str) -> Outcome {
        let outcome = self.run_on(host);
        assert_eq!(outcome.error, None, "{case}");
        let mut expected = expected.to_vec();
        if !self.is_ordered {
            expected.sort_unstable();
        }
        assert_same_rows(&outcome.rows, &expected, case);
        outcome
    }

    /// Checks the rows of a run with all the memory that it wants, which must not spill.
    #[track_caller]
    pub fn check(&self, expected: &[Row], case: &str) -> Outcome {
        let outcome = self.check_on(host(u64::MAX), expected, case);
        assert_eq!(outcome.spilled_bytes, 0, "{case} spilled without need");
        outcome
    }

    /// Checks the rows with each request for memory refused in turn. Returns how many runs spilled.
    #[track_caller]
    pub fn check_with_each_refusal(&self, expected: &[Row], case: &str) -> usize {
        let requests = self.check(expected, case).refusable_requests;
        self.check_refusing((0..requests).map(|request| request..request + 1), expected, case)
    }

    /// As [`Self::check_with_each_refusal`], and again with all later requests refused too, so that what
    /// was spilled spills again. That takes a file for each key, so keep the keys few.
    #[track_caller]
    pub fn check_at_every_spill_point(&self, expected: &[Row], case: &str) -> usize {
        let requests = self.check(expected, case).refusable_requests;
        let refusals = (0..requests).flat_map(|request| [request..request + 1, request..usize::MAX]);
        self.check_refusing(refusals, expected, case)
    }

    /// Checks the rows with the host spilling all that it can at each moment in turn, and from each on.
    /// Returns how many runs spilled.
    #[track_caller]
    pub fn check_with_each_forced_spill(&self, expected: &[Row], case: &str) -> usize {
        let mut spilled_runs = 0;
        for call in 0..self.check(expected, case).idle_calls {
            for calls in [call..call + 1, call..usize::MAX] {
                let case = format!("{case}, spilling in calls {calls:?}");
                let outcome = self.check_on(host(u64::MAX).spilling(calls), expected, &case);
                spilled_runs += usize::from(outcome.spilled_bytes > 0);
            }
        }
        spilled_runs
    }

    /// Tells the fragment that its task has `share_bytes`, by which it sizes its batches.
    pub fn with_share(mut self, share_bytes: u64) -> Self {
        self.fragment.memory = Some(MemoryLimits { task: 0, budget_bytes: share_bytes, share_bytes });
        self
    }

    #[track_caller]
    fn check_refusing(
        &self,
        refusals: impl Iterator<Item = Range<usize>>,
        expected: &[Row],
        case: &str,
    ) -> usize {
        let mut spilled_runs = 0;
        for refused in refusals {
            let case = format!("{case}, refusing requests {refused:?}");
            let outcome = self.check_on(host(u64::MAX).refusing(refused), expected, &case);
            spilled_runs += usize::from(outcome.spilled_bytes > 0);
        }
        spilled_runs
    }
}
