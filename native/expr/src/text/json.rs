//! Parses strict JSON into a *tape*: its values and keys in the order of the text.
//!
//! ```text
//! {"a":[1,2],"b":null}     object "a" array 1 2 "b" null
//!                          '------------------------------^  a token's size skips its contents
//! ```

/// Well within Jackson's limits, beyond which Spark calls a document malformed.
const MAX_DEPTH: usize = 200;
const MAX_NUMBER_BYTES: usize = 400;
const MAX_KEY_BYTES: usize = 10_000;
const MAX_STRING_BYTES: usize = 4 << 20;

/// These bound a tape's size.
const MAX_DOCUMENT_BYTES: usize = 32 << 20;
const MAX_TOKENS: usize = 1 << 20;

/// What a token stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Kind {
    Null,
    Boolean,
    /// A number without a fraction or an exponent.
    Integer,
    Real,
    /// A string without an escape.
    Plain,
    Escaped,
    Array,
    Object,
}

/// One value or key.
#[derive(Clone, Copy)]
pub struct Token {
    kind: Kind,
    start: u32,
    end: u32,
    /// The number of tokens that it and its contents take.
    size: u32,
}

/// A value within a document.
#[derive(Clone, Copy)]
pub struct Node<'a> {
    document: &'a [u8],
    /// Its own comes first.
    tokens: &'a [Token],
}

impl<'a> Node<'a> {
    /// The value whose tokens start `tokens`, which [`parse`] made of `document`.
    pub fn new(document: &'a [u8], tokens: &'a [Token]) -> Self {
        Self { document, tokens }
    }

    /// What it is.
    #[inline]
    pub fn kind(self) -> Kind {
        self.tokens[0].kind
    }

    /// As the document has it.
    #[inline]
    pub fn text(self) -> &'a [u8] {
        &self.document[self.tokens[0].start as usize..self.tokens[0].end as usize]
    }

    /// What stands between a string's quotes.
    #[inline]
    pub fn contents(self) -> &'a [u8] {
        &self.document[self.tokens[0].start as usize + 1..self.tokens[0].end as usize - 1]
    }

    /// An array's elements.
    #[inline]
    pub fn elements(self) -> impl Iterator<Item = Self> {
        let mut rest = &self.tokens[1..self.tokens[0].size as usize];
        std::iter::from_fn(move || {
            let tokens = rest.split_off(..rest.first()?.size as usize)?;
            Some(Self { tokens, ..self })
        })
    }

    /// An object's keys and values.
    #[inline]
    pub fn members(self) -> impl Iterator<Item = (Self, Self)> {
        let mut parts = self.elements();
        std::iter::from_fn(move || Some((parts.next()?, parts.next()?)))
    }
}

/// Appends the tokens of `document`, which is valid UTF-8. Appends none unless it is one value of strict JSON.
pub fn parse(document: &[u8], tape: &mut Vec<Token>) -> Option<()> {
    let first = tape.len();
    let mut parser = Parser { document, at: 0, tape, most_tokens: first + MAX_TOKENS };
    let is_valid =
        document.len() <= MAX_DOCUMENT_BYTES && parser.value(MAX_DEPTH).is_some() && parser.peek().is_none();
    if !is_valid {
        tape.truncate(first);
    }
    is_valid.then_some(())
}

struct Parser<'a> {
    document: &'a [u8],
    at: usize,
    tape: &'a mut Vec<Token>,
    most_tokens: usize,
}

impl Parser<'_> {
    /// Skips white space, and gives the next byte.
    #[inline(always)]
    fn peek(&mut self) -> Option<u8> {
        loop {
            match *self.document.get(self.at)? {
                b' ' | b'\t' | b'\n' | b'\r' => self.at += 1,
                byte => return Some(byte),
            }
        }
    }

    #[inline(always)]
    fn take(&mut self) -> Option<u8> {
        self.peek().inspect(|_| self.at += 1)
    }

    #[inline(always)]
    fn push(&mut self, kind: Kind, start: usize) {
        self.tape.push(Token { kind, start: start as u32, end: self.at as u32, size: 1 });
    }

    #[inline(always)]
    fn value(&mut self, levels: usize) -> Option<()> {
        match self.peek()? {
            b'"' => self.string(MAX_STRING_BYTES),
            b'{' => self.container(Kind::Object, b'}', levels),
            b'[' => self.container(Kind::Array, b']', levels),
            b't' => self.word(b"true", Kind::Boolean),
            b'f' => self.word(b"false", Kind::Boolean),
            b'n' => self.word(b"null", Kind::Null),
            _ => self.number(),
        }
    }

    fn container(&mut self, kind: Kind, closer: u8, levels: usize) -> Option<()> {
        let (own, levels) = (self.tape.len(), levels.checked_sub(1)?);
        self.push(kind, self.at);
        self.at += 1;
        let mut is_open = self.peek()? != closer;
        self.at += usize::from(!is_open);
        while is_open {
            if kind == Kind::Object {
                self.peek().filter(|&byte| byte == b'"')?;
                self.key()?;
                self.take().filter(|&byte| byte == b':')?;
            }
            self.value(levels)?;
            is_open = self.take().filter(|&byte| byte == b',' || byte == closer)? == b',';
            if self.tape.len() > self.most_tokens {
                return None;
            }
        }
        self.tape[own].end = self.at as u32;
        self.tape[own].size = (self.tape.len() - own) as u32;
        Some(())
    }

    /// Jackson may refuse half of a surrogate pair in a key, even in an object that it skips.
    #[inline(always)]
    fn key(&mut self) -> Option<()> {
        let start = self.at;
        self.string(MAX_KEY_BYTES)?;
        let is_surrogate = |text: &[u8]| matches!(text, [b'\\', b'u', b'd' | b'D']);
        let is_escaped = self.tape.last()?.kind == Kind::Escaped;
        (!is_escaped || !self.document[start..self.at].windows(3).any(is_surrogate)).then_some(())
    }

    #[inline(always)]
    fn word(&mut self, word: &[u8], kind: Kind) -> Option<()> {
        self.document[self.at..].strip_prefix(word)?;
        self.at += word.len();
        self.push(kind, self.at - word.len());
        Some(())
    }

    #[inline(always)]
    fn skip_if(&mut self, is_wanted: impl Fn(u8) -> bool) -> bool {
        let is_there = self.document.get(self.at).is_some_and(|&byte| is_wanted(byte));
        self.at += usize::from(is_there);
        is_there
    }

    /// At least one.
    #[inline(always)]
    fn digits(&mut self) -> Option<()> {
        let count = self.document[self.at..].iter().take_while(|byte| byte.is_ascii_digit()).count();
        self.at += count;
        (count > 0).then_some(())
    }

    #[inline(always)]
    fn number(&mut self) -> Option<()> {
        let start = self.at;
        self.skip_if(|byte| byte == b'-');
        if !self.skip_if(|byte| byte == b'0') {
            self.digits()?;
        }
        let whole_end = self.at;
        if self.skip_if(|byte| byte == b'.') {
            self.digits()?;
        }
        if self.skip_if(|byte| matches!(byte, b'e' | b'E')) {
            self.skip_if(|byte| matches!(byte, b'+' | b'-'));
            self.digits()?;
        }
        self.push(if self.at == whole_end { Kind::Integer } else { Kind::Real }, start);
        (self.at - start <= MAX_NUMBER_BYTES).then_some(())
    }

    #[inline(always)]
    fn string(&mut self, most_bytes: usize) -> Option<()> {
        let (start, mut kind) = (self.at, Kind::Plain);
        self.at += 1;
        loop {
            self.at += plain_length(&self.document[self.at..]);
            self.at += match &self.document[self.at..] {
                [b'"', ..] => break,
                [b'\\', b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't', ..] => 2,
                [b'\\', b'u', rest @ ..] if rest.get(..4)?.iter().all(u8::is_ascii_hexdigit) => 6,
                _ => return None,
            };
            kind = Kind::Escaped;
        }
        self.at += 1;
        self.push(kind, start);
        (self.at - start <= most_bytes).then_some(())
    }
}

/// The number of bytes before the first quote, backslash or control character.
#[inline(always)]
pub(super) fn plain_length(text: &[u8]) -> usize {
    const ONES: u64 = u64::MAX / 255;
    // The top bit is set in the first byte under `bound`, and in none before it.
    let below = |word: u64, bound: u8| word.wrapping_sub(ONES * u64::from(bound)) & !word & (ONES << 7);
    let equal = |word: u64, byte: u8| below(word ^ (ONES * u64::from(byte)), 1);
    let (words, tail) = text.as_chunks();
    for (index, &word) in words.iter().enumerate() {
        let word = u64::from_le_bytes(word);
        let found = below(word, b' ') | equal(word, b'"') | equal(word, b'\\');
        if found != 0 {
            return 8 * index + found.trailing_zeros() as usize / 8;
        }
    }
    8 * words.len() + tail.iter().take_while(|&&byte| byte >= b' ' && byte != b'"' && byte != b'\\').count()
}
