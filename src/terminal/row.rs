//! One row of the screen. It is text until somebody needs its cells.
//!
//! Most output only adds to the end of a row, which then scrolls away or is erased. Such a row is kept in the form
//! that history stores, so each of those steps is one copy at most. Any other change first turns it into cells.

use std::ops::Range;

use super::cells::Cells;
use super::cluster::Run;
use super::line::{Cell, Line};
use super::stored::StoredText;
use super::style::{Color, Pen, Style};

#[derive(Clone, Default)]
pub struct Row {
    /// Empty while it has cells.
    text: StoredText,
    cells: Option<Box<Cells>>,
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
        Self { text: StoredText::of(&line.cells), cells: None, fill: Color::Default, wrapped }
    }

    #[inline]
    fn width(&self) -> u16 {
        self.cells.as_ref().map_or(self.text.width(), |cells| cells.width())
    }

    /// How many columns it has up to the last that was written or coloured.
    #[inline]
    pub fn used(&self, cols: u16) -> u16 {
        if self.fill == Color::Default { self.width() } else { cols }
    }

    /// Its text, made to end at this column, if that is at or past its end.
    #[inline]
    fn text_ending_at(&mut self, col: u16) -> Option<&mut StoredText> {
        if self.cells.is_some() || self.text.width() > col {
            return None;
        }
        self.text.pad_to(col, self.fill);
        Some(&mut self.text)
    }

    /// Its cells, which fill at least this many columns.
    #[inline]
    pub fn cells(&mut self, width: u16) -> &mut Cells {
        if self.cells.as_ref().is_some_and(|cells| cells.is_cluttered()) {
            self.pack();
        }
        let cells = self.cells.get_or_insert_with(|| {
            let cells = Cells::from_stored(self.text.as_str(), self.text.width());
            self.text.clear();
            Box::new(cells)
        });
        cells.pad_to(width, self.fill);
        cells
    }

    /// Turns it back into text, which takes a small part of the memory.
    #[inline]
    pub fn pack(&mut self) {
        if let Some(cells) = self.cells.take() {
            self.text = cells.to_text();
        }
    }

    #[inline(always)]
    pub fn write_run(&mut self, col: u16, run: Run<'_>, pen: &Pen) {
        // Nothing is left of what it had, so nobody needs those cells.
        if col == 0 && (1..=run.width).contains(&self.width()) {
            self.text.clear();
            self.cells = None;
        }
        if let Some(text) = self.text_ending_at(col) {
            text.use_pen(pen.style, pen.link.as_ref());
            text.push(run.text, run.width);
        } else {
            self.cells(col + run.width).write_run(col, run, pen);
        }
    }

    /// Writes one cell of any text.
    pub fn write_cell(&mut self, col: u16, content: &str, width: u16, pen: &Pen) {
        if let Some(text) = self.text_ending_at(col) {
            text.use_pen(pen.style, pen.link.as_ref());
            text.push_cell(content, width);
        } else {
            self.cells(col + width).write_cell(col..col + width, content, pen);
        }
    }

    /// Adds to the cell that was written last, which ends at `col`. Returns false if that needs the row's cells.
    pub fn extend_last_cell(&mut self, col: u16, piece: &str, widens: bool) -> bool {
        let ends_there = col > 0 && self.text.width() == col;
        if ends_there {
            self.text.push(piece, widens.into());
        }
        ends_there
    }

    /// Notes that a tab passed over these columns, unless they have text.
    pub fn mark_tab(&mut self, col: u16, width: u8) {
        let end = col + u16::from(width);
        let fill = self.fill;
        if let Some(text) = self.text_ending_at(col) {
            text.mark_tab(width);
            text.pad_to(end, fill);
        } else if self.cells(0).are_spaces(col..end) {
            self.cells(end).mark_tab(col, width);
        }
    }

    /// Erases all of it.
    #[inline]
    pub fn clear(&mut self, bg: Color) {
        self.text.clear();
        self.cells = None;
        self.fill = bg;
        self.wrapped = false;
    }

    /// Ends its content at this column, and gives the rest this background.
    pub fn cut(&mut self, col: u16, bg: Color) {
        if col < self.width() {
            self.cells(0).remove(col..u16::MAX);
        } else if self.fill != bg && self.text_ending_at(col).is_none() {
            self.cells(col);
        }
        self.fill = bg;
    }

    /// Blanks these columns of a screen that has `cols`.
    pub fn erase(&mut self, columns: Range<u16>, bg: Color, cols: u16) {
        let used = self.used(cols);
        if columns.is_empty() {
            return;
        }
        if columns == (0..cols) {
            return self.clear(bg);
        }
        if columns.end == cols {
            self.wrapped = false;
            self.cut(columns.start, bg);
        } else if columns.start < used || bg != Color::Default {
            self.cells(columns.end).erase(columns.clone(), bg);
        }
        if bg == Color::Default && columns.start < used && columns.end >= used && !self.wrapped {
            self.cells(0).drop_blanks_at_end();
        }
    }

    /// Moves what is at and after `col` to the right.
    pub fn insert_blanks(&mut self, col: u16, count: u16, bg: Color, cols: u16) {
        let cells = self.cells_to_shift(cols);
        cells.insert_blanks(col, count.min(cols - col), bg);
        cells.remove(cols..u16::MAX);
        cells.drop_blanks_at_end();
    }

    /// Moves what is after these cells to the left.
    pub fn delete_cells(&mut self, col: u16, count: u16, bg: Color, cols: u16) {
        let cells = self.cells_to_shift(cols);
        cells.remove(col..col.saturating_add(count));
        cells.pad_to(cols, bg);
        cells.drop_blanks_at_end();
    }

    fn cells_to_shift(&mut self, cols: u16) -> &mut Cells {
        self.cells(cols);
        self.fill = Color::Default;
        self.wrapped = false;
        self.cells(cols)
    }

    /// A copy of it, up to its last cell in use.
    pub fn line(&self, cols: u16) -> Line {
        let mut line = match &self.cells {
            Some(cells) => Line { cells: cells.to_cells() },
            None => Line::decode(self.text.as_str()),
        };
        let blank = Cell::of(' ', 1, Pen { style: Style { bg: self.fill, ..Style::default() }, link: None });
        let filled = self.used(cols).saturating_sub(self.width());
        line.cells.extend(std::iter::repeat_n(blank, filled.into()));
        line
    }

    /// All of it in the stored form, ending in the plain pen.
    #[inline]
    pub fn finish(&mut self, cols: u16) -> &str {
        self.pack();
        self.text.pad_to(self.used(cols), self.fill);
        self.text.use_pen(Style::PLAIN, None);
        self.text.as_str()
    }
}
