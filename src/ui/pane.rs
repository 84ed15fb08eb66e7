//! A pane on the screen: its cells, its banner, and the borders between panes.

use ratatui::buffer::{Buffer, Cell};
use ratatui::layout::{Position, Rect};

use super::appearance::Tone;
use super::canvas::{Canvas, flow_height, key_hint, row_of, wrap};
use super::formats::Stylist;
use super::{Banner, CopyMode, CursorOwner, ProcessState, Scene, painter, status_line};
use crate::mux::{Popup, Slot, Window};
use crate::protocol::{PaneId, Size};
use crate::terminal::{Attrs, Cursor, Screen, Style};
use ratatui::widgets::{Clear, Widget};

const MAX_BANNER_COLUMNS: u16 = 96;

/// A pane sized for a larger client is shown in part: the part with the cursor.
pub fn first_shown(screen: Screen<'_>, area: Rect) -> Position {
    let cursor = screen.cursor();
    Position::new((cursor.col + 1).saturating_sub(area.width), (cursor.row + 1).saturating_sub(area.height))
}

/// A pane's cursor, in the client's coordinates.
pub fn cursor(screen: Screen<'_>, area: Rect) -> Option<Cursor> {
    let cursor = screen.cursor();
    let first = first_shown(screen, area);
    (!area.is_empty()).then(|| Cursor {
        row: area.y + cursor.row - first.y,
        col: area.x + cursor.col - first.x,
        ..cursor
    })
}

/// Draws the rows that changed after `revision`, around whatever covers them, and marks them in `touched`.
pub fn draw_changed_rows(
    buffer: &mut Buffer,
    screen: Screen<'_>,
    area: Rect,
    revision: u64,
    covered: &[Rect],
    touched: &mut [bool],
) {
    let area = area.intersection(buffer.area);
    let first = first_shown(screen, area);
    let size = screen.size();
    let is_cropped = size.cols > area.width || size.rows > area.height;
    let blank = screen.blank_style();
    let is_blank_coloured = !blank.is_plain();
    let over: Vec<Rect> = covered.iter().copied().filter(|cover| cover.intersects(area)).collect();
    for row in (0..area.height).filter(|&row| area.width > 0 && (is_cropped || screen.row_changed_since(row, revision)))
    {
        let y = area.y + row;
        if let Some(mark) = touched.get_mut(usize::from(y)) {
            *mark = true;
        }
        let start = buffer.index_of(area.x, y);
        let cells = screen.columns(first.y + row);
        let is_hidden =
            |col: u16| col >= area.width || over.iter().any(|cover| cover.contains(Position::new(area.x + col, y)));
        for (col, target) in (0..area.width).zip(&mut buffer.content[start..]).filter(|(col, _)| !is_hidden(*col)) {
            match cells.get(usize::from(first.x + col)) {
                Some(cell) if cell.width == 0 && col > 0 => painter::set_cell(target, "", Style::default(), None),
                Some(cell) if cell.width == 2 && is_hidden(col + 1) => {
                    painter::set_cell(target, " ", cell.pen.style, None);
                }
                Some(cell) => painter::set_cell(target, &cell.text, cell.pen.style, cell.pen.link.as_deref()),
                None if is_blank_coloured && first.x + col < size.cols && first.y + row < size.rows => {
                    painter::set_cell(target, " ", blank, None);
                }
                None => target.reset(),
            }
        }
        if size.cols > area.width {
            let has_text = |col: u16| cells.get(usize::from(col)).is_some_and(|cell| !cell.text.trim().is_empty());
            let edges = [(0, 0..first.x, "‹"), (area.width - 1, first.x + area.width..size.cols, "›")];
            for (col, mut beyond, mark) in edges {
                if !is_hidden(col) && beyond.any(has_text) {
                    mark_edge(&mut buffer.content[start..][..area.width.into()], col.into(), mark);
                }
            }
        }
    }
}

/// Shows that a row goes on beyond the client's edge.
fn mark_edge(row: &mut [Cell], col: usize, mark: &str) {
    // Half of a wide character cannot stay.
    let other_half = if row[col].symbol().is_empty() { col.checked_sub(1) } else { Some(col + 1) };
    if let Some(other) =
        other_half.filter(|&other| other < col || row.get(other).is_some_and(|cell| cell.symbol().is_empty()))
    {
        painter::set_cell(&mut row[other], " ", Style::default(), None);
    }
    painter::set_cell(&mut row[col], mark, Style { attrs: Attrs::INVERSE, ..Style::default() }, None);
}

/// Whether some of a pane's screen lies beyond the room that a client has for it.
pub fn is_cropped(screen: Size, area: Rect) -> bool {
    screen.cols > area.width.max(2) || screen.rows > area.height.max(1)
}

/// Draws the whole of a pane: its status line, and its screen and banner or else its copy mode.
pub fn draw(
    canvas: &mut Canvas<'_>,
    scene: &Scene<'_>,
    stylist: &Stylist<'_>,
    window: &Window,
    slot: Slot,
    copy_mode: Option<&mut CopyMode>,
) {
    let (Some(view), Some(screen)) = (scene.panes.view(slot.pane), scene.panes.screen(slot.pane)) else { return };
    let focused = window.focus == slot.pane;
    status_line::draw(canvas, scene, stylist, &view, slot.status, focused, window.zoomed);
    if let Some(copy_mode) = copy_mode {
        let cursor = copy_mode.draw(canvas, slot.content);
        if focused && let Some(at) = cursor {
            canvas.drawn.cursor = CursorOwner::At(at);
        }
        canvas.drawn.covered.push(slot.content);
        return;
    }
    draw_changed_rows(canvas.buffer, screen, slot.content, 0, &[], &mut []);
    let tint = stylist.whole_style(slot.pane, "window-style");
    let active_tint = if focused { stylist.whole_style(slot.pane, "window-active-style") } else { None };
    if let Some(tint) = active_tint.or(tint) {
        canvas.drawn.tints.push((slot.pane, tint));
        canvas.drawn.tint(canvas.buffer, slot);
    }
    if is_cropped(screen.size(), slot.content) {
        canvas.drawn.is_cropped = true;
    }
    if view.agent.as_ref().is_some_and(|agent| agent.question.is_some()) {
        canvas.drawn.questions.push(slot.content);
    }
    let running = view.process == ProcessState::Running;
    if focused && running {
        canvas.drawn.cursor = CursorOwner::Pane(slot);
    }
    if let Some(banner) = scene.panes.banner(slot.pane) {
        // It keeps clear of where the user types, or where the last words are.
        draw_banner(canvas, &banner, slot.content, screen.cursor().row >= slot.content.height / 2);
    }
}

/// Draws it over the panes. Only it takes the mouse, and has the cursor.
pub fn draw_popup(
    canvas: &mut Canvas<'_>,
    scene: &Scene<'_>,
    popup: &Popup,
    room: Size,
    copy_mode: Option<&mut CopyMode>,
) {
    let Some(screen) = scene.panes.screen(popup.pane) else { return };
    let slot = popup.slot(room);
    canvas.panel(popup.area(room), &popup.shape.title, Tone::Accent);
    canvas.drawn.buttons.clear();
    canvas.drawn.slots.push(slot);
    canvas.drawn.popup = Some((popup.pane, canvas.drawn.covered.len()));
    canvas.drawn.cursor = CursorOwner::Pane(slot);
    let Some(copy_mode) = copy_mode else {
        return draw_changed_rows(canvas.buffer, screen, slot.content, 0, &[], &mut []);
    };
    Clear.render(slot.content.intersection(canvas.buffer.area), canvas.buffer);
    canvas.drawn.cursor = copy_mode.draw(canvas, slot.content).map_or(CursorOwner::Nobody, CursorOwner::At);
    canvas.drawn.covered.push(slot.content);
}

/// The style of a pane's lines.
pub fn border_of(canvas: &Canvas<'_>, stylist: &Stylist<'_>, pane: PaneId, focused: bool) -> ratatui::style::Style {
    let option = if focused { "pane-active-border-style" } else { "pane-border-style" };
    stylist.whole_style(pane, option).unwrap_or(canvas.appearance.border(focused))
}

fn draw_banner(canvas: &mut Canvas<'_>, banner: &Banner, pane: Rect, at_top: bool) {
    let width = pane.width.min(MAX_BANNER_COLUMNS);
    let rows = wrap(&banner.text, width.saturating_sub(4));
    let choices: Vec<_> = banner.choices.iter().map(|choice| key_hint(&choice.keys, choice.label)).collect();
    let height = (rows.len() as u16 + flow_height(&choices, width.saturating_sub(4)) + 2).min(pane.height);
    let area = Rect::new(
        pane.x + (pane.width - width) / 2,
        if at_top { pane.y } else { pane.bottom() - height },
        width,
        height,
    );
    canvas.drawn.questions.push(area);
    let inside = canvas.panel(area, &banner.title, if banner.is_error { Tone::Danger } else { Tone::Warning });
    for (index, row) in (0..).zip(&rows) {
        canvas.text(row_of(inside, index, 0), row.trim_end(), Tone::Plain);
    }
    for (area, choice) in canvas.write_flow(inside, rows.len() as u16, &choices).into_iter().zip(&banner.choices) {
        if let Some(command) = &choice.command {
            canvas.button(area, command.clone());
        }
    }
}

/// Draws the column to the right of each pane that has a neighbour there.
pub fn draw_borders(canvas: &mut Canvas<'_>, stylist: &Stylist<'_>, slots: &[Slot], focus: PaneId) {
    let stage = canvas.stage();
    let focused = slots.iter().find(|slot| slot.pane == focus).map(Slot::area).unwrap_or_default();
    for slot in slots.iter().filter(|slot| !slot.area().is_empty() && slot.area().right() < stage.right()) {
        let area = slot.area();
        let styles = [border_of(canvas, stylist, slot.pane, false), border_of(canvas, stylist, focus, true)];
        for y in area.top()..area.bottom() {
            let x = area.right();
            let status_at = |x: u16| slots.iter().any(|slot| slot.status.contains(Position::new(x, y)));
            let symbol = match (status_at(x - 1), status_at(x + 1)) {
                (true, true) if y == 0 => "┬",
                (true, true) => "┼",
                (true, false) => "┤",
                (false, true) => "├",
                (false, false) => "│",
            };
            let touches_focus = [x - 1, x + 1].iter().any(|&x| focused.contains(Position::new(x, y)));
            if let Some(cell) = canvas.buffer.cell_mut((x, y)) {
                cell.set_symbol(symbol).set_style(styles[usize::from(touches_focus)]);
            }
        }
    }
}
