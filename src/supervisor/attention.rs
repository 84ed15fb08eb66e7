//! Why an agent wants a person, apart from a question. It outlasts the agent's processes, and a reboot.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::agents::Agent;
use crate::protocol::AgentState;

/// How an agent's last turn came out, until a person has looked or the next one begins.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Attention {
    /// What nobody has looked at.
    unseen: Option<Upshot>,
    /// When that came about. It is filled in at the end of the step.
    since: Option<Timestamp>,
    /// The turn did not finish. Looking does not change that.
    is_cut_off: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Upshot {
    Done,
    Error,
    Limited,
    CutOff,
    /// It was refused, or has exited.
    Stopped,
}

impl Attention {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    pub fn is_unseen(&self) -> bool {
        self.unseen.is_some()
    }

    pub fn is_cut_off(&self) -> bool {
        self.is_cut_off
    }

    pub fn has_finished_unseen(&self) -> bool {
        self.unseen == Some(Upshot::Done)
    }

    pub fn since(&self) -> Option<Timestamp> {
        self.since
    }

    /// The state that an agent goes on showing while a later process of it is idle.
    pub fn carried_state(&self) -> Option<AgentState> {
        match self.unseen? {
            Upshot::Done => Some(AgentState::Done),
            Upshot::Error => Some(AgentState::Error),
            Upshot::Limited | Upshot::CutOff | Upshot::Stopped => None,
        }
    }

    /// Its process has reported a new state. `had_turn` if that process has begun one.
    pub fn on_state(&mut self, state: AgentState, had_turn: bool) {
        let upshot = match state {
            AgentState::Done => Upshot::Done,
            AgentState::Error => Upshot::Error,
            AgentState::Limited => Upshot::Limited,
            AgentState::Starting
            | AgentState::Idle
            | AgentState::Working
            | AgentState::Blocked
            | AgentState::Unknown => return,
        };
        if had_turn {
            *self = Self { unseen: Some(upshot), since: None, is_cut_off: upshot == Upshot::Limited };
        } else {
            self.unseen.get_or_insert(upshot);
        }
    }

    /// Its process is ending as `turn` stands, or its limit has reset.
    pub fn on_break(&mut self, turn: &Agent) {
        if turn.is_at_work() || (self.is_cut_off && turn.state == AgentState::Limited) {
            self.cut_off();
        } else if matches!(self.unseen, Some(Upshot::Limited | Upshot::Stopped)) {
            self.mark_seen();
        }
    }

    pub fn cut_off(&mut self) {
        self.unseen = Some(Upshot::CutOff);
        self.is_cut_off = true;
    }

    /// It is left with no process.
    pub fn on_stop(&mut self, turn: &Agent) {
        self.on_break(turn);
        self.unseen.get_or_insert(Upshot::Stopped);
    }

    /// What it would be after a reboot.
    pub fn saved(mut self, turn: &Agent) -> Self {
        self.on_break(turn);
        self
    }

    pub fn mark_seen(&mut self) {
        self.unseen = None;
        self.since = None;
    }

    pub fn note_time(&mut self, now: Timestamp) {
        if self.unseen.is_some() {
            self.since.get_or_insert(now);
        }
    }
}
