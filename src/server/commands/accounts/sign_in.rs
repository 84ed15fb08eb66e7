//! Signing in through the provider's own CLI: in the terminal of the command, or from a key in a pane.

use std::sync::Arc;

use super::{AccountAnswered, AccountStage, change, go_on_with};
use crate::accounts::AccountKey;
use crate::agents::base::Base;
use crate::agents::cli;
use crate::protocol::message::FromServer;
use crate::protocol::{AccountId, Failure, OrFail, PaneId, Program};
use crate::server::clients::Clients;
use crate::server::commands::call::Call;
use crate::server::commands::outcome::{AfterAnswer, Handled, Outcome, work};
use crate::server::commands::targets::bring_to_view;
use crate::server::connections::Connections;
use crate::server::events::ConnectionId;
use crate::server::reports::{self, AgentCount};
use crate::server::workspace::{Numbering, Place, Workspace};
use crate::supervisor::{AccountChange, Answer, Petition, Reply};

const UNFINISHED: &str = "the sign-in did not finish";

/// A sign-in whose program runs.
pub struct SignIn {
    pub place: SignInPlace,
    pub call: Call,
    pub target: SignInTarget,
}

/// Where a sign-in runs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SignInPlace {
    Client(ConnectionId),
    Pane(PaneId),
}

/// The account that is signed in to.
pub struct SignInTarget {
    pub key: AccountKey,
    /// It was added for this sign-in, and goes if that fails.
    pub is_new: bool,
}

/// Makes the `Base` for an account, which must be done off the loop.
fn base_maker(call: &Call, workspace: &Workspace, key: &AccountKey) -> impl FnOnce() -> Base + use<> {
    let accounts = Arc::clone(&workspace.ledger().accounts);
    let config = Arc::clone(workspace.config());
    let env = Arc::clone(&call.env);
    let key = key.clone();
    move || Base::new(key.provider, accounts.get(&key.id), &accounts, &config.agents, &env)
}

/// `account login`.
pub fn begin(call: &Call, workspace: &Workspace, key: AccountKey, args: Vec<String>) -> Handled {
    if workspace.ledger().accounts.get(&key.id).is_some_and(|account| account.gateway.is_some()) {
        return Err(Failure::refused(
            "a gateway account has a key and no sign-in; to change the key, remove the account and add it again",
        ));
    }
    let base = base_maker(call, workspace, &key);
    work(move || {
        base().check_installed()?;
        go_on_with(AccountStage::MaySignIn(key, args))
    })
}

/// The stages of one call's sign-in.
pub struct SignIns<'a> {
    pub call: &'a Call,
    pub workspace: &'a mut Workspace,
    pub clients: &'a mut Clients,
    pub connections: &'a mut Connections,
    pub under_way: &'a mut Vec<SignIn>,
}

impl SignIns<'_> {
    fn probe(&mut self, accounts: Vec<AccountKey>, after: AccountAnswered) -> Handled {
        let probe = Petition::Probe { accounts, with_usage: false, env: Arc::clone(&self.call.env) };
        self.call.ask(self.workspace, probe, AfterAnswer::Account(Box::new(after)))
    }

    /// A new sign-in ends the old one, so the CLI is asked first whether there is one.
    pub fn check_before(&mut self, key: AccountKey, args: Vec<String>) -> Handled {
        if self.call.confirmed {
            return self.plan(SignInTarget { key, is_new: false }, args);
        }
        self.probe(vec![key.clone()], AccountAnswered::KnowsWhoIsSignedIn(key, args))
    }

    pub fn ask_or_begin(&mut self, key: AccountKey, args: Vec<String>) -> Handled {
        let accounts = &self.workspace.ledger().accounts;
        let Some(login) = accounts.logins.get(&key).filter(|login| login.signed_in) else {
            return self.plan(SignInTarget { key, is_new: false }, args);
        };
        Ok(Outcome::Ask(format!(
            "{} is signed in as {}. Signing in again ends that login, even if the new sign-in fails. Go on?",
            accounts.label(&key.id),
            login.email.as_deref().unwrap_or("someone")
        )))
    }

    pub fn plan(&mut self, target: SignInTarget, args: Vec<String>) -> Handled {
        // With no saved account of this id, the sign-in would go to the System default.
        if self.workspace.ledger().accounts.name(&target.key.id).is_none() {
            return Err(Failure::failed("that account has been removed"));
        }
        let base = base_maker(self.call, self.workspace, &target.key);
        let own_home = self.workspace.ledger().accounts.get(&target.key.id).map(|account| account.home.clone());
        work(move || {
            let mut planned = base().prepare().or_fail("cannot sign in");
            if let Ok(program) = &mut planned {
                // A CLI that signs in inside a session takes its folder for a project.
                if let Some(home) = own_home.filter(|home| home.is_dir()) {
                    program.cwd = home;
                }
                program.argv.extend(cli(target.key.provider).facts().sign_in.iter().map(|&word| word.into()));
                program.argv.extend(args);
            }
            go_on_with(AccountStage::SignInPlanned(target, planned))
        })
    }

    pub fn run(&mut self, target: SignInTarget, planned: Result<Program, Failure>) -> Handled {
        let call = self.call;
        let program = match planned {
            Ok(_) if !self.connections.is_open(call.connection) => {
                return self.give_up(target, Failure::failed(UNFINISHED));
            }
            Ok(program) => program,
            Err(failure) => return self.give_up(target, failure),
        };
        if call.by_key() {
            return self.open_pane(target, program);
        }
        self.connections.send(call.connection, &FromServer::Run { program, replace: false });
        self.under_way.push(SignIn { place: SignInPlace::Client(call.connection), call: call.clone(), target });
        Ok(Outcome::Later)
    }

    fn open_pane(&mut self, target: SignInTarget, program: Program) -> Handled {
        let call = self.call;
        let near = self.clients.focus_of(call.connection, self.workspace);
        let Some((session, window)) = near.and_then(|near| self.workspace.mux.window_of(near)) else {
            return self.give_up(target, Failure::failed("its session has ended"));
        };
        let place = Place::Window { session: session.id, name: None, size: window.size, number: Numbering::LowestFree };
        let pane = self.workspace.insert_pane(place, program.cwd.clone(), &call.env);
        let after = AfterAnswer::Account(Box::new(AccountAnswered::SignInOpened(target)));
        let asked = call.ask(self.workspace, Petition::OpenSignIn(pane, program), after);
        self.clients.close_overlay(call.connection);
        bring_to_view(call, self.workspace, self.clients, pane);
        asked
    }

    pub fn on_opened(&mut self, target: SignInTarget, reply: Reply) -> Handled {
        match reply {
            Ok(Answer::Started { pane, .. }) => {
                self.under_way.push(SignIn { place: SignInPlace::Pane(pane), call: self.call.clone(), target });
                Ok(Outcome::Later)
            }
            Ok(_) => self.give_up(target, Failure::failed(UNFINISHED)),
            Err(failure) => self.give_up(target, failure),
        }
    }

    pub fn on_ended(&mut self, target: SignInTarget, succeeded: bool) -> Handled {
        if !succeeded && target.is_new {
            return self.give_up(target, Failure::failed(UNFINISHED));
        }
        self.workspace.ask_and_forget(Petition::Account(AccountChange::ForgetUsage(target.key.clone())));
        let mut asked = vec![target.key.clone()];
        if self.is_first(&target) {
            asked.push(AccountKey { provider: target.key.provider, id: AccountId::default() });
        }
        self.probe(asked, AccountAnswered::SignInChecked(target, succeeded))
    }

    /// Whether it is the provider's only saved account, and the user has chosen none.
    fn is_first(&self, target: &SignInTarget) -> bool {
        let accounts = &self.workspace.ledger().accounts;
        let provider = target.key.provider;
        !target.key.id.is_default() && !accounts.has_selection(provider) && accounts.of(provider).count() == 1
    }

    pub fn on_checked(&mut self, target: SignInTarget, succeeded: bool) -> Handled {
        let login = self.workspace.ledger().accounts.logins.get(&target.key);
        if !succeeded || login.is_some_and(|login| !login.signed_in) {
            return self.give_up(target, Failure::failed(UNFINISHED));
        }
        self.workspace.ask_and_forget(Petition::Account(AccountChange::AcceptLogin(target.key.clone())));
        let default = AccountKey { provider: target.key.provider, id: AccountId::default() };
        let default_is_signed_out =
            self.workspace.ledger().accounts.logins.get(&default).is_some_and(|login| !login.signed_in);
        if !(self.is_first(&target) && default_is_signed_out) {
            return self.announce(&target);
        }
        let select = AccountChange::Select { account: target.key.clone(), restart: false };
        change(self.call, self.workspace, select, AccountAnswered::FirstSelected(target))
    }

    fn give_up(&mut self, target: SignInTarget, failure: Failure) -> Handled {
        let account = match self.workspace.ledger().accounts.get(&target.key.id) {
            Some(account) if target.is_new => account.clone(),
            _ => return Err(failure),
        };
        let failure = Failure::failed(format!("{failure}, so the account was not added"));
        change(self.call, self.workspace, AccountChange::Remove(target.key), AccountAnswered::GivenUp(account, failure))
    }

    pub fn announce(&self, target: &SignInTarget) -> Handled {
        let key = target.key.clone();
        let fleet = self.workspace.fleet();
        let accounts = &fleet.ledger.accounts;
        let verb = if target.is_new { "Added" } else { "Signed in to" };
        let email = accounts.logins.get(&key).and_then(|login| login.email.as_ref());
        let who = email.map(|email| format!(" ({email})")).unwrap_or_default();
        let mut sentence = format!("{verb} the {} account {}{who}.", key.provider, accounts.label(&key.id));
        if let Some(twin) = accounts.same_login_as(&key) {
            let twin = accounts.label(&twin.id);
            sentence += &format!(" Warning: it is the same login as {twin}, so the two share their limits.");
        }
        if !self.call.json {
            return Ok(Outcome::promised(sentence));
        }
        let ledger = fleet.ledger.clone();
        let usage = Arc::clone(&fleet.usage);
        let env = Arc::clone(&self.call.env);
        work(move || {
            let row = reports::account(&ledger, &usage, &key, &env, AgentCount::default());
            Ok(Outcome::Promised { sentence, stdout: reports::one(&row, true) })
        })
    }
}
