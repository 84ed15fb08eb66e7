//! `keep` and `release`.

use std::path::PathBuf;

use crate::accounts::{Disk, LaunchRecord, Transcript};
use crate::agents::{Arguments, RealDisk, Resume, home, record_for};

use crate::protocol::command::{KeepArgs, Subject};
use crate::protocol::{AccountId, Conversation, Env, Failure, PaneId};
use crate::server::Server;
use crate::server::commands::{Call, Outcome, Reply};

impl Server {
    pub(in crate::server) fn keep(&mut self, call: &Call, keep: &KeepArgs) -> Reply {
        self.refresh_files();
        self.ledger.check_keeps_can_change()?;
        let (pane, record) = match &keep.subject.conversation {
            Some(conversation) => (self.pane_holding(conversation, None), self.record_of(conversation, call)),
            None => {
                let id = self.target_agent(call, &keep.subject.on)?;
                (
                    Some(id),
                    self.ledger
                        .record(id)
                        .cloned()
                        .ok_or(Failure::refused(format!("{id} has no launch record, so its account is unknown")))?,
                )
            }
        };
        let env = pane.map_or(call.env.clone(), |id| self.environment_near(id, &call.env));
        let account = self.account_to_keep(&record, pane, keep.account.as_deref(), &env)?;
        let existing = self.ledger.keep_of(&record).cloned();
        let new = match existing.clone().filter(|existing| existing.account == account) {
            Some(unchanged) => unchanged,
            None => self.ledger.new_keep(&account, &self.checked_home(&record, &account, &env)?, existing.as_ref()),
        };
        let later = pane.is_some_and(|id| self.panes.get(&id).is_some_and(|pane| pane.has_process()))
            && record.account.as_ref() != Some(&account);
        let mut said = format!(
            "Kept on {}{}.",
            self.ledger.accounts.label(&account),
            if later { " from its next start" } else { "" }
        );
        let gateway = self
            .ledger
            .accounts
            .get(&account)
            .and_then(|saved| saved.gateway.as_ref())
            .filter(|_| record.account.as_ref() != Some(&account));
        said.extend(gateway.map(|gateway| format!(" {} will then receive the whole conversation.", gateway.host())));
        match pane.and_then(|id| Some((id, self.panes.get_mut(&id)?))) {
            Some((id, pane)) => {
                pane.plans.cancel_switch();
                pane.plans.offer = None;
                self.ledger.keep_pane(id, new);
            }
            None => self.ledger.keep_conversation(record, new),
        }
        self.promise(call, said)
    }

    fn record_of(&self, conversation: &Conversation, call: &Call) -> LaunchRecord {
        self.ledger.records.of(conversation).cloned().unwrap_or_else(|| {
            let resume = Arguments { resume: Resume::Id(conversation.id.clone()), ..Arguments::default() };
            record_for(conversation.provider, resume, &call.cwd, false, &self.ledger, &call.env).0
        })
    }

    /// The one named, else the one that it is kept on, runs on, or would start on.
    fn account_to_keep(
        &self,
        record: &LaunchRecord,
        pane: Option<PaneId>,
        named: Option<&str>,
        env: &Env,
    ) -> Result<AccountId, Failure> {
        if let Some(home) = record.home.as_ref().filter(|_| record.account.is_none() && pane.is_some()) {
            return Err(Failure::refused(format!(
                "the agent is on an unknown account: no account owns {0}; adopt it with \"orca-tui account add {1} NAME --home {0}\"",
                home.display(),
                record.provider
            )));
        }
        if let Some(name) = named.or(record.asked_account.as_deref()) {
            return self.ledger.accounts.named(record.provider, name);
        }
        let last = record.account.as_ref().filter(|id| self.ledger.accounts.name(id).is_some());
        match self.ledger.keep_of(record).map(|keep| &keep.account).or(last) {
            Some(id) => Ok(id.clone()),
            None => self
                .resolve(record, env, &Default::default())?
                .account()
                .cloned()
                .ok_or(Failure::refused("it would start on an unknown account")),
        }
    }

    /// The account's home, if a conversation that is kept there could really start there.
    fn checked_home(&self, record: &LaunchRecord, account: &AccountId, env: &Env) -> Result<PathBuf, Failure> {
        let accounts = &self.ledger.accounts;
        if let Some(home) = record.home.clone().filter(|_| record.account.as_ref() == Some(account)) {
            return Ok(home);
        }
        if self.ledger.being_removed.contains(account) {
            return Err(Failure::refused("that account is being removed"));
        }
        let home = accounts
            .get(account)
            .map_or_else(|| home::of_default(record.provider, env, accounts), |saved| saved.home.clone());
        let disk = RealDisk { hint: record.transcript.as_deref() };
        match record.conversation.as_ref().filter(|_| record.had_turn) {
            Some(id) if disk.transcript(record.provider, &home, id) == Transcript::Absent => {
                Err(Failure::refused(format!(
                    "{} has no transcript of {}:{id}; check the id with \"orca-tui history\", and note that a separate account shares none",
                    accounts.label(account),
                    record.provider
                )))
            }
            _ => Ok(home),
        }
    }

    pub(in crate::server) fn release(&mut self, call: &Call, subject: &Subject) -> Reply {
        self.refresh_files();
        self.ledger.check_keeps_can_change()?;
        let is_kept = |server: &Self, id: &PaneId| {
            server.ledger.record(*id).is_some_and(|record| server.ledger.keep_of(record).is_some())
        };
        let kept_before: Vec<PaneId> = self.panes.keys().copied().filter(|id| is_kept(self, id)).collect();
        let provider = match &subject.conversation {
            Some(conversation) => {
                self.ledger.release_conversation(conversation);
                conversation.provider
            }
            None => {
                let id = self.pane_of(self.named_target(call, &subject.on)?)?;
                let provider = self
                    .ledger
                    .record(id)
                    .ok_or(Failure::refused(format!("{id} has no agent, and so no keep")))?
                    .provider;
                self.ledger.release_pane(id);
                provider
            }
        };
        let released: Vec<PaneId> = kept_before.into_iter().filter(|id| !is_kept(self, id)).collect();
        self.consider_switch(&released, self.config.agents.on_switch);
        let accounts = &self.ledger.accounts;
        self.promise(
            call,
            format!("Released. It follows the selected account, {}.", accounts.label(&accounts.selected(provider))),
        )
    }

    fn promise(&mut self, call: &Call, said: String) -> Reply {
        Ok(Outcome::Promised(match self.ledger.index_fault() {
            Some(fault) => {
                format!("{said} The kept index is unavailable, so the change waits until it can be read: {fault}")
            }
            None if call.json => String::new(),
            None => said,
        }))
    }
}
