//! What every part of a scan shares.

use std::fmt::Display;
use std::sync::Arc;

use firesteel_plan::host::ScanHost;
use firesteel_plan::memory::{self, Pool, Reservation};
use firesteel_plan::{Error, FailureKind, Metrics, Result, Split};

use crate::file::source::Source;
use crate::page::codec::Codecs;

/// The state of one split's read that is not tied to a column.
pub struct Context {
    pub host: Arc<dyn ScanHost>,
    pub pool: Arc<Pool>,
    pub source: Source,
    pub codecs: Codecs,
    /// Holds one compressed page at a time, whatever its column.
    pub compressed: ByteBuffer,
    pub verify_checksums: bool,
    pub metrics: Metrics,
}

impl Context {
    pub fn new(host: &Arc<dyn ScanHost>, pool: &Arc<Pool>, split: &Split) -> Self {
        Self {
            host: Arc::clone(host),
            pool: Arc::clone(pool),
            source: Source::new(Arc::clone(host), pool, split),
            codecs: Codecs::default(),
            compressed: ByteBuffer::new(pool),
            verify_checksums: false,
            metrics: Metrics::default(),
        }
    }
}

/// The error for a column whose bytes make no sense.
#[cold]
pub fn corrupt(cause: impl Display) -> Error {
    FailureKind::BadData.because(format!("the data is corrupt: {cause}"))
}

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
