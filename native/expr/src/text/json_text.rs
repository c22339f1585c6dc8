//! JSON's strings without their escapes, and values as Jackson prints them.

use super::fields::real;
use super::json::{Kind, Node, plain_length};
use crate::scalar::cast::to_text::write_real;

/// Appends the text that a string stands for. `None` for half a surrogate pair.
#[inline]
pub fn unescape(string: Node, out: &mut Vec<u8>) -> Option<()> {
    let mut rest = string.contents();
    while string.kind() == Kind::Escaped
        && let Some(at) = memchr::memchr(b'\\', rest)
    {
        out.extend_from_slice(rest.split_off(..at)?);
        match rest[1] {
            b'u' => out.extend_from_slice(take_character(&mut rest)?.encode_utf8(&mut [0; 4]).as_bytes()),
            letter => {
                let known = SHORT_ESCAPES.iter().find(|escape| escape.1 == letter);
                out.push(known.map_or(letter, |escape| escape.0));
                rest = &rest[2..];
            }
        }
    }
    out.extend_from_slice(rest);
    Some(())
}

/// A byte, and what follows the backslash for it.
const SHORT_ESCAPES: [(u8, u8); 7] =
    [(b'"', b'"'), (b'\\', b'\\'), (b'\n', b'n'), (b'\r', b'r'), (b'\t', b't'), (8, b'b'), (12, b'f')];

fn take_character(text: &mut &[u8]) -> Option<char> {
    let mut unit = || {
        let digits = text.split_off(..6)?.strip_prefix(b"\\u")?;
        u16::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()
    };
    let first = unit()?;
    char::from_u32(first.into()).or_else(|| char::decode_utf16([first, unit()?]).next()?.ok())
}

/// The text of a string, which is in `scratch` if it has escapes.
#[inline]
pub fn text_of<'a>(string: Node<'a>, scratch: &'a mut Vec<u8>) -> Option<&'a [u8]> {
    if string.kind() == Kind::Plain {
        return Some(string.contents());
    }
    scratch.clear();
    unescape(string, scratch).map(|()| scratch.as_slice())
}

/// Appends `text`, which is valid UTF-8, as a string.
pub fn write_string(mut text: &[u8], out: &mut Vec<u8>) {
    out.push(b'"');
    loop {
        let (plain, rest) = text.split_at(plain_length(text));
        out.extend_from_slice(plain);
        let Some((&byte, rest)) = rest.split_first() else { break };
        match SHORT_ESCAPES.iter().find(|escape| escape.0 == byte) {
            Some(escape) => out.extend_from_slice(&[b'\\', escape.1]),
            None => out.extend_from_slice(format!("\\u{byte:04X}").as_bytes()),
        }
        text = rest;
    }
    out.push(b'"');
}

/// Appends a string's text, or any other value as [`reprint`] does.
#[inline]
pub fn write_unquoted(value: Node, out: &mut Vec<u8>) -> Option<()> {
    match value.kind() {
        Kind::Plain | Kind::Escaped => unescape(value, out),
        _ => reprint(value, out),
    }
}

/// Appends what Jackson makes of a value when it copies it: no white space, and numbers by their values.
pub fn reprint(value: Node, out: &mut Vec<u8>) -> Option<()> {
    match value.kind() {
        Kind::Integer if value.text() == b"-0" => return None,
        Kind::Null | Kind::Boolean | Kind::Integer => out.extend_from_slice(value.text()),
        Kind::Real => write_real(real(value.text()).filter(|value: &f64| value.is_finite())?, false, out)?,
        Kind::Plain | Kind::Escaped => {
            let mut scratch = Vec::new();
            // Whether a character beyond 16 bits is escaped depends on the generator and its version.
            let text = text_of(value, &mut scratch).filter(|text| text.iter().all(|&byte| byte < 0xF0))?;
            write_string(text, out);
        }
        kind @ (Kind::Array | Kind::Object) => {
            out.push(if kind == Kind::Array { b'[' } else { b'{' });
            for (index, part) in value.elements().enumerate() {
                if index > 0 {
                    out.push(if kind == Kind::Object && index % 2 == 1 { b':' } else { b',' });
                }
                reprint(part, out)?;
            }
            out.push(if kind == Kind::Array { b']' } else { b'}' });
        }
    }
    Some(())
}
