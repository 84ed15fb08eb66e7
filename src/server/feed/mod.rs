//! `events`, and the config's hooks. Both get every change of a pane, found by comparing it with what was last told.

mod change;
mod hooks;

use std::collections::BTreeMap;
use std::time::Duration;

use jiff::Timestamp;
use serde_json::{Value, json};

use super::commands::{Call, Outcome, Reply};
use super::events::Timer;
use super::{ConnectionId, Server};
use crate::protocol::command::spelled;
use crate::protocol::message::FromServer;
use crate::protocol::{AccountId, PaneId, Provider, wire};
use change::{Facts, changes};

/// What a reader may leave unread, besides what its pipe and the socket hold.
const MAX_BACKLOG_BYTES: usize = 1 << 20;
/// How long a new server holds events for the readers of the one before it.
const HANDOVER_PATIENCE: Duration = Duration::from_secs(10);

#[derive(Default)]
pub struct Feed {
    readers: Vec<ConnectionId>,
    /// `None` while nobody listens, when none of this costs anything.
    told: Option<Told>,
    held: Option<String>,
    hooks: hooks::Queue,
}

#[derive(Default)]
struct Told {
    panes: BTreeMap<PaneId, Facts>,
    selected: [AccountId; 2],
}

impl Feed {
    pub fn has_readers(&self) -> bool {
        !self.readers.is_empty() || self.held.is_some()
    }

    pub fn forget(&mut self, reader: ConnectionId) {
        self.readers.retain(|&other| other != reader);
    }

    pub fn stop_holding(&mut self) {
        self.held = None;
    }
}

fn line(event: &str, fields: Value) -> Value {
    let mut line = json!({"event": event, "time": format!("{:.3}", Timestamp::now())});
    fields.as_object().into_iter().flatten().for_each(|(name, value)| line[name] = value.clone());
    line
}

impl Server {
    pub(super) fn follow_events(&mut self, call: &Call, is_resuming: bool) -> Reply {
        if call.by_key {
            return Err(crate::protocol::Failure::usage("run this command in a shell"));
        }
        self.publish_all();
        self.feed.readers.push(call.connection);
        self.publish_all();
        self.resume_with(call.connection, spelled::events_again());
        let opening = match (is_resuming, &self.feed.held) {
            (false, _) => format!("{}\n", line("ready", json!({}))),
            (true, Some(held)) => held.clone(),
            (true, None) => format!("{}\n", line("missed", json!({"reason": "the server changed"}))),
        };
        self.connections.send_bytes(call.connection, wire::STDOUT, opening.as_bytes());
        // The next server must know that there are readers.
        self.changed = true;
        Ok(Outcome::Later)
    }

    /// What has not reached a reader's socket ends with this server.
    pub(super) fn has_reader_behind(&self) -> bool {
        self.feed.readers.iter().any(|&reader| self.connections.backlog(reader) > 0)
    }

    /// For a new server, before it hears anything from the panes.
    pub(super) fn begin_feed(&mut self, had_readers: bool) {
        if had_readers {
            self.feed.held = Some(String::new());
            self.timers.set(Timer::Feed, HANDOVER_PATIENCE);
        }
        self.feed.told = None;
        self.publish_all();
    }

    pub(super) fn end_feed(&mut self) {
        self.emit(line("stopped", json!({})));
        for reader in std::mem::take(&mut self.feed.readers) {
            self.connections.send(reader, &FromServer::Done { status: 0, message: None });
        }
    }

    pub(super) fn publish_all(&mut self) {
        if !self.feed.has_readers() && self.config.hooks.is_empty() {
            return self.feed.told = None;
        }
        let panes = self.mux.panes().filter_map(|(session, window, id)| Some((id, self.facts(session, window, id)?)));
        let now = Told {
            panes: panes.collect(),
            selected: Provider::ALL.map(|provider| self.ledger.accounts.selected(provider)),
        };
        let mut news = Vec::new();
        if let Some(before) = &self.feed.told {
            let ids = before.panes.keys().chain(now.panes.keys().filter(|id| !before.panes.contains_key(id)));
            news.extend(ids.flat_map(|id| changes(before.panes.get(id), now.panes.get(id))));
            for (index, provider) in Provider::ALL
                .into_iter()
                .enumerate()
                .filter(|&(index, _)| before.selected[index] != now.selected[index])
            {
                news.push((
                    "selected",
                    json!({"provider": provider, "account": self.ledger.accounts.name(&now.selected[index])}),
                ));
            }
        }
        self.feed.told = Some(now);
        news.into_iter().for_each(|(event, fields)| self.emit(line(event, fields)));
    }

    /// At once, since the pane may change again before the server next settles.
    pub(super) fn publish(&mut self, id: PaneId) {
        let place = self.feed.told.as_ref().and_then(|_| self.mux.window_of(id));
        let (Some(now), Some(told)) =
            (place.and_then(|(session, window)| self.facts(session, window, id)), &mut self.feed.told)
        else {
            return;
        };
        let news = changes(told.panes.get(&id), Some(&now));
        told.panes.insert(id, now);
        news.into_iter().for_each(|(event, fields)| self.emit(line(event, fields)));
    }

    /// A start that was refused before it had a pane.
    pub(super) fn publish_refusal(&mut self, provider: Option<Provider>, cwd: &std::path::Path, reason: &str) {
        self.emit(line("refused", json!({"pane": null, "provider": provider, "cwd": cwd, "reason": reason})));
    }

    fn emit(&mut self, event: Value) {
        let text = format!("{event}\n");
        self.feed.held.iter_mut().for_each(|held| held.push_str(&text));
        self.feed.held.take_if(|held| held.len() > MAX_BACKLOG_BYTES);
        self.feed.readers.retain(|&reader| {
            let keeps_up = self.connections.backlog(reader) < MAX_BACKLOG_BYTES;
            if keeps_up {
                self.connections.send_bytes(reader, wire::STDOUT, text.as_bytes());
            } else {
                let reason =
                    "this reader fell 1 MiB behind, and was cut off; read faster, and use \"panes\" to catch up";
                self.connections.send_bytes(
                    reader,
                    wire::STDOUT,
                    format!("{}\n", line("missed", json!({"reason": reason}))).as_bytes(),
                );
                self.connections.send(reader, &FromServer::Done { status: 1, message: Some(reason.into()) });
            }
            keeps_up
        });
        self.queue_hook(event);
    }
}
