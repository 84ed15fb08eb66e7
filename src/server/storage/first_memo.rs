//! The migration of what a server of version 0.1.0 left in memory. It had each pane's agent in the pane's journal.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use serde::Deserialize;

use super::SavedSessions;
use super::memo::{Memo, Parting};
use crate::accounts::{Accounts, LaunchRecord};
use crate::agents::Agent;
use crate::host::process::Identity;
use crate::protocol::{AccountId, ConversationId, PaneId, RunId};
use crate::server::events::steady_now;
use crate::server::ptys::InheritedRun;
use crate::server::workspace::{Environments, new_ticket};
use crate::supervisor::{
    Affairs, AfterEnd, AfterSwitch, Attempt, Cause, Departed, LINGER, Life, Mover, Offer, Pane, Process, Resident,
    Trial, TypedProcess,
};

#[derive(Deserialize)]
pub struct FirstMemo {
    pub(super) sessions: SavedSessions,
    records: BTreeMap<PaneId, LaunchRecord>,
    accounts: Arc<Accounts>,
    /// `Environments`, with one more field.
    environments: serde_json::Value,
    named_config: Option<PathBuf>,
    handed_over: bool,
    has_readers: bool,
}

/// What a journal's status said of the pane's life.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct FirstStatus {
    run: Option<RunId>,
    stopped: Option<Stopped>,
    then: Option<FirstAfterEnd>,
    agent: Option<Agent>,
    typed: Option<(RunId, u32, Option<Identity>)>,
    plans: Plans,
    gateway_key: Option<String>,
}

#[derive(Deserialize)]
enum Stopped {
    AwaitsEnter,
    Refused(String),
    Exited(String),
}

#[derive(Deserialize)]
enum FirstAfterEnd {
    Start { moving_to: Option<AccountId> },
    Sleep,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Plans {
    offer: Option<Offer>,
    declined_move: bool,
    restart_queued: bool,
    follows_switch: bool,
    continue_when_ready: bool,
    came_from: Option<LaunchRecord>,
    was_moved: bool,
    is_retry: bool,
    draft: Option<String>,
    refused_by: Vec<AccountId>,
    locked: Vec<ConversationId>,
    chooses_folder: bool,
    note: Option<String>,
    next_note: Option<String>,
}

impl FirstMemo {
    pub fn migrate(
        self,
        mut statuses: BTreeMap<PaneId, FirstStatus>,
        runs: &BTreeMap<RunId, InheritedRun>,
    ) -> serde_json::Result<Memo> {
        let mut restoring = self.environments["restoring"] == true;
        let environments: Environments = serde_json::from_value(self.environments)?;
        let mut affairs = Affairs::restored(self.sessions.placed_panes());
        for (id, pane) in affairs.fleet.panes.iter_mut() {
            let status = statuses.remove(id).unwrap_or_default();
            // Its status may be older than its process, but the keeper's label is not.
            let own = runs
                .iter()
                .find(|(run, held)| Some(**run) == status.run || (held.label == id.to_string() && held.exit.is_none()));
            let was_about_to_start = status.run.is_some() || (pane.agent.is_some() && environments.any_given());
            if let Some(agent) = &mut pane.agent {
                take_plans(agent, &status.plans);
            }
            match (own, &status.stopped) {
                (Some((&run, held)), _) => {
                    go_on_running(
                        pane,
                        Process { run, pid: held.pid, attempt: new_ticket(), is_arriving: false },
                        status,
                    );
                }
                (None, Some(Stopped::Refused(why))) => pane.life = Life::Refused(why.clone()),
                (None, Some(Stopped::Exited(how))) => pane.life = Life::Exited(how.clone()),
                (None, Some(Stopped::AwaitsEnter)) => pane.life = Life::AwaitsEnter,
                (None, None) => restoring |= was_about_to_start,
            }
        }
        if restoring {
            affairs.begin_restore();
        }
        Ok(Memo {
            sessions: self.sessions.mux,
            affairs,
            records: self.records,
            accounts: self.accounts,
            environments,
            options: crate::mux::Options::default(),
            left_places: Vec::new(),
            colors: self.sessions.colors,
            named_config: self.named_config,
            config_text: None,
            parting: Parting {
                handed_over: self.handed_over,
                has_readers: self.has_readers,
                waiting_hooks: Vec::new(),
            },
        })
    }
}

fn take_plans(agent: &mut Resident, plans: &Plans) {
    // The chat's record tells that it was cut off.
    agent.offer = plans.offer.clone().filter(|offer| *offer != Offer::Continue);
    agent.after_switch = plans.restart_queued.then_some(AfterSwitch::Restart);
    agent.continue_when_ready = plans.continue_when_ready;
    agent.trial = plans.came_from.clone().map(|before| Trial { before, was_moved: plans.was_moved });
    agent.refused_by.clone_from(&plans.refused_by);
    agent.draft.clone_from(&plans.draft);
    agent.note.clone_from(&plans.note);
    agent.stint.is_retry = plans.is_retry;
    agent.stint.chooses_folder = plans.chooses_folder;
    agent.stint.locked.clone_from(&plans.locked);
    agent.stint.declined_move = plans.declined_move;
}

fn go_on_running(pane: &mut Pane, process: Process, status: FirstStatus) {
    pane.life = Life::Running(process);
    let is_current = status.run == Some(process.run);
    if is_current && let Some(then) = status.then {
        pane.life = Life::Ending(process, after_end(then, &status.plans));
    }
    let Some(agent) = &mut pane.agent else { return };
    agent.stint.run = Some(process.run);
    agent.stint.started_at = Some(steady_now());
    agent.stint.gateway_key = status.gateway_key;
    if !is_current {
        return;
    }
    if let Some((run, pid, identity)) = status.typed {
        agent.stint.run = Some(run);
        agent.stint.typed = Some(TypedProcess { pid, identity });
    }
    if let Some(turn) = status.agent {
        agent.turn = turn;
    } else {
        // It was typed in this shell, and had just ended by itself.
        pane.departed = Some(Departed::of(agent, steady_now().plus(LINGER)));
        pane.agent = None;
    }
}

fn after_end(then: FirstAfterEnd, plans: &Plans) -> AfterEnd {
    let cause = match then {
        FirstAfterEnd::Sleep => return AfterEnd::Sleep,
        FirstAfterEnd::Start { moving_to: Some(to) } => {
            // Only what was done automatically had a note.
            let by = if plans.next_note.is_some() { Mover::Balance } else { Mover::User };
            Cause::Move { to, by, then_continue: plans.continue_when_ready }
        }
        FirstAfterEnd::Start { moving_to: None } if plans.follows_switch => Cause::Switch,
        FirstAfterEnd::Start { moving_to: None } => Cause::Restart,
    };
    let mut attempt = Attempt::new(new_ticket(), cause);
    attempt.note.clone_from(&plans.next_note);
    attempt.holds_conversation = true;
    AfterEnd::Start(attempt)
}
