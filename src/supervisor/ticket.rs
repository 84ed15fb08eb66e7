//! The name of a request, and the one answer that it gets.

use serde::{Deserialize, Serialize};

use super::batches::Fate;
use crate::protocol::command::Until;
use crate::protocol::{Failure, PaneId, Program};

/// Names one request. It is random, and outlives the server: a client that asks again with it gets the first answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Ticket(pub u64);

/// What a request has come to, if it has not failed.
#[derive(Clone, Serialize, Deserialize)]
pub enum Answer {
    Done,
    /// The pane has its process. `note` is what it says of its start.
    Started {
        pane: PaneId,
        note: Option<String>,
    },
    Said(String),
    /// As `Said`, but it is true only once the change is on disk.
    Promised(String),
    /// As `Promised`, for a keep or a release. The caveat is told even to a script that wants no sentence.
    Kept {
        said: String,
        caveat: Option<String>,
    },
    /// Nothing was done. Ask again as confirmed, if the user agrees.
    Question(String),
    /// Nothing was done, since a move by key named no account.
    ChooseAccount(PaneId),
    Reached(Until),
    /// What the agent replied to a prompt.
    Replied(String),
    /// What a batch has come to for each of its agents. `deed` is what was done, as in "%1 goes on".
    Fates {
        deed: String,
        fates: Vec<(PaneId, Fate)>,
    },
    /// The client that typed an agent is to become this.
    Run(Program),
    /// As `Run`, but the client stays, as its launcher.
    Launch(Program),
}

pub type Reply = Result<Answer, Failure>;

/// Why a piece of work cannot be finished in this step.
pub enum Halt {
    /// It is tried again after the next input.
    Waits,
    Fails(Failure),
}

impl<F: Into<Failure>> From<F> for Halt {
    fn from(failure: F) -> Self {
        Self::Fails(failure.into())
    }
}
