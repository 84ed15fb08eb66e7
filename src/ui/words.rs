//! How times, folders, counts and usage are put, on the screen and in what commands print.

use std::path::Path;

use jiff::Timestamp;
use jiff::tz::TimeZone;

use crate::accounts::Login;
use crate::accounts::usage::AccountUsage;
use crate::protocol::message::UsageWindow;

const BAR_CELLS: usize = 10;

/// As in `1 pane` and `2 panes`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// As in `3 agents (1 kept)`.
pub fn agents(all: usize, kept: usize) -> String {
    format!("{} ({kept} kept)", count(all, "agent"))
}

/// As in `5m ago`.
pub fn age(then: Timestamp, now: Timestamp) -> String {
    match now.duration_since(then).as_mins() {
        ..1 => "just now".into(),
        minutes @ ..60 => format!("{minutes}m ago"),
        minutes @ ..2880 => format!("{}h ago", minutes / 60),
        minutes => format!("{}d ago", minutes / 1440),
    }
}

/// A local time, with the day if it is not today.
pub fn clock(time: Timestamp, now: Timestamp, zone: &TimeZone) -> String {
    let time = zone.to_datetime(time);
    let today = zone.to_datetime(now).date();
    time.strftime(if time.date() == today { "%H:%M" } else { "%a %-d %b %H:%M" }).to_string()
}

/// A path, with `~` for the home folder.
pub fn folder(path: &Path, home: &Path) -> String {
    match path.strip_prefix(home) {
        Ok(rest) if home.parent().is_some() => Path::new("~").join(rest).components().as_path().display().to_string(),
        _ => path.display().to_string(),
    }
}

/// Who is signed in, or why that is not known.
pub fn login(login: Option<&Login>) -> String {
    match login {
        None => "sign-in not checked".into(),
        Some(Login { signed_in: false, .. }) => "signed out".into(),
        Some(Login { api_key: true, .. }) => "API key".into(),
        Some(Login { email, plan, .. }) => {
            let who = email.as_deref().unwrap_or("signed in");
            plan.as_ref().map_or(who.into(), |plan| format!("{who} ({plan})"))
        }
    }
}

/// A window is called by its length.
fn window_name(window: &UsageWindow) -> String {
    match window.window_minutes {
        None => "limit".into(),
        Some(10_080) => "week".into(),
        Some(minutes) if minutes % 1440 == 0 => format!("{}d", minutes / 1440),
        Some(minutes) if minutes % 60 == 0 => format!("{}h", minutes / 60),
        Some(minutes) => format!("{minutes}m"),
    }
}

/// A line for each window, each with whether it is at the line, and then the reading's age.
pub fn usage(usage: &AccountUsage, line: u32, now: Timestamp, zone: &TimeZone) -> Vec<(String, bool)> {
    let failed = if usage.failed_probes > 0 { "; the last try to read it failed" } else { "" };
    let cooling = usage
        .cooldown_until
        .filter(|&until| until > now)
        .map(|until| (format!("at its limit until {}", clock(until, now, zone)), true));
    let Some(reading) = &usage.reading else {
        return cooling.into_iter().chain([(format!("usage unknown{failed}"), false)]).collect();
    };
    let describe = |window: &UsageWindow| {
        let filled = ((window.used_percent / 100.0 * BAR_CELLS as f64).round() as usize).min(BAR_CELLS);
        let at_line = window.used_percent >= line.into();
        let bar = "█".repeat(filled) + &"░".repeat(BAR_CELLS - filled);
        let mark = if at_line { '!' } else { ' ' };
        let mut text = format!("{:<5}{bar} {:>3.0}%{mark}", window_name(window), window.used_percent);
        if let Some(reset) = window.resets_at {
            text += &format!(" resets {}", clock(reset, now, zone));
        }
        if let Some(end) = usage.runs_out_at(window)
            && end > now
        {
            text += &format!(", runs out {} at this pace", clock(end, now, zone));
        }
        (text, at_line)
    };
    let stale = if reading.is_fresh(now) { "" } else { " (stale)" };
    let reset_since = if reading.tightest(now).is_none() { "; every window has reset since" } else { "" };
    let read = (format!("read {}{stale}{reset_since}{failed}", age(reading.read_at, now)), false);
    reading.windows_at(now).map(describe).chain(cooling).chain([read]).collect()
}
