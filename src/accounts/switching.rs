//! What a change of the selected account means for an agent that is running.

use super::{Chosen, Reason};
use crate::protocol::{AccountId, AgentState};

/// The selected account, if the agent follows it and is not on it. `next_start` is where a restart would go.
pub fn left_behind<'a>(running_on: Option<&AccountId>, next_start: &'a Chosen) -> Option<&'a AccountId> {
    if next_start.reason != Reason::Selected {
        return None;
    }
    let running_on = running_on?;
    next_start.account.as_ref().filter(|&selected| selected != running_on)
}

/// What decides whether an agent's process can be ended without the user losing anything.
#[derive(Clone, Copy, Debug)]
pub struct Activity {
    pub state: AgentState,
    pub has_draft: bool,
    pub has_background_task: bool,
    pub had_turn: bool,
    pub has_conversation: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Busy {
    InTurn,
    Draft,
    BackgroundTask,
    /// Its turns could not be resumed.
    NoConversation,
}

impl Activity {
    /// Why nothing automatic may end this agent now, if that is so.
    pub fn busy(&self) -> Option<Busy> {
        if !self.state.is_between_turns() {
            Some(Busy::InTurn)
        } else if self.has_background_task {
            Some(Busy::BackgroundTask)
        } else if self.has_draft {
            Some(Busy::Draft)
        } else if self.had_turn && !self.has_conversation {
            Some(Busy::NoConversation)
        } else {
            None
        }
    }
}
