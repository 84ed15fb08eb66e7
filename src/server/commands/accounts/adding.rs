//! Adding an account: its home is made first, and goes again if anything after that fails.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::sign_in::{SignInTarget, SignIns};
use super::{AccountStage, go_on_with};
use crate::accounts::{Account, Accounts, Disk, Gateway, Sharing};
use crate::agents::abilities::{Ability, can, require};
use crate::agents::base::Base;
use crate::agents::{RealDisk, cli, gateway, home, registry, store};
use crate::config::Config;
use crate::host::programs;
use crate::protocol::command::AddAccountArgs;
use crate::protocol::{AccountId, Failure, OrFail, Provider};
use crate::server::commands::call::Call;
use crate::server::commands::outcome::{Handled, Outcome, work};
use crate::server::workspace::Workspace;
use crate::store::Paths;
use crate::supervisor::Reply;

/// An account whose home is ready, and that has not been saved yet.
pub struct Made {
    pub account: Account,
    /// More arguments for its sign-in, if it is to have one.
    sign_in: Option<Vec<String>>,
    /// What the user must know about it.
    note: String,
}

/// All that making the home needs, off the loop.
struct Maker {
    call: Call,
    add: AddAccountArgs,
    accounts: Arc<Accounts>,
    config: Arc<Config>,
    paths: Paths,
}

pub fn begin(call: &Call, workspace: &Workspace, add: AddAccountArgs) -> Handled {
    let accounts = Arc::clone(&workspace.ledger().accounts);
    registry::check_known(add.provider).map_err(Failure::usage)?;
    require(add.provider, Ability::Accounts)?;
    accounts.check_new_name(add.provider, &add.name)?;
    let config = Arc::clone(workspace.config());
    let maker = Maker { call: call.clone(), add, accounts, config, paths: workspace.paths.clone() };
    work(move || go_on_with(AccountStage::Made(maker.make()?)))
}

pub fn on_saved(mut sign_ins: SignIns<'_>, made: Made, reply: Reply) -> Handled {
    if let Err(failure) = reply {
        return undo(made.account, failure);
    }
    let target = SignInTarget { key: made.account.key(), is_new: true };
    let outcome = match made.sign_in {
        Some(args) => sign_ins.plan(target, args)?,
        None => sign_ins.announce(&target)?,
    };
    Ok(outcome.after_telling(made.note))
}

/// For an account that never came to be.
pub fn undo(account: Account, failure: Failure) -> Handled {
    work(move || {
        discard_home(&account);
        Ok(Outcome::Undone(failure))
    })
}

/// Links are removed, not followed.
fn discard_home(account: &Account) {
    // While its sign-in waited, another may have finished, and an agent have run on it.
    let has_conversations =
        || store::of(account.provider).transcripts(&account.home, None).is_ok_and(|found| !found.is_empty());
    if account.sharing == Sharing::Separate && has_conversations() {
        if let Err(error) = home::clear(account) {
            tracing::warn!("cannot clear {}: {error}", account.home.display());
        }
    } else if account.sharing != Sharing::Adopted {
        // What is left is an empty folder of links that nothing names.
        let _ = std::fs::remove_dir_all(&account.home);
    }
}

impl Maker {
    fn make(self) -> Result<Made, Failure> {
        let env = &self.call.env;
        let account = self.account()?;
        let signs_in = !self.add.no_login && account.gateway.is_none() && account.sharing != Sharing::Adopted;
        if signs_in {
            Base::new(account.provider, Some(&account), &self.accounts, &self.config.agents, env).check_installed()?;
        }
        let peers: Vec<Account> = self.accounts.of(account.provider).cloned().collect();
        let mut made = home::furnish(&account, &peers, &home::user_home(env)).or_fail("cannot make the account");
        // The key comes last, so that a failure leaves none in the keyring.
        if made.is_ok() && account.gateway.as_ref().is_some_and(|gateway| gateway.key_command.is_none()) {
            made = self.store_key(&account);
        }
        if let Err(failure) = made {
            discard_home(&account);
            return Err(failure);
        }
        let provider = account.provider;
        let note = if account.gateway.is_some() {
            self.note_on_scrubbing()
        } else if signs_in && cli(provider).facts().sign_in.is_empty() && self.add.args.is_empty() {
            format!("Sign in inside {provider}, and then quit it.")
        } else {
            String::new()
        };
        Ok(Made { account, sign_in: signs_in.then_some(self.add.args), note })
    }

    fn account(&self) -> Result<Account, Failure> {
        let add = &self.add;
        let provider = add.provider;
        let gateway = add.gateway.clone().map(|url| Gateway {
            url,
            model: add.model.clone(),
            key_command: add.key_command.clone(),
        });
        if let Some(gateway) = &gateway {
            gateway.check()?;
            if provider != Provider::CLAUDE {
                return Err(Failure::usage("only claude has gateway accounts"));
            }
        }
        let id = AccountId::random();
        let default_home = home::of_default(provider, &self.call.env, &self.accounts);
        if default_home.is_relative() {
            // The account's links would lead nowhere.
            let variable = cli(provider).facts().home_variable;
            return Err(Failure::usage(format!("{variable} is the relative path {default_home:?}; make it absolute")));
        }
        let own_home = self.paths.data.join(format!("accounts/{provider}-{id}"));
        let (home, sharing) = match &add.home {
            Some(folder) => (self.folder_to_adopt(folder, &default_home)?, Sharing::Adopted),
            None if add.separate || !can(provider, Ability::Move) => (own_home, Sharing::Separate),
            None => (own_home, Sharing::Shared),
        };
        Ok(Account { id, provider, name: add.name.clone(), home, sharing, default_home, gateway })
    }

    fn folder_to_adopt(&self, written: &Path, default_home: &Path) -> Result<PathBuf, Failure> {
        let disk = RealDisk::default();
        let mut folder = self.call.locate(written, &self.paths.home);
        // People name the folder that they see the CLI's files in.
        let inner = cli(self.add.provider).facts().inner_folder;
        if !inner.is_empty() && folder.ends_with(inner) && !folder.join(inner).exists() {
            folder.pop();
        }
        let shown = folder.display();
        if let Some(fault) = disk.folder_fault(&folder) {
            return Err(Failure::failed(format!("{shown} {fault}; --home adopts a folder of your own that exists")));
        }
        let real = disk.real(&folder);
        let owner = match self.accounts.saved.iter().find(|account| disk.real(&account.home) == real) {
            Some(account) => &*account.name,
            None if real == disk.real(default_home) => AccountId::DEFAULT,
            // Codex names its keyring entry after the path, so the path is the one that the user has used.
            None => return Ok(folder.components().collect()),
        };
        Err(Failure::refused(format!("{shown} is already the home of {owner:?}; use that account")))
    }

    fn store_key(&self, account: &Account) -> Result<(), Failure> {
        let key = gateway::checked_key(self.call.stdin.as_deref().unwrap_or_default())
            .or_fail("give the gateway's key on stdin, or use --key-command")?;
        gateway::store_key(account, key, &self.call.env).map_err(|error| {
            Failure::refused(format!(
                "the key cannot go in the OS keyring ({error:#}); mend that, or give a command that prints the key with --key-command"
            ))
        })
    }

    fn note_on_scrubbing(&self) -> String {
        let is_installed = programs::find("bwrap", &self.call.env, "/".as_ref()).is_some();
        let lack = if is_installed { "" } else { ", and it is not installed here" };
        format!(
            "The key is hidden from the commands that the agent runs. On Linux that needs bubblewrap (bwrap){lack}."
        )
    }
}
