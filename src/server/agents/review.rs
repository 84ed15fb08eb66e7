//! What is done to agents without a command: restarts after a switch, moves, "continue", and sleep.

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};

use super::Offer;
use crate::accounts::balance::{self, Candidate, Stay, Tenant};
use crate::accounts::switching::{Activity, left_behind};
use crate::accounts::usage::FRESH_FOR;
use crate::accounts::{AccountKey, Reason};
use crate::agents::{cli, on_screen};
use crate::config::{Moving, OnSwitch};
use crate::host::process;
use crate::protocol::{AccountId, AgentState, PaneId, Provider};
use crate::server::Server;
use crate::server::events::Timer;
use crate::server::panes::AfterEnd;

/// An agent that started this recently will soon be using its account.
const JUST_PLACED: SignedDuration = SignedDuration::from_mins(5);
/// The reading that says when a limit resets comes just after the limit, and only while the process lives.
const RESET_REPORT_PATIENCE: SignedDuration = SignedDuration::from_millis(1500);
/// A key may not be on the screen yet, so a pane that was just typed in counts as holding a draft.
const TYPING: Duration = Duration::from_millis(1500);

impl Server {
    pub(super) fn activity(&mut self, id: PaneId) -> Option<Activity> {
        let (pane, record) = (self.panes.get_mut(&id)?, self.ledger.record(id)?);
        pane.terminal.screen();
        let screen = pane.terminal.current_screen()?;
        let (agent, is_typing) = (pane.live_agent()?, pane.last_input.is_some_and(|at| at.elapsed() < TYPING));
        if is_typing {
            self.timers.set_within(Timer::Review, TYPING);
        }
        // A typed agent that was suspended has left the terminal to the shell, and a restart would end that shell's jobs.
        let (running, typed) = (pane.running()?, pane.typed.as_ref().map(|typed| typed.pid));
        let is_away = typed.is_some_and(|pid| process::group_of(pid) != process::foreground(running.pty.get()));
        let shell_has_jobs = typed
            .is_some_and(|pid| pid != running.pid && process::children(running.pid).iter().any(|&child| child != pid));
        let (cli, is_limited) = (on_screen(record.provider), agent.state == AgentState::Limited);
        let hides_composer = match record.chat {
            Some(_) => agent.has_draft,
            None => cli.has_draft(screen) && !(is_limited && cli.shows_limit_dialog(screen)),
        };
        Some(Activity {
            state: if agent.is_in_turn() { AgentState::Working } else { agent.state },
            has_draft: agent.state.is_between_turns() && (is_typing || is_away || hides_composer),
            has_background_task: agent.has_background_task() || shell_has_jobs,
            had_turn: record.had_turn || agent.turns > 0,
            has_conversation: record.conversation.is_some(),
        })
    }

    /// Whether text and Enter would reach an empty composer.
    pub(super) fn can_take_prompt(&mut self, id: PaneId) -> bool {
        let is_ready =
            self.activity(id).is_some_and(|activity| activity.state.is_between_turns() && !activity.has_draft);
        is_ready && !self.shows_limit_dialog(id)
    }

    fn shows_limit_dialog(&mut self, id: PaneId) -> bool {
        !self.is_chat(id)
            && self.panes.get_mut(&id).is_some_and(|pane| {
                let screen = pane.terminal.screen();
                pane.saved.kind.provider().is_some_and(|provider| on_screen(provider).shows_limit_dialog(screen))
            })
    }

    fn is_left_behind(&self, id: PaneId) -> bool {
        let is_agent = self.panes.get(&id).is_some_and(|pane| pane.agent.is_some() && pane.has_process());
        let running_on = self.ledger.record(id).and_then(|record| record.account.as_ref());
        is_agent && self.next_start(id).is_some_and(|next| left_behind(running_on, &next).is_some())
    }

    /// Asks, or queues a restart, for those of `panes` that follow and are on the wrong account. Returns how many.
    pub(in crate::server) fn consider_switch(&mut self, panes: &[PaneId], how: OnSwitch) -> usize {
        let behind: Vec<PaneId> = panes.iter().copied().filter(|&id| self.is_left_behind(id)).collect();
        for id in panes {
            let Some(plans) = self.panes.get_mut(id).map(|pane| &mut pane.plans) else { continue };
            plans.cancel_switch();
            plans.refused_by.clear();
            match how {
                _ if !behind.contains(id) => {}
                OnSwitch::Ask => plans.offer = Some(Offer::Switch),
                OnSwitch::Restart => {
                    (plans.restart_queued, plans.note) =
                        (true, Some("restarts on the selected account when it is free".into()))
                }
                OnSwitch::Leave => {}
            }
            self.record_status(*id);
        }
        self.changed = true;
        behind.len()
    }

    pub(super) fn candidates(&self, provider: Provider, refused_by: &[AccountId]) -> Vec<Candidate<'_>> {
        let now = Timestamp::now();
        let is_active = |id: &PaneId| {
            self.panes.get(id).filter(|pane| pane.has_process()).is_some_and(|pane| {
                let is_new = pane.plans.started_at.is_some_and(|at| now.duration_since(at) < JUST_PLACED);
                pane.agent.as_ref().is_some_and(|agent| is_new || agent.state == AgentState::Working)
            })
        };
        let moving_to = |id: &PaneId| match &self.panes.get(id)?.running()?.then {
            Some(AfterEnd::Start { moving_to }) => moving_to.as_ref(),
            _ => None,
        };
        let active_agents = |key: &AccountKey| {
            let on_it = |(id, record): &(&PaneId, &crate::accounts::LaunchRecord)| {
                record.provider == provider
                    && moving_to(id)
                        .map_or(record.account.as_ref() == Some(&key.id) && is_active(id), |to| *to == key.id)
            };
            self.ledger.records.panes.iter().filter(on_it).count()
        };
        balance::candidates(&self.ledger, &self.usage, &self.config.balance, provider, refused_by, active_agents)
    }

    /// Whether anything here is waiting for a pane's draft to go, which only its output shows.
    pub(in crate::server) fn watches_screen_of(&self, id: PaneId) -> bool {
        let by_policy = self.config.balance.moving != Moving::Off
            || self.config.balance.continue_after_reset
            || self.config.agents.sleep_after_seconds > 0;
        self.panes.get(&id).is_some_and(|pane| {
            let has_plans = by_policy || pane.plans.restart_queued || pane.plans.continue_when_ready;
            pane.live_agent()
                .is_some_and(|agent| !agent.is_in_turn() && (has_plans || agent.state == AgentState::Blocked))
        })
    }

    pub(in crate::server) fn review_agents(&mut self) {
        if !self.phase.is_serving() {
            return;
        }
        let blocked = self.panes.iter().filter(|(_, pane)| {
            pane.live_agent().is_some_and(|agent| agent.state == AgentState::Blocked && !agent.is_in_turn())
        });
        for id in blocked.map(|(&id, _)| id).collect::<Vec<_>>() {
            if self.shows_limit_dialog(id) {
                self.update_agent(id, |agent| agent.stop_at_limit(Timestamp::now()));
            }
        }
        let now = Timestamp::now();
        let between_turns =
            self.panes.iter().filter(|(_, pane)| pane.live_agent().is_some_and(|agent| agent.state.is_between_turns()));
        for id in between_turns.map(|(&id, _)| id).collect::<Vec<_>>() {
            self.review_restart(id);
            self.give_back_draft(id);
            self.review_retry(id, now);
            self.review_balance(id, now);
            self.review_limit(id, now);
            self.review_continue(id);
            self.review_sleep(id, now);
        }
        // What the screen says of usage, and what is decided from it, changes at these times.
        let is_watched = self.clients.any() || self.config.balance.moving != Moving::Off;
        let in_use =
            self.ledger.records.panes.values().filter_map(|record| record.account_key()).map(|key| self.usage.of(&key));
        let moments = in_use.flat_map(|usage| {
            let reading = usage.reading.iter().filter(move |_| is_watched);
            let resets = reading.clone().flat_map(|reading| &reading.windows).filter_map(|window| window.resets_at);
            resets
                .chain(reading.filter_map(|reading| reading.read_at.checked_add(FRESH_FOR).ok()))
                .chain(usage.cooldown_until)
        });
        if let Some(next) = moments.filter(|&moment| moment > now).min() {
            self.review_in(next.duration_since(now));
        }
    }

    fn review_in(&mut self, wait: SignedDuration) {
        self.timers.set_within(Timer::Review, wait.unsigned_abs() + Duration::from_millis(20));
    }

    fn is_free(&mut self, id: PaneId) -> bool {
        self.activity(id).is_some_and(|activity| activity.busy().is_none())
    }

    /// Shows on the pane what was done to it, and logs it.
    pub(super) fn act(
        &mut self,
        id: PaneId,
        note: String,
        action: impl FnOnce(&mut Self) -> Result<(), crate::protocol::Failure>,
    ) -> bool {
        self.panes.get_mut(&id).into_iter().for_each(|pane| pane.plans.next_note = Some(note.clone()));
        let done = action(self);
        let note = done.as_ref().map_or_else(|refusal| format!("not {note}: {refusal}"), |()| note.clone());
        tracing::info!("{id} {note}");
        self.log_message(&format!("{id} {note}"));
        if let Some(pane) = self.panes.get_mut(&id) {
            if done.is_err() || pane.is_running() {
                pane.plans.next_note = None;
            }
            pane.plans.note = Some(note);
        }
        self.changed = true;
        done.is_ok()
    }

    fn review_restart(&mut self, id: PaneId) {
        if !(self.panes.get(&id).is_some_and(|pane| pane.plans.restart_queued) && self.is_free(id)) {
            return;
        }
        let still_behind = self.is_left_behind(id);
        let Some(plans) = self.panes.get_mut(&id).map(|pane| &mut pane.plans) else { return };
        plans.cancel_switch();
        plans.follows_switch = still_behind;
        if still_behind {
            self.act(id, "restarted on the selected account".into(), |server| server.start_again(id, None));
        }
    }

    pub(super) fn tenant(&mut self, id: PaneId, now: Timestamp) -> Option<Tenant> {
        let activity = self.activity(id)?;
        let (agent, record) = (self.panes.get(&id)?.live_agent()?, self.ledger.record(id)?);
        let is_loose = |reason| matches!(reason, Reason::Selected | Reason::Pinned);
        // A chat is pinned to its account, which hides from the resolver that a project put it there.
        let is_projects = record.chat.is_some()
            && self
                .resolve(
                    &crate::accounts::LaunchRecord { chat: None, ..record.clone() },
                    &self.environment_of(id),
                    &Default::default(),
                )
                .is_ok_and(|next| next.reason() == Reason::Project);
        let bound = agent.uses_key
            || is_projects
            || !self
                .next_start(id)
                .is_some_and(|next| is_loose(next.reason()) && !next.saved().is_some_and(|saved| saved.is_separate()));
        Some(Tenant {
            account: record.account.clone()?,
            activity,
            bound,
            idle_for: now.duration_since(agent.idle_since.unwrap_or(now)),
        })
    }

    fn review_balance(&mut self, id: PaneId, now: Timestamp) {
        let Some(key) = self.ledger.record(id).and_then(|record| record.account_key()) else { return };
        let is_due = self.config.balance.moving != Moving::Off
            && self.usage.of(&key).is_at(self.config.balance.line.into(), now);
        let tenant = is_due.then(|| self.tenant(id, now)).flatten();
        let stay = tenant
            .as_ref()
            .map(|tenant| balance::reason_to_stay(tenant, self.usage.of(&key), &self.config.balance, now));
        if let (Some(tenant), Some(Some(Stay::CacheWarm))) = (&tenant, stay) {
            self.review_in(SignedDuration::from_secs(self.config.balance.idle_seconds.into()) - tenant.idle_for);
        }
        let awaits_reset = |tenant: &&Tenant| {
            let is_told = self.usage.of(&key).reading.as_ref().and_then(|reading| reading.tightest(now)) >= Some(100.0);
            tenant.activity.state == AgentState::Limited && !is_told && tenant.idle_for < RESET_REPORT_PATIENCE
        };
        if let Some(tenant) = tenant.as_ref().filter(awaits_reset) {
            return self.review_in(RESET_REPORT_PATIENCE - tenant.idle_for);
        }
        let Some(plans) = self.panes.get(&id).map(|pane| pane.plans.clone()) else { return };
        let choose = |server: &Self| {
            let candidates = server.candidates(key.provider, &plans.refused_by);
            balance::destination(tenant.as_ref()?, &candidates, &server.config.balance, now).cloned()
        };
        let (to, is_automatic) = (choose(self), self.config.balance.moving == Moving::Auto && !self.is_chat(id));
        if stay == Some(None) && self.decision_awaits_readings(key.provider, is_automatic && to.is_some()) {
            return;
        }
        if stay == Some(None) && to.is_none() {
            let free = balance::first_free(&self.candidates(key.provider, &[]), &self.config.balance, now);
            free.into_iter().for_each(|free| self.review_in(free.duration_since(now)));
        }
        match (to, tenant) {
            (Some(to), Some(tenant)) if is_automatic => {
                self.move_automatically(id, &key.id, to, tenant.activity.state == AgentState::Limited)
            }
            (to, _) => self.offer_move(id, to.filter(|_| !plans.declined_move)),
        }
    }

    fn offer_move(&mut self, id: PaneId, to: Option<AccountId>) {
        let Some(plans) = self.panes.get_mut(&id).map(|pane| &mut pane.plans) else { return };
        let offer = to.map(Offer::Move);
        if matches!(plans.offer, None | Some(Offer::Move(_))) && plans.offer != offer {
            (plans.offer, self.changed) = (offer, true);
        }
    }

    fn move_automatically(&mut self, id: PaneId, from: &AccountId, to: AccountId, is_limited: bool) {
        let why = if is_limited { "hit its limit" } else { "reached the line" };
        let note = format!("moved to {}: {} {why}", self.ledger.accounts.label(&to), self.ledger.accounts.label(from));
        // One that only met the limit as it started has no work to continue.
        let was_cut_off = self.panes.get(&id).is_some_and(|pane| {
            pane.plans.continue_when_ready || pane.live_agent().is_some_and(|agent| agent.turns > 0)
        });
        let moved = self.act(id, note, |server| server.start_again(id, Some(to.clone())));
        if let Some(plans) = self.panes.get_mut(&id).map(|pane| &mut pane.plans) {
            plans.continue_when_ready = moved && is_limited && was_cut_off;
            plans.refused_by.extend((!moved).then_some(to));
        }
    }

    /// An agent is no longer limited once its account's limit has reset.
    fn review_limit(&mut self, id: PaneId, now: Timestamp) {
        let is_chat = self.is_chat(id);
        let (Some(pane), Some(key)) =
            (self.panes.get_mut(&id), self.ledger.record(id).and_then(|record| record.account_key()))
        else {
            return;
        };
        let Some(agent) = pane.live_agent().filter(|agent| agent.state == AgentState::Limited && !agent.uses_key)
        else {
            return;
        };
        if self.usage.of(&key).frees_at(100.0, now).is_some() {
            return;
        }
        let is_untouched = pane.last_input.is_none() && agent.turns > 0;
        pane.plans.continue_when_ready = self.config.balance.continue_after_reset
            && (is_chat || !cli(key.provider).facts().continues_after_reset)
            && is_untouched;
        self.update_agent(id, |agent| agent.state = AgentState::Idle);
    }

    fn review_continue(&mut self, id: PaneId) {
        if self.panes.get(&id).is_some_and(|pane| pane.plans.continue_when_ready) && self.can_take_prompt(id) {
            let before = self.panes.get(&id).and_then(|pane| pane.plans.note.clone());
            let note = before.map_or("sent \"continue\": the limit has reset".into(), |before| {
                format!("{before}; sent \"continue\"")
            });
            self.act(id, note, |server| server.submit(id, "continue"));
        }
    }

    fn review_sleep(&mut self, id: PaneId, now: Timestamp) {
        let after = SignedDuration::from_secs(self.config.agents.sleep_after_seconds.into());
        let Some((pane, agent)) =
            self.panes.get(&id).filter(|_| !after.is_zero()).and_then(|pane| Some((pane, pane.live_agent()?)))
        else {
            return;
        };
        let since_input = pane.last_input.and_then(|at| SignedDuration::try_from(at.elapsed()).ok());
        let idle_for =
            now.duration_since(agent.idle_since.unwrap_or(now)).min(since_input.unwrap_or(SignedDuration::MAX));
        // A limited agent may be about to go on by itself.
        if agent.state == AgentState::Limited || self.waiters.iter().any(|waiter| waiter.is_prompting(id)) {
            return;
        }
        if idle_for < after {
            self.review_in(after - idle_for);
        } else if self.is_free(id) {
            self.act(id, format!("put to sleep after {after:#} idle"), |server| {
                server.end_process(id, AfterEnd::Sleep);
                Ok(())
            });
            self.panes.get_mut(&id).into_iter().for_each(|pane| pane.plans.next_note = None);
        }
    }
}
