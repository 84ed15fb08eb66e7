//! Wraps the main screen's logical lines again for a new size, trading rows with history.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use super::line::Cell;
use super::page::StoredRow;
use super::{History, Line, Snapshot};
use crate::protocol::Size;

/// The rows below the cursor that no longer fit on the main screen. They come back when it grows.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct RowsBelow {
    /// The screen's last row wraps into the first of these, which the screen itself cannot hold.
    is_wrapped_into: bool,
    rows: Vec<StoredRow>,
}

impl RowsBelow {
    fn cut_from(screen: &mut Vec<StoredRow>, height: usize) -> Self {
        let rows = screen.split_off(height.min(screen.len()));
        Self { is_wrapped_into: screen.last().is_some_and(|last| last.wrapped), rows }
    }

    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    #[inline]
    pub fn clear(&mut self) {
        if !self.is_empty() {
            *self = Self::default();
        }
    }

    /// Adds them to the screen's rows.
    pub fn put_after(self, screen: &mut Vec<StoredRow>) {
        if let Some(last) = screen.last_mut() {
            last.wrapped |= self.is_wrapped_into && !last.text.is_empty();
        }
        screen.extend(self.rows);
    }

    /// Adds them to history, after a screen that was cleared.
    pub fn push_to(self, history: &mut History) {
        for row in self.rows {
            history.push_row(&row.text, row.wrapped);
        }
    }

    /// How many logical lines begin in them.
    pub fn lines_begun(&self) -> usize {
        let ended = self.rows.iter().filter(|row| !row.wrapped).count();
        ended.saturating_sub(self.is_wrapped_into.into())
    }
}

/// Makes a snapshot fit `size`.
pub fn reflow(snapshot: &mut Snapshot, history: &mut History, size: Size) {
    std::mem::take(&mut snapshot.below).put_after(&mut snapshot.main);
    let state = &mut snapshot.state;
    state.region = None;
    state.tab_stops = None;
    if state.modes.alternate_screen {
        // The program draws this screen again; the main one behind it has its cursor in the saved slot.
        let saved = &mut state.saved[0];
        let (row, col) = rewrap(&mut snapshot.main, (saved.row, saved.col), history, size);
        saved.row = row;
        saved.col = col;
        snapshot.cursor.1 = snapshot.cursor.1.min(size.cols - 1);
        // The cell that was written last may be cut off.
        snapshot.last_cell = Default::default();
        for row in &mut snapshot.alternate {
            row.wrapped &= size.cols == snapshot.size.cols;
        }
    } else {
        snapshot.cursor = rewrap(&mut snapshot.main, snapshot.cursor, history, size);
    }
    snapshot.below = RowsBelow::cut_from(&mut snapshot.main, size.rows.into());
    snapshot.size = size;
}

/// Replaces `screen` with the rows for `size`, which may be too many, and returns the cursor's new place.
fn rewrap(screen: &mut Vec<StoredRow>, cursor: (u16, u16), history: &mut History, size: Size) -> (u16, u16) {
    let cursor_row = usize::from(cursor.0).min(screen.len().saturating_sub(1));
    let used = screen.iter().rposition(|row| !row.text.is_empty()).unwrap_or(0).max(cursor_row) + 1;
    // Blank rows at the bottom are the first to go, and room that is gained is filled from history.
    let rows_lost = screen.len().saturating_sub(size.rows.into());
    let wanted = usize::from(size.rows).saturating_sub(screen.len().saturating_sub(used + rows_lost));

    // The cursor's row may be empty only because the program has not filled it yet.
    let stands_alone = |index: usize| index != cursor_row && screen.get(index).is_some_and(StoredRow::is_empty_line);
    if stands_alone(0) {
        history.end_line();
    }
    let mut rows = VecDeque::new();
    let mut line = Line::decode(&history.take_open_line());
    let mut cursor_cell = None;
    let mut new_cursor = (0, 0);
    for (index, row) in screen.iter().enumerate().take(used) {
        let mut cells = Line::decode(&row.text).cells;
        if index == cursor_row {
            let missing = usize::from(cursor.1).saturating_sub(Line::width_of(&cells));
            cells.extend(std::iter::repeat_n(
                Cell { text: " ".into(), width: 1, pen: Default::default(), tab: 0 },
                missing,
            ));
            cursor_cell = Some(line.cells.len() + Line::index_at(&cells, cursor.1.into()));
        }
        line.cells.append(&mut cells);
        if row.wrapped && index + 1 < used && !stands_alone(index + 1) {
            continue;
        }
        let ranges = line.wrap_keeping(size.cols, cursor_cell.unwrap_or(0));
        if let Some(cell) = cursor_cell.take() {
            let within = ranges.iter().rposition(|range| range.start <= cell).unwrap_or(0);
            let before = &line.cells[ranges[within].start..cell.min(ranges[within].end)];
            new_cursor = (rows.len() + within, Line::width_of(before) as u16);
        }
        rows.extend(split(&std::mem::take(&mut line), &ranges));
    }

    while rows.len() < wanted {
        let Some(older) = history.pop_line().map(|stored| Line::decode(&stored)) else { break };
        for row in split(&older, &older.wrap(size.cols)).into_iter().rev() {
            rows.push_front(row);
            new_cursor.0 += 1;
        }
    }
    // The cursor's row must stay: a program that draws again after a resize starts from there.
    let excess = rows.len().saturating_sub(size.rows.into()).min(new_cursor.0);
    for row in rows.drain(..excess) {
        history.push_row(&row.text, row.wrapped);
    }
    *screen = rows.into();
    (new_cursor.0.saturating_sub(excess) as u16, new_cursor.1)
}

fn split(line: &Line, ranges: &[std::ops::Range<usize>]) -> Vec<StoredRow> {
    let row = |(index, cells): (usize, &std::ops::Range<usize>)| StoredRow {
        text: Line::store(&line.cells[cells.clone()]),
        wrapped: index + 1 < ranges.len(),
    };
    ranges.iter().enumerate().map(row).collect()
}
