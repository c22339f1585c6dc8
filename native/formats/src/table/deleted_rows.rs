//! The rows of one file that its table has deleted.

use arrow_buffer::{BooleanBuffer, BooleanBufferBuilder};
use firesteel_plan::{FailureKind, Result, TableSplit};
use roaring::RoaringTreemap;

pub struct DeletedRows {
    listed: RoaringTreemap,
    is_inverted: bool,
}

impl DeletedRows {
    pub fn of(split: &TableSplit) -> Result<Self> {
        let listed = match &split.deleted_rows[..] {
            [] => RoaringTreemap::new(),
            bytes => RoaringTreemap::deserialize_from(bytes)
                .map_err(|cause| FailureKind::Internal.because(format!("a malformed bitmap: {cause}")))?,
        };
        Ok(Self { listed, is_inverted: split.is_inverted })
    }

    /// Which of `positions` are deleted. They ascend.
    pub fn among(&self, positions: &[i64]) -> BooleanBuffer {
        let mut marks = BooleanBufferBuilder::new(positions.len());
        marks.append_n(positions.len(), self.is_inverted);
        let (mut listed, mut row) = (self.listed.iter(), 0);
        // Each side skips to the other's next position, so either may be sparse.
        while let Some(&position) = positions.get(row) {
            listed.advance_to(position as u64);
            let Some(next) = listed.next() else { break };
            let rest = &positions[row..];
            // With no gap in the positions, `next` is this far on. With gaps it is nearer.
            let furthest = usize::try_from(next - position as u64).unwrap_or(usize::MAX);
            row += match rest.get(furthest) {
                Some(&found) if found as u64 == next => furthest,
                _ => rest.partition_point(|&position| (position as u64) < next),
            };
            if positions.get(row).is_some_and(|&position| position as u64 == next) {
                marks.set_bit(row, !self.is_inverted);
                row += 1;
            }
        }
        marks.finish()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn marks_the_listed_positions_however_sparse_either_side_is() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..200 {
            // Across the boundary between two 32-bit bitmaps.
            let rows = (1u64 << 32) - 70_000..(1 << 32) + 3_000;
            let mut sample = || {
                let one_in = [1, 2, 50, 20_000][random.usize(..4)];
                rows.clone().filter(|_| random.u32(..one_in) == 0).collect::<Vec<_>>()
            };
            let (listed, positions) = (RoaringTreemap::from_iter(sample()), sample());
            let mut split = TableSplit { is_inverted: random.bool(), ..Default::default() };
            listed.serialize_into(&mut split.deleted_rows).unwrap();

            let signed: Vec<_> = positions.iter().map(|&position| position as i64).collect();
            let marks = DeletedRows::of(&split).unwrap().among(&signed);
            assert!(marks.iter().eq(positions.iter().map(|&it| listed.contains(it) != split.is_inverted)));
        }
    }

    #[test]
    fn an_empty_inverted_list_deletes_every_row() {
        let split = TableSplit { is_inverted: true, ..Default::default() };
        assert_eq!(DeletedRows::of(&split).unwrap().among(&[0, 1, 7]).count_set_bits(), 3);
    }
}
