//! The rows of one side, which the output may repeat any number of times.

use arrow_array::cast::AsArray;
use arrow_array::{ArrayRef, UInt32Array};
use firesteel_columns::references::take_by_reference;
use firesteel_columns::{Batch, RowSizes, own_bytes};
use firesteel_plan::Result;

pub struct Rows {
    pub batch: Batch,
    /// What a copy of each row takes.
    pub sizes: RowSizes,
    /// The columns that have large values, which are referred to in place of being copied.
    is_large: Vec<bool>,
}

impl Rows {
    pub fn repeatable(batch: Batch) -> Self {
        let is_dictionary = |column: &ArrayRef| column.as_any_dictionary_opt().is_some();
        let is_large: Vec<_> = batch
            .columns
            .iter()
            .map(|column| !is_dictionary(column) && RowSizes::has_large_value(column))
            .collect();
        let is_copied = |(column, is_large): (&ArrayRef, &bool)| !is_dictionary(column) && !is_large;
        let copied: Vec<_> = batch.columns.iter().zip(&is_large).map(is_copied).collect();
        Self { sizes: RowSizes::bounding(&batch.keep_only(&copied)), batch, is_large }
    }

    /// Rows that are output once at most, and so take no more than they do now.
    pub fn unrepeated(batch: Batch) -> Self {
        Self { sizes: RowSizes::new(&[], 0), is_large: vec![false; batch.columns.len()], batch }
    }

    /// What to allow for each row in the output. Rows that are not repeated count half, so that a
    /// scan's batch stays whole, and yet batches do not grow with each join of a chain.
    pub fn usual_bytes(&self) -> usize {
        let bytes: usize = self.batch.columns.iter().map(|column| own_bytes(column)).sum();
        if self.sizes.fixed() > 0 { self.sizes.fixed() } else { bytes / self.batch.rows.max(1) / 2 }
    }

    /// The `needed` columns at `positions`. A NULL position gives a row of NULLs.
    pub fn take(&self, positions: &UInt32Array, needed: &[bool]) -> Result<Batch> {
        let copied: Vec<_> =
            needed.iter().zip(&self.is_large).map(|(&needed, large)| needed && !large).collect();
        let mut taken = self.batch.keep_only(&copied).take(positions)?;
        for column in (0..needed.len()).filter(|&column| needed[column] && !copied[column]) {
            taken.columns[column] = take_by_reference(&self.batch.columns[column], positions)?;
        }
        Ok(taken)
    }
}
