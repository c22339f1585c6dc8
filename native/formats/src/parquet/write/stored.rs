//! Gives an array the shape and the physical types of its node in the file's schema.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Decimal128Type, Int64Type};
use arrow_array::{
    Array, ArrayRef, BooleanArray, Decimal128Array, FixedSizeBinaryArray, Float32Array, Float64Array,
    Int32Array, Int64Array, ListArray, StructArray, make_array,
};
use arrow_buffer::{ArrowNativeType, BooleanBufferBuilder, NullBuffer, OffsetBuffer, ScalarBuffer};
use arrow_schema::{DataType, Field as ArrowField, TimeUnit as ArrowUnit};
use firesteel_columns::{Batch, flatten, raw_values};
use firesteel_expr::SparkResults;
use firesteel_plan::{Error, FailureKind, Field, Result, TypeKind, WriteParquet, WriteRebase};
use firesteel_runtime::host::Evaluator;
use parquet::basic::{LogicalType, Repetition, TimeUnit, Type as Physical};
use parquet::schema::types::Type;

pub const INT96_BYTES: usize = 12;
const MICROS_PER_DAY: i64 = 86_400_000_000;
const JULIAN_DAY_OF_EPOCH: i64 = 2_440_588;

pub struct Storer<'a> {
    pub plan: &'a WriteParquet,
    pub spark: &'a Arc<dyn Evaluator>,
}

/// The field for an array that [`Storer::store`] has made for `node`.
pub fn field_of(node: &Type, stored: &ArrayRef) -> ArrowField {
    ArrowField::new(node.name(), stored.data_type().clone(), is_optional(node))
}

fn is_optional(node: &Type) -> bool {
    node.get_basic_info().repetition() == Repetition::OPTIONAL
}

fn mismatch(node: &Type) -> Error {
    FailureKind::Internal.because(format!("the values of `{}` do not fit the file's schema", node.name()))
}

impl Storer<'_> {
    /// `hidden` is NULL where something above is. Those slots may hold anything, and are not written.
    pub fn store(&self, array: &ArrayRef, node: &Type, hidden: Option<&NullBuffer>) -> Result<ArrayRef> {
        let array = flatten(array)?;
        let absent = NullBuffer::union(array.logical_nulls().as_ref(), hidden);
        let count = |nulls: Option<&NullBuffer>| nulls.map_or(0, NullBuffer::null_count);
        if !is_optional(node) && count(absent.as_ref()) > count(hidden) {
            let cause = format!("`{}` holds a NULL, and its schema says that it cannot", node.name());
            return Err(FailureKind::BadData.because(cause));
        }
        let nulls = absent.clone().filter(|_| is_optional(node));
        let absent = absent.as_ref();
        match array.data_type() {
            _ if node.is_primitive() => self.primitive(&array, node, absent, nulls),
            DataType::Struct(_) => self.group(array.as_struct().columns(), node, absent, nulls),
            DataType::List(_) => {
                let list = array.as_list::<i32>();
                self.list(list.offsets(), list.values(), node, absent, nulls)
            }
            DataType::Map(..) => {
                let entries: ArrayRef = Arc::new(array.as_map().entries().clone());
                self.list(array.as_map().offsets(), &entries, node, absent, nulls)
            }
            _ => Err(mismatch(node)),
        }
    }

    fn group(
        &self,
        members: &[ArrayRef],
        node: &Type,
        absent: Option<&NullBuffer>,
        nulls: Option<NullBuffer>,
    ) -> Result<ArrayRef> {
        let nodes = node.get_fields();
        let members = members.iter().zip(nodes).map(|(member, node)| self.store(member, node, absent));
        let members = members.collect::<Result<Vec<_>>>()?;
        let fields = nodes.iter().zip(&members).map(|(node, member)| field_of(node, member)).collect();
        Ok(Arc::new(StructArray::try_new(fields, members, nulls)?))
    }

    /// A map is a list of its entries, which has the same levels.
    fn list(
        &self,
        offsets: &OffsetBuffer<i32>,
        items: &ArrayRef,
        node: &Type,
        absent: Option<&NullBuffer>,
        nulls: Option<NullBuffer>,
    ) -> Result<ArrayRef> {
        let (first, last) = (offsets[0] as usize, offsets[offsets.len() - 1] as usize);
        let items = items.slice(first, last - first);
        let hidden = absent.and_then(|absent| hidden_items(offsets, absent));
        let repeated = node.get_fields().first().filter(|it| it.is_group()).ok_or_else(|| mismatch(node))?;
        let (item, items) = match repeated.get_fields() {
            [element] => (element, self.store(&items, element, hidden.as_ref())?),
            _ => (repeated, self.store(&items, repeated, hidden.as_ref())?),
        };
        let offsets = OffsetBuffer::from_lengths(offsets.lengths());
        Ok(Arc::new(ListArray::try_new(Arc::new(field_of(item, &items)), offsets, items, nulls)?))
    }

    fn primitive(
        &self,
        array: &ArrayRef,
        node: &Type,
        absent: Option<&NullBuffer>,
        nulls: Option<NullBuffer>,
    ) -> Result<ArrayRef> {
        let WriteParquet { dates, timestamps, int96_timestamps, .. } = self.plan;
        let longs = || raw_values::<i64>(array);
        let as_ints = |values: &mut dyn Iterator<Item = i32>| -> ArrayRef {
            Arc::new(Int32Array::new(values.collect(), nulls.clone()))
        };
        let as_longs = |values| -> ArrayRef { Arc::new(Int64Array::new(values, nulls.clone())) };
        let in_thousands = |values: &[i64]| as_longs(values.iter().map(|it| it.div_euclid(1000)).collect());
        let unit = match node.get_basic_info().logical_type_ref() {
            Some(LogicalType::Timestamp(time)) => Some(&time.unit),
            Some(LogicalType::Time(time)) => Some(&time.unit),
            _ => None,
        };
        Ok(match (array.data_type(), node.get_physical_type()) {
            (DataType::Null, Physical::BOOLEAN) => Arc::new(BooleanArray::new_null(array.len())),
            (DataType::Null, Physical::INT32) => Arc::new(Int32Array::new_null(array.len())),
            (DataType::Int8, Physical::INT32) => {
                as_ints(&mut raw_values::<i8>(array).iter().map(|&it| it.into()))
            }
            (DataType::Int16, Physical::INT32) => {
                as_ints(&mut raw_values::<i16>(array).iter().map(|&it| it.into()))
            }
            (DataType::Decimal64(..), Physical::INT32) => as_ints(&mut longs().iter().map(|&it| it as i32)),
            (DataType::Date32, Physical::INT32) if dates.is_some() => {
                let days = raw_values::<i32>(array).iter().map(|&day| i64::from(day)).collect();
                as_ints(&mut self.rebase(days, dates, absent)?.iter().map(|&day| day as i32))
            }
            (DataType::Int32 | DataType::Date32 | DataType::Interval(_), Physical::INT32) => {
                Arc::new(Int32Array::new(raw_values(array), nulls))
            }
            (DataType::Timestamp(_, Some(_)), Physical::INT96) => {
                let bytes: Vec<_> =
                    self.rebase(longs(), int96_timestamps, absent)?.iter().map(int96).collect();
                Arc::new(FixedSizeBinaryArray::try_new(
                    INT96_BYTES as i32,
                    bytes.into_flattened().into(),
                    nulls,
                )?)
            }
            (DataType::Timestamp(_, Some(_)), Physical::INT64) => {
                let micros = self.rebase(longs(), timestamps, absent)?;
                match unit {
                    Some(TimeUnit::MILLIS) => in_thousands(&micros),
                    Some(TimeUnit::MICROS) => as_longs(micros),
                    _ => return Err(mismatch(node)),
                }
            }
            (DataType::Timestamp(..), Physical::INT64) if unit == Some(&TimeUnit::MICROS) => {
                as_longs(longs())
            }
            (DataType::Time64(ArrowUnit::Nanosecond), Physical::INT64) => match unit {
                Some(TimeUnit::MICROS) => in_thousands(&longs()),
                Some(TimeUnit::NANOS) => as_longs(longs()),
                _ => return Err(mismatch(node)),
            },
            (DataType::Int64 | DataType::Decimal64(..) | DataType::Duration(_), Physical::INT64) => {
                as_longs(longs())
            }
            (DataType::Decimal128(..), Physical::FIXED_LEN_BYTE_ARRAY) => {
                let values = array.as_primitive::<Decimal128Type>().values().clone();
                Arc::new(Decimal128Array::new(values, nulls).with_data_type(array.data_type().clone()))
            }
            (DataType::Float32, Physical::FLOAT) => {
                Arc::new(Float32Array::new(with_one_nan(raw_values(array), f32::is_nan, f32::NAN), nulls))
            }
            (DataType::Float64, Physical::DOUBLE) => {
                Arc::new(Float64Array::new(with_one_nan(raw_values(array), f64::is_nan, f64::NAN), nulls))
            }
            (DataType::Boolean, Physical::BOOLEAN) | (DataType::Binary, Physical::BYTE_ARRAY) => {
                with_nulls(array, nulls)?
            }
            _ => return Err(mismatch(node)),
        })
    }

    /// Spark converts the ancient values that are written, or raises its error for them.
    fn rebase(
        &self,
        values: ScalarBuffer<i64>,
        rebase: &Option<WriteRebase>,
        absent: Option<&NullBuffer>,
    ) -> Result<ScalarBuffer<i64>> {
        let Some(rebase) = rebase else { return Ok(values) };
        let is_ancient =
            |&row: &usize| values[row] < rebase.first_modern && absent.is_none_or(|it| it.is_valid(row));
        let rows: Vec<_> = (0..values.len()).filter(is_ancient).collect();
        if rows.is_empty() {
            return Ok(values);
        }
        let ancient = Arc::new(Int64Array::from_iter_values(rows.iter().map(|&row| values[row])));
        let arguments = Batch { columns: vec![ancient], rows: rows.len() };
        let mut results = SparkResults::start(self.spark, rebase.host_id, &arguments)?;
        let long = [Field { kind: TypeKind::Long.into(), ..Default::default() }];
        let (mut rebased, mut rows) = (values.to_vec(), rows.into_iter());
        while let Some(batch) = results.next(&long, usize::MAX)? {
            for (&value, row) in batch.columns[0].as_primitive::<Int64Type>().values().iter().zip(&mut rows) {
                rebased[row] = value;
            }
        }
        Ok(rebased.into())
    }
}

/// Java writes every NaN with the same bits. Other readers show the sign of one, and sort by it.
fn with_one_nan<T: ArrowNativeType>(
    values: ScalarBuffer<T>,
    is_nan: impl Fn(T) -> bool,
    nan: T,
) -> ScalarBuffer<T> {
    if !values.iter().fold(false, |has_nan, &value| has_nan | is_nan(value)) {
        return values;
    }
    values.iter().map(|&value| if is_nan(value) { nan } else { value }).collect()
}

fn with_nulls(array: &ArrayRef, nulls: Option<NullBuffer>) -> Result<ArrayRef> {
    if array.null_count() == nulls.as_ref().map_or(0, NullBuffer::null_count) {
        return Ok(Arc::clone(array));
    }
    Ok(make_array(array.to_data().into_builder().nulls(nulls).build()?))
}

/// The items of `absent` lists, if they have any.
fn hidden_items(offsets: &OffsetBuffer<i32>, absent: &NullBuffer) -> Option<NullBuffer> {
    let lists = || offsets.lengths().zip(absent.iter());
    lists().any(|(length, is_present)| length > 0 && !is_present).then(|| {
        let mut shown = BooleanBufferBuilder::new(0);
        lists().for_each(|(length, is_present)| shown.append_n(length, is_present));
        NullBuffer::new(shown.finish())
    })
}

/// The nanoseconds within the day, and the Julian day. Before that era both are negative, as in Spark.
fn int96(micros: &i64) -> [u8; INT96_BYTES] {
    let julian = micros.wrapping_add(JULIAN_DAY_OF_EPOCH * MICROS_PER_DAY);
    let mut bytes = [0; INT96_BYTES];
    bytes[..8].copy_from_slice(&(julian % MICROS_PER_DAY * 1000).to_le_bytes());
    bytes[8..].copy_from_slice(&((julian / MICROS_PER_DAY) as i32).to_le_bytes());
    bytes
}
