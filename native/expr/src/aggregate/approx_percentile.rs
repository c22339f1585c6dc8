//! percentile_approx.

use std::ops::Range;

use arrow_array::{Array, ArrayRef};
use arrow_buffer::{BooleanBuffer, ScalarBuffer};
use arrow_schema::DataType;
use firesteel_columns::raw_values;
use firesteel_plan::{AggregateKind, Result, literal};

use super::quantiles::{for_each_buffer, fractions};
use super::summary::Summary;
use super::{Accumulator, Groups, Signature, integers, serialized, without_nulls};
use crate::arrays::malformed;
use crate::kernel::{self, Function};
use crate::registry::Aggregate;
use crate::rows::Row;

pub const FUNCTIONS: &[Aggregate] = &[Aggregate::infallible(AggregateKind::ApproxPercentile, new)];

fn new(signature: &Signature) -> Result<Box<dyn Accumulator>> {
    match signature.call.constant.as_ref().and_then(|constant| constant.value.as_ref()) {
        Some(&literal::Value::Integer(accuracy)) => {
            Ok(Box::new(Summaries { error: 1.0 / accuracy as f64, summaries: Vec::new(), heap_bytes: 0 }))
        }
        _ => Err(malformed("an approximate percentile has no accuracy")),
    }
}

struct Summaries {
    error: f64,
    summaries: Vec<Summary>,
    heap_bytes: usize,
}

impl Summaries {
    #[inline]
    fn change(&mut self, group: u32, change: impl FnOnce(&mut Summary, f64)) {
        let summary = &mut self.summaries[group as usize];
        self.heap_bytes -= summary.heap_bytes();
        change(summary, self.error);
        self.heap_bytes += summary.heap_bytes();
    }
}

impl Accumulator for Summaries {
    fn update(
        &mut self,
        groups: &Groups,
        arguments: &[ArrayRef],
        selected: Option<&BooleanBuffer>,
    ) -> Result<()> {
        let values: ScalarBuffer<f64> = match arguments[0].data_type() {
            DataType::Float64 => raw_values(&arguments[0]),
            _ => integers(&arguments[0])?.iter().map(|&value| value as f64).collect(),
        };
        self.summaries.resize_with(groups.count, Summary::default);
        groups.for_each(without_nulls(arguments, selected).as_ref(), |group, row| {
            self.change(group, |summary, error| summary.add(values[row], error));
        });
        Ok(())
    }

    fn merge(&mut self, groups: &Groups, buffers: &[ArrayRef]) -> Result<()> {
        self.summaries.resize_with(groups.count, Summary::default);
        serialized::read_each(groups, &buffers[0], |group, buffer| {
            let (other, _) = Summary::read(buffer)?;
            self.change(group, |summary, error| summary.merge(other, error));
            Some(())
        })
    }

    fn buffers(&self, groups: Range<usize>) -> Result<Vec<ArrayRef>> {
        serialized::write_each(groups, |group, out| {
            let mut summary = self.summaries[group].clone();
            summary.compress(self.error);
            summary.write(self.error, out);
        })
    }

    fn group_bytes(&self, group: usize) -> Option<usize> {
        Some(self.summaries[group].serialized_bytes())
    }

    fn bytes(&self) -> usize {
        self.summaries.len() * Summary::BYTES + self.heap_bytes
    }

    fn clear(&mut self) {
        (self.summaries, self.heap_bytes) = (Vec::new(), 0);
    }
}

/// The second argument is an array of the percentages.
pub fn final_value(call: &kernel::Signature) -> Result<Function> {
    let mut fractions: Vec<_> = fractions(call, 1)?.into_iter().enumerate().collect();
    fractions.sort_by(|(_, left), (_, right)| left.total_cmp(right));
    Ok(Function::with_nulls(move |args| {
        for_each_buffer(args, fractions.len(), |buffer, results| {
            let (summary, error) = Summary::read(buffer)?;
            Some(summary.query(&fractions, error, results).map_or(Row::Null, Row::Value))
        })
    }))
}
