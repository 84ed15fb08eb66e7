//! Running another host's orca-tui through the user's own `ssh`.

use std::time::Duration;

use anyhow::{Context, bail, ensure};
use serde_json::Value;

use super::programs::Dialogue;
use crate::protocol::{Env, Failure, HostName, OrFail, Program};

/// The exit status with which `ssh` tells of its own failure.
pub const FAILED: i32 = 255;
/// The exit status of a shell that did not find the command.
pub const NOT_FOUND: i32 = 127;
/// A command over SSH reads no profile, so the usual places to install to are added.
const LAUNCHER: &str = r#"PATH="$PATH:$HOME/.cargo/bin:$HOME/.local/bin"; exec env "$@""#;
/// A host that has not listed its panes by then counts as down.
pub const LIST_PATIENCE: Duration = Duration::from_secs(4);

/// The `ssh` command that runs orca-tui on a host. `variables` are given as `NAME=VALUE`.
pub fn argv(host: &HostName, options: &[&str], variables: &[String], args: &[String]) -> Result<Vec<String>, Failure> {
    let mut remote = vec!["sh", "-c", LAUNCHER, "sh"];
    remote.extend(variables.iter().map(String::as_str));
    remote.push("orca-tui");
    remote.extend(args.iter().map(String::as_str));
    let line = shlex::try_join(remote).or_fail("cannot pass the arguments on")?;

    let mut local = vec!["ssh"];
    local.extend(options);
    local.extend(["--", host, &line]);
    Ok(local.into_iter().map(String::from).collect())
}

/// What to tell the user of a host that has no orca-tui.
pub fn how_to_install(host: &HostName) -> String {
    format!(
        "{host} has no orca-tui; install its package there, run \"cargo install --locked --path .\" in a checkout, or copy the binary to ~/.local/bin"
    )
}

/// Runs a command with nobody at hand to answer `ssh`. Returns all that it said.
pub fn ask(host: &HostName, args: &[String], env: &Env, patience: Duration) -> anyhow::Result<String> {
    let program =
        Program { argv: argv(host, &["-T", "-oBatchMode=yes"], &[], args)?, env: env.clone(), cwd: "/".into() };
    let (status, said) = Dialogue::start(&program, patience, true)?.finish_with_status()?;
    ensure!(status.code() != Some(NOT_FOUND), how_to_install(host));
    if !status.success() {
        let complaint = said.lines().last().unwrap_or("ssh failed");
        bail!("{}", complaint.trim().trim_start_matches("orca-tui: "));
    }
    Ok(said)
}

/// A host's panes, as its `panes --json` lists them.
pub fn panes(host: &HostName, env: &Env) -> anyhow::Result<Vec<Value>> {
    panes_in(&ask(host, &["panes", "--json"].map(String::from), env, LIST_PATIENCE)?)
}

/// Finds the list of panes in what a host said. A banner or a shell's start-up file can print around it.
pub fn panes_in(said: &str) -> anyhow::Result<Vec<Value>> {
    let starts = said.match_indices('[').map(|(at, _)| at).filter(|&at| at == 0 || said[..at].ends_with('\n'));
    let list = |at: usize| serde_json::Deserializer::from_str(&said[at..]).into_iter::<Vec<Value>>().next()?.ok();
    starts
        .take(100)
        .filter_map(list)
        .find(|panes| panes.iter().all(Value::is_object))
        .context("its answer holds no list of panes")
}
