//! What a saved account of Codex needs besides links.

pub(super) mod config;
mod memory;
mod references;

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::Path;

use anyhow::{Context, ensure};
use toml::Value;

use super::facts::{DATABASE_HOME, FACTS};
use super::{Codex, arguments};
use crate::accounts::{Account, Sharing};
use crate::agents::disk::read_settings;
use crate::agents::home::{Homes, links};
use crate::agents::{PROBE_PATIENCE, with_args};
use crate::host::child;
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
            // The account goes on with the memory that it has.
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
            settings.push(format!("forced_login_method={}", login_method(program)?));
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
            return fs::read(entry).map_or(true, |text| lines(&text).any(sets_login));
        }
        entry.extension().is_some_and(|kind| kind == "toml") && config::file_concerns_login(entry)
    }
}

fn text_of(path: &Path) -> Value {
    Value::String(path.to_string_lossy().into())
}

/// The kind of login that an account has. The key cannot be unset, but asking with the wrong kind deletes nothing.
fn login_method(program: &Program) -> anyhow::Result<&'static str> {
    let asking = with_args(program, &["-c", "forced_login_method=api", "login", "status"]);
    // A run that was given the wrong kind would delete the login, so it is never guessed.
    let unknown = "codex did not say what kind of login the account has, which forced_login_method makes it need";
    let finished = child::run(&asking, PROBE_PATIENCE).context(unknown)?;
    ensure!(matches!(finished.status.code(), Some(0 | 1)), "{unknown}: {}", finished.status);
    let is_key = finished.status.success() && finished.both_outputs().contains("API key");
    Ok(if is_key { "api" } else { "chatgpt" })
}

/// Codex reads the other lines of a file in which some are not UTF-8.
fn lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split_inclusive(|&byte| byte == b'\n')
}

fn sets_login(line: &[u8]) -> bool {
    let line = String::from_utf8_lossy(line);
    let Some((before, _)) = line.trim_start_matches('\u{feff}').split_once('=') else { return false };
    match before.split_whitespace().collect::<Vec<_>>()[..] {
        [name] | ["export", name] => FACTS.overrides_login(name),
        _ => false,
    }
}

/// One that cannot be read is not an empty one: it would be linked, with whatever login it has.
fn read_dotenv(home: &Path) -> io::Result<Vec<u8>> {
    let path = home.join(DOTENV);
    match read_settings(&path) {
        // A virtual environment can have this name too.
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::IsADirectory) => Ok(Vec::new()),
        Err(error) => Err(io::Error::new(error.kind(), format!("cannot read {}: {error}", path.display()))),
        Ok(text) => Ok(text),
    }
}

/// Nothing outranks a variable that this file sets, so an account gets the file without any that gives a login.
fn share_dotenv(account: &Account) -> io::Result<()> {
    let path = account.home.join(DOTENV);
    // Starts on one account can overlap. Some file systems have no locks.
    let home = File::open(&account.home)?;
    let _ = home.lock();
    let common = read_dotenv(&account.default_home)?;
    let own = read_dotenv(&account.home)?;
    let is_written_by_us = own.starts_with(DOTENV_HEADING.as_bytes());
    if !lines(&common).any(sets_login) {
        if is_written_by_us {
            fs::remove_file(path)?;
        }
        // Mending takes the same lock.
        drop(home);
        return links::share(account, DOTENV);
    }
    let mut wanted = DOTENV_HEADING.as_bytes().to_vec();
    wanted.extend(lines(&common).filter(|line| !sets_login(line)).flatten());
    let is_ours = is_written_by_us || path.symlink_metadata().is_err() || links::is_linked(account, DOTENV);
    if is_ours && own != wanted {
        write_atomically(&path, &wanted)?;
    }
    Ok(())
}
