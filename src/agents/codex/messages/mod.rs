//! The messages of a Codex rollout. After a fork or a rewind, its first record names the file that it goes on from.
//!
//! A rollout holds what the model was sent, and events that tell it again for the screen. An event is taken where there
//! is one, since it has none of the context that the CLI adds.

mod calls;
mod events;

use std::io;
use std::path::{Path, PathBuf};

use memchr::memmem;
use serde_json::Value;

use super::{FACTS, rollouts};
use crate::agents::transcript::records::{self, LinesBackwards, RecordLine};
use crate::agents::transcript::{Backwards, Message, Role, all_text};
use calls::Calls;

/// Records that are many or large, and show nothing. A record's kind is among its first bytes.
const UNSHOWN: [&str; 5] = [
    "\"type\":\"token_count\"",
    "\"type\":\"turn_context\"",
    "\"type\":\"world_state\"",
    "\"type\":\"compacted\"",
    "\"type\":\"reasoning\"",
];
const KIND_BYTES: usize = 120;
const PROMPT_EVENTS: [&str; 3] = ["\"session_meta\"", "\"UserMessage\"", "\"user_message\""];

/// Which events a rollout has. A conversation keeps the format that it began in.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Format {
    /// One for each message, and for most calls.
    Items,
    /// One for each message.
    Messages,
    /// None, as in the earliest releases.
    Bare,
}

impl Format {
    fn of(path: &Path) -> Self {
        for record in records::first_with(path, &PROMPT_EVENTS) {
            let payload = &record["payload"];
            if payload["history_mode"] == "paginated" || payload["item"]["type"] == "UserMessage" {
                return Self::Items;
            }
            if payload["type"] == "user_message" {
                return Self::Messages;
            }
        }
        Self::Bare
    }
}

/// A rollout's first record, and its first prompt.
pub fn opening(path: &Path) -> Option<(Value, Option<String>)> {
    let prompt_in = |message: Option<Message>| message.filter(|said| said.role == Role::User).map(|said| said.text);
    let mut records = records::first_with(path, &PROMPT_EVENTS);
    let meta = records.next().filter(|first| first["type"] == "session_meta")?["payload"].take();
    let mut prompt = records.find_map(|record| prompt_in(events::message(0, &record["payload"])));
    if prompt.is_none() && meta["history_mode"] != "paginated" {
        let mut sent = records::first_with(path, &["\"input_text\""]);
        prompt = sent.find_map(|record| prompt_in(bare_message(0, &record["payload"])));
    }
    Some((meta, prompt))
}

pub fn backwards(path: &Path) -> io::Result<Backwards> {
    Ok(Box::new(Walk {
        lines: LinesBackwards::new(path, u64::MAX)?,
        format: Format::of(path),
        files: vec![path.into()],
        calls: Calls::default(),
        rewound_prompts: 0,
        damage: None,
    }))
}

struct Walk {
    lines: LinesBackwards,
    format: Format,
    /// The one being read is last.
    files: Vec<PathBuf>,
    calls: Calls,
    /// Earlier releases noted a rewind in the same file, as a number of turns. This many are still to pass over.
    rewound_prompts: u64,
    /// The mark that is to come next.
    damage: Option<Message>,
}

impl Iterator for Walk {
    type Item = Message;

    fn next(&mut self) -> Option<Message> {
        loop {
            if let Some(mark) = self.damage.take() {
                return Some(mark);
            }
            let line = self.lines.next()?;
            let Some(message) = self.read_line(line) else { continue };
            if self.rewound_prompts == 0 {
                return Some(message);
            }
            if message.role == Role::User {
                self.rewound_prompts -= 1;
            }
        }
    }
}

impl Walk {
    fn read_line(&mut self, mut line: RecordLine) -> Option<Message> {
        let head = &line.bytes[..line.bytes.len().min(KIND_BYTES)];
        if line.looks_whole() && UNSHOWN.iter().any(|kind| memmem::find(head, kind.as_bytes()).is_some()) {
            return None;
        }
        // So that the messages of two files do not share an id.
        line.at |= (self.files.len() as u64) << 48;
        if let Some(record) = records::parse(&line.bytes) {
            return self.read_record(line.at, &record);
        }
        self.damage = Some(Message::unreadable(&line));
        self.read_record(line.at + 1, &line.record_after_damage()?)
    }

    fn read_record(&mut self, id: u64, record: &Value) -> Option<Message> {
        let payload = &record["payload"];
        if payload["history_base"].is_object() {
            if self.go_on_in(&payload["history_base"]).is_some() {
                return None;
            }
            return Some(Message::new(
                id,
                Role::Notice,
                "The file with the earlier turns is missing or cannot be read.",
            ));
        }
        if record.get("instructions").is_some() {
            return Some(Message::new(id, Role::Notice, "The file has a format that Codex itself no longer reads."));
        }
        if record["type"] == "response_item" {
            return self.read_sent(id, payload);
        }
        if payload["type"] == "thread_rolled_back" {
            self.rewound_prompts = self.rewound_prompts.saturating_add(payload["num_turns"].as_u64()?);
            return None;
        }
        let message = events::message(id, payload)?;
        if let Some(call) = payload["item"]["id"].as_str()
            && (message.role == Role::Tool || payload["item"]["questions"].is_array())
        {
            self.calls.note_shown(call);
        }
        Some(message)
    }

    /// What was sent to the model or came from it, unless an event tells the same.
    fn read_sent(&mut self, id: u64, sent: &Value) -> Option<Message> {
        if sent["type"] != "message" {
            return self.calls.read(id, sent);
        }
        match self.format {
            Format::Items => None,
            Format::Messages => calls::users_command(id, &all_text(&sent["content"])),
            Format::Bare => bare_message(id, sent),
        }
    }

    fn go_on_in(&mut self, base: &Value) -> Option<()> {
        let path = file_of(base["thread_id"].as_str()?, self.files.first()?)?;
        if self.files.contains(&path) {
            return None;
        }
        self.lines = LinesBackwards::new(&path, base["end_byte_offset"].as_u64()?).ok()?;
        self.format = Format::of(&path);
        self.files.push(path);
        Some(())
    }
}

fn bare_message(id: u64, sent: &Value) -> Option<Message> {
    let text = all_text(&sent["content"]);
    let is_context = text.starts_with('<') || text.starts_with("# AGENTS.md instructions");
    match sent["role"].as_str()? {
        "user" if !is_context => Some(Message::new(id, Role::User, text)),
        "assistant" => Some(Message::new(id, Role::Agent, text)),
        _ => None,
    }
}

fn file_of(thread: &str, sibling: &Path) -> Option<PathBuf> {
    let store = sibling.ancestors().find(|folder| FACTS.store.iter().any(|name| folder.ends_with(name)))?;
    let all = rollouts::find(FACTS.store[..2].iter().map(|name| store.with_file_name(name)), None).ok()?;
    let is_its_file =
        |path: &PathBuf| rollouts::stem(&path.to_string_lossy()).is_some_and(|stem| stem.ends_with(thread));
    all.into_iter().map(|(_, path)| path).find(is_its_file)
}
