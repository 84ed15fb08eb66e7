//! An account's home: where it is, and the links through which it shares the user's settings and conversations.

pub(super) mod links;
mod mending;

use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::Context;
use sha2::{Digest, Sha256};

use super::facts::Class;
use super::{adapter, cli};
use crate::accounts::{Account, Accounts, Disk, Sharing};
use crate::host::stall;
use crate::protocol::{ConversationId, Env, Program, Provider};
use crate::store::Paths;
pub use links::{LinkFault, link_faults};
pub use mending::SET_ASIDE;

const STAND_INS: &str = ".local/share/orca-tui/common";
const PEER_PATIENCE: Duration = Duration::from_millis(500);
const LOGIN_WORDS: [&str; 8] = ["apikey", "auth", "credential", "key", "login", "oauth", "secret", "token"];

/// What differs between the CLIs in making a saved account the same agent as the System default.
pub trait Homes: Sync {
    /// Sets the variables besides the home that a saved account needs.
    fn adjust_env(&self, _account: &Account, _env: &mut Env) {}

    /// Sets those that name files of ours, which it writes. `users` is the environment from before the account's.
    fn add_guards(&self, _users: &Env, _env: &mut Env) -> anyhow::Result<()> {
        Ok(())
    }

    /// Brings into an account's home what the settings refer to, and what cannot be a link.
    fn carry_over(&self, _account: &Account, _peers: &[Account], _user_home: &Path) -> anyhow::Result<()> {
        Ok(())
    }

    /// Arguments to go before `args`, so that the shared settings mean on this account what they do on the System
    /// default, and leave its login alone. A flag of the user's that would replace one of them is merged into it, and
    /// taken out of `args`.
    fn overrides(
        &self,
        _account: &Account,
        _program: &Program,
        _args: &mut Vec<String>,
    ) -> anyhow::Result<Vec<String>> {
        Ok(Vec::new())
    }

    /// Whether a file of settings that was made on an account has a login in it, and so must stay that account's.
    /// One that cannot be read may have.
    fn holds_login(&self, _entry: &Path) -> bool {
        false
    }

    /// The folder of ours that the CLI needs in the user's own home, if it needs one.
    fn addition_to(&self, _home: &Path) -> Option<PathBuf> {
        None
    }

    /// For a CLI that deletes old conversations.
    fn holds(&self) -> Option<&'static dyn Holds> {
        None
    }
}

/// Makes conversations outlast a CLI's clean-up by age. Any of it may block for as long as a disk does.
pub trait Holds: Sync {
    /// Holds these conversations of a home as they are now. Nothing is added to one that `is_adopted`.
    fn hold(&self, home: &Path, is_adopted: bool, ids: &[&ConversationId]);

    /// Leaves these conversations to the clean-up again.
    fn let_go(&self, home: &Path, ids: &[&ConversationId]);

    /// Puts back what the clean-up took of every held conversation, or of just one.
    fn bring_back(&self, home: &Path, only: Option<&ConversationId>);

    /// The same for the conversation of this transcript, with no search for it.
    fn bring_back_at(&self, home: &Path, transcript: &Path);
}

/// The folder of ours for what is held of a home's conversations.
pub(super) fn shelf_path(home: &Path) -> anyhow::Result<PathBuf> {
    let digest = Sha256::digest(home.as_os_str().as_encoded_bytes());
    let name: String = digest[..10].iter().map(|byte| format!("{byte:02x}")).collect();
    Ok(Paths::from_env()?.state.join("held").join(name))
}

/// A provider's homes.
pub fn of(provider: Provider) -> &'static dyn Homes {
    adapter(provider)
}

pub fn user_home(env: &Env) -> PathBuf {
    env.get("HOME").filter(|home| !home.is_empty()).map(PathBuf::from).or_else(std::env::home_dir).unwrap_or_default()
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
    named_in(provider, env).filter(|folder| !is_saved(folder)).unwrap_or_else(|| usual_home(provider, env))
}

/// The home of a CLI whose variable is not set. Where that is not known, a folder of ours holds what its accounts share.
fn usual_home(provider: Provider, env: &Env) -> PathBuf {
    let stand_in = || Path::new(STAND_INS).join(provider.name());
    let folder = cli(provider).facts().default_folder.map_or_else(stand_in, PathBuf::from);
    user_home(env).join(folder).components().collect()
}

/// Whether a System default's home is only such a folder, which the CLI itself does not use.
pub fn is_stand_in(home: &Path) -> bool {
    home.parent().is_some_and(|parent| parent.ends_with(STAND_INS))
}

/// The home that a program would run the CLI on.
pub(super) fn used_by(provider: Provider, program: &Program) -> PathBuf {
    named_in(provider, &program.env).unwrap_or_else(|| usual_home(provider, &program.env))
}

/// An account as its links see it: with the folders that have the entries in place of the homes.
pub fn inside(account: &Account) -> Account {
    let facts = cli(account.provider).facts();
    Account { home: facts.inside(&account.home), default_home: facts.inside(&account.default_home), ..account.clone() }
}

/// Makes the folder, and brings what it shares up to date. Nothing that was made in it is lost.
pub fn furnish(account: &Account, peers: &[Account], user_home: &Path) -> anyhow::Result<()> {
    if account.sharing == Sharing::Adopted {
        return Ok(());
    }
    gather(peers.iter().filter(|peer| peer.id != account.id));
    stall::waiting_for(account.home.display());
    links::renew(&inside(account)).with_context(|| format!("cannot set up {}", account.home.display()))?;
    of(account.provider).carry_over(account, peers, user_home)
}

/// Gives the System default the settings that were first made on these accounts.
pub fn gather<'a>(accounts: impl Iterator<Item = &'a Account>) {
    let sharing = accounts.filter(|account| account.sharing != Sharing::Adopted);
    ask_peers(sharing, |account| links::hand_in_new_settings(&inside(account)));
}

/// Another account's disk must not hold up this one's start. What it has to offer is taken at a later one.
pub(super) fn ask_peers<'a, T: Send + 'static>(
    peers: impl Iterator<Item = &'a Account>,
    ask: fn(&Account) -> T,
) -> Vec<T> {
    let (sender, answers) = std::sync::mpsc::channel();
    for peer in peers {
        let peer = peer.clone();
        let sender = sender.clone();
        // With no thread to spare, or too late, there is no answer.
        let _ = std::thread::Builder::new().spawn(move || sender.send(ask(&peer)).is_ok());
    }
    drop(sender);
    let deadline = Instant::now() + PEER_PATIENCE;
    std::iter::from_fn(|| answers.recv_timeout(deadline.saturating_duration_since(Instant::now())).ok()).collect()
}

/// Whether an entry that has no class might be a login, by any part of its name. Such a one is not shared.
pub fn may_be_login(name: &str) -> bool {
    let name = name.to_lowercase();
    LOGIN_WORDS.iter().any(|word| name.contains(word))
}

/// The same by a whole word, as is needed to move it: `authors.txt` and `count-tokens.sh` are the user's.
fn is_named_as_login(name: &str) -> bool {
    let name = name.to_lowercase();
    let mut words = name.split(|c: char| !c.is_ascii_alphabetic());
    !is_script(&name) && words.any(|word| LOGIN_WORDS.contains(&word.strip_suffix('s').unwrap_or(word)))
}

fn is_script(name: &str) -> bool {
    [".sh", ".py", ".js", ".mjs", ".ts"].iter().any(|ending| name.ends_with(ending))
}

/// Whether an HTTP header is one that signs a request in.
pub fn is_login_header(name: &str) -> bool {
    ["authorization", "api-key", "x-api-key"].iter().any(|known| name.trim().eq_ignore_ascii_case(known))
}

/// The entries of a home that have no class and are not shared, in order.
pub fn unclassed(provider: Provider, home: &Path, accounts: &Accounts) -> Vec<String> {
    let facts = cli(provider).facts();
    let is_shared = |name: &str| accounts.of(provider).any(|account| links::is_linked(&inside(account), name));
    let entries = super::disk::entries(&facts.inside(home)).unwrap_or_default();
    let mut names: Vec<String> = entries.iter().map(|entry| entry.file_name().to_string_lossy().into()).collect();
    names.retain(|name| facts.group_of(name).is_none() && name != SET_ASIDE && !is_shared(name));
    names.sort();
    names
}

/// Deletes the login and the private files of an account that is going.
///
/// What only has the name of a login may be the user's. It is set aside, and its name is returned.
///
/// Its links stay: conversations, plugins and trusted hooks are on record by their paths through the home that made them.
pub fn clear(account: &Account) -> io::Result<Vec<String>> {
    let mut doubtful = Vec::new();
    if account.sharing == Sharing::Adopted {
        return Ok(doubtful);
    }
    let facts = cli(account.provider).facts();
    let account = &inside(account);
    links::mend_all(account);
    for entry in super::disk::entries(&account.home)? {
        let name = entry.file_name();
        let name = name.to_string_lossy();
        let kind = entry.file_type()?;
        match facts.group_of(&name).map(|group| group.class) {
            Some(Class::Login | Class::Private) if kind.is_dir() => fs::remove_dir_all(entry.path())?,
            Some(Class::Login | Class::Private) => fs::remove_file(entry.path())?,
            None if is_named_as_login(&name) && !kind.is_symlink() => {
                mending::set_aside(&entry.path(), &account.home.join(SET_ASIDE).join(entry.file_name()))?;
                doubtful.push(name.into());
            }
            Some(Class::Settings | Class::Conversations) | None => {}
        }
    }
    doubtful.sort();
    Ok(doubtful)
}
