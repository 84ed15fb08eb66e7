//! The three shapes in which Claude Code tells how much of an account's limits is used.

use serde::Deserialize;

use crate::agents::{ResetTime, nullable};
use crate::protocol::message::UsageWindow;

const FIVE_HOURS_IN_MINUTES: u64 = 5 * 60;
const SEVEN_DAYS_IN_MINUTES: u64 = 7 * 24 * 60;

/// The usage windows of a plan, which may lack either.
#[derive(Deserialize)]
pub struct PlanWindows<W> {
    five_hour: Option<W>,
    seven_day: Option<W>,
}

/// One of the ways in which a window is written.
pub trait WindowShape {
    /// `None` if it holds no figure that makes sense.
    fn checked(self, minutes: u64) -> Option<UsageWindow>;
}

impl<W: WindowShape> PlanWindows<W> {
    /// Those whose figures make sense.
    pub fn checked(self) -> Vec<UsageWindow> {
        let windows = [(self.five_hour, FIVE_HOURS_IN_MINUTES), (self.seven_day, SEVEN_DAYS_IN_MINUTES)];
        windows.into_iter().filter_map(|(window, minutes)| window?.checked(minutes)).collect()
    }
}

/// In the status line's input.
#[derive(Deserialize)]
pub struct StatusLineWindow {
    #[serde(deserialize_with = "nullable")]
    used_percentage: Option<f64>,
    resets_at: Option<ResetTime>,
}

impl WindowShape for StatusLineWindow {
    fn checked(self, minutes: u64) -> Option<UsageWindow> {
        UsageWindow::checked(self.used_percentage, Some(minutes), self.resets_at.and_then(ResetTime::timestamp))
    }
}

/// In the answer to `get_usage`.
#[derive(Deserialize)]
pub struct AnsweredWindow {
    /// A percentage.
    #[serde(deserialize_with = "nullable")]
    utilization: Option<f64>,
    resets_at: Option<ResetTime>,
}

impl WindowShape for AnsweredWindow {
    fn checked(self, minutes: u64) -> Option<UsageWindow> {
        UsageWindow::checked(self.utilization, Some(minutes), self.resets_at.and_then(ResetTime::timestamp))
    }
}

/// In a chat's `rate_limit_event`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct EventWindow {
    /// A fraction, which can be over one.
    #[serde(deserialize_with = "nullable")]
    utilization: Option<f64>,
    resets_at: Option<ResetTime>,
}

impl WindowShape for EventWindow {
    fn checked(self, minutes: u64) -> Option<UsageWindow> {
        let percent = self.utilization.map(|used| ((used * 1000.0).round() / 10.0).min(100.0));
        UsageWindow::checked(percent, Some(minutes), self.resets_at.and_then(ResetTime::timestamp))
    }
}
