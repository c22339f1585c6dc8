//! Makes arrays from single values. They can be far larger than the arguments.

use firesteel_columns::range_bytes;
use firesteel_plan::{Result, TypeKind};

use super::build::{MAX_GROWN_BYTES, Shape, gather, item_type, unless_null};
use crate::kernel::{Arguments, Function, Order, Output, Signature, not_null};
use crate::registry::Scalar;
use crate::rows::Row;
use crate::scalar::numbers::longs;
use crate::scalar::time::calendar::DAY;
use crate::scalar::time::timestamps::{add_micros, add_months};
use crate::scalar::time::zone::Zone;
use crate::value::Numbers;

pub const FUNCTIONS: &[Scalar] = &[
    Scalar::fallible("array_repeat", |_| {
        Ok(Function::with_nulls(repeat).in_order(Order::Backwards(not_null)).costly())
    }),
    Scalar::fallible("sequence", |call| {
        let has_step = call.arguments.len() > 2;
        Ok(Function::strict(move |args| sequence(args, has_step, 1, |range, out| range.append(out))).costly())
    }),
    // The last argument is the time zone.
    Scalar::fallible("time_sequence", time_sequence),
];

fn repeat(args: &Arguments) -> Result<Output> {
    let args = &unless_null(args, &args.values[1..]);
    let (items, counts) = (&args.values[0], args.values[1].numbers::<i32>()?);
    let mut total = 0;
    let shape = Shape::of(args, |row| {
        let (item, count) = (items.index(row), counts.get(row).max(0) as usize);
        let bytes = count.saturating_mul(range_bytes(&items.array, item..item + 1) + size_of::<i32>());
        if bytes > MAX_GROWN_BYTES {
            return Row::Fallback;
        }
        total += bytes;
        Row::Value(count)
    })?;
    args.room.after(total)?;
    let mut positions = Vec::with_capacity(shape.lengths().sum());
    for (row, count) in shape.lengths().enumerate() {
        positions.resize(positions.len() + count, items.index(row) as i32);
    }
    shape.fill(args, &gather(&items.array, positions)?)
}

/// The arguments of one row. The sequence includes `stop` if a step leads there.
#[derive(Clone, Copy)]
struct Steps {
    start: i64,
    stop: i64,
    step: i64,
}

impl Steps {
    /// `None` if the steps never reach the end, or are too many.
    fn length(self) -> Option<usize> {
        let distance = self.stop.checked_sub(self.start)?;
        if distance == 0 {
            return Some(1);
        }
        let steps = distance.checked_div(self.step).filter(|_| (distance < 0) == (self.step < 0))?;
        Some(steps as usize + 1).filter(|&length| length <= MAX_GROWN_BYTES / size_of::<i64>())
    }

    fn append(self, out: &mut Values) -> Option<()> {
        let length = self.length()?;
        if out.has_room_for(length) {
            out.values.extend((0..length as i64).map(|steps| self.start + steps * self.step));
        }
        Some(())
    }
}

/// The items of all rows so far.
struct Values {
    values: Vec<i64>,
    most: usize,
    /// The most that was asked for.
    needed: usize,
}

impl Values {
    fn has_room_for(&mut self, more: usize) -> bool {
        self.needed = self.needed.max(self.values.len() + more);
        self.needed <= self.most
    }
}

/// Without a step, it goes by `unit` towards the end. `append` gives `None` to leave the row to Spark.
fn sequence(
    args: &Arguments,
    has_step: bool,
    unit: i64,
    append: impl Fn(Steps, &mut Values) -> Option<()>,
) -> Result<Output> {
    let (starts, stops) = (longs(&args.values[0])?, longs(&args.values[1])?);
    let (starts, stops) = (Numbers::new(&starts), Numbers::new(&stops));
    let steps = has_step.then(|| longs(&args.values[2])).transpose()?;
    let steps = steps.as_deref().map(Numbers::new);
    let mut out = Values { values: Vec::new(), most: args.room.bytes() / size_of::<i64>(), needed: 0 };
    let shape = Shape::of(args, |row| {
        let (start, stop, before) = (starts.get(row), stops.get(row), out.values.len());
        let step = steps.map_or(if start <= stop { unit } else { -unit }, |steps| steps.get(row));
        if append(Steps { start, stop, step }, &mut out).is_none() {
            out.values.truncate(before);
            return Row::Fallback;
        }
        Row::Value(out.values.len() - before)
    })?;
    args.room.after(out.needed * size_of::<i64>())?;
    let elements = Arguments { data_type: item_type(args.data_type)?, wanted: None, ..*args };
    shape.fill(args, &elements.output_longs(out.values)?.array)
}

/// A step is in months or in microseconds. Its whole days follow the calendar.
fn time_sequence(call: &Signature) -> Result<Function> {
    let has_step = call.arguments.len() > 3;
    let zone = Zone::from_argument(call, 2 + usize::from(has_step))?;
    let is_date = call.field(0)?.kind() == TypeKind::Date;
    let is_in_months = has_step && call.field(2)?.kind() == TypeKind::YearMonthInterval;
    let append = move |steps: Steps, out: &mut Values| match (is_date, is_in_months, steps.step) {
        (true, _, 0) => None,
        (true, false, step) if step.unsigned_abs() < DAY as u64 => None,
        (true, false, step) if step % DAY == 0 => Steps { step: step / DAY, ..steps }.append(out),
        (false, false, step) if step.unsigned_abs() < DAY as u64 => steps.append(out),
        (false, true, 0) => steps.append(out),
        (false, ..) => follow_calendar(&zone, steps, is_in_months, out, Some),
        (true, ..) => {
            let (start, stop) = (zone.start_of_day(steps.start)?, zone.start_of_day(steps.stop)?);
            let day_of = |instant| Some(zone.local(instant)?.div_euclid(DAY));
            follow_calendar(&zone, Steps { start, stop, ..steps }, is_in_months, out, day_of)
        }
    };
    Ok(Function::strict(move |args| sequence(args, has_step, DAY, &append)).costly())
}

/// Each instant is a multiple of the step after the first one, so a short month does not move the later ones.
fn follow_calendar(
    zone: &Zone,
    Steps { start, stop, step }: Steps,
    is_in_months: bool,
    out: &mut Values,
    item_of: impl Fn(i64) -> Option<i64>,
) -> Option<()> {
    let shortest = if is_in_months { step.checked_mul(28 * DAY)? } else { step };
    // Spark makes room for this estimate and one more.
    let most = Steps { start, stop, step: shortest }.length()? + 1;
    if !out.has_room_for(most) {
        return Some(());
    }
    for count in 0..=most as i64 {
        let instant = match is_in_months {
            true => add_months(zone, start, i32::try_from(count * step).ok()?.into())?,
            false => {
                let days_later = add_micros(zone, start, count.checked_mul(step - step % DAY)?)?;
                days_later.checked_add(count.checked_mul(step % DAY)?)?
            }
        };
        // Going back, Spark's bound is a microsecond too far.
        let is_past_end =
            if step > 0 { instant >= stop.checked_add(1)? } else { instant < stop.checked_sub(1)? };
        if is_past_end {
            return Some(());
        }
        out.values.push(item_of(instant)?);
    }
    None
}
