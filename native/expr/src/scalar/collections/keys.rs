//! Items as *keys* that are quick to compare: numbers by their storage, and all else as bytes.

use std::cmp::Ordering;
use std::hash::Hasher;
use std::ops::Range;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Float32Type, Float64Type};
use arrow_array::{Array, ArrayRef};
use arrow_buffer::NullBuffer;
use arrow_row::{RowConverter, SortField};
use arrow_schema::DataType;
use firesteel_columns::sort_key::normalize_floats;
use firesteel_columns::{SqlOrd, array_bytes, normalize_f32, normalize_f64};
use firesteel_plan::{Field, Result};

use crate::arrays::{Native, malformed, native};
use crate::kernel::{Arguments, Function, Output};
use crate::room::Room;
use crate::scalar::nested::Collections;

/// Numbers are tested this many at a time, without a branch.
const LANES: usize = 32;

/// Calls `$function` for the [`Key`] type of `$items`.
macro_rules! by_key {
    ($items:expr, $function:ident $arguments:tt) => {{
        use arrow_schema::DataType;
        $crate::scalar::compare::by_storage!(
            $items.data_type(),
            $function $arguments,
            $function::<$crate::scalar::collections::keys::Text> $arguments
        )
    }};
}
pub(super) use by_key;

fn needs_encoding(data_type: &DataType) -> bool {
    !data_type.is_primitive() && *data_type != DataType::Binary
}

/// For a kernel that compares the elements or keys of `collection`.
pub fn comparing(
    collection: &Field,
    kernel: impl FnMut(&Arguments) -> Result<Output> + Send + 'static,
) -> Result<Function> {
    let compared = collection.children.first().ok_or_else(|| malformed("an array was expected"))?;
    let function = Function::strict(kernel).costly();
    // References can lead to far more items than the rows use, and all would be encoded.
    Ok(if needs_encoding(&compared.arrow_type()?) { function } else { function.taking_references() })
}

/// Values of any type with an order, as numbers or strings that have the same order.
pub struct Items {
    values: ArrayRef,
    /// The position of the first of `values`.
    first: usize,
    nulls: Option<NullBuffer>,
}

impl Items {
    /// Only the `used` positions of `array` can be read.
    pub fn new(array: &ArrayRef, used: Range<usize>, room: Room) -> Result<Self> {
        let nulls = array.logical_nulls().filter(|nulls| nulls.null_count() > 0);
        if !needs_encoding(array.data_type()) {
            return Ok(Self { values: Arc::clone(array), first: 0, nulls });
        }
        let array = array.slice(used.start, used.len());
        // The encoding pads each string and each element.
        room.after(2 * array_bytes(&array) + used.len() * size_of::<usize>())?;
        let converter = RowConverter::new(vec![SortField::new(array.data_type().clone())])?;
        let encoded = converter.convert_columns(&[normalize_floats(&array)?])?.try_into_binary()?;
        Ok(Self { values: Arc::new(encoded), first: used.start, nulls })
    }

    pub fn of(arrays: &Collections, room: Room) -> Result<Self> {
        Self::new(&arrays.items, arrays.used(), room)
    }

    pub fn data_type(&self) -> &DataType {
        self.values.data_type()
    }

    pub fn keys<'a, K: Key<'a>>(&'a self) -> Result<Keys<'a, K>> {
        Ok(Keys { values: K::values(self)?, nulls: self.nulls.as_ref() })
    }
}

/// The keys of some [`Items`].
pub struct Keys<'a, K: Key<'a>> {
    values: K::Values,
    nulls: Option<&'a NullBuffer>,
}

impl<'a, K: Key<'a>> Keys<'a, K> {
    /// `None` for a NULL.
    #[inline]
    pub fn get(&self, position: usize) -> Option<K> {
        self.nulls.is_none_or(|nulls| nulls.is_valid(position)).then(|| K::at(self.values, position))
    }

    /// The first position in `span` whose key passes the `test`.
    #[inline]
    pub fn find(&self, span: Range<usize>, test: impl Fn(K) -> bool) -> Option<usize> {
        chunks(span)
            .filter(|chunk| self.may_pass(chunk.clone(), &test))
            .find_map(|mut chunk| chunk.find(|&position| self.get(position).is_some_and(&test)))
    }

    /// The first position in `span` whose key no other one `beats`.
    #[inline]
    pub fn best(&self, mut span: Range<usize>, beats: impl Fn(K, K) -> bool) -> Option<usize> {
        let (mut place, mut best) = span.find_map(|position| Some((position, self.get(position)?)))?;
        for chunk in chunks(span) {
            if !self.may_pass(chunk.clone(), |key| beats(key, best)) {
                continue;
            }
            for position in chunk {
                if let Some(key) = self.get(position).filter(|&key| beats(key, best)) {
                    (place, best) = (position, key);
                }
            }
        }
        Some(place)
    }

    #[inline]
    fn may_pass(&self, chunk: Range<usize>, test: impl Fn(K) -> bool) -> bool {
        chunk.len() < LANES || K::may_pass(self.values, chunk.start, test)
    }
}

#[inline]
fn chunks(span: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    let end = span.end;
    span.step_by(LANES).map(move |start| start..end.min(start + LANES))
}

/// A value that is not NULL, which compares as in Spark.
pub trait Key<'a>: Copy {
    type Values: Copy;

    fn values(items: &'a Items) -> Result<Self::Values>;

    fn at(values: Self::Values, position: usize) -> Self;

    /// False only if none of the [`LANES`] values from `start` on passes the `test`.
    fn may_pass(values: Self::Values, start: usize, test: impl Fn(Self) -> bool) -> bool;

    fn equals(self, other: Self) -> bool;

    fn is_less(self, other: Self) -> bool;

    fn order(self, other: Self) -> Ordering;

    /// Equal keys hash alike, except for [`OddFloats`].
    fn hash(self, hasher: &mut impl Hasher);
}

impl<'a, T: Native + SqlOrd> Key<'a> for T {
    type Values = &'a [T];

    fn values(items: &'a Items) -> Result<&'a [T]> {
        native(&items.values)
    }

    #[inline]
    fn at(values: &[T], position: usize) -> T {
        values[position]
    }

    #[inline]
    fn may_pass(values: &[T], start: usize, test: impl Fn(T) -> bool) -> bool {
        values[start..start + LANES].iter().fold(false, |any, &value| any | test(value))
    }

    #[inline]
    fn equals(self, other: T) -> bool {
        self.sql_eq(other)
    }

    #[inline]
    fn is_less(self, other: T) -> bool {
        self.sql_lt(other)
    }

    #[inline]
    fn order(self, other: T) -> Ordering {
        self.sql_cmp(other)
    }

    #[inline]
    fn hash(self, hasher: &mut impl Hasher) {
        hasher.write(bytemuck::bytes_of(&self));
    }
}

/// A string, or the encoding of another value.
#[derive(Clone, Copy)]
pub struct Text<'a>(&'a [u8]);

#[derive(Clone, Copy)]
pub struct Texts<'a> {
    offsets: &'a [i32],
    bytes: &'a [u8],
    first: usize,
}

impl<'a> Key<'a> for Text<'a> {
    type Values = Texts<'a>;

    fn values(items: &'a Items) -> Result<Texts<'a>> {
        let texts = items.values.as_binary_opt::<i32>().ok_or_else(|| malformed("a string was expected"))?;
        Ok(Texts { offsets: texts.value_offsets(), bytes: texts.value_data(), first: items.first })
    }

    #[inline]
    fn at(Texts { offsets, bytes, first }: Texts<'a>, position: usize) -> Self {
        let at = position - first;
        Self(&bytes[offsets[at] as usize..offsets[at + 1] as usize])
    }

    #[inline]
    fn may_pass(_: Texts<'a>, _: usize, _: impl Fn(Self) -> bool) -> bool {
        true
    }

    #[inline]
    fn equals(self, other: Self) -> bool {
        // Most unequal strings differ here, which saves a call.
        self.0.last() == other.0.last() && self.0 == other.0
    }

    #[inline]
    fn is_less(self, other: Self) -> bool {
        self.0 < other.0
    }

    #[inline]
    fn order(self, other: Self) -> Ordering {
        self.0.cmp(other.0)
    }

    #[inline]
    fn hash(self, hasher: &mut impl Hasher) {
        hasher.write(self.0);
    }
}

type SpanTest = Box<dyn Fn(Range<usize>) -> bool>;

/// Finds -0.0, and any NaN but Java's own, at any depth. Whether Spark tells these from 0.0 and NaN in a set,
/// and which it then keeps, depends on the type, on the patch release and on a setting.
pub struct OddFloats(Vec<SpanTest>);

impl OddFloats {
    pub fn of(items: &ArrayRef) -> Self {
        Self(tests_for_odd_floats(items))
    }

    /// It can also be true for the arbitrary value under a NULL.
    #[inline]
    pub fn are_in(&self, span: Range<usize>) -> bool {
        self.0.iter().any(|test| test(span.clone()))
    }
}

fn tests_for_odd_floats(items: &ArrayRef) -> Vec<SpanTest> {
    match items.data_type() {
        DataType::Float32 => {
            let values = items.as_primitive::<Float32Type>().values().clone();
            let is_odd = |value: f32| normalize_f32(value).to_bits() != value.to_bits();
            vec![Box::new(move |span| values[span].iter().fold(false, |any, &value| any | is_odd(value)))]
        }
        DataType::Float64 => {
            let values = items.as_primitive::<Float64Type>().values().clone();
            let is_odd = |value: f64| normalize_f64(value).to_bits() != value.to_bits();
            vec![Box::new(move |span| values[span].iter().fold(false, |any, &value| any | is_odd(value)))]
        }
        DataType::Struct(_) => items.as_struct().columns().iter().flat_map(tests_for_odd_floats).collect(),
        DataType::List(_) => {
            let lists = items.as_list::<i32>();
            let on_elements = |test: SpanTest| -> SpanTest {
                let offsets = lists.offsets().clone();
                Box::new(move |span| test(offsets[span.start] as usize..offsets[span.end] as usize))
            };
            tests_for_odd_floats(lists.values()).into_iter().map(on_elements).collect()
        }
        _ => Vec::new(),
    }
}
