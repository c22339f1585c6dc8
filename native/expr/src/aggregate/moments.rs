//! The state behind variances and standard deviations: Welford's method, with its operations in
//! Spark's order so that the last bits agree.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::{ArrayRef, Float64Array};
use arrow_buffer::BooleanBuffer;
use firesteel_columns::raw_values;
use firesteel_plan::{AggregateKind, Result};

use super::{Accumulator, Groups, without_nulls};
use crate::registry::Aggregate;

pub const FUNCTIONS: &[Aggregate] =
    &[Aggregate::infallible(AggregateKind::Moments, |_| Ok(Box::new(Moments::default())))];

/// For each group: the count, the mean, and the sum of squared distances from the mean.
#[derive(Default)]
struct Moments(Vec<[f64; 3]>);

impl Accumulator for Moments {
    fn update(
        &mut self,
        groups: &Groups,
        arguments: &[ArrayRef],
        selected: Option<&BooleanBuffer>,
    ) -> Result<()> {
        let selected = without_nulls(arguments, selected);
        groups.fold(
            &mut self.0,
            &raw_values::<f64>(&arguments[0]),
            selected.as_ref(),
            |[count, mean, squares], value| {
                *count += 1.0;
                let distance = value - *mean;
                let shift = distance / *count;
                *mean += shift;
                *squares += distance * (distance - shift);
            },
        );
        Ok(())
    }

    fn merge(&mut self, groups: &Groups, buffers: &[ArrayRef]) -> Result<()> {
        let [counts, means, sums] = [0, 1, 2].map(|part| raw_values::<f64>(&buffers[part]));
        groups.fold_rows(&mut self.0, None, |[count, mean, squares], row| {
            let (total, distance) = (*count + counts[row], means[row] - *mean);
            let shift = if total == 0.0 { 0.0 } else { distance / total };
            *mean += shift * counts[row];
            *squares = *squares + sums[row] + distance * shift * *count * counts[row];
            *count = total;
        });
        Ok(())
    }

    fn buffers(&self, groups: Range<usize>) -> Result<Vec<ArrayRef>> {
        let part = |part: usize| {
            Float64Array::from_iter_values(self.0[groups.clone()].iter().map(|state| state[part]))
        };
        Ok((0..3).map(|index| Arc::new(part(index)) as ArrayRef).collect())
    }

    fn bytes(&self) -> usize {
        size_of_val(self.0.as_slice())
    }

    fn clear(&mut self) {
        self.0 = Vec::new();
    }

    fn can_run(&self) -> bool {
        true
    }
}
