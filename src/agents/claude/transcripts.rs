//! Claude Code's transcripts: `projects/FOLDER/ID.jsonl`.

use std::io;
use std::path::{Path, PathBuf};

use super::{Claude, FACTS, messages};
use crate::agents::disk::{entries, is_folder};
use crate::agents::gist::first_line;
use crate::agents::history::{Summary, tail};
use crate::agents::store::Store;
use crate::agents::transcript::{Backwards, records};
use crate::protocol::ConversationId;

/// The title is written again from time to time, so the latest is near the end.
const TAIL_BYTES: u64 = 64 << 10;

impl Store for Claude {
    fn transcripts(&self, home: &Path, only: Option<&ConversationId>) -> io::Result<Vec<(ConversationId, PathBuf)>> {
        find(&home.join(FACTS.store[0]), only)
    }

    fn summarize(&self, transcript: &Path) -> Option<Summary> {
        summarize(transcript)
    }

    fn messages_backwards(&self, transcript: &Path) -> io::Result<Backwards> {
        messages::backwards(transcript)
    }

    fn title(&self, _: &Path, _: &ConversationId, transcript: &Path) -> Option<String> {
        first_line(&latest_title(transcript)?)
    }
}

/// A folder that cannot be read is an error only if nothing is found in the others.
pub fn find(projects: &Path, only: Option<&ConversationId>) -> io::Result<Vec<(ConversationId, PathBuf)>> {
    let mut found = Vec::new();
    let mut fault = None;
    for project in entries(projects)?.iter().filter(|entry| is_folder(entry)) {
        match files_in(&project.path(), only) {
            Ok(paths) => found.extend(paths.into_iter().filter_map(|path| Some((id_in(&path)?, path)))),
            Err(error) => fault = Some(error),
        }
    }
    match fault {
        Some(error) if found.is_empty() => Err(error),
        _ => Ok(found),
    }
}

fn files_in(project: &Path, only: Option<&ConversationId>) -> io::Result<Vec<PathBuf>> {
    let Some(id) = only else {
        return Ok(entries(project)?.iter().map(std::fs::DirEntry::path).collect());
    };
    let path = project.join(format!("{id}.jsonl"));
    if path.try_exists()? { Ok(vec![path]) } else { Ok(Vec::new()) }
}

fn id_in(path: &Path) -> Option<ConversationId> {
    path.file_name()?.to_str()?.strip_suffix(".jsonl")?.parse().ok()
}

pub fn summarize(path: &Path) -> Option<Summary> {
    let mut prompts = records::first_with(path, &["\"user\""])
        .filter(|record| record["type"] == "user" && record["isSidechain"] != true);
    let first = prompts.next()?;
    let cwd = first["cwd"].as_str()?.into();
    let is_scripted =
        first["entrypoint"].as_str().is_some_and(|entry| entry.starts_with("sdk-")) || first["teamName"].is_string();
    let title = latest_title(path)
        .or_else(|| std::iter::once(first).chain(prompts).find_map(|record| messages::title_in(&record)))?;
    Some(Summary { title, cwd, is_scripted })
}

fn latest_title(path: &Path) -> Option<String> {
    let tail = tail(path, TAIL_BYTES).ok()?;
    ["customTitle", "aiTitle"].into_iter().find_map(|field| {
        let at = memchr::memmem::find_iter(&tail, &format!("\"{field}\"")).last()?;
        let start = memchr::memrchr(b'\n', &tail[..at]).map_or(0, |end| end + 1);
        let line = tail[start..].split(|&byte| byte == b'\n').next()?;
        records::parse(line)?[field].as_str().map(String::from)
    })
}
