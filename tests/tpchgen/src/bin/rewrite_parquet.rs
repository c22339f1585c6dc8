//! `rewrite-parquet SEED INPUT OUTPUT` copies a Parquet file's values through the parquet crate's
//! writer, with settings drawn from the seed, and prints those settings.

use std::error::Error;
use std::fs::File;

use fastrand::Rng;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use parquet::arrow::{ArrowSchemaConverter, ArrowWriter};
use parquet::basic::{Compression, Encoding, Type};
use parquet::file::properties::{EnabledStatistics, WriterProperties, WriterVersion};
use parquet::schema::types::SchemaDescriptor;

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [seed, input, output] = arguments.as_slice() else {
        return Err("usage: rewrite-parquet SEED INPUT OUTPUT".into());
    };
    let reader = ParquetRecordBatchReaderBuilder::try_new(File::open(input)?)?;
    let schema = reader.schema().clone();
    let columns = ArrowSchemaConverter::new().convert(&schema)?;
    let properties = random_properties(&mut Rng::with_seed(seed.parse()?), &columns);
    println!("{properties:?}");

    let mut writer = ArrowWriter::try_new(File::create(output)?, schema, Some(properties))?;
    for batch in reader.build()? {
        writer.write(&batch?)?;
    }
    writer.close()?;
    Ok(())
}

fn random_properties(rng: &mut Rng, columns: &SchemaDescriptor) -> WriterProperties {
    // Brotli and BYTE_STREAM_SPLIT are kept to a few files, because Spark cannot read them.
    let beyond_spark = rng.u8(..4) == 0;
    let mut builder = WriterProperties::builder()
        .set_writer_version(pick(rng, &[WriterVersion::PARQUET_1_0, WriterVersion::PARQUET_2_0]))
        .set_max_row_group_row_count(Some(pick(rng, &[37, 200, 1000, 1 << 20])))
        .set_write_batch_size(pick(rng, &[1, 7, 1024]))
        .set_data_page_row_count_limit(pick(rng, &[3, 16, 100, 20_000]))
        .set_data_page_size_limit(pick(rng, &[64, 1024, 1 << 20]))
        .set_dictionary_page_size_limit(pick(rng, &[32, 512, 1 << 20]))
        .set_statistics_truncate_length(pick(rng, &[None, Some(2), Some(64)]))
        .set_column_index_truncate_length(pick(rng, &[None, Some(2), Some(64)]))
        .set_write_page_header_statistics(rng.bool())
        .set_offset_index_disabled(rng.u8(..4) == 0);
    for column in columns.columns() {
        let path = || column.path().clone();
        let statistics = [EnabledStatistics::None, EnabledStatistics::Chunk, EnabledStatistics::Page];
        builder = builder
            .set_column_compression(path(), random_codec(rng, beyond_spark))
            .set_column_encoding(path(), random_encoding(rng, column.physical_type(), beyond_spark))
            .set_column_dictionary_enabled(path(), rng.bool())
            .set_column_statistics_enabled(path(), pick(rng, &statistics));
        if rng.bool() {
            builder = builder.set_column_bloom_filter_max_ndv(path(), pick(rng, &[10, 2000]));
        }
    }
    builder.build()
}

fn random_codec(rng: &mut Rng, beyond_spark: bool) -> Compression {
    if beyond_spark && rng.u8(..4) == 0 {
        return Compression::BROTLI(Default::default());
    }
    let codecs = [
        Compression::UNCOMPRESSED,
        Compression::SNAPPY,
        Compression::GZIP(Default::default()),
        Compression::LZ4,
        Compression::LZ4_RAW,
        Compression::ZSTD(Default::default()),
    ];
    pick(rng, &codecs)
}

fn random_encoding(rng: &mut Rng, physical: Type, beyond_spark: bool) -> Encoding {
    use Encoding::{
        BYTE_STREAM_SPLIT, DELTA_BINARY_PACKED, DELTA_BYTE_ARRAY, DELTA_LENGTH_BYTE_ARRAY, PLAIN, RLE,
    };
    let fixed_width = !matches!(physical, Type::BOOLEAN | Type::BYTE_ARRAY | Type::INT96);
    if beyond_spark && fixed_width && rng.bool() {
        return BYTE_STREAM_SPLIT;
    }
    let choices: &[Encoding] = match physical {
        Type::BOOLEAN => &[PLAIN, RLE],
        Type::INT32 | Type::INT64 => &[PLAIN, DELTA_BINARY_PACKED],
        Type::BYTE_ARRAY => &[PLAIN, DELTA_LENGTH_BYTE_ARRAY, DELTA_BYTE_ARRAY],
        Type::FIXED_LEN_BYTE_ARRAY => &[PLAIN, DELTA_BYTE_ARRAY],
        Type::FLOAT | Type::DOUBLE | Type::INT96 => &[PLAIN],
    };
    pick(rng, choices)
}

fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}
