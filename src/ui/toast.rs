//! A passing message. It lies in a corner, and never over a question.

use ratatui::layout::Rect;

use super::appearance::Tone;
use super::canvas::{Canvas, row_of, width, wrap};

const MAX_COLUMNS: u16 = 100;
const MAX_ROWS: usize = 12;

/// A message that the next key takes away.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Toast {
    pub text: String,
    pub is_error: bool,
}

impl Toast {
    /// With no corner free, it takes the place of the bar.
    pub(super) fn draw(&self, canvas: &mut Canvas<'_>, stage: Rect) {
        let tone = if self.is_error { Tone::Danger } else { Tone::Accent };
        let rows = wrap(&self.text, MAX_COLUMNS.min(stage.width.saturating_sub(4)));
        let title = if self.is_error { "Error" } else { "" };
        let columns = rows.iter().map(|row| width(row.trim_end())).max().unwrap_or(0).max(width(title) + 2);
        let width = (columns + 4).min(stage.width);
        let height = (rows.len().min(MAX_ROWS) as u16 + 2).min(stage.height);
        let right = stage.width - width;
        let bottom = stage.height - height;
        let corners = [(right, bottom), (right, 0), (0, bottom), (0, 0)].map(|(x, y)| Rect::new(x, y, width, height));
        let is_free = |corner: &Rect| !canvas.drawn.questions.iter().any(|question| question.intersects(*corner));
        let Some(area) = corners.into_iter().find(is_free) else {
            let bar = Rect { y: stage.bottom(), height: 1, ..canvas.buffer.area };
            canvas.cover(bar);
            canvas.text(row_of(bar, 0, 1), &self.text.replace('\n', " "), tone);
            return;
        };
        let inside = canvas.panel(area, title, tone);
        for (index, row) in (0..inside.height).zip(&rows) {
            canvas.text(row_of(inside, index, 0), row.trim_end(), Tone::Plain);
        }
        if let Some(style) = canvas.appearance.message() {
            canvas.buffer.set_style(area, style);
        }
    }
}
