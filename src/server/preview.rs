//! `up --dry-run`: where each pane of a dotfile would run, and why. It changes nothing, and needs no server.

use jiff::Timestamp;
use serde_json::{Value, json};

use super::agents::{Asking, resolve_start};
use super::commands::{agent_of, split_agent_line};
use super::reports::Listing;
use crate::accounts::usage::Usage;
use crate::accounts::{AccountKey, Ledger, Reason, balance};
use crate::agents::launch::Base;
use crate::agents::{cli, home, record_for};
use crate::config::Config;
use crate::config::dotfile::{self, PaneSpec, SessionSpec};
use crate::host::git;
use crate::mux::Mux;
use crate::protocol::{Env, Failure};

pub struct Preview<'a> {
    pub ledger: &'a Ledger,
    pub usage: &'a Usage,
    pub config: &'a Config,
    pub mux: &'a Mux,
    pub env: &'a Env,
}

fn why(reason: Reason) -> &'static str {
    match reason {
        Reason::Kept => "its conversation is kept there",
        Reason::Asked => "the file names the account",
        Reason::ForcedHome => "its env names that home",
        Reason::HeldSeparately => "that separate account holds its conversation",
        Reason::Moved | Reason::Pinned => "it last ran there",
        Reason::Project => "a [[project]] covers its folder",
        Reason::Placed => "placement: the longest runway, by the last readings",
        Reason::Selected => "it is the selected account",
    }
}

impl Preview<'_> {
    pub fn of(&self, specs: &[SessionSpec]) -> Result<Listing, Failure> {
        let (mut rows, mut placed) = (Vec::new(), Vec::new());
        for spec in specs {
            let exists = self.mux.session_named(spec.name.get_ref()).is_some();
            for (window, index) in spec.windows.iter().zip(self.config.first_window..) {
                for pane in dotfile::leaves(&window.panes) {
                    let launch = pane.launch();
                    let mut row = json!({
                        "session": spec.name.get_ref(), "window": index, "name": pane.name, "cwd": pane.cwd, "starts": !exists,
                        "runs": agent_of(&launch).map(|(provider, _)| provider.name()).or(launch.words.first().map(String::as_str)).unwrap_or("shell"),
                        "worktree": launch.worktree, "provider": null, "account": null, "kept": null, "why": exists.then_some("its session exists already"),
                    });
                    if !exists {
                        self.add_account(pane, &mut row, &mut placed).map_err(|failure| pane.blame(failure))?;
                    }
                    rows.push(row);
                }
            }
        }
        Ok(Listing {
            rows,
            columns: &["session", "window", "name", "runs", "cwd", "worktree", "account", "kept", "why"],
        })
    }

    /// `placed` is where the agents before it would go.
    fn add_account(&self, pane: &PaneSpec, row: &mut Value, placed: &mut Vec<AccountKey>) -> Result<(), Failure> {
        let (Self { ledger, config, env, .. }, mut launch) = (self, pane.launch());
        let cwd = launch.cwd.clone().unwrap_or_default();
        super::panes::check_folder(&cwd)?;
        if launch.agent.is_none() {
            split_agent_line(&mut launch.words);
        }
        let Some((provider, args)) = agent_of(&launch) else {
            let program =
                launch.words.first().filter(|word| launch.words.len() > 1 || !word.contains(char::is_whitespace));
            let env = Env::clone(env).into_iter().chain(pane.env.clone()).collect();
            return program.map_or(Ok(()), |name| super::panes::check_program(name, &env, &cwd));
        };
        launch
            .worktree
            .iter()
            .try_for_each(|branch| git::check(&cwd, branch, env))
            .map_err(|why| Failure::failed(format!("{why:#}")))?;
        let (mut record, _) = record_for(provider, cli(provider).read_arguments(args), &cwd, true, ledger, env);
        record.asked_account.clone_from(&launch.account);
        let forced = home::named_in(provider, &pane.env);
        let candidates = balance::candidates(ledger, self.usage, &config.balance, provider, &[], |key| {
            placed.iter().filter(|other| *other == key).count()
        });
        let asking = Asking { moving_to: None, forced_home: forced.as_deref(), may_place: true };
        let resolved = resolve_start(ledger, config, &record, env, &asking, || candidates, Timestamp::now())?;
        Base::new(provider, resolved.saved(), &ledger.accounts, &config.agents, env, &cwd)
            .with_env(pane.env.clone())
            .check_installed()?;
        placed.extend(resolved.account().map(|id| AccountKey { provider, id: id.clone() }));
        (row["provider"], row["account"]) =
            (json!(provider), json!(resolved.account().and_then(|id| ledger.accounts.name(id))));
        row["kept"] = json!(launch.keep || matches!(resolved.reason(), Reason::Asked | Reason::Kept));
        row["why"] = why(resolved.reason()).into();
        Ok(())
    }
}
