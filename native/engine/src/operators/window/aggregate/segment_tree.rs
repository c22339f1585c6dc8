//! Wide frames, as merges of the buffers of their parts.
//!
//! The ends of some frames cut the rows into segments, which are aggregated as they are read. So the tree
//! has at most two leaves for each frame and one for each chunk, however wide the frames are.

use std::collections::BTreeMap;
use std::ops::Range;

use arrow_array::UInt32Array;
use firesteel_columns::Batch;
use firesteel_plan::Result;

use super::feed::{Assignment, Feed, FrameGroups};
use crate::operators::window::frames::Frame;
use crate::operators::window::row_buffer::RowBuffer;

const FAN_OUT: usize = 4;

#[derive(Default)]
pub struct SegmentTree {
    /// The buffers of whole chunks, by their first row. These are not read again.
    chunk_totals: BTreeMap<usize, Batch>,
}

impl SegmentTree {
    pub fn buffers(&mut self, frames: &[Frame], feed: &Feed, buffer: &mut RowBuffer) -> Result<Batch> {
        let span = frames[0].start..frames[frames.len() - 1].end;
        self.chunk_totals = self.chunk_totals.split_off(&span.start);
        let chunks = buffer.chunks_within(span)?;
        let ranges = || frames.iter().chain(&chunks);
        let mut cuts: Vec<_> =
            ranges().map(|range| range.start).chain(ranges().map(|range| range.end)).collect();
        // The stable sort merges the runs that are in order already.
        cuts.sort();
        cuts.dedup();
        let segments_of = |rows: &Range<usize>| {
            cuts.partition_point(|&cut| cut < rows.start)..cuts.partition_point(|&cut| cut < rows.end)
        };
        let uncut = chunks.iter().map(|chunk| (chunk.start, segments_of(chunk)));
        let uncut: Vec<_> =
            uncut.filter(|(_, it)| it.len() == 1).map(|(start, it)| (start, it.start)).collect();
        let leaves = self.leaves(&cuts, &uncut, feed, buffer)?;
        let mut groups = feed.groups(frames.len())?;
        merge_ranges(&mut groups, &leaves, frames.iter().map(segments_of).collect(), feed)?;
        groups.buffers()
    }

    /// The buffers of the segments between `cuts`. `uncut` has the first row and the segment of each whole chunk.
    fn leaves(
        &mut self,
        cuts: &[usize],
        uncut: &[(usize, usize)],
        feed: &Feed,
        buffer: &mut RowBuffer,
    ) -> Result<Batch> {
        let mut segments: Vec<_> = cuts.windows(2).map(|ends| ends[0]..ends[1]).collect();
        let mut groups = feed.groups(segments.len())?;
        let (mut totals, mut known) = (Vec::new(), Assignment::default());
        for &(start, segment) in uncut {
            if let Some(total) = self.chunk_totals.get(&start) {
                known.push(segment, totals.len()..totals.len() + 1);
                totals.push(total.clone());
                segments[segment] = start..start;
            }
        }
        groups.merge(&Batch::concat(&totals)?, known)?;
        feed.add_rows(&mut groups, &segments, buffer)?;
        let leaves = groups.buffers()?;
        for &(start, segment) in uncut.iter().filter(|&&(_, segment)| !segments[segment].is_empty()) {
            self.chunk_totals.insert(start, leaves.take(&UInt32Array::from(vec![segment as u32]))?);
        }
        Ok(leaves)
    }
}

/// Merges its range of `nodes` into each group, from left to right.
fn merge_ranges(
    groups: &mut FrameGroups,
    nodes: &Batch,
    ranges: Vec<Range<usize>>,
    feed: &Feed,
) -> Result<()> {
    let (mut before, mut after, mut middles) = (Assignment::default(), Assignment::default(), Vec::new());
    for (group, range) in ranges.into_iter().enumerate() {
        let middle = range.start.div_ceil(FAN_OUT)..range.end / FAN_OUT;
        if middle.is_empty() {
            before.push(group, range);
        } else {
            before.push(group, range.start..middle.start * FAN_OUT);
            after.push(group, middle.end * FAN_OUT..range.end);
        }
        middles.push(if middle.is_empty() { 0..0 } else { middle });
    }
    groups.merge(nodes, before)?;
    if middles.iter().any(|middle| !middle.is_empty()) {
        let count = nodes.rows / FAN_OUT;
        let (mut parents, mut children) = (feed.groups(count)?, Assignment::default());
        (0..count).for_each(|parent| children.push(parent, parent * FAN_OUT..(parent + 1) * FAN_OUT));
        parents.merge(nodes, children)?;
        merge_ranges(groups, &parents.buffers()?, middles, feed)?;
    }
    groups.merge(nodes, after)
}
