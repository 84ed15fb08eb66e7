//! How long to wait before starting a server that keeps crashing.

use std::time::{Duration, Instant};

/// A server that lasted this long was not crashing at its start.
const HEALTHY_AFTER: Duration = Duration::from_secs(10);
const FREE_RESTARTS: u32 = 5;
const FIRST_DELAY: Duration = Duration::from_millis(250);
const MAX_DELAY: Duration = Duration::from_secs(30);

pub fn was_healthy(started: Instant, now: Instant) -> bool {
    now - started >= HEALTHY_AFTER
}

/// Counts the crashes in a row that came soon after a start.
#[derive(Default)]
pub struct Backoff {
    quick_crashes: u32,
}

impl Backoff {
    pub fn is_in_crash_loop(&self) -> bool {
        self.quick_crashes >= FREE_RESTARTS
    }

    /// How long to wait, now that the server begun at `started` has gone.
    pub fn delay_after_crash(&mut self, started: Instant, now: Instant) -> Duration {
        self.quick_crashes = if was_healthy(started, now) { 1 } else { self.quick_crashes.saturating_add(1) };
        match self.quick_crashes.checked_sub(FREE_RESTARTS + 1) {
            None => Duration::ZERO,
            Some(doublings) => (FIRST_DELAY * (1 << doublings.min(10))).min(MAX_DELAY),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn repeated_crashes_wait_longer_and_a_healthy_server_starts_the_count_again() {
        let mut backoff = Backoff::default();
        let start = Instant::now();
        let delays: Vec<u128> = (0..15).map(|_| backoff.delay_after_crash(start, start).as_millis()).collect();
        assert_eq!(delays, [0, 0, 0, 0, 0, 250, 500, 1000, 2000, 4000, 8000, 16000, 30000, 30000, 30000]);
        assert_eq!(backoff.delay_after_crash(start, start + HEALTHY_AFTER), Duration::ZERO);
    }
}
