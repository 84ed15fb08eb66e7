//! What the events of a Codex rollout show.

use serde_json::Value;

use super::calls::command_line;
use crate::agents::transcript::{COMPACTED, Message, Role, all_text, signed};

pub fn message(id: u64, event: &Value) -> Option<Message> {
    let notice = |text: &str| Some(Message::new(id, Role::Notice, text));
    match event["type"].as_str()? {
        "item_completed" => item_message(id, &event["item"]),
        // The earliest releases told of the context that they added, too.
        "user_message" if event["kind"].as_str().is_some_and(|kind| kind != "plain") => None,
        "user_message" => Some(prompt(id, text(&event["message"]).into())),
        "agent_message" => Some(Message::new(id, Role::Agent, event["message"].as_str()?)),
        "context_compacted" => notice(COMPACTED),
        "entered_review_mode" => Some(review(id, event)),
        "turn_aborted" => notice("The turn was interrupted."),
        "task_complete" => notice(event["error"]["message"].as_str()?),
        "error" => notice(event["message"].as_str()?),
        _ => None,
    }
}

fn item_message(id: u64, item: &Value) -> Option<Message> {
    let (title, output) = match item["type"].as_str()? {
        "UserMessage" => return Some(prompt(id, all_text(&item["content"]))),
        "AgentMessage" => return Some(Message::new(id, Role::Agent, all_text(&item["content"]))),
        "Plan" => return Some(Message::new(id, Role::Agent, text(&item["text"]))),
        "ContextCompaction" => return Some(Message::new(id, Role::Notice, COMPACTED)),
        "EnteredReviewMode" => return Some(review(id, item)),
        "CommandExecution" => {
            (format!("Run {}", command_line(&item["command"])), text(&item["aggregated_output"]).into())
        }
        "FileChange" => {
            let changes = item["changes"].as_object()?;
            let paths: Vec<&str> = changes.keys().map(String::as_str).collect();
            let diffs: String = changes.values().map(diff).collect();
            (format!("Edit {}", paths.join(", ")), diffs + text(&item["stderr"]))
        }
        "McpToolCall" => (
            format!("{}.{} {}", text(&item["server"]), text(&item["tool"]), item["arguments"]),
            all_text(&item["result"]["content"]) + text(&item["error"]["message"]),
        ),
        // The call itself says more.
        "CollabAgentToolCall"
        | "DynamicToolCall"
        | "Extension"
        | "FunctionCallOutput"
        | "ImageGeneration"
        | "ImageView"
        | "SubAgentActivity"
        | "WebSearch" => return None,
        "ExitedReviewMode" | "HookPrompt" | "Reasoning" => return None,
        // One that a newer release has added.
        kind => return Some(Message::new(id, Role::Notice, format!("[{kind}]"))),
    };
    let title = if item["status"] == "declined" { format!("Denied: {title}") } else { title };
    Some(Message::tool(id, title, output))
}

fn prompt(id: u64, text: String) -> Message {
    Message::new(id, Role::User, if text.is_empty() { "[image]".into() } else { text })
}

fn review(id: u64, request: &Value) -> Message {
    Message::new(id, Role::Notice, format!("Review: {}", text(&request["user_facing_hint"])))
}

fn diff(change: &Value) -> String {
    let sign = if change["type"] == "delete" { '-' } else { '+' };
    text(&change["unified_diff"]).to_owned() + &signed(sign, text(&change["content"]))
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
