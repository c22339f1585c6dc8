//! The set of one row's items, whose memory serves the next row too.

use std::hash::{BuildHasher, Hasher};

use foldhash::fast::RandomState;
use hashbrown::HashTable;
use hashbrown::hash_table::Entry;

use super::keys::Key;

/// Up to this many keys are compared one by one.
const FEW: usize = 12;
/// A table with more capacity than this for each key is replaced, not cleared.
const MAX_CAPACITY_PER_KEY: usize = 64;

/// Holds keys and NULL, but no [`OddFloats`](super::keys::OddFloats).
pub struct ItemSet<K> {
    /// The first keys.
    few: Vec<K>,
    /// All keys, once there are more than [`FEW`].
    many: HashTable<K>,
    has_null: bool,
    state: RandomState,
}

impl<'a, K: Key<'a>> ItemSet<K> {
    pub fn new() -> Self {
        Self {
            few: Vec::with_capacity(FEW),
            many: HashTable::new(),
            has_null: false,
            state: RandomState::default(),
        }
    }

    #[inline]
    pub fn clear(&mut self) {
        // Clearing costs as much as the capacity, which one long row must not make all later ones pay.
        match self.many.len() {
            0 => {}
            length if self.many.capacity() > MAX_CAPACITY_PER_KEY * length => self.many = HashTable::new(),
            _ => self.many.clear(),
        }
        self.few.clear();
        self.has_null = false;
    }

    /// Whether the item is new.
    #[inline]
    pub fn insert(&mut self, item: Option<K>) -> bool {
        let Some(key) = item else { return !std::mem::replace(&mut self.has_null, true) };
        if !self.many.is_empty() {
            return self.insert_hashed(key);
        }
        if self.contains(item) {
            return false;
        }
        if self.few.len() < FEW {
            self.few.push(key);
            return true;
        }
        for at in 0..FEW {
            self.insert_hashed(self.few[at]);
        }
        self.insert_hashed(key)
    }

    #[inline]
    pub fn contains(&self, item: Option<K>) -> bool {
        match item {
            None => self.has_null,
            Some(key) if self.many.is_empty() => self.few.iter().any(|known| known.equals(key)),
            Some(key) => self.many.find(hash(&self.state, key), |known| known.equals(key)).is_some(),
        }
    }

    fn insert_hashed(&mut self, key: K) -> bool {
        let state = &self.state;
        match self.many.entry(hash(state, key), |known| known.equals(key), |&known| hash(state, known)) {
            Entry::Occupied(_) => false,
            Entry::Vacant(place) => {
                place.insert(key);
                true
            }
        }
    }
}

#[inline]
fn hash<'a>(state: &RandomState, key: impl Key<'a>) -> u64 {
    let mut hasher = state.build_hasher();
    key.hash(&mut hasher);
    hasher.finish()
}
