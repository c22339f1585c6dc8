//! Evaluates an aggregate's keys and arguments.

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef};
use firesteel_columns::Batch;
use firesteel_expr::Projection;
use firesteel_plan::{self as plan, AggregateCall, AggregateKind, Result};

use super::table::{CallInput, Rows};
use crate::context::Context;

pub struct Arguments {
    key_count: usize,
    calls: Vec<AggregateCall>,
    /// The keys, then for each call its filter and the arguments that are not `summands`.
    exact: Projection,
    /// What is only added up, and so may stay in 64 bits whatever its type.
    summands: Projection,
}

fn takes_summands(call: &AggregateCall) -> bool {
    !call.is_merge && matches!(call.kind(), AggregateKind::Sum | AggregateKind::Average)
}

impl Arguments {
    pub fn new(plan: &plan::Aggregate, context: &Context) -> Result<Self> {
        let (mut exact, mut summands) = (plan.keys.clone(), Vec::new());
        for call in &plan.functions {
            exact.extend(call.filter.clone());
            if takes_summands(call) { &mut summands } else { &mut exact }.extend_from_slice(&call.arguments);
        }
        Ok(Self {
            key_count: plan.keys.len(),
            calls: plan.functions.clone(),
            exact: Projection::compile(&exact, context.spark())?.within(context.expression_bytes()),
            summands: Projection::compile(&summands, context.spark())?.within(context.expression_bytes()),
        })
    }

    pub fn evaluate(&mut self, batch: &Batch) -> Result<Rows> {
        let mut exact = self.exact.evaluate(batch)?.into_iter();
        let mut summands = self.summands.evaluate_narrow(batch)?.into_iter();
        let keys = Batch { columns: exact.by_ref().take(self.key_count).collect(), rows: batch.rows };
        let input = |call: &AggregateCall| {
            let selected = call.filter.as_ref().and_then(|_| exact.next()).map(|filter| {
                let is_true = filter.as_boolean().values();
                filter.nulls().map_or_else(|| is_true.clone(), |nulls| is_true & nulls.inner())
            });
            let arguments = if takes_summands(call) { &mut summands } else { &mut exact }
                .take(call.arguments.len())
                .collect();
            if call.is_merge {
                CallInput::Buffers(arguments)
            } else {
                CallInput::Values { arguments, selected }
            }
        };
        Ok(Rows { keys, calls: self.calls.iter().map(input).collect() })
    }

    /// Takes apart a batch of the aggregate's own output.
    pub fn of_output(&self, batch: &Batch) -> Rows {
        let mut columns = batch.columns.iter().cloned();
        let mut take = |count: usize| columns.by_ref().take(count).collect::<Vec<ArrayRef>>();
        let keys = Batch { columns: take(self.key_count), rows: batch.rows };
        Rows {
            keys,
            calls: self.calls.iter().map(|call| CallInput::Buffers(take(call.buffer.len()))).collect(),
        }
    }
}
