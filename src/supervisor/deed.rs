//! Small things that the user does to a pane, which need no answer.

use std::path::PathBuf;

use super::fleet::Fleet;
use crate::protocol::{Name, PaneId};

/// Something that the user has done to a pane. A read-only client does none of them.
pub enum Deed {
    Rename(Name),
    See,
    Type,
    /// Pastes into an agent that has no process just now. It is put in the composer of the next.
    Paste(String),
    /// Waves the pane's offer away.
    Dismiss,
    /// The job that has the pane's terminal is in this folder now.
    GoTo(PathBuf),
}

impl Deed {
    pub(super) fn apply(self, fleet: &mut Fleet, id: PaneId) {
        let Ok(pane) = fleet.pane_mut(id) else { return };
        match (self, &mut pane.agent) {
            (Self::Rename(name), _) => pane.name = Some(name),
            (Self::See, Some(agent)) => agent.turn.mark_seen(),
            (Self::Type, Some(agent)) => agent.on_input(),
            (Self::Paste(text), Some(agent)) => agent.draft.get_or_insert_default().push_str(&text),
            (Self::Dismiss, Some(agent)) => {
                let is_in_turn = agent.turn.is_in_turn();
                if agent.dismiss_offer() {
                    fleet.note_chat_turn(id, is_in_turn);
                }
            }
            (Self::GoTo(folder), None) => pane.go_to(folder),
            (Self::See | Self::Type | Self::Paste(_) | Self::Dismiss, None) | (Self::GoTo(_), Some(_)) => {}
        }
    }

    /// For the log.
    pub(super) fn name(&self) -> &'static str {
        match self {
            Self::Rename(_) => "rename",
            Self::See => "see",
            Self::Type => "type into",
            Self::Paste(_) => "paste into",
            Self::Dismiss => "dismiss the offer of",
            Self::GoTo(_) => "change the folder of",
        }
    }
}
