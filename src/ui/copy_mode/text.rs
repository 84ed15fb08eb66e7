//! The frozen lines of copy mode, wrapped only as they are needed.

use std::collections::HashMap;
use std::ops::Range;
use std::rc::Rc;
use std::task::Poll;

use crate::terminal::{Cell, History, Line, LineReader};

const MAX_CACHED_LINES: usize = 1024;
/// Other panes and clients get their turn after this much.
const SEARCH_SLICE_BYTES: usize = 512 << 10;

/// A cell of a logical line. It may be one past the last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct TextPlace {
    pub line: u64,
    pub cell: usize,
}

/// One of the screen rows of a logical line.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct RowId {
    pub line: u64,
    pub part: usize,
}

/// A search that is under way. A match at `from` itself counts.
#[derive(Clone, Copy)]
pub struct Search {
    pub from: TextPlace,
    pub forward: bool,
    /// How many lines it has looked at.
    pub distance: u64,
}

/// A logical line, and which of its cells each row shows.
pub struct Wrapped {
    pub line: Line,
    pub rows: Vec<Range<usize>>,
}

/// The frozen lines, at one width.
pub struct Text {
    reader: LineReader,
    cols: u16,
    cache: HashMap<u64, Rc<Wrapped>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum CharacterKind {
    Space,
    Word,
    Punctuation,
}

fn class_of(cell: Option<&Cell>) -> CharacterKind {
    match cell.and_then(|cell| cell.text.chars().next()) {
        None | Some(' ') => CharacterKind::Space,
        Some(c) if c.is_alphanumeric() || c == '_' => CharacterKind::Word,
        Some(_) => CharacterKind::Punctuation,
    }
}

impl Text {
    pub fn new(lines: History, cols: u16) -> Self {
        Self { reader: LineReader::new(lines), cols, cache: HashMap::new() }
    }

    pub fn set_cols(&mut self, cols: u16) {
        self.cols = cols;
        self.cache.clear();
    }

    pub fn first_line(&self) -> u64 {
        self.reader.lines().start
    }

    pub fn last_line(&self) -> u64 {
        self.reader.lines().end.saturating_sub(1).max(self.first_line())
    }

    /// A line by its number.
    pub fn get(&mut self, number: u64) -> Rc<Wrapped> {
        if self.cache.len() > MAX_CACHED_LINES {
            self.cache.clear();
        }
        let wrap = || {
            let line = self.reader.line(number);
            Rc::new(Wrapped { rows: line.wrap(self.cols), line })
        };
        Rc::clone(self.cache.entry(number).or_insert_with(wrap))
    }

    pub fn last_row(&mut self) -> RowId {
        RowId { line: self.last_line(), part: self.get(self.last_line()).rows.len() - 1 }
    }

    /// The row this many further on, or as far as there are any.
    pub fn step(&mut self, mut row: RowId, by: i32) -> RowId {
        for _ in 0..by.unsigned_abs() {
            let next = if by > 0 { self.row_below(row) } else { self.row_above(row) };
            let Some(next) = next else { break };
            row = next;
        }
        row
    }

    fn row_below(&mut self, row: RowId) -> Option<RowId> {
        if row.part + 1 < self.get(row.line).rows.len() {
            Some(RowId { part: row.part + 1, ..row })
        } else if row.line < self.last_line() {
            Some(RowId { line: row.line + 1, part: 0 })
        } else {
            None
        }
    }

    fn row_above(&mut self, row: RowId) -> Option<RowId> {
        if row.part > 0 {
            Some(RowId { part: row.part - 1, ..row })
        } else if row.line > self.first_line() {
            Some(RowId { line: row.line - 1, part: self.get(row.line - 1).rows.len() - 1 })
        } else {
            None
        }
    }

    /// The row and column at which a place shows.
    pub fn locate(&mut self, place: TextPlace) -> (RowId, usize) {
        let wrapped = self.get(place.line);
        let part = wrapped.rows.iter().rposition(|row| row.start <= place.cell).unwrap_or(0);
        let cells = &wrapped.rows[part];
        (RowId { line: place.line, part }, Line::width_of(&wrapped.line.cells[cells.start..place.cell.min(cells.end)]))
    }

    /// The place that shows at a row and a column, or the nearest in that row.
    pub fn place_at(&mut self, row: RowId, column: usize) -> TextPlace {
        let wrapped = self.get(row.line);
        let cells = wrapped.rows.get(row.part).cloned().unwrap_or_default();
        let is_last = row.part + 1 >= wrapped.rows.len();
        let index = Line::index_at(&wrapped.line.cells[cells.clone()], column)
            .min(cells.len().saturating_sub(usize::from(!is_last)));
        TextPlace { line: row.line, cell: cells.start + index }
    }

    /// The place after a line's last character that is not a space.
    pub fn end_of(&mut self, line: u64) -> TextPlace {
        TextPlace { line, cell: self.get(line).line.trimmed_len() }
    }

    /// The next place in reading order, or the one before. A line's end counts as one.
    pub fn beside(&mut self, place: TextPlace, forward: bool) -> Option<TextPlace> {
        if forward { self.place_after(place) } else { self.place_before(place) }
    }

    fn place_after(&mut self, place: TextPlace) -> Option<TextPlace> {
        if place < self.end_of(place.line) {
            Some(TextPlace { cell: place.cell + 1, ..place })
        } else if place.line < self.last_line() {
            Some(TextPlace { line: place.line + 1, cell: 0 })
        } else {
            None
        }
    }

    fn place_before(&mut self, place: TextPlace) -> Option<TextPlace> {
        if place.cell > 0 {
            Some(TextPlace { cell: place.cell - 1, ..place })
        } else if place.line > self.first_line() {
            Some(self.end_of(place.line - 1))
        } else {
            None
        }
    }

    /// With `big`, only spaces end a word.
    fn class(&mut self, place: TextPlace, big: bool) -> CharacterKind {
        match class_of(self.get(place.line).line.cells.get(place.cell)) {
            CharacterKind::Punctuation if big => CharacterKind::Word,
            class => class,
        }
    }

    /// The last place, in one direction, of the run of like cells that holds `place`.
    pub fn edge_of_word(&mut self, mut place: TextPlace, forward: bool, big: bool) -> TextPlace {
        let class = self.class(place, big);
        while let Some(next) =
            self.beside(place, forward).filter(|&next| next.line == place.line && self.class(next, big) == class)
        {
            place = next;
        }
        place
    }

    /// The first place after `place` that is not a space.
    pub fn past_spaces(&mut self, mut place: TextPlace, forward: bool) -> TextPlace {
        while let Some(next) = self.beside(place, forward) {
            place = next;
            if self.class(place, false) != CharacterKind::Space {
                break;
            }
        }
        place
    }

    /// The partner of the first bracket from here on in the line, if it is near.
    pub fn other_bracket(&mut self, from: TextPlace) -> Option<TextPlace> {
        const BRACKETS: [&str; 6] = ["(", ")", "[", "]", "{", "}"];
        const MAX_CELLS: usize = 50_000;
        let bracket_at = |text: &mut Self, place: TextPlace| {
            let line = text.get(place.line);
            let cell = line.line.cells.get(place.cell)?;
            BRACKETS.iter().position(|bracket| *bracket == &cell.text[..])
        };
        let mut in_line = (from.cell..self.end_of(from.line).cell).map(|cell| TextPlace { cell, ..from });
        let (mut place, own) = in_line.find_map(|place| Some((place, bracket_at(self, place)?)))?;
        let opens = own % 2 == 0;
        let partner = if opens { own + 1 } else { own - 1 };
        let mut depth = 0;
        for _ in 0..MAX_CELLS {
            place = self.beside(place, opens)?;
            match bracket_at(self, place) {
                Some(found) if found == partner && depth == 0 => return Some(place),
                Some(found) if found == partner => depth -= 1,
                Some(found) if found == own => depth += 1,
                _ => {}
            }
        }
        None
    }

    /// The text from `start` up to `end`. Lines are whole and keep their tabs, but not the blanks at their ends.
    pub fn between(&mut self, start: TextPlace, end: TextPlace) -> String {
        let last = end.line.min(self.last_line());
        let part = |number: u64| {
            let line = self.reader.line(number);
            let to = if number == end.line { end.cell } else { usize::MAX }.min(line.trimmed_len());
            Line::text_with_tabs(&line.cells[if number == start.line { start.cell.min(to) } else { 0 }..to])
        };
        (start.line..=last).map(part).collect::<Vec<_>>().join("\n")
    }

    /// Goes on for a slice of the text. It gives the nearest match, going round at the ends, once that is certain.
    pub fn find(&mut self, query: &str, search: &mut Search) -> Poll<Option<TextPlace>> {
        let first = self.first_line();
        let count = self.last_line() - self.first_line() + 1;
        let mut plain = String::new();
        let folds = folds_case(query);
        let mut bytes = 0;
        let finder = memchr::memmem::Finder::new(query);
        let Search { from, forward, .. } = *search;
        // Each letter of a query starts the search anew, and several can come at once.
        let slice = if search.distance == 0 { SEARCH_SLICE_BYTES / 16 } else { SEARCH_SLICE_BYTES };
        for distance in search.distance..=count {
            bytes += plain.len() + 1;
            if bytes > slice {
                search.distance = distance;
                return Poll::Pending;
            }
            let line = first + (from.line - first + if forward { distance } else { count - distance }) % count;
            plain.clear();
            Line::strip_styles(self.reader.stored(line), &mut plain);
            if folds && plain.is_ascii() {
                plain.make_ascii_lowercase();
            } else if folds {
                plain = plain.to_lowercase();
            }
            if finder.find(plain.as_bytes()).is_none() {
                continue;
            }
            let starts =
                matches_in(&self.get(line).line, query).into_iter().map(|cells| TextPlace { line, cell: cells.start });
            let mut eligible = starts.filter(|&place| distance > 0 || place == from || (place > from) == forward);
            if let Some(place) = if forward { eligible.next() } else { eligible.next_back() } {
                return Poll::Ready(Some(place));
            }
        }
        Poll::Ready(None)
    }
}

/// A query with no capital letter matches either case.
fn folds_case(query: &str) -> bool {
    !query.chars().any(char::is_uppercase)
}

/// The cells of each match in a line.
pub fn matches_in(line: &Line, query: &str) -> Vec<Range<usize>> {
    if query.is_empty() {
        return Vec::new();
    }
    let mut text = String::new();
    let mut starts = Vec::new();
    let folds = folds_case(query);
    for cell in &line.cells {
        starts.push(text.len());
        if folds { text.extend(cell.text.chars().flat_map(char::to_lowercase)) } else { text.push_str(&cell.text) }
    }
    let cells = |(at, _)| {
        starts.partition_point(|&start| start <= at) - 1..starts.partition_point(|&start| start < at + query.len())
    };
    text.match_indices(query).map(cells).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::protocol::Size;
    use crate::terminal::Terminal;

    #[test]
    fn lines_of_a_makefile_are_copied_with_their_tab() {
        let mut terminal = Terminal::new(Size { cols: 20, rows: 4 }, 100);
        terminal.feed(b"all:\r\n\tcc main.c\r\n");
        let mut text = Text::new(terminal.freeze(true), 20);
        let end = text.end_of(1);
        assert_eq!(text.between(TextPlace { line: 0, cell: 0 }, end), "all:\n\tcc main.c");
    }
}
