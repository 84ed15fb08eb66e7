//! Reading a screen's cells and cursor.

use super::emulator::Emulator;
use super::{Cell, Cursor, Line, Style};
use crate::protocol::Size;

/// A terminal's screen, to be read.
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

    /// A row as it is drawn, in any colours that the program has changed: a cell for each column up to the last in use.
    pub fn columns(self, row: u16) -> Vec<Cell> {
        let mut cells = self.row(row).into_columns();
        let colors = &self.emulator.state.colors;
        if !colors.is_empty() {
            for cell in &mut cells {
                cell.pen.style = colors.apply(cell.pen.style);
            }
        }
        cells
    }

    /// That of the columns past those.
    pub fn blank_style(self) -> Style {
        self.emulator.state.colors.apply(Style::default())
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
