//! Upper, lower and title case.
//!
//! Spark asks the JVM or ICU, by its version and a setting. Kernels take only the characters on which all
//! of these have agreed since Unicode 6, and whose mapping does not depend on their neighbours.

use firesteel_plan::Result;

use super::slice::rewrite;
use crate::kernel::{Function, Signature};
use crate::registry::Scalar;
use crate::text::as_utf8;

pub const FUNCTIONS: &[Scalar] = &[
    Scalar::infallible("upper", |call| changing(call, Case::Upper)).with_fallback(),
    Scalar::infallible("lower", |call| changing(call, Case::Lower)).with_fallback(),
    Scalar::fallible("initcap", |call| changing(call, Case::Title)),
];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Case {
    Upper,
    Lower,
    /// Upper after a space and at the start, and otherwise lower.
    Title,
}

/// The second argument tells whether the JVM's language has the usual mappings, as Turkish does not.
fn changing(call: &Signature, case: Case) -> Result<Function> {
    let is_usual = call.is_true(1);
    Ok(rewrite(move |text, out| match text.is_ascii() {
        true => {
            change_ascii(text, case, out);
            Some(())
        }
        false => change(as_utf8(text).filter(|_| is_usual)?, case, out),
    }))
}

#[inline]
fn change_ascii(text: &[u8], case: Case, out: &mut Vec<u8>) {
    let start = out.len();
    match case {
        Case::Upper => out.extend(text.iter().map(u8::to_ascii_uppercase)),
        Case::Lower | Case::Title => out.extend(text.iter().map(u8::to_ascii_lowercase)),
    }
    if case == Case::Title {
        let words = out[start..].split_mut(|&byte| byte == b' ');
        words.filter_map(<[u8]>::first_mut).for_each(u8::make_ascii_uppercase);
    }
}

fn change(text: &str, case: Case, out: &mut Vec<u8>) -> Option<()> {
    let mut push = |character: char| out.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes());
    let mut starts_word = true;
    for character in text.chars() {
        match case {
            _ if !is_settled(character) => return None,
            Case::Upper => character.to_uppercase().for_each(&mut push),
            // The JVM and ICU differ where the capital is several letters.
            Case::Title if starts_word && character.to_uppercase().len() > 1 => return None,
            Case::Title if starts_word => character.to_uppercase().for_each(&mut push),
            // It has another form at the end of a word.
            _ if character == 'Σ' => return None,
            _ => character.to_lowercase().for_each(&mut push),
        }
        starts_word = character == ' ';
    }
    Some(())
}

fn is_settled(character: char) -> bool {
    matches!(
        u32::from(character),
        // Latin, without the dotted capital I, the digraphs and the capital sharp S
        0..=0x12F | 0x131..=0x17F | 0x1A0..=0x1A1 | 0x1AF..=0x1B0 | 0x1CD..=0x1DC | 0x200..=0x21F | 0x1E00..=0x1E9D | 0x1EA0..=0x1EFF
        // Accents, Greek, Cyrillic and Armenian
        | 0x300..=0x344 | 0x384..=0x3CE | 0x400..=0x523 | 0x531..=0x586
        // Scripts without case, from Hebrew to Myanmar, and Korean
        | 0x590..=0x109F | 0x1100..=0x11FF | 0xAC00..=0xD7A3
        // Punctuation, symbols, Chinese, Japanese, wide forms and emoji
        | 0x2000..=0x2125 | 0x2190..=0x2BFF | 0x2E00..=0xA4CF | 0xFE00..=0xFFFF | 0x1_F000..=0x3_FFFF
    )
}
