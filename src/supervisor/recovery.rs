//! A new server's first step: the work that the last one left is matched with the processes that the keeper has.

use std::time::Duration;

use super::activity::shows_empty_composer;
use super::describing::describe;
use super::effect::Effect;
use super::exits::Exits;
use super::fleet::{Dying, Fleet};
use super::hearing::{Hearing, survey};
use super::input::Spawned;
use super::launcher::KnownLauncher;
use super::life::{AfterEnd, Attempt, Cause, Life};
use super::lives::Lives;
use super::pane::{Occupant, Pane};
use super::step::Step;
use crate::accounts::LaunchRecord;
use crate::keeper::link::Exit;
use crate::protocol::{AgentState, PaneId, RunId};

/// What a process that the keeper no longer has is said to have ended by.
const LOST: Exit = Exit::Signal(9);
/// How long after a crash an agent may still say by itself that it has come to rest.
const REST_PATIENCE: Duration = Duration::from_secs(10);

/// The state is written before the keeper is asked for anything, so a crash can leave an order unsent, but none unknown.
pub fn recover(fleet: &mut Fleet, step: &mut Step<'_>, runs: &[Spawned]) {
    fleet.dying.retain(|dying| runs.iter().any(|spawned| spawned.run == dying.run));
    for dying in &fleet.dying {
        step.emit(Effect::HangUp { pane: dying.pane, run: dying.run, keeps_screen: false });
    }
    for id in fleet.ids_where(|_| true) {
        recover_pane(fleet, step, id, runs);
        survey(fleet, step, id, None);
        describe(fleet, step, id);
    }
}

/// The last server could no longer write the memo when it ended these agents, so what was to follow is not known.
pub fn restart_hung_up(fleet: &mut Fleet, step: &mut Step<'_>, hung_up: &[RunId]) {
    let is_lost = |pane: &Pane| {
        let seems_to_run = matches!(pane.life, Life::Running(process) if hung_up.contains(&process.run));
        seems_to_run && matches!(pane.occupant, Occupant::Agent)
    };
    for id in fleet.ids_where(is_lost) {
        let attempt = Attempt::new(step.new_ticket(), Cause::Restart);
        Lives { fleet, step }.begin(id, attempt);
    }
}

/// A server can crash between reading that an agent has come to rest and noting it, and no CLI says so twice.
pub fn notice_untold_rest(fleet: &mut Fleet, step: &mut Step<'_>, id: PaneId) {
    let (Some(crashed_at), Some(agent)) = (fleet.crashed_at, fleet.live_agent(id)) else { return };
    let status = match agent.state() {
        AgentState::Starting if !agent.turn.has_paused => "state=idle",
        // Its hook has told of the turn's end.
        AgentState::Working if !agent.turn.is_in_turn() && !agent.turn.has_background_task() => "state=done",
        _ => return,
    };
    let is_from_before = agent.stint.started_at.max(agent.stint.typed_into_at).is_some_and(|at| at <= crashed_at);
    let is_recent = step.now.steady.since(crashed_at) < 2 * REST_PATIENCE;
    if is_from_before
        && is_recent
        && step.has_passed(crashed_at, REST_PATIENCE)
        && shows_empty_composer(fleet, step, id)
    {
        Hearing { fleet, step }.on_status(id, status);
        step.note_progress();
    }
}

fn recover_pane(fleet: &mut Fleet, step: &mut Step<'_>, id: PaneId, runs: &[Spawned]) {
    let Ok(pane) = fleet.pane_mut(id) else { return };
    if let Some(launcher) = pane.launcher.clone() {
        return recover_launcher(fleet, step, id, launcher, runs);
    }
    let Some(run) = pane.life.run() else { return };
    let spawned = runs.iter().find(|spawned| spawned.run == run);
    match (&pane.life, spawned) {
        (Life::Spawning(..), Some(spawned)) => Lives { fleet, step }.on_spawned(spawned.clone()),
        (Life::Spawning(attempt, _), None) => pane.life = Life::Preparing(attempt.clone()),
        (Life::Running(_), None) if matches!(pane.occupant, Occupant::Agent) => start_again(fleet, step, id, runs),
        (Life::Running(_) | Life::Ending(..), None) => Exits { fleet, step }.on_exited(run, LOST),
        (Life::Ending(_, then), Some(_)) => {
            step.emit(Effect::HangUp { pane: id, run, keeps_screen: matches!(then, AfterEnd::Sleep) });
        }
        (Life::Running(_), Some(_)) => {
            if let Some(agent) = &pane.agent
                && let (Some(run), Some(process)) = (agent.stint.run, agent.stint.typed.clone())
            {
                step.emit(Effect::WatchTyped { pane: id, run, process });
            }
        }
        (
            Life::Queued | Life::AwaitsEnter | Life::Preparing(_) | Life::Sleeping | Life::Refused(_) | Life::Exited(_),
            _,
        ) => {}
    }
}

/// The last server went on after it could no longer write the memo. Any process that no pane knows may be this agent's next.
fn start_again(fleet: &mut Fleet, step: &mut Step<'_>, id: PaneId, runs: &[Spawned]) {
    let conversation = fleet.agent_record(id).and_then(LaunchRecord::full_conversation);
    for &Spawned { run, .. } in runs {
        if fleet.ids_where(|pane| pane.keepers_run() == Some(run)).is_empty() {
            fleet.dying.push(Dying { pane: id, run, conversation: conversation.clone() });
        }
    }
    let Ok(pane) = fleet.pane_mut(id) else { return };
    if let Some(agent) = &mut pane.agent {
        agent.stint.run = None;
    }
    pane.life = Life::Queued;
    let attempt = Attempt::new(step.new_ticket(), Cause::Restart);
    Lives { fleet, step }.begin(id, attempt);
}

fn recover_launcher(fleet: &mut Fleet, step: &mut Step<'_>, id: PaneId, launcher: KnownLauncher, runs: &[Spawned]) {
    if !runs.iter().any(|spawned| spawned.run == launcher.host.run) {
        return Exits { fleet, step }.on_exited(launcher.host.run, LOST);
    }
    let Ok(pane) = fleet.pane_mut(id) else { return };
    step.emit(Effect::WatchTyped { pane: id, run: launcher.watched_as, process: launcher.process });
    if let Life::Spawning(attempt, _) = &pane.life {
        pane.life = Life::Preparing(attempt.clone());
    }
}
