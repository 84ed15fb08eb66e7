//! Timers. Each is set only while there is something to wait for, so an idle server has none.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

/// One part's timers, each named by a `T`.
pub struct Timers<T> {
    queue: BTreeSet<(Instant, T)>,
    times: BTreeMap<T, Instant>,
}

impl<T> Default for Timers<T> {
    fn default() -> Self {
        Self { queue: BTreeSet::new(), times: BTreeMap::new() }
    }
}

impl<T: Copy + Ord> Timers<T> {
    pub fn set(&mut self, timer: T, after: Duration) {
        match Instant::now().checked_add(after) {
            Some(at) => self.set_at(timer, at),
            None => self.cancel(timer),
        }
    }

    pub fn set_at(&mut self, timer: T, at: Instant) {
        self.cancel(timer);
        self.times.insert(timer, at);
        self.queue.insert((at, timer));
    }

    /// Leaves the timer as it is if it is due sooner anyway.
    pub fn set_within(&mut self, timer: T, after: Duration) {
        if self.times.get(&timer).is_none_or(|at| at.saturating_duration_since(Instant::now()) > after) {
            self.set(timer, after);
        }
    }

    pub fn set_if_unset(&mut self, timer: T, after: Duration) {
        if !self.is_set(timer) {
            self.set(timer, after);
        }
    }

    pub fn cancel(&mut self, timer: T) {
        if let Some(at) = self.times.remove(&timer) {
            self.queue.remove(&(at, timer));
        }
    }

    pub fn is_set(&self, timer: T) -> bool {
        self.times.contains_key(&timer)
    }

    /// When the first is due.
    pub fn next(&self) -> Option<Instant> {
        self.queue.first().map(|&(at, _)| at)
    }

    pub fn take_due(&mut self, now: Instant) -> Option<T> {
        let &(_, timer) = self.queue.first().filter(|&&(at, _)| at <= now)?;
        self.cancel(timer);
        Some(timer)
    }
}
