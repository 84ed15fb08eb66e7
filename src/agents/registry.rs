//! Which agent CLIs there are: those that are built in, and those that the config describes.

use std::sync::{PoisonError, RwLock};

use super::abilities::{Ability, can, why_not};
use super::configured::{Configured, MISSING};
use super::dialog::Dialogs;
use super::home::Homes;
use super::session::SessionReader;
use super::store::Store;
use super::{AsChild, Cli, OnDisk, OnScreen, claude, codex, copilot, gemini, opencode};
use crate::accounts::{AccountKey, Accounts, CliTraits};
use crate::config::Agents;
use crate::host::programs;
use crate::protocol::{Env, Provider};

/// All that is particular to one CLI.
pub trait Adapter: Cli + OnDisk + OnScreen + AsChild + Homes + Store + SessionReader + Dialogs {}

impl<T: Cli + OnDisk + OnScreen + AsChild + Homes + Store + SessionReader + Dialogs> Adapter for T {}

const BUILT_IN: &[&dyn Adapter] =
    &[&claude::Claude, &codex::Codex, &opencode::OpenCode, &copilot::Copilot, &gemini::Gemini];

/// Those of the config that this process runs with. An account or a record names its CLI, and has no config at hand.
static CONFIGURED: RwLock<Vec<&'static Configured>> = RwLock::new(Vec::new());

/// Takes a config's CLIs into use, in place of any earlier config's.
pub fn configure(config: &Agents) {
    let mut in_use = CONFIGURED.write().unwrap_or_else(PoisonError::into_inner);
    let mut next = Vec::new();
    for (provider, table) in config.tables().filter(|(provider, _)| !is_built_in(*provider)) {
        // One that is replaced is not freed, since work on another thread may still have it. It takes an edit to do so.
        let unchanged = in_use.iter().find(|known| known.is_described_by(provider, table)).copied();
        next.push(unchanged.unwrap_or_else(|| Configured::leak(provider, table)));
    }
    *in_use = next;
}

fn find(provider: Provider) -> Option<&'static dyn Adapter> {
    if let Some(&built_in) = BUILT_IN.iter().find(|adapter| adapter.facts().provider == provider) {
        return Some(built_in);
    }
    let configured = CONFIGURED.read().unwrap_or_else(PoisonError::into_inner);
    Some(*configured.iter().find(|adapter| adapter.facts().provider == provider)?)
}

/// A CLI that is not known gets one that can do nothing, so what names it is kept as it is.
pub(super) fn adapter(provider: Provider) -> &'static dyn Adapter {
    find(provider).unwrap_or(&MISSING)
}

pub fn built_in() -> Vec<Provider> {
    BUILT_IN.iter().map(|adapter| adapter.facts().provider).collect()
}

pub fn is_built_in(provider: Provider) -> bool {
    BUILT_IN.iter().any(|adapter| adapter.facts().provider == provider)
}

/// Every known CLI, the built-in ones first.
pub fn all() -> Vec<Provider> {
    let configured = CONFIGURED.read().unwrap_or_else(PoisonError::into_inner);
    built_in().into_iter().chain(configured.iter().map(|adapter| adapter.facts().provider)).collect()
}

/// The known CLI of this name.
pub fn named(name: &str) -> Option<Provider> {
    name.parse().ok().filter(|&provider| find(provider).is_some())
}

/// The CLI that a shell's user means by this word.
pub fn typed_as(word: &str) -> Option<Provider> {
    all().into_iter().find(|&provider| adapter(provider).facts().program == Some(word))
}

/// Fails for a CLI that is not known.
pub fn check_known(provider: Provider) -> Result<(), String> {
    provider.check_among(&all())
}

/// This looks at the disk.
pub fn is_installed(provider: Provider, config: &Agents, env: &Env) -> bool {
    let mut env = env.clone();
    env.extend(config.of(provider).env.clone());
    config.command(provider).first().is_some_and(|name| programs::find(name, &env, "/".as_ref()).is_some())
}

/// What the choice of an account needs to know of a CLI.
pub fn traits_of(provider: Provider) -> CliTraits {
    CliTraits {
        why_unknown: check_known(provider).err(),
        why_no_accounts: why_not(provider, Ability::Accounts),
        can_move: can(provider, Ability::Move),
        is_built_in: is_built_in(provider),
        home_variable: adapter(provider).facts().home_variable,
    }
}

/// Every CLI that can have accounts, and any other that has some.
pub fn with_accounts(accounts: &Accounts) -> Vec<Provider> {
    let mut providers = all();
    providers.retain(|&provider| can(provider, Ability::Accounts));
    for account in &accounts.saved {
        if !providers.contains(&account.provider) {
            providers.push(account.provider);
        }
    }
    providers
}

/// Every account, each CLI's System default first.
pub fn account_keys(accounts: &Accounts) -> Vec<AccountKey> {
    accounts.keys_of(&with_accounts(accounts))
}

/// The CLIs that lists show: those that are installed, or have accounts. This looks at the disk.
pub fn to_show(accounts: &Accounts, config: &Agents, env: &Env) -> Vec<Provider> {
    let mut providers = with_accounts(accounts);
    providers.retain(|&provider| accounts.of(provider).next().is_some() || is_installed(provider, config, env));
    providers
}
