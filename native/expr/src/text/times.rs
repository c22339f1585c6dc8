//! Dates and timestamps in JSON and CSV.

use firesteel_plan::{EvalMode, Result, TextValues, TypeKind};

use crate::arrays::malformed;
use crate::rows::Row;
use crate::scalar::time::calendar::DAY;
use crate::scalar::time::parse;
use crate::scalar::time::pattern::Pattern;
use crate::scalar::time::zone::Zone;

/// The planner has checked each pattern whose type occurs.
pub struct TimeFormats {
    zone: Zone,
    date: Pattern,
    timestamp: Option<Pattern>,
    local_timestamp: Option<Pattern>,
}

impl TimeFormats {
    pub fn new(options: &TextValues) -> Result<Self> {
        let pattern = |text: &String| Pattern::new(text.as_bytes());
        Ok(Self {
            zone: Zone::decode(&options.zone).ok_or_else(|| malformed("the zone's rules are cut short"))?,
            date: pattern(&options.date_format),
            timestamp: options.timestamp_format.as_ref().map(pattern),
            local_timestamp: options.timestamp_ntz_format.as_ref().map(pattern),
        })
    }

    pub fn read_date(&self, text: &[u8]) -> Option<i32> {
        let (local, None) = self.date.read(text)? else { return None };
        (local % DAY == 0).then_some((local / DAY) as i32)
    }

    pub fn read_timestamp(&self, text: &[u8]) -> Option<i64> {
        match read(self.timestamp.as_ref(), text)? {
            (local, Some(offset)) => local.checked_sub(offset),
            (local, None) => self.zone.instant(local),
        }
    }

    pub fn read_local_timestamp(&self, text: &[u8]) -> Option<i64> {
        let (local, offset) = read(self.local_timestamp.as_ref(), text)?;
        offset.is_none().then_some(local)
    }

    /// Writes a date or a timestamp, from its storage.
    pub fn write(&self, kind: TypeKind, time: i64, out: &mut Vec<u8>) -> Option<()> {
        match kind {
            TypeKind::Date => self.date.write(time.checked_mul(DAY)?, 0, out),
            TypeKind::TimestampNtz => self.local_timestamp.as_ref()?.write(time, 0, out),
            _ => self.timestamp.as_ref()?.write(self.zone.local(time)?, self.zone.offset_at(time), out),
        }
    }
}

/// Without a pattern, Spark reads what a cast does.
fn read(pattern: Option<&Pattern>, text: &[u8]) -> Option<(i64, Option<i64>)> {
    match pattern {
        Some(pattern) => pattern.read(text),
        None => match parse::timestamp(text, EvalMode::Ansi) {
            Row::Value(time) => Some(time),
            Row::Null | Row::Fallback => None,
        },
    }
}
