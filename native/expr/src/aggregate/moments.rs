//! The state behind variances, skewness, kurtosis, covariances and regressions: Welford's method, with
//! its operations in Spark's order so that the last bits agree.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::{ArrayRef, Float64Array};
use arrow_buffer::BooleanBuffer;
use firesteel_columns::raw_values;
use firesteel_plan::{AggregateKind, Result};

use super::{Accumulator, Groups, Signature, without_nulls};
use crate::arrays::malformed;
use crate::registry::Aggregate;

pub const FUNCTIONS: &[Aggregate] = &[
    Aggregate::infallible(AggregateKind::Moments, |signature| match signature.call.buffer.len() {
        3 => new::<3, false>(signature),
        4 => new::<4, false>(signature),
        5 => new::<5, false>(signature),
        width => Err(malformed(format_args!("no moments have {width} parts"))),
    }),
    // A correlation divides by zero if a column is constant.
    Aggregate::fallible(AggregateKind::Comoments, |signature| match signature.call.buffer.len() {
        4 => new::<4, true>(signature),
        6 => new::<6, true>(signature),
        7 => new::<7, true>(signature),
        width => Err(malformed(format_args!("no comoments have {width} parts"))),
    }),
];

fn new<const N: usize, const OF_PAIRS: bool>(signature: &Signature) -> Result<Box<dyn Accumulator>> {
    let skips_empty = signature.call.skips_empty_buffers;
    Ok(Box::new(Moments::<N, OF_PAIRS> { states: Vec::new(), skips_empty }))
}

struct Moments<const N: usize, const OF_PAIRS: bool> {
    states: Vec<State<N>>,
    skips_empty: bool,
}

/// One group's buffer.
#[derive(Clone)]
struct State<const N: usize>([f64; N]);

impl<const N: usize> Default for State<N> {
    fn default() -> Self {
        Self([0.0; N])
    }
}

/// `state` is the count, the mean, and the sums of the second and perhaps higher powers of the distances
/// from the mean.
#[inline(always)]
fn add_value(state: &mut [f64], value: f64) {
    let [count, mean, squares, higher @ ..] = state else { return };
    *count += 1.0;
    let distance = value - *mean;
    let shift = distance / *count;
    *mean += shift;
    *squares += distance * (distance - shift);
    let [cubes, higher @ ..] = higher else { return };
    let (distance_squared, shift_squared) = (distance * distance, shift * shift);
    *cubes = *cubes - 3.0 * shift * *squares + distance * (distance_squared - shift_squared);
    let [fourths] = higher else { return };
    *fourths = *fourths - 4.0 * shift * *cubes - 6.0 * shift_squared * *squares
        + distance * (distance * distance_squared - shift * shift_squared);
}

/// `state` is the count, both means and the sum of the products of the distances from them. The sums of
/// their squares may follow, or a state of `x` alone.
#[inline(always)]
fn add_pair(state: &mut [f64], x: f64, y: f64) {
    let [count, x_mean, y_mean, products, rest @ ..] = state else { return };
    *count += 1.0;
    let (x_distance, y_distance) = (x - *x_mean, y - *y_mean);
    *x_mean += x_distance / *count;
    *y_mean += y_distance / *count;
    *products += x_distance * (y - *y_mean);
    if let [x_squares, y_squares] = rest {
        *x_squares += x_distance * (x - *x_mean);
        *y_squares += y_distance * (y - *y_mean);
    } else {
        add_value(rest, x);
    }
}

/// Moves `mean` to that of both sides, which have these `counts`. Returns the distance between the two
/// means, and its share for each row.
#[inline(always)]
fn merge_means(mean: &mut f64, other: f64, [own, more]: [f64; 2], skips_empty: bool) -> (f64, f64) {
    if skips_empty && (own == 0.0 || more == 0.0) {
        *mean = if own == 0.0 { other } else { *mean };
        return (0.0, 0.0);
    }
    let distance = other - *mean;
    let shift = if own + more == 0.0 { 0.0 } else { distance / (own + more) };
    *mean += shift * more;
    (distance, shift)
}

#[inline(always)]
fn merge_values(state: &mut [f64], other: &[f64], skips_empty: bool) {
    let [count, mean, squares, higher @ ..] = state else { return };
    let (own, more) = (*count, other[0]);
    let (distance, shift) = merge_means(mean, other[1], [own, more], skips_empty);
    // Each power is made from the earlier sums of the lower ones.
    if let [cubes, fourths] = higher {
        *fourths = *fourths
            + other[4]
            + shift * shift * shift * distance * own * more * (own * own - own * more + more * more)
            + 6.0 * shift * shift * (own * own * other[2] + more * more * *squares)
            + 4.0 * shift * (own * other[3] - more * *cubes);
    }
    if let [cubes, ..] = higher {
        *cubes = *cubes
            + other[3]
            + shift * shift * distance * own * more * (own - more)
            + 3.0 * shift * (own * other[2] - more * *squares);
    }
    *squares = *squares + other[2] + distance * shift * own * more;
    *count += more;
}

#[inline(always)]
fn merge_pairs(state: &mut [f64], other: &[f64], skips_empty: bool) {
    let [count, x_mean, y_mean, products, rest @ ..] = state else { return };
    let (own, more) = (*count, other[0]);
    let (x_distance, x_shift) = merge_means(x_mean, other[1], [own, more], skips_empty);
    let (y_distance, y_shift) = merge_means(y_mean, other[2], [own, more], skips_empty);
    *products = *products + other[3] + x_distance * y_shift * own * more;
    *count += more;
    if let [x_squares, y_squares] = rest {
        *x_squares = *x_squares + other[4] + x_distance * x_shift * own * more;
        *y_squares = *y_squares + other[5] + y_distance * y_shift * own * more;
    } else {
        merge_values(rest, &other[4..], skips_empty);
    }
}

impl<const N: usize, const OF_PAIRS: bool> Accumulator for Moments<N, OF_PAIRS> {
    fn update(
        &mut self,
        groups: &Groups,
        arguments: &[ArrayRef],
        selected: Option<&BooleanBuffer>,
    ) -> Result<()> {
        let (selected, xs) = (without_nulls(arguments, selected), raw_values::<f64>(&arguments[0]));
        if OF_PAIRS {
            let ys = raw_values::<f64>(&arguments[1]);
            groups.fold_rows(&mut self.states, selected.as_ref(), |state, row| {
                add_pair(&mut state.0, xs[row], ys[row]);
            });
        } else {
            groups.fold(&mut self.states, &xs, selected.as_ref(), |state, x| add_value(&mut state.0, x));
        }
        Ok(())
    }

    fn merge(&mut self, groups: &Groups, buffers: &[ArrayRef]) -> Result<()> {
        let parts: [_; N] = std::array::from_fn(|part| raw_values::<f64>(&buffers[part]));
        groups.fold_rows(&mut self.states, None, |state, row| {
            let other = parts.each_ref().map(|part| part[row]);
            if OF_PAIRS {
                merge_pairs(&mut state.0, &other, self.skips_empty);
            } else {
                merge_values(&mut state.0, &other, self.skips_empty);
            }
        });
        Ok(())
    }

    fn buffers(&self, groups: Range<usize>) -> Result<Vec<ArrayRef>> {
        let states = &self.states[groups];
        let part = |part: usize| Float64Array::from_iter_values(states.iter().map(|state| state.0[part]));
        Ok((0..N).map(|index| Arc::new(part(index)) as ArrayRef).collect())
    }

    fn bytes(&self) -> usize {
        size_of_val(self.states.as_slice())
    }

    fn clear(&mut self) {
        self.states = Vec::new();
    }

    fn can_run(&self) -> bool {
        true
    }
}
