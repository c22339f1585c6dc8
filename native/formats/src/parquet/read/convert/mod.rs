//! From a column's stored type to the type that Spark asked for.

mod annotation;
pub mod calendar;
mod exact;
mod kernels;
mod rules;

use arrow_schema::DataType;

pub use annotation::{Annotation, describe};
use calendar::Rebase;
pub use rules::choose;

/// How one column of one file is converted.
#[derive(Clone)]
pub struct Conversion {
    pub step: Step,
    pub target: DataType,
    /// Set when ancient values need attention.
    pub rebase: Option<Rebase>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    /// The same bits under another name.
    Same,
    /// INT32 to a byte or short, dropping high bits as Spark does.
    Narrow,
    IntToLong {
        is_unsigned: bool,
    },
    IntToDouble,
    FloatToDouble,
    /// An integer or big-endian bytes, times a power of ten.
    ToDecimal {
        is_unsigned: bool,
        factor: i128,
    },
    /// Milliseconds to microseconds, or microseconds to nanoseconds.
    ToFinerUnit,
    DaysToMicros,
    Int96ToMicros,
    /// A number that the requested type may not hold.
    Exact(exact::Stored),
    /// Nanoseconds to microseconds, or a timestamp to a date. Unless it truncates, a remainder is an error.
    ToCoarserUnit {
        divisor: i64,
        truncates: bool,
    },
}

impl Conversion {
    /// Whether a value of a valid file can raise an error. Spark converts before it filters, so such
    /// values may not be skipped.
    pub fn can_fail(&self) -> bool {
        matches!(
            self.step,
            Step::ToFinerUnit
                | Step::DaysToMicros
                | Step::Exact(_)
                | Step::ToCoarserUnit { truncates: false, .. }
        ) || matches!(self.rebase, Some(Rebase::Refuse { .. }))
    }

    /// Whether some stored values move, and possibly past each other.
    pub fn shifts_ancient_values(&self) -> bool {
        matches!(self.rebase, Some(Rebase::FromJulian { .. }))
    }
}
