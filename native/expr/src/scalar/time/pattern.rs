//! Timestamps written and read by a pattern such as `yyyy-MM-dd HH:mm`. The planner checks the pattern.

use firesteel_plan::Result;

use super::calendar::{DAY, Date, HOUR, MINUTE, SECOND, weekday};
use super::format::write_padded;
use super::parse::value_of;
use super::zone::Zone;
use crate::kernel::{Function, Signature};
use crate::registry::Scalar;
use crate::rows::Row;

const MONTHS: [&str; 12] = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
];
const WEEKDAYS: [&str; 7] = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"];

/// The digits of a second that a timestamp holds.
const FRACTION_DIGITS: usize = 6;

enum Piece {
    /// A letter, and how often it is repeated.
    Field(u8, usize),
    Text(Vec<u8>),
}

pub struct Pattern(Vec<Piece>);

pub const FUNCTIONS: &[Scalar] = &[
    Scalar::fallible("format_timestamp", format),
    Scalar::fallible("parse_timestamp", parse),
    Scalar::fallible("day_name", |_| Ok(short_name(|days| WEEKDAYS[weekday(days) as usize]))),
    Scalar::fallible("month_name", |_| Ok(short_name(|days| MONTHS[Date::of(days).month as usize - 1]))),
];

/// The arguments after the value: the pattern, the zone, and the microseconds in a unit of the timestamp.
fn options(call: &Signature) -> Result<(Pattern, Zone, i64)> {
    let (Some(text), Some(unit @ 1..)) = (call.bytes(1), call.integer(3)) else {
        return Err(call.unsupported());
    };
    Ok((Pattern::new(text), Zone::from_argument(call, 2)?, unit))
}

fn format(call: &Signature) -> Result<Function> {
    let (pattern, zone, unit) = options(call)?;
    let function = Function::strict(move |args| {
        let times = args.values[0].numbers::<i64>()?;
        let write = |row, out: &mut Vec<u8>| {
            let instant = times.get(row).checked_mul(unit)?;
            let offset = zone.offset_at(instant);
            pattern.write(instant.checked_add(offset)?, offset, out)
        };
        args.write_each_row(|row, out| Row::or_fallback(write(row, out)))
    });
    Ok(function.costly())
}

fn parse(call: &Signature) -> Result<Function> {
    let (pattern, zone, unit) = options(call)?;
    let function = Function::strict(move |args| {
        let texts = args.values[0].strings()?;
        let units = |row| {
            let (local, offset) = pattern.read(texts.get(row))?;
            let instant = offset.map_or_else(|| zone.instant(local), |offset| Some(local - offset))?;
            // Spark's versions round a negative fraction in different directions.
            (instant % unit >= 0).then_some(instant / unit)
        };
        args.each_row(|row| Row::or_fallback(units(row)))
    });
    Ok(function.costly())
}

/// Spark's 32-bit arithmetic decides the dates near the ends of the range.
fn short_name(name: fn(i64) -> &'static str) -> Function {
    Function::strict(move |args| {
        let dates = args.values[0].numbers::<i32>()?;
        args.write_each_row(|row, out| {
            let days = Some(i64::from(dates.get(row))).filter(|days| days.abs() < 1 << 30);
            Row::or_fallback(days).map(|days| out.extend_from_slice(&name(days).as_bytes()[..3]))
        })
    })
}

impl Pattern {
    pub fn new(text: &[u8]) -> Self {
        let mut pieces = Vec::new();
        for (index, part) in text.split(|&byte| byte == b'\'').enumerate() {
            let is_quoted = index % 2 == 1;
            pieces.extend(part.chunk_by(u8::eq).map(|run| match run[0] {
                letter if letter.is_ascii_alphabetic() && !is_quoted => Piece::Field(letter, run.len()),
                _ => Piece::Text(run.to_vec()),
            }));
        }
        Self(pieces)
    }

    /// `None` outside the years 1 to 9999.
    pub fn write(&self, local: i64, offset: i64, out: &mut Vec<u8>) -> Option<()> {
        let (days, time) = (local.div_euclid(DAY), local.rem_euclid(DAY));
        let date = Some(Date::of(days)).filter(|date| (1..=9999).contains(&date.year))?;
        for piece in &self.0 {
            let (letter, count) = match piece {
                &Piece::Field(letter, count) => (letter, count),
                Piece::Text(text) => {
                    out.extend_from_slice(text);
                    continue;
                }
            };
            let name = |name: &'static str| if count < 4 { &name.as_bytes()[..3] } else { name.as_bytes() };
            match (letter, count) {
                (b'y', 2) => write_padded(date.year % 100, count, out),
                (b'y', _) => write_padded(date.year, count, out),
                (b'M', 3..) => out.extend_from_slice(name(MONTHS[date.month as usize - 1])),
                (b'M', _) => write_padded(date.month, count, out),
                (b'd', _) => write_padded(date.day, count, out),
                (b'E', _) => out.extend_from_slice(name(WEEKDAYS[weekday(days) as usize])),
                (b'a', _) => out.extend_from_slice(if time < 12 * HOUR { b"AM" } else { b"PM" }),
                (b'h', _) => write_padded((time / HOUR + 11) % 12 + 1, count, out),
                (b'H', _) => write_padded(time / HOUR, count, out),
                (b'm', _) => write_padded(time / MINUTE % 60, count, out),
                (b's', _) => write_padded(time / SECOND % 60, count, out),
                (b'S', ..=9) => write_padded(time % SECOND * 1000 / 10_i64.pow(9 - count as u32), count, out),
                (b'X' | b'x' | b'Z', _) => write_offset(offset, letter, count, out)?,
                _ => return None,
            }
        }
        Some(())
    }

    /// The local time, and the offset if the pattern has one. `None` unless it is valid and each field has
    /// the pattern's width. A fraction may be shorter, and a single letter stands for up to two digits.
    pub fn read(&self, mut text: &[u8]) -> Option<(i64, Option<i64>)> {
        let (mut fields, mut micros, mut offset) = ([0; 6], 0, None);
        for piece in &self.0 {
            match *piece {
                Piece::Text(ref expected) => text = text.strip_prefix(expected.as_slice())?,
                Piece::Field(b'S', most) => {
                    let count = text.iter().take(most).take_while(|byte| byte.is_ascii_digit()).count();
                    let digits = text.split_off(..count).filter(|digits| !digits.is_empty())?;
                    micros =
                        value_of(digits.iter().copied().chain([b'0'; FRACTION_DIGITS]).take(FRACTION_DIGITS));
                }
                // It comes last.
                Piece::Field(letter @ (b'X' | b'x' | b'Z'), count) => {
                    offset = Some(read_offset(std::mem::take(&mut text), letter, count)?);
                }
                Piece::Field(letter, count) => {
                    let field = b"yMdHms".iter().position(|&field| field == letter)?;
                    let count =
                        count + usize::from(count == 1 && text.get(1).is_some_and(u8::is_ascii_digit));
                    fields[field] = number(text.split_off(..count)?)?;
                }
            }
        }
        let [year, month, day, hours, minutes, seconds] = fields;
        let days = i64::from(Date { year, month, day }.checked_days()?);
        let is_valid = text.is_empty() && year > 0 && hours < 24 && minutes < 60 && seconds < 60;
        is_valid.then_some((days * DAY + hours * HOUR + minutes * MINUTE + seconds * SECOND + micros, offset))
    }
}

fn number(digits: &[u8]) -> Option<i64> {
    digits.iter().all(u8::is_ascii_digit).then(|| value_of(digits.iter().copied()))
}

/// One `X` or `x` gives `+HH` or `+HHMM`, two give `+HHMM` and three `+HH:MM`. `Z` is like `xx`, and `X`
/// writes zero as `Z`. `None` for an offset with seconds.
fn write_offset(offset: i64, letter: u8, count: usize, out: &mut Vec<u8>) -> Option<()> {
    if offset == 0 && letter == b'X' {
        out.push(b'Z');
        return Some(());
    }
    let (count, minutes) = (if letter == b'Z' { 2 } else { count }, offset.abs() / MINUTE);
    out.push(if offset < 0 { b'-' } else { b'+' });
    write_padded(minutes / 60, 2, out);
    if count == 3 {
        out.push(b':');
    }
    if count > 1 || minutes % 60 != 0 {
        write_padded(minutes % 60, 2, out);
    }
    (offset % MINUTE == 0).then_some(())
}

/// Reads the forms that [`write_offset`] gives.
fn read_offset(text: &[u8], letter: u8, count: usize) -> Option<i64> {
    let (sign, hours, minutes) = match (text, if letter == b'Z' { 2 } else { count }) {
        (b"Z", _) if letter == b'X' => return Some(0),
        (&[sign, h1, h2], 1) => (sign, [h1, h2], *b"00"),
        (&[sign, h1, h2, m1, m2], 1 | 2) | (&[sign, h1, h2, b':', m1, m2], 3) => (sign, [h1, h2], [m1, m2]),
        _ => return None,
    };
    let size = number(&hours).filter(|&hours| hours < 18)? * HOUR
        + number(&minutes).filter(|&minutes| minutes < 60)? * MINUTE;
    match sign {
        b'+' => Some(size),
        b'-' => Some(-size),
        _ => None,
    }
}
