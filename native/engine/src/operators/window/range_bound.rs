//! One end of a RANGE frame that has an offset.
//!
//! As in Spark, it is a cursor that moves on while the row under it is not beyond the current row's bound.
//! A search would give other frames where a bound has wrapped around.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Float32Type, Float64Type};
use arrow_array::{Array, ArrayRef};
use arrow_schema::DataType;
use firesteel_columns::{Batch, float_rank, integer_values, raw_values};
use firesteel_expr::Projection;
use firesteel_plan::{self as plan, Error, Expr, Result};

use super::chunk::{Chunk, Level};
use super::row_buffer::RowBuffer;
use crate::context::Context;
use crate::plan_columns::{bare_column, malformed};

pub struct RangeBound {
    value: Projection,
    order_column: usize,
    is_descending: bool,
    nulls_first: bool,
    pub position: usize,
    /// The chunk that the cursor was last in, and the ranks of its order values.
    held: Option<(Arc<Chunk>, Vec<i128>)>,
}

impl RangeBound {
    pub fn new(value: &Expr, window: &plan::Window, context: &Context) -> Result<Self> {
        let [order] = window.order.as_slice() else { return Err(malformed("range frame")) };
        Ok(Self {
            value: Projection::compile(std::slice::from_ref(value), context.spark())?,
            order_column: order
                .value
                .as_ref()
                .and_then(bare_column)
                .ok_or_else(|| malformed("range frame"))?,
            is_descending: order.is_descending,
            nulls_first: order.nulls_first,
            position: 0,
            held: None,
        })
    }

    /// The ends of the chunk's frames or, given those `ends`, their starts. `firsts` start the rows' partitions.
    ///
    /// A bound may fail only if Spark compares a row with it. The result then stops short, with a `failure`.
    pub fn find(
        &mut self,
        chunk: &Chunk,
        firsts: &[usize],
        ends: Option<&[usize]>,
        buffer: &mut RowBuffer,
        failure: &mut Option<Error>,
    ) -> Result<Vec<usize>> {
        let all_bounds = self.bounds(&chunk.batch).ok();
        let mut found = Vec::with_capacity(firsts.len());
        for (row, &first) in firsts.iter().enumerate().take(ends.map_or(usize::MAX, <[_]>::len)) {
            self.position = self.position.max(first);
            let limit = ends.map_or(usize::MAX, |ends| ends[row]);
            let mut known_bound = all_bounds.as_ref().map(|bounds| bounds[row]);
            while self.position < limit
                && let Some(rank) = self.rank_in_partition(first, buffer)?
            {
                let alone = || self.bounds(&chunk.batch.slice(row, 1)).map(|bounds| bounds[0]);
                let bound = match known_bound.map_or_else(alone, Ok) {
                    Ok(bound) => *known_bound.insert(bound),
                    Err(error) => {
                        *failure = Some(error);
                        return Ok(found);
                    }
                };
                // A row that equals the bound is inside the frame.
                if rank > bound || (rank == bound && ends.is_some()) {
                    break;
                }
                self.position += 1;
            }
            found.push(self.position);
        }
        Ok(found)
    }

    /// The rank of the row under the cursor, unless the partition that starts at `first` has ended.
    fn rank_in_partition(&mut self, first: usize, buffer: &mut RowBuffer) -> Result<Option<i128>> {
        if !self.held.as_ref().is_some_and(|(chunk, _)| chunk.rows.contains(&self.position)) {
            self.held = None;
            if buffer.has_row(self.position)? {
                let chunk = buffer.chunk(self.position)?;
                let ranks = self.ranks(&chunk.batch.columns[self.order_column])?;
                self.held = Some((chunk, ranks));
            }
        }
        Ok(self.held.as_ref().and_then(|(chunk, ranks)| {
            let row = self.position - chunk.rows.start;
            (self.position == first || !chunk.starts(Level::Partition).value(row)).then(|| ranks[row])
        }))
    }

    fn bounds(&mut self, batch: &Batch) -> Result<Vec<i128>> {
        let values = self.value.evaluate(batch)?;
        self.ranks(&values[0])
    }

    /// Integers that ascend in the window's order.
    fn ranks(&self, values: &ArrayRef) -> Result<Vec<i128>> {
        let of_float = |value: f64| i128::from(float_rank(value));
        let mut ranks: Vec<i128> = match values.data_type() {
            DataType::Float32 => values
                .as_primitive::<Float32Type>()
                .values()
                .iter()
                .map(|&value| of_float(value.into()))
                .collect(),
            DataType::Float64 => {
                values.as_primitive::<Float64Type>().values().iter().copied().map(of_float).collect()
            }
            DataType::Decimal128(..) => raw_values(values).to_vec(),
            _ => {
                let integers = integer_values(values).ok_or_else(|| malformed("range frame"))?;
                integers.iter().map(|&value| value.into()).collect()
            }
        };
        if self.is_descending {
            ranks.iter_mut().for_each(|rank| *rank = rank.wrapping_neg());
        }
        if let Some(nulls) = values.nulls() {
            let null_rank = if self.nulls_first { i128::MIN } else { i128::MAX };
            (!nulls.inner()).set_indices().for_each(|row| ranks[row] = null_rank);
        }
        Ok(ranks)
    }
}
