//! Comparisons, in the order of [`SqlOrd`].

use std::cmp::Ordering;

use arrow_array::Array;
use arrow_array::cast::AsArray;
use arrow_buffer::BooleanBuffer;
use arrow_schema::DataType;
use firesteel_columns::SqlOrd;
use firesteel_plan::{Result, TypeKind};

use crate::arrays::{Native, native};
use crate::kernel::{Arguments, Function, Signature};
use crate::loops::test2;
use crate::registry::Scalar;
use crate::rows::Row;
use crate::value::{Value, in_one_width};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Relation {
    Equal,
    Less,
}

/// The order is total, so two relations give all others.
pub const FUNCTIONS: &[Scalar] = &[
    Scalar::infallible("equal", |call| comparison(call, |args, a, b| compare(args, Relation::Equal, a, b))),
    Scalar::infallible("less", |call| comparison(call, |args, a, b| compare(args, Relation::Less, a, b))),
    Scalar::infallible("greater", |call| comparison(call, |args, a, b| compare(args, Relation::Less, b, a))),
    Scalar::infallible("less_or_equal", |call| comparison(call, |args, a, b| is_not_less(args, b, a))),
    Scalar::infallible("greater_or_equal", |call| comparison(call, is_not_less)),
    Scalar::infallible("equal_null_safe", |_| {
        Ok(Function::with_nulls(|args| Ok(null_safe(args)?.into())).taking_narrow())
    }),
];

type Test = fn(&Arguments, &Value, &Value) -> Result<BooleanBuffer>;

fn comparison(call: &Signature, holds: Test) -> Result<Function> {
    let function = Function::strict(move |args| Ok(holds(args, &args.values[0], &args.values[1])?.into()));
    let is_text = matches!(call.field(0)?.kind(), TypeKind::String | TypeKind::Binary);
    Ok(if is_text { function.costly().taking_long_strings() } else { function.taking_narrow() })
}

fn is_not_less(args: &Arguments, left: &Value, right: &Value) -> Result<BooleanBuffer> {
    Ok(!&compare(args, Relation::Less, left, right)?)
}

fn null_safe(args: &Arguments) -> Result<BooleanBuffer> {
    let (left, right) = (&args.values[0], &args.values[1]);
    let (has_left, has_right) = (left.valid_rows(args.rows), right.valid_rows(args.rows));
    let equal = &compare(args, Relation::Equal, left, right)? & &(&has_left & &has_right);
    Ok(&equal | &!&(&has_left | &has_right))
}

/// Calls `$function` for the storage of `$data_type`, or else gives `$other`.
macro_rules! by_storage {
    ($data_type:expr, $function:ident $arguments:tt, $other:expr) => {
        match ($data_type, $data_type.primitive_width()) {
            (DataType::Float32, _) => $function::<f32> $arguments,
            (DataType::Float64, _) => $function::<f64> $arguments,
            (_, Some(1)) => $function::<i8> $arguments,
            (_, Some(2)) => $function::<i16> $arguments,
            (_, Some(4)) => $function::<i32> $arguments,
            (_, Some(8)) => $function::<i64> $arguments,
            (_, Some(16)) => $function::<i128> $arguments,
            _ => $other,
        }
    };
}
pub(super) use by_storage;

/// One bit for each row of `args`, which is arbitrary where a side is NULL or the row is unwanted.
pub fn compare(args: &Arguments, relation: Relation, left: &Value, right: &Value) -> Result<BooleanBuffer> {
    let sides = in_one_width(&[left, right]);
    let (left, right) = (&sides[0], &sides[1]);
    let data_type = left.array.data_type();
    let holds = by_storage!(data_type, numbers(relation, left, right), others(args, relation, left, right))?;
    Ok(match holds.len() {
        length if length == args.rows => holds,
        _ if holds.value(0) => BooleanBuffer::new_set(args.rows),
        _ => BooleanBuffer::new_unset(args.rows),
    })
}

fn numbers<T: Native + SqlOrd>(relation: Relation, left: &Value, right: &Value) -> Result<BooleanBuffer> {
    let (left, right) = (left.numbers::<T>()?, right.numbers::<T>()?);
    Ok(match relation {
        Relation::Equal => test2(left, right, T::sql_eq),
        Relation::Less => test2(left, right, T::sql_lt),
    })
}

fn others(args: &Arguments, relation: Relation, left: &Value, right: &Value) -> Result<BooleanBuffer> {
    let output = match (left.entries().array.data_type(), relation) {
        (DataType::Boolean, _) => {
            let (left, right) = (left.rows_that_are(false, args.rows), right.rows_that_are(true, args.rows));
            return Ok(if relation == Relation::Equal { &left ^ &right } else { &left & &right });
        }
        (DataType::Binary, Relation::Equal) => {
            let (left, right) = (left.strings()?, right.strings()?);
            args.test_each_row(|row| Row::Value(left.get(row) == right.get(row)))?
        }
        (DataType::Binary, Relation::Less) => {
            let (left, right) = (left.strings()?, right.strings()?);
            args.test_each_row(|row| Row::Value(left.get(row) < right.get(row)))?
        }
        _ => {
            let order = comparator(&left.array, &right.array)?;
            let wanted = if relation == Relation::Equal { Ordering::Equal } else { Ordering::Less };
            args.test_each_row(|row| Row::Value(order(left.index(row), right.index(row)) == wanted))?
        }
    };
    Ok(output.array.as_boolean().values().clone())
}

/// Orders a position in one array against a position in another.
pub type Comparator<'a> = Box<dyn Fn(usize, usize) -> Ordering + 'a>;

/// For two arrays of any one type but a map. NULL comes first, and equals itself.
///
/// Arrow's `make_comparator` tells -0.0 from 0.0 and one NaN from another, at any depth, so it would
/// need a normalized copy of each side.
pub fn comparator<'a>(left: &'a dyn Array, right: &'a dyn Array) -> Result<Comparator<'a>> {
    let values =
        by_storage!(left.data_type(), number_comparator(left, right), other_comparator(left, right))?;
    if left.null_count() + right.null_count() == 0 {
        return Ok(values);
    }
    Ok(Box::new(move |a, b| match (left.is_valid(a), right.is_valid(b)) {
        (true, true) => values(a, b),
        (has_left, has_right) => has_left.cmp(&has_right),
    }))
}

fn number_comparator<'a, T: Native + SqlOrd>(
    left: &'a dyn Array,
    right: &'a dyn Array,
) -> Result<Comparator<'a>> {
    let (left, right) = (native::<T>(left)?, native::<T>(right)?);
    Ok(Box::new(move |a, b| left[a].sql_cmp(right[b])))
}

fn other_comparator<'a>(left: &'a dyn Array, right: &'a dyn Array) -> Result<Comparator<'a>> {
    Ok(match left.data_type() {
        DataType::Null => Box::new(|_, _| Ordering::Equal),
        DataType::Boolean => {
            let (left, right) = (left.as_boolean(), right.as_boolean());
            Box::new(move |a, b| left.value(a).cmp(&right.value(b)))
        }
        DataType::Binary => {
            let (left, right) = (left.as_binary::<i32>(), right.as_binary::<i32>());
            Box::new(move |a, b| left.value(a).cmp(right.value(b)))
        }
        DataType::Struct(_) => {
            let fields = left.as_struct().columns().iter().zip(right.as_struct().columns());
            let fields = fields.map(|(left, right)| comparator(left, right)).collect::<Result<Vec<_>>>()?;
            Box::new(move |a, b| first_difference(fields.iter().map(|field| field(a, b))))
        }
        DataType::List(_) => {
            let (left, right) = (left.as_list::<i32>(), right.as_list::<i32>());
            let elements = comparator(left.values(), right.values())?;
            let span = |offsets: &[i32], row: usize| offsets[row] as usize..offsets[row + 1] as usize;
            Box::new(move |a, b| {
                let (a, b) = (span(left.value_offsets(), a), span(right.value_offsets(), b));
                let lengths = a.len().cmp(&b.len());
                first_difference(a.zip(b).map(|(a, b)| elements(a, b))).then(lengths)
            })
        }
        other => return Err(crate::arrays::malformed(format_args!("{other} has no order"))),
    })
}

fn first_difference(mut orders: impl Iterator<Item = Ordering>) -> Ordering {
    orders.find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
}
