//! Telling the user things: messages on the screen, and bells, notifications and copies for their terminal.

use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use jiff::Timestamp;

use super::Client;
use crate::protocol::PaneId;
use crate::server::events::Timer;
use crate::server::{ConnectionId, Server};
use crate::terminal::{Signal, printable};
use crate::ui::Toast;

const MAX_MESSAGES: usize = 200;
const MAX_UNSEEN: usize = 4;
/// Bells and notifications past this much, for a client that is not reading, are dropped.
const MAX_EXTRAS: usize = 8 << 10;
/// A larger copy goes to the paste buffer only: terminals refuse it, and it would hold up the screen.
const MAX_CLIPBOARD_BYTES: usize = 3 << 19;
/// Terminals that show OSC 777 and not OSC 9.
const OSC_777_TERMS: [&str; 2] = ["rxvt", "foot"];

impl Client {
    pub(super) fn copy_to_clipboard(&mut self, bytes: &[u8]) {
        // Only the last copy matters, so one that has not gone out yet is replaced.
        if let Some(start) = self.extras.find("\x1b]52;") {
            let end = self.extras[start..].find('\x07').map_or(self.extras.len(), |length| start + length + 1);
            self.extras.drain(start..end);
        }
        if bytes.len() <= MAX_CLIPBOARD_BYTES {
            self.extras.extend(["\x1b]52;c;", &BASE64_STANDARD.encode(bytes), "\x07"]);
        }
    }

    fn notify(&mut self, text: &str) {
        let uses_777 = self.env.get("TERM").is_some_and(|term| OSC_777_TERMS.iter().any(|name| term.contains(name)));
        let text = printable(text);
        // `9;4;...` would be a progress report, and other numbers are commands to some terminals.
        let opening = if uses_777 {
            "777;notify;orca-tui;"
        } else if text.starts_with(|c: char| c.is_ascii_digit()) {
            "9; "
        } else {
            "9;"
        };
        if self.extras.len() < MAX_EXTRAS {
            self.extras.extend(["\x1b]", opening, &text, "\x1b\\"]);
        }
    }
}

impl Server {
    pub(in crate::server) fn toast(&mut self, id: ConnectionId, text: &str, is_error: bool) {
        if let Some(client) = self.clients.attached.get_mut(&id) {
            client.viewer.toast =
                Some(Toast { text: text.lines().map(printable).collect::<Vec<_>>().join("\n"), is_error });
            client.needs_full_frame = true;
            let reading_time = Duration::from_millis(2000 + 50 * text.len().min(400) as u64);
            self.timers.set(Timer::Toast(id), reading_time * (1 + u32::from(is_error)));
        }
    }

    pub(in crate::server) fn clear_toast(&mut self, id: ConnectionId) {
        self.clients
            .attached
            .get_mut(&id)
            .into_iter()
            .for_each(|client| client.needs_full_frame |= client.viewer.toast.take().is_some());
    }

    pub(in crate::server) fn log_message(&mut self, text: &str) {
        self.messages.push((Timestamp::now(), printable(text)));
        self.messages.drain(..self.messages.len().saturating_sub(MAX_MESSAGES));
    }

    /// Tells everyone who is attached, or else the next one who attaches.
    pub(in crate::server) fn announce(&mut self, text: &str, is_error: bool) {
        self.log_message(text);
        if !self.clients.any() && self.clients.unseen.len() < MAX_UNSEEN {
            self.clients.unseen.push(text.into());
        }
        self.clients
            .attached
            .keys()
            .copied()
            .collect::<Vec<_>>()
            .into_iter()
            .for_each(|id| self.toast(id, text, is_error));
    }

    pub(in crate::server) fn notify_if_unwatched(&mut self, id: PaneId, news: &str) {
        let shows_it = |client: &Client| client.drawn.slots.iter().any(|slot| slot.pane == id);
        let is_watched = self.clients.attached.values().any(|client| client.has_focus && shows_it(client));
        let (Some(pane), Some((session, window))) =
            (self.panes.get(&id).filter(|_| self.config.notifications && !is_watched), self.mux.window_of(id))
        else {
            return;
        };
        let text = format!("{} in {}:{} {news}", pane.label(), session.name, window.index);
        self.clients.attached.values_mut().for_each(|client| client.notify(&text));
    }

    pub(in crate::server) fn pass_to_clients(&mut self, id: PaneId, signal: Signal) {
        let (Some(pane), Some((session, window))) = (self.panes.get_mut(&id), self.mux.window_of(id)) else { return };
        // An agent's own alerts would only repeat the one that its change of state brings.
        if pane.agent.is_some() && self.config.notifications && !matches!(signal, Signal::Copy(_)) {
            return;
        }
        let is_shown = self.clients.attached.values().any(|client| client.viewer.window == window.id);
        if signal == Signal::Bell && !is_shown && !std::mem::replace(&mut pane.rang_bell, true) {
            self.changed = true;
        }
        for client in self.clients.attached.values_mut() {
            match &signal {
                Signal::Bell
                    if client.session == session.id && client.extras.len() < MAX_EXTRAS && client.extras != "\x07" =>
                {
                    client.extras.push('\x07')
                }
                Signal::Notification(text) => client.notify(text),
                Signal::Copy(bytes) if client.session == session.id && !client.viewer.read_only => {
                    client.copy_to_clipboard(bytes)
                }
                _ => {}
            }
        }
        if let Signal::Copy(bytes) = signal {
            self.clients.paste_buffer = String::from_utf8_lossy(&bytes).into();
        }
    }
}
