//! Turns what the user asked of a new agent into its launch record.

use std::path::Path;

use super::history::{self, Summary};
use super::{Arguments, RealDisk, Resume, on_disk};
use crate::accounts::{Disk, LaunchRecord, Ledger, Transcript};
use crate::protocol::{Conversation, Env, Provider};

/// What is given to an agent's first start, and never again.
#[derive(Clone, Debug, Default)]
pub struct FirstStart {
    pub prompt: Option<String>,
    pub flags: Vec<String>,
    /// Arguments with which the CLI itself picks the conversation.
    pub picker: Vec<String>,
}

/// A conversation that is resumed with no folder or arguments of its own gets those that it had.
pub fn record_for(
    provider: Provider,
    read: Arguments,
    cwd: &Path,
    cwd_is_chosen: bool,
    ledger: &Ledger,
    env: &Env,
) -> (LaunchRecord, FirstStart) {
    let cwd_is_chosen = cwd_is_chosen || read.cwd.is_some();
    let mut record =
        LaunchRecord::new(provider, cwd.join(read.cwd.unwrap_or_default()).components().collect(), read.flags);
    let mut first = FirstStart { prompt: read.prompt, flags: read.first_flags, picker: Vec::new() };
    let homes = || {
        history::homes(&ledger.accounts, env).into_iter().filter(|(owner, _)| *owner == provider).collect::<Vec<_>>()
    };
    let disk = RealDisk::default();
    let id = match read.resume {
        Resume::No => None,
        Resume::Id(id) => Some(id),
        // It is looked up here, and not by the CLI, so that its keep is honoured.
        Resume::Latest => {
            let here = disk.real(&record.cwd);
            history::list(&homes()).find(|past| disk.real(&past.cwd) == here).map(|past| past.conversation.id)
        }
        Resume::Picker(words) => {
            first.picker = words;
            None
        }
    };
    // An id that the user chose may be one that exists, and is kept.
    let Some(id) = id else { return (LaunchRecord { conversation: read.fresh_id, ..record }, first) };

    let known = ledger.records.of(&Conversation { provider, id: id.clone() });
    let summary = |(_, home): (Provider, std::path::PathBuf)| match disk.transcript(provider, &home, &id) {
        Transcript::Found(path) => on_disk(provider).summarize(&path),
        _ => None,
    };
    if !cwd_is_chosen {
        let own = known
            .map(|known| known.cwd.clone())
            .or_else(|| homes().into_iter().find_map(summary).map(|Summary { cwd, .. }| cwd));
        record.cwd = own.unwrap_or(record.cwd);
    }
    if let Some(known) = known.filter(|_| record.args.is_empty()) {
        record.args.clone_from(&known.args);
    }
    if read.fork {
        record.fork_of = Some(id);
    } else {
        record.keep = known.and_then(|known| known.keep.clone());
        if let Some(known) = known.filter(|known| known.chat.is_some()) {
            (record.chat, record.account) = (known.chat.clone(), known.account.clone());
        }
        record.transcript = known.and_then(|known| known.transcript.clone());
        (record.had_turn, record.conversation) = (known.is_none_or(|known| known.had_turn), Some(id));
    }
    (record, first)
}
