//! Each home has its own plans, so a conversation's plan follows it to where it is resumed.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use crate::accounts::{Account, Disk, Opening, Transcript};
use crate::agents::{RealDisk, SessionStart};
use crate::protocol::Provider;
use crate::store::write_atomically;

pub const FOLDER: &str = "plans";
const TAIL_BYTES: u64 = 256 << 10;

/// The texts that some JSON has under a key, at any depth.
fn texts_under<'a>(key: &str, json: &'a [u8]) -> Vec<&'a str> {
    let mark = format!("\"{key}\":");
    let text_at = |at: usize| serde_json::Deserializer::from_slice(&json[at + mark.len()..]).into_iter().next()?.ok();
    memchr::memmem::find_iter(json, &mark).filter_map(text_at).collect()
}

/// The name of a conversation's plan. Once it has one, every message carries it.
pub fn name_in(transcript: &Path) -> Option<String> {
    let mut file = File::open(transcript).ok()?;
    let mut tail = Vec::new();
    file.seek(SeekFrom::Start(file.metadata().ok()?.len().saturating_sub(TAIL_BYTES))).ok()?;
    file.read_to_end(&mut tail).ok()?;
    let slug = texts_under("slug", &tail).pop()?;
    (!slug.contains('/')).then(|| format!("{slug}.md"))
}

/// Gives a start's home the latest version of its conversation's plan, if it has one.
pub fn bring_along(session: &SessionStart<'_>) {
    // No conversation comes to such a home from another.
    if session.saved.is_some_and(Account::is_separate) {
        return;
    }
    let transcript = match session.opening {
        Opening::Fresh | Opening::Resume(_, None) => return,
        Opening::Resume(_, Some(transcript)) => transcript.clone(),
        Opening::Fork(id) => match RealDisk::default().transcript(Provider::CLAUDE, session.home, id) {
            Transcript::Found(transcript) => transcript,
            Transcript::Absent | Transcript::Untold | Transcript::Unreadable(_) => return,
        },
    };
    let Some(name) = name_in(&transcript) else { return };
    if let Err(error) = copy_latest(&Path::new(FOLDER).join(name), &transcript, session.home, session.saved) {
        // The conversation resumes without it, and the plan stays where it was.
        tracing::warn!("cannot bring a conversation's plan to {}: {error}", session.home.display());
    }
}

fn copy_latest(plan: &Path, transcript: &Path, home: &Path, account: Option<&Account>) -> io::Result<()> {
    let own = home.join(plan);
    let mut versions = BTreeSet::from([own.clone()]);
    if let Some(account) = account {
        versions.insert(account.default_home.join(plan));
    }
    for line in BufReader::new(File::open(transcript)?).split(b'\n') {
        let line = line?;
        let paths = texts_under("planFilePath", &line).into_iter().map(PathBuf::from);
        versions.extend(paths.filter(|path| path.ends_with(plan)));
    }
    let dated = versions.iter().filter_map(|path| Some((path.metadata().ok()?.modified().ok()?, *path == own, path)));
    match dated.max() {
        Some((written, false, latest)) => {
            write_atomically(&own, &fs::read(latest)?)?;
            File::open(&own)?.set_modified(written)
        }
        Some((_, true, _)) | None => Ok(()),
    }
}
