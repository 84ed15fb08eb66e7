//! The `account` commands.

mod probes;
mod removal;
mod sign_in;

use std::collections::HashMap;
use std::time::Instant;

use super::Server;
use super::commands::{Call, Outcome, Reply};
use crate::accounts::{Account, AccountKey};
use crate::config::OnSwitch;
use crate::protocol::command::{AccountCommand, NamedAccount};
use crate::protocol::{Failure, Name, PaneId};
use crate::ui::words;
pub use sign_in::SignInPlace;

/// What is under way with the providers' CLIs.
#[derive(Default)]
pub struct Work {
    sign_ins: Vec<sign_in::SignIn>,
    /// When each account's CLI last said who is signed in, and whether a reading was asked for too.
    checked: HashMap<AccountKey, (Instant, bool)>,
    probes_under_way: usize,
    after_probes: Vec<super::Then>,
}

impl Work {
    pub fn has_sign_in(&self) -> bool {
        !self.sign_ins.is_empty()
    }
}

impl Server {
    pub(super) fn account_command(&mut self, call: &Call, command: AccountCommand) -> Reply {
        self.refresh_files();
        self.ledger.accounts_fault.as_ref().map_or(Ok(()), |fault| Err(Failure::failed(fault)))?;
        match command {
            AccountCommand::List => self.list_accounts(call),
            AccountCommand::Add(add) => self.add_account(call, add),
            AccountCommand::Select { account, restart } => self.select_account(self.key_of(&account)?, restart),
            AccountCommand::Login { account, args } => self.log_in(call, self.key_of(&account)?, args),
            AccountCommand::Remove(account) => self.remove_account(call, self.saved_account(&account, "removed")?),
            AccountCommand::Rename { account, new } => {
                self.rename_account(&self.saved_account(&account, "renamed")?, new)
            }
        }
    }

    fn key_of(&self, named: &NamedAccount) -> Result<AccountKey, Failure> {
        let id = self.ledger.accounts.named(named.provider, &named.name)?;
        if self.ledger.being_removed.contains(&id) {
            return Err(Failure::refused(format!("{:?} is being removed", named.name)));
        }
        Ok(AccountKey { provider: named.provider, id })
    }

    fn saved_account(&self, named: &NamedAccount, verb: &str) -> Result<Account, Failure> {
        let saved = self.ledger.accounts.get(&self.key_of(named)?.id).cloned();
        saved.ok_or(Failure::refused(format!("the System default is the CLI's own login, and cannot be {verb}")))
    }

    fn select_account(&mut self, AccountKey { provider, id }: AccountKey, restart: bool) -> Reply {
        self.ledger.select(provider, id.clone())?;
        let panes: Vec<PaneId> = self
            .ledger
            .records
            .panes
            .iter()
            .filter(|(_, record)| record.provider == provider)
            .map(|(&id, _)| id)
            .collect();
        let how = if restart { OnSwitch::Restart } else { self.config.agents.on_switch };
        let behind = self.consider_switch(&panes, how);
        let mut said = format!("{} is selected for {provider}.", self.ledger.accounts.label(&id));
        if behind > 0 {
            let fate = if how == OnSwitch::Restart {
                "will restart on it as soon as that loses nothing"
            } else {
                "will use it from the next start"
            };
            said += &format!(" {} {fate}.", words::count(behind, "running agent"));
        }
        let gateway = self.ledger.accounts.get(&id).and_then(|account| account.gateway.as_ref());
        said.extend(
            gateway.map(|gateway| format!(" {} will receive every conversation that follows, whole.", gateway.host())),
        );
        Ok(Outcome::Promised(said))
    }

    fn rename_account(&mut self, account: &Account, new: Name) -> Reply {
        self.ledger.accounts.check_new_name(account.provider, &new)?;
        let renamed = self.ledger.accounts_mut()?.saved.iter_mut().find(|saved| saved.id == account.id);
        renamed.into_iter().for_each(|saved| saved.name = new.clone());
        let in_config =
            self.config.projects.iter().any(|project| project.account(account.provider) == Some(&account.name));
        let advice =
            if in_config { " A [[project]] in the config still has the old name; change it there too." } else { "" };
        Ok(Outcome::Promised(format!("{} is now {new}.{advice}", account.name)))
    }
}
