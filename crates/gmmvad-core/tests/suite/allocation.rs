//! A warm stream does not allocate.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use gmmvad_core::decide::Listener;
use gmmvad_core::{Detector, Event};

use crate::signals::generate_varied_signal;
use crate::stream_output::load_model;

thread_local! {
    static ALLOCATION_COUNT: Cell<usize> = const { Cell::new(0) };
}

struct CountingAllocator;

// SAFETY: every request is forwarded to the system's allocator.
unsafe impl GlobalAlloc for CountingAllocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATION_COUNT.set(ALLOCATION_COUNT.get() + 1);
        // SAFETY: the caller's guarantees are those that `System` requires.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: `System` allocated `pointer` with `layout`.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: CountingAllocator = CountingAllocator;

struct EventCounter(usize);

impl Listener for EventCounter {
    fn event(&mut self, _: Event) {
        self.0 += 1;
    }
}

#[test]
fn warm_stream_allocates_only_the_labels_of_events() {
    for (name, rate) in [("default", 16_000), ("live", 48_000)] {
        let samples = generate_varied_signal(3, rate, 4.0, true);
        let mut detector = Detector::new(&load_model(name), rate).unwrap();
        let mut count_other_allocations = || {
            let (initial_count, mut events) = (ALLOCATION_COUNT.get(), EventCounter(0));
            for chunk in samples.chunks(rate as usize / 100) {
                detector.push_to(chunk, &mut events).unwrap();
            }
            ALLOCATION_COUNT.get() - initial_count - events.0
        };
        let counts = [(); 5].map(|()| count_other_allocations());
        assert!(counts[0] > 0 && counts[3..] == [0, 0], "{name}: {counts:?}");
    }
}
