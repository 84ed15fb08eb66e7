//! A pane, as the supervisor knows it: what it is for, where its process is, and its agent.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::attention::Attention;
use super::clock::Monotonic;
use super::comments::Comments;
use super::launcher::KnownLauncher;
use super::life::Life;
use super::resident::Resident;
use super::saved::{Restored, SavedPane};
use crate::host::git;
use crate::protocol::{Env, Name, Provider, RunId};
use crate::terminal::printable;

/// What a pane was made for. An agent that is typed in it does not change that.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Occupant {
    /// With the words that name one, in place of the user's own.
    Shell(Vec<String>),
    Command(Vec<String>),
    Agent,
    /// A provider's sign-in, which is never restored.
    SignIn,
}

/// All of a pane but its terminal and its place in a window.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Pane {
    pub name: Option<Name>,
    pub occupant: Occupant,
    /// The folder that it starts in.
    pub cwd: PathBuf,
    /// Only what a dotfile gave it.
    pub env: Env,
    /// The branch that `--worktree` named.
    pub worktree: Option<String>,
    pub life: Life,
    /// While there is one, it is what a start runs, whatever the occupant.
    pub agent: Option<Resident>,
    pub launcher: Option<KnownLauncher>,
    pub departed: Option<Departed>,
    /// Where a command has gone since it began. It is run again in the folder that it began in.
    pub wandered_to: Option<PathBuf>,
    /// `cwd` with its links followed, which is how the system reports it.
    pub real_cwd: Option<PathBuf>,
    /// Input from before this moment says nothing of what the user is doing now.
    pub input_counts_from: Monotonic,
    /// The gate refused its restore.
    pub held_back: bool,
    /// The user has been told of an agent in it that is not its own.
    #[serde(default)]
    pub told_of_stray: bool,
    #[serde(default)]
    pub comments: Comments,
}

/// A typed agent that has ended by itself, and that a reboot would still bring back.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Departed {
    provider: Provider,
    pub until: Monotonic,
    #[serde(default)]
    attention: Attention,
}

impl Departed {
    pub fn of(agent: &Resident, until: Monotonic) -> Self {
        Self { provider: agent.provider, until, attention: agent.attention.saved(&agent.turn) }
    }
}

impl Pane {
    /// A pane that has not started yet.
    pub fn new(saved: SavedPane) -> Self {
        let mut agent = saved.provider().map(Resident::new);
        if let Some(agent) = &mut agent {
            agent.attention = saved.attention;
        }
        let occupant = match saved.runs {
            Restored::Shell => Occupant::Shell(saved.shell),
            Restored::Command { words } => Occupant::Command(words),
            Restored::Agent { in_shell: false, .. } => Occupant::Agent,
            Restored::Agent { in_command, .. } if !in_command.is_empty() => Occupant::Command(in_command),
            Restored::Agent { .. } => Occupant::Shell(saved.shell),
            Restored::SignIn => Occupant::SignIn,
        };
        Self {
            name: saved.name,
            occupant,
            cwd: saved.cwd,
            env: saved.env,
            worktree: saved.worktree,
            life: Life::Queued,
            agent,
            launcher: None,
            departed: None,
            wandered_to: None,
            real_cwd: None,
            input_counts_from: Monotonic::default(),
            held_back: false,
            told_of_stray: false,
            comments: Comments::restored(saved.comments),
        }
    }

    /// A pane as it comes back after a reboot.
    pub fn restored(saved: SavedPane) -> Self {
        let is_command = matches!(saved.runs, Restored::Command { .. });
        let is_sleeping = saved.sleeping;
        let mut pane = Self::new(saved);
        if is_command {
            pane.life = Life::AwaitsEnter;
        } else if is_sleeping {
            pane.fall_asleep();
        }
        pane
    }

    /// What a reboot is to bring back.
    pub fn saved(&self) -> SavedPane {
        let provider = self.provider().or(self.departed.map(|departed| departed.provider));
        let runs = match (provider, &self.occupant) {
            (Some(provider), Occupant::Command(words)) => {
                Restored::Agent { provider, in_shell: true, in_command: words.clone() }
            }
            (Some(provider), occupant) => {
                Restored::Agent { provider, in_shell: *occupant != Occupant::Agent, in_command: Vec::new() }
            }
            (None, Occupant::Command(words)) => Restored::Command { words: words.clone() },
            (None, Occupant::SignIn) => Restored::SignIn,
            (None, Occupant::Shell(_) | Occupant::Agent) => Restored::Shell,
        };
        let shell = match &self.occupant {
            Occupant::Shell(words) => words.clone(),
            _ => Vec::new(),
        };
        SavedPane {
            name: self.name.clone(),
            cwd: self.cwd.clone(),
            runs,
            shell,
            env: self.env.clone(),
            sleeping: matches!(self.life, Life::Sleeping),
            worktree: self.worktree.clone(),
            comments: self.comments.saved(),
            attention: match (&self.agent, self.departed) {
                (Some(agent), _) => agent.attention.saved(&agent.turn),
                (None, Some(departed)) => departed.attention,
                (None, None) => Attention::default(),
            },
        }
    }

    pub fn provider(&self) -> Option<Provider> {
        self.agent.as_ref().map(|agent| agent.provider)
    }

    /// Whether it was opened for an agent in a worktree of ours, by `--worktree` or by resuming what began there.
    pub fn has_own_worktree(&self) -> bool {
        self.worktree.is_some() || (self.occupant == Occupant::Agent && git::is_among_worktrees(&self.cwd))
    }

    /// The folder that it is in now.
    pub fn folder(&self) -> &Path {
        self.wandered_to.as_ref().unwrap_or(&self.cwd)
    }

    /// Notes that what runs in the pane is in another folder now.
    pub fn go_to(&mut self, folder: PathBuf) {
        if self.starts_in(&folder) {
            self.wandered_to = None;
        } else if matches!(self.occupant, Occupant::Command(_)) {
            self.wandered_to = Some(folder);
        } else {
            self.cwd = folder;
            self.real_cwd = None;
        }
    }

    fn starts_in(&self, folder: &Path) -> bool {
        self.cwd == folder || self.real_cwd.as_deref() == Some(folder)
    }

    /// Whether [`Self::go_to`] this folder would change nothing.
    pub fn is_in(&self, folder: &Path) -> bool {
        self.wandered_to.as_ref().map_or_else(|| self.starts_in(folder), |wandered_to| wandered_to == folder)
    }

    /// The agent, if its process runs and is staying.
    pub fn live_agent(&self) -> Option<&Resident> {
        if self.life.is_running() { self.agent.as_ref() } else { None }
    }

    /// The run that the keeper has for it, or has been asked for.
    pub fn keepers_run(&self) -> Option<RunId> {
        match &self.launcher {
            Some(launcher) => Some(launcher.host.run),
            None => self.life.run(),
        }
    }

    /// Whether it has an agent that no shell could bring back from a suspend.
    pub fn has_agent_without_shell(&self) -> bool {
        let is_in_shell = |agent: &Resident| agent.stint.typed.is_some() && matches!(self.occupant, Occupant::Shell(_));
        self.agent.as_ref().is_some_and(|agent| !is_in_shell(agent))
    }

    /// Keys can arrive in the same packet as the chord that opens a shell.
    pub fn takes_typeahead(&self) -> bool {
        self.agent.is_none() && matches!(self.life, Life::Preparing(_) | Life::Spawning(..))
    }

    pub fn fall_asleep(&mut self) {
        self.life = Life::Sleeping;
        if let Some(agent) = &mut self.agent {
            agent.fall_asleep();
        }
    }

    /// What runs in it, as the subject of a sentence.
    pub fn describe(&self) -> String {
        match (self.provider(), &self.occupant) {
            (Some(provider), _) => provider.to_string(),
            (None, Occupant::Command(words)) => printable(&format!("\"{}\"", words.join(" "))),
            (None, Occupant::SignIn) => "The sign-in".into(),
            (None, Occupant::Shell(_) | Occupant::Agent) => "The shell".into(),
        }
    }

    /// What it is called on the screen. `foreground` is the name of the job that has its terminal.
    pub fn label<'a>(&'a self, foreground: Option<&'a str>) -> &'a str {
        if let Some(name) = &self.name {
            return name;
        }
        if let Some(agent) = &self.agent {
            return agent.provider.name();
        }
        match (&self.occupant, foreground) {
            (Occupant::SignIn, _) => "sign-in",
            (_, Some(name)) => name,
            (Occupant::Command(words), None) => program_name(words).unwrap_or("command"),
            (Occupant::Shell(_) | Occupant::Agent, None) => "shell",
        }
    }
}

fn program_name(words: &[String]) -> Option<&str> {
    let program = words.first()?.split_whitespace().next()?;
    Path::new(program).file_name()?.to_str()
}
