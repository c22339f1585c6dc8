//! A time zone's rules, as the JVM that planned the query knows them.
//!
//! They come as little-endian 64-bit counts of seconds: the instant from which they repeat every 400
//! years, the first offset, then the instant and new offset of each change up to the end of that cycle.

use firesteel_plan::Result;

use super::calendar::{CYCLE_DAYS, DAY, SECOND};
use crate::kernel::Signature;

/// Times are microseconds since 1970, on the zone's clocks if they are *local*. A method gives `None`
/// on overflow.
pub struct Zone {
    repeats_from: i64,
    /// The instants at which the offset changes.
    changes: Vec<i64>,
    /// For each change, the local time at which its gap or overlap ends.
    settled: Vec<i64>,
    /// Before each change, and after the last.
    offsets: Vec<i64>,
}

impl Zone {
    /// UTC, if the call has no such argument.
    pub fn from_argument(call: &Signature, position: usize) -> Result<Self> {
        Self::decode(call.bytes(position).unwrap_or(&[0; 16])).ok_or_else(|| call.unsupported())
    }

    pub fn decode(rules: &[u8]) -> Option<Self> {
        let words = rules.as_chunks().0;
        let micros = |word: &[u8; 8]| i64::from_le_bytes(*word).saturating_mul(SECOND);
        let changes = words.iter().skip(2).step_by(2).map(micros).collect::<Vec<_>>();
        let offsets = words.iter().skip(1).step_by(2).map(micros).collect::<Vec<_>>();
        if offsets.len() != changes.len() + 1 {
            return None;
        }
        let settled =
            changes.iter().zip(offsets.windows(2)).map(|(at, both)| at + both[0].max(both[1])).collect();
        Some(Self { repeats_from: micros(&words[0]), changes, settled, offsets })
    }

    /// The time that the listed changes cover and that has the same rules.
    #[inline]
    fn folded(&self, time: i64) -> i64 {
        const CYCLE: i64 = CYCLE_DAYS * DAY;
        if time < self.repeats_from + CYCLE {
            return time;
        }
        self.repeats_from + (time.abs_diff(self.repeats_from) % CYCLE as u64) as i64
    }

    #[inline]
    pub fn offset_at(&self, instant: i64) -> i64 {
        let instant = self.folded(instant);
        self.offsets[self.changes.partition_point(|&change| change <= instant)]
    }

    #[inline]
    pub fn local(&self, instant: i64) -> Option<i64> {
        instant.checked_add(self.offset_at(instant))
    }

    /// A local time that was skipped or repeated has the offset from before the change.
    #[inline]
    pub fn instant(&self, local: i64) -> Option<i64> {
        local.checked_sub(self.offsets[self.next_change(local)])
    }

    #[inline]
    fn next_change(&self, local: i64) -> usize {
        let local = self.folded(local);
        self.settled.partition_point(|&settled| settled <= local)
    }

    /// Changes an instant's local time. If the new one is repeated, it keeps its offset if it can.
    #[inline]
    pub fn adjust(&self, instant: i64, change: impl FnOnce(i64) -> Option<i64>) -> Option<i64> {
        let offset = self.offset_at(instant);
        let local = change(instant.checked_add(offset)?)?;
        let kept = local.checked_sub(offset)?;
        if self.offset_at(kept) == offset { Some(kept) } else { self.instant(local) }
    }

    /// If midnight was skipped, the day starts at the change.
    pub fn start_of_day(&self, days: i64) -> Option<i64> {
        let midnight = days.checked_mul(DAY)?;
        let instant = self.instant(midnight)?;
        if self.local(instant)? == midnight {
            return Some(instant);
        }
        (midnight - self.folded(midnight)).checked_add(*self.changes.get(self.next_change(midnight))?)
    }
}
