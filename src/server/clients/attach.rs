//! Attaching and detaching, and which window each client shows.

use std::sync::Arc;
use std::time::Instant;

use super::Client;
use crate::mux::Target;
use crate::protocol::command::{AttachArgs, Command, On, View, spelled};
use crate::protocol::message::{FromServer, NEEDS_TERMINAL, RECONNECTED};
use crate::protocol::{Failure, PaneId, SessionId, Size, WindowId};
use crate::server::commands::{Call, DONE, Outcome, Reply};
use crate::server::events::Timer;
use crate::server::storage::QUIET;
use crate::server::{ConnectionId, Server};
use crate::ui::{ColorDepth, Painter, Viewer};

fn limited(size: Size) -> Size {
    Size { cols: size.cols.clamp(1, Size::MAX.cols), rows: size.rows.clamp(1, Size::MAX.rows) }
}

impl Client {
    pub(super) fn ask_for_colors(&mut self) {
        // The Linux console would print these.
        if self.env.get("TERM").is_none_or(|term| term != "linux") {
            self.extras.push_str("\x1b]10;?\x1b\\\x1b]11;?\x1b\\");
            self.extras.extend((0..16).map(|index| format!("\x1b]4;{index};?\x1b\\")));
        }
    }
}

impl Server {
    pub(in crate::server) fn check_can_attach(&self, call: &Call) -> Result<(), Failure> {
        let is_dumb = call.env.get("TERM").is_some_and(|term| term == "dumb");
        if call.by_key || (call.terminal.is_some() && !is_dumb) {
            return Ok(());
        }
        Err(Failure::failed(NEEDS_TERMINAL))
    }

    pub(in crate::server) fn attach(&mut self, call: &Call, attach: &AttachArgs) -> Reply {
        self.check_can_attach(call)?;
        let pane = match (self.pane_of_link(call).filter(|_| call.env.contains_key(RECONNECTED)), &attach.on.target) {
            (Some(pane), _) => pane,
            (_, Some(text)) if attach.again => self
                .target_named(text)
                .and_then(|target| self.pane_of(target))
                .or_else(|_| self.target_pane_outside())?,
            (_, Some(text)) => self.pane_of(self.target_named(text)?)?,
            (_, None) => self.target_pane_outside()?,
        };
        self.check_not_inside(call, pane)?;
        if attach.detach_others {
            let session = self.place_of(pane)?.0.id;
            let others = self.clients_of(session).into_iter().filter(|&other| other != call.connection);
            others.for_each(|other| self.send_away(other, "detached by another client"));
        }
        self.attach_to(call, pane, attach.read_only)
    }

    fn check_not_inside(&self, call: &Call, pane: PaneId) -> Result<(), Failure> {
        let session = self.place_of(pane)?.0;
        if !call.by_key
            && call.pane.is_some_and(|own| self.mux.window_of(own).is_some_and(|(inside, _)| inside.id == session.id))
        {
            let keys = self.config.keys_to_run(&Command::show(On::HERE, View::Sessions));
            return Err(Failure::failed(format!(
                "this terminal is already inside the session \"{}\"; {keys} goes to another",
                session.name
            )));
        }
        Ok(())
    }

    /// Called from inside a pane that someone is looking at, it takes that client there instead of nesting another.
    pub(in crate::server) fn attach_to(&mut self, call: &Call, pane: PaneId, read_only: bool) -> Reply {
        self.check_not_inside(call, pane)?;
        self.begin_restore(&call.env);
        if call.by_key || self.client_around(call).is_some() {
            self.bring_to_view(call, pane);
            return DONE;
        }
        let (id, size, (session, window)) =
            (call.connection, limited(call.terminal.unwrap_or_default()), self.place_of(pane)?);
        if !self.connections.is_open(id) {
            return Ok(Outcome::Later);
        }
        let mut client = Client {
            viewer: Viewer::new(size, window.id, read_only),
            session: session.id,
            last_window: None,
            last_session: None,
            env: Arc::clone(&call.env),
            cwd: call.cwd.clone(),
            used_at: Instant::now(),
            has_focus: true,
            palette: self.palette.clone(),
            decoder: Default::default(),
            has_kitty_keys: false,
            repeats_until: None,
            paste: None,
            pointer: Default::default(),
            painter: Painter::new(ColorDepth::of(&call.env)),
            buffer: Default::default(),
            drawn: Default::default(),
            revisions: Default::default(),
            needs_full_frame: true,
            transcript_reads: 0,
            pace: Default::default(),
            extras: "\x1b[?2026$p\x1b[?u".into(),
        };
        client.viewer.shows_welcome = self.clients.welcome.take() == Some(id);
        client.ask_for_colors();
        self.clients.attached.insert(id, client);
        self.connections.prepare_for_frames(id);
        self.trim_soon();
        self.connections.send(id, &FromServer::Attached);
        if !read_only {
            self.note_ssh_agent(&call.env);
        }
        self.turn_client_to(id, pane);
        let unseen = std::mem::take(&mut self.clients.unseen).join("\n");
        if !unseen.is_empty() {
            self.toast(id, &unseen, true);
        }
        Ok(Outcome::Later)
    }

    pub(in crate::server) fn detach(&mut self, call: &Call, on: &On) -> Reply {
        let own = Some(call.connection).filter(|_| call.by_key).or(self.client_around(call));
        let leaving = match own.filter(|_| on.target.is_none() || self.is_read_only(call)) {
            Some(own) => vec![own],
            None => self.clients_of(self.place_of(self.target_pane(call, on)?)?.0.id),
        };
        for id in leaving {
            let name = self
                .clients
                .attached
                .get(&id)
                .and_then(|client| self.mux.session(client.session))
                .map(|session| session.name.to_string());
            self.send_away(id, &format!("detached from {}", name.unwrap_or_default()));
        }
        Ok(Outcome::Print(String::new()))
    }

    pub(super) fn send_away(&mut self, id: ConnectionId, why: &str) {
        self.connections.send(id, &FromServer::Done { status: 0, message: Some(why.into()) });
        self.forget_client(id);
    }

    pub(in crate::server) fn send_all_away(&mut self, why: &str) {
        self.clients.attached.keys().copied().collect::<Vec<_>>().into_iter().for_each(|id| self.send_away(id, why));
    }

    pub(in crate::server) fn forget_client(&mut self, id: ConnectionId) {
        self.end_paste(id);
        let Some(gone) = self.clients.attached.remove(&id) else { return };
        self.remember_link(&gone);
        let heirs = self
            .clients
            .attached
            .iter()
            .filter(|(_, client)| client.viewer.window == gone.viewer.window && !client.viewer.read_only);
        if let Some((&heir, _)) = heirs.max_by_key(|(_, client)| client.used_at) {
            self.take_window_size(heir, false);
        }
        self.changed = true;
    }

    pub(in crate::server) fn on_client_resized(&mut self, id: ConnectionId, size: Size) {
        let Some(client) = self.clients.attached.get_mut(&id) else { return };
        let before = std::mem::replace(&mut client.viewer.size, limited(size));
        client.painter.forget_screen();
        client.needs_full_frame = true;
        let had_it = self
            .mux
            .window(client.viewer.window)
            .is_some_and(|(_, window)| window.size == before || window.solo.is_some_and(|(_, solo)| solo == before));
        if self.size_window(id, had_it) {
            self.pace_resizes();
        }
    }

    /// A client takes a window's size when it uses it, or when no other client shows it.
    fn size_window(&mut self, id: ConnectionId, is_using: bool) -> bool {
        let Some(viewer) = self.clients.attached.get(&id).map(|client| &client.viewer) else { return false };
        let is_shared =
            self.clients.attached.iter().any(|(&other, client)| {
                other != id && client.viewer.window == viewer.window && !client.viewer.read_only
            });
        !viewer.read_only
            && (is_using || !is_shared)
            && self.mux.window_mut(viewer.window).is_some_and(|window| window.fit_to(viewer.size))
    }

    pub(super) fn take_window_size(&mut self, id: ConnectionId, is_using: bool) {
        if self.size_window(id, is_using) {
            self.resize_now();
        }
    }

    pub(in crate::server) fn clients_of(&self, session: SessionId) -> Vec<ConnectionId> {
        self.clients.attached.iter().filter(|(_, client)| client.session == session).map(|(&id, _)| id).collect()
    }

    pub(in crate::server) fn is_shown(&self, window: WindowId) -> bool {
        self.clients.attached.values().any(|client| client.viewer.window == window)
    }

    pub(in crate::server) fn is_read_only(&self, call: &Call) -> bool {
        call.by_key && self.clients.attached.get(&call.connection).is_some_and(|client| client.viewer.read_only)
    }

    fn latest_client(&self, suits: impl Fn(&Client) -> bool) -> Option<ConnectionId> {
        let suitable = self.clients.attached.iter().filter(|(_, client)| !client.viewer.read_only && suits(client));
        suitable.max_by_key(|(_, client)| client.used_at).map(|(&id, _)| id)
    }

    /// The client that shows the pane in which a command was typed.
    fn client_around(&self, call: &Call) -> Option<ConnectionId> {
        let (_, window) = self.mux.window_of(call.pane?)?;
        self.latest_client(|client| client.viewer.window == window.id)
    }

    /// The client that a command about `pane` is for.
    pub(super) fn client_for(&self, call: &Call, pane: PaneId) -> Option<ConnectionId> {
        let session = self.mux.window_of(pane)?.0.id;
        Some(call.connection)
            .filter(|_| call.by_key)
            .or_else(|| self.client_around(call))
            .or_else(|| self.latest_client(|client| client.session == session))
    }

    pub(in crate::server) fn last_window_of(&self, call: &Call) -> Option<WindowId> {
        self.clients.attached.get(&self.client_for(call, call.pane?)?)?.last_window
    }

    pub(in crate::server) fn last_session_of(&self, call: &Call) -> Option<SessionId> {
        self.clients.attached.get(&self.client_for(call, call.pane?)?)?.last_session
    }

    /// Focuses a pane, and shows it to the client that the command is for.
    pub(in crate::server) fn bring_to_view(&mut self, call: &Call, pane: PaneId) {
        match self.client_for(call, pane) {
            Some(id) => self.turn_client_to(id, pane),
            None => self.give_focus(pane),
        }
    }

    fn give_focus(&mut self, pane: PaneId) {
        if let Some(window) = self.mux.window_of_mut(pane) {
            window.focus_on(pane);
            let id = window.id;
            self.mux.select_window(id);
        }
        self.changed = true;
    }

    pub(super) fn turn_client_to(&mut self, id: ConnectionId, pane: PaneId) {
        let (Some(client), Some((session, window))) = (self.clients.attached.get_mut(&id), self.mux.window_of(pane))
        else {
            return;
        };
        let is_same_window = client.viewer.window == window.id && !client.drawn.slots.is_empty();
        if client.session != session.id {
            client.last_session = Some(std::mem::replace(&mut client.session, session.id));
        }
        if client.viewer.window != window.id {
            client.last_window = Some(std::mem::replace(&mut client.viewer.window, window.id));
        }
        let (read_only, had_solo) =
            (client.viewer.read_only, window.solo.is_some_and(|(_, size)| size == client.viewer.size));
        let again = spelled::attach_again(window.id, read_only);
        if !is_same_window {
            self.resume_with(id, again);
        }
        self.changed = true;
        if !read_only {
            self.give_focus(pane);
            self.take_window_size(id, had_solo);
            self.mark_seen(pane);
        }
    }

    /// Keeps every client on a window that exists, and tells panes whether they have the user's focus.
    pub(in crate::server) fn follow_windows(&mut self) {
        let lost: Vec<_> = self
            .clients
            .attached
            .iter()
            .filter(|(_, client)| self.mux.window(client.viewer.window).is_none())
            .map(|(&id, client)| {
                let last = client
                    .last_window
                    .and_then(|last| self.mux.window(last))
                    .filter(|(session, _)| session.id == client.session);
                (id, last.map(|(_, window)| window.focus).or(self.mux.focused_pane(Target::Session(client.session))))
            })
            .collect();
        for (id, next) in lost {
            match next {
                Some(pane) => self.turn_client_to(id, pane),
                None => self.send_away(id, "the session has ended"),
            }
        }
        self.environments.retain(|session| self.mux.session(session).is_some());

        let (mut watched, mut shown) = (Vec::new(), Vec::new());
        for client in self.clients.attached.values_mut() {
            client.needs_full_frame = true;
            client.viewer.copy_modes.retain(|pane, _| self.panes.contains_key(pane));
            if let Some((_, window)) = self.mux.window(client.viewer.window) {
                watched.extend(client.has_focus.then_some(window.focus));
                shown.extend(window.layout.panes());
            }
        }
        for (id, pane) in &mut self.panes {
            pane.rang_bell &= !shown.contains(id);
            if !pane.terminal.is_packed() && !shown.contains(id) && !self.timers.is_set(Timer::Pack(*id)) {
                self.timers.set(Timer::Pack(*id), QUIET);
            }
            let has_focus = watched.contains(id);
            if std::mem::replace(&mut pane.has_focus, has_focus) != has_focus && pane.terminal.modes().focus_events {
                pane.running_mut()
                    .into_iter()
                    .for_each(|running| running.write(if has_focus { b"\x1b[I" } else { b"\x1b[O" }));
            }
        }
        self.drop_unwatched_history();
    }
}
