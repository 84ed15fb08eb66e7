//! Commands that need no server, and those that only read when there is none.

use std::sync::Arc;

use clap::CommandFactory;
use jiff::Timestamp;

use super::{Context, manual};
use crate::agents::probe::{self, Probe};
use crate::agents::shell;
use crate::agents::transcript::Source;
use crate::config::{self, ConfigFile};
use crate::host::process;
use crate::protocol::command::{AccountCommand, Command, ConfigCommand, Invocation, Shell, Subject};
use crate::protocol::{Failure, OrFail};
use crate::server::read_ledger;
use crate::server::reports::{self, Listing};
use crate::store;

pub type Answer = Result<String, Failure>;

pub fn without_asking(context: &Context, command: &Command) -> Option<Answer> {
    Some(match command {
        Command::Man => Ok(manual::page()),
        Command::Completions { shell } => Ok(completions(*shell)),
        Command::ShellInit { shell } => process::own_binary()
            .map(|binary| shell::functions(*shell, &binary))
            .or_fail("cannot find this program's own file"),
        Command::Config(ConfigCommand::Default) => Ok(config::DEFAULT_CONFIG.into()),
        Command::Config(ConfigCommand::Path) => Ok(format!("{}\n", context.config.path.display())),
        Command::Config(ConfigCommand::Check { file: None }) => config::check(&context.config),
        Command::Config(ConfigCommand::Check { file: Some(file) }) => {
            config::check(&ConfigFile::new(&context.paths, Some(context.cwd.join(file))))
        }
        _ => return None,
    })
}

fn completions(shell: Shell) -> String {
    let generator = match shell {
        Shell::Bash => clap_complete::Shell::Bash,
        Shell::Zsh => clap_complete::Shell::Zsh,
        Shell::Fish => clap_complete::Shell::Fish,
    };
    let mut script = Vec::new();
    clap_complete::generate(generator, &mut Invocation::command(), "orca-tui", &mut script);
    String::from_utf8_lossy(&script).into()
}

/// `None` for a command that starts a server.
pub fn without_server(context: &Context, command: &Command) -> Option<Answer> {
    let (paths, json) = (&context.paths, context.json);
    let usage = || store::read(&paths.state).unwrap_or_default();
    Some(match command {
        Command::Ls | Command::Panes(_) => Ok(Listing { rows: Vec::new(), columns: &[] }.render(json)),
        Command::Transcript(Subject { conversation: Some(conversation), .. }) => {
            let (conversation, accounts, env) =
                (conversation.clone(), read_ledger(paths).accounts, context.env.clone().into());
            Source { conversation, hint: None, accounts, env, gateway_keys: Default::default(), key_in_use: None }
                .print(json)
        }
        Command::Status | Command::Capture(_) | Command::Wait(_) | Command::Transcript(_) => {
            Err(Failure::failed("no server is running; \"orca-tui start-server\" starts it"))
        }
        Command::KillServer => Ok(String::new()),
        Command::Kept => reports::kept(&read_ledger(paths)).map(|listing| listing.render(json)),
        Command::Refused => {
            Ok(reports::refused(&store::read(&paths.state).unwrap_or_default(), &read_ledger(paths), Timestamp::now())
                .render(json))
        }
        Command::History(query) => {
            Ok(reports::history(&read_ledger(paths), query, &context.env, &context.cwd).render(json))
        }
        Command::Usage => {
            context.config.load().map(|config| reports::usage(&read_ledger(paths), &usage(), config.balance.line, json))
        }
        Command::Account(AccountCommand::List) => context.config.load().and_then(|config| {
            let mut ledger = read_ledger(paths);
            let plan = |key| Probe::new(key, false, &ledger.accounts, &config.agents, &context.env);
            let findings = probe::run_all(&ledger.accounts.keys().into_iter().map(plan).collect::<Vec<_>>());
            Arc::make_mut(&mut ledger.accounts)
                .logins
                .extend(findings.into_iter().filter_map(|finding| Some((finding.key, finding.login?))));
            reports::accounts(&ledger, &usage(), &context.env, |_| (0, 0)).map(|listing| listing.render(json))
        }),
        _ => return None,
    })
}
