//! count.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::{ArrayRef, Int64Array};
use arrow_buffer::BooleanBuffer;
use firesteel_columns::raw_values;
use firesteel_plan::{AggregateKind, Result};

use super::{Accumulator, Groups, without_nulls};
use crate::registry::Aggregate;

pub const FUNCTIONS: &[Aggregate] =
    &[Aggregate::infallible(AggregateKind::Count, |_| Ok(Box::new(Count::default())))];

#[derive(Default)]
struct Count(Vec<i64>);

impl Accumulator for Count {
    fn update(
        &mut self,
        groups: &Groups,
        arguments: &[ArrayRef],
        selected: Option<&BooleanBuffer>,
    ) -> Result<()> {
        let selected = without_nulls(arguments, selected);
        if selected.is_none() && !groups.rows_by_group.is_empty() {
            self.0.resize(groups.count, 0);
            self.0
                .iter_mut()
                .zip(&groups.rows_by_group)
                .for_each(|(count, rows)| *count += rows.len() as i64);
        } else {
            groups.fold(&mut self.0, groups.ids, selected.as_ref(), |count, _| *count += 1);
        }
        Ok(())
    }

    fn merge(&mut self, groups: &Groups, buffers: &[ArrayRef]) -> Result<()> {
        groups.fold(&mut self.0, &raw_values::<i64>(&buffers[0]), None, |count, more| *count += more);
        Ok(())
    }

    fn buffers(&self, groups: Range<usize>) -> Result<Vec<ArrayRef>> {
        Ok(vec![Arc::new(Int64Array::from(self.0[groups].to_vec()))])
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
