//! Which build rows have a match, for a join whose output depends on that.

use std::ops::Range;

use super::spec::{JoinSpec, Role};
use super::table::Table;
use crate::key_table::ABSENT;

pub struct BuildMarks {
    /// Empty if the build side has [`Role::Inner`].
    pub matched: Vec<bool>,
    /// Where one match is enough and a condition decides it.
    open: Option<OpenRows>,
}

/// The rows that are still without a match. Those of an id fill the first of its places in the table.
struct OpenRows {
    rows: Vec<u32>,
    ends: Vec<u32>,
}

impl BuildMarks {
    /// `earlier` has the marks of rows that were spilled while they were being probed.
    pub fn new(table: &Table, spec: &JoinSpec, earlier: Option<Vec<bool>>) -> Self {
        let rows = if spec.build.role == Role::Inner { 0 } else { table.row_count() };
        let needs_open_rows =
            rows > 0 && !spec.outputs_pairs && spec.condition.is_some() && !table.has_unique_keys();
        let open = needs_open_rows.then(|| {
            let ends: Vec<_> = (0..table.id_count() as u32).map(|id| table.places(id).end).collect();
            let places = 0..ends.last().copied().unwrap_or(0);
            OpenRows { rows: places.map(|place| table.row_at(place)).collect(), ends }
        });
        Self { matched: earlier.unwrap_or_else(|| vec![false; rows]), open }
    }

    /// Marks all rows of the keys with these ids.
    pub fn mark_keys(&mut self, ids: &[u32], table: &Table) {
        if self.matched.is_empty() {
            return;
        }
        for &id in ids.iter().filter(|&&id| id != ABSENT) {
            for row in table.places(id).map(|place| table.row_at(place) as usize) {
                // All rows of a key are marked together, so one marked row stands for the rest.
                if std::mem::replace(&mut self.matched[row], true) {
                    break;
                }
            }
        }
    }

    /// The places of the rows with `id` that a probe row must meet. They stay put for one that `is_resumed`.
    #[inline]
    pub fn candidates(&mut self, id: u32, is_resumed: bool, table: &Table) -> Range<u32> {
        let places = table.places(id);
        let Some(OpenRows { rows, ends }) = &mut self.open else { return places };
        let end = &mut ends[id as usize];
        if !is_resumed {
            let before = places.start..std::mem::replace(end, places.start);
            for place in before {
                let row = rows[place as usize];
                rows[*end as usize] = row;
                *end += u32::from(!self.matched[row as usize]);
            }
        }
        places.start..*end
    }

    /// Turns places from [`Self::candidates`] into rows.
    pub fn places_to_rows(&self, places: &mut [u32], table: &Table) {
        match &self.open {
            Some(open) => places.iter_mut().for_each(|place| *place = open.rows[*place as usize]),
            None => places.iter_mut().for_each(|place| *place = table.row_at(*place)),
        }
    }
}
