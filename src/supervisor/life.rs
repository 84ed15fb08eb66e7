//! Where a pane's process is. What is under way lives in the variant, and goes when the variant does.

use serde::{Deserialize, Serialize};

use super::ticket::Ticket;
use crate::accounts::{ChatRecord, LaunchRecord, Opening};
use crate::protocol::{AccountId, Conversation, ProcessState, Program, RunId};

/// Where a pane's process is. `docs/architecture.md` draws how one state leads to another.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub enum Life {
    /// It waits for its turn in a restore.
    #[default]
    Queued,
    /// A restored command, which might do harm if it simply ran again.
    AwaitsEnter,
    /// Its start is being decided and equipped. Nothing of that is on record yet.
    Preparing(Attempt),
    /// Its start is on record, and the keeper has been asked for the process.
    Spawning(Attempt, RunId),
    Running(Process),
    /// Its process has been hung up on.
    Ending(Process, AfterEnd),
    Sleeping,
    /// With the reason.
    Refused(String),
    /// With how it ended.
    Exited(String),
}

/// A process that the keeper runs for a pane.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Process {
    pub run: RunId,
    pub pid: u32,
    /// The attempt that started it.
    pub attempt: Ticket,
    /// It has just changed account, and its CLI has not said yet whether it takes the conversation up.
    pub is_arriving: bool,
}

/// What follows once a process has ended.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub enum AfterEnd {
    Start(Attempt),
    Sleep,
}

/// One try at giving a pane a process.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Attempt {
    /// The ticket of the request that began it. Requests that join it wait for the same one.
    pub id: Ticket,
    pub cause: Cause,
    /// What the pane says of a start that nobody asked for.
    pub note: Option<String>,
    /// It follows a process of the pane's own, so no other pane may take the conversation meanwhile.
    pub holds_conversation: bool,
    /// A new server decides afresh.
    #[serde(skip)]
    pub claim: Claim,
}

impl Attempt {
    pub fn new(id: Ticket, cause: Cause) -> Self {
        Self { id, cause, note: None, holds_conversation: false, claim: Claim::default() }
    }

    /// The account that it is heading for, as far as that is known.
    pub fn destination(&self) -> Option<&AccountId> {
        self.claim.account().or(self.cause.moving_to())
    }
}

/// Why a pane starts. That decides its account, what is typed once it is ready, and what a failure goes back to.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub enum Cause {
    /// The pane was made for this start, and closes if it fails.
    New,
    /// A provider's sign-in, in a pane that was made for it.
    SignIn(Program),
    Restore,
    /// A restart or a wake, on whichever account the rules give.
    Restart,
    /// Another account has been selected, which comes before any placement.
    Switch,
    Move {
        to: AccountId,
        by: Mover,
        /// The limit cut its turn off, so it is sent "continue".
        then_continue: bool,
    },
    /// The limit refused a chat's prompt, which is sent once more on this account.
    Retry {
        on: AccountId,
        prompt: String,
    },
    /// It would not start on another account, and returns to the one that it was on.
    Back,
    /// Into a chat, or with `None` into a terminal.
    Convert(Option<ChatRecord>),
    /// Its conversation was asked for again, with this folder, these arguments and this account.
    Reopen(Box<LaunchRecord>),
}

/// Who decided on a move.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Mover {
    User,
    Balance,
}

impl Cause {
    pub fn moving_to(&self) -> Option<&AccountId> {
        match self {
            Self::Move { to, .. } | Self::Retry { on: to, .. } => Some(to),
            _ => None,
        }
    }

    /// Whether the agent has left an account for this start, to which it returns if the start fails.
    pub fn has_way_back(&self) -> bool {
        matches!(self, Self::Switch | Self::Move { .. } | Self::Retry { .. })
    }

    /// The pane's launch record, as this start would have it.
    pub fn amend(&self, held: &LaunchRecord) -> LaunchRecord {
        match self {
            Self::Convert(chat) => LaunchRecord { pinned: held.account.clone(), ..held.converted(chat.clone()) },
            Self::Reopen(asked) => LaunchRecord {
                cwd: asked.cwd.clone(),
                args: asked.args.clone(),
                chat: asked.chat.clone(),
                last_had: asked.last_had.clone(),
                asked_account: asked.asked_account.clone(),
                asked_to_keep: asked.asked_to_keep,
                ..held.clone()
            },
            _ => held.clone(),
        }
    }

    /// For the log.
    pub fn name(&self) -> &'static str {
        match self {
            Self::New => "new",
            Self::SignIn(_) => "sign-in",
            Self::Restore => "restore",
            Self::Restart => "restart",
            Self::Switch => "switch",
            Self::Move { by: Mover::User, .. } => "move",
            Self::Move { by: Mover::Balance, .. } => "automatic move",
            Self::Retry { .. } => "retry",
            Self::Back => "way back",
            Self::Convert(_) => "convert",
            Self::Reopen(_) => "reopen",
        }
    }
}

/// What a start has laid claim to so far. Other starts must reckon with it.
#[derive(Clone, Default, PartialEq)]
pub struct Claim {
    pub placement: Placement,
    /// Set once the start is decided, while it is being equipped.
    pub reservation: Option<Box<Reservation>>,
}

impl Claim {
    pub fn account(&self) -> Option<&AccountId> {
        match (&self.reservation, &self.placement) {
            (Some(reservation), _) => reservation.target.as_ref()?.account.as_ref(),
            (None, Placement::On(account)) => Some(account),
            (None, Placement::Open | Placement::Nowhere) => None,
        }
    }

    pub fn conversation(&self) -> Option<&Conversation> {
        self.reservation.as_ref()?.target.as_ref()?.conversation.as_ref()
    }
}

/// Where usage would put a start. It is judged once, so that starts at the same moment spread out.
#[derive(Clone, Default, PartialEq)]
pub enum Placement {
    #[default]
    Open,
    On(AccountId),
    /// No account has room, or the selection is not to be overruled.
    Nowhere,
}

/// A start that has been decided.
#[derive(Clone, PartialEq)]
pub struct Reservation {
    pub run: RunId,
    /// The id of a new conversation, for a CLI that takes one.
    pub fresh_id: Option<crate::protocol::ConversationId>,
    /// `None` for what is no agent.
    pub target: Option<AgentTarget>,
}

/// What an agent's start was equipped for. If a second decision gives anything else, it is equipped again.
#[derive(Clone, PartialEq, Eq)]
pub struct AgentTarget {
    pub account: Option<AccountId>,
    pub home: std::path::PathBuf,
    pub conversation: Option<Conversation>,
    pub opening: Opening,
}

impl Life {
    /// The start that is under way, or that follows the end that is.
    pub fn attempt(&self) -> Option<&Attempt> {
        match self {
            Self::Preparing(attempt) | Self::Spawning(attempt, _) | Self::Ending(_, AfterEnd::Start(attempt)) => {
                Some(attempt)
            }
            Self::Running(_) | Self::Ending(_, AfterEnd::Sleep) => None,
            Self::Queued | Self::AwaitsEnter | Self::Sleeping | Self::Refused(_) | Self::Exited(_) => None,
        }
    }

    /// A start that has not been put on record, and so can still be changed.
    pub fn open_attempt_mut(&mut self) -> Option<&mut Attempt> {
        match self {
            Self::Preparing(attempt) | Self::Ending(_, AfterEnd::Start(attempt)) => Some(attempt),
            Self::Spawning(..) | Self::Running(_) | Self::Ending(_, AfterEnd::Sleep) => None,
            Self::Queued | Self::AwaitsEnter | Self::Sleeping | Self::Refused(_) | Self::Exited(_) => None,
        }
    }

    pub fn process(&self) -> Option<&Process> {
        match self {
            Self::Running(process) | Self::Ending(process, _) => Some(process),
            Self::Preparing(_) | Self::Spawning(..) => None,
            Self::Queued | Self::AwaitsEnter | Self::Sleeping | Self::Refused(_) | Self::Exited(_) => None,
        }
    }

    /// The run that the keeper has, or has been asked for.
    pub fn run(&self) -> Option<RunId> {
        if let Self::Spawning(_, run) = self {
            return Some(*run);
        }
        self.process().map(|process| process.run)
    }

    /// It has a process that has not been told to end.
    pub fn is_running(&self) -> bool {
        matches!(self, Self::Running(_))
    }

    /// It has a process, or is about to. It then holds a place under `max_panes`, and its conversation.
    pub fn is_active(&self) -> bool {
        match self {
            Self::Preparing(_) | Self::Spawning(..) | Self::Running(_) | Self::Ending(..) => true,
            Self::Queued | Self::AwaitsEnter | Self::Sleeping | Self::Refused(_) | Self::Exited(_) => false,
        }
    }

    /// What users and scripts are told.
    pub fn state(&self) -> ProcessState {
        match self {
            Self::Queued | Self::AwaitsEnter | Self::Preparing(_) | Self::Spawning(..) => ProcessState::Queued,
            Self::Running(_) | Self::Ending(..) => ProcessState::Running,
            Self::Sleeping => ProcessState::Sleeping,
            Self::Refused(_) => ProcessState::Refused,
            Self::Exited(_) => ProcessState::Exited,
        }
    }

    pub fn refusal(&self) -> Option<&str> {
        let Self::Refused(why) = self else { return None };
        Some(why)
    }
}
