//! Completions. The shell asks this binary at each Tab, so sessions, panes and accounts are the present ones.

use clap::CommandFactory;
use clap_complete::env::{EnvCompleter, Fish, Zsh};
use clap_complete::{ArgValueCandidates, CompleteEnv, CompletionCandidate};

use crate::accounts::Accounts;
use crate::agents::registry;
use crate::config::ConfigFile;
use crate::host::process;
use crate::protocol::command::{Invocation, Shell};
use crate::store::{self, Paths};

/// Holds the shell's name, when a shell is asking.
pub const VARIABLE: &str = "ORCA_COMPLETE";
const NAME: &str = "orca-tui";
/// From `fpath`, the script is the body of a function that has just been called to complete.
const ZSH_AUTOLOAD: &str = "[[ $funcstack[1] != _orca-tui ]] || _clap_dynamic_completer_orca_tui \"$@\"\n";

/// What a shell loads in order to ask this binary for completions.
pub fn script(shell: Shell) -> std::io::Result<String> {
    let (completer, ending): (&dyn EnvCompleter, _) = match shell {
        Shell::Bash => return Ok(include_str!("complete.bash").into()),
        Shell::Zsh => (&Zsh, ZSH_AUTOLOAD),
        Shell::Fish => (&Fish, ""),
    };
    let mut script = Vec::new();
    completer.write_registration(VARIABLE, NAME, NAME, NAME, &mut script)?;
    Ok(format!("{}{ending}", String::from_utf8_lossy(&script)))
}

/// Prints the candidates, and exits.
pub fn answer() {
    let mut root = Invocation::command();
    root.build();
    CompleteEnv::with_factory(|| with_candidates(root.clone())).var(VARIABLE).complete();
}

fn with_candidates(command: clap::Command) -> clap::Command {
    let names_account = command.get_name() != "add" && command.get_arguments().any(|arg| arg.get_id() == "provider");
    let is_bash = std::env::var_os("_CLAP_COMPLETE_COMP_TYPE").is_some();
    let with_values = |arg: clap::Arg| {
        let values: fn() -> Option<Vec<(String, String)>> = match arg.get_id().as_str() {
            "target" | "with" | "to" => targets,
            "account" => accounts,
            "name" if names_account => accounts,
            "provider" | "agent" => providers,
            "remote" => hosts,
            _ => return arg,
        };
        arg.add(ArgValueCandidates::new(move || {
            let candidate = |(word, help): (String, String)| {
                CompletionCandidate::new(if is_bash { escaped(&word) } else { word }).help(Some(help.into()))
            };
            values().into_iter().flatten().map(candidate).collect()
        }))
    };
    command.mut_args(with_values).mut_subcommands(with_candidates)
}

/// bash puts a completion on the line as it is, where a name must not become syntax.
fn escaped(word: &str) -> String {
    let mut escaped = String::new();
    for c in word.chars() {
        if !c.is_alphanumeric() && !"%-_.:@/=".contains(c) {
            escaped.push('\\');
        }
        escaped.push(c);
    }
    escaped
}

fn targets() -> Option<Vec<(String, String)>> {
    let mut targets = Vec::new();
    for pane in super::remote::own_panes(&process::own_environment()).ok()? {
        let session = pane["session"].as_str()?;
        let id = pane["id"].as_str()?;
        let about = format!("{session}:{} {}", pane["window"], pane["agent"]["provider"].as_str().unwrap_or("pane"));
        targets.push((session.into(), "session".into()));
        targets.push((format!("{session}:{}", pane["window"]), "window".into()));
        targets.push((id.into(), about.clone()));
        if let Some(name) = pane["name"].as_str() {
            targets.push((name.into(), about));
        }
    }
    targets.sort();
    targets.dedup();
    Some(targets)
}

/// Only those of the provider that the line names, if it names one.
fn accounts() -> Option<Vec<(String, String)>> {
    let accounts: Accounts = store::read(&Paths::from_env().ok()?.data).ok()?;
    let named = registry::with_accounts(&accounts)
        .into_iter()
        .find(|provider| std::env::args().any(|word| word == provider.name()));
    let keys = registry::account_keys(&accounts)
        .into_iter()
        .filter(|key| named.is_none_or(|provider| provider == key.provider));
    Some(keys.filter_map(|key| Some((accounts.name(&key.id)?.into(), key.provider.to_string()))).collect())
}

fn providers() -> Option<Vec<(String, String)>> {
    registry::configure(
        &ConfigFile::new(&Paths::from_env().ok()?, None, registry::built_in()).load().unwrap_or_default().agents,
    );
    Some(registry::all().into_iter().map(|provider| (provider.into(), "agent CLI".into())).collect())
}

fn hosts() -> Option<Vec<(String, String)>> {
    let config = ConfigFile::new(&Paths::from_env().ok()?, None, registry::built_in()).load().ok()?;
    Some(config.hosts.iter().map(|host| (host.to_string(), "host".into())).collect())
}
