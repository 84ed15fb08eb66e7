//! The rows of both screens, the cursor, and the history that the main screen's rows scroll into.

use std::collections::VecDeque;
use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use super::history::History;
use super::line::Line;
use super::reflow::RowsBelow;
use super::row::Row;
use super::style::Color;
use crate::protocol::Size;

/// A row in the stored form of a [`Line`].
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct StoredRow {
    pub text: String,
    pub wrapped: bool,
}

impl StoredRow {
    /// Such a row is a line of its own, even if the row above once wrapped into it.
    pub fn is_empty_line(&self) -> bool {
        self.text.is_empty() && !self.wrapped
    }
}

pub struct Grid {
    /// Those of the screen that is showing.
    rows: VecDeque<Row>,
    /// Those of the other. The alternate screen has none until it is first shown.
    hidden: VecDeque<Row>,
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
        Self {
            rows: vec![Row::default(); size.rows.into()].into(),
            hidden: VecDeque::new(),
            is_alternate: false,
            size,
            row: 0,
            col: 0,
            history,
            below: RowsBelow::default(),
        }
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

    #[inline]
    pub fn row_mut(&mut self, row: u16) -> &mut Row {
        &mut self.rows[usize::from(row)]
    }

    /// Shows the other screen.
    pub fn switch(&mut self) {
        std::mem::swap(&mut self.rows, &mut self.hidden);
        self.rows.resize(self.size.rows.into(), Row::default());
        self.is_alternate = !self.is_alternate;
    }

    /// Scrolls these rows up. Those that leave the top of the main screen go to history.
    pub fn scroll_up(&mut self, rows: RangeInclusive<u16>, count: u16, bg: Color) {
        if *rows.start() == 0 && !self.is_alternate {
            // On a taller screen, the program would now be writing over these.
            self.below.clear();
            for row in self.rows.iter_mut().take(count.min(rows.end() + 1).into()) {
                let wrapped = row.wrapped;
                self.history.push_row(row.finish(self.size.cols), wrapped);
            }
        }
        self.delete_rows(rows, count, bg);
    }

    /// Takes out the first of these rows, and adds blank ones after the last.
    pub fn delete_rows(&mut self, rows: RangeInclusive<u16>, count: u16, bg: Color) {
        let rows = usize::from(*rows.start())..usize::from(*rows.end()) + 1;
        let count = usize::from(count).min(rows.len());
        for row in rows.clone().take(count) {
            self.rows[row].clear(bg);
        }
        if rows.len() == self.rows.len() {
            self.rows.rotate_left(count);
        } else {
            self.rows.make_contiguous()[rows].rotate_left(count);
        }
    }

    /// Adds blank rows before the first of these, and takes out the last.
    pub fn insert_rows(&mut self, rows: RangeInclusive<u16>, count: u16, bg: Color) {
        let rows = &mut self.rows.make_contiguous()[usize::from(*rows.start())..=usize::from(*rows.end())];
        let count = usize::from(count).min(rows.len());
        rows.rotate_right(count);
        for row in &mut rows[..count] {
            row.clear(bg);
        }
        if let Some(last) = rows.last_mut() {
            last.wrapped = false;
        }
    }

    /// Turns every row back into text.
    pub fn pack(&mut self) {
        for row in self.rows.iter_mut().chain(&mut self.hidden) {
            row.pack();
            // A copy has no room to spare.
            *row = row.clone();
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
        self.rows.get(row.into()).is_some_and(|row| row.wrapped)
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
        self.rows.get(row.into()).is_none_or(|row| row.used(self.size.cols) == 0)
    }

    /// A copy of a row, up to its last cell in use.
    pub fn line(&self, row: u16) -> Line {
        self.rows.get(row.into()).map(|row| row.line(self.size.cols)).unwrap_or_default()
    }

    /// Every row of the screen that is showing.
    pub fn stored_rows(&self) -> Vec<StoredRow> {
        self.store(&self.rows)
    }

    /// Every row of the other.
    pub fn stored_hidden_rows(&self) -> Vec<StoredRow> {
        self.store(&self.hidden)
    }

    fn store(&self, rows: &VecDeque<Row>) -> Vec<StoredRow> {
        let store = |row: &Row| StoredRow { text: row.clone().finish(self.size.cols).into(), wrapped: row.wrapped };
        rows.iter().map(store).collect()
    }

    /// Puts these on the screen that is showing, as far as they fit.
    pub fn load(&mut self, stored: &[StoredRow]) {
        for (row, stored) in self.rows.iter_mut().zip(stored) {
            *row = Row::from_stored(&stored.text, stored.wrapped, self.size.cols);
        }
        if let Some(last) = self.rows.back_mut() {
            last.wrapped = false;
        }
    }
}
