//! Claude Code's agent teams. Its leader starts each teammate in a pane, with `cd FOLDER && env NAME=VALUE… CLI ARGS…`.

use std::path::{Path, PathBuf};

use super::cli;
use crate::protocol::{Env, Provider};

const PROVIDER: Provider = Provider::CLAUDE;

pub struct Teammate {
    pub cwd: Option<PathBuf>,
    /// But for those that choose a home or a login, which its account does.
    pub env: Env,
    args: Vec<String>,
}

impl Teammate {
    /// `None` for any other command.
    pub fn started_by(command: &[String]) -> Option<Self> {
        let [line] = command else { return None };
        let words = shlex::split(line)?;
        let (cwd, mut rest) = match &words[..] {
            [cd, folder, and, rest @ ..] if cd == "cd" && and == "&&" => (Some(folder.into()), rest),
            rest => (None, rest),
        };
        rest.split_off_first().filter(|word| *word == "env")?;
        let mut env = Env::new();
        while let Some((name, value)) = rest.split_off_first()?.split_once('=') {
            env.insert(name.into(), value.into());
        }
        let facts = cli(PROVIDER).facts();
        env.retain(|name, _| name != facts.home_variable && !facts.overrides_login(name));
        rest.iter().any(|word| word == "--agent-id").then(|| Self { cwd, env, args: without_settings(rest) })
    }

    /// For a leader whose home is no account's.
    pub fn give_home(&mut self, home: &Path) {
        self.env.insert(cli(PROVIDER).facts().home_variable.into(), home.to_string_lossy().into());
    }

    /// What runs it as the agent of its pane, on this account.
    pub fn command(&self, binary: &Path, account: Option<&str>) -> Vec<String> {
        let mut words = vec![binary.to_string_lossy().into(), "run".into(), PROVIDER.name().into()];
        if let Some(name) = account {
            words.push(format!("--account={name}"));
        }
        words.push("--".into());
        words.extend(self.args.iter().cloned());
        words
    }
}

/// The leader passes its settings on, whose hooks would report as the leader.
fn without_settings(mut args: &[String]) -> Vec<String> {
    let mut kept = Vec::new();
    while let Some(word) = args.split_off_first() {
        if word == "--settings" {
            args.split_off_first();
        } else {
            kept.push(word.clone());
        }
    }
    kept
}
