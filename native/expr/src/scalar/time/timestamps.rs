//! Functions of timestamps.

use firesteel_plan::Result;

use super::calendar::{DAY, Date, HOUR, MINUTE, Period, SECOND};
use super::of_two;
use super::zone::Zone;
use crate::arrays::Native;
use crate::kernel::{Function, Signature};
use crate::registry::Scalar;
use crate::rows::Row;
use crate::scalar::numbers::longs;

/// Up to this year, before or after year 0, every timestamp fits 64 bits of microseconds.
const MAX_SAFE_YEAR: i64 = 200_000;

pub const FUNCTIONS: &[Scalar] = &[
    Scalar::fallible("hour", |call| clock(call, |time| (time / HOUR) as i32)),
    Scalar::fallible("minute", |call| clock(call, |time| (time / MINUTE % 60) as i32)),
    Scalar::fallible("second", |call| clock(call, |time| (time / SECOND % 60) as i32)),
    Scalar::fallible("second_with_fraction", |call| clock(call, |time| time % MINUTE)),
    Scalar::fallible("from_utc", |call| Ok(zoned(Zone::from_argument(call, 2)?, 0, Zone::local))),
    Scalar::fallible("to_utc", |call| Ok(zoned(Zone::from_argument(call, 2)?, 0, Zone::instant))),
    Scalar::fallible("convert_zone", |call| {
        let (source, target) = (Zone::from_argument(call, 3)?, Zone::from_argument(call, 4)?);
        Ok(of_one(2, move |local| target.local(source.instant(local)?)))
    }),
    Scalar::fallible("make_timestamp", make_timestamp),
    Scalar::infallible("micros_to_units", |call| {
        let unit = micros_per_unit(call)?;
        Ok(of_one(0, move |micros| Some(micros.div_euclid(unit))))
    }),
    Scalar::fallible("units_to_micros", |call| {
        let unit = micros_per_unit(call)?;
        Ok(of_one(0, move |units| units.checked_mul(unit)))
    }),
    Scalar::fallible("unix_time_of_date", |call| {
        Ok(zoned(Zone::from_argument(call, 2)?, 0, |zone, days| Some(zone.start_of_day(days)? / SECOND)))
    }),
    Scalar::infallible("unix_time", |_| Ok(of_one(0, unix_time))).with_fallback(),
    Scalar::fallible("trunc_timestamp", |call| truncation(call, Zone::from_argument(call, 3)?)),
    Scalar::fallible("timestamp_add_months", |call| {
        Ok(zoned_pair(Zone::from_argument(call, 2)?, add_months))
    }),
    Scalar::fallible("timestamp_add", |call| Ok(zoned_pair(Zone::from_argument(call, 2)?, add_micros))),
    Scalar::fallible("subtract_timestamps", |call| {
        let zone = Zone::from_argument(call, 2)?;
        Ok(zoned_pair(zone, |zone, end, start| zone.local(end)?.checked_sub(zone.local(start)?)))
    }),
    Scalar::fallible("months_between", |call| {
        let (rounds, zone) = (call.is_true(2), Zone::from_argument(call, 3)?);
        Ok(zoned_pair(zone, move |zone, end, start| months_between(zone, end, start, rounds)))
    }),
];

fn micros_per_unit(call: &Signature) -> Result<i64> {
    call.integer(1).filter(|&micros| micros > 0).ok_or_else(|| call.unsupported())
}

pub fn of_one<T: Native>(position: usize, f: impl Fn(i64) -> Option<T> + Send + 'static) -> Function {
    Function::strict(move |args| {
        let values = longs(&args.values[position])?;
        args.each_row(|row| Row::or_fallback(f(values[row])))
    })
}

fn zoned(zone: Zone, position: usize, f: impl Fn(&Zone, i64) -> Option<i64> + Send + 'static) -> Function {
    of_one(position, move |value| f(&zone, value))
}

pub fn zoned_pair<T: Native>(
    zone: Zone,
    f: impl Fn(&Zone, i64, i64) -> Option<T> + Send + 'static,
) -> Function {
    Function::strict(move |args| of_two(args, |left, right| f(&zone, left, right)))
}

/// A function of the microseconds since local midnight.
fn clock<T: Native>(call: &Signature, f: impl Fn(i64) -> T + Send + 'static) -> Result<Function> {
    let zone = Zone::from_argument(call, 1)?;
    Ok(of_one(0, move |instant| Some(f(zone.local(instant)?.rem_euclid(DAY)))))
}

/// Of a year, a month, a day, an hour, a minute and microseconds. The zone is the last argument.
fn make_timestamp(call: &Signature) -> Result<Function> {
    let (mode, zone) = (call.mode, Zone::from_argument(call, call.arguments.len().saturating_sub(1))?);
    Ok(Function::strict(move |args| {
        let part = |position: usize| args.values[position].numbers::<i32>();
        let (parts, micros) =
            ([part(0)?, part(1)?, part(2)?, part(3)?, part(4)?], args.values[5].numbers::<i64>()?);
        args.each_row(|row| {
            let [year, month, day, hour, minute] = parts.map(|part| i64::from(part.get(row)));
            // A whole 60th second starts the next minute.
            if year.abs() > MAX_SAFE_YEAR || !(0..=MINUTE).contains(&micros.get(row)) {
                return Row::Fallback;
            }
            let is_time = (0..24).contains(&hour) && (0..60).contains(&minute);
            Row::or_fail(Date { year, month, day }.checked_days().filter(|_| is_time), mode).and_then(
                |days| {
                    let local = i64::from(days) * DAY + hour * HOUR + minute * MINUTE + micros.get(row);
                    Row::or_fallback(zone.instant(local))
                },
            )
        })
    }))
}

/// Spark's versions round a negative fraction in different directions.
#[inline]
fn unix_time(micros: i64) -> Option<i64> {
    (micros % SECOND >= 0).then_some(micros / SECOND)
}

#[inline]
pub fn add_months(zone: &Zone, instant: i64, months: i64) -> Option<i64> {
    zone.adjust(instant, |local| {
        let days = Date::of(local.div_euclid(DAY)).plus_months(months).days();
        days.checked_mul(DAY)?.checked_add(local.rem_euclid(DAY))
    })
}

/// Whole days follow the calendar, and the rest is elapsed time.
#[inline]
pub fn add_micros(zone: &Zone, instant: i64, micros: i64) -> Option<i64> {
    zone.adjust(instant, |local| local.checked_add(micros - micros % DAY))?.checked_add(micros % DAY)
}

fn truncation(call: &Signature, zone: Zone) -> Result<Function> {
    let unit = match call.bytes(2) {
        Some(b"MICROSECOND") => 1,
        Some(b"MILLISECOND") => 1000,
        Some(b"SECOND") => SECOND,
        Some(b"MINUTE") => MINUTE,
        Some(b"HOUR") => HOUR,
        Some(b"DAY") => DAY,
        _ => {
            let period = Period::from_argument(call, 2)?;
            return Ok(zoned(zone, 1, move |zone, instant| {
                zone.start_of_day(period.start(zone.local(instant)?.div_euclid(DAY)))
            }));
        }
    };
    Ok(zoned(zone, 1, move |zone, instant| {
        zone.adjust(instant, |local| local.checked_sub(local.rem_euclid(unit)))
    }))
}

/// Whole months between equal days of the month or between last days, and else months of 31 days.
fn months_between(zone: &Zone, end: i64, start: i64, rounds: bool) -> Option<f64> {
    let split = |instant: i64| {
        let days = zone.local(instant)?.div_euclid(DAY);
        let date = Date::of(days);
        Some((date, (date.day * DAY + (instant - zone.start_of_day(days)?)) / SECOND))
    };
    let ((end, end_seconds), (start, start_seconds)) = (split(end)?, split(start)?);
    let months = (12 * (end.year - start.year) + end.month - start.month) as f64;
    if end.day == start.day || (end.day == end.month_length() && start.day == start.month_length()) {
        return Some(months);
    }
    let exact = months + (end_seconds - start_seconds) as f64 / (31 * DAY / SECOND) as f64;
    let (scaled, below) = (exact * 1e8, (exact * 1e8).floor());
    Some(if rounds { (below as i64 + i64::from(scaled - below >= 0.5)) as f64 / 1e8 } else { exact })
}
