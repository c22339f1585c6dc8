//! Long running frames of a function whose result shows the order of Spark's hash table.
//!
//! That order depends on how the table grew, which a buffer does not record. So one table lives through
//! the partition, as in Spark, and each frame's buffer is written from it.

use firesteel_columns::Batch;
use firesteel_plan::Result;

use super::feed::{Feed, FrameGroups};
use crate::operators::window::frames::Frame;
use crate::operators::window::row_buffer::RowBuffer;

#[derive(Default)]
pub struct Growing {
    /// The one group, and the rows that it has taken in.
    table: Option<(FrameGroups, Frame)>,
}

impl Growing {
    /// The buffers of the first of `frames`, and of those after it that fit in `max_bytes`.
    pub fn buffers(
        &mut self,
        frames: &[Frame],
        max_bytes: usize,
        feed: &Feed,
        buffer: &mut RowBuffer,
    ) -> Result<Batch> {
        let start = frames[0].start;
        let (mut group, mut rows) = match self.table.take() {
            Some((group, rows)) if rows.start == start => (group, rows),
            _ => (feed.groups(1)?, start..start),
        };
        let (mut buffers, mut bytes) = (Vec::new(), 0);
        for frame in frames.iter().take_while(|frame| frame.start == start) {
            feed.add_rows(&mut group, std::slice::from_ref(&(rows.end..frame.end)), buffer)?;
            rows.end = frame.end;
            let written = group.buffers()?;
            bytes += written.bytes();
            buffers.push(written);
            if bytes >= max_bytes {
                break;
            }
        }
        self.table = Some((group, rows));
        Batch::concat(&buffers)
    }
}
