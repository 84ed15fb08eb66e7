//! The mouse: it focuses, drags borders, scrolls, selects and opens menus, unless the pane has asked for it.

use std::time::{Duration, Instant};

use ratatui::layout::Position;

use super::Seat;
use super::keys::Keyboard;
use crate::input::{MouseAction, MouseEvent, encode_key, encode_mouse};
use crate::mux::{Axis, EdgeMove, Slot};
use crate::protocol::command::{Command, On, View};
use crate::protocol::{Code, Key, Mods, PaneId};
use crate::terminal::Mouse;
use crate::ui::{CopyOutcome, first_shown};

const MULTI_CLICK: Duration = Duration::from_millis(400);
const WHEEL_ROWS: i32 = 3;

/// What a client's mouse is in the middle of.
#[derive(Default)]
pub struct Pointer {
    /// What the button that is down took hold of.
    grip: Option<Grip>,
    last_click: Option<(Instant, Position, u8)>,
}

impl Pointer {
    /// Returns whether it is a single, a double or a triple click.
    fn count_click(&mut self, at: Position) -> u8 {
        let clicks = match self.last_click {
            Some((when, place, clicks)) if place == at && when.elapsed() < MULTI_CLICK => clicks % 3 + 1,
            _ => 1,
        };
        self.last_click = Some((Instant::now(), at, clicks));
        clicks
    }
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

fn slot_at(slots: &[Slot], at: Position) -> Option<Slot> {
    slots.iter().find(|slot| slot.area().contains(at)).copied()
}

/// A border is the right edge of the pane before it, and a status line the bottom edge of the pane above.
fn edge_at(slots: &[Slot], at: Position) -> Option<Grip> {
    if slot_at(slots, at).is_none() {
        let left = slot_at(slots, Position::new(at.x.checked_sub(1)?, at.y))?;
        return Some(Grip::Edge(left.pane, Axis::Across));
    }
    let above = slot_at(slots, Position::new(at.x, at.y.checked_sub(1)?))?;
    Some(Grip::Edge(above.pane, Axis::Down))
}

/// One client's mouse.
pub struct MouseHandler<'s, 'a>(pub &'s mut Seat<'a>);

impl MouseHandler<'_, '_> {
    /// Whether the config lets orca-tui use the mouse itself.
    fn is_enabled(&self) -> bool {
        self.0.workspace.config().mouse
    }

    fn is_copying(&self, pane: PaneId) -> bool {
        self.0.clients.attached.get(&self.0.id).is_some_and(|client| client.viewer.copy_modes.contains_key(&pane))
    }

    fn set_grip(&mut self, grip: Option<Grip>) {
        if let Some(client) = self.0.client() {
            client.pointer.grip = grip;
        }
    }

    pub fn on_event(&mut self, mut event: MouseEvent) {
        let is_press = matches!(event.action, MouseAction::Press(_));
        if is_press {
            self.0.note_use();
        }
        let Some(client) = self.0.client() else { return };
        event.row = client.picture.painter.drawn_row(event.row, client.viewer.size.rows);
        if let Some(overlay) = &mut client.viewer.overlay {
            client.pointer.grip = None;
            if is_press {
                if client.picture.pace.is_question_unread(Instant::now()) {
                    overlay.distrust_answer();
                }
                let response = overlay.on_mouse(event);
                self.0.on_overlay_response(response);
            }
            return;
        }
        let at = Position::new(event.col, event.row);
        let slot = slot_at(client.picture.drawn.reachable_slots(), at);
        let is_on_bar = at.y.saturating_add(1) == client.viewer.size.rows;
        if at.x >= client.viewer.room().cols
            && !is_on_bar
            && let (MouseAction::Press(wheel @ MouseAction::WHEEL_UP..), Some(first)) =
                (event.action, &mut client.viewer.sidebar)
        {
            *first = if wheel == MouseAction::WHEEL_UP { first.saturating_sub(1) } else { *first + 1 };
            client.redraw();
            return;
        }
        match (event.action, client.pointer.grip, slot) {
            (MouseAction::Press(MouseAction::WHEEL_UP..), _, Some(slot)) => self.on_wheel(slot, event),
            (MouseAction::Press(MouseAction::WHEEL_UP), ..) if is_on_bar && self.is_enabled() => {
                self.0.order(Command::window("previous").into(), false);
            }
            (MouseAction::Press(MouseAction::WHEEL_DOWN), ..) if is_on_bar && self.is_enabled() => {
                self.0.order(Command::window("next").into(), false);
            }
            (MouseAction::Press(button @ ..MouseAction::WHEEL_UP), ..) => self.on_press(button, slot, event),
            (MouseAction::Drag(_) | MouseAction::Release(_), Some(grip), _) => self.on_drag(grip, event),
            (MouseAction::Move, _, Some(slot)) if slot.content.contains(at) && self.is_programs(slot.pane, event) => {
                self.pass_to_program(slot, event);
            }
            _ => {}
        }
    }

    /// Whether the event is for the pane's program. Alt takes the mouse back from a program that has it.
    fn is_programs(&self, pane: PaneId, event: MouseEvent) -> bool {
        if !self.0.is_in_charge() || self.is_copying(pane) {
            return false;
        }
        let workspace = &*self.0.workspace;
        let is_wheel = matches!(event.action, MouseAction::Press(MouseAction::WHEEL_UP..));
        // A chat uses only the wheel.
        let is_unused = workspace.fleet().is_chat(pane) && !is_wheel;
        if self.is_enabled() && (event.mods.contains(Mods::ALT) || is_unused) {
            return false;
        }
        let has_asked = workspace.ptys.get(pane).is_some_and(|pty| pty.terminal.modes().mouse != Mouse::Off);
        has_asked && workspace.fleet().pane(pane).is_ok_and(|pane| pane.life.is_running())
    }

    fn pass_to_program(&mut self, slot: Slot, event: MouseEvent) {
        let Some(pty) = self.0.workspace.ptys.get_mut(slot.pane) else { return };
        let at = within(slot, event);
        let first = first_shown(pty.terminal.screen(), slot.content);
        let bytes =
            encode_mouse(MouseEvent { col: at.x + first.x, row: at.y + first.y, ..event }, pty.terminal.modes());
        pty.write(&bytes);
    }

    fn on_wheel(&mut self, slot: Slot, event: MouseEvent) {
        if self.is_programs(slot.pane, event) {
            self.pass_to_program(slot, event);
            return;
        }
        let is_up = match event.action {
            MouseAction::Press(MouseAction::WHEEL_UP) if self.is_enabled() => true,
            MouseAction::Press(MouseAction::WHEEL_DOWN) if self.is_enabled() => false,
            _ => return,
        };
        let is_copying = self.is_copying(slot.pane);
        let Some(modes) = self.0.workspace.ptys.get(slot.pane).map(|pty| pty.terminal.modes()) else { return };
        if modes.alternate_screen && !modes.no_alternate_scroll && !is_copying && self.0.is_in_charge() {
            let arrow = Key::plain(if is_up { Code::Up } else { Code::Down });
            let arrows = encode_key(arrow, modes).repeat(WHEEL_ROWS as usize);
            Keyboard(self.0).type_or_complain(slot.pane, arrows.as_bytes());
        } else if is_up || is_copying {
            let rows = if is_up { -WHEEL_ROWS } else { WHEEL_ROWS };
            self.0.with_copy_mode(slot.pane, true, |copy_mode| copy_mode.scroll(rows));
        }
    }

    fn on_press(&mut self, button: u8, slot: Option<Slot>, event: MouseEvent) {
        let at = Position::new(event.col, event.row);
        let is_enabled = self.is_enabled();
        let Some(client) = self.0.client() else { return };
        let clicks = client.pointer.count_click(at);
        client.pointer.grip = None;
        let drawn = &client.picture.drawn;
        if let Some((_, order)) = drawn.buttons.iter().rfind(|(area, _)| area.contains(at))
            && button == MouseAction::LEFT
            && is_enabled
        {
            let order = order.clone();
            self.0.order(order, false);
            return;
        }
        let edge = if is_enabled && client.is_in_charge() { edge_at(drawn.reachable_slots(), at) } else { None };
        let Some(slot) = slot else {
            self.set_grip(edge);
            return;
        };

        if is_enabled && self.0.typing_target() != Some(slot.pane) {
            self.0.turn_to(slot.pane);
        }
        if self.0.guard_cropped_question(slot.pane) {
            return;
        }
        self.0.take_window_size(true);
        let is_inside = slot.content.contains(at);
        if is_inside && self.is_programs(slot.pane, event) {
            self.set_grip(Some(Grip::Program(slot)));
            self.0.mark_seen(slot.pane);
            self.pass_to_program(slot, event);
            return;
        }
        if !is_enabled {
            return;
        }
        if button == MouseAction::RIGHT {
            self.0.order(Command::show(On::HERE, View::Menu).into(), false);
        } else if button == MouseAction::MIDDLE {
            self.0.order(Command::Paste(On::HERE.into()).into(), false);
        } else if !is_inside {
            self.set_grip(edge);
        } else if clicks == 1 && !self.is_copying(slot.pane) {
            self.set_grip(Some(Grip::Pressed(slot, within(slot, event))));
        } else {
            self.begin_selection(slot, within(slot, event), clicks);
        }
    }

    fn begin_selection(&mut self, slot: Slot, at: Position, clicks: u8) {
        self.set_grip(Some(Grip::Selecting(slot)));
        self.0.with_copy_mode(slot.pane, true, |copy_mode| {
            copy_mode.press(at, clicks);
            CopyOutcome::Stay
        });
    }

    fn on_drag(&mut self, grip: Grip, event: MouseEvent) {
        let is_release = matches!(event.action, MouseAction::Release(_));
        if is_release {
            self.set_grip(None);
        }
        match grip {
            Grip::Program(slot) => self.pass_to_program(slot, event),
            Grip::Edge(..) | Grip::Pressed(..) if is_release => {}
            Grip::Edge(pane, Axis::Across) => self.drag_edge(pane, Axis::Across, event.col),
            Grip::Edge(pane, Axis::Down) => self.drag_edge(pane, Axis::Down, event.row),
            Grip::Pressed(slot, start) => {
                self.begin_selection(slot, start, 1);
                self.on_drag(Grip::Selecting(slot), event);
            }
            Grip::Selecting(slot) => self.0.with_copy_mode(slot.pane, true, |copy_mode| {
                if is_release {
                    return copy_mode.release();
                }
                copy_mode.drag(within(slot, event).x, i32::from(event.row) - i32::from(slot.content.y));
                CopyOutcome::Stay
            }),
        }
    }

    fn drag_edge(&mut self, pane: PaneId, axis: Axis, to: u16) {
        self.0.take_window_size(true);
        let Some(window) = self.0.workspace.mux.window_of_mut(pane) else { return };
        let own = window.area_of(pane);
        let whole = window.area();
        let by = i32::from(to) - i32::from(axis.start(own) + axis.extent(own));
        window.layout.move_edge(pane, axis, EdgeMove::FarEdge(by), whole);
        self.0.workspace.resize_when_quiet();
    }
}
