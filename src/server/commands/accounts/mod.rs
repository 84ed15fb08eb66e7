//! The `account` commands. The supervisor changes the saved accounts; what must be done on disk is done here.

mod adding;
mod removal;
mod sign_in;

use std::collections::BTreeMap;
use std::sync::Arc;

use super::call::Call;
use super::dispatch::Dispatcher;
use super::outcome::{AfterAnswer, Handled, Next, Outcome, repeatable_work, then};
use crate::accounts::{Account, AccountKey, KeepStatus};
use crate::agents::abilities::{Ability, require};
use crate::agents::registry;
use crate::protocol::command::{AccountCommand, NamedAccount};
use crate::protocol::{Failure, Program};
use crate::server::reports::{self, AgentCount};
use crate::server::workspace::Workspace;
use crate::supervisor::{AccountChange, Petition, Reply};
use crate::ui::Panes;
use adding::Made;
use removal::Going;
pub use removal::Removal;
use sign_in::SignInTarget;
pub use sign_in::{SignIn, SignInPlace, SignIns};

/// Where an account command goes on after work off the loop.
pub enum AccountStage {
    Made(Made),
    /// Its CLI is installed. The words are more arguments for the sign-in.
    MaySignIn(AccountKey, Vec<String>),
    SignInPlanned(SignInTarget, Result<Program, Failure>),
    SignedOut(Going, Result<(), Failure>),
}

/// Where an account command goes on after the supervisor has answered.
pub enum AccountAnswered {
    Saved(Made),
    KnowsWhoIsSignedIn(AccountKey, Vec<String>),
    SignInOpened(SignInTarget),
    /// With whether the sign-in's program succeeded.
    SignInChecked(SignInTarget, bool),
    FirstSelected(SignInTarget),
    /// An account whose first sign-in failed has been taken out again.
    GivenUp(Account, Failure),
    RemovalBegun(Going),
    Removed(Going),
}

fn go_on_with(stage: AccountStage) -> Handled {
    then(Next::Account(Box::new(stage)))
}

fn change(call: &Call, workspace: &mut Workspace, change: AccountChange, after: AccountAnswered) -> Handled {
    call.ask(workspace, Petition::Account(change), AfterAnswer::Account(Box::new(after)))
}

impl AccountStage {
    pub fn go_on(self, dispatcher: &mut Dispatcher<'_>) -> Handled {
        match self {
            Self::Made(made) => {
                let add = AccountChange::Add(Box::new(made.account.clone()));
                change(dispatcher.call, dispatcher.workspace, add, AccountAnswered::Saved(made))
            }
            Self::MaySignIn(key, args) => dispatcher.sign_ins().check_before(key, args),
            Self::SignInPlanned(target, planned) => dispatcher.sign_ins().run(target, planned),
            Self::SignedOut(going, signed_out) => dispatcher.removal().on_signed_out(going, signed_out),
        }
    }
}

impl AccountAnswered {
    pub fn is_of_removal(&self) -> bool {
        matches!(self, Self::RemovalBegun(_))
    }

    pub fn go_on(self, dispatcher: &mut Dispatcher<'_>, reply: Reply) -> Handled {
        match self {
            Self::Saved(made) => adding::on_saved(dispatcher.sign_ins(), made, reply),
            Self::KnowsWhoIsSignedIn(key, args) => dispatcher.sign_ins().ask_or_begin(key, args),
            Self::SignInOpened(target) => dispatcher.sign_ins().on_opened(target, reply),
            Self::SignInChecked(target, succeeded) => dispatcher.sign_ins().on_checked(target, succeeded),
            Self::FirstSelected(target) => {
                reply?;
                let note = "The new account is selected, since the System default is signed out.";
                Ok(dispatcher.sign_ins().announce(&target)?.after_telling(note.into()))
            }
            Self::GivenUp(account, failure) => adding::undo(account, failure),
            Self::RemovalBegun(going) => {
                reply?;
                dispatcher.removal().sign_out(going)
            }
            Self::Removed(going) => {
                reply?;
                removal::clear_home(going)
            }
        }
    }
}

pub struct AccountCommands<'a> {
    pub call: &'a Call,
    pub workspace: &'a mut Workspace,
}

impl AccountCommands<'_> {
    pub fn run(&mut self, command: AccountCommand) -> Handled {
        if let Some(fault) = &self.workspace.ledger().accounts_fault {
            return Err(Failure::failed(fault));
        }
        match command {
            AccountCommand::List => self.probe_all(false, AfterAnswer::ListAccounts),
            AccountCommand::Add(add) => adding::begin(self.call, self.workspace, add),
            AccountCommand::Select { account, restart } => {
                let account = self.key_of(&account)?;
                self.ask(AccountChange::Select { account, restart })
            }
            AccountCommand::Login { account, args } => {
                sign_in::begin(self.call, self.workspace, self.key_of(&account)?, args)
            }
            AccountCommand::Accept(account) => {
                let account = self.key_of(&account)?;
                self.ask(AccountChange::AcceptLogin(account))
            }
            AccountCommand::Remove(account) => {
                let account = self.saved_account(&account, "removed")?;
                Removal { call: self.call, workspace: self.workspace }.begin(account)
            }
            AccountCommand::Rename { account, new } => {
                let id = self.saved_account(&account, "renamed")?.id;
                self.ask(AccountChange::Rename(id, new))
            }
        }
    }

    fn ask(&mut self, change: AccountChange) -> Handled {
        self.call.ask(self.workspace, Petition::Account(change), AfterAnswer::Tell)
    }

    fn key_of(&self, named: &NamedAccount) -> Result<AccountKey, Failure> {
        if self.workspace.ledger().accounts.of(named.provider).next().is_none() {
            registry::check_known(named.provider).map_err(Failure::usage)?;
            require(named.provider, Ability::Accounts)?;
        }
        let ledger = self.workspace.ledger();
        let id = ledger.accounts.named(named.provider, &named.name)?;
        if ledger.being_removed.contains(&id) {
            return Err(Failure::refused(format!("{:?} is being removed", named.name)));
        }
        Ok(AccountKey { provider: named.provider, id })
    }

    fn saved_account(&self, named: &NamedAccount, verb: &str) -> Result<Account, Failure> {
        let saved = self.workspace.ledger().accounts.get(&self.key_of(named)?.id).cloned();
        saved.ok_or(Failure::refused(format!("the System default is the CLI's own login, and cannot be {verb}")))
    }

    fn probe_all(&mut self, with_usage: bool, after: AfterAnswer) -> Handled {
        let accounts = registry::account_keys(&self.workspace.ledger().accounts);
        self.call.ask(self.workspace, Petition::Probe { accounts, with_usage, env: Arc::clone(&self.call.env) }, after)
    }

    pub fn read_usage(&mut self) -> Handled {
        self.probe_all(true, AfterAnswer::ListUsage)
    }

    pub fn list_usage(&self) -> Handled {
        let fleet = self.workspace.fleet();
        let ledger = fleet.ledger.clone();
        let usage = Arc::clone(&fleet.usage);
        let config = Arc::clone(self.workspace.config());
        let call = self.call.clone();
        repeatable_work(move || Ok(Outcome::Print(reports::usage(&ledger, &usage, &config, &call.env, call.json))))
    }

    pub fn list(&self) -> Handled {
        let fleet = self.workspace.fleet();
        let table = self.workspace.table();
        let mut counts: BTreeMap<AccountKey, AgentCount> = BTreeMap::new();
        for agent in fleet.panes.keys().filter_map(|&id| table.view(id)?.agent) {
            let Some(account) = agent.account else { continue };
            let count = counts.entry(account).or_default();
            count.agents += 1;
            if agent.keep != KeepStatus::Follows {
                count.kept += 1;
            }
        }
        let ledger = fleet.ledger.clone();
        let usage = Arc::clone(&fleet.usage);
        let call = self.call.clone();
        let config = Arc::clone(self.workspace.config());
        repeatable_work(move || {
            Ok(Outcome::Print(reports::accounts(&ledger, &usage, &config, &call.env, &counts)?.render(call.json)))
        })
    }
}
