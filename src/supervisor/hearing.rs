//! What agents say of themselves: status reports on their terminal, and hooks.

use std::path::{Path, PathBuf};

use super::activity::{had_input_just_now, last_input};
use super::attention::Attention;
use super::clock::Now;
use super::describing::{self, describe, snapshot};
use super::effect::{ConversationSearch, Effect, Survey};
use super::fleet::Fleet;
use super::glance::Glance;
use super::input::Surveyed;
use super::life::Life;
use super::pane::Occupant;
use super::questions;
use super::readings::ProbeBatch;
use super::resident::Offer;
use super::sensing::{Sensor, Voice};
use super::step::Step;
use super::tracking::{Tracker, has_hooks_off, tells_of_change};
use crate::accounts::usage::AccountUsage;
use crate::accounts::{AccountKey, balance};
use crate::agents::gist::Gist;
use crate::agents::transcript::revealed;
use crate::agents::{Agent, cli, registry};
use crate::protocol::message::{HookEvent, Report};
use crate::protocol::question::ToolCall;
use crate::protocol::{AgentState, ConversationId, Failure, PaneId, Provider};

/// Has the disk around an agent looked at again.
pub fn survey(fleet: &Fleet, step: &mut Step<'_>, pane: PaneId, limits_of: Option<AccountKey>) {
    let Some(record) = fleet.agent_record(pane) else { return };
    let transcript = record.full_conversation().zip(record.transcript.clone());
    let home = fleet.paying_account(pane).zip(record.home.clone());
    step.emit(Effect::Survey(Survey {
        pane,
        cwd: record.cwd.clone(),
        transcript,
        search: search(fleet, pane),
        home,
        limits_of,
    }));
}

fn search(fleet: &Fleet, id: PaneId) -> Option<ConversationSearch> {
    let agent = fleet.live_agent(id)?;
    let record = fleet.ledger.record(id)?;
    let id_start = agent.stint.tracking.id_start.clone();
    let is_other = |start: &String| record.conversation.as_ref().is_none_or(|known| !known.starts_with(start));
    let is_wanted = match &id_start {
        Some(start) => is_other(start),
        None => has_hooks_off(agent),
    };
    if !is_wanted {
        return None;
    }
    let pid = match &agent.stint.typed {
        Some(typed) => typed.pid,
        None => fleet.pane(id).ok()?.life.process()?.pid,
    };
    Some(ConversationSearch {
        run: agent.stint.run?,
        provider: agent.provider,
        home: record.home.clone()?,
        pid,
        id_start,
    })
}

fn says_turn_ended(status: &str) -> bool {
    status.split(':').any(|field| matches!(field, "state=done" | "state=error")) && !status.contains("id=")
}

fn says_goodbye(status: &str) -> bool {
    status.split(':').any(|field| field == "state=clear") && !status.contains("id=")
}

/// The provider of an agent that reports from a pane which started none, if that is news and could be on a wrong login.
fn stray_in(fleet: &Fleet, id: PaneId, body: &str) -> Option<Provider> {
    let pane = fleet.pane(id).ok().filter(|pane| pane.agent.is_none() && pane.occupant != Occupant::SignIn)?;
    let app = body.split(':').find_map(|field| field.strip_prefix("app="))?;
    let provider = registry::named(app.split('-').next()?)?;
    let has_accounts = fleet.ledger.accounts.of(provider).next().is_some();
    (has_accounts && !pane.told_of_stray && !says_goodbye(body)).then_some(provider)
}

/// Whether a status report says only what is known already.
pub fn is_old_status(fleet: &Fleet, id: PaneId, body: &str, now: Now) -> bool {
    let Ok(agent) = fleet.agent(id) else { return stray_in(fleet, id, body).is_none() };
    let mut turn = agent.turn.clone();
    turn.on_status(body, now.wall);
    turn == agent.turn && !says_goodbye(body) && !agent.stint.said_goodbye
}

/// Claude Code reports its usage whenever it draws its status line, and mostly the same as the last time.
pub fn is_old_reading(fleet: &Fleet, glance: &mut dyn Glance, report: &Report) -> bool {
    let Some(id) = fleet.pane_of_agent(report.run) else { return true };
    let (Ok(agent), Some(record)) = (fleet.agent(id), fleet.ledger.record(id)) else { return false };
    report.event == HookEvent::Usage
        && report.usage_stamp == agent.turn.usage_stamp
        && report.conversation.as_ref().is_none_or(|told| Some(told) == record.conversation.as_ref())
        && report.choice.is_none()
        && report.draft.is_none()
        && !describing::tells_more(&agent.gist, report)
        && !tells_of_change(fleet, glance, id, report)
}

/// Takes in what agents report.
pub struct Hearing<'a, 's> {
    pub fleet: &'a mut Fleet,
    pub step: &'a mut Step<'s>,
}

impl Hearing<'_, '_> {
    pub fn on_status(&mut self, id: PaneId, body: &str) {
        if let Some(provider) = stray_in(self.fleet, id, body)
            && let Ok(pane) = self.fleet.pane_mut(id)
        {
            pane.told_of_stray = true;
            let text = format!(
                "The {provider} in {id} was not started through orca-tui, so no keep or project applies to it, and it will not be restored. Have it started as \"{provider}\"."
            );
            self.step.announce(text, true);
        }
        let Ok(pane) = self.fleet.pane(id) else { return };
        // Quitting can take seconds, so it is the goodbye that has to follow the input closely.
        let is_leaving = says_goodbye(body) && had_input_just_now(id, pane, self.step);
        let was_typed_in = last_input(id, pane, self.step).is_some();
        let Ok(agent) = self.fleet.agent_mut(id) else { return };
        agent.stint.is_leaving = is_leaving;
        agent.stint.sensing.voice = Voice::Reports;
        agent.stint.said_goodbye = says_goodbye(body);
        let now = self.step.now.wall;
        // A quick turn can be over before its CLI has said that it works, and then only a hook would have told of it.
        if was_typed_in && has_hooks_off(agent) && agent.turn.state == AgentState::Idle && says_turn_ended(body) {
            self.update_turn(id, |turn| turn.on_status("state=working", now));
        }
        self.update_turn(id, |turn| turn.on_status(body, now));
        Sensor { fleet: self.fleet, step: self.step, id }.after_status();
        if self.fleet.live_agent(id).is_some_and(has_hooks_off) {
            Tracker { fleet: self.fleet, step: self.step, id }.on_output();
        }
    }

    /// A report from a process that has been replaced, or from an agent nested in the pane's own, has no pane.
    pub fn on_report(&mut self, report: &Report) {
        let Some(id) = self.fleet.pane_of_agent(report.run) else { return };
        let Ok(agent) = self.fleet.agent_mut(id) else { return };
        if report.draft.is_some() {
            agent.draft.clone_from(&report.draft);
            return;
        }
        if matches!(report.event, HookEvent::CallBegan | HookEvent::CallEnded) {
            return self.on_call(id, report);
        }
        let is_new_reading = !report.windows.is_empty() && report.usage_stamp != agent.turn.usage_stamp;
        let names_folder = report.event == HookEvent::Opened && std::mem::take(&mut agent.stint.chooses_folder);

        if let Some(conversation) = &report.conversation {
            self.identify(id, conversation, report.transcript.clone());
        }
        Tracker { fleet: self.fleet, step: self.step, id }.on_report(report);
        if let Some(choice) = &report.choice
            && let Some(record) = self.fleet.ledger.record_mut(id)
        {
            record.chat.get_or_insert_default().choice = choice.clone();
        }
        // The conversation is told of before the turn that it begins with.
        self.fleet.publish(&mut self.step.effects);
        if report.event == HookEvent::TurnBegan {
            self.fleet.ledger.turn_began(id);
        }
        if names_folder && let Some(cwd) = &report.cwd {
            self.follow_to_folder(id, cwd);
        }
        if is_new_reading {
            let now = self.step.now.wall;
            self.change_usage(id, |usage| usage.record(report.windows.clone(), now));
        }
        describing::take_report(self.fleet, id, report);
        self.update_turn(id, |turn| turn.on_report(report));
        Sensor { fleet: self.fleet, step: self.step, id }.after_hook(report.event);
    }

    fn on_call(&mut self, id: PaneId, report: &Report) {
        let Ok(agent) = self.fleet.agent_mut(id) else { return };
        let stint = &mut agent.stint;
        match &report.call {
            Some(ToolCall { key, line }) if report.event == HookEvent::CallBegan => {
                stint.requests.begin_call(ToolCall { key: *key, line: revealed(line, stint.gateway_key.as_slice()) });
            }
            ended => stint.requests.end_call(ended.as_ref().map(|call| call.key)),
        }
        questions::refresh(self.fleet, self.step, id);
    }

    fn follow_to_folder(&mut self, id: PaneId, cwd: &Path) {
        if let Some(record) = self.fleet.ledger.record_mut(id) {
            record.cwd = cwd.into();
        }
        if let Ok(pane) = self.fleet.pane_mut(id) {
            pane.go_to(cwd.into());
        }
        survey(self.fleet, self.step, id, None);
    }

    fn identify(&mut self, id: PaneId, conversation: &ConversationId, transcript: Option<PathBuf>) {
        let earlier = self.fleet.ledger.record(id).and_then(|record| record.conversation.clone());
        let had_turn = self.fleet.ledger.record(id).is_some_and(|record| record.had_turn);
        self.fleet.ledger.identify(id, conversation.clone(), transcript);
        if earlier.as_ref() == Some(conversation) {
            return;
        }
        if had_turn && let Some(earlier) = earlier.clone() {
            Tracker { fleet: self.fleet, step: self.step, id }.on_left(earlier);
        }
        // The user has cleared, resumed or forked inside the agent. If its transcript exists, it has had a turn.
        survey(self.fleet, self.step, id, None);
        if earlier.is_some()
            && let Ok(agent) = self.fleet.agent_mut(id)
        {
            agent.gist = Gist::default();
            agent.attention = Attention::default();
        }
        describe(self.fleet, self.step, id);
        if let Some(record) = self.fleet.ledger.record(id)
            && let Err(twice) = self.fleet.check_not_open(record, Some(id))
        {
            let twice = Failure::from(twice);
            self.step.announce(format!("Close {id}, or two agents will write to one transcript: {twice}"), true);
        }
        self.tell_if_kept_elsewhere(id);
        if let Ok(agent) = self.fleet.agent_mut(id)
            && cli(agent.provider).facts().locks_earlier_conversations
        {
            agent.stint.locked.extend(earlier);
        }
    }

    /// The CLI's own picker knows nothing of keeps.
    fn tell_if_kept_elsewhere(&mut self, id: PaneId) {
        let ledger = &self.fleet.ledger;
        let Some(record) = ledger.record(id) else { return };
        if let Some(keep) = ledger.keep_of(record)
            && Some(&keep.account) != record.account.as_ref()
            && record.had_turn
        {
            let label = ledger.accounts.label(&keep.account);
            let text = format!("The conversation that {id} has opened is kept on {label}. Restart it to go on there.");
            self.step.announce(text, true);
        }
    }

    pub fn on_surveyed(&mut self, found: Surveyed) {
        if let Some((account, stamp)) = found.login {
            self.ask_if_login_is_new(found.pane, account, stamp);
        }
        if let Some((account, windows)) = found.limits {
            let now = self.step.now.wall;
            self.fleet.change_usage(account, |usage| usage.record(windows, now));
        }
        let Ok(agent) = self.fleet.agent_mut(found.pane) else { return };
        agent.branch = found.branch;
        if let Some((run, open)) = found.open
            && agent.stint.run == Some(run)
        {
            let id_start = agent.stint.tracking.id_start.as_deref().unwrap_or_default();
            agent.stint.tracking.is_unfound = open.is_none();
            // The title may have moved on since.
            if let Some(open) = open.filter(|open| open.starts_with(id_start)) {
                self.identify(found.pane, &open, None);
            }
        }
        let conversation = self.fleet.ledger.record(found.pane).and_then(|record| record.conversation.as_ref());
        if found.stored.is_some() && found.stored.as_ref() == conversation {
            self.fleet.ledger.turn_began(found.pane);
        }
    }

    fn ask_if_login_is_new(&mut self, id: PaneId, account: AccountKey, stamp: u64) {
        let known = self.fleet.ledger.accounts.logins.get(&account).and_then(|login| login.stamp);
        let accounts = vec![account];
        if known != Some(stamp) && !self.step.readings.is_probing_any_of(&accounts) {
            let env = self.step.glance.environment(Some(id));
            self.step.probe(self.fleet, ProbeBatch { accounts, with_usage: false, ticket: None }, env);
        }
    }

    fn change_usage(&mut self, id: PaneId, change: impl FnOnce(&mut AccountUsage)) {
        if let Some(account) = self.fleet.paying_account(id) {
            self.fleet.change_usage(account, change);
        }
    }

    /// Changes what an agent is doing, with all that follows from it. A process that is ending changes nothing.
    pub fn update_turn(&mut self, id: PaneId, change: impl FnOnce(&mut Agent)) {
        let Ok(pane) = self.fleet.pane_mut(id) else { return };
        let (Life::Spawning(..) | Life::Running(_), Some(agent)) = (&pane.life, &mut pane.agent) else { return };
        let state_before = agent.turn.state;
        let blocked_on_before = agent.turn.blocked_on.clone();
        let turns_before = agent.turn.turns;
        let was_ready = agent.turn.was_ready;
        let was_over = agent.last_turn().map(|turn| turn.is_over);
        let was_being_set_up = agent.turn.is_being_set_up();
        change(&mut agent.turn);
        if was_being_set_up && !agent.turn.is_being_set_up() {
            agent.stint.started_at = Some(self.step.now.steady);
        }
        if agent.turn.turns != turns_before {
            // A chat's reports do not say when they were sent.
            agent.turn.began_at.get_or_insert(self.step.now.wall);
        }
        let is_over = agent.last_turn().map(|turn| turn.is_over);
        let is_newly_ready = agent.turn.was_ready && !was_ready;
        let state = agent.turn.state;
        let turns = agent.turn.turns;
        let requests = &mut agent.stint.requests;
        if state != state_before || agent.turn.blocked_on != blocked_on_before {
            requests.on_status(state == AgentState::Blocked);
            if let (Some(before), Some(now)) = (&blocked_on_before, &agent.turn.blocked_on) {
                requests.on_next_dialog(before, now);
            }
        }
        if state.is_between_turns() && !state_before.is_between_turns() && !agent.turn.is_in_turn() {
            requests.end_call(None);
        }

        if is_newly_ready {
            survey(self.fleet, self.step, id, None);
            describe(self.fleet, self.step, id);
        }
        if is_newly_ready || turns != turns_before || is_over != was_over {
            snapshot(self.fleet, self.step, id, turns > 0);
        }
        if turns != turns_before {
            self.on_new_turn(id);
        }

        if state != state_before && (turns > 0 || state == AgentState::Limited) {
            self.on_turn_state(id, state);
        }
        questions::refresh(self.fleet, self.step, id);
    }

    fn on_new_turn(&mut self, id: PaneId) {
        let Ok(pane) = self.fleet.pane_mut(id) else { return };
        let Some(agent) = &mut pane.agent else { return };
        // That input was a prompt, and neither a draft nor a way out.
        pane.input_counts_from = self.step.now.steady;
        pane.comments.on_new_turn();
        agent.stint.typed_into_at = None;
        agent.stint.declined_move = false;
        agent.continue_when_ready = false;
        agent.attention = Attention::default();
        agent.gist.reply = None;
        if agent.offer != Some(Offer::Switch) {
            agent.offer = None;
        }
        if agent.turn.turns > 1 && agent.after_switch.is_none() {
            agent.note = None;
        }
        self.change_usage(id, |usage| usage.worked_since = usage.reading.is_some());
    }

    fn on_turn_state(&mut self, id: PaneId, state: AgentState) {
        let now = self.step.now.wall;
        let is_kept = self.fleet.is_kept(id);
        if !matches!(state, AgentState::Starting | AgentState::Working) {
            describe(self.fleet, self.step, id);
        }
        let own = self.fleet.ledger.record(id).and_then(|record| record.account_key());
        let came_from = self.fleet.agent(id).ok().and_then(|agent| agent.trial.as_ref()?.before.account_key());
        let policy = &self.step.config().balance;
        let may_go_back = own.zip(came_from).is_some_and(|(own, came_from)| {
            balance::share_a_pool(policy, &self.fleet.ledger.accounts, &own, &came_from.id)
        });
        let Ok(agent) = self.fleet.agent_mut(id) else { return };
        agent.attention.on_state(state, agent.turn.turns > 0);
        match state {
            AgentState::Done => {
                agent.trial = None;
                self.change_usage(id, |usage| usage.cooldown_until = None);
                survey(self.fleet, self.step, id, self.fleet.paying_account(id));
            }
            AgentState::Limited => {
                if matches!(agent.offer, Some(Offer::Back(_))) {
                    agent.offer = None;
                }
                self.change_usage(id, |usage| usage.hit_limit(now));
                survey(self.fleet, self.step, id, self.fleet.paying_account(id));
            }
            AgentState::Error => {
                if let Some(trial) = &agent.trial
                    && (trial.was_moved || !is_kept)
                    && may_go_back
                {
                    agent.offer = trial.before.account.clone().map(Offer::Back);
                }
            }
            AgentState::Starting
            | AgentState::Idle
            | AgentState::Working
            | AgentState::Blocked
            | AgentState::Unknown => {}
        }
    }
}
