//! What a client types: bindings, overlays, copy mode, and everything else to the focused pane.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::images::ImagePasting;
use super::key_tables::{KeyUse, Recipient};
use super::mouse::MouseHandler;
use super::{ClientTimer, Seat};
use crate::config::KeyTable;
use crate::input::{
    ALT_KEY_WAIT, ClientInput, ESCAPE_WAIT, PASTE_END, PASTE_PATIENCE, PASTE_START, Spelling, TerminalReply,
    encode_spelled,
};
use crate::protocol::command::{ChangesArgs, Command, On, Order, ShowArgs};
use crate::protocol::{Code, Key, PaneId};
use crate::server::workspace::MAX_HELD_PASTE;
use crate::supervisor::{Deed, Input};
use crate::ui::Overlay;

const KITTY_ESCAPE_WAIT: Duration = Duration::from_millis(500);
const MAX_PASTE_IN_OVERLAY: usize = 64 << 10;

/// A paste goes, whole, to where it began.
pub enum Paste {
    Pane {
        pane: PaneId,
        bracketed: bool,
    },
    /// For an agent that has no process just now, or for several panes.
    Held {
        pane: PaneId,
        text: Vec<u8>,
    },
    Text(Vec<u8>),
}

/// One client's keys.
pub struct Keyboard<'s, 'a>(pub &'s mut Seat<'a>);

impl Keyboard<'_, '_> {
    pub fn decode(&mut self, bytes: &[u8]) {
        let id = self.0.id;
        let clients = &mut *self.0.clients;
        let Some(client) = clients.attached.get_mut(&id) else { return };
        let keys = &mut client.keys;
        let inputs = keys.decoder.feed(bytes);
        keys.inputs.extend(inputs);
        let timer = ClientTimer::Escape(id);
        // A terminal with kitty's keys sends no Esc like this, so a slow link has cut a packet of its clipboard.
        if keys.decoder.holds_lone_escape() && keys.has_kitty_keys && client.images.expects_packets {
            clients.timers.set(timer, PASTE_PATIENCE);
        } else if keys.decoder.holds_lone_escape() {
            clients.timers.set(timer, if keys.has_kitty_keys { KITTY_ESCAPE_WAIT } else { ESCAPE_WAIT });
        } else if keys.decoder.holds_alt_key() && !keys.has_kitty_keys {
            clients.timers.set(timer, ALT_KEY_WAIT);
        } else if keys.decoder.is_in_paste() {
            clients.timers.set(timer, PASTE_PATIENCE);
        } else {
            clients.timers.cancel(timer);
        }
    }

    pub fn on_input(&mut self, input: ClientInput) {
        match input {
            ClientInput::Key(key) => self.on_key(key, None),
            ClientInput::Spelled(key, spelling) => self.on_key(key, Some(spelling)),
            ClientInput::Mouse(event) => MouseHandler(self.0).on_event(event),
            ClientInput::PasteStart => self.begin_paste(),
            ClientInput::Pasted(bytes) => self.on_pasted(&bytes),
            ClientInput::PasteEnd => self.end_paste(),
            ClientInput::Focus(has_focus) => self.on_focus(has_focus),
            ClientInput::Reply(reply) => return self.on_reply(reply),
            ClientInput::Clipboard(packet) => return ImagePasting(self.0).on_packet(packet),
            ClientInput::Overlong => return ImagePasting(self.0).on_lost_packet(),
            ClientInput::Transfer(transfer) => return ImagePasting(self.0).on_transfer(transfer),
        }
        self.0.clients.follow_views();
    }

    fn on_focus(&mut self, has_focus: bool) {
        let Some(client) = self.0.client() else { return };
        client.has_focus = has_focus;
        let shows_pane = client.viewer.overlay.is_none();
        if has_focus
            && shows_pane
            && let Some(pane) = self.0.focus()
        {
            self.0.mark_seen(pane);
        }
        self.0.workspace.is_changed = true;
    }

    fn on_reply(&mut self, reply: TerminalReply) {
        let Some(client) = self.0.client() else { return };
        let colors_before = client.palette.clone();
        match reply {
            TerminalReply::CaughtUp => client.picture.pace.on_answer(),
            TerminalReply::SynchronizedOutput(works) => client.picture.painter.synchronized = works,
            TerminalReply::KittyKeyboard => client.keys.has_kitty_keys = true,
            TerminalReply::ThemeChanged => client.ask_for_colors(),
            TerminalReply::Foreground(color) => client.palette.foreground = Some(color),
            TerminalReply::Background(color) => {
                client.palette.background = Some(color);
                client.redraw();
            }
            TerminalReply::Indexed(index, color) => {
                if let Some(known) = client.palette.indexed.get_mut(usize::from(index)) {
                    *known = Some(color);
                }
            }
        }
        if client.palette != colors_before {
            self.0.share_palette();
        }
    }

    fn on_key(&mut self, key: Key, spelling: Option<Spelling>) {
        self.0.note_use();
        let Some(pane) = self.0.typing_target() else { return };
        let recipient = Recipient { pane, is_popup: Some(pane) != self.0.focus() };
        let mut clients = self.0.clients.attached.values();
        if recipient.is_popup && clients.any(|client| self.0.workspace.popup_around(&client.env) == Some(pane)) {
            // The prefix is for the client in the popup.
            return self.pass_on(pane, key, spelling);
        }
        let Some(client) = self.0.clients.attached.get_mut(&self.0.id) else { return };
        let on_latin = spelling.and_then(Spelling::on_latin_layout).unwrap_or(key.on_latin_layout());
        match client.look_up(self.0.workspace.config(), recipient, key, on_latin) {
            KeyUse::Bound(order) => self.run_binding(order),
            KeyUse::Prefix => self.0.enter_table(KeyTable::AfterPrefix),
            KeyUse::Swallowed => {}
            KeyUse::Itself => self.pass_on(pane, key, spelling),
        }
    }

    /// A binding replaces whatever overlay is open, and one for that same overlay just closes it.
    fn run_binding(&mut self, order: Order) {
        if !order.leaves_size() {
            self.0.take_window_size(true);
        }
        let open = self.0.client().and_then(|client| client.viewer.overlay.take());
        if !open.is_some_and(|overlay| is_opened_by(overlay, &order)) {
            self.0.order(order, false);
        }
    }

    fn pass_on(&mut self, pane: PaneId, key: Key, spelling: Option<Spelling>) {
        let Some(client) = self.0.client() else { return };
        if let Some(overlay) = &mut client.viewer.overlay {
            if client.picture.pace.is_question_unread(Instant::now()) {
                overlay.distrust_answer();
            }
            let response = overlay.on_key(key.as_of_old());
            self.0.on_overlay_response(response);
        } else if client.viewer.copy_modes.contains_key(&pane) {
            self.0.press_in_copy_mode(pane, &[key.as_of_old()]);
        } else if client.is_in_charge() {
            self.key_to_pane(pane, key, spelling);
        }
    }

    fn key_to_pane(&mut self, pane: PaneId, key: Key, spelling: Option<Spelling>) {
        if self.0.guard_cropped_question(pane) {
            return;
        }
        self.0.take_window_size(true);
        let workspace = &mut *self.0.workspace;
        let has_offer = workspace.fleet().live_agent(pane).is_some_and(|agent| agent.shown_offer().is_some());
        if has_offer && key == Key::plain(Code::Escape) {
            workspace.post(Input::User(pane, Deed::Dismiss));
        } else if workspace.takes_input(pane) {
            for pane in [pane].into_iter().chain(self.synced_with(pane)) {
                let Some(pty) = self.0.workspace.ptys.get(pane) else { continue };
                let bytes = encode_spelled(key, spelling, pty.terminal.modes());
                self.type_or_complain(pane, bytes.as_bytes());
            }
            self.0.workspace.ptys.await_echo(pane);
        } else if workspace.is_started_by(pane, Some(key))
            && let Some(client) = self.0.clients.attached.get(&self.0.id)
        {
            workspace.environment_for_agent(pane, &Arc::clone(&client.env));
            workspace.post(Input::Wake(pane));
        } else if workspace.fleet().pane(pane).is_ok_and(|pane| pane.life.is_active()) {
            self.0.complain(&format!("{pane} is between two processes, so what you type now does not reach it."));
        }
    }

    /// The others that get what is typed in a pane.
    fn synced_with(&self, pane: PaneId) -> Vec<PaneId> {
        let workspace = &*self.0.workspace;
        let shown =
            self.0.clients.attached.get(&self.0.id).and_then(|client| workspace.mux.window(client.viewer.window));
        let mut others = shown.map(|(_, window)| window.synced_with(pane)).unwrap_or_default();
        others.retain(|&other| workspace.takes_input(other));
        others
    }

    /// Returns whether it was typed.
    pub fn type_or_complain(&mut self, pane: PaneId, bytes: &[u8]) -> bool {
        let typed = self.0.workspace.type_into(pane, bytes);
        if let Err(failure) = &typed {
            self.0.complain(&failure.message);
        }
        typed.is_ok()
    }

    fn begin_paste(&mut self) {
        self.0.note_use();
        let Some(pane) = self.0.typing_target() else { return };
        let must_wait = self.0.workspace.holds_pastes(pane) || !self.synced_with(pane).is_empty();
        let bracketed = self.0.workspace.ptys.get(pane).is_some_and(|pty| pty.terminal.modes().bracketed_paste);
        let Some(client) = self.0.client() else { return };
        if client.viewer.pending.take().is_some() {
            client.viewer.shows_hints = false;
            client.redraw();
        }
        if client.viewer.overlay.is_some() || client.viewer.copy_modes.contains_key(&pane) || !client.is_in_charge() {
            client.keys.paste = Some(Paste::Text(Vec::new()));
            return;
        }
        if must_wait {
            client.keys.paste = Some(Paste::Held { pane, text: Vec::new() });
            return;
        }
        client.keys.paste = Some(Paste::Pane { pane, bracketed });
        self.0.take_window_size(true);
        if bracketed {
            self.type_or_complain(pane, PASTE_START);
        }
    }

    fn on_pasted(&mut self, bytes: &[u8]) {
        match self.0.client().and_then(|client| client.keys.paste.as_mut()) {
            Some(&mut Paste::Pane { pane, .. }) => {
                if !self.type_or_complain(pane, bytes) {
                    // The rest is dropped too: a paste that is cut short does less harm than one with a hole.
                    self.end_paste();
                }
            }
            Some(Paste::Text(text)) if text.len() < MAX_PASTE_IN_OVERLAY => text.extend(bytes),
            Some(Paste::Held { text, .. }) if text.len() <= MAX_HELD_PASTE => text.extend(bytes),
            Some(Paste::Text(_) | Paste::Held { .. }) | None => {}
        }
    }

    pub fn end_paste(&mut self) {
        let focus = self.0.typing_target();
        let Some(client) = self.0.client() else { return };
        match client.keys.paste.take() {
            Some(Paste::Pane { pane, bracketed: true }) => {
                if let Some(pty) = self.0.workspace.ptys.get_mut(pane) {
                    pty.write(PASTE_END);
                }
            }
            Some(Paste::Held { pane, text }) if text.len() > MAX_HELD_PASTE => {
                self.0.complain(&format!("a paste of over 1 MiB cannot wait for {pane}, or go to several panes"));
            }
            Some(Paste::Held { pane, text }) => {
                for pane in [pane].into_iter().chain(self.synced_with(pane)) {
                    if let Err(failure) = self.0.workspace.paste_into(pane, &String::from_utf8_lossy(&text)) {
                        self.0.complain(&failure.message);
                    }
                }
            }
            Some(Paste::Text(bytes)) => {
                let text = String::from_utf8_lossy(&bytes);
                if let Some(overlay) = &mut client.viewer.overlay {
                    overlay.on_paste(&text);
                } else if let Some(copy_mode) = focus.and_then(|pane| client.viewer.copy_modes.get_mut(&pane)) {
                    copy_mode.on_paste(&text);
                }
                client.redraw();
                self.0.follow_typing();
            }
            Some(Paste::Pane { bracketed: false, .. }) | None => {}
        }
    }
}

fn is_opened_by(mut overlay: Overlay, order: &Order) -> bool {
    match order.command() {
        Some(Command::Show(ShowArgs { on: On { target: None }, view })) => overlay.shows(*view),
        Some(Command::Transcript(subject)) => *subject == On::HERE.into() && overlay.reader().is_some(),
        Some(Command::Changes(changes)) => *changes == ChangesArgs::default() && overlay.review().is_some(),
        _ => false,
    }
}
