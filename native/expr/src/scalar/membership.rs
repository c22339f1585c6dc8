//! `IN` with a list of constants, which comes as one array.

use std::hash::Hash;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef};
use arrow_buffer::BooleanBuffer;
use arrow_schema::DataType;
use firesteel_columns::literal_array;
use firesteel_plan::{Literal, Result};

use super::compare::comparator;
use super::floats::normalized;
use crate::arrays::{Native, native};
use crate::kernel::{Arguments, Function, Output, Signature};
use crate::loops::test;
use crate::registry::Scalar;
use crate::rows::Row;

type HashSet<T> = hashbrown::HashSet<T, foldhash::fast::RandomState>;
type Search = Box<dyn Fn(&Arguments) -> Result<Output> + Send>;

/// Up to this many constants are quicker to compare with than to look up.
const FEW: usize = 12;

pub const FUNCTIONS: &[Scalar] = &[Scalar::infallible("in_set", in_set)];

fn in_set(call: &Signature) -> Result<Function> {
    let list = literal_array(&Literal { value: call.literal(1).cloned() }, &call.field(1)?.arrow_type()?)?;
    let list = list.as_list_opt::<i32>().ok_or_else(|| call.unsupported())?.value(0);
    let search = match (list.data_type(), list.data_type().primitive_width()) {
        (DataType::Binary, _) => strings(&list),
        (DataType::Struct(_) | DataType::List(_), _) => nested(&list)?,
        (_, Some(1)) => numbers::<i8>(&list)?,
        (_, Some(2)) => numbers::<i16>(&list)?,
        (_, Some(4)) => numbers::<i32>(&list)?,
        (_, Some(8)) => numbers::<i64>(&list)?,
        (_, Some(16)) => numbers::<i128>(&list)?,
        _ => return Err(call.unsupported()),
    };
    let has_null = list.null_count() > 0;
    let function = Function::strict(move |args| {
        let found = search(args)?;
        let unknown = has_null.then(|| !found.array.as_boolean().values());
        found.nulling(unknown)
    });
    Ok(if list.len() > FEW || !list.data_type().is_primitive() { function.costly() } else { function })
}

/// Floats are compared by their normalized bits.
fn numbers<T: Native + Eq + Hash>(list: &ArrayRef) -> Result<Search> {
    let constants = normalized(list)?;
    let constants = native::<T>(&constants)?.iter().enumerate();
    let constants: HashSet<T> =
        constants.filter(|&(at, _)| list.is_valid(at)).map(|(_, &value)| value).collect();
    Ok(Box::new(move |args| {
        let values = normalized(&args.values[0].array)?;
        let values = native::<T>(&values)?;
        if constants.len() > FEW {
            return args.test_each_row(|row| Row::Value(constants.contains(&values[row])));
        }
        let or_equal = |found, &constant| &found | &test(values, move |value| value == constant);
        Ok(constants.iter().fold(BooleanBuffer::new_unset(args.rows), or_equal).into())
    }))
}

fn strings(list: &ArrayRef) -> Search {
    let constants: HashSet<Box<[u8]>> = list.as_binary::<i32>().iter().flatten().map(Box::from).collect();
    // Most misses need no hash, because no constant has their length.
    let lengths = constants.iter().fold(0_u64, |lengths, constant| lengths | 1 << (constant.len() % 64));
    Box::new(move |args| {
        let values = args.values[0].strings()?;
        args.test_each_row(|row| {
            let value = values.get(row);
            Row::Value(lengths >> (value.len() % 64) & 1 != 0 && constants.contains(value))
        })
    })
}

/// Structs and arrays are searched in Spark's order, in which a NULL inside them equals itself.
fn nested(list: &ArrayRef) -> Result<Search> {
    let mut sorted: Vec<_> = (0..list.len()).filter(|&at| list.is_valid(at)).collect();
    let order = comparator(list, list)?;
    sorted.sort_unstable_by(|&one, &other| order(one, other));
    let list = ArrayRef::clone(list);
    Ok(Box::new(move |args| {
        let order = comparator(&list, &args.values[0].array)?;
        args.test_each_row(|row| Row::Value(sorted.binary_search_by(|&at| order(at, row)).is_ok()))
    }))
}
