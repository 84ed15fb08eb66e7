//! Readings of each account's limits, and what can still be concluded from them.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::AccountKey;
use crate::protocol::message::UsageWindow;
use crate::store::Document;

/// How long a reading is fresh. It is also the least time between two probes, since providers throttle them.
pub const FRESH_FOR: SignedDuration = SignedDuration::from_mins(20);
const COOLDOWN_WITHOUT_RESET: SignedDuration = SignedDuration::from_hours(1);
const MAX_PROBE_DOUBLINGS: u32 = 3;
/// A pace is measured over at least the first, and from at most the second ago.
const PACE_SPAN: [SignedDuration; 2] = [SignedDuration::from_mins(1), SignedDuration::from_mins(60)];

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Reading {
    pub windows: Vec<UsageWindow>,
    pub read_at: Timestamp,
}

impl Reading {
    /// A window whose reset has passed no longer counts.
    pub fn windows_at(&self, now: Timestamp) -> impl Iterator<Item = &UsageWindow> {
        self.windows.iter().filter(move |window| window.resets_at.is_none_or(|reset| reset > now))
    }

    pub fn tightest(&self, now: Timestamp) -> Option<f64> {
        self.windows_at(now).map(|window| window.used_percent).reduce(f64::max)
    }

    /// A reading from the future, after the clock was set back, is not fresh.
    pub fn is_fresh(&self, now: Timestamp) -> bool {
        now.duration_since(self.read_at).abs() <= FRESH_FOR
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct AccountUsage {
    pub reading: Option<Reading>,
    /// The reading from which the pace is measured.
    pub earlier: Option<Reading>,
    /// One of our agents has worked on the account since the reading.
    pub worked_since: bool,
    pub cooldown_until: Option<Timestamp>,
    pub probed_at: Option<Timestamp>,
    pub failed_probes: u32,
}

impl AccountUsage {
    /// Windows that had already reset say nothing, and a reading with no others is ignored.
    pub fn record(&mut self, windows: Vec<UsageWindow>, now: Timestamp) {
        let given = Reading { windows, read_at: now };
        let reading = Reading { windows: given.windows_at(now).copied().collect(), read_at: now };
        if reading.windows.is_empty() {
            return;
        }
        if self.earlier.as_ref().is_none_or(|earlier| now.duration_since(earlier.read_at) > PACE_SPAN[1]) {
            self.earlier = self.reading.take();
        }
        // The reset that a limit reported can arrive just after the limit itself.
        if self.is_cooling(now) {
            self.cooldown_until = full_until(&reading, 100.0, now).or(self.cooldown_until);
        }
        self.reading = Some(reading);
        self.worked_since = false;
        self.failed_probes = 0;
    }

    pub fn hit_limit(&mut self, now: Timestamp) {
        let reported = self.reading.as_ref().and_then(|reading| full_until(reading, 100.0, now));
        self.cooldown_until = reported.or(now.checked_add(COOLDOWN_WITHOUT_RESET).ok());
    }

    pub fn is_cooling(&self, now: Timestamp) -> bool {
        self.cooldown_until.is_some_and(|until| until > now)
    }

    pub fn wants_probe(&self, now: Timestamp) -> bool {
        let pause = FRESH_FOR * (1 << self.failed_probes.saturating_sub(1).min(MAX_PROBE_DOUBLINGS));
        !self.reading.as_ref().is_some_and(|reading| reading.is_fresh(now))
            && self.probed_at.is_none_or(|probed| now.duration_since(probed).abs() >= pause)
    }

    /// The reading, if decisions may rest on it: it is fresh, or no new one can be had and we have used nothing since.
    pub fn usable(&self, now: Timestamp) -> Option<&Reading> {
        self.reading.as_ref().filter(|reading| reading.is_fresh(now) || (!self.worked_since && !self.wants_probe(now)))
    }

    pub fn is_at(&self, line: f64, now: Timestamp) -> bool {
        self.is_cooling(now)
            || self.usable(now).and_then(|reading| reading.tightest(now)).is_some_and(|used| used >= line)
    }

    /// When the account will be under the line again, as far as that is known.
    pub fn frees_at(&self, line: f64, now: Timestamp) -> Option<Timestamp> {
        let by_reading = self.reading.as_ref().and_then(|reading| full_until(reading, line, now));
        by_reading.max(self.cooldown_until.filter(|&until| until > now))
    }

    /// When a window will be used up at the present pace, if that is before it resets.
    pub fn runs_out_at(&self, window: &UsageWindow) -> Option<Timestamp> {
        let earlier = self.earlier.as_ref()?;
        let latest = self.reading.as_ref()?;
        let before =
            earlier.windows_at(latest.read_at).find(|before| before.window_minutes == window.window_minutes)?;
        let span = latest.read_at.duration_since(earlier.read_at);
        let used = window.used_percent - before.used_percent;
        if span < PACE_SPAN[0] || used <= 0.0 || window.used_percent >= 100.0 {
            return None;
        }
        let left = SignedDuration::try_from_secs_f64(span.as_secs_f64() * (100.0 - window.used_percent) / used).ok()?;
        latest.read_at.checked_add(left).ok().filter(|&end| window.resets_at.is_none_or(|reset| end < reset))
    }
}

fn full_until(reading: &Reading, line: f64, now: Timestamp) -> Option<Timestamp> {
    reading.windows_at(now).filter(|window| window.used_percent >= line).filter_map(|window| window.resets_at).max()
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Usage {
    pub accounts: BTreeMap<AccountKey, AccountUsage>,
}

impl Document for Usage {
    const FILE: &str = "usage.json";
}

impl Usage {
    pub fn of(&self, key: &AccountKey) -> &AccountUsage {
        const NEVER_READ: &AccountUsage = &AccountUsage {
            reading: None,
            earlier: None,
            worked_since: false,
            cooldown_until: None,
            probed_at: None,
            failed_probes: 0,
        };
        self.accounts.get(key).unwrap_or(NEVER_READ)
    }
}
