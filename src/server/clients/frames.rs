//! Draws each client's frame: only if something that it shows has changed, and only what did.

use std::cmp::Reverse;
use std::time::{Duration, Instant};

use super::Client;
use super::flow::Turn;
use crate::mux::{Names, PHONE_COLS, Slot};
use crate::protocol::PaneId;
use crate::protocol::replies::STATUS_QUERY;
use crate::server::events::Timer;
use crate::server::{ConnectionId, Server};
use crate::terminal::Mouse;
use crate::ui::{self, Appearance, HostState};

impl Server {
    pub(in crate::server) fn draw_frames(&mut self) {
        if self.echo.awaited.is_some() {
            return;
        }
        // Whoever typed last comes first. Only one frame is drawn whole at each call, so that events get in between.
        let mut order: Vec<_> =
            self.clients.attached.iter().map(|(&id, client)| (Reverse(client.used_at), id)).collect();
        order.sort_unstable();
        let mut may_draw_whole = true;
        for (_, id) in order {
            // It is out of the table while it is drawn, so that the rest of the server can be read.
            if let Some(mut client) = self.clients.attached.remove(&id) {
                let is_whole = client.needs_full_frame;
                if is_whole && !may_draw_whole {
                    self.timers.set(Timer::Frame, Duration::ZERO);
                } else {
                    self.draw_if_due(id, &mut client);
                    may_draw_whole &= is_whole == client.needs_full_frame;
                }
                self.clients.attached.insert(id, client);
            }
        }
    }

    fn draw_if_due(&mut self, id: ConnectionId, client: &mut Client) {
        let focus = self.mux.window(client.viewer.window).map(|(_, window)| window.focus);
        let has_changed = |slot: &&Slot| {
            let revision = self.panes.get(&slot.pane).map(|pane| pane.terminal.revision());
            !client.viewer.copy_modes.contains_key(&slot.pane) && revision != client.revisions.get(&slot.pane).copied()
        };
        let mut changed: Vec<Slot> = client.drawn.slots.iter().filter(has_changed).copied().collect();
        if (changed.is_empty() && !client.needs_full_frame && client.extras.is_empty())
            || self.connections.has_backlog(id)
        {
            return;
        }
        let (now, own_changed) = (Instant::now(), changed.iter().any(|slot| Some(slot.pane) == focus));
        let turn = client.pace.turn(now, own_changed || client.needs_full_frame);
        match turn {
            Turn::After(wait) => return self.timers.set_within(Timer::Frame, wait),
            Turn::EchoOnly if !client.needs_full_frame && changed.len() > 1 => {
                changed.retain(|slot| Some(slot.pane) == focus);
                self.timers.set_within(Timer::Frame, Duration::from_millis(8));
            }
            _ => {}
        }

        let mut touched = vec![client.needs_full_frame; client.viewer.size.rows.into()];
        if std::mem::take(&mut client.needs_full_frame) {
            self.draw_everything(client);
        } else {
            for slot in changed {
                let Some(terminal) = self.panes.get_mut(&slot.pane).map(|pane| &mut pane.terminal) else { continue };
                let screen = terminal.screen();
                let since = client.revisions.insert(slot.pane, screen.revision()).unwrap_or(0);
                ui::draw_changed_rows(
                    &mut client.buffer,
                    screen,
                    slot.content,
                    since,
                    &client.drawn.covered,
                    &mut touched,
                );
            }
        }
        // Its cursor is read even if none of its cells were.
        if let Some(pane) = focus.and_then(|focus| self.panes.get_mut(&focus)) {
            pane.terminal.screen();
        }
        let state = self.host_state(client, focus);
        let mut frame =
            client.painter.paint(&client.buffer, |row| touched.get(usize::from(row)) == Some(&true), &state);
        frame.push_str(&std::mem::take(&mut client.extras));
        if !frame.is_empty() {
            frame.extend(client.pace.on_frame(now, frame.len(), &turn, own_changed).then_some(STATUS_QUERY));
            self.connections.send_frame(id, frame.as_bytes());
        } else if turn == Turn::Now {
            // A frame that came to nothing still cost its drawing, so it counts against the rate.
            client.pace.on_frame(now, 0, &turn, false);
        }
    }

    fn draw_everything(&mut self, client: &mut Client) {
        client.revisions.clear();
        let shown = self.mux.window(client.viewer.window).map(|(_, window)| window.layout.panes()).unwrap_or_default();
        for id in shown {
            if let Some(pane) = self.panes.get_mut(&id) {
                client.revisions.insert(id, pane.terminal.screen().revision());
            }
        }
        let look = Appearance::for_env(self.config.themes.for_terminal(client.palette.is_light()), &client.env);
        self.with_scene(client.viewer.size.cols < PHONE_COLS, |scene| {
            client.viewer.overlay.iter_mut().for_each(|overlay| overlay.refresh(scene));
            client.drawn = ui::draw(scene, &mut client.viewer, &look, &mut client.buffer);
        });
    }

    fn host_state(&self, client: &Client, focus: Option<PaneId>) -> HostState {
        let (table, pane) = (self.pane_table(), focus.and_then(|focus| self.panes.get(&focus)));
        let wanted = pane.map_or(Mouse::Off, |pane| pane.terminal.modes().mouse);
        let own_title = || {
            self.mux
                .window(client.viewer.window)
                .map(|(session, window)| format!("{}: {}", session.name, table.window_label(window)))
        };
        let title = pane
            .map(|pane| pane.terminal.title())
            .filter(|title| !title.is_empty())
            .map(String::from)
            .or_else(own_title);
        let mouse = if self.config.mouse { wanted.max(Mouse::Drags) } else { wanted };
        HostState { cursor: client.drawn.cursor(&table), mouse, title: title.unwrap_or_default() }
    }
}
