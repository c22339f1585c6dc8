//! Functions that change or compare single characters of valid text.

use std::collections::HashMap;

use firesteel_plan::{Result, TypeKind};
use foldhash::fast::RandomState;

use super::characters;
use super::slice::rewrite;
use crate::kernel::{Arguments, Function, Output, Signature};
use crate::registry::Scalar;
use crate::rows::Row;
use crate::text::as_utf8;

pub const FUNCTIONS: &[Scalar] = &[
    Scalar::fallible("translate", translate),
    Scalar::fallible("overlay", |call| {
        let is_text = call.result.kind() == TypeKind::String;
        Ok(Function::strict(move |args| overlay(args, is_text)).costly())
    }),
    Scalar::fallible("levenshtein", |_| Ok(Function::strict(levenshtein).costly().taking_long_strings())),
];

/// A longer comparison is left to Spark, which can stop at the threshold.
const MAX_COMPARED_PAIRS: usize = 1 << 20;

/// A character whose replacement is NUL, or that has none, is dropped.
fn translate(call: &Signature) -> Result<Function> {
    let text = |position| call.bytes(position).and_then(as_utf8).ok_or_else(|| call.unsupported());
    let mut changes = HashMap::<_, _, RandomState>::default();
    for (from, to) in text(1)?.chars().zip(text(2)?.chars().chain(std::iter::repeat('\0'))) {
        changes.entry(from).or_insert((to != '\0').then_some(to));
    }
    let change = move |character| changes.get(&character).copied().unwrap_or(Some(character));
    let of_ascii: Vec<_> = ('\0'..='\x7F').map(&change).collect();
    Ok(rewrite(move |text, out| {
        for character in as_utf8(text)?.chars() {
            match of_ascii.get(character as usize).copied().unwrap_or_else(|| change(character)) {
                Some(changed) if changed.is_ascii() => out.push(changed as u8),
                Some(changed) => out.extend_from_slice(changed.encode_utf8(&mut [0; 4]).as_bytes()),
                None => {}
            }
        }
        Some(())
    }))
}

fn overlay(args: &Arguments, is_text: bool) -> Result<Output> {
    let (texts, patches) = (args.values[0].strings()?, args.values[1].strings()?);
    let (positions, lengths) = (args.values[2].numbers::<i32>()?, args.values[3].numbers::<i32>()?);
    let split = |text, at: usize| match is_text {
        true => characters::split(text, at),
        false => Some(text.split_at(at.min(text.len()))),
    };
    let write = |row, out: &mut Vec<u8>| {
        let (position, patch) =
            (Some(positions.get(row)).filter(|&position| position > 0)?, patches.get(row));
        let own_length = if is_text { characters::count(patch) } else { patch.len() };
        let length = Some(lengths.get(row)).filter(|&length| length >= 0).unwrap_or(own_length as i32);
        position.checked_add(length)?;
        let (before, rest) = split(texts.get(row), position as usize - 1)?;
        let after = split(rest, length as usize)?.1;
        [before, patch, after].into_iter().for_each(|part| out.extend_from_slice(part));
        Some(())
    };
    args.write_each_row(|row, out| Row::or_fallback(write(row, out)))
}

/// With a threshold, a larger distance is -1.
fn levenshtein(args: &Arguments) -> Result<Output> {
    let (lefts, rights) = (args.values[0].strings()?, args.values[1].strings()?);
    let thresholds = args.values.get(2).map(|thresholds| thresholds.numbers::<i32>()).transpose()?;
    let distance = |row| {
        let (left, right) = (as_utf8(lefts.get(row))?, as_utf8(rights.get(row))?);
        let threshold = thresholds.map_or(i32::MAX, |thresholds| thresholds.get(row));
        let is_usual = threshold >= 0 && left.len() * right.len() <= MAX_COMPARED_PAIRS;
        let distance = is_usual.then(|| strsim::levenshtein(left, right) as i32)?;
        Some(if distance <= threshold { distance } else { -1 })
    };
    args.each_row(|row| Row::or_fallback(distance(row)))
}
