//! Works out the state of an agent whose CLI may send no status reports, and tells it as such a report would.
//!
//! A built-in CLI's hooks mark its turns, and its screen shows the rest. One from the config has only its signals.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::clock::Monotonic;
use super::fleet::Fleet;
use super::hearing::Hearing;
use super::requests::{OpenRequest, Stage};
use super::resident::Resident;
use super::step::Step;
use crate::agents::{Agent, Shown, StateSource, cli, session};
use crate::protocol::message::HookEvent;
use crate::protocol::question::Route;
use crate::protocol::{AgentState, PaneId};
use crate::terminal::{Cue, Progress};

/// A CLI can draw its composer just before it asks whether to trust its folder.
const READY_PATIENCE: Duration = Duration::from_millis(400);
/// It can also draw it before it has loaded its conversation, and would send a prompt without that. So its first hook is
/// waited for, for this long in case its hooks are off.
const HOOK_PATIENCE: Duration = Duration::from_secs(15);
/// The screen can show a turn later than its hook does, and its end sooner.
const REST_PATIENCE: Duration = Duration::from_millis(1500);
/// A CLI that reports its state does so as it first draws. These count from then, and from its start.
const REPORT_PATIENCE: Duration = Duration::from_secs(2);
const SILENCE_PATIENCE: Duration = Duration::from_secs(10);
/// By then a built-in CLI shows something that is not known, as a newer version may.
const SCREEN_PATIENCE: Duration = Duration::from_secs(45);

/// The best way in which a process has told of its state. A worse one is ignored from then on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Voice {
    #[default]
    Silent,
    /// It tells that a turn is over, and never that one has begun.
    Bell,
    Progress,
    Reports,
}

/// What is remembered of one process.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Sensing {
    pub voice: Voice,
    /// Since when its screen has shown it ready, or for a CLI from the config, anything at all.
    shown_since: Option<Monotonic>,
    /// What its screen showed at this revision.
    #[serde(skip)]
    last_seen: Option<(u64, Option<Shown>)>,
}

pub fn source_of(agent: &Resident) -> StateSource {
    cli(agent.provider).facts().state_source
}

/// Whether the agent's state may change with its next output.
pub fn needs_screen(agent: &Resident) -> bool {
    match source_of(agent) {
        StateSource::Reports => false,
        StateSource::Hooks | StateSource::HooksAndScreen => true,
        StateSource::Signals => agent.turn.state == AgentState::Starting,
    }
}

/// Whether a bell or a progress report would change anything.
pub fn heeds(fleet: &Fleet, id: PaneId, cue: Cue) -> bool {
    let Some(agent) = fleet.live_agent(id).filter(|agent| source_of(agent) == StateSource::Signals) else {
        return false;
    };
    match cue {
        Cue::Bell => agent.stint.sensing.voice <= Voice::Bell && agent.turn.state != AgentState::Done,
        Cue::Progress(Progress::Going) if agent.turn.state == AgentState::Working => false,
        Cue::Progress(_) => agent.stint.sensing.voice <= Voice::Progress,
    }
}

/// Follows one agent.
pub struct Sensor<'a, 's> {
    pub fleet: &'a mut Fleet,
    pub step: &'a mut Step<'s>,
    pub id: PaneId,
}

impl Sensor<'_, '_> {
    fn change(&mut self, change: impl FnOnce(&mut Agent)) {
        Hearing { fleet: self.fleet, step: self.step }.update_turn(self.id, change);
        // A turn can begin and end within one step.
        self.fleet.publish(&mut self.step.effects);
        self.step.note_progress();
    }

    fn tell(&mut self, status: &str) {
        let now = self.step.now.wall;
        self.change(|turn| turn.on_status(status, now));
    }

    pub fn after_hook(&mut self, event: HookEvent) {
        let Ok(agent) = self.fleet.agent_mut(self.id) else { return };
        if source_of(agent) == StateSource::Reports {
            return;
        }
        if !agent.turn.was_ready {
            agent.stint.sensing.shown_since = None;
        }
        let status = match event {
            HookEvent::TurnBegan => "state=working",
            HookEvent::TurnEnded => "state=done",
            HookEvent::TurnStopped => agent.turn.status_of_stop(),
            _ => return,
        };
        agent.stint.sensing.shown_since = None;
        self.tell(status);
    }

    /// With no hooks, nothing else tells that there is a conversation to resume, or that a turn has its reply.
    pub fn after_status(&mut self) {
        let Ok(agent) = self.fleet.agent_mut(self.id) else { return };
        if source_of(agent) != StateSource::Signals || agent.turn.turns == 0 {
            return;
        }
        agent.turn.end_without_words();
        self.note_turn();
    }

    fn note_turn(&mut self) {
        if self.fleet.ledger.record(self.id).is_some_and(|record| !record.had_turn) {
            self.fleet.ledger.turn_began(self.id);
        }
    }

    pub fn on_cue(&mut self, cue: Cue) {
        if !heeds(self.fleet, self.id, cue) {
            return;
        }
        let Ok(agent) = self.fleet.agent_mut(self.id) else { return };
        agent.stint.sensing.voice = if cue == Cue::Bell { Voice::Bell } else { Voice::Progress };
        agent.turn.was_ready = true;
        let statuses: &[&str] = match cue {
            Cue::Bell => &["state=working", "state=done"],
            Cue::Progress(Progress::Going) => &["state=working"],
            Cue::Progress(Progress::Paused) => &["state=blocked"],
            Cue::Progress(Progress::Failed) => &["state=error"],
            Cue::Progress(Progress::Over) if agent.turn.is_in_turn() => &["state=done"],
            Cue::Progress(Progress::Over) if agent.turn.state.is_between_turns() => &[],
            Cue::Progress(Progress::Over) => &["state=idle"],
        };
        for status in statuses {
            self.tell(status);
        }
        self.after_status();
    }

    /// After every input.
    pub fn review(&mut self) {
        let Some(agent) = self.fleet.live_agent(self.id).filter(|agent| !agent.turn.is_being_set_up()) else { return };
        match source_of(agent) {
            StateSource::Reports => {}
            StateSource::Signals => self.notice_silence(),
            StateSource::Hooks | StateSource::HooksAndScreen => self.follow_screen(),
        }
    }

    fn has_run_for(&mut self, patience: Duration) -> bool {
        let started_at = self.fleet.agent(self.id).ok().and_then(|agent| agent.stint.started_at);
        started_at.is_some_and(|at| self.step.has_passed(at, patience))
    }

    fn has_shown_for(&mut self, patience: Duration) -> bool {
        let Ok(agent) = self.fleet.agent_mut(self.id) else { return false };
        let since = *agent.stint.sensing.shown_since.get_or_insert(self.step.now.steady);
        self.step.has_passed(since, patience)
    }

    fn notice_silence(&mut self) {
        let Ok(agent) = self.fleet.agent(self.id) else { return };
        let voice = agent.stint.sensing.voice;
        match agent.turn.state {
            AgentState::Starting if voice == Voice::Silent => {
                let has_drawn = !self.step.glance.screen_rows(self.id).is_empty();
                if (has_drawn && self.has_shown_for(REPORT_PATIENCE)) || self.has_run_for(SILENCE_PATIENCE) {
                    self.change(Agent::lose_track);
                }
            }
            // The bell has been seen, and nothing will tell of the next turn.
            AgentState::Idle if voice == Voice::Bell => self.change(Agent::lose_track),
            // Whatever was typed may have been a prompt.
            AgentState::Unknown if agent.stint.was_typed_in => self.note_turn(),
            _ => {}
        }
    }

    fn look(&mut self) -> Option<Shown> {
        let revision = self.step.glance.screen_revision(self.id);
        let agent = self.fleet.agent_mut(self.id).ok()?;
        let is_held = |request: &OpenRequest| request.route == Route::Held && request.stage == Stage::Open;
        if agent.stint.requests.open.iter().any(is_held) {
            return Some(Shown::Asking);
        }
        let last_seen = &mut agent.stint.sensing.last_seen;
        if last_seen.is_none_or(|(seen_at, _)| seen_at != revision) {
            *last_seen = Some((revision, self.step.glance.shown_state(self.id, agent.provider)));
        }
        last_seen.and_then(|(_, shown)| shown)
    }

    fn follow_screen(&mut self) {
        let shown = self.look();
        let Ok(agent) = self.fleet.agent_mut(self.id) else { return };
        if shown != Some(Shown::Ready) {
            agent.stint.sensing.shown_since = None;
        }
        let state = agent.turn.state;
        let is_in_turn = agent.turn.is_in_turn();
        let is_unheard = agent.stint.tracking.is_unheard;
        let may_miss_end = is_unheard || source_of(agent) == StateSource::HooksAndScreen;
        let is_unsettled = !agent.turn.was_ready || matches!(state, AgentState::Unknown | AgentState::Blocked);
        let has_paused = agent.turn.has_paused && state == AgentState::Starting;
        let status_of_stop = if is_unheard { "state=done" } else { agent.turn.status_of_stop() };
        let awaits_hook = is_unheard && !agent.turn.was_ready && session::of(agent.provider).reports_at_start();
        let ready_patience = if awaits_hook { HOOK_PATIENCE } else { READY_PATIENCE };
        match shown {
            Some(Shown::Asking) if state != AgentState::Blocked => self.tell("state=blocked"),
            Some(Shown::Working | Shown::Ready) if is_in_turn && state == AgentState::Blocked => {
                self.tell("state=working");
            }
            // Only where no hook does is a turn begun here, since the screen can lag behind the end of the last.
            Some(Shown::Working) if is_unheard && state.is_between_turns() => self.tell("state=working"),
            Some(Shown::Ready) if is_in_turn => {
                if may_miss_end && self.has_shown_for(REST_PATIENCE) {
                    self.tell(status_of_stop);
                }
            }
            Some(Shown::Ready) if is_unsettled && !has_paused && self.has_shown_for(ready_patience) => {
                self.tell("state=idle");
            }
            None if state == AgentState::Starting && self.has_run_for(SCREEN_PATIENCE) => {
                self.change(Agent::lose_track);
            }
            Some(Shown::Asking | Shown::Working | Shown::Ready) | None => {}
        }
    }
}
