//! The writes to a drawn row that vt100 has not been given yet. Those that later ones hide entirely, it never gets.

use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};

use super::cells::Cells;
use super::style::Style;
use crate::protocol::Size;

/// Past either of these, they do not wait for somebody to look.
const MAX_WRITES: usize = 128;
const MAX_TEXT_BYTES: usize = 8 << 10;

struct Write {
    columns: Range<u16>,
    style: Style,
    /// Its place in the text of them all. An erase has none.
    text: Range<usize>,
}

#[derive(Default)]
pub struct Overwrites {
    writes: Vec<Write>,
    text: String,
}

impl Overwrites {
    /// Adds text that fills these columns. An empty one erases them.
    #[inline(always)]
    pub fn push(&mut self, columns: Range<u16>, text: &str, style: Style) {
        let start = self.text.len();
        self.text.push_str(text);
        self.writes.push(Write { columns, style, text: start..self.text.len() });
    }

    #[inline(always)]
    pub fn is_full(&self) -> bool {
        self.writes.len() >= MAX_WRITES || self.text.len() >= MAX_TEXT_BYTES
    }

    /// Whether the last of them ends at this column, in a character that shows.
    pub fn ends_in_ink_at(&self, col: u16) -> bool {
        let ends_there = |last: &Write| last.columns.end == col && !last.text.is_empty();
        self.writes.last().is_some_and(ends_there) && !self.text.ends_with(' ')
    }

    /// Makes them on this row of the cells. Any look at a screen does this, and a bug here must not end the server.
    #[inline]
    pub fn apply(&mut self, cells: &mut Cells, row: u16) {
        if self.writes.is_empty() {
            return;
        }
        if catch_unwind(AssertUnwindSafe(|| self.send(cells, row))).is_err() {
            tracing::error!("terminal emulation panicked; some writes to a row were lost");
            cells.forget_unsent();
        }
        self.writes.clear();
        self.text.clear();
    }

    fn send(&mut self, cells: &mut Cells, row: u16) {
        if self.writes.len() > 1 {
            self.drop_hidden();
        }
        for Write { columns, style, text } in self.writes.drain(..) {
            match &self.text[text] {
                "" => cells.erase(row, columns, style),
                text => cells.write(row, columns.start, text, style),
            }
        }
    }

    fn drop_hidden(&mut self) {
        let mut is_open = [1u8; Size::MAX.cols as usize];
        self.writes.reverse();
        self.writes.retain(|write| {
            let own = &mut is_open[usize::from(write.columns.start)..usize::from(write.columns.end)];
            let shows = memchr::memchr(1, own).is_some();
            if shows {
                own.fill(0);
            }
            shows
        });
        self.writes.reverse();
    }
}
