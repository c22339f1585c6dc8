//! Writes `UnsafeRow`s, byte for byte as Spark's projections do.

use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::types::Decimal128Type;
use arrow_array::{Array, ArrayRef};
use arrow_schema::DataType;
use firesteel_plan::Result;

use super::{inline_width, null_bits_size};
use crate::primitive;

const WORD: usize = 8;
/// A row keeps this much room for a wide decimal, even for a NULL, so that it can change in place.
const WIDE_DECIMAL_ROOM: usize = 16;

/// Appends one row of `columns`, which have no dictionaries. A variant or a calendar interval is written
/// as a struct.
pub fn write_row(columns: &[ArrayRef], row: usize, out: &mut Vec<u8>) -> Result<()> {
    let start = out.len();
    let slots = start + null_bits_size(columns.len());
    out.resize(slots + WORD * columns.len(), 0);
    for (field, column) in columns.iter().enumerate() {
        let (slot, value_start) = (slots + WORD * field, out.len());
        let is_wide_decimal = matches!(column.data_type(), DataType::Decimal128(..));
        if is_null(column, row) {
            out[start + field / 8] |= 1 << (field % 8);
            if is_wide_decimal {
                write_place(slot, value_start - start, 0, out);
            }
        } else {
            write_value(column, row, start, slot, out)?;
        }
        if is_wide_decimal {
            out.resize(value_start + WIDE_DECIMAL_ROOM, 0);
        }
    }
    Ok(())
}

fn write_array(elements: &dyn Array, rows: Range<usize>, out: &mut Vec<u8>) -> Result<()> {
    let start = out.len();
    out.extend((rows.len() as u64).to_le_bytes());
    let (null_bits, stride) = (out.len(), inline_width(elements.data_type()).unwrap_or(WORD));
    let slots = null_bits + null_bits_size(rows.len());
    out.resize(slots + (stride * rows.len()).next_multiple_of(WORD), 0);
    for (index, row) in rows.enumerate() {
        if is_null(elements, row) {
            out[null_bits + index / 8] |= 1 << (index % 8);
        } else {
            write_value(elements, row, start, slots + stride * index, out)?;
        }
    }
    Ok(())
}

fn is_null(array: &dyn Array, row: usize) -> bool {
    *array.data_type() == DataType::Null || array.is_null(row)
}

/// Fills `slot`, in the row or array that starts at `container`.
fn write_value(
    array: &dyn Array,
    row: usize,
    container: usize,
    slot: usize,
    out: &mut Vec<u8>,
) -> Result<()> {
    if let Some(flags) = array.as_boolean_opt() {
        out[slot] = flags.value(row).into();
    } else if let (Some(width), Some(values)) = (inline_width(array.data_type()), primitive::values(array)) {
        out[slot..slot + width].copy_from_slice(&values[row * width..][..width]);
    } else {
        let start = out.len();
        append_variable_part(array, row, out)?;
        let size = out.len() - start;
        write_place(slot, start - container, size, out);
        out.resize(start + size.next_multiple_of(WORD), 0);
    }
    Ok(())
}

fn write_place(slot: usize, offset: usize, size: usize, out: &mut [u8]) {
    out[slot..slot + WORD].copy_from_slice(&((offset as u64) << 32 | size as u64).to_le_bytes());
}

/// Appends a value that is not held in its slot, without padding.
pub fn append_variable_part(array: &dyn Array, row: usize, out: &mut Vec<u8>) -> Result<()> {
    let span = |offsets: &[i32]| offsets[row] as usize..offsets[row + 1] as usize;
    match array.data_type() {
        DataType::Binary => out.extend_from_slice(array.as_binary::<i32>().value(row)),
        DataType::Decimal128(..) => {
            // The fewest bytes that hold the value and its sign, as in Java's `BigInteger`.
            let value = array.as_primitive::<Decimal128Type>().value(row);
            let sign_bits = if value < 0 { value.leading_ones() } else { value.leading_zeros() };
            out.extend_from_slice(&value.to_be_bytes()[(sign_bits as usize - 1) / 8..]);
        }
        DataType::Struct(_) => write_row(array.as_struct().columns(), row, out)?,
        DataType::List(_) => {
            let list = array.as_list::<i32>();
            write_array(list.values(), span(list.value_offsets()), out)?;
        }
        DataType::Map(..) => {
            let (map, start) = (array.as_map(), out.len());
            out.resize(start + WORD, 0);
            write_array(map.keys(), span(map.value_offsets()), out)?;
            let keys_size = (out.len() - start - WORD) as u64;
            out[start..start + WORD].copy_from_slice(&keys_size.to_le_bytes());
            write_array(map.values(), span(map.value_offsets()), out)?;
        }
        other => return Err(primitive::unsupported(other)),
    }
    Ok(())
}
