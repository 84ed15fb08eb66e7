//! The Secret Service, through libsecret's own command. An item is known by the attributes `service` and `username`.

use std::io::{ErrorKind, Write};
use std::process::{Command, Output, Stdio};

use anyhow::{Context, bail, ensure};

use super::SERVICE;

/// `secret-tool` would store only the start of a longer one.
const MAX_KEY_BYTES: usize = 8191;

pub fn set(account: &str, key: &str) -> anyhow::Result<()> {
    ensure!(key.len() <= MAX_KEY_BYTES, "the key is over secret-tool's limit of {MAX_KEY_BYTES} bytes");
    let label = format!("--label={SERVICE}: {account}");
    let stored = secret_tool(&["store", &label], account, key)?;
    ensure!(stored.status.success(), "{}", complaint(&stored, "secret-tool did not store it"));
    Ok(())
}

pub fn get(account: &str) -> anyhow::Result<String> {
    let found = secret_tool(&["lookup"], account, "")?;
    ensure!(found.status.success(), "{}", complaint(&found, "it is locked, or has no such key"));
    String::from_utf8(found.stdout).ok().context("the key is not text")
}

pub fn delete(account: &str) -> anyhow::Result<()> {
    // `clear` skips a locked item, and its status does not tell that from one that was gone already.
    if is_stored(account)? {
        let cleared = secret_tool(&["clear"], account, "")?;
        ensure!(!is_stored(account)?, "{}", complaint(&cleared, "it is locked"));
    }
    Ok(())
}

/// It asks the user to unlock the item, and finds it whether or not they do.
fn is_stored(account: &str) -> anyhow::Result<bool> {
    let found = secret_tool(&["search", "--unlock"], account, "")?;
    ensure!(found.status.success(), "{}", complaint(&found, "secret-tool cannot search it"));
    Ok(!found.stdout.is_empty())
}

/// A key goes in only on stdin, and comes out only on stdout, which is never quoted.
fn secret_tool(action: &[&str], account: &str, input: &str) -> anyhow::Result<Output> {
    let mut command = Command::new("secret-tool");
    command.args(action).args(["service", SERVICE, "username", account]);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = match command.spawn() {
        Err(error) if error.kind() == ErrorKind::NotFound => {
            bail!("\"secret-tool\" is not on PATH; install the package libsecret-tools, or libsecret")
        }
        spawned => spawned.context("cannot run secret-tool")?,
    };
    if let Some(mut stdin) = child.stdin.take() {
        // If it has failed already, its own words say more than a broken pipe.
        let _ = stdin.write_all(input.as_bytes());
    }
    // The caller of this process has the deadline, and ends its whole group.
    Ok(child.wait_with_output()?)
}

fn complaint(output: &Output, if_silent: &str) -> String {
    String::from_utf8_lossy(&output.stderr).lines().last().unwrap_or(if_silent).into()
}
