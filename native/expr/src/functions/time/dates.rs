//! Functions of dates.

use firesteel_plan::Result;

use super::calendar::{DAY, Date, Period, weekday};
use super::of_two;
use crate::kernel::{Function, Signature};
use crate::loops;
use crate::rows::Row;

pub fn build(call: &Signature) -> Result<Option<Function>> {
    let mode = call.mode;
    Ok(Some(match call.name {
        "year" => of_days(|days| Date::of(days).year),
        "quarter" => of_days(|days| (Date::of(days).month + 2) / 3),
        "month" => of_days(|days| Date::of(days).month),
        "day_of_month" => of_days(|days| Date::of(days).day),
        "day_of_year" => of_days(day_of_year),
        "day_of_week" => of_days(|days| weekday(days + 1) + 1),
        "weekday" => of_days(weekday),
        "week_of_year" => of_days(|days| (day_of_year(thursday(days)) + 6) / 7),
        "year_of_week" => of_days(|days| Date::of(thursday(days)).year),
        "last_day" => of_days(|days| {
            let date = Date::of(days);
            days - date.day + date.month_length()
        }),
        "next_day" => {
            let some_such_day = call.integer(2).ok_or_else(|| call.unsupported())?;
            of_days(move |days| days + 1 + (some_such_day - days - 1).rem_euclid(7))
        }
        "trunc_date" => {
            let period = Period::from_argument(call, 2)?;
            of_days(move |days| period.start(days))
        }
        "date_add" => date_arithmetic(|days, more| days + more),
        "date_sub" => date_arithmetic(|days, fewer| days - fewer),
        "add_months" => date_arithmetic(|days, months| Date::of(days).plus_months(months).days()),
        "subtract_dates" => {
            Function::strict(|args| of_two(args, |end, start| (end - start).checked_mul(DAY)))
        }
        "make_date" => Function::strict(move |args| {
            let part = |position: usize| args.values[position].numbers::<i32>();
            let parts = [part(0)?, part(1)?, part(2)?];
            args.each_row(|row| {
                let [year, month, day] = parts.map(|part| i64::from(part.get(row)));
                match (Date { year, month, day }).checked_days() {
                    // Spark raises an overflow in every mode.
                    None if year.abs() > 5_000_000 => Row::Defer,
                    days => Row::or_fail(days, mode),
                }
            })
        }),
        _ => return Ok(None),
    }))
}

/// Spark's 32-bit arithmetic wraps or fails near the ends of the range, so it decides those rows.
fn of_days(f: impl Fn(i64) -> i64 + Send + 'static) -> Function {
    Function::strict(move |args| {
        let days = args.values[0].numbers::<i32>()?.values;
        let results =
            loops::try_map(days, |days| (f(days.into()) as i32, days.unsigned_abs() > (1 << 31) - 400));
        Ok(args.output(results.values)?.deferring(results.flagged))
    })
}

fn date_arithmetic(f: impl Fn(i64, i64) -> i64 + Send + 'static) -> Function {
    Function::strict(move |args| of_two(args, |left, right| i32::try_from(f(left, right)).ok()))
}

fn day_of_year(days: i64) -> i64 {
    days - Period::Year.start(days) + 1
}

/// An ISO week belongs to the year of its Thursday.
fn thursday(days: i64) -> i64 {
    days - weekday(days) + 3
}
