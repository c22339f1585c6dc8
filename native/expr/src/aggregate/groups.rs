//! Takes the rows of a batch to their groups' states.

use arrow_buffer::BooleanBuffer;

/// The group of each row of a batch.
pub struct Groups<'a> {
    pub(super) ids: &'a [u32],
    /// All groups so far, not only those in this batch.
    pub(super) count: usize,
    /// With few groups: the rows of each, so that its state can stay in registers.
    pub(super) rows_by_group: Vec<Vec<u32>>,
    /// Set for [running](Self::running) groups.
    restarts: Option<&'a BooleanBuffer>,
}

impl<'a> Groups<'a> {
    /// Listing the rows of each group pays for this many groups at most, with this many rows each.
    const MAX_LISTED_GROUPS: usize = 16;
    const MIN_ROWS_PER_GROUP: usize = 16;

    /// Each of `ids` is below `count`.
    pub fn new(ids: &'a [u32], count: usize) -> Self {
        let mut rows_by_group = Vec::new();
        if (2..=Self::MAX_LISTED_GROUPS).contains(&count) && ids.len() >= Self::MIN_ROWS_PER_GROUP * count {
            rows_by_group.resize_with(count, || Vec::with_capacity(ids.len()));
            for (row, &id) in ids.iter().enumerate() {
                rows_by_group[id as usize].push(row as u32);
            }
        }
        Self { ids, count, rows_by_group, restarts: None }
    }

    /// For a window's running frames. These groups replace all earlier ones, and `ids` ascend. Each group
    /// goes on from the state of the one before it, unless it `restarts`. The first goes on from the last
    /// of the earlier groups.
    pub fn running(ids: &'a [u32], restarts: &'a BooleanBuffer) -> Self {
        Self { ids, count: restarts.len(), rows_by_group: Vec::new(), restarts: Some(restarts) }
    }

    pub(super) fn are_running(&self) -> bool {
        self.restarts.is_some()
    }

    /// Calls `visit` with each `selected` row's group and position, for states that are not one `Vec`.
    #[inline]
    pub(super) fn for_each(&self, selected: Option<&BooleanBuffer>, mut visit: impl FnMut(u32, usize)) {
        match selected {
            Some(rows) => rows.set_indices().for_each(|row| visit(self.ids[row], row)),
            None => self.ids.iter().enumerate().for_each(|(row, &id)| visit(id, row)),
        }
    }

    /// Calls `step` with each `selected` row's state and item, in row order within a group.
    #[inline]
    pub(super) fn fold<S: Default + Clone, T: Copy>(
        &self,
        states: &mut Vec<S>,
        items: &[T],
        selected: Option<&BooleanBuffer>,
        mut step: impl FnMut(&mut S, T),
    ) {
        if self.are_running() {
            return self.fold_rows(states, selected, |state, row| step(state, items[row]));
        }
        states.resize_with(self.count, S::default);
        if let Some(selected) = selected {
            selected.set_indices().for_each(|row| step(&mut states[self.ids[row] as usize], items[row]));
        } else if let [only] = states.as_mut_slice() {
            let mut state = std::mem::take(only);
            items.iter().for_each(|&item| step(&mut state, item));
            *only = state;
        } else if self.rows_by_group.is_empty() {
            self.ids.iter().zip(items).for_each(|(&id, &item)| step(&mut states[id as usize], item));
        } else {
            for (slot, rows) in states.iter_mut().zip(&self.rows_by_group) {
                let mut state = std::mem::take(slot);
                rows.iter().for_each(|&row| step(&mut state, items[row as usize]));
                *slot = state;
            }
        }
    }

    /// As [`Self::fold`], for steps that look up what they need by the row's position.
    pub(super) fn fold_rows<S: Default + Clone>(
        &self,
        states: &mut Vec<S>,
        selected: Option<&BooleanBuffer>,
        mut step: impl FnMut(&mut S, usize),
    ) {
        let is_selected = |(row, _): &(usize, &u32)| selected.is_none_or(|rows| rows.value(*row));
        let mut rows = self.ids.iter().enumerate().filter(is_selected).peekable();
        let Some(restarts) = self.restarts else {
            states.resize_with(self.count, S::default);
            return rows.for_each(|(row, &id)| step(&mut states[id as usize], row));
        };
        let mut state = states.pop().unwrap_or_default();
        states.clear();
        for (group, restarts) in (0..).zip(restarts) {
            if restarts {
                state = S::default();
            }
            while let Some((row, _)) = rows.next_if(|(_, id)| **id == group) {
                step(&mut state, row);
            }
            states.push(state.clone());
        }
    }
}
