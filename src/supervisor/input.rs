//! Everything that can happen to the supervisor.

use std::sync::Arc;

use super::deed::Deed;
use super::describing::Described;
use super::draft::Draft;
use super::errands::{Equipped, JobId};
use super::request::Petition;
use super::requests::RequestNews;
use super::ticket::Ticket;
use crate::accounts::{AccountKey, Transcript};
use crate::agents::inquiry::{Fact, Query};
use crate::agents::probe::Finding;
use crate::changes::Counts;
use crate::config::Config;
use crate::host::process::Identity;
use crate::keeper::link::Exit;
use crate::protocol::message::{Report, UsageWindow};
use crate::protocol::{Conversation, ConversationId, Failure, PaneId, RunId};
use crate::terminal::Cue;

/// One thing that has happened.
pub enum Input {
    Ask(Ticket, Petition),
    /// A caller of the last server is back. If its reply was ready, it is given again. If not, it will come.
    AskAgain(Ticket),
    /// Whoever asked has the reply, or no longer wants it. A prompt that has not been typed is withdrawn.
    Gone(Ticket),

    /// Adds panes that start with the next restore.
    Queue(Vec<(PaneId, Draft)>),
    BeginRestore,
    /// Enter or a key was pressed in a pane with no process.
    Wake(PaneId),
    Close(PaneId),
    User(PaneId, Deed),
    Configured(Arc<Config>),

    Looked(JobId, Vec<(Query, Fact)>),
    Equipped(JobId, Result<Equipped, Failure>),
    /// A look or an equipping is taking long, and waits for this.
    Slow(JobId, String),
    Probed(JobId, Vec<Finding>),
    Surveyed(Surveyed),
    Described(Described),
    /// What a snapshot found changed in an agent's checkout. `None` if there is none, or git could not say.
    Counted(PaneId, Option<Counts>),
    /// Somebody is about to look at every agent's counts.
    Recount,
    /// What start-up found of the kept conversations' transcripts.
    Swept(Vec<(Conversation, Transcript)>),

    Spawned(Spawned),
    SpawnFailed(RunId, Failure),
    Exited(RunId, Exit),
    /// The process of an agent that was typed has ended.
    TypedEnded(RunId),
    /// The body of an OSC 7501 report.
    Status(PaneId, String),
    /// A bell or a progress report.
    Cued(PaneId, Cue),
    Heard(Box<Report>),
    /// About a request of the agent that reports with this token.
    Request(RunId, RequestNews),
    /// The pane's title names a conversation, whose id begins so.
    Titled(PaneId, String),
    /// An agent whose hooks are off has drawn something.
    Drew(PaneId),

    /// This is a new server, and the keeper has these processes.
    Recovered {
        runs: Vec<Spawned>,
        /// Those of them that an earlier server has asked it to end.
        hung_up: Vec<RunId>,
        after_crash: bool,
    },
    /// A deadline has come, or something that a glance shows may have changed.
    Due,
}

/// A process that the keeper has started.
#[derive(Clone)]
pub struct Spawned {
    pub run: RunId,
    pub pid: u32,
    pub identity: Option<Identity>,
}

/// What an `Effect::Survey` found.
pub struct Surveyed {
    pub pane: PaneId,
    pub branch: Option<String>,
    /// The conversation, if its transcript exists.
    pub stored: Option<ConversationId>,
    /// The process that was asked about, and the conversation that it was found to have open.
    pub open: Option<(RunId, Option<ConversationId>)>,
    /// The stamp of the account's login file.
    pub login: Option<(AccountKey, u64)>,
    pub limits: Option<(AccountKey, Vec<UsageWindow>)>,
}

impl Input {
    /// For the log, which must hold no text of the user's, and no run: that is a hook's token.
    pub fn summary(&self) -> String {
        match self {
            Self::Ask(ticket, petition) => format!("ask {ticket:?}: {}", petition.summary()),
            Self::AskAgain(ticket) => format!("ask {ticket:?} again"),
            Self::Gone(ticket) => format!("gone {ticket:?}"),
            Self::Queue(panes) => format!("queue {} panes", panes.len()),
            Self::BeginRestore => "begin restore".into(),
            Self::Wake(pane) => format!("wake {pane}"),
            Self::Close(pane) => format!("close {pane}"),
            Self::User(pane, deed) => format!("{} {pane}", deed.name()),
            Self::Configured(_) => "configured".into(),
            Self::Looked(job, _) => format!("looked {job:?}"),
            Self::Equipped(job, result) => format!("equipped {job:?}: ok={}", result.is_ok()),
            Self::Slow(job, _) => format!("slow {job:?}"),
            Self::Probed(job, _) => format!("probed {job:?}"),
            Self::Surveyed(found) => format!("surveyed {}", found.pane),
            Self::Described(found) => format!("described {}", found.pane),
            Self::Counted(pane, _) => format!("counted {pane}"),
            Self::Recount => "recount".into(),
            Self::Swept(_) => "swept".into(),
            Self::Spawned(spawned) => format!("spawned pid {}", spawned.pid),
            Self::SpawnFailed(..) => "spawn failed".into(),
            Self::Exited(_, exit) => format!("exited {exit:?}"),
            Self::TypedEnded(_) => "typed agent ended".into(),
            Self::Status(pane, _) => format!("status {pane}"),
            Self::Cued(pane, cue) => format!("cued {pane}: {cue:?}"),
            Self::Heard(report) => format!("heard {:?}", report.event),
            Self::Request(_, RequestNews::Made(asking)) => format!("request {:?}", asking.id),
            Self::Request(_, RequestNews::Delivered(id)) => format!("delivered {id:?}"),
            Self::Request(_, RequestNews::Abandoned(id)) => format!("abandoned {id:?}"),
            Self::Titled(pane, _) => format!("titled {pane}"),
            Self::Drew(pane) => format!("drew {pane}"),
            Self::Recovered { runs, after_crash, .. } => {
                format!("recovered {} runs, after_crash={after_crash}", runs.len())
            }
            Self::Due => "due".into(),
        }
    }
}
