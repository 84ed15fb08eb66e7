//! The messages of a Claude Code transcript. Records form a tree, and the conversation is the branch of the last one.

use std::collections::HashMap;
use std::io;
use std::path::Path;

use memchr::memmem::find;
use serde_json::Value;

use crate::agents::transcript::{Backwards, Message, Role, all_text, lines_backwards, signed};

/// Results whose calls are on a branch that was rewound would otherwise pile up.
const MAX_WAITING_RESULTS: usize = 256;

#[derive(Default)]
struct Walk {
    /// The next record of the branch. With `None`, whichever comes next is taken.
    wanted: Option<String>,
    is_at_root: bool,
    /// Of calls made side by side, only one result is on the branch.
    results: HashMap<String, String>,
}

pub fn backwards(path: &Path) -> io::Result<Backwards> {
    let mut lines = lines_backwards(path, u64::MAX)?;
    let mut walk = Walk::default();
    let records = std::iter::from_fn(move || {
        if walk.is_at_root {
            return None;
        }
        if let Some((at, line)) = lines.next() {
            return Some(walk.read(at, &line));
        }
        walk.is_at_root = true;
        let is_cut_short = walk.wanted.is_some();
        is_cut_short
            .then(|| vec![Message::new(u64::MAX / 2, Role::Notice, "Earlier messages are missing from the file.")])
    });
    Ok(Box::new(records.flat_map(|messages| messages.into_iter().rev())))
}

impl Walk {
    fn read(&mut self, at: u64, line: &[u8]) -> Vec<Message> {
        let may_be_wanted =
            line.is_empty() || find(line, self.wanted.as_deref().unwrap_or("\"parentUuid\"").as_bytes()).is_some();
        if !may_be_wanted && find(line, b"\"tool_use_id\"").is_none() {
            return Vec::new();
        }
        let Ok(record) = serde_json::from_slice::<Value>(line) else {
            // A damaged or oversized record must not hide all that came before it.
            if may_be_wanted {
                self.wanted = None;
            }
            return Vec::new();
        };
        for block in record["message"]["content"].as_array().into_iter().flatten() {
            if let Some(call) = block["tool_use_id"].as_str() {
                if self.results.len() >= MAX_WAITING_RESULTS {
                    self.results.clear();
                }
                self.results.insert(call.into(), all_text(&block["content"]));
            }
        }
        let is_next = |uuid: &str| self.wanted.as_ref().is_none_or(|wanted| wanted == uuid);
        if record["isSidechain"] == true
            || record.get("parentUuid").is_none()
            || !record["uuid"].as_str().is_some_and(is_next)
        {
            return Vec::new();
        }
        // A compaction begins a new tree, and names the record that it follows.
        self.wanted = record["parentUuid"].as_str().or(record["logicalParentUuid"].as_str()).map(String::from);
        self.is_at_root = self.wanted.is_none();
        self.messages(at, &record)
    }

    fn messages(&mut self, at: u64, record: &Value) -> Vec<Message> {
        if record["subtype"] == "compact_boundary" {
            return vec![Message::new(at, Role::Notice, "The conversation was compacted.")];
        }
        if record["isMeta"] == true || record["isCompactSummary"] == true {
            return Vec::new();
        }
        let role = match record["type"].as_str() {
            Some("assistant") if record["isApiErrorMessage"] == true => Role::Notice,
            Some("assistant") => Role::Agent,
            Some("user") if record["rowSource"] == "harness" => Role::Notice,
            Some("user") => Role::User,
            _ => return Vec::new(),
        };
        // Slash commands and task notices are wrapped in tags.
        let is_said = |text: &str| role != Role::User || record["origin"]["kind"] == "human" || !text.starts_with('<');
        let blocks = match &record["message"]["content"] {
            Value::Array(blocks) => blocks.as_slice(),
            single => std::slice::from_ref(single),
        };
        let mut messages = Vec::new();
        for (block, id) in blocks.iter().zip(at..) {
            if block["type"] == "tool_use" {
                let Some(call) = block["id"].as_str() else { continue };
                let result = self.results.remove(call).unwrap_or_default();
                messages.push(tool_call(id, block, &result));
            } else if let Some(text) = block.as_str().or(block["text"].as_str())
                && is_said(text)
            {
                messages.push(Message::new(id, role, text));
            }
        }
        messages
    }
}

/// A `tool_use` block as a message: the tool and its subject, then any diff, then the result.
pub fn tool_call(id: u64, call: &Value, result: &str) -> Message {
    let text = |name: &str| call["input"][name].as_str();
    let subject = ["command", "file_path", "pattern", "url", "query", "description"].into_iter().find_map(text);
    let removed = signed('-', text("old_string").unwrap_or_default());
    let added = signed('+', text("new_string").or(text("content")).unwrap_or_default());
    let subject = subject
        .or(call["input"]["questions"][0]["question"].as_str())
        .map_or_else(|| call["input"].to_string(), String::from);
    Message::tool(id, format!("{} {subject}", call["name"].as_str().unwrap_or("tool")), removed + &added + result)
}
