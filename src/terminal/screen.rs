//! Reading a screen's cells and cursor.

use super::emulator::Emulator;
use super::{CellView, Cursor, Line};
use crate::protocol::Size;

/// A terminal's screen with nothing left to draw. It borrows the terminal, so it cannot fall behind.
#[derive(Clone, Copy)]
pub struct Screen<'a> {
    emulator: &'a Emulator,
}

impl<'a> Screen<'a> {
    pub(super) fn of(emulator: &'a Emulator) -> Self {
        Self { emulator }
    }

    pub fn size(self) -> Size {
        self.emulator.size
    }

    pub fn cursor(self) -> Cursor {
        self.emulator.visible_cursor()
    }

    /// A cell as it is drawn, in any colours that the program has changed. `None` outside the screen.
    pub fn cell(self, row: u16, col: u16) -> Option<CellView<'a>> {
        let mut cell = self.emulator.grid.cell(row, col)?;
        let colors = &self.emulator.state.colors;
        if !colors.is_empty() {
            cell.style = colors.apply(cell.style);
        }
        Some(cell)
    }

    /// A copy of a row, up to its last cell in use.
    pub fn row(self, row: u16) -> Line {
        self.emulator.grid.line(row)
    }

    /// A copy of every row, from the top.
    pub fn rows(self) -> impl Iterator<Item = Line> {
        (0..self.size().rows).map(move |row| self.row(row))
    }

    /// Its text, with no spaces at the ends of the rows, and no blank rows at the end.
    pub fn text_rows(self) -> Vec<String> {
        let mut rows: Vec<String> = self.rows().map(|row| row.text().trim_end().to_owned()).collect();
        while rows.pop_if(|row| row.is_empty()).is_some() {}
        rows
    }

    /// Which logical line holds the cursor, counted from the last, and at which column of it.
    pub fn cursor_in_lines(self) -> (usize, usize) {
        let grid = &self.emulator.grid;
        let cursor = self.cursor();
        let mut below = (cursor.row + 1..self.size().rows).filter(|&row| grid.ends_line_before(row)).count();
        if !self.emulator.state.modes.alternate_screen {
            below += grid.rows_below().lines_begun();
        }
        let above = (1..=cursor.row).rev().take_while(|&row| !grid.ends_line_before(row)).count();
        (below, above * usize::from(self.size().cols) + usize::from(cursor.col))
    }

    /// The terminal's [revision](super::Terminal::revision) that this shows.
    pub fn revision(self) -> u64 {
        self.emulator.damage.revision
    }

    /// Whether a row may differ from what it was at `revision`.
    pub fn row_changed_since(self, row: u16, revision: u64) -> bool {
        self.emulator.damage.changed_since(row, revision)
    }
}
