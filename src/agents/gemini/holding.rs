//! Makes a conversation outlast Gemini's clean-up, which by default deletes it after thirty days.
//!
//! The home's shelf has a hard link to its transcript, as `ID/PROJECT/FILE`. The link's change time tells when the
//! transcript was deleted, and so whether it was old enough for the clean-up, or was the user's to delete.

use std::fs::{self, Metadata};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::Gemini;
use super::chats::CHATS;
use super::facts::{FACTS, SETTINGS, STORE};
use crate::agents::disk::{entries, read_commented_json};
use crate::agents::home::{Holds, shelf_path};
use crate::agents::store::Store;
use crate::protocol::ConversationId;
use crate::store::create_private_dir;

const HOUR_SECONDS: i64 = 60 * 60;
const DAY_SECONDS: i64 = 24 * HOUR_SECONDS;
const DEFAULT_AGE_SECONDS: i64 = 30 * DAY_SECONDS;

fn shelf_of(home: &Path) -> io::Result<PathBuf> {
    shelf_path(&FACTS.inside(home)).map_err(io::Error::other)
}

fn warn_of(result: io::Result<()>, deed: &str, home: &Path) {
    if let Err(error) = result {
        tracing::warn!("cannot {deed} a conversation of {}: {error}", FACTS.inside(home).display());
    }
}

impl Holds for Gemini {
    fn hold(&self, home: &Path, _: bool, ids: &[&ConversationId]) {
        for id in ids {
            warn_of(hold(home, id), "hold", home);
        }
    }

    fn let_go(&self, home: &Path, ids: &[&ConversationId]) {
        for id in ids {
            warn_of(let_go(home, id), "let go of", home);
        }
    }

    fn bring_back(&self, home: &Path, only: Option<&ConversationId>) {
        warn_of(bring_back(home, only), "bring back", home);
    }

    /// The transcript is there, and nothing else of it is held.
    fn bring_back_at(&self, _: &Path, _: &Path) {}
}

fn hold(home: &Path, id: &ConversationId) -> io::Result<()> {
    bring_back(home, Some(id))?;
    for (_, transcript) in Gemini.transcripts(home, Some(id))? {
        let project = transcript.ancestors().nth(2).and_then(Path::file_name).unwrap_or_default();
        let folder = shelf_of(home)?.join(&**id).join(project);
        let link = folder.join(transcript.file_name().unwrap_or_default());
        // Gemini may have written the file anew.
        if link.metadata().map(|held| held.ino()).ok() != Some(transcript.metadata()?.ino()) {
            create_private_dir(&folder)?;
            tempfile::Builder::new().make_in(&folder, |fresh| fs::hard_link(&transcript, fresh))?.persist(link)?;
        }
    }
    Ok(())
}

fn let_go(home: &Path, id: &ConversationId) -> io::Result<()> {
    let held = shelf_of(home)?.join(&**id);
    if held.exists() { fs::remove_dir_all(held) } else { Ok(()) }
}

fn bring_back(home: &Path, only: Option<&ConversationId>) -> io::Result<()> {
    let store = FACTS.inside(home).join(STORE);
    let mut held = entries(&shelf_of(home)?)?;
    held.retain(|entry| only.is_none_or(|id| entry.file_name() == **id));
    for conversation in held {
        for project in entries(&conversation.path())? {
            let chats = store.join(project.file_name()).join(CHATS);
            for link in entries(&project.path())? {
                let transcript = chats.join(link.file_name());
                if transcript.try_exists()? {
                    continue;
                }
                if chats.is_dir() && was_due(home, &link.metadata()?) {
                    fs::hard_link(link.path(), transcript)?;
                } else {
                    fs::remove_file(link.path())?;
                }
            }
        }
    }
    Ok(())
}

/// Whether the clean-up would have taken a file at the time that it went.
fn was_due(home: &Path, held: &Metadata) -> bool {
    let settings = Value::Object(read_commented_json(&FACTS.inside(home).join(SETTINGS)).unwrap_or_default());
    let retention = &settings["general"]["sessionRetention"];
    let max_age = retention["maxAge"].as_str().and_then(seconds_in).unwrap_or(DEFAULT_AGE_SECONDS);
    // With a limit on their number, one of any age can go.
    retention["maxCount"].is_number() || held.ctime().saturating_sub(held.mtime()) >= max_age.min(DEFAULT_AGE_SECONDS)
}

/// A time such as `24h`, `7d`, `4w` or `1m`.
fn seconds_in(age: &str) -> Option<i64> {
    let (count, unit) = age.split_at_checked(age.len().checked_sub(1)?)?;
    let unit = match unit {
        "h" => HOUR_SECONDS,
        "d" => DAY_SECONDS,
        "w" => 7 * DAY_SECONDS,
        "m" => 30 * DAY_SECONDS,
        _ => return None,
    };
    count.parse::<i64>().ok()?.checked_mul(unit)
}
