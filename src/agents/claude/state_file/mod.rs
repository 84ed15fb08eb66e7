//! `.claude.json` mixes an account's identity with the user's choices, so those choices are carried across by key.

mod choices;

use std::io::{ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use anyhow::Context;
use serde_json::{Map, Value};

use super::facts::USUAL_HOME;
use crate::accounts::{Account, Sharing};
use crate::agents::home::ask_peers;
use crate::host::stall;
use crate::store::write_atomically;
use choices::Choices;

const FILE: &str = ".claude.json";
const LOCK_PATIENCE: Duration = Duration::from_secs(2);

/// A file's text, and when it was written. One that does not exist holds nothing.
fn read(path: &Path) -> Option<(Vec<u8>, SystemTime)> {
    stall::waiting_for(path.display());
    let mut file = match std::fs::File::open(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Some((b"{}".into(), SystemTime::UNIX_EPOCH)),
        opened => opened.ok()?,
    };
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes).ok()?;
    Some((bytes, file.metadata().ok()?.modified().ok()?))
}

/// `None` if the file in this folder cannot be read.
fn choices_in(folder: &Path) -> Option<Choices> {
    let (bytes, written) = read(&folder.join(FILE))?;
    Choices::parse(&bytes, written)
}

fn choices_of_peer(peer: &Account) -> Option<Choices> {
    let choices = choices_in(&peer.home)?;
    Some(if peer.sharing == Sharing::Adopted { choices.only_trust() } else { choices })
}

/// Whether the user has trusted a folder, or one above it, on this account or on the System default.
pub fn trusts(home: &Path, user_home: &Path, folder: &Path) -> bool {
    [home, user_home].into_iter().filter_map(choices_in).any(|choices| choices.trusts(folder))
}

/// The System default's file is beside `~/.claude`, unless the home's variable is set, even to that very folder.
fn folder_of_default<'a>(default_home: &'a Path, user_home: &'a Path) -> &'a Path {
    let written = |folder: &Path| folder.join(FILE).metadata().and_then(|file| file.modified()).ok();
    if default_home != user_home.join(USUAL_HOME) || written(default_home) > written(user_home) {
        default_home
    } else {
        user_home
    }
}

/// Gives an account's file the user's choices, from the System default and from the other accounts.
pub fn carry_over(account: &Account, peers: &[Account], user_home: &Path) -> anyhow::Result<()> {
    let default = choices_in(folder_of_default(&account.default_home, user_home));
    let others = peers.iter().filter(|peer| peer.id != account.id && peer.default_home == account.default_home);
    let others: Vec<Choices> = ask_peers(others, choices_of_peer).into_iter().flatten().collect();

    let path = account.home.join(FILE);
    stall::waiting_for(path.display());
    let _lock = Lock::take(path.with_added_extension("lock"));
    // A file that cannot be read is the CLI's to repair.
    let Some((bytes, written)) = read(&path) else { return Ok(()) };
    let Some(own) = Choices::parse(&bytes, written) else { return Ok(()) };
    let is_onboarded = account.gateway.is_some() || default.iter().chain(&others).any(|choices| choices.is_onboarded);
    // What the System default's file does not say, because it cannot be read, has not been removed.
    let update = default.and_then(|default| own.update(&default, &others));
    if update.is_none() && (own.is_onboarded || !is_onboarded) {
        return Ok(());
    }
    let Ok(mut file) = serde_json::from_slice::<Map<String, Value>>(&bytes) else { return Ok(()) };
    if is_onboarded {
        file.insert("hasCompletedOnboarding".into(), true.into());
    }
    if let Some(update) = update {
        update.apply(&mut file);
    }
    write_atomically(&path, &serde_json::to_vec_pretty(&file)?)
        .with_context(|| format!("cannot write {}", path.display()))
}

/// The folder that the CLI makes while it rewrites the file. One that stays was left by a crash, and is not waited for.
struct Lock(Option<PathBuf>);

impl Lock {
    fn take(folder: PathBuf) -> Self {
        let began = Instant::now();
        while let Err(error) = std::fs::create_dir(&folder) {
            if error.kind() != ErrorKind::AlreadyExists || began.elapsed() > LOCK_PATIENCE {
                return Self(None);
            }
            std::thread::sleep(Duration::from_millis(5));
        }
        Self(Some(folder))
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        if let Some(folder) = &self.0 {
            let _ = std::fs::remove_dir(folder);
        }
    }
}
