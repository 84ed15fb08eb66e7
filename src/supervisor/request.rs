//! What a command can ask of the supervisor.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use super::comments::CommentChange;
use super::draft::{Draft, Wish};
use super::resident::TypedProcess;
use crate::accounts::{Account, AccountKey};
use crate::protocol::command::{AnswerArgs, OpenAs, Until};
use crate::protocol::{AccountId, Conversation, Env, Name, PaneId, Program, Provider};

/// What a command asks for. Each comes with a ticket, and gets one reply.
#[derive(Clone)]
pub enum Petition {
    /// Whether and where these panes would start. It changes nothing, and its reply is `Effect::Vetted`.
    Vet(Vetting),
    /// Starts a pane that has just been put in a window. It closes again if that fails.
    Open(PaneId, Box<Draft>),
    OpenSignIn(PaneId, Program),
    /// Starts a conversation again in the pane that still holds it.
    Reopen(PaneId, Box<Draft>),
    /// An agent that was typed in a shell.
    RunTyped(Box<TypedLaunch>),
    /// The agent of the launcher with this process id has ended. It is answered when there is to be another, or none.
    RunAgain {
        pane: PaneId,
        pid: u32,
        status: u8,
    },
    /// Answers once each of these queued panes has a process or a reason why not. With `needs_all`, such a reason fails it.
    AwaitStarts {
        panes: Vec<PaneId>,
        needs_all: bool,
    },

    Wake(PaneId),
    Restart(PaneId, Manner),
    /// Restarts every agent that shows the "Account switched" prompt, as this one must.
    RestartAllAsked(PaneId),
    Sleep(PaneId, Manner),
    /// With no account's name, it takes the one that the pane offers.
    Move(PaneId, Option<String>, Manner),
    /// Moves the agents that can from one account to another, each by its name.
    MoveAll {
        from: String,
        to: String,
        manner: Manner,
    },
    /// Tells an agent that was cut off to go on, or with `None` all of them.
    Continue(Option<PaneId>),
    Answer(PaneId, Box<AnswerArgs>),
    /// With no mode, to the other one.
    Convert(PaneId, Option<OpenAs>, Manner),

    Keep {
        subject: KeepSubject,
        account: Option<String>,
        cwd: PathBuf,
        env: Arc<Env>,
    },
    Release(KeepSubject),

    Prompt {
        pane: PaneId,
        text: String,
        images: Vec<PathBuf>,
        for_reply: bool,
        timeout: Option<Duration>,
    },
    Comment(PaneId, CommentChange),
    /// Goes on with a prompt that a server of version 0.1 typed, and that became this turn.
    FollowTurn {
        pane: PaneId,
        number: u64,
        for_reply: bool,
        timeout: Option<Duration>,
    },
    Wait {
        pane: PaneId,
        until: Vec<Until>,
        timeout: Option<Duration>,
    },

    /// Asks the CLIs who is signed in to these accounts, and with `with_usage`, for the readings that are due.
    Probe {
        accounts: Vec<AccountKey>,
        with_usage: bool,
        env: Arc<Env>,
    },
    Account(AccountChange),
}

/// How a request was made, which decides whether the user is asked before work is lost.
#[derive(Clone, Copy, Debug, Default)]
pub struct Manner {
    pub by_key: bool,
    pub has_terminal: bool,
    pub confirmed: bool,
}

/// Panes that do not exist yet.
#[derive(Clone)]
pub struct Vetting {
    pub wishes: Vec<Wish>,
    /// The environment of their session.
    pub env: Arc<Env>,
    pub purpose: Purpose,
}

/// What panes are vetted for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// One pane, which starts at once. By key, a conversation that is open is gone to, and not refused.
    Open { by_key: bool },
    /// A dotfile's panes, which are queued. The gate holds back those that it must, and refuses none.
    Queue,
    /// As `Queue`, but no event tells of a refusal.
    DryRun,
    /// The config's panes, which are queued whatever is wrong with them, so that a mistake locks nobody out.
    QueueAnyway,
}

/// An agent's command line, as a shell ran it.
#[derive(Clone)]
pub struct TypedLaunch {
    pub provider: Provider,
    pub args: Vec<String>,
    pub account: Option<String>,
    pub cwd: PathBuf,
    pub env: Arc<Env>,
    /// The pane that it was typed in, however deep.
    pub pane: Option<PaneId>,
    /// Its process, if that is on a terminal.
    pub process: Option<TypedProcess>,
    /// Unless this is the pane's own process, it is inside another terminal, and cannot be the pane's agent.
    pub session_leader: Option<u32>,
    /// Its client can stay, as its launcher.
    pub can_launch: bool,
    /// The CLI's own file, if the shell named one.
    pub program: Option<String>,
}

/// What is kept or released.
#[derive(Clone)]
pub enum KeepSubject {
    Pane(PaneId),
    Conversation(Conversation),
}

/// A change to the saved accounts. What it needs done on disk is the command's work.
#[derive(Clone)]
pub enum AccountChange {
    Add(Box<Account>),
    Rename(AccountId, Name),
    Select {
        account: AccountKey,
        restart: bool,
    },
    /// Somebody has signed in, so the readings were another login's.
    ForgetUsage(AccountKey),
    AcceptLogin(AccountKey),
    /// Until `Remove` or `CancelRemoval`, starts on it are refused.
    BeginRemoval(AccountId),
    CancelRemoval(AccountId),
    /// Answers once its agents have ended.
    Remove(AccountKey),
}

impl Petition {
    /// The pane that it would give a new process.
    pub fn starts(&self) -> Option<PaneId> {
        match self {
            Self::Reopen(pane, _)
            | Self::Wake(pane)
            | Self::Restart(pane, _)
            | Self::Move(pane, ..)
            | Self::Convert(pane, ..) => Some(*pane),
            _ => None,
        }
    }

    /// For the log, which must hold no text of the user's.
    pub fn summary(&self) -> String {
        let (name, pane) = match self {
            Self::Vet(_) => ("vet", None),
            Self::Open(pane, _) => ("open", Some(*pane)),
            Self::OpenSignIn(pane, _) => ("open sign-in", Some(*pane)),
            Self::Reopen(pane, _) => ("reopen", Some(*pane)),
            Self::RunTyped(launch) => ("run typed", launch.pane),
            Self::RunAgain { pane, .. } => ("run again", Some(*pane)),
            Self::AwaitStarts { .. } => ("await starts", None),
            Self::Wake(pane) => ("wake", Some(*pane)),
            Self::Restart(pane, _) => ("restart", Some(*pane)),
            Self::RestartAllAsked(pane) => ("restart all asked", Some(*pane)),
            Self::Sleep(pane, _) => ("sleep", Some(*pane)),
            Self::Move(pane, ..) => ("move", Some(*pane)),
            Self::MoveAll { .. } => ("move all", None),
            Self::Continue(pane) => ("continue", *pane),
            Self::Answer(pane, _) => ("answer", Some(*pane)),
            Self::Convert(pane, ..) => ("convert", Some(*pane)),
            Self::Keep { subject: KeepSubject::Pane(pane), .. } => ("keep", Some(*pane)),
            Self::Keep { .. } => ("keep", None),
            Self::Release(KeepSubject::Pane(pane)) => ("release", Some(*pane)),
            Self::Release(_) => ("release", None),
            Self::Prompt { pane, .. } => ("prompt", Some(*pane)),
            Self::Comment(pane, _) => ("comment", Some(*pane)),
            Self::FollowTurn { pane, .. } => ("follow turn", Some(*pane)),
            Self::Wait { pane, .. } => ("wait", Some(*pane)),
            Self::Probe { .. } => ("probe", None),
            Self::Account(_) => ("change accounts", None),
        };
        match pane {
            Some(pane) => format!("{name} {pane}"),
            None => name.into(),
        }
    }
}
