//! What one client's user can do without a command: turn to a pane, and use overlays.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::client::Client;
use super::frames::with_scene;
use super::keys::Keyboard;
use super::reviews::{Visit, VisitStage};
use super::{ClientTimer, Clients};
use crate::agents::registry;
use crate::agents::transcript::TranscriptSource;
use crate::config::KeyTable;
use crate::mux::PHONE_COLS;
use crate::protocol::command::{Order, Toggle, View};
use crate::protocol::question::QuestionKind;
use crate::protocol::{Env, Failure, PaneId, Size};
use crate::server::events::ConnectionId;
use crate::server::workspace::Workspace;
use crate::supervisor::{Deed, Input, Petition, Resident};
use crate::ui::{Overlay, Panes, Response, is_cropped};

const HINT_DELAY: Duration = Duration::from_millis(600);
const TYPING_PAUSE: Duration = Duration::from_millis(150);
const MAX_PALETTE_LINES: usize = 100;
const NUMBERS_SHOWN_FOR: Duration = Duration::from_secs(2);

/// A command that a key or a click stands for, and where it was given.
pub struct KeyOrder {
    pub client: ConnectionId,
    pub order: Order,
    pub confirmed: bool,
    pub pane: Option<PaneId>,
    pub cwd: PathBuf,
    pub env: Arc<Env>,
    pub size: Size,
}

/// One client, with all that it can act on. If the client has gone, nothing is done.
pub struct Seat<'a> {
    pub(super) id: ConnectionId,
    pub(super) clients: &'a mut Clients,
    pub(super) workspace: &'a mut Workspace,
    ordered: Option<KeyOrder>,
}

impl<'a> Seat<'a> {
    pub fn new(id: ConnectionId, clients: &'a mut Clients, workspace: &'a mut Workspace) -> Self {
        Self { id, clients, workspace, ordered: None }
    }

    pub(super) fn client(&mut self) -> Option<&mut Client> {
        self.clients.attached.get_mut(&self.id)
    }

    pub(super) fn focus(&self) -> Option<PaneId> {
        self.clients.focus_of(self.id, self.workspace)
    }

    /// The popup, if its window has one, and else the focused pane.
    pub(super) fn typing_target(&self) -> Option<PaneId> {
        let (_, window) = self.workspace.mux.window(self.clients.attached.get(&self.id)?.viewer.window)?;
        Some(window.typing_target())
    }

    pub(super) fn is_in_charge(&self) -> bool {
        self.clients.attached.get(&self.id).is_some_and(Client::is_in_charge)
    }

    pub(super) fn complain(&mut self, text: &str) {
        self.clients.toast(self.id, text, true);
    }

    /// Takes bytes from its terminal. They wait for [`Self::act_on_input`].
    pub fn receive(&mut self, bytes: &[u8]) {
        Keyboard(self).decode(bytes);
    }

    /// Deals with what it has typed, up to the first key that stands for a command. That must run before the rest.
    pub fn act_on_input(mut self) -> Option<KeyOrder> {
        while self.ordered.is_none() {
            if let Some(order) = self.client()?.keys.orders.pop_front() {
                self.order(order, false);
                break;
            }
            let input = self.client()?.keys.inputs.pop_front()?;
            Keyboard(&mut self).on_input(input);
        }
        self.ordered
    }

    pub(super) fn order(&mut self, order: Order, confirmed: bool) {
        let pane = self.focus();
        let folder = pane.and_then(|pane| self.workspace.fleet().pane(pane).ok()).map(|pane| pane.folder().to_owned());
        let id = self.id;
        let Some(client) = self.client() else { return };
        client.redraw();
        let cwd = folder.unwrap_or_else(|| client.cwd.clone());
        let env = Arc::clone(&client.env);
        self.ordered = Some(KeyOrder { client: id, order, confirmed, pane, cwd, env, size: client.viewer.room() });
    }

    /// The user has done something at this client.
    pub(super) fn note_use(&mut self) {
        let Some(client) = self.clients.attached.get_mut(&self.id) else { return };
        client.used_at = Instant::now();
        client.picture.pace.on_input(client.used_at);
        if client.viewer.shows_welcome || client.viewer.toast.is_some() {
            client.viewer.shows_welcome = false;
            client.viewer.toast = None;
            client.redraw();
        }
        if !client.is_in_charge() {
            return;
        }
        if self.workspace.mux.latest != Some(client.session) || !client.has_focus {
            self.workspace.mux.latest = Some(client.session);
            client.has_focus = true;
            self.workspace.is_changed = true;
        }
        self.share_palette();
    }

    /// Panes are answered with the colours of the terminal that was used last.
    pub(super) fn share_palette(&mut self) {
        let Some(client) = self.clients.attached.get(&self.id) else { return };
        if client.is_in_charge() && client.palette != *self.workspace.ptys.palette() {
            self.workspace.ptys.set_palette(&client.palette);
            self.workspace.is_changed = true;
        }
    }

    pub(super) fn mark_seen(&mut self, pane: PaneId) {
        if self.is_in_charge() {
            self.workspace.post(Input::User(pane, Deed::See));
        }
    }

    /// The user goes to a pane, and so has seen it.
    pub fn turn_to(&mut self, pane: PaneId) {
        self.go_to(pane);
        self.mark_seen(pane);
    }

    /// Shows a pane's window. Unless the client is read-only, the pane gets the focus too.
    pub(super) fn go_to(&mut self, pane: PaneId) {
        let Some(client) = self.clients.attached.get_mut(&self.id) else { return };
        let Some((session, window)) = self.workspace.mux.window_of(pane) else { return };
        if self.workspace.has_popup_around(session.id, &client.env) {
            return self.clients.toast(self.id, "This popup is in that session. Detach to go back.", false);
        }
        if client.session != session.id {
            client.last_session = Some(client.session);
            client.session = session.id;
        }
        if client.viewer.window != window.id {
            client.last_window = Some(client.viewer.window);
            client.viewer.window = window.id;
        }
        let had_solo = window.solo.is_some_and(|(_, size)| size == client.viewer.room());
        self.workspace.is_changed = true;
        if client.is_in_charge() {
            self.workspace.give_focus(pane);
            self.take_window_size(had_solo);
        }
        // A request may be held only while nobody looks.
        if self.workspace.supervisor().holds_unseen_request() {
            self.workspace.post(Input::Due);
        }
    }

    pub fn on_resized(&mut self, size: Size) {
        let Some(client) = self.clients.attached.get_mut(&self.id) else { return };
        let before = client.viewer.room();
        client.take_size(size, self.workspace.config().bar.place());
        client.picture.painter.forget_screen();
        client.redraw();
        let Some((_, window)) = self.workspace.mux.window(client.viewer.window) else { return };
        let had_it = window.size == before || window.solo.is_some_and(|(_, solo)| solo == before);
        if self.size_window(had_it) {
            self.workspace.resize_when_quiet();
        }
    }

    /// A client takes a window's size when it uses it, or when no other client shows it.
    pub(super) fn take_window_size(&mut self, is_using: bool) {
        if self.size_window(is_using) {
            self.workspace.resize_now();
        }
    }

    /// Returns whether the window's size has changed.
    fn size_window(&mut self, is_using: bool) -> bool {
        let Some(own) = self.clients.attached.get(&self.id).filter(|client| client.is_in_charge()) else {
            return false;
        };
        let shares_it = |(&id, other): (&ConnectionId, &Client)| {
            id != self.id && other.viewer.window == own.viewer.window && other.is_in_charge()
        };
        if !is_using && self.clients.attached.iter().any(shares_it) {
            return false;
        }
        self.workspace.mux.window_mut(own.viewer.window).is_some_and(|window| window.fit_to(own.viewer.room()))
    }

    /// Opens a list, a menu or a prompt about a pane.
    pub fn show(&mut self, view: View, pane: PaneId) {
        let env = self.workspace.environment_of(pane);
        let accounts = Arc::clone(&self.workspace.ledger().accounts);
        if matches!(view, View::Accounts | View::Launcher) {
            self.clients.installed.look(self.workspace, Arc::clone(&env));
        }
        match view {
            View::Accounts | View::Move | View::MoveAll if self.is_in_charge() => {
                self.workspace.ask_and_forget(Petition::Probe {
                    accounts: registry::account_keys(&accounts),
                    with_usage: true,
                    env,
                });
            }
            View::History => self.clients.history.scan(accounts, env),
            View::Numbers => self.clients.timers.set(ClientTimer::Numbers(self.id), NUMBERS_SHOWN_FOR),
            _ => {
                self.workspace.inspect(pane);
            }
        }
        let is_narrow = self.client().is_some_and(|client| client.viewer.size.cols < PHONE_COLS);
        let overlay = with_scene(self.clients, self.workspace, None, is_narrow, |scene| {
            Overlay::open(view, scene, pane, &self.clients.palette_lines)
        });
        let goes_over_list = view == View::Move && self.client().is_some_and(|client| client.shows(View::Agents));
        if !goes_over_list {
            self.clients.close_overlay(self.id);
        }
        self.clients.open_overlay(self.id, overlay);
        if matches!(view, View::Agents | View::Answer) {
            self.clients.ask_hosts(self.workspace);
            self.workspace.post(Input::Recount);
        }
        self.clients.look_for_launcher(self.id, self.workspace);
    }

    /// With no `toggle` it goes the other way. Where it has no room, the list opens in its place.
    pub fn set_sidebar(&mut self, toggle: Option<Toggle>, pane: PaneId) {
        let Some(client) = self.client() else { return };
        let is_wanted = toggle.map_or(!client.viewer.shows_sidebar(), |toggle| toggle == Toggle::On);
        if is_wanted && !client.viewer.has_room_for_sidebar() {
            return self.show(View::Agents, pane);
        }
        client.viewer.sidebar = is_wanted.then_some(0);
        client.redraw();
        self.take_window_size(true);
        self.clients.ask_hosts(self.workspace);
    }

    /// Keeps a key or a click from a question that does not fit this client, and shows the whole of it instead.
    /// Returns whether it has.
    pub(super) fn guard_cropped_question(&mut self, pane: PaneId) -> bool {
        let Some(question) = self.workspace.fleet().live_agent(pane).and_then(Resident::question) else { return false };
        let (Some(client), Some(pty)) = (self.clients.attached.get(&self.id), self.workspace.ptys.get(pane)) else {
            return false;
        };
        let Some((_, window)) = self.workspace.mux.window_of(pane) else { return false };
        let slots = window.slots(client.viewer.room(), &|pane| self.workspace.table().needs_status(pane));
        if !slots.iter().any(|slot| slot.pane == pane && is_cropped(pty.terminal.size(), slot.content)) {
            return false;
        }
        if question.kind == QuestionKind::Other {
            self.take_window_size(true);
            self.clients.toast(self.id, "It fits now. That key was not sent.", false);
        } else {
            self.show(View::Answer, pane);
        }
        true
    }

    /// Opens a transcript, which is read again whenever its file changes.
    pub fn show_transcript(&mut self, pane: Option<PaneId>, source: TranscriptSource) {
        self.clients.open_overlay(self.id, Overlay::transcript(pane));
        self.clients.transcripts.follow(self.id, pane, source);
        self.clients.read_transcript(self.id, self.workspace);
    }

    pub(super) fn on_overlay_response(&mut self, response: Response) {
        self.clients.mark_review(self.id);
        let Some(client) = self.client() else { return };
        let seen = client.viewer.overlay.as_mut().and_then(Overlay::take_seen);
        client.viewer.overlay.take_if(|overlay| overlay.is_closed());
        client.redraw();
        match &response {
            Response::RunEach(orders) => client.keys.orders.extend(orders.iter().cloned()),
            Response::Launch(orders) => {
                client.keys.orders.extend(orders.iter().cloned());
                client.launched = client.viewer.overlay.take();
            }
            Response::Visit(order, subject) => {
                let stage = VisitStage::Leaving(client.viewer.window);
                client.visit = Some(Visit { order: order.clone(), subject: subject.clone(), stage });
                client.viewer.overlay = None;
            }
            _ => {}
        }
        if let Some(pane) = seen {
            self.mark_seen(pane);
        }
        self.follow_typing();
        match response {
            Response::Stay | Response::RunEach(_) | Response::Launch(_) => {}
            Response::Copy(text) => self.take_copy(text, None),
            Response::Close => self.clients.follow_views(),
            Response::Run(order) | Response::RunHere(order) | Response::Visit(order, _) => self.order(order, false),
            Response::Confirmed(order, pane) if pane == self.focus() => self.order(order, true),
            Response::Confirmed(..) => {
                self.complain("The focus moved while the question was open, so nothing was done.");
            }
            Response::Typed(line, order) => {
                self.remember_palette_line(line);
                match order {
                    Ok(order) => self.order(order, false),
                    Err(mistake) => self.show_failure(&mistake),
                }
            }
            Response::Mistake(mistake) => self.show_failure(&mistake),
        }
    }

    /// What was said is searched once the typing pauses, and a folder is looked at right away.
    pub(super) fn follow_typing(&mut self) {
        self.clients.look_for_launcher(self.id, self.workspace);
        if self.client().is_some_and(|client| client.shows(View::History)) {
            self.clients.timers.set(ClientTimer::Said(self.id), TYPING_PAUSE);
        }
    }

    fn remember_palette_line(&mut self, line: String) {
        if !self.is_in_charge() {
            return;
        }
        let lines = &mut self.clients.palette_lines;
        lines.retain(|earlier| *earlier != line);
        lines.push(line);
        lines.drain(..lines.len().saturating_sub(MAX_PALETTE_LINES));
    }

    /// The launcher or the review that gave the order comes back.
    pub fn on_failed(&mut self, order: &Order, failure: &Failure) {
        let Some(client) = self.client() else { return self.show_failure(failure) };
        if client.visit.as_ref().is_some_and(|visit| visit.order == *order) {
            client.end_visit();
        }
        let is_its =
            |overlay: &mut Overlay| overlay.launcher().is_some_and(|form| form.take_failure(order, &failure.message));
        if let Some(launcher) = client.launched.take_if(is_its) {
            client.viewer.overlay = Some(launcher.over(client.viewer.overlay.take()));
        } else if !client.viewer.overlay.as_mut().is_some_and(is_its) {
            return self.show_failure(failure);
        }
        client.viewer.toast = None;
        client.redraw();
    }

    pub fn show_failure(&mut self, failure: &Failure) {
        if !self.clients.is_read_only(self.id) {
            self.workspace.messages.mention(&failure.message);
        }
        self.complain(&failure.message);
    }

    /// The next key is looked up there.
    pub fn enter_table(&mut self, table: KeyTable) {
        let Some(client) = self.client() else { return };
        client.viewer.pending = Some(table).filter(|table| *table != KeyTable::Root);
        client.redraw();
        self.clients.timers.set(ClientTimer::Hints(self.id), HINT_DELAY);
    }
}
