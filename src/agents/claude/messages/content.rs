//! What one record of a Claude Code transcript shows.

use std::collections::HashMap;

use serde_json::Value;

use crate::agents::calls::subject_of;
use crate::agents::transcript::{COMPACTED, Message, Role, all_text, between, signed};

/// What the CLI adds to a user's message for the model alone.
const HIDDEN_TAGS: [&str; 5] =
    ["system-reminder", "local-command-caveat", "ide_opened_file", "ide_selection", "user-prompt-submit-hook"];
const OUTPUT_TAGS: [&str; 4] = ["local-command-stdout", "local-command-stderr", "bash-stdout", "bash-stderr"];

/// The results whose calls have not been read yet, by the call's id.
pub type Results = HashMap<String, String>;

/// Whether it is a record that only the model sees.
pub fn is_hidden(record: &Value) -> bool {
    record["isMeta"] == true || record["isCompactSummary"] == true
}

pub fn messages(at: u64, record: &Value, results: &mut Results) -> Vec<Message> {
    for block in blocks_of(&record["message"]["content"]) {
        if let Some(call) = block["tool_use_id"].as_str() {
            results.insert(call.into(), all_text(&block["content"]));
        }
    }
    let Some((role, content)) = speech_in(record) else {
        if record["subtype"] == "compact_boundary" {
            return vec![Message::new(at, Role::Notice, COMPACTED)];
        }
        return Vec::new();
    };
    blocks_of(content).iter().zip(at..).filter_map(|(block, id)| message(id, role, block, results)).collect()
}

/// What the user typed in a record, if that can name the conversation.
pub fn title_in(record: &Value) -> Option<String> {
    // The CLI's own commands, such as the `/clear` that began it, have this tag first.
    if all_text(&record["message"]["content"]).starts_with("<command-name>") {
        return None;
    }
    let shown = messages(0, record, &mut Results::new());
    let prompts = shown.into_iter().filter(|message| message.role == Role::User).map(|message| message.text);
    prompts.min_by_key(|text| text == "[image]")
}

/// Who speaks in a record, and the content.
fn speech_in(record: &Value) -> Option<(Role, &Value)> {
    let attachment = &record["attachment"];
    if is_hidden(record) || is_hidden(attachment) {
        return None;
    }
    let sender = |of: &Value| {
        let is_from_other = of["origin"]["kind"].as_str().is_some_and(|kind| kind != "human");
        if is_from_other || of["rowSource"] == "harness" { Role::Notice } else { Role::User }
    };
    let content = &record["message"]["content"];
    match record["type"].as_str()? {
        "assistant" if record["isApiErrorMessage"] == true => Some((Role::Notice, content)),
        "assistant" => Some((Role::Agent, content)),
        "user" => Some((sender(record), content)),
        "attachment" if attachment["type"] == "queued_command" => Some((sender(attachment), &attachment["prompt"])),
        "system" if record["subtype"] == "local_command" => Some((Role::User, &record["content"])),
        "system" if record["level"] == "warning" || record["level"] == "error" => {
            Some((Role::Notice, record.get("content")?))
        }
        _ => None,
    }
}

fn blocks_of(content: &Value) -> &[Value] {
    match content {
        Value::Array(blocks) => blocks,
        single => std::slice::from_ref(single),
    }
}

fn message(id: u64, role: Role, block: &Value, results: &mut Results) -> Option<Message> {
    if let Some(text) = block.as_str().or(block["text"].as_str()) {
        let (role, text) = if role == Role::Agent { (role, text.into()) } else { unwrapped(role, text) };
        return if text.trim().is_empty() { None } else { Some(Message::new(id, role, text)) };
    }
    match block["type"].as_str()? {
        kind if kind.ends_with("tool_use") => {
            let result = results.remove(block["id"].as_str().unwrap_or_default());
            Some(tool_call(id, block, &result.unwrap_or_default()))
        }
        kind if kind.ends_with("tool_result") || kind.ends_with("thinking") => None,
        // An image, a document, or what a newer release has added.
        kind => Some(Message::new(id, role, format!("[{kind}]"))),
    }
}

/// Commands, their output and notices are stored in tags. This gives them as the CLI shows them.
fn unwrapped(role: Role, mut text: &str) -> (Role, String) {
    while let Some(tag) = HIDDEN_TAGS.iter().find(|tag| text.starts_with(&format!("<{tag}>")))
        && let Some((_, rest)) = text.split_once(&format!("</{tag}>"))
    {
        text = rest.trim_start();
    }
    let first_tag = text.strip_prefix('<').and_then(|rest| rest.split_once('>')).map_or("", |(tag, _)| tag);
    let inside = |tag: &str| between(text, &format!("<{tag}>"), &format!("</{tag}>"));
    match first_tag {
        "command-name" | "command-message" if let Some(name) = inside("command-name") => {
            let line = format!("/{} {}", name.trim_start_matches('/'), inside("command-args").unwrap_or_default());
            (role, line.trim_end().into())
        }
        "bash-input" if let Some(command) = inside(first_tag) => (role, format!("!{command}")),
        "task-notification" => (Role::Notice, inside("summary").unwrap_or("A background task has ended.").into()),
        _ if OUTPUT_TAGS.contains(&first_tag) => {
            let outputs: Vec<&str> = OUTPUT_TAGS.into_iter().filter_map(inside).collect();
            (Role::Notice, without_escapes(outputs.join("\n").trim()))
        }
        _ if text.starts_with("[Request interrupted by user") => (Role::Notice, text.into()),
        _ => (role, text.into()),
    }
}

fn without_escapes(text: &str) -> String {
    let mut pieces = text.split("\x1b[");
    let mut plain = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let after_numbers = piece.trim_start_matches(|c: char| c.is_ascii_digit() || c == ';' || c == '?');
        plain.push_str(after_numbers.strip_prefix(|c: char| c.is_ascii_alphabetic()).unwrap_or(piece));
    }
    plain
}

/// A `tool_use` block as a message: the tool and its subject, then any diff, then the result.
pub fn tool_call(id: u64, call: &Value, result: &str) -> Message {
    let input = &call["input"];
    let subject = subject_of(input);
    let subject =
        subject.or(input["questions"][0]["question"].as_str()).map_or_else(|| input.to_string(), String::from);
    let mut text = String::new();
    for edit in blocks_of(input.get("edits").unwrap_or(input)) {
        text += &signed('-', edit["old_string"].as_str().unwrap_or_default());
        text += &signed('+', edit["new_string"].as_str().or(edit["content"].as_str()).unwrap_or_default());
    }
    Message::tool(id, format!("{} {subject}", call["name"].as_str().unwrap_or("tool")), text + result)
}
