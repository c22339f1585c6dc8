//! Where a column chunk and its pages lie.

use std::ops::Range;

use firesteel_plan::{FailureKind, Result};
use parquet::basic::{CompressionCodec, Encoding, PageType};
use parquet::file::metadata::{ColumnChunkMetaData, PageEncodingStats};
use parquet::file::page_index::index_reader::decode_offset_index;

use crate::context::corrupt;
use crate::rows::Rows;

pub struct Chunk {
    pub bytes: Range<u64>,
    pub uncompressed_size: u64,
    /// Nulls included.
    pub values: u64,
    pub codec: CompressionCodec,
    /// Going by the footer, which some writers leave silent on this.
    pub has_dictionary: bool,
    /// Whether the footer promises that every value is in the dictionary.
    pub is_all_dictionary: bool,
    /// A page may need the last value of the page before, so none can be left out.
    pub has_chained_pages: bool,
    /// Going by the footer. 0 if that does not tell.
    pub data_pages: u64,
    /// From the offset index. Empty when there is none, or it was not worth reading.
    pub pages: Vec<PageLocation>,
}

pub struct PageLocation {
    pub bytes: Range<u64>,
    pub rows: Range<u64>,
}

/// Where a chunk's first page is. Writers use 0 or a later offset to say "no dictionary".
pub fn first_byte(metadata: &ColumnChunkMetaData) -> i64 {
    let data = metadata.data_page_offset();
    metadata
        .dictionary_page_offset()
        .filter(|&dictionary| 0 < dictionary && dictionary < data)
        .unwrap_or(data)
}

impl Chunk {
    pub fn new(metadata: &ColumnChunkMetaData, writer: Option<&str>, file_size: u64) -> Result<Self> {
        if metadata.file_path().is_some_and(|path| !path.is_empty()) {
            return Err(FailureKind::Unsupported.because("its data is in another file, as in a summary file"));
        }
        let start = u64::try_from(first_byte(metadata)).ok().filter(|&start| start < file_size);
        let (Some(start), Ok(size), Ok(values)) =
            (start, u64::try_from(metadata.compressed_size()), u64::try_from(metadata.num_values()))
        else {
            return Err(corrupt("the footer places it outside the file, which may be truncated"));
        };
        Ok(Self {
            bytes: start..file_size.min(start + size),
            uncompressed_size: metadata.uncompressed_size().max(0) as u64,
            values,
            codec: metadata.compression_codec(),
            has_dictionary: first_byte(metadata) < metadata.data_page_offset(),
            is_all_dictionary: is_all_dictionary(metadata),
            has_chained_pages: metadata.encodings_mask().is_set(Encoding::DELTA_BYTE_ARRAY)
                && writer.is_some_and(chains_pages),
            data_pages: data_page_counts(metadata).map(|pages| pages.count.max(0) as u64).sum(),
            pages: Vec::new(),
        })
    }

    /// Adopts an offset index, unless it contradicts the chunk. The scan works without one.
    pub fn set_offset_index(&mut self, encoded: &[u8], rows: u64) {
        let Ok(index) = decode_offset_index(encoded) else { return };
        let locations = index.page_locations();
        let row_ends = locations.iter().skip(1).map(|page| page.first_row_index as u64).chain([rows]);
        let pages = locations.iter().zip(row_ends).map(|(page, row_end)| PageLocation {
            bytes: page.offset as u64..(page.offset as u64).saturating_add(page.compressed_page_size as u64),
            rows: page.first_row_index as u64..row_end,
        });
        let pages: Vec<_> = pages.collect();
        let is_sound =
            pages.first().is_some_and(|first| first.rows.start == 0 && first.bytes.start >= self.bytes.start)
                && pages.last().is_some_and(|last| last.bytes.end <= self.bytes.end)
                && pages.iter().all(|page| !page.rows.is_empty() && !page.bytes.is_empty())
                && pages.is_sorted_by(|earlier, later| earlier.bytes.end <= later.bytes.start);
        if is_sound {
            self.pages = pages;
        }
    }

    /// The bytes that hold `wanted`, of a row group of `rows` rows, each with the rows it serves.
    pub fn spans(&self, wanted: &Rows, rows: u64) -> Vec<(Range<u64>, Range<u64>)> {
        let Some(first) = self.pages.first().filter(|_| wanted.count() < rows) else {
            return vec![(self.bytes.clone(), 0..rows)];
        };
        let dictionary = self.bytes.start..first.bytes.start;
        let mut spans = Vec::from_iter((!dictionary.is_empty()).then_some((dictionary, 0..rows)));
        for page in self.pages.iter().filter(|page| wanted.overlaps(&page.rows)) {
            match spans.last_mut() {
                Some((bytes, rows)) if bytes.end == page.bytes.start => {
                    (bytes.end, rows.end) = (page.bytes.end, rows.end.max(page.rows.end))
                }
                _ => spans.push((page.bytes.clone(), page.rows.clone())),
            }
        }
        spans
    }
}

/// parquet-mr before 1.8 let a page's first value share a prefix with the last of the page before.
fn chains_pages(writer: &str) -> bool {
    let Some(rest) = writer.strip_prefix("parquet-mr") else { return false };
    // Its earliest releases gave no version.
    let mut numbers = rest.trim_start_matches(" version ").split('.').map(|part| part.parse().unwrap_or(0));
    (numbers.next().unwrap_or(0), numbers.next().unwrap_or(0)) < (1, 8)
}

/// One entry for each encoding.
fn data_page_counts(metadata: &ColumnChunkMetaData) -> impl Iterator<Item = &PageEncodingStats> {
    let counts = metadata.page_encoding_stats().into_iter().flatten();
    counts.filter(|pages| matches!(pages.page_type, PageType::DATA_PAGE | PageType::DATA_PAGE_V2))
}

fn is_all_dictionary(metadata: &ColumnChunkMetaData) -> bool {
    // Only the encodings of data pages can tell: a dictionary page is itself PLAIN.
    let mut encodings = data_page_counts(metadata).map(|pages| pages.encoding).peekable();
    encodings.peek().is_some()
        && encodings.all(|encoding| matches!(encoding, Encoding::PLAIN_DICTIONARY | Encoding::RLE_DICTIONARY))
}

#[cfg(test)]
mod tests {
    use super::chains_pages;

    #[test]
    fn only_old_releases_of_parquet_mr_chain_pages() {
        assert!(chains_pages("parquet-mr") && chains_pages("parquet-mr version 1.6.0rc3 (build d4d5a07)"));
        assert!(!chains_pages("parquet-mr version 1.8.0") && !chains_pages("parquet-mr version 1.15.2"));
        assert!(!chains_pages("parquet-cpp version 1.5.1"));
    }
}
