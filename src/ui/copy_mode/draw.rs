//! Copy mode on the screen.

use std::ops::Range;

use ratatui::layout::{Position, Rect};

use super::text::{RowId, matches_in};
use super::{CopyMode, Selection};
use crate::terminal::Style;
use crate::ui::appearance::Tone;
use crate::ui::canvas::{Canvas, row_of, width};
use crate::ui::painter;

impl CopyMode {
    /// Returns where the cursor is.
    pub(in crate::ui) fn draw(&mut self, canvas: &mut Canvas<'_>, area: Rect) -> Option<Position> {
        if area.is_empty() {
            return None;
        }
        self.fit(area);
        let selection = self.selection();
        let (cursor_row, cursor_col) = self.text.locate(self.cursor);
        let mut row = self.top;
        let mut cursor = None;
        for line in area.rows() {
            self.draw_row(canvas, line, row, selection.as_ref());
            if row == cursor_row {
                cursor = Some(Position::new(line.x + cursor_col.min(usize::from(line.width) - 1) as u16, line.y));
            }
            let next = self.text.step(row, 1);
            if next == row {
                break;
            }
            row = next;
        }

        let bottom = self.bottom_top().line;
        let missing = if self.not_found { "no match · " } else { "" };
        let label =
            format!(" {missing}copy {}/{} ", bottom.saturating_sub(self.top.line), bottom - self.text.first_line());
        let corner = row_of(area, 0, area.width.saturating_sub(width(&label)));
        canvas.cover(corner);
        canvas.text(corner, &label, Tone::Plain);
        canvas.buffer.set_style(corner, canvas.appearance.badge());

        let Some(typing) = &self.typing else { return cursor };
        let prompt = row_of(area, area.height - 1, 0);
        canvas.cover(prompt);
        let label =
            canvas.text(prompt, if self.search_forward { "Search down: " } else { "Search up: " }, Tone::Accent);
        Some(typing.field.draw(canvas, row_of(prompt, 0, label.width)))
    }

    fn draw_row(&mut self, canvas: &mut Canvas<'_>, area: Rect, row: RowId, selection: Option<&Selection>) {
        let wrapped = self.text.get(row.line);
        let found = matches_in(&wrapped.line, &self.query);
        let mut col = 0;
        for index in wrapped.rows.get(row.part).cloned().unwrap_or_default() {
            let cell = &wrapped.line.cells[index];
            let place = Rect::new(area.x + col, area.y, cell.width.into(), 1);
            if place.right() > area.right() {
                break;
            }
            painter::set_cell(
                &mut canvas.buffer[(place.x, place.y)],
                &cell.text,
                cell.pen.style,
                cell.pen.link.as_deref(),
            );
            if cell.width > 1 {
                painter::set_cell(&mut canvas.buffer[(place.x + 1, place.y)], "", Style::default(), None);
            }
            if selection.is_some_and(|selection| selection.holds(row, index, col.into())) {
                canvas.buffer.set_style(place, canvas.appearance.selection());
            } else if found
                .get(found.partition_point(|cells| cells.end <= index))
                .is_some_and(|cells: &Range<usize>| cells.contains(&index))
            {
                canvas.buffer.set_style(place, canvas.appearance.found());
            }
            col += place.width;
        }
    }
}
