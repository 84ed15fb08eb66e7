//! Erasing, inserting, deleting and scrolling. The cells that they leave blank take the pen's background.

use std::ops::Range;

use super::emulator::Emulator;
use super::style::Color;

impl Emulator {
    #[inline]
    pub fn background(&self) -> Color {
        self.state.pen.style.bg
    }

    /// EL: from the cursor on, up to it, or all.
    pub fn erase_in_line(&mut self, which: u16) {
        let cols = self.size.cols;
        let col = self.grid.cursor().1;
        match which {
            0 => self.erase_columns(col..cols),
            1 => self.erase_columns(0..cols.min(col + 1)),
            2 => self.erase_columns(0..cols),
            _ => {}
        }
    }

    /// ECH.
    pub fn erase_cells(&mut self, count: u16) {
        let col = self.cancel_pending_wrap().1;
        self.erase_columns(col..col.saturating_add(count).min(self.size.cols));
    }

    fn erase_columns(&mut self, columns: Range<u16>) {
        let row = self.grid.cursor().0;
        let bg = self.background();
        self.grid.row_mut(row).erase(columns, bg);
        self.damage.touch(row);
    }

    /// ED: from the cursor on, up to it, all, or the history.
    pub fn erase_in_display(&mut self, which: u16) {
        self.damage.touch_all();
        let row = self.grid.cursor().0;
        let rows = match which {
            0 => row + 1..self.size.rows,
            1 => 0..row,
            2 => 0..self.size.rows,
            3 => return self.grid.history_mut().clear(),
            _ => return,
        };
        if which == 2 {
            self.cancel_pending_wrap();
        }
        if which == 2 || (which == 0 && self.grid.cursor() == (0, 0)) {
            self.scroll_screen_into_history();
        }
        if which == 0 && !self.state.modes.alternate_screen {
            self.grid.rows_below_mut().clear();
        }
        let bg = self.background();
        for row in rows {
            self.grid.row_mut(row).row.clear(bg);
        }
        self.erase_in_line(which);
    }

    /// ICH.
    pub fn insert_cells(&mut self, count: u16) {
        let (row, col) = self.cancel_pending_wrap();
        let bg = self.background();
        self.grid.row_mut(row).insert_blanks(col, count, bg);
        self.damage.touch(row);
    }

    /// DCH.
    pub fn delete_cells(&mut self, count: u16) {
        let (row, col) = self.cancel_pending_wrap();
        let bg = self.background();
        self.grid.row_mut(row).delete_cells(col, count, bg);
        self.damage.touch(row);
    }

    /// IL, DL, SU or SD, by the sequence's last byte.
    pub fn shift_rows(&mut self, count: u16, last: u8) {
        let row = self.cancel_pending_wrap().0;
        let (top, bottom) = self.region();
        let bg = self.background();
        match last {
            b'S' => self.grid.scroll_up(top..=bottom, count, bg),
            b'T' => self.grid.page_mut().insert_rows(top..=bottom, count, bg),
            _ if !(top..=bottom).contains(&row) => {}
            b'L' => self.grid.page_mut().insert_rows(row..=bottom, count, bg),
            _ => self.grid.page_mut().delete_rows(row..=bottom, count, bg),
        }
        self.damage.touch_all();
    }

    /// Moves down a row, and scrolls at the bottom of the region.
    #[inline]
    pub fn line_feed(&mut self, returns: bool) {
        self.line_feed_onto(self.background(), returns);
    }

    /// As [`Self::line_feed`], with this background for a row that scrolls in.
    pub fn line_feed_onto(&mut self, bg: Color, returns: bool) {
        let (row, col) = self.grid.cursor();
        let col = if returns { 0 } else { col };
        let (top, bottom) = self.region();
        if row == bottom {
            self.grid.scroll_up(top..=bottom, 1, bg);
            self.grid.set_cursor(row, col);
            self.damage.touch_all();
        } else {
            self.grid.set_cursor(row + 1, col);
        }
    }

    pub fn reverse_line_feed(&mut self) {
        let (row, col) = self.position();
        if row == self.region().0 {
            self.shift_rows(1, b'T');
        } else {
            self.move_to(self.row_above(1), col);
        }
    }

    /// Returns where the cursor is then.
    fn cancel_pending_wrap(&mut self) -> (u16, u16) {
        let (row, col) = self.position();
        self.move_to(row, col);
        (row, col)
    }

    /// As in tmux, clearing the main screen does not lose what it showed.
    pub fn scroll_screen_into_history(&mut self) {
        if self.state.modes.alternate_screen {
            return;
        }
        let below = std::mem::take(self.grid.rows_below_mut());
        if let Some(last_used) = (0..self.size.rows).rfind(|&row| !self.grid.is_blank(row)) {
            self.grid.scroll_up(0..=self.size.rows - 1, last_used + 1, Color::Default);
        }
        below.push_to(self.grid.history_mut());
        self.grid.history_mut().note_clear();
    }
}
