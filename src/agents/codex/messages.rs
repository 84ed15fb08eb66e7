//! The messages of a Codex rollout. After a fork or a rewind, its first record says where in another file it goes on from.

use std::io;
use std::path::{Path, PathBuf};

use memchr::memmem::find;
use serde_json::Value;

use super::{FACTS, rollouts};
use crate::agents::transcript::{Backwards, Message, Role, all_text, lines_backwards, signed};

const MARKS: [&str; 4] = ["\"item_completed\"", "\"task_complete\"", "\"turn_aborted\"", "\"history_base\""];

pub fn backwards(path: &Path) -> io::Result<Backwards> {
    if path.extension().is_some_and(|kind| kind == "zst") {
        return Err(io::Error::other("Codex has compressed it; resume the conversation once, which unpacks it"));
    }
    let mut lines = lines_backwards(path, u64::MAX)?;
    let newest = path.to_owned();
    let mut files = vec![path.to_owned()];
    Ok(Box::new(std::iter::from_fn(move || {
        loop {
            let (at, line) = lines.find(|(_, line)| MARKS.iter().any(|mark| find(line, mark.as_bytes()).is_some()))?;
            let record = serde_json::from_slice::<Value>(&line).unwrap_or_default();
            let id = (files.len() as u64) << 48 | at;
            let base = &record["payload"]["history_base"];
            if let Some(thread) = base["thread_id"].as_str()
                && let Some(end) = base["end_byte_offset"].as_u64()
            {
                let missing = Message::new(id, Role::Notice, "The file with the earlier turns is missing.");
                let Some(path) = file_of(thread, &newest).filter(|path| !files.contains(path)) else {
                    return Some(missing);
                };
                files.push(path.clone());
                match lines_backwards(&path, end) {
                    Ok(earlier) => lines = earlier,
                    Err(_) => return Some(missing),
                }
            } else if let Some(message) = message(id, &record["payload"]) {
                return Some(message);
            }
        }
    })))
}

fn file_of(thread: &str, sibling: &Path) -> Option<PathBuf> {
    let store = sibling.ancestors().find(|folder| FACTS.store.iter().any(|name| folder.ends_with(name)))?;
    let all = rollouts::find(FACTS.store[..2].iter().map(|name| store.with_file_name(name)), None).ok()?;
    all.into_iter().map(|(_, path)| path).find(|path| path.to_string_lossy().ends_with(&format!("{thread}.jsonl")))
}

fn message(id: u64, event: &Value) -> Option<Message> {
    let item = &event["item"];
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    Some(match item["type"].as_str().or(event["type"].as_str())? {
        "UserMessage" => Message::new(id, Role::User, all_text(&item["content"])),
        "AgentMessage" => Message::new(id, Role::Agent, all_text(&item["content"])),
        "CommandExecution" => {
            let command = item["command"].as_array().and_then(|words| words.last()).unwrap_or(&item["command"]);
            Message::tool(id, format!("Run {}", text(command)), text(&item["aggregated_output"]))
        }
        "FileChange" => {
            let changes = item["changes"].as_object()?;
            let diff = |change: &Value| {
                let sign = if change["type"] == "delete" { '-' } else { '+' };
                text(&change["unified_diff"]) + &signed(sign, &text(&change["content"]))
            };
            let paths: Vec<&str> = changes.keys().map(String::as_str).collect();
            Message::tool(id, format!("Edit {}", paths.join(", ")), changes.values().map(diff).collect())
        }
        "McpToolCall" => {
            let title = format!("{}.{} {}", text(&item["server"]), text(&item["tool"]), item["arguments"]);
            Message::tool(id, title, all_text(&item["result"]["content"]))
        }
        "ContextCompaction" => Message::new(id, Role::Notice, "The conversation was compacted."),
        "turn_aborted" => Message::new(id, Role::Notice, "The turn was interrupted."),
        "task_complete" => Message::new(id, Role::Notice, event["error"]["message"].as_str()?),
        _ => return None,
    })
}
