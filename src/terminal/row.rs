//! One row of the screen. It is text until somebody needs its cells.
//!
//! Most output only adds to the end of a row, which then scrolls away or is erased. Such a row is kept in the form
//! that history stores, so each of those steps is one copy at most. Any other change first draws it in vt100.

use std::ops::Range;

use super::cells::Cells;
use super::cluster::Run;
use super::drawn::{Drawn, DrawnRow};
use super::line::{Cell, Line};
use super::stored::StoredText;
use super::style::{Color, Pen, Style};
use crate::protocol::Size;

#[derive(Default)]
pub struct Row {
    /// Empty while it is drawn.
    text: StoredText,
    drawn: Option<Box<Drawn>>,
    /// The background of the columns past its content.
    fill: Color,
    /// Its line goes on in the next row.
    pub wrapped: bool,
}

impl Row {
    /// As much of a line in the stored form as fits.
    pub fn from_stored(stored: &str, wrapped: bool, cols: u16) -> Self {
        let mut line = Line::decode(stored);
        line.cells.truncate(Line::index_at(&line.cells, cols.into()));
        Self { text: StoredText::of(&line.cells), drawn: None, fill: Color::Default, wrapped }
    }

    #[inline]
    pub fn is_drawn(&self) -> bool {
        self.drawn.is_some()
    }

    #[inline]
    fn width(&self) -> u16 {
        self.drawn.as_ref().map_or(self.text.width(), |drawn| drawn.width())
    }

    /// How many columns it has up to the last that was written or coloured.
    #[inline]
    pub fn used(&self, cols: u16) -> u16 {
        if self.fill == Color::Default { self.width() } else { cols }
    }

    /// Its text, made to end at this column, if that is at or past its end.
    #[inline]
    fn text_ending_at(&mut self, col: u16) -> Option<&mut StoredText> {
        if self.is_drawn() || self.text.width() > col {
            return None;
        }
        self.text.pad_to(col, self.fill);
        Some(&mut self.text)
    }

    /// Erases all of it.
    #[inline]
    pub fn clear(&mut self, bg: Color) {
        self.text.clear();
        self.drawn = None;
        self.fill = bg;
        self.wrapped = false;
    }

    /// All of a row that is text, in the stored form, ending in the plain pen.
    #[inline]
    pub fn finish(&mut self, cols: u16) -> &str {
        self.text.pad_to(self.used(cols), self.fill);
        self.text.use_pen(Style::PLAIN, None);
        self.text.as_str()
    }
}

/// A row to be read or changed, with the cells in which it is drawn if need be.
pub struct RowMut<'a> {
    pub row: &'a mut Row,
    pub cells: &'a mut Option<Box<Cells>>,
    pub place: u16,
    pub size: Size,
}

impl RowMut<'_> {
    #[inline]
    pub fn used(&self) -> u16 {
        self.row.used(self.size.cols)
    }

    fn drawn(&mut self) -> Option<DrawnRow<'_>> {
        Some(DrawnRow { drawn: self.row.drawn.as_mut()?, cells: self.cells.as_mut()?, row: self.place })
    }

    /// Turns it back into text.
    #[inline]
    pub fn pack(&mut self) {
        if self.row.is_drawn() {
            *self.row = self.packed();
        }
    }

    /// A copy of it that is text.
    pub fn packed(&mut self) -> Row {
        let text = match self.drawn() {
            Some(mut drawn) => drawn.text(),
            None => self.row.text.clone(),
        };
        Row { text, drawn: None, ..*self.row }
    }

    /// A copy of it, up to its last cell in use.
    pub fn line(&mut self) -> Line {
        let mut line = Line { cells: Vec::with_capacity(self.used().into()) };
        match self.drawn() {
            Some(mut drawn) => line.cells.extend(drawn.read()),
            None => line.append_stored(self.row.text.as_str()),
        }
        let blank = Cell::of(' ', 1, Pen { style: Style { bg: self.row.fill, ..Style::default() }, link: None });
        let filled = self.used().saturating_sub(self.row.width());
        line.cells.extend(std::iter::repeat_n(blank, filled.into()));
        line
    }

    /// Its cells, which fill at least this many columns.
    pub fn draw(&mut self, width: u16) -> DrawnRow<'_> {
        if self.row.drawn.as_ref().is_some_and(|drawn| drawn.is_cluttered()) {
            self.pack();
        }
        let row = &mut *self.row;
        let cells = self.cells.get_or_insert_with(|| Box::new(Cells::new(self.size)));
        cells.may_be_in_use = true;
        let was_text = !row.is_drawn();
        let mut drawn = DrawnRow { drawn: row.drawn.get_or_insert_default(), cells, row: self.place };
        if was_text {
            drawn.load(row.text.as_str());
            row.text.clear();
        }
        drawn.pad_to(width, row.fill);
        drawn
    }

    /// Adds blanks until it has this many columns.
    pub fn pad_to(&mut self, width: u16) {
        if self.row.width() < width && self.row.text_ending_at(width).is_none() {
            self.draw(width);
        }
    }

    #[inline(always)]
    pub fn write_run(&mut self, col: u16, run: Run<'_>, pen: &Pen) {
        // Nothing is left of what it had, so nobody needs those cells.
        if col == 0 && (1..=run.width).contains(&self.row.width()) {
            self.row.text.clear();
            self.row.drawn = None;
        }
        if let Some(text) = self.row.text_ending_at(col) {
            text.use_pen(pen.style, pen.link.as_ref());
            text.push(run.text, run.width);
        } else {
            self.draw(col).write_run(col, run, pen);
        }
    }

    /// Writes one cell of any text.
    pub fn write_cell(&mut self, col: u16, content: &str, width: u8, pen: &Pen) {
        if let Some(text) = self.row.text_ending_at(col) {
            text.use_pen(pen.style, pen.link.as_ref());
            text.push_cell(content, width.into());
        } else {
            self.draw(col).write_cell(col, Cell { text: content.into(), width, pen: pen.clone(), tab: 0 });
        }
    }

    /// Adds to the cell that was written last, which ends at `col`. Returns false if that needs the row's cells.
    pub fn extend_last_cell(&mut self, col: u16, piece: &str, widens: bool) -> bool {
        let ends_there = col > 0 && self.row.text.width() == col;
        if ends_there {
            self.row.text.push(piece, widens.into());
        }
        ends_there
    }

    /// Notes that a tab passed over these columns, unless they have text.
    pub fn mark_tab(&mut self, col: u16, width: u8) {
        let end = col + u16::from(width);
        let fill = self.row.fill;
        if let Some(text) = self.row.text_ending_at(col) {
            text.mark_tab(width);
            text.pad_to(end, fill);
        } else if self.draw(0).are_spaces(col..end) {
            self.draw(end).mark_tab(col, width);
        }
    }

    /// Ends its content at this column, and gives the rest this background.
    pub fn cut(&mut self, col: u16, bg: Color) {
        if col < self.row.width() {
            self.draw(0).cut(col);
        } else if self.row.fill != bg {
            self.pad_to(col);
        }
        self.row.fill = bg;
    }

    /// Blanks these columns.
    pub fn erase(&mut self, columns: Range<u16>, bg: Color) {
        let used = self.used();
        if columns.is_empty() {
            return;
        }
        if columns == (0..self.size.cols) {
            return self.row.clear(bg);
        }
        if columns.end == self.size.cols {
            self.row.wrapped = false;
            self.cut(columns.start, bg);
        } else if columns.start < used || bg != Color::Default {
            self.draw(columns.start).erase(columns.clone(), bg);
        }
        if bg == Color::Default && columns.start < used && columns.end >= used && !self.row.wrapped {
            self.draw(0).drop_blanks_at_end();
        }
    }

    /// Moves what is at and after `col` to the right.
    pub fn insert_blanks(&mut self, col: u16, count: u16, bg: Color) {
        let end = col.saturating_add(count).min(self.size.cols);
        let mut drawn = self.draw_to_shift();
        drawn.insert_blanks(col..end, bg);
        drawn.drop_blanks_at_end();
    }

    /// Moves what is after these cells to the left.
    pub fn delete_cells(&mut self, col: u16, count: u16, bg: Color) {
        let cols = self.size.cols;
        let mut drawn = self.draw_to_shift();
        drawn.remove(col..col.saturating_add(count).min(cols));
        drawn.pad_to(cols, bg);
        drawn.drop_blanks_at_end();
    }

    fn draw_to_shift(&mut self) -> DrawnRow<'_> {
        // Its background has to be in the cells, to move with them.
        self.pad_to(self.size.cols);
        self.row.fill = Color::Default;
        self.row.wrapped = false;
        self.draw(self.size.cols)
    }
}
