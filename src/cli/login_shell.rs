//! The environment of the user's own shell, for a client that no such shell started: under systemd, or `ssh HOST COMMAND`.

use std::collections::BTreeSet;
use std::io::{BufRead, BufReader, Read};
use std::os::unix::process::CommandExt;
use std::process::{self, Stdio};
use std::time::Duration;

use anyhow::Context;
use rustix::process::Signal;

use super::Surroundings;
use crate::accounts::LaunchRecords;
use crate::host::process::{own_binary, own_environment, pid};
use crate::host::programs;
use crate::protocol::command::Command;
use crate::protocol::{Env, Provider};
use crate::store;

/// The first argument with which the binary prints its environment. It also begins that line, among a profile's chatter.
pub const ENVIRONMENT_ROLE: &str = "--environment";
/// Set in the shell that is asked, since a profile may run orca-tui itself.
const IS_ASKING: &str = "ORCA_ASKS_SHELL";
/// They describe the shell that was asked.
const OF_THAT_SHELL: [&str; 5] = [IS_ASKING, "_", "PWD", "OLDPWD", "SHLVL"];
const PATIENCE: Duration = Duration::from_secs(10);
const MAX_OUTPUT_BYTES: u64 = 16 << 20;

pub fn print_environment() -> anyhow::Result<()> {
    let line = format!("\n{ENVIRONMENT_ROLE}{}\n", serde_json::to_string(&own_environment())?);
    Ok(super::print(line.as_bytes())?)
}

/// Asking takes as long as the user's profile does, so it is done only for a client that plainly lacks it.
pub fn complete(context: &mut Surroundings, command: Option<&Command>) {
    let env = &context.env;
    if !command.is_none_or(Command::may_run_programs) || env.contains_key(IS_ASKING) || env.contains_key("ORCA_PANE") {
        return;
    }
    let has_no_shell = env.get("SHLVL").is_none_or(|level| level == "0");
    let is_bare = has_no_shell && (env.contains_key("INVOCATION_ID") || env.contains_key("SSH_CONNECTION"));
    if !is_bare && !lacks_needed_cli(context, command) {
        return;
    }
    match ask_shell(env) {
        Ok(own) => context.env = merged(&context.env, own),
        Err(error) => super::say(&format!("orca-tui: going on without your shell's environment: {error:#}")),
    }
}

/// Whether the CLI of an agent that is asked for, or that a pane holds, is not on `PATH`.
fn lacks_needed_cli(context: &Surroundings, command: Option<&Command>) -> bool {
    let is_missing = |name: &str| programs::find(name, &context.env, &context.cwd).is_none();
    // This only decides whether the shell is asked.
    let records: LaunchRecords = store::read(&context.paths.state).unwrap_or_default();
    let held = records.panes.values().filter(|record| record.program.is_none()).map(|record| record.provider);
    let mut lacking: BTreeSet<Provider> = held.chain(command.and_then(Command::provider)).collect();
    lacking.retain(|provider| is_missing(provider.name()));
    if lacking.is_empty() {
        return false;
    }
    // The server tells of a mistake in the config.
    let config = context.load_config().unwrap_or_default();
    lacking.iter().any(|&provider| config.agents.command(provider).first().is_some_and(|name| is_missing(name)))
}

fn ask_shell(env: &Env) -> anyhow::Result<Env> {
    let shell = env.get("SHELL").map_or("/bin/sh", String::as_str);
    let line = shlex::try_join([&*own_binary()?.to_string_lossy(), ENVIRONMENT_ROLE])?;
    let mut command = process::Command::new(shell);
    command.args(["-l", "-i", "-c", &line]).env(IS_ASKING, "1");
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null());
    // SAFETY: between fork and exec this makes one system call. It keeps an interactive shell off the user's terminal.
    unsafe {
        command.pre_exec(|| Ok(rustix::process::setsid().map(drop)?));
    }
    let mut child = command.spawn().with_context(|| format!("cannot run {shell}"))?;
    let output = BufReader::new(child.stdout.take().context("it has no output")?.take(MAX_OUTPUT_BYTES));
    let (sender, answer) = std::sync::mpsc::channel();
    // What a profile leaves running can hold the pipe open for ever, so its end is not waited for.
    std::thread::Builder::new().spawn(move || {
        let mut lines = output.split(b'\n').map_while(Result::ok);
        let found = lines.find_map(|line| serde_json::from_slice(line.strip_prefix(ENVIRONMENT_ROLE.as_bytes())?).ok());
        // This fails if the answer comes too late.
        let _ = sender.send(found);
    })?;
    let answer = answer.recv_timeout(PATIENCE);
    if let (Err(_), Some(group)) = (&answer, pid(child.id())) {
        let _ = rustix::process::kill_process_group(group, Signal::KILL);
    }
    let answer = answer.with_context(|| format!("{shell} took over ten seconds to read your profile"))?;
    answer.with_context(|| format!("{shell} ended while it read your profile"))
}

/// A profile may set `PATH` anew, and what the client could find must still be found.
fn merged(clients: &Env, mut shells: Env) -> Env {
    shells.retain(|name, _| !OF_THAT_SHELL.contains(&name.as_str()));
    programs::extend_path(&mut shells, clients);
    let mut env = clients.clone();
    env.extend(shells);
    env
}
