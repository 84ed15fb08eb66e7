//! The buffer being drawn, and the strokes that every part of the screen uses.

use ratatui::buffer::Buffer;
use ratatui::layout::{Margin, Rect};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, BorderType, Clear, Widget};
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

use super::appearance::{Appearance, Tone};
use super::{Drawn, painter};
use crate::changes::Counts;
use crate::protocol::command::Order;

/// A piece of text, and how it should read.
pub type Piece = (String, Tone);

/// A client's screen while it is being drawn.
pub struct Canvas<'a> {
    pub buffer: &'a mut Buffer,
    pub appearance: &'a Appearance,
    pub drawn: Drawn,
}

/// How many columns a text takes.
pub fn width(text: &str) -> u16 {
    u16::try_from(text.width()).unwrap_or(u16::MAX)
}

/// How many columns the pieces take together.
pub fn width_of(pieces: &[Piece]) -> u16 {
    pieces.iter().fold(0, |sum, (text, _)| sum.saturating_add(width(text)))
}

/// Cuts text to a width, with an ellipsis where it was cut.
pub fn shorten(text: &str, columns: u16) -> String {
    if width(text) <= columns {
        return text.into();
    }
    if columns == 0 {
        return String::new();
    }
    let mut used = 1;
    let fits = |part: &&str| {
        used += width(part);
        used <= columns
    };
    text.graphemes(true).take_while(fits).chain(["…"]).collect()
}

/// Breaks text at spaces, and inside a word only if it is longer than a row.
pub fn wrap(text: &str, columns: u16) -> Vec<String> {
    let mut rows = Vec::new();
    for line in text.lines() {
        let mut row = String::new();
        let mut used = 0u16;
        for word in line.split_inclusive(' ') {
            let mut needed = width(word.trim_end());
            for part in word.graphemes(true) {
                // A word's first character makes room for all of it.
                needed = needed.max(if part == " " { 0 } else { width(part) });
                if !row.is_empty() && needed > 0 && used.saturating_add(needed) > columns {
                    rows.push(std::mem::take(&mut row));
                    used = 0;
                }
                used = used.saturating_add(width(part));
                needed = 0;
                row.push_str(part);
            }
        }
        rows.push(row);
    }
    rows
}

/// Packs groups of pieces into rows, keeping each group whole. Each comes back with its row and column.
pub fn flow(groups: &[Vec<Piece>], columns: u16) -> Vec<(u16, u16)> {
    let mut row = 0;
    let mut col = 0u16;
    let place = |group: &Vec<Piece>| {
        if col > 0 && col.saturating_add(width_of(group)) > columns {
            row += 1;
            col = 0;
        }
        let at = (row, col);
        col = col.saturating_add(width_of(group)).saturating_add(2);
        at
    };
    groups.iter().map(place).collect()
}

/// A key and what it does, as a group for [`flow`].
pub fn key_hint(keys: &str, label: &str) -> Vec<Piece> {
    vec![(keys.into(), Tone::Accent), (format!(" {label}"), Tone::Plain)]
}

/// As in `+12 -3`.
pub fn count_pieces(counts: Counts) -> Vec<Piece> {
    vec![(format!("+{} ", counts.added), Tone::Good), (format!("-{}", counts.removed), Tone::Loss)]
}

/// One row of an area, from a column on. It is empty if that lies outside.
pub fn row_of(area: Rect, row: u16, col: u16) -> Rect {
    Rect::new(area.x.saturating_add(col), area.y.saturating_add(row), area.width, 1).intersection(area)
}

impl Canvas<'_> {
    /// All but the bar.
    pub fn stage(&self) -> Rect {
        let area = self.buffer.area;
        crate::mux::pane_area(crate::protocol::Size { cols: area.width, rows: area.height })
    }

    /// Writes pieces into a row, and returns the part that they took. Control characters are left out.
    pub fn write(&mut self, area: Rect, pieces: &[Piece]) -> Rect {
        let area = area.intersection(self.buffer.area);
        if area.is_empty() {
            return Rect { width: 0, ..area };
        }
        let line: Line =
            pieces.iter().map(|(text, tone)| Span::styled(text.as_str(), self.appearance.tone(*tone))).collect();
        let (end, _) = self.buffer.set_line(area.x, area.y, &line, area.width);
        Rect { width: end - area.x, height: 1, ..area }
    }

    /// Writes a text into a row, shortened if need be, and returns the part that it took.
    pub fn text(&mut self, area: Rect, text: &str, tone: Tone) -> Rect {
        self.write(area, &[(shorten(text, area.width), tone)])
    }

    /// Makes a click in an area run a command.
    pub fn button(&mut self, area: Rect, order: impl Into<Order>) {
        self.drawn.buttons.push((area, order.into()));
    }

    /// Blanks an area in the surface colour, over whatever was there.
    pub fn cover(&mut self, area: Rect) {
        let area = area.intersection(self.buffer.area);
        for row in area.rows().filter(|row| row.x > 0 && row.width > 0) {
            let at = self.buffer.index_of(row.x - 1, row.y);
            if painter::is_wide(&self.buffer.content[at..=at + 1]) {
                self.buffer.content[at].set_char(' ');
            }
        }
        Clear.render(area, self.buffer);
        self.buffer.set_style(area, self.appearance.surface());
        self.drawn.covered.push(area);
    }

    /// Draws a titled box, and returns the room inside it.
    pub fn panel(&mut self, area: Rect, title: &str, tone: Tone) -> Rect {
        let area = area.intersection(self.buffer.area);
        self.cover(area);
        Block::bordered()
            .border_type(BorderType::Rounded)
            .border_style(self.appearance.tone(tone).not_bold())
            .render(area, self.buffer);
        if !title.is_empty() {
            self.text(row_of(area.inner(Margin::new(1, 0)), 0, 0), &format!(" {title} "), tone);
        }
        area.inner(Margin::new(2, 1))
    }

    /// The width inside a dialog that would like this many columns.
    pub fn dialog_width(&self, wanted: u16) -> u16 {
        wanted.min(self.stage().width.saturating_sub(4))
    }

    /// A panel in the middle of the screen, with room for this much if the screen has it.
    pub fn dialog(&mut self, title: &str, columns: u16, rows: u16) -> Rect {
        let stage = self.stage();
        let width = columns.saturating_add(4).min(stage.width);
        let height = rows.saturating_add(2).min(stage.height);
        self.panel(
            Rect::new((stage.width - width) / 2, (stage.height - height) / 3, width, height),
            title,
            Tone::Accent,
        )
    }

    /// Writes groups where [`flow`] put them, from `first_row` on, and returns each one's area.
    pub fn write_flow(&mut self, area: Rect, first_row: u16, groups: &[Vec<Piece>]) -> Vec<Rect> {
        let placed = flow(groups, area.width).into_iter().zip(groups);
        placed.map(|((row, col), group)| self.write(row_of(area, first_row.saturating_add(row), col), group)).collect()
    }
}

/// How many rows [`flow`] needs for these groups.
pub fn flow_height(groups: &[Vec<Piece>], columns: u16) -> u16 {
    flow(groups, columns).last().map_or(0, |(row, _)| row + 1)
}
