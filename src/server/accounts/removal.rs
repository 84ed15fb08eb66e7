//! Removing an account. All that can fail comes first, so a removal that fails has changed nothing.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, ensure};

use crate::accounts::{Account, Sharing};
use crate::agents::launch::Base;
use crate::agents::{as_child, cli, gateway, home};
use crate::host::programs::Dialogue;
use crate::protocol::{Env, Failure, OrFail, PaneId};
use crate::server::Server;
use crate::server::commands::{Call, Outcome, Reply};
use crate::server::panes::AfterEnd;
use crate::ui::words;

const SIGN_OUT_PATIENCE: Duration = Duration::from_secs(30);

impl Server {
    fn agents_running_on(&self, account: &Account) -> Vec<PaneId> {
        let runs_on_it =
            |id: &PaneId| self.ledger.record(*id).is_some_and(|record| record.account.as_ref() == Some(&account.id));
        self.panes
            .iter()
            .filter(|(id, pane)| pane.agent.is_some() && pane.has_process() && runs_on_it(id))
            .map(|(&id, _)| id)
            .collect()
    }

    pub(super) fn remove_account(&mut self, call: &Call, account: Account) -> Reply {
        self.ledger.check_keeps_can_change()?;
        let index = self
            .ledger
            .index()
            .map_err(|fault| Failure::failed(format!("its keeps could not be released: {fault}")))?;
        let without_id = self
            .ledger
            .records
            .panes
            .values()
            .filter(|record| record.conversation.is_none())
            .filter_map(|record| record.keep.as_ref());
        let kept = index
            .iter()
            .map(|(_, _, kept)| &kept.keep)
            .chain(without_id)
            .filter(|keep| keep.account == account.id)
            .count();
        let counts = format!(
            "{} running on it, and {kept} kept on it",
            words::count(self.agents_running_on(&account).len(), "agent")
        );
        if !call.confirmed {
            let fate =
                if account.sharing == Sharing::Adopted { "its folder is left as it is" } else { "it is signed out" };
            let (provider, name) = (account.provider, &account.name);
            return Ok(Outcome::Ask(format!(
                "The {provider} account \"{name}\" has {counts}. The agents go to sleep, the keeps are released, and {fate}. No conversation is deleted. Remove it?"
            )));
        }
        self.ledger.being_removed.push(account.id.clone());
        let base = Base::new(
            account.provider,
            Some(&account),
            &self.ledger.accounts,
            &self.config.agents,
            &call.env,
            "/".as_ref(),
        );
        let (going, env, folders) =
            (account.clone(), Arc::clone(&call.env), [self.paths.data.clone(), self.paths.state.clone()]);
        let call = Arc::clone(call);
        self.events.offload(
            move || sign_out(&going, &base, &env, &folders),
            move |server, signed_out| {
                server.ledger.being_removed.retain(|id| *id != account.id);
                let agents = server.agents_running_on(&account);
                match signed_out
                    .or_fail("the account was not removed")
                    .and_then(|()| server.ledger.remove_account(&account.id))
                {
                    Ok(()) => server.finish_removal(call, account, agents, counts),
                    Err(failure) => server.answer(&call, Err(failure)),
                }
            },
        );
        Ok(Outcome::Later)
    }

    fn finish_removal(&mut self, call: Call, account: Account, agents: Vec<PaneId>, counts: String) {
        Arc::make_mut(&mut self.usage).accounts.remove(&account.key());
        agents.iter().for_each(|&id| self.end_process(id, AfterEnd::Sleep));
        let others: Vec<PaneId> =
            self.panes.iter().filter(|(_, pane)| pane.plans.offer.is_some()).map(|(&id, _)| id).collect();
        self.consider_switch(&others, crate::config::OnSwitch::Ask);
        self.clear_home_after(agents, call, account, counts);
    }

    /// An agent that is ending still writes to its home.
    fn clear_home_after(&mut self, mut agents: Vec<PaneId>, call: Call, account: Account, counts: String) {
        if let Some(id) = agents.pop() {
            return self.when_started(id, |server, _| server.clear_home_after(agents, call, account, counts));
        }
        let mut said = format!("Removed the {} account {}, which had {counts}.", account.provider, account.name);
        said.extend(account.is_separate().then(|| format!(" Its conversations remain in {}.", account.home.display())));
        self.events.offload(
            move || home::clear(&account),
            move |server, cleared| {
                said.extend(cleared.err().map(|error| format!(" Some of its files could not be deleted: {error}.")));
                server.answer(&call, Ok(Outcome::Promised(said)));
            },
        );
    }
}

fn sign_out(account: &Account, base: &Base, env: &Env, our_folders: &[PathBuf]) -> anyhow::Result<()> {
    for folder in our_folders {
        let probe = tempfile::tempfile_in(folder).and_then(|mut file| std::io::Write::write_all(&mut file, &[0; 4096]));
        probe.with_context(|| format!("cannot write in {}", folder.display()))?;
    }
    match &account.gateway {
        Some(gateway) if gateway.key_command.is_none() => {
            gateway::forget_key(account, env).context("cannot take its key out of the keyring")
        }
        None if account.sharing != Sharing::Adopted && account.home.is_dir() => {
            let (cli, provider) = (cli(account.provider), account.provider);
            let (succeeded, said) =
                Dialogue::start(&base.with_args(cli.facts().sign_out), SIGN_OUT_PATIENCE, true)?.finish()?;
            let is_out = succeeded || as_child(provider).ask_login(&base.bare()).is_ok_and(|login| !login.signed_in);
            ensure!(is_out, "{provider} could not sign out: {}", crate::terminal::printable(&said));
            Ok(())
        }
        _ => Ok(()),
    }
}
