//! sum and avg.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, BooleanArray, Int64Array};
use arrow_buffer::{ArrowNativeType, BooleanBuffer};
use arrow_schema::DataType;
use firesteel_columns::{Batch, raw_values};
use firesteel_plan::{AggregateKind, EvalMode, FailureKind, Result};
use firesteel_runtime::host::Evaluator;

use super::{Accumulator, Groups, Scope, Signature, primitive_array, without_nulls, wrong_type};
use crate::fallback::SparkResults;
use crate::registry::Aggregate;

pub const FUNCTIONS: &[Aggregate] = &[
    Aggregate::fallible(AggregateKind::Sum, |signature| match signature.call.buffer.len() {
        1 => new(signature, Layout::Sum),
        _ => new(signature, Layout::SumAndIsEmpty),
    }),
    Aggregate::fallible(AggregateKind::Average, |signature| new(signature, Layout::SumAndCount)),
];

fn new(signature: &Signature, layout: Layout) -> Result<Box<dyn Accumulator>> {
    let &Signature { call, value_type: sum_type, scope, spark } = signature;
    let on_overflow = match (sum_type, call.mode()) {
        (DataType::Decimal64(..) | DataType::Decimal128(..), _) | (_, EvalMode::Try) => Overflow::Null,
        (_, EvalMode::Legacy) => Overflow::Wrap,
        (_, EvalMode::Ansi) => Overflow::Raise { spark: Arc::clone(spark), host_id: call.error_host_id },
    };
    let settings = Settings { sum_type: sum_type.clone(), layout, on_overflow, scope };
    Ok(match sum_type {
        DataType::Int64 => Box::new(Sum::<i64> { settings, totals: Vec::new() }),
        DataType::Float64 => Box::new(Sum::<f64> { settings, totals: Vec::new() }),
        DataType::Decimal64(..) | DataType::Decimal128(..) => {
            Box::new(Sum::<i128> { settings, totals: Vec::new() })
        }
        other => return Err(wrong_type(other)),
    })
}

/// Spark's buffer. A sum that stands alone is NULL when empty. The others are NULL after an overflow.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Layout {
    Sum,
    SumAndIsEmpty,
    SumAndCount,
}

enum Overflow {
    Wrap,
    Null,
    /// Spark's own addition, which has this id, raises the error.
    Raise {
        spark: Arc<dyn Evaluator>,
        host_id: u32,
    },
}

struct Settings {
    sum_type: DataType,
    layout: Layout,
    on_overflow: Overflow,
    scope: Scope,
}

struct Sum<T> {
    settings: Settings,
    totals: Vec<Total<T>>,
}

#[derive(Clone, Copy, Default)]
struct Total<T> {
    sum: T,
    count: i64,
    has_overflowed: bool,
    /// How often `sum` has wrapped upwards, less downwards, where later values may bring it back.
    carries: i32,
}

trait Summand: ArrowNativeType {
    fn add(self, other: Self) -> (Self, bool);

    /// Adds the `selected` values of `array` to their groups' totals.
    fn add_all(
        sums: &mut Sum<Self>,
        groups: &Groups,
        array: &ArrayRef,
        selected: Option<&BooleanBuffer>,
    ) -> Result<()> {
        add_each(&mut sums.totals, groups, &raw_values::<Self>(array), selected);
        Ok(())
    }

    fn to_array(totals: &[Total<Self>], settings: &Settings) -> Result<ArrayRef> {
        primitive_array(totals.iter().map(|total| total.value(settings)), &settings.sum_type)
    }
}

/// Returns whether a sum overflowed.
fn add_each<T: Summand>(
    totals: &mut Vec<Total<T>>,
    groups: &Groups,
    values: &[T],
    selected: Option<&BooleanBuffer>,
) -> bool {
    let mut any_overflowed = false;
    groups.fold(totals, values, selected, |total, value| {
        let (sum, has_overflowed) = total.sum.add(value);
        (total.sum, total.count) = (sum, total.count + 1);
        if has_overflowed {
            (total.has_overflowed, any_overflowed) = (true, true);
        }
    });
    any_overflowed
}

/// The operands that overflowed in [`add_each`], which would be slower if it kept them. This takes the
/// values out of the sums, and adds them again.
#[cold]
fn first_overflow(
    totals: &mut Vec<Total<i64>>,
    groups: &Groups,
    values: &[i64],
    selected: Option<&BooleanBuffer>,
) -> Option<[i64; 2]> {
    if groups.are_running() {
        // The earlier states are gone. The error does not name the operands, so any that overflow will do.
        return Some([i64::MAX, 1]);
    }
    groups.fold(totals, values, selected, |total, value| total.sum = total.sum.wrapping_sub(value));
    let mut operands = None;
    groups.fold(totals, values, selected, |total, value| match total.sum.checked_add(value) {
        Some(sum) => total.sum = sum,
        None => operands = operands.or(Some([total.sum, value])),
    });
    operands
}

impl Summand for i64 {
    fn add(self, other: Self) -> (Self, bool) {
        self.overflowing_add(other)
    }

    fn add_all(
        sums: &mut Sum<Self>,
        groups: &Groups,
        array: &ArrayRef,
        selected: Option<&BooleanBuffer>,
    ) -> Result<()> {
        let values = raw_values::<Self>(array);
        if !add_each(&mut sums.totals, groups, &values, selected) {
            return Ok(());
        }
        let Overflow::Raise { spark, host_id } = &sums.settings.on_overflow else { return Ok(()) };
        if let Some(operands) = first_overflow(&mut sums.totals, groups, &values, selected) {
            let columns = operands.map(|operand| Arc::new(Int64Array::from(vec![operand])) as ArrayRef);
            let operands = Batch { columns: columns.into(), rows: 1 };
            SparkResults::start(spark, *host_id, &operands)?.next(&[], usize::MAX)?;
        }
        Err(FailureKind::Internal.because("Spark raised no error for a sum that overflows"))
    }
}

impl Summand for f64 {
    fn add(self, other: Self) -> (Self, bool) {
        (self + other, false)
    }
}

impl Summand for i128 {
    fn add(self, other: Self) -> (Self, bool) {
        self.overflowing_add(other)
    }

    fn add_all(
        sums: &mut Sum<Self>,
        groups: &Groups,
        array: &ArrayRef,
        selected: Option<&BooleanBuffer>,
    ) -> Result<()> {
        let totals = &mut sums.totals;
        if matches!(array.data_type(), DataType::Decimal64(..)) {
            groups.fold(totals, &raw_values::<i64>(array), selected, |total, value| {
                // A sum that 64 bits could carry past 128 is beyond 38 digits before and after.
                (total.sum, total.count) = (total.sum.wrapping_add(value.into()), total.count + 1);
            });
        } else if sums.settings.scope != Scope::Groups {
            // Spark's variable holds any number of digits.
            groups.fold(totals, &raw_values::<i128>(array), selected, |total, value| {
                let (sum, has_wrapped) = total.sum.overflowing_add(value);
                (total.sum, total.count) = (sum, total.count + 1);
                if has_wrapped {
                    total.carries = total.carries.saturating_add(value.signum() as i32);
                }
            });
        } else {
            add_each(totals, groups, &raw_values(array), selected);
        }
        Ok(())
    }

    fn to_array(totals: &[Total<Self>], settings: &Settings) -> Result<ArrayRef> {
        let (DataType::Decimal64(precision, _) | DataType::Decimal128(precision, _)) = settings.sum_type
        else {
            return Err(wrong_type(&settings.sum_type));
        };
        // Spark keeps a table's total in a variable, where too many digits are a different error
        // than in a buffer row, in which they turn it NULL.
        let limit = if settings.scope == Scope::Total { u128::MAX } else { 10u128.pow(precision.into()) };
        let sums = totals.iter().map(|total| total.value(settings).filter(|sum| sum.unsigned_abs() < limit));
        match settings.sum_type {
            DataType::Decimal64(..) => {
                primitive_array(sums.map(|sum| i64::try_from(sum?).ok()), &settings.sum_type)
            }
            _ => primitive_array(sums, &settings.sum_type),
        }
    }
}

impl<T: Copy> Total<T> {
    fn value(&self, settings: &Settings) -> Option<T> {
        let is_null = match settings.layout {
            Layout::Sum => self.count == 0,
            _ => {
                (self.has_overflowed || self.carries != 0) && !matches!(settings.on_overflow, Overflow::Wrap)
            }
        };
        (!is_null).then_some(self.sum)
    }
}

impl<T: Summand> Accumulator for Sum<T> {
    fn update(
        &mut self,
        groups: &Groups,
        arguments: &[ArrayRef],
        selected: Option<&BooleanBuffer>,
    ) -> Result<()> {
        let values = &arguments[0];
        if !matches!((values.data_type().primitive_width(), size_of::<T>()), (Some(8), _) | (Some(16), 16)) {
            return Err(wrong_type(values.data_type()));
        }
        T::add_all(self, groups, values, without_nulls(&arguments[..1], selected).as_ref())
    }

    fn merge(&mut self, groups: &Groups, buffers: &[ArrayRef]) -> Result<()> {
        let has_values = match self.settings.layout {
            Layout::Sum => return self.update(groups, buffers, None),
            Layout::SumAndIsEmpty => {
                Some(!buffers[1].as_boolean().values()).filter(|rows| rows.count_set_bits() < rows.len())
            }
            Layout::SumAndCount => None,
        };
        self.update(groups, buffers, has_values.as_ref())?;
        if buffers[0].null_count() > 0 {
            groups.fold_rows(&mut self.totals, has_values.as_ref(), |total, row| {
                if buffers[0].is_null(row) {
                    (total.has_overflowed, total.count) = (true, total.count + 1);
                }
            });
        }
        if self.settings.layout == Layout::SumAndCount {
            // Each buffer has been counted as one value.
            groups.fold(&mut self.totals, &raw_values::<i64>(&buffers[1]), None, |total, count| {
                total.count += count - 1
            });
        }
        Ok(())
    }

    fn buffers(&self, groups: Range<usize>) -> Result<Vec<ArrayRef>> {
        let totals = &self.totals[groups];
        let mut buffers = vec![T::to_array(totals, &self.settings)?];
        match self.settings.layout {
            Layout::Sum => {}
            Layout::SumAndIsEmpty => {
                let is_empty = BooleanBuffer::collect_bool(totals.len(), |group| totals[group].count == 0);
                buffers.push(Arc::new(BooleanArray::new(is_empty, None)));
            }
            Layout::SumAndCount => {
                buffers.push(Arc::new(Int64Array::from_iter_values(totals.iter().map(|total| total.count))))
            }
        }
        Ok(buffers)
    }

    fn bytes(&self) -> usize {
        size_of_val(self.totals.as_slice())
    }

    fn clear(&mut self) {
        self.totals = Vec::new();
    }

    fn can_run(&self) -> bool {
        true
    }
}
