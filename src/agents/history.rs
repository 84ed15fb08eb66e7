//! Past conversations, found in the providers' own stores.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde_json::Value;

use super::{cli, home, on_disk};
use crate::accounts::Accounts;
use crate::protocol::{Conversation, Env, Provider};
use crate::terminal::printable;

/// A conversation's folder and first prompt are looked for in this much of its transcript.
const HEAD_BYTES: u64 = 8 << 20;
const MAX_TITLE_CHARS: usize = 120;

pub struct Summary {
    pub title: String,
    pub cwd: PathBuf,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Past {
    pub conversation: Conversation,
    pub title: String,
    pub cwd: PathBuf,
    pub updated_at: Timestamp,
}

/// The homes whose stores may hold conversations.
pub fn homes(accounts: &Accounts, env: &Env) -> Vec<(Provider, PathBuf)> {
    let defaults = Provider::ALL.map(|provider| (provider, home::of_default(provider, env, accounts)));
    defaults.into_iter().chain(accounts.saved.iter().map(|account| (account.provider, account.home.clone()))).collect()
}

/// Newest first. Listing the files is quick; each is read only when the iterator reaches it, and one that is damaged
/// is passed over.
pub fn list(homes: &[(Provider, PathBuf)]) -> impl Iterator<Item = Past> + use<> {
    let mut files = HashMap::new();
    let mut titles = HashMap::new();
    let mut stores = Vec::new();
    for (provider, home) in homes {
        let (provider, cli) = (*provider, cli(*provider));
        titles.extend(
            on_disk(provider).titles(home).into_iter().map(|(id, title)| (Conversation { provider, id }, title)),
        );
        let Some(store) = home.join(cli.facts().store[0]).canonicalize().ok().filter(|store| !stores.contains(store))
        else {
            continue;
        };
        stores.push(store);
        for (id, path) in on_disk(provider).transcripts(home, None).unwrap_or_default() {
            let modified =
                path.metadata().and_then(|file| file.modified()).ok().and_then(|time| Timestamp::try_from(time).ok());
            let (newest, paths) = files.entry(Conversation { provider, id }).or_insert((Timestamp::MIN, Vec::new()));
            *newest = modified.unwrap_or_default().max(*newest);
            paths.push(path);
        }
    }
    let mut files: Vec<_> = files.into_iter().collect();
    files.sort_unstable_by(|(left, (left_time, _)), (right, (right_time, _))| {
        (right_time, left).cmp(&(left_time, right))
    });
    files.into_iter().filter_map(move |(conversation, (updated_at, paths))| {
        let Summary { title, cwd } = paths.iter().find_map(|path| on_disk(conversation.provider).summarize(path))?;
        let title =
            printable(titles.get(&conversation).unwrap_or(&title)).trim().chars().take(MAX_TITLE_CHARS).collect();
        Some(Past { conversation, title, cwd, updated_at })
    })
}

/// The records at the start of a file that hold one of `marks`. Others are not parsed, and broken ones are skipped.
pub(super) fn records_with(path: &Path, marks: &'static [&str]) -> impl Iterator<Item = Value> + use<> {
    let lines = File::open(path)
        .into_iter()
        .flat_map(|file| BufReader::new(file.take(HEAD_BYTES)).split(b'\n').map_while(Result::ok));
    let marked = lines.filter(|line| marks.iter().any(|mark| memchr::memmem::find(line, mark.as_bytes()).is_some()));
    marked.filter_map(|line| serde_json::from_slice(&line).ok())
}

/// At most this many bytes from the end of a file.
pub(super) fn tail(path: &Path, bytes: u64) -> io::Result<Vec<u8>> {
    let mut file = File::open(path)?;
    let mut tail = Vec::with_capacity(bytes as usize);
    file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(bytes)))?;
    file.take(bytes).read_to_end(&mut tail)?;
    Ok(tail)
}

/// The texts of a message's content, which is a string or a list of blocks.
pub(super) fn texts_of(content: &Value) -> impl Iterator<Item = &str> {
    let blocks = content.as_array().into_iter().flatten().filter_map(|block| block["text"].as_str());
    content.as_str().into_iter().chain(blocks)
}
