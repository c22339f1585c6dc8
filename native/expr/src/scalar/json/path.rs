//! `get_json_object`, and the columns of `json_tuple`.

use std::sync::Arc;

use firesteel_plan::{Result, literal};

use super::ParsedDocuments;
use crate::kernel::{Arguments, Function, Output, Signature};
use crate::rows::Row;
use crate::scalar::collections::build::structs;
use crate::text::json::{Kind, Node};
use crate::text::json_text::{reprint, text_of, write_unquoted};

enum Step {
    Key(Vec<u8>),
    Index(usize),
    /// `[*]`. A path has at most one, and no index just before it.
    Each,
}

/// The arguments are the document, the path's text, and its steps: a key, an index, or -1 for `[*]`.
pub fn at_path(call: &Signature) -> Result<Function> {
    let step = |position| match call.literal(position) {
        Some(literal::Value::Bytes(key)) => Ok(Step::Key(key.clone())),
        Some(&literal::Value::Integer(index)) => Ok(usize::try_from(index).map_or(Step::Each, Step::Index)),
        _ => Err(call.unsupported()),
    };
    let steps = (2..call.arguments.len()).map(step).collect::<Result<Vec<_>>>()?;
    let parsed = call.documents.clone();
    let function = Function::strict(move |args| {
        extract(args, &parsed, |root, out| write_match(root, &steps, write_unquoted, out))
    });
    Ok(function.costly().taking_long_strings())
}

/// The arguments are the document and a key for each field. If Spark must give one field, it gives all.
pub fn fields(call: &Signature) -> Result<Function> {
    let name = |position| call.bytes(position).map(<[u8]>::to_vec).ok_or_else(|| call.unsupported());
    let names = (1..call.arguments.len()).map(name).collect::<Result<Vec<_>>>()?;
    let parsed = call.documents.clone();
    let function = Function::strict(move |args| {
        let field = |name: &Vec<u8>| extract(args, &parsed, |root, out| write_member(root, name, out));
        let fields = names.iter().map(field).collect::<Result<Vec<_>>>()?;
        let columns = fields.iter().map(|field| Arc::clone(&field.array)).collect();
        let output = Output::from(structs(args.data_type, columns)?);
        Ok(fields.into_iter().fold(output, |output, field| output.with_fallback(field.fallback)))
    });
    Ok(function.costly().taking_long_strings())
}

/// `write` tells whether it found a value, or gives `None` to leave the row to Spark.
fn extract(
    args: &Arguments,
    parsed: &ParsedDocuments,
    write: impl Fn(Node, &mut Vec<u8>) -> Option<bool>,
) -> Result<Output> {
    let documents = args.values[0].strings()?;
    let mut tapes = parsed.of(&args.values[0].array, args.rows);
    args.write_each_row(|row, out| {
        match tapes.root(row, documents.get(row)).and_then(|root| write(root, out)) {
            Some(true) => Row::Value(()),
            Some(false) => Row::Null,
            None => Row::Fallback,
        }
    })
}

/// A repeated key is left to Spark.
fn write_member(root: Node, name: &[u8], out: &mut Vec<u8>) -> Option<bool> {
    let mut found = None;
    for (key, value) in members(root) {
        if is_named(key, name)? && value.kind() != Kind::Null && found.replace(value).is_some() {
            return None;
        }
    }
    found.map_or(Some(false), |value| write_unquoted(value, out).map(|()| true))
}

/// None, unless it is an object.
fn members(value: Node<'_>) -> impl Iterator<Item = (Node<'_>, Node<'_>)> {
    value.members().take_while(move |_| value.kind() == Kind::Object)
}

#[inline]
fn is_named(key: Node, name: &[u8]) -> Option<bool> {
    Some(text_of(key, &mut Vec::new())? == name)
}

type Print = fn(Node, &mut Vec<u8>) -> Option<()>;

/// Writes what `steps` lead to, and tells whether there is such a thing. It recurses no deeper than the value.
fn write_match(value: Node, steps: &[Step], print: Print, out: &mut Vec<u8>) -> Option<bool> {
    let Some((step, rest)) = steps.split_first() else { return print(value, out).map(|()| true) };
    match step {
        Step::Key(name) => {
            for (key, value) in members(value) {
                if is_named(key, name)? && value.kind() != Kind::Null && write_match(value, rest, print, out)?
                {
                    return Some(true);
                }
            }
            Some(false)
        }
        _ if value.kind() != Kind::Array => Some(false),
        &Step::Index(index) => {
            value.elements().nth(index).map_or(Some(false), |element| write_match(element, rest, print, out))
        }
        Step::Each => write_matches(value, rest, out),
    }
}

/// Several matches make an array. A single one stands alone, but keeps its quotes.
fn write_matches(array: Node, steps: &[Step], out: &mut Vec<u8>) -> Option<bool> {
    let (start, mut count) = (out.len(), 0);
    for element in array.elements() {
        if write_match(element, steps, reprint, out)? {
            out.push(b',');
            count += 1;
        }
    }
    if count > 0 {
        out.pop();
    }
    if count > 1 {
        out.insert(start, b'[');
        out.push(b']');
    }
    Some(count > 0)
}
