//! Rules out row groups by their Bloom filters.

use arrow_schema::DataType;
use firesteel_plan::Result;
use parquet::basic::Type as Physical;
use parquet::bloom_filter::Sbbf;
use parquet::file::metadata::ColumnChunkMetaData;

use super::condition::{Condition, NAN_RANK, Scalar, float_of_rank};
use crate::column::Leaf;
use crate::convert::Step;
use crate::file::source::Source;
use crate::limits::MAX_INDEX_BYTES;
use crate::thrift::{Reader, wire};

const MAX_HEADER_BYTES: u64 = 64;
const BLOCK_BYTES: usize = 32;

/// Whether the chunk's Bloom filter shows that no row passes. A damaged filter shows nothing.
pub fn rules_out(
    condition: &Condition,
    leaf: &Leaf,
    chunk: &ColumnChunkMetaData,
    source: &mut Source,
) -> Result<bool> {
    let Some(start) =
        chunk.bloom_filter_offset().map(|start| start as u64).filter(|&start| start < source.size())
    else {
        return Ok(false);
    };
    let forms = |values: Vec<Scalar>| {
        values.iter().map(|value| stored_forms(value, leaf)).collect::<Option<Vec<_>>>()
    };
    let Some(candidates) = condition.passing_values().and_then(forms) else { return Ok(false) };
    let length = match chunk.bloom_filter_length() {
        Some(length) => Some(length as u64),
        None => total_length(&source.read_range(start..source.size().min(start + MAX_HEADER_BYTES))?),
    };
    let Some(length) = length.filter(|&length| length <= MAX_INDEX_BYTES.min(source.size() - start)) else {
        return Ok(false);
    };
    let bytes = source.read_range(start..start + length)?;
    let filter = (total_length(&bytes) == Some(length)).then(|| Sbbf::from_bytes(&bytes).ok()).flatten();
    Ok(filter.is_some_and(|filter| !candidates.iter().flatten().any(|form| filter.check(form.as_slice()))))
}

/// The length of the header at the start of `bytes` and of the bits that follow it.
fn total_length(bytes: &[u8]) -> Option<u64> {
    let (mut reader, mut bits) = (Reader::new(bytes), 0);
    let header = reader.fields(|reader, id, wire_type| match (id, wire_type) {
        (1, wire::I32) => reader.size().map(|size| bits = size),
        _ => reader.skip(wire_type),
    });
    (header.is_ok() && bits > 0 && bits % BLOCK_BYTES == 0).then(|| (reader.position() + bits) as u64)
}

/// All the stored values that read as `value`, as the bytes that were hashed.
fn stored_forms(value: &Scalar, leaf: &Leaf) -> Option<Vec<Vec<u8>>> {
    let conversion = leaf.conversion.as_ref().filter(|conversion| !conversion.shifts_ancient_values())?;
    let (rank, physical) = match value {
        Scalar::Bytes(bytes) => return Some(vec![bytes.clone()]),
        &Scalar::Rank(rank) => (rank, leaf.descriptor.physical_type()),
    };
    if matches!(physical, Physical::FLOAT | Physical::DOUBLE) {
        let float = (rank != NAN_RANK).then(|| float_of_rank(rank))?;
        let bytes = |float: f64| match physical {
            Physical::FLOAT => (float as f32).to_le_bytes().to_vec(),
            _ => float.to_le_bytes().to_vec(),
        };
        return Some(if rank == 0 { vec![bytes(0.0), bytes(-0.0)] } else { vec![bytes(float)] });
    }
    let is_annotated_narrow = || {
        use parquet::basic::ConvertedType::{INT_8, INT_16};
        matches!(
            (leaf.descriptor.converted_type(), &conversion.target),
            (INT_8, _) | (INT_16, DataType::Int16)
        )
    };
    // A value that the stored type cannot hold is cut to one that it can, which only keeps more.
    let stored = match conversion.step {
        Step::Same | Step::IntToLong { .. } => rank,
        Step::Narrow if is_annotated_narrow() => rank,
        Step::ToDecimal { factor, .. } => rank / factor,
        Step::ToFinerUnit => rank / 1000,
        _ => return None,
    };
    Some(vec![match (physical, leaf.layout.width()?) {
        (Physical::INT32 | Physical::INT64, width) => stored.to_le_bytes()[..width].to_vec(),
        (Physical::FIXED_LEN_BYTE_ARRAY, width @ ..=16) => stored.to_be_bytes()[16 - width..].to_vec(),
        _ => return None,
    }])
}
