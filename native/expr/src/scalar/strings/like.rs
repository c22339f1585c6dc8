//! LIKE with a constant pattern, which the planner has checked.

use firesteel_plan::Result;
use memchr::memmem::Finder;

use super::characters;
use super::search::{rows_containing, starts_with};
use crate::kernel::{Function, Signature};
use crate::registry::Scalar;
use crate::rows::Row;

pub const FUNCTIONS: &[Scalar] = &[Scalar::fallible("like", like)];

/// The arguments are the text, the pattern and the escape character.
fn like(call: &Signature) -> Result<Function> {
    let (Some(pattern), Some(&[escape])) = (call.bytes(1), call.bytes(2)) else {
        return Err(call.unsupported());
    };
    let pattern = Pattern::parse(pattern, escape);
    let like = Function::strict(move |args| {
        let texts = args.values[0].strings()?;
        let candidates = pattern.longest_inner_literal().map(|finder| rows_containing(texts, finder));
        args.test_each_row(|row| match &candidates {
            Some(candidates) if !candidates.value(row) => Row::Value(false),
            // How many characters invalid bytes make is up to the JVM's decoder.
            _ if pattern.counts_characters && str::from_utf8(texts.get(row)).is_err() => Row::Fallback,
            _ => Row::Value(pattern.matches(texts.get(row)).is_some()),
        })
    });
    Ok(like.costly().taking_long_strings())
}

struct Pattern {
    /// What lies between the `%` signs. There is at least one.
    segments: Vec<Segment>,
    counts_characters: bool,
}

/// Literal runs, perhaps empty, with one `_` between each two.
struct Segment {
    first: Finder<'static>,
    others: Vec<Vec<u8>>,
}

impl Pattern {
    fn parse(text: &[u8], escape: u8) -> Self {
        let (mut segments, mut runs, mut run) = (Vec::new(), Vec::new(), Vec::new());
        let mut bytes = text.iter().copied();
        loop {
            match bytes.next() {
                Some(byte) if byte == escape => run.extend(bytes.next()),
                Some(b'_') => runs.push(std::mem::take(&mut run)),
                end @ (Some(b'%') | None) => {
                    runs.push(std::mem::take(&mut run));
                    let first = Finder::new(&runs.remove(0)).into_owned();
                    segments.push(Segment { first, others: std::mem::take(&mut runs) });
                    if end.is_none() {
                        break;
                    }
                }
                Some(byte) => run.push(byte),
            }
        }
        Self { counts_characters: segments.iter().any(|segment| !segment.others.is_empty()), segments }
    }

    fn longest_inner_literal(&self) -> Option<&Finder<'static>> {
        let inner = self.segments.get(1..self.segments.len() - 1)?.iter().map(|segment| &segment.first);
        inner.filter(|finder| !finder.needle().is_empty()).max_by_key(|finder| finder.needle().len())
    }

    /// Taking each segment's first match leaves the most for the later ones, so nothing is retried.
    fn matches(&self, text: &[u8]) -> Option<()> {
        let rest = self.segments[0].strip_start(text)?;
        let Some((last, inner)) = self.segments[1..].split_last() else {
            return rest.is_empty().then_some(());
        };
        inner.iter().try_fold(last.strip_end(rest)?, |rest, segment| segment.skip_past(rest)).map(drop)
    }
}

fn starts_character(byte: u8) -> bool {
    byte & 0xC0 != 0x80
}

impl Segment {
    fn strip_start<'a>(&self, text: &'a [u8]) -> Option<&'a [u8]> {
        let first = self.first.needle();
        self.strip_others(starts_with(text, first).then(|| &text[first.len()..])?)
    }

    fn strip_others<'a>(&self, text: &'a [u8]) -> Option<&'a [u8]> {
        let strip = |text: &'a [u8], run: &Vec<u8>| {
            text.get(characters::width(*text.first()?)..)?.strip_prefix(&run[..])
        };
        self.others.iter().try_fold(text, strip)
    }

    fn strip_end<'a>(&self, text: &'a [u8]) -> Option<&'a [u8]> {
        let strip = |text: &'a [u8], run: &Vec<u8>| {
            let text = text.strip_suffix(&run[..])?;
            Some(&text[..text.iter().rposition(|&byte| starts_character(byte))?])
        };
        self.others.iter().rev().try_fold(text, strip)?.strip_suffix(self.first.needle())
    }

    /// What follows the first match.
    fn skip_past<'a>(&self, mut text: &'a [u8]) -> Option<&'a [u8]> {
        loop {
            text = &text[self.first.find(text)?..];
            if let Some(rest) = self.strip_others(&text[self.first.needle().len()..]) {
                return Some(rest);
            }
            text = text.get(characters::width(*text.first()?)..)?;
        }
    }
}
