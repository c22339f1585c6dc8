//! Spark's expressions and aggregate functions.
//!
//! A kernel never raises one of Spark's errors. It computes the ordinary rows, and the others *fall
//! back*: the host evaluates them with Spark's own expression. So a guarded branch can run over a
//! whole batch, or over a dictionary's entries: a row that does not reach it never falls back.

pub mod aggregate;
mod arrays;
mod dictionary;
mod fallback;
mod kernel;
mod lazy;
mod loops;
mod program;
#[cfg(test)]
mod program_tests;
pub mod registry;
mod room;
mod rows;
mod scalar;
mod self_test;
pub mod text;
mod value;

use std::sync::Arc;

use arrow_array::ArrayRef;
use arrow_buffer::BooleanBuffer;
use arrow_schema::DataType;
use firesteel_columns::{Batch, flat_bytes_bound, references};
use firesteel_plan::{Expr, Result};
use firesteel_runtime::host::Evaluator;

pub use crate::fallback::SparkResults;
pub use crate::lazy::LazyProjection;
use crate::program::{NodeId, Program};
use crate::room::Room;
pub use crate::scalar::comparator;
pub use crate::self_test::self_test;
use crate::value::Value;

/// Several expressions over one input. Equal subexpressions are computed once.
pub struct Projection {
    program: Program,
    roots: Vec<NodeId>,
}

impl Projection {
    /// `spark` evaluates the rows that kernels leave to it.
    pub fn compile(exprs: &[Expr], spark: Arc<dyn Evaluator>) -> Result<Self> {
        let (program, roots) = Program::compile(exprs, spark)?;
        Ok(Self { program, roots })
    }

    /// Makes evaluation fail if it would allocate over `bytes`, unless the batch has a single row. The
    /// caller then tries fewer rows.
    pub fn within(mut self, bytes: usize) -> Self {
        self.program.room = Room::new(bytes);
        self
    }

    /// One column for each expression, without references. A computed dictionary may have equal entries.
    pub fn evaluate(&mut self, batch: &Batch) -> Result<Vec<ArrayRef>> {
        self.columns(batch, true)
    }

    /// The same, but a decimal of over 18 digits may come as `Decimal64(18, scale)` holding any i64.
    pub fn evaluate_narrow(&mut self, batch: &Batch) -> Result<Vec<ArrayRef>> {
        self.columns(batch, false)
    }

    /// The results, for an operator that outputs them. Large values that rows share are not copied.
    pub fn evaluate_by_reference(&mut self, batch: &Batch) -> Result<Batch> {
        let (values, room) = self.values(batch, true)?;
        Computed::new(values, batch.rows, room)?.into_batch()
    }

    /// The same, as `groups` batches of equal width, which are to be output one at a time.
    pub fn evaluate_groups(&mut self, batch: &Batch, groups: usize) -> Result<Vec<Computed>> {
        let (values, room) = self.values(batch, true)?;
        let width = values.len() / groups.max(1);
        let mut values = values.into_iter();
        (0..groups).map(|_| Computed::new(values.by_ref().take(width).collect(), batch.rows, room)).collect()
    }

    fn values(&mut self, batch: &Batch, widens: bool) -> Result<(Vec<Value>, Room)> {
        let mut run = self.program.run(batch);
        let value = |&root: &NodeId| {
            let value = run.evaluate(root, None)?;
            Ok(if widens { value.widen(run.data_type(root)) } else { value })
        };
        let values = self.roots.iter().map(value).collect::<Result<_>>()?;
        Ok((values, run.room))
    }

    fn columns(&mut self, batch: &Batch, widens: bool) -> Result<Vec<ArrayRef>> {
        let (values, mut room) = self.values(batch, widens)?;
        let column = |value: Value| {
            room = room.after(value.bytes_as_column(batch.rows))?;
            let column = value.into_column_by_reference(batch.rows)?;
            // The caller may flatten it.
            if matches!(column.data_type(), DataType::Dictionary(..)) {
                room = room.after(flat_bytes_bound(&column))?;
            }
            references::resolve(&column)
        };
        values.into_iter().map(column).collect()
    }
}

/// A batch whose constants take no memory yet.
pub struct Computed {
    values: Vec<Value>,
    rows: usize,
}

impl Computed {
    fn new(values: Vec<Value>, rows: usize, room: Room) -> Result<Self> {
        room.after(values.iter().map(|value| value.bytes_as_column(rows)).sum())?;
        Ok(Self { values, rows })
    }

    /// Its columns may hold references.
    pub fn into_batch(self) -> Result<Batch> {
        let columns = self.values.into_iter().map(|value| value.into_column_by_reference(self.rows));
        Ok(Batch { columns: columns.collect::<Result<_>>()?, rows: self.rows })
    }
}

/// A filter's conditions. Each can fail only on rows for which all before it are true.
pub struct Conditions {
    program: Program,
    roots: Vec<NodeId>,
}

impl Conditions {
    /// `spark` evaluates the rows that kernels leave to it.
    pub fn compile(exprs: &[Expr], spark: Arc<dyn Evaluator>) -> Result<Self> {
        let (program, roots) = Program::compile(exprs, spark)?;
        Ok(Self { program, roots })
    }

    /// See [`Projection::within`].
    pub fn within(mut self, bytes: usize) -> Self {
        self.program.room = Room::new(bytes);
        self
    }

    /// The rows for which all conditions are true.
    pub fn evaluate(&mut self, batch: &Batch) -> Result<BooleanBuffer> {
        let mut run = self.program.run(batch);
        let mut kept = None;
        for &root in &self.roots {
            let passed = run.evaluate(root, kept.as_ref())?.rows_that_are(true, batch.rows);
            kept = program::narrowed(kept.as_ref(), Some(passed));
        }
        Ok(kept.unwrap_or_else(|| BooleanBuffer::new_set(batch.rows)))
    }
}
