//! Copilot's transcripts: `session-state/ID/events.jsonl`, with the folder and the title in `workspace.yaml` beside it.

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serde_json::Value;

use super::Copilot;
use super::facts::STORE;
use crate::agents::calls::title_of;
use crate::agents::disk::{entries, read_settings};
use crate::agents::gist::first_line;
use crate::agents::history::Summary;
use crate::agents::store::Store;
use crate::agents::transcript::records::{self, LinesBackwards, RecordLine};
use crate::agents::transcript::{Backwards, COMPACTED, Message, Role};
use crate::protocol::ConversationId;

const EVENTS: &str = "events.jsonl";
const POLICY_CHANGE: &str = "session.permissions_changed";
const PROMPT: &[&str] = &["\"user.message\""];
const SHOWN: [&str; 6] = [
    "\"user.message\"",
    "\"assistant.message\"",
    "\"tool.execution_",
    "\"session.error\"",
    "\"abort\"",
    "compaction_complete",
];
/// The hook of a turn's end can run before the reply has been written.
const WRITE_PATIENCE: Duration = Duration::from_secs(2);
const WRITE_RECHECK: Duration = Duration::from_millis(20);

/// A value of `workspace.yaml`, if it is on one line.
fn noted(transcript: &Path, key: &str) -> Option<String> {
    let text = String::from_utf8(read_settings(&transcript.with_file_name("workspace.yaml")).ok()?).ok()?;
    let value = text.lines().find_map(|line| line.strip_prefix(key)?.strip_prefix(": "))?;
    match value.chars().next()? {
        '"' => serde_json::from_str(value).ok(),
        '\'' => Some(value.strip_prefix('\'')?.strip_suffix('\'')?.replace("''", "'")),
        '|' | '>' => None,
        _ => Some(value.into()),
    }
}

fn first_prompt(transcript: &Path) -> Option<String> {
    let record = records::first_with(transcript, PROMPT).find(|record| record["type"] == "user.message")?;
    Some(record["data"]["content"].as_str()?.into())
}

/// Whether the user has ever chosen, inside the conversation, how much it may do unasked.
pub fn has_changed_policy(transcript: &Path) -> bool {
    let lines = LinesBackwards::new(transcript, u64::MAX).into_iter().flatten();
    let mut changes = lines.filter(|line| line.holds(POLICY_CHANGE)).filter_map(|line| records::parse(&line.bytes));
    changes.any(|record| record["type"] == POLICY_CHANGE)
}

impl Store for Copilot {
    /// A conversation has its file before its first turn, but cannot be resumed until then.
    fn transcripts(&self, home: &Path, only: Option<&ConversationId>) -> io::Result<Vec<(ConversationId, PathBuf)>> {
        let store = home.join(STORE);
        let ids = match only {
            Some(id) => vec![id.clone()],
            None => entries(&store)?.iter().filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect(),
        };
        let mut found = Vec::new();
        for id in ids {
            let path = store.join(&*id).join(EVENTS);
            match std::fs::File::open(&path) {
                Ok(_) if only.is_none() || first_prompt(&path).is_some() => found.push((id, path)),
                Err(error) if only.is_some() && error.kind() != io::ErrorKind::NotFound => return Err(error),
                Ok(_) | Err(_) => {}
            }
        }
        Ok(found)
    }

    fn summarize(&self, transcript: &Path) -> Option<Summary> {
        let prompt = first_prompt(transcript)?;
        let first_folder = || {
            let start = records::first_with(transcript, &["\"session.start\""]).next()?;
            Some(start["data"]["context"]["cwd"].as_str()?.into())
        };
        Some(Summary {
            title: first_line(&noted(transcript, "name").unwrap_or(prompt))?,
            cwd: noted(transcript, "cwd").or_else(first_folder)?.into(),
            is_scripted: false,
        })
    }

    fn messages_backwards(&self, transcript: &Path) -> io::Result<Backwards> {
        let mut reader = Reader::default();
        Ok(Box::new(LinesBackwards::new(transcript, u64::MAX)?.filter_map(move |line| reader.read(&line))))
    }

    fn title(&self, _: &Path, _: &ConversationId, transcript: &Path) -> Option<String> {
        first_line(&noted(transcript, "name")?)
    }

    fn reply_of_last_turn(&self, transcript: &Path) -> Option<String> {
        let began = Instant::now();
        while !is_written(transcript) && began.elapsed() < WRITE_PATIENCE {
            std::thread::sleep(WRITE_RECHECK);
        }
        let mut turn = self.messages_backwards(transcript).ok()?.take_while(|message| message.role != Role::User);
        Some(turn.find(|message| message.role == Role::Agent)?.text)
    }
}

/// Whether the file ends as it does while the hooks of a turn's end run.
fn is_written(transcript: &Path) -> bool {
    let lines = LinesBackwards::new(transcript, u64::MAX).into_iter().flatten();
    let mut hooks =
        lines.filter_map(|line| records::parse(&line.bytes)).filter(|record| record["type"] == "hook.start");
    hooks
        .next()
        .is_some_and(|record| record["data"]["hookType"] == "agentStop" && record["data"]["input"]["agentId"].is_null())
}

/// Turns records into messages, last first.
#[derive(Default)]
struct Reader {
    /// By the id of the call, which comes earlier in the file.
    results: HashMap<String, String>,
}

impl Reader {
    fn read(&mut self, line: &RecordLine) -> Option<Message> {
        if line.looks_whole() && !SHOWN.iter().any(|mark| line.holds(mark)) {
            return None;
        }
        let Some(record) = records::parse(&line.bytes) else { return Some(Message::unreadable(line)) };
        let data = &record["data"];
        let is_sub_agents = record["agentId"].is_string() || data["parentToolCallId"].is_string();
        if is_sub_agents {
            return None;
        }
        let said = |role, text: &Value| {
            Some(Message::new(line.at, role, text.as_str().filter(|text| !text.trim().is_empty())?))
        };
        match record["type"].as_str()? {
            "user.message" => said(Role::User, &data["content"]),
            "assistant.message" => said(Role::Agent, &data["content"]),
            "session.error" => said(Role::Notice, &data["message"]),
            "abort" => Some(Message::new(line.at, Role::Notice, "The turn was interrupted.")),
            "session.compaction_complete" => Some(Message::new(line.at, Role::Notice, COMPACTED)),
            "tool.execution_complete" => {
                let told = [&data["error"]["message"], &data["result"]["detailedContent"], &data["result"]["content"]];
                self.results
                    .insert(data["toolCallId"].as_str()?.into(), told.into_iter().find_map(Value::as_str)?.into());
                None
            }
            "tool.execution_start" => {
                let result = self.results.remove(data["toolCallId"].as_str()?).unwrap_or_default();
                Some(Message::tool(line.at, title_of(data["toolName"].as_str()?, &data["arguments"]), result))
            }
            _ => None,
        }
    }
}
