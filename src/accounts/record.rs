//! Launch records: all that is needed to start an agent again. They hold no environment and no prompt.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::AccountKey;
use super::kept::{Change, Keep};
use crate::host::process::Identity;
use crate::protocol::{AccountId, Conversation, ConversationId, PaneId, Provider};
use crate::store::Document;

/// How many records of conversations that are neither open nor kept are held.
const MAX_UNKEPT_CLOSED: usize = 200;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LaunchRecord {
    pub provider: Provider,
    /// Where it last ran. `None` before its first start, and on a folder that no account owns.
    pub account: Option<AccountId>,
    pub home: Option<PathBuf>,
    /// The user named `home` for this agent, and it goes on there until it is moved.
    #[serde(default)]
    pub home_is_chosen: bool,
    pub cwd: PathBuf,
    pub args: Vec<String>,
    pub conversation: Option<ConversationId>,
    /// Until its first turn, a fork has no transcript of its own.
    pub fork_of: Option<ConversationId>,
    pub had_turn: bool,
    pub transcript: Option<PathBuf>,
    pub keep: Option<Keep>,
    /// The account that it was moved to or placed on, until the user next selects one.
    pub pinned: Option<AccountId>,
    /// `--account` and `--keep`, until the first start has honoured them.
    pub asked_account: Option<String>,
    pub asked_to_keep: bool,
    /// It may outlive a keeper that was killed, and must then end before the conversation starts again.
    pub process: Option<Identity>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub chat: Option<Chat>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Chat {
    #[serde(flatten)]
    pub choice: crate::protocol::message::ModelChoice,
    /// If this is still set at its next start, the turn was cut off.
    pub in_turn: bool,
}

impl LaunchRecord {
    pub fn new(provider: Provider, cwd: PathBuf, args: Vec<String>) -> Self {
        Self {
            provider,
            account: None,
            home: None,
            home_is_chosen: false,
            cwd,
            args,
            conversation: None,
            fork_of: None,
            had_turn: false,
            transcript: None,
            keep: None,
            pinned: None,
            asked_account: None,
            asked_to_keep: false,
            process: None,
            chat: None,
        }
    }

    pub fn full_conversation(&self) -> Option<Conversation> {
        self.conversation.clone().map(|id| Conversation { provider: self.provider, id })
    }

    pub fn is_of(&self, conversation: &Conversation) -> bool {
        self.provider == conversation.provider && self.conversation.as_ref() == Some(&conversation.id)
    }

    pub fn account_key(&self) -> Option<AccountKey> {
        self.account.clone().map(|id| AccountKey { provider: self.provider, id })
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct LaunchRecords {
    pub panes: BTreeMap<PaneId, LaunchRecord>,
    /// Conversations that no pane has open, oldest first.
    #[serde(default)]
    pub closed: Vec<LaunchRecord>,
    /// Changes to the kept index that were made while it could not be read.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) waiting: Vec<Change>,
}

impl Document for LaunchRecords {
    const FILE: &str = "launch-records.json";
}

impl LaunchRecords {
    pub fn all(&self) -> impl Iterator<Item = &LaunchRecord> {
        self.panes.values().chain(self.closed.iter().rev())
    }

    pub(super) fn all_mut(&mut self) -> impl Iterator<Item = &mut LaunchRecord> {
        self.panes.values_mut().chain(&mut self.closed)
    }

    pub fn of(&self, conversation: &Conversation) -> Option<&LaunchRecord> {
        self.all().find(|record| record.is_of(conversation))
    }

    pub(super) fn retire(&mut self, record: LaunchRecord) {
        let Some(conversation) = record.full_conversation().filter(|_| record.had_turn || record.keep.is_some()) else {
            return;
        };
        self.closed.retain(|closed| !closed.is_of(&conversation));
        self.closed.push(LaunchRecord { process: None, pinned: None, ..record });
        let mut excess =
            self.closed.iter().filter(|closed| closed.keep.is_none()).count().saturating_sub(MAX_UNKEPT_CLOSED);
        self.closed.retain(|closed| {
            let trimmed = closed.keep.is_none() && excess > 0;
            excess -= usize::from(trimmed);
            !trimmed
        });
    }
}
