//! Rules out row groups by their Bloom filters.

use std::ops::Range;

use arrow_schema::DataType;
use firesteel_columns::{NAN_RANK, float_of_rank};
use firesteel_plan::Result;
use parquet::basic::Type as Physical;
use parquet::bloom_filter::Sbbf;

use super::condition::{Condition, Scalar};
use crate::parquet::read::column::Leaf;
use crate::parquet::read::convert::Step;
use crate::parquet::read::file::metadata::Place;
use crate::parquet::read::file::source::Source;
use crate::parquet::read::limits::MAX_INDEX_BYTES;
use crate::parquet::read::thrift::{Reader, wire};

const MAX_HEADER_BYTES: u64 = 64;
const BLOCK_BYTES: usize = 32;

/// Whether the Bloom filter at `place` shows that no row passes. A damaged filter shows nothing.
pub fn rules_out(condition: &Condition, leaf: &Leaf, place: Place, source: &mut Source) -> Result<bool> {
    let Some(start) = place.offset.map(|start| start as u64).filter(|&start| start < source.size()) else {
        return Ok(false);
    };
    let forms = |values: Vec<Scalar>| {
        values.iter().map(|value| stored_forms(value, leaf)).collect::<Option<Vec<_>>>()
    };
    let Some(candidates) = condition.passing_values().and_then(forms) else { return Ok(false) };
    let stated = place.length.filter(|&length| length > 0).map(|length| length as u64);
    let length = match stated {
        Some(length) => Some(length),
        None => {
            let header = source.read_range(start..source.size().min(start + MAX_HEADER_BYTES))?;
            bit_set(&header).map(|bits| bits.end as u64)
        }
    };
    let Some(length) = length.filter(|&length| length <= MAX_INDEX_BYTES.min(source.size() - start)) else {
        return Ok(false);
    };
    let bytes = source.read_range(start..start + length)?;
    let filter = bit_set(&bytes).filter(|bits| bits.end == bytes.len()).map(|bits| Sbbf::new(&bytes[bits]));
    Ok(filter.is_some_and(|filter| !candidates.iter().flatten().any(|form| filter.check(form.as_slice()))))
}

/// Where the bits lie behind the header at the start of `bytes`, if the filter is of the one known kind.
fn bit_set(bytes: &[u8]) -> Option<Range<usize>> {
    let (mut reader, mut length) = (Reader::new(bytes), 0);
    // The algorithm, the hash and the compression.
    let mut kinds = [None; 3];
    let header = reader.fields(|reader, id, wire_type| match (id, wire_type) {
        (1, wire::I32) => reader.size().map(|size| length = size),
        (2..=4, wire::STRUCT) => reader.union_tag().map(|tag| kinds[id as usize - 2] = tag),
        _ => reader.skip(wire_type),
    });
    let is_known = header.is_ok() && kinds == [Some(1); 3] && length > 0 && length % BLOCK_BYTES == 0;
    is_known.then(|| reader.position()..reader.position() + length)
}

/// All the stored values that read as `value`, as the bytes that were hashed.
fn stored_forms(value: &Scalar, leaf: &Leaf) -> Option<Vec<Vec<u8>>> {
    let conversion = leaf.conversion.as_ref().filter(|conversion| !conversion.shifts_ancient_values())?;
    let (rank, physical) = match value {
        Scalar::Bytes(bytes) => return Some(vec![bytes.clone()]),
        &Scalar::Rank(rank) => (rank, leaf.descriptor.physical_type()),
    };
    if matches!(physical, Physical::FLOAT | Physical::DOUBLE)
        && matches!(conversion.step, Step::Same | Step::FloatToDouble)
    {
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
