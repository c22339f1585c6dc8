//! `map_zip_with`, whose lambda is applied to each key of either map.

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, UInt32Array};
use arrow_select::concat::concat;
use firesteel_plan::Result;

use super::body::Body;
use super::elements::{Rows, Source, count_elements, pick};
use super::higher_order;
use super::mapping::{collections, entries};
use crate::arrays::{check_offset, relabel};
use crate::kernel::{Function, Signature};
use crate::scalar::compare::{Comparator, comparator};
use crate::scalar::nested::Collections;

/// A key's first position among the keys of both sides, and its first position on each side.
type Match = (u32, [Option<u32>; 2]);

pub fn map_zip_with(call: &Signature) -> Result<Function> {
    let mut body = Body::of(call, 0)?;
    Ok(higher_order(move |args| {
        let (left, right) = (Collections::of(&args.values[0])?, Collections::of(&args.values[1])?);
        let mut rows = Rows::of(args, 2, |row| left.span(row).len() + right.span(row).len());
        let most = count_elements(&rows.spans);
        check_offset(most)?;
        args.room.after(most * size_of::<Match>())?;

        let (left_keys, right_keys) = (field(&left, 0), field(&right, 0));
        let keys = concat(&[left_keys, &relabel(right_keys, left_keys.data_type())?])?;
        let (order, boundary) = (comparator(&keys, &keys)?, left_keys.len());
        let (mut matches, mut candidates) = (Vec::with_capacity(most), Vec::new());
        for span in &mut rows.spans {
            candidates.clear();
            candidates.extend(left.span(span.row()).chain(right.span(span.row()).map(|at| boundary + at)));
            span.length = match_keys(&mut candidates, boundary, &order, &mut matches) as u32;
        }

        let may_repeat = left.entries.are_shared() || right.entries.are_shared();
        let positions = UInt32Array::from_iter_values(matches.iter().map(|&(key, _)| key));
        let keys = pick(&keys, &positions, may_repeat)?;
        let values_of = |maps: &Collections, side: usize| {
            pick(field(maps, 1), &matches.iter().map(|(_, sides)| sides[side]).collect(), may_repeat)
        };
        let (left, right, mut pending) = (values_of(&left, 0)?, values_of(&right, 1)?, Vec::new());
        let parameters = [&keys, &left, &right].map(Source::Listed);
        let values = body.evaluate(args, &parameters, &rows.spans, &mut pending)?;
        collections(args, rows, entries(args, &keys, values)?, &pending)
    }))
}

fn field<'a>(maps: &'a Collections, field: usize) -> &'a ArrayRef {
    maps.items.as_struct().column(field)
}

/// Adds a match for each distinct key among `candidates`, in the order of their first positions, and
/// counts them. The right side's keys start at `boundary`.
fn match_keys(
    candidates: &mut [usize],
    boundary: usize,
    order: &Comparator,
    matches: &mut Vec<Match>,
) -> usize {
    let start = matches.len();
    candidates.sort_by(|&one, &other| order(one, other));
    matches.extend(candidates.chunk_by(|&one, &other| order(one, other).is_eq()).map(|equal| {
        let left = Some(equal[0]).filter(|&at| at < boundary);
        let right = equal.iter().find_map(|at| at.checked_sub(boundary));
        (equal[0] as u32, [left, right].map(|side| side.map(|at| at as u32)))
    }));
    matches[start..].sort_unstable_by_key(|&(key, _)| key);
    matches.len() - start
}
