//! Dates and timestamps. A function that needs a time zone takes its rules after the other arguments.

pub mod calendar;
pub mod dates;
pub mod format;
pub mod intervals;
pub mod parse;
pub mod pattern;
pub mod timestamps;
pub mod units;
pub mod zone;

use firesteel_plan::Result;

use crate::kernel::{Arguments, Output};
use crate::rows::Row;
use crate::scalar::numbers::longs;
use crate::value::Numbers;

/// A function of the integers that hold the first two arguments. `None` leaves the row to Spark.
fn of_two<T: crate::arrays::Native>(args: &Arguments, f: impl Fn(i64, i64) -> Option<T>) -> Result<Output> {
    let (left, right) = (longs(&args.values[0])?, longs(&args.values[1])?);
    let (left, right) = (Numbers::new(&left), Numbers::new(&right));
    args.each_row(|row| Row::or_fallback(f(left.get(row), right.get(row))))
}
