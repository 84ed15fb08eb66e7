//! A line of styled cells, as the rest of the program reads them.

use std::ops::Range;
use std::sync::LazyLock;

use compact_str::CompactString;

use super::cluster::MAX_CELL_BYTES;
use super::stored::{self, Piece, StoredText};
use super::style::{Pen, Style};

/// To copy one of these is several times quicker than to build it.
static ASCII_TEXTS: LazyLock<[CompactString; 128]> =
    LazyLock::new(|| std::array::from_fn(|code| CompactString::from_iter([char::from(code as u8)])));

/// One character as the user sees it, with its width in columns.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Cell {
    pub text: CompactString,
    pub width: u8,
    pub pen: Pen,
    /// How many spaces, from this one on, a tab made. Zero if none began here.
    pub tab: u8,
}

impl Cell {
    #[inline]
    pub(super) fn of(c: char, width: u8, pen: Pen) -> Self {
        let text = match ASCII_TEXTS.get(c as usize) {
            Some(text) => text.clone(),
            None => CompactString::new(c.encode_utf8(&mut [0; 4])),
        };
        Self { text, width, pen, tab: 0 }
    }

    /// Adds a mark or a further part of an emoji, if there is room.
    pub(super) fn join(&mut self, piece: &str, widens: bool) {
        if self.text.len() < MAX_CELL_BYTES {
            self.text.push_str(piece);
            self.width += u8::from(widens);
            self.tab = 0;
        }
    }

    pub fn is_space(&self) -> bool {
        self.text == " "
    }
}

/// A logical line, of any width.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Line {
    pub cells: Vec<Cell>,
}

impl Line {
    /// Reads the stored form.
    pub fn decode(text: &str) -> Self {
        let mut line = Self { cells: Vec::with_capacity(text.len().min(256)) };
        line.append_stored(text);
        line
    }

    pub(super) fn append_stored(&mut self, text: &str) {
        let cells = &mut self.cells;
        stored::read(text, |piece, pen| match piece {
            Piece::Run(run) => cells.extend(run.cells().map(|(c, width)| Cell::of(c, width, pen.clone()))),
            Piece::Start { first, width, tab } => cells.push(Cell { tab, ..Cell::of(first, width, pen.clone()) }),
            Piece::Join { piece, widens } => {
                if let Some(cell) = cells.last_mut() {
                    cell.join(piece, widens);
                }
            }
        });
    }

    /// A cell for each column. The second of a wide character has the width zero.
    pub fn into_columns(self) -> Vec<Cell> {
        let width = Self::width_of(&self.cells);
        if width == self.cells.len() {
            return self.cells;
        }
        let mut columns = Vec::with_capacity(width);
        for cell in self.cells {
            if cell.width == 2 {
                let second = Cell::of(' ', 0, cell.pen.clone());
                columns.extend([cell, second]);
            } else {
                columns.push(cell);
            }
        }
        columns
    }

    /// The cells as text with SGR and OSC 8 sequences, which any terminal can show.
    pub fn encode(cells: &[Cell]) -> String {
        let mut encoded = String::with_capacity(cells.len());
        let mut pen = Pen::default();
        for cell in cells {
            pen.change_to(cell.pen.style, cell.pen.link.as_ref(), &mut encoded);
            encoded.push_str(&cell.text);
        }
        pen.change_to(Style::default(), None, &mut encoded);
        encoded
    }

    /// Writes the stored form, which also says where the tabs were.
    pub(super) fn store(cells: &[Cell]) -> String {
        let mut text = StoredText::of(cells);
        text.use_pen(Style::default(), None);
        text.as_str().into()
    }

    /// The text of a stored line, without building its cells.
    pub fn strip_styles(stored: &str, text: &mut String) {
        let mut pieces = stored.split('\x1b');
        text.extend(pieces.next());
        for piece in pieces {
            match piece.as_bytes().first() {
                Some(b'[') => text.extend(piece.split_once('m').map(|(_, rest)| rest)),
                Some(b'\\') => text.push_str(&piece[1..]),
                _ => {}
            }
        }
    }

    /// The cells' text, with no styles.
    pub fn text_of(cells: &[Cell]) -> String {
        cells.iter().map(|cell| cell.text.as_str()).collect()
    }

    /// As [`Self::text_of`], but a tab whose spaces are all still there is a tab again.
    pub fn text_with_tabs(mut cells: &[Cell]) -> String {
        let mut text = String::with_capacity(cells.len());
        while let Some((first, rest)) = cells.split_first() {
            if let Some((spaces @ [_, later @ ..], after)) = cells.split_at_checked(first.tab.into())
                && spaces.iter().all(Cell::is_space)
                && later.iter().all(|cell| cell.tab == 0)
            {
                text.push('\t');
                cells = after;
            } else {
                text.push_str(&first.text);
                cells = rest;
            }
        }
        text
    }

    pub fn text(&self) -> String {
        Self::text_of(&self.cells)
    }

    /// How many cells there are before the trailing spaces.
    pub fn trimmed_len(&self) -> usize {
        self.cells.iter().rposition(|cell| !cell.is_space()).map_or(0, |last| last + 1)
    }

    /// The cells of each row at this width. There is at least one row, and trailing spaces never make another.
    pub fn wrap(&self, cols: u16) -> Vec<Range<usize>> {
        self.wrap_keeping(cols, 0)
    }

    /// As [`Self::wrap`], but the first `kept` cells all get a place, even if they are trailing spaces.
    pub(super) fn wrap_keeping(&self, cols: u16, kept: usize) -> Vec<Range<usize>> {
        let needed = self.trimmed_len().max(kept);
        let mut rows = Vec::new();
        let mut start = 0;
        let mut used = 0;
        for (index, cell) in self.cells.iter().enumerate() {
            if used + u16::from(cell.width) > cols && index > start {
                rows.push(start..index);
                if index >= needed {
                    return rows;
                }
                start = index;
                used = 0;
            }
            used += u16::from(cell.width);
        }
        rows.push(start..self.cells.len());
        rows
    }

    /// How many columns the cells take.
    pub fn width_of(cells: &[Cell]) -> usize {
        cells.iter().map(|cell| usize::from(cell.width)).sum()
    }

    /// The index of the cell that covers `column`, or the number of cells if none does.
    pub fn index_at(cells: &[Cell], column: usize) -> usize {
        let mut end = 0;
        let covers = |cell: &Cell| {
            end += usize::from(cell.width);
            end > column
        };
        cells.iter().position(covers).unwrap_or(cells.len())
    }
}
