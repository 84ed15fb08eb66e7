//! The rows of the main screen, or of the alternate one.

use std::collections::VecDeque;
use std::ops::{Range, RangeInclusive};

use serde::{Deserialize, Serialize};

use super::cells::Cells;
use super::history::History;
use super::line::Line;
use super::row::{Row, RowMut};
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

pub struct Page {
    rows: VecDeque<Row>,
    /// Made when a row is first drawn.
    cells: Option<Box<Cells>>,
    size: Size,
}

impl Page {
    pub fn new(size: Size) -> Self {
        Self { rows: std::iter::repeat_with(Row::default).take(size.rows.into()).collect(), cells: None, size }
    }

    pub fn row(&self, row: u16) -> Option<&Row> {
        self.rows.get(row.into())
    }

    #[inline(always)]
    pub fn row_mut(&mut self, row: u16) -> RowMut<'_> {
        RowMut { row: &mut self.rows[usize::from(row)], cells: &mut self.cells, place: row, size: self.size }
    }

    /// Adds this many rows, from the top, to history.
    #[inline]
    pub fn copy_to(&mut self, history: &mut History, count: u16) {
        for place in 0..count {
            let mut own = self.row_mut(place);
            own.pack();
            let wrapped = own.row.wrapped;
            history.push_row(own.row.finish(own.size.cols), wrapped);
        }
    }

    /// Takes out the first of these rows, and adds blank ones after the last.
    #[inline]
    pub fn delete_rows(&mut self, rows: RangeInclusive<u16>, count: u16, bg: Color) {
        let places = places(&rows);
        let count = usize::from(count).min(places.len());
        for place in places.start..places.start + count {
            self.rows[place].clear(bg);
        }
        if let Some(cells) = self.cells_to_scroll(places.clone()) {
            cells.scroll_up(rows, count as u16);
        }
        if places.len() == self.rows.len() {
            self.rows.rotate_left(count);
        } else {
            self.rows.make_contiguous()[places].rotate_left(count);
        }
    }

    /// Adds blank rows before the first of these, and takes out the last.
    pub fn insert_rows(&mut self, rows: RangeInclusive<u16>, count: u16, bg: Color) {
        let places = places(&rows);
        let count = usize::from(count).min(places.len());
        for place in places.end - count..places.end {
            self.rows[place].clear(bg);
        }
        if let Some(cells) = self.cells_to_scroll(places.clone()) {
            cells.scroll_down(rows, count as u16);
        }
        let moved = &mut self.rows.make_contiguous()[places];
        moved.rotate_right(count);
        if let Some(last) = moved.last_mut() {
            last.wrapped = false;
        }
    }

    /// The cells, if any of these rows is drawn in them.
    #[inline]
    fn cells_to_scroll(&mut self, places: Range<usize>) -> Option<&mut Cells> {
        let cells = self.cells.as_deref_mut().filter(|cells| cells.may_be_in_use)?;
        if self.rows.range(places).any(Row::is_drawn) {
            return Some(cells);
        }
        cells.may_be_in_use = self.rows.iter().any(Row::is_drawn);
        None
    }

    /// Turns every row back into text, which takes a small part of the memory.
    pub fn pack(&mut self) {
        for place in 0..self.size.rows {
            let mut own = self.row_mut(place);
            own.pack();
            // A copy of a row that is text has no room to spare.
            *own.row = own.packed();
        }
        self.cells = None;
    }

    /// A copy of a row, up to its last cell in use.
    pub fn line(&mut self, place: u16) -> Line {
        if place < self.size.rows { self.row_mut(place).line() } else { Line::default() }
    }

    pub fn stored_rows(&mut self) -> Vec<StoredRow> {
        let Size { cols, rows } = self.size;
        let store = |place| {
            let mut row = self.row_mut(place).packed();
            StoredRow { text: row.finish(cols).into(), wrapped: row.wrapped }
        };
        (0..rows).map(store).collect()
    }

    /// Takes these rows, as far as they fit.
    pub fn load(&mut self, stored: &[StoredRow]) {
        for (row, stored) in self.rows.iter_mut().zip(stored) {
            *row = Row::from_stored(&stored.text, stored.wrapped, self.size.cols);
        }
        if let Some(last) = self.rows.back_mut() {
            last.wrapped = false;
        }
    }
}

#[inline]
fn places(rows: &RangeInclusive<u16>) -> Range<usize> {
    usize::from(*rows.start())..usize::from(*rows.end()) + 1
}
