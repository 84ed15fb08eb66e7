//! What Codex gives its hooks.

use serde::Deserialize;
use serde_json::Value;

use crate::agents::calls::ToolUse;
use crate::agents::chat_protocol::{Choice, QuestionAsked};
use crate::agents::{HookPayload, nullable};
use crate::protocol::RunId;
use crate::protocol::message::{HookEvent, Report};
use crate::protocol::question::Question;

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

/// What a hook's payload asks of the user. A choice has no request for permission, so its call is taken for one.
pub fn read_request(payload: &Value) -> serde_json::Result<Option<Vec<Question>>> {
    match payload["hook_event_name"].as_str() {
        Some("PermissionRequest") => Ok(Some(vec![permission(&ToolUse::deserialize(payload)?)])),
        Some("PreToolUse") if payload["tool_name"] == "request_user_input" => {
            let asked = Vec::<QuestionAsked>::deserialize(&payload["tool_input"]["questions"])?;
            // Its dialog takes one option, whatever the model has asked for.
            let part = |asked| Question { multiple: false, ..Choice::from(asked).as_question() };
            Ok(Some(asked.into_iter().map(part).collect()))
        }
        _ => Ok(None),
    }
}

fn permission(call: &ToolUse) -> Question {
    let input = &call.tool_input;
    if let Some(patch) = call.patch() {
        return Question::permission(patch);
    }
    match input["command"].as_str() {
        Some(command) if call.tool_name == "Bash" => {
            let reason = input["description"].as_str().unwrap_or_default().into();
            Question { reason, ..Question::permission(command.into()) }
        }
        _ => Question::permission(format!("{}\n{input:#}", call.tool_name)),
    }
}
