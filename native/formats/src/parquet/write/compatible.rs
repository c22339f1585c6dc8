//! Where the crate's files would differ from parquet-java's, in ways that readers notice.

use std::sync::Arc;

use firesteel_plan::{FailureKind, Result};
use parquet::basic::{BoundaryOrder, Type as Physical};
use parquet::column::writer::ColumnCloseResult;
use parquet::errors::ParquetError;
use parquet::file::metadata::{ColumnChunkMetaData, ColumnIndexBuilder};
use parquet::file::page_index::column_index::{ColumnIndexMetaData, PrimitiveColumnIndex};
use parquet::file::statistics::Statistics;
use parquet::schema::types::{ColumnDescPtr, Type, TypePtr};

use super::pieces::Pieces;
use super::stored::INT96_BYTES;

/// The crate does not encode INT96 from Arrow. Twelve fixed bytes make the very same pages.
pub fn without_int96(node: &TypePtr) -> Result<TypePtr, ParquetError> {
    let repetition = node.get_basic_info().repetition();
    let changed = match node.as_ref() {
        Type::PrimitiveType { physical_type: Physical::INT96, .. } => {
            Type::primitive_type_builder(node.name(), Physical::FIXED_LEN_BYTE_ARRAY)
                .with_length(INT96_BYTES as i32)
                .with_repetition(repetition)
                .build()?
        }
        Type::PrimitiveType { .. } => return Ok(Arc::clone(node)),
        // Only the levels of a group matter to its leaves.
        Type::GroupType { fields, .. } => Type::group_type_builder(node.name())
            .with_repetition(repetition)
            .with_fields(fields.iter().map(without_int96).collect::<Result<_, _>>()?)
            .build()?,
    };
    Ok(Arc::new(changed))
}

/// Makes a chunk that of `column`, with bounds that hold in the order of [`use_type_order`].
pub fn correct_chunk(chunk: &mut ColumnCloseResult, column: ColumnDescPtr) -> Result<(), ParquetError> {
    let old = &chunk.metadata;
    let Some(statistics) = old.statistics() else { return Ok(()) };
    let (nulls, has_nan) =
        (statistics.null_count_opt(), statistics.nan_count_opt().is_some_and(|nans| nans > 0));
    let builder = match statistics {
        _ if column.physical_type() == Physical::INT96 => {
            let builder = ColumnChunkMetaData::builder(column)
                .set_compression_codec(old.compression_codec())
                .set_encodings_mask(*old.encodings_mask())
                .set_page_encoding_stats(old.page_encoding_stats().cloned().unwrap_or_default())
                .set_total_compressed_size(old.compressed_size())
                .set_total_uncompressed_size(old.uncompressed_size())
                .set_num_values(old.num_values())
                .set_data_page_offset(old.data_page_offset())
                .set_dictionary_page_offset(old.dictionary_page_offset());
            builder.set_statistics(Statistics::int96(None, None, None, nulls, false))
        }
        // NaN as the greatest value tells a reader to ignore the bounds, which would hide it.
        Statistics::Float(bounds) if has_nan => {
            let least = bounds.min_opt().copied().or(Some(f32::NAN));
            old.clone().into_builder().set_statistics(Statistics::float(
                least,
                Some(f32::NAN),
                None,
                nulls,
                false,
            ))
        }
        Statistics::Double(bounds) if has_nan => {
            let least = bounds.min_opt().copied().or(Some(f64::NAN));
            old.clone().into_builder().set_statistics(Statistics::double(
                least,
                Some(f64::NAN),
                None,
                nulls,
                false,
            ))
        }
        _ => return widen_zero_bounds(&mut chunk.column_index),
    };
    (chunk.metadata, chunk.column_index) = (builder.build()?, None);
    Ok(())
}

/// A page's bound of zero must take in both zeros. Readers see to that only for a chunk's bounds.
fn widen_zero_bounds(index: &mut Option<ColumnIndexMetaData>) -> Result<(), ParquetError> {
    let order = index.as_ref().and_then(ColumnIndexMetaData::get_boundary_order);
    *index = Some(match (&*index, order) {
        (Some(ColumnIndexMetaData::FLOAT(pages)), Some(order)) => widened(pages, Physical::FLOAT, order)?,
        (Some(ColumnIndexMetaData::DOUBLE(pages)), Some(order)) => widened(pages, Physical::DOUBLE, order)?,
        _ => return Ok(()),
    });
    Ok(())
}

fn widened<T: Copy + Into<f64>>(
    pages: &PrimitiveColumnIndex<T>,
    physical: Physical,
    order: BoundaryOrder,
) -> Result<ColumnIndexMetaData, ParquetError> {
    let bytes = |bound: Option<&T>, zero: f64| {
        let bound = bound.map(|&it| it.into()).map(|it: f64| if it == 0.0 { zero } else { it });
        match (bound, physical) {
            (None, _) => Vec::new(),
            (Some(bound), Physical::FLOAT) => (bound as f32).to_le_bytes().to_vec(),
            (Some(bound), _) => bound.to_le_bytes().to_vec(),
        }
    };
    let mut index = ColumnIndexBuilder::new(physical);
    index.set_boundary_order(order);
    for page in 0..pages.num_pages() as usize {
        let (least, greatest) = (bytes(pages.min_value(page), -0.0), bytes(pages.max_value(page), 0.0));
        let nulls =
            pages.null_count(page).ok_or_else(|| ParquetError::General("no count of NULLs".into()))?;
        index.append(pages.is_null_page(page), least, greatest, nulls, None);
    }
    index.build()
}

/// Says in the footer of the finished `file` that all bounds are in their type's own order.
///
/// The crate names newer orders for floats and INT96, and has no setting for that. Readers that do not know
/// an order ignore the bounds, or refuse the file. The orders are the footer's last field, and each is a
/// Thrift union of an empty struct: one byte for its case, and two that end it.
pub fn use_type_order(file: &mut Pieces, columns: usize) -> Result<()> {
    const CASES: [u8; 3] = [0x1c, 0x2c, 0x3c];
    /// The magic, the footer's length, and the byte that ends the footer.
    const TRAILER_BYTES: usize = 9;
    let mut bytes = file.bytes_from_end().skip(TRAILER_BYTES);
    for _ in 0..columns {
        match (bytes.next(), bytes.next(), bytes.next()) {
            (Some(0), Some(0), Some(case)) if CASES.contains(case) => *case = CASES[0],
            _ => return Err(FailureKind::Internal.because("a Parquet footer does not end in column orders")),
        }
    }
    Ok(())
}
