//! Functions of dates.

use firesteel_plan::EvalMode;

use super::calendar::{DAY, Date, Period, weekday};
use super::of_two;
use crate::kernel::Function;
use crate::loops;
use crate::registry::Scalar;
use crate::rows::Row;

/// A date that is further from 1970 than this is within about a year of an end of the range.
const MAX_SAFE_DAYS: u32 = (1 << 31) - 400;
/// Up to this year, before or after year 0, every date fits 32 bits of days.
const MAX_SAFE_YEAR: i64 = 5_000_000;

pub const FUNCTIONS: &[Scalar] = &[
    Scalar::infallible("year", |_| Ok(of_days(|days| Date::of(days).year))).with_fallback(),
    Scalar::infallible("quarter", |_| Ok(of_days(|days| (Date::of(days).month + 2) / 3))).with_fallback(),
    Scalar::infallible("month", |_| Ok(of_days(|days| Date::of(days).month))).with_fallback(),
    Scalar::infallible("day_of_month", |_| Ok(of_days(|days| Date::of(days).day))).with_fallback(),
    Scalar::fallible("day_of_year", |_| Ok(of_days(day_of_year))),
    Scalar::fallible("day_of_week", |_| Ok(of_days(|days| weekday(days + 1) + 1))),
    Scalar::fallible("weekday", |_| Ok(of_days(weekday))),
    Scalar::fallible("week_of_year", |_| Ok(of_days(|days| (day_of_year(thursday(days)) + 6) / 7))),
    Scalar::fallible("year_of_week", |_| Ok(of_days(|days| Date::of(thursday(days)).year))),
    Scalar::fallible("last_day", |_| Ok(of_days(last_day))),
    Scalar::fallible("next_day", |call| {
        let some_such_day = call.required_integer(2)?;
        Ok(of_days(move |days| days + 1 + (some_such_day - days - 1).rem_euclid(7)))
    }),
    Scalar::fallible("trunc_date", |call| {
        let period = Period::from_argument(call, 2)?;
        Ok(of_days(move |days| period.start(days)))
    }),
    Scalar::infallible("date_add", |_| Ok(date_arithmetic(|days, more| days + more))).with_fallback(),
    Scalar::infallible("date_sub", |_| Ok(date_arithmetic(|days, fewer| days - fewer))).with_fallback(),
    Scalar::fallible("add_months", |_| {
        Ok(date_arithmetic(|days, months| Date::of(days).plus_months(months).days()))
    }),
    Scalar::fallible("subtract_dates", |_| {
        Ok(Function::strict(|args| of_two(args, |end, start| (end - start).checked_mul(DAY))))
    }),
    Scalar::fallible("make_date", |call| Ok(make_date(call.mode))),
];

fn make_date(mode: EvalMode) -> Function {
    Function::strict(move |args| {
        let part = |position: usize| args.values[position].numbers::<i32>();
        let parts = [part(0)?, part(1)?, part(2)?];
        args.each_row(|row| {
            let [year, month, day] = parts.map(|part| i64::from(part.get(row)));
            match (Date { year, month, day }).checked_days() {
                // Spark raises an overflow in every mode.
                None if year.abs() > MAX_SAFE_YEAR => Row::Fallback,
                days => Row::or_fail(days, mode),
            }
        })
    })
}

/// Spark's 32-bit arithmetic wraps or fails near the ends of the range, so it decides those rows.
fn of_days(f: impl Fn(i64) -> i64 + Send + 'static) -> Function {
    Function::strict(move |args| {
        let days = args.values[0].numbers::<i32>()?.values;
        let results =
            loops::try_map(days, |days| (f(days.into()) as i32, days.unsigned_abs() > MAX_SAFE_DAYS));
        Ok(args.output(results.values)?.with_fallback(results.flagged))
    })
}

fn date_arithmetic(f: impl Fn(i64, i64) -> i64 + Send + 'static) -> Function {
    Function::strict(move |args| of_two(args, |left, right| i32::try_from(f(left, right)).ok()))
}

fn day_of_year(days: i64) -> i64 {
    days - Period::Year.start(days) + 1
}

#[inline]
fn last_day(days: i64) -> i64 {
    let date = Date::of(days);
    days - date.day + date.month_length()
}

/// An ISO week belongs to the year of its Thursday.
fn thursday(days: i64) -> i64 {
    days - weekday(days) + 3
}
