//! Everything that the supervisor can have done. Effects are queued, never called.

use std::path::PathBuf;
use std::sync::Arc;

use super::describing::Describe;
use super::draft::{Rejection, Vetted};
use super::errands::{Equipment, JobId};
use super::resident::TypedProcess;
use super::status::PaneStatus;
use super::ticket::{Reply, Ticket};
use crate::accounts::AccountKey;
use crate::agents::dialog::Stroke;
use crate::agents::inquiry::Query;
use crate::host::git::snapshots::Turn;
use crate::protocol::{Conversation, Env, PaneId, Program, Provider, RunId};

/// One thing for the server to do. A step's effects are carried out in order, before the next input.
pub enum Effect {
    /// Off the loop. It comes back as `Input::Looked`.
    Look(JobId, Vec<Query>),
    /// Off the loop. It comes back as `Input::Equipped`.
    Equip(JobId, Box<Equipment>),
    /// Off the loop. Each account comes with whether its usage is read too. It comes back as `Input::Probed`.
    Probe(JobId, Vec<(AccountKey, bool)>, Arc<Env>),
    /// Off the loop. It comes back as `Input::Surveyed`.
    Survey(Survey),
    /// Off the loop. It comes back as `Input::Described`.
    Describe(Describe),
    /// Off the loop. It comes back as `Input::Counted`.
    Snapshot(Snapshot),

    /// `is_agent` if it draws the whole screen anew.
    Spawn {
        pane: PaneId,
        run: RunId,
        program: Program,
        is_agent: bool,
    },
    /// With `keeps_screen`, what the process prints from now on is dropped.
    HangUp {
        pane: PaneId,
        run: RunId,
        keeps_screen: bool,
    },
    /// As `HangUp`, for the agent of a launcher, which then asks what is next.
    Recall {
        pane: PaneId,
        launcher: TypedProcess,
        keeps_screen: bool,
    },
    /// A launcher is about to run another process, which draws the whole screen anew.
    Clear(PaneId),
    /// A typed agent has gone without putting the terminal back, and the shell has it again.
    EndModes(PaneId),
    /// Its end is to come back as `Input::TypedEnded`.
    WatchTyped {
        pane: PaneId,
        run: RunId,
        process: TypedProcess,
    },
    /// One bracketed paste, and with `then_enter`, Enter.
    Type {
        pane: PaneId,
        text: String,
        then_enter: bool,
    },
    /// Works a dialog.
    Press(PaneId, Vec<Stroke>),
    /// Writes on the screen of a pane that has no process, where `capture` finds it.
    Write(PaneId, String),
    /// The pane is to leave its window.
    Closed(PaneId, Closing),
    /// Nothing will start in the pane again, so its scratch file and its snapshots can go.
    Forgotten(PaneId),

    Reply(Ticket, Reply),
    /// The reply to `Petition::Vet`.
    Vetted(Ticket, Result<Vec<Vetted>, Rejection>),
    /// Something to say to a caller that goes on waiting.
    Note(Ticket, String),

    /// What `wait`, `events`, hooks and notifications all go by. `None` is before a pane opened, or after it closed.
    Changed {
        pane: PaneId,
        before: Option<Arc<PaneStatus>>,
        now: Option<Arc<PaneStatus>>,
    },
    /// Another account is selected, with this name.
    Selected(Provider, Option<String>),
    /// A start was refused, and no pane's state shows it: none was made, or its old process goes on.
    TurnedAway {
        pane: Option<PaneId>,
        provider: Option<Provider>,
        cwd: PathBuf,
        reason: String,
    },
    SignInEnded {
        pane: PaneId,
        succeeded: bool,
    },
    /// For everyone who is attached, or else the next one who attaches.
    Announce {
        text: String,
        is_error: bool,
    },
    /// For the list of messages.
    Mention(String),
}

/// Why a pane has closed.
pub enum Closing {
    Commanded,
    /// The user ended its process. If a worktree was made for it, this folder is in that.
    ByUser {
        worktree: Option<PathBuf>,
    },
    /// A shutdown kills the panes before the server, so for a while it would still be restored.
    ByItself,
}

/// What may have changed on disk around an agent.
pub struct Survey {
    pub pane: PaneId,
    /// Its branch is wanted.
    pub cwd: PathBuf,
    pub transcript: Option<(Conversation, PathBuf)>,
    pub search: Option<ConversationSearch>,
    /// Its account and that one's home, where somebody else may have signed in.
    pub home: Option<(AccountKey, PathBuf)>,
    /// A turn has just been answered on this account, so the transcript's last figures are its own.
    pub limits_of: Option<AccountKey>,
}

/// An agent's checkout, of which a snapshot is to be taken.
pub struct Snapshot {
    pub pane: PaneId,
    pub folder: PathBuf,
    pub turn: Option<Turn>,
    /// It marks one end of a turn, and is not just for the counts.
    pub is_urgent: bool,
}

/// For a process whose open conversation no hook has told.
pub struct ConversationSearch {
    pub run: RunId,
    pub provider: Provider,
    pub home: PathBuf,
    pub pid: u32,
    pub id_start: Option<String>,
}

impl Effect {
    /// Whether the outside could act on it or rely on it. The supervisor's state must then be left for the next server
    /// first, so that a crash cannot make it happen twice.
    pub fn is_binding(&self) -> bool {
        matches!(
            self,
            Self::Spawn { .. }
                | Self::HangUp { .. }
                | Self::Recall { .. }
                | Self::Type { .. }
                | Self::Press(..)
                | Self::Reply(..)
        )
    }

    /// For the log, which must hold no text of the user's.
    pub fn summary(&self) -> String {
        match self {
            Self::Look(job, queries) => format!("look {job:?}: {} queries", queries.len()),
            Self::Equip(job, _) => format!("equip {job:?}"),
            Self::Probe(job, accounts, _) => format!("probe {job:?}: {} accounts", accounts.len()),
            Self::Survey(survey) => format!("survey {}", survey.pane),
            Self::Describe(describe) => format!("describe {}", describe.pane),
            Self::Snapshot(snapshot) => format!("snapshot {}", snapshot.pane),
            Self::Spawn { pane, .. } => format!("spawn {pane}"),
            Self::HangUp { pane, .. } => format!("hang up {pane}"),
            Self::Recall { pane, .. } => format!("recall {pane}"),
            Self::Clear(pane) => format!("clear {pane}"),
            Self::EndModes(pane) => format!("end the modes of {pane}"),
            Self::WatchTyped { pane, process, .. } => format!("watch pid {} in {pane}", process.pid),
            Self::Type { pane, text, .. } => format!("type {} bytes into {pane}", text.len()),
            Self::Press(pane, strokes) => format!("press {} keys in {pane}", strokes.len()),
            Self::Write(pane, _) => format!("write on {pane}"),
            Self::Closed(pane, _) => format!("closed {pane}"),
            Self::Forgotten(pane) => format!("forgotten {pane}"),
            Self::Reply(ticket, Ok(_)) | Self::Vetted(ticket, Ok(_)) => format!("reply {ticket:?}: ok"),
            Self::Reply(ticket, Err(failure)) | Self::Vetted(ticket, Err(Rejection { failure, .. })) => {
                format!("reply {ticket:?}: {:?}", failure.status)
            }
            Self::Note(ticket, _) => format!("note {ticket:?}"),
            Self::Changed { pane, now: Some(now), .. } => {
                format!("changed {pane}: {:?} {:?} {:?} {:?}", now.process, now.state, now.account_id, now.keep)
            }
            Self::Changed { pane, now: None, .. } => format!("changed {pane}: closed"),
            Self::Selected(provider, _) => format!("selected for {provider}"),
            Self::TurnedAway { pane, .. } => format!("turned away {pane:?}"),
            Self::SignInEnded { pane, succeeded } => format!("sign-in ended in {pane}: ok={succeeded}"),
            Self::Announce { .. } => "announce".into(),
            Self::Mention(_) => "mention".into(),
        }
    }
}
