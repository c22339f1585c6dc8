//! `hash` and `xxhash64`.

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef};
use arrow_schema::DataType;
use firesteel_columns::{murmur3, normalize_f32, normalize_f64};
use firesteel_plan::Result;
use twox_hash::XxHash64;

use crate::arrays::{Native, malformed, native};
use crate::kernel::{Function, Signature};
use crate::registry::Scalar;

pub const FUNCTIONS: &[Scalar] = &[
    Scalar::infallible("murmur3", |call| {
        hash(call, |seed| seed as u32, |column, hashes| murmur3::hash_column(column, hashes))
    }),
    Scalar::infallible("xxhash64", |call| {
        hash(call, |seed| seed as u64, |column, hashes| xxhash(column, 0, hashes))
    }),
];

/// Folds each argument into the rows' hashes. The last argument is the seed.
fn hash<T: Native>(
    call: &Signature,
    from_seed: fn(i64) -> T,
    fold: fn(&ArrayRef, &mut [T]) -> Result<()>,
) -> Result<Function> {
    let count = call.arguments.len().saturating_sub(1);
    let seed = from_seed(call.required_integer(count)?);
    Ok(Function::with_nulls(move |args| {
        args.check_room_for_scalars()?;
        let mut hashes = vec![seed; args.rows];
        for value in &args.values[..count] {
            fold(&value.clone().into_column(args.rows)?, &mut hashes)?;
        }
        args.output(hashes)
    }))
}

/// Folds the rows from `start` on into their running hashes. A NULL leaves a hash as it is.
pub fn xxhash(array: &dyn Array, start: usize, hashes: &mut [u64]) -> Result<()> {
    let int = |value: i32, seed| XxHash64::oneshot(seed, &value.to_le_bytes());
    let long = |value: i64, seed| XxHash64::oneshot(seed, &value.to_le_bytes());
    let mut rows = Rows { array, start, hashes };
    match (array.data_type(), array.data_type().primitive_width()) {
        (DataType::Null, _) => Ok(()),
        (DataType::Boolean, _) => rows.fold(|row, seed| Ok(int(array.as_boolean().value(row).into(), seed))),
        (DataType::Float32, _) => rows.numbers(|x: f32, seed| int(normalize_f32(x).to_bits() as i32, seed)),
        (DataType::Float64, _) => rows.numbers(|x: f64, seed| long(normalize_f64(x).to_bits() as i64, seed)),
        (_, Some(1)) => rows.numbers(|value: i8, seed| int(value.into(), seed)),
        (_, Some(2)) => rows.numbers(|value: i16, seed| int(value.into(), seed)),
        (_, Some(4)) => rows.numbers(int),
        (_, Some(8)) => rows.numbers(long),
        // A wide decimal is hashed as its shortest big-endian two's complement.
        (_, Some(16)) => rows.numbers(|value: i128, seed| {
            let sign_bits = (value ^ value >> 127).leading_zeros() as usize;
            XxHash64::oneshot(seed, &value.to_be_bytes()[(sign_bits - 1) / 8..])
        }),
        (DataType::Binary, _) => {
            let strings = array.as_binary::<i32>();
            rows.fold(|row, seed| Ok(XxHash64::oneshot(seed, strings.value(row))))
        }
        (DataType::Struct(_), _) => {
            let fields: Vec<_> = array.as_struct().columns().iter().map(AsRef::as_ref).collect();
            rows.items(&fields, |row| row..row + 1)
        }
        (DataType::List(_), _) => {
            let (lists, offsets) = (array.as_list::<i32>(), array.as_list::<i32>().value_offsets());
            rows.items(&[lists.values()], |row| offsets[row] as usize..offsets[row + 1] as usize)
        }
        (DataType::Map(..), _) => {
            let (maps, offsets) = (array.as_map(), array.as_map().value_offsets());
            rows.items(&[maps.keys(), maps.values()], |row| offsets[row] as usize..offsets[row + 1] as usize)
        }
        (other, _) => Err(malformed(format_args!("{other} has no hash"))),
    }
}

struct Rows<'a> {
    array: &'a dyn Array,
    start: usize,
    hashes: &'a mut [u64],
}

impl Rows<'_> {
    fn fold(&mut self, hash_row: impl Fn(usize, u64) -> Result<u64>) -> Result<()> {
        let nulls = self.array.nulls();
        for (row, hash) in (self.start..).zip(self.hashes.iter_mut()) {
            if nulls.is_none_or(|nulls| nulls.is_valid(row)) {
                *hash = hash_row(row, *hash)?;
            }
        }
        Ok(())
    }

    fn numbers<T: Native>(&mut self, hash: impl Fn(T, u64) -> u64) -> Result<()> {
        let values = native::<T>(self.array)?;
        self.fold(|row, seed| Ok(hash(values[row], seed)))
    }

    fn items(&mut self, parts: &[&dyn Array], span: impl Fn(usize) -> std::ops::Range<usize>) -> Result<()> {
        self.fold(|row, seed| {
            let mut hash = [seed];
            for item in span(row) {
                parts.iter().try_for_each(|part| xxhash(*part, item, &mut hash))?;
            }
            Ok(hash[0])
        })
    }
}
