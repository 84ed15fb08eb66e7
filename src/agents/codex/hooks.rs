//! What Codex gives its hooks.

use serde::Deserialize;
use serde_json::Value;

use crate::agents::{HookPayload, nullable};
use crate::protocol::RunId;
use crate::protocol::message::{HookEvent, Report};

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
    // The thread that keeps Codex's memories runs the hooks too. It alone says that it has no transcript.
    if payload.get("transcript_path").is_some_and(Value::is_null) {
        return Ok(Report::new(run, HookEvent::Other));
    }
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
