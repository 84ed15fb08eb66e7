//! `--remote HOST`, which runs the rest of the command line on that host, and `panes --all-hosts`.

use std::io::{self, IsTerminal, Write};
use std::process::{Command as Process, Stdio};
use std::time::Duration;

use anyhow::bail;
use serde::Serialize;
use serde_json::{Value, json};

use super::{Surroundings, print, say};
use crate::agents::registry;
use crate::client;
use crate::client::link::{ImageKeys, Link, LinkEnd};
use crate::config::ConfigFile;
use crate::host::{child, process, ssh};
use crate::images;
use crate::protocol::command::{Command, Invocation, PromptArgs};
use crate::protocol::images::{IMAGE_KEYS, IMAGES_ON_STDIN};
use crate::protocol::message::{LINK, RECONNECTED};
use crate::protocol::{Failure, HostName, OrFail, Program, RunId};
use crate::server::reports::{self, Listing};
use crate::store::Paths;

const FIRST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(15);

/// The row that stands for the panes of a host that did not list them.
#[derive(Serialize)]
struct HostDown<'a> {
    /// Why it did not.
    down: String,
    /// `None` is this host.
    host: Option<&'a HostName>,
}

/// For a command that attaches, the one that attaches again and starts nothing twice.
fn way_back(args: &[String]) -> Option<Vec<String>> {
    // A line that this version cannot parse is the host's to judge, and is run once.
    let invocation = Invocation::from_args(args).ok().filter(Invocation::attaches)?;
    let (target, read_only) = match invocation.command {
        Some(Command::Attach(attach)) => (attach.on.target, attach.read_only),
        Some(Command::New(new)) => (new.session.map(|name| name.to_string()), false),
        Some(Command::Up(up)) => (up.session, false),
        _ => (None, false),
    };
    let mut again = vec!["attach".into(), "--again".into()];
    if let Some(target) = target {
        again.push(format!("--target={target}"));
    }
    if let Some(file) = invocation.config {
        again.push(format!("--config={}", file.display()));
    }
    if read_only {
        again.push("-r".into());
    }
    Some(again)
}

fn command(host: &HostName, options: &[&str], variables: &[String], args: &[String]) -> Process {
    let mut command = Process::new("ssh");
    command.args(&ssh::argv(host, options, variables, args)[1..]);
    command
}

/// Runs a command line on a host, and returns its exit status.
pub fn run(host: &HostName, args: &[String]) -> Result<u8, Failure> {
    let has_terminal = io::stdin().is_terminal() && io::stdout().is_terminal();
    let status = if has_terminal && let Some(again) = way_back(args) {
        stay_attached(host, args, &again)?
    } else if let Some(prompt) = prompt_with_images(args)? {
        send_prompt(host, args, &prompt)?
    } else {
        let terminal_option = if has_terminal { "-t" } else { "-T" };
        command(host, &[terminal_option], &[], args).status().or_fail("cannot run ssh")?.code()
    };
    match status {
        Some(ssh::NOT_FOUND) => Err(Failure::failed(ssh::how_to_install(host))),
        Some(ssh::FAILED) | None => {
            Err(Failure::failed(format!("the connection to {host} failed; try \"ssh {host}\"")))
        }
        Some(status) => Ok(status as u8),
    }
}

fn prompt_with_images(args: &[String]) -> Result<Option<PromptArgs>, Failure> {
    let mut options = args.iter().take_while(|arg| *arg != "--");
    if !args.iter().any(|arg| arg == "prompt") || !options.any(|arg| arg == "--image" || arg.starts_with("--image=")) {
        return Ok(None);
    }
    // A line that cannot be parsed here is not passed on, since the host would attach its own file of that name.
    match Invocation::from_args(args)?.command {
        Some(Command::Prompt(prompt)) => Ok(Some(prompt)),
        _ => Ok(None),
    }
}

/// The images go first on the command's own stdin, so that `ssh` asks for a password only once.
fn send_prompt(host: &HostName, args: &[String], prompt: &PromptArgs) -> Result<Option<i32>, Failure> {
    let mut input = images::pack(images::read_files(&prompt.images)?);
    if prompt.text == "-" {
        input.extend(super::call::read_stdin()?.into_bytes());
    }
    let variables = [format!("{IMAGES_ON_STDIN}=1")];
    let mut link = command(host, &["-T"], &variables, args).stdin(Stdio::piped()).spawn().or_fail("cannot run ssh")?;
    if let Some(mut stdin) = link.stdin.take() {
        // If it has failed already, its own words say more than a broken pipe.
        let _ = stdin.write_all(&input);
    }
    drop(input);
    Ok(link.wait().or_fail("cannot wait for ssh")?.code())
}

fn stay_attached(host: &HostName, first: &[String], again: &[String]) -> Result<Option<i32>, Failure> {
    let options = [&["-t"][..], &ssh::NOTICE_A_DROP].concat();
    let keys = image_keys();
    let variables =
        [format!("{LINK}={}", RunId::random()), format!("{IMAGE_KEYS}={}", keys.spelled), format!("{RECONNECTED}=1")];
    let mut was_attached = false;
    let mut pause = FIRST_PAUSE;
    loop {
        let (variables, args) = if was_attached { (&variables[..], again) } else { (&variables[..2], first) };
        let link = Link { host, keys: &keys, is_back: was_attached };
        let LinkEnd { status, has_drawn, has_lost_image } =
            link.run(command(host, &options, variables, args)).or_fail("cannot run ssh")?;
        was_attached |= has_drawn;
        // With no status, ssh was killed. The far end could not put the terminal back then either.
        let is_cut = matches!(status, Some(ssh::FAILED) | None);
        if is_cut && has_drawn {
            client::undo_modes().or_fail("the terminal was lost")?;
        }
        if has_lost_image {
            say("[an image was still on its way, and was not pasted]");
        }
        // A host that was never reached is more likely misspelt than down.
        if status != Some(ssh::FAILED) || !was_attached {
            return Ok(status);
        }
        pause = if has_drawn { FIRST_PAUSE } else { (pause * 2).min(LONGEST_PAUSE) };
        say(&format!("[reconnecting to {host}; Ctrl-C gives up]"));
        std::thread::sleep(pause);
        client::drop_typeahead();
    }
}

/// This machine's config may be broken, or not there, and the host's is what `--remote` is for.
fn image_keys() -> ImageKeys {
    let config =
        Paths::from_env().ok().and_then(|paths| ConfigFile::new(&paths, None, registry::built_in()).load().ok());
    ImageKeys::of(&config.unwrap_or_default())
}

/// This host's panes, as `panes --json` lists them.
pub fn own_panes(env: &crate::protocol::Env) -> anyhow::Result<Vec<Value>> {
    let Ok(binary) = process::own_binary()?.into_os_string().into_string() else {
        bail!("the path of this program is not UTF-8");
    };
    let argv = vec![binary, "panes".into(), "--json".into()];
    let program = Program { argv, env: env.clone(), cwd: "/".into() };
    let finished = child::run(&program, ssh::LIST_PATIENCE)?;
    if !finished.status.success() {
        bail!("{}", finished.complaint().unwrap_or("it failed").trim_start_matches("orca-tui: "));
    }
    ssh::panes_in(&finished.text())
}

/// The hosts are asked at once, and each one's panes are printed as they come.
pub fn list_all_hosts(context: &Surroundings) -> Result<u8, Failure> {
    let hosts = context.config.load()?.hosts;
    let env = &context.env;
    let (sender, answers) = std::sync::mpsc::channel();
    std::thread::scope(|scope| {
        for host in &hosts {
            let sender = sender.clone();
            scope.spawn(move || sender.send((Some(host), ssh::panes(host, env))));
        }
        drop(sender);
        let mut separator = "";
        if context.json {
            print(b"[")?;
        }
        for (host, panes) in std::iter::once((None, own_panes(env))).chain(answers) {
            let rows = rows_of(host, panes);
            if !rows.is_empty() {
                print(format!("{separator}{}", part_of_list(rows, context.json)).as_bytes())?;
                separator = if context.json { "," } else { "\n" };
            }
        }
        if context.json {
            print(b"]\n")?;
        }
        Ok(0)
    })
}

/// A host's own rows are passed on as they are, since it may be newer and tell more.
fn rows_of(host: Option<&HostName>, panes: anyhow::Result<Vec<Value>>) -> Vec<Value> {
    match panes {
        Ok(mut rows) => {
            for row in &mut rows {
                row["host"] = json!(host);
            }
            rows
        }
        Err(why) => vec![json!(HostDown { down: format!("{why:#}"), host })],
    }
}

fn part_of_list(rows: Vec<Value>, as_json: bool) -> String {
    if as_json {
        return rows.iter().map(|row| format!("{row:#}")).collect::<Vec<_>>().join(",");
    }
    let is_down = rows.iter().any(|row| row["down"].is_string());
    Listing { columns: if is_down { &["host", "down"] } else { &reports::PANE_COLUMNS }, rows }.render(false)
}
