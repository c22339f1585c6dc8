//! A hash table from a few words to an id.
//!
//! Keys lie in the slots and collisions go to the next slot, so a lookup touches one cache line,
//! which is known from the hash alone and can be fetched ahead.

use arrow_buffer::BooleanBuffer;
use firesteel_columns::Batch;

use super::{ABSENT, prefetch};

/// How many rows ahead a slot is fetched.
const LOOK_AHEAD: usize = 16;
const MIN_SLOTS: usize = 256;

#[derive(Clone, Copy)]
#[repr(C, packed(4))]
struct Slot<const N: usize> {
    key: [u64; N],
    /// The id plus one, so that zeroed memory is empty, and an empty slot yields [`ABSENT`].
    tag: u32,
}

pub struct WordTable<const N: usize> {
    /// A power of two of them, at most half full.
    slots: Vec<Slot<N>>,
    count: usize,
}

#[inline]
fn hash<const N: usize>(key: &[u64; N]) -> usize {
    let mix = |hash: u64, word: &u64| {
        let product = u128::from(hash ^ word) * 0x9e37_79b9_7f4a_7c15;
        product as u64 ^ (product >> 64) as u64
    };
    (key.iter().fold(0x243f_6a88_85a3_08d3, mix).wrapping_mul(0xd6e8_feb8_6659_fd93) >> 32) as usize
}

impl<const N: usize> WordTable<N> {
    pub fn new(capacity: usize) -> Self {
        Self {
            slots: vec![Slot { key: [0; N], tag: 0 }; (2 * capacity).next_power_of_two().max(MIN_SLOTS)],
            count: 0,
        }
    }

    pub fn bytes(&self) -> usize {
        let is_about_to_grow = 2 * (self.count + Batch::TARGET_ROWS) > self.slots.len();
        size_of_val(self.slots.as_slice()) * if is_about_to_grow { 3 } else { 1 }
    }

    /// The slot that holds `key`, or else the empty one where it belongs.
    #[inline]
    fn position(&self, key: &[u64; N], hash: usize) -> usize {
        let mask = self.slots.len() - 1;
        let mut position = hash & mask;
        loop {
            let slot = self.slots[position];
            if { slot.key } == *key || slot.tag == 0 {
                return position;
            }
            position = (position + 1) & mask;
        }
    }

    #[inline]
    fn fetch_ahead(&self, hashes: &[usize], row: usize) {
        if let Some(hash) = hashes.get(row + LOOK_AHEAD) {
            let mask = self.slots.len() - 1;
            prefetch(&self.slots[hash & mask]);
            // A wide slot often ends in the next cache line.
            if N > 1 {
                prefetch(&self.slots[(hash + 1) & mask]);
            }
        }
    }

    /// Sets the `ids` of all rows but the `skipped`. `next_id` is called with each row of a new key.
    pub fn insert(
        &mut self,
        keys: &[[u64; N]],
        skipped: Option<&BooleanBuffer>,
        ids: &mut [u32],
        mut next_id: impl FnMut(usize) -> u32,
    ) {
        let hashes: Vec<_> = keys.iter().map(hash).collect();
        for (row, ((key, &hash), id)) in keys.iter().zip(&hashes).zip(ids).enumerate() {
            if skipped.is_some_and(|skipped| skipped.value(row)) {
                continue;
            }
            self.fetch_ahead(&hashes, row);
            let position = self.position(key, hash);
            *id = self.slots[position].tag.wrapping_sub(1);
            if *id == ABSENT {
                *id = next_id(row);
                self.slots[position] = Slot { key: *key, tag: *id + 1 };
                self.count += 1;
                if 2 * self.count > self.slots.len() {
                    self.grow();
                }
            }
        }
    }

    pub fn find(&self, keys: &[[u64; N]]) -> Vec<u32> {
        let hashes: Vec<_> = keys.iter().map(hash).collect();
        let find = |(row, (key, &hash))| {
            self.fetch_ahead(&hashes, row);
            self.slots[self.position(key, hash)].tag.wrapping_sub(1)
        };
        keys.iter().zip(&hashes).enumerate().map(find).collect()
    }

    #[cold]
    fn grow(&mut self) {
        let old = std::mem::replace(self, Self { count: self.count, ..Self::new(self.slots.len()) });
        for slot in old.slots.into_iter().filter(|slot| slot.tag != 0) {
            let key = slot.key;
            let position = self.position(&key, hash(&key));
            self.slots[position] = slot;
        }
    }
}
