//! A text that may be longer than its room. It knows whether every row of it has been on the screen.

use ratatui::layout::Rect;

use super::appearance::Tone;
use super::canvas::{Canvas, Piece, row_of, wrap};
use crate::input::MouseAction;
use crate::protocol::Chord::Plain;
use crate::protocol::Code::{Down, PageDown, PageUp, Up};
use crate::protocol::Key;

const WHEEL_ROWS: isize = 3;

#[derive(Default)]
pub struct Pager {
    lines: Vec<Piece>,
    /// The lines as they wrap at `width`, each row with its line.
    rows: Vec<(usize, String)>,
    width: u16,
    top: usize,
    height: usize,
    /// The rows before this one have all been drawn.
    read_to: usize,
    is_read: bool,
    /// Where each line was last drawn.
    drawn: Vec<(Rect, usize)>,
}

impl Pager {
    pub fn new(lines: Vec<Piece>) -> Self {
        Self { lines, ..Self::default() }
    }

    pub fn lines(&self) -> &[Piece] {
        &self.lines
    }

    pub fn is_read(&self) -> bool {
        self.is_read
    }

    pub fn overflows(&self) -> bool {
        self.rows.len() > self.height
    }

    /// How many rows it needs at this width.
    pub fn height_at(&mut self, columns: u16) -> u16 {
        if self.width != columns {
            self.width = columns;
            self.read_to = 0;
            self.rows.clear();
            for (index, (line, _)) in self.lines.iter().enumerate() {
                let wrapped = wrap(&format!("{}\n", line.replace('\t', "    ")), columns);
                self.rows.extend(wrapped.into_iter().map(|row| (index, row)));
            }
        }
        u16::try_from(self.rows.len()).unwrap_or(u16::MAX)
    }

    pub fn show_end(&mut self) {
        self.top = usize::MAX;
    }

    /// Goes to the first row that has not been drawn.
    pub fn read_on(&mut self) {
        self.top = self.read_to;
    }

    /// Returns whether the key is one that scrolls.
    pub fn on_key(&mut self, key: Key) -> bool {
        let page = self.height.max(1) as isize;
        let rows = match key.chord() {
            Plain(Up) => -1,
            Plain(Down) => 1,
            Plain(PageUp) => -page,
            Plain(PageDown) => page,
            _ => return false,
        };
        self.top = self.top.saturating_add_signed(rows);
        true
    }

    pub fn on_wheel(&mut self, button: u8) {
        match button {
            MouseAction::WHEEL_UP => self.top = self.top.saturating_add_signed(-WHEEL_ROWS),
            MouseAction::WHEEL_DOWN => self.top = self.top.saturating_add_signed(WHEEL_ROWS),
            _ => {}
        }
    }

    /// The line that was drawn at a place.
    pub fn line_at(&self, at: ratatui::layout::Position) -> Option<usize> {
        self.drawn.iter().find(|(area, _)| area.contains(at)).map(|(_, line)| *line)
    }

    /// If it is too long, the last row of `area` says how much more there is.
    pub fn draw(&mut self, canvas: &mut Canvas<'_>, area: Rect) {
        let area = area.intersection(canvas.buffer.area);
        self.drawn.clear();
        // A wide character needs two columns.
        if area.width < 2 || area.height == 0 {
            return;
        }
        let is_long = self.height_at(area.width) > area.height;
        self.height = usize::from(area.height) - usize::from(is_long && area.height > 1);
        self.top = self.top.min(self.rows.len().saturating_sub(self.height));
        let end = (self.top + self.height).min(self.rows.len());
        for (row, (line, text)) in (0..).zip(&self.rows[self.top..end]) {
            canvas.write(row_of(area, row, 0), &[(text.clone(), self.lines[*line].1)]);
            self.drawn.push((row_of(area, row, 0), *line));
        }
        if self.top <= self.read_to {
            self.read_to = self.read_to.max(end);
        }
        self.is_read |= self.read_to == self.rows.len();
        if is_long && area.height > 1 {
            let above = (self.top > 0).then(|| format!("↑ {} above", self.top));
            let below = (end < self.rows.len()).then(|| format!("↓ {} more", self.rows.len() - end));
            let note = [above, below].into_iter().flatten().collect::<Vec<_>>().join("  ");
            canvas.text(row_of(area, area.height - 1, 0), &note, Tone::Accent);
        }
    }
}
