//! How Codex tells how much of an account's limits is used.

use serde::Deserialize;

use crate::agents::{ResetTime, nullable};
use crate::protocol::message::UsageWindow;

/// The app-server's answer to `account/rateLimits/read`, and its notice of a change.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RateLimitsTold {
    pub rate_limits: RateLimits,
}

/// The usage windows of a plan, which may lack either.
#[derive(Deserialize)]
pub struct RateLimits {
    primary: Option<RateLimitWindow>,
    secondary: Option<RateLimitWindow>,
}

/// The names are a rollout's, and the aliases the app-server's.
#[derive(Deserialize)]
struct RateLimitWindow {
    #[serde(alias = "usedPercent", deserialize_with = "nullable")]
    used_percent: Option<f64>,
    #[serde(alias = "windowDurationMins")]
    window_minutes: Option<u64>,
    #[serde(alias = "resetsAt")]
    resets_at: Option<ResetTime>,
}

impl RateLimits {
    /// The windows whose figures make sense.
    pub fn checked(self) -> Vec<UsageWindow> {
        let checked = |window: RateLimitWindow| {
            let resets_at = window.resets_at.and_then(ResetTime::timestamp);
            UsageWindow::checked(window.used_percent, window.window_minutes, resets_at)
        };
        [self.primary, self.secondary].into_iter().flatten().filter_map(checked).collect()
    }
}
