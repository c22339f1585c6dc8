//! Memory for the bytes of a file.

use std::sync::Arc;

use firesteel_plan::Result;
use firesteel_runtime::memory::{self, Pool, Reservation};

/// A reusable, accounted buffer, for sizes that a file dictates.
pub struct ByteBuffer {
    bytes: Vec<u8>,
    length: usize,
    reservation: Reservation,
}

impl ByteBuffer {
    pub fn new(pool: &Arc<Pool>) -> Self {
        Self { bytes: Vec::new(), length: 0, reservation: pool.reservation() }
    }

    /// Sets the length. The contents are then arbitrary.
    pub fn reset(&mut self, length: usize) -> Result<&mut [u8]> {
        if length > self.bytes.len() {
            // Pages of one column differ a little in size, so leave room when growing again.
            let capacity = if self.bytes.is_empty() { length } else { length + (length / 16).min(1 << 20) };
            (self.bytes, self.length) = (Vec::new(), 0);
            self.reservation.grow_to(capacity)?;
            self.bytes = bytemuck::try_zeroed_vec(capacity).map_err(|()| memory::refused(capacity))?;
        }
        self.length = length;
        Ok(&mut self.bytes[..length])
    }

    /// Gives its memory back.
    pub fn free(&mut self) {
        (self.bytes, self.length) = (Vec::new(), 0);
        self.reservation.shrink_to(0);
    }
}

impl std::ops::Deref for ByteBuffer {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        &self.bytes[..self.length]
    }
}

impl std::ops::DerefMut for ByteBuffer {
    fn deref_mut(&mut self) -> &mut [u8] {
        &mut self.bytes[..self.length]
    }
}
