//! The quantile summary of Greenwald and Khanna. It buffers, compresses and merges at the same moments
//! as Spark's, because the estimates depend on them.

use super::quantiles::{double_of_key, key_of_double};

/// New values wait until there are this many.
const MAX_PENDING: usize = 50_000;
/// The samples are compressed if there are this many after taking in those values.
const COMPRESS_THRESHOLD: u32 = 10_000;
const SAMPLE_BYTES: usize = 24;
/// What the allocator adds to an allocation.
const OVERHEAD: usize = 24;

#[derive(Clone, Copy)]
struct Sample {
    value: f64,
    /// Its least possible rank, less that of the sample before it.
    gap: i64,
    /// Its greatest possible rank, less the least.
    spread: i64,
}

/// The relative `error` is the same in all calls.
#[derive(Clone, Default)]
pub struct Summary {
    samples: Vec<Sample>,
    /// The values that the samples stand for.
    count: i64,
    /// As keys, which sort as Java sorts doubles.
    pending: Vec<i64>,
    needs_compression: bool,
}

impl Summary {
    #[inline]
    pub fn add(&mut self, value: f64, error: f64) {
        self.pending.push(key_of_double(value));
        self.needs_compression = true;
        if self.pending.len() >= MAX_PENDING {
            self.insert_pending(error);
            if self.samples.len() >= COMPRESS_THRESHOLD as usize {
                self.compress(error);
            }
        }
    }

    /// Does nothing unless values were added since the last time.
    pub fn compress(&mut self, error: f64) {
        if std::mem::take(&mut self.needs_compression) {
            self.insert_pending(error);
            self.join_neighbours(error);
        }
    }

    /// `other` is compressed.
    pub fn merge(&mut self, other: Self, error: f64) {
        self.compress(error);
        if other.count == 0 {
            return;
        }
        if self.count == 0 {
            *self = other;
            return;
        }
        let (own, others) = (&self.samples, &other.samples);
        let mut merged = Vec::with_capacity(own.len() + others.len());
        let (own_spread, other_spread) = (max_spread(error, self.count), max_spread(error, other.count));
        let (mut at, mut other_at) = (0, 0);
        // A sample that lies among those of the other side takes on that side's uncertainty.
        while let (Some(&sample), Some(&other_sample)) = (own.get(at), others.get(other_at)) {
            let (next, more) = if sample.value < other_sample.value {
                at += 1;
                (sample, if other_at > 0 { other_spread } else { 0 })
            } else {
                other_at += 1;
                (other_sample, if at > 0 { own_spread } else { 0 })
            };
            merged.push(Sample { spread: next.spread + more, ..next });
        }
        merged.extend_from_slice(&own[at..]);
        merged.extend_from_slice(&others[other_at..]);
        (self.samples, self.count) = (merged, self.count + other.count);
        self.join_neighbours(error);
    }

    /// Sets the result for each fraction, at the position that it is paired with. `fractions` ascend.
    pub fn query(&self, fractions: &[(usize, f64)], error: f64, results: &mut [f64]) -> Option<()> {
        let (first, last) = (self.samples.first()?, self.samples.last()?);
        let tolerance = (self.samples.iter().map(|sample| sample.gap + sample.spread).max()? / 2) as f64;
        let (mut at, mut least_rank) = (0, first.gap);
        for &(position, fraction) in fractions {
            results[position] = if fraction <= error {
                first.value
            } else if fraction >= 1.0 - error {
                last.value
            } else {
                let rank = (fraction * self.count as f64).ceil();
                while at + 1 < self.samples.len() {
                    let greatest_rank = least_rank + self.samples[at].spread;
                    if greatest_rank as f64 - tolerance <= rank && rank <= least_rank as f64 + tolerance {
                        break;
                    }
                    at += 1;
                    least_rank += self.samples[at].gap;
                }
                self.samples[at].value
            };
        }
        Some(())
    }

    /// All big-endian: threshold:4 | error:8 | count:8 | samples:4 | value, gap and spread of each.
    pub fn write(&self, error: f64, out: &mut Vec<u8>) {
        out.extend(COMPRESS_THRESHOLD.to_be_bytes());
        out.extend(error.to_be_bytes());
        out.extend(self.count.to_be_bytes());
        out.extend((self.samples.len() as u32).to_be_bytes());
        for sample in &self.samples {
            let fields = [sample.value.to_be_bytes(), sample.gap.to_be_bytes(), sample.spread.to_be_bytes()];
            out.extend_from_slice(fields.as_flattened());
        }
    }

    /// The summary and its error.
    pub fn read(bytes: &[u8]) -> Option<(Self, f64)> {
        let (error, bytes) = bytes.get(4..)?.split_first_chunk()?;
        let (count, bytes) = bytes.split_first_chunk()?;
        let (length, bytes) = bytes.split_first_chunk()?;
        let fields =
            bytes.as_chunks::<8>().0.as_chunks::<3>().0.get(..u32::from_be_bytes(*length) as usize)?;
        let sample = |&[value, gap, spread]: &[[u8; 8]; 3]| Sample {
            value: f64::from_be_bytes(value),
            gap: i64::from_be_bytes(gap),
            spread: i64::from_be_bytes(spread),
        };
        let samples = fields.iter().map(sample).collect();
        Some((
            Self { samples, count: i64::from_be_bytes(*count), ..Self::default() },
            f64::from_be_bytes(*error),
        ))
    }

    /// At most what [`Self::write`] appends once it is compressed.
    pub fn serialized_bytes(&self) -> usize {
        SAMPLE_BYTES * (1 + self.samples.len() + self.pending.len())
    }

    #[inline]
    pub fn heap_bytes(&self) -> usize {
        SAMPLE_BYTES * self.samples.capacity() + size_of::<i64>() * self.pending.capacity()
    }

    /// What any summary takes beside its [`Self::heap_bytes`].
    pub const BYTES: usize = size_of::<Self>() + OVERHEAD;

    fn insert_pending(&mut self, error: f64) {
        if self.pending.is_empty() {
            return;
        }
        self.pending.sort_unstable();
        let mut merged = Vec::with_capacity(self.samples.len() + self.pending.len());
        let mut earlier = self.samples.iter().copied().peekable();
        for (position, &key) in self.pending.iter().enumerate() {
            let value = double_of_key(key);
            while let Some(sample) = earlier.next_if(|sample| sample.value <= value) {
                merged.push(sample);
            }
            self.count += 1;
            let is_extreme =
                merged.is_empty() || (position + 1 == self.pending.len() && earlier.peek().is_none());
            merged.push(Sample {
                value,
                gap: 1,
                spread: if is_extreme { 0 } else { max_spread(error, self.count) },
            });
        }
        merged.extend(earlier);
        self.samples = merged;
        self.pending.clear();
    }

    /// From the end, lets each sample stand for those before it while the error allows. The first stays.
    fn join_neighbours(&mut self, error: f64) {
        let (samples, limit) = (&mut self.samples, 2.0 * error * self.count as f64);
        if samples.len() < 2 {
            return;
        }
        let mut kept = samples.len() - 1;
        let mut head = samples[kept];
        for at in (1..samples.len() - 1).rev() {
            if ((samples[at].gap + head.gap + head.spread) as f64) < limit {
                head.gap += samples[at].gap;
            } else {
                (samples[kept], head) = (head, samples[at]);
                kept -= 1;
            }
        }
        samples[kept] = head;
        // NaN makes Spark drop the first sample.
        let keeps_first = samples[0].value <= head.value;
        samples.drain(usize::from(keeps_first)..kept);
        samples.shrink_to_fit();
    }
}

fn max_spread(error: f64, count: i64) -> i64 {
    (2.0 * error * count as f64) as i64
}
