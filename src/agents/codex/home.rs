//! What a saved account of Codex needs besides links.

use super::Codex;
use super::facts::DATABASE_HOME;
use crate::accounts::{Account, Sharing};
use crate::agents::home::Homes;
use crate::protocol::Env;

impl Homes for Codex {
    fn account_env(&self, account: &Account) -> Env {
        if account.sharing != Sharing::Shared {
            return Env::new();
        }
        Env::from([(DATABASE_HOME.into(), account.default_home.to_string_lossy().into())])
    }
}
