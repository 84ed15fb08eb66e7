//! Claude Code's transcripts: `projects/FOLDER/ID.jsonl`.

use std::io;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::agents::disk::{entries, is_folder};
use crate::agents::history::{Summary, records_with, tail, texts_of};
use crate::protocol::ConversationId;

/// The title is written again from time to time, so the latest is near the end.
const TAIL_BYTES: u64 = 64 << 10;

pub fn find(projects: &Path, only: Option<&ConversationId>) -> io::Result<Vec<(ConversationId, PathBuf)>> {
    let mut found = Vec::new();
    let mut fault = None;
    for project in entries(projects)?.iter().filter(|entry| is_folder(entry)) {
        let in_project = match only {
            Some(id) => {
                let path = project.path().join(format!("{id}.jsonl"));
                path.try_exists().map(|exists| exists.then_some(path).into_iter().collect())
            }
            None => entries(&project.path()).map(|files| files.iter().map(|file| file.path()).collect::<Vec<_>>()),
        };
        let named = |path: PathBuf| Some((path.file_name()?.to_str()?.strip_suffix(".jsonl")?.parse().ok()?, path));
        match in_project {
            Ok(paths) => found.extend(paths.into_iter().filter_map(named)),
            Err(error) => fault = Some(error),
        }
    }
    fault.filter(|_| found.is_empty()).map_or(Ok(found), Err)
}

pub fn summarize(path: &Path) -> Option<Summary> {
    let mut prompts =
        records_with(path, &["\"user\""]).filter(|record| record["type"] == "user" && record["isSidechain"] != true);
    let first = prompts.next()?;
    let cwd = first["cwd"].as_str()?.into();
    // Slash commands and notices are wrapped in tags.
    let typed = |record: Value| {
        texts_of(&record["message"]["content"])
            .next()
            .filter(|text| !text.starts_with('<') && record["isMeta"] != true)
            .map(String::from)
    };
    let title = latest_title(path).or_else(|| std::iter::once(first).chain(prompts).find_map(typed))?;
    Some(Summary { title, cwd })
}

fn latest_title(path: &Path) -> Option<String> {
    let tail = tail(path, TAIL_BYTES).ok()?;
    ["customTitle", "aiTitle"].into_iter().find_map(|field| {
        let at = memchr::memmem::find_iter(&tail, &format!("\"{field}\"")).last()?;
        let start = memchr::memrchr(b'\n', &tail[..at]).map_or(0, |end| end + 1);
        let line = tail[start..].split(|&byte| byte == b'\n').next()?;
        serde_json::from_slice::<Value>(line).ok()?[field].as_str().map(String::from)
    })
}
