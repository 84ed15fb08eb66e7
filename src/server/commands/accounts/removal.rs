//! Removing an account. All that can fail comes first, so a removal that fails has changed nothing.

use std::io::Write;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, ensure};

use super::{AccountAnswered, AccountStage, change, go_on_with};
use crate::accounts::{Account, Sharing};
use crate::agents::base::Base;
use crate::agents::{as_child, cli, gateway, home};
use crate::host::child;
use crate::protocol::{Env, Failure, OrFail};
use crate::server::commands::call::Call;
use crate::server::commands::outcome::{Handled, Outcome, work};
use crate::server::workspace::Workspace;
use crate::supervisor::{AccountChange, Petition};
use crate::terminal::printable;
use crate::ui::words;

const SIGN_OUT_PATIENCE: Duration = Duration::from_secs(30);

/// An account that is being removed.
pub struct Going {
    account: Account,
    /// How many agents it had, in words.
    counts: String,
}

/// The stages of one call's removal.
pub struct Removal<'a> {
    pub call: &'a Call,
    pub workspace: &'a mut Workspace,
}

impl Removal<'_> {
    pub fn begin(&mut self, account: Account) -> Handled {
        let running = words::count(self.workspace.fleet().agents_on(&account.key()).len(), "agent");
        let counts = format!("{running} running on it, and {} kept on it", self.count_keeps(&account)?);
        if !self.call.confirmed {
            let fate =
                if account.sharing == Sharing::Adopted { "its folder is left as it is" } else { "it is signed out" };
            let Account { provider, name, .. } = &account;
            return Ok(Outcome::Ask(format!(
                "The {provider} account \"{name}\" has {counts}. The agents go to sleep, the keeps are released, and {fate}. No conversation is deleted. Remove it?"
            )));
        }
        let begin = AccountChange::BeginRemoval(account.id.clone());
        change(self.call, self.workspace, begin, AccountAnswered::RemovalBegun(Going { account, counts }))
    }

    fn count_keeps(&self, account: &Account) -> Result<usize, Failure> {
        let ledger = self.workspace.ledger();
        ledger.check_keeps_can_change()?;
        let index = ledger.index().or_fail("its keeps could not be released")?;
        let indexed = index.iter().map(|(_, _, kept)| &kept.keep);
        let without_id = ledger.records.panes.values().filter(|record| record.conversation.is_none());
        let keeps = indexed.chain(without_id.filter_map(|record| record.keep.as_ref()));
        Ok(keeps.filter(|keep| keep.account == account.id).count())
    }

    pub fn sign_out(&mut self, going: Going) -> Handled {
        let accounts = Arc::clone(&self.workspace.ledger().accounts);
        let config = Arc::clone(self.workspace.config());
        let env = Arc::clone(&self.call.env);
        let our_folders = [self.workspace.paths.data.clone(), self.workspace.paths.state.clone()];
        work(move || {
            let account = &going.account;
            let base = Base::new(account.provider, Some(account), &accounts, &config.agents, &env);
            let signed_out = check_writable(&our_folders).and_then(|()| end_login(account, &base, &env));
            go_on_with(AccountStage::SignedOut(going, signed_out.or_fail("the account was not removed")))
        })
    }

    pub fn on_signed_out(&mut self, going: Going, signed_out: Result<(), Failure>) -> Handled {
        if let Err(failure) = signed_out {
            self.workspace.ask_and_forget(Petition::Account(AccountChange::CancelRemoval(going.account.id)));
            return Err(failure);
        }
        change(self.call, self.workspace, AccountChange::Remove(going.account.key()), AccountAnswered::Removed(going))
    }
}

/// Only once its agents have ended, since one that is ending still writes to its home.
pub fn clear_home(Going { account, counts }: Going) -> Handled {
    work(move || {
        let mut said = format!("Removed the {} account {}, which had {counts}.", account.provider, account.name);
        if account.is_separate() {
            said += &format!(" Its conversations remain in {}.", account.home.display());
        }
        match home::clear(&account) {
            Ok(doubtful) if doubtful.is_empty() => {}
            Ok(doubtful) => {
                let aside = account.home.join(home::SET_ASIDE);
                let names = printable(&doubtful.join(", "));
                said += &format!(" These may be logins, and are in {} for you to delete: {names}.", aside.display());
            }
            Err(error) => said += &format!(" Some of its files could not be deleted: {error}."),
        }
        Ok(Outcome::promised(said))
    })
}

fn check_writable(folders: &[PathBuf]) -> anyhow::Result<()> {
    for folder in folders {
        let written = tempfile::tempfile_in(folder).and_then(|mut file| file.write_all(&[0; 4096]));
        written.with_context(|| format!("cannot write in {}", folder.display()))?;
    }
    Ok(())
}

fn end_login(account: &Account, base: &Base, env: &Env) -> anyhow::Result<()> {
    match &account.gateway {
        Some(gateway) if gateway.key_command.is_none() => {
            gateway::forget_key(account, env).context("cannot take its key out of the keyring")
        }
        None if account.sharing != Sharing::Adopted && account.home.is_dir() => {
            let provider = account.provider;
            let sign_out = cli(provider).facts().sign_out;
            if sign_out.is_empty() {
                return Ok(());
            }
            let finished = child::run(&base.with_args(sign_out), SIGN_OUT_PATIENCE)?;
            let is_out = finished.status.success()
                || as_child(provider).ask_login(&base.bare()).is_ok_and(|login| !login.signed_in);
            ensure!(is_out, "{provider} could not sign out: {}", printable(&finished.both_outputs()));
            Ok(())
        }
        _ => Ok(()),
    }
}
