//! Encodes one column of one row group.

use std::io;
use std::ops::Range;
use std::sync::Arc;

use arrow_array::ArrayRef;
use arrow_schema::{Field, Schema};
use firesteel_plan::Result;
use parquet::arrow::arrow_writer::{ArrowColumnWriter, ArrowRowGroupWriterFactory, compute_leaves};
use parquet::errors::ParquetError;
use parquet::file::writer::{SerializedFileWriter, SerializedRowGroupWriter};
use parquet::schema::types::Type;

use super::pieces::Pieces;
use super::stored::field_of;
use super::{Settings, compatible, dictionary, failed};

pub struct ColumnEncoder {
    field: Field,
    leaves: Range<usize>,
    writers: Vec<ArrowColumnWriter>,
}

impl ColumnEncoder {
    /// `sample` is the column's first values, in one part or more. They are not written yet.
    pub fn new(settings: &Settings, column: usize, sample: &[ArrayRef]) -> Result<Self> {
        let (node, leaves) = (&settings.schema.root_schema().get_fields()[column], &settings.leaves[column]);
        let mut sampled = Vec::new();
        sample.iter().for_each(|part| dictionary::collect_leaves(part, &mut sampled));
        let properties = settings.of_column(leaves.clone(), |leaf| {
            let parts = sampled.iter().skip(leaf - leaves.start).step_by(leaves.len());
            dictionary::pays(parts, settings.plan.page_bytes as usize)
        });
        let field = field_of(node, &sample[0]);
        let create = || -> Result<_, ParquetError> {
            // The crate makes column writers only for a whole file, so this column gets one that goes nowhere.
            let root = Type::group_type_builder("").with_fields(vec![compatible::without_int96(node)?]);
            let file = SerializedFileWriter::new(io::sink(), Arc::new(root.build()?), Arc::new(properties))?;
            let schema = Arc::new(Schema::new(vec![field.clone()]));
            ArrowRowGroupWriterFactory::try_new(&file, schema)?.create_column_writers(0)
        };
        Ok(Self { writers: create().map_err(failed)?, field, leaves: leaves.clone() })
    }

    pub fn write(&mut self, values: &ArrayRef) -> Result<()> {
        let leaves = compute_leaves(&self.field, values).map_err(failed)?;
        self.writers.iter_mut().zip(&leaves).try_for_each(|(writer, leaf)| writer.write(leaf)).map_err(failed)
    }

    /// About what it will take in the file.
    pub fn encoded_bytes(&self) -> usize {
        self.writers.iter().map(ArrowColumnWriter::get_estimated_total_bytes).sum()
    }

    pub fn memory_bytes(&self) -> usize {
        self.writers.iter().map(ArrowColumnWriter::memory_size).sum()
    }

    pub fn write_to(
        self,
        row_group: &mut SerializedRowGroupWriter<Pieces>,
        settings: &Settings,
    ) -> Result<()> {
        for (writer, leaf) in self.writers.into_iter().zip(self.leaves) {
            let mut chunk = writer.close().map_err(failed)?;
            compatible::correct_chunk(chunk.close_mut(), settings.schema.column(leaf)).map_err(failed)?;
            chunk.append_to_row_group(row_group).map_err(failed)?;
        }
        Ok(())
    }
}
