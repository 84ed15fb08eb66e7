//! Who is signed in to an account at the moment of a start. The login itself is never read.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::{as_child, cli};
use crate::accounts::{AccountKey, Login};
use crate::protocol::{Program, Provider};

/// Asking a CLI takes longer than the rest of a start, so it is asked only if its login may have changed.
#[derive(Clone)]
pub struct LoginCheck {
    pub account: AccountKey,
    pub home: PathBuf,
    /// Starts the CLI on the account.
    pub program: Program,
    pub known_stamp: Option<u64>,
    /// With no file, the login is in a keyring or nowhere, and only the CLI can tell.
    pub asks_without_file: bool,
}

/// Its answer changes what is known, and that must not make it a new question.
impl PartialEq for LoginCheck {
    fn eq(&self, other: &Self) -> bool {
        self.account == other.account && self.home == other.home && self.program == other.program
    }
}

impl LoginCheck {
    /// `None` if there is no news, or the CLI cannot say.
    pub fn run(&self) -> Option<Login> {
        let stamp = stamp(self.account.provider, &self.home);
        let is_telling = stamp.is_some() && !cli(self.account.provider).facts().rewrites_login_file;
        let may_have_changed = if is_telling { stamp != self.known_stamp } else { self.asks_without_file };
        if !may_have_changed {
            return None;
        }
        match as_child(self.account.provider).ask_login(&self.program) {
            Ok(login) => Some(Login { stamp, ..login }),
            Err(error) => {
                tracing::warn!("cannot ask who is signed in to {:?}: {error:#}", self.account);
                None
            }
        }
    }
}

/// Changes whenever the file that holds a home's login does. `None` if there is no such file.
pub fn stamp(provider: Provider, home: &Path) -> Option<u64> {
    let facts = cli(provider).facts();
    let file = facts.inside(home).join(facts.login_file?).metadata().ok()?;
    let seen = if facts.rewrites_login_file {
        (0, file.len(), 0, 0)
    } else {
        (file.ino(), file.len(), file.ctime(), file.ctime_nsec())
    };
    // It is saved as JSON, whose readers may hold no more than this.
    Some(BuildHasherDefault::<DefaultHasher>::new().hash_one(seen) >> 11)
}
