//! The tapes of a column's documents, so that several paths into it parse each once.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use arrow_array::ArrayRef;

use crate::text::as_utf8;
use crate::text::json::{self, Node, Token};

/// A batch keeps the tapes of its first rows up to this size. The others are parsed for each path.
const MAX_KEPT_TOKENS: usize = 1 << 19;

/// Shared by the calls that have the same first argument.
#[derive(Clone, Default)]
pub struct ParsedDocuments(Arc<Mutex<Tapes>>);

impl ParsedDocuments {
    /// The tapes of `documents`, which has `rows` rows. Those of any other array are dropped.
    pub(super) fn of(&self, documents: &ArrayRef, rows: usize) -> MutexGuard<'_, Tapes> {
        let mut tapes = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let known = tapes.documents.as_ref().map(std::sync::Weak::as_ptr);
        if !known.is_some_and(|known| std::ptr::addr_eq(known, Arc::as_ptr(documents))) {
            tapes.documents = Some(Arc::downgrade(documents));
            tapes.tokens.clear();
            tapes.states.clear();
            tapes.kept = 0;
        }
        tapes.states.resize(rows, State::Unread);
        tapes
    }
}

#[derive(Clone, Copy)]
enum State {
    Unread,
    Rejected,
    StartsAt(u32),
}

#[derive(Default)]
pub(super) struct Tapes {
    /// It keeps the array's address from being reused, and holds none of its buffers.
    documents: Option<std::sync::Weak<dyn arrow_array::Array>>,
    states: Vec<State>,
    tokens: Vec<Token>,
    /// The number of tokens that `states` refers to.
    kept: usize,
}

impl Tapes {
    /// The value of `document`, which is that of `row`.
    #[inline]
    pub fn root<'a>(&'a mut self, row: usize, document: &'a [u8]) -> Option<Node<'a>> {
        let start = match self.states[row] {
            State::Rejected => return None,
            State::StartsAt(start) => start as usize,
            State::Unread => {
                let start = self.kept;
                self.tokens.truncate(start);
                if as_utf8(document).and_then(|_| json::parse(document, &mut self.tokens)).is_none() {
                    self.states[row] = State::Rejected;
                    return None;
                }
                if start < MAX_KEPT_TOKENS {
                    self.states[row] = State::StartsAt(start as u32);
                    self.kept = self.tokens.len();
                }
                start
            }
        };
        Some(Node::new(document, &self.tokens[start..]))
    }
}
