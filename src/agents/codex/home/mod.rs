//! What a saved account of Codex needs besides links.

pub(super) mod config;
mod memory;
mod references;

use std::fs;
use std::io;
use std::path::Path;

use anyhow::Context;
use toml::Value;

use super::facts::{DATABASE_HOME, FACTS};
use super::{Codex, arguments};
use crate::accounts::{Account, Sharing};
use crate::agents::home::{Homes, links};
use crate::agents::{PROBE_PATIENCE, with_args};
use crate::host::programs::Dialogue;
use crate::protocol::{Env, Program};
use crate::store::write_atomically;
use config::Config;

const DOTENV: &str = ".env";
const DOTENV_HEADING: &str = "# Written by orca-tui at each start: the System default's .env, without its logins.\n";

impl Homes for Codex {
    fn adjust_env(&self, account: &Account, env: &mut Env) {
        if account.sharing == Sharing::Shared {
            env.entry(DATABASE_HOME.into()).or_insert(account.default_home.to_string_lossy().into());
        } else {
            env.remove(DATABASE_HOME);
        }
    }

    fn carry_over(&self, account: &Account, _: &[Account], _: &Path) -> anyhow::Result<()> {
        if account.sharing == Sharing::Shared
            && let Err(error) = memory::catch_up(account)
        {
            tracing::warn!("cannot bring Codex's memory to {}: {error}", account.home.display());
        }
        references::share(account, &Config::read(&account.home))
            .and_then(|()| share_dotenv(account))
            .with_context(|| format!("cannot set up {}", account.home.display()))
    }

    fn overrides(&self, account: &Account, program: &Program, args: &mut Vec<String>) -> anyhow::Result<Vec<String>> {
        let config = Config::read(&account.home);
        // A flag outranks a profile, so ours must say what the run's own profile does.
        let choice = arguments::config_choice(args);
        let in_force = config.in_force(&choice);
        let mut settings = references::made_absolute(account, &in_force);
        // Codex deletes a login that does not fit these two.
        if config.sets("forced_chatgpt_workspace_id") {
            settings.push("forced_chatgpt_workspace_id=[]".into());
        }
        if config.sets("forced_login_method") {
            settings.push(format!("forced_login_method={}", login_method(program)));
        }
        if config.gives_login(&choice) && !config.chooses_provider(&choice) {
            settings.push("model_provider=openai".into());
        }
        // This key outranks the variable.
        if let Some(written) = in_force.get("sqlite_home").and_then(Value::as_str) {
            if account.is_separate() {
                settings.push(format!("sqlite_home={}", text_of(&account.home)));
            } else if references::is_relative(written) {
                settings.push(format!("sqlite_home={}", text_of(&account.default_home.join(written))));
            }
        }
        let states = config.hook_states(Some(account));
        if !states.is_empty() {
            settings.push(format!("hooks.state={}", Value::Table(states)));
        }
        Ok(settings.into_iter().flat_map(|setting| ["-c".into(), setting]).collect())
    }

    fn holds_login(&self, entry: &Path) -> bool {
        if entry.ends_with(DOTENV) {
            return fs::read_to_string(entry).is_ok_and(|text| text.lines().any(sets_login));
        }
        entry.extension().is_some_and(|kind| kind == "toml") && config::file_concerns_login(entry)
    }
}

fn text_of(path: &Path) -> Value {
    Value::String(path.to_string_lossy().into())
}

/// The kind of login that an account has. The key cannot be unset, but asking with the wrong kind deletes nothing.
fn login_method(program: &Program) -> &'static str {
    let asking = with_args(program, &["-c", "forced_login_method=api", "login", "status"]);
    match Dialogue::start(&asking, PROBE_PATIENCE, true).and_then(Dialogue::finish) {
        Ok((true, said)) if said.contains("API key") => "api",
        _ => "chatgpt",
    }
}

fn sets_login(line: &str) -> bool {
    let Some((name, _)) = line.split_once('=') else { return false };
    FACTS.overrides_login(name.trim().trim_start_matches("export ").trim_start())
}

/// Nothing outranks a variable that this file sets, so an account gets the file without any that gives a login.
fn share_dotenv(account: &Account) -> io::Result<()> {
    let path = account.home.join(DOTENV);
    let common = fs::read_to_string(account.default_home.join(DOTENV)).unwrap_or_default();
    let own = fs::read_to_string(&path).unwrap_or_default();
    if !common.lines().any(sets_login) {
        if own.starts_with(DOTENV_HEADING) {
            fs::remove_file(path)?;
        }
        return links::share(account, DOTENV);
    }
    let lines: String = common.split_inclusive('\n').filter(|line| !sets_login(line)).collect();
    let wanted = format!("{DOTENV_HEADING}{lines}");
    let is_ours = own.is_empty() || own.starts_with(DOTENV_HEADING) || links::is_linked(account, DOTENV);
    if is_ours && own != wanted {
        write_atomically(&path, wanted.as_bytes())?;
    }
    Ok(())
}
