//! Gemini's transcripts: `tmp/PROJECT/chats/session-TIME-START_OF_ID.jsonl`. The whole id is in the first line.

use std::io;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::facts::{FACTS, STORE};
use super::{Gemini, messages};
use crate::agents::disk::{entries, is_folder, read_settings};
use crate::agents::gist::first_line;
use crate::agents::history::{Summary, tail};
use crate::agents::store::Store;
use crate::agents::transcript::{Backwards, records};
use crate::protocol::ConversationId;

pub const CHATS: &str = "chats";
/// How much of an id is in a file's name.
const ID_START: usize = 8;
/// A summary is added at the end, at a later start.
const TAIL_BYTES: u64 = 64 << 10;

fn id_in(path: &Path) -> Option<ConversationId> {
    let header = records::first_with(path, &["\"sessionId\""]).next()?;
    if header["kind"] == "subagent" {
        return None;
    }
    header["sessionId"].as_str()?.parse().ok()
}

/// Every start writes a file, and only one with a prompt in it can be resumed.
fn first_prompt(path: &Path) -> Option<String> {
    let prompts_in = |record: Value| match record["$set"]["messages"].as_array() {
        Some(all) => all.iter().find_map(messages::prompt_in),
        None => messages::prompt_in(&record),
    };
    records::first_with(path, &["\"user\""]).find_map(prompts_in)
}

fn summary_in(path: &Path) -> Option<String> {
    let tail = tail(path, TAIL_BYTES).ok()?;
    let mut edits = tail.rsplit(|&byte| byte == b'\n').filter(|line| line.starts_with(b"{\"$set\""));
    edits.find_map(|line| first_line(records::parse(line)?["$set"]["summary"].as_str()?))
}

impl Store for Gemini {
    fn transcripts(&self, home: &Path, only: Option<&ConversationId>) -> io::Result<Vec<(ConversationId, PathBuf)>> {
        let ending = format!("{}.jsonl", only.map_or("", |id| id.get(..ID_START).unwrap_or(id)));
        let mut found = Vec::new();
        for project in entries(&FACTS.inside(home).join(STORE))?.iter().filter(|entry| is_folder(entry)) {
            for file in entries(&project.path().join(CHATS))? {
                let path = file.path();
                if file.file_name().to_string_lossy().ends_with(&ending)
                    && let Some(id) = id_in(&path)
                    && only.is_none_or(|wanted| *wanted == id && first_prompt(&path).is_some())
                {
                    found.push((id, path));
                }
            }
        }
        found.sort();
        Ok(found)
    }

    fn summarize(&self, transcript: &Path) -> Option<Summary> {
        let prompt = first_prompt(transcript)?;
        let folder = read_settings(&transcript.ancestors().nth(2)?.join(".project_root")).ok()?;
        Some(Summary {
            title: summary_in(transcript).or_else(|| first_line(&prompt))?,
            cwd: String::from_utf8(folder).ok()?.trim_end_matches('\n').into(),
            is_scripted: false,
        })
    }

    fn messages_backwards(&self, transcript: &Path) -> io::Result<Backwards> {
        messages::backwards(transcript)
    }

    fn title(&self, _: &Path, _: &ConversationId, transcript: &Path) -> Option<String> {
        summary_in(transcript)
    }
}
