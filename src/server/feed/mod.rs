//! `events`, and the config's hooks. Both get the supervisor's changes, and those of the panes' names and places.

mod change;
mod hooks;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use serde::Serialize;
use serde_json::{Value, json};

use super::connections::Connections;
use super::events::{ConnectionId, Events};
use super::workspace::Workspace;
use crate::protocol::message::FromServer;
use crate::protocol::{PaneId, Provider};
use crate::supervisor::PaneStatus;
use change::{Facts, Location, changes};
use hooks::HookQueue;

/// What a reader may leave unread, besides what its pipe and the socket hold.
const MAX_BACKLOG_BYTES: usize = 1 << 20;
/// How long a new server holds events for the readers of the one before it.
const HANDOVER_PATIENCE: Duration = Duration::from_secs(10);
const CUT_OFF: &str = "this reader fell 1 MiB behind, and was cut off; read faster, and use \"panes\" to catch up";

/// Those who listen, and what they were last told.
pub struct Feed {
    readers: Vec<ConnectionId>,
    /// `None` while nobody listens, when none of this costs anything.
    told: Option<BTreeMap<PaneId, Facts>>,
    /// Events for the last server's readers, and until when they may come back.
    held: Option<(String, Instant)>,
    pub hooks: HookQueue,
}

/// An event that is no change of a pane.
#[derive(Serialize)]
#[serde(untagged)]
pub enum OtherEvent {
    Ready {},
    Stopped {},
    Missed {
        reason: &'static str,
    },
    Selected {
        provider: Provider,
        account: Option<String>,
    },
    /// A start was refused, and no pane's state shows it.
    Refused {
        pane: Option<String>,
        provider: Option<Provider>,
        cwd: PathBuf,
        reason: String,
    },
}

impl OtherEvent {
    fn line(&self) -> Value {
        let name = match self {
            Self::Ready {} => "ready",
            Self::Stopped {} => "stopped",
            Self::Missed { .. } => "missed",
            Self::Selected { .. } => "selected",
            Self::Refused { .. } => "refused",
        };
        line(name, self)
    }
}

fn line(event: &'static str, fields: impl Serialize) -> Value {
    #[derive(Serialize)]
    struct EventLine<F> {
        event: &'static str,
        time: String,
        #[serde(flatten)]
        fields: F,
    }
    json!(EventLine { event, time: format!("{:.3}", Timestamp::now()), fields })
}

impl Feed {
    /// `had_readers` if the last server had some, who will come back.
    pub fn new(events: &Events, had_readers: bool) -> Self {
        let held = had_readers.then(|| (String::new(), Instant::now() + HANDOVER_PATIENCE));
        Self { readers: Vec::new(), told: None, held, hooks: HookQueue::new(events) }
    }

    pub fn has_readers(&self) -> bool {
        !self.readers.is_empty() || self.held.is_some()
    }

    /// What has not reached a reader's socket ends with this server.
    pub fn has_reader_behind(&self, connections: &Connections) -> bool {
        self.readers.iter().any(|&reader| connections.backlog(reader) > 0)
    }

    pub fn forget(&mut self, reader: ConnectionId) {
        self.readers.retain(|&other| other != reader);
    }

    pub fn next_timer(&self) -> Option<Instant> {
        self.held.as_ref().map(|(_, until)| *until)
    }

    pub fn fire_timers(&mut self, now: Instant) {
        self.held.take_if(|(_, until)| *until <= now);
    }
}

/// The feed, with what it reads and writes to.
pub struct Publisher<'a> {
    pub feed: &'a mut Feed,
    pub workspace: &'a mut Workspace,
    pub connections: &'a mut Connections,
}

impl Publisher<'_> {
    pub fn add_reader(&mut self, reader: ConnectionId, is_resuming: bool) {
        self.catch_up();
        let opening = match (is_resuming, &self.feed.held) {
            (false, _) => format!("{}\n", OtherEvent::Ready {}.line()),
            (true, Some((held, _))) => held.clone(),
            (true, None) => format!("{}\n", OtherEvent::Missed { reason: "the server changed" }.line()),
        };
        self.connections.print(reader, &opening);
        self.feed.readers.push(reader);
        self.catch_up();
        // The next server must know that there are readers.
        self.workspace.is_changed = true;
    }

    pub fn end(&mut self) {
        self.tell(&OtherEvent::Stopped {});
        for reader in std::mem::take(&mut self.feed.readers) {
            self.connections.send(reader, &FromServer::Done { status: 0, message: None });
        }
    }

    /// Tells of panes that have been renamed, focused or moved. For a first listener, it only notes how things stand.
    pub fn catch_up(&mut self) {
        if !self.feed.has_readers() && self.workspace.config().hooks.is_empty() {
            self.feed.told = None;
            return;
        }
        let mut all = BTreeMap::new();
        for (session, window, id) in self.workspace.mux.panes() {
            if let Some(status) = self.workspace.supervisor().status(id) {
                let whereabouts = Location::of(session, window, id, self.workspace.fleet().panes.get(&id));
                all.insert(id, Facts { whereabouts, status: Arc::clone(status) });
            }
        }
        if self.feed.told.is_none() {
            self.feed.told = Some(all);
            return;
        }
        for (id, facts) in all {
            self.update(id, Some(facts));
        }
    }

    /// The supervisor has changed a pane. `None` if it has closed it.
    pub fn on_changed(&mut self, id: PaneId, status: Option<Arc<PaneStatus>>) {
        let Some(told) = &self.feed.told else { return };
        let Some(status) = status else {
            self.update(id, None);
            return;
        };
        let pane = self.workspace.fleet().panes.get(&id);
        let whereabouts = match (pane, told.get(&id), self.workspace.mux.window_of(id)) {
            (None, Some(before), _) => before.whereabouts.clone(),
            (_, _, Some((session, window))) => Location::of(session, window, id, pane),
            (_, _, None) => return,
        };
        self.update(id, Some(Facts { whereabouts, status }));
    }

    fn update(&mut self, id: PaneId, now: Option<Facts>) {
        let Some(told) = &mut self.feed.told else { return };
        if told.get(&id) == now.as_ref() {
            return;
        }
        let events = changes(told.get(&id), now.as_ref());
        let lines: Vec<(Value, bool)> =
            events.iter().map(|event| (line(event.name, event), event.is_repeat())).collect();
        match now {
            Some(now) => told.insert(id, now),
            None => told.remove(&id),
        };
        for (line, is_repeat) in lines {
            if is_repeat {
                self.print(&line);
            } else {
                self.emit(line);
            }
        }
    }

    pub fn tell(&mut self, event: &OtherEvent) {
        self.emit(event.line());
    }

    fn emit(&mut self, event: Value) {
        self.print(&event);
        self.feed.hooks.offer(event, self.workspace);
    }

    fn print(&mut self, event: &Value) {
        let text = format!("{event}\n");
        if let Some((held, _)) = &mut self.feed.held {
            held.push_str(&text);
        }
        self.feed.held.take_if(|(held, _)| held.len() > MAX_BACKLOG_BYTES);
        for reader in self.feed.readers.clone() {
            if self.connections.backlog(reader) < MAX_BACKLOG_BYTES {
                self.connections.print(reader, &text);
                continue;
            }
            self.connections.print(reader, format!("{}\n", OtherEvent::Missed { reason: CUT_OFF }.line()));
            self.connections.send(reader, &FromServer::Done { status: 1, message: Some(CUT_OFF.into()) });
            self.feed.forget(reader);
        }
    }
}
