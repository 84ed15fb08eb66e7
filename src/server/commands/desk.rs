//! The commands that have not been answered yet, and what each waits for.

use std::collections::{BTreeMap, VecDeque};
use std::path::PathBuf;
use std::time::Instant;

use super::accounts::SignIn;
use super::call::Call;
use super::outcome::{AfterAnswer, AfterVetting, Handled, Next, Outcome, Work};
use super::script::Script;
use crate::host::stall::Stall;
use crate::protocol::PaneId;
use crate::protocol::command::spelled;
use crate::server::connections::Connections;
use crate::server::events::{ConnectionId, Events, Jobs, SLOW_AFTER, Timers};
use crate::server::storage::SaveMark;
use crate::server::workspace::Workspace;
use crate::supervisor::{Input, Supervisor, Ticket};
use crate::terminal::printable;

/// The state of `commands`.
pub struct Desk {
    waiting: BTreeMap<Ticket, Waiting>,
    /// Calls that go on as soon as the supervisor has caught up.
    pub(super) ready: VecDeque<(Call, Next)>,
    pub(super) unsaved: Vec<(SaveMark, Call, Outcome)>,
    pub(super) sign_ins: Vec<SignIn>,
    /// Each with the call that waits for it.
    pub(super) popups: Vec<(PaneId, Call)>,
    /// By the ticket of the command that each waits for.
    pub(super) scripts: BTreeMap<Ticket, Box<Script>>,
    pub(super) shown_plans: VecDeque<(u32, u64)>,
    /// The tickets that the supervisor has heard of, and may hold something for.
    asked: BTreeMap<Ticket, ConnectionId>,
    /// What only the loop can do.
    pub directives: VecDeque<Directive>,
    jobs: Jobs<(Ticket, Handled)>,
    /// Work for no command, which gives things to announce.
    pub(super) asides: Jobs<Vec<String>>,
    /// Each is due when its call has become slow.
    timers: Timers<Ticket>,
}

/// A command that ends this server.
pub enum Directive {
    Stop(Call),
    /// With the binary that the user ran.
    Upgrade(Call, Option<PathBuf>),
}

struct Waiting {
    call: Call,
    on: WaitsOn,
}

pub(super) enum WaitsOn {
    Answer(AfterAnswer),
    Vetting(AfterVetting),
    Work { stall: Stall, may_repeat: bool },
}

impl WaitsOn {
    /// Whether its client is to ask the next server. A removal that a crash has cut off must be finished.
    pub fn is_asked_again(&self) -> bool {
        self.outlives_server() || matches!(self, Self::Answer(AfterAnswer::Account(after)) if after.is_of_removal())
    }

    /// Whether the next server can answer in this one's place.
    pub fn outlives_server(&self) -> bool {
        match self {
            Self::Answer(after) => after.may_be_left(),
            Self::Vetting(_) => true,
            Self::Work { may_repeat, .. } => *may_repeat,
        }
    }
}

impl Desk {
    pub fn new(events: &Events) -> Self {
        Self {
            waiting: BTreeMap::new(),
            ready: VecDeque::new(),
            unsaved: Vec::new(),
            sign_ins: Vec::new(),
            popups: Vec::new(),
            scripts: BTreeMap::new(),
            shown_plans: VecDeque::new(),
            asked: BTreeMap::new(),
            directives: VecDeque::new(),
            jobs: Jobs::new(events),
            asides: Jobs::new(events),
            timers: Timers::default(),
        }
    }

    pub(super) fn begin_work(&mut self, call: &Call, work: Work) -> WaitsOn {
        let ticket = call.ticket;
        let stall = self.jobs.begin(move || (ticket, (work.job)()));
        WaitsOn::Work { stall, may_repeat: work.may_repeat }
    }

    pub(super) fn park(&mut self, call: Call, on: WaitsOn) {
        if !matches!(on, WaitsOn::Work { .. }) {
            self.asked.insert(call.ticket, call.connection);
        }
        self.timers.set(call.ticket, SLOW_AFTER);
        self.waiting.insert(call.ticket, Waiting { call, on });
    }

    pub(super) fn call(&self, ticket: Ticket) -> Option<Call> {
        self.waiting.get(&ticket).map(|waiting| waiting.call.clone())
    }

    pub(super) fn take(&mut self, ticket: Ticket) -> Option<(Call, WaitsOn)> {
        self.timers.cancel(ticket);
        self.waiting.remove(&ticket).map(|waiting| (waiting.call, waiting.on))
    }

    pub(super) fn take_done(&mut self) -> Option<(Call, Handled)> {
        let (ticket, handled) = self.jobs.take_done()?;
        let (call, _) = self.take(ticket)?;
        Some((call, handled))
    }

    /// Tells the supervisor that it need hold nothing more for a call.
    pub(super) fn release(&mut self, ticket: Ticket, workspace: &mut Workspace) {
        if self.asked.remove(&ticket).is_some() {
            workspace.post(Input::Gone(ticket));
        }
    }

    /// Withdraws the requests of a connection that has closed, but for those with work to finish.
    pub(super) fn withdraw(&mut self, closed: ConnectionId, workspace: &mut Workspace) {
        let theirs = self.asked.iter().filter(|(_, connection)| **connection == closed);
        for ticket in theirs.map(|(&ticket, _)| ticket).collect::<Vec<_>>() {
            match self.waiting.get(&ticket).map(|waiting| &waiting.on) {
                Some(WaitsOn::Work { .. }) => {}
                Some(on) if !on.outlives_server() => {}
                Some(_) | None => {
                    self.take(ticket);
                    self.release(ticket, workspace);
                }
            }
        }
    }

    /// For when the next server would not know how far the calls have got, and so might type a prompt again.
    pub fn void_tickets(&self, connections: &mut Connections) {
        for Waiting { call, on } in self.waiting.values() {
            if on.is_asked_again() && !call.by_key() {
                connections.resume_with(call.connection, vec![spelled::void_ticket()]);
            }
        }
    }

    /// Whether a client's next keys must wait, since its last command may yet open a pane or a question for them.
    pub fn holds_keys_of(&self, client: ConnectionId, supervisor: &Supervisor) -> bool {
        let is_undecided = |(&ticket, waiting): (&Ticket, &Waiting)| {
            let is_open = match waiting.on {
                WaitsOn::Work { .. } => waiting.call.runs_script(),
                WaitsOn::Answer(_) | WaitsOn::Vetting(_) => !supervisor.knows(ticket),
            };
            waiting.call.connection == client && is_open && self.timers.is_set(ticket)
        };
        let has_more = |script: &Script| script.call.connection == client && script.began_at.elapsed() < SLOW_AFTER;
        self.waiting.iter().any(is_undecided) || self.running_scripts().any(has_more)
    }

    /// Those that do not wait for a popup, which takes as long as its user likes.
    fn running_scripts(&self) -> impl Iterator<Item = &Script> {
        let is_of_popup = |ticket: &Ticket| self.popups.iter().any(|(_, call)| call.ticket == *ticket);
        self.scripts.iter().filter(move |(ticket, _)| !is_of_popup(ticket)).map(|(_, script)| &**script)
    }

    /// Whether any command is in the middle of something that the next server could not take up.
    pub fn has_work_to_finish(&self) -> bool {
        !self.sign_ins.is_empty()
            || self.running_scripts().next().is_some()
            || self.waiting.values().any(|waiting| !waiting.on.outlives_server())
    }

    /// Whether any command has work that the next server would have to begin again.
    pub fn has_work_under_way(&self) -> bool {
        self.waiting.values().any(|waiting| matches!(waiting.on, WaitsOn::Work { .. }))
    }

    pub fn next_timer(&self) -> Option<Instant> {
        self.timers.next()
    }

    /// A call whose work has become slow, and what that waits for.
    pub(super) fn take_slow(&mut self, now: Instant) -> Option<(Call, String)> {
        loop {
            let ticket = self.timers.take_due(now)?;
            if let Some(Waiting { call, on: WaitsOn::Work { stall, .. } }) = self.waiting.get(&ticket)
                && !call.runs_script()
                && let Some(subject) = stall.subject()
            {
                return Some((call.clone(), printable(&subject)));
            }
        }
    }
}
