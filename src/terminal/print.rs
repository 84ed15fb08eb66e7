//! Draws text: a run of characters that each make a cell goes in one piece, and the rest one character at a time.

use super::cluster::{Cluster, ClusterStep, Run};
use super::emulator::Emulator;
use super::style::Color;

/// DEC line drawing, for `_` to `~`.
const LINE_DRAWING: [char; 32] = [
    ' ', '◆', '▒', '␉', '␌', '␍', '␊', '°', '±', '␤', '␋', '┘', '┐', '┌', '└', '┼', '⎺', '⎻', '─', '⎼', '⎽', '├', '┤',
    '┴', '┬', '│', '≤', '≥', 'π', '≠', '£', '·',
];

/// The arrows and the block are not DEC's, but a pane's terminfo entry has them.
fn line_drawing(c: char) -> char {
    match c {
        '+' => '→',
        ',' => '←',
        '-' => '↑',
        '.' => '↓',
        '0' => '▮',
        '_'..='~' => LINE_DRAWING[c as usize - '_' as usize],
        _ => c,
    }
}

impl Emulator {
    fn draws_lines(&self) -> bool {
        self.state.charsets.line_drawing[usize::from(self.state.charsets.shifted)]
    }

    #[inline(always)]
    fn takes_runs(&self) -> bool {
        !self.state.modes.insert && !self.draws_lines() && !self.last_cell.awaits_part()
    }

    /// As [`Self::print`], for text that need not be measured.
    #[inline(always)]
    pub fn print_ascii(&mut self, text: &str) {
        let room = self.size.cols - self.grid.cursor().1;
        match text.as_bytes().last() {
            Some(&last) if text.len() <= usize::from(room) && self.takes_runs() => {
                self.put_run(Run { text, width: text.len() as u16, has_wide: false }, last.into());
            }
            _ => self.print(text),
        }
    }

    /// Draws text with no control characters of ASCII at the cursor.
    pub fn print(&mut self, mut text: &str) {
        loop {
            if self.takes_runs() {
                text = self.print_run(text);
            }
            let mut chars = text.chars();
            let Some(c) = chars.next() else { return };
            self.print_char(if self.draws_lines() { line_drawing(c) } else { c });
            text = chars.as_str();
        }
    }

    /// Returns the rest of the text.
    #[inline]
    fn print_run<'t>(&mut self, text: &'t str) -> &'t str {
        let run = Run::leading(text, self.size.cols - self.grid.cursor().1);
        let Some(last) = run.text.chars().next_back() else { return text };
        self.put_run(run, last);
        &text[run.text.len()..]
    }

    #[inline(always)]
    fn put_run(&mut self, run: Run<'_>, last: char) {
        let (row, col) = self.grid.cursor();
        self.grid.row_mut(row).write_run(col, run, &self.state.pen);
        self.grid.set_cursor(row, col + run.width);
        self.damage.touch(row);
        self.last_cell = Cluster::of(last);
        self.last_char = Some(last);
    }

    fn print_char(&mut self, c: char) {
        match self.last_cell.advance(c) {
            ClusterStep::Skip => {}
            ClusterStep::Start(width) => {
                self.last_char = Some(c);
                self.put_cell(c.encode_utf8(&mut [0; 4]), width.into());
            }
            ClusterStep::Join { piece, widens } => self.join(&piece, widens),
        }
    }

    fn put_cell(&mut self, text: &str, width: u16) {
        let cols = self.size.cols;
        let (row, col) = self.grid.cursor();
        // Text that wraps overwrites the start of the next row, also in insert mode.
        let wraps = col + width > cols && !self.state.modes.no_wrap;
        if wraps {
            self.wrap();
        } else {
            self.grid.set_cursor(row, col.min(cols - width));
        }
        let (row, col) = self.grid.cursor();
        let mut own = self.grid.row_mut(row);
        if self.state.modes.insert && !wraps && col < own.used() {
            own.insert_blanks(col, width, Color::Default);
        }
        own.write_cell(col, text, width as u8, &self.state.pen);
        self.grid.set_cursor(row, col + width);
        self.damage.touch(row);
    }

    /// Goes to the start of the next row. A wide character leaves the last column of this one empty.
    fn wrap(&mut self) {
        let cols = self.size.cols;
        let (row, col) = self.grid.cursor();
        let has_next_row = row == self.region().1 || row + 1 < self.size.rows;
        let mut own = self.grid.row_mut(row);
        if col < cols {
            own.pad_to(col);
            own.cut(col, Color::Default);
        }
        own.row.wrapped = has_next_row && own.used() >= col;
        self.damage.touch(row);
        // As in tmux. The pen's background would stay on the rest of the row after the coloured text has ended.
        self.line_feed_onto(Color::Default, true);
    }

    /// Adds to the cell before the cursor.
    fn join(&mut self, piece: &str, widens: bool) {
        let (row, col) = self.grid.cursor();
        let inserts = self.state.modes.insert;
        let has_room = !widens || (col < self.size.cols && !inserts);
        let mut own = self.grid.row_mut(row);
        self.damage.touch(row);
        if self.last_cell.is_known() && has_room && own.extend_last_cell(col, piece, widens) {
            return self.grid.set_cursor(row, col + u16::from(widens));
        }
        if !widens {
            return own.draw(col).add_mark(col, piece);
        }
        let Some(narrow) = own.draw(col).cell_before(col) else { return };
        if inserts {
            own.delete_cells(col - 1, 1, Color::Default);
        }
        self.grid.set_cursor(row, col - 1);
        let pen = std::mem::replace(&mut self.state.pen, narrow.pen);
        self.put_cell(&(narrow.text + piece), 2);
        self.state.pen = pen;
    }
}
