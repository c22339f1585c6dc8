//! Where a column chunk and its pages lie.

use std::ops::Range;

use firesteel_plan::Result;
use parquet::basic::CompressionCodec;

use super::metadata::ChunkMetadata;
use super::page_index::{PageLocation, Proof};
use crate::parquet::read::context::corrupt;
use crate::parquet::read::rows::Rows;

const USUAL_PAGE_BYTES: u64 = 1 << 20;

pub struct Chunk {
    pub bytes: Range<u64>,
    pub uncompressed_size: u64,
    /// Nulls included.
    pub values: u64,
    pub codec: CompressionCodec,
    /// Going by the footer, which some writers leave silent on this.
    pub has_dictionary: bool,
    pub stored_dictionary_bytes: u64,
    /// Whether the footer promises that every value is in the dictionary.
    pub is_all_dictionary: bool,
    /// A page may need the last value of the page before, so none can be left out.
    pub has_chained_pages: bool,
    /// Going by the footer. 0 if that does not tell.
    pub data_pages: u64,
    /// From the offset index. Empty when there is none, or it is unsound or was not worth reading.
    pub pages: Vec<PageLocation>,
    /// What must be checked before `pages` is relied on.
    pub missing_proof: Option<Proof>,
}

impl Chunk {
    pub fn new(metadata: &ChunkMetadata, writer: &str, file_size: u64) -> Result<Self> {
        // Writers use 0 or a later offset to say "no dictionary".
        let dictionary = metadata
            .dictionary_page_offset
            .filter(|&offset| 0 < offset && offset < metadata.data_page_offset);
        let start = u64::try_from(dictionary.unwrap_or(metadata.data_page_offset));
        let (Some(start), Ok(size), Ok(values)) = (
            start.ok().filter(|&start| start < file_size),
            u64::try_from(metadata.compressed_size),
            u64::try_from(metadata.values),
        ) else {
            return Err(corrupt("the footer places it outside the file, which may be truncated"));
        };
        Ok(Self {
            bytes: start..file_size.min(start + size),
            uncompressed_size: metadata.uncompressed_size.max(0) as u64,
            values,
            codec: metadata.codec,
            has_dictionary: dictionary.is_some(),
            stored_dictionary_bytes: dictionary
                .map_or(0, |offset| metadata.data_page_offset.abs_diff(offset)),
            is_all_dictionary: metadata.is_all_dictionary,
            has_chained_pages: metadata.has_delta_strings && chains_pages(writer),
            data_pages: metadata.data_pages,
            pages: Vec::new(),
            missing_proof: None,
        })
    }

    /// A guess at the memory for its dictionary and one page, from the footer alone.
    pub fn bytes_to_read(&self) -> u64 {
        let stored = (self.bytes.end - self.bytes.start).max(1);
        let share = self.stored_dictionary_bytes.min(stored) as f64 / stored as f64;
        let dictionary = (self.uncompressed_size as f64 * share) as u64;
        let data = self.uncompressed_size.saturating_sub(dictionary);
        let pages = self.data_pages.max(self.pages.len() as u64);
        dictionary + data.checked_div(pages).unwrap_or(data.min(USUAL_PAGE_BYTES))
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
