//! The lock that makes one keeper, and so one server, the only one.

use std::fs::{File, TryLockError};
use std::io::{self, Write};

use crate::store::{Paths, create_private_file};

/// `None` if another keeper or its server holds it.
pub fn acquire(paths: &Paths) -> io::Result<Option<File>> {
    let mut file = create_private_file(&paths.lock())?;
    match file.try_lock() {
        Err(TryLockError::WouldBlock) => return Ok(None),
        locked => locked?,
    }
    // The pid only helps clients to ask for a lost socket, so a full disk is no reason to stop.
    let _ = file.set_len(0).and_then(|()| write!(file, "{}", std::process::id()));
    Ok(Some(file))
}

/// Who has the lock.
pub enum LockHolder {
    Nobody,
    /// With the keeper's pid, once it has written it.
    Keeper(Option<u32>),
}

/// Looks at the lock without taking it.
pub fn holder(paths: &Paths) -> LockHolder {
    match File::open(paths.lock()) {
        Ok(file) if matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)) => {
            LockHolder::Keeper(io::read_to_string(file).ok().and_then(|pid| pid.parse().ok()))
        }
        _ => LockHolder::Nobody,
    }
}
