//! How times, folders, counts and usage are put, on the screen and in what commands print.

use std::path::Path;

use jiff::Timestamp;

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
    match lasted(then, now).as_str() {
        "<1m" => "just now".into(),
        lasted => format!("{lasted} ago"),
    }
}

/// As in `5m`.
pub fn lasted(since: Timestamp, now: Timestamp) -> String {
    match now.duration_since(since).as_mins() {
        ..1 => "<1m".into(),
        minutes @ ..60 => format!("{minutes}m"),
        minutes @ ..2880 => format!("{}h", minutes / 60),
        minutes => format!("{}d", minutes / 1440),
    }
}

/// As in `in 2h 10m`. The host's clock may be in another zone than the user, so no time of day is given.
pub fn within(time: Timestamp, now: Timestamp) -> String {
    match (time.duration_since(now).as_secs().max(1) + 59) / 60 {
        minutes @ ..60 => format!("in {minutes}m"),
        minutes @ ..1440 => format!("in {}h {}m", minutes / 60, minutes % 60),
        minutes => format!("in {}d {}h", minutes / 1440, minutes % 1440 / 60),
    }
}

/// As in `3 wait`.
pub fn waiting(number: usize) -> String {
    format!("{number} {}", if number == 1 { "waits" } else { "wait" })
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

/// As in `5h 42%  week 17%`, with whether it is at the line. `None` if nothing is known.
pub fn usage_in_brief(usage: &AccountUsage, line: u32, now: Timestamp) -> Option<(String, bool)> {
    if let Some(free) = usage.frees_at(100.0, now) {
        return Some((format!("limit; free {}", within(free, now)), true));
    }
    let reading = usage.reading.as_ref()?;
    let describe = |window: &UsageWindow| {
        let mark = if window.used_percent >= line.into() { "!" } else { "" };
        format!("{} {:.0}%{mark}", window_name(window), window.used_percent)
    };
    let mut parts: Vec<String> = reading.windows_at(now).map(describe).collect();
    if !reading.is_fresh(now) {
        parts.push("stale".into());
    }
    Some((parts.join("  "), usage.is_at(line.into(), now)))
}

/// A line for each window, each with whether it is at the line, and then the reading's age.
pub fn usage(usage: &AccountUsage, line: u32, now: Timestamp) -> Vec<(String, bool)> {
    let failed = if usage.failed_probes > 0 { "; the last try to read it failed" } else { "" };
    let cooling = usage
        .cooldown_until
        .filter(|&until| until > now)
        .map(|until| (format!("at its limit, and free {}", within(until, now)), true));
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
            text += &format!(" resets {}", within(reset, now));
        }
        if let Some(end) = usage.runs_out_at(window)
            && end > now
        {
            text += &format!(", runs out {} at this pace", within(end, now));
        }
        (text, at_line)
    };
    let stale = if reading.is_fresh(now) { "" } else { " (stale)" };
    let reset_since = if reading.tightest(now).is_none() { "; every window has reset since" } else { "" };
    let read = (format!("read {}{stale}{reset_since}{failed}", age(reading.read_at, now)), false);
    reading.windows_at(now).map(describe).chain(cooling).chain([read]).collect()
}
