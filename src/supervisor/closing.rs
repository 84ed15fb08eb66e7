//! Closing panes, and forgetting those that closed by themselves a while ago.

use std::time::Duration;

use super::effect::{Closing, Effect};
use super::fleet::{Dying, Fleet, Lingering};
use super::pane::{Departed, Occupant};
use super::step::Step;
use crate::accounts::LaunchRecord;
use crate::protocol::{Conversation, PaneId};

/// A shutdown kills the panes before the server, so what ended by itself stays saved for this long.
pub const LINGER: Duration = Duration::from_secs(30);

/// Takes panes out of the fleet.
pub struct Closings<'a, 's> {
    pub fleet: &'a mut Fleet,
    pub step: &'a mut Step<'s>,
}

impl Closings<'_, '_> {
    pub fn close(&mut self, id: PaneId, why: Closing) {
        // Whoever follows events is told how it ended before they are told that it closed.
        self.fleet.publish(&mut self.step.effects);
        let conversation = self.fleet.agent_record(id).and_then(LaunchRecord::full_conversation);
        let Some(pane) = self.fleet.panes.remove(&id) else { return };
        if let Some(run) = pane.keepers_run() {
            self.fleet.dying.push(Dying { pane: id, run, conversation });
            self.step.emit(Effect::HangUp { pane: id, run, keeps_screen: false });
        }
        if matches!(why, Closing::ByItself) {
            let until = self.step.now.steady.plus(LINGER);
            self.fleet.lingering.insert(id, Lingering { saved: pane.saved(), until });
        } else {
            self.forget(id);
        }
        self.fleet.publish(&mut self.step.effects);
        self.step.emit(Effect::Closed(id, why));
        if pane.occupant == Occupant::SignIn {
            self.step.emit(Effect::SignInEnded { pane: id, succeeded: false });
        }
    }

    fn forget(&mut self, id: PaneId) {
        self.fleet.lingering.remove(&id);
        if self.fleet.ledger.record(id).is_some() {
            self.fleet.ledger.close(id);
        }
        self.step.emit(Effect::Forgotten(id));
    }

    /// The conversation has started, so no pane that has lost its process may bring it back too.
    pub fn stop_restoring(&mut self, conversation: &Conversation) {
        let records = self.fleet.ledger.records.panes.iter();
        let holders: Vec<PaneId> =
            records.filter(|(_, record)| record.is_of(conversation)).map(|(&id, _)| id).collect();
        for id in holders {
            if let Some(pane) = self.fleet.panes.get_mut(&id) {
                pane.departed = None;
            } else if self.fleet.lingering.contains_key(&id) {
                self.forget(id);
            }
        }
    }

    pub fn expire(&mut self) {
        let now = self.step.now.steady;
        for pane in self.fleet.panes.values_mut() {
            match pane.departed {
                Some(Departed { until, .. }) if until <= now => pane.departed = None,
                Some(Departed { until, .. }) => self.step.wake_at(until),
                None => {}
            }
        }
        let mut expired = Vec::new();
        for (&id, lingering) in &self.fleet.lingering {
            if lingering.until <= now {
                expired.push(id);
            } else {
                self.step.wake_at(lingering.until);
            }
        }
        for id in expired {
            self.forget(id);
        }
    }
}
