//! Turns what the user asked of a new agent into its launch record.

use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::arguments::{PossibleSubcommand, end_of_flags};
use super::history::Runs;
use super::inquiry::{Known, Query, Stores};
use super::{Arguments, Resume};
use crate::accounts::{Disk, LaunchRecord, Ledger};
use crate::protocol::{Conversation, Env, Provider};

/// What is given to an agent's first start, and never again.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct FirstStart {
    pub prompt: Option<String>,
    pub flags: Vec<String>,
    /// Arguments with which the CLI itself picks the conversation.
    pub picker: Vec<String>,
    /// All the user's words, as they were typed, less those that chose the conversation and the folder.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub words: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub possible_subcommand: Option<PossibleSubcommand>,
    /// Its flags are the ones that the user has just given, and not those of an earlier start.
    #[serde(default)]
    pub is_as_asked: bool,
}

impl FirstStart {
    /// The user's part of a start's command line. `repeated` are the flags of every start.
    pub fn into_words(self, repeated: Vec<String>, is_chat: bool) -> Vec<String> {
        if is_chat || self.words.is_empty() { [self.picker, repeated, self.flags].concat() } else { self.words }
    }

    /// A start that an earlier release handed over has its prompt, but no words.
    pub fn prompt_outside_words(&self) -> Option<String> {
        if self.words.is_empty() { self.prompt.clone() } else { None }
    }
}

/// A conversation that is resumed with no folder or arguments of its own gets those that it had.
pub fn record_for(
    provider: Provider,
    read: Arguments,
    cwd: &Path,
    cwd_is_chosen: bool,
    ledger: &Ledger,
    env: &Arc<Env>,
    disk: &Known,
) -> (LaunchRecord, FirstStart) {
    let cwd_is_chosen = cwd_is_chosen || read.cwd.is_some();
    let mut cwd: PathBuf = cwd.join(read.cwd.unwrap_or_default()).components().collect();
    // The folder that `..` leaves may be gone by the next start.
    if cwd.components().any(|part| part == Component::ParentDir) {
        cwd = disk.as_disk(None).real(&cwd);
    }
    let mut record = LaunchRecord::new(provider, cwd, read.flags);
    let mut first = FirstStart {
        prompt: read.prompt,
        flags: read.first_flags,
        picker: Vec::new(),
        words: read.words,
        possible_subcommand: read.possible_subcommand,
        is_as_asked: true,
    };
    let stores = Stores { accounts: Arc::clone(&ledger.accounts), env: Arc::clone(env) };
    let id = match read.resume {
        Resume::No => None,
        Resume::Id(id) => Some(id),
        // It is looked up here, and not by the CLI, so that its keep is honoured.
        Resume::Latest => {
            let among = if read.passes_through { Runs::All } else { Runs::Interactive };
            disk.conversation(Query::Latest { provider, cwd: record.cwd.clone(), among, stores: stores.clone() })
        }
        Resume::Picker(words) => {
            first.picker = words;
            None
        }
    };
    let Some(id) = id else {
        // An id that the user chose may be one that exists, and is kept.
        record.conversation = read.fresh_id;
        return (record, first);
    };

    let conversation = Conversation { provider, id: id.clone() };
    let earlier = ledger.records.of(&conversation);
    if !cwd_is_chosen {
        let own = match earlier {
            Some(earlier) => Some(earlier.cwd.clone()),
            None => disk.path(Query::FolderOf { conversation, stores }),
        };
        record.cwd = own.unwrap_or(record.cwd);
    }
    if let Some(earlier) = earlier
        && record.args.is_empty()
    {
        record.args.clone_from(&earlier.args);
        record.last_had.clone_from(&earlier.last_had);
        first.is_as_asked = false;
        let end = end_of_flags(&first.words);
        first.words.splice(end..end, earlier.args.clone());
    }
    if read.fork {
        record.fork_of = Some(id);
    } else {
        record.conversation = Some(id);
        go_on_from(&mut record, earlier);
    }
    (record, first)
}

fn go_on_from(record: &mut LaunchRecord, earlier: Option<&LaunchRecord>) {
    record.had_turn = earlier.is_none_or(|earlier| earlier.had_turn);
    let Some(earlier) = earlier else { return };
    record.keep.clone_from(&earlier.keep);
    record.program.clone_from(&earlier.program);
    // Only a pane that still holds the conversation has this, and a start in that pane would follow it.
    record.pinned.clone_from(&earlier.pinned);
    record.transcript.clone_from(&earlier.transcript);
    if earlier.chat.is_some() {
        record.chat.clone_from(&earlier.chat);
        record.account.clone_from(&earlier.account);
    }
}
