//! A line of styled cells, and its stored form: text with SGR and OSC 8 sequences, starting from the plain style.

use std::ops::Range;

use compact_str::CompactString;

use super::cluster::{self, Cluster, ClusterStep, MAX_CELL_BYTES};
use super::style::{Pen, Style, leading_sgr};
use super::tabs;

/// A sequence that changes no style. It stands between two cells whose text would be read as one.
pub const APART: &str = "\x1b[10m";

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
    pub fn decode(mut stored: &str) -> Self {
        let mut cells: Vec<Cell> = Vec::with_capacity(stored.len().min(256));
        let mut pen = Pen::default();
        let mut last = Cluster::default();
        let mut next_tab = 0;
        while let Some(c) = stored.chars().next() {
            if let Some(parameters) = leading_sgr(stored.as_bytes()) {
                if stored.starts_with(APART) {
                    last = Cluster::default();
                }
                if let Some(width) = tabs::width_in_stored(parameters) {
                    next_tab = width;
                }
                pen.style.apply_sgr(parameters);
                stored = &stored[parameters.len() + 3..];
                continue;
            }
            if let Some((uri, rest)) = stored.strip_prefix("\x1b]8;;").and_then(|link| link.split_once("\x1b\\")) {
                pen.link = (!uri.is_empty()).then(|| uri.into());
                stored = rest;
                continue;
            }
            stored = &stored[c.len_utf8()..];
            match (last.advance(c), cells.last_mut()) {
                (ClusterStep::Start(c, width), _) => {
                    let tab = std::mem::take(&mut next_tab);
                    cells.push(Cell { text: [c].iter().collect(), width, pen: pen.clone(), tab });
                }
                (ClusterStep::Append(c), Some(cell)) if cell.text.len() < MAX_CELL_BYTES => {
                    cell.text.push(c);
                    cell.tab = 0;
                }
                (ClusterStep::Widen(text), Some(cell)) => *cell = Cell { text, width: 2, pen: pen.clone(), tab: 0 },
                _ => {}
            }
        }
        for cell in cells.iter_mut().filter(|cell| cell.text.len() >= 4) {
            cell.text = cluster::restore(&cell.text).into();
        }
        Self { cells }
    }

    /// The cells as text with SGR and OSC 8 sequences, which any terminal can show.
    pub fn encode(cells: &[Cell]) -> String {
        Self::write(cells, false)
    }

    /// Writes the stored form, which also says where the tabs were.
    pub(super) fn store(cells: &[Cell]) -> String {
        Self::write(cells, true)
    }

    fn write(cells: &[Cell], with_tabs: bool) -> String {
        let mut stored = String::with_capacity(cells.len());
        let mut pen = Pen::default();
        for cell in cells {
            pen.change_to(cell.pen.style, cell.pen.link.as_ref(), &mut stored);
            if with_tabs && cell.tab > 0 {
                tabs::write_stored(cell.tab, &mut stored);
            }
            stored.push_str(&cell.text);
        }
        pen.change_to(Style::default(), None, &mut stored);
        stored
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
