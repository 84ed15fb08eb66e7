//! Codex's transcripts: `sessions/YYYY/MM/DD/rollout-TIME-ID.jsonl`. A rewind starts another file for the same id,
//! and an old file may have been compressed into `.jsonl.zst`.

use std::io;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::Value;

use super::usage::RateLimits;
use super::{Codex, FACTS, messages};
use crate::agents::disk::{entries, is_folder};
use crate::agents::history::{Summary, tail};
use crate::agents::store::Store;
use crate::agents::transcript::Backwards;
use crate::agents::transcript::records::{self, LinesBackwards};
use crate::agents::{fault_in, gist, nullable};
use crate::protocol::ConversationId;
use crate::protocol::message::UsageWindow;

const FOLDER_DEPTH: usize = 3;
const PREFIX_LENGTH: usize = "rollout-2000-01-01T00-00-00-".len();
/// An editor puts its open files before this, and the prompt after it.
const EDITOR_HEADING: &str = "## My request for Codex:";
const TAIL_BYTES: u64 = 256 << 10;

impl Store for Codex {
    fn limits_of_last_turn(&self, transcript: &Path) -> Vec<UsageWindow> {
        limits_of_last_turn(transcript)
    }

    fn transcripts(&self, home: &Path, only: Option<&ConversationId>) -> io::Result<Vec<(ConversationId, PathBuf)>> {
        // An archived conversation is not lost, and Codex itself says how to get it back.
        let folders = if only.is_some() { &FACTS.store[..2] } else { &FACTS.store[..1] };
        find(folders.iter().map(|folder| home.join(folder)), only)
    }

    fn summarize(&self, transcript: &Path) -> Option<Summary> {
        summarize(transcript)
    }

    fn last_turn_at(&self, transcript: &Path) -> Option<Timestamp> {
        last_turn_at(transcript)
    }

    fn messages_backwards(&self, transcript: &Path) -> io::Result<Backwards> {
        messages::backwards(transcript)
    }

    fn title(&self, home: &Path, id: &ConversationId, _: &Path) -> Option<String> {
        let (_, title) = self.titles(home).into_iter().rfind(|(named, _)| named == id)?;
        gist::first_line(&title)
    }

    fn context_percent(&self, transcript: &Path) -> Option<u8> {
        let tail = tail(transcript, TAIL_BYTES).ok()?;
        let lines = tail.rsplit(|&byte| byte == b'\n');
        let counts = lines.filter(|line| memchr::memmem::find(line, b"\"token_count\"").is_some());
        counts.filter_map(records::parse).find_map(|record| {
            let info = &record["payload"]["info"];
            let used = info["last_token_usage"]["total_tokens"].as_f64()?;
            Some(gist::percent(100.0 * used / info["model_context_window"].as_f64()?))
        })
    }

    fn titles(&self, home: &Path) -> Vec<(ConversationId, String)> {
        let named = records::first_with(&home.join("session_index.jsonl"), &["thread_name"]);
        named
            .filter_map(|entry| Some((entry["id"].as_str()?.parse().ok()?, entry["thread_name"].as_str()?.into())))
            .collect()
    }
}

/// The rollouts under these folders, oldest first. A folder that cannot be read is an error only if none is found.
pub fn find(
    roots: impl Iterator<Item = PathBuf>,
    only: Option<&ConversationId>,
) -> io::Result<Vec<(ConversationId, PathBuf)>> {
    let mut found = Vec::new();
    let mut fault = None;
    let mut folders: Vec<(PathBuf, usize)> = roots.map(|root| (root, 0)).collect();
    while let Some((folder, depth)) = folders.pop() {
        let listing = match entries(&folder) {
            Ok(listing) => listing,
            Err(error) => {
                fault = Some(error);
                continue;
            }
        };
        for entry in listing {
            match id_in(&entry.file_name().to_string_lossy()) {
                Some(id) if only.is_none_or(|wanted| *wanted == id) => found.push((id, entry.path())),
                None if depth < FOLDER_DEPTH && is_folder(&entry) => folders.push((entry.path(), depth + 1)),
                _ => {}
            }
        }
    }
    found.sort_unstable_by(|(_, left), (_, right)| left.file_name().cmp(&right.file_name()));
    // While a file is being packed or unpacked there are two, and the plain one counts.
    found.dedup_by(|(_, packed), (_, plain)| packed.with_extension("") == *plain);
    match fault {
        Some(error) if found.is_empty() => Err(error),
        _ => Ok(found),
    }
}

/// A rollout's name or path without its extensions.
pub fn stem(name: &str) -> Option<&str> {
    name.strip_suffix(".zst").unwrap_or(name).strip_suffix(".jsonl")
}

fn id_in(file_name: &str) -> Option<ConversationId> {
    if !file_name.starts_with("rollout-") {
        return None;
    }
    stem(file_name)?.get(PREFIX_LENGTH..)?.split('_').next()?.parse().ok()
}

pub fn summarize(path: &Path) -> Option<Summary> {
    let (meta, prompt) = messages::opening(path)?;
    let is_sub_agent = meta["source"].get("subagent").is_some();
    if is_sub_agent || meta["thread_source"].as_str().is_some_and(|source| source != "user") {
        return None;
    }
    let title = match prompt {
        Some(prompt) => prompt.rsplit(EDITOR_HEADING).next()?.into(),
        None => format!("fork of {}", meta["forked_from_id"].as_str()?),
    };
    let is_scripted = meta["source"].as_str().is_some_and(|source| !matches!(source, "cli" | "vscode"));
    Some(Summary { title, cwd: meta["cwd"].as_str()?.into(), is_scripted })
}

/// A resume writes to the rollout even if no turn follows.
fn last_turn_at(path: &Path) -> Option<Timestamp> {
    let mut records = LinesBackwards::new(path, u64::MAX).ok()?.filter_map(|line| records::parse(&line.bytes));
    let last = records.find(|record| record["type"] == "response_item")?;
    last["timestamp"].as_str()?.parse().ok()
}

/// The payload of a `token_count` record.
#[derive(Deserialize)]
struct TokenCount {
    #[serde(deserialize_with = "nullable")]
    rate_limits: Option<RateLimits>,
}

pub fn limits_of_last_turn(path: &Path) -> Vec<UsageWindow> {
    let tail = tail(path, TAIL_BYTES).unwrap_or_default();
    let has = |line: &[u8], mark: &str| memchr::memmem::find(line, mark.as_bytes()).is_some();
    let this_turn = tail.rsplit(|&byte| byte == b'\n').take_while(|line| !has(line, "\"task_started\""));
    let latest = this_turn
        .filter(|line| has(line, "\"token_count\""))
        .find_map(|line| serde_json::from_slice::<Value>(line).ok());
    let Some(record) = latest else { return Vec::new() };
    match TokenCount::deserialize(&record["payload"]) {
        Ok(count) => count.rate_limits.map(RateLimits::checked).unwrap_or_default(),
        Err(error) => {
            tracing::warn!("cannot read the usage in {}: {}", path.display(), fault_in(&error));
            Vec::new()
        }
    }
}
