//! Following which conversation an agent has open, and what it is set to, where its hooks do not tell.

use serde::{Deserialize, Serialize};

use super::fleet::Fleet;
use super::glance::Glance;
use super::hearing::survey;
use super::refusal::Refusal;
use super::resident::Resident;
use super::sensing::source_of;
use super::step::Step;
use crate::accounts::SessionSettings;
use crate::agents::{StateSource, session};
use crate::protocol::message::{ModelChoice, Report};
use crate::protocol::{ConversationId, PaneId};

/// What a pane says of an agent that could not be brought back.
pub const UNTRACKED: &str = "its hooks are off, and its conversation cannot be followed";

/// What is known of one process's session.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Tracking {
    /// No hook of it has reported.
    pub is_unheard: bool,
    /// Its conversation was looked for on disk, and not found.
    pub is_unfound: bool,
    /// How its conversation's id begins, by the terminal's title.
    pub id_start: Option<String>,
    /// The model and effort that it last reported, and the permission mode that it had then.
    reported: Option<(ModelChoice, Option<String>)>,
}

impl Tracking {
    pub fn of_new_process() -> Self {
        Self { is_unheard: true, ..Self::default() }
    }
}

/// Whether a hook should have reported by now, and none has.
pub fn has_hooks_off(agent: &Resident) -> bool {
    let is_overdue = session::of(agent.provider).reports_at_start() || agent.turn.turns > 0;
    agent.stint.tracking.is_unheard && agent.turn.was_ready && is_overdue
}

pub fn is_untracked(agent: &Resident) -> bool {
    has_hooks_off(agent) && agent.stint.tracking.is_unfound
}

/// Fails if ending the agent could lose a conversation.
pub fn check_can_come_back(fleet: &Fleet, id: PaneId) -> Result<(), Refusal> {
    let Some(agent) = fleet.live_agent(id).filter(|agent| agent.turn.turns > 0) else { return Ok(()) };
    let has_no_id = fleet.ledger.record(id).is_some_and(|record| record.conversation.is_none());
    if has_no_id || is_untracked(agent) { Err(Refusal::ConversationUnknown(id)) } else { Ok(()) }
}

/// The start of the id that a title names, if it is not the one that was last seen.
pub fn news_in_title<'t>(fleet: &Fleet, id: PaneId, title: &'t str) -> Option<&'t str> {
    let agent = fleet.live_agent(id)?;
    let (_, id_start) = session::of(agent.provider).split_title(title);
    id_start.filter(|start| agent.stint.tracking.id_start.as_deref() != Some(start))
}

/// The permission mode on the agent's screen, if it is not the one on record.
pub fn new_permission_mode(fleet: &Fleet, glance: &mut dyn Glance, id: PaneId) -> Option<String> {
    let record = fleet.live_agent(id).and(fleet.ledger.record(id)).filter(|record| record.chat.is_none())?;
    if record.had_turn && session::of(record.provider).saves_settings() {
        return None;
    }
    let before = record.last_had.permission_mode.as_deref();
    glance.permission_mode(id, record.provider, before).filter(|shown| before != Some(shown))
}

/// Whether only what an agent draws can tell of a change in its conversation or its mode.
pub fn must_be_watched(fleet: &Fleet, id: PaneId) -> bool {
    let (Some(agent), Some(record)) = (fleet.live_agent(id), fleet.ledger.record(id)) else { return false };
    let has_saved_nothing = !record.had_turn && record.chat.is_none() && session::of(agent.provider).saves_settings();
    // These tell of a new mode by no hook.
    let is_read_on_screen = matches!(source_of(agent), StateSource::Hooks | StateSource::HooksAndScreen);
    (has_hooks_off(agent) || has_saved_nothing || is_read_on_screen) && !agent.turn.is_in_turn()
}

/// Whether a report would be noted: it is the first, or the model, the effort or the mode has changed since the last.
pub fn tells_of_change(fleet: &Fleet, glance: &mut dyn Glance, id: PaneId, report: &Report) -> bool {
    let (Ok(agent), Some(record)) = (fleet.agent(id), fleet.ledger.record(id)) else { return false };
    let now = report.in_use.clone().map(|choice| (choice, record.last_had.permission_mode.clone()));
    (now.is_some() && now != agent.stint.tracking.reported) || new_permission_mode(fleet, glance, id).is_some()
}

/// Puts on record what is learnt of one pane's session.
pub struct Tracker<'a, 's> {
    pub fleet: &'a mut Fleet,
    pub step: &'a mut Step<'s>,
    pub id: PaneId,
}

impl Tracker<'_, '_> {
    pub fn on_titled(&mut self, id_start: String) {
        if let Ok(agent) = self.fleet.agent_mut(self.id) {
            agent.stint.tracking.id_start = Some(id_start);
            survey(self.fleet, self.step, self.id, None);
        }
    }

    pub fn on_output(&mut self) {
        self.read_permission_mode();
        if self.fleet.live_agent(self.id).is_some_and(has_hooks_off) {
            survey(self.fleet, self.step, self.id, None);
        }
    }

    /// The agent has left `earlier`, which had a turn, for another conversation.
    pub fn on_left(&mut self, earlier: ConversationId) {
        if let Some(record) = self.fleet.ledger.record_mut(self.id)
            && session::of(record.provider).saves_settings()
        {
            record.last_had = SessionSettings { inherited_from: Some(earlier), ..SessionSettings::default() };
        }
    }

    pub fn read_permission_mode(&mut self) {
        if let Some(mode) = new_permission_mode(self.fleet, self.step.glance, self.id) {
            self.change_last_had(|last_had| last_had.permission_mode = Some(mode));
        }
    }

    /// The records are copied only if this changes one, so that nothing is saved for nothing.
    fn change_last_had(&mut self, change: impl FnOnce(&mut SessionSettings)) {
        let Some(before) = self.fleet.ledger.record(self.id).map(|record| &record.last_had) else { return };
        let mut changed = before.clone();
        change(&mut changed);
        if changed != *before
            && let Some(record) = self.fleet.ledger.record_mut(self.id)
        {
            record.last_had = changed;
        }
    }

    pub fn on_report(&mut self, report: &Report) {
        if let Some(names) = &report.mode_names {
            self.change_last_had(|last_had| last_had.mode_names.clone_from(names));
        }
        match &report.permission_mode {
            Some(mode) => self.change_last_had(|last_had| last_had.permission_mode = Some(mode.clone())),
            None => self.read_permission_mode(),
        }
        let mode = self.fleet.ledger.record(self.id).and_then(|record| record.last_had.permission_mode.clone());
        let Ok(agent) = self.fleet.agent_mut(self.id) else { return };
        agent.stint.tracking.is_unheard = false;
        let Some(in_use) = &report.in_use else { return };
        let Some((before, mode_before)) = agent.stint.tracking.reported.replace((in_use.clone(), mode.clone())) else {
            return;
        };
        // What it began with was not chosen in it. Nor is a model that comes with a mode, as under `opusplan`.
        if before != *in_use
            && mode_before == mode
            && let Some(record) = self.fleet.ledger.record_mut(self.id)
        {
            record.last_had.choice.effort.clone_from(&in_use.effort);
            if before.model != in_use.model {
                record.last_had.choice.model.clone_from(&in_use.model);
            }
        }
    }
}
