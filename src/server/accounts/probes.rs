//! When the providers' CLIs are asked about accounts: only while someone is looking, or a decision needs it.

use std::sync::Arc;
use std::time::{Duration, Instant};

use jiff::Timestamp;

use crate::accounts::AccountKey;
use crate::agents::probe::{self, Finding, Probe};
use crate::protocol::command::Command;
use crate::protocol::{Env, Provider};
use crate::server::commands::{Call, Outcome, Reply, agent_of};
use crate::server::{Server, reports};

/// A start or a move is made only on a sign-in that was checked this recently.
const RECENT: Duration = Duration::from_secs(10);

impl Server {
    fn wants_usage(&self, key: &AccountKey) -> bool {
        let accounts = &self.ledger.accounts;
        accounts.get(&key.id).is_none_or(|saved| saved.gateway.is_none())
            && self.usage.of(key).wants_probe(Timestamp::now())
    }

    /// Asks who is signed in to each account, and with `with_usage`, for the readings that are due.
    pub(in crate::server) fn probe(
        &mut self,
        keys: Vec<AccountKey>,
        with_usage: bool,
        env: &Env,
        then: impl FnOnce(&mut Self) + Send + 'static,
    ) {
        let plan = |key: AccountKey| {
            let with_usage = with_usage && self.wants_usage(&key);
            Probe::new(key, with_usage, &self.ledger.accounts, &self.config.agents, env)
        };
        let probes: Vec<Probe> = keys.into_iter().map(plan).collect();
        self.account_work.probes_under_way += 1;
        self.events.offload(
            move || probe::run_all(&probes),
            move |server, findings| {
                for finding in findings {
                    server.account_work.checked.insert(finding.key.clone(), (Instant::now(), with_usage));
                    server.take_finding(finding);
                }
                server.account_work.probes_under_way -= 1;
                server.changed = true;
                then(server);
                if server.account_work.probes_under_way == 0 {
                    std::mem::take(&mut server.account_work.after_probes).into_iter().for_each(|then| then(server));
                }
            },
        );
    }

    /// Two who look at once share the readings of one probe.
    pub(in crate::server) fn probe_all_usage(&mut self, env: Arc<Env>, then: impl FnOnce(&mut Self) + Send + 'static) {
        if self.account_work.probes_under_way > 0 {
            return self.account_work.after_probes.push(Box::new(|server| server.probe_all_usage(env, then)));
        }
        self.probe(self.ledger.accounts.keys(), true, &env, then);
    }

    fn take_finding(&mut self, Finding { key, login, windows }: Finding) {
        let now = Timestamp::now();

        let is_news = |login: &crate::accounts::Login| {
            self.ledger.accounts.name(&key.id).is_some() && self.ledger.accounts.logins.get(&key) != Some(login)
        };
        if let (Some(mut login), Ok(accounts)) = (login.filter(is_news), self.ledger.accounts_mut()) {
            // Codex needs the network to tell the e-mail address, and it has not changed just because that is down.
            if let Some(known) = accounts
                .logins
                .get(&key)
                .filter(|known| known.signed_in && login.signed_in && !login.api_key && login.email.is_none())
            {
                login = known.clone();
            }
            accounts.logins.insert(key.clone(), login);
        }
        if let Some(windows) = windows {
            self.change_usage(key, |usage| {
                (usage.probed_at, usage.failed_probes) = (Some(now), usage.failed_probes.saturating_add(1));
                usage.record(windows, now);
            });
        }
    }

    /// Returns whether a decision about a provider's accounts must wait. `is_final` if it is about to be acted on.
    pub(in crate::server) fn decision_awaits_readings(&mut self, provider: Provider, is_final: bool) -> bool {
        let accounts = &self.ledger.accounts;
        let is_due = |key: &AccountKey| {
            let checked = self.account_work.checked.get(key);
            let is_subscription = accounts.logins.get(key).is_some_and(|login| login.signed_in && !login.api_key);
            let lacks_reading = is_subscription && self.wants_usage(key);
            match checked {
                Some((at, with_usage)) if at.elapsed() < RECENT => lacks_reading && !with_usage,
                Some(_) => lacks_reading || is_final,
                None => true,
            }
        };
        let due: Vec<AccountKey> = accounts
            .keys()
            .into_iter()
            .filter(|key| key.provider == provider && !accounts.is_separate(&key.id) && is_due(key))
            .collect();
        if !due.is_empty() && self.account_work.probes_under_way == 0 {
            self.probe(due.clone(), true, &self.environments.any(), |_| {});
        }
        !due.is_empty()
    }

    pub(in crate::server) fn placement_awaits_readings(&mut self, provider: Provider) -> bool {
        self.config.balance.place
            && self.ledger.accounts.of(provider).next().is_some()
            && self.decision_awaits_readings(provider, true)
    }

    /// If a command would place an agent, and the readings for that are not in, it is run again when they are.
    pub(in crate::server) fn awaits_readings(&mut self, call: &Call, command: &Option<Command>) -> bool {
        let provider = match command {
            Some(Command::New(new)) => agent_of(&new.launch).filter(|_| new.launch.account.is_none()),
            Some(Command::NewWindow(new)) => agent_of(&new.launch).filter(|_| new.launch.account.is_none()),
            Some(Command::Split(split)) => agent_of(&split.launch).filter(|_| split.launch.account.is_none()),
            Some(Command::Run(run)) => Some((run.provider, &run.args[..])),
            _ => None,
        };
        let is_agent = |(provider, args): &(Provider, &[String])| {
            !crate::agents::cli(*provider).read_arguments(args).passes_through
        };
        let waits = provider.filter(is_agent).is_some_and(|(provider, _)| self.placement_awaits_readings(provider));
        if waits {
            let (call, command) = (Arc::clone(call), command.clone());
            self.account_work.after_probes.push(Box::new(move |server| server.run_command(&call, command)));
        }
        waits
    }

    pub(super) fn list_accounts(&mut self, call: &Call) -> Reply {
        let (env, call) = (Arc::clone(&call.env), Arc::clone(call));
        self.probe(self.ledger.accounts.keys(), false, &env, move |server| {
            let listing = server.with_scene(false, |scene| {
                reports::accounts(&server.ledger, &server.usage, &call.env, |key| scene.agents_on(key))
            });
            server.answer(&call, listing.map(|listing| Outcome::Print(listing.render(call.json))));
        });
        Ok(Outcome::Later)
    }

    pub(in crate::server) fn list_usage(&mut self, call: &Call) -> Reply {
        let call = Arc::clone(call);
        self.probe_all_usage(Arc::clone(&call.env), move |server| {
            let text = reports::usage(&server.ledger, &server.usage, server.config.balance.line, call.json);
            server.answer(&call, Ok(Outcome::Print(text)));
        });
        Ok(Outcome::Later)
    }
}
