//! What Claude Code gives its hooks and its status line.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::PathBuf;

use serde::Deserialize;
use serde_json::{Value, json};

use super::usage::{PlanWindows, StatusLineWindow};
use crate::agents::{HookPayload, gist};
use crate::protocol::RunId;
use crate::protocol::message::{HookEvent, ModelChoice, Report};

/// The events that we ask to be told of.
const HOOKS: [&str; 7] =
    ["SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "PostToolBatch", "Stop", "StopFailure"];
/// A question waits for the user. This is the most days whose milliseconds fit a timer of JavaScript's.
const REQUEST_TIMEOUT_SECONDS: u32 = 24 * 24 * 3600;

/// Each event, with the entry of the settings that runs a shell command at it.
pub fn entries(command: &str) -> Vec<(&'static str, Value)> {
    let hook = json!({"type": "command", "command": command});
    let patient = json!({"type": "command", "command": command, "timeout": REQUEST_TIMEOUT_SECONDS});
    let mut entries = Vec::from(HOOKS.map(|event| (event, json!({"hooks": [hook]}))));
    entries.push(("PermissionRequest", json!({"hooks": [patient]})));
    entries
}

#[derive(Deserialize)]
struct StopFailure {
    error: String,
}

/// It is drawn late, so the conversation that it names may be one that has ended, and is not read.
#[derive(Deserialize)]
struct StatusLineInput {
    transcript_path: Option<PathBuf>,
    cwd: Option<PathBuf>,
    /// Absent until the first reply.
    rate_limits: Option<PlanWindows<StatusLineWindow>>,
    model: Option<ModelInUse>,
    /// Absent for a model that has no levels.
    effort: Option<EffortInUse>,
}

#[derive(Deserialize)]
struct ModelInUse {
    id: String,
}

#[derive(Deserialize)]
struct EffortInUse {
    level: String,
}

pub fn read(run: RunId, payload: &Value) -> serde_json::Result<Report> {
    if payload["hook_event_name"].is_null() {
        return read_status_line(run, payload);
    }
    let hook = HookPayload::deserialize(payload)?;
    let mut report = hook.report(run);
    report.permission_mode = payload["permission_mode"].as_str().map(String::from);
    if hook.hook_event_name == "StopFailure" {
        let failure = StopFailure::deserialize(payload)?;
        report.event = if failure.error == "rate_limit" { HookEvent::HitLimit } else { HookEvent::TurnFailed };
    }
    Ok(report)
}

fn read_status_line(run: RunId, payload: &Value) -> serde_json::Result<Report> {
    let input = StatusLineInput::deserialize(payload)?;
    // The same figures are sent again and again, and are a new reading only after a request.
    let seen = [&payload["cost"]["total_api_duration_ms"], &payload["rate_limits"]].map(Value::to_string);
    Ok(Report {
        transcript: input.transcript_path,
        cwd: input.cwd,
        title: payload["session_name"].as_str().and_then(gist::first_line),
        context_percent: payload["context_window"]["used_percentage"].as_f64().map(gist::percent),
        windows: input.rate_limits.map(PlanWindows::checked).unwrap_or_default(),
        in_use: input
            .model
            .map(|model| ModelChoice { model: Some(model.id), effort: input.effort.map(|effort| effort.level) }),
        usage_stamp: Some(BuildHasherDefault::<DefaultHasher>::new().hash_one(seen)),
        ..Report::new(run, HookEvent::Usage)
    })
}
