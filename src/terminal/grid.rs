//! The rows of both screens, the cursor, and the history that the main screen's rows scroll into.

use std::cell::RefCell;
use std::ops::RangeInclusive;

use super::history::History;
use super::line::Line;
use super::page::{Page, StoredRow};
use super::reflow::RowsBelow;
use super::row::RowMut;
use super::style::Color;
use crate::protocol::Size;

pub struct Grid {
    /// A look at a row first makes the writes that wait for it. No borrow outlasts a method here.
    shown: RefCell<Page>,
    /// There is no alternate screen until it is first shown.
    hidden: Option<RefCell<Page>>,
    is_alternate: bool,
    size: Size,
    row: u16,
    /// One past the last while a wrap is pending.
    col: u16,
    history: History,
    below: RowsBelow,
}

impl Grid {
    pub fn new(size: Size, history: History) -> Self {
        let below = RowsBelow::default();
        Self { shown: Page::new(size).into(), hidden: None, is_alternate: false, size, row: 0, col: 0, history, below }
    }

    /// Row and column. The column is one past the last while a wrap is pending.
    #[inline]
    pub fn cursor(&self) -> (u16, u16) {
        (self.row, self.col)
    }

    /// Moves the cursor as far as the screen's edges, or to a pending wrap.
    #[inline]
    pub fn set_cursor(&mut self, row: u16, col: u16) {
        self.row = row.min(self.size.rows - 1);
        self.col = col.min(self.size.cols);
    }

    #[inline(always)]
    pub fn row_mut(&mut self, row: u16) -> RowMut<'_> {
        self.shown.get_mut().row_mut(row)
    }

    /// Shows the other screen.
    pub fn switch(&mut self) {
        let other = self.hidden.get_or_insert_with(|| Page::new(self.size).into());
        std::mem::swap(&mut self.shown, other);
        self.is_alternate = !self.is_alternate;
    }

    /// Scrolls these rows up. Those that leave the top of the main screen go to history.
    pub fn scroll_up(&mut self, rows: RangeInclusive<u16>, count: u16, bg: Color) {
        if *rows.start() == 0 && !self.is_alternate {
            // On a taller screen, the program would now be writing over these.
            self.below.clear();
            self.shown.get_mut().copy_to(&mut self.history, count.min(rows.end() + 1));
        }
        self.shown.get_mut().delete_rows(rows, count, bg);
    }

    /// The screen that is showing.
    pub fn page_mut(&mut self) -> &mut Page {
        self.shown.get_mut()
    }

    /// Turns every row back into text.
    pub fn pack(&mut self) {
        self.shown.get_mut().pack();
        if let Some(hidden) = &mut self.hidden {
            hidden.get_mut().pack();
        }
    }

    pub fn history(&self) -> &History {
        &self.history
    }

    pub fn history_mut(&mut self) -> &mut History {
        &mut self.history
    }

    /// Whether a row's line goes on in the next row.
    pub fn is_wrapped(&self, row: u16) -> bool {
        self.shown.borrow().row(row).is_some_and(|row| row.wrapped)
    }

    /// Whether a line ends just before this row. An empty row is a line of its own, whatever wrapped into it.
    pub fn ends_line_before(&self, row: u16) -> bool {
        let is_empty_line = !self.is_wrapped(row) && self.is_blank(row);
        match row.checked_sub(1) {
            Some(above) => !self.is_wrapped(above) || is_empty_line,
            None => self.history.has_open_line() && is_empty_line,
        }
    }

    /// What a resize left no room for on the main screen.
    pub fn rows_below(&self) -> &RowsBelow {
        &self.below
    }

    pub fn rows_below_mut(&mut self) -> &mut RowsBelow {
        &mut self.below
    }

    pub fn is_blank(&self, row: u16) -> bool {
        self.shown.borrow().row(row).is_none_or(|row| row.used(self.size.cols) == 0)
    }

    /// A copy of a row, up to its last cell in use.
    pub fn line(&self, row: u16) -> Line {
        self.shown.borrow_mut().line(row)
    }

    /// Every row of the screen that is showing.
    pub fn stored_rows(&self) -> Vec<StoredRow> {
        self.shown.borrow_mut().stored_rows()
    }

    /// Every row of the other.
    pub fn stored_hidden_rows(&self) -> Vec<StoredRow> {
        self.hidden.as_ref().map(|hidden| hidden.borrow_mut().stored_rows()).unwrap_or_default()
    }
}
