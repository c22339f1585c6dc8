//! The lines of a split, as Hadoop divides them.
//!
//! A line ends with LF, CR or both. A split has the lines that start after its first byte, up to the one that
//! starts just after its last. The first split of a file also has the first line, less a byte-order mark.

use std::ops::Range;
use std::sync::Arc;

use firesteel_plan::{FailureKind, Metrics, Result, Split};
use firesteel_runtime::host::{Host, take_record};
use firesteel_runtime::memory::{Reservation, refused};

/// The input that gives the lines of a split which only the host can read, such as a compressed one.
pub const LINES_SLOT: u32 = u32::MAX;

pub const BYTE_ORDER_MARK: &[u8] = b"\xEF\xBB\xBF";

/// Small enough to stay in the CPU's cache until it is parsed.
const LOCAL_READ_BYTES: usize = 256 << 10;
const MAX_REMOTE_READ_BYTES: usize = 4 << 20;

/// Most lines end within this much after their split.
const OVERHANG_BYTES: u64 = 4 << 10;

/// With the lines before it in its batch, it stays within 31-bit offsets.
const MAX_LINE_BYTES: usize = 15 << 27;

pub struct Lines {
    host: Arc<dyn Host>,
    memory: Reservation,
    buffer: Vec<u8>,
    /// The part of `buffer` that has not been given out.
    unread: Range<usize>,
    /// `None` if the host gives the lines.
    file: Option<FilePart>,
    reads: Metrics,
}

struct FilePart {
    /// Where `unread` ends in the file.
    position: u64,
    /// The last position at which a line may start.
    end: u64,
    size: u64,
    read_bytes: usize,
    reads_ahead: bool,
    /// The bytes before the first line are still to be passed.
    is_before_start: bool,
}

impl FilePart {
    fn next_read(&self) -> usize {
        let to_overhang = (self.end.saturating_add(OVERHANG_BYTES)).saturating_sub(self.position);
        let wanted = if to_overhang > 0 { to_overhang } else { u64::MAX };
        wanted.min(self.size.saturating_sub(self.position)).min(self.read_bytes as u64) as usize
    }
}

impl Lines {
    pub fn new(host: Arc<dyn Host>, split: &Split, memory: Reservation, max_read_bytes: usize) -> Self {
        let usual = if split.is_local { LOCAL_READ_BYTES } else { MAX_REMOTE_READ_BYTES };
        let read_bytes = usual.min(max_read_bytes).max(1);
        let file = (!split.gives_lines).then(|| FilePart {
            position: split.start,
            end: split.start.saturating_add(split.length),
            size: split.file_size,
            read_bytes,
            reads_ahead: !split.is_local,
            is_before_start: split.start > 0,
        });
        let buffer = Vec::with_capacity(if split.gives_lines { read_bytes.min(LOCAL_READ_BYTES) } else { 0 });
        Self { host, memory, buffer, unread: 0..0, file, reads: Metrics::default() }
    }

    /// Without its terminator.
    #[inline]
    pub fn next(&mut self) -> Result<Option<&[u8]>> {
        match self.file.take() {
            None => self.next_of_host(),
            Some(mut file) => {
                let line = self.next_of_file(&mut file);
                self.file = Some(file);
                Ok(line?.map(|line| &self.buffer[line]))
            }
        }
    }

    /// Adds the reads since the last call.
    pub fn count_reads(&mut self, totals: &mut Metrics) {
        let reads = std::mem::take(&mut self.reads);
        totals.bytes_read += reads.bytes_read;
        totals.read_requests += reads.read_requests;
    }

    fn next_of_host(&mut self) -> Result<Option<&[u8]>> {
        if self.unread.is_empty() {
            if !self.host.next_records(LINES_SLOT, &mut self.buffer)? {
                return Ok(None);
            }
            self.memory.grow_to(self.buffer.capacity())?;
            self.unread = 0..self.buffer.len();
        }
        let mut records = &self.buffer[self.unread.clone()];
        let line = take_record(&mut records)?;
        self.unread.start = self.unread.end - records.len();
        Ok(Some(line))
    }

    #[inline]
    fn next_of_file(&mut self, file: &mut FilePart) -> Result<Option<Range<usize>>> {
        if file.is_before_start {
            self.take_line(file)?;
            file.is_before_start = false;
        }
        let start = file.position - self.unread.len() as u64;
        if start > file.end {
            return Ok(None);
        }
        let (mut line, is_terminated) = self.take_line(file)?;
        if start == 0 && self.buffer[line.clone()].starts_with(BYTE_ORDER_MARK) {
            line.start += BYTE_ORDER_MARK.len();
        }
        Ok((is_terminated || !line.is_empty()).then_some(line))
    }

    /// The next line, and whether it ends before the file does.
    #[inline]
    fn take_line(&mut self, file: &mut FilePart) -> Result<(Range<usize>, bool)> {
        let mut searched = 0;
        loop {
            let (start, unread) = (self.unread.start, &self.buffer[self.unread.clone()]);
            let found = memchr::memchr2(b'\n', b'\r', &unread[searched..]);
            let (length, has_more) =
                (found.map_or(unread.len(), |at| searched + at), file.position < file.size);
            let terminator = match unread[length..] {
                [] | [b'\r'] if has_more => None,
                [] => Some(0),
                [b'\r', b'\n', ..] => Some(2),
                _ => Some(1),
            };
            if let Some(terminator) = terminator {
                self.unread.start += length + terminator;
                return Ok((start..start + length, terminator > 0));
            }
            searched = length;
            // That line is another split's, and need not be held.
            if file.is_before_start {
                self.unread.start += std::mem::take(&mut searched);
            }
            self.read(file)?;
        }
    }

    /// Appends the file's next bytes to the unread ones.
    fn read(&mut self, file: &mut FilePart) -> Result<()> {
        let (kept, count) = (self.unread.len(), file.next_read());
        if kept > MAX_LINE_BYTES {
            return Err(FailureKind::OutOfMemory.because(format!("a line has over {MAX_LINE_BYTES} bytes")));
        }
        self.host.check_cancelled()?;
        if self.unread.start > 0 {
            self.buffer.copy_within(self.unread.clone(), 0);
        }
        if self.buffer.len() < kept + count {
            let size = kept + kept / 4 + count;
            self.memory.grow_to(size)?;
            self.buffer.try_reserve_exact(size - self.buffer.len()).map_err(|_| refused(size))?;
            self.buffer.resize(size, 0);
        }
        self.host.read(file.position, &mut self.buffer[kept..kept + count])?;
        self.unread = 0..kept + count;
        file.position += count as u64;
        self.reads.bytes_read += count as u64;
        self.reads.read_requests += 1;
        if file.reads_ahead && file.position < file.end.min(file.size) {
            self.host.prefetch(file.position, file.next_read())?;
        }
        Ok(())
    }
}
