//! Evaluates a function of one dictionary-encoded column once for each entry.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Int32Type;
use arrow_array::{Array, ArrayRef, BinaryArray, BooleanArray, DictionaryArray, Int32Array};
use arrow_buffer::{BooleanBuffer, NullBuffer};
use arrow_schema::DataType;
use arrow_select::take::take;
use firesteel_columns::references::{positions_of, take_by_reference};
use firesteel_columns::{Batch, array_bytes, is_same_dictionary};
use firesteel_plan::Result;

use crate::loops;

/// A result of up to this size may keep the dictionary even if it is longer than every entry.
const SHORT_BYTES: usize = 1024;

/// What the calls of one program may keep between batches, together. No reservation covers it.
pub struct Allowance {
    limit: usize,
    kept: usize,
}

impl Allowance {
    pub fn new() -> Self {
        Self { limit: 2 * Batch::TARGET_BYTES, kept: 0 }
    }

    pub fn limit_to(&mut self, bytes: usize) {
        self.limit = self.limit.min(bytes);
    }

    fn left(&self) -> usize {
        self.limit.saturating_sub(self.kept)
    }
}

/// What one call knows about the dictionary that it saw last.
#[derive(Default)]
pub struct DictionaryCache {
    /// Holding the entries keeps their addresses from being reused.
    entries: Option<BinaryArray>,
    state: State,
}

enum State {
    /// Evaluating the entries pays once there were as many rows.
    Counting {
        rows: usize,
    },
    Evaluated(ArrayRef),
    /// Some entry needs Spark, which must see only those that rows use. Or the results are long, and a
    /// dictionary would hide the batch's size until an operator expands it. Or there is no room to keep them.
    Unusable,
}

impl Default for State {
    fn default() -> Self {
        Self::Counting { rows: 0 }
    }
}

impl DictionaryCache {
    /// The result for each row of `column`, or `None` if the rows are to be evaluated instead. A
    /// NULL key gives NULL. `evaluate` gives `None` if it cannot answer for all entries within so many bytes.
    pub fn apply(
        &mut self,
        column: &DictionaryArray<Int32Type>,
        allowance: &mut Allowance,
        evaluate: impl FnOnce(&ArrayRef, usize) -> Option<ArrayRef>,
    ) -> Result<Option<ArrayRef>> {
        let Some(entries) = column.values().as_binary_opt::<i32>().filter(|entries| !entries.is_empty())
        else {
            return Ok(None);
        };
        if !self.entries.as_ref().is_some_and(|known| is_same_dictionary(known, entries)) {
            allowance.kept -= self.kept_bytes();
            *self = Self { entries: Some(entries.clone()), state: State::default() };
        }
        if let State::Counting { rows } = &mut self.state {
            *rows += column.len();
            if *rows >= entries.len() {
                self.state = evaluate(column.values(), allowance.left())
                    .filter(|results| array_bytes(results) <= allowance.left())
                    .filter(|results| longest(results) <= longest(column.values()).max(SHORT_BYTES))
                    .map_or(State::Unusable, State::Evaluated);
                allowance.kept += self.kept_bytes();
            }
        }
        match &self.state {
            State::Evaluated(results) => look_up(results, column).map(Some),
            _ => Ok(None),
        }
    }

    fn kept_bytes(&self) -> usize {
        if let State::Evaluated(results) = &self.state { array_bytes(results) } else { 0 }
    }
}

fn longest(entries: &ArrayRef) -> usize {
    entries.as_binary_opt::<i32>().and_then(|strings| strings.offsets().lengths().max()).unwrap_or(0)
}

fn look_up(results: &ArrayRef, column: &DictionaryArray<Int32Type>) -> Result<ArrayRef> {
    let keys = column.keys();
    Ok(match results.data_type() {
        DataType::Binary if results.null_count() == 0 => Arc::new(column.with_values(Arc::clone(results))),
        DataType::Boolean => {
            let nulls = results.nulls().map(|nulls| NullBuffer::new(look_up_bits(nulls.inner(), keys)));
            let nulls = NullBuffer::union(nulls.as_ref(), keys.nulls());
            Arc::new(BooleanArray::new(look_up_bits(results.as_boolean().values(), keys), nulls))
        }
        other if other.is_nested() => take_by_reference(results, &positions_of(column))?,
        _ => take(results, keys, None)?,
    })
}

/// The key under a NULL is arbitrary.
fn look_up_bits(bits: &BooleanBuffer, keys: &Int32Array) -> BooleanBuffer {
    if bits.len() <= 32 {
        let word = bits.bit_chunks().remainder_bits() as u32;
        return loops::test(keys.values(), move |key| word.wrapping_shr(key as u32) & 1 != 0);
    }
    let (bytes, offset, last) = (bits.values(), bits.offset(), bits.len() - 1);
    loops::test(keys.values(), move |key| {
        let bit = offset + (key as usize).min(last);
        bytes[bit / 8] >> (bit % 8) & 1 != 0
    })
}
