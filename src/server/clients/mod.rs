//! Attached terminals: what each looks at, what it types, and how it is told things.
//!
//! A key that stands for a command gives a [`KeyOrder`] to the loop. Nothing here runs one.

mod attendance;
mod buffers;
mod client;
mod clipboard_read;
mod copying;
mod flow;
mod folders;
mod frames;
mod history;
mod hosts;
mod images;
mod installed;
mod key_tables;
mod keys;
mod mouse;
mod notices;
mod reviews;
mod seat;
mod side_commands;
mod transcripts;

use std::collections::{BTreeMap, VecDeque};
use std::time::{Duration, Instant};

use super::events::{ConnectionId, Events, Jobs, Timers};
use super::workspace::{Announcement, Workspace};
use crate::images::ImageStore;
use crate::protocol::command::View;
use crate::protocol::{PaneId, SessionId, WindowId};
use crate::terminal::printable;
use crate::ui::{Bookmark, CopyMode, FolderFacts, Onlooker, Overlay, Toast};
pub use attendance::Attendance;
use buffers::Buffers;
pub use buffers::MAX_BUFFER_BYTES;
use client::Client;
pub use client::Newcomer;
pub use frames::Frames;
use history::HistoryList;
use hosts::Hosts;
pub use images::ImagePasting;
use images::ImageWork;
use installed::InstalledClis;
pub use notices::Notices;
pub use seat::{KeyOrder, Seat};
use side_commands::SideCommands;
use transcripts::Transcripts;

/// Every attached terminal, and what they share.
pub struct Clients {
    attached: BTreeMap<ConnectionId, Client>,
    /// The client whose first screen is to greet a newcomer.
    pub welcome: Option<ConnectionId>,
    pub buffers: Buffers,
    side_commands: SideCommands,
    palette_lines: Vec<String>,
    /// Where each review was left, newest first.
    bookmarks: VecDeque<Bookmark>,
    /// Messages that nobody was attached to see.
    unseen: Vec<Announcement>,
    history: HistoryList,
    hosts: Hosts,
    transcripts: Transcripts,
    folders: Jobs<(ConnectionId, FolderFacts)>,
    images: Jobs<ImageWork>,
    installed: InstalledClis,
    timers: Timers<ClientTimer>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum ClientTimer {
    Frame,
    Escape(ConnectionId),
    Hints(ConnectionId),
    Numbers(ConnectionId),
    Toast(ConnectionId),
    Ages(ConnectionId),
    Bar(ConnectionId),
    Said(ConnectionId),
    Search(ConnectionId),
    Transcript(ConnectionId),
    Clipboard(ConnectionId),
    Hosts,
    SweepImages,
}

impl Clients {
    pub fn new(events: &Events) -> Self {
        Self {
            attached: BTreeMap::new(),
            welcome: None,
            buffers: Buffers::default(),
            side_commands: SideCommands::new(events),
            palette_lines: Vec::new(),
            bookmarks: VecDeque::new(),
            unseen: Vec::new(),
            history: HistoryList::new(events),
            hosts: Hosts::new(events),
            transcripts: Transcripts::new(events),
            folders: Jobs::new(events),
            images: Jobs::new(events),
            installed: InstalledClis::new(events),
            timers: Timers::default(),
        }
    }

    pub fn ids(&self) -> Vec<ConnectionId> {
        self.attached.keys().copied().collect()
    }

    pub fn of_session(&self, session: SessionId) -> Vec<ConnectionId> {
        self.attached.iter().filter(|(_, client)| client.session == session).map(|(&id, _)| id).collect()
    }

    /// Those whose keys wait to be dealt with.
    pub fn with_input(&self) -> impl Iterator<Item = ConnectionId> {
        self.attached
            .iter()
            .filter(|(_, client)| !client.keys.inputs.is_empty() || !client.keys.orders.is_empty())
            .map(|(&id, _)| id)
    }

    pub fn shown_windows(&self) -> Vec<WindowId> {
        self.attached.values().map(|client| client.viewer.window).collect()
    }

    pub fn is_in_popup(&self, id: ConnectionId, workspace: &Workspace) -> bool {
        self.attached.get(&id).is_some_and(|client| workspace.popup_around(&client.env).is_some())
    }

    pub fn is_read_only(&self, id: ConnectionId) -> bool {
        self.attached.get(&id).is_some_and(|client| client.viewer.read_only)
    }

    pub fn session_of(&self, id: ConnectionId) -> Option<SessionId> {
        self.attached.get(&id).map(|client| client.session)
    }

    pub fn last_window_of(&self, id: ConnectionId) -> Option<WindowId> {
        self.attached.get(&id)?.last_window
    }

    pub fn last_session_of(&self, id: ConnectionId) -> Option<SessionId> {
        self.attached.get(&id)?.last_session
    }

    /// The focused pane of the window that a client shows.
    pub fn focus_of(&self, id: ConnectionId, workspace: &Workspace) -> Option<PaneId> {
        let (_, window) = workspace.mux.window(self.attached.get(&id)?.viewer.window)?;
        Some(window.focus)
    }

    fn latest(&self, suits: impl Fn(&Client) -> bool) -> Option<ConnectionId> {
        let suitable = self.attached.iter().filter(|(_, client)| client.is_in_charge() && suits(client));
        suitable.max_by_key(|(_, client)| client.used_at).map(|(&id, _)| id)
    }

    /// The client that was used last of those that show a window, and are not read-only.
    pub fn latest_at(&self, window: WindowId) -> Option<ConnectionId> {
        self.latest(|client| client.viewer.window == window)
    }

    pub fn latest_in(&self, session: SessionId) -> Option<ConnectionId> {
        self.latest(|client| client.session == session)
    }

    /// Shows a message on one client's screen, for as long as it takes to read.
    pub fn toast(&mut self, id: ConnectionId, text: &str, is_error: bool) {
        let Some(client) = self.attached.get_mut(&id) else { return };
        let lines: Vec<String> = text.lines().map(printable).collect();
        client.viewer.toast = Some(Toast { text: lines.join("\n"), is_error });
        client.redraw();
        let reading_time = Duration::from_millis(2000 + 50 * text.len().min(400) as u64);
        self.timers.set(ClientTimer::Toast(id), if is_error { reading_time * 2 } else { reading_time });
    }

    pub fn open_overlay(&mut self, id: ConnectionId, overlay: Overlay) {
        if let Some(client) = self.attached.get_mut(&id) {
            client.viewer.overlay = Some(overlay.over(client.viewer.overlay.take()));
            client.redraw();
        }
    }

    pub fn onlooker(&self, id: ConnectionId) -> Option<Onlooker> {
        Some(self.attached.get(&id)?.viewer.as_onlooker())
    }

    /// For a terminal on which something else has drawn.
    pub fn repaint(&mut self, id: ConnectionId) {
        self.change(id, |client| {
            client.picture.painter.forget_screen();
            client.redraw();
        });
    }

    pub fn close_overlay(&mut self, id: ConnectionId) {
        if let Some(client) = self.attached.get_mut(&id) {
            client.viewer.overlay = None;
            client.redraw();
        }
    }

    /// Asks the other hosts for their agents, if anyone has that list open.
    pub fn ask_hosts(&mut self, workspace: &Workspace) {
        // A client that is looking lends its environment, for the sake of its SSH agent.
        let looking = self.attached.values().find(|client| client.shows_agents());
        let names = &workspace.config().hosts;
        match looking {
            Some(client) => self.hosts.ask(names, &client.env),
            None => self.hosts.forget(),
        }
        self.plan_next_ask();
    }

    fn plan_next_ask(&mut self) {
        if let Some(wait) = self.hosts.next_ask() {
            self.timers.set_within(ClientTimer::Hosts, wait);
        }
    }

    /// After a change or a key: lets go of what nobody looks at any more, and has open transcripts looked at again.
    fn follow_views(&mut self) {
        let shows_history = self.attached.values().any(|client| client.shows(View::History));
        if !self.attached.values().any(Client::shows_agents) {
            self.hosts.forget();
        }
        if !shows_history {
            self.history.clear();
        }
        self.read_transcripts_soon();
    }

    fn read_transcripts_soon(&mut self) {
        for id in self.transcripts.readers() {
            self.timers.set_within(ClientTimer::Transcript(id), transcripts::READ_DELAY);
        }
    }

    /// For `Event::Viewed`.
    pub fn hear_of_changes(&mut self) {
        if self.transcripts.take_changes() {
            self.read_transcripts_soon();
        }
        self.hosts.take_news();
        self.plan_next_ask();
    }

    /// Takes what has been read for the overlays.
    pub fn take_done(&mut self, workspace: &mut Workspace) {
        if self.side_commands.take_done(&mut workspace.messages) {
            for client in self.attached.values_mut() {
                client.redraw();
            }
        }
        workspace.is_changed |= self.history.take_done();
        workspace.is_changed |= self.hosts.take_done();
        self.plan_next_ask();
        self.installed.take_done();
        while let Some((id, facts)) = self.folders.take_done() {
            self.change(id, |client| {
                if let Some(form) = client.launcher() {
                    form.take_facts(facts);
                    client.redraw();
                }
            });
            self.look_for_launcher(id, workspace);
        }
        while let Some(work) = self.images.take_done() {
            match work {
                ImageWork::NoReader(id, pane) => ImagePasting(&mut Seat::new(id, self, workspace)).ask_terminal(pane),
                ImageWork::Stored(id, pane, stored) => {
                    ImagePasting(&mut Seat::new(id, self, workspace)).on_stored(pane, stored);
                }
                ImageWork::Swept { is_empty: true } => {}
                ImageWork::Swept { is_empty: false } => self.sweep_images_later(),
            }
        }
        while let Some(read) = self.transcripts.take_done() {
            if let Some(wait) = read.look_again_after {
                self.timers.set_within(ClientTimer::Transcript(read.client), wait);
            }
            if let (Some(client), Some(page)) = (self.attached.get_mut(&read.client), read.page)
                && let Some(reader) = client.viewer.overlay.as_mut().and_then(Overlay::reader)
            {
                reader.messages.show(page);
                client.redraw();
            }
        }
    }

    fn look_for_launcher(&mut self, id: ConnectionId, workspace: &Workspace) {
        if let Some(query) = self.attached.get_mut(&id).and_then(Client::launcher).and_then(|form| form.next_query()) {
            let look = folders::look(query, workspace);
            self.folders.begin(move || (id, look()));
        }
    }

    fn read_transcript(&mut self, id: ConnectionId, workspace: &Workspace) {
        let overlay = self.attached.get_mut(&id).and_then(|client| client.viewer.overlay.as_mut());
        match overlay.and_then(Overlay::reader) {
            Some(reader) => self.transcripts.read(id, reader.messages.wanted(), workspace.fleet()),
            None => self.transcripts.forget(id),
        }
    }

    pub fn next_timer(&self) -> Option<Instant> {
        self.timers.next()
    }

    pub fn fire_timers(&mut self, now: Instant, workspace: &Workspace) {
        while let Some(timer) = self.timers.take_due(now) {
            match timer {
                // Frames are drawn at the end of every turn of the loop.
                ClientTimer::Frame => {}
                ClientTimer::Hosts => self.ask_hosts(workspace),
                ClientTimer::Clipboard(id) => self.give_up_on_clipboard(id),
                ClientTimer::SweepImages => self.sweep_images(ImageStore::in_state(&workspace.paths.state)),
                ClientTimer::Transcript(id) => self.read_transcript(id, workspace),
                ClientTimer::Ages(id) | ClientTimer::Bar(id) => self.change(id, Client::redraw),
                ClientTimer::Said(id) => self.search_history(id),
                ClientTimer::Search(id) => self.go_on_searching(id),
                ClientTimer::Escape(id) => self.change(id, |client| {
                    let inputs = client.keys.decoder.time_out();
                    client.keys.inputs.extend(inputs);
                }),
                ClientTimer::Hints(id) => self.change(id, |client| {
                    if client.viewer.pending.is_some() {
                        client.viewer.shows_hints = true;
                        client.redraw();
                    }
                }),
                ClientTimer::Numbers(id) => self.change(id, |client| {
                    if client.viewer.overlay.take_if(|overlay| overlay.shows(View::Numbers)).is_some() {
                        client.redraw();
                    }
                }),
                ClientTimer::Toast(id) => self.change(id, |client| {
                    if client.viewer.toast.take().is_some() {
                        client.redraw();
                    }
                }),
            }
        }
    }

    fn change(&mut self, id: ConnectionId, change: impl FnOnce(&mut Client)) {
        if let Some(client) = self.attached.get_mut(&id) {
            change(client);
        }
    }

    fn search_history(&mut self, id: ConnectionId) {
        let Some(client) = self.attached.get_mut(&id) else { return };
        if let Some(query) = client.viewer.overlay.as_ref().and_then(Overlay::history_query) {
            self.history.search(query);
            client.redraw();
        }
    }

    fn go_on_searching(&mut self, id: ConnectionId) {
        let Some(client) = self.attached.get_mut(&id) else { return };
        for copy_mode in client.viewer.copy_modes.values_mut() {
            copy_mode.go_on_searching();
        }
        if client.viewer.copy_modes.values().any(CopyMode::is_searching) {
            self.timers.set(ClientTimer::Search(id), Duration::ZERO);
        } else {
            client.redraw();
        }
    }
}
