//! Starts the panes that are queued: shells at once, and agents a few at a time, those that show first.

use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::clock::Monotonic;
use super::fleet::Fleet;
use super::life::{Attempt, Cause, Life};
use super::lives::Lives;
use super::readings::Certainty;
use super::resident::Resident;
use super::step::Step;
use crate::accounts::gate::RESTORES_AT_ONCE;
use crate::accounts::refused::RefusedRestore;
use crate::config::Config;
use crate::protocol::command::Command;
use crate::protocol::{AgentState, Failure, PaneId, Provider};
use crate::ui::words;

/// An agent that is not ready by then no longer holds up the next.
const TURN: Duration = Duration::from_secs(3);

/// The restore that is under way, if one is.
#[derive(Default, Serialize, Deserialize)]
pub struct Restore {
    is_under_way: bool,
    /// The agents that have their turn.
    starting: Vec<(PaneId, Monotonic)>,
    started: Vec<PaneId>,
    last_started_at: Monotonic,
    held_back: usize,
    /// The agents that were saved, until the user has been told of them.
    #[serde(default)]
    pub brought_back: Vec<PaneId>,
}

/// Tells which of these agents had finished with nobody looking, which were cut off, and what has those go on.
pub fn tell_of_unfinished(fleet: &Fleet, among: &[PaneId], to_continue: &str) -> Option<String> {
    let those = |suits: fn(&Resident) -> bool| {
        let mut ids: Vec<PaneId> = among.iter().copied().filter(|&id| fleet.agent(id).is_ok_and(suits)).collect();
        ids.sort();
        ids.iter().map(PaneId::to_string).collect::<Vec<_>>()
    };
    let finished = those(|agent| agent.attention.has_finished_unseen());
    let cut_off = those(Resident::is_cut_off);
    let mut sentences = Vec::new();
    if !finished.is_empty() {
        sentences.push(format!("{} had finished: {}.", words::count(finished.len(), "agent"), finished.join(", ")));
    }
    if !cut_off.is_empty() {
        sentences.push(format!(
            "{} cut off in mid-turn: {}. Nothing was sent again; {to_continue} has them go on.",
            words::count(cut_off.len(), "agent"),
            cut_off.join(", "),
        ));
    }
    (!sentences.is_empty()).then(|| sentences.join(" "))
}

fn tell_of_return(fleet: &Fleet, config: &Config, brought_back: &[PaneId]) -> String {
    let has_process_or_sleeps = |id: &&PaneId| fleet.pane(**id).is_ok_and(|pane| pane.life.refusal().is_none());
    let back = brought_back.iter().filter(has_process_or_sleeps).count();
    let mut text = if back == brought_back.len() {
        format!("{} came back.", words::count(back, "agent"))
    } else {
        format!("{back} of {} came back.", words::count(brought_back.len(), "agent"))
    };
    if let Some(unfinished) = tell_of_unfinished(fleet, brought_back, &config.keys_to_run(&Command::continue_all())) {
        text += &format!(" {unfinished}");
    }
    text
}

impl Restore {
    pub fn begin(&mut self) {
        self.is_under_way = true;
    }

    pub fn advance(&mut self, fleet: &mut Fleet, step: &mut Step<'_>) {
        if !self.is_under_way {
            return;
        }
        self.starting.retain(|&(id, since)| {
            let is_active = fleet.pane(id).is_ok_and(|pane| pane.life.is_active());
            let is_starting = fleet.agent(id).is_ok_and(|agent| agent.state() == AgentState::Starting);
            is_active && is_starting && !step.has_passed(since, TURN)
        });
        let mut queued = fleet.ids_where(|pane| matches!(pane.life, Life::Queued));
        queued.sort_by_cached_key(|&id| step.glance.prominence(id));
        for id in queued {
            // The order also decides who gets the last places under `max_panes`, so nothing overtakes.
            if self.may_get_room(fleet, step, id) {
                return;
            }
            if let Ok(agent) = fleet.agent(id) {
                if self.starting.len() >= RESTORES_AT_ONCE || awaits_readings(fleet, step, agent.provider) {
                    return;
                }
                self.starting.push((id, step.now.steady));
            }
            self.start(Lives { fleet, step }, id);
        }
        if !self.has_unfinished_start(fleet) {
            self.finish(fleet, step);
        }
    }

    fn has_unfinished_start(&self, fleet: &Fleet) -> bool {
        let mut panes = self.started.iter().filter_map(|id| fleet.panes.get(id));
        panes.any(|pane| matches!(pane.life, Life::Preparing(_) | Life::Spawning(..)))
    }

    /// Whether the gate would refuse a pane now, though a start before it may yet fail and leave it a place.
    fn may_get_room(&self, fleet: &mut Fleet, step: &mut Step<'_>, id: PaneId) -> bool {
        self.has_unfinished_start(fleet)
            && (Lives { fleet, step }).pass_gate(id).is_err()
            && !step.has_passed(self.last_started_at, TURN)
    }

    fn start(&mut self, mut lives: Lives<'_, '_>, id: PaneId) {
        self.started.push(id);
        self.last_started_at = lives.step.now.steady;
        let attempt = Attempt::new(lives.step.new_ticket(), Cause::Restore);
        match lives.pass_gate(id) {
            Ok(()) => lives.begin(id, attempt),
            Err(refusal) => {
                self.held_back += 1;
                record_refusal(&mut lives, id, &refusal);
                lives.fail(id, &attempt, refusal);
            }
        }
    }

    fn finish(&mut self, fleet: &Fleet, step: &mut Step<'_>) {
        let Self { held_back, brought_back, .. } = std::mem::take(self);
        if !brought_back.is_empty() {
            step.announce(tell_of_return(fleet, step.config(), &brought_back), false);
        }
        if held_back > 0 {
            let panes = words::count(held_back, "pane");
            step.announce(format!("{panes} held back by a limit; \"orca-tui refused\" lists the agents"), true);
        }

        step.note_progress();
    }
}

/// Were they all to wait for readings inside their turns, they would all start together afterwards.
fn awaits_readings(fleet: &Fleet, step: &mut Step<'_>, provider: Provider) -> bool {
    let may_be_placed = step.config().balance.place && fleet.ledger.accounts.of(provider).next().is_some();
    may_be_placed && step.await_readings(fleet, provider, Certainty::Acting).is_err()
}

fn record_refusal(lives: &mut Lives<'_, '_>, id: PaneId, refusal: &Failure) {
    let fleet = &mut *lives.fleet;
    if let Ok(pane) = fleet.pane_mut(id) {
        pane.held_back = true;
    }
    let Some(record) = fleet.agent_record(id) else { return };
    let Some(conversation) = record.conversation.clone() else { return };
    let entry = RefusedRestore {
        provider: record.provider,
        conversation,
        cwd: record.cwd.clone(),
        reason: refusal.message.clone(),
        time: lives.step.now.wall,
    };
    Arc::make_mut(&mut fleet.refused).add(entry);
}
