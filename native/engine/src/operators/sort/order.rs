//! Orders rows by their encoded keys.
//!
//! A row becomes one integer: the first bytes of its key that are not the same in all rows, and below them
//! its place in the input. Most keys fit, so sorting the integers is nearly all the work.

use std::cmp::Ordering;

use arrow_array::{Array, BinaryArray};
use firesteel_plan::Result;
use firesteel_runtime::host::Task;

/// A range of this many rows is sorted in one go, between two checks for cancellation.
const SORTED_AT_ONCE: usize = 1 << 18;
/// How much of a key is searched for bytes that differ.
const HEAD_BYTES: usize = 32;

type Entry = u128;

/// Rows that tie keep the order of the input.
pub struct Order {
    entries: Vec<Entry>,
    row_bits: u32,
    place_bits: u32,
}

impl Order {
    pub const BYTES_PER_ROW: usize = size_of::<Entry>();

    /// Takes the keys of each batch.
    pub fn of(keys: &[&BinaryArray], task: &dyn Task) -> Result<Self> {
        let bits = |count: usize| usize::BITS - count.leading_zeros();
        let row_bits = bits(keys.iter().map(|keys| keys.len()).max().unwrap_or(0));
        let place_bits = row_bits + bits(keys.len());
        let (mut positions, longest) = differing_bytes(keys);
        let room = ((Entry::BITS - place_bits) / 8) as usize;
        let is_whole = positions.len() <= room && longest <= HEAD_BYTES;
        positions.truncate(room);

        let mut entries = Vec::with_capacity(keys.iter().map(|keys| keys.len()).sum());
        for (batch, keys) in (0_u128..).zip(keys) {
            entries.extend((batch << row_bits..).zip(keys.iter().flatten()).map(|(place, key)| {
                let byte = |position: usize| Entry::from(key.get(position).copied().unwrap_or(0));
                positions.iter().fold(0, |prefix, &position| prefix << 8 | byte(position)) << place_bits
                    | place
            }));
        }
        sort_by(&mut entries, Entry::cmp, task)?;

        let mut order = Self { entries: Vec::new(), row_bits, place_bits };
        if !is_whole {
            let key = |entry: &Entry| {
                let (batch, row) = order.place(*entry);
                keys[batch].value(row)
            };
            let ties = entries.chunk_by_mut(|one, other| one >> place_bits == other >> place_bits);
            let mut rows_unchecked = 0;
            for tied in ties.filter(|tied| tied.len() > 1) {
                rows_unchecked += tied.len();
                if rows_unchecked > SORTED_AT_ONCE {
                    task.check_cancelled()?;
                    rows_unchecked = 0;
                }
                sort_by(tied, |one, other| key(one).cmp(key(other)).then(one.cmp(other)), task)?;
            }
        }
        order.entries = entries;
        Ok(order)
    }

    /// The batch and the row of each, without the first `skipped`.
    pub fn places(&self, skipped: usize) -> impl Iterator<Item = (usize, usize)> {
        self.entries[skipped..].iter().map(|&entry| self.place(entry))
    }

    fn place(&self, entry: Entry) -> (usize, usize) {
        let place = entry as usize & ((1 << self.place_bits) - 1);
        (place >> self.row_bits, place & ((1 << self.row_bits) - 1))
    }
}

/// The positions in the keys' heads at which some differ, and the length of the longest key. No key starts
/// with another, so a short one can be padded with zeros.
fn differing_bytes(keys: &[&BinaryArray]) -> (Vec<usize>, usize) {
    let (mut in_any, mut in_all, mut longest) = ([0_u8; HEAD_BYTES], [u8::MAX; HEAD_BYTES], 0);
    for key in keys.iter().flat_map(|keys| keys.iter().flatten()) {
        let (mut head, length) = ([0; HEAD_BYTES], key.len().min(HEAD_BYTES));
        head[..length].copy_from_slice(&key[..length]);
        for position in 0..HEAD_BYTES {
            in_any[position] |= head[position];
            in_all[position] &= head[position];
        }
        longest = longest.max(key.len());
    }
    ((0..HEAD_BYTES).filter(|&position| in_any[position] != in_all[position]).collect(), longest)
}

fn sort_by(
    entries: &mut [Entry],
    compare: impl Fn(&Entry, &Entry) -> Ordering + Copy,
    task: &dyn Task,
) -> Result<()> {
    if entries.len() <= SORTED_AT_ONCE {
        entries.sort_unstable_by(compare);
        return Ok(());
    }
    task.check_cancelled()?;
    if entries.is_sorted_by(|one, other| compare(one, other).is_le()) {
        return Ok(());
    }
    let (lower, _, upper) = entries.select_nth_unstable_by(entries.len() / 2, compare);
    sort_by(lower, compare, task)?;
    sort_by(upper, compare, task)
}
