//! The mouse: it focuses, drags borders, scrolls, selects and opens menus, unless the pane has asked for it.

use std::time::{Duration, Instant};

use ratatui::layout::Position;

use crate::input::{MouseAction, MouseEvent, encode_key, encode_mouse};
use crate::mux::{Axis, EdgeMove, Slot};
use crate::protocol::command::{Command, On, View};
use crate::protocol::{Code, Key, Mods, PaneId};
use crate::server::{ConnectionId, Server};
use crate::terminal::Mouse;
use crate::ui::{CopyOutcome, first_shown};

const MULTI_CLICK: Duration = Duration::from_millis(400);
const WHEEL_ROWS: i32 = 3;

#[derive(Default)]
pub struct Pointer {
    /// What the button that is down took hold of.
    grip: Option<Grip>,
    last_click: Option<(Instant, Position, u8)>,
}

#[derive(Clone, Copy)]
enum Grip {
    /// The right or bottom edge of this pane.
    Edge(PaneId, Axis),
    Program(Slot),
    /// A press in a pane, which becomes a selection if the mouse moves.
    Pressed(Slot, Position),
    Selecting(Slot),
}

/// A position in the client, as one in the pane's area.
fn within(slot: Slot, event: MouseEvent) -> Position {
    let area = slot.content;
    Position::new(
        event.col.saturating_sub(area.x).min(area.width.saturating_sub(1)),
        event.row.saturating_sub(area.y).min(area.height.saturating_sub(1)),
    )
}

impl Server {
    pub(super) fn on_mouse(&mut self, id: ConnectionId, event: MouseEvent) {
        if matches!(event.action, MouseAction::Press(_)) {
            self.note_use(id);
        }
        let Some(client) = self.clients.attached.get_mut(&id) else { return };
        if let Some(overlay) = &mut client.viewer.overlay {
            client.pointer.grip = None;
            let response = matches!(event.action, MouseAction::Press(_)).then(|| overlay.on_mouse(event));
            return response.into_iter().for_each(|response| self.on_overlay_response(id, response));
        }
        let at = Position::new(event.col, event.row);
        let slot = client.drawn.slots.iter().find(|slot| slot.area().contains(at)).copied();
        match (event.action, client.pointer.grip, slot) {
            (MouseAction::Press(MouseAction::WHEEL_UP..), _, Some(slot)) => self.on_wheel(id, slot, event),
            (MouseAction::Press(button @ (MouseAction::WHEEL_UP | MouseAction::WHEEL_DOWN)), ..)
                if at.y + 1 == client.viewer.size.rows && self.config.mouse =>
            {
                self.run_for_client(
                    id,
                    Command::window(if button == MouseAction::WHEEL_UP { "previous" } else { "next" }).into(),
                    false,
                );
            }
            (MouseAction::Press(button @ ..MouseAction::WHEEL_UP), ..) => self.on_press(id, button, slot, event),
            (MouseAction::Drag(_) | MouseAction::Release(_), Some(grip), _) => self.on_drag(id, grip, event),
            (MouseAction::Move, _, Some(slot))
                if slot.content.contains(at) && self.wants_mouse(id, slot.pane, event) =>
            {
                self.mouse_to_pane(slot, event)
            }
            _ => {}
        }
    }

    /// Alt takes the mouse back from a program that has it.
    fn wants_mouse(&self, id: ConnectionId, pane: PaneId, event: MouseEvent) -> bool {
        let is_ours = self
            .clients
            .attached
            .get(&id)
            .is_none_or(|client| client.viewer.read_only || client.viewer.copy_modes.contains_key(&pane));
        // A chat uses only the wheel.
        let is_unused = self.is_chat(pane) && !matches!(event.action, MouseAction::Press(MouseAction::WHEEL_UP..));
        let is_taken_back = self.config.mouse && (event.mods.contains(Mods::ALT) || is_unused);
        !is_ours
            && !is_taken_back
            && self.panes.get(&pane).is_some_and(|pane| pane.is_running() && pane.terminal.modes().mouse != Mouse::Off)
    }

    fn mouse_to_pane(&mut self, slot: Slot, event: MouseEvent) {
        let Some(pane) = self.panes.get_mut(&slot.pane) else { return };
        let (at, first) = (within(slot, event), first_shown(pane.terminal.screen(), slot.content));
        let bytes =
            encode_mouse(MouseEvent { col: at.x + first.x, row: at.y + first.y, ..event }, pane.terminal.modes());
        pane.running_mut().into_iter().for_each(|running| running.write(&bytes));
    }

    fn set_grip(&mut self, id: ConnectionId, grip: Option<Grip>) {
        self.clients.attached.get_mut(&id).into_iter().for_each(|client| client.pointer.grip = grip);
    }

    fn on_wheel(&mut self, id: ConnectionId, slot: Slot, event: MouseEvent) {
        if self.wants_mouse(id, slot.pane, event) {
            return self.mouse_to_pane(slot, event);
        }
        let up = match event.action {
            MouseAction::Press(button @ (MouseAction::WHEEL_UP | MouseAction::WHEEL_DOWN)) if self.config.mouse => {
                button == MouseAction::WHEEL_UP
            }
            _ => return,
        };
        let (Some(client), Some(pane)) = (self.clients.attached.get(&id), self.panes.get(&slot.pane)) else { return };
        let (modes, is_copying) = (pane.terminal.modes(), client.viewer.copy_modes.contains_key(&slot.pane));
        if modes.alternate_screen && !modes.no_alternate_scroll && !is_copying && !client.viewer.read_only {
            let arrows =
                encode_key(Key::plain(if up { Code::Up } else { Code::Down }), modes).repeat(WHEEL_ROWS as usize);
            return self.type_or_complain(id, slot.pane, arrows.as_bytes());
        }
        if up || is_copying {
            self.with_copy_mode(id, slot.pane, true, |copy_mode| {
                copy_mode.scroll(if up { -WHEEL_ROWS } else { WHEEL_ROWS })
            });
        }
    }

    fn on_press(&mut self, id: ConnectionId, button: u8, slot: Option<Slot>, event: MouseEvent) {
        let (at, Some(client)) = (Position::new(event.col, event.row), self.clients.attached.get_mut(&id)) else {
            return;
        };
        let clicks = client
            .pointer
            .last_click
            .filter(|&(when, place, _)| place == at && when.elapsed() < MULTI_CLICK)
            .map_or(1, |(.., clicks)| clicks % 3 + 1);
        (client.pointer.last_click, client.pointer.grip) = (Some((Instant::now(), at, clicks)), None);
        let pressed =
            client.drawn.buttons.iter().rfind(|(area, _)| area.contains(at)).map(|(_, command)| command.clone());
        // A border is the right edge of the pane before it, and a status line the bottom edge of the pane above.
        let beside = |x: Option<u16>, y: Option<u16>| {
            client.drawn.slots.iter().find(|slot| x.zip(y).is_some_and(|place| slot.area().contains(place.into())))
        };
        let edge = match slot {
            None => beside(at.x.checked_sub(1), Some(at.y)).map(|left| Grip::Edge(left.pane, Axis::Across)),
            Some(_) => beside(Some(at.x), at.y.checked_sub(1)).map(|above| Grip::Edge(above.pane, Axis::Down)),
        };
        let (edge, is_copying) = (
            edge.filter(|_| !client.viewer.read_only),
            slot.is_some_and(|slot| client.viewer.copy_modes.contains_key(&slot.pane)),
        );
        if let Some(command) = pressed.filter(|_| button == MouseAction::LEFT && self.config.mouse) {
            return self.run_for_client(id, command.into(), false);
        }
        let Some(slot) = slot else { return self.set_grip(id, edge.filter(|_| self.config.mouse)) };
        if self.config.mouse && self.focus_of(id) != Some(slot.pane) {
            self.turn_client_to(id, slot.pane);
        }
        self.take_window_size(id, true);
        let (inside, target) = (slot.content.contains(at), On::id(slot.pane));
        match button {
            _ if inside && self.wants_mouse(id, slot.pane, event) => {
                self.set_grip(id, Some(Grip::Program(slot)));
                self.mark_seen(slot.pane);
                self.mouse_to_pane(slot, event);
            }
            _ if !self.config.mouse => {}
            MouseAction::RIGHT => self.run_for_client(id, Command::show(target, View::Menu).into(), false),
            MouseAction::MIDDLE => self.run_for_client(id, Command::Paste(target).into(), false),
            _ if !inside => self.set_grip(id, edge),
            _ if clicks == 1 && !is_copying => self.set_grip(id, Some(Grip::Pressed(slot, within(slot, event)))),
            _ => self.begin_selection(id, slot, within(slot, event), clicks),
        }
    }

    fn begin_selection(&mut self, id: ConnectionId, slot: Slot, at: Position, clicks: u8) {
        self.set_grip(id, Some(Grip::Selecting(slot)));
        self.with_copy_mode(id, slot.pane, true, |copy_mode| {
            copy_mode.press(at, clicks);
            CopyOutcome::Stay
        });
    }

    fn on_drag(&mut self, id: ConnectionId, grip: Grip, event: MouseEvent) {
        let is_release = matches!(event.action, MouseAction::Release(_));
        if is_release {
            self.set_grip(id, None);
        }
        match grip {
            Grip::Program(slot) => self.mouse_to_pane(slot, event),
            Grip::Edge(pane, axis) if !is_release => {
                self.drag_edge(id, pane, axis, if axis == Axis::Across { event.col } else { event.row })
            }
            Grip::Pressed(slot, start) if !is_release => {
                self.begin_selection(id, slot, start, 1);
                self.on_drag(id, Grip::Selecting(slot), event);
            }
            Grip::Selecting(slot) => self.with_copy_mode(id, slot.pane, true, |copy_mode| {
                if is_release {
                    return copy_mode.release();
                }
                copy_mode.drag(within(slot, event).x, i32::from(event.row) - i32::from(slot.content.y));
                CopyOutcome::Stay
            }),
            Grip::Edge(..) | Grip::Pressed(..) => {}
        }
    }

    fn drag_edge(&mut self, id: ConnectionId, pane: PaneId, axis: Axis, to: u16) {
        self.take_window_size(id, true);
        if let Some(window) = self.mux.window_of_mut(pane) {
            let (own, whole) = (window.area_of(pane), window.area());
            window.layout.move_edge(
                pane,
                axis,
                EdgeMove::FarEdge(i32::from(to) - i32::from(axis.start(own) + axis.extent(own))),
                whole,
            );
            self.pace_resizes();
        }
    }
}
