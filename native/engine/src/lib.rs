//! The operators, built from a plan.

use std::sync::Arc;

use arrow_array::RecordBatch;
use firesteel_plan::host::Host;
use firesteel_plan::memory::Pool;
use firesteel_plan::{FailureKind, Fragment, Metrics, Result, operator};
use firesteel_scan::ParquetScan;
pub use firesteel_scan::self_test;

/// One task's run of a fragment. All work happens inside [`Self::next_batch`], on the caller's thread.
pub struct Execution {
    root: ParquetScan,
    pool: Arc<Pool>,
}

impl Execution {
    /// Builds the operators. Nothing is read yet.
    pub fn open(plan: &Fragment, host: Arc<dyn Host>) -> Result<Self> {
        let pool = Pool::new(host.clone());
        let root = match plan.root.as_ref().and_then(|root| root.kind.as_ref()) {
            Some(operator::Kind::Scan(scan)) => ParquetScan::new(scan, host, Arc::clone(&pool))?,
            None => return Err(FailureKind::Internal.because("the plan has no operator")),
        };
        Ok(Self { root, pool })
    }

    /// The next batch, or `None` at the end.
    pub fn next_batch(&mut self) -> Result<Option<RecordBatch>> {
        self.root.next_batch()
    }

    /// The totals so far.
    pub fn metrics(&self) -> Metrics {
        Metrics { peak_memory_bytes: self.pool.peak_bytes(), ..self.root.metrics() }
    }
}
