//! Numbers the distinct keys of an aggregate or a join.
//!
//! A key becomes a few 64-bit words: numbers by their bits, and strings and nested values by the
//! number that their column's own table gives them. One table over words then serves all types.

mod bytes_table;
mod packing;
mod word_table;

use arrow_array::ArrayRef;
use arrow_schema::DataType;
use firesteel_plan::Result;

use bytes_table::BytesTable;
pub use packing::Scratch;
use packing::{NULL_NUMBER, Packed, Packing};
use word_table::WordTable;

/// In place of an id: the key is not in the table.
pub const ABSENT: u32 = u32::MAX;

/// Gives keys the ids 0, 1, 2 and so on. NULL equals NULL.
pub struct KeyTable {
    packing: Packing,
    words: Words,
    /// Keys of many words, and those with a NULL number, for which the words have no room.
    others: BytesTable,
    count: u32,
}

enum Words {
    /// The column's own numbers serve as ids. Those from `null_id` on move up, to make room for NULL's.
    Numbers {
        null_id: u32,
    },
    One(WordTable<1>),
    Two(WordTable<2>),
    Three(WordTable<3>),
    Many,
}

impl KeyTable {
    /// A table with room for `capacity` keys.
    pub fn new(types: &[DataType], capacity: usize) -> Result<Self> {
        let packing = Packing::new(types)?;
        let words = match packing.width() {
            _ if packing.is_one_number() => Words::Numbers { null_id: ABSENT },
            1 => Words::One(WordTable::new(capacity)),
            2 => Words::Two(WordTable::new(capacity)),
            3 => Words::Three(WordTable::new(capacity)),
            _ => Words::Many,
        };
        Ok(Self { packing, words, others: BytesTable::default(), count: 0 })
    }

    pub fn count(&self) -> usize {
        self.count as usize
    }

    /// Its size, allowing for the growth that another batch may cause.
    pub fn bytes(&self) -> usize {
        let words = match &self.words {
            Words::One(table) => table.bytes(),
            Words::Two(table) => table.bytes(),
            Words::Three(table) => table.bytes(),
            Words::Numbers { .. } | Words::Many => 0,
        };
        words + self.others.bytes() + self.packing.bytes()
    }

    /// The id of each row's key, and the rows that brought new keys, in the order of their ids.
    pub fn insert(&mut self, keys: &[ArrayRef], scratch: &mut Scratch) -> Result<(Vec<u32>, Vec<u32>)> {
        let packed = self.packing.pack_and_learn(keys, scratch)?;
        let (mut ids, mut new_rows) = (vec![ABSENT; packed.rows], Vec::new());
        let first_id = self.count;
        let mut next_id = |row: usize| {
            new_rows.push(row as u32);
            first_id + new_rows.len() as u32 - 1
        };
        let skipped = packed.irregular.as_ref();
        match &mut self.words {
            Words::Numbers { null_id } => {
                let mut count = first_id;
                for (row, (id, &number)) in ids.iter_mut().zip(&packed.words).enumerate() {
                    if number as u32 == NULL_NUMBER {
                        *null_id = count.min(*null_id);
                    }
                    *id = id_of_number(number as u32, *null_id);
                    if *id == count {
                        count = next_id(row) + 1;
                    }
                }
            }
            Words::One(table) => table.insert(packed.words.as_chunks().0, skipped, &mut ids, &mut next_id),
            Words::Two(table) => table.insert(packed.words.as_chunks().0, skipped, &mut ids, &mut next_id),
            Words::Three(table) => table.insert(packed.words.as_chunks().0, skipped, &mut ids, &mut next_id),
            Words::Many => {}
        }
        if skipped.is_some() || matches!(self.words, Words::Many) {
            let rows: Vec<_> = (0..ids.len()).filter(|&row| ids[row] == ABSENT).collect();
            let spelled = self.packing.spell_out(&packed, &rows);
            let hashes: Vec<_> = spelled.keys().map(|key| self.others.hash(key)).collect();
            for (nth, (key, row)) in spelled.keys().zip(rows).enumerate() {
                self.others.fetch_ahead(&hashes, nth);
                ids[row] = self.others.insert(key, hashes[nth], || next_id(row));
            }
        }
        self.count += new_rows.len() as u32;
        Ok((ids, new_rows))
    }

    /// The id of each row's key, or [`ABSENT`]. Here a key with a NULL column equals nothing.
    pub fn find(&self, keys: &[ArrayRef], scratch: &mut Scratch) -> Result<Vec<u32>> {
        let packed: Packed = self.packing.pack_known(keys, scratch)?;
        let mut ids = match &self.words {
            &Words::Numbers { null_id } => {
                packed.words.iter().map(|&number| id_of_number(number as u32, null_id)).collect()
            }
            Words::One(table) => table.find(packed.words.as_chunks().0),
            Words::Two(table) => table.find(packed.words.as_chunks().0),
            Words::Three(table) => table.find(packed.words.as_chunks().0),
            Words::Many => {
                let spelled = self.packing.spell_out(&packed, &Vec::from_iter(0..packed.rows));
                let hashes: Vec<_> = spelled.keys().map(|key| self.others.hash(key)).collect();
                let find = |(row, key)| {
                    self.others.fetch_ahead(&hashes, row);
                    self.others.find(key, hashes[row])
                };
                spelled.keys().enumerate().map(find).collect()
            }
        };
        keys.iter().for_each(|key| forget_nulls(key, &mut ids));
        Ok(ids)
    }
}

#[inline]
fn id_of_number(number: u32, null_id: u32) -> u32 {
    if number == NULL_NUMBER { null_id } else { number.saturating_add((number >= null_id).into()) }
}

/// Makes the ids of the rows where `key` is NULL [`ABSENT`].
pub fn forget_nulls(key: &ArrayRef, ids: &mut [u32]) {
    if let Some(nulls) = key.logical_nulls().filter(|nulls| nulls.null_count() > 0) {
        (!nulls.inner()).set_indices().for_each(|row| ids[row] = ABSENT);
    }
}

/// Asks for a cache line that will be read soon.
#[inline]
pub fn prefetch<T>(item: &T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: SSE is part of x86-64's baseline, and a prefetch reads and writes nothing.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(std::ptr::from_ref(item).cast());
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = item;
}
