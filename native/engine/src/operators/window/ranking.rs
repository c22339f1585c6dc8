//! The functions that follow from a row's place in its partition.

use std::sync::Arc;

use arrow_array::{ArrayRef, Float64Array, Int32Array};
use firesteel_plan::{self as plan, RankingKind, Result};

use super::WindowFunction;
use super::chunk::{Chunk, Level};
use super::row_buffer::RowBuffer;
use crate::plan_columns::malformed;

pub struct Ranking {
    kind: RankingKind,
    buckets: usize,
    /// Of the last row.
    dense_rank: usize,
    results: Option<ArrayRef>,
}

impl Ranking {
    pub fn new(plan: &plan::Ranking) -> Self {
        Self { kind: plan.kind(), buckets: (plan.buckets as usize).max(1), dense_rank: 0, results: None }
    }

    fn dense_ranks(&mut self, chunk: &Chunk) -> ArrayRef {
        let starts = chunk.starts(Level::Partition).iter().zip(chunk.starts(Level::Peers));
        integers(starts.map(|(starts_partition, starts_peers)| {
            self.dense_rank = if starts_partition { 1 } else { self.dense_rank + usize::from(starts_peers) };
            self.dense_rank
        }))
    }
}

impl WindowFunction for Ranking {
    fn start(&mut self, chunk: &Chunk, buffer: &mut RowBuffer) -> Result<()> {
        let firsts = chunk.run_starts(Level::Partition);
        let places = |rows: Vec<usize>| rows.into_iter().zip(&firsts).map(|(row, first)| row - first);
        let mut ends = |level| buffer.run_ends(chunk, level, usize::MAX).map(places);
        let (rows, peers) =
            (|| places(chunk.rows.clone().collect()), || places(chunk.run_starts(Level::Peers)));
        self.results = Some(match self.kind {
            RankingKind::RowNumber => integers(rows().map(|place| place + 1)),
            RankingKind::Rank => integers(peers().map(|place| place + 1)),
            RankingKind::DenseRank => self.dense_ranks(chunk),
            RankingKind::PercentRank => {
                fractions(peers().zip(ends(Level::Partition)?.map(|size| (size - 1).max(1))))
            }
            RankingKind::CumeDist => fractions(ends(Level::Peers)?.zip(ends(Level::Partition)?)),
            RankingKind::Ntile => {
                let sizes = ends(Level::Partition)?;
                integers(rows().zip(sizes).map(|(place, size)| bucket(place, size, self.buckets) + 1))
            }
        });
        Ok(())
    }

    fn next(&mut self, _: &mut RowBuffer) -> Result<ArrayRef> {
        self.results.take().ok_or_else(|| malformed("ranking"))
    }

    fn first_needed(&self) -> usize {
        usize::MAX
    }
}

/// The rows that do not divide evenly go to the first buckets, one each.
fn bucket(place: usize, size: usize, buckets: usize) -> usize {
    let (small, large_buckets) = (size / buckets, size % buckets);
    if place < large_buckets * (small + 1) { place / (small + 1) } else { (place - large_buckets) / small }
}

fn integers(values: impl Iterator<Item = usize>) -> ArrayRef {
    Arc::new(Int32Array::from_iter_values(values.map(|value| value as i32)))
}

fn fractions(parts: impl Iterator<Item = (usize, usize)>) -> ArrayRef {
    Arc::new(Float64Array::from_iter_values(parts.map(|(part, whole)| part as f64 / whole as f64)))
}
