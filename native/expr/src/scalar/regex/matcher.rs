//! Finds matches as `java.util.regex` does, of a pattern that the planner has translated.

use std::ops::Range;

use firesteel_plan::{RegexPattern, Repertoire};
use memchr::memmem::Finder;
use regex_automata::meta::{Cache, Regex};
use regex_automata::util::prefilter::Prefilter;
use regex_automata::util::primitives::NonMaxUsize;
use regex_automata::{Input, MatchKind};
use regex_syntax::hir::HirKind;

use crate::text::as_utf8;

/// Bounds the automaton, and each cache of its states.
const MAX_AUTOMATON_BYTES: usize = 1 << 20;

const RARE_LINE_ENDS: [char; 4] = ['\r', '\u{85}', '\u{2028}', '\u{2029}'];

pub struct Matcher {
    pattern: RegexPattern,
    /// `None` if the pattern is too large.
    engine: Option<Engine>,
    /// The start and the end of each group in the last match.
    slots: Vec<Option<NonMaxUsize>>,
}

enum Engine {
    Byte(u8),
    Text(Box<Finder<'static>>),
    Automaton(Regex, Box<Cache>),
}

impl Engine {
    fn new(pattern: &str) -> Option<Self> {
        let tree = regex_syntax::parse(pattern).ok()?;
        if let HirKind::Literal(text) = tree.kind() {
            return Some(match *text.0 {
                [byte] => Self::Byte(byte),
                _ => Self::Text(Box::new(Finder::new(&text.0).into_owned())),
            });
        }
        // The automatic choice may search from an inner or a last literal, which can miss the leftmost match.
        let prefilter = Prefilter::from_hir_prefix(MatchKind::LeftmostFirst, &tree)
            .filter(|prefilter| prefilter.is_fast() && tree.properties().look_set_prefix_any().is_empty());
        let config = Regex::config()
            .auto_prefilter(false)
            .prefilter(prefilter)
            .nfa_size_limit(Some(MAX_AUTOMATON_BYTES))
            .hybrid_cache_capacity(MAX_AUTOMATON_BYTES);
        let regex = Regex::builder().configure(config).build_from_hir(&tree).ok()?;
        let cache = Box::new(regex.create_cache());
        Some(Self::Automaton(regex, cache))
    }
}

impl Matcher {
    pub fn new(pattern: RegexPattern) -> Self {
        let slots = vec![None; 2 * (pattern.groups as usize + 1)];
        Self { engine: Engine::new(&pattern.translation), pattern, slots }
    }

    /// The text, if the translation matches in it just as the original does.
    #[inline]
    pub fn admit<'a>(&self, bytes: &'a [u8]) -> Option<&'a str> {
        let text = as_utf8(bytes).filter(|_| self.engine.is_some())?;
        let is_known = match self.pattern.repertoire() {
            Repertoire::Unicode => true,
            Repertoire::BasicPlane => text.is_ascii() || bytes.iter().all(|&byte| byte < 0xF0),
            Repertoire::Ascii => text.is_ascii(),
        };
        let ends_line = || text.ends_with('\n') || text.ends_with(RARE_LINE_ENDS);
        let has_odd_lines = || text.is_empty() || text.ends_with('\n') || text.contains(RARE_LINE_ENDS);
        let is_odd = (self.pattern.has_end_anchor && ends_line())
            || (self.pattern.has_line_anchors && has_odd_lines());
        (is_known && !is_odd).then_some(text)
    }

    #[inline]
    pub fn is_match(&mut self, text: &str) -> bool {
        match &mut self.engine {
            Some(Engine::Automaton(regex, cache)) => {
                regex.search_half_with(cache, &Input::new(text).earliest(true)).is_some()
            }
            _ => self.find(text, 0).is_some(),
        }
    }

    /// The first match from the byte `from` on.
    #[inline]
    pub fn find(&mut self, text: &str, from: usize) -> Option<Range<usize>> {
        let rest = text.as_bytes().get(from..)?;
        match self.engine.as_mut()? {
            Engine::Byte(byte) => memchr::memchr(*byte, rest).map(|at| from + at..from + at + 1),
            Engine::Text(finder) => finder.find(rest).map(|at| from + at..from + at + finder.needle().len()),
            Engine::Automaton(regex, cache) => {
                regex.search_slots_with(cache, &Input::new(text).range(from..), &mut self.slots)?;
                Some(self.slots[0]?.get()..self.slots[1]?.get())
            }
        }
    }

    /// The match after `previous`. Unlike in Rust, an empty one may directly follow one that is not empty.
    #[inline]
    pub fn find_next(&mut self, text: &str, previous: Option<&Range<usize>>) -> Option<Range<usize>> {
        let from = match previous {
            None => 0,
            Some(empty) if empty.is_empty() => empty.end + text[empty.end..].chars().next()?.len_utf8(),
            Some(previous) => previous.end,
        };
        self.find(text, from)
    }

    /// A group of `found`, the last match. It is empty if it took no part in it.
    #[inline]
    pub fn group<'a>(&self, text: &'a str, found: &Range<usize>, group: usize) -> &'a [u8] {
        let span = match self.slots.get(2 * group..2 * group + 2) {
            _ if group == 0 => found.clone(),
            Some(&[Some(start), Some(end)]) => start.get()..end.get(),
            _ => 0..0,
        };
        &text.as_bytes()[span]
    }
}
