//! Finds, vets and parses the footer.

use std::fmt::Display;
use std::sync::Arc;

use firesteel_plan::memory::Reservation;
use firesteel_plan::{Error, FailureKind, Result};
use parquet::file::metadata::{
    ParquetMetaData, ParquetMetaDataOptions, ParquetMetaDataReader, ParquetStatisticsPolicy,
};
use parquet::schema::types::SchemaDescPtr;

use super::footer_check;
use crate::buffer::ByteBuffer;
use crate::context::Context;
use crate::limits::{self, MAX_FOOTER_BYTES};

const MAGIC: [u8; 4] = *b"PAR1";
const ENCRYPTED_MAGIC: [u8; 4] = *b"PARE";

/// A footer of which only the schema is parsed yet, because the schema tells which statistics matter.
pub struct Footer {
    bytes: ByteBuffer,
    pub schema: SchemaDescPtr,
    parsed_size: Reservation,
}

pub fn damaged(cause: impl Display) -> Error {
    FailureKind::BadFooter.because(format!("the footer is corrupt: {cause}"))
}

pub fn encrypted() -> Error {
    FailureKind::Unsupported.because(
        "the file is encrypted, and Firesteel does not decrypt. \
         Set parquet.crypto.factory.class, or spark.firesteel.enabled=false, so that Spark reads it",
    )
}

impl Footer {
    pub fn read(context: &mut Context) -> Result<Self> {
        let size = context.source.size();
        let length = match context.source.read_tail()?.last_chunk::<8>().filter(|_| size >= 12) {
            Some(&[a, b, c, d, magic @ ..]) if magic == MAGIC => u64::from(u32::from_le_bytes([a, b, c, d])),
            Some(&[_, _, _, _, magic @ ..]) if magic == ENCRYPTED_MAGIC => return Err(encrypted()),
            _ => return Err(no_footer(context)?),
        };
        if length > size - 12 {
            return Err(damaged(format_args!(
                "it claims {length} bytes of a file of {size}, which may be truncated"
            )));
        }
        if length as usize > MAX_FOOTER_BYTES {
            return Err(limits::exceeded("the footer's size in bytes", length as usize, MAX_FOOTER_BYTES));
        }
        let mut bytes = context.source.read_range(size - 8 - length..size - 8)?;
        let mut parsed_size = context.pool.reservation();
        parsed_size.grow_to(footer_check::check(&mut bytes)?)?;
        let schema = ParquetMetaDataReader::decode_schema(&bytes).map_err(damaged)?;
        Ok(Self { bytes, schema, parsed_size })
    }

    /// Whether `text` occurs anywhere in it, which costs far less to learn than parsing does.
    pub fn mentions(&self, text: &str) -> bool {
        memchr::memmem::find(&self.bytes, text.as_bytes()).is_some()
    }

    /// Parses the rest, with the sizes of unencoded strings if they are sound.
    pub fn parse_with_sizes(self) -> Result<(ParquetMetaData, Reservation)> {
        let options = ParquetMetaDataOptions::new()
            .with_schema(Arc::clone(&self.schema))
            .with_column_stats_policy(ParquetStatisticsPolicy::SkipAll)
            .with_encoding_stats_policy(ParquetStatisticsPolicy::SkipAll);
        match ParquetMetaDataReader::decode_metadata_with_options(&self.bytes, Some(&options)) {
            Ok(metadata) => Ok((metadata, self.parsed_size)),
            Err(_) => self.parse(&[], &[]),
        }
    }

    /// Parses the rest, with the statistics and the page counts of the given columns. The reservation
    /// covers the result.
    pub fn parse(
        self,
        with_statistics: &[usize],
        with_page_counts: &[usize],
    ) -> Result<(ParquetMetaData, Reservation)> {
        let parse = |with_statistics: &[usize], with_page_counts: &[usize]| {
            let options = ParquetMetaDataOptions::new()
                .with_schema(Arc::clone(&self.schema))
                .with_column_stats_policy(ParquetStatisticsPolicy::skip_except(with_statistics))
                .with_encoding_stats_policy(ParquetStatisticsPolicy::skip_except(with_page_counts))
                .with_encoding_stats_as_mask(false)
                .with_size_stats_policy(ParquetStatisticsPolicy::SkipAll);
            ParquetMetaDataReader::decode_metadata_with_options(&self.bytes, Some(&options))
        };
        let metadata = parse(with_statistics, with_page_counts).or_else(|cause| {
            log::debug!("reading the footer again without its statistics: {cause}");
            parse(&[], &[])
        });
        Ok((metadata.map_err(damaged)?, self.parsed_size))
    }
}

fn no_footer(context: &mut Context) -> Result<Error> {
    let size = context.source.size();
    let starts_as_parquet = size >= 4 && *context.source.read_range(0..4)? == MAGIC;
    Ok(FailureKind::BadFooter.because(if starts_as_parquet {
        format!("it is truncated, and so is not a Parquet file: it starts as one, but its {size} bytes end without a footer")
    } else {
        format!("it is not a Parquet file: its {size} bytes neither start nor end with PAR1")
    }))
}
