//! Commands that need no server, and those that only read when there is none.

use std::collections::BTreeMap;
use std::io::Read;
use std::sync::Arc;

use jiff::Timestamp;

use super::{Surroundings, manual};
use crate::agents::probe::{self, Probe};
use crate::agents::registry;
use crate::agents::shell;
use crate::agents::transcript::TranscriptSource;
use crate::config::{self, ConfigFile};
use crate::host::process;
use crate::protocol::command::{AccountCommand, Command, ConfigCommand, Shell, Subject, UpArgs, WorktreeCommand};
use crate::protocol::{Conversation, Failure, OrFail};
use crate::server::reports::{self, Listing};
use crate::server::{SavedSessions, preview, read_ledger};
use crate::store;

const MAX_DEFINITION_BYTES: u64 = 16 << 20;

pub type Printout = Result<String, Failure>;

pub fn without_asking(context: &Surroundings, command: &Command) -> Option<Printout> {
    Some(match command {
        Command::Man { page: None } => Ok(manual::page()),
        Command::Man { page: Some(_) } => Ok(include_str!("../../man/orca-tui-config.5").into()),
        Command::Completions { shell } => super::complete::script(*shell).or_fail("cannot write the completions"),
        Command::Config(ConfigCommand::ImportTmux { file }) => {
            config::import_tmux(file.as_deref(), &context.cwd, &context.paths, &context.env)
        }
        Command::ShellInit { shell, paths } => shell_init(context, *shell, *paths),
        Command::Config(ConfigCommand::Default) => Ok(config::DEFAULT_CONFIG.into()),
        Command::Config(ConfigCommand::Path) => Ok(format!("{}\n", context.config.path.display())),
        Command::Config(ConfigCommand::Check { file: None }) => config::check(&context.config, &registry::all()),
        Command::Config(ConfigCommand::Check { file: Some(file) }) => {
            // A dotfile may name one of the config's.
            context.learn_clis();
            let file = context.cwd.join(config::expand_home(file, &context.paths.home));
            config::check(&ConfigFile::new(&context.paths, Some(file), registry::built_in()), &registry::all())
        }
        _ => return None,
    })
}

/// `None` for a command that starts a server.
pub fn without_server(context: &Surroundings, command: &Command) -> Option<Printout> {
    let paths = &context.paths;
    let listing = match command {
        Command::Ls | Command::Panes(_) => {
            mention_saved_sessions(context);
            Ok(Listing { rows: Vec::new(), columns: &[] })
        }
        Command::Up(up) if up.dry_run => dry_run(context, up),
        Command::Kept => reports::kept(&read_ledger(paths)),
        Command::Refused => store::read(&paths.state)
            .or_fail("cannot list them")
            .map(|refused| reports::refused(&refused, &read_ledger(paths), Timestamp::now())),
        Command::History(query) => Ok(reports::history(&read_ledger(paths), query, &context.env, &context.cwd)),
        Command::Account(AccountCommand::List) => accounts(context),
        Command::Worktree(WorktreeCommand::List) => {
            context.load_config().and_then(|config| reports::worktrees(&context.cwd, &[], &config, &context.env))
        }
        Command::Usage => return Some(usage(context)),
        Command::Transcript(Subject { conversation: Some(conversation), .. }) => {
            return Some(transcript(context, conversation));
        }
        Command::KillServer => return Some(Ok(String::new())),
        Command::Tmux(script) if !super::tmux::starts_server(&script.args) => {
            Err(Failure::failed(format!("no server running on {}", paths.socket().display())))
        }
        Command::Events { .. }
        | Command::Search { .. }
        | Command::Export(_)
        | Command::Changes(_)
        | Command::Status
        | Command::Capture(_)
        | Command::Wait(_)
        | Command::Transcript(_) => Err(Failure::failed("no server is running; \"orca-tui start-server\" starts it")),
        _ => return None,
    };
    Some(listing.map(|listing| listing.render(context.json)))
}

fn mention_saved_sessions(context: &Surroundings) {
    match store::read::<SavedSessions>(&context.paths.state) {
        Ok(saved) if saved.mux.sessions.is_empty() => {}
        Ok(saved) => {
            let names: Vec<&str> = saved.mux.sessions.iter().map(|session| &*session.name).collect();
            super::say(&format!(
                "No server is running. These sessions are saved: {}. \"orca-tui\" or \"orca-tui start-server\" restores them.",
                names.join(", ")
            ));
        }
        Err(fault) => super::say(&format!("No server is running, and {fault}")),
    }
}

fn shell_init(context: &Surroundings, shell: Shell, for_paths: bool) -> Printout {
    let binary = process::own_binary().or_fail("cannot find this program's own file")?;
    context.learn_clis();
    if !for_paths {
        return Ok(shell::functions(shell, &binary, &context.env));
    }
    let mut definitions = Vec::new();
    std::io::stdin().take(MAX_DEFINITION_BYTES).read_to_end(&mut definitions).or_fail("cannot read stdin")?;
    Ok(shell::functions_for_paths(&binary, &String::from_utf8_lossy(&definitions), &context.env))
}

fn dry_run(context: &Surroundings, up: &UpArgs) -> Result<Listing, Failure> {
    let config = context.load_config()?;
    let specs = config::sessions_to_start(up, &context.cwd, &context.config, &registry::all())?;
    preview::without_server(&context.paths, config, specs, &context.cwd, context.env.clone())
}

fn accounts(context: &Surroundings) -> Result<Listing, Failure> {
    let config = context.load_config()?;
    let mut ledger = read_ledger(&context.paths);
    let plan = |key| Probe::new(key, false, &ledger.accounts, &config.agents, &context.env);
    let probes: Vec<Probe> = registry::account_keys(&ledger.accounts).into_iter().map(plan).collect();
    for finding in probe::run_all(&probes) {
        if let Some(login) = finding.login {
            Arc::make_mut(&mut ledger.accounts).note_login(&finding.key, login);
        }
    }
    // Readings that are lost show as never taken.
    let usage = store::read(&context.paths.state).unwrap_or_default();
    reports::accounts(&ledger, &usage, &config, &context.env, &BTreeMap::new())
}

fn usage(context: &Surroundings) -> Printout {
    let config = context.load_config()?;
    let ledger = read_ledger(&context.paths);
    if let Some(fault) = &ledger.accounts_fault {
        return Err(Failure::failed(fault));
    }
    // Readings that are lost show as never taken.
    let usage = store::read(&context.paths.state).unwrap_or_default();
    Ok(reports::usage(&ledger, &usage, &config, &context.env, context.json))
}

fn transcript(context: &Surroundings, conversation: &Conversation) -> Printout {
    context.learn_clis();
    let source = TranscriptSource {
        conversation: conversation.clone(),
        hint: None,
        accounts: read_ledger(&context.paths).accounts,
        env: Arc::new(context.env.clone()),
        gateway_keys: Default::default(),
        key_in_use: None,
    };
    source.print(context.json)
}
