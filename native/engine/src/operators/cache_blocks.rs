//! Encodes batches for Spark's cache: a block for each column, and the statistics that prune them.

use std::hash::BuildHasher;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Int32Type;
use arrow_array::{Array, ArrayRef, BinaryArray, DictionaryArray, Int32Array, Int64Array, NullArray};
use arrow_buffer::{Buffer, OffsetBuffer};
use arrow_schema::DataType;
use firesteel_columns::{Batch, RowSizes};
use firesteel_expr::aggregate::{Groups, Scope, accumulator};
use firesteel_plan::{self as plan, AggregateCall, AggregateKind, FailureKind, Field, Result, TypeKind};
use firesteel_shuffle::encode_block;
use hashbrown::HashTable;

use crate::context::Context;
use crate::operator::{BoxedOperator, Operator};

/// A block, two bounds, the NULLs and the size.
const VALUES_PER_COLUMN: usize = 5;
/// What Spark counts for a NULL, and for the length of any value that has one.
const MARKER_BYTES: usize = 4;

pub struct CacheBlocks {
    input: BoxedOperator,
    max_rows: usize,
    /// The type of each column's bounds.
    bounds: Vec<Field>,
    rest: Option<Batch>,
    context: Arc<Context>,
}

impl CacheBlocks {
    pub fn new(
        plan: &plan::CacheBlocks,
        input: BoxedOperator,
        output: &[Field],
        context: &Arc<Context>,
    ) -> Self {
        Self {
            input,
            max_rows: (plan.max_rows as usize).max(1),
            bounds: output.iter().skip(2).step_by(VALUES_PER_COLUMN).cloned().collect(),
            rest: None,
            context: Arc::clone(context),
        }
    }

    /// Cuts where Spark does, unless the rows are large: which batches a filter skips can show.
    fn next_rows(&mut self) -> Result<Option<Batch>> {
        let max_bytes = self.context.batch_bytes / 2;
        let (mut parts, mut rows, mut bytes) = (Vec::new(), 0, 0);
        while rows < self.max_rows && bytes < max_bytes {
            let Some(batch) = self.rest.take().map_or_else(|| self.input.next(), |rest| Ok(Some(rest)))?
            else {
                break;
            };
            let wanted = batch.slice(0, batch.rows.min(self.max_rows - rows));
            let sizes = RowSizes::new(&wanted.columns, wanted.rows);
            let (taken, size) = sizes.first_that_fit(0..wanted.rows, max_bytes);
            self.rest = (taken < batch.rows).then(|| batch.slice(taken, batch.rows - taken));
            let part = batch.slice(0, taken);
            (rows, bytes) = (rows + taken, bytes + size.max(64 * part.columns.len()));
            // A part that waits must not hold on to a whole dictionary.
            parts.push(if parts.is_empty() { part } else { part.flatten()? });
            if taken < wanted.rows {
                break;
            }
        }
        if parts.len() > 1 { Batch::concat(&parts).map(Some) } else { Ok(parts.pop()) }
    }

    fn bound(&self, kind: AggregateKind, column: &ArrayRef, field: &Field) -> Result<ArrayRef> {
        if field.kind() == TypeKind::Null {
            return Ok(Arc::new(NullArray::new(1)));
        }
        let call =
            AggregateCall { kind: kind.into(), buffer: vec![field.clone()], ..AggregateCall::default() };
        let mut bound = accumulator(&call, Scope::Total, &self.context.spark())?;
        bound.update(&Groups::new(&vec![0; column.len()], 1), std::slice::from_ref(column), None)?;
        Ok(bound.buffers(0..1)?.remove(0))
    }
}

impl Operator for CacheBlocks {
    fn next(&mut self) -> Result<Option<Batch>> {
        let Some(batch) = self.next_rows()? else { return Ok(None) };
        let mut columns: Vec<ArrayRef> = vec![Arc::new(Int32Array::from(vec![batch.rows as i32]))];
        for (column, field) in batch.columns.iter().zip(&self.bounds) {
            let column = with_dictionary(column).unwrap_or_else(|| Arc::clone(column));
            let distinct = used_entries(&column)?.unwrap_or_else(|| Arc::clone(&column));
            columns.extend([
                block_of(&column)?,
                self.bound(AggregateKind::Min, &distinct, field)?,
                self.bound(AggregateKind::Max, &distinct, field)?,
                Arc::new(Int32Array::from(vec![column.logical_null_count() as i32])),
                Arc::new(Int64Array::from(vec![size_in_spark(&column) as i64])),
            ]);
        }
        Ok(Some(Batch { columns, rows: 1 }))
    }
}

fn block_of(column: &ArrayRef) -> Result<ArrayRef> {
    let mut block = Vec::new();
    encode_block(&Batch { columns: vec![Arc::clone(column)], rows: column.len() }, &mut block)?;
    if i32::try_from(block.len()).is_err() {
        return Err(FailureKind::OutOfMemory.because("a value of over 2 GiB cannot be cached"));
    }
    let offsets = OffsetBuffer::from_lengths([block.len()]);
    Ok(Arc::new(BinaryArray::try_new(offsets, Buffer::from_vec(block), None)?))
}

/// Plain strings as a dictionary, if most of them repeat.
fn with_dictionary(column: &ArrayRef) -> Option<ArrayRef> {
    /// It gives up once the entries are over half of the rows so far, and this many more.
    const PATIENCE: usize = 128;
    let strings = column.as_binary_opt::<i32>()?;
    let hasher = foldhash::fast::RandomState::default();
    let (mut table, mut entries, mut keys) =
        (HashTable::new(), Vec::new(), Vec::with_capacity(strings.len()));
    for text in strings.iter().map(Option::unwrap_or_default) {
        let entry = table.entry(
            hasher.hash_one(text),
            |&key: &usize| entries[key] == text,
            |&key| hasher.hash_one(entries[key]),
        );
        let key = *entry.or_insert(entries.len()).get();
        if key == entries.len() {
            entries.push(text);
        }
        keys.push(key as i32);
        if entries.len() > keys.len() / 2 + PATIENCE {
            return None;
        }
    }
    let keys = Int32Array::new(keys.into(), strings.nulls().cloned());
    Some(Arc::new(DictionaryArray::try_new(keys, Arc::new(BinaryArray::from_iter_values(entries))).ok()?))
}

/// The entries of a dictionary that some row has.
fn used_entries(column: &ArrayRef) -> Result<Option<ArrayRef>> {
    let Some(dictionary) = column.as_dictionary_opt::<Int32Type>() else { return Ok(None) };
    let entries = Batch { columns: vec![Arc::clone(dictionary.values())], rows: dictionary.values().len() };
    Ok(entries.filter(&dictionary.occupancy())?.columns.pop())
}

/// Spark plans joins by this size, so it is counted as in Spark's own format, before compression.
fn size_in_spark(column: &ArrayRef) -> usize {
    let (rows, nulls) = (column.len(), column.logical_null_count());
    let values = match column.data_type() {
        DataType::Null => 0,
        DataType::Boolean => rows - nulls,
        DataType::Binary => {
            column.as_binary::<i32>().iter().flatten().map(|text| MARKER_BYTES + text.len()).sum()
        }
        DataType::Dictionary(..) => {
            let dictionary = column.as_dictionary::<Int32Type>();
            let entries = dictionary.values().as_binary::<i32>();
            dictionary.keys_iter().flatten().map(|key| MARKER_BYTES + entries.value(key).len()).sum()
        }
        other => other.primitive_width().map_or_else(
            || {
                let sizes = RowSizes::new(std::slice::from_ref(column), rows);
                (0..rows).map(|row| sizes.of(row) - sizes.fixed()).sum::<usize>()
                    + (rows - nulls) * MARKER_BYTES
            },
            // It counts 8 bytes for any decimal.
            |width| (rows - nulls) * width.min(8),
        ),
    };
    values + nulls * MARKER_BYTES
}

#[cfg(test)]
mod tests {
    use firesteel_plan::TypeKind::{Binary, Int, Long};
    use firesteel_plan::operator::Kind;

    use super::*;
    use crate::testing::plans::{input, operator};
    use crate::testing::{Query, Table};

    #[test]
    fn small_batches_are_joined_and_each_has_its_own_statistics() {
        let table = Table { batch_rows: 3, ..Table::of_integers(0..14) };
        let kind = Kind::CacheBlocks(plan::CacheBlocks { max_rows: 10 });
        let plan = operator(kind, vec![input(0, &table)], &[Int, Binary, Long, Long, Int, Long]);
        let rows = Query::ordered(plan, &[&table]).run().rows;
        let numbers: Vec<Vec<_>> =
            rows.iter().map(|row| row.iter().filter_map(|it| it.integer()).collect()).collect();
        assert_eq!(numbers, [[10, 0, 9, 0, 80], [4, 10, 13, 0, 32]]);
    }

    #[test]
    fn only_strings_that_repeat_get_a_dictionary() {
        let strings = |kinds: usize| -> ArrayRef {
            Arc::new(BinaryArray::from_iter(
                (0..999).map(|row| (row % 7 > 0).then(|| (row % kinds).to_string())),
            ))
        };
        let encoded = with_dictionary(&strings(5)).unwrap();
        assert_eq!(&firesteel_columns::flatten(&encoded).unwrap(), &strings(5));
        assert_eq!(size_in_spark(&encoded), size_in_spark(&strings(5)));
        assert!(with_dictionary(&strings(999)).is_none());
    }
}
