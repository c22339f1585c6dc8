//! A file's bytes, through the host, with coalesced requests and bounded read-ahead.

use std::collections::{HashMap, VecDeque};
use std::ops::Range;
use std::sync::Arc;

use firesteel_plan::{Metrics, Result, Split};
use firesteel_runtime::host::ScanHost;
use firesteel_runtime::memory::Pool;

use super::read_plan::{Costs, Request, Span, plan_requests};
use crate::parquet::read::buffer::ByteBuffer;
use crate::parquet::read::context::corrupt;

/// The host holds prefetched bytes on its heap, so both their size and their number are bounded.
const PREFETCH_BYTES: u64 = 32 << 20;
const PREFETCH_REQUESTS: usize = 64;
/// What a reader of page headers asks for at once.
const LOOK_AHEAD: usize = 32 << 10;
const LOCAL_TAIL_BYTES: u64 = 64 << 10;
/// A store charges for bytes, and a query may want few of a file's. A longer footer takes a second request.
const REMOTE_TAIL_BYTES: u64 = 16 << 10;
const REMOTE_WHOLE_FILE_BYTES: u64 = 128 << 10;

/// Somebody who reads forwards through the file: the reader of one column chunk.
pub type ReaderId = usize;

pub struct Source {
    file: File,
    pool: Arc<Pool>,
    is_local: bool,
    /// The end of the file, read with the footer. It is all of a small file.
    tail: ByteBuffer,
    /// In file order.
    blocks: Vec<Block>,
    /// For each reader, the blocks it still needs and where its part of each ends.
    needs: HashMap<ReaderId, VecDeque<(usize, u64)>>,
    /// The early and the late blocks not yet considered for prefetch, in the order of their rows.
    upcoming: [VecDeque<usize>; 2],
    row: u64,
    batches: u64,
    /// No row from this one on is fetched ahead.
    horizon: u64,
    /// One bit for each of the last filtered batches.
    recent_batches_with_rows: u32,
    in_flight_bytes: u64,
    in_flight_requests: usize,
}

struct File {
    host: Arc<dyn ScanHost>,
    size: u64,
    bytes_read: u64,
    requests: u64,
}

/// The bytes of one planned request.
struct Block {
    request: Request,
    /// How many parts have not been passed yet.
    users: usize,
    state: State,
}

enum State {
    Planned,
    InFlight,
    Loaded(ByteBuffer),
    Dropped,
}

impl File {
    fn read(&mut self, offset: u64, target: &mut [u8]) -> Result<()> {
        self.bytes_read += target.len() as u64;
        self.requests += 1;
        self.host.read(offset, target)
    }
}

impl Source {
    pub fn new(host: Arc<dyn ScanHost>, pool: &Arc<Pool>, split: &Split) -> Self {
        Self {
            file: File { host, size: split.file_size, bytes_read: 0, requests: 0 },
            pool: Arc::clone(pool),
            is_local: split.is_local,
            tail: ByteBuffer::new(pool),
            blocks: Vec::new(),
            needs: HashMap::new(),
            upcoming: Default::default(),
            row: 0,
            batches: 0,
            horizon: u64::MAX,
            recent_batches_with_rows: 0,
            in_flight_bytes: 0,
            in_flight_requests: 0,
        }
    }

    pub fn size(&self) -> u64 {
        self.file.size
    }

    pub fn add_metrics(&self, metrics: &mut Metrics) {
        metrics.bytes_read += self.file.bytes_read;
        metrics.read_requests += self.file.requests;
    }

    /// Reads and keeps the end of the file, enough for most footers.
    pub fn read_tail(&mut self) -> Result<&[u8]> {
        let length = match self.size() {
            size if self.is_local => size.min(LOCAL_TAIL_BYTES),
            size @ ..=REMOTE_WHOLE_FILE_BYTES => size,
            _ => REMOTE_TAIL_BYTES,
        };
        if length > 0 {
            self.file.read(self.file.size - length, self.tail.reset(length as usize)?)?;
        }
        Ok(&self.tail)
    }

    fn tail_start(&self) -> u64 {
        self.size() - self.tail.len() as u64
    }

    /// Reads a range that is part of no plan.
    pub fn read_range(&mut self, bytes: Range<u64>) -> Result<ByteBuffer> {
        self.read_for(ReaderId::MAX, bytes)
    }

    fn read_for(&mut self, reader: ReaderId, bytes: Range<u64>) -> Result<ByteBuffer> {
        let mut buffer = ByteBuffer::new(&self.pool);
        self.read(reader, bytes.start, buffer.reset((bytes.end - bytes.start) as usize)?)?;
        Ok(buffer)
    }

    /// Reads many small ranges in few requests, and hands each to `visit` with its position.
    pub fn read_ranges(
        &mut self,
        ranges: &[Range<u64>],
        mut visit: impl FnMut(usize, &[u8]) -> Result<()>,
    ) -> Result<()> {
        let span = |(reader, bytes): (usize, &Range<u64>)| Span {
            reader,
            bytes: bytes.clone(),
            rows: 0..0,
            is_late: false,
            starts_with_dictionary: false,
        };
        self.plan(ranges.iter().enumerate().map(span).collect(), 1)?;
        let mut order: Vec<_> = (0..ranges.len()).collect();
        order.sort_by_key(|&index| ranges[index].start);
        for index in order {
            visit(index, &self.read_for(index, ranges[index].clone())?)?;
            self.finish(index)?;
        }
        Ok(())
    }

    /// What requests cost, with so many readers at a time.
    pub fn costs(&self, columns: usize) -> Costs {
        if self.is_local { Costs::LOCAL } else { Costs::remote(columns, self.pool.limits()) }
    }

    /// Announces what will be read next, by `columns` readers at a time. The readers of the plan
    /// before must have finished.
    pub fn plan(&mut self, mut spans: Vec<Span>, columns: usize) -> Result<()> {
        for span in &mut spans {
            span.bytes.end = span.bytes.end.min(self.tail_start());
        }
        let costs = self.costs(columns);
        let block = |request: Request| Block { users: request.parts.len(), request, state: State::Planned };
        self.blocks = plan_requests(spans, &costs).into_iter().map(block).collect();
        for (index, block) in self.blocks.iter().enumerate() {
            for &(reader, end) in &block.request.parts {
                self.needs.entry(reader).or_default().push_back((index, end));
            }
        }
        let mut order: Vec<_> = (0..if self.is_local { 0 } else { self.blocks.len() }).collect();
        order.sort_by_key(|&index| self.blocks[index].request.rows.start);
        let (late, early) = order.into_iter().partition(|&index| self.blocks[index].request.is_late);
        self.upcoming = [early, late];
        self.read_ahead()
    }

    /// Fetches nothing from `row` on until a second batch is wanted, since a LIMIT may want just one.
    pub fn start_slowly(&mut self, row: u64) {
        self.horizon = row;
    }

    /// Tells at which row of the file the next batch starts.
    pub fn start_batch(&mut self, row: u64) -> Result<()> {
        self.row = row;
        self.batches += 1;
        if self.batches == 2 {
            self.horizon = u64::MAX;
            self.read_ahead()?;
        }
        Ok(())
    }

    /// Late columns are fetched ahead only while the filter keeps letting rows through.
    pub fn note_filtered_batch(&mut self, has_rows: bool) {
        self.recent_batches_with_rows = self.recent_batches_with_rows << 1 | u32::from(has_rows);
    }

    /// How much a reader that needs a few bytes at `offset` should ask for.
    pub fn look_ahead(&self, offset: u64) -> usize {
        let in_block = self.block_at(offset).map(|index| self.blocks[index].request.bytes.end - offset);
        in_block.map_or(LOOK_AHEAD, |rest| LOOK_AHEAD.min(rest as usize))
    }

    fn block_at(&self, offset: u64) -> Option<usize> {
        let index = self.blocks.partition_point(|block| block.request.bytes.end <= offset);
        let block = self.blocks.get(index)?;
        (block.request.bytes.start <= offset && !matches!(block.state, State::Dropped)).then_some(index)
    }

    /// Fills `target`. `reader` will not ask for these or earlier bytes again.
    pub fn read(&mut self, reader: ReaderId, mut offset: u64, mut target: &mut [u8]) -> Result<()> {
        if offset.saturating_add(target.len() as u64) > self.size() {
            return Err(corrupt("it lies past the end of the file, which may be truncated"));
        }
        self.pass(reader, offset)?;
        while !target.is_empty() {
            let tail_start = self.tail_start();
            let held = match self.block_at(offset) {
                Some(index) => Some(self.load(index, offset)?),
                None => offset.checked_sub(tail_start).map(|start| &self.tail[start as usize..]),
            };
            let step = if let Some(held) = held {
                let step = held.len().min(target.len());
                target[..step].copy_from_slice(&held[..step]);
                step
            } else {
                let next_block =
                    self.blocks.get(self.blocks.partition_point(|block| block.request.bytes.start <= offset));
                let end = next_block.map_or(tail_start, |block| block.request.bytes.start);
                let step = target.len().min((end - offset) as usize);
                self.file.read(offset, &mut target[..step])?;
                step
            };
            offset += step as u64;
            target = &mut target[step..];
            self.pass(reader, offset)?;
        }
        Ok(())
    }

    /// Drops whatever only `reader` still needed.
    pub fn finish(&mut self, reader: ReaderId) -> Result<()> {
        self.pass(reader, u64::MAX)?;
        self.needs.remove(&reader);
        Ok(())
    }

    fn pass(&mut self, reader: ReaderId, offset: u64) -> Result<()> {
        while let Some((index, _)) =
            self.needs.get_mut(&reader).and_then(|needs| needs.pop_front_if(|need| need.1 <= offset))
        {
            let block = &mut self.blocks[index];
            block.users -= 1;
            if block.users == 0
                && matches!(std::mem::replace(&mut block.state, State::Dropped), State::InFlight)
            {
                self.file.host.cancel_prefetch(block.request.bytes.start)?;
                self.end_prefetch(index);
            }
        }
        Ok(())
    }

    /// The bytes of a block, from `offset` on.
    fn load(&mut self, index: usize, offset: u64) -> Result<&[u8]> {
        let bytes = self.blocks[index].request.bytes.clone();
        if !matches!(self.blocks[index].state, State::Loaded(_)) {
            if matches!(self.blocks[index].state, State::InFlight) {
                self.end_prefetch(index);
            }
            let mut buffer = ByteBuffer::new(&self.pool);
            let was_foreseen =
                matches!(std::mem::replace(&mut self.blocks[index].state, State::Dropped), State::InFlight);
            if !was_foreseen && !self.is_local {
                self.prefetch_current_rows()?;
            }
            self.read_ahead()?;
            self.file.read(bytes.start, buffer.reset((bytes.end - bytes.start) as usize)?)?;
            self.blocks[index].state = State::Loaded(buffer);
        }
        match &self.blocks[index].state {
            State::Loaded(buffer) => Ok(&buffer[(offset - bytes.start) as usize..]),
            _ => Ok(&[]),
        }
    }

    /// One late column is needed after all, so the others will be too.
    fn prefetch_current_rows(&mut self) -> Result<()> {
        for index in 0..self.blocks.len() {
            // A block's rows are an estimate, and pages straddle blocks.
            let rows = &self.blocks[index].request.rows;
            let margin = (rows.end - rows.start) / 8;
            let is_current = (rows.start.saturating_sub(margin)..rows.end + margin).contains(&self.row);
            if is_current && rows.start < self.horizon {
                self.prefetch(index, 2)?;
            }
        }
        Ok(())
    }

    fn read_ahead(&mut self) -> Result<()> {
        let wants_late = self.recent_batches_with_rows.count_ones() >= 2;
        loop {
            let [early, late] = self.upcoming.each_ref().map(|queue| queue.front().copied());
            let candidates = early.into_iter().chain(late.filter(|_| wants_late));
            let Some(index) = candidates.min_by_key(|&index| self.blocks[index].request.rows.start) else {
                break;
            };
            let Request { rows, is_late, .. } = &self.blocks[index].request;
            let (is_passed, queue) = (*is_late && rows.end <= self.row, usize::from(*is_late));
            if rows.start >= self.horizon || (!is_passed && !self.prefetch(index, 1)?) {
                break;
            }
            self.upcoming[queue].pop_front();
        }
        Ok(())
    }

    /// Returns false if more than `windows` times the usual amount would be in flight.
    fn prefetch(&mut self, index: usize, windows: usize) -> Result<bool> {
        let block = &mut self.blocks[index];
        let length = block.request.bytes.end - block.request.bytes.start;
        if matches!(block.state, State::Planned) {
            if self.in_flight_bytes + length > PREFETCH_BYTES * windows as u64
                || self.in_flight_requests >= PREFETCH_REQUESTS * windows
            {
                return Ok(false);
            }
            self.file.host.prefetch(block.request.bytes.start, length as usize)?;
            block.state = State::InFlight;
            self.in_flight_bytes += length;
            self.in_flight_requests += 1;
        }
        Ok(true)
    }

    /// Takes a prefetch that was read or cancelled out of the counts.
    fn end_prefetch(&mut self, index: usize) {
        let bytes = &self.blocks[index].request.bytes;
        self.in_flight_bytes -= bytes.end - bytes.start;
        self.in_flight_requests -= 1;
    }
}
