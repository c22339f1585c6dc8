//! Pairs of a probe row and a build row: their size, their columns, and the join's condition.

use arrow_array::UInt32Array;
use firesteel_columns::Batch;
use firesteel_plan::Result;

use super::rows::Rows;
use super::spec::JoinSpec;
use super::table::Table;
use crate::context::Context;
use crate::key_table::ABSENT;

#[derive(Default)]
pub struct Pairs {
    pub probe: Vec<u32>,
    /// [`ABSENT`] for a probe row that is padded.
    pub build: Vec<u32>,
}

impl Pairs {
    pub fn with_capacity(pairs: usize) -> Self {
        Self { probe: Vec::with_capacity(pairs), build: Vec::with_capacity(pairs) }
    }

    pub fn len(&self) -> usize {
        self.build.len()
    }

    pub fn select(&self, kept: impl Iterator<Item = usize>) -> Self {
        let (probe, build) = kept.map(|pair| (self.probe[pair], self.build[pair])).unzip();
        Self { probe, build }
    }

    /// The position of the first pair that would make the batch too large.
    pub fn first_too_many(&self, probe: &Rows, table: &Table, context: &Context) -> Option<usize> {
        let (probe_sizes, build_sizes) = (&probe.sizes, &table.rows.sizes);
        if !probe_sizes.vary() && !build_sizes.vary() {
            return None;
        }
        let mut bytes = 0;
        self.probe.iter().zip(&self.build).position(|(&probe, &build)| {
            let is_full = bytes > context.batch_bytes;
            bytes += probe_sizes.of(probe as usize) + build_sizes.of(build as usize);
            is_full
        })
    }

    /// Those that meet the condition.
    pub fn passing(self, probe: &Rows, table: &Table, spec: &mut JoinSpec) -> Result<Self> {
        if spec.condition.is_none() || self.len() == 0 {
            return Ok(self);
        }
        let (probe, build) = self.take(probe, &spec.probe.tested, table, &spec.build.tested, 0)?;
        let candidates = spec.combine(probe, build);
        let passed = spec.condition.as_mut().map(|condition| condition.evaluate(&candidates)).transpose()?;
        Ok(self.select(passed.iter().flat_map(|passed| passed.set_indices())))
    }

    pub fn output(&self, probe: &Rows, table: &Table, spec: &JoinSpec) -> Result<Batch> {
        let (probe, build) =
            self.take(probe, &spec.probe.output, table, &spec.build.output, spec.dictionary_bytes)?;
        Ok(spec.combine(probe, build))
    }

    fn take(
        &self,
        probe: &Rows,
        probe_columns: &[bool],
        table: &Table,
        build_columns: &[bool],
        dictionary_bytes: usize,
    ) -> Result<(Batch, Batch)> {
        let rows = probe.batch.rows;
        let probe = if self.len() == rows && self.probe.iter().copied().eq(0..rows as u32) {
            probe.batch.keep_only(probe_columns)
        } else {
            probe.take(&self.probe.clone().into(), probe_columns)?
        };
        let build_rows = if self.build.contains(&ABSENT) {
            self.build.iter().map(|&row| (row != ABSENT).then_some(row)).collect()
        } else {
            UInt32Array::from(self.build.clone())
        };
        Ok((probe, table.take(&build_rows, build_columns, dictionary_bytes)?))
    }
}
