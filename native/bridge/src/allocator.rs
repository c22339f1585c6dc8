//! Counts Rust's allocations, so that tests and users can see what the library holds.

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// The process's own `malloc`, with a tally.
pub struct Counting {
    live: AtomicUsize,
    peak: AtomicUsize,
}

impl Counting {
    pub const fn new() -> Self {
        Self { live: AtomicUsize::new(0), peak: AtomicUsize::new(0) }
    }

    pub fn live_bytes(&self) -> usize {
        self.live.load(Relaxed)
    }

    pub fn peak_bytes(&self) -> usize {
        self.peak.load(Relaxed)
    }

    pub fn reset_peak(&self) {
        self.peak.store(self.live_bytes(), Relaxed);
    }

    /// Records that `block`, unless it is null, took the place of `old` bytes.
    fn counted(&self, block: *mut u8, old: usize, new: usize) -> *mut u8 {
        if !block.is_null() {
            let change = new.wrapping_sub(old);
            let live = self.live.fetch_add(change, Relaxed).wrapping_add(change);
            if live > self.peak_bytes() {
                self.peak.fetch_max(live, Relaxed);
            }
            #[cfg(target_os = "linux")]
            if new >= HUGE_BLOCK_BYTES {
                ask_for_huge_pages(block, new);
            }
        }
        block
    }
}

/// From this size on, page faults and address translation are much of a hash table's cost.
#[cfg(target_os = "linux")]
const HUGE_BLOCK_BYTES: usize = 4 << 20;

/// Only advice, which the system may ignore.
#[cfg(target_os = "linux")]
#[cold]
fn ask_for_huge_pages(block: *mut u8, length: usize) {
    // Advising only the inner pages would split the mapping, which `realloc` then could not move.
    // SAFETY: `sysconf` reads a constant. The advice changes no contents, and the block's pages exist.
    unsafe {
        let before = block.addr() % libc::sysconf(libc::_SC_PAGESIZE) as usize;
        libc::madvise(block.wrapping_sub(before).cast(), before + length, libc::MADV_HUGEPAGE);
    }
}

/// Returns free pages to the operating system. Only glibc needs to be told, and no setting of it changes.
pub fn trim() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: it touches only blocks that are free, under the allocator's own locks.
    unsafe {
        libc::malloc_trim(0);
    }
}

// SAFETY: every method returns what `System` returns for the same arguments.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promises are the ones that `System` needs.
        self.counted(unsafe { System.alloc(layout) }, 0, layout.size())
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as in `alloc`.
        self.counted(unsafe { System.alloc_zeroed(layout) }, 0, layout.size())
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, new_size: usize) -> *mut u8 {
        // SAFETY: as in `alloc`.
        self.counted(unsafe { System.realloc(block, layout, new_size) }, layout.size(), new_size)
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        self.live.fetch_sub(layout.size(), Relaxed);
        // SAFETY: as in `alloc`.
        unsafe { System.dealloc(block, layout) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tally_follows_growth_shrinkage_and_refusals() {
        let counting = Counting::new();
        let layout = |size| Layout::from_size_align(size, 8).unwrap();
        // SAFETY: each call gets the live block, with the layout that it last had.
        unsafe {
            let block = counting.realloc(counting.alloc_zeroed(layout(100)), layout(100), 1000);
            let block = counting.realloc(block, layout(1000), 10);
            assert!(std::hint::black_box(counting.alloc(layout(1 << 62))).is_null());
            assert_eq!((counting.live_bytes(), counting.peak_bytes()), (10, 1000));
            counting.dealloc(block, layout(10));
        }
        counting.reset_peak();
        assert_eq!((counting.live_bytes(), counting.peak_bytes()), (0, 0));
    }
}
