//! Items that belong to groups, without an allocation for each group.

use std::cell::OnceCell;

use super::Groups;

/// Takes items in any order of groups, and sorts them by group when they are read.
#[derive(Default)]
pub struct Bag<T> {
    owners: Vec<u32>,
    items: Vec<T>,
    group_count: usize,
    sorted: OnceCell<ByGroup<T>>,
}

impl<T: Copy + Default> Bag<T> {
    /// Must be called before the items of a batch are added or changed.
    pub fn open(&mut self, groups: &Groups) {
        self.group_count = groups.count;
        self.sorted.take();
    }

    #[inline]
    pub fn push(&mut self, group: u32, item: T) {
        self.owners.push(group);
        self.items.push(item);
    }

    /// The item that came at this position.
    #[inline]
    pub fn item_mut(&mut self, position: usize) -> &mut T {
        &mut self.items[position]
    }

    pub fn len(&self) -> usize {
        self.items.len()
    }

    pub fn group_count(&self) -> usize {
        self.group_count
    }

    /// A group's items, in the order in which they came.
    pub fn of(&self, group: usize) -> &[T] {
        self.sorted.get_or_init(|| self.by_group()).of(group)
    }

    /// A counting sort.
    pub fn by_group(&self) -> ByGroup<T> {
        let mut ends = vec![0; self.group_count];
        self.owners.iter().for_each(|&group| ends[group as usize] += 1);
        let mut start = 0;
        for end in &mut ends {
            start += std::mem::replace(end, start);
        }
        let mut items = vec![T::default(); self.items.len()];
        for (&group, &item) in self.owners.iter().zip(&self.items) {
            items[ends[group as usize]] = item;
            ends[group as usize] += 1;
        }
        ByGroup { ends, items }
    }

    /// Its size once it is sorted.
    pub fn bytes(&self) -> usize {
        self.len() * (size_of::<u32>() + 2 * size_of::<T>()) + self.group_count * size_of::<usize>()
    }
}

/// The items of each group, end to end.
#[derive(Default)]
pub struct ByGroup<T> {
    ends: Vec<usize>,
    items: Vec<T>,
}

impl<T> ByGroup<T> {
    /// Empty for a group beyond the last.
    pub fn of(&self, group: usize) -> &[T] {
        let Some(&end) = self.ends.get(group) else { return &[] };
        &self.items[if group == 0 { 0 } else { self.ends[group - 1] }..end]
    }

    pub fn push_group(&mut self, items: impl Iterator<Item = T>) {
        self.items.extend(items);
        self.ends.push(self.items.len());
    }

    pub fn len(&self) -> usize {
        self.items.len()
    }

    pub fn bytes(&self) -> usize {
        size_of_val(self.ends.as_slice()) + size_of_val(self.items.as_slice())
    }
}
