//! A join's build side, in memory.
//!
//! ```text
//! key --index--> id --starts--> a range of `order` --> `rows`
//! ```

use std::ops::Range;
use std::sync::Arc;

use arrow_array::{Array, ArrayRef, UInt32Array};
use arrow_schema::DataType;
use firesteel_columns::references::refer_to;
use firesteel_columns::{Batch, KeySet, array_bytes, integer_values, non_null_integers};
use firesteel_plan::Result;
use firesteel_runtime::cpu::vectorized;
use firesteel_runtime::host::Task;
use once_cell::sync::OnceCell;

use super::rows::Rows;
use crate::key_table::{ABSENT, KeyTable, Scratch, forget_nulls};
use crate::plan_columns::malformed;

/// Integer keys get a bitmap if it takes at most this many bits for each row, or this many in all.
const RANKED_BITS_PER_ROW: u64 = 128;
const RANKED_BITS: u64 = 1 << 18;
/// What each row takes while the index is made: its key, its slot, its id and its place.
const INDEX_BYTES_PER_ROW: usize = 64;

pub struct Table {
    pub rows: Rows,
    keys: Vec<ArrayRef>,
    index: Index,
    /// Where each id's rows start in `order`, and where the last end. Empty if keys are unique.
    starts: Vec<u32>,
    /// The rows' numbers, by id. Empty if that is the order they came in.
    order: Vec<u32>,
    key_sets: Vec<OnceCell<Option<Arc<KeySet>>>>,
}

enum Index {
    /// Without keys, every row has id 0.
    Everything,
    Ranked(Ranked),
    Hashed(Box<KeyTable>),
}

/// One bit for each integer from `min` on. A key's id is the number of keys below it. This is far
/// smaller than a hash table, and keys that are near each other stay so.
struct Ranked {
    min: i64,
    words: Vec<RankedWord>,
}

#[derive(Clone, Copy, Default)]
#[repr(C, packed(4))]
struct RankedWord {
    bits: u64,
    keys_before: u32,
}

impl Ranked {
    fn new(keys: &[i64]) -> Option<Self> {
        let (min, max) = (*keys.iter().min()?, *keys.iter().max()?);
        let span = Some(max.abs_diff(min))
            .filter(|&span| span <= RANKED_BITS.max(keys.len() as u64 * RANKED_BITS_PER_ROW))?;
        let mut words = vec![RankedWord::default(); span as usize / 64 + 1];
        for offset in keys.iter().map(|key| key.abs_diff(min)) {
            words[(offset / 64) as usize].bits |= 1 << (offset % 64);
        }
        let mut count = 0;
        for word in &mut words {
            word.keys_before = count;
            count += word.bits.count_ones();
        }
        Some(Self { min, words })
    }

    fn count(&self) -> usize {
        self.words.last().map_or(0, |last| last.keys_before + last.bits.count_ones()) as usize
    }

    fn find(&self, keys: &[i64]) -> Vec<u32> {
        let find = |key: &i64| {
            let offset = key.wrapping_sub(self.min) as u64;
            let word = self.words.get((offset / 64) as usize).copied().unwrap_or_default();
            let up_to_key = word.bits << (63 - offset % 64);
            std::hint::select_unpredictable(
                up_to_key >> 63 == 1,
                (word.keys_before + up_to_key.count_ones()).wrapping_sub(1),
                ABSENT,
            )
        };
        let mut ids = vec![0; keys.len()];
        vectorized(
            #[inline(always)]
            || {
                for (id, key) in ids.iter_mut().zip(keys) {
                    *id = find(key);
                }
            },
        );
        ids
    }
}

impl Table {
    /// The most that making a table of such rows takes.
    pub fn bytes_to_build(rows: usize, bytes: usize) -> usize {
        2 * bytes + INDEX_BYTES_PER_ROW * rows
    }

    pub fn new(batch: Batch, keys: Vec<ArrayRef>, task: &dyn Task) -> Result<Self> {
        let ranked = if let [key] = keys.as_slice() {
            non_null_integers(key).and_then(|keys| Ranked::new(&keys))
        } else {
            None
        };
        let mut ids = Vec::new();
        let (count, index) = match (keys.as_slice(), ranked) {
            ([], _) => {
                ids = vec![0; batch.rows];
                (1, Index::Everything)
            }
            ([key], Some(ranked)) => {
                ids = ranked.find(&integer_values(key).unwrap_or_default());
                (ranked.count(), Index::Ranked(ranked))
            }
            _ => {
                let types: Vec<_> = keys.iter().map(|key| plain_type(key).clone()).collect();
                let (mut table, mut scratch) = (KeyTable::new(&types, batch.rows / 2)?, Scratch::default());
                let keys = Batch { columns: keys.clone(), rows: batch.rows };
                for start in (0..batch.rows).step_by(Batch::TARGET_ROWS) {
                    task.check_cancelled()?;
                    let part = keys.slice(start, Batch::TARGET_ROWS.min(batch.rows - start));
                    ids.extend(table.insert(&part.columns, &mut scratch)?.0);
                }
                (table.count(), Index::Hashed(Box::new(table)))
            }
        };
        keys.iter().for_each(|key| forget_nulls(key, &mut ids));
        let (starts, order) = group_rows(&ids, count);
        Ok(Self {
            rows: Rows::repeatable(batch),
            key_sets: keys.iter().map(|_| OnceCell::new()).collect(),
            keys,
            index,
            starts,
            order,
        })
    }

    pub fn row_count(&self) -> usize {
        self.rows.batch.rows
    }

    pub fn bytes(&self) -> usize {
        let index = match &self.index {
            Index::Everything => 0,
            Index::Ranked(ranked) => size_of_val(ranked.words.as_slice()),
            Index::Hashed(table) => table.bytes(),
        };
        // Computed keys and key sets take up to about this much for each row.
        self.rows.batch.bytes()
            + index
            + 4 * (self.starts.len() + self.order.len())
            + 8 * self.keys.len() * self.row_count()
    }

    /// The id of each of `count` keys, or [`ABSENT`]. An empty table does not look at `keys`.
    pub fn find(&self, keys: &[ArrayRef], count: usize, scratch: &mut Scratch) -> Result<Vec<u32>> {
        match &self.index {
            _ if self.row_count() == 0 => Ok(vec![ABSENT; count]),
            Index::Everything => Ok(vec![0; count]),
            Index::Hashed(table) => table.find(keys, scratch),
            Index::Ranked(ranked) => {
                let values = integer_values(&keys[0]).ok_or_else(|| malformed("join key"))?;
                let mut ids = ranked.find(&values);
                forget_nulls(&keys[0], &mut ids);
                Ok(ids)
            }
        }
    }

    /// One more than the greatest id.
    pub fn id_count(&self) -> usize {
        if self.has_unique_keys() { self.row_count() } else { self.starts.len() - 1 }
    }

    pub fn has_unique_keys(&self) -> bool {
        self.starts.is_empty()
    }

    /// The places of an id's rows, for [`Self::row_at`].
    #[inline]
    pub fn places(&self, id: u32) -> Range<u32> {
        if self.has_unique_keys() {
            id..id + 1
        } else {
            self.starts[id as usize]..self.starts[id as usize + 1]
        }
    }

    #[inline]
    pub fn row_at(&self, place: u32) -> u32 {
        self.order.get(place as usize).copied().unwrap_or(place)
    }

    pub fn has_null_key(&self) -> bool {
        self.keys.iter().any(|key| key.logical_null_count() > 0)
    }

    /// The values of one key column, if they are integers.
    pub fn key_set(&self, key: usize) -> Option<Arc<KeySet>> {
        self.key_sets[key]
            .get_or_init(|| Some(Arc::new(KeySet::new(&non_null_integers(&self.keys[key])?))))
            .clone()
    }

    /// The `needed` columns of some rows. A string column serves as its own dictionary if the table is
    /// small, or the column takes at most `dictionary_bytes`.
    pub fn take(&self, rows: &UInt32Array, needed: &[bool], dictionary_bytes: usize) -> Result<Batch> {
        let is_own_dictionary = |column: &ArrayRef| {
            *column.data_type() == DataType::Binary
                && !column.is_empty()
                && (column.len() <= Batch::TARGET_ROWS || array_bytes(column) <= dictionary_bytes)
        };
        let copied: Vec<_> = self
            .rows
            .batch
            .columns
            .iter()
            .zip(needed)
            .map(|(column, &needed)| needed && !is_own_dictionary(column))
            .collect();
        let mut taken = self.rows.take(rows, &copied)?;
        for (index, column) in
            self.rows.batch.columns.iter().enumerate().filter(|&(index, _)| needed[index] && !copied[index])
        {
            taken.columns[index] = refer_to(column, rows)?;
        }
        Ok(taken)
    }
}

fn plain_type(array: &ArrayRef) -> &DataType {
    if let DataType::Dictionary(_, values) = array.data_type() { values } else { array.data_type() }
}

/// `starts` and `order` for the given id of each row, of `count` ids.
fn group_rows(ids: &[u32], count: usize) -> (Vec<u32>, Vec<u32>) {
    let present = || (0..).zip(ids.iter().copied()).filter(|&(_, id)| id != ABSENT);
    let is_in_order = ids.is_sorted() && ids.last() != Some(&ABSENT);
    if count == ids.len() && present().count() == count {
        let mut rows = vec![0; if is_in_order { 0 } else { count }];
        present().filter(|_| !is_in_order).for_each(|(row, id)| rows[id as usize] = row);
        return (Vec::new(), rows);
    }
    // Shifted by one, so that placing the rows moves each start to where it belongs.
    let mut starts = vec![0u32; count + 2];
    present().for_each(|(_, id)| starts[id as usize + 2] += 1);
    for id in 2..starts.len() {
        starts[id] += starts[id - 1];
    }
    if is_in_order {
        starts.remove(0);
        return (starts, Vec::new());
    }
    let mut rows = vec![0; starts[count + 1] as usize];
    for (row, id) in present() {
        let next = &mut starts[id as usize + 1];
        rows[*next as usize] = row;
        *next += 1;
    }
    starts.pop();
    (starts, rows)
}
