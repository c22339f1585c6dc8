//! The buffers in which Spark serializes a collection.
//!
//! ```text
//! array  = an UnsafeRow whose one field is an array without NULLs
//! counts = for each value: size:4 | an UnsafeRow of the value and a BIGINT. Then -1:4. Sizes are big-endian.
//! ```

use std::ops::Range;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{ArrayRef, BinaryArray};
use arrow_buffer::{Buffer, OffsetBuffer};
use firesteel_columns::flatten;
use firesteel_columns::unsafe_row::null_bits_size;
use firesteel_plan::{Error, FailureKind, Result};

use super::{Groups, wrong_type};

const WORD: usize = 8;
/// What an array takes beside its elements and their null bits.
pub const ARRAY_BYTES: usize = 4 * WORD;
/// What an entry of counts takes, without a variable part.
pub const COUNT_BYTES: usize = 4 + 3 * WORD;

/// A value as an `UnsafeRow` has it.
#[derive(Clone, Copy)]
pub enum Cell<'a> {
    /// The bits in its slot.
    Inline(u64),
    /// Its share of the variable part.
    Bytes(&'a [u8]),
}

#[cold]
pub fn damaged() -> Error {
    FailureKind::Internal.because("an aggregate function's buffer does not have the expected layout")
}

/// The buffer column of `groups`, for each of which `write` appends the bytes.
pub fn write_each(groups: Range<usize>, mut write: impl FnMut(usize, &mut Vec<u8>)) -> Result<Vec<ArrayRef>> {
    let (mut bytes, mut offsets) = (Vec::new(), vec![0]);
    for group in groups {
        write(group, &mut bytes);
        let too_large =
            |_| FailureKind::OutOfMemory.because("an aggregate function holds over 2 GiB for one group");
        offsets.push(i32::try_from(bytes.len()).map_err(too_large)?);
    }
    Ok(vec![Arc::new(BinaryArray::try_new(
        OffsetBuffer::new(offsets.into()),
        Buffer::from_vec(bytes),
        None,
    )?)])
}

/// Calls `read` with each row's group and buffer. It gives `None` if that is damaged.
pub fn read_each(
    groups: &Groups,
    buffers: &ArrayRef,
    mut read: impl FnMut(u32, &[u8]) -> Option<()>,
) -> Result<()> {
    let buffers = flatten(buffers)?;
    let buffers = buffers.as_binary_opt::<i32>().ok_or_else(|| wrong_type(buffers.data_type()))?;
    groups.ids.iter().enumerate().try_for_each(|(row, &id)| read(id, buffers.value(row))).ok_or_else(damaged)
}

/// Fills the slot at `slot`, of the row or array that starts at `container` and ends with `out`.
#[inline]
fn write_cell(cell: Cell, width: usize, container: usize, slot: usize, out: &mut Vec<u8>) {
    let word = match cell {
        Cell::Inline(word) => word,
        Cell::Bytes(bytes) => {
            let start = out.len();
            out.extend_from_slice(bytes);
            out.resize(start + bytes.len().next_multiple_of(WORD), 0);
            ((start - container) as u64) << 32 | bytes.len() as u64
        }
    };
    // A copy of a constant size is a single instruction.
    if width == WORD {
        out[slot..slot + WORD].copy_from_slice(&word.to_le_bytes());
    } else {
        out[slot..slot + width].copy_from_slice(&word.to_le_bytes()[..width]);
    }
}

/// `width` is that of cells which lie in their slots.
#[inline]
fn read_cell(container: &[u8], slot: usize, width: Option<usize>) -> Option<Cell<'_>> {
    let slot = container.get(slot..)?;
    Some(match width {
        Some(WORD) => Cell::Inline(u64::from_le_bytes(*slot.first_chunk()?)),
        Some(width) => {
            Cell::Inline(slot.get(..width)?.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte)))
        }
        None => {
            let place = u64::from_le_bytes(*slot.first_chunk()?);
            Cell::Bytes(container.get((place >> 32) as usize..)?.get(..place as u32 as usize)?)
        }
    })
}

pub fn write_array<'a>(
    cells: impl ExactSizeIterator<Item = Cell<'a>>,
    width: Option<usize>,
    out: &mut Vec<u8>,
) {
    let (count, stride) = (cells.len(), width.unwrap_or(WORD));
    let array = out.len() + 2 * WORD;
    let slots = array + WORD + null_bits_size(count);
    out.resize(slots + (count * stride).next_multiple_of(WORD), 0);
    out[array..array + WORD].copy_from_slice(&(count as u64).to_le_bytes());
    cells.enumerate().for_each(|(index, cell)| write_cell(cell, stride, array, slots + index * stride, out));
    let place = (2 * WORD as u64) << 32 | (out.len() - array) as u64;
    out[array - WORD..array].copy_from_slice(&place.to_le_bytes());
}

#[inline]
pub fn read_array<'a>(buffer: &'a [u8], width: Option<usize>, mut visit: impl FnMut(Cell<'a>)) -> Option<()> {
    let Cell::Bytes(array) = read_cell(buffer, WORD, None)? else { return None };
    let count = u32::try_from(u64::from_le_bytes(*array.first_chunk()?)).ok()? as usize;
    let (slots, stride) = (WORD + null_bits_size(count), width.unwrap_or(WORD));
    (0..count).try_for_each(|index| read_cell(array, slots + index * stride, width).map(&mut visit))
}

/// Appends one entry of counts.
#[inline]
pub fn write_count(cell: Cell, count: i64, out: &mut Vec<u8>) {
    let row = out.len() + 4;
    out.extend_from_slice(&[0; COUNT_BYTES - WORD]);
    out.extend_from_slice(&count.to_le_bytes());
    write_cell(cell, WORD, row, row + WORD, out);
    let size = (out.len() - row) as u32;
    out[row - 4..row].copy_from_slice(&size.to_be_bytes());
}

pub fn end_counts(out: &mut Vec<u8>) {
    out.extend_from_slice(&(-1_i32).to_be_bytes());
}

#[inline]
pub fn read_counts<'a>(
    mut buffer: &'a [u8],
    width: Option<usize>,
    mut visit: impl FnMut(Cell<'a>, i64),
) -> Option<()> {
    loop {
        let (size, rest) = buffer.split_first_chunk()?;
        let Ok(size) = usize::try_from(i32::from_be_bytes(*size)) else { return Some(()) };
        let (row, rest) = rest.split_at_checked(size)?;
        visit(read_cell(row, WORD, width)?, i64::from_le_bytes(*row.get(2 * WORD..)?.first_chunk()?));
        buffer = rest;
    }
}
