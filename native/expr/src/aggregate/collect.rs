//! collect_list and listagg, and the final value of collect_set.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Int8Type;
use arrow_array::{Array, ArrayRef, BinaryArray, ListArray};
use arrow_buffer::BooleanBuffer;
use arrow_schema::DataType;
use firesteel_columns::{SortKeyEncoder, decode_rows};
use firesteel_plan::{AggregateKind, Field, Result, TypeKind};

use super::bag::Bag;
use super::cells::Cells;
use super::serialized::{self, ARRAY_BYTES};
use super::{Accumulator, Groups, sort_key, without_nulls};
use crate::arrays::relabel;
use crate::kernel::{Arguments, Function, Signature};
use crate::registry::Aggregate;
use crate::rows::Row;

pub const FUNCTIONS: &[Aggregate] = &[Aggregate::infallible(AggregateKind::CollectList, |signature| {
    Ok(Box::new(List { cells: Cells::new(&signature.element()?.arrow_type()?), words: Bag::default() }))
})];

struct List {
    cells: Cells,
    words: Bag<u64>,
}

impl Accumulator for List {
    fn update(
        &mut self,
        groups: &Groups,
        arguments: &[ArrayRef],
        selected: Option<&BooleanBuffer>,
    ) -> Result<()> {
        let selected = without_nulls(arguments, selected);
        let words = self.cells.add_all(&arguments[0], selected.as_ref())?;
        self.words.open(groups);
        groups.for_each(selected.as_ref(), |group, row| self.words.push(group, words[row]));
        Ok(())
    }

    fn merge(&mut self, groups: &Groups, buffers: &[ArrayRef]) -> Result<()> {
        self.words.open(groups);
        serialized::read_each(groups, &buffers[0], |group, buffer| {
            serialized::read_array(buffer, self.cells.width, |cell| {
                self.words.push(group, self.cells.add(cell))
            })
        })
    }

    fn buffers(&self, groups: Range<usize>) -> Result<Vec<ArrayRef>> {
        serialized::write_each(groups, |group, out| {
            let cells = self.words.of(group).iter().map(|&word| self.cells.get(word));
            serialized::write_array(cells, self.cells.width, out);
        })
    }

    fn group_bytes(&self, group: usize) -> Option<usize> {
        Some(ARRAY_BYTES + self.cells.serialized_bytes(self.words.of(group).iter().copied()))
    }

    fn bytes(&self) -> usize {
        self.cells.bytes() + self.words.bytes()
    }

    fn clear(&mut self) {
        self.cells.clear();
        self.words = Bag::default();
    }
}

/// The arrays that the first argument holds.
fn arrays(args: &Arguments, element: &Field) -> Result<ListArray> {
    let buffers = args.values[0].strings()?;
    let rows: Vec<_> = (0..args.rows).map(|row| buffers.get(row)).collect();
    let field = Field::nested("", TypeKind::Array, vec![element.clone()]);
    Ok(decode_rows(&rows, &[field])?.columns[0].as_list().clone())
}

/// The second argument has the type of the buffer's elements.
pub fn final_array(call: &Signature) -> Result<Function> {
    let element = call.field(1)?.clone();
    Ok(Function::with_nulls(move |args| {
        let mut lists = arrays(args, &element)?;
        // A set holds a BINARY as an array of bytes.
        if let (DataType::List(item), Some(bytes)) = (args.data_type, lists.values().as_list_opt::<i32>())
            && *item.data_type() == DataType::Binary
        {
            let values = bytes.values().as_primitive::<Int8Type>().values().inner().clone();
            let strings = Arc::new(BinaryArray::try_new(bytes.offsets().clone(), values, None)?);
            lists = ListArray::try_new(Arc::clone(item), lists.offsets().clone(), strings, None)?;
        }
        Ok(relabel(&(Arc::new(lists) as ArrayRef), args.data_type)?.into())
    }))
}

/// The buffer's elements are strings, or structs of a string and its sort keys. The other arguments are a
/// value of that type, the delimiter, and for each sort key whether it descends and has its NULLs first.
pub fn final_text(call: &Signature) -> Result<Function> {
    let element = call.field(1)?.clone();
    let delimiter = call.bytes(2).unwrap_or_default().to_vec();
    let key_types = element.children.get(1..).unwrap_or(std::slice::from_ref(&element));
    let keys = key_types.iter().zip((3..call.arguments.len()).step_by(2));
    let keys: Vec<_> =
        keys.map(|(field, at)| sort_key(field, call.is_true(at), call.is_true(at + 1))).collect();
    let mut encoder = (!keys.is_empty()).then(|| SortKeyEncoder::new(&keys)).transpose()?;
    Ok(Function::with_nulls(move |args| {
        let lists = arrays(args, &element)?;
        let (strings, key_columns) = match lists.values().as_struct_opt() {
            Some(structs) => (structs.column(0), &structs.columns()[1..]),
            None => (lists.values(), std::slice::from_ref(lists.values())),
        };
        let keys = encoder.as_mut().map(|encoder| encoder.encode(key_columns)).transpose()?;
        args.room.after(strings.len() * delimiter.len())?;
        let (strings, offsets, mut order) = (strings.as_binary::<i32>(), lists.value_offsets(), Vec::new());
        args.write_each_row(|row, out| {
            order.clear();
            order.extend(offsets[row] as usize..offsets[row + 1] as usize);
            if let Some(keys) = &keys {
                order.sort_by_key(|&item| keys.row(item));
            }
            let Some((&first, others)) = order.split_first() else { return Row::Null };
            out.extend_from_slice(strings.value(first));
            for &item in others {
                out.extend_from_slice(&delimiter);
                out.extend_from_slice(strings.value(item));
            }
            Row::Value(())
        })
    }))
}
