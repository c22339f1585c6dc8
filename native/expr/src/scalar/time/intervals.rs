//! Makes ANSI intervals, which count months or microseconds, and takes them apart.

use firesteel_plan::Result;

use super::calendar::{DAY, HOUR, MINUTE};
use super::of_two;
use super::timestamps::of_one;
use crate::kernel::{Arguments, Function, Output};
use crate::registry::Scalar;
use crate::rows::Row;

pub const FUNCTIONS: &[Scalar] = &[
    Scalar::infallible("interval_years", |_| Ok(of_one(0, |months| Some((months / 12) as i32)))),
    Scalar::infallible("interval_months", |_| Ok(of_one(0, |months| Some((months % 12) as i8)))),
    Scalar::infallible("interval_days", |_| Ok(of_one(0, |micros| Some((micros / DAY) as i32)))),
    Scalar::infallible("interval_hours", |_| Ok(of_one(0, |micros| Some((micros % DAY / HOUR) as i8)))),
    Scalar::infallible("interval_minutes", |_| Ok(of_one(0, |micros| Some((micros % HOUR / MINUTE) as i8)))),
    Scalar::infallible("interval_seconds", |_| Ok(of_one(0, |micros| Some(micros % MINUTE)))),
    Scalar::fallible("make_year_month_interval", |_| Ok(Function::strict(make_year_month))),
    Scalar::fallible("make_day_time_interval", |_| Ok(Function::strict(make_day_time))),
];

fn make_year_month(args: &Arguments) -> Result<Output> {
    of_two(args, |years, months| (years as i32).checked_mul(12)?.checked_add(months as i32))
}

/// Of days, hours, minutes and microseconds. Spark adds the last first, and fails on any overflow.
fn make_day_time(args: &Arguments) -> Result<Output> {
    let part = |position: usize| args.values[position].numbers::<i32>();
    let (parts, micros) =
        ([(part(0)?, DAY), (part(1)?, HOUR), (part(2)?, MINUTE)], args.values[3].numbers::<i64>()?);
    args.each_row(|row| {
        Row::or_fallback(parts.iter().try_fold(micros.get(row), |total, (counts, unit)| {
            total.checked_add(i64::from(counts.get(row)).checked_mul(*unit)?)
        }))
    })
}
