//! The test of the Bloom filters that Spark puts below a join.

use std::ops::Range;

use arrow_buffer::BooleanBuffer;
use firesteel_columns::murmur3;
use firesteel_plan::Result;

use crate::kernel::{Arguments, Function, Output};
use crate::registry::Scalar;
use crate::rows::Row;

pub const FUNCTIONS: &[Scalar] =
    &[Scalar::infallible("might_contain", |_| Ok(Function::strict(might_contain).costly())).with_fallback()];

/// The header of a serialized filter: big-endian version, probe count, seed (from version 2) and word
/// count. The words follow, big-endian too.
#[derive(Clone, Copy)]
pub struct Header {
    has_wide_probes: bool,
    probes: u32,
    seed: u32,
    words: usize,
}

impl Header {
    pub fn parse(mut bytes: &[u8]) -> Option<Self> {
        let mut int = || {
            let (first, rest) = bytes.split_first_chunk()?;
            bytes = rest;
            Some(i32::from_be_bytes(*first))
        };
        let (version, probes) = (int().filter(|version| matches!(version, 1 | 2))?, int()?);
        let seed = if version == 2 { int()? } else { 0 };
        let words = usize::try_from(int()?).ok().filter(|&words| words > 0)?;
        Some(Self {
            has_wide_probes: version == 2,
            probes: probes.try_into().ok()?,
            seed: seed as u32,
            words,
        })
    }

    /// Where the words lie in the filter.
    pub fn word_bytes(&self) -> Range<usize> {
        let start = if self.has_wide_probes { 16 } else { 12 };
        start..start + 8 * self.words
    }

    /// The bits that stand for `item`, each as a byte of the filter and a mask.
    #[inline]
    pub fn bits_of(self, item: i64) -> impl Iterator<Item = (usize, u8)> {
        let first = murmur3::hash_long(item, self.seed) as i32;
        let step = murmur3::hash_long(item, first as u32) as i32;
        let (start, bits) = (self.word_bytes().start, 64 * self.words as u64);
        (1..=self.probes).map(move |probe| {
            let hash = if self.has_wide_probes {
                (i64::from(first) * i64::from(i32::MAX)).wrapping_add(i64::from(probe) * i64::from(step))
            } else {
                first.wrapping_add((probe as i32).wrapping_mul(step)).into()
            };
            let bit = (hash ^ hash >> 63) as u64 % bits;
            (start + ((bit / 8) ^ 7) as usize, 1 << (bit % 8))
        })
    }
}

fn might_contain(args: &Arguments) -> Result<Output> {
    let items = args.values[1].numbers::<i64>()?;
    // Spark allows only a constant filter.
    let filter = args.values[0].strings()?.get(0);
    match Header::parse(filter).filter(|header| header.word_bytes().end <= filter.len()) {
        Some(header) => args.test_each_row(|row| {
            Row::Value(header.bits_of(items.get(row)).all(|(byte, mask)| filter[byte] & mask != 0))
        }),
        None => {
            let all = BooleanBuffer::new_set(args.rows);
            Ok(Output::from(all.clone()).with_fallback(Some(all)))
        }
    }
}
