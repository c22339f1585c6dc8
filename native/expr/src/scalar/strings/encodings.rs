//! Between bytes and their forms as text: Base64, hexadecimal and character sets.

use base64::prelude::{BASE64_STANDARD, Engine};
use firesteel_plan::Result;

use super::slice::rewrite;
use crate::kernel::{Function, Signature};
use crate::registry::Scalar;
use crate::text::as_utf8;

pub const FUNCTIONS: &[Scalar] = &[
    Scalar::fallible("base64", |call| Ok(base64(call.is_true(1)))),
    Scalar::fallible("unbase64", |_| Ok(rewrite(unbase64))),
    Scalar::fallible("unhex", |_| Ok(rewrite(unhex))),
    Scalar::fallible("encode", encode),
    Scalar::fallible("decode", decode),
];

/// A line of MIME's Base64, and the bytes that it holds.
const LINE_LENGTH: usize = 76;
const LINE_BYTES: usize = LINE_LENGTH / 4 * 3;

fn base64(has_lines: bool) -> Function {
    rewrite(move |bytes, out| {
        for (index, line) in bytes.chunks(if has_lines { LINE_BYTES } else { usize::MAX }).enumerate() {
            out.extend_from_slice(if index > 0 { b"\r\n" } else { b"" });
            let start = out.len();
            out.resize(start + base64::encoded_len(line.len(), true)?, 0);
            BASE64_STANDARD.encode_slice(line, &mut out[start..]).ok()?;
        }
        Some(())
    })
}

/// Takes what [`base64`] writes.
fn unbase64(mut text: &[u8], out: &mut Vec<u8>) -> Option<()> {
    while let Some((line, [b'\r', b'\n', rest @ ..])) = text.split_at_checked(LINE_LENGTH)
        && !line.ends_with(b"=")
    {
        BASE64_STANDARD.decode_vec(line, out).ok()?;
        text = rest;
    }
    BASE64_STANDARD.decode_vec(text, out).ok()
}

/// An odd digit at the start is a byte of its own.
fn unhex(text: &[u8], out: &mut Vec<u8>) -> Option<()> {
    let (odd, pairs) = text.split_at(text.len() % 2);
    if let [digit] = *odd {
        out.push(char::from(digit).to_digit(16)? as u8);
    }
    let start = out.len();
    out.resize(start + pairs.len() / 2, 0);
    hex::decode_to_slice(pairs, &mut out[start..]).ok()
}

/// The second argument names the character set. Text that it cannot hold is left to Spark.
fn encode(call: &Signature) -> Result<Function> {
    let narrow = |most: u8| {
        rewrite(move |text, out| {
            let byte = |character| u8::try_from(character).ok().filter(|&byte| byte <= most);
            as_utf8(text)?.chars().try_for_each(|character| byte(character).map(|byte| out.push(byte)))
        })
    };
    let wide = |order: fn(u16) -> [u8; 2]| {
        rewrite(move |text, out| as_utf8(text).map(|text| out.extend(text.encode_utf16().flat_map(order))))
    };
    Ok(match call.bytes(1).unwrap_or_default().to_ascii_uppercase().as_slice() {
        b"UTF-8" => rewrite(copy_valid),
        b"US-ASCII" => narrow(0x7F),
        b"ISO-8859-1" => narrow(0xFF),
        b"UTF-16BE" => wide(u16::to_be_bytes),
        b"UTF-16LE" => wide(u16::to_le_bytes),
        _ => return Err(call.unsupported()),
    })
}

fn decode(call: &Signature) -> Result<Function> {
    Ok(match call.bytes(1).unwrap_or_default().to_ascii_uppercase().as_slice() {
        b"UTF-8" => rewrite(copy_valid),
        b"US-ASCII" => rewrite(|bytes, out| bytes.is_ascii().then(|| out.extend_from_slice(bytes))),
        b"ISO-8859-1" => rewrite(|bytes, out| {
            out.extend_from_slice(bytes.iter().copied().map(char::from).collect::<String>().as_bytes());
            Some(())
        }),
        _ => return Err(call.unsupported()),
    })
}

fn copy_valid(text: &[u8], out: &mut Vec<u8>) -> Option<()> {
    as_utf8(text).map(|_| out.extend_from_slice(text))
}
