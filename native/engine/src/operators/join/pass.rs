//! Two sides that wait to be joined, and how they go to disk when the build side does not fit.

use std::sync::Arc;

use arrow_array::ArrayRef;
use arrow_schema::DataType;
use firesteel_plan::Result;

use super::spec::{JoinSpec, Side};
use crate::chain::{Chain, replay};
use crate::context::Context;
use crate::evaluated::Evaluated;
use crate::operator::BoxedOperator;
use crate::spill::{PartitionedSpill, SpillFile};

/// How often a row may be partitioned.
const MAX_SPILL_DEPTH: u32 = 4;

/// The join's inputs, one partition of each, or what was left of either when a table was spilled.
pub struct Pass {
    pub build: BoxedOperator,
    /// Those of the build side, and for rows that have been probed, perhaps their marks.
    pub build_types: Arc<[DataType]>,
    pub probe: ProbeSource,
    /// How often its rows have been partitioned.
    pub depth: u32,
    /// Whether partitioning can be expected to make the build side smaller.
    pub can_partition: bool,
    /// For one table. It halves whenever a table has to be spilled, so that this cannot go on for ever.
    pub max_bytes: usize,
    /// Set once the build side is being taken a table at a time.
    pub turn: Option<Turn>,
}

/// A pass's place among those that meet the same probe rows.
#[derive(Clone, Copy)]
pub struct Turn {
    /// The number of its first probe row, among all of those.
    pub first_row: usize,
    pub is_last: bool,
}

pub enum ProbeSource {
    Input(BoxedOperator),
    File(SpillFile),
}

impl Pass {
    pub fn of_inputs(build: BoxedOperator, probe: BoxedOperator, spec: &JoinSpec) -> Self {
        Self {
            build,
            build_types: Arc::clone(&spec.build.types),
            probe: ProbeSource::Input(probe),
            depth: 0,
            can_partition: !spec.build.key_exprs.is_empty(),
            max_bytes: usize::MAX,
            turn: None,
        }
    }

    /// A pass with the same history, and no rows yet.
    pub fn without_rows(&self) -> Self {
        let (build, probe) = (replay([]), ProbeSource::Input(replay([])));
        Self { build, probe, build_types: Arc::clone(&self.build_types), ..*self }
    }

    /// Makes `rows` the first build rows.
    pub fn put_back(&mut self, rows: BoxedOperator) {
        self.build = Chain::of([rows, std::mem::replace(&mut self.build, replay([]))]);
    }

    /// Partitions both sides, and shows `observe` the keys of each batch of build rows. Returns a pass
    /// for each partition that can have output.
    pub fn partition(
        self,
        spec: &mut JoinSpec,
        context: &Arc<Context>,
        mut observe: impl FnMut(&[ArrayRef]),
    ) -> Result<Vec<Self>> {
        let mut build = PartitionedSpill::new(self.depth, &self.build_types, context);
        let mut input = Evaluated::new(self.build);
        while let Some((batch, keys)) = input.next(|batch| spec.build.key_projection.evaluate(batch))? {
            observe(&keys);
            build.write(&batch, &keys)?;
        }
        let mut probe = PartitionedSpill::new(self.depth, &spec.probe.types, context);
        input = Evaluated::new(self.probe.open());
        while let Some((batch, keys)) = input.next(|batch| spec.probe.key_projection.evaluate(batch))? {
            probe.write(&batch.keep_only(&spec.probe.used), &keys)?;
        }
        let depth = self.depth + 1;
        // A partition with most of the rows has a heavy key, which no hash splits.
        let skewed_rows = build.files.iter().map(SpillFile::rows).sum::<usize>() / 4 * 3;
        let pass = |(build, probe): (SpillFile, SpillFile)| Self {
            depth,
            can_partition: depth < MAX_SPILL_DEPTH && build.rows() < skewed_rows,
            build: Box::new(build.read()),
            build_types: Arc::clone(&self.build_types),
            probe: ProbeSource::File(probe),
            max_bytes: self.max_bytes,
            turn: None,
        };
        let needs_no_probe_row =
            spec.build.keeps_unmatched() || self.build_types.len() > spec.build.types.len();
        let pairs = build.files.into_iter().zip(probe.files);
        Ok(pairs.filter(|(_, probe)| probe.rows() > 0 || needs_no_probe_row).map(pass).collect())
    }
}

impl ProbeSource {
    pub fn open(self) -> BoxedOperator {
        match self {
            Self::Input(input) => input,
            Self::File(file) => Box::new(file.read()),
        }
    }

    /// Its rows in a file, which can be read once for each table.
    pub fn into_file(self, side: &Side, context: &Arc<Context>) -> Result<SpillFile> {
        let mut input = match self {
            Self::File(file) => return Ok(file),
            Self::Input(input) => input,
        };
        let mut file = SpillFile::new(&side.types, context);
        while let Some(batch) = input.next()? {
            file.write(&batch.keep_only(&side.used))?;
        }
        Ok(file)
    }
}
