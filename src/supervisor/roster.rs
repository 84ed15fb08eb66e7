//! Changes to the saved accounts, and what each means for the agents.

use std::sync::Arc;
use std::time::Duration;

use super::clock::Monotonic;
use super::fleet::Fleet;
use super::life::{Attempt, Cause, Mover, Placement};
use super::lives::Lives;
use super::pending::Handling;
use super::request::AccountChange;
use super::standing::{can_follow_to, next_account, on_switch};
use super::step::Step;
use super::ticket::{Answer, Halt};
use super::waiters::Goal;
use crate::accounts::{Account, AccountKey, LaunchRecord, Reason};
use crate::agents::inquiry::{Fact, Query};
use crate::agents::probe::Finding;
use crate::config::OnSwitch;
use crate::protocol::{AccountId, Failure, Name, PaneId};
use crate::ui::words;

/// How long a selection waits for a slow disk to say which agents it leaves behind. It does not count the rest.
const COUNT_PATIENCE: Duration = Duration::from_secs(1);

/// Changes the saved accounts.
pub struct Roster<'a, 's> {
    pub fleet: &'a mut Fleet,
    pub step: &'a mut Step<'s>,
}

impl Roster<'_, '_> {
    pub fn change(&mut self, change: &AccountChange, asked_at: Monotonic) -> Result<Handling, Halt> {
        let ledger = &mut self.fleet.ledger;
        match change {
            AccountChange::Add(account) => self.add(account)?,
            AccountChange::Rename(id, name) => return Ok(Handling::Final(self.rename(id, name)?)),
            AccountChange::Select { account, restart } => {
                return Ok(Handling::Repeatable(self.select(account, *restart, asked_at)?));
            }
            AccountChange::ForgetUsage(account) => {
                self.fleet.change_usage(account.clone(), |usage| *usage = Default::default());
            }
            AccountChange::AcceptLogin(account) => return Ok(Handling::Repeatable(self.accept_login(account)?)),
            AccountChange::BeginRemoval(id) => ledger.being_removed.push(id.clone()),
            AccountChange::CancelRemoval(id) => ledger.being_removed.retain(|other| other != id),
            AccountChange::Remove(account) => return Ok(Handling::Waits(self.remove(account)?)),
        }
        Ok(Handling::Repeatable(Answer::Done))
    }

    fn add(&mut self, account: &Account) -> Result<(), Failure> {
        let ledger = &mut self.fleet.ledger;
        ledger.accounts.check_new_name(account.provider, &account.name)?;
        ledger.accounts_mut()?.saved.push(account.clone());
        Ok(())
    }

    fn rename(&mut self, id: &AccountId, new: &Name) -> Result<Answer, Failure> {
        let ledger = &mut self.fleet.ledger;
        let account = ledger.accounts.get(id).cloned().ok_or(Failure::failed("that account has been removed"))?;
        ledger.accounts.check_new_name(account.provider, new)?;
        if let Some(saved) = ledger.accounts_mut()?.saved.iter_mut().find(|saved| saved.id == *id) {
            saved.name = new.clone();
        }
        let mut said = format!("{} is now {new}.", account.name);
        let projects = &self.step.config().projects;
        if projects.iter().any(|project| project.account(account.provider) == Some(&account.name)) {
            said += " A [[project]] in the config still has the old name; change it there too.";
        }
        let balance = &self.step.config().balance;
        if balance
            .pools
            .iter()
            .flatten()
            .chain(&balance.fallback)
            .any(|listed| listed.is(account.provider, &account.name))
        {
            said += " [balance] in the config still has the old name; change it there too.";
        }
        Ok(Answer::Promised(said))
    }

    fn select(&mut self, account: &AccountKey, restart: bool, asked_at: Monotonic) -> Result<Answer, Halt> {
        let behind = self.count_left_behind(account, asked_at)?;
        let ledger = &mut self.fleet.ledger;
        if ledger.accounts.name(&account.id).is_none() || ledger.being_removed.contains(&account.id) {
            return Err(super::refusal::Refusal::BeingRemoved.into());
        }
        ledger.select(account.provider, account.id.clone())?;
        let panes: Vec<PaneId> = self.fleet.panes.keys().copied().collect();
        let usual = if restart { OnSwitch::Restart } else { self.step.config().agents.on_switch };
        let mut do_all_restart = usual == OnSwitch::Restart;
        for id in panes {
            let how = if restart { usual } else { on_switch(self.fleet, self.step.config(), id) };
            if let Some(agent) = self.fleet.agent_mut(id).ok().filter(|agent| agent.provider == account.provider) {
                agent.reconsider_account(how);
                do_all_restart &= how == OnSwitch::Restart;
            }
        }
        self.reopen_placements();
        self.redirect_automatic_moves(account);

        let accounts = &self.fleet.ledger.accounts;
        let mut said = format!("{} is selected for {}.", accounts.label(&account.id), account.provider);
        if behind > 0 {
            let fate = if do_all_restart {
                "will restart on it as soon as that loses nothing"
            } else {
                "will use it from the next start"
            };
            said += &format!(" {} {fate}.", words::count(behind, "running agent"));
        }
        if let Some(gateway) = accounts.get(&account.id).and_then(|saved| saved.gateway.as_ref()) {
            said += &format!(" {} will receive every conversation that follows, whole.", gateway.host());
        }
        Ok(Answer::Promised(said))
    }

    /// How many running agents would follow this selection, and are on another account.
    fn count_left_behind(&mut self, account: &AccountKey, asked_at: Monotonic) -> Result<usize, Halt> {
        let mut behind = 0;
        let mut is_unsure = false;
        for id in self.fleet.ids_where(|pane| pane.life.run().is_some()) {
            let Some(record) = self.fleet.agent_record(id) else { continue };
            let is_elsewhere = record.account.as_ref().is_some_and(|own| *own != account.id);
            let cause = self.fleet.pane(id)?.life.attempt().map(|attempt| &attempt.cause);
            let goes_elsewhere = matches!(cause, Some(Cause::Move { by: Mover::User, .. } | Cause::Retry { .. }));
            if record.provider != account.provider
                || !is_elsewhere
                || goes_elsewhere
                || !can_follow_to(self.fleet, record, &account.id)
            {
                continue;
            }
            let unpinned = LaunchRecord { pinned: None, ..record.clone() };
            match next_account(self.fleet, self.step, id, &unpinned) {
                Ok(next) if next.reason == Reason::Selected => behind += 1,
                Err(Halt::Waits) => is_unsure = true,
                Ok(_) | Err(Halt::Fails(_)) => {}
            }
        }
        if is_unsure && !self.step.has_passed(asked_at, COUNT_PATIENCE) {
            return Err(Halt::Waits);
        }
        Ok(behind)
    }

    /// An automatic move that has not started its new process gives way to the account that the user has now chosen.
    fn redirect_automatic_moves(&mut self, selected: &AccountKey) {
        for id in self.fleet.ids_where(|pane| pane.provider() == Some(selected.provider)) {
            let Some(record) = self.fleet.ledger.record(id) else { continue };
            let follows =
                record.account.as_ref() != Some(&selected.id) && can_follow_to(self.fleet, record, &selected.id);
            let Ok(pane) = self.fleet.pane_mut(id) else { continue };
            if follows
                && let Some(Attempt { cause: Cause::Move { by: Mover::Balance, then_continue, .. }, .. }) =
                    pane.life.open_attempt_mut()
                && let Some(agent) = &mut pane.agent
            {
                agent.continue_when_ready = *then_continue;
                Lives { fleet: self.fleet, step: self.step }.redirect(id, Cause::Switch);
            }
        }
    }

    /// Starts that were placed, but are not on record yet, are placed again.
    fn reopen_placements(&mut self) {
        for attempt in self.fleet.panes.values_mut().filter_map(|pane| pane.life.open_attempt_mut()) {
            attempt.claim.placement = Placement::Open;
        }
        for agent in self.fleet.panes.values_mut().filter_map(|pane| pane.agent.as_mut()) {
            agent.planned_on = None;
        }
        for arrival in self.fleet.arrivals.values_mut() {
            arrival.claim.placement = Placement::Open;
        }
    }

    fn remove(&mut self, account: &AccountKey) -> Result<Goal, Failure> {
        let evicted = self.fleet.agents_on(account);
        self.fleet.ledger.being_removed.retain(|other| *other != account.id);
        self.fleet.ledger.remove_account(&account.id)?;
        Arc::make_mut(&mut self.fleet.usage).accounts.remove(account);
        for (id, pane) in self.fleet.panes.iter_mut() {
            let Some(agent) = &mut pane.agent else { continue };
            agent.must_sleep |= evicted.contains(id);
            agent.forget_account(&account.id);
        }
        self.reopen_placements();
        Ok(Goal::Evicted(evicted))
    }

    pub fn take_logins(&mut self, facts: &[(Query, Fact)]) {
        for fact in facts {
            if let (Query::Login(check), Fact::Login(login)) = fact {
                self.take_finding(Finding { key: check.account.clone(), login: login.clone(), windows: None });
            }
        }
    }

    fn accept_login(&mut self, account: &AccountKey) -> Result<Answer, Failure> {
        let accounts = self.fleet.ledger.accounts_mut()?;
        accounts.accept_login(account);
        let who =
            accounts.logins.get(account).and_then(|login| login.email.as_deref()).unwrap_or("whoever signs in next");
        let said = format!("{} is the account of {who}.", accounts.label(&account.id));
        Ok(Answer::Promised(said))
    }

    pub fn take_finding(&mut self, Finding { key, login, windows }: Finding) {
        let accounts = &self.fleet.ledger.accounts;
        if let Some(login) = login
            && accounts.name(&key.id).is_some()
        {
            let known = accounts.logins.get(&key);
            // Codex needs the network to tell the e-mail address, and it has not changed just because that is down.
            let only_lacks_email = login.signed_in && !login.api_key && login.email.is_none();
            let is_news = known != Some(&login)
                && !(only_lacks_email && known.is_some_and(|known| known.signed_in && known.email.is_some()));
            if is_news && let Ok(accounts) = self.fleet.ledger.accounts_mut() {
                let had_stranger = accounts.stranger_on(&key).is_some();
                accounts.note_login(&key, login);
                if !had_stranger && accounts.stranger_on(&key).is_some() {
                    self.fleet.change_usage(key.clone(), |usage| *usage = Default::default());
                }
            }
        }
        if let Some(windows) = windows {
            let now = self.step.now.wall;
            self.fleet.change_usage(key, |usage| {
                usage.probed_at = Some(now);
                // A reading sets the count back.
                usage.failed_probes = usage.failed_probes.saturating_add(1);
                usage.record(windows, now);
            });
        }
    }
}
