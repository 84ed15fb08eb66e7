//! Codex's transcripts: `sessions/YYYY/MM/DD/rollout-TIME-ID.jsonl`. A rewind starts another file for the same id.

use std::io;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::agents::disk::{entries, is_folder};
use crate::agents::history::{Summary, records_with, tail, texts_of};
use crate::protocol::ConversationId;
use crate::protocol::message::UsageWindow;

const FOLDER_DEPTH: usize = 3;
const PREFIX_LENGTH: usize = "rollout-2000-01-01T00-00-00-".len();
const TAIL_BYTES: u64 = 256 << 10;

/// Oldest first.
pub fn find(
    roots: impl Iterator<Item = PathBuf>,
    only: Option<&ConversationId>,
) -> io::Result<Vec<(ConversationId, PathBuf)>> {
    let mut found = Vec::new();
    let mut fault = None;
    let mut folders: Vec<(PathBuf, usize)> = roots.map(|root| (root, 0)).collect();
    while let Some((folder, depth)) = folders.pop() {
        let listing = entries(&folder).unwrap_or_else(|error| {
            fault = Some(error);
            Vec::new()
        });
        for entry in listing {
            match id_in(&entry.file_name().to_string_lossy()) {
                Some(id) if only.is_none_or(|wanted| *wanted == id) => found.push((id, entry.path())),
                None if depth < FOLDER_DEPTH && is_folder(&entry) => folders.push((entry.path(), depth + 1)),
                _ => {}
            }
        }
    }
    found.sort_unstable_by(|(_, left), (_, right)| left.file_name().cmp(&right.file_name()));
    fault.filter(|_| found.is_empty()).map_or(Ok(found), Err)
}

fn id_in(file_name: &str) -> Option<ConversationId> {
    let rest =
        file_name.get(PREFIX_LENGTH..).filter(|_| file_name.starts_with("rollout-") && file_name.contains(".jsonl"))?;
    rest.split(['.', '_']).next()?.parse().ok()
}

pub fn summarize(path: &Path) -> Option<Summary> {
    let mut records = records_with(path, &["\"session_meta\"", "\"UserMessage\""]);
    let meta = records.next().filter(|first| first["type"] == "session_meta")?["payload"].take();
    if meta["thread_source"].as_str().is_some_and(|source| source != "user") {
        return None;
    }
    let prompt = records.find_map(|record| texts_of(&record["payload"]["item"]["content"]).next().map(String::from));
    let title = prompt.or(meta["forked_from_id"].as_str().map(|parent| format!("fork of {parent}")))?;
    Some(Summary { title, cwd: meta["cwd"].as_str()?.into() })
}

pub fn limits_of_last_turn(path: &Path) -> Vec<UsageWindow> {
    let tail = tail(path, TAIL_BYTES).unwrap_or_default();
    let has = |line: &[u8], mark: &str| memchr::memmem::find(line, mark.as_bytes()).is_some();
    let this_turn = tail.rsplit(|&byte| byte == b'\n').take_while(|line| !has(line, "\"task_started\""));
    let count = this_turn
        .filter(|line| has(line, "\"token_count\""))
        .find_map(|line| serde_json::from_slice::<Value>(line).ok());
    super::windows(
        &count.unwrap_or_default()["payload"]["rate_limits"],
        ["used_percent", "window_minutes", "resets_at"],
    )
}
