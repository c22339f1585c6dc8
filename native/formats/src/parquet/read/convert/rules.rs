//! Which stored types each Spark version reads as which requested types.
//!
//! The authority is Spark's vectorized reader, in `ParquetVectorUpdaterFactory`. Firesteel's own source
//! adds the conversions that are exact.

use firesteel_plan::{Field, ReadOptions, TypeKind};
use parquet::basic::{ConvertedType, LogicalType, TimeUnit, Type as Physical};
use parquet::schema::types::ColumnDescriptor;

use super::exact::Stored;
use super::{Annotation, Step};

const MILLIS_PER_DAY: i64 = 86_400_000;

/// `None` when the pair is refused.
pub fn choose(column: &ColumnDescriptor, requested: &Field, options: &ReadOptions) -> Option<Step> {
    let sparks = as_spark_does(column, requested, options);
    if !options.converts_exact_values {
        return sparks;
    }
    match (stored_number(column), is_number(requested.kind())) {
        (Some(stored), true) => {
            sparks.filter(|_| keeps_values(column, requested.kind())).or(Some(Step::Exact(stored)))
        }
        _ => sparks.or_else(|| to_coarser_unit(column, requested.kind(), options)),
    }
}

fn is_number(kind: TypeKind) -> bool {
    use TypeKind::{Byte, Decimal, Double, Float, Int, Long, Short};
    matches!(kind, Byte | Short | Int | Long | Float | Double | Decimal)
}

fn stored_number(column: &ColumnDescriptor) -> Option<Stored> {
    Some(match (column.physical_type(), Annotation::of(column)) {
        (Physical::FLOAT | Physical::DOUBLE, _) => Stored::Real,
        _ if column.logical_type_ref() == Some(&LogicalType::Float16) => Stored::Real,
        (Physical::INT32 | Physical::INT64, Annotation::None | Annotation::Signed) => {
            Stored::Signed { scale: 0 }
        }
        (Physical::INT32 | Physical::INT64, Annotation::Unsigned { .. }) => Stored::Unsigned,
        (_, Annotation::Decimal { scale: scale @ 0..=38, .. }) => Stored::Signed { scale: scale as u32 },
        _ => return None,
    })
}

/// Whether Spark's conversion of a number is exact. It reads some by their bits alone.
fn keeps_values(column: &ColumnDescriptor, requested: TypeKind) -> bool {
    let width = match requested {
        TypeKind::Byte => 8,
        TypeKind::Short => 16,
        TypeKind::Int => 32,
        _ => 64,
    };
    match (Annotation::of(column), column.converted_type()) {
        _ if requested == TypeKind::Decimal => true,
        (Annotation::Decimal { .. }, _) => false,
        (Annotation::Unsigned { bits }, _) => bits < width && requested != TypeKind::Double,
        (_, ConvertedType::INT_8) => true,
        (_, ConvertedType::INT_16) => width >= 16,
        _ => width >= 32,
    }
}

fn to_coarser_unit(column: &ColumnDescriptor, requested: TypeKind, options: &ReadOptions) -> Option<Step> {
    let Annotation::Timestamp { unit, is_utc } = Annotation::of(column) else { return None };
    let (divisor, truncates) = match (requested, unit) {
        (TypeKind::Timestamp | TypeKind::TimestampNtz, TimeUnit::NANOS) => (1000, options.truncates_nanos),
        // An instant's date depends on the zone.
        (TypeKind::Date, _) if is_utc => return None,
        (TypeKind::Date, TimeUnit::MILLIS) => (MILLIS_PER_DAY, false),
        (TypeKind::Date, TimeUnit::MICROS) => (MILLIS_PER_DAY * 1000, false),
        (TypeKind::Date, TimeUnit::NANOS) => (MILLIS_PER_DAY * 1_000_000, false),
        _ => return None,
    };
    Some(Step::ToCoarserUnit { divisor, truncates })
}

fn as_spark_does(column: &ColumnDescriptor, requested: &Field, options: &ReadOptions) -> Option<Step> {
    let (physical, annotation) = (column.physical_type(), Annotation::of(column));
    let widens = options.spark_major >= 4 || options.widens_losslessly;
    Some(match (physical, requested.kind()) {
        (Physical::BOOLEAN, TypeKind::Boolean)
        | (Physical::INT32, TypeKind::Int | TypeKind::Date | TypeKind::YearMonthInterval)
        | (Physical::INT64, TypeKind::Long | TypeKind::DayTimeInterval)
        | (Physical::FLOAT, TypeKind::Float)
        | (Physical::DOUBLE, TypeKind::Double)
        | (Physical::BYTE_ARRAY, TypeKind::String | TypeKind::Binary)
        | (Physical::FIXED_LEN_BYTE_ARRAY, TypeKind::Binary) => Step::Same,
        (Physical::INT32, TypeKind::Byte | TypeKind::Short) => Step::Narrow,
        (Physical::INT32, TypeKind::Long) => {
            let is_unsigned = annotation == Annotation::Unsigned { bits: 32 };
            (is_unsigned || widens).then_some(Step::IntToLong { is_unsigned })?
        }
        (Physical::INT32, TypeKind::Double) if widens => Step::IntToDouble,
        (Physical::FLOAT, TypeKind::Double) if widens => Step::FloatToDouble,
        (Physical::INT32, TypeKind::TimestampNtz) if widens && annotation == Annotation::Date => {
            Step::DaysToMicros
        }
        (Physical::INT64, kind @ (TypeKind::Timestamp | TypeKind::TimestampNtz)) => match annotation {
            Annotation::Timestamp { is_utc: true, .. } if kind == TypeKind::TimestampNtz && !widens => {
                return None;
            }
            Annotation::Timestamp { unit: TimeUnit::MICROS, .. } => Step::Same,
            Annotation::Timestamp { unit: TimeUnit::MILLIS, .. } => Step::ToFinerUnit,
            _ => return None,
        },
        (Physical::INT64, TypeKind::Time) => Step::ToFinerUnit,
        (Physical::INT96, TypeKind::Timestamp) => Step::Int96ToMicros,
        (Physical::INT96, TypeKind::TimestampNtz) if widens => Step::Int96ToMicros,
        (Physical::INT32 | Physical::INT64, TypeKind::Decimal)
            if options.widens_losslessly && matches!(annotation, Annotation::Unsigned { .. }) =>
        {
            let digits = if physical == Physical::INT32 { 10 } else { 20 };
            let step = Step::ToDecimal { is_unsigned: true, factor: 10i128.pow(requested.scale) };
            (requested.precision >= digits + requested.scale).then_some(step)?
        }
        (_, TypeKind::Decimal) => to_decimal(physical, annotation, requested, widens)?,
        _ => return None,
    })
}

fn to_decimal(physical: Physical, annotation: Annotation, requested: &Field, widens: bool) -> Option<Step> {
    let (precision, scale) = match (physical, annotation) {
        (Physical::INT64, Annotation::Unsigned { bits: 64 })
            if (requested.precision, requested.scale) == (20, 0) =>
        {
            return Some(Step::ToDecimal { is_unsigned: true, factor: 1 });
        }
        (_, Annotation::Decimal { precision, scale }) => (precision.try_into().ok()?, scale.try_into().ok()?),
        (Physical::INT32, Annotation::None | Annotation::Signed) if widens => (10, 0),
        (Physical::INT64, Annotation::None | Annotation::Signed) if widens => (20, 0),
        _ => return None,
    };
    let added_scale = requested.scale.checked_sub(scale)?;
    let keeps_all_digits = requested.precision.checked_sub(precision)? >= added_scale;
    // Spark 3 cannot move a value into a wider container.
    let stays_in_container = match physical {
        Physical::INT32 => requested.precision <= 9,
        Physical::INT64 => requested.precision <= 18,
        // It also refuses BYTE_ARRAY decimals of up to 18 digits, which are valid and read here.
        _ => true,
    };
    let is_allowed = keeps_all_digits && (widens || (added_scale == 0 && stays_in_container));
    is_allowed.then(|| Step::ToDecimal { is_unsigned: false, factor: 10i128.pow(added_scale) })
}
