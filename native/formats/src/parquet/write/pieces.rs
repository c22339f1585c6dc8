//! A file's bytes, in pieces that can be handed on and freed one by one.

use std::collections::VecDeque;
use std::io::{self, Write};

const PIECE_BYTES: usize = 1 << 20;

/// None of the pieces is empty.
#[derive(Default)]
pub struct Pieces(VecDeque<Vec<u8>>);

impl Pieces {
    pub fn take(&mut self) -> Option<Vec<u8>> {
        self.0.pop_front()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn bytes_from_end(&mut self) -> impl Iterator<Item = &mut u8> {
        self.0.iter_mut().flatten().rev()
    }
}

impl Write for Pieces {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let bytes = &bytes[..bytes.len().min(PIECE_BYTES)];
        match self.0.back_mut() {
            Some(last) if last.len() + bytes.len() <= PIECE_BYTES / 8 => last.extend_from_slice(bytes),
            _ if bytes.is_empty() => {}
            _ => self.0.push_back(bytes.to_vec()),
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
