//! The order in which the hash tables of Spark's aggregate functions give their entries.
//!
//! Nobody promises it, but it is the same in each run, and so queries come to depend on it.

use firesteel_columns::murmur3;

/// One of the JVM's hash tables.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Table {
    /// Scala 2.13's `mutable.HashSet`: chains that are sorted by hash.
    Chained,
    /// Scala 2.12's `mutable.HashSet`: linear probing.
    Flat,
    /// Spark's `OpenHashMap`: quadratic probing.
    Open,
}

/// The size of a [`Table::Chained`], which depends on how it got its entries.
#[derive(Clone, Copy)]
pub struct Chains {
    count: u32,
    entries: u32,
}

impl Default for Chains {
    fn default() -> Self {
        Self { count: 16, entries: 0 }
    }
}

impl Chains {
    /// One value is added. The table grows before it looks for it.
    #[inline]
    pub fn add(&mut self, is_new: bool) {
        if self.entries + 1 >= self.count / 4 * 3 {
            self.count = self.count.saturating_mul(2);
        }
        self.entries += u32::from(is_new);
    }

    /// Another set is added. The table makes room only for that one.
    pub fn add_set(&mut self, size: usize, new: usize) {
        let wanted = ((size + 1) * 4 / 3).next_power_of_two().min(1 << 30);
        self.count = self.count.max(wanted as u32);
        self.entries += new as u32;
    }
}

/// Puts items in a table's order. Each is paired with its hash.
pub struct Sorter<T> {
    slots: Vec<Option<(u32, T)>>,
}

impl<T: Copy> Sorter<T> {
    pub fn new() -> Self {
        Self { slots: Vec::new() }
    }

    /// `items` are in the order in which they entered the table.
    pub fn sort(&mut self, table: Table, chains: Chains, items: &mut Vec<(u32, T)>) {
        match table {
            _ if items.len() < 2 => {}
            Table::Chained => items.sort_by_key(|&(hash, _)| {
                let hash = hash ^ hash >> 16;
                (hash & (chains.count - 1), hash as i32)
            }),
            Table::Flat => self.probe(items, 32, |size| size * 450 / 1000, flat_slot, |_| 1),
            Table::Open => {
                let home = |hash: u32, size: usize| murmur3::hash_int(hash as i32, 0) as usize & (size - 1);
                self.probe(items, 64, |size| (0.7 * size as f64) as usize + 1, home, |attempt| attempt);
            }
        }
    }

    /// Plays through an open table that starts with `size` slots, and doubles when it has `limit` entries.
    fn probe(
        &mut self,
        items: &mut Vec<(u32, T)>,
        mut size: usize,
        limit: impl Fn(usize) -> usize,
        home: impl Fn(u32, usize) -> usize,
        step: impl Fn(usize) -> usize,
    ) {
        loop {
            // After growth, the entries enter again in the order of their old slots.
            let count = items.len().min(limit(size));
            self.slots.clear();
            self.slots.resize(size, None);
            for &item in &items[..count] {
                let (mut slot, mut attempt) = (home(item.0, size), 1);
                while self.slots[slot].is_some() {
                    (slot, attempt) = ((slot + step(attempt)) & (size - 1), attempt + 1);
                }
                self.slots[slot] = Some(item);
            }
            items.splice(..count, self.slots.iter().flatten().copied());
            if count < limit(size) {
                return;
            }
            size *= 2;
        }
    }
}

fn flat_slot(hash: u32, size: usize) -> usize {
    const FACTOR: u32 = 0x9e37_75cd;
    let bits = size.trailing_zeros();
    (hash.wrapping_mul(FACTOR).swap_bytes().wrapping_mul(FACTOR).rotate_right(bits) >> (32 - bits)) as usize
}
