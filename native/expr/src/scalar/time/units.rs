//! `timestampadd` and `timestampdiff`, which count in a named unit.

use firesteel_plan::Result;

use super::calendar::{DAY, Date, HOUR, MINUTE, SECOND};
use super::timestamps::{add_micros, add_months, zoned_pair};
use super::zone::Zone;
use crate::kernel::{Function, Signature};
use crate::registry::Scalar;

pub const FUNCTIONS: &[Scalar] =
    &[Scalar::fallible("add_units", add), Scalar::fallible("count_units", count)];

#[derive(Clone, Copy)]
enum Unit {
    Micros(i64),
    Months(i64),
}

/// The arguments after the two values.
fn options(call: &Signature) -> Result<(Unit, Zone)> {
    let unit = match call.bytes(2) {
        Some(b"MICROSECOND") => Unit::Micros(1),
        Some(b"MILLISECOND") => Unit::Micros(1000),
        Some(b"SECOND") => Unit::Micros(SECOND),
        Some(b"MINUTE") => Unit::Micros(MINUTE),
        Some(b"HOUR") => Unit::Micros(HOUR),
        Some(b"DAY" | b"DAYOFYEAR") => Unit::Micros(DAY),
        Some(b"WEEK") => Unit::Micros(7 * DAY),
        Some(b"MONTH") => Unit::Months(1),
        Some(b"QUARTER") => Unit::Months(3),
        Some(b"YEAR") => Unit::Months(12),
        _ => return Err(call.unsupported()),
    };
    Ok((unit, Zone::from_argument(call, 3)?))
}

fn add(call: &Signature) -> Result<Function> {
    let (unit, zone) = options(call)?;
    Ok(zoned_pair(zone, move |zone, count, instant| match unit {
        Unit::Months(months) => {
            add_months(zone, instant, i32::try_from(count.checked_mul(months)?).ok()?.into())
        }
        Unit::Micros(micros @ DAY..) => add_micros(zone, instant, count.checked_mul(micros)?),
        // Across a change of offset, Spark's versions differ on whether 24 hours make a day.
        Unit::Micros(micros) => {
            let elapsed = count.checked_mul(micros)?;
            instant.checked_add(elapsed).filter(|&end| add_micros(zone, instant, elapsed) == Some(end))
        }
    }))
}

/// Whole units between two local times.
fn count(call: &Signature) -> Result<Function> {
    let (unit, zone) = options(call)?;
    Ok(zoned_pair(zone, move |zone, start, end| {
        let (start, end) = (zone.local(start)?, zone.local(end)?);
        let elapsed = end.checked_sub(start)?;
        Some(match unit {
            Unit::Micros(micros) => elapsed / micros,
            Unit::Months(months) => {
                // The last day counts only once its time has reached that of the first.
                let first = start.div_euclid(DAY);
                (month_position(first + elapsed / DAY) - month_position(first)) / 32 / months
            }
        })
    }))
}

/// Grows by 32 with each month, and by 1 with each day in it.
fn month_position(days: i64) -> i64 {
    let date = Date::of(days);
    32 * (12 * date.year + date.month) + date.day
}
