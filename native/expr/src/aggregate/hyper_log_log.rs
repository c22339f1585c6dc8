//! approx_count_distinct: HyperLogLog++, with Spark's hash and registers.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{ArrayRef, Int64Array};
use arrow_buffer::BooleanBuffer;
use firesteel_columns::{flatten, raw_values};
use firesteel_plan::{AggregateKind, Result};

use super::{Accumulator, Groups, without_nulls};
use crate::arrays::native;
use crate::kernel::{Function, Signature};
use crate::registry::Aggregate;
use crate::scalar::hashing::xxhash;
use crate::value::Value;

const SEED: u64 = 42;
const REGISTER_BITS: usize = 6;
const REGISTER_MASK: u64 = (1 << REGISTER_BITS) - 1;
const REGISTERS_PER_WORD: usize = 10;
/// The bias of an estimate is the mean of this many known ones.
const NEIGHBOURS: usize = 6;

pub const FUNCTIONS: &[Aggregate] = &[Aggregate::infallible(AggregateKind::HyperLogLog, |signature| {
    Ok(Box::new(Sketches { width: signature.call.buffer.len(), words: Vec::new() }))
})];

/// The registers of a sketch of `width` words. They are a power of two, and never fill the last word.
fn register_count(width: usize) -> usize {
    ((width - 1) * REGISTERS_PER_WORD).next_power_of_two()
}

struct Sketches {
    width: usize,
    /// Group by group.
    words: Vec<u64>,
}

impl Accumulator for Sketches {
    fn update(
        &mut self,
        groups: &Groups,
        arguments: &[ArrayRef],
        selected: Option<&BooleanBuffer>,
    ) -> Result<()> {
        self.words.resize(groups.count * self.width, 0);
        let mut hashes = vec![SEED; groups.ids.len()];
        xxhash(&flatten(&arguments[0])?, 0, &mut hashes)?;
        let precision = register_count(self.width).ilog2();
        groups.for_each(without_nulls(arguments, selected).as_ref(), |group, row| {
            let register = (hashes[row] >> (64 - precision)) as usize;
            let rank = (hashes[row] << precision | 1 << (precision - 1)).leading_zeros() + 1;
            let word = &mut self.words[group as usize * self.width + register / REGISTERS_PER_WORD];
            let shift = register % REGISTERS_PER_WORD * REGISTER_BITS;
            if u64::from(rank) > *word >> shift & REGISTER_MASK {
                *word = *word & !(REGISTER_MASK << shift) | u64::from(rank) << shift;
            }
        });
        Ok(())
    }

    fn merge(&mut self, groups: &Groups, buffers: &[ArrayRef]) -> Result<()> {
        self.words.resize(groups.count * self.width, 0);
        let columns: Vec<_> = buffers.iter().map(|column| raw_values::<u64>(column)).collect();
        groups.for_each(None, |group, row| {
            for (word, column) in self.words[group as usize * self.width..].iter_mut().zip(&columns) {
                *word = greater_registers(*word, column[row]);
            }
        });
        Ok(())
    }

    fn buffers(&self, groups: Range<usize>) -> Result<Vec<ArrayRef>> {
        let sketches =
            self.words[groups.start * self.width..groups.end * self.width].chunks_exact(self.width);
        let column = |at: usize| Int64Array::from_iter_values(sketches.clone().map(|words| words[at] as i64));
        Ok((0..self.width).map(|at| Arc::new(column(at)) as ArrayRef).collect())
    }

    fn bytes(&self) -> usize {
        size_of_val(self.words.as_slice())
    }

    fn clear(&mut self) {
        self.words = Vec::new();
    }
}

#[inline]
fn greater_registers(left: u64, right: u64) -> u64 {
    if left == 0 || right == 0 {
        return left | right;
    }
    let masks = (0..REGISTERS_PER_WORD).map(|register| REGISTER_MASK << (register * REGISTER_BITS));
    masks.fold(0, |word, mask| word | (left & mask).max(right & mask))
}

/// After the words come Spark's constants for their precision: the threshold of linear counting, an
/// array of raw estimates, and one of their biases.
pub fn final_value(call: &Signature) -> Result<Function> {
    let width =
        call.arguments.len().checked_sub(3).filter(|&width| width > 1).ok_or_else(|| call.unsupported())?;
    let registers = register_count(width);
    Ok(Function::with_nulls(move |args| {
        // For each row, the sum of two to the power of minus each register, and how many are zero.
        let mut totals = vec![(0.0, 0_u32); args.rows];
        for (at, words) in args.values[..width].iter().enumerate() {
            let words = words.numbers::<u64>()?;
            for register in 0..REGISTERS_PER_WORD.min(registers - at * REGISTERS_PER_WORD) {
                for (row, (sum, zeros)) in totals.iter_mut().enumerate() {
                    let rank = words.get(row) >> (register * REGISTER_BITS) & REGISTER_MASK;
                    *sum += f64::from_bits((1023 - rank) << 52);
                    *zeros += u32::from(rank == 0);
                }
            }
        }
        let estimator = Estimator {
            registers: registers as f64,
            threshold: args.values[width].numbers::<f64>()?.get(0),
            estimates: elements(&args.values[width + 1])?,
            biases: elements(&args.values[width + 2])?,
        };
        args.output(totals.iter().map(|&(sum, zeros)| estimator.count(sum, zeros)).collect())
    }))
}

/// Of a constant array.
fn elements(array: &Value) -> Result<&[f64]> {
    native(array.array.as_list::<i32>().values())
}

struct Estimator<'a> {
    registers: f64,
    threshold: f64,
    estimates: &'a [f64],
    biases: &'a [f64],
}

impl Estimator<'_> {
    fn count(&self, sum: f64, zeros: u32) -> i64 {
        let registers = self.registers;
        let alpha = match registers as usize {
            16 => 0.673,
            32 => 0.697,
            64 => 0.709,
            _ => 0.7213 / (1.0 + 1.079 / registers),
        };
        let raw = alpha * registers * registers / sum;
        let linear = registers * libm::log(registers / f64::from(zeros));
        let estimate = if zeros > 0 && (linear <= self.threshold || raw <= 2.5 * registers) {
            linear
        } else if raw < 5.0 * registers {
            raw - self.bias(raw)
        } else {
            raw
        };
        (estimate + 0.5).floor() as i64
    }

    fn bias(&self, raw: f64) -> f64 {
        let distance = |at: usize| (raw - self.estimates[at]) * (raw - self.estimates[at]);
        let mut start = (self.search(raw) + 1).saturating_sub(NEIGHBOURS);
        let mut end = self.estimates.len().min(start + NEIGHBOURS);
        while end < self.estimates.len() && distance(end) < distance(start) {
            (start, end) = (start + 1, end + 1);
        }
        self.biases[start..end].iter().sum::<f64>() / (end - start) as f64
    }

    /// The estimates are not quite in order, so this takes the very steps of Java's binary search.
    fn search(&self, raw: f64) -> usize {
        let (mut start, mut end) = (0, self.estimates.len());
        while start < end {
            let middle = (start + end - 1) / 2;
            match self.estimates[middle].total_cmp(&raw) {
                std::cmp::Ordering::Less => start = middle + 1,
                std::cmp::Ordering::Greater => end = middle,
                std::cmp::Ordering::Equal => return middle,
            }
        }
        start
    }
}
