//! Decides whether a partial aggregate's table earns the cache misses that it costs.
//!
//! A table in which few rows find their group is emptied. Keys that come in runs reduce just as well in a
//! small one. If rows did not reduce at all, the next ones bypass it. Keys may yet repeat at a greater
//! distance, so each later trial has a larger table.

/// The size at which the first table is judged.
pub const FIRST_GROUPS: usize = 32 << 10;
const MAX_GROUPS: usize = 2 << 20;
/// How much larger the table of each trial is than that of the last.
const GROWTH: usize = 4;
/// How many rows bypass the table, for each group of the trial that failed.
const BYPASSED_ROWS_PER_GROUP: usize = 16;
/// A table is emptied when fewer rows than this belong to groups of earlier batches.
const MIN_HIT_PERCENT: usize = 5;
/// An emptied table is bypassed if it took in fewer rows than this for every 100 groups.
const MIN_ROWS_PER_100_GROUPS: usize = 125;

pub struct Trial {
    /// The size at which a new table is first judged.
    groups: usize,
    /// The size at which this one is judged next.
    due: usize,
    /// Since it was last judged.
    recent_rows: usize,
    recent_hits: usize,
    /// Since it was last emptied.
    rows: usize,
    rows_to_bypass: usize,
}

impl Trial {
    pub fn new() -> Self {
        Self::at(FIRST_GROUPS, 0)
    }

    fn at(groups: usize, rows_to_bypass: usize) -> Self {
        Self { groups, due: groups, recent_rows: 0, recent_hits: 0, rows: 0, rows_to_bypass }
    }

    /// Whether the next `rows` are to bypass the table.
    pub fn bypasses(&mut self, rows: usize) -> bool {
        let bypasses = self.rows_to_bypass > 0;
        self.rows_to_bypass = self.rows_to_bypass.saturating_sub(rows);
        bypasses
    }

    /// Whether the table still pays, after a batch with these `ids` took it from `earlier_groups` to `groups`.
    pub fn pays(&mut self, ids: &[u32], earlier_groups: usize, groups: usize) -> bool {
        self.rows += ids.len();
        self.recent_rows += ids.len();
        self.recent_hits += ids.iter().filter(|&&id| (id as usize) < earlier_groups).count();
        if groups < self.due {
            return true;
        }
        let pays = 100 * self.recent_hits >= MIN_HIT_PERCENT * self.recent_rows;
        (self.due, self.recent_rows, self.recent_hits) = (2 * groups, 0, 0);
        pays
    }

    /// The table has handed on its `groups`, for whatever reason.
    pub fn emptied(&mut self, groups: usize) {
        let has_failed = self.rows >= FIRST_GROUPS && 100 * self.rows < MIN_ROWS_PER_100_GROUPS * groups;
        *self = if has_failed {
            Self::at(MAX_GROUPS.min(GROWTH * self.groups), BYPASSED_ROWS_PER_GROUP * groups)
        } else {
            Self::at(self.groups, self.rows_to_bypass)
        };
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use super::Trial;

    /// How many rows an aggregate of these keys hands on, and the most groups that it holds.
    fn outcome(keys: impl Iterator<Item = u32>) -> (usize, usize) {
        let (mut trial, mut table, mut output, mut peak) = (Trial::new(), HashMap::new(), 0, 0);
        for batch in keys.collect::<Vec<_>>().chunks(8192) {
            if trial.bypasses(batch.len()) {
                output += batch.len();
                continue;
            }
            let earlier = table.len();
            let id = |key: &u32| {
                let next = table.len() as u32;
                *table.entry(*key).or_insert(next)
            };
            let ids: Vec<_> = batch.iter().map(id).collect();
            peak = peak.max(table.len());
            if !trial.pays(&ids, earlier, table.len()) {
                output += table.len();
                trial.emptied(table.len());
                table.clear();
            }
        }
        (output + table.len(), peak)
    }

    #[test]
    fn keys_that_repeat_only_at_a_distance_reduce_in_a_later_trial() {
        let (output, _) = outcome((0..8_000_000).map(|row| row % 100_000));
        assert!(output < 800_000, "{output}");
    }

    #[test]
    fn keys_in_runs_reduce_in_a_small_table() {
        let (output, peak) = outcome((0..2_000_000).map(|row| row / 4));
        assert_eq!(output, 500_000);
        assert!(peak < 50_000, "{peak}");
    }

    #[test]
    fn a_batch_of_new_keys_does_not_empty_a_table_in_which_other_batches_find_theirs() {
        let key = |row: u32| if (row / 8192).is_multiple_of(2) { row % 400_000 } else { 0 };
        let (output, _) = outcome((0..8_000_000).map(key));
        assert!(output <= 400_000, "{output}");
    }

    #[test]
    fn unique_keys_mostly_bypass_the_table() {
        let (output, peak) = outcome(0..8_000_000);
        assert_eq!(output, 8_000_000);
        assert!(peak < 600_000, "{peak}");
    }
}
