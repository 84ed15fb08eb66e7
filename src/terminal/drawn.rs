//! A row that is drawn in its screen's [`Cells`], where any column can be changed.

use std::ops::Range;

use super::cells::{Cells, HeldCell};
use super::cluster::{self, Run};
use super::extras::Extras;
use super::line::Cell;
use super::overwrites::Overwrites;
use super::stored::{self, Piece, StoredText};
use super::style::{Color, Pen, Style};

/// What has to be known of such a row, beside its cells.
#[derive(Default)]
pub struct Drawn {
    /// The cells after this many are left from earlier, and are never read.
    width: u16,
    /// These cells are known to be plain spaces, so they are neither erased again nor looked at.
    blanks: Range<u16>,
    may_have_wide: bool,
    extras: Extras,
    waiting: Overwrites,
}

impl Drawn {
    #[inline]
    pub fn width(&self) -> u16 {
        self.width
    }

    #[inline]
    pub fn is_cluttered(&self) -> bool {
        self.extras.is_cluttered()
    }
}

/// A drawn row, to be read or changed.
pub struct DrawnRow<'a> {
    pub drawn: &'a mut Drawn,
    pub cells: &'a mut Cells,
    pub row: u16,
}

impl DrawnRow<'_> {
    /// Draws a row that has nothing yet.
    pub fn load(&mut self, stored: &str) {
        // A cell is written once it is whole.
        let mut open: Option<Cell> = None;
        stored::read(stored, |piece, pen| {
            if let Piece::Join { piece, widens } = piece {
                open = open.take().or_else(|| self.take_last_cell());
                if let Some(cell) = &mut open {
                    cell.join(piece, widens);
                }
                return;
            }
            if let Some(cell) = open.take() {
                self.write_cell(self.drawn.width, cell);
            }
            match piece {
                Piece::Run(run) => self.write_run(self.drawn.width, run, pen),
                Piece::Start { first, width, tab } => open = Some(Cell { tab, ..Cell::of(first, width, pen.clone()) }),
                Piece::Join { .. } => {}
            }
        });
        if let Some(cell) = open {
            self.write_cell(self.drawn.width, cell);
        }
        self.drawn.extras.note_first_size();
    }

    fn take_last_cell(&mut self) -> Option<Cell> {
        let cell = self.cell_before(self.drawn.width)?;
        self.drawn.width -= u16::from(cell.width);
        Some(cell)
    }

    /// Each of its cells.
    #[inline]
    pub fn read(&mut self) -> impl Iterator<Item = Cell> {
        self.catch_up();
        let held = (0..self.drawn.width).map_while(|col| self.cells.get(self.row, col));
        held.filter(|held| held.width() > 0).map(|held| self.drawn.extras.reveal(held))
    }

    pub fn text(&mut self) -> StoredText {
        let mut text = StoredText::with_capacity(2 * usize::from(self.drawn.width));
        for cell in self.read() {
            text.push_whole(&cell, cell.width.into());
        }
        text
    }

    /// Whatever reads or shifts its cells begins with this.
    fn catch_up(&mut self) {
        self.drawn.waiting.apply(self.cells, self.row);
    }

    fn cell(&mut self, col: u16) -> Option<Cell> {
        self.catch_up();
        let held = self.cells.get(self.row, col).filter(|_| col < self.drawn.width)?;
        Some(self.drawn.extras.reveal(held))
    }

    #[inline]
    fn is_second_half(&mut self, col: u16) -> bool {
        if !self.drawn.may_have_wide || col >= self.drawn.width {
            return false;
        }
        self.catch_up();
        self.cells.get(self.row, col).map(HeldCell::width) == Some(0)
    }

    /// The first column of the cell that covers the column before `col`.
    fn start_before(&mut self, col: u16) -> Option<u16> {
        let last = col.checked_sub(1)?;
        last.checked_sub(self.is_second_half(last).into())
    }

    /// That cell.
    pub fn cell_before(&mut self, col: u16) -> Option<Cell> {
        let start = self.start_before(col)?;
        self.cell(start)
    }

    /// Blanks a wide character that lies across the start of this column.
    #[inline]
    fn break_wide_at(&mut self, col: u16) {
        if self.is_second_half(col)
            && let Some(wide) = self.cell_before(col)
        {
            self.blank(col - 1..col + 1, wide.pen.style.bg);
        }
    }

    /// Makes these columns ready to be written over. There must be no gap before them.
    #[inline]
    fn make_room(&mut self, columns: Range<u16>) {
        self.break_wide_at(columns.start);
        self.break_wide_at(columns.end);
        self.drawn.width = self.drawn.width.max(columns.end);
    }

    #[inline]
    fn forget_blanks(&mut self, columns: Range<u16>) {
        let blanks = &mut self.drawn.blanks;
        if columns.end > blanks.start {
            blanks.end = blanks.end.min(columns.start);
        }
    }

    fn blank(&mut self, columns: Range<u16>, bg: Color) {
        let known = &mut self.drawn.blanks;
        if bg != Color::Default {
            self.forget_blanks(columns.clone());
        } else if known.start <= columns.start && columns.end <= known.end {
            return;
        } else if columns.len() > known.len() {
            known.clone_from(&columns);
        }
        let style = self.drawn.extras.style_for_pen(&Pen { style: Style { bg, ..Style::PLAIN }, link: None });
        self.put(columns, "", style);
    }

    /// Adds blanks until there are this many columns.
    #[inline]
    pub fn pad_to(&mut self, width: u16, bg: Color) {
        if self.drawn.width < width {
            self.blank(self.drawn.width..width, bg);
            self.drawn.width = width;
        }
    }

    /// It must have the columns before `col` already.
    pub fn write_run(&mut self, col: u16, run: Run<'_>, pen: &Pen) {
        let style = self.drawn.extras.style_for_pen(pen);
        self.write(col, run, style);
    }

    /// Writes one cell of any text.
    pub fn write_cell(&mut self, col: u16, cell: Cell) {
        let width = u16::from(cell.width);
        let has_wide = width == 2;
        let mut chars = cell.text.chars();
        let is_one_run = chars.next().and_then(cluster::width_alone) == Some(cell.width) && chars.next().is_none();
        if is_one_run && cell.tab == 0 {
            return self.write_run(col, Run { text: &cell.text, width, has_wide }, &cell.pen);
        }
        let stand_in = if has_wide { "\u{3000}" } else { " " };
        let style = self.drawn.extras.style_for_cell(cell);
        self.write(col, Run { text: stand_in, width, has_wide }, style);
    }

    #[inline]
    fn write(&mut self, col: u16, run: Run<'_>, style: Style) {
        let end = col + run.width;
        self.make_room(col..end);
        self.forget_blanks(col..end);
        self.drawn.may_have_wide |= run.has_wide;
        self.put(col..end, run.text, style);
    }

    #[inline(always)]
    fn put(&mut self, columns: Range<u16>, text: &str, style: Style) {
        if self.drawn.waiting.is_full() {
            self.catch_up();
        }
        self.drawn.waiting.push(columns, text, style);
    }

    /// Adds something of no width to the cell that covers the column before `col`.
    pub fn add_mark(&mut self, col: u16, mark: &str) {
        let Some(start) = self.start_before(col) else { return };
        if let Some(mut cell) = self.cell(start) {
            cell.join(mark, false);
            self.write_cell(start, cell);
        }
    }

    /// Whether there is nothing but spaces in those of these columns that it has.
    pub fn are_spaces(&mut self, columns: Range<u16>) -> bool {
        columns.map_while(|col| self.cell(col)).all(|cell| cell.is_space() && cell.width == 1)
    }

    pub fn mark_tab(&mut self, col: u16, width: u8) {
        if let Some(cell) = self.cell(col).filter(|cell| cell.tab != width) {
            self.write_cell(col, Cell { tab: width, ..cell });
        }
    }

    /// It must have the columns before these already.
    pub fn erase(&mut self, columns: Range<u16>, bg: Color) {
        self.make_room(columns.clone());
        self.blank(columns, bg);
    }

    /// Ends it at this column, if it is wider.
    pub fn cut(&mut self, col: u16) {
        self.break_wide_at(col);
        self.drawn.width = self.drawn.width.min(col);
    }

    /// Takes out these columns, all of which it must have.
    pub fn remove(&mut self, columns: Range<u16>) {
        self.make_room(columns.clone());
        self.forget_blanks(columns.start..u16::MAX);
        self.drawn.width -= columns.len() as u16;
        self.catch_up();
        self.cells.delete(self.row, columns);
    }

    /// Puts blanks in these columns, all of which it must have. What that pushes past its end is lost.
    pub fn insert_blanks(&mut self, columns: Range<u16>, bg: Color) {
        self.break_wide_at(columns.start);
        self.break_wide_at(self.drawn.width - columns.len() as u16);
        self.forget_blanks(columns.start..u16::MAX);
        self.catch_up();
        self.cells.insert(self.row, columns.clone());
        self.blank(columns, bg);
    }

    pub fn drop_blanks_at_end(&mut self) {
        if self.drawn.waiting.ends_in_ink_at(self.drawn.width) {
            return;
        }
        let is_blank = |cell: Cell| cell.is_space() && cell.width == 1 && cell.pen == Pen::default();
        while let Some(last) = self.drawn.width.checked_sub(1) {
            if self.drawn.blanks.contains(&last) {
                self.drawn.width = self.drawn.blanks.start;
            } else if self.cell(last).is_some_and(is_blank) {
                self.drawn.width = last;
            } else {
                return;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::protocol::Size;

    #[test]
    fn marks_under_a_long_link_count_for_little_more_than_their_text() {
        let cell = format!("e{}", "\u{301}".repeat(30));
        let stored = format!("\x1b]8;;{}\x1b\\{}", "u".repeat(4000), cell.repeat(100));
        let mut cells = Cells::new(Size { cols: 100, rows: 1 });
        let mut row = DrawnRow { drawn: &mut Drawn::default(), cells: &mut cells, row: 0 };
        row.load(&stored);
        assert!(row.drawn.extras.bytes() < 3 * stored.len(), "{} bytes", row.drawn.extras.bytes());
        assert_eq!(row.text().as_str(), stored);
    }
}
