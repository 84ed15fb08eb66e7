//! A Gemini transcript as messages. Its later lines replace, remove and rewind earlier ones, so it is read from its start.

use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use serde_json::Value;

use crate::agents::calls::title_of;
use crate::agents::transcript::{Backwards, Message, Role, all_text, records};

const MAX_FILE_BYTES: u64 = 1 << 30;
/// Room in the ids of a record's messages for its tool calls.
const IDS_IN_RECORD: u64 = 1 << 12;
/// What Gemini itself says in the user's name.
const NOT_THE_USERS: [&str; 2] = ["<session_context>", "<hook_context>"];

/// What the user said in a record, if it is one of theirs.
pub fn prompt_in(record: &Value) -> Option<String> {
    if record["type"] != "user" {
        return None;
    }
    // With a file attached, the first is what was typed.
    let text = all_text(record.get("displayContent").unwrap_or(&record["content"]));
    let is_prompt = !text.trim().is_empty() && !NOT_THE_USERS.iter().any(|start| text.starts_with(start));
    is_prompt.then_some(text)
}

pub fn backwards(transcript: &Path) -> io::Result<Backwards> {
    let file = File::open(transcript)?;
    if file.metadata()?.len() > MAX_FILE_BYTES {
        return Err(io::Error::new(io::ErrorKind::FileTooLarge, "it is over the limit of 1 GiB"));
    }
    let mut replay = Replay::default();
    for line in BufReader::new(file.take(MAX_FILE_BYTES)).split(b'\n') {
        // The last may be half written.
        if let Some(record) = records::parse(&line?) {
            replay.apply(&record);
        }
    }
    Ok(Box::new(replay.standing.into_values().flatten().rev()))
}

/// The conversation, as far as its lines have been read.
#[derive(Default)]
struct Replay {
    /// Where each record first came, by its id.
    places: HashMap<String, u64>,
    standing: BTreeMap<u64, Vec<Message>>,
}

impl Replay {
    fn place_of(&self, id: &Value) -> Option<u64> {
        self.places.get(id.as_str()?).copied()
    }

    fn apply(&mut self, line: &Value) {
        if let Some(place) = self.place_of(&line["$rewindTo"]) {
            self.standing.split_off(&place);
        }
        for id in line["$patch"]["removeIds"].as_array().into_iter().flatten() {
            if let Some(place) = self.place_of(id) {
                self.standing.remove(&place);
            }
        }
        if let Some(records) = line["$set"]["messages"].as_array() {
            self.standing.clear();
            for record in records {
                self.put(record);
            }
        }
        self.put(line);
    }

    fn put(&mut self, record: &Value) {
        let Some(id) = record["id"].as_str() else { return };
        let next = self.places.len() as u64;
        let place = *self.places.entry(id.into()).or_insert(next);
        self.standing.insert(place, messages_in(record, place * IDS_IN_RECORD));
    }
}

fn messages_in(record: &Value, id: u64) -> Vec<Message> {
    let (role, text) = match record["type"].as_str() {
        Some("user") => (Role::User, prompt_in(record).unwrap_or_default()),
        Some("gemini") => (Role::Agent, all_text(&record["content"])),
        _ => (Role::Notice, all_text(&record["content"])),
    };
    let mut messages = Vec::new();
    if !text.trim().is_empty() {
        messages.push(Message::new(id, role, text));
    }
    for (call, id) in record["toolCalls"].as_array().into_iter().flatten().zip(id + 1..id + IDS_IN_RECORD) {
        let response = &call["result"][0]["functionResponse"]["response"];
        let told = [&call["resultDisplay"]["fileDiff"], &response["error"], &response["output"]];
        let text = told.into_iter().find_map(Value::as_str).unwrap_or_default();
        messages.push(Message::tool(id, title_of(call["name"].as_str().unwrap_or("tool"), &call["args"]), text.into()));
    }
    messages
}
