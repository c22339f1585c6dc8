//! Exact percentiles. A group's values are sorted and counted from time to time, so its state grows only
//! with the distinct ones.

use std::cell::OnceCell;
use std::ops::Range;
use std::sync::Arc;

use arrow_array::{Array, ArrayRef};
use arrow_buffer::{ArrowNativeType, BooleanBuffer, ScalarBuffer};
use arrow_schema::DataType;
use firesteel_columns::unsafe_row::inline_width;
use firesteel_columns::{Batch, decimal_from_be_bytes, raw_values};
use firesteel_plan::{AggregateKind, FailureKind, Result};
use firesteel_runtime::host::Evaluator;

use super::bag::{Bag, ByGroup};
use super::quantiles::{double_of_key, for_each_buffer, fractions, key_of_double};
use super::serialized::{self, COUNT_BYTES, Cell};
use super::{Accumulator, Groups, Signature, integers, without_nulls};
use crate::fallback::SparkResults;
use crate::kernel::{self, Arguments, Function, Output};
use crate::registry::Aggregate;
use crate::rows::Row;
use crate::scalar::digits;

/// Fewer values than this are not worth counting before they are asked for.
const MIN_PENDING: usize = 1 << 15;

pub const FUNCTIONS: &[Aggregate] = &[Aggregate::fallible(AggregateKind::Percentile, |signature| {
    match signature.element()?.arrow_type()? {
        wide @ DataType::Decimal128(..) => Ok(Percentile::<i128>::boxed(signature, wide)),
        other => Ok(Percentile::<i64>::boxed(signature, other)),
    }
})];

/// An integer that stands for a value and has its order.
trait Key: ArrowNativeType + Ord {
    fn of_all(values: &ArrayRef) -> Result<ScalarBuffer<Self>>;

    fn of_cell(cell: Cell, data_type: &DataType) -> Self;

    fn write(self, count: i64, data_type: &DataType, out: &mut Vec<u8>);

    fn to_double(self, data_type: &DataType) -> f64;
}

impl Key for i64 {
    fn of_all(values: &ArrayRef) -> Result<ScalarBuffer<Self>> {
        Ok(match values.data_type() {
            DataType::Float32 => {
                raw_values::<f32>(values).iter().map(|&value| key_of_double(value.into())).collect()
            }
            DataType::Float64 => {
                raw_values::<f64>(values).iter().map(|&value| key_of_double(value)).collect()
            }
            _ => integers(values)?,
        })
    }

    #[inline]
    fn of_cell(cell: Cell, data_type: &DataType) -> Self {
        let Cell::Inline(word) = cell else { return 0 };
        match data_type {
            DataType::Float32 => key_of_double(f32::from_bits(word as u32).into()),
            DataType::Float64 => key_of_double(f64::from_bits(word)),
            DataType::Int8 => (word as i8).into(),
            DataType::Int16 => (word as i16).into(),
            DataType::Int32 | DataType::Interval(_) => (word as i32).into(),
            _ => word as i64,
        }
    }

    #[inline]
    fn write(self, count: i64, data_type: &DataType, out: &mut Vec<u8>) {
        let word = match data_type {
            DataType::Float32 => (double_of_key(self) as f32).to_bits().into(),
            DataType::Float64 => double_of_key(self).to_bits(),
            _ => self as u64,
        };
        serialized::write_count(Cell::Inline(word), count, out);
    }

    fn to_double(self, data_type: &DataType) -> f64 {
        match data_type {
            DataType::Float32 | DataType::Float64 => double_of_key(self),
            DataType::Decimal64(..) => i128::from(self).to_double(data_type),
            _ => self as f64,
        }
    }
}

impl Key for i128 {
    fn of_all(values: &ArrayRef) -> Result<ScalarBuffer<Self>> {
        Ok(raw_values(values))
    }

    fn of_cell(cell: Cell, _: &DataType) -> Self {
        let Cell::Bytes(bytes) = cell else { return 0 };
        decimal_from_be_bytes(bytes).unwrap_or_default()
    }

    fn write(self, count: i64, _: &DataType, out: &mut Vec<u8>) {
        serialized::write_count(Cell::Bytes(&self.to_be_bytes()), count, out);
    }

    fn to_double(self, data_type: &DataType) -> f64 {
        let (&DataType::Decimal64(_, scale) | &DataType::Decimal128(_, scale)) = data_type else {
            return self as f64;
        };
        digits::to_double(self, scale.into()).unwrap_or(f64::NAN)
    }
}

struct Percentile<K> {
    data_type: DataType,
    /// Raises Spark's error for a negative frequency.
    spark: Arc<dyn Evaluator>,
    error_host_id: u32,
    /// Distinct and ascending.
    settled: ByGroup<(K, i64)>,
    /// What came later, without counts and with them.
    singles: Bag<K>,
    counted: Bag<(K, i64)>,
    /// All three together, once they are read.
    total: OnceCell<ByGroup<(K, i64)>>,
}

impl<K: Key> Percentile<K> {
    fn boxed(signature: &Signature, data_type: DataType) -> Box<dyn Accumulator> {
        Box::new(Self {
            data_type,
            spark: Arc::clone(signature.spark),
            error_host_id: signature.call.error_host_id,
            settled: ByGroup::default(),
            singles: Bag::default(),
            counted: Bag::default(),
            total: OnceCell::new(),
        })
    }

    fn open(&mut self, groups: &Groups) {
        // Waiting for twice what is settled keeps the cost of merging with it linear.
        let is_due =
            self.singles.len() + self.counted.len() >= MIN_PENDING.max(2 * self.settled.len() + groups.count);
        if let Some(total) = self.total.take().or_else(|| is_due.then(|| self.count_all())) {
            (self.settled, self.singles, self.counted) = (total, Bag::default(), Bag::default());
        }
        self.singles.open(groups);
        self.counted.open(groups);
    }

    fn count_all(&self) -> ByGroup<(K, i64)> {
        let (singles, counted) = (self.singles.by_group(), self.counted.by_group());
        let (mut total, mut keys, mut entries) = (ByGroup::default(), Vec::new(), Vec::new());
        for group in 0..self.singles.group_count() {
            singles.of(group).clone_into(&mut keys);
            keys.sort_unstable();
            self.settled.of(group).clone_into(&mut entries);
            entries.extend_from_slice(counted.of(group));
            entries.extend(keys.chunk_by(K::eq).map(|run| (run[0], run.len() as i64)));
            // The stable sort merges the runs that it finds.
            entries.sort_by_key(|&(key, _)| key);
            let sum =
                |run: &[(K, i64)]| (run[0].0, run.iter().fold(0_i64, |sum, entry| sum.wrapping_add(entry.1)));
            total.push_group(entries.chunk_by(|left, right| left.0 == right.0).map(sum));
        }
        total
    }

    fn counts_of(&self, group: usize) -> &[(K, i64)] {
        self.total.get_or_init(|| self.count_all()).of(group)
    }
}

impl<K: Key> Accumulator for Percentile<K> {
    fn update(
        &mut self,
        groups: &Groups,
        arguments: &[ArrayRef],
        selected: Option<&BooleanBuffer>,
    ) -> Result<()> {
        self.open(groups);
        let (keys, selected) = (K::of_all(&arguments[0])?, without_nulls(arguments, selected));
        let Some(frequencies) = arguments.get(1) else {
            groups.for_each(selected.as_ref(), |group, row| self.singles.push(group, keys[row]));
            return Ok(());
        };
        let (counts, mut negative) = (integers(frequencies)?, None);
        groups.for_each(selected.as_ref(), |group, row| match counts[row] {
            ..0 => negative = negative.or(Some(row)),
            0 => {}
            count => self.counted.push(group, (keys[row], count)),
        });
        let Some(row) = negative else { return Ok(()) };
        let frequency = Batch { columns: vec![frequencies.slice(row, 1)], rows: 1 };
        SparkResults::start(&self.spark, self.error_host_id, &frequency)?.next(&[], usize::MAX)?;
        Err(FailureKind::Internal.because("Spark raised no error for a negative frequency"))
    }

    fn merge(&mut self, groups: &Groups, buffers: &[ArrayRef]) -> Result<()> {
        self.open(groups);
        let width = inline_width(&self.data_type);
        serialized::read_each(groups, &buffers[0], |group, buffer| {
            serialized::read_counts(buffer, width, |cell, count| {
                self.counted.push(group, (K::of_cell(cell, &self.data_type), count));
            })
        })
    }

    fn buffers(&self, groups: Range<usize>) -> Result<Vec<ArrayRef>> {
        serialized::write_each(groups, |group, out| {
            self.counts_of(group).iter().for_each(|&(key, count)| key.write(count, &self.data_type, out));
            serialized::end_counts(out);
        })
    }

    fn group_bytes(&self, group: usize) -> Option<usize> {
        Some(self.counts_of(group).len() * (COUNT_BYTES + size_of::<K>()))
    }

    fn bytes(&self) -> usize {
        let total = self.settled.bytes() + (self.singles.len() + self.counted.len()) * size_of::<(K, i64)>();
        self.settled.bytes() + self.singles.bytes() + self.counted.bytes() + total
    }

    fn clear(&mut self) {
        (self.settled, self.singles, self.counted, self.total) = Default::default();
    }
}

/// What a fraction gives if it falls between two values. The numbers are those of the Scala entry.
#[derive(Clone, Copy)]
enum Method {
    /// 0: each of them, times its weight.
    WeightedSum,
    /// 1: the first, and a share of the distance to the second.
    StepFromLower,
    /// 2: the first.
    Lower,
    /// 3: the first value whose cumulative share reaches the fraction.
    Discrete,
}

/// After the buffer come an array of the percentages, a value of the input's type, whether the order
/// descends, and the [`Method`].
pub fn final_value(call: &kernel::Signature) -> Result<Function> {
    let methods = [Method::WeightedSum, Method::StepFromLower, Method::Lower, Method::Discrete];
    let method = *methods.get(call.required_integer(4)? as usize).ok_or_else(|| call.unsupported())?;
    let data_type = call.field(2)?.arrow_type()?;
    let query = Query { fractions: fractions(call, 1)?, is_descending: call.is_true(3), method, data_type };
    Ok(Function::with_nulls(move |args| match query.data_type {
        DataType::Decimal128(..) => query.answer::<i128>(args),
        _ => query.answer::<i64>(args),
    }))
}

struct Query {
    fractions: Vec<f64>,
    is_descending: bool,
    method: Method,
    data_type: DataType,
}

impl Query {
    fn answer<K: Key>(&self, args: &Arguments) -> Result<Output> {
        let (width, mut entries) = (inline_width(&self.data_type), Vec::new());
        for_each_buffer(args, self.fractions.len(), |buffer, results| {
            entries.clear();
            serialized::read_counts(buffer, width, |cell, count| {
                entries.push((K::of_cell(cell, &self.data_type), count));
            })?;
            entries.sort_by_key(|&(key, _)| key);
            if self.is_descending {
                entries.reverse();
            }
            Some(self.of_group(&mut entries, results))
        })
    }

    /// `entries` are in order. Their counts become cumulative.
    fn of_group<K: Key>(&self, entries: &mut [(K, i64)], results: &mut [f64]) -> Row<()> {
        if entries.is_empty() {
            return Row::Null;
        }
        let mut total = 0_i64;
        for (_, count) in entries.iter_mut() {
            // Beyond this, ranks are not exact as doubles.
            match total.checked_add(*count).filter(|&sum| *count > 0 && sum < 1 << f64::MANTISSA_DIGITS) {
                Some(sum) => (total, *count) = (sum, sum),
                None => return Row::Fallback,
            }
        }
        let key_at = |rank: f64| entries[entries.partition_point(|&(_, count)| count < rank as i64)].0;
        for (result, fraction) in results.iter_mut().zip(&self.fractions) {
            let position = (total - 1) as f64 * fraction;
            let (below, above) = (position.floor(), position.ceil());
            let keys = match self.method {
                Method::Discrete => [key_at((total as f64 * fraction).ceil()); 2],
                Method::Lower => [key_at(below + 1.0); 2],
                _ => [key_at(below + 1.0), key_at(above + 1.0)],
            };
            let [lower, higher] = keys.map(|key| key.to_double(&self.data_type));
            *result = match self.method {
                _ if keys[0] == keys[1] => lower,
                Method::StepFromLower => lower + (position - below) * (higher - lower),
                _ => (above - position) * lower + (position - below) * higher,
            };
            // Spark's two zeros tie, and so stay in the order of its hash table.
            let is_zero = |entry: &&(K, i64)| entry.0.to_double(&self.data_type) == 0.0;
            if *result == 0.0 && self.data_type.is_floating() && entries.iter().filter(is_zero).count() > 1 {
                return Row::Fallback;
            }
        }
        Row::Value(())
    }
}
