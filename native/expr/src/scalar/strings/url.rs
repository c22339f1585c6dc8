//! URLs as `java.net` reads them. It has a grammar of its own, of which kernels take the usual part.

use firesteel_plan::Result;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode, utf8_percent_encode};

use super::slice::rewrite;
use crate::kernel::{Function, Signature};
use crate::registry::Scalar;
use crate::rows::Row;
use crate::text::as_utf8;

pub const FUNCTIONS: &[Scalar] = &[
    Scalar::fallible("url_part", url_part),
    Scalar::fallible("url_encode", |_| Ok(rewrite(encode))),
    Scalar::fallible("url_decode", |_| Ok(rewrite(decode))),
];

const ESCAPED_IN_FORMS: &AsciiSet = &NON_ALPHANUMERIC.remove(b'.').remove(b'-').remove(b'*').remove(b'_');

fn encode(text: &[u8], out: &mut Vec<u8>) -> Option<()> {
    for piece in utf8_percent_encode(as_utf8(text)?, ESCAPED_IN_FORMS) {
        out.extend_from_slice(if piece == "%20" { b"+" } else { piece.as_bytes() });
    }
    Some(())
}

fn decode(text: &[u8], out: &mut Vec<u8>) -> Option<()> {
    as_utf8(text).filter(|_| has_sound_escapes(text))?;
    let start = out.len();
    for (index, word) in text.split(|&byte| byte == b'+').enumerate() {
        out.extend((index > 0).then_some(b' ').into_iter().chain(percent_decode(word)));
    }
    as_utf8(&out[start..]).map(drop)
}

fn has_sound_escapes(text: &[u8]) -> bool {
    let is_sound =
        |at: usize| text.get(at + 1..at + 3).is_some_and(|two| two.iter().all(u8::is_ascii_hexdigit));
    memchr::memchr_iter(b'%', text).all(is_sound)
}

/// The arguments are the URL, the name of a part, and perhaps a key of the query.
fn url_part(call: &Signature) -> Result<Function> {
    let key = call.bytes(2).map(<[u8]>::to_vec);
    let part: for<'a> fn(&Url<'a>) -> Option<&'a [u8]> = match call.bytes(1).unwrap_or_default() {
        b"PROTOCOL" => |url| url.scheme,
        b"AUTHORITY" => |url| url.authority,
        b"USERINFO" => |url| url.user,
        b"HOST" => |url| url.host,
        b"FILE" => |url| Some(url.file),
        b"PATH" => |url| Some(url.path),
        b"QUERY" => |url| url.query,
        b"REF" => |url| url.fragment,
        _ => return Err(call.unsupported()),
    };
    let function = Function::strict(move |args| {
        let texts = args.values[0].strings()?;
        args.write_each_row(|row, out| {
            let Some(url) = Url::parse(texts.get(row)) else { return Row::Fallback };
            let found =
                part(&url).and_then(|part| key.as_ref().map_or(Some(part), |key| parameter(part, key)));
            found.map_or(Row::Null, |found| {
                out.extend_from_slice(found);
                Row::Value(())
            })
        })
    });
    Ok(function.costly().taking_long_strings())
}

fn parameter<'a>(query: &'a [u8], key: &[u8]) -> Option<&'a [u8]> {
    query.split(|&byte| byte == b'&').find_map(|pair| pair.strip_prefix(key)?.strip_prefix(b"="))
}

/// `[scheme://[user@]host[:port]][/path][?query][#fragment]`, with its escapes.
#[derive(Default)]
struct Url<'a> {
    scheme: Option<&'a [u8]>,
    authority: Option<&'a [u8]>,
    user: Option<&'a [u8]>,
    host: Option<&'a [u8]>,
    /// The path and the query.
    file: &'a [u8],
    path: &'a [u8],
    query: Option<&'a [u8]>,
    fragment: Option<&'a [u8]>,
}

/// The bytes that a part may hold: letters, digits and some marks.
struct Alphabet([bool; 256]);

impl Alphabet {
    const fn with(marks: &[u8]) -> Self {
        let (mut members, mut at) = ([false; 256], 0);
        while at < 128 {
            members[at] = (at as u8).is_ascii_alphanumeric();
            at += 1;
        }
        at = 0;
        while at < marks.len() {
            members[marks[at] as usize] = true;
            at += 1;
        }
        Self(members)
    }

    /// Takes the bytes up to the first that is not among these.
    #[inline]
    fn take<'a>(&self, text: &mut &'a [u8]) -> &'a [u8] {
        let (taken, rest) = text.split_at(text.iter().take_while(|&&byte| self.0[usize::from(byte)]).count());
        *text = rest;
        taken
    }
}

static SCHEME: Alphabet = Alphabet::with(b"+-.");
static HOST: Alphabet = Alphabet::with(b"-.");
static USER: Alphabet = Alphabet::with(b"_-!.~'()*%;:&=+$,");
static PATH: Alphabet = Alphabet::with(b"_-!.~'()*%;:&=+$,@/");
static QUERY: Alphabet = Alphabet::with(b"_-!.~'()*%;:&=+$,@/?[]");

fn skip(text: &mut &[u8], expected: &[u8]) -> bool {
    text.strip_prefix(expected).map(|rest| *text = rest).is_some()
}

impl<'a> Url<'a> {
    fn parse(text: &'a [u8]) -> Option<Self> {
        let (mut url, mut rest) = (Self::default(), text);
        match text {
            [b'/', b'/', ..] => return None,
            [b'/', ..] => {}
            _ => url.take_origin(&mut rest)?,
        }
        let file = rest;
        url.path = Some(PATH.take(&mut rest)).filter(|path| matches!(path, [] | [b'/', ..]))?;
        url.query = skip(&mut rest, b"?").then(|| QUERY.take(&mut rest));
        url.file = &file[..file.len() - rest.len()];
        url.fragment = skip(&mut rest, b"#").then(|| QUERY.take(&mut rest));
        (rest.is_empty() && has_sound_escapes(text)).then_some(url)
    }

    fn take_origin(&mut self, rest: &mut &'a [u8]) -> Option<()> {
        let scheme = SCHEME.take(rest);
        if !scheme.first()?.is_ascii_alphabetic() || !skip(rest, b"://") {
            return None;
        }
        let authority = *rest;
        self.user = Some(USER.take(rest)).filter(|_| skip(rest, b"@"));
        if self.user.is_none() {
            *rest = authority;
        }
        self.host = Some(Some(HOST.take(rest)).filter(|host| is_host(host))?);
        if skip(rest, b":") {
            Some(HOST.take(rest)).filter(|port| is_number(port, 9))?;
        }
        self.scheme = Some(scheme);
        self.authority = Some(&authority[..authority.len() - rest.len()]);
        Some(())
    }
}

fn is_number(text: &[u8], most_digits: usize) -> bool {
    (1..=most_digits).contains(&text.len()) && text.iter().all(u8::is_ascii_digit)
}

/// A name whose last label starts with a letter, or an IPv4 address. Java finds no host in any other.
fn is_host(host: &[u8]) -> bool {
    let labels = || host.split(|&byte| byte == b'.');
    if labels().next_back().and_then(<[u8]>::first).is_some_and(u8::is_ascii_alphabetic) {
        return labels().all(|label| !matches!(label, [] | [b'-', ..] | [.., b'-']));
    }
    str::from_utf8(host).is_ok_and(|host| host.parse::<std::net::Ipv4Addr>().is_ok())
}
