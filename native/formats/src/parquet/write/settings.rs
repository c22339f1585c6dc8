//! What all files of one write have in common.

use std::ops::Range;
use std::sync::Arc;

use firesteel_columns::Batch;
use firesteel_plan::{Codec, FailureKind, Result, WriteParquet};
use firesteel_runtime::host::Evaluator;
use parquet::basic::{Compression, GzipLevel, Type as Physical, ZstdLevel};
use parquet::file::metadata::ParquetMetaDataReader;
use parquet::file::properties::{
    EnabledStatistics, WriterProperties, WriterPropertiesBuilder, WriterPropertiesPtr,
};
use parquet::schema::types::SchemaDescPtr;

use super::failed;
use super::stored::Storer;

/// Spark, Hive and Impala choose by the start of this name whether to shift INT96 timestamps.
const CREATED_BY: &str = concat!("parquet-mr-compatible Firesteel version ", env!("CARGO_PKG_VERSION"));
/// Longer bounds of a column chunk are shortened. parquet-java leaves them out.
const MAX_BOUND_BYTES: usize = 2048;
/// The crate looks at a page's size after this many values, and for small pages at Spark's pace.
const VALUES_PER_CHECK: usize = 1024;
const VALUES_PER_CHECK_OF_SMALL_PAGES: usize = 100;
const SMALL_PAGE_BYTES: u32 = 64 << 10;
/// What the crate allocates for any leaf, mostly for its dictionary's table.
const LEAF_BYTES: usize = 96 << 10;

/// The schema and the settings of a write.
pub struct Settings {
    pub(super) plan: WriteParquet,
    pub(super) schema: SchemaDescPtr,
    pub(super) of_file: WriterPropertiesPtr,
    /// The primitive columns under each column.
    pub(super) leaves: Vec<Range<usize>>,
    compression: Compression,
    spark: Arc<dyn Evaluator>,
}

impl Settings {
    /// `spark` converts ancient dates.
    pub fn new(plan: &WriteParquet, spark: Arc<dyn Evaluator>) -> Result<Self> {
        let footer = ParquetMetaDataReader::decode_metadata(&plan.footer).map_err(failed)?;
        let (file, schema) = (footer.file_metadata(), footer.file_metadata().schema_descr_ptr());
        let limits = [plan.page_bytes, plan.page_rows, plan.index_bound_bytes];
        if plan.leaves.len() != schema.num_columns() || limits.contains(&0) || plan.row_group_rows == 0 {
            return Err(FailureKind::Internal.because("the settings of a write are malformed"));
        }
        let mut leaves = vec![0..0; schema.root_schema().get_fields().len()];
        for leaf in 0..schema.num_columns() {
            let range = &mut leaves[schema.get_column_root_idx(leaf)];
            *range = leaf - range.len()..leaf + 1;
        }
        let of_file = WriterProperties::builder()
            .set_created_by(CREATED_BY.to_owned())
            .set_key_value_metadata(file.key_value_metadata().cloned());
        let compression = match plan.codec() {
            Codec::Uncompressed => Compression::UNCOMPRESSED,
            Codec::Snappy => Compression::SNAPPY,
            Codec::Gzip => Compression::GZIP(GzipLevel::default()),
            Codec::Zstd => Compression::ZSTD(ZstdLevel::try_new(plan.codec_level).map_err(failed)?),
            Codec::Lz4Raw => Compression::LZ4_RAW,
        };
        Ok(Self {
            plan: plan.clone(),
            schema,
            of_file: Arc::new(of_file.build()),
            leaves,
            compression,
            spark,
        })
    }

    /// Of the files. A batch may have more, which are not written.
    pub fn column_count(&self) -> usize {
        self.leaves.len()
    }

    /// `batch`, with each column in the form that the file has.
    pub(super) fn store(&self, batch: &Batch) -> Result<Batch> {
        let storer = Storer { plan: &self.plan, spark: &self.spark };
        let columns = batch.columns.iter().zip(self.schema.root_schema().get_fields());
        let columns =
            columns.map(|(column, node)| storer.store(column, node, None)).collect::<Result<_>>()?;
        Ok(Batch { columns, rows: batch.rows })
    }

    /// For a column with these `leaves`, of which `repeats` tells whether a dictionary would pay.
    pub(super) fn of_column(
        &self,
        leaves: Range<usize>,
        repeats: impl Fn(usize) -> bool,
    ) -> WriterProperties {
        let plan = &self.plan;
        let has_small_pages = plan.page_bytes < SMALL_PAGE_BYTES;
        let per_check = if has_small_pages { VALUES_PER_CHECK_OF_SMALL_PAGES } else { VALUES_PER_CHECK };
        let common = WriterProperties::builder()
            .set_compression(self.compression)
            .set_data_page_size_limit(plan.page_bytes as usize)
            .set_data_page_row_count_limit(plan.page_rows as usize)
            .set_write_batch_size(per_check.min(plan.page_rows as usize))
            .set_dictionary_page_size_limit(plan.dictionary_bytes as usize)
            .set_column_index_truncate_length(Some(plan.index_bound_bytes as usize))
            .set_statistics_truncate_length(Some(MAX_BOUND_BYTES))
            .set_bloom_filter_for_dictionary_encoded_chunks(false);
        leaves.fold(common, |builder, leaf| self.with_leaf(builder, leaf, &repeats)).build()
    }

    fn with_leaf(
        &self,
        mut builder: WriterPropertiesBuilder,
        leaf: usize,
        repeats: impl Fn(usize) -> bool,
    ) -> WriterPropertiesBuilder {
        let (column, settings) = (self.schema.column(leaf), &self.plan.leaves[leaf]);
        let (path, physical) = (|| column.path().clone(), column.physical_type());
        if physical == Physical::INT96 {
            builder = builder.set_column_statistics_enabled(path(), EnabledStatistics::Chunk);
        }
        if settings.bloom_filter_values > 0 && physical != Physical::BOOLEAN {
            builder = builder
                .set_column_bloom_filter_max_ndv(path(), settings.bloom_filter_values)
                .set_column_bloom_filter_fpp(path(), settings.bloom_filter_error);
        }
        // parquet-java gives these two no dictionary.
        let can_have_one = !matches!(physical, Physical::BOOLEAN | Physical::FIXED_LEN_BYTE_ARRAY);
        builder.set_column_dictionary_enabled(
            path(),
            settings.may_use_dictionary && can_have_one && repeats(leaf),
        )
    }

    /// What the encoders of `leaves` take before they hold a value.
    pub(super) fn encoder_bytes(&self, leaves: Range<usize>) -> usize {
        // A Bloom filter has under 4 bytes for each value, down to an error of one in a thousand.
        let filters: u64 =
            self.plan.leaves[leaves.clone()].iter().map(|leaf| 4 * leaf.bloom_filter_values).sum();
        leaves.len() * (LEAF_BYTES + self.compressor_bytes()) + filters as usize
    }

    /// What a leaf's compressor keeps between pages. The crate does not report it.
    pub(super) fn compressor_bytes(&self) -> usize {
        match (self.plan.codec(), self.plan.codec_level) {
            (Codec::Zstd, ..=3) => 3 << 19,
            (Codec::Zstd, 4..=12) => 12 << 20,
            (Codec::Zstd, _) => 24 << 20,
            _ => 32 << 10,
        }
    }
}
