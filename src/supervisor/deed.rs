//! Small things that the user does to a pane, which need no answer.

use std::path::PathBuf;

use super::fleet::Fleet;
use super::life::Life;
use super::pane::Occupant;
use crate::protocol::{Env, Name, PaneId};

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
    /// Its next start is to be another. What is empty stays as it is.
    Replace {
        words: Vec<String>,
        cwd: Option<PathBuf>,
        env: Env,
    },
}

impl Deed {
    pub(super) fn apply(self, fleet: &mut Fleet, id: PaneId) {
        let Ok(pane) = fleet.pane_mut(id) else { return };
        let has_something_to_show = match pane.life {
            Life::Running(_) => pane.agent.as_ref().is_some_and(|agent| agent.turn.was_ready),
            Life::Refused(_) | Life::Exited(_) => true,
            // After a reboot its screen is blank.
            Life::Sleeping => pane.agent.as_ref().is_some_and(|agent| agent.stint.started_at.is_some()),
            Life::Queued | Life::AwaitsEnter | Life::Preparing(_) | Life::Spawning(..) | Life::Ending(..) => false,
        };
        match (self, &mut pane.agent) {
            (Self::Rename(name), _) => pane.name = Some(name),
            (Self::See, Some(agent)) if has_something_to_show => agent.mark_seen(),
            (Self::Type, Some(agent)) => agent.on_input(),
            (Self::Paste(text), Some(agent)) => agent.draft.get_or_insert_default().push_str(&text),
            (Self::Dismiss, Some(agent)) => agent.dismiss_offer(),
            (Self::GoTo(folder), None) => pane.go_to(folder),
            (Self::Replace { words, cwd, env }, None) => {
                if !words.is_empty() {
                    pane.occupant = Occupant::Command(words);
                }
                if let Some(cwd) = cwd {
                    pane.cwd = cwd;
                    pane.real_cwd = None;
                }
                pane.env.extend(env);
            }
            (Self::See | Self::Type | Self::Paste(_) | Self::Dismiss, None)
            | (Self::See | Self::GoTo(_) | Self::Replace { .. }, Some(_)) => {}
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
            Self::Replace { .. } => "change the command of",
        }
    }
}
