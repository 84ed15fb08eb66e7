//! Adding an account, and signing in through the provider's own CLI.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Context;

use crate::accounts::{Account, AccountKey, Disk, Gateway, Sharing};
use crate::agents::launch::Base;
use crate::agents::{FirstStart, RealDisk, cli, gateway, home};
use crate::config::expand_home;
use crate::host::programs;
use crate::protocol::command::AddAccountArgs;
use crate::protocol::message::FromServer;
use crate::protocol::{AccountId, Failure, OrFail, PaneId, Program, Provider};
use crate::server::commands::{Call, Outcome, Place, Reply, Wish};
use crate::server::panes::{Admitted, Kind, SavedPane};
use crate::server::{ConnectionId, Server, reports};

/// Where a sign-in runs: in the terminal of the command, or in a pane.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SignInPlace {
    Client(ConnectionId),
    Pane(PaneId),
}

pub struct SignIn {
    place: SignInPlace,
    call: Call,
    key: AccountKey,
    /// The account was added for this sign-in, and goes if it fails.
    is_new: bool,
}

impl Server {
    pub(super) fn add_account(&mut self, call: &Call, add: AddAccountArgs) -> Reply {
        let account = self.new_account(call, &add)?;
        let signs_in = !add.no_login && account.gateway.is_none() && account.sharing != Sharing::Adopted;
        let base = self.base_of(call, add.provider, Some(&account));
        if signs_in {
            base.check_installed()?;
        }
        let key = match account.gateway.as_ref().filter(|gateway| gateway.key_command.is_none()) {
            Some(_) => Some(
                gateway::checked_key(call.stdin.as_deref().unwrap_or_default())
                    .or_fail("give the gateway's key on stdin, or use --key-command")?
                    .to_owned(),
            ),
            None => None,
        };
        let (made, env, peers) = (
            account.clone(),
            Arc::clone(&call.env),
            self.ledger.accounts.of(add.provider).cloned().collect::<Vec<_>>(),
        );
        let make = move || {
            let advice = "the key cannot go in the OS keyring; start one, or give a command that prints the key with --key-command";
            key.map_or(Ok(()), |key| gateway::store_key(&made, &key, &env).context(advice))
                .map_err(|error| Failure::refused(format!("{error:#}")))?;
            home::furnish(&made, &peers, &home::user_home(&env))
                .inspect_err(|_| discard(&made))
                .or_fail("cannot make the account")
        };
        let call = Arc::clone(call);
        self.events.offload(make, move |server, made| {
            let reply = made.and_then(|()| server.save_new_account(&call, account, signs_in.then_some(add.args)));
            server.answer(&call, reply);
        });
        Ok(Outcome::Later)
    }

    fn new_account(&self, call: &Call, add: &AddAccountArgs) -> Result<Account, Failure> {
        let (provider, id, accounts) = (add.provider, AccountId::random(), &self.ledger.accounts);
        accounts.check_new_name(provider, &add.name)?;
        let gateway = add.gateway.clone().map(|url| Gateway {
            url,
            model: add.model.clone(),
            key_command: add.key_command.clone(),
        });
        gateway.as_ref().map_or(Ok(()), Gateway::check)?;
        if gateway.is_some() && provider != Provider::Claude {
            return Err(Failure::usage("only claude has gateway accounts"));
        }
        let default_home = home::of_default(provider, &call.env, accounts);
        let (home, sharing) = match &add.home {
            Some(folder) => (
                self.folder_to_adopt(call.cwd.join(expand_home(folder, &self.paths.home)), &default_home)?,
                Sharing::Adopted,
            ),
            None => (
                self.paths.data.join(format!("accounts/{provider}-{id}")),
                if add.separate { Sharing::Separate } else { Sharing::Shared },
            ),
        };
        Ok(Account { id, provider, name: add.name.clone(), home, sharing, default_home, gateway })
    }

    fn folder_to_adopt(&self, folder: PathBuf, default_home: &std::path::Path) -> Result<PathBuf, Failure> {
        let disk = RealDisk::default();
        let (real, shown) = (disk.real(&folder), folder.display());
        let owner = self
            .ledger
            .accounts
            .saved
            .iter()
            .find(|account| disk.real(&account.home) == real)
            .map(|account| &*account.name);
        match (disk.folder_fault(&folder), owner.or((real == disk.real(default_home)).then_some(AccountId::DEFAULT))) {
            (Some(fault), _) => {
                Err(Failure::failed(format!("{shown} {fault}; --home adopts a folder of your own that exists")))
            }
            (None, Some(owner)) => {
                Err(Failure::refused(format!("{shown} is already the home of {owner:?}; use that account")))
            }
            // Codex names its keyring entry after the path, so the path is the one that the user has used.
            (None, None) => Ok(folder.components().collect()),
        }
    }

    fn base_of(&self, call: &Call, provider: Provider, account: Option<&Account>) -> Base {
        Base::new(provider, account, &self.ledger.accounts, &self.config.agents, &call.env, "/".as_ref())
    }

    fn save_new_account(&mut self, call: &Call, account: Account, sign_in: Option<Vec<String>>) -> Reply {
        let key = account.key();
        let saved = self
            .ledger
            .accounts
            .check_new_name(account.provider, &account.name)
            .and_then(|()| self.ledger.accounts_mut());
        match saved {
            Ok(accounts) => accounts.saved.push(account.clone()),
            Err(failure) => {
                self.events.offload(move || discard(&account), |_, ()| {});
                return Err(failure);
            }
        }
        if account.gateway.is_some() {
            let found = if programs::find("bwrap", &call.env, "/".as_ref()).is_some() {
                ""
            } else {
                ", and it is not installed here"
            };
            self.tell(call, &format!("The key is hidden from the commands that the agent runs. On Linux that needs bubblewrap (bwrap){found}."));
        }
        match sign_in {
            Some(args) => self.begin_sign_in(call, key, args, true),
            None => self.announce_account(call, &key, "Added"),
        }
    }

    fn announce_account(&mut self, call: &Call, key: &AccountKey, verb: &str) -> Reply {
        let accounts = &self.ledger.accounts;
        let who = accounts
            .logins
            .get(key)
            .and_then(|login| login.email.as_ref())
            .map(|email| format!(" ({email})"))
            .unwrap_or_default();
        let mut said = format!("{verb} the {} account {}{who}.", key.provider, accounts.label(&key.id));
        said.extend(accounts.same_login_as(key).map(|twin| {
            format!(" Warning: it is the same login as {}, so the two share their limits.", accounts.label(&twin.id))
        }));
        let stdout = if call.json {
            reports::one(&reports::account(&self.ledger, &self.usage, key, &call.env, (0, 0)), true)
        } else {
            String::new()
        };
        let call = Arc::clone(call);
        self.when_saved(move |server, fault| {
            server.tell(&call, if fault.is_none() { &said } else { "" });
            server.answer(&call, fault.map_or(Ok(Outcome::Print(stdout)), |fault| Err(Failure::failed(fault))));
        });
        Ok(Outcome::Later)
    }

    pub(super) fn log_in(&mut self, call: &Call, key: AccountKey, args: Vec<String>) -> Reply {
        let saved = self.ledger.accounts.get(&key.id);
        if saved.is_some_and(|account| account.gateway.is_some()) {
            return Err(Failure::refused(
                "a gateway account has a key and no sign-in; to change the key, remove the account and add it again",
            ));
        }
        self.base_of(call, key.provider, saved).check_installed()?;
        if call.confirmed {
            return self.begin_sign_in(call, key, args, false);
        }
        let (env, call) = (Arc::clone(&call.env), Arc::clone(call));
        self.probe(vec![key.clone()], false, &env, move |server| {
            let accounts = &server.ledger.accounts;
            let reply = match accounts.logins.get(&key).filter(|login| login.signed_in) {
                Some(login) => Ok(Outcome::Ask(format!(
                    "{} is signed in as {}. Signing in again ends that login, even if the new sign-in fails. Go on?",
                    accounts.label(&key.id),
                    login.email.as_deref().unwrap_or("someone")
                ))),
                None => server.begin_sign_in(&call, key, args, false),
            };
            server.answer(&call, reply);
        });
        Ok(Outcome::Later)
    }

    fn begin_sign_in(&mut self, call: &Call, key: AccountKey, args: Vec<String>, is_new: bool) -> Reply {
        let (base, call) = (self.base_of(call, key.provider, self.ledger.accounts.get(&key.id)), Arc::clone(call));
        let words = cli(key.provider).facts().sign_in.iter().map(|&word| word.into()).chain(args);
        let plan = move || {
            base.prepare().map(|program| Program { argv: program.argv.into_iter().chain(words).collect(), ..program })
        };
        self.events.offload(plan, move |server, planned| {
            let place = planned.or_fail("cannot sign in").and_then(|program| server.run_sign_in(&call, program));
            match place {
                Ok(place) => server.account_work.sign_ins.push(SignIn { place, call, key, is_new }),
                Err(failure) => server.give_up_sign_in(&call, &key, is_new, failure),
            }
        });
        Ok(Outcome::Later)
    }

    fn run_sign_in(&mut self, call: &Call, mut program: Program) -> Result<SignInPlace, Failure> {
        let Some(near) = call.pane.filter(|_| call.by_key) else {
            self.connections.send(call.connection, &FromServer::Run { program, replace: false });
            return Ok(SignInPlace::Client(call.connection));
        };
        self.pass_gate(None, true)?;
        let (session, window) = self.place_of(near)?;
        let place = Place::Window { session: session.id, name: None, size: window.size };
        let wish = Wish {
            saved: SavedPane::new(None, self.paths.home.clone(), Kind::SignIn),
            record: None,
            first: FirstStart::default(),
        };
        let pane = self.insert_pane(wish, place, &call.env);
        program.env = self.pane_environment(&program.env, &program.cwd);
        self.resize_now();
        self.launch(pane, Admitted::Command(program));
        self.close_overlay(call.connection);
        self.bring_to_view(call, pane);
        Ok(SignInPlace::Pane(pane))
    }

    pub(in crate::server) fn on_sign_in_ended(&mut self, place: SignInPlace, succeeded: bool) {
        let Some(index) = self.account_work.sign_ins.iter().position(|sign_in| sign_in.place == place) else { return };
        let SignIn { call, key, is_new, .. } = self.account_work.sign_ins.remove(index);
        if !succeeded && is_new {
            return self.give_up_sign_in(&call, &key, is_new, Failure::failed("the sign-in did not finish"));
        }
        // Whoever was signed in before, these readings were theirs.
        self.change_usage(key.clone(), |usage| *usage = Default::default());
        self.probe(vec![key.clone()], false, &Arc::clone(&call.env), move |server| {
            if !succeeded || server.ledger.accounts.logins.get(&key).is_some_and(|login| !login.signed_in) {
                return server.give_up_sign_in(&call, &key, is_new, Failure::failed("the sign-in did not finish"));
            }
            let reply = server.announce_account(&call, &key, if is_new { "Added" } else { "Signed in to" });
            server.answer(&call, reply);
        });
    }

    fn give_up_sign_in(&mut self, call: &Call, key: &AccountKey, is_new: bool, failure: Failure) {
        let Some(account) = self.ledger.accounts.get(&key.id).filter(|_| is_new).cloned() else {
            return self.answer(call, Err(failure));
        };
        let (failure, call) = (Failure::failed(format!("{failure}, so the account was not added")), Arc::clone(call));
        let _ = self.ledger.remove_account(&key.id);
        self.events.offload(
            move || discard(&account),
            |server, ()| server.when_saved(move |server, _| server.answer(&call, Err(failure))),
        );
    }
}

/// Removes the home of an account that never came to be. Links are removed, not followed.
fn discard(account: &Account) {
    if account.sharing != Sharing::Adopted {
        let _ = std::fs::remove_dir_all(&account.home);
    }
}
