//! What agents say of themselves: status reports on their terminal, and hooks.

use std::fs;
use std::sync::Arc;

use jiff::Timestamp;

use super::Offer;
use crate::accounts::AccountKey;
use crate::accounts::usage::AccountUsage;
use crate::agents::{Agent, cli, on_disk};
use crate::protocol::message::{HookEvent, Report};
use crate::protocol::{AgentState, ConversationId, PaneId};
use crate::server::Server;
use crate::store::Paths;

impl Server {
    pub(in crate::server) fn on_agent_status(&mut self, id: PaneId, body: &str) {
        let Some(pane) = self.panes.get_mut(&id).filter(|pane| pane.agent.is_some()) else { return };
        // Quitting can take seconds, so it is the goodbye that has to follow the input closely.
        pane.is_leaving =
            body.split(':').any(|field| field == "state=clear") && !body.contains("id=") && pane.had_input_just_now();
        self.update_agent(id, |agent| agent.on_status(body, Timestamp::now()));
    }

    pub(in crate::server) fn on_report(&mut self, report: &Report) {
        let Some((&id, _)) = self.panes.iter().find(|(_, pane)| pane.agent_run() == Some(report.run)) else { return };
        // What it drew before it ran the hook comes first.
        self.drain_pty(id);
        if let Some((draft, pane)) = report.draft.clone().zip(self.panes.get_mut(&id)) {
            pane.plans.draft = Some(draft);
            return self.record_status(id);
        }
        let before = Arc::as_ptr(&self.ledger.records);
        if let Some(conversation) = report.conversation.clone() {
            let earlier = self.ledger.record(id).and_then(|record| record.conversation.clone());
            self.ledger.identify(id, conversation.clone(), report.transcript.clone());
            if earlier.as_ref() != Some(&conversation) {
                self.on_new_conversation(id, earlier, report);
            }
        }
        if let Some((choice, record)) =
            report.choice.clone().and_then(|choice| Some((choice, self.ledger.record_mut(id)?)))
        {
            record.chat.get_or_insert_default().choice = choice;
        }
        self.publish(id);
        if report.event == HookEvent::TurnBegan {
            self.ledger.turn_began(id);
        }
        let chooses_folder = |pane: &mut crate::server::panes::Pane| std::mem::take(&mut pane.plans.chooses_folder);
        if let Some(cwd) = report
            .cwd
            .clone()
            .filter(|_| report.event == HookEvent::Opened && self.panes.get_mut(&id).is_some_and(chooses_folder))
        {
            self.ledger.record_mut(id).into_iter().for_each(|record| record.cwd.clone_from(&cwd));
            self.panes.get_mut(&id).into_iter().for_each(|pane| pane.saved.cwd.clone_from(&cwd));
        }
        self.changed |= before != Arc::as_ptr(&self.ledger.records) || report.event != HookEvent::Usage;

        let last_stamp = self.panes.get(&id).and_then(|pane| pane.agent.as_ref()?.usage_stamp);
        if !report.windows.is_empty() && report.usage_stamp != last_stamp {
            self.with_usage_of(id, |usage| usage.record(report.windows.clone(), Timestamp::now()));
        }
        self.update_agent(id, |agent| agent.on_report(report));
    }

    /// The user has cleared, resumed or forked inside the agent.
    fn on_new_conversation(&mut self, id: PaneId, earlier: Option<ConversationId>, report: &Report) {
        if report.transcript.as_ref().is_some_and(|transcript| transcript.is_file()) {
            self.ledger.turn_began(id);
        }
        let Some(record) = self.ledger.record(id) else { return };
        let twice = self.check_not_open(record, Some(id)).err();
        if let Some(pane) = self.panes.get_mut(&id).filter(|_| cli(record.provider).facts().locks_earlier_conversations)
        {
            pane.plans.locked.extend(earlier);
        }
        twice.into_iter().for_each(|twice| {
            self.announce(&format!("Close {id}, or two agents will write to one transcript: {twice}"), true)
        });
    }

    /// Reports that hooks left while no server ran, in the order they were made.
    pub(in crate::server) fn read_spool(&mut self) {
        let entries = fs::read_dir(Paths::spool_of(&self.paths.state)).into_iter().flatten().flatten();
        let mut files: Vec<_> = entries
            .map(|entry| entry.path())
            .filter(|path| path.extension().is_some_and(|kind| kind == "report"))
            .collect();
        files.sort();
        for file in files {
            let report = fs::read(&file).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
            report.iter().for_each(|report| self.on_report(report));
            let _ = fs::remove_file(file);
        }
    }

    /// The account whose limits a pane's agent uses. One with a key of its own uses none that we know of.
    fn paying_account(&self, id: PaneId) -> Option<AccountKey> {
        self.panes.get(&id)?.agent.as_ref().filter(|agent| !agent.uses_key).and(self.ledger.record(id)?.account_key())
    }

    fn with_usage_of(&mut self, id: PaneId, change: impl FnOnce(&mut AccountUsage)) {
        if let Some(key) = self.paying_account(id) {
            self.change_usage(key, change);
        }
    }

    pub(in crate::server) fn change_usage(&mut self, key: AccountKey, change: impl FnOnce(&mut AccountUsage)) {
        let mut usage = self.usage.of(&key).clone();
        change(&mut usage);
        if usage != *self.usage.of(&key) && self.ledger.accounts.name(&key.id).is_some() {
            Arc::make_mut(&mut self.usage).accounts.insert(key, usage);
            self.changed = true;
        }
    }

    /// Every change of an agent's state goes through here, so that no waiter misses one.
    pub(in crate::server) fn update_agent(&mut self, id: PaneId, change: impl FnOnce(&mut Agent)) {
        let Some(pane) = self.panes.get_mut(&id).filter(|pane| pane.is_running()) else { return };
        let Some(agent) = &mut pane.agent else { return };
        let before = agent.clone();
        change(agent);
        if *agent == before {
            return;
        }
        let (state, turns, in_turn) = (agent.state, agent.turns, agent.is_in_turn());
        if turns != before.turns {
            // That input was a prompt, not a way out.
            (pane.last_input, pane.plans.declined_move, pane.plans.continue_when_ready) = (None, false, false);
            pane.plans.offer.take_if(|offer| *offer != Offer::Switch);
            pane.plans.note.take_if(|_| turns > 1 && !pane.plans.restart_queued);
            self.with_usage_of(id, |usage| usage.worked_since = usage.reading.is_some());
        }
        if in_turn != before.is_in_turn() {
            self.note_chat_turn(id, in_turn);
        }
        self.changed = true;
        self.record_status(id);
        if state != before.state && (turns > 0 || state == AgentState::Limited) {
            self.on_turn_state(id, state, before.state);
        }
        self.advance_waiters();
    }

    fn on_turn_state(&mut self, id: PaneId, state: AgentState, before: AgentState) {
        if matches!(state, AgentState::Done | AgentState::Limited) {
            self.read_limits_from_transcript(id);
            self.panes.get_mut(&id).into_iter().for_each(crate::server::panes::Pane::look_at_branch);
        }
        match state {
            AgentState::Limited => self.with_usage_of(id, |usage| usage.hit_limit(Timestamp::now())),
            AgentState::Done => self.with_usage_of(id, |usage| usage.cooldown_until = None),
            _ => {}
        }
        let is_kept = self.ledger.record(id).is_some_and(|record| record.keep.is_some());
        if let Some(plans) = self.panes.get_mut(&id).map(|pane| &mut pane.plans) {
            let came_from = plans.came_from.as_ref().and_then(|before| before.account.clone());
            match state {
                AgentState::Done => plans.came_from = None,
                AgentState::Error if plans.was_moved || !is_kept => {
                    plans.offer = came_from.map(Offer::Back).or(plans.offer.take())
                }
                AgentState::Limited => drop(plans.offer.take_if(|offer| matches!(offer, Offer::Back(_)))),
                _ => {}
            }
        }
        let news = match state {
            AgentState::Done => "has finished",
            AgentState::Blocked => "is waiting for your answer",
            AgentState::Error => "has failed",
            // An error that turns out to be the limit has been told already.
            AgentState::Limited if before == AgentState::Working => "has hit its usage limit",
            _ => return,
        };
        self.notify_if_unwatched(id, news);
    }

    /// Only a turn that has just been answered makes a transcript's last figures this account's.
    fn read_limits_from_transcript(&mut self, id: PaneId) {
        let (Some(key), Some(transcript)) =
            (self.paying_account(id), self.ledger.record(id).and_then(|record| record.transcript.clone()))
        else {
            return;
        };
        let cli = on_disk(key.provider);
        self.events.offload(
            move || cli.limits_of_last_turn(&transcript),
            |server, windows| server.change_usage(key, |usage| usage.record(windows, Timestamp::now())),
        );
    }

    pub(in crate::server) fn on_input_to_agent(&mut self, id: PaneId) {
        // The user has gone on by themselves.
        self.panes.get_mut(&id).into_iter().for_each(|pane| pane.plans.continue_when_ready = false);
        self.mark_seen(id);
    }

    pub(in crate::server) fn mark_seen(&mut self, id: PaneId) {
        if self.panes.get(&id).and_then(|pane| pane.agent.as_ref()).is_some_and(|agent| agent.state == AgentState::Done)
        {
            self.update_agent(id, Agent::mark_seen);
        }
    }

    /// An agent has exited with an error. If its CLI would not resume it on a new account, that is final.
    pub(in crate::server) fn on_agent_failed(&mut self, id: PaneId, last_words: &str) {
        let Some(pane) =
            self.panes.get_mut(&id).filter(|pane| pane.agent.as_ref().is_some_and(|agent| !agent.was_ready))
        else {
            return;
        };
        let (Some(before), Some(tried)) =
            (pane.plans.came_from.take(), self.ledger.record(id).and_then(|record| record.account.clone()))
        else {
            return;
        };
        let note = format!(
            "it would not resume on {}: {}",
            self.ledger.accounts.label(&tried),
            crate::terminal::printable(last_words)
        );
        let was_moved = pane.plans.was_moved;
        (pane.plans.continue_when_ready, pane.plans.next_note) = (false, Some(note.clone()).filter(|_| was_moved));
        pane.plans.refused_by.push(tried);
        self.ledger.go_back(id, &before);
        tracing::info!("{id} stays on its old account: its CLI did not resume on the new one");
        self.announce(&format!("{id} stays on its old account: {note}"), true);
        self.fail_moves(id, &note);
        if was_moved {
            self.start(id, None);
        }
    }
}
