//! A row in the form in which any column can be changed.

use std::ops::Range;
use std::sync::Arc;

use compact_str::CompactString;

use super::cluster::{MAX_CELL_BYTES, Run};
use super::line::Cell;
use super::stored::{self, Piece, StoredText};
use super::style::{Color, Pen, Style};

/// How far the extras may outgrow twice their first size.
const SPARE_BYTES: usize = 4 << 10;

/// One column. It owns nothing, so a run of them is written or erased as fast as memory is.
#[derive(Clone, Copy)]
#[repr(align(8))]
struct Column {
    first: char,
    style: Style,
    /// Zero in the second column of a wide character.
    width: u8,
    /// As in [`Cell`].
    tab: u8,
    /// Its place in the extras, counted from one. Zero is none.
    extra: u32,
}

impl Column {
    fn blank(bg: Color) -> Self {
        Self { first: ' ', style: Style { bg, ..Style::default() }, width: 1, tab: 0, extra: 0 }
    }
}

/// What few cells have.
#[derive(Clone, Default)]
struct Extra {
    link: Option<Arc<str>>,
    /// The characters after the first. If there are any, no two columns share this.
    rest: CompactString,
}

#[derive(Clone, Default)]
pub struct Cells {
    columns: Vec<Column>,
    /// These are only added to, so some may be no column's any more.
    extras: Vec<Extra>,
    extra_bytes: usize,
    first_extra_bytes: usize,
}

impl Cells {
    pub fn from_stored(text: &str, width: u16) -> Self {
        let mut cells = Self { columns: Vec::with_capacity(width.into()), ..Self::default() };
        stored::read(text, |piece, pen| match piece {
            Piece::Run(run) => {
                let col = cells.width();
                cells.pad_to(col + run.width, Color::Default);
                cells.write_run(col, run, pen);
            }
            Piece::Start { first, width, tab } => {
                let model = cells.model(pen);
                cells.columns.push(Column { first, width, tab, ..model });
                if width == 2 {
                    cells.columns.push(Column { width: 0, ..model });
                }
            }
            Piece::Join { piece, widens } => {
                cells.add_mark(cells.width(), piece);
                if widens && let Some(last) = cells.columns.last_mut() {
                    last.width = 2;
                    cells.columns.push(Column { width: 0, ..Column::blank(pen.style.bg) });
                }
            }
        });
        cells.first_extra_bytes = cells.extra_bytes;
        cells
    }

    pub fn width(&self) -> u16 {
        self.columns.len() as u16
    }

    /// Whether it would be much smaller if it were made again.
    pub fn is_cluttered(&self) -> bool {
        self.extra_bytes > 2 * self.first_extra_bytes + SPARE_BYTES
    }

    /// A space that is written with this pen.
    #[inline]
    fn model(&mut self, pen: &Pen) -> Column {
        let mut extra = 0;
        if pen.link.is_some() {
            if self.extras.last().is_none_or(|last| last.link != pen.link || !last.rest.is_empty()) {
                self.add_extra(pen.link.clone());
            }
            extra = self.extras.len() as u32;
        }
        Column { first: ' ', style: pen.style, width: 1, tab: 0, extra }
    }

    /// A link that the last extra has too is held and counted once.
    fn add_extra(&mut self, mut link: Option<Arc<str>>) {
        match self.extras.last() {
            Some(last) if last.link == link => link.clone_from(&last.link),
            _ => self.extra_bytes += link.as_ref().map_or(0, |uri| uri.len()),
        }
        self.extra_bytes += size_of::<Extra>();
        self.extras.push(Extra { link, rest: CompactString::default() });
    }

    #[inline]
    fn extra(&self, column: &Column) -> Option<&Extra> {
        self.extras.get((column.extra as usize).checked_sub(1)?)
    }

    /// Adds blanks until there are this many columns.
    #[inline]
    pub fn pad_to(&mut self, width: u16, bg: Color) {
        if self.width() < width {
            self.columns.resize(width.into(), Column::blank(bg));
        }
    }

    /// Blanks a wide character that lies across the start of this column.
    #[inline]
    fn break_wide_at(&mut self, col: u16) {
        let col = usize::from(col);
        if let Some([first, second]) = col.checked_sub(1).and_then(|before| self.columns.get_mut(before..=col))
            && second.width == 0
        {
            *first = Column::blank(first.style.bg);
            *second = *first;
        }
    }

    /// Those of these columns that it has, with no half of a wide character among them or beside them.
    #[inline]
    fn whole(&mut self, columns: Range<u16>) -> &mut [Column] {
        self.break_wide_at(columns.start);
        self.break_wide_at(columns.end);
        let end = usize::from(columns.end.min(self.width()));
        self.columns.get_mut(usize::from(columns.start)..end).unwrap_or_default()
    }

    /// It must have the columns already.
    pub fn write_run(&mut self, col: u16, run: Run<'_>, pen: &Pen) {
        let model = self.model(pen);
        let columns = self.whole(col..col + run.width);
        columns.fill(model);
        let mut columns = columns.iter_mut();
        for (first, width) in run.cells() {
            let Some(column) = columns.next() else { return };
            column.first = first;
            if width == 2
                && let Some(second) = columns.next()
            {
                column.width = 2;
                second.width = 0;
            }
        }
    }

    /// Writes one cell of any text in these columns.
    pub fn write_cell(&mut self, columns: Range<u16>, text: &str, pen: &Pen) {
        let end = columns.end;
        let width = columns.len() as u8;
        let model = self.model(pen);
        let mut chars = text.chars();
        if let ([own, second @ ..], Some(first)) = (self.whole(columns), chars.next()) {
            *own = Column { first, width, ..model };
            second.fill(Column { width: 0, ..model });
        }
        if !chars.as_str().is_empty() {
            self.add_mark(end, chars.as_str());
        }
    }

    fn place_before(&self, col: u16) -> Option<usize> {
        self.columns.get(..usize::from(col))?.iter().rposition(|column| column.width > 0)
    }

    /// The cell that covers the column before `col`.
    pub fn cell_before(&self, col: u16) -> Option<Cell> {
        Some(self.cell(&self.columns[self.place_before(col)?]))
    }

    /// Adds something of no width to that cell.
    pub fn add_mark(&mut self, col: u16, mark: &str) {
        let Some(place) = self.place_before(col) else { return };
        let column = self.columns[place];
        if self.extra(&column).is_none_or(|extra| extra.rest.is_empty()) {
            self.add_extra(self.extra(&column).and_then(|extra| extra.link.clone()));
            self.columns[place] = Column { tab: 0, extra: self.extras.len() as u32, ..column };
        }
        let rest = &mut self.extras[self.columns[place].extra as usize - 1].rest;
        if column.first.len_utf8() + rest.len() < MAX_CELL_BYTES {
            rest.push_str(mark);
            self.extra_bytes += mark.len();
        }
    }

    /// Whether there is nothing but spaces in these columns.
    pub fn are_spaces(&self, columns: Range<u16>) -> bool {
        let is_space = |column: &Column| {
            column.first == ' ' && column.width == 1 && self.extra(column).is_none_or(|extra| extra.rest.is_empty())
        };
        self.columns.iter().take(columns.end.into()).skip(columns.start.into()).all(is_space)
    }

    pub fn mark_tab(&mut self, col: u16, width: u8) {
        if let Some(column) = self.columns.get_mut(usize::from(col)) {
            column.tab = width;
        }
    }

    pub fn erase(&mut self, columns: Range<u16>, bg: Color) {
        self.whole(columns).fill(Column::blank(bg));
    }

    /// Takes out these columns.
    pub fn remove(&mut self, columns: Range<u16>) {
        let count = self.whole(columns.clone()).len();
        let start = usize::from(columns.start.min(self.width()));
        self.columns.drain(start..start + count);
    }

    pub fn insert_blanks(&mut self, col: u16, count: u16, bg: Color) {
        self.break_wide_at(col);
        let at = usize::from(col.min(self.width()));
        self.columns.splice(at..at, std::iter::repeat_n(Column::blank(bg), count.into()));
    }

    pub fn drop_blanks_at_end(&mut self) {
        let is_blank =
            |column: &Column| column.first == ' ' && column.width == 1 && column.extra == 0 && column.style.is_plain();
        let kept = self.columns.iter().rposition(|column| !is_blank(column)).map_or(0, |last| last + 1);
        self.columns.truncate(kept);
    }

    #[inline]
    fn cell(&self, column: &Column) -> Cell {
        let mut cell = Cell::of(column.first, column.width, Pen { style: column.style, link: None });
        cell.tab = column.tab;
        if let Some(extra) = self.extra(column) {
            cell.text.push_str(&extra.rest);
            cell.pen.link.clone_from(&extra.link);
        }
        cell
    }

    pub fn to_cells(&self) -> Vec<Cell> {
        let mut cells = Vec::with_capacity(self.columns.len());
        cells.extend(self.columns.iter().filter(|column| column.width > 0).map(|column| self.cell(column)));
        cells
    }

    pub fn to_text(&self) -> StoredText {
        let mut text = StoredText::with_capacity(2 * self.columns.len());
        for column in self.columns.iter().filter(|column| column.width > 0) {
            let extra = self.extra(column);
            text.use_pen(column.style, extra.and_then(|extra| extra.link.as_ref()));
            if column.tab > 0 {
                text.mark_tab(column.tab);
            }
            text.begin_cell(column.first, column.width.into());
            if let Some(extra) = extra {
                text.push(&extra.rest, 0);
            }
        }
        text
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn marks_under_a_long_link_count_for_little_more_than_their_text() {
        let cell = format!("e{}", "\u{301}".repeat(30));
        let stored = format!("\x1b]8;;{}\x1b\\{}", "u".repeat(4000), cell.repeat(100));
        let cells = Cells::from_stored(&stored, 100);
        assert!(cells.extra_bytes < 3 * stored.len(), "{} bytes", cells.extra_bytes);
        assert_eq!(cells.to_text().as_str(), stored);
    }
}
