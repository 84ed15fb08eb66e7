//! An account's home: where it is, and the links through which it shares the user's settings and conversations.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use anyhow::Context;

use super::{claude, cli, codex};
use crate::accounts::{Account, Accounts, Disk, Sharing};
use crate::host::stall;
use crate::protocol::{Env, Provider};
use crate::store::create_private_dir;

/// What differs between the CLIs in making a saved account the same agent as the System default.
pub trait Homes: Sync {
    /// Variables besides the home that a saved account needs.
    fn account_env(&self, account: &Account) -> Env;

    /// Brings into an account's home what cannot be a link.
    fn carry_over(&self, _account: &Account, _peers: &[Account], _user_home: &Path) -> anyhow::Result<()> {
        Ok(())
    }
}

/// A provider's homes.
pub fn of(provider: Provider) -> &'static dyn Homes {
    match provider {
        Provider::Claude => &claude::Claude,
        Provider::Codex => &codex::Codex,
    }
}

pub fn user_home(env: &Env) -> PathBuf {
    env.get("HOME").map(PathBuf::from).or_else(std::env::home_dir).unwrap_or_default()
}

pub fn named_in(provider: Provider, env: &Env) -> Option<PathBuf> {
    env.get(cli(provider).facts().home_variable).filter(|folder| !folder.is_empty()).map(PathBuf::from)
}

/// The System default's home. A variable that names a saved account's was inherited from an agent, and does not count.
pub fn of_default(provider: Provider, env: &Env, accounts: &Accounts) -> PathBuf {
    of_default_on(&super::RealDisk::default(), provider, env, accounts)
}

/// As [`of_default`], for a caller that must not touch the real disk.
pub fn of_default_on(disk: &dyn Disk, provider: Provider, env: &Env, accounts: &Accounts) -> PathBuf {
    let is_saved =
        |folder: &PathBuf| accounts.of(provider).any(|account| disk.real(&account.home) == disk.real(folder));
    named_in(provider, env)
        .filter(|folder| !is_saved(folder))
        .unwrap_or_else(|| user_home(env).join(cli(provider).facts().default_folder))
}

/// Makes the folder and any links that it lacks. Nothing that is there already is replaced.
pub fn furnish(account: &Account, peers: &[Account], user_home: &Path) -> anyhow::Result<()> {
    if account.sharing == Sharing::Adopted {
        return Ok(());
    }
    stall::waiting_for(account.home.display());
    let cli = cli(account.provider);
    let store = if account.sharing == Sharing::Shared { cli.facts().store } else { &[] };
    let link_all = || -> io::Result<()> {
        create_private_dir(&account.home)?;
        for name in store {
            create_private_dir(&account.default_home.join(name))?;
        }
        for name in store.iter().chain(cli.facts().settings).filter(|name| account.default_home.join(name).exists()) {
            match std::os::unix::fs::symlink(account.default_home.join(name), account.home.join(name)) {
                Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
                linked => linked?,
            }
        }
        Ok(())
    };
    link_all().with_context(|| format!("cannot set up {}", account.home.display()))?;
    of(account.provider).carry_over(account, peers, user_home)
}

/// Empties the home of an account that is going, but for the conversation store.
///
/// Links to a shared store stay too: Codex remembers a transcript by its path through the home that made it.
pub fn clear(account: &Account) -> io::Result<()> {
    if account.sharing == Sharing::Adopted {
        return Ok(());
    }
    let is_store = |name: &str| {
        cli(account.provider).facts().store.contains(&name) || (account.is_separate() && name.contains(".sqlite"))
    };
    for entry in super::disk::entries(&account.home)? {
        if entry.file_name().to_str().is_some_and(is_store) {
            continue;
        }
        if entry.file_type()?.is_dir() {
            fs::remove_dir_all(entry.path())?;
        } else {
            fs::remove_file(entry.path())?;
        }
    }
    Ok(())
}
