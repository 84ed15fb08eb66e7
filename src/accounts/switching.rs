//! What a change of the selected account means for an agent that is running.

use super::{Reason, Resolved};
use crate::protocol::{AccountId, AgentState};

/// The selected account, if the agent follows it and is not on it. `next_start` is where a restart would go.
pub fn left_behind<'a>(running_on: Option<&AccountId>, next_start: &'a Resolved) -> Option<&'a AccountId> {
    let follows = next_start.reason() == Reason::Selected;
    next_start.account().filter(|&selected| follows && running_on.is_some_and(|now| now != selected))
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
        let reasons = [
            (!self.state.is_between_turns(), Busy::InTurn),
            (self.has_background_task, Busy::BackgroundTask),
            (self.has_draft, Busy::Draft),
            (self.had_turn && !self.has_conversation, Busy::NoConversation),
        ];
        reasons.into_iter().find_map(|(applies, reason)| applies.then_some(reason))
    }
}
