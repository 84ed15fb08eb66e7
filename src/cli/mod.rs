//! The command line: parse, then answer here or call the server, and print.

mod agents;
mod call;
mod complete;
mod doctor;
mod images;
mod local;
mod login_shell;
mod manual;
mod remote;
mod tmux;

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use crate::agents::chat_protocol::CHAT_ROLE;
use crate::agents::gateway::{KEYRING_ROLE, keyring_main};
use crate::agents::{HOOK_ROLE, registry, shell, wrappers};
use crate::client::setup::{self, SETUP_ROLE};
use crate::config::{Config, ConfigFile};
use crate::host::inherited::Inherited;
use crate::keeper::{KEEPER_ROLE, SERVER_ROLE};
use crate::protocol::command::{Command, Invocation, PanesArgs, split_remote};
use crate::protocol::images::{IMAGES_ON_STDIN, RECEIVE_ROLE};
use crate::protocol::message::ERASES_WITH_CTRL_H;
use crate::protocol::{Failure, OrFail};
use crate::store::Paths;

/// Runs the `orca-tui` binary. This is the crate's only public item.
pub fn main() -> ExitCode {
    match run() {
        Ok(status) => status.into(),
        Err(failure) => {
            say(&format!("orca-tui: {failure}"));
            (failure.status as u8).into()
        }
    }
}

fn run() -> Result<u8, Failure> {
    let args: Result<Vec<String>, _> = std::env::args_os().skip(1).map(std::ffi::OsString::into_string).collect();
    let args = args.map_err(|arg| Failure::usage(format!("the argument {arg:?} is not UTF-8")))?;
    if let Some(provider) = std::env::args_os().next().and_then(|own| wrappers::called_as(own.as_ref())) {
        return command([vec!["run".into(), provider.name().into(), "--".into()], args].concat());
    }
    if is_called_as_tmux() {
        return command([vec!["tmux".into()], args].concat());
    }
    let served = match args.split_first().map(|(role, rest)| (role.as_str(), rest)) {
        Some((HOOK_ROLE, rest)) => {
            crate::client::hook::main(rest);
            Ok(())
        }
        Some((CHAT_ROLE, rest)) => crate::chat_process::main(rest),
        Some((SETUP_ROLE, rest)) => return setup::main(rest).or_fail("cannot set the worktree up"),
        Some((login_shell::ENVIRONMENT_ROLE, [])) => login_shell::print_environment(),
        Some((RECEIVE_ROLE, [])) => images::receive(),
        Some((KEEPER_ROLE, rest)) => crate::keeper::main(rest.into()),
        Some((SERVER_ROLE, rest)) => crate::server::main(rest.first().map(Into::into)),
        Some((KEYRING_ROLE, [verb, account])) => keyring_main(verb, account),
        Some(("--", _)) if std::env::var_os(complete::VARIABLE).is_some() => {
            complete::answer();
            Ok(())
        }
        _ => return command(args),
    };
    served.map(|()| 0).map_err(|error| Failure::failed(format!("{error:#}")))
}

fn is_called_as_tmux() -> bool {
    std::env::args_os().next().is_some_and(|own| std::path::Path::new(&own).ends_with("tmux"))
}

/// What a command is run with.
struct Surroundings {
    paths: Paths,
    config: ConfigFile,
    cwd: PathBuf,
    env: crate::protocol::Env,
    json: bool,
}

impl Surroundings {
    /// Reads the config, and takes its agent CLIs into use.
    fn load_config(&self) -> Result<Config, Failure> {
        let config = self.config.load()?;
        registry::configure(&config.agents);
        Ok(config)
    }

    /// For a command that can do without the config. It then knows only the built-in CLIs.
    fn learn_clis(&self) {
        let _ = self.load_config();
    }
}

fn command(args: Vec<String>) -> Result<u8, Failure> {
    if let Some((host, rest)) = split_remote(&args) {
        return remote::run(&host?, rest);
    }
    let invocation = match Invocation::parse_words(&args) {
        Ok(invocation) => invocation,
        Err(_) if let Some(args) = Invocation::as_tmux(&args) => return command(args),
        Err(mistake) => mistake.exit(),
    };
    let paths = Paths::from_env().or_fail("cannot start")?;
    let mut env = crate::host::process::own_environment();
    shell::unequip(&mut env);
    env.remove(ERASES_WITH_CTRL_H);
    env.remove(IMAGES_ON_STDIN);
    if crate::client::erases_with_ctrl_h() {
        env.insert(ERASES_WITH_CTRL_H.into(), "1".into());
    }
    let cwd = working_folder(&env);
    let named_config = invocation.config.map(|path| cwd.join(crate::config::expand_home(&path, &paths.home)));
    let config = ConfigFile::new(&paths, named_config, registry::built_in());
    let mut context = Surroundings { paths, config, cwd, env, json: invocation.json };
    if let Some(Command::Tmux(script)) = &invocation.command
        && let Some(status) = tmux::answer_here(&context, &script.args, is_called_as_tmux())?
    {
        return Ok(status);
    }
    login_shell::complete(&mut context, invocation.command.as_ref());
    Inherited::own().write_into(&mut context.env);
    if invocation.command.as_ref().is_none_or(Command::may_run_programs) {
        for (name, _) in crate::host::process::variables_that_are_not_text() {
            say(&format!("orca-tui: the variable {} is not UTF-8, so panes will not have it", name.display()));
        }
    }
    match invocation.command {
        Some(Command::Panes(PanesArgs { all_hosts: true, .. })) => return remote::list_all_hosts(&context),
        Some(Command::Doctor) => return doctor::run(&context),
        Some(Command::Agents) => return agents::list(&context),
        Some(Command::Autostart) if is_bare_login(&context.env) => return call::server(&context, None, Vec::new()),
        Some(Command::Autostart) => return Ok(0),
        _ => {}
    }
    if let Some(command) = &invocation.command
        && let Some(answer) = local::without_asking(&context, command)
    {
        print(answer?.as_bytes())?;
        return Ok(0);
    }
    call::server(&context, invocation.command.as_ref(), args)
}

/// The shell's name for the folder is preferred, since it keeps the links that the user went through.
///
/// A folder that is gone, or whose name is not UTF-8, gets a name that leads nowhere. What needs it is then refused.
fn working_folder(env: &crate::protocol::Env) -> PathBuf {
    let named = env.get("PWD").map(PathBuf::from).filter(|pwd| pwd.is_absolute());
    match (std::env::current_dir(), named) {
        (Ok(real), Some(named)) if named.canonicalize().is_ok_and(|resolved| resolved == real) => named,
        (Ok(real), _) => real.to_string_lossy().into_owned().into(),
        (Err(_), named) => format!("{} (deleted)", named.unwrap_or("/".into()).display()).into(),
    }
}

/// Whether this is an SSH login on a terminal, and in no multiplexer. Only `TERM` tells of one on the other side.
fn is_bare_login(env: &crate::protocol::Env) -> bool {
    let is_set = |name: &str| env.get(name).is_some_and(|value| !value.is_empty());
    let is_own_terminal =
        env.get("TERM").is_some_and(|term| !["dumb", "tmux", "screen"].iter().any(|kind| term.starts_with(kind)));
    ["SSH_TTY", "SSH_CONNECTION"].into_iter().any(is_set)
        && !["ORCA_PANE", "TMUX", "STY", "ZELLIJ", "VSCODE_INJECTION"].into_iter().any(is_set)
        && is_own_terminal
        && crate::client::terminal_size().is_some()
}

/// A closed pipe is a quiet success.
fn print(bytes: &[u8]) -> Result<(), Failure> {
    is_read(bytes).map(drop)
}

/// Prints, and returns whether anyone is still reading.
fn is_read(bytes: &[u8]) -> Result<bool, Failure> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(bytes).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(false),
        written => written.map(|()| true).or_fail("cannot write the output"),
    }
}

/// To stderr. Messages quote names, files and what agents said, so control characters are shown as escapes.
fn say(text: &str) {
    let mut safe = String::new();
    for c in text.chars() {
        if c.is_control() && c != '\n' {
            safe.extend(c.escape_default());
        } else {
            safe.push(c);
        }
    }
    let _ = writeln!(io::stderr(), "{safe}");
}
