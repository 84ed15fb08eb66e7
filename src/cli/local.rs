//! Commands that need no server, and those that only read when there is none.

use std::sync::Arc;

use jiff::Timestamp;

use super::{Surroundings, manual};
use crate::agents::probe::{self, Probe};
use crate::agents::shell;
use crate::agents::transcript::TranscriptSource;
use crate::config::{self, ConfigFile};
use crate::host::process;
use crate::protocol::command::{AccountCommand, Command, ConfigCommand, Subject};
use crate::protocol::{Failure, OrFail};
use crate::server::preview::Preview;
use crate::server::reports::{self, Listing};
use crate::server::{SavedSessions, read_ledger};
use crate::store;

pub type Printout = Result<String, Failure>;

pub fn without_asking(context: &Surroundings, command: &Command) -> Option<Printout> {
    Some(match command {
        Command::Man { page: None } => Ok(manual::page()),
        Command::Man { page: Some(_) } => Ok(include_str!("../../man/orca-tui-config.5").into()),
        Command::Completions { shell } => super::complete::script(*shell).or_fail("cannot write the completions"),
        Command::Config(ConfigCommand::ImportTmux { file }) => {
            config::import_tmux(file.as_deref(), &context.cwd, &context.paths)
        }
        Command::ShellInit { shell } => process::own_binary()
            .map(|binary| shell::functions(*shell, &binary))
            .or_fail("cannot find this program's own file"),
        Command::Config(ConfigCommand::Default) => Ok(config::DEFAULT_CONFIG.into()),
        Command::Config(ConfigCommand::Path) => Ok(format!("{}\n", context.config.path.display())),
        Command::Config(ConfigCommand::Check { file: None }) => config::check(&context.config),
        Command::Config(ConfigCommand::Check { file: Some(file) }) => config::check(&ConfigFile::new(
            &context.paths,
            Some(context.cwd.join(config::expand_home(file, &context.paths.home))),
        )),
        _ => return None,
    })
}

/// `None` for a command that starts a server.
pub fn without_server(context: &Surroundings, command: &Command) -> Option<Printout> {
    let (paths, json) = (&context.paths, context.json);
    let usage = || store::read(&paths.state).unwrap_or_default();
    Some(match command {
        Command::Ls | Command::Panes(_) => Ok(Listing { rows: Vec::new(), columns: &[] }.render(json)),
        Command::Transcript(Subject { conversation: Some(conversation), .. }) => {
            let (conversation, accounts, env) =
                (conversation.clone(), read_ledger(paths).accounts, context.env.clone().into());
            TranscriptSource {
                conversation,
                hint: None,
                accounts,
                env,
                gateway_keys: Default::default(),
                key_in_use: None,
            }
            .print(json)
        }
        Command::Up(up) if up.dry_run => context.config.load().and_then(|config| {
            let mux = store::read::<SavedSessions>(&paths.state).unwrap_or_default().mux;
            let preview =
                Preview { ledger: &read_ledger(paths), usage: &usage(), config: &config, mux: &mux, env: &context.env };
            Ok(preview.of(&config::sessions_to_start(up, &context.cwd, &context.config)?)?.render(json))
        }),
        Command::Events { .. }
        | Command::Export(_)
        | Command::Status
        | Command::Capture(_)
        | Command::Wait(_)
        | Command::Transcript(_) => Err(Failure::failed("no server is running; \"orca-tui start-server\" starts it")),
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
