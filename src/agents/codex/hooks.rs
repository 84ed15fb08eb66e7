//! Declares our hooks on Codex's command line, trusts exactly those, and reads what they are given.

use serde::Deserialize;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::agents::{HookPayload, nullable};
use crate::protocol::RunId;
use crate::protocol::message::{HookEvent, Report};

const EVENTS: [(&str, &str); 4] = [
    ("SessionStart", "session_start"),
    ("UserPromptSubmit", "user_prompt_submit"),
    ("PostModelRequest", "post_model_request"),
    ("Stop", "stop"),
];
const DEFAULT_TIMEOUT_SECONDS: u32 = 600;

#[derive(Deserialize)]
struct PostModelRequest {
    /// A sub-agent's differs from the session's id.
    thread_id: String,
    status: String,
    #[serde(deserialize_with = "nullable")]
    error: Option<String>,
}

pub fn read(run: RunId, payload: &Value) -> serde_json::Result<Report> {
    let hook = HookPayload::deserialize(payload)?;
    let mut report = hook.report(run);
    if hook.hook_event_name == "PostModelRequest" {
        let request = PostModelRequest::deserialize(payload)?;
        if request.status == "failed" && request.thread_id == hook.session_id {
            let at_limit = request.error.as_ref().is_some_and(|text| text.contains("usage limit"));
            report.event = if at_limit { HookEvent::HitLimit } else { HookEvent::TurnFailed };
            report.text = request.error;
        }
    }
    Ok(report)
}

/// The arguments that have Codex run a shell command at each event.
pub fn flags(command: &str) -> Vec<String> {
    let quoted = toml::Value::from(command);
    let declared =
        EVENTS.map(|(event, _)| format!("hooks.{event}=[{{hooks=[{{type=\"command\",command={quoted}}}]}}]"));
    let trusted = EVENTS.map(|(_, event)| {
        format!("\"/<session-flags>/config.toml:{event}:0:0\"={{trusted_hash=\"{}\"}}", hash(event, command))
    });
    let settings = declared.into_iter().chain([format!("hooks.state={{{}}}", trusted.join(","))]);
    settings.flat_map(|setting| ["-c".into(), setting]).collect()
}

/// Codex hashes this exact text, with its keys in this order.
fn hash(event: &str, command: &str) -> String {
    let hook = json!({"async": false, "command": command, "timeout": DEFAULT_TIMEOUT_SECONDS, "type": "command"});
    let digest = Sha256::digest(json!({"event_name": event, "hooks": [hook]}).to_string());
    let hex: String = digest.iter().map(|byte| format!("{byte:02x}")).collect();
    format!("sha256:{hex}")
}
