//! What is done to agents without a command: restarts after a switch, moves, "continue", comments, and sleep.
//!
//! All of it is worked out afresh from the state after each input. An action that has to wait for the disk is not
//! begun, and is worked out again when the disk answers. So it is checked at the last moment, and dropped if its reason
//! has gone.

use std::time::Duration;

use jiff::SignedDuration;

use super::activity::{activity, can_take_prompt, composer, is_free, last_input, shows_empty_composer};
use super::comments;
use super::effect::Effect;
use super::errands::Asker;
use super::fleet::Fleet;
use super::glance::ComposerState;
use super::hearing::Hearing;
use super::life::{Attempt, Cause, Life, Mover};
use super::lives::Lives;
use super::owed_enter;
use super::pane::Pane;
use super::prompts::{BEGIN_PATIENCE, DRAFT_PATIENCE, DRAFT_RECHECK};
use super::questions;
use super::readings::Certainty;
use super::recovery::notice_untold_rest;
use super::resident::{AfterSwitch, Offer, RESTART_QUEUED, Resident};
use super::sensing::{self, Sensor};
use super::standing::{is_bound, is_left_behind};
use super::step::Step;
use super::ticket::Halt;
use super::waiters::Waiters;
use crate::accounts::AccountKey;
use crate::accounts::balance::{self, Stay, Tenant};
use crate::accounts::usage::FRESH_FOR;
use crate::agents::cli;
use crate::agents::gist::CONTINUE;
use crate::config::{Config, Moving};
use crate::protocol::{AccountId, AgentState, PaneId};

/// The reading that says when a limit resets comes just after the limit, and only while the process lives.
const RESET_REPORT_PATIENCE: SignedDuration = SignedDuration::from_millis(1500);
/// An agent that was moved, and has said nothing by then, is taken to have resumed.
const RESUME_PATIENCE: Duration = Duration::from_secs(15);

/// Whether a prompt that the limit refused may yet be sent on another account.
pub fn awaits_retry(agent: &Resident, config: &Config) -> bool {
    let was_the_retry = agent.stint.is_retry && agent.turn.turns == 1;
    let was_refused = agent.state() == AgentState::Limited && agent.turn.unanswered.is_some();
    config.balance.retry_on_limit && was_refused && !was_the_retry
}

/// Whether anything here may be waiting for a draft to go or a dialog to come, which only an agent's output shows.
pub fn watches_screen(pane: &Pane, config: &Config) -> bool {
    let Some(agent) = pane.live_agent() else { return false };
    let by_policy = config.balance.moving != Moving::Off
        || config.balance.continue_after_reset
        || config.agents.sleep_after_seconds > 0;
    let has_plans = by_policy
        || agent.after_switch.is_some()
        || agent.continue_when_ready
        || agent.first_prompt.is_some()
        || pane.comments.are_due();
    let may_show_dialog = agent.turn.state == AgentState::Blocked || questions::quiet_moment(agent).is_some();
    sensing::needs_screen(agent) || may_show_dialog || (has_plans && !agent.turn.is_in_turn())
}

/// Applies the automatic rules.
pub struct Review<'a, 's> {
    pub fleet: &'a mut Fleet,
    pub step: &'a mut Step<'s>,
    pub waiters: &'a Waiters,
}

/// How an automatic start has come out.
#[derive(PartialEq, Eq)]
enum Acted {
    Begun,
    NotYet,
    Refused,
}

impl<'s> Review<'_, 's> {
    fn lives(&mut self) -> Lives<'_, 's> {
        Lives { fleet: self.fleet, step: self.step }
    }

    fn hearing(&mut self) -> Hearing<'_, 's> {
        Hearing { fleet: self.fleet, step: self.step }
    }

    pub fn review_all(&mut self) {
        for id in self.fleet.ids_where(|pane| pane.agent.is_some()) {
            self.review(id);
        }
        self.wake_when_usage_changes();
    }

    /// Each rule looks at the agent anew, so it does nothing if one before it has ended the process.
    fn review(&mut self, id: PaneId) {
        Sensor { fleet: self.fleet, step: self.step, id }.review();
        questions::refresh(self.fleet, self.step, id);
        notice_untold_rest(self.fleet, self.step, id);
        if self.end_arrival(id) {
            return;
        }
        self.sleep_if_evicted(id);
        self.follow_switch(id);
        self.notice_limit_dialog(id);
        self.send_first_prompt(id);
        if self.resting_agent(id).is_some() {
            self.give_back_draft(id);
            self.retry_refused_prompt(id);
            self.balance(id);
            self.lift_limit(id);
            self.send_continue(id);
        }
        if !self.waiters.is_prompting(id) {
            comments::deliver(self.fleet, self.step, id);
        }
        self.sleep_if_idle(id);
        owed_enter::pay(self.fleet, self.step, id);
    }

    /// An agent that runs, and is between two turns.
    fn resting_agent(&self, id: PaneId) -> Option<&Resident> {
        self.fleet.live_agent(id).filter(|agent| agent.state().is_between_turns())
    }

    /// What the screen says of usage, and what is decided from it, changes at these times.
    fn wake_when_usage_changes(&mut self) {
        let now = self.step.now.wall;
        let readings_matter = self.step.glance.is_watched() || self.step.config().balance.moving != Moving::Off;
        let mut moments = Vec::new();
        for account in self.fleet.ledger.records.panes.values().filter_map(|record| record.account_key()) {
            let usage = self.fleet.usage.of(&account);
            moments.extend(usage.cooldown_until);
            if readings_matter && let Some(reading) = &usage.reading {
                moments.extend(reading.windows.iter().filter_map(|window| window.resets_at));
                moments.extend(reading.read_at.checked_add(FRESH_FOR).ok());
            }
        }
        if let Some(next) = moments.into_iter().filter(|&moment| moment > now).min() {
            self.step.wake_after(next.duration_since(now));
        }
    }

    /// Shows on the pane what was done to it, and logs it.
    fn tell(&mut self, id: PaneId, note: String) {
        tracing::info!("{id} {note}");
        self.step.emit(Effect::Mention(format!("{id} {note}")));
        if let Ok(agent) = self.fleet.agent_mut(id) {
            agent.note = Some(note);
        }
    }

    /// An automatic start is a request like any other: it goes through the table, the gate and the resolver.
    fn start(&mut self, id: PaneId, cause: Cause, note: String) -> Acted {
        // The hook with a turn's reply can come after the turn's end, and a retry is the one start that its caller follows.
        if self.waiters.follows_turn_of(id) && !matches!(cause, Cause::Retry { .. }) {
            return Acted::NotYet;
        }
        match self.lives().admit(id, Asker::Automatic(id), &cause) {
            Ok(admission) => {
                let mut attempt = Attempt::new(self.step.new_ticket(), cause);
                attempt.note = Some(note.clone());
                self.lives().carry_out(id, admission, attempt);
                self.tell(id, note);
                Acted::Begun
            }
            Err(Halt::Waits) => Acted::NotYet,
            Err(Halt::Fails(refusal)) => {
                self.step.errands.abandon(Asker::Automatic(id));
                self.tell(id, format!("not {note}: {refusal}"));
                Acted::Refused
            }
        }
    }

    /// Returns whether it has arrived just now. Whoever moved it is then told before anything else is done to it.
    fn end_arrival(&mut self, id: PaneId) -> bool {
        let Ok(pane) = self.fleet.pane_mut(id) else { return false };
        let (Life::Running(process), Some(agent)) = (&mut pane.life, &pane.agent) else { return false };
        if !process.is_arriving {
            return false;
        }
        if agent.state() == AgentState::Starting
            && agent.stint.started_at.is_some_and(|at| !self.step.has_passed(at, RESUME_PATIENCE))
        {
            return false;
        }
        process.is_arriving = false;
        self.step.note_progress();
        true
    }

    fn sleep_if_evicted(&mut self, id: PaneId) {
        if self.fleet.agent(id).is_ok_and(|agent| agent.must_sleep) {
            // One that is being spawned is put to sleep once it runs.
            let _ = self.lives().sleep(id);
        }
    }

    fn follow_switch(&mut self, id: PaneId) {
        let Some(after_switch) = self.fleet.live_agent(id).and_then(|agent| agent.after_switch) else { return };
        let Some(is_behind) = is_left_behind(self.fleet, self.step, id) else { return };
        let is_due = is_behind && after_switch == AfterSwitch::Restart && is_free(self.fleet, self.step, id);
        if is_due && self.start(id, Cause::Switch, "restarted on the selected account".into()) == Acted::NotYet {
            return;
        }
        let Ok(agent) = self.fleet.agent_mut(id) else { return };
        if !is_behind || is_due {
            agent.cancel_switch();
        } else if after_switch == AfterSwitch::Ask {
            agent.after_switch = None;
            agent.offer = Some(Offer::Switch);
        } else if agent.note.as_deref() != Some(RESTART_QUEUED) {
            agent.note = Some(RESTART_QUEUED.into());
        }
    }

    /// Claude Code reports its limit dialog only as a question like any other.
    fn notice_limit_dialog(&mut self, id: PaneId) {
        let Some(agent) = self.fleet.live_agent(id) else { return };
        let is_blocked = agent.turn.state == AgentState::Blocked && !agent.turn.is_in_turn();
        if is_blocked && composer(self.fleet, self.step, id) == ComposerState::LimitDialog {
            let now = self.step.now.wall;
            self.hearing().update_turn(id, |turn| turn.stop_at_limit(now));
            self.fleet.publish(&mut self.step.effects);
        }
    }

    fn send_first_prompt(&mut self, id: PaneId) {
        let Some(agent) = self.fleet.live_agent(id) else { return };
        let is_paused = agent.turn.expects_turn && agent.turn.has_paused && agent.state() == AgentState::Starting;
        if agent.first_prompt.is_some() {
            let is_ready = if is_paused {
                shows_empty_composer(self.fleet, self.step, id)
            } else {
                can_take_prompt(self.fleet, self.step, id)
            };
            if is_ready && let Some(text) = self.fleet.agent_mut(id).ok().and_then(|agent| agent.first_prompt.take()) {
                self.lives().submit(id, &text);
            }
        }
        if is_paused {
            self.await_first_turn(id);
        }
    }

    fn await_first_turn(&mut self, id: PaneId) {
        let now = self.step.now;
        let Ok(agent) = self.fleet.agent_mut(id) else { return };
        let paused_at = *agent.stint.paused_at.get_or_insert(now.steady);
        if agent.first_prompt.is_some() && !self.step.has_passed(paused_at, DRAFT_PATIENCE) {
            self.step.wake_at(now.steady.plus(DRAFT_RECHECK));
        }
        if self.step.has_passed(paused_at, BEGIN_PATIENCE) {
            self.hearing().update_turn(id, |turn| turn.stop_expecting_turn(now.wall));
            self.fleet.publish(&mut self.step.effects);
        }
    }

    /// As a paste with no Enter, which also suits an agent that has become a terminal.
    fn give_back_draft(&mut self, id: PaneId) {
        if let Some(draft) = self.fleet.agent_mut(id).ok().and_then(|agent| agent.draft.take()) {
            self.lives().paste(id, draft, false);
        }
    }

    /// `None` if it has no known account, or while the disk is being asked.
    fn tenant(&mut self, id: PaneId) -> Option<Tenant> {
        let now = self.step.now.wall;
        let idle_since = self.fleet.live_agent(id)?.turn.idle_since.unwrap_or(now);
        Some(Tenant {
            account: self.fleet.ledger.record(id)?.account.clone()?,
            activity: activity(self.fleet, self.step, id)?,
            bound: is_bound(self.fleet, self.step, id)?,
            idle_for: now.duration_since(idle_since),
        })
    }

    fn destination(&self, id: PaneId, tenant: &Tenant) -> Option<AccountId> {
        let policy = &self.step.config().balance;
        let own = self.fleet.ledger.record(id)?.account_key()?;
        let candidates = self.fleet.candidates(&own, Some(id), &[], policy, self.step.now);
        balance::destination(tenant, &candidates, policy, self.step.now.wall).cloned()
    }

    fn retry_refused_prompt(&mut self, id: PaneId) {
        let Some(agent) = self.resting_agent(id).filter(|agent| awaits_retry(agent, self.step.config())) else {
            return;
        };
        let provider = agent.provider;
        let prompt = agent.turn.unanswered.clone().unwrap_or_default();
        let Some(is_bound) = is_bound(self.fleet, self.step, id) else { return };
        if !is_bound && let Some(mut tenant) = self.tenant(id) {
            if self.step.await_readings(self.fleet, provider, Certainty::Acting).is_err() {
                return;
            }
            // A chat's draft goes with it.
            tenant.activity.has_draft = false;
            if let Some(on) = self.destination(id, &tenant) {
                let accounts = &self.fleet.ledger.accounts;
                let note =
                    format!("retried on {}: {} hit its limit", accounts.label(&on), accounts.label(&tenant.account));
                if self.start(id, Cause::Retry { on, prompt }, note) != Acted::Refused {
                    return;
                }
            }
        }
        if let Ok(agent) = self.fleet.agent_mut(id) {
            agent.turn.unanswered = None;
        }
        self.step.note_progress();
    }

    fn balance(&mut self, id: PaneId) {
        let Some(account) = self.resting_agent(id).and(self.fleet.ledger.record(id)).and_then(|own| own.account_key())
        else {
            return;
        };
        let policy = &self.step.config().balance;
        let now = self.step.now.wall;
        if policy.moving == Moving::Off || !self.fleet.usage.of(&account).is_at(policy.line.into(), now) {
            return self.offer_move(id, None);
        }
        let Some(tenant) = self.tenant(id) else { return };
        if self.awaits_reset_report(&account, &tenant) {
            return;
        }
        if let Some(stay) = balance::reason_to_stay(&tenant, self.fleet.usage.of(&account), policy, now) {
            if stay == Stay::CacheWarm {
                self.step.wake_after(SignedDuration::from_secs(policy.idle_seconds.into()) - tenant.idle_for);
            }
            return self.offer_move(id, None);
        }

        let to = self.destination(id, &tenant);
        let acts = policy.moving == Moving::Auto && !self.fleet.is_chat(id) && to.is_some();
        let certainty = if acts { Certainty::Acting } else { Certainty::Offering };
        if self.step.await_readings(self.fleet, account.provider, certainty).is_err() {
            return;
        }
        match to {
            Some(to) if acts => self.move_now(id, &tenant, to),
            Some(to) => self.offer_move(id, Some(to)),
            None => {
                let candidates = self.fleet.candidates(&account, Some(id), &[], policy, self.step.now);
                if let Some(free) = balance::first_free(&candidates, policy, now) {
                    self.step.wake_after(free.duration_since(now));
                }
                self.offer_move(id, None);
            }
        }
    }

    fn awaits_reset_report(&mut self, account: &AccountKey, tenant: &Tenant) -> bool {
        let reading = self.fleet.usage.of(account).reading.as_ref();
        let is_told = reading.and_then(|reading| reading.tightest(self.step.now.wall)) >= Some(100.0);
        if tenant.activity.state != AgentState::Limited || is_told || tenant.idle_for >= RESET_REPORT_PATIENCE {
            return false;
        }
        self.step.wake_after(RESET_REPORT_PATIENCE - tenant.idle_for);
        true
    }

    fn offer_move(&mut self, id: PaneId, to: Option<AccountId>) {
        if let Ok(agent) = self.fleet.agent_mut(id)
            && matches!(agent.offer, None | Some(Offer::Move(_)))
        {
            agent.offer = if agent.stint.declined_move { None } else { to.map(Offer::Move) };
        }
    }

    fn move_now(&mut self, id: PaneId, tenant: &Tenant, to: AccountId) {
        let Ok(agent) = self.fleet.agent(id) else { return };
        let is_limited = tenant.activity.state == AgentState::Limited;
        // One that only met the limit as it started has no work to continue.
        let then_continue = is_limited && (agent.continue_when_ready || agent.turn.turns > 0);
        let accounts = &self.fleet.ledger.accounts;
        let why = if is_limited { "hit its limit" } else { "reached the line" };
        let note = format!("moved to {}: {} {why}", accounts.label(&to), accounts.label(&tenant.account));
        let cause = Cause::Move { to: to.clone(), by: Mover::Balance, then_continue };
        if self.start(id, cause, note) == Acted::Refused
            && let Ok(agent) = self.fleet.agent_mut(id)
        {
            agent.refused_by.push(to);
        }
    }

    /// An agent is no longer limited once its account's limit has reset.
    fn lift_limit(&mut self, id: PaneId) {
        if self.resting_agent(id).is_none_or(|agent| agent.state() != AgentState::Limited) {
            return;
        }
        let Some(account) = self.fleet.paying_account(id) else { return };
        let Ok(pane) = self.fleet.pane(id) else { return };
        if self.fleet.usage.of(&account).frees_at(100.0, self.step.now.wall).is_some() {
            return;
        }
        let goes_on_by_itself = !self.fleet.is_chat(id) && cli(account.provider).facts().continues_after_reset;
        let is_untouched = last_input(id, pane, self.step).is_none();
        let is_wanted = self.step.config().balance.continue_after_reset && !goes_on_by_itself && is_untouched;
        if let Ok(agent) = self.fleet.agent_mut(id) {
            agent.continue_when_ready = is_wanted && agent.turn.turns > 0;
            agent.attention.on_break(&agent.turn);
            if agent.continue_when_ready {
                agent.note = Some("the limit has reset".into());
            }
        }
        self.hearing().update_turn(id, |turn| turn.state = AgentState::Idle);
        self.fleet.publish(&mut self.step.effects);
    }

    fn send_continue(&mut self, id: PaneId) {
        let Some(agent) = self.resting_agent(id).filter(|agent| agent.continue_when_ready) else { return };
        let account = self.fleet.ledger.record(id).and_then(|record| record.account.as_ref());
        let note = match (&agent.note, account) {
            (Some(before), _) => format!("{before}; sent \"continue\""),
            (None, Some(account)) => format!("now on {}; sent \"continue\"", self.fleet.ledger.accounts.label(account)),
            (None, None) => "sent \"continue\"".into(),
        };
        if can_take_prompt(self.fleet, self.step, id) {
            self.lives().submit(id, CONTINUE);
            self.tell(id, note);
        }
    }

    fn sleep_if_idle(&mut self, id: PaneId) {
        let after = Duration::from_secs(self.step.config().agents.sleep_after_seconds.into());
        let (Some(agent), Ok(pane)) = (self.resting_agent(id), self.fleet.pane(id)) else { return };
        // A limited agent may be about to go on by itself.
        if after.is_zero() || agent.state() == AgentState::Limited || self.waiters.is_prompting(id) {
            return;
        }
        let now = self.step.now;
        let mut idle_for = now.wall.duration_since(agent.turn.idle_since.unwrap_or(now.wall)).unsigned_abs();
        if let Some(at) = last_input(id, pane, self.step) {
            idle_for = idle_for.min(now.steady.since(at));
        }
        if idle_for < after {
            self.step.wake_at(now.steady.plus(after - idle_for));
        } else if is_free(self.fleet, self.step, id) && self.lives().sleep(id).is_ok() {
            let after = SignedDuration::try_from(after).unwrap_or(SignedDuration::MAX);
            self.tell(id, format!("put to sleep after {after:#} idle"));
        }
    }
}
