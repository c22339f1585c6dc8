//! Functions of a constant regular expression. The last argument is a [`RegexPattern`].

mod matcher;

use firesteel_plan::{RegexPattern, Result};
use prost::Message;

use self::matcher::Matcher;
use super::collections::build::MAX_GROWN_BYTES;
use super::strings::split::write_lists;
use crate::kernel::{Arguments, Function, Output, Signature};
use crate::registry::Scalar;
use crate::rows::Row;

pub const FUNCTIONS: &[Scalar] = &[
    Scalar::fallible("regex_test", |call| matching(call, test)),
    Scalar::fallible("regex_position", |call| matching(call, position)),
    Scalar::fallible("regex_extract", |call| matching(call, extract)),
    Scalar::fallible("regex_extract_all", |call| matching(call, extract_all)),
    Scalar::fallible("regex_replace", |call| matching(call, replace)),
    Scalar::fallible("regex_split", |call| matching(call, split)),
];

type Kernel = fn(&Arguments, &mut Matcher, &RegexPattern) -> Result<Output>;

fn matching(call: &Signature, kernel: Kernel) -> Result<Function> {
    let message = call.bytes(call.arguments.len().saturating_sub(1));
    let pattern =
        message.and_then(|bytes| RegexPattern::decode(bytes).ok()).ok_or_else(|| call.unsupported())?;
    let mut matcher = None;
    let function = Function::strict(move |args| {
        // A task without rows need not compile it.
        kernel(args, matcher.get_or_insert_with(|| Matcher::new(pattern.clone())), &pattern)
    });
    Ok(function.costly().taking_long_strings())
}

fn test(args: &Arguments, matcher: &mut Matcher, _: &RegexPattern) -> Result<Output> {
    let texts = args.values[0].strings()?;
    args.test_each_row(|row| {
        Row::or_fallback(matcher.admit(texts.get(row)).map(|text| matcher.is_match(text)))
    })
}

/// Spark's releases differ in whether a character beyond 16 bits counts as one or two.
fn position(args: &Arguments, matcher: &mut Matcher, _: &RegexPattern) -> Result<Output> {
    let texts = args.values[0].strings()?;
    args.each_row(|row| {
        Row::or_fallback(matcher.admit(texts.get(row))).and_then(|text| {
            let Some(found) = matcher.find(text, 0) else { return Row::Value(0) };
            let mut before = text[..found.start].chars();
            Row::or_fallback(before.try_fold(1, |count, one| (one.len_utf16() == 1).then_some(count + 1)))
        })
    })
}

/// The group is the only one that the translation captures, or else the whole match.
fn extract(args: &Arguments, matcher: &mut Matcher, pattern: &RegexPattern) -> Result<Output> {
    let texts = args.values[0].strings()?;
    args.write_each_row(|row, out| {
        Row::or_fallback(matcher.admit(texts.get(row))).map(|text| {
            if let Some(found) = matcher.find(text, 0) {
                out.extend_from_slice(matcher.group(text, &found, pattern.groups as usize));
            }
        })
    })
}

fn extract_all(args: &Arguments, matcher: &mut Matcher, pattern: &RegexPattern) -> Result<Output> {
    let texts = args.values[0].strings()?;
    write_lists(args, |row, parts| {
        let (text, mut last) = (matcher.admit(texts.get(row))?, None);
        while let Some(found) = matcher.find_next(text, last.as_ref()) {
            parts.push(matcher.group(text, &found, pattern.groups as usize));
            last = Some(found);
        }
        Some(())
    })
}

/// Without a template in the pattern, each row has its own replacement, which must be plain text.
fn replace(args: &Arguments, matcher: &mut Matcher, pattern: &RegexPattern) -> Result<Output> {
    let (texts, replacements) = (args.values[0].strings()?, args.values[2].strings()?);
    let mut replace = |row, out: &mut Vec<u8>| {
        let (text, mut last) = (matcher.admit(texts.get(row))?, None);
        let own = match pattern.replacement.is_empty() {
            true => str::from_utf8(replacements.get(row)).ok().filter(|own| !own.contains(['$', '\\']))?,
            false => "",
        };
        let (limit, mut copied) = (out.len() + text.len() + MAX_GROWN_BYTES, 0);
        while let Some(found) = matcher.find_next(text, last.as_ref()) {
            out.extend_from_slice(&text.as_bytes()[copied..found.start]);
            out.extend_from_slice(own.as_bytes());
            for piece in &pattern.replacement {
                out.extend_from_slice(piece.text.as_bytes());
                if let Some(group) = piece.group {
                    out.extend_from_slice(matcher.group(text, &found, group as usize));
                }
            }
            if out.len() > limit {
                return None;
            }
            copied = found.end;
            last = Some(found);
        }
        out.extend_from_slice(&text.as_bytes()[copied..]);
        Some(())
    };
    args.write_each_row(|row, out| Row::or_fallback(replace(row, out)))
}

fn split(args: &Arguments, matcher: &mut Matcher, pattern: &RegexPattern) -> Result<Output> {
    let (texts, limits) = (args.values[0].strings()?, args.values[2].numbers::<i32>()?);
    // The empty pattern gives the characters, and Spark's versions differ in what a limit does to them.
    let is_empty = pattern.is_empty;
    write_lists(args, |row, parts| {
        let (text, limit) = (matcher.admit(texts.get(row))?, limits.get(row));
        if is_empty && limit > 0 {
            return None;
        }
        let (mut left, mut start, mut last) = (if limit > 0 { limit - 1 } else { i32::MAX }, 0, None);
        while left > 0
            && let Some(found) = matcher.find_next(text, last.as_ref())
        {
            if found.end > 0 && !(is_empty && found.start == text.len()) {
                parts.push(&text.as_bytes()[start..found.start]);
                (start, left) = (found.end, left - 1);
            }
            last = Some(found);
        }
        parts.push(&text.as_bytes()[start..]);
        Some(())
    })
}
