//! A gateway account's key. It goes from the keyring or the user's command to the agent's environment, and nowhere else.

#[cfg(target_os = "macos")]
mod keychain;
#[cfg(not(target_os = "macos"))]
mod secret_service;

use std::io::Write;
use std::time::Duration;

use anyhow::{Context, bail, ensure};

#[cfg(target_os = "macos")]
use self::keychain as keyring;
#[cfg(not(target_os = "macos"))]
use self::secret_service as keyring;
use crate::accounts::{Account, Gateway};
use crate::host::child;
use crate::protocol::{Env, Program};

/// The first argument with which the binary is started to talk to the keyring. That takes a process of its own, since
/// the session bus is the client's and not the server's.
pub const KEYRING_ROLE: &str = "--keyring";
const SERVICE: &str = "orca-tui";
/// Long enough to unlock a password manager.
const KEY_COMMAND_PATIENCE: Duration = Duration::from_secs(60);

/// Reads a key from stdin, prints one, or deletes one. An older server may be the caller, so the verbs never change.
pub fn keyring_main(verb: &str, account: &str) -> anyhow::Result<()> {
    match verb {
        "set" => keyring::set(account, std::io::read_to_string(std::io::stdin())?.trim()),
        "get" => Ok(writeln!(std::io::stdout(), "{}", keyring::get(account)?)?),
        "delete" => keyring::delete(account),
        _ => bail!("the keyring cannot {verb:?}"),
    }
}

fn ask_keyring(verb: &str, account: &Account, env: &Env, input: Option<&str>) -> anyhow::Result<String> {
    let binary = crate::host::process::own_binary()?.to_string_lossy().into();
    let program = Program {
        argv: vec![binary, KEYRING_ROLE.into(), verb.into(), account.key().into()],
        env: env.clone(),
        cwd: "/".into(),
    };
    let line = input.map(|line| format!("{line}\n")).unwrap_or_default();
    let finished = child::run_with_input(&program, line.as_bytes(), KEY_COMMAND_PATIENCE)?;
    ensure!(finished.status.success(), "{}", finished.stderr.trim().trim_start_matches("orca-tui: "));
    Ok(finished.text())
}

pub fn checked_key(text: &str) -> anyhow::Result<&str> {
    let key = text.trim();
    ensure!(!key.is_empty(), "the key is empty");
    ensure!(!key.contains(char::is_control), "the key must be one line");
    Ok(key)
}

pub fn store_key(account: &Account, key: &str, env: &Env) -> anyhow::Result<()> {
    ask_keyring("set", account, env, Some(key)).map(drop)
}

pub fn forget_key(account: &Account, env: &Env) -> anyhow::Result<()> {
    ask_keyring("delete", account, env, None).map(drop)
}

/// The key that a planned agent was given.
pub fn key_in(env: &Env) -> Option<String> {
    env.get(super::claude::GATEWAY_KEY).filter(|key| !key.is_empty()).cloned()
}

/// For a program that runs beside an agent, and has no use for its key.
pub fn withhold_key(command: &mut std::process::Command) {
    command.env_remove(super::claude::GATEWAY_KEY);
}

pub fn key(account: &Account, gateway: &Gateway, env: &Env) -> anyhow::Result<String> {
    let Some(command) = &gateway.key_command else {
        return ask_keyring("get", account, env, None).context(
            "the keyring did not give the gateway's key; unlock it, or add the account again with --key-command",
        );
    };
    let argv = ["/bin/sh", "-c", command].map(String::from).into();
    let program = Program { argv, env: env.clone(), cwd: super::home::user_home(env) };
    let finished = child::run(&program, KEY_COMMAND_PATIENCE).context("the key command failed")?;
    ensure!(finished.status.success(), "the key command failed; run it yourself to see why");
    checked_key(finished.text().lines().next().unwrap_or_default())
        .map(String::from)
        .context("the key command gave no key")
}
