//! Parallel work whose results arrive in input order, so that they never depend on the threads.

use std::collections::BTreeMap;
use std::ops::Range;
use std::str::FromStr;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Condvar, Mutex, PoisonError, mpsc};

/// One of several parts of a job, written as `3/8` for the third of eight.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Shard {
    number: u16,
    count: u16,
}

impl Shard {
    /// The job in one part.
    pub const WHOLE: Self = Self { number: 1, count: 1 };

    /// Every shard of `count`, in order.
    pub fn list_all(count: u16) -> impl Iterator<Item = Self> {
        (1..=count).map(move |number| Self { number, count })
    }

    /// The number of this shard, from 1.
    pub fn get_number(self) -> u16 {
        self.number
    }

    /// The number of shards.
    pub fn get_count(self) -> u16 {
        self.count
    }

    /// Returns this shard's range of `item_count` items. It may be empty.
    pub fn get_range(self, item_count: usize) -> Range<usize> {
        let get_boundary =
            |number: u16| (item_count as u64 * u64::from(number) / u64::from(self.count)) as usize;
        get_boundary(self.number - 1)..get_boundary(self.number)
    }
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.split_once('/').map(|(number, count)| (number.parse(), count.parse())) {
            Some((Ok(number @ 1..), Ok(count))) if number <= count => Ok(Self { number, count }),
            _ => Err("expected J/N with J from 1 to N, such as 3/8"),
        }
    }
}

/// Runs `work` on `0..count` over rayon's number of threads, and passes each result to `consume`
/// in order on the calling thread. Stops at the first error.
///
/// Each thread runs at most `max_lead` items ahead of `consume`, which bounds memory.
pub(crate) fn for_each_in_order<T: Send, E>(
    count: usize,
    max_lead: usize,
    work: impl Fn(usize) -> T + Sync,
    mut consume: impl FnMut(usize, T) -> Result<(), E>,
) -> Result<(), E> {
    let thread_count = if count > 1 { rayon::current_num_threads().min(count) } else { 1 };
    if thread_count == 1 {
        return (0..count).try_for_each(|index| consume(index, work(index)));
    }
    let next_index = AtomicUsize::new(0);
    let limiter = IndexLimiter {
        limit: Mutex::new(Some(thread_count * max_lead)),
        limit_changed: Condvar::new(),
    };
    std::thread::scope(|scope| {
        let (sender, results) = mpsc::channel();
        for sender in vec![sender; thread_count] {
            let (next_index, limiter, work) = (&next_index, &limiter, &work);
            scope.spawn(move || {
                let closer = CloseOnDrop(limiter);
                loop {
                    let index = next_index.fetch_add(1, Ordering::Relaxed);
                    let is_admitted = index < count && limiter.wait_for_admission(index);
                    if !is_admitted || sender.send((index, work(index))).is_err() {
                        break;
                    }
                }
                // Only a panic closes the limiter from here; the others have work to finish.
                std::mem::forget(closer);
            });
        }
        let _closer = CloseOnDrop(&limiter);
        let mut pending_results = BTreeMap::new();
        let mut expected_index = 0;
        for (index, result) in results {
            pending_results.insert(index, result);
            while let Some(result) = pending_results.remove(&expected_index) {
                consume(expected_index, result)?;
                expected_index += 1;
                limiter.update_limit(|limit| limit.map(|limit| limit + 1));
            }
        }
        Ok(())
    })
}

/// Admits items below a moving limit, and none once it is `None`.
struct IndexLimiter {
    limit: Mutex<Option<usize>>,
    limit_changed: Condvar,
}

impl IndexLimiter {
    fn wait_for_admission(&self, index: usize) -> bool {
        let limit = self.limit.lock().unwrap_or_else(PoisonError::into_inner);
        let guard =
            self.limit_changed.wait_while(limit, |limit| limit.is_some_and(|end| index >= end));
        guard.is_ok_and(|limit| limit.is_some())
    }

    fn update_limit(&self, update: impl FnOnce(Option<usize>) -> Option<usize>) {
        let mut limit = self.limit.lock().unwrap_or_else(PoisonError::into_inner);
        *limit = update(*limit);
        self.limit_changed.notify_all();
    }
}

struct CloseOnDrop<'a>(&'a IndexLimiter);

impl Drop for CloseOnDrop<'_> {
    fn drop(&mut self) {
        self.0.update_limit(|_| None);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keeps_order_and_stops_at_an_error() {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(4).build().unwrap();
        let mut results = Vec::new();
        let result = pool.install(|| {
            let consume = |index, square| {
                results.push(square);
                if index == 500 { Err("stop") } else { Ok(()) }
            };
            for_each_in_order(1000, 2, |index| index * index, consume)
        });
        assert_eq!(result, Err("stop"));
        assert_eq!(results, (0..=500).map(|index| index * index).collect::<Vec<_>>());
    }
}
