//! A pane: its screen, its process, and its agent if it has one.

mod ending;
mod environment;
mod pty;
mod restore;
mod start;

use std::collections::VecDeque;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
use std::time::Instant;

use serde::{Deserialize, Serialize};

use super::agents::{Plans, Typed};
use super::events::Watched;
use super::storage::Journal;
use crate::agents::{Agent, FirstStart};
use crate::protocol::{AccountId, Env, Name, Provider, RunId, Size};
use crate::terminal::{Palette, Terminal, printable};
use crate::ui::ProcessState;
pub use ending::Lingering;
pub use environment::Environments;
pub use pty::Echo;
pub use restore::Restore;
pub use start::{Admitted, check_folder, check_program};

/// What a pane is restored from.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SavedPane {
    pub name: Option<Name>,
    pub cwd: PathBuf,
    #[serde(flatten)]
    pub kind: Kind,
    /// The shell that was asked for by name, in place of the user's own.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub shell: Vec<String>,
    /// Only what a dotfile gave it.
    #[serde(default, skip_serializing_if = "Env::is_empty")]
    pub env: Env,
    #[serde(default)]
    pub sleeping: bool,
    /// The branch that `--worktree` named.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub worktree: Option<String>,
}

impl SavedPane {
    pub fn new(name: Option<Name>, cwd: PathBuf, kind: Kind) -> Self {
        Self { name, cwd, kind, shell: Vec::new(), env: Env::new(), sleeping: false, worktree: None }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "runs", rename_all = "snake_case")]
pub enum Kind {
    Shell,
    Command {
        words: Vec<String>,
    },
    /// `in_shell` if it was typed in one, to which the pane returns when it ends.
    Agent {
        provider: Provider,
        in_shell: bool,
    },
    /// A provider's sign-in, which is never restored.
    SignIn,
}

impl Kind {
    pub fn provider(&self) -> Option<Provider> {
        match self {
            Self::Agent { provider, .. } => Some(*provider),
            _ => None,
        }
    }

    pub fn describe(&self) -> String {
        match self {
            Self::Shell => "The shell".into(),
            Self::Command { words } => printable(&format!("\"{}\"", words.join(" "))),
            Self::Agent { provider, .. } => provider.to_string(),
            Self::SignIn => "The sign-in".into(),
        }
    }
}

pub enum Process {
    Queued,
    /// A restored command, which might do harm if it simply ran again.
    AwaitsEnter,
    Starting(RunId),
    Running(Running),
    Sleeping,
    Refused(String),
    Exited(String),
}

pub struct Running {
    pub run: RunId,
    pub pid: u32,
    pub pty: Watched<OwnedFd>,
    /// Input that the program has not read yet.
    pub unsent: VecDeque<u8>,
    /// It has been told to end, and this is what follows.
    pub then: Option<AfterEnd>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum AfterEnd {
    Start { moving_to: Option<AccountId> },
    Sleep,
}

/// Called when a pane's process has started, has gone to sleep, or cannot.
type OnSettled = Box<dyn FnOnce(&mut super::Server, Result<(), crate::protocol::Failure>)>;

pub struct Pane {
    pub saved: SavedPane,
    pub terminal: Terminal,
    pub process: Process,
    pub agent: Option<Agent>,
    /// An agent that runs inside the pane's shell.
    pub typed: Option<Typed>,
    pub first: FirstStart,
    pub plans: Plans,
    pub journal: Journal,
    pub on_settled: Vec<OnSettled>,
    /// The name of the job that has the terminal.
    pub foreground: Option<String>,
    /// For an agent in a linked worktree.
    pub branch: Option<String>,
    /// Where a command has gone since it began. It is run again in the folder that it began in.
    pub wandered_to: Option<PathBuf>,
    /// Held in memory only, to be masked in what the agent says.
    pub gateway_key: Option<String>,
    pub last_input: Option<Instant>,
    pub last_output: Option<Instant>,
    /// How often in a row output has come soon after its screen was packed.
    pub packs_undone: u8,
    /// Its last output was a lot at once.
    pub is_flooding: bool,
    /// The user has just told its agent to quit.
    pub is_leaving: bool,
    pub has_focus: bool,
    pub rang_bell: bool,
    /// The gate refused its restore.
    pub held_back: bool,
}

impl Pane {
    pub fn new(saved: SavedPane, first: FirstStart, scrollback: u32, palette: &Palette) -> Self {
        let mut terminal = Terminal::new(Size { cols: 2, rows: 1 }, scrollback as usize);
        terminal.set_palette(palette);
        let agent = saved.kind.provider().map(|_| Agent::default());
        Self {
            saved,
            terminal,
            process: Process::Queued,
            agent,
            typed: None,
            first,
            plans: Plans::default(),
            journal: Journal::default(),
            on_settled: Vec::new(),
            foreground: None,
            branch: None,
            wandered_to: None,
            gateway_key: None,
            last_input: None,
            last_output: None,
            packs_undone: 0,
            is_flooding: false,
            is_leaving: false,
            has_focus: false,
            rang_bell: false,
            held_back: false,
        }
    }

    pub fn cwd(&self) -> &Path {
        self.wandered_to.as_ref().filter(|_| self.agent.is_none()).unwrap_or(&self.saved.cwd)
    }

    /// At each start and after each turn, in which the agent may have gone to another.
    pub fn look_at_branch(&mut self) {
        let worktree = self.agent.as_ref().and_then(|_| crate::host::git::Worktree::around(&self.saved.cwd));
        self.branch = worktree.map(|own| printable(own.branch.as_deref().unwrap_or("detached")));
    }

    /// The token with which its agent's hooks report.
    pub fn agent_run(&self) -> Option<RunId> {
        self.agent.as_ref().and(self.typed.as_ref().map(|typed| typed.run).or(self.run()))
    }

    pub fn running(&self) -> Option<&Running> {
        match &self.process {
            Process::Running(running) => Some(running),
            _ => None,
        }
    }

    pub fn running_mut(&mut self) -> Option<&mut Running> {
        match &mut self.process {
            Process::Running(running) => Some(running),
            _ => None,
        }
    }

    /// Keys can arrive in the same packet as the chord that opens a shell.
    pub fn takes_typeahead(&self) -> bool {
        matches!(self.process, Process::Starting(_)) && self.agent.is_none()
    }

    /// It has a process that has not been told to end.
    pub fn is_running(&self) -> bool {
        self.running().is_some_and(|running| running.then.is_none())
    }

    /// It has a process, or is about to.
    pub fn has_process(&self) -> bool {
        self.run().is_some()
    }

    pub fn run(&self) -> Option<RunId> {
        match &self.process {
            Process::Starting(run) | Process::Running(Running { run, .. }) => Some(*run),
            _ => None,
        }
    }

    pub fn pid(&self) -> Option<u32> {
        self.running().map(|running| running.pid)
    }

    /// The agent, if its process runs and is staying.
    pub fn live_agent(&self) -> Option<&Agent> {
        self.agent.as_ref().filter(|_| self.is_running())
    }

    pub fn refusal(&self) -> Option<&str> {
        match &self.process {
            Process::Refused(why) => Some(why),
            _ => None,
        }
    }

    pub fn state(&self) -> ProcessState {
        match self.process {
            Process::Queued | Process::AwaitsEnter | Process::Starting(_) => ProcessState::Queued,
            Process::Running(_) => ProcessState::Running,
            Process::Sleeping => ProcessState::Sleeping,
            Process::Refused(_) => ProcessState::Refused,
            Process::Exited(_) => ProcessState::Exited,
        }
    }

    pub fn label(&self) -> &str {
        let program = || match (&self.saved.kind, &self.foreground) {
            (Kind::Agent { provider, .. }, _) if self.agent.is_some() => provider.name(),
            (Kind::SignIn, _) => "sign-in",
            (_, Some(name)) => name,
            (Kind::Command { words }, _) => {
                let program = words.first().and_then(|word| word.split_whitespace().next());
                program.and_then(|program| Path::new(program).file_name()?.to_str()).unwrap_or("command")
            }
            _ => "shell",
        };
        self.saved.name.as_deref().unwrap_or_else(program)
    }
}
