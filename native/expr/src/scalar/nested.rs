//! Reading and making structs, arrays and maps.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, ListArray, MapArray, StructArray, UInt32Array, new_empty_array};
use arrow_buffer::{BooleanBuffer, OffsetBuffer};
use arrow_schema::DataType;
use arrow_select::interleave::interleave;
use arrow_select::take::take;
use firesteel_columns::array_bytes;
use firesteel_columns::references::{as_references, positions_of, take_by_reference};
use firesteel_plan::{EvalMode, Result, child_field};

use super::compare::comparator;
use super::item_search::ItemSearch;
use crate::arrays::{check_offset, malformed, relabel, with_nulls};
use crate::kernel::{Arguments, Function, Output, Signature};
use crate::registry::Scalar;
use crate::rows::Row;
use crate::value::{Entries, Value};

pub const FUNCTIONS: &[Scalar] = &[
    Scalar::infallible("struct_field", |call| {
        let ordinal = call.required_integer(1)? as usize;
        Ok(reader(move |args| each_entry(args, |structs| bare_field(structs, ordinal))))
    }),
    Scalar::infallible("array_struct_fields", |call| Ok(field_of_items(call.required_integer(1)? as usize))),
    Scalar::infallible("map_keys", |_| Ok(field_of_items(0))),
    Scalar::infallible("map_values", |_| Ok(field_of_items(1))),
    Scalar::fallible("array_item", |&Signature { mode, .. }| {
        Ok(reader(move |args| array_item(args, false, mode)))
    }),
    Scalar::fallible("array_element", |&Signature { mode, .. }| {
        Ok(reader(move |args| array_item(args, true, mode)))
    }),
    Scalar::infallible("map_value", |_| Ok(searching(map_value))),
    Scalar::infallible("array_contains", |_| Ok(searching(array_contains))),
    Scalar::infallible("size", |_| Ok(reader(size))),
    Scalar::infallible("size_or_minus_one", |_| Ok(Function::with_nulls(size).taking_references())),
    Scalar::infallible("make_struct", |_| Ok(Function::with_nulls(make_struct))),
    Scalar::infallible("make_array", |_| Ok(Function::with_nulls(make_array))),
    Scalar::fallible("make_map", |_| Ok(Function::with_nulls(make_map))),
];

/// For a kernel that reads part of a value, and so must not have all of it copied.
pub fn reader(kernel: impl FnMut(&Arguments) -> Result<Output> + Send + 'static) -> Function {
    Function::strict(kernel).taking_references()
}

/// An argument's arrays, or its maps as arrays of entries.
pub struct Collections<'a> {
    pub entries: Entries<'a>,
    offsets: &'a OffsetBuffer<i32>,
    pub items: ArrayRef,
}

impl<'a> Collections<'a> {
    pub fn of(value: &'a Value) -> Result<Self> {
        let entries = value.entries();
        let (offsets, items) = offsets_and_items(entries.array)?;
        Ok(Self { entries, offsets, items })
    }

    /// The positions in `items` of a row that is not NULL.
    #[inline]
    pub fn span(&self, row: usize) -> Range<usize> {
        let row = self.entries.index(row);
        self.offsets[row] as usize..self.offsets[row + 1] as usize
    }

    /// The part of `items` that holds those of all rows.
    pub fn used(&self) -> Range<usize> {
        self.offsets.first() as usize..self.offsets.last() as usize
    }
}

pub fn offsets_and_items(array: &ArrayRef) -> Result<(&OffsetBuffer<i32>, ArrayRef)> {
    if let Some(maps) = array.as_map_opt() {
        return Ok((maps.offsets(), Arc::new(maps.entries().clone())));
    }
    let lists = array.as_list_opt::<i32>().ok_or_else(|| malformed("an array was expected"))?;
    Ok((lists.offsets(), Arc::clone(lists.values())))
}

/// Applies `part`, which copies no values, to the first argument or to what it refers to.
pub fn each_entry(args: &Arguments, part: impl Fn(&ArrayRef) -> Result<ArrayRef>) -> Result<Output> {
    let array = &args.values[0].array;
    Ok(Output::from(match as_references(array) {
        Some(references) => take_by_reference(&part(references.values())?, &positions_of(references))?,
        None => part(array)?,
    }))
}

/// Under a NULL struct, the field is arbitrary.
pub fn bare_field(structs: &ArrayRef, ordinal: usize) -> Result<ArrayRef> {
    let column = structs.as_struct_opt().and_then(|structs| structs.columns().get(ordinal));
    column.cloned().ok_or_else(|| malformed("no such field"))
}

/// An array of one field of each struct in an array, or of each entry in a map.
fn field_of_items(ordinal: usize) -> Function {
    reader(move |args| {
        each_entry(args, |collections| {
            let (offsets, items) = offsets_and_items(collections)?;
            list(offsets.clone(), with_nulls(bare_field(&items, ordinal)?, items.nulls())?)
        })
    })
}

pub fn list(offsets: OffsetBuffer<i32>, items: ArrayRef) -> Result<ArrayRef> {
    let element = child_field("element", items.data_type().clone());
    Ok(Arc::new(ListArray::try_new(element, offsets, items, None)?))
}

/// The item of the first argument at the position that `find` gives for each row.
pub fn pick(args: &Arguments, items: &ArrayRef, find: impl FnMut(usize) -> Row<u32>) -> Result<Output> {
    let found =
        Arguments { data_type: &DataType::UInt32, wanted: args.wanted.clone(), ..*args }.each_row(find)?;
    let found = found.nulling(args.wanted.as_ref().map(|wanted| !wanted.inner()))?;
    let Output { array: positions, fallback } = found;
    let positions = Output::from(positions).nulling(fallback.clone())?.array;
    let positions: &UInt32Array = positions.as_primitive();
    let picked = if args.rows > 1 && args.values[0].entries().are_shared() {
        take_by_reference(items, positions)?
    } else {
        take(items, positions, None)?
    };
    Ok(Output::from(picked).with_fallback(fallback))
}

/// `element_at` counts from 1, or back from -1.
fn array_item(args: &Arguments, is_element_at: bool, mode: EvalMode) -> Result<Output> {
    let (arrays, indexes) = (Collections::of(&args.values[0])?, args.values[1].numbers::<i32>()?);
    pick(args, &arrays.items, |row| {
        let span = arrays.span(row);
        let position = match indexes.get(row) {
            0 | i32::MIN if is_element_at => return Row::Fallback,
            index @ ..0 if is_element_at => span.end as i64 + i64::from(index),
            index => span.start as i64 + i64::from(index) - i64::from(is_element_at),
        };
        let is_inside = (span.start as i64..span.end as i64).contains(&position);
        if is_inside { Row::Value(position as u32) } else { Row::failure(mode) }
    })
}

fn searching(kernel: fn(&Arguments, &mut ItemSearch) -> Result<Output>) -> Function {
    let mut search = ItemSearch::default();
    reader(move |args| kernel(args, &mut search)).costly()
}

fn map_value(args: &Arguments, search: &mut ItemSearch) -> Result<Output> {
    let (maps, wanted) = (Collections::of(&args.values[0])?, args.values[1].entries());
    let keys = bare_field(&maps.items, 0)?;
    let order = comparator(&keys, wanted.array)?;
    search.prepare(&args.values[0], &keys, || maps.span(0))?;
    pick(args, &bare_field(&maps.items, 1)?, |row| {
        let found = search.find(maps.span(row), &order, wanted.index(row));
        found.map_or(Row::Null, |entry| Row::Value(entry as u32))
    })
}

fn array_contains(args: &Arguments, search: &mut ItemSearch) -> Result<Output> {
    let (arrays, wanted) = (Collections::of(&args.values[0])?, args.values[1].entries());
    let order = comparator(&arrays.items, wanted.array)?;
    search.prepare(&args.values[0], &arrays.items, || arrays.span(0))?;
    let has_nulls = arrays.items.null_count() > 0;
    args.test_each_row(|row| {
        let is_found = search.find(arrays.span(row), &order, wanted.index(row)).is_some();
        let is_unknown = !is_found && has_nulls && arrays.span(row).any(|item| arrays.items.is_null(item));
        if is_unknown { Row::Null } else { Row::Value(is_found) }
    })
}

fn size(args: &Arguments) -> Result<Output> {
    let collections = Collections::of(&args.values[0])?;
    let mut sizes = vec![-1; args.rows];
    for row in args.values[0].valid_rows(args.rows).set_indices() {
        sizes[row] = collections.span(row).len() as i32;
    }
    args.output(sizes)
}

fn make_struct(args: &Arguments) -> Result<Output> {
    let DataType::Struct(fields) = args.data_type else { return Err(malformed(args.data_type)) };
    args.check_room_for_scalars()?;
    let columns = args.values.iter().zip(fields);
    let columns =
        columns.map(|(value, field)| relabel(&value.clone().into_column(args.rows)?, field.data_type()));
    let structs =
        StructArray::try_new_with_length(fields.clone(), columns.collect::<Result<_>>()?, None, args.rows)?;
    Ok((Arc::new(structs) as ArrayRef).into())
}

/// The first row of each value, then the second of each, and so on.
fn weave(args: &Arguments, values: &[&Value], data_type: &DataType) -> Result<ArrayRef> {
    let rows = args.rows;
    if values.is_empty() {
        return Ok(new_empty_array(data_type));
    }
    check_offset(rows * values.len())?;
    let bytes = |value: &&Value| array_bytes(&value.array) * if value.is_scalar { rows } else { 1 };
    args.room
        .after(values.iter().map(bytes).sum::<usize>() + rows * values.len() * size_of::<[usize; 2]>())?;
    let arrays = values.iter().map(|value| relabel(&value.array, data_type)).collect::<Result<Vec<_>>>()?;
    let picks = (0..rows).flat_map(|row| values.iter().map(move |value| value.index(row)).enumerate());
    Ok(interleave(&arrays.iter().map(AsRef::as_ref).collect::<Vec<_>>(), &picks.collect::<Vec<_>>())?)
}

fn make_array(args: &Arguments) -> Result<Output> {
    let DataType::List(element) = args.data_type else { return Err(malformed(args.data_type)) };
    let items = weave(args, &args.values.iter().collect::<Vec<_>>(), element.data_type())?;
    Ok(list(OffsetBuffer::from_repeated_length(args.values.len(), args.rows), items)?.into())
}

/// Leaves to Spark the rows with a NULL or repeated key, since a setting decides what happens to them.
fn make_map(args: &Arguments) -> Result<Output> {
    let DataType::Map(entry, _) = args.data_type else { return Err(malformed(args.data_type)) };
    let DataType::Struct(fields) = entry.data_type() else { return Err(malformed(args.data_type)) };
    let side = |side: usize| {
        let values: Vec<_> = args.values.iter().skip(side).step_by(2).collect();
        weave(args, &values, fields[side].data_type())
    };
    let (mut columns, width) = (vec![side(0)?, side(1)?], args.values.len() / 2);
    let is_sound = rows_with_sound_keys(args, &columns[0], width)?;
    if is_sound.count_set_bits() < args.rows {
        // Arrow allows no NULL key, so Spark's rows are left empty.
        let kept = is_sound.set_indices().flat_map(|row| (row * width) as u32..((row + 1) * width) as u32);
        let kept = UInt32Array::from_iter_values(kept);
        columns = vec![take(&columns[0], &kept, None)?, take(&columns[1], &kept, None)?];
    }
    let entries = StructArray::try_new(fields.clone(), columns, None)?;
    let offsets =
        OffsetBuffer::from_lengths(is_sound.iter().map(|is_sound| if is_sound { width } else { 0 }));
    let maps: ArrayRef = Arc::new(MapArray::try_new(Arc::clone(entry), offsets, entries, None, false)?);
    Ok(Output::from(maps).with_fallback(Some(!&is_sound)))
}

/// The rows, of `width` keys each, in which none is NULL and none repeats.
fn rows_with_sound_keys(args: &Arguments, keys: &ArrayRef, width: usize) -> Result<BooleanBuffer> {
    let (order, nulls) = (comparator(keys, keys)?, keys.logical_nulls());
    // Kept from row to row, whose keys are often in the same order.
    let mut sorted: Vec<_> = (0..width).collect();
    let mut is_sound = |row: usize| {
        let order = |&one: &usize, &other: &usize| order(row * width + one, row * width + other);
        sorted.sort_unstable_by(order);
        sorted.is_sorted_by(|one, other| order(one, other).is_lt())
            && nulls.as_ref().is_none_or(|nulls| (0..width).all(|key| nulls.is_valid(row * width + key)))
    };
    if args.values.iter().step_by(2).all(|key| key.is_scalar) {
        let are_all_sound = is_sound(0);
        return Ok(BooleanBuffer::collect_bool(args.rows, |_| are_all_sound));
    }
    Ok(BooleanBuffer::collect_bool(args.rows, is_sound))
}
