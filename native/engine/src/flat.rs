//! Makes batches safe to copy. A dictionary may stand for far more bytes than it holds.

use firesteel_columns::{Batch, flat_bytes_bound, references};
use firesteel_plan::Result;

use crate::context::Context;
use crate::operator::{BoxedOperator, LazyKeySet, Operator};

/// A batch stays whole up to this many times the usual size, which a scan's batches are below.
const MAX_EXCESS: usize = 3;

type Pieces = Box<dyn Iterator<Item = Result<Batch>> + Send>;

/// The batch without references, in slices that take about `batch_bytes` even without dictionaries.
pub fn flat_pieces(batch: Batch, batch_bytes: usize) -> Pieces {
    let resolve = |Batch { columns, rows }| {
        Ok(Batch { columns: columns.iter().map(references::resolve).collect::<Result<_>>()?, rows })
    };
    let most = MAX_EXCESS * batch_bytes;
    let bound: usize = batch.columns.iter().map(|column| flat_bytes_bound(column)).sum();
    if bound <= most || batch.bytes() <= most {
        Box::new(std::iter::once(batch).map(resolve))
    } else {
        Box::new(batch.pieces(batch_bytes).map(resolve))
    }
}

/// The input of an operator that copies its rows, as [`flat_pieces`] of the columns that it reads.
pub struct Flat {
    input: BoxedOperator,
    needed: Vec<bool>,
    batch_bytes: usize,
    pieces: Pieces,
}

impl Flat {
    pub fn of(input: BoxedOperator, needed: Vec<bool>, context: &Context) -> BoxedOperator {
        let pieces = Box::new(std::iter::empty());
        Box::new(Self { input, needed, batch_bytes: context.batch_bytes, pieces })
    }
}

impl Operator for Flat {
    fn next(&mut self) -> Result<Option<Batch>> {
        loop {
            if let Some(piece) = self.pieces.next() {
                return piece.map(Some);
            }
            // The last batch is freed before the next is made.
            self.pieces = Box::new(std::iter::empty());
            let Some(batch) = self.input.next()? else { return Ok(None) };
            self.pieces = flat_pieces(batch.keep_only(&self.needed), self.batch_bytes);
        }
    }

    fn push_runtime_filter(&mut self, column: usize, key_set: LazyKeySet) {
        self.input.push_runtime_filter(column, key_set);
    }
}
