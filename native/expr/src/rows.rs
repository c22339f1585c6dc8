//! Loops that visit the wanted rows one at a time, for kernels that branch.

use std::sync::Arc;

use arrow_array::{ArrayRef, BinaryArray};
use arrow_buffer::{BooleanBuffer, Buffer, OffsetBuffer, bit_util};
use firesteel_plan::{EvalMode, FailureKind, Result};

use crate::arrays::Native;
use crate::kernel::{Arguments, Output};

/// One row's result.
pub enum Row<T> {
    Value(T),
    Null,
    /// Spark is to evaluate the row.
    Fallback,
}

impl<T> Row<T> {
    /// An error under ANSI, and NULL otherwise.
    pub fn failure(mode: EvalMode) -> Self {
        if mode == EvalMode::Ansi { Self::Fallback } else { Self::Null }
    }

    /// Leaves the row to Spark if there is no value.
    #[inline]
    pub fn or_fallback(value: Option<T>) -> Self {
        value.map_or(Self::Fallback, Self::Value)
    }

    /// A [`Self::failure`] if there is no value.
    #[inline]
    pub fn or_fail(value: Option<T>, mode: EvalMode) -> Self {
        value.map_or_else(|| Self::failure(mode), Self::Value)
    }

    #[inline]
    pub fn and_then<U>(self, f: impl FnOnce(T) -> Row<U>) -> Row<U> {
        match self {
            Self::Value(value) => f(value),
            Self::Null => Row::Null,
            Self::Fallback => Row::Fallback,
        }
    }

    #[inline]
    pub fn map<U>(self, f: impl FnOnce(T) -> U) -> Row<U> {
        self.and_then(|value| Row::Value(f(value)))
    }
}

/// A set of rows that is usually empty.
struct RowSet {
    bits: Vec<u8>,
    rows: usize,
}

impl RowSet {
    fn insert(&mut self, row: usize) {
        self.bits.resize(self.rows.div_ceil(8), 0);
        bit_util::set_bit(&mut self.bits, row);
    }

    fn finish(self) -> Option<BooleanBuffer> {
        (!self.bits.is_empty()).then(|| BooleanBuffer::new(Buffer::from_vec(self.bits), 0, self.rows))
    }
}

/// The rows that gave no value.
pub struct Exceptions {
    null: RowSet,
    fallback: RowSet,
}

impl Exceptions {
    pub fn apply(self, output: Output) -> Result<Output> {
        output.with_fallback(self.fallback.finish()).nulling(self.null.finish())
    }
}

impl Arguments<'_> {
    /// A fixed-width result.
    pub fn each_row<T: Native>(&self, mut f: impl FnMut(usize) -> Row<T>) -> Result<Output> {
        let mut values = vec![T::default(); self.rows];
        let exceptions = self.visit(|row| store(f(row), |value| values[row] = value));
        exceptions.apply(self.output(values)?)
    }

    /// A boolean result.
    pub fn test_each_row(&self, mut f: impl FnMut(usize) -> Row<bool>) -> Result<Output> {
        let mut words = vec![0_u64; self.rows.div_ceil(64)];
        let exceptions =
            self.visit(|row| store(f(row), |answer| words[row / 64] |= u64::from(answer) << (row % 64)));
        exceptions.apply(BooleanBuffer::new(Buffer::from_vec(words), 0, self.rows).into())
    }

    /// A string result, which `f` appends to the bytes of the earlier rows. What it appends for a
    /// row without a value is dropped.
    pub fn write_each_row(&self, mut f: impl FnMut(usize, &mut Vec<u8>) -> Row<()>) -> Result<Output> {
        const LIMIT: usize = i32::MAX as usize;
        let most = LIMIT.min(self.room.bytes());
        let mut bytes = Vec::new();
        let mut offsets = Vec::with_capacity(self.rows + 1);
        let exceptions = self.visit(|row| {
            let start = bytes.len();
            offsets.resize(row + 1, start as i32);
            let result = if start > most { Row::Null } else { f(row, &mut bytes) };
            if !matches!(result, Row::Value(())) {
                bytes.truncate(start);
            }
            result
        });
        self.room.after(bytes.len())?;
        if bytes.len() > LIMIT {
            return Err(FailureKind::OutOfMemory.because("an expression made over 2 GiB of strings at once"));
        }
        offsets.resize(self.rows + 1, bytes.len() as i32);
        let strings = BinaryArray::try_new(OffsetBuffer::new(offsets.into()), Buffer::from_vec(bytes), None)?;
        exceptions.apply((Arc::new(strings) as ArrayRef).into())
    }

    /// For a result that `f` builds by itself.
    #[inline]
    pub fn visit(&self, mut f: impl FnMut(usize) -> Row<()>) -> Exceptions {
        let empty = || RowSet { bits: Vec::new(), rows: self.rows };
        let mut exceptions = Exceptions { null: empty(), fallback: empty() };
        let chunks = self.wanted.as_ref().map(|wanted| wanted.inner().bit_chunks());
        let mut wanted = chunks.as_ref().map(|chunks| chunks.iter_padded());
        for start in (0..self.rows).step_by(64) {
            let all = u64::MAX >> (64 - (self.rows - start).min(64));
            let mut word = wanted.as_mut().and_then(Iterator::next).unwrap_or(all);
            while word != 0 {
                let row = start + word.trailing_zeros() as usize;
                word &= word - 1;
                match f(row) {
                    Row::Value(()) => {}
                    Row::Null => exceptions.null.insert(row),
                    Row::Fallback => exceptions.fallback.insert(row),
                }
            }
        }
        exceptions
    }
}

#[inline(always)]
fn store<T>(result: Row<T>, put: impl FnOnce(T)) -> Row<()> {
    match result {
        Row::Value(value) => {
            put(value);
            Row::Value(())
        }
        Row::Null => Row::Null,
        Row::Fallback => Row::Fallback,
    }
}
