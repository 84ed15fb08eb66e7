//! Erasing, inserting, deleting and scrolling. The cells that they leave blank take the pen's background.
//!
//! vt100 gives erased cells the whole pen, and cells that move in none of it.

use std::ops::Range;

use super::emulator::Emulator;
use super::style::{Color, Pen, Style};

impl Emulator {
    /// Whether the pen has a background.
    #[inline]
    pub fn colors_blanks(&self) -> bool {
        self.state.pen.style.bg != Color::Default
    }

    fn eraser(&self) -> Pen {
        Pen { style: Style { bg: self.state.pen.style.bg, ..Style::default() }, link: None }
    }

    /// ED, EL or ECH, by the sequence's last byte.
    pub fn erase(&mut self, parameter: u16, last: u8) {
        let eraser = self.eraser();
        let swap = eraser != self.state.pen;
        if swap {
            self.grid.set_pen(&eraser);
        }
        write!(self.grid, "\x1b[{parameter}{}", char::from(last));
        if swap {
            self.grid.set_pen(&self.state.pen);
        }
        if self.state.modes.alternate_screen || !self.colors_blanks() {
            return;
        }
        let (row, col) = self.grid.cursor();
        let (rows, cols) = match (last, parameter) {
            (b'X', count) => (0..0, col..col.saturating_add(count)),
            (_, 0) => (row + 1..self.size.rows, col..self.size.cols),
            (_, 1) => (0..row, 0..col + 1),
            (_, 2) => (0..self.size.rows, 0..self.size.cols),
            _ => return,
        };
        self.color_blanks(row..row + 1, cols);
        if last == b'J' {
            self.color_rows(rows);
        }
    }

    /// ICH or DCH, by the sequence's last byte.
    pub fn shift_cells(&mut self, count: u16, last: u8) {
        self.shift(count, last);
        let (row, col) = self.position();
        let count = count.min(self.size.cols - col);
        let first = if last == b'@' { col } else { self.size.cols - count };
        self.color_blanks(row..row + 1, first..first + count);
        self.damage.touch(row);
    }

    /// IL, DL, SU or SD, by the sequence's last byte.
    pub fn shift_rows(&mut self, count: u16, last: u8) {
        self.shift(count, last);
        let (top, bottom) = self.region();
        let from = if matches!(last, b'L' | b'M') { self.position().0 } else { top };
        if (top..=bottom).contains(&from) {
            let count = count.min(bottom + 1 - from);
            let first = if matches!(last, b'L' | b'T') { from } else { bottom + 1 - count };
            self.color_rows(first..first + count);
        }
        self.damage.touch_all();
    }

    fn shift(&mut self, count: u16, last: u8) {
        self.cancel_pending_wrap();
        write!(self.grid, "\x1b[{count}{}", char::from(last));
    }

    /// Gives blank rows the pen's background.
    pub fn color_rows(&mut self, rows: Range<u16>) {
        self.color_blanks(rows, 0..self.size.cols);
    }

    fn color_blanks(&mut self, rows: Range<u16>, cols: Range<u16>) {
        let count = cols.end.min(self.size.cols).saturating_sub(cols.start);
        if !self.colors_blanks() || count == 0 {
            return;
        }
        // In a row that goes to history, a coloured blank can be told from a gap only if it is a space.
        let blanks =
            if self.state.modes.alternate_screen { format!("\x1b[{count}X") } else { " ".repeat(count.into()) };
        self.grid.write(b"\x1b7");
        self.grid.set_pen(&self.eraser());
        for row in rows {
            self.move_to(row, cols.start);
            self.grid.write(blanks.as_bytes());
        }
        self.grid.write(b"\x1b8");
        self.grid.set_pen(&self.state.pen);
    }
}
