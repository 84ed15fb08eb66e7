//! The lock that makes one keeper, and so one server, the only one. It names the keeper's process and its host.

use std::fs::{File, TryLockError};
use std::io::{self, Write};
use std::path::Path;
use std::time::{Duration, Instant};

use super::KEEPER_ROLE;
use crate::host::process::{self, Identity};
use crate::store::{Paths, create_private_file};

const LOOK_PATIENCE: Duration = Duration::from_millis(200);

/// `None` if another keeper or its server holds it.
pub fn acquire(paths: &Paths, keeper: u32) -> io::Result<Option<File>> {
    let mut file = create_private_file(&paths.lock())?;
    let began = Instant::now();
    loop {
        match file.try_lock() {
            Ok(()) => break,
            Err(TryLockError::Error(error)) => return Err(error),
            // A client that looks at the lock shares it for a moment. A keeper never does.
            Err(TryLockError::WouldBlock) if began.elapsed() < LOOK_PATIENCE && file.try_lock_shared().is_ok() => {
                file.unlock()?;
                std::thread::sleep(Duration::from_millis(1));
            }
            Err(TryLockError::WouldBlock) => return Ok(None),
        }
    }
    // The names only help clients that find no socket, so a full disk is no reason to stop.
    let names = format!("{keeper}\n{}\n", process::host_name());
    let _ = file.set_len(0).and_then(|()| file.write_all(names.as_bytes()));
    Ok(Some(file))
}

/// Who has the lock.
#[derive(PartialEq, Eq)]
pub enum LockHolder {
    Nobody,
    /// With its process, if the lock names one that is seen to be a keeper.
    Keeper(Option<Identity>),
    /// A host that shares this home.
    OtherHost(String),
}

/// Looks at the lock without taking it.
pub fn holder(paths: &Paths) -> LockHolder {
    holder_in(&paths.state)
}

/// As [`holder`], for a hook, which knows only the state folder.
pub fn holder_in(state: &Path) -> LockHolder {
    // If there is a lock that cannot be opened, starting a keeper says so.
    let Ok(file) = File::open(Paths::lock_of(state)) else { return LockHolder::Nobody };
    if !matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)) {
        return LockHolder::Nobody;
    }
    // A keeper that has only just begun has written nothing yet.
    let names = io::read_to_string(file).unwrap_or_default();
    let mut lines = names.lines();
    let pid = lines.next().and_then(|line| line.parse().ok());
    let keeper = pid.filter(|&pid| process::first_argument(pid).is_some_and(|role| role == KEEPER_ROLE));
    match lines.next() {
        // If its keeper is here, the host has only been given another name.
        Some(host) if host != process::host_name() && keeper.is_none() => LockHolder::OtherHost(host.into()),
        _ => LockHolder::Keeper(keeper.and_then(Identity::of)),
    }
}
