//! The plugin that gives Copilot our hooks, and what it gives them.

use std::path::PathBuf;

use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::agents::boxed_dialog::edit_question;
use crate::agents::{HookPayload, plugins};
use crate::protocol::RunId;
use crate::protocol::message::{HookEvent, Report};
use crate::protocol::question::Question;

/// It holds this launch's hook, so that one plugin serves every pane.
pub const COMMAND_VARIABLE: &str = "ORCA_COPILOT_HOOK";
/// With a capital, an event's payload has the same fields as Claude Code's. That of a request has its own.
const EVENTS: [&str; 8] = [
    "SessionStart",
    "UserPromptSubmit",
    "PreToolUse",
    "PostToolUse",
    "PostToolUseFailure",
    "Stop",
    "ErrorOccurred",
    "permissionRequest",
];

/// The service's codes for a limit of the account. Another account would not help with a conversation's, or a model's.
const LIMIT_CODES: [&str; 6] = [
    "quota_exceeded",
    "free_quota_exceeded",
    "additional_spend_limit_reached",
    "overage_limit_reached",
    "user_global_rate_limited",
    "user_weekly_rate_limited",
];

/// Returns its folder.
pub fn install_plugin() -> anyhow::Result<PathBuf> {
    // A hook that fails would deny the call that it is about.
    let hook = json!([{"type": "command", "bash": format!("eval \"${COMMAND_VARIABLE}\" || true")}]);
    let hooks: Map<String, Value> = EVENTS.iter().map(|&event| (event.into(), hook.clone())).collect();
    plugins::install("copilot/hooks.json", &json!({"version": 1, "hooks": hooks}).to_string())?;
    let manifest = json!({"name": "orca-tui", "version": "1.0.0", "hooks": "hooks.json"});
    let mut folder = plugins::install("copilot/plugin.json", &manifest.to_string())?;
    folder.pop();
    Ok(folder)
}

pub fn read(run: RunId, payload: &Value) -> serde_json::Result<Report> {
    if is_request(payload) {
        return Ok(Report::new(run, HookEvent::Other));
    }
    let hook = HookPayload::deserialize(payload)?;
    let mut report = hook.report(run);
    if hook.hook_event_name == "ErrorOccurred" {
        let message = String::deserialize(&payload["error"]["message"])?;
        report.event = if is_about_limit(&message) { HookEvent::HitLimit } else { HookEvent::TurnFailed };
        // It may be the service's answer, as it came.
        let answer: Value = serde_json::from_str(&message).unwrap_or_default();
        report.text = Some(answer["message"].as_str().map_or(message, String::from));
    }
    Ok(report)
}

fn is_about_limit(message: &str) -> bool {
    message.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').any(|word| LIMIT_CODES.contains(&word))
}

fn is_request(payload: &Value) -> bool {
    payload["hookName"] == "permissionRequest"
}

/// Only a command and an edit can be told apart on the screen. Any other request is left to the pane.
pub fn read_request(payload: &Value) -> Option<Question> {
    if !is_request(payload) {
        return None;
    }
    let input = |field: &str| payload["toolInput"][field].as_str();
    match payload["toolName"].as_str()? {
        "bash" => Some(Question::permission(input("command")?.into())),
        "edit" => Some(edit_question(input("file_path")?, input("diff")?)),
        _ => None,
    }
}
