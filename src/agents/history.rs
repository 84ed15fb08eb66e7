//! Past conversations, found in the providers' own stores.

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use jiff::Timestamp;

use super::search::Words;
use super::store;
use super::{cli, home, registry};
use crate::accounts::Accounts;
use crate::protocol::{Conversation, ConversationId, Env, Provider};
use crate::terminal::printable;

const MAX_TITLE_CHARS: usize = 120;

/// What a transcript says of its conversation as a whole.
pub struct Summary {
    pub title: String,
    pub cwd: PathBuf,
    /// A script or another agent began it, so the CLI's terminal does not offer to continue it.
    pub is_scripted: bool,
}

/// Which conversations a CLI chooses from when it is to continue the latest.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Runs {
    Interactive,
    All,
}

/// One row of the list of past conversations.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Past {
    pub conversation: Conversation,
    pub title: String,
    pub cwd: PathBuf,
    pub updated_at: Timestamp,
}

/// The homes whose stores may hold conversations.
pub fn homes(accounts: &Accounts, env: &Env) -> Vec<(Provider, PathBuf)> {
    let defaults = registry::all().into_iter().map(|provider| (provider, home::of_default(provider, env, accounts)));
    defaults.chain(accounts.saved.iter().map(|account| (account.provider, account.home.clone()))).collect()
}

/// A conversation's transcripts, and when the newest was written.
struct TranscriptFiles {
    conversation: Conversation,
    paths: Vec<PathBuf>,
    updated_at: Timestamp,
}

/// The conversations of these homes, newest first. Listing the files is quick; each is read only when the iterator
/// reaches it, and one that is damaged is passed over.
pub fn list(homes: &[(Provider, PathBuf)]) -> impl Iterator<Item = Past> + use<> {
    let mut titles = HashMap::new();
    for &(provider, ref home) in homes {
        for (id, title) in store::of(provider).titles(home) {
            titles.insert(Conversation { provider, id }, title);
        }
    }
    newest_first(homes).into_iter().filter_map(move |TranscriptFiles { conversation, paths, updated_at }| {
        let summary = paths.iter().find_map(|path| store::of(conversation.provider).summarize(path))?;
        let title = printable(titles.get(&conversation).unwrap_or(&summary.title));
        let title = title.trim().chars().take(MAX_TITLE_CHARS).collect();
        Some(Past { conversation, title, cwd: summary.cwd, updated_at })
    })
}

/// For each conversation of these homes, newest first, itself if the words were said in it.
pub fn search(homes: &[(Provider, PathBuf)], words: Words) -> impl Iterator<Item = Option<Conversation>> + use<> {
    newest_first(homes).into_iter().map(move |TranscriptFiles { conversation, paths, .. }| {
        paths.iter().any(|path| words.were_said_in(conversation.provider, path)).then_some(conversation)
    })
}

/// The conversation that a CLI would continue in the folder that `is_here`.
pub fn latest(homes: &[(Provider, PathBuf)], among: Runs, is_here: impl Fn(&Path) -> bool) -> Option<ConversationId> {
    let mut latest: Option<(Timestamp, ConversationId)> = None;
    for TranscriptFiles { conversation, paths, updated_at } in newest_first(homes) {
        // No turn is later than the last write to its file.
        if latest.as_ref().is_some_and(|(at, _)| *at >= updated_at) {
            break;
        }
        let store = store::of(conversation.provider);
        let Some(summary) = paths.iter().find_map(|path| store.summarize(path)) else { continue };
        if !is_here(&summary.cwd) || (summary.is_scripted && among == Runs::Interactive) {
            continue;
        }
        let at = paths.iter().filter_map(|path| store.last_turn_at(path)).max().unwrap_or(updated_at);
        if latest.as_ref().is_none_or(|(latest_at, _)| at > *latest_at) {
            latest = Some((at, conversation.id));
        }
    }
    latest.map(|(_, id)| id)
}

fn newest_first(homes: &[(Provider, PathBuf)]) -> Vec<TranscriptFiles> {
    let mut found = HashMap::new();
    let mut stores = HashSet::new();
    for &(provider, ref home) in homes {
        let Some(Ok(store)) = cli(provider).facts().store_in(home).map(std::fs::canonicalize) else { continue };
        // Accounts can share one store.
        if !stores.insert(store) {
            continue;
        }
        if let Some(holds) = home::of(provider).holds() {
            holds.bring_back(home, None);
        }
        // A store that cannot be read has nothing that could be resumed.
        for (id, path) in store::of(provider).transcripts(home, None).unwrap_or_default() {
            let (updated_at, paths) =
                found.entry(Conversation { provider, id }).or_insert((Timestamp::MIN, Vec::new()));
            *updated_at = store::of(provider).changed_at(&path).unwrap_or_default().max(*updated_at);
            paths.push(path);
        }
    }
    let mut all: Vec<TranscriptFiles> = found
        .into_iter()
        .map(|(conversation, (updated_at, paths))| TranscriptFiles { conversation, paths, updated_at })
        .collect();
    all.sort_unstable_by(|one, other| {
        other.updated_at.cmp(&one.updated_at).then_with(|| one.conversation.cmp(&other.conversation))
    });
    all
}

/// At most this many bytes from the end of a file.
pub(super) fn tail(path: &Path, bytes: u64) -> io::Result<Vec<u8>> {
    let mut file = File::open(path)?;
    let mut tail = Vec::with_capacity(bytes as usize);
    file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(bytes)))?;
    file.take(bytes).read_to_end(&mut tail)?;
    Ok(tail)
}
