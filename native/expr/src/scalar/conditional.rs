//! Functions that give one of their arguments.

use std::collections::HashMap;
use std::sync::Arc;

use arrow_array::{Array, ArrayRef, BooleanArray, DictionaryArray, Int32Array, UInt32Array, new_null_array};
use arrow_buffer::{BooleanBuffer, NullBuffer};
use arrow_schema::DataType;
use arrow_select::concat::concat;
use arrow_select::interleave::interleave;
use firesteel_columns::array_bytes;
use firesteel_columns::references::{LARGE_BYTES, take_by_reference};
use firesteel_plan::Result;

use super::compare::{Relation, compare};
use super::floats::nan_rows;
use crate::arrays::{Native, from_native, relabel, with_nulls};
use crate::kernel::{Arguments, Function, Order, Output};
use crate::loops::blend;
use crate::registry::Scalar;
use crate::value::{Numbers, Value, in_one_width};

pub const FUNCTIONS: &[Scalar] = &[
    Scalar::infallible("case", |_| Ok(sharing(choice(case, Order::Branches)))),
    Scalar::infallible("coalesce", |_| Ok(sharing(choice(coalesce, Order::While(is_null))))),
    Scalar::infallible("nanvl", |_| Ok(choice(nanvl, Order::While(is_nan)))),
    Scalar::infallible("greatest", |_| Ok(choice(|args| extreme(args, true), Order::Eager))),
    Scalar::infallible("least", |_| Ok(choice(|args| extreme(args, false), Order::Eager))),
];

fn choice(kernel: fn(&Arguments) -> Result<Output>, order: Order) -> Function {
    Function::with_nulls(kernel).in_order(order).taking_narrow()
}

/// Large values that rows share stay shared.
fn sharing(function: Function) -> Function {
    function.taking_references().taking_long_strings()
}

fn is_null(value: &Value, rows: usize) -> Result<Option<BooleanBuffer>> {
    Ok(Some(!&value.valid_rows(rows)))
}

fn is_nan(value: &Value, rows: usize) -> Result<Option<BooleanBuffer>> {
    nan_rows(value, rows).map(Some)
}

fn case(args: &Arguments) -> Result<Output> {
    let (branches, otherwise) = args.values.as_chunks::<2>();
    let branches =
        branches.iter().map(|[condition, value]| (condition.rows_that_are(true, args.rows), value));
    let otherwise = otherwise.iter().map(|value| (BooleanBuffer::new_set(args.rows), value));
    Ok(first_of(args, branches.chain(otherwise), true)?.into())
}

fn coalesce(args: &Arguments) -> Result<Output> {
    Ok(first_of(args, args.values.iter().map(|value| (value.valid_rows(args.rows), value)), true)?.into())
}

fn nanvl(args: &Arguments) -> Result<Output> {
    let nans = nan_rows(&args.values[0], args.rows)?;
    Ok(first_of(args, [(!&nans, &args.values[0]), (nans, &args.values[1])], false)?.into())
}

/// Skips NULLs, and keeps the first of equal values.
fn extreme(args: &Arguments, is_greatest: bool) -> Result<Output> {
    let mut best = args.values[0].clone();
    for value in &args.values[1..] {
        let (low, high) = if is_greatest { (&best, value) } else { (value, &best) };
        let is_better = &compare(args, Relation::Less, low, high)? | &!&best.valid_rows(args.rows);
        let wins = &is_better & &value.valid_rows(args.rows);
        best = Value::column(first_of(args, [(!&wins, &best), (wins, value)], false)?);
    }
    Ok(best.into_column(args.rows)?.into())
}

/// For each row, the first value that is offered for it, or else NULL.
fn first_of<'a>(
    args: &Arguments,
    offers: impl IntoIterator<Item = (BooleanBuffer, &'a Value)>,
    may_encode: bool,
) -> Result<ArrayRef> {
    let mut open = BooleanBuffer::new_set(args.rows);
    let mut valid = BooleanBuffer::new_unset(args.rows);
    let (mut masks, mut values) = (Vec::new(), Vec::new());
    for (offered, value) in offers {
        let taken = &offered & &open;
        open = &open ^ &taken;
        let taken = &taken & &value.valid_rows(args.rows);
        if taken.count_set_bits() > 0 {
            valid = &valid | &taken;
            masks.push(taken);
            values.push(value);
        }
    }
    let values = in_one_width(&values);
    let nulls = Some(NullBuffer::new(valid)).filter(|nulls| nulls.null_count() > 0);
    let data_type = match values.as_slice() {
        [] => return Ok(new_null_array(args.data_type, args.rows)),
        [only] if !only.is_scalar => return with_nulls(Arc::clone(&only.array), nulls.as_ref()),
        [first, ..] => first.array.data_type(),
    };
    let array = match (data_type, data_type.primitive_width()) {
        (_, Some(1)) => from_native(mix::<i8>(args, &masks, &values)?, data_type)?,
        (_, Some(2)) => from_native(mix::<i16>(args, &masks, &values)?, data_type)?,
        (_, Some(4)) => from_native(mix::<i32>(args, &masks, &values)?, data_type)?,
        (_, Some(8)) => from_native(mix::<i64>(args, &masks, &values)?, data_type)?,
        (_, Some(16)) => from_native(mix::<i128>(args, &masks, &values)?, data_type)?,
        (DataType::Boolean, _) => {
            let trues =
                masks.iter().zip(&values).map(|(mask, value)| mask & &value.rows_that_are(true, args.rows));
            let trues = trues.fold(BooleanBuffer::new_unset(args.rows), |all, more| &all | &more);
            Arc::new(BooleanArray::new(trues, None))
        }
        (DataType::Binary, _)
            if may_encode && args.rows > 1 && values.iter().all(|value| value.is_scalar) =>
        {
            let entries = concat(&values.iter().map(|value| value.array.as_ref()).collect::<Vec<_>>())?;
            let keys = Int32Array::new(choices(args, &masks).into(), nulls);
            return Ok(Arc::new(DictionaryArray::try_new(keys, entries)?));
        }
        _ if may_encode && values.iter().any(|value| is_large_and_shared(value, args.rows)) => {
            return by_reference(args, &choices(args, &masks), &values, nulls);
        }
        _ => {
            let scalars = masks.iter().zip(&values).filter(|(_, value)| value.is_scalar);
            let copies = scalars.map(|(mask, value)| mask.count_set_bits() * array_bytes(&value.array));
            // Rows without a value take the first one, under a NULL.
            let unused = nulls.as_ref().filter(|_| values[0].is_scalar).map_or(0, NullBuffer::null_count);
            args.room.after(copies.sum::<usize>() + unused * array_bytes(&values[0].array))?;
            let arrays = values.iter().map(|value| relabel(&value.array, args.data_type));
            let arrays = arrays.collect::<Result<Vec<_>>>()?;
            let picks = choices(args, &masks).into_iter().enumerate();
            let picks = picks.map(|(row, choice)| (choice as usize, values[choice as usize].index(row)));
            interleave(&arrays.iter().map(AsRef::as_ref).collect::<Vec<_>>(), &picks.collect::<Vec<_>>())?
        }
    };
    with_nulls(array, nulls.as_ref())
}

fn is_large_and_shared(value: &Value, rows: usize) -> bool {
    if value.is_scalar {
        rows > 1 && array_bytes(&value.array) > LARGE_BYTES
    } else {
        value.entries().are_shared()
    }
}

/// Each row's choice, with one copy of each entry that is used.
fn by_reference(
    args: &Arguments,
    choices: &[i32],
    values: &[Value],
    nulls: Option<NullBuffer>,
) -> Result<ArrayRef> {
    let entries: Vec<_> = values.iter().map(Value::entries).collect();
    let (mut used, mut places, mut room) = (Vec::new(), HashMap::new(), args.room);
    let mut positions = vec![0; args.rows];
    for row in (0..args.rows).filter(|&row| nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row))) {
        let choice = choices[row] as usize;
        let pick = (choice, entries[choice].index(row));
        positions[row] = *places.entry(pick).or_insert(used.len() as u32);
        if places.len() > used.len() {
            room = room.after(array_bytes(&entries[choice].array.slice(pick.1, 1)))?;
            used.push(pick);
        }
    }
    let arrays = entries.iter().map(|it| relabel(it.array, args.data_type)).collect::<Result<Vec<_>>>()?;
    let used = interleave(&arrays.iter().map(AsRef::as_ref).collect::<Vec<_>>(), &used)?;
    take_by_reference(&used, &UInt32Array::new(positions.into(), nulls))
}

fn mix<T: Native>(args: &Arguments, masks: &[BooleanBuffer], values: &[Value]) -> Result<Vec<T>> {
    let mut mixed = match values[0].numbers::<T>()?.values {
        &[only] => vec![only; args.rows],
        column => column.to_vec(),
    };
    for (mask, value) in masks.iter().zip(values).skip(1) {
        blend(&mut mixed, mask, value.numbers()?);
    }
    Ok(mixed)
}

/// The position of each row's mask, or zero.
fn choices(args: &Arguments, masks: &[BooleanBuffer]) -> Vec<i32> {
    let mut choices = vec![0; args.rows];
    for (choice, mask) in (0..).zip(masks).skip(1) {
        blend(&mut choices, mask, Numbers::new(&[choice]));
    }
    choices
}
