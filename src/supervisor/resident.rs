//! The agent that lives in a pane, through all of that pane's processes.

use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::attention::Attention;
use super::clock::Monotonic;
use super::owed_enter::OwedEnter;
use super::requests::Requests;
use super::sensing::Sensing;
use super::tracking::{Tracking, UNTRACKED, is_untracked};
use crate::accounts::{LaunchRecord, Reason};
use crate::agents::gist::Gist;
use crate::agents::{Agent, FirstStart};
use crate::changes::Counts;
use crate::config::OnSwitch;
use crate::host::git::snapshots::Turn;
use crate::host::process::Identity;
use crate::protocol::question::Question;
use crate::protocol::{AccountId, AgentState, ConversationId, Provider, RunId};

/// A pane's agent. Its account, folder and conversation are in the ledger's launch record.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Resident {
    pub provider: Provider,
    /// What its present process has reported.
    pub turn: Agent,
    /// What goes with that process.
    pub stint: Stint,
    /// It is held until a process has got it.
    pub first: FirstStart,
    /// It is typed once the agent is ready, since any user of the machine could read an argument.
    pub first_prompt: Option<String>,
    /// Where a dotfile's vetting placed it, until it starts. So it starts where a dry run says.
    pub planned_on: Option<AccountId>,
    pub offer: Option<Offer>,
    /// Another account has been selected, and this has yet to be done about it.
    pub after_switch: Option<AfterSwitch>,
    /// It is sent "continue" as soon as it is ready.
    pub continue_when_ready: bool,
    /// It has changed account, and no turn has succeeded on the new one yet.
    pub trial: Option<Trial>,
    /// Accounts on which it would not start.
    pub refused_by: Vec<AccountId>,
    /// Its account has been removed.
    pub must_sleep: bool,
    /// What a chat's composer held, for its next start.
    pub draft: Option<String>,
    /// What was last done to it, and why.
    pub note: Option<String>,
    /// If it works in a linked worktree.
    pub branch: Option<String>,
    /// The branch of its folder, in any kind of checkout.
    #[serde(default)]
    pub checked_out: Option<String>,
    #[serde(default)]
    pub attention: Attention,
    #[serde(default)]
    pub gist: Gist,
    /// How much its checkout has changed, as of the last snapshot.
    #[serde(default)]
    pub counts: Option<Counts>,
    /// Its state at the end of the last step, and when it came into that.
    #[serde(default)]
    state_since: Option<(AgentState, Timestamp)>,
}

/// What holds for one process of an agent, and is forgotten at the next.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Stint {
    /// The token with which its hooks report.
    pub run: Option<RunId>,
    /// It runs inside the pane's shell or command.
    pub typed: Option<TypedProcess>,
    pub started_at: Option<Monotonic>,
    /// It began a new conversation.
    pub is_fresh: bool,
    /// It was started to send a prompt that the limit refused, so its first turn is never sent again.
    pub is_retry: bool,
    /// It makes a folder of its own to work in, which its first hook names.
    pub chooses_folder: bool,
    /// Earlier conversations that it still has locked.
    pub locked: Vec<ConversationId>,
    /// To be masked in what the agent says. It is in the memo, which must therefore never be a file on disk.
    pub gateway_key: Option<String>,
    /// When the supervisor last typed into it, since its latest turn began.
    pub typed_into_at: Option<Monotonic>,
    /// The prompt among the user's own arguments, until a turn begins.
    pub prompt_in_arguments: Option<String>,
    /// When it first came to rest with its first turn still to come.
    pub paused_at: Option<Monotonic>,
    pub owed_enter: Option<OwedEnter>,
    pub tracking: Tracking,
    pub sensing: Sensing,
    /// Anything at all has been typed into it.
    pub was_typed_in: bool,
    pub requests: Requests,
    /// The rule that gave it its account.
    pub reason: Option<Reason>,
    /// The user has waved away the offer to move, until the next turn.
    pub declined_move: bool,
    /// The user has just told it to quit.
    pub is_leaving: bool,
    /// Its last report was that it quits, so it has put the terminal back.
    pub said_goodbye: bool,
}

/// The process of an agent that was typed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TypedProcess {
    pub pid: u32,
    pub identity: Option<Identity>,
}

/// A question on a pane, which a chord answers.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Offer {
    /// Another account has been selected.
    Switch,
    /// Its account is at the line, and this one has room.
    Move(AccountId),
    /// Its first turn after a move failed, and it came from this account.
    Back(AccountId),
    /// Its last turn was cut off.
    Continue,
}

/// What is done about an agent that a change of the selected account has left behind.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum AfterSwitch {
    Ask,
    /// As soon as it is free.
    Restart,
}

/// What an agent goes back to if its new account will not have it.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Trial {
    pub before: LaunchRecord,
    /// It was moved, and did not just follow the selection or a keep.
    pub was_moved: bool,
}

/// The note of an agent whose restart waits for it to be free.
pub const RESTART_QUEUED: &str = "restarts on the selected account when it is free";

impl Resident {
    pub fn new(provider: Provider) -> Self {
        Self {
            provider,
            turn: Agent::default(),
            stint: Stint::default(),
            first: FirstStart::default(),
            first_prompt: None,
            planned_on: None,
            offer: None,
            after_switch: None,
            continue_when_ready: false,
            trial: None,
            refused_by: Vec::new(),
            must_sleep: false,
            draft: None,
            note: None,
            branch: None,
            checked_out: None,
            attention: Attention::default(),
            gist: Gist::default(),
            counts: None,
            state_since: None,
        }
    }

    /// What its pane says beside its state.
    pub fn shown_note(&self) -> Option<&str> {
        if is_untracked(self) { Some(UNTRACKED) } else { self.note.as_deref() }
    }

    /// What users and scripts are told. `turn.state` is what its present process has said.
    pub fn state(&self) -> AgentState {
        match self.turn.state {
            _ if self.question().is_some() => AgentState::Blocked,
            AgentState::Blocked if self.stint.requests.is_awaited => AgentState::Working,
            AgentState::Idle => self.attention.carried_state().unwrap_or(AgentState::Idle),
            state => state,
        }
    }

    /// Its process is idle, and its state is how an earlier turn ended, which nobody has looked at.
    pub fn is_carried_over(&self) -> bool {
        self.turn.state == AgentState::Idle && matches!(self.state(), AgentState::Done | AgentState::Error)
    }

    pub fn question(&self) -> Option<&Arc<Question>> {
        self.stint.requests.question.as_ref()
    }

    /// The latest turn of its present process.
    pub fn last_turn(&self) -> Option<Turn> {
        let is_over = self.turn.state.is_between_turns() && !self.turn.is_in_turn();
        Some(Turn { began_at: self.turn.began_at?, is_over })
    }

    /// The tool call that is under way.
    pub fn doing(&self) -> Option<&str> {
        if self.turn.is_being_set_up() && self.stint.run.is_some() {
            return Some("setting up its worktree");
        }
        if self.state() == AgentState::Working { Some(&self.stint.requests.calls.last()?.line) } else { None }
    }

    /// Whether it wants a person.
    pub fn waits(&self) -> bool {
        self.question().is_some() || self.attention.is_unseen()
    }

    /// Its last turn did not finish, and nothing keeps it from going on.
    pub fn is_cut_off(&self) -> bool {
        self.attention.is_cut_off() && self.turn.state != AgentState::Limited
    }

    /// When it came into its state. A restart does not make an unseen result any younger.
    pub fn since(&self) -> Option<Timestamp> {
        let is_from_before = self.turn.state == AgentState::Idle && self.question().is_none();
        let before = if is_from_before { self.attention.since() } else { None };
        before.or(self.state_since.map(|(_, since)| since))
    }

    /// Since when it has wanted a person, if it does.
    pub fn waits_since(&self) -> Option<Timestamp> {
        if self.question().is_some() { self.since() } else { self.attention.since() }
    }

    pub fn note_time(&mut self, now: Timestamp) {
        let state = self.state();
        if self.state_since.is_none_or(|(noted, _)| noted != state) {
            self.state_since = Some((state, now));
        }
        self.attention.note_time(now);
    }

    /// The offer that its pane shows. None covers a question.
    pub fn shown_offer(&self) -> Option<Offer> {
        if self.question().is_some() {
            return None;
        }
        let could_go_on = self.is_cut_off() && self.turn.state == AgentState::Idle && !self.continue_when_ready;
        self.offer.clone().or(could_go_on.then_some(Offer::Continue))
    }

    /// Its process has ended, or is about to.
    pub fn forget_requests(&mut self) {
        self.stint.requests = Requests::default();
    }

    /// For a process that is about to end. Returns false if its first prompt is lost, or may be.
    pub fn save_first_prompt(&mut self) -> bool {
        if !self.turn.expects_turn || self.first_prompt.is_some() {
            return true;
        }
        // One that still asks whether to trust its folder has surely sent nothing.
        if self.state() == AgentState::Blocked || self.turn.is_being_set_up() {
            self.first_prompt = self.stint.prompt_in_arguments.take();
        }
        self.first_prompt.is_some()
    }

    /// Its process has been hung up on. Its hooks are still heard, for the conversation's id and a chat's draft.
    pub fn begin_ending(&mut self) {
        // Once it has resumed on its new account, a later start that fails is no fault of that account.
        if self.turn.was_ready {
            self.trial = None;
        }
        self.attention.on_break(&self.turn);
        self.forget_requests();
        self.turn = Agent::default();
        self.stint.typed = None;
        self.offer = None;
    }

    pub fn fall_asleep(&mut self) {
        self.attention.on_break(&self.turn);
        self.turn.rest();
        self.offer = None;
        self.must_sleep = false;
        self.continue_when_ready = false;
    }

    pub fn dismiss_offer(&mut self) {
        match self.shown_offer() {
            Some(Offer::Move(_)) => self.stint.declined_move = true,
            Some(Offer::Continue) => self.attention = Attention::default(),
            Some(Offer::Switch | Offer::Back(_)) | None => {}
        }
        self.offer = None;
    }

    /// Drops the "Account switched" prompt, and a restart that was queued in its place.
    pub fn cancel_switch(&mut self) {
        self.after_switch = None;
        if self.offer == Some(Offer::Switch) {
            self.offer = None;
        }
        if self.note.as_deref() == Some(RESTART_QUEUED) {
            self.note = None;
        }
    }

    pub fn restart_when_free(&mut self) {
        self.reconsider_account(OnSwitch::Restart);
    }

    /// The selection has changed, or the agent has been released, so it may be on the wrong account now.
    pub fn reconsider_account(&mut self, how: OnSwitch) {
        self.cancel_switch();
        self.refused_by.clear();
        self.after_switch = match how {
            OnSwitch::Ask => Some(AfterSwitch::Ask),
            OnSwitch::Restart => Some(AfterSwitch::Restart),
            OnSwitch::Leave => None,
        };
    }

    /// An account has been removed, so nothing may offer it, or go back to it.
    pub fn forget_account(&mut self, removed: &AccountId) {
        if self.trial.as_ref().is_some_and(|trial| trial.before.account.as_ref() == Some(removed)) {
            self.trial = None;
        }
        match &self.offer {
            Some(Offer::Switch) => self.reconsider_account(OnSwitch::Ask),
            Some(Offer::Move(account) | Offer::Back(account)) if account == removed => self.offer = None,
            _ => {}
        }
    }

    /// Whether [`Self::on_input`] would change anything.
    pub fn minds_input(&self) -> bool {
        let is_first = self.turn.state == AgentState::Unknown && !self.stint.was_typed_in;
        is_first || self.continue_when_ready || self.turn.state == AgentState::Done || self.attention.is_unseen()
    }

    /// Something has been typed into it, so it has been seen, and it needs no "continue".
    pub fn on_input(&mut self) {
        self.continue_when_ready = false;
        self.stint.was_typed_in = true;
        self.mark_seen();
    }

    pub fn mark_seen(&mut self) {
        self.turn.mark_seen();
        self.attention.mark_seen();
    }
}
