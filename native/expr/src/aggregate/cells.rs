//! Values of any type as words, so that one accumulator serves all types.
//!
//! A *cell* is a value's bytes in an `UnsafeRow`. A word is the cell itself if that fits a slot, and
//! else the cell's number in a store.

use std::hash::BuildHasher;

use arrow_array::cast::AsArray;
use arrow_array::types::Int32Type;
use arrow_array::{Array, ArrayRef};
use arrow_buffer::{ArrowNativeType, BooleanBuffer};
use arrow_schema::DataType;
use firesteel_columns::raw_values;
use firesteel_columns::unsafe_row::{append_variable_part, inline_width};
use firesteel_plan::Result;
use foldhash::fast::RandomState;
use hashbrown::HashTable;

use super::serialized::Cell;

/// The word of a cell that is not in the store.
const UNKNOWN: u64 = u64::MAX;
/// Remembering the words of more dictionary entries than this for each row costs more than it saves.
const MAX_ENTRIES_PER_ROW: usize = 4;

pub struct Cells {
    /// Set if words are cells.
    pub width: Option<usize>,
    store: Store,
    /// The words in the store, if equal cells are to have equal words.
    known: Option<HashTable<u64>>,
    hasher: RandomState,
}

/// Cells, end to end.
#[derive(Default)]
struct Store {
    bytes: Vec<u8>,
    ends: Vec<usize>,
}

impl Store {
    #[inline]
    fn get(&self, word: u64) -> &[u8] {
        let word = word as usize;
        &self.bytes[if word == 0 { 0 } else { self.ends[word - 1] }..self.ends[word]]
    }

    #[inline]
    fn push(&mut self, cell: &[u8]) -> u64 {
        self.bytes.extend_from_slice(cell);
        self.ends.push(self.bytes.len());
        self.ends.len() as u64 - 1
    }
}

impl Cells {
    pub fn new(data_type: &DataType) -> Self {
        Self {
            width: inline_width(data_type),
            store: Store::default(),
            known: None,
            hasher: RandomState::default(),
        }
    }

    /// Equal cells get equal words.
    pub fn distinct(data_type: &DataType) -> Self {
        Self { known: Some(HashTable::new()), ..Self::new(data_type) }
    }

    /// The word of each `selected` value, none of which is NULL. The other rows get any word.
    pub fn add_all(&mut self, values: &ArrayRef, selected: Option<&BooleanBuffer>) -> Result<Vec<u64>> {
        words(values, selected, |cell| self.add_bytes(cell))
    }

    /// The same for [`Self::distinct`] cells, without storing any. A new value gets a word that no cell has.
    pub fn find_all(&self, values: &ArrayRef, selected: Option<&BooleanBuffer>) -> Result<Vec<u64>> {
        words(values, selected, |cell| self.find(cell, self.hasher.hash_one(cell)).unwrap_or(UNKNOWN))
    }

    #[inline]
    pub fn add(&mut self, cell: Cell) -> u64 {
        match cell {
            Cell::Inline(word) => word,
            Cell::Bytes(bytes) => self.add_bytes(bytes),
        }
    }

    #[inline]
    pub fn get(&self, word: u64) -> Cell<'_> {
        if self.width.is_some() { Cell::Inline(word) } else { Cell::Bytes(self.store.get(word)) }
    }

    /// At most what these values take in a serialized array.
    pub fn serialized_bytes(&self, words: impl ExactSizeIterator<Item = u64>) -> usize {
        match self.width {
            Some(width) => width * words.len(),
            None => words.map(|word| 8 + self.store.get(word).len().next_multiple_of(8)).sum(),
        }
    }

    /// How many cells are in the store. Their words are the numbers below that.
    pub fn stored(&self) -> usize {
        self.store.ends.len()
    }

    pub fn bytes(&self) -> usize {
        let known = self.known.as_ref().map_or(0, HashTable::allocation_size);
        self.store.bytes.len() + size_of_val(self.store.ends.as_slice()) + known * 3 / 2
    }

    pub fn clear(&mut self) {
        self.store = Store::default();
        self.known = self.known.as_ref().map(|_| HashTable::new());
    }

    #[inline]
    fn find(&self, cell: &[u8], hash: u64) -> Option<u64> {
        self.known.as_ref()?.find(hash, |&word| self.store.get(word) == cell).copied()
    }

    fn add_bytes(&mut self, cell: &[u8]) -> u64 {
        let Self { store, known: Some(known), hasher, .. } = self else { return self.store.push(cell) };
        let entry = known.entry(
            hasher.hash_one(cell),
            |&word| store.get(word) == cell,
            |&word| hasher.hash_one(store.get(word)),
        );
        *entry.or_insert_with(|| store.push(cell)).get()
    }
}

/// `word_of` is called for cells that do not fit a slot.
fn words(
    values: &ArrayRef,
    selected: Option<&BooleanBuffer>,
    mut word_of: impl FnMut(&[u8]) -> u64,
) -> Result<Vec<u64>> {
    fn widened<T: ArrowNativeType + Into<u64>>(values: &ArrayRef) -> Result<Vec<u64>> {
        Ok(raw_values::<T>(values).iter().map(|&value| value.into()).collect())
    }
    match (values.as_boolean_opt(), inline_width(values.data_type())) {
        (Some(flags), _) => return Ok(flags.values().iter().map(u64::from).collect()),
        (_, Some(1)) => return widened::<u8>(values),
        (_, Some(2)) => return widened::<u16>(values),
        (_, Some(4)) => return widened::<u32>(values),
        (_, Some(_)) => return widened::<u64>(values),
        (_, None) => {}
    }
    let mut words = vec![UNKNOWN; values.len()];
    let rows = words.iter_mut().enumerate().filter(|(row, _)| selected.is_none_or(|rows| rows.value(*row)));
    if let Some(dictionary) = values.as_dictionary_opt::<Int32Type>() {
        let (keys, entries) = (dictionary.keys().values(), dictionary.values().as_binary::<i32>());
        let mut of_entries = vec![UNKNOWN; entries.len().min(MAX_ENTRIES_PER_ROW * keys.len())];
        for (row, word) in rows {
            let entry = keys[row] as usize;
            *word = match of_entries.get_mut(entry) {
                Some(known @ &mut UNKNOWN) => {
                    *known = word_of(entries.value(entry));
                    *known
                }
                Some(known) => *known,
                None => word_of(entries.value(entry)),
            };
        }
    } else if let Some(strings) = values.as_binary_opt::<i32>() {
        rows.for_each(|(row, word)| *word = word_of(strings.value(row)));
    } else {
        let mut cell = Vec::new();
        for (row, word) in rows {
            cell.clear();
            append_variable_part(values, row, &mut cell)?;
            *word = word_of(&cell);
        }
    }
    Ok(words)
}
