//! The CSV lines that Spark's tokenizer, univocity, reads in the obvious way.
//!
//! A field is either bare, and then runs to the next delimiter, or is in quotes that a delimiter follows.

use firesteel_expr::text::{Builder, FieldReader, as_utf8};
use firesteel_plan::{Csv, FailureKind, Field, Result};
use memchr::{memchr, memchr2, memchr3};

use super::lines::BYTE_ORDER_MARK;

/// The rows of some lines.
pub struct CsvRows {
    /// A struct for each line that was taken.
    pub column: Builder,
    options: Csv,
    syntax: Syntax,
    values: FieldReader,
    unescaped: Vec<u8>,
}

#[derive(Clone, Copy)]
struct Syntax {
    delimiter: u8,
    quote: u8,
    escape: u8,
}

impl CsvRows {
    /// `row` is a struct.
    pub fn new(row: &Field, options: &Csv) -> Result<Self> {
        let is_sound = options.targets.iter().all(|&target| target < row.children.len() as i32);
        let values = options.values.as_ref().filter(|_| is_sound);
        let values =
            values.ok_or_else(|| FailureKind::Internal.because("malformed CSV options in the plan"))?;
        let [delimiter, quote, escape] =
            [options.delimiter, options.quote, options.escape].map(|code| code as u8);
        Ok(Self {
            column: Builder::new(row)?,
            options: options.clone(),
            syntax: Syntax { delimiter, quote, escape },
            values: FieldReader::new(values)?,
            unescaped: Vec::new(),
        })
    }

    /// Whether it is blank or a comment.
    #[inline]
    pub fn skips(&self, line: &[u8]) -> bool {
        line.iter().all(is_blank) || self.options.comment == Some(line[0].into())
    }

    /// Adds the row of `line` and gives about its size. Adds nothing if Spark is to parse it.
    #[inline]
    pub fn push(&mut self, line: &[u8]) -> Option<usize> {
        let rows = self.column.rows();
        if !self.options.only_counts_lines && self.push_fields(line).is_none() {
            self.column.truncate(rows);
            return None;
        }
        self.column.end_struct();
        Some(line.len() + self.column.least_bytes())
    }

    #[inline]
    fn push_fields(&mut self, line: &[u8]) -> Option<()> {
        let Self { options, syntax, .. } = self;
        let has_line_end = options.has_own_line_end && memchr2(b'\n', b'\r', line).is_some();
        if has_line_end || line.starts_with(BYTE_ORDER_MARK) || as_utf8(line).is_none() {
            return None;
        }
        let (mut rest, mut count) = (Some(line), 0);
        while let Some(text) = rest {
            let is_padding = |byte: &&u8| is_blank(byte) && ![syntax.delimiter, syntax.quote].contains(byte);
            let padding = if options.trims_start { text.iter().take_while(is_padding).count() } else { 0 };
            let (value, after) = match &text[padding..] {
                [] if padding > 0 => return None,
                [first, inside @ ..] if *first == syntax.quote => {
                    match syntax.quoted(inside, &mut self.unescaped)? {
                        // At the end of a line, the tokenizer takes it for a missing value.
                        ([], []) if options.empty_value != options.null_value => return None,
                        ([], after) => (options.empty_value.as_bytes(), after),
                        field => field,
                    }
                }
                bare => {
                    let (value, after) = bare.split_at(memchr(syntax.delimiter, bare).unwrap_or(bare.len()));
                    match options.trims_end {
                        _ if value.is_empty() => (options.null_value.as_bytes(), after),
                        true => (&value[..=value.iter().rposition(|byte| !is_blank(byte))?], after),
                        false => (value, after),
                    }
                }
            };
            if text.len() - after.len() > options.max_field_bytes as usize {
                return None;
            }
            if let Some(&target @ 0..) = options.targets.get(count) {
                push_value(value, options, &self.values, &mut self.column.fields()[target as usize])?;
            }
            (rest, count) = (after.get(1..), count + 1);
        }
        (options.targets.len()..=options.max_fields as usize).contains(&count).then_some(())
    }
}

#[inline]
fn push_value(text: &[u8], options: &Csv, values: &FieldReader, column: &mut Builder) -> Option<()> {
    if text == options.null_value.as_bytes() {
        column.push_null();
        return Some(());
    }
    if column.holds_reals() {
        let words = [
            (&options.nan_value, f64::NAN),
            (&options.negative_infinity, f64::NEG_INFINITY),
            (&options.positive_infinity, f64::INFINITY),
        ];
        if let Some((_, value)) = words.into_iter().find(|(word, _)| word.as_bytes() == text) {
            column.push_real(value);
            return Some(());
        }
    }
    values.push(text, column)
}

fn is_blank(byte: &u8) -> bool {
    *byte <= b' '
}

impl Syntax {
    /// The value of a field whose opening quote came before `text`, and what follows its closing one.
    #[inline]
    fn quoted<'a: 'b, 'b>(self, text: &'a [u8], unescaped: &'b mut Vec<u8>) -> Option<(&'b [u8], &'a [u8])> {
        // NUL stands for no character in the tokenizer's settings, and in its state.
        if self.quote == 0 || self.escape == 0 || self.is_skipped_wrongly(text) {
            return None;
        }
        unescaped.clear();
        let mut rest = text;
        loop {
            let (plain, special) = rest.split_at(memchr3(self.quote, self.escape, 0, rest)?);
            let (byte, after) = match *special {
                [first, second, ..] if first == self.escape && second == self.quote => {
                    (second, &special[2..])
                }
                [first, ..] if first == self.quote => {
                    let after = Some(&special[1..]).filter(|after| self.ends_field(after))?;
                    if unescaped.is_empty() {
                        return Some((plain, after));
                    }
                    unescaped.extend_from_slice(plain);
                    return Some((unescaped, after));
                }
                // Two escapes are one in a column that is read, and two in one that is skipped.
                [first, second, ..] if first == self.escape && second != self.escape => {
                    (first, &special[1..])
                }
                _ => return None,
            };
            unescaped.extend_from_slice(plain);
            unescaped.push(byte);
            rest = after;
        }
    }

    fn ends_field(self, after: &[u8]) -> bool {
        after.first().is_none_or(|&byte| byte == self.delimiter)
    }

    /// In a column that it skips, the tokenizer takes an opening quote for the escape of a quote just after it.
    fn is_skipped_wrongly(self, text: &[u8]) -> bool {
        self.quote == self.escape && text.first() == Some(&self.quote) && {
            let lone = text.windows(2).position(|pair| pair[0] != self.quote && pair[1] == self.quote);
            lone.is_some_and(|at| self.ends_field(&text[at + 2..]))
        }
    }
}
