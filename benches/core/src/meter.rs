//! Measuring CPU time and allocations.

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use cpu_time::ThreadTime;

const ROUNDS: usize = 21;
const SECONDS_A_ROUND: f64 = 0.004;

/// The least CPU seconds that each contestant took, over rounds in which they take turns.
pub fn race<const N: usize>(mut contestants: [&mut dyn FnMut(); N]) -> [f64; N] {
    let time = |work: &mut dyn FnMut(), times: u32| {
        let start = ThreadTime::now();
        (0..times).for_each(|_| work());
        start.elapsed().as_secs_f64() / f64::from(times)
    };
    let times =
        contestants.each_mut().map(|work| (SECONDS_A_ROUND / time(work, 1)).clamp(1.0, 1e4) as u32);
    let mut best = [f64::MAX; N];
    for _ in 0..ROUNDS {
        for ((work, times), best) in contestants.iter_mut().zip(times).zip(&mut best) {
            *best = best.min(time(work, times));
        }
    }
    best
}

static CALLS: AtomicUsize = AtomicUsize::new(0);
static HELD: AtomicUsize = AtomicUsize::new(0);
static PEAK: AtomicUsize = AtomicUsize::new(0);

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

// One thread runs, so plain loads and stores count right and cost the contestants next to nothing.
fn count(freed: usize, taken: usize) {
    let held = HELD.load(Relaxed) + taken - freed;
    HELD.store(held, Relaxed);
    PEAK.store(PEAK.load(Relaxed).max(held), Relaxed);
    CALLS.store(CALLS.load(Relaxed) + usize::from(taken > 0), Relaxed);
}

// SAFETY: every call is passed on to the system's allocator unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        count(0, layout.size());
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        count(layout.size(), 0);
        unsafe { System.dealloc(pointer, layout) }
    }

    unsafe fn realloc(&self, pointer: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        count(layout.size(), size);
        unsafe { System.realloc(pointer, layout, size) }
    }
}

/// What `work` returns, how often it allocated, and the most bytes that it held.
pub fn allocations<T>(work: impl FnOnce() -> T) -> (T, usize, usize) {
    let (calls, held) = (CALLS.load(Relaxed), HELD.load(Relaxed));
    PEAK.store(held, Relaxed);
    let output = work();
    (output, CALLS.load(Relaxed) - calls, PEAK.load(Relaxed) - held)
}
