//! What a saved account of Claude Code needs besides links.

mod holding;
pub(super) mod plans;

use std::fs;
use std::path::Path;

use anyhow::Context;

use super::facts::{MEMORY_HOME, PLUGIN_HOME};
use super::{Claude, arguments, settings, state_file};
use crate::accounts::{Account, Sharing};
use crate::agents::home::{Holds, Homes, links};
use crate::protocol::{Env, Program};

impl Homes for Claude {
    fn adjust_env(&self, account: &Account, env: &mut Env) {
        let default_home = account.default_home.to_string_lossy();
        let plugins = format!("{default_home}/plugins");
        // These may have come from an agent on another account.
        env.retain(|name, value| name != MEMORY_HOME || *value != default_home);
        env.retain(|name, value| name != PLUGIN_HOME || *value != plugins);
        if account.sharing == Sharing::Shared {
            // Through a link, the CLI would ask before each write to its memory.
            env.entry(MEMORY_HOME.into()).or_insert(default_home.into());
        }
        if account.sharing != Sharing::Adopted {
            // Plugins are put on record by their whole paths.
            env.entry(PLUGIN_HOME.into()).or_insert(plugins);
        }
        if let Some(gateway) = &account.gateway {
            env.insert("ANTHROPIC_BASE_URL".into(), gateway.url.clone());
            env.insert("CLAUDE_CODE_SUBPROCESS_ENV_SCRUB".into(), "1".into());
            if let Some(model) = &gateway.model {
                env.insert("ANTHROPIC_MODEL".into(), model.clone());
            }
        }
    }

    fn carry_over(&self, account: &Account, peers: &[Account], user_home: &Path) -> anyhow::Result<()> {
        // Settings that cannot be read name nothing to share.
        let settings = fs::read_to_string(account.home.join("settings.json")).unwrap_or_default();
        links::share_mentioned(account, &settings)
            .and_then(|()| links::unlink(account, plans::FOLDER))
            .with_context(|| format!("cannot set up {}", account.home.display()))?;
        state_file::carry_over(account, peers, user_home)
    }

    fn overrides(&self, account: &Account, program: &Program, args: &mut Vec<String>) -> anyhow::Result<Vec<String>> {
        // After a flag, some subcommands would be taken for a prompt.
        if !arguments::is_headless(args) {
            return Ok(Vec::new());
        }
        let (given, others) = arguments::without_settings(args);
        let Some(settings) = settings::for_printing(account, program, given)? else { return Ok(Vec::new()) };
        *args = others;
        Ok(vec!["--settings".into(), settings])
    }

    fn holds_login(&self, entry: &Path) -> bool {
        entry.extension().is_some_and(|kind| kind == "json") && settings::file_may_give_login(entry)
    }

    fn holds(&self) -> Option<&'static dyn Holds> {
        Some(&Claude)
    }
}
