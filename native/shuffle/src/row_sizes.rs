//! How large each row is.

use std::ops::Range;

use arrow_array::ArrayRef;
use firesteel_plan::Batch;

use crate::unsafe_row;

/// Sizes as `UnsafeRow`s, which is what the thresholds of adaptive execution are meant for. They are
/// a little above those of flat columns.
pub struct RowSizes {
    fixed: usize,
    /// Empty if all rows count as equally large.
    variable: Vec<usize>,
}

impl RowSizes {
    /// The exact sizes.
    pub fn new(columns: &[ArrayRef], rows: usize) -> Self {
        let mut variable = Vec::new();
        for column in columns.iter().filter(|column| unsafe_row::is_variable(column.data_type())) {
            variable.resize(rows, 0);
            unsafe_row::add_variable_sizes(column, &mut variable);
        }
        Self { fixed: unsafe_row::fixed_size(columns.len()), variable }
    }

    /// For keeping batches small. Unless some row is large, all count as the largest, which takes no memory.
    pub fn bounding(batch: &Batch) -> Self {
        let exact = Self::new(&batch.columns, batch.rows);
        match exact.variable.iter().max() {
            Some(&largest) if largest <= Batch::TARGET_BYTES / Batch::TARGET_ROWS => {
                Self { fixed: exact.fixed + largest, variable: Vec::new() }
            }
            _ => exact,
        }
    }

    /// What every row takes at least.
    pub fn fixed(&self) -> usize {
        self.fixed
    }

    /// Whether some rows take more than that.
    pub fn vary(&self) -> bool {
        !self.variable.is_empty()
    }

    /// The size of one row.
    #[inline]
    pub fn of(&self, row: usize) -> usize {
        self.fixed + self.variable.get(row).unwrap_or(&0)
    }

    /// How many of the first of `rows` fit `max_bytes`, but at least one, and their size.
    pub fn first_that_fit(&self, rows: Range<usize>, max_bytes: usize) -> (usize, usize) {
        if !self.vary() {
            let count = rows.len().min((max_bytes / self.fixed.max(1)).max(1));
            return (count, count * self.fixed);
        }
        let (mut count, mut total) = (0, 0);
        for size in rows.map(|row| self.of(row)) {
            if count > 0 && total + size > max_bytes {
                break;
            }
            (count, total) = (count + 1, total + size);
        }
        (count, total)
    }
}
