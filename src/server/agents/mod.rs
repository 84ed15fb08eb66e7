//! The server's part in running agents: hearing them, keeping them, moving them, and waiting for them.

mod admit;
mod chats;
mod control;
mod hearing;
mod keeps;
mod review;
mod typed;
mod waiters;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::accounts::{LaunchRecord, Reason, Resolved};
use crate::protocol::{AccountId, ConversationId};
pub use admit::{Asking, resolve_start};
pub use typed::Typed;
pub use waiters::Waiter;

/// A question on a pane, which a chord answers.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Offer {
    /// Another account has been selected.
    Switch,
    /// Its account is at the line, and this one has room.
    Move(AccountId),
    /// Its first turn after a move failed, and it came from this account.
    Back(AccountId),
    /// A chat's last turn was cut off.
    Continue,
}

/// What the server means to do with a pane's agent, and what it has done.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Plans {
    pub offer: Option<Offer>,
    /// The user has waved away the offer to move, until the next turn.
    declined_move: bool,
    /// It restarts on the selected account as soon as it is free.
    restart_queued: bool,
    /// Its next start is for a switch, so the selection comes before any placement.
    follows_switch: bool,
    /// It is sent "continue" as soon as it is ready.
    continue_when_ready: bool,
    /// Its record from before it changed account, until a turn has succeeded on the new one.
    came_from: Option<LaunchRecord>,
    was_moved: bool,
    /// Its next start is to send a prompt that the limit refused.
    retries_next: bool,
    /// This start was, so its first turn is never sent again.
    is_retry: bool,
    /// What a chat's composer held, for its next start.
    pub draft: Option<String>,
    /// Accounts on which its CLI would not resume it.
    refused_by: Vec<AccountId>,
    /// Earlier conversations that its process still has locked.
    locked: Vec<ConversationId>,
    /// It makes a folder of its own to work in, which its first hook names.
    chooses_folder: bool,
    started_at: Option<Timestamp>,
    note: Option<String>,
    /// The note for its next start.
    next_note: Option<String>,
}

impl Plans {
    pub fn note(&self) -> Option<&str> {
        self.note.as_deref()
    }

    pub fn on_start(
        &mut self,
        before: Option<&LaunchRecord>,
        resolved: &Resolved,
        chooses_folder: bool,
        note: Option<String>,
    ) {
        let changed_account = |before: &&LaunchRecord| {
            before.had_turn && before.account.is_some() && before.account.as_ref() != resolved.account()
        };
        let notes: Vec<String> = self.next_note.take().into_iter().chain(note).collect();
        *self = Self {
            offer: before.and_then(|before| before.chat.as_ref()).filter(|chat| chat.in_turn).map(|_| Offer::Continue),
            is_retry: self.retries_next,
            draft: self.draft.take(),
            continue_when_ready: self.continue_when_ready,
            came_from: before.filter(changed_account).cloned(),
            was_moved: resolved.reason() == Reason::Moved,
            refused_by: std::mem::take(&mut self.refused_by),
            chooses_folder,
            started_at: Some(Timestamp::now()),
            note: (!notes.is_empty()).then(|| notes.join("; ")),
            ..Self::default()
        };
    }

    /// Returns whether there was an offer.
    pub fn dismiss(&mut self) -> bool {
        self.declined_move |= matches!(self.offer, Some(Offer::Move(_)));
        self.offer.take().is_some()
    }

    fn cancel_switch(&mut self) {
        self.offer.take_if(|offer| *offer == Offer::Switch);
        if std::mem::take(&mut self.restart_queued) {
            self.note = None;
        }
    }
}
