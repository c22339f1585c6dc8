//! The second step of a pivot, which puts each of a group's values in the column of its key.

use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, UInt32Array};
use arrow_buffer::BooleanBuffer;
use arrow_select::take::take;
use firesteel_columns::literal_array;
use firesteel_plan::{AggregateKind, FailureKind, Field, Result, TypeKind};
use foldhash::HashMap;

use super::cells::Cells;
use super::{Accumulator, Groups, Signature, choose, without_nulls};
use crate::arrays::malformed;
use crate::registry::Aggregate;

pub const FUNCTIONS: &[Aggregate] = &[Aggregate::infallible(AggregateKind::Pivot, new)];

fn new(signature: &Signature) -> Result<Box<dyn Accumulator>> {
    let (key, width) = (signature.element()?, signature.call.buffer.len());
    let list = signature.call.constant.as_ref().ok_or_else(|| malformed("a pivot has no keys"))?;
    let list = literal_array(list, &Field::nested("", TypeKind::Array, vec![key.clone()]).arrow_type()?)?;
    let keys = list.as_list::<i32>().values();
    if keys.len() != width {
        return Err(malformed("a pivot does not have a column for each key"));
    }
    let mut cells = Cells::distinct(keys.data_type());
    let valid = without_nulls(std::slice::from_ref(keys), None);
    let columns = words_or_nulls(cells.add_all(keys, valid.as_ref())?, valid).zip(0..).collect();
    Ok(Box::new(Pivot { cells, columns, width, values: choose::last(signature.value_type, true)? }))
}

fn words_or_nulls(words: Vec<u64>, valid: Option<BooleanBuffer>) -> impl Iterator<Item = Option<u64>> {
    let is_valid = move |row| valid.as_ref().is_none_or(|valid| valid.value(row));
    words.into_iter().enumerate().map(move |(row, word)| is_valid(row).then_some(word))
}

struct Pivot {
    cells: Cells,
    /// By the word of their key.
    columns: HashMap<Option<u64>, u32>,
    width: usize,
    /// Has `width` groups in a row for each of ours.
    values: Box<dyn Accumulator>,
}

impl Pivot {
    /// Stores each `selected` value in its group's column.
    fn store(
        &mut self,
        groups: &Groups,
        columns: impl Iterator<Item = u32>,
        values: &ArrayRef,
        selected: Option<&BooleanBuffer>,
    ) -> Result<()> {
        let count = groups.count * self.width;
        if count > u32::MAX as usize {
            return Err(
                FailureKind::OutOfMemory.because(format!("there is no room for a pivot of {count} values"))
            );
        }
        let ids: Vec<_> =
            groups.ids.iter().zip(columns).map(|(id, column)| id * self.width as u32 + column).collect();
        self.values.update(&Groups::new(&ids, count), std::slice::from_ref(values), selected)
    }
}

impl Accumulator for Pivot {
    fn update(
        &mut self,
        groups: &Groups,
        arguments: &[ArrayRef],
        selected: Option<&BooleanBuffer>,
    ) -> Result<()> {
        let valid = without_nulls(&arguments[..1], None);
        let keys = words_or_nulls(self.cells.find_all(&arguments[0], valid.as_ref())?, valid);
        let columns: Vec<_> = keys.map(|key| self.columns.get(&key).copied()).collect();
        let is_listed = |row: usize| columns[row].is_some() && selected.is_none_or(|rows| rows.value(row));
        let listed = BooleanBuffer::collect_bool(columns.len(), is_listed);
        self.store(groups, columns.into_iter().map(Option::unwrap_or_default), &arguments[1], Some(&listed))
    }

    fn merge(&mut self, groups: &Groups, buffers: &[ArrayRef]) -> Result<()> {
        (0..)
            .zip(buffers)
            .try_for_each(|(column, values)| self.store(groups, std::iter::repeat(column), values, None))
    }

    fn buffers(&self, groups: Range<usize>) -> Result<Vec<ArrayRef>> {
        let values = self.values.buffers(groups.start * self.width..groups.end * self.width)?.swap_remove(0);
        let column = |column: usize| {
            let positions = (column as u32..values.len() as u32).step_by(self.width);
            Ok(take(&values, &UInt32Array::from_iter_values(positions), None)?)
        };
        (0..self.width).map(column).collect()
    }

    fn bytes(&self) -> usize {
        self.values.bytes()
    }

    fn clear(&mut self) {
        self.values.clear();
    }
}
