//! The Enter that sends a prompt, for a CLI that needs a pause between the paste and that.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::activity::composer;
use super::clock::Monotonic;
use super::effect::Effect;
use super::fleet::Fleet;
use super::glance::ComposerState;
use super::prompts::{BEGIN_PATIENCE, DRAFT_RECHECK};
use super::step::Step;
use crate::agents::dialog::Stroke;
use crate::protocol::{AgentState, Code, Key, PaneId};

const PAUSE: Duration = Duration::from_millis(120);

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct OwedEnter {
    pasted_at: Monotonic,
    /// The pause counts from then, since a busy CLI would read the two together however far apart they were sent.
    shown_at: Option<Monotonic>,
}

impl OwedEnter {
    pub fn after_paste_at(now: Monotonic) -> Self {
        Self { pasted_at: now, shown_at: None }
    }
}

/// Presses it when it is due. It must not answer a dialog that has opened meanwhile.
pub fn pay(fleet: &mut Fleet, step: &mut Step<'_>, id: PaneId) {
    let Some(mut owed) = fleet.live_agent(id).and_then(|agent| agent.stint.owed_enter) else { return };
    if composer(fleet, step, id) != ComposerState::Empty {
        owed.shown_at.get_or_insert(step.now.steady);
    }
    let Ok(agent) = fleet.agent_mut(id) else { return };
    agent.stint.owed_enter = None;
    if agent.state() == AgentState::Blocked || step.now.steady.since(owed.pasted_at) > BEGIN_PATIENCE {
        return;
    }
    if owed.shown_at.is_some_and(|at| step.has_passed(at, PAUSE)) {
        step.emit(Effect::Press(id, vec![Stroke::Key(Key::plain(Code::Enter))]));
        step.note_progress();
    } else {
        agent.stint.owed_enter = Some(owed);
        step.wake_at(step.now.steady.plus(DRAFT_RECHECK));
    }
}
