//! Whether the CLI's clean-up can be what deleted a file.

use std::fs::{self, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::agents::claude::FACTS;
use crate::agents::disk::entries;
use crate::store::Paths;

const DEFAULT_PERIOD_DAYS: i64 = 30;
const DAY_SECONDS: i64 = 24 * 60 * 60;
/// The CLI writes this in its home when it has cleaned up.
const LAST_CLEAN_UP: &str = ".last-cleanup";

/// Whether a file was old enough for a clean-up when it was deleted. `held` is a link to it, whose change time tells when.
pub fn was_due(home: &Path, held: &Metadata) -> bool {
    let days = held.ctime().saturating_sub(held.mtime()) / DAY_SECONDS;
    if days >= usual_period(home) {
        return true;
    }
    // Any project's settings, or a flag, can give one run a period as short as a day, and it sweeps the whole store.
    days >= 1 && has_run_since(home, held.ctime()) && !has_older_transcript(home, held.mtime())
}

/// In days.
fn usual_period(home: &Path) -> i64 {
    let settings = fs::read(home.join("settings.json")).unwrap_or_default();
    let settings: Value = serde_json::from_slice(&settings).unwrap_or_default();
    // A longer period may have been set after the clean-up, and a project may set the default again.
    settings["cleanupPeriodDays"].as_i64().unwrap_or(DEFAULT_PERIOD_DAYS).clamp(1, DEFAULT_PERIOD_DAYS)
}

fn has_run_since(home: &Path, second: i64) -> bool {
    let has_run = |home: &PathBuf| home.join(LAST_CLEAN_UP).metadata().is_ok_and(|mark| mark.mtime() >= second);
    homes_with_store_of(home).iter().any(has_run)
}

/// This home, the one that its store is in, and the saved accounts' that link to that store.
fn homes_with_store_of(home: &Path) -> Vec<PathBuf> {
    let store_of = |home: &Path| home.join(FACTS.store[0]).canonicalize().ok();
    let mut homes = vec![home.to_path_buf()];
    let Some(store) = store_of(home) else { return homes };
    homes.extend(store.parent().map(PathBuf::from));
    if let Ok(paths) = Paths::from_env() {
        let saved = entries(&paths.data.join("accounts")).unwrap_or_default();
        homes.extend(saved.iter().map(|entry| entry.path()).filter(|other| store_of(other).as_ref() == Some(&store)));
    }
    homes
}

/// A clean-up would have taken such a one too. One that is held may have been put back, and does not count.
fn has_older_transcript(home: &Path, second: i64) -> bool {
    let is_older = |file: fs::DirEntry| {
        file.file_name().as_encoded_bytes().ends_with(b".jsonl")
            && file.metadata().is_ok_and(|found| found.is_file() && found.nlink() == 1 && found.mtime() < second)
    };
    let projects = entries(&home.join(FACTS.store[0])).unwrap_or_default();
    projects.iter().flat_map(|project| entries(&project.path()).unwrap_or_default()).any(is_older)
}
