//! Clients coming and going, and keeping each on a window that exists.

use std::path::Path;

use super::client::{Client, Newcomer};
use super::keys::Keyboard;
use super::{Clients, Seat};
use crate::config::KeyTable;
use crate::mux::Target;
use crate::protocol::command::{Amid, spelled};
use crate::protocol::message::{self, FromServer};
use crate::protocol::{Env, PaneId};
use crate::server::connections::Connections;
use crate::server::events::ConnectionId;
use crate::server::workspace::Workspace;
use crate::supervisor::Input;
use crate::ui::Overlay;

/// The clients, with their connections.
pub struct Attendance<'a> {
    pub clients: &'a mut Clients,
    pub workspace: &'a mut Workspace,
    pub connections: &'a mut Connections,
}

impl Attendance<'_> {
    fn seat(&mut self, id: ConnectionId) -> Seat<'_> {
        Seat::new(id, self.clients, self.workspace)
    }

    /// Makes a connection a client, which shows this pane.
    pub fn admit(&mut self, id: ConnectionId, newcomer: Newcomer, pane: PaneId) {
        let Some((session, window)) = self.workspace.mux.window_of(pane) else { return };
        let Newcomer { is_back, amid, sidebar, .. } = newcomer;
        let mut client = Client::new(newcomer, session.id, window.id, self.workspace.ptys.palette().clone());
        client.take_size(client.size, self.workspace.config().bar.place());
        client.viewer.shows_welcome = self.clients.welcome.take() == Some(id);
        client.viewer.sidebar = sidebar.unwrap_or(self.workspace.config().sidebar).then_some(0);
        match amid {
            Some(Amid::Prefix) => client.viewer.pending = Some(KeyTable::AfterPrefix),
            Some(Amid::Dialog) => client.viewer.overlay = Some(Overlay::in_place_of_lost_one()),
            None => {}
        }
        self.clients.installed.look(self.workspace, self.workspace.environment_of(pane));
        let mut unseen = Vec::new();
        if client.is_in_charge() {
            self.workspace.environments.follow_login(client.session, &client.env);
            unseen = std::mem::take(&mut self.clients.unseen);
        }
        self.clients.attached.insert(id, client);
        self.follow_ssh_agent();
        self.connections.prepare_for_frames(id);
        self.connections.send(id, &FromServer::Attached);
        if is_back {
            self.seat(id).go_to(pane);
        } else {
            self.seat(id).turn_to(pane);
        }
        self.tell_where_to_resume();
        if !unseen.is_empty() {
            let texts: Vec<&str> = unseen.iter().map(|announcement| announcement.text.as_str()).collect();
            self.clients.toast(id, &texts.join("\n"), unseen.iter().any(|announcement| announcement.is_error));
        }
        self.clients.ask_hosts(self.workspace);
        self.workspace.ptys.trim_soon();
        // The supervisor watches the clock for what only a client would see.
        self.workspace.post(Input::Due);
    }

    /// Panes get the SSH agent of the client that attached last, of those that have one.
    fn follow_ssh_agent(&mut self) {
        let link = self.workspace.supervisor().settings().ssh_agent_link();
        let has_agent = |client: &Client| {
            client
                .env
                .get("SSH_AUTH_SOCK")
                .is_some_and(|socket| Path::new(socket).is_absolute() && Path::new(socket) != link)
        };
        let able = self.clients.attached.iter().filter(|(_, client)| client.is_in_charge() && has_agent(client));
        let latest = able.max_by_key(|(id, _)| id.0);
        self.workspace.has_clients_ssh_agent = latest.is_some();
        if let Some((_, client)) = latest {
            self.workspace.follow_ssh_agent(&client.env);
        }
    }

    pub fn send_away(&mut self, id: ConnectionId, why: &str) {
        self.connections.send(id, &FromServer::Done { status: 0, message: Some(why.into()) });
        self.forget(id);
    }

    pub fn send_all_away(&mut self, why: &str) {
        for id in self.clients.ids() {
            self.send_away(id, why);
        }
    }

    /// For a client that has gone.
    pub fn forget(&mut self, id: ConnectionId) {
        Keyboard(&mut self.seat(id)).end_paste();
        let Some(gone) = self.clients.attached.remove(&id) else { return };
        self.follow_ssh_agent();
        self.clients.follow_views();
        if let Some(link) = gone.env.get(message::LINK) {
            self.clients.hosts.remember_link(link, gone.viewer.window);
        }
        if let Some(heir) = self.clients.latest_at(gone.viewer.window) {
            self.seat(heir).take_window_size(false);
        }
        self.workspace.ptys.trim_soon();
        self.workspace.post(Input::Due);
    }

    /// Where a `--remote` that is coming back was. Its old client, whose cut may not have been noticed here, is let go.
    pub fn pane_of_link(&mut self, env: &Env) -> Option<PaneId> {
        let link = env.get(message::LINK)?;
        let stale = self.clients.attached.iter().find(|(_, client)| client.env.get(message::LINK) == Some(link));
        if let Some((&stale, _)) = stale {
            self.send_away(stale, "its link has come back");
        }
        let (_, window) = self.workspace.mux.window(self.clients.hosts.window_of_link(link)?)?;
        Some(window.focus)
    }

    /// After any change: keeps every client on a window that exists, and tells the terminals who sees them.
    pub fn follow_windows(&mut self) {
        for id in self.clients.ids() {
            self.find_window(id);
            self.follow_bar(id);
        }
        let sessions: Vec<_> = self.clients.attached.values().map(|client| client.session).collect();
        let mut shown = Vec::new();
        let mut focused = Vec::new();
        for client in self.clients.attached.values_mut() {
            client.redraw();
            client.viewer.in_session = sessions.iter().filter(|session| **session == client.session).count();
            client.follow_visit(&self.workspace.mux);
            client.viewer.copy_modes.retain(|pane, _| self.workspace.ptys.get(*pane).is_some());
            let Some((_, window)) = self.workspace.mux.window(client.viewer.window) else { continue };
            let mut panes = window.layout.panes();
            panes.extend(window.popup_pane());
            if client.is_in_charge() {
                if client.has_focus {
                    focused.push(window.typing_target());
                }
                for pane in &panes {
                    if let Some(pty) = self.workspace.ptys.get_mut(*pane) {
                        pty.rang_bell = false;
                        pty.has_activity = false;
                    }
                }
            }
            shown.extend(panes);
        }
        self.workspace.ptys.set_watched(&shown, &focused);
        self.clients.follow_views();
    }

    fn follow_bar(&mut self, id: ConnectionId) {
        let place = self.workspace.config().bar.place();
        if let Some(client) = self.clients.attached.get(&id).filter(|client| client.picture.painter.bar != place) {
            let size = client.size;
            self.seat(id).on_resized(size);
        }
    }

    /// Moves a client on if its window has closed, or has left its session. It follows the last one to leave.
    pub fn find_window(&mut self, id: ConnectionId) {
        let mux = &self.workspace.mux;
        let Some(client) = self.clients.attached.get(&id) else { return };
        if self.workspace.has_popup_around(client.session, &client.env) {
            return self.send_away(id, "its popup has moved into its session");
        }
        let shown = mux.window(client.viewer.window);
        if shown.is_some_and(|(session, _)| session.id == client.session) {
            return;
        }
        let last = client.last_window.and_then(|last| mux.window(last));
        let next = match last {
            Some((session, window)) if session.id == client.session => Some(window.focus),
            _ => mux.focused_pane(Target::Session(client.session)),
        };
        match next.or(shown.map(|(_, window)| window.focus)) {
            Some(pane) => self.seat(id).turn_to(pane),
            None => self.send_away(id, "the session has ended"),
        }
    }

    /// Before a frame, so that what a user sees is never ahead of this.
    pub fn tell_where_to_resume(&mut self) {
        for (&id, client) in &mut self.clients.attached {
            let viewer = &client.viewer;
            let focus = self.workspace.mux.window(viewer.window).map(|(_, window)| window.focus);
            let amid = if viewer.overlay.is_some() || focus.is_some_and(|pane| viewer.copy_modes.contains_key(&pane)) {
                Some(Amid::Dialog)
            } else if viewer.pending == Some(KeyTable::AfterPrefix) {
                Some(Amid::Prefix)
            } else {
                None
            };
            let has_sidebar = viewer.sidebar.is_some();
            if client.resumes_at != Some((viewer.window, amid, has_sidebar)) {
                client.resumes_at = Some((viewer.window, amid, has_sidebar));
                let sidebar = (has_sidebar != self.workspace.config().sidebar).then_some(has_sidebar);
                self.connections.resume_with(id, spelled::attach_again(viewer.window, viewer.read_only, amid, sidebar));
            }
        }
    }
}
