//! Running another host's orca-tui through the user's own `ssh`.

use std::io::{Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::process::CommandExt;
use std::process::{Child, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use serde_json::Value;

use super::child::{self, Finished};
use crate::protocol::{Env, HostName, Program};

/// The exit status with which `ssh` tells of its own failure.
pub const FAILED: i32 = 255;
/// The exit status of a shell that did not find the command.
pub const NOT_FOUND: i32 = 127;
/// Undoes [`quoted`], and adds the usual places to install to, since a command over SSH reads no profile. Every login shell
/// reads it alike between single quotes.
const LAUNCHER: &str = concat!(
    r#"for a do shift; case $a in *%*) a=$(printf %b. "$(printf %s "$a" | tr % "\134")"); a=${a%.};; esac; "#,
    r#"set -- "$@" "$a"; done; PATH="$PATH:$HOME/.cargo/bin:$HOME/.local/bin"; exec env "$@""#
);
/// They overrule what the host's entry may say of commands and input. An `ssh` before 8.7 knows only some of them.
const OWN_SESSION: [&str; 7] = [
    "-oIgnoreUnknown=*",
    "-oRemoteCommand=none",
    "-oSessionType=default",
    "-oStdinNull=no",
    "-oForkAfterAuthentication=no",
    "-oPermitLocalCommand=no",
    "-oEscapeChar=none",
];
/// The ports that the host's entry forwards are for the user's own logins, and only one link can have them.
const UNATTENDED: [&str; 3] = ["-T", "-oBatchMode=yes", "-oClearAllForwardings=yes"];
/// A link that will be killed may use a shared connection, but must not be the one that others share.
const UNSHARED: &str = "-oControlMaster=no";
/// Without these, a link that has dropped can look alive for hours.
pub const NOTICE_A_DROP: [&str; 3] = ["-oServerAliveInterval=5", "-oServerAliveCountMax=3", "-oConnectTimeout=10"];
/// A host that has not listed its panes by then counts as down.
pub const LIST_PATIENCE: Duration = Duration::from_secs(4);
/// A proxy that `ssh` started can outlive it, and hold its outputs open.
pub const LAST_WORDS_PATIENCE: Duration = Duration::from_secs(1);
const UPLOAD_CHUNK: usize = 64 << 10;
const MAX_ANSWER_BYTES: u64 = 1 << 20;

/// The `ssh` command that runs orca-tui on a host. `variables` are given as `NAME=VALUE`.
pub fn argv(host: &HostName, options: &[&str], variables: &[String], args: &[String]) -> Vec<String> {
    let mut remote = vec![format!("sh -c '{LAUNCHER}' sh")];
    remote.extend(variables.iter().map(|variable| quoted(variable)));
    remote.push("orca-tui".into());
    remote.extend(args.iter().map(|arg| quoted(arg)));
    let line = remote.join(" ");
    [&["ssh"], &OWN_SESSION[..], options, &["--", host, &line]].concat().into_iter().map(String::from).collect()
}

/// A word for a login shell of any kind. What csh or fish would still act on between quotes travels as `%0` and its octal code.
fn quoted(word: &str) -> String {
    let mut quoted = String::from("'");
    for c in word.chars() {
        if c.is_ascii_control() || "'!%\\".contains(c) {
            quoted.push_str(&format!("%0{:03o}", u32::from(c)));
        } else {
            quoted.push(c);
        }
    }
    quoted + "'"
}

/// What to tell the user of a host that has no orca-tui.
pub fn how_to_install(host: &HostName) -> String {
    format!(
        "{host} has no orca-tui; install its package there, run \"cargo install --locked --path .\" in a checkout, or copy the binary to ~/.local/bin"
    )
}

/// A command with nobody at hand to answer `ssh`.
fn unattended(host: &HostName, args: &[String], env: &Env) -> Program {
    Program { argv: argv(host, &UNATTENDED, &[], args), env: env.clone(), cwd: "/".into() }
}

/// Runs an [`unattended`] command, and fails if it does.
pub fn ask(host: &HostName, args: &[String], env: &Env, patience: Duration) -> anyhow::Result<Finished> {
    let finished = child::run(&unattended(host, args, env), patience)?;
    succeeded(host, finished)
}

fn succeeded(host: &HostName, finished: Finished) -> anyhow::Result<Finished> {
    ensure!(finished.status.code() != Some(NOT_FOUND), how_to_install(host));
    if !finished.status.success() {
        bail!("{}", finished.complaint().unwrap_or("ssh failed").trim_start_matches("orca-tui: "));
    }
    Ok(finished)
}

/// Runs a command with this input, beside a link that has the terminal. `on_progress` hears how much has been sent.
///
/// It takes as long as the input needs, and ends by itself if the link drops.
pub fn upload(
    host: &HostName,
    args: &[String],
    env: &Env,
    input: &[u8],
    mut on_progress: impl FnMut(usize),
) -> anyhow::Result<Finished> {
    let options = [&UNATTENDED[..], &NOTICE_A_DROP, &[UNSHARED]].concat();
    let program = Program { argv: argv(host, &options, &[], args), env: env.clone(), cwd: "/".into() };
    let mut command = super::programs::command(&program)?;
    // BatchMode does not reach a jump host's `ssh`. With no terminal, that cannot draw a prompt on the screen either.
    // SAFETY: `setsid` is one system call, which is safe between fork and exec.
    unsafe { command.pre_exec(|| Ok(rustix::process::setsid().map(drop)?)) };
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
    let stdout = read_aside(child.stdout.take().context("it has no output")?)?;
    let stderr = read_aside(child.stderr.take().context("it has no output")?)?;
    if let Some(mut stdin) = child.stdin.take() {
        let mut sent = 0;
        for chunk in input.chunks(UPLOAD_CHUNK) {
            // If it has failed already, its own words say more than a broken pipe.
            if stdin.write_all(chunk).is_err() {
                break;
            }
            sent += chunk.len();
            on_progress(sent);
        }
    }
    let status = child.wait()?;
    let stdout = stdout.recv_timeout(LAST_WORDS_PATIENCE).unwrap_or_default();
    let stderr = String::from_utf8_lossy(&stderr.recv_timeout(LAST_WORDS_PATIENCE).unwrap_or_default()).into();
    let finished = Finished { status, stdout, stderr };
    ensure!(
        status.code() != Some(FAILED),
        "a second connection to {host} failed, and needs a key, an agent or a shared connection ({})",
        finished.complaint().unwrap_or("ssh failed")
    );
    succeeded(host, finished)
}

fn read_aside(output: impl Read + Send + 'static) -> std::io::Result<mpsc::Receiver<Vec<u8>>> {
    let (sender, read) = mpsc::channel();
    std::thread::Builder::new().spawn(move || {
        let mut bytes = Vec::new();
        // What came before an error is all that there is.
        let _ = output.take(MAX_ANSWER_BYTES).read_to_end(&mut bytes);
        sender.send(bytes)
    })?;
    Ok(read)
}

/// A host's panes, as its `panes --json` lists them.
pub fn panes(host: &HostName, env: &Env) -> anyhow::Result<Vec<Value>> {
    panes_in(&ask(host, &["panes", "--json"].map(String::from), env, LIST_PATIENCE)?.text())
}

/// A command that runs on a host until this is dropped.
pub struct Stream(Child);

impl Stream {
    /// Follows a host's `events`, and gives the pipe that they come on.
    pub fn of_events(host: &HostName, env: &Env) -> anyhow::Result<(Self, OwnedFd)> {
        let options = [&UNATTENDED[..], &NOTICE_A_DROP, &[UNSHARED]].concat();
        let program =
            Program { argv: argv(host, &options, &[], &["events".into()]), env: env.clone(), cwd: "/".into() };
        let (lines, their_end) = std::io::pipe()?;
        let mut command = super::programs::command(&program)?;
        let child = command.stdin(Stdio::null()).stdout(their_end).stderr(Stdio::null()).spawn()?;
        Ok((Self(child), lines.into()))
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        // These fail only if it has ended already.
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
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
