//! What an agent and its user are doing just now, which decides whether it may be ended or typed into.

use std::time::Duration;

use super::clock::Monotonic;
use super::fleet::Fleet;
use super::glance::ComposerState;
use super::pane::Pane;
use super::refusal::Refusal;
use super::sensing::Voice;
use super::step::Step;
use super::tracking::is_untracked;
use crate::accounts::switching::Activity;
use crate::protocol::{AgentState, PaneId};

/// A key may not be on the screen yet, so a pane that was typed in this recently counts as holding a draft.
const TYPING: Duration = Duration::from_millis(1500);
/// An end this soon after input was the user's doing.
const JUST_AFTER_INPUT: Duration = Duration::from_millis(1500);

/// The latest input, by the user or the supervisor, that was not a prompt which has since become a turn.
pub fn last_input(id: PaneId, pane: &Pane, step: &Step<'_>) -> Option<Monotonic> {
    let users = step.glance.last_input(id).filter(|&at| at > pane.input_counts_from);
    let ours = pane.agent.as_ref().and_then(|agent| agent.stint.typed_into_at);
    users.max(ours)
}

pub fn had_input_just_now(id: PaneId, pane: &Pane, step: &Step<'_>) -> bool {
    last_input(id, pane, step).is_some_and(|at| step.now.steady.since(at) < JUST_AFTER_INPUT)
}

pub fn was_ended_by_user(id: PaneId, pane: &Pane, step: &Step<'_>) -> bool {
    pane.agent.as_ref().is_some_and(|agent| agent.stint.is_leaving) || had_input_just_now(id, pane, step)
}

/// A crash loses the last moments of input and output. Until the agents have shown more, any of them may be in use.
pub fn is_catching_up(fleet: &Fleet, step: &mut Step<'_>) -> bool {
    fleet.crashed_at.is_some_and(|at| !step.has_passed(at, TYPING))
}

/// A chat says itself whether it holds a draft. A terminal agent's screen is read.
pub fn composer(fleet: &Fleet, step: &mut Step<'_>, id: PaneId) -> ComposerState {
    let Ok(agent) = fleet.agent(id) else { return ComposerState::Occupied };
    if !fleet.is_chat(id) {
        step.glance.composer(id, agent.provider)
    } else if agent.turn.has_draft {
        ComposerState::Occupied
    } else {
        ComposerState::Empty
    }
}

fn is_typed_in(fleet: &Fleet, step: &mut Step<'_>, id: PaneId) -> bool {
    let latest = fleet.pane(id).ok().and_then(|pane| last_input(id, pane, step));
    latest.is_some_and(|at| !step.has_passed(at, TYPING)) || is_catching_up(fleet, step)
}

/// Whatever state the agent is said to be in.
pub fn shows_empty_composer(fleet: &Fleet, step: &mut Step<'_>, id: PaneId) -> bool {
    !is_typed_in(fleet, step, id)
        && matches!(composer(fleet, step, id), ComposerState::Empty | ComposerState::Unreadable)
}

/// `None` if the pane has no agent that runs and is staying.
pub fn activity(fleet: &Fleet, step: &mut Step<'_>, id: PaneId) -> Option<Activity> {
    let pane = fleet.panes.get(&id)?;
    let agent = pane.live_agent()?;
    let record = fleet.ledger.record(id)?;
    let is_typing = is_typed_in(fleet, step, id);
    // With no launcher, ending a typed agent ends its shell, and with it that shell's other jobs.
    let jobs = agent.stint.typed.as_ref().map(|typed| step.glance.shell_jobs(id, typed.pid)).unwrap_or_default();
    let has_draft = agent.state().is_between_turns()
        && match composer(fleet, step, id) {
            ComposerState::Empty => is_typing || jobs.agent_is_away,
            ComposerState::LimitDialog => is_typing || jobs.agent_is_away || agent.state() != AgentState::Limited,
            ComposerState::Occupied => true,
            // What was typed since its last turn may be a draft. After a bell, it may be at work again.
            ComposerState::Unreadable => {
                last_input(id, pane, step).is_some() || jobs.agent_is_away || agent.stint.sensing.voice == Voice::Bell
            }
        };
    Some(Activity {
        state: if agent.turn.is_in_turn() { AgentState::Working } else { agent.state() },
        has_draft,
        has_background_task: agent.turn.has_background_task() || (jobs.has_others && pane.launcher.is_none()),
        had_turn: record.had_turn || agent.turn.turns > 0,
        has_conversation: record.conversation.is_some() && !is_untracked(agent),
    })
}

/// Fails for a typed agent that has left the terminal to its shell. Its next process could not have it either.
pub fn check_has_terminal(fleet: &Fleet, step: &Step<'_>, id: PaneId) -> Result<(), Refusal> {
    let typed = fleet.live_agent(id).and_then(|agent| agent.stint.typed.as_ref());
    if typed.is_some_and(|typed| step.glance.shell_jobs(id, typed.pid).agent_is_away) {
        return Err(Refusal::Suspended(id));
    }
    Ok(())
}

/// Whether its process can be ended with nothing lost.
pub fn is_free(fleet: &Fleet, step: &mut Step<'_>, id: PaneId) -> bool {
    activity(fleet, step, id).is_some_and(|activity| activity.busy().is_none())
}

/// Whether text and Enter would reach an empty composer.
pub fn can_take_prompt(fleet: &Fleet, step: &mut Step<'_>, id: PaneId) -> bool {
    let Some(activity) = activity(fleet, step, id) else { return false };
    match composer(fleet, step, id) {
        ComposerState::Empty => activity.state.is_between_turns() && !activity.has_draft,
        ComposerState::Unreadable => activity.state.may_take_prompt() && !is_typed_in(fleet, step, id),
        ComposerState::Occupied | ComposerState::LimitDialog => false,
    }
}
