//! Joins the rows of a probe side with one table.

use std::sync::Arc;

use arrow_array::{ArrayRef, BooleanArray, UInt32Array};
use arrow_buffer::BooleanBufferBuilder;
use firesteel_columns::Batch;
use firesteel_plan::{Error, Result};

use super::marks::BuildMarks;
use super::probe_batch::ProbeBatch;
use super::rows::Rows;
use super::spec::{JoinSpec, Role};
use super::table::Table;
use crate::context::Context;
use crate::key_table::Scratch;

pub struct Prober {
    table: Arc<Table>,
    scratch: Scratch,
    marks: BuildMarks,
    finished_build_rows: usize,
    current: Option<ProbeBatch>,
    /// Follows the output of the rows before the one that caused it.
    failure: Option<Error>,
    history: Option<History>,
}

/// Which probe rows have matched, in this and earlier tables, when there are several.
pub struct History {
    pub matched: BooleanBufferBuilder,
    pub next_row: usize,
    pub is_last_table: bool,
}

/// What a prober leaves to be done.
pub struct Unfinished {
    /// Of the batch that was pushed last.
    pub probe_rows: Option<Batch>,
    pub history: Option<History>,
}

impl Prober {
    pub fn new(table: Arc<Table>, marks: BuildMarks, history: Option<History>) -> Self {
        Self {
            table,
            scratch: Scratch::default(),
            marks,
            finished_build_rows: 0,
            current: None,
            failure: None,
            history,
        }
    }

    /// Starts on the next probe rows. With `null_matches`, a NULL key counts as having a match.
    pub fn push(
        &mut self,
        batch: Batch,
        keys: &[ArrayRef],
        null_matches: bool,
        spec: &JoinSpec,
        context: &Context,
    ) -> Result<()> {
        let ids = self.table.find(keys, batch.rows, &mut self.scratch)?;
        let mut matched = match &mut self.history {
            None => vec![false; batch.rows],
            Some(history) => {
                let rows = history.next_row..history.next_row + batch.rows;
                history.matched.resize(history.matched.len().max(rows.end));
                rows.map(|row| history.matched.get_bit(row)).collect()
            }
        };
        if null_matches && let Some(nulls) = keys[0].logical_nulls() {
            matched.iter_mut().zip(&nulls).for_each(|(matched, is_valid)| *matched |= !is_valid);
        }
        let is_repeated = !self.table.has_unique_keys() && (spec.outputs_pairs || spec.condition.is_some());
        let rows = if is_repeated { Rows::repeatable(batch) } else { Rows::unrepeated(batch) };
        self.current = Some(ProbeBatch::new(rows, ids, matched, &self.table, context));
        Ok(())
    }

    /// The next output for the rows last pushed.
    pub fn next(&mut self, spec: &mut JoinSpec, context: &Context) -> Result<Option<Batch>> {
        let is_last_table = self.history.as_ref().is_none_or(|history| history.is_last_table);
        let Some(current) = &mut self.current else { return self.failure.take().map_or(Ok(None), Err) };
        if !spec.outputs_pairs && spec.condition.is_none() {
            current.mark_by_key(&self.table, &mut self.marks);
        } else if !spec.outputs_pairs && spec.probe.role != Role::Inner {
            self.failure = current.mark_by_search(&self.table, spec, context)?;
        }
        while !current.is_finished() && self.failure.is_none() {
            context.host.check_cancelled()?;
            let mut pairs = current.matches(&self.table, &mut self.marks, spec, context)?;
            if spec.probe.role != Role::Inner {
                pairs.probe.iter().for_each(|&row| current.matched[row as usize] = true);
            }
            if spec.build.role != Role::Inner {
                pairs.build.iter().for_each(|&row| self.marks.matched[row as usize] = true);
            }
            if spec.probe.role == Role::Outer && is_last_table {
                pairs = current.pad(pairs);
            }
            if spec.outputs_pairs && pairs.len() > 0 {
                return pairs.output(&current.rows, &self.table, spec).map(Some);
            }
        }
        if let Some(done) = self.end_batch()
            && !spec.outputs_pairs
            && spec.probe.role != Role::Inner
            && is_last_table
        {
            let rows = done.finished_rows();
            let output = spec.probe.rows_for_role(&done.rows.batch.slice(0, rows), &done.matched[..rows])?;
            if output.rows > 0 {
                return Ok(Some(output));
            }
        }
        self.failure.take().map_or(Ok(None), Err)
    }

    fn end_batch(&mut self) -> Option<ProbeBatch> {
        let done = self.current.take()?;
        if let Some(history) = &mut self.history {
            (history.next_row..)
                .zip(&done.matched)
                .for_each(|(row, &matched)| history.matched.set_bit(row, matched));
            history.next_row += done.finished_rows();
        }
        Some(done)
    }

    /// After the last probe row: the next output that the build side's role calls for.
    pub fn next_build_rows(&mut self, spec: &JoinSpec, context: &Context) -> Result<Option<Batch>> {
        let matched = &self.marks.matched;
        while self.finished_build_rows < matched.len() {
            let start = self.finished_build_rows;
            let most = start..matched.len().min(start + Batch::TARGET_ROWS);
            let (rows, _) = self.table.rows.sizes.first_that_fit(most, context.batch_bytes);
            self.finished_build_rows += rows;
            // Taken, because a slice would keep the whole table alive in an operator above.
            let positions = UInt32Array::from_iter_values(start as u32..(start + rows) as u32);
            let part = self.table.take(&positions, &spec.build.output, 0)?;
            let kept = spec.build.rows_for_role(&part, &matched[start..start + rows])?;
            if kept.rows > 0 {
                return Ok(Some(if spec.outputs_pairs {
                    spec.combine(spec.probe.nulls(kept.rows), kept)
                } else {
                    kept
                }));
            }
        }
        Ok(None)
    }

    /// Whether another prober could go on from here.
    pub fn can_stop(&self) -> bool {
        self.failure.is_none() && !self.current.as_ref().is_some_and(ProbeBatch::is_inside_row)
    }

    /// The build rows that are still needed, with their marks as a last column if they have any.
    pub fn build_rows(&self) -> impl Iterator<Item = Batch> {
        let (all, matched) = (&self.table.rows.batch, &self.marks.matched);
        (self.finished_build_rows..all.rows).step_by(Batch::TARGET_ROWS).map(move |start| {
            let mut part = all.slice(start, Batch::TARGET_ROWS.min(all.rows - start));
            if let Some(marks) = matched.get(start..start + part.rows) {
                part.columns.push(Arc::new(BooleanArray::from(marks.to_vec())));
            }
            part
        })
    }

    pub fn stop(mut self) -> Unfinished {
        let probe_rows = self.end_batch().and_then(|done| done.unfinished());
        Unfinished { probe_rows, history: self.history }
    }
}
