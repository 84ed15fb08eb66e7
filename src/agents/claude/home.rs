//! What a saved account of Claude Code needs besides links.

use std::path::Path;

use super::{Claude, state_file};
use crate::accounts::Account;
use crate::agents::home::Homes;
use crate::protocol::Env;

impl Homes for Claude {
    fn account_env(&self, account: &Account) -> Env {
        let Some(gateway) = &account.gateway else { return Env::new() };
        let mut env = Env::from([
            ("ANTHROPIC_BASE_URL".into(), gateway.url.clone()),
            ("CLAUDE_CODE_SUBPROCESS_ENV_SCRUB".into(), "1".into()),
        ]);
        if let Some(model) = &gateway.model {
            env.insert("ANTHROPIC_MODEL".into(), model.clone());
        }
        env
    }

    fn carry_over(&self, account: &Account, peers: &[Account], user_home: &Path) -> anyhow::Result<()> {
        state_file::carry_over(account, peers, user_home)
    }
}
