//! `--remote HOST`: the rest of the command line, run by that host's own orca-tui through the user's `ssh`.

use std::io::{self, IsTerminal, Read};
use std::process::{Command as Process, Stdio};
use std::time::Duration;

use super::say;
use crate::client;
use crate::protocol::command::{Command, Invocation};
use crate::protocol::{Failure, OrFail};

const SSH_FAILED: i32 = 255;
const NOT_FOUND: i32 = 127;
const TAKES_SCREEN: &[u8] = b"\x1b[?1049h";
/// A command over SSH reads no profile, so the usual places to install to are added.
const LAUNCHER: &str = r#"PATH="$PATH:$HOME/.cargo/bin:$HOME/.local/bin"; exec env "$@""#;
/// Without these, a link that has dropped can look alive for hours.
const NOTICE_A_DROP: [&str; 3] = ["-oServerAliveInterval=5", "-oServerAliveCountMax=3", "-oConnectTimeout=10"];
const PAUSES: [Duration; 2] = [Duration::from_secs(1), Duration::from_secs(15)];

/// The host and the command, if the arguments begin with `--remote`. The host may know commands that this binary does not.
pub fn split(args: &[String]) -> Option<(&str, &[String])> {
    match args {
        [flag, host, rest @ ..] if flag == "--remote" => Some((host, rest)),
        [flag, rest @ ..] => Some((flag.strip_prefix("--remote=")?, rest)),
        [] => None,
    }
}

/// For a command that attaches, the one that attaches again and starts nothing twice.
fn way_back(args: &[String]) -> Option<Vec<String>> {
    let (target, read_only) = match Invocation::from_args(args).ok()?.command {
        None => (None, false),
        Some(Command::Attach(attach)) => (attach.on.target, attach.read_only),
        Some(Command::New(new)) if !new.detached => (new.session.map(|name| name.to_string()), false),
        Some(Command::Up(up)) if !up.detached => (up.session, false),
        _ => return None,
    };
    let flags = target.map(|target| format!("--target={target}")).into_iter().chain(read_only.then(|| "-r".into()));
    Some(std::iter::once("attach".into()).chain(flags).collect())
}

fn ssh(host: &str, options: &[&str], variable: Option<&str>, args: &[String]) -> Result<Process, Failure> {
    let words = ["sh", "-c", LAUNCHER, "sh"].into_iter().chain(variable).chain(["orca-tui"]);
    let line = shlex::try_join(words.chain(args.iter().map(String::as_str))).or_fail("cannot pass the arguments on")?;
    let mut ssh = Process::new("ssh");
    ssh.args(options).args(["--", host, &line]);
    Ok(ssh)
}

pub fn run(host: &str, args: &[String]) -> Result<u8, Failure> {
    if host.is_empty() || host.starts_with('-') {
        return Err(Failure::usage(format!("\"{host}\" is not a host; give one as you would to ssh")));
    }
    let has_terminal = io::stdin().is_terminal() && io::stdout().is_terminal();
    let status = match way_back(args).filter(|_| has_terminal) {
        Some(again) => stay_attached(host, args, &again)?,
        None => {
            ssh(host, &[if has_terminal { "-t" } else { "-T" }], None, args)?.status().or_fail("cannot run ssh")?.code()
        }
    };
    match status {
        Some(NOT_FOUND) => Err(Failure::failed(format!(
            "{host} has no orca-tui; run \"cargo install --locked --path .\" in a checkout there, or copy the binary to ~/.local/bin"
        ))),
        Some(SSH_FAILED) | None => Err(Failure::failed(format!("the connection to {host} failed; try \"ssh {host}\""))),
        Some(status) => Ok(status as u8),
    }
}

fn stay_attached(host: &str, first: &[String], again: &[String]) -> Result<Option<i32>, Failure> {
    let (options, reconnected) = ([&["-t"][..], &NOTICE_A_DROP].concat(), format!("{}=1", client::RECONNECTED));
    let (mut was_attached, mut pause) = (false, PAUSES[0]);
    loop {
        let (variable, args) = if was_attached { (Some(&*reconnected), again) } else { (None, first) };
        let mut link = ssh(host, &options, variable, args)?.stdout(Stdio::piped()).spawn().or_fail("cannot run ssh")?;
        let has_drawn = link.stdout.take().is_some_and(relay);
        let status = link.wait().or_fail("cannot wait for ssh")?.code();
        was_attached |= has_drawn;
        // With no status, ssh was killed. The far end could not put the terminal back then either.
        let is_cut = matches!(status, Some(SSH_FAILED) | None);
        if is_cut && has_drawn {
            client::undo_modes().or_fail("the terminal was lost")?;
        }
        // A host that was never reached is more likely misspelt than down.
        if status != Some(SSH_FAILED) || !was_attached {
            return Ok(status);
        }
        pause = if has_drawn { PAUSES[0] } else { (pause * 2).min(PAUSES[1]) };
        say(&format!("[reconnecting to {host}; Ctrl-C gives up]"));
        std::thread::sleep(pause);
        client::drop_typeahead();
    }
}

/// Copies what the host draws to the terminal. Returns whether it came to attaching.
fn relay(mut drawn: impl Read) -> bool {
    let (mut bytes, mut has_drawn) = ([0; 32 << 10], false);
    while let Ok(length @ 1..) = drawn.read(&mut bytes) {
        has_drawn |= memchr::memmem::find(&bytes[..length], TAKES_SCREEN).is_some();
        if super::print(&bytes[..length]).is_err() {
            break;
        }
    }
    has_drawn
}
