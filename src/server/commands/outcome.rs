//! What a command comes to: its answer, or what it waits for and how it then goes on. All of that is data.

use std::os::fd::OwnedFd;
use std::path::PathBuf;

use super::accounts::{AccountAnswered, AccountStage};
use super::create::{Creation, Landing};
use super::land::LandStage;
use super::output::Match;
use super::script::{Script, StepEnd};
use super::up::{Plan, UpStage};
use crate::changes::Changes;
use crate::config::{Config, ConfigFile};
use crate::protocol::command::{Command, NewWindowArgs, Order, SetBufferArgs};
use crate::protocol::{Failure, PaneId, Program, SessionId};
use crate::supervisor::Draft;
use crate::ui::ReviewSubject;

pub type Handled = Result<Outcome, Failure>;

/// A change with nothing to print.
pub const DONE: Handled = Ok(Outcome::Changed(String::new()));
/// Nothing to print, and nothing to save.
pub const QUIET: Handled = Ok(Outcome::Print(String::new()));

/// What a command, or one stage of it, has come to if it has not failed.
pub enum Outcome {
    /// For stdout, at once.
    Print(String),
    /// As `Print`, for a shell. Its files need not be text.
    Patch(Vec<u8>),
    /// For stdout, once the change is on disk. A key's user sees the change instead.
    Changed(String),
    /// A sentence for the user, once the change is on disk.
    Said(String),
    /// As `Said` and `Changed`, but the command has failed if the change cannot be saved.
    Promised {
        sentence: String,
        stdout: String,
    },
    /// It has failed, which it says once the undoing of its work is on disk.
    Undone(Failure),
    /// It has printed this, and has then failed.
    Broken(String, Failure),
    /// A program of the user's has ended with this status, and has printed this.
    Exit(u8, String),
    /// Nothing was done. The caller may ask again as confirmed.
    Ask(String),
    /// The caller is to become this program.
    Become(Program),
    /// The caller is to run this agent, and stay.
    Launch(Program),
    /// The caller's terminal is to show this pane.
    Attach(PaneId),
    /// Something to say on the way.
    Telling(String, Box<Outcome>),

    /// It has put a request to the supervisor.
    Await(AfterAnswer),
    AwaitVetting(AfterVetting),
    Work(Work),
    /// It ends when this popup does.
    AwaitPopup(PaneId),
    /// The script goes on when this command of its own has ended.
    Step(Box<Script>, Order),
    /// It goes on once the supervisor has taken all that has been posted.
    Then(Next),
    /// Something else answers, or it needs no answer.
    Later,
}

/// A stage of a command that is run off the loop.
pub struct Work {
    pub job: Box<dyn FnOnce() -> Handled + Send>,
    /// If the server changes meanwhile, the next can simply run the whole command again.
    pub may_repeat: bool,
}

impl Outcome {
    pub fn promised(sentence: String) -> Self {
        Self::Promised { sentence, stdout: String::new() }
    }

    pub fn after_telling(self, text: String) -> Self {
        Self::Telling(text, Box::new(self))
    }
}

/// For work that must not be done twice. An upgrade waits for it.
pub fn work(job: impl FnOnce() -> Handled + Send + 'static) -> Handled {
    Ok(Outcome::Work(Work { job: Box::new(job), may_repeat: false }))
}

/// For work that does no harm if the whole command is run again.
pub fn repeatable_work(job: impl FnOnce() -> Handled + Send + 'static) -> Handled {
    Ok(Outcome::Work(Work { job: Box::new(job), may_repeat: true }))
}

pub fn then(next: Next) -> Handled {
    Ok(Outcome::Then(next))
}

/// A stage of a command that is run on the loop.
pub enum Next {
    /// A config has been read. The command is run with it, or with `None` it was reloaded.
    Configure(Box<(ConfigFile, Config)>, Option<Box<Option<Command>>>),
    ListPanes(Vec<PaneId>),
    Export(SessionId),
    Create(Creation, Box<Draft>, Option<PaneId>),
    /// Its conversation's worktree is there again.
    VetAgain(Creation),
    /// What a review is to show, or why there is nothing.
    FillReview(ReviewSubject, Box<Result<Changes, String>>),
    OpenWindow(Box<NewWindowArgs>),
    Land(Box<LandStage>),
    /// One of a script's commands begins.
    Order(Order),
    Script(Box<Script>, StepEnd),
    /// Its file has been read.
    SetBuffer(SetBufferArgs),
    /// For this query.
    ShowMatches(String, Vec<Match>),
    /// With the input of the command that has been started for it.
    Pipe(PaneId, OwnedFd),
    Up(UpStage),
    /// These worktrees could go with nothing lost. The sentence is about the others.
    OfferRemoval(Vec<PathBuf>, String),
    Account(Box<AccountStage>),
    /// Another host has run the command.
    HeardFromHost(Result<String, Failure>),
    Upgrade,
}

/// What is done with the supervisor's answer.
pub enum AfterAnswer {
    /// It is the command's own.
    Tell,
    Created {
        landing: Landing,
        is_reopened: bool,
    },
    SaveAlwaysRestart,
    ListAccounts,
    ListUsage,
    Account(Box<AccountAnswered>),
}

impl AfterAnswer {
    /// For a command that is back from an earlier server, and whose request the supervisor knows.
    pub fn on_return(command: Option<&Command>) -> Self {
        let landing = match command {
            Some(Command::New(new)) if !new.detached => Landing::Attach,
            Some(Command::New(_) | Command::NewWindow(_) | Command::Split(_)) => Landing::Stay,
            _ => return Self::Tell,
        };
        Self::Created { landing, is_reopened: false }
    }

    /// Whether the caller can be left to the next server, or let go. If not, there is work on disk to finish or undo.
    pub fn may_be_left(&self) -> bool {
        match self {
            // It closes with its caller.
            Self::Created { landing: Landing::Popup, .. } => false,
            Self::Tell | Self::Created { .. } | Self::ListAccounts | Self::ListUsage => true,
            Self::SaveAlwaysRestart | Self::Account(_) => false,
        }
    }
}

/// What panes were vetted for.
pub enum AfterVetting {
    Create(Creation),
    Up(Plan),
}
