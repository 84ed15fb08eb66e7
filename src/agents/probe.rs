//! Asks the providers' CLIs who is signed in to each account, and how much of its limits is used.

use super::abilities::{Ability, can};
use super::base::Base;
use super::{as_child, cli, home, registry};
use crate::accounts::{AccountKey, Accounts, Login};
use crate::config::Agents;
use crate::protocol::Env;
use crate::protocol::message::UsageWindow;

/// Each CLI takes about 100 MB while it answers.
const AT_ONCE: usize = 4;

/// The questions for one account.
pub struct Probe {
    key: AccountKey,
    base: Base,
    /// A CLI that is asked about a home that does not exist would make one.
    has_home: bool,
    with_usage: bool,
}

/// What a CLI said of one account.
pub struct Finding {
    pub key: AccountKey,
    /// `None` if the CLI could not say.
    pub login: Option<Login>,
    /// `None` if it was not asked, and empty if it could not say.
    pub windows: Option<Vec<UsageWindow>>,
}

impl Probe {
    /// This looks at the disk.
    pub fn new(key: AccountKey, with_usage: bool, accounts: &Accounts, config: &Agents, env: &Env) -> Self {
        let saved = accounts.get(&key.id);
        let folder =
            saved.map_or_else(|| home::of_default(key.provider, env, accounts), |account| account.home.clone());
        let base = Base::new(key.provider, saved, accounts, config, env);
        let has_home = cli(key.provider).facts().inside(&folder).is_dir();
        Self { with_usage: with_usage && can(key.provider, Ability::Usage), key, has_home, base }
    }

    fn run(&self) -> Finding {
        let cli = as_child(self.key.provider);
        let key = self.key.clone();
        if !registry::is_built_in(key.provider) || (self.base.account.is_none() && self.base.check_installed().is_err())
        {
            return Finding { key, login: None, windows: None };
        }
        // A probe is a run with no interface.
        let program = match self.base.guarded(&mut vec!["--print".into()]) {
            Ok(program) => program,
            Err(error) => {
                tracing::warn!("cannot ask about {key:?}: {error:#}");
                return Finding { key, login: None, windows: None };
            }
        };
        let login = if self.base.account.as_ref().is_some_and(|account| account.gateway.is_some()) {
            Some(Login { signed_in: true, api_key: true, ..Login::default() })
        } else if self.has_home || self.base.uses_key() {
            cli.ask_login(&program)
                .inspect_err(|error| tracing::warn!("cannot ask who is signed in to {key:?}: {error:#}"))
                .ok()
        } else {
            Some(Login::default())
        };
        let is_subscription = login.as_ref().is_none_or(|login| login.signed_in && !login.api_key);
        let ask = || {
            cli.ask_usage(&program).inspect_err(|error| tracing::warn!("cannot read the usage of {key:?}: {error:#}"))
        };
        let windows = (self.with_usage && is_subscription).then(|| ask().unwrap_or_default());
        Finding { key, login, windows }
    }
}

/// Asks the CLIs, a few at a time.
pub fn run_all(probes: &[Probe]) -> Vec<Finding> {
    let together = |probes: &[Probe]| {
        std::thread::scope(|scope| {
            let threads: Vec<_> = probes.iter().map(|probe| scope.spawn(|| probe.run())).collect();
            threads.into_iter().filter_map(|thread| thread.join().ok()).collect::<Vec<_>>()
        })
    };
    probes.chunks(AT_ONCE).flat_map(together).collect()
}
