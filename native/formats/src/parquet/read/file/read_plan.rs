//! Turns the byte ranges that a split needs into requests of a useful size.

use std::ops::Range;

use firesteel_plan::MemoryLimits;

use super::source::ReaderId;

/// Within a row group or the page index, Spark's clients of S3 and Azure fetch 64 KiB or more for each
/// short range. Reading through gaps of this size, less for longer ranges, costs at most half as much again.
const SMALL_GAP: u64 = 48 << 10;

/// Bytes that one reader will ask for.
pub struct Span {
    pub reader: ReaderId,
    pub bytes: Range<u64>,
    /// The rows of the file that these bytes hold, which tells when they are needed.
    pub rows: Range<u64>,
    /// Needed only if some of those rows pass the filter.
    pub is_late: bool,
    /// All of its rows need its first bytes.
    pub starts_with_dictionary: bool,
}

/// One request.
pub struct Request {
    pub bytes: Range<u64>,
    pub rows: Range<u64>,
    pub is_late: bool,
    /// Each reader that needs a part, and where that part ends.
    pub parts: Vec<(ReaderId, u64)>,
}

/// What requests cost on a store.
pub struct Costs {
    /// Reading a gap up to this size is cheaper than another request.
    max_gap: u64,
    /// Whether bytes are paid for, so that gaps must stay a small share of them.
    is_metered: bool,
    max_request: u64,
    /// A longer span is cut into pieces, or without `plans_long_spans` left to be read on demand.
    piece: u64,
    plans_long_spans: bool,
}

impl Costs {
    pub const LOCAL: Self = Self {
        max_gap: 8 << 10,
        is_metered: false,
        max_request: 1 << 20,
        piece: 64 << 10,
        plans_long_spans: false,
    };

    /// Every column holds one piece at a time, so pieces shrink as columns multiply.
    pub fn remote(columns: usize, limits: MemoryLimits) -> Self {
        let per_column = |bytes: u64| if bytes == 0 { u64::MAX } else { bytes / columns.max(1) as u64 };
        let wanted = per_column(64 << 20).min(per_column(limits.share_bytes / 2)).clamp(256 << 10, 4 << 20);
        let piece = wanted.min(per_column(limits.budget_bytes / 4)).max(16 << 10);
        Self { max_gap: piece / 8, is_metered: true, max_request: 4 << 20, piece, plans_long_spans: true }
    }

    /// The most that the reader of a chunk holds of its `length` bytes.
    pub fn bytes_held(&self, length: u64) -> u64 {
        if self.plans_long_spans || length <= self.piece { length.min(self.piece) } else { 0 }
    }
}

/// Requests in file order, none overlapping.
pub fn plan_requests(mut spans: Vec<Span>, costs: &Costs) -> Vec<Request> {
    spans.sort_by_key(|span| span.bytes.start);
    let mut requests: Vec<Request> = Vec::new();
    let mut last_can_grow = false;
    for span in spans {
        let length = span.bytes.end.saturating_sub(span.bytes.start);
        // Only a corrupt footer makes spans overlap. Those are read on demand.
        if length == 0 || requests.last().is_some_and(|last| span.bytes.start < last.bytes.end) {
            continue;
        }
        let is_short = length <= costs.piece;
        match requests.last_mut() {
            Some(last) if is_short && last_can_grow && last.can_absorb(&span, costs) => {
                last.bytes.end = span.bytes.end;
                last.rows = last.rows.start.min(span.rows.start)..last.rows.end.max(span.rows.end);
                last.parts.push((span.reader, span.bytes.end));
            }
            _ if is_short || costs.plans_long_spans => {
                requests.extend(cut(&span, length.div_ceil(costs.piece)))
            }
            _ => {}
        }
        last_can_grow = is_short;
    }
    requests
}

impl Request {
    fn can_absorb(&self, span: &Span, costs: &Costs) -> bool {
        let gap = span.bytes.start - self.bytes.end;
        let quarter = (span.bytes.end - span.bytes.start) / 4;
        let is_nearby =
            gap + quarter <= SMALL_GAP && (span.rows.is_empty() || span.rows.start < self.rows.end);
        self.is_late == span.is_late
            && gap <= costs.max_gap
            && (!costs.is_metered || is_nearby || gap <= quarter)
            && span.bytes.end - self.bytes.start <= costs.max_request
    }
}

fn cut(span: &Span, pieces: u64) -> impl Iterator<Item = Request> {
    let share = move |whole: &Range<u64>, piece: u64| {
        let point = |piece| {
            whole.start
                + (u128::from(whole.end - whole.start) * u128::from(piece) / u128::from(pieces)) as u64
        };
        point(piece)..point(piece + 1)
    };
    (0..pieces).map(move |piece| {
        let bytes = share(&span.bytes, piece);
        let rows = if piece == 0 && span.starts_with_dictionary {
            span.rows.clone()
        } else {
            share(&span.rows, piece)
        };
        Request { parts: vec![(span.reader, bytes.end)], bytes, rows, is_late: span.is_late }
    })
}
