//! `keep` and `release`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::decide::forced_home;
use super::errands::Asker;
use super::fleet::Fleet;
use super::life::Cause;
use super::lives::Lives;
use super::refusal::Refusal;
use super::request::KeepSubject;
use super::standing::on_switch;
use super::step::Step;
use super::table::{Demand, Ruling, rule};
use super::ticket::{Answer, Halt, Ticket};
use crate::accounts::{Disk, Keep, LaunchRecord, Start, Transcript, resolve};
use crate::agents::abilities::{Ability, can, require};
use crate::agents::inquiry::Known;
use crate::agents::registry;
use crate::agents::{Arguments, Resume, home, record_for};
use crate::protocol::{AccountId, Env, PaneId, Provider};

/// Changes which account conversations are kept on.
pub struct Keeps<'a, 's> {
    pub fleet: &'a mut Fleet,
    pub step: &'a mut Step<'s>,
}

/// What `keep` was told.
pub struct KeepAsked<'a> {
    pub subject: &'a KeepSubject,
    pub account: Option<&'a str>,
    pub cwd: &'a Path,
    pub env: &'a Arc<Env>,
}

impl Keeps<'_, '_> {
    pub fn keep(&mut self, ticket: Ticket, asked: &KeepAsked<'_>) -> Result<Answer, Halt> {
        self.fleet.ledger.check_keeps_can_change()?;
        let pane = match asked.subject {
            KeepSubject::Pane(id) => Some(*id),
            KeepSubject::Conversation(conversation) => self.fleet.pane_holding(conversation),
        };
        let ruling = match pane {
            Some(id) => rule(id, &self.fleet.pane(id)?.life, Demand::Keep),
            None => Ruling::Do,
        };
        match ruling {
            Ruling::Do | Ruling::Join | Ruling::Redirect => {}
            Ruling::Queue => return Err(Halt::Waits),
            Ruling::Refuse(refusal) => return Err(refusal.into()),
        }

        let fleet = &*self.fleet;
        let env = if pane.is_some() { self.step.glance.environment(pane) } else { Arc::clone(asked.env) };
        let (record, keep) = self.step.consult(Asker::Ticket(ticket), |step, known| {
            KeepFinder { fleet, step, known, pane, env: &env }.find(asked)
        })?;
        require(record.provider, Ability::Keep)?;
        let said = self.describe(pane, &record, &keep.account);
        let Some(id) = pane else {
            self.fleet.ledger.keep_conversation(record, keep);
            return Ok(self.promise(said));
        };
        let agent = self.fleet.agent_mut(id)?;
        agent.cancel_switch();
        agent.offer = None;
        self.fleet.ledger.keep_pane(id, keep);
        if ruling == Ruling::Redirect {
            // Its old process may be gone already, so it still starts, but where it is kept.
            Lives { fleet: self.fleet, step: self.step }.redirect(id, Cause::Restart);
        }
        Ok(self.promise(said))
    }

    fn describe(&self, pane: Option<PaneId>, record: &LaunchRecord, account: &AccountId) -> String {
        let accounts = &self.fleet.ledger.accounts;
        let label = accounts.label(account);
        if record.account.as_ref() == Some(account) {
            return format!("Kept on {label}.");
        }
        let runs_elsewhere = pane.is_some_and(|id| self.fleet.pane(id).is_ok_and(|pane| pane.life.run().is_some()));
        let mut said = format!("Kept on {label}{}.", if runs_elsewhere { " from its next start" } else { "" });
        if let Some(gateway) = accounts.get(account).and_then(|saved| saved.gateway.as_ref()) {
            said += &format!(" {} will then receive the whole conversation.", gateway.host());
        }
        said
    }

    pub fn release(&mut self, subject: &KeepSubject) -> Result<Answer, Halt> {
        self.fleet.ledger.check_keeps_can_change()?;
        let mut kept_before = self.fleet.ids_where(|pane| pane.agent.is_some());
        kept_before.retain(|&id| self.fleet.is_kept(id));
        let provider = match subject {
            KeepSubject::Conversation(conversation) => {
                self.fleet.ledger.release_conversation(conversation);
                conversation.provider
            }
            KeepSubject::Pane(id) => {
                let provider = self.fleet.ledger.record(*id).ok_or(Refusal::NoKeep(*id))?.provider;
                self.fleet.ledger.release_pane(*id);
                provider
            }
        };
        let named = match subject {
            KeepSubject::Pane(id) => Some(*id),
            KeepSubject::Conversation(conversation) => self.fleet.pane_holding(conversation),
        };
        kept_before.retain(|&id| !self.fleet.is_kept(id));
        for &id in &kept_before {
            let how = on_switch(self.fleet, self.step.config(), id);
            self.fleet.agent_mut(id)?.reconsider_account(how);
        }
        // A move that took the keep along has pinned the agent too.
        for id in kept_before.into_iter().chain(named) {
            if let Some(record) = self.fleet.ledger.record_mut(id) {
                record.pinned = None;
            }
        }
        Ok(self.promise(format!("Released. {}", self.describe_released(provider, named))))
    }

    fn describe_released(&self, provider: Provider, pane: Option<PaneId>) -> String {
        let accounts = &self.fleet.ledger.accounts;
        if let Some(record) = pane.and_then(|id| self.fleet.agent_record(id))
            && let Some(own) = &record.account
        {
            if accounts.is_separate(own) && record.had_turn {
                return format!("It stays on {}, which is separate.", accounts.label(own));
            }
            if record.chat.is_some() {
                return format!("As a chat, it stays on {} until it is moved.", accounts.label(own));
            }
        }
        let has_projects = self.step.config().projects.iter().any(|project| project.account(provider).is_some());
        let unless = if has_projects { ", unless a [[project]] covers its folder" } else { "" };
        format!("It follows the selected account, {}{unless}.", accounts.label(&accounts.selected(provider)))
    }

    fn promise(&self, said: String) -> Answer {
        let caveat =
            self.fleet.ledger.index_fault().map(|fault| {
                format!("The kept index is unavailable, so the change waits until it can be read: {fault}")
            });
        Answer::Kept { said, caveat }
    }
}

/// Works out the keep that is asked for, and changes nothing.
struct KeepFinder<'a, 's> {
    fleet: &'a Fleet,
    step: &'a Step<'s>,
    known: &'a Known,
    pane: Option<PaneId>,
    env: &'a Arc<Env>,
}

impl KeepFinder<'_, '_> {
    fn find(&self, asked: &KeepAsked<'_>) -> Result<(LaunchRecord, Keep), Halt> {
        let ledger = &self.fleet.ledger;
        let record = self.record(asked)?;
        let account = self.account(&record, asked.account)?;
        if ledger.being_removed.contains(&account) {
            return Err(Refusal::BeingRemoved.into());
        }
        let keep = match ledger.keep_of(&record) {
            Some(existing) if existing.account == account => existing.clone(),
            existing => ledger.new_keep(&account, &self.checked_home(&record, &account)?, existing),
        };
        Ok((record, keep))
    }

    fn record(&self, asked: &KeepAsked<'_>) -> Result<LaunchRecord, Refusal> {
        let ledger = &self.fleet.ledger;
        match (self.pane, asked.subject) {
            (Some(id), _) | (None, &KeepSubject::Pane(id)) => {
                self.fleet.agent(id)?;
                ledger.record(id).cloned().ok_or(Refusal::NoRecord(id))
            }
            (None, KeepSubject::Conversation(conversation)) => {
                if let Some(known) = ledger.records.of(conversation) {
                    return Ok(known.clone());
                }
                let resume = Arguments { resume: Resume::Id(conversation.id.clone()), ..Arguments::default() };
                let (record, _) =
                    record_for(conversation.provider, resume, asked.cwd, false, ledger, self.env, self.known);
                Ok(record)
            }
        }
    }

    fn default_home(&self, record: &LaunchRecord) -> PathBuf {
        home::of_default_on(&self.known.as_disk(None), record.provider, self.env, &self.fleet.ledger.accounts)
    }

    /// The one named, else the one that it is kept on, runs on, or would start on.
    fn account(&self, record: &LaunchRecord, named: Option<&str>) -> Result<AccountId, Halt> {
        let ledger = &self.fleet.ledger;
        if let (Some(_), None, Some(home)) = (self.pane, &record.account, &record.home) {
            return Err(Refusal::UnknownAccount { provider: record.provider, home: home.clone() }.into());
        }
        if let Some(name) = named.or(record.asked_account.as_deref()) {
            return Ok(ledger.accounts.named(record.provider, name)?);
        }
        let last = record.account.as_ref().filter(|id| ledger.accounts.name(id).is_some());
        if let Some(account) = ledger.keep_of(record).map(|keep| &keep.account).or(last) {
            return Ok(account.clone());
        }
        let no_dotfile = Env::new();
        let written = self.pane.and_then(|id| self.fleet.pane(id).ok()).map_or(&no_dotfile, |pane| &pane.env);
        let forced = forced_home(self.step, record, written);
        let start = Start {
            record,
            default_home: &self.default_home(record),
            forced_home: forced.as_deref(),
            moving_to: None,
            placement: None,
            projects: &self.step.config().projects,
            cli: registry::traits_of(record.provider),
        };
        let resolved = resolve(ledger, &self.known.as_disk(Some(record)), &start)?;
        Ok(resolved.account().cloned().ok_or(Refusal::WouldBeUnknownAccount)?)
    }

    /// The account's home, if a conversation that is kept there could really start there.
    fn checked_home(&self, record: &LaunchRecord, account: &AccountId) -> Result<PathBuf, Refusal> {
        let ledger = &self.fleet.ledger;
        if let Some(home) = &record.home
            && record.account.as_ref() == Some(account)
        {
            return Ok(home.clone());
        }

        let home = ledger.accounts.get(account).map_or_else(|| self.default_home(record), |saved| saved.home.clone());
        let disk = self.known.as_disk(Some(record));
        if record.had_turn
            && record.account.is_some()
            && record.account.as_ref() != Some(account)
            && !can(record.provider, Ability::Move)
        {
            return Err(Refusal::Lacks(record.provider, Ability::Move));
        }
        if let Some(conversation) = record.full_conversation()
            && record.had_turn
            && disk.transcript(record.provider, &home, &conversation.id) == Transcript::Absent
        {
            return Err(Refusal::NoTranscript { account: ledger.accounts.label(account).into(), conversation });
        }
        Ok(home)
    }
}
