//! Tab stops, and the marks by which a tab can be copied as a tab.
//!
//! A tab's cells are spaces. On the screen, the first has a zero-width stand-in that gives the tab's width. In the
//! stored form, an SGR sequence that changes no style comes before it.

use std::fmt::Write;

use super::cluster::{FIRST_TAB_MARK, read_byte, spell_byte};
use super::emulator::Emulator;

const TAB_WIDTH: usize = 8;
const STORED_PARAMETER: &str = "10:";

/// Unless a program has set its own.
pub fn usual_stop_after(column: usize) -> usize {
    (column + 1).next_multiple_of(TAB_WIDTH)
}

/// What follows the first space of a tab on the screen.
pub fn mark(width: u8) -> char {
    spell_byte(FIRST_TAB_MARK, width)
}

/// The width of the tab that begins in a cell with these contents, or zero.
pub fn width_in_cell(contents: &str) -> u8 {
    let mark = contents.strip_prefix(' ').and_then(|rest| rest.parse().ok());
    mark.and_then(|mark| read_byte(FIRST_TAB_MARK, mark)).unwrap_or(0)
}

/// Writes what comes before the first space of a tab in the stored form.
pub fn write_stored(width: u8, stored: &mut String) {
    let _ = write!(stored, "\x1b[{STORED_PARAMETER}{width}m");
}

/// The width in a sequence that [`write_stored`] wrote, given its parameters.
pub fn width_in_stored(parameters: &[u8]) -> Option<u8> {
    let digits = parameters.strip_prefix(STORED_PARAMETER.as_bytes())?;
    str::from_utf8(digits).ok()?.parse().ok()
}

/// A row of the screen, with its tabs as they are stored.
pub fn store_marks(row: &str) -> String {
    let mut stored = String::with_capacity(row.len() + 16);
    let mut taken = 0;
    // Every mark begins with this byte.
    for at in memchr::memchr_iter(0xf3, row.as_bytes()) {
        let Some(c) = row[at..].chars().next() else { continue };
        let Some(width) = read_byte(FIRST_TAB_MARK, c) else { continue };
        let Some(before) = row[taken..at].strip_suffix(' ') else { continue };
        stored.push_str(before);
        write_stored(width, &mut stored);
        stored.push(' ');
        taken = at + c.len_utf8();
    }
    stored.push_str(&row[taken..]);
    stored
}

impl Emulator {
    /// HT. One that passes over text is only a move.
    pub fn tab(&mut self) {
        let (row, start) = self.grid.cursor();
        self.tab_forward(1);
        let end = self.grid.cursor().1;
        let Ok(width @ 1..) = u8::try_from(end.saturating_sub(start)) else { return };
        if (start..end).all(|col| self.grid.is_space(row, col)) {
            self.grid.mark_tab(row, start, width);
            self.move_to(row, end);
            self.damage.touch(row);
        }
    }

    fn tab_stops(&self) -> Vec<u16> {
        self.state.tab_stops.clone().unwrap_or_else(|| (0..self.size.cols).step_by(TAB_WIDTH).collect())
    }

    /// Sets or clears the stop at the cursor's column.
    pub fn set_tab_stop(&mut self, present: bool) {
        let mut stops = self.tab_stops();
        let col = self.position().1;
        match (stops.binary_search(&col), present) {
            (Err(place), true) => stops.insert(place, col),
            (Ok(place), false) => {
                stops.remove(place);
            }
            _ => {}
        }
        self.state.tab_stops = Some(stops);
    }

    /// Moves right by this many stops, or to the last column.
    pub fn tab_forward(&mut self, count: u16) {
        let (row, col) = self.grid.cursor();
        if col < self.size.cols {
            let stop = self.tab_stops().into_iter().filter(|&stop| stop > col).nth(usize::from(count) - 1);
            self.move_to(row, stop.unwrap_or(self.size.cols - 1));
        }
    }

    /// Moves left by this many stops, or to the first column.
    pub fn tab_back(&mut self, count: u16) {
        let (row, col) = self.position();
        let stop = self.tab_stops().into_iter().rev().filter(|&stop| stop < col).nth(usize::from(count) - 1);
        self.move_to(row, stop.unwrap_or(0));
    }
}
