//! What a client types: bindings, overlays, copy mode, and everything else to the focused pane.

use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::config::Bindings;
use crate::input::{ClientInput, PASTE_END, PASTE_START, TerminalReply, encode_key};
use crate::protocol::command::{Command, On, Order, ShowArgs, View};
use crate::protocol::{Code, Key, PaneId};
use crate::server::commands::Caller;
use crate::server::events::Timer;
use crate::server::{ConnectionId, Server};

/// How long a lone ESC waits for the rest of a sequence.
const ESCAPE_WAIT: Duration = Duration::from_millis(25);
const KITTY_ESCAPE_WAIT: Duration = Duration::from_millis(500);
/// A paste whose end never comes must not lock the keyboard, but a poor link can stall one for a long time.
const PASTE_PATIENCE: Duration = Duration::from_secs(20);
const HINT_DELAY: Duration = Duration::from_millis(600);
const REPEAT_WINDOW: Duration = Duration::from_millis(500);
const MAX_PASTE_IN_OVERLAY: usize = 64 << 10;

/// A paste goes, whole, to where it began.
pub enum Paste {
    Pane { pane: PaneId, bracketed: bool },
    Text(Vec<u8>),
}

impl Server {
    pub(in crate::server) fn on_terminal_input(&mut self, id: ConnectionId, bytes: &[u8]) {
        let Some(client) = self.clients.attached.get_mut(&id) else { return };
        let inputs = client.decoder.feed(bytes);
        match (client.decoder.holds_lone_escape(), client.has_kitty_keys) {
            (true, kitty) => self.timers.set(Timer::Escape(id), if kitty { KITTY_ESCAPE_WAIT } else { ESCAPE_WAIT }),
            (false, _) if client.decoder.is_in_paste() => self.timers.set(Timer::Escape(id), PASTE_PATIENCE),
            (false, _) => self.timers.cancel(Timer::Escape(id)),
        }
        inputs.into_iter().for_each(|input| self.on_input(id, input));
    }

    pub(in crate::server) fn on_escape_timeout(&mut self, id: ConnectionId) {
        let inputs = self.clients.attached.get_mut(&id).map(|client| client.decoder.time_out()).unwrap_or_default();
        inputs.into_iter().for_each(|input| self.on_input(id, input));
    }

    fn on_input(&mut self, id: ConnectionId, input: ClientInput) {
        match input {
            ClientInput::Key(key) => self.on_key(id, key),
            ClientInput::Mouse(event) => self.on_mouse(id, event),
            ClientInput::PasteStart => self.begin_paste(id),
            ClientInput::Pasted(bytes) => self.on_pasted(id, &bytes),
            ClientInput::PasteEnd => self.end_paste(id),
            ClientInput::Focus(has_focus) => {
                self.clients.attached.get_mut(&id).into_iter().for_each(|client| client.has_focus = has_focus);
                self.focus_of(id).filter(|_| has_focus).into_iter().for_each(|pane| self.mark_seen(pane));
                self.changed = true;
            }
            ClientInput::Reply(reply) => self.on_reply(id, reply),
        }
    }

    fn on_reply(&mut self, id: ConnectionId, reply: TerminalReply) {
        let Some(client) = self.clients.attached.get_mut(&id) else { return };
        match reply {
            TerminalReply::CaughtUp => return client.pace.on_answer(),
            TerminalReply::SynchronizedOutput(works) => return client.painter.synchronized = works,
            TerminalReply::KittyKeyboard => return client.has_kitty_keys = true,
            TerminalReply::ThemeChanged => return client.ask_for_colors(),
            TerminalReply::Foreground(color) => client.palette.foreground = Some(color),
            TerminalReply::Background(color) => client.palette.background = Some(color),
            TerminalReply::Indexed(index, color) => {
                client.palette.indexed.get_mut(usize::from(index)).into_iter().for_each(|known| *known = Some(color))
            }
        }
        client.needs_full_frame |= matches!(reply, TerminalReply::Background(_));
        self.take_palette(id);
    }

    /// Panes are answered with the colours of the terminal that was used last.
    fn take_palette(&mut self, id: ConnectionId) {
        let Some(client) =
            self.clients.attached.get(&id).filter(|client| !client.viewer.read_only && client.palette != self.palette)
        else {
            return;
        };
        self.palette = client.palette.clone();
        for pane in self.panes.values_mut() {
            pane.terminal.set_palette(&self.palette);
            let replies = pane.terminal.take_replies();
            pane.running_mut().into_iter().for_each(|running| running.write(&replies));
        }
        self.changed = true;
    }

    pub(in crate::server) fn focus_of(&self, id: ConnectionId) -> Option<PaneId> {
        self.mux.window(self.clients.attached.get(&id)?.viewer.window).map(|(_, window)| window.focus)
    }

    /// The user has done something at this client.
    pub(super) fn note_use(&mut self, id: ConnectionId) {
        let Some(client) = self.clients.attached.get_mut(&id) else { return };
        client.used_at = Instant::now();
        client.pace.on_input(client.used_at);
        let viewer = &mut client.viewer;
        client.needs_full_frame |= std::mem::take(&mut viewer.shows_welcome) | viewer.toast.take().is_some();
        if !viewer.read_only {
            self.changed |= self.mux.latest.replace(client.session) != Some(client.session)
                || !std::mem::replace(&mut client.has_focus, true);
            self.take_palette(id);
        }
    }

    fn on_key(&mut self, id: ConnectionId, key: Key) {
        self.note_use(id);
        let (Some(pane), Some(client)) = (self.focus_of(id), self.clients.attached.get_mut(&id)) else { return };
        let (viewer, bindings) = (&mut client.viewer, &self.config.bindings);
        let (after_prefix, is_prefix) = (std::mem::take(&mut viewer.after_prefix), key == self.config.prefix);
        client.needs_full_frame |= after_prefix || is_prefix || std::mem::take(&mut viewer.shows_hints);
        viewer.shows_hints = false;
        if is_prefix && !after_prefix {
            viewer.after_prefix = true;
            return self.timers.set(Timer::Hints(id), HINT_DELAY);
        }
        let may_repeat = client.repeats_until.take().is_some_and(|until| Instant::now() < until);
        let bound = Bindings::look_up(&bindings.after_prefix, key)
            .filter(|binding| after_prefix || (may_repeat && binding.repeats()));
        client.repeats_until = bound.filter(|binding| binding.repeats()).map(|_| Instant::now() + REPEAT_WINDOW);
        let root = Bindings::look_up(&bindings.root, key).filter(|_| !after_prefix && viewer.overlay.is_none());
        if let Some(command) = bound.or(root).map(|binding| Order::clone(&binding.order)) {
            return self.run_binding(id, command);
        }
        if after_prefix && !is_prefix {
            return;
        }
        if let Some(overlay) = &mut viewer.overlay {
            let response = overlay.on_key(key.as_of_old());
            return self.on_overlay_response(id, response);
        }
        if let Some(copy_mode) = viewer.copy_modes.get_mut(&pane) {
            let outcome = copy_mode.on_key(key.as_of_old());
            return self.on_copy_outcome(id, pane, outcome);
        }
        if !viewer.read_only {
            self.key_to_pane(id, pane, key);
        }
    }

    fn key_to_pane(&mut self, id: ConnectionId, pane_id: PaneId, key: Key) {
        self.take_window_size(id, true);
        let (Some(pane), Some(client)) = (self.panes.get_mut(&pane_id), self.clients.attached.get(&id)) else { return };
        let in_turn = pane.agent.as_ref().is_some_and(|agent| agent.is_in_turn());
        if key == Key::plain(Code::Escape) && pane.plans.dismiss() {
            self.changed = true;
            self.note_chat_turn(pane_id, in_turn);
        } else if pane.is_running() || pane.takes_typeahead() {
            let bytes = encode_key(key, pane.terminal.modes());
            self.type_or_complain(id, pane_id, bytes.as_bytes());
            self.await_echo(pane_id);
        } else {
            self.key_without_process(pane_id, Some(key), &Arc::clone(&client.env));
        }
    }

    pub(super) fn type_or_complain(&mut self, id: ConnectionId, pane: PaneId, bytes: &[u8]) {
        if self.panes.get(&pane).is_some_and(|pane| pane.takes_typeahead()) {
            let bytes = bytes.to_vec();
            self.when_started(pane, move |server, started| {
                if started.is_ok() {
                    server.type_or_complain(id, pane, &bytes);
                }
            });
        } else if let Err(failure) = self.type_into(pane, bytes) {
            self.toast(id, &failure.message, true);
        }
    }

    /// A binding replaces whatever overlay is open, and one for that same overlay just closes it.
    fn run_binding(&mut self, id: ConnectionId, order: Order) {
        if !order.leaves_size() {
            self.take_window_size(id, true);
        }
        let open = self.clients.attached.get_mut(&id).and_then(|client| client.viewer.overlay.take());
        let is_that_one = |mut overlay: crate::ui::Overlay| match order.command() {
            Some(Command::Show(ShowArgs { on: On { target: None }, view })) => overlay.shows(*view),
            Some(Command::Transcript(subject)) => *subject == On::HERE.into() && overlay.reader().is_some(),
            _ => false,
        };
        if !open.is_some_and(is_that_one) {
            self.run_for_client(id, order, false);
        }
    }

    pub(super) fn run_for_client(&mut self, id: ConnectionId, order: Order, confirmed: bool) {
        let (pane, Some(client)) = (self.focus_of(id), self.clients.attached.get_mut(&id)) else { return };
        client.needs_full_frame = true;
        let cwd = pane.and_then(|pane| self.panes.get(&pane)).map_or(client.cwd.clone(), |pane| pane.cwd().into());
        let (env, terminal) = (Arc::clone(&client.env), Some(client.viewer.size));
        self.invoke(Caller {
            connection: id,
            by_key: true,
            args: Vec::new(),
            order: Some(order),
            json: false,
            confirmed,
            config: None,
            cwd,
            env,
            pane,
            pid: 0,
            binary: None,
            terminal,
            stdin: None,
        });
    }

    pub(in crate::server) fn hide_numbers(&mut self, id: ConnectionId) {
        if let Some(client) = self.clients.attached.get_mut(&id) {
            client.needs_full_frame |= client.viewer.overlay.take_if(|overlay| overlay.shows(View::Numbers)).is_some();
        }
    }

    pub(in crate::server) fn show_hints(&mut self, id: ConnectionId) {
        if let Some(client) = self.clients.attached.get_mut(&id).filter(|client| client.viewer.after_prefix) {
            (client.viewer.shows_hints, client.needs_full_frame) = (true, true);
        }
    }

    fn begin_paste(&mut self, id: ConnectionId) {
        self.note_use(id);
        let (Some(pane), Some(client)) = (self.focus_of(id), self.clients.attached.get_mut(&id)) else { return };
        let viewer = &mut client.viewer;
        client.needs_full_frame |= std::mem::take(&mut viewer.after_prefix) | std::mem::take(&mut viewer.shows_hints);
        let to_pane = viewer.overlay.is_none() && !viewer.copy_modes.contains_key(&pane) && !viewer.read_only;
        let Some(bracketed) =
            self.panes.get(&pane).filter(|_| to_pane).map(|pane| pane.terminal.modes().bracketed_paste)
        else {
            return client.paste = Some(Paste::Text(Vec::new()));
        };
        client.paste = Some(Paste::Pane { pane, bracketed });
        self.take_window_size(id, true);
        if bracketed {
            self.type_or_complain(id, pane, PASTE_START);
        }
    }

    fn on_pasted(&mut self, id: ConnectionId, bytes: &[u8]) {
        match self.clients.attached.get_mut(&id).and_then(|client| client.paste.as_mut()) {
            Some(&mut Paste::Pane { pane, .. }) if self.panes.get(&pane).is_some_and(|pane| pane.takes_typeahead()) => {
                self.type_or_complain(id, pane, bytes)
            }
            Some(&mut Paste::Pane { pane, .. }) => {
                if let Err(failure) = self.type_into(pane, bytes) {
                    // The rest is dropped too: a paste that is cut short does less harm than one with a hole.
                    self.end_paste(id);
                    self.toast(id, &failure.message, true);
                }
            }
            Some(Paste::Text(text)) if text.len() < MAX_PASTE_IN_OVERLAY => text.extend(bytes),
            _ => {}
        }
    }

    pub(super) fn end_paste(&mut self, id: ConnectionId) {
        let (focus, Some(client)) = (self.focus_of(id), self.clients.attached.get_mut(&id)) else { return };
        match client.paste.take() {
            Some(Paste::Pane { pane, bracketed: true }) => {
                self.panes
                    .get_mut(&pane)
                    .and_then(|pane| pane.running_mut())
                    .into_iter()
                    .for_each(|running| running.write(PASTE_END));
            }
            Some(Paste::Text(bytes)) => {
                let (text, viewer) = (String::from_utf8_lossy(&bytes), &mut client.viewer);
                match (&mut viewer.overlay, focus.and_then(|pane| viewer.copy_modes.get_mut(&pane))) {
                    (Some(overlay), _) => overlay.on_paste(&text),
                    (None, copy_mode) => copy_mode.into_iter().for_each(|copy_mode| copy_mode.on_paste(&text)),
                }
                client.needs_full_frame = true;
            }
            _ => {}
        }
    }
}
