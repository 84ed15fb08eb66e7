//! Launch records: all that is needed to start an agent again. They hold no environment and no prompt.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::archive::Among;
use super::kept::{Keep, KeepChange};
use super::{AccountKey, Archive};
use crate::host::process::Identity;
use crate::protocol::message::ModelChoice;
use crate::protocol::{AccountId, Conversation, ConversationId, PaneId, Provider};
use crate::store::Document;

/// How many records of conversations that are neither open nor kept are held.
const MAX_UNKEPT_CLOSED: usize = 200;
/// Past this, the closed records of kept conversations go to the archive.
const MAX_KEPT_CLOSED: usize = 100;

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
    /// The CLI's own file, where the user's shell named it by its path.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub program: Option<String>,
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
    pub chat: Option<ChatRecord>,
    #[serde(default, skip_serializing_if = "SessionSettings::is_empty")]
    pub last_had: SessionSettings,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct ChatRecord {
    #[serde(flatten)]
    pub choice: ModelChoice,
    /// Only version 0.1.0 sets it. The saved sessions now tell of a turn that was cut off.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub in_turn: bool,
}

/// What an agent was last set to, where its CLI would not bring that back by itself. It outranks the arguments.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct SessionSettings {
    /// In the CLI's own word.
    pub permission_mode: Option<String>,
    /// The modes as a flag must spell them, where the screen spells them otherwise.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub mode_names: Vec<String>,
    /// The conversation that its process had before this one, and that this one took its settings from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub inherited_from: Option<ConversationId>,
    /// Only what the user chose while it ran.
    #[serde(flatten)]
    pub choice: ModelChoice,
}

impl SessionSettings {
    fn is_empty(&self) -> bool {
        *self == Self::default()
    }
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
            program: None,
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
            last_had: SessionSettings::default(),
        }
    }

    /// As this chat, or with `None` as a terminal agent. The model and the effort that the user chose go with it.
    pub fn converted(&self, chat: Option<ChatRecord>) -> Self {
        let mut record = Self { chat, ..self.clone() };
        let chosen = self.chat.as_ref().map_or(&self.last_had.choice, |chat| &chat.choice);
        let choice = match &mut record.chat {
            Some(chat) => &mut chat.choice,
            None => &mut record.last_had.choice,
        };
        choice.model = chosen.model.clone().or(choice.model.take());
        choice.effort = chosen.effort.clone().or(choice.effort.take());
        record
    }

    /// For when `--account` and `--keep` have been honoured, or overruled.
    pub(super) fn forget_asking(&mut self) {
        self.asked_account = None;
        self.asked_to_keep = false;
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
    /// In a file of its own, which most changes leave alone.
    #[serde(skip)]
    pub archive: Arc<Archive>,
    /// Changes that the kept index's file does not hold yet, because it could not be read or is large.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) waiting: Vec<KeepChange>,
}

impl Document for LaunchRecords {
    const FILE: &str = "launch-records.json";
}

impl LaunchRecords {
    /// Of two records of one conversation, the one that counts comes first.
    pub fn all(&self) -> impl Iterator<Item = &LaunchRecord> {
        self.recent().chain(self.archive.records(Among::All))
    }

    /// Those of [`Self::all`] that are of a conversation.
    pub fn all_of<'a>(&'a self, conversation: &Conversation) -> impl Iterator<Item = &'a LaunchRecord> {
        let recent = self.recent().filter(|record| record.is_of(conversation));
        recent.chain(self.archive.records(Among::ThoseOf(conversation)))
    }

    fn recent(&self) -> impl Iterator<Item = &LaunchRecord> {
        self.panes.values().chain(self.closed.iter().rev())
    }

    /// The archive is left as it is unless `is_it` picks one of its records.
    pub(super) fn change_each(
        &mut self,
        among: Among<'_>,
        is_it: impl Fn(&LaunchRecord) -> bool,
        change: impl Fn(&mut LaunchRecord),
    ) {
        for record in self.panes.values_mut().chain(&mut self.closed) {
            if among.has(record) && is_it(record) {
                change(record);
            }
        }
        self.archive.change_each(among, is_it, change);
    }

    pub fn is_due_for_archiving(&self) -> bool {
        self.closed.iter().filter(|closed| closed.keep.is_some()).count() > MAX_KEPT_CLOSED
    }

    /// Copies the kept records to the archive. Once that is on disk, [`Self::drop_archived`] ends the move.
    pub fn copy_to_archive(&mut self) {
        Arc::make_mut(&mut self.archive).take_in(&self.closed);
    }

    /// Returns whether there were any.
    pub fn drop_archived(&mut self) -> bool {
        let before = self.closed.len();
        self.closed.retain(|closed| !self.archive.has(closed));
        self.closed.len() < before
    }

    pub fn of(&self, conversation: &Conversation) -> Option<&LaunchRecord> {
        self.all_of(conversation).next()
    }

    pub(super) fn retire(&mut self, record: LaunchRecord) {
        let Some(conversation) = record.full_conversation() else { return };
        if !record.had_turn && record.keep.is_none() {
            return;
        }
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
