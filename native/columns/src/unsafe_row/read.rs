//! Reads `UnsafeRow`s.

use std::sync::Arc;

use arrow_array::{ArrayRef, BinaryArray, BooleanArray, ListArray, MapArray, NullArray, StructArray};
use arrow_buffer::{ArrowNativeType, BooleanBuffer, Buffer, NullBuffer, OffsetBuffer};
use arrow_schema::DataType;
use firesteel_plan::{Error, FailureKind, Field, Result, TypeKind};

use super::{inline_width, null_bits_size};
use crate::{Batch, decimal_from_be_bytes, primitive};

/// The bytes of one value, unless it is NULL.
type Cell<'a> = Option<&'a [u8]>;

/// The columns of these `UnsafeRow`s.
pub fn decode_rows(rows: &[&[u8]], types: &[Field]) -> Result<Batch> {
    let cells: Vec<_> = rows.iter().copied().map(Some).collect();
    Ok(Batch { columns: fields(&cells, types)?, rows: rows.len() })
}

/// The column of these values, each as its slot or its row's variable part holds it.
pub fn decode_cells(cells: &[Option<&[u8]>], field: &Field) -> Result<ArrayRef> {
    column(cells, field, &field.arrow_type()?)
}

#[cold]
fn malformed() -> Error {
    FailureKind::Internal.because("a row from Spark does not have the expected layout")
}

/// Where a row or an array keeps its null bits and slots.
struct Layout {
    null_bits: usize,
    slots: usize,
    stride: usize,
    inline_width: Option<usize>,
}

impl Layout {
    /// `None` if the container is too short.
    #[inline]
    fn cell<'a>(&self, container: &'a [u8], index: usize) -> Option<Cell<'a>> {
        if container.get(self.null_bits + index / 8)? >> (index % 8) & 1 == 1 {
            return Some(None);
        }
        let slot = container.get(self.slots + index * self.stride..)?;
        let value = match self.inline_width {
            Some(width) => slot.get(..width)?,
            None => {
                let place = u64::from_le_bytes(*slot.first_chunk()?);
                container.get((place >> 32) as usize..)?.get(..place as u32 as usize)?
            }
        };
        Some(Some(value))
    }
}

fn fields(rows: &[Cell], types: &[Field]) -> Result<Vec<ArrayRef>> {
    let slots = null_bits_size(types.len());
    let mut cells = Vec::with_capacity(rows.len());
    let field = |(index, field): (usize, &Field)| {
        let data_type = &field.arrow_type()?;
        if data_type.is_null() {
            return Ok(Arc::new(NullArray::new(rows.len())) as ArrayRef);
        }
        let layout = Layout { null_bits: 0, slots, stride: 8, inline_width: inline_width(data_type) };
        cells.clear();
        for row in rows {
            cells.push(row.map_or(Some(None), |row| layout.cell(row, index)).ok_or_else(malformed)?);
        }
        column(&cells, field, data_type)
    };
    types.iter().enumerate().map(field).collect()
}

/// Splits off a leading count or size.
fn split_length(bytes: &[u8]) -> Result<(usize, &[u8])> {
    let (&length, rest) = bytes.split_first_chunk().ok_or_else(malformed)?;
    let length = u64::from_le_bytes(length) as usize;
    if length <= rest.len() { Ok((length, rest)) } else { Err(malformed()) }
}

fn elements(arrays: &[Cell], field: &Field) -> Result<(OffsetBuffer<i32>, ArrayRef)> {
    let data_type = &field.arrow_type()?;
    let inline_width = inline_width(data_type);
    let (mut offsets, mut cells) = (vec![0], Vec::new());
    for array in arrays {
        if let Some(array) = array {
            let count = split_length(array)?.0;
            let (slots, stride) = (8 + null_bits_size(count), inline_width.unwrap_or(8));
            let layout = Layout { null_bits: 8, slots, stride, inline_width };
            for index in 0..count {
                cells.push(layout.cell(array, index).ok_or_else(malformed)?);
            }
        }
        offsets.push(i32::try_from(cells.len()).map_err(|_| malformed())?);
    }
    Ok((OffsetBuffer::new(offsets.into()), column(&cells, field, data_type)?))
}

/// The parts of variants or calendar intervals, which lie one after the other.
fn parts(cells: &[Cell], field: &Field) -> Result<Vec<ArrayRef>> {
    let parts = field.as_struct().children;
    let mut part_cells = vec![Vec::with_capacity(cells.len()); parts.len()];
    for &cell in cells {
        let split = match (cell, field.kind()) {
            (None, _) => Some([None; 3]),
            (Some(bytes), TypeKind::Variant) => bytes.split_first_chunk().and_then(|(size, rest)| {
                let (value, metadata) = rest.split_at_checked(u32::from_le_bytes(*size) as usize)?;
                Some([Some(value), Some(metadata), None])
            }),
            (Some(bytes), _) => Some([bytes.get(..4), bytes.get(4..8), bytes.get(8..16)]),
        };
        part_cells.iter_mut().zip(split.ok_or_else(malformed)?).for_each(|(cells, part)| cells.push(part));
    }
    parts.iter().zip(part_cells).map(|(part, cells)| column(&cells, part, &part.arrow_type()?)).collect()
}

/// `data_type` is that of `field`.
fn column(cells: &[Cell], field: &Field, data_type: &DataType) -> Result<ArrayRef> {
    let bits = |test: fn(&Cell) -> bool| BooleanBuffer::collect_bool(cells.len(), |row| test(&cells[row]));
    let nulls = Some(NullBuffer::new(bits(|cell| cell.is_some()))).filter(|nulls| nulls.null_count() > 0);
    Ok(match data_type {
        DataType::Null => Arc::new(NullArray::new(cells.len())),
        DataType::Boolean => {
            Arc::new(BooleanArray::new(bits(|cell| cell.is_some_and(|byte| byte != [0])), nulls))
        }
        DataType::Binary => Arc::new(cells.iter().copied().collect::<BinaryArray>()),
        DataType::Decimal128(..) => {
            let values = cells.iter().map(|cell| decimal_from_be_bytes(cell.unwrap_or_default()));
            primitive::array(
                data_type,
                values.collect::<Option<Vec<_>>>().ok_or_else(malformed)?.into(),
                nulls,
            )?
        }
        DataType::Struct(of) => {
            let columns = match field.kind() {
                TypeKind::Struct => fields(cells, &field.children)?,
                _ => parts(cells, field)?,
            };
            Arc::new(StructArray::try_new_with_length(of.clone(), columns, nulls, cells.len())?)
        }
        DataType::List(item) => {
            let (offsets, items) = elements(cells, &field.children[0])?;
            Arc::new(ListArray::try_new(Arc::clone(item), offsets, items, nulls)?)
        }
        DataType::Map(entry, _) => {
            let DataType::Struct(sides) = entry.data_type() else { return Err(malformed()) };
            let halves =
                |map: &Cell<'_>| -> Result<_> { Ok(map.map(split_length).transpose()?.map(|(at, _)| at)) };
            let (mut keys, mut values) = (Vec::new(), Vec::new());
            for map in cells {
                let (key, value) = map.zip(halves(map)?).map(|(map, at)| map[8..].split_at(at)).unzip();
                keys.push(key);
                values.push(value);
            }
            let (offsets, keys) = elements(&keys, &field.children[0])?;
            let values = elements(&values, &field.children[1])?.1;
            let entries = StructArray::try_new(sides.clone(), vec![keys, values], None)?;
            Arc::new(MapArray::try_new(Arc::clone(entry), offsets, entries, nulls, false)?)
        }
        _ => {
            let values = match inline_width(data_type) {
                Some(1) => integers(cells, i8::from_le_bytes),
                Some(2) => integers(cells, i16::from_le_bytes),
                Some(4) => integers(cells, i32::from_le_bytes),
                _ => integers(cells, i64::from_le_bytes),
            };
            primitive::array(data_type, values, nulls)?
        }
    })
}

fn integers<T: ArrowNativeType, const WIDTH: usize>(
    cells: &[Cell],
    read: impl Fn([u8; WIDTH]) -> T,
) -> Buffer {
    let value = |cell: &Cell| cell.and_then(<[u8]>::first_chunk).map_or(T::default(), |&bytes| read(bytes));
    cells.iter().map(value).collect::<Vec<_>>().into()
}
