//! Draws each client's frame: only if something that it shows has changed, and only what did.

use std::cmp::Reverse;
use std::time::{Duration, Instant};

use jiff::Timestamp;

use super::client::Client;
use super::flow::Turn;
use super::{ClientTimer, Clients};
use crate::mux::{Names, PHONE_COLS, Slot};
use crate::protocol::PaneId;
use crate::protocol::replies::STATUS_QUERY;
use crate::server::connections::Connections;
use crate::server::events::ConnectionId;
use crate::server::workspace::Workspace;
use crate::terminal::Mouse;
use crate::ui::{self, Appearance, HostState, Perishables, Scene};

/// How soon the other panes are drawn after a frame that held only an echo.
const AFTER_ECHO: Duration = Duration::from_millis(8);
/// How old a frame may be that tells times to the minute.
const AGES_LAST: Duration = Duration::from_secs(30);

/// Lends out all that drawing reads. `trouble` is for the bar.
pub fn with_scene<T>(
    clients: &Clients,
    workspace: &Workspace,
    trouble: Option<&str>,
    narrow: bool,
    look_at: impl FnOnce(&Scene<'_>) -> T,
) -> T {
    look_at(&Scene {
        mux: &workspace.mux,
        config: workspace.config(),
        ledger: workspace.ledger(),
        usage: &workspace.fleet().usage,
        panes: &workspace.table(),
        history: &clients.history.found,
        said: &clients.history.said,
        hosts: &clients.hosts.listed,
        installed: &clients.installed.found,
        messages: &workspace.messages.log,
        outputs: &clients.side_commands.outputs,
        trouble,
        narrow,
        home: &workspace.paths.home,
        now: Timestamp::now(),
    })
}

/// The clients, with what their frames are drawn from and sent to.
pub struct Frames<'a> {
    pub clients: &'a mut Clients,
    pub workspace: &'a mut Workspace,
    pub connections: &'a mut Connections,
    pub is_saving_stuck: bool,
    /// A command is waiting for its change to be on disk.
    pub is_save_awaited: bool,
}

impl Frames<'_> {
    pub fn draw(&mut self) {
        if self.workspace.ptys.is_awaiting_echo() {
            return;
        }
        // Whoever typed last comes first. Only one frame is drawn whole at each call, so that events get in between.
        let mut order: Vec<_> =
            self.clients.attached.iter().map(|(&id, client)| (Reverse(client.used_at), id)).collect();
        order.sort_unstable();
        let mut may_draw_whole = true;
        for (_, id) in order {
            // It is out of the table while it is drawn, so that the rest can be read.
            let Some(mut client) = self.clients.attached.remove(&id) else { continue };
            let is_whole = client.picture.needs_full_frame;
            if is_whole
                && self.is_save_awaited
                && let Some(wait) = client.picture.pace.give_way(Instant::now(), client.used_at)
            {
                self.clients.timers.set_within(ClientTimer::Frame, wait);
            } else if is_whole && !may_draw_whole {
                self.clients.timers.set(ClientTimer::Frame, Duration::ZERO);
            } else {
                self.draw_if_due(id, &mut client);
                if is_whole && !client.picture.needs_full_frame {
                    may_draw_whole = false;
                }
            }
            self.clients.attached.insert(id, client);
        }
    }

    fn changed_slots(&self, client: &Client) -> Vec<Slot> {
        let has_changed = |slot: &&Slot| {
            let revision = self.workspace.ptys.get(slot.pane).map(|pty| pty.terminal.revision());
            let drawn_at = client.picture.revisions.get(&slot.pane).copied();
            revision != drawn_at && !client.viewer.copy_modes.contains_key(&slot.pane)
        };
        client.picture.drawn.slots.iter().filter(has_changed).copied().collect()
    }

    fn draw_if_due(&mut self, id: ConnectionId, client: &mut Client) {
        let mut changed = self.changed_slots(client);
        let picture = &client.picture;
        let revision_of = |pane| self.workspace.ptys.get(pane).map(|pty| pty.terminal.revision());
        let is_preview_old = picture.previewed.is_some_and(|(pane, drawn_at)| revision_of(pane) != Some(drawn_at));
        // The sidebar has no clock of its own, so its ages catch up when there is a frame anyway.
        let is_sidebar_old =
            client.viewer.shows_sidebar() && !changed.is_empty() && picture.drawn_whole_at.elapsed() > AGES_LAST;
        let is_title_old =
            picture.drawn.perishables.has_titles && picture.title_changes != self.workspace.ptys.title_changes;
        if is_preview_old || is_sidebar_old || is_title_old {
            client.redraw();
        }
        let is_whole = client.picture.needs_full_frame;
        let has_news = !changed.is_empty() || is_whole || !client.picture.extras.is_empty();
        if !has_news || self.connections.is_sending_frame(id) {
            return;
        }
        let now = Instant::now();
        let focus = self.workspace.mux.window(client.viewer.window).map(|(_, window)| window.typing_target());
        let own_changed = changed.iter().any(|slot| Some(slot.pane) == focus);
        let turn = client.picture.pace.turn(now, own_changed || is_whole);
        match turn {
            Turn::After(wait) => {
                self.clients.timers.set_within(ClientTimer::Frame, wait);
                return;
            }
            Turn::EchoOnly if !is_whole && changed.len() > 1 => {
                changed.retain(|slot| Some(slot.pane) == focus);
                self.clients.timers.set_within(ClientTimer::Frame, AFTER_ECHO);
            }
            Turn::EchoOnly | Turn::Now => {}
        }

        let asked_before = client.picture.drawn.asked.clone();
        let mut frame = self.paint(client, &changed, focus);
        let is_new_question = client.picture.drawn.asked.is_some() && client.picture.drawn.asked != asked_before;
        if is_new_question {
            client.picture.pace.on_question(now);
        }
        if client.picture.drawn.goes_stale {
            self.clients.timers.set_within(ClientTimer::Ages(id), AGES_LAST);
        } else {
            self.clients.timers.cancel(ClientTimer::Ages(id));
        }
        if is_whole && let Some(pane) = focus {
            self.keep_bar_fresh(id, &client.picture.drawn.perishables, pane);
        }
        let pace = &mut client.picture.pace;
        if !frame.is_empty() || is_new_question {
            if pace.on_frame(now, frame.len(), &turn, own_changed) {
                frame.push_str(STATUS_QUERY);
            }
            self.connections.send_frame(id, frame.as_bytes());
        } else if turn == Turn::Now {
            // A frame that came to nothing still cost its drawing, so it counts against the rate.
            pace.on_frame(now, 0, &turn, false);
        }
    }

    /// Runs the commands that are due, and sets a timer for when the screen will next be out of date, if it ever will.
    fn keep_bar_fresh(&mut self, id: ConnectionId, shown: &Perishables, pane: PaneId) {
        let interval = Duration::from_secs(self.workspace.config().bar.interval_seconds.into());
        // All clients share a command's output, so it cannot depend on the folder of the pane that one of them is in.
        let shell = || self.workspace.shell_beside(pane).in_folder(self.workspace.paths.home.clone());
        let mut waits = Vec::from_iter(self.clients.side_commands.keep_fresh(&shown.commands, interval, shell));
        let until_next = |period: Duration| {
            period - Duration::from_millis(Timestamp::now().as_millisecond().unsigned_abs() % period.as_millis() as u64)
        };
        if shown.has_seconds && !interval.is_zero() {
            waits.push(until_next(interval));
        }
        if shown.has_minutes {
            waits.push(until_next(Duration::from_secs(60)));
        }
        match waits.into_iter().min() {
            Some(wait) => self.clients.timers.set(ClientTimer::Bar(id), wait),
            None => self.clients.timers.cancel(ClientTimer::Bar(id)),
        }
    }

    /// Returns what is to be sent to its terminal.
    fn paint(&mut self, client: &mut Client, changed: &[Slot], focus: Option<PaneId>) -> String {
        let mut touched = vec![client.picture.needs_full_frame; client.viewer.size.rows.into()];
        if client.picture.needs_full_frame {
            self.draw_everything(client);
        } else {
            let picture = &mut client.picture;
            for slot in changed {
                let Some(pty) = self.workspace.ptys.get(slot.pane) else { continue };
                let screen = pty.terminal.screen();
                let since = picture.revisions.insert(slot.pane, screen.revision()).unwrap_or(0);
                let covered = picture.drawn.covers_of(slot.pane);
                ui::draw_changed_rows(&mut picture.buffer, screen, slot.content, since, covered, &mut touched);
                picture.drawn.tint(&mut picture.buffer, *slot);
            }
        }
        let state = self.host_state(client, focus);
        let picture = &mut client.picture;
        let mut frame =
            picture.painter.paint(&picture.buffer, |row| touched.get(usize::from(row)) == Some(&true), &state);
        frame.push_str(&std::mem::take(&mut picture.extras));
        frame
    }

    fn draw_everything(&mut self, client: &mut Client) {
        let picture = &mut client.picture;
        picture.needs_full_frame = false;
        picture.pace.on_whole_frame();
        picture.drawn_whole_at = Instant::now();
        picture.previewed = None;
        picture.title_changes = self.workspace.ptys.title_changes;
        picture.revisions.clear();
        let shown = self.workspace.mux.window(client.viewer.window).map(|(_, window)| window);
        let panes = shown.into_iter().flat_map(|window| window.layout.panes().into_iter().chain(window.popup_pane()));
        for id in panes {
            if let Some(pty) = self.workspace.ptys.get(id) {
                picture.revisions.insert(id, pty.terminal.screen().revision());
            }
        }
        let theme = self.workspace.config().themes.for_terminal(client.palette.is_light());
        let appearance = Appearance::for_env(theme, &client.env);
        let is_narrow = client.viewer.size.cols < PHONE_COLS;
        if let Some(overlay) = &mut client.viewer.overlay {
            with_scene(self.clients, self.workspace, None, is_narrow, |scene| overlay.refresh(scene));
            if let Some(pane) = overlay.previewed_pane()
                && let Some(pty) = self.workspace.ptys.get(pane)
            {
                picture.previewed = Some((pane, pty.terminal.screen().revision()));
            }
        }
        with_scene(self.clients, self.workspace, self.trouble().as_deref(), is_narrow, |scene| {
            picture.drawn = ui::draw(scene, &mut client.viewer, &appearance, &mut picture.buffer);
        });
    }

    /// In a few words, for the bar. The messages have the rest.
    fn trouble(&self) -> Option<String> {
        if self.is_saving_stuck {
            return Some("state is not being saved".into());
        }
        let panes = self.workspace.fleet().panes.values();
        let held_back = panes.filter(|pane| pane.held_back && pane.life.refusal().is_some()).count();
        (held_back > 0).then(|| format!("{held_back} held back"))
    }

    fn host_state(&self, client: &Client, focus: Option<PaneId>) -> HostState {
        let table = self.workspace.table();
        let terminal = focus.and_then(|focus| self.workspace.ptys.get(focus)).map(|pty| &pty.terminal);
        let title = match (focus.map(|pane| table.title(pane)), self.workspace.mux.window(client.viewer.window)) {
            _ if let Some(title) = &client.picture.drawn.title => title.clone(),
            (Some(title), _) if !title.is_empty() => title.into(),
            (_, Some((session, window))) => format!("{}: {}", session.name, table.window_label(window)),
            (_, None) => String::new(),
        };
        let wanted = terminal.map_or(Mouse::Off, |terminal| terminal.modes().mouse);
        let mouse = if self.workspace.config().mouse { wanted.max(Mouse::Drags) } else { wanted };
        HostState { cursor: client.picture.drawn.cursor(&table), mouse, title }
    }
}
