//! The cells of the screen. This is the one file that names vt100.

use std::borrow::Cow;
use std::collections::{HashMap, VecDeque};
use std::fmt::{self, Write};
use std::num::NonZeroU16;
use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use vt100::capture::{BasicFormattedCaptureState, RowContents};

use super::cluster::{self, MAX_CELL_BYTES, SPACER};
use super::gaps::{self, MarkedRow};
use super::history::History;
use super::line::{APART, Cell, Line};
use super::long_clusters::{self, LongClusters};
use super::reflow::RowsBelow;
use super::style::{Attrs, Color, Pen, Style, leading_sgr};
use super::tabs;
use crate::protocol::Size;

/// A cell with this background has a pen that vt100 cannot hold. Its foreground is then that pen's number.
const INTERNED: Color = Color::Rgb(1, 254, 3);
const INTERNED_IN_TEXT: &str = "48;2;1;254;3";
/// Past either limit the oldest pens are forgotten, and any cell that still has one is drawn plain.
const MAX_INTERNED_PENS: usize = 8192;
const MAX_INTERNED_LINK_BYTES: usize = 2 << 20;
const PEN_NUMBERS: u32 = 1 << 24;
/// The screen is searched for the pens that it still has after at least this many new ones.
const PENS_BETWEEN_SWEEPS: usize = 256;
/// vt100 ignores further marks on a cell of this many bytes.
pub const FULL_CELL: usize = 18;

/// One cell of the screen, borrowed.
pub struct CellView<'a> {
    /// A space for a blank cell.
    pub text: Cow<'a, str>,
    /// Zero for the second column of a wide character.
    pub width: u8,
    pub style: Style,
    pub link: Option<&'a Arc<str>>,
    /// As in [`Cell`].
    tab: u8,
}

/// A row in the stored form of a [`Line`].
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Row {
    pub text: String,
    pub wrapped: bool,
    /// The columns that hold nothing, for which `text` has spaces. Each run has one background.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub gaps: Vec<Range<u16>>,
}

impl Row {
    /// Such a row is a line of its own, even if the row above once wrapped into it.
    pub fn is_empty_line(&self) -> bool {
        self.text.is_empty() && !self.wrapped
    }
}

/// Whether vt100's own attributes can hold this style.
#[inline]
pub fn is_native(style: &Style) -> bool {
    let native = Attrs::BOLD | Attrs::DIM | Attrs::ITALIC | Attrs::UNDERLINE | Attrs::INVERSE;
    native.contains(style.attrs)
        && !style.attrs.contains(Attrs::BOLD | Attrs::DIM)
        && style.underline_color == Color::Default
        && style.bg != INTERNED
}

#[derive(Default)]
struct InternedPens {
    pens: VecDeque<Pen>,
    first: u32,
    numbers: HashMap<Pen, u32>,
    link_bytes: usize,
    left_by_last_sweep: usize,
}

fn link_bytes(pen: &Pen) -> usize {
    pen.link.as_ref().map_or(0, |uri| uri.len())
}

impl InternedPens {
    fn number(&mut self, pen: &Pen) -> u32 {
        if let Some(&number) = self.numbers.get(pen) {
            return number;
        }
        self.link_bytes += link_bytes(pen);
        while self.pens.len() >= MAX_INTERNED_PENS
            || (self.link_bytes > MAX_INTERNED_LINK_BYTES && !self.pens.is_empty())
        {
            self.forget_oldest();
        }
        let number = (self.first + self.pens.len() as u32) % PEN_NUMBERS;
        self.pens.push_back(pen.clone());
        self.numbers.insert(pen.clone(), number);
        number
    }

    fn forget_oldest(&mut self) {
        let Some(oldest) = self.pens.pop_front() else { return };
        self.link_bytes -= link_bytes(&oldest);
        self.numbers.remove(&oldest);
        self.first = (self.first + 1) % PEN_NUMBERS;
    }

    /// How many of the pens are older than this one. `None` if it is forgotten.
    fn place_of(&self, number: Color) -> Option<usize> {
        let Color::Rgb(r, g, b) = number else { return None };
        let place = (u32::from_be_bytes([0, r, g, b]).wrapping_sub(self.first) % PEN_NUMBERS) as usize;
        (place < self.pens.len()).then_some(place)
    }

    fn look_up(&self, number: Color) -> Option<&Pen> {
        self.pens.get(self.place_of(number)?)
    }

    /// The background of a cell to which vt100 gives this style.
    fn background(&self, style: &Style) -> Color {
        if style.bg != INTERNED {
            return style.bg;
        }
        self.look_up(style.fg).map_or(Color::Default, |pen| pen.style.bg)
    }
}

/// Receives the rows that scroll off the top.
struct Scrolled {
    history: History,
    interned: InternedPens,
    long_clusters: LongClusters,
    below: RowsBelow,
    row: String,
    count: u64,
}

/// vt100 tells that a row was not wrapped only by putting a line feed before the next one.
struct StartsWithLineFeed(bool);

impl Write for StartsWithLineFeed {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.0 = text == "\n";
        Err(fmt::Error)
    }
}

/// To vt100, bold ends dim and dim ends bold, so it goes from one to the other with no reset between.
fn end_each_intensity(row: &mut String) {
    let both = Attrs::BOLD | Attrs::DIM;
    let mut style = Style::default();
    let mut switches = Vec::new();
    for at in memchr::memchr_iter(0x1b, row.as_bytes()) {
        let earlier = style.attrs & both;
        style.apply_sgr(leading_sgr(&row.as_bytes()[at..]).unwrap_or_default());
        if style.attrs.contains(both) {
            style.attrs.remove(earlier);
            switches.push(at);
        }
    }
    for at in switches.into_iter().rev() {
        row.insert_str(at, "\x1b[22m");
    }
}

impl vt100::Callbacks for Scrolled {
    fn on_scroll(&mut self, contents: RowContents<'_>, alternate_screen: bool) {
        if alternate_screen {
            return;
        }
        self.count += 1;
        // On a taller screen, the program would now be writing over these.
        self.below.clear();
        self.row.clear();
        let mut state = BasicFormattedCaptureState::new();
        let mut marked = MarkedRow { text: &mut self.row, has_gaps: false };
        let mut ended = StartsWithLineFeed(false);
        let _ = contents.write_formatted_basic(&mut marked, &mut state);
        let _ = contents.write_formatted_basic(&mut ended, &mut state);
        let mut has_gaps = marked.has_gaps;
        let wrapped = !ended.0;
        end_each_intensity(&mut self.row);
        if self.row.ends_with(SPACER) {
            self.row.pop();
            has_gaps |= !wrapped;
        }
        if has_gaps {
            self.row = gaps::fill(&self.row, wrapped, |style| self.interned.background(style));
        }
        if wrapped && self.row.contains('\x1b') {
            self.row.push_str("\x1b[m");
        }
        if cluster::may_have_stand_ins(&self.row) {
            let whole = self.long_clusters.expand(&self.row);
            self.row = cluster::restore(&tabs::store_marks(&whole)).into_owned();
        }
        let row = &self.row;
        if self.interned.pens.is_empty() || !row.contains(INTERNED_IN_TEXT) {
            return self.history.push_row(row, wrapped);
        }
        let mut line = Line::decode(row);
        for cell in line.cells.iter_mut().filter(|cell| cell.pen.style.bg == INTERNED) {
            cell.pen = self.interned.look_up(cell.pen.style.fg).cloned().unwrap_or_default();
        }
        self.history.push_row(&Line::store(&line.cells), wrapped);
    }
}

/// vt100's screen, and the history that its rows scroll into.
pub struct Grid {
    parser: vt100::Parser<Scrolled>,
    size: Size,
    sequence: String,
}

impl Grid {
    pub fn new(size: Size, history: History) -> Self {
        let nonzero = |count| NonZeroU16::new(count).unwrap_or(NonZeroU16::MIN);
        let scrolled = Scrolled {
            history,
            interned: InternedPens::default(),
            long_clusters: LongClusters::default(),
            below: RowsBelow::default(),
            row: String::new(),
            count: 0,
        };
        let parser = vt100::Parser::new_with_callbacks(nonzero(size.rows), nonzero(size.cols), 0, scrolled);
        Self { parser, size, sequence: String::new() }
    }

    /// Takes only whole characters and whole sequences that vt100 handles correctly.
    #[inline]
    pub fn write(&mut self, bytes: &[u8]) {
        self.parser.process(bytes);
    }

    /// Lets `write!` send a sequence to vt100.
    pub fn write_fmt(&mut self, sequence: fmt::Arguments<'_>) {
        self.sequence.clear();
        let _ = self.sequence.write_fmt(sequence);
        self.parser.process(self.sequence.as_bytes());
    }

    /// Moves the cursor, as far as the screen's edges. It is too frequent to go through `write!`.
    pub fn move_to(&mut self, row: u16, col: u16) {
        let mut sequence = *b"\x1b[0000;0000H";
        for (digits, place) in [(2..6, row.min(self.size.rows)), (7..11, col.min(self.size.cols))] {
            let mut number = place + 1;
            for digit in sequence[digits].iter_mut().rev() {
                *digit += (number % 10) as u8;
                number /= 10;
            }
        }
        self.parser.process(&sequence);
    }

    /// Sets what the next text is drawn with.
    pub fn set_pen(&mut self, pen: &Pen) {
        let style = if pen.link.is_none() && is_native(&pen.style) {
            pen.style
        } else {
            self.sweep_pens_if_due();
            let [_, r, g, b] = self.parser.callbacks_mut().interned.number(pen).to_be_bytes();
            Style { fg: Color::Rgb(r, g, b), bg: INTERNED, ..Style::default() }
        };
        self.sequence.clear();
        self.sequence.push_str("\x1b[m");
        style.write_change(&Style::default(), &mut self.sequence);
        self.parser.process(self.sequence.as_bytes());
    }

    /// Adds a zero-width character to the cell before the cursor, however full that is.
    pub fn append(&mut self, mark: char) {
        let (row, col) = self.cursor();
        let screen = self.parser.screen();
        let is_first_half = |&start: &u16| screen.cell(row, start).is_some_and(|cell| !cell.is_wide_continuation());
        let Some(start) = (0..col).rfind(is_first_half) else { return };
        let Some(cell) = screen.cell(row, start).cloned() else { return };
        if cell.contents().len() < FULL_CELL && !long_clusters::is_shortened(cell.contents()) {
            return write!(self, "{mark}");
        }
        let long_clusters = &mut self.parser.callbacks_mut().long_clusters;
        let whole = long_clusters.expand(cell.contents());
        if whole.len() >= MAX_CELL_BYTES {
            return;
        }
        let short = long_clusters.shorten(&format!("{whole}{mark}"));
        self.write_over(row, start, native_style(&cell), &short);
        if self.cursor().1 != col {
            self.move_to(row, col);
        }
    }

    /// Notes that a tab of this width begins in a cell that [`Self::is_space`]. It moves the cursor.
    pub fn mark_tab(&mut self, row: u16, col: u16, width: u8) {
        let Some(cell) = self.parser.screen().cell(row, col) else { return };
        let style = native_style(cell);
        // What is left of a wide character has a style that must not show.
        if !cell.has_contents() && style != Style::default() {
            let bg = self.parser.callbacks().interned.background(&style);
            self.write_over(row, col, Style { bg, ..Style::default() }, " ");
        }
        self.move_to(row, col + 1);
        self.write(tabs::mark(width).encode_utf8(&mut [0; 4]).as_bytes());
    }

    /// Writes one cell in a style of vt100's own, and keeps the pen.
    fn write_over(&mut self, row: u16, col: u16, style: Style, text: &str) {
        let pen = self.parser.screen().attributes_formatted();
        let mut opening = String::from("\x1b[m");
        style.write_change(&Style::default(), &mut opening);
        self.move_to(row, col);
        write!(self, "{opening}{text}\x1b[m{pen}");
    }

    /// Forgets the pens that have scrolled off. While the alternate screen shows, the main one's cannot be seen.
    fn sweep_pens_if_due(&mut self) {
        let screen = self.parser.screen();
        let interned = &self.parser.callbacks().interned;
        if interned.pens.len() < 2 * interned.left_by_last_sweep + PENS_BETWEEN_SWEEPS || screen.alternate_screen() {
            return;
        }
        let mut unused = interned.pens.len();
        for row in 0..self.size.rows {
            for cell in (0..self.size.cols).filter_map(|col| screen.cell(row, col)) {
                if color(cell.bgcolor()) == INTERNED
                    && let Some(place) = interned.place_of(color(cell.fgcolor()))
                {
                    unused = unused.min(place);
                }
            }
        }
        let interned = &mut self.parser.callbacks_mut().interned;
        for _ in 0..unused {
            interned.forget_oldest();
        }
        interned.left_by_last_sweep = interned.pens.len();
    }

    /// Row and column. The column is one past the last while a wrap is pending.
    #[inline]
    pub fn cursor(&self) -> (u16, u16) {
        self.parser.screen().cursor_position()
    }

    /// How many rows have left the top of the main screen so far.
    pub fn rows_scrolled(&self) -> u64 {
        self.parser.callbacks().count
    }

    pub fn history(&self) -> &History {
        &self.parser.callbacks().history
    }

    pub fn history_mut(&mut self) -> &mut History {
        &mut self.parser.callbacks_mut().history
    }

    /// Whether a row's line goes on in the next row.
    pub fn is_wrapped(&self, row: u16) -> bool {
        self.parser.screen().row_wrapped(row)
    }

    /// Whether a line ends just before this row. An empty row is a line of its own, whatever wrapped into it.
    pub fn ends_line_before(&self, row: u16) -> bool {
        let is_empty_line = || !self.is_wrapped(row) && self.is_blank(row);
        match row.checked_sub(1) {
            Some(above) => !self.is_wrapped(above) || is_empty_line(),
            None => self.history().has_open_line() && is_empty_line(),
        }
    }

    /// What a resize left no room for on the main screen.
    pub fn rows_below(&self) -> &RowsBelow {
        &self.parser.callbacks().below
    }

    pub fn rows_below_mut(&mut self) -> &mut RowsBelow {
        &mut self.parser.callbacks_mut().below
    }

    /// Whether a cell is empty or holds a bare space.
    pub fn is_space(&self, row: u16, col: u16) -> bool {
        let cell = self.parser.screen().cell(row, col);
        cell.is_some_and(|cell| matches!(cell.contents(), "" | " ") && !cell.is_wide_continuation())
    }

    /// `None` outside the screen.
    #[inline]
    pub fn cell(&self, row: u16, col: u16) -> Option<CellView<'_>> {
        let cell = self.parser.screen().cell(row, col)?;
        let native = native_style(cell);
        let (style, link) = if native.bg == INTERNED {
            let pen = self.parser.callbacks().interned.look_up(native.fg);
            pen.map(|pen| (pen.style, pen.link.as_ref())).unwrap_or_default()
        } else {
            (native, None)
        };
        if !cell.has_contents() {
            let style = Style { bg: style.bg, ..Style::default() };
            let width = u8::from(!cell.is_wide_continuation());
            return Some(CellView { text: " ".into(), width, style, link: None, tab: 0 });
        }
        let contents = cell.contents();
        let width = 1 + u8::from(cell.is_wide());
        if !cluster::may_have_stand_ins(contents) {
            return Some(CellView { text: contents.into(), width, style, link, tab: 0 });
        }
        let whole = self.parser.callbacks().long_clusters.expand(contents);
        let text = cluster::restore(&whole).into_owned().into();
        Some(CellView { text, width, style, link, tab: tabs::width_in_cell(contents) })
    }

    /// The cells of a row up to the last that was written or coloured.
    fn used_cells(&self, row: u16) -> impl Iterator<Item = CellView<'_>> {
        let screen = self.parser.screen();
        let is_used = |cell: &vt100::Cell| {
            if cell.has_contents() {
                !cell.contents().starts_with(SPACER)
            } else {
                cell.bgcolor() != vt100::Color::Default
                    && self.parser.callbacks().interned.background(&native_style(cell)) != Color::Default
            }
        };
        let last_col = self.size.cols - 1;
        let ends_in_spacer = screen.cell(row, last_col).is_some_and(|cell| cell.contents().starts_with(SPACER));
        let used = if ends_in_spacer && self.is_wrapped(row) {
            // Any gap before the spacer is in the middle of the line.
            last_col.checked_sub(1)
        } else {
            (0..=last_col).rfind(|&col| screen.cell(row, col).is_some_and(is_used))
        };
        (0..used.map_or(0, |last| last + 1)).filter_map(move |col| self.cell(row, col)).filter(|cell| cell.width > 0)
    }

    pub fn is_blank(&self, row: u16) -> bool {
        self.used_cells(row).next().is_none()
    }

    /// A copy of a row, up to its last cell in use.
    pub fn line(&self, row: u16) -> Line {
        let own = |CellView { text, width, style, link, tab }: CellView| Cell {
            text: text.into(),
            width,
            pen: Pen { style, link: link.cloned() },
            tab,
        };
        Line { cells: self.used_cells(row).map(own).collect() }
    }

    /// Every row, in the stored form.
    pub fn rows(&self) -> Vec<Row> {
        (0..self.size.rows).map(|row| self.stored_row(row)).collect()
    }

    fn stored_row(&self, row: u16) -> Row {
        let mut stored = Row { wrapped: self.is_wrapped(row), ..Row::default() };
        let mut pen = Pen::default();
        let mut previous = Cow::Borrowed("");
        let mut col = 0;
        for cell in self.used_cells(row) {
            if !self.parser.screen().cell(row, col).is_some_and(vt100::Cell::has_contents) {
                match stored.gaps.last_mut() {
                    Some(gap) if gap.end == col && pen.style == cell.style => gap.end += 1,
                    _ => stored.gaps.push(col..col + 1),
                }
            }
            pen.change_to(cell.style, cell.link, &mut stored.text);
            if cluster::would_join(&previous, &cell.text) {
                stored.text.push_str(APART);
            }
            if cell.tab > 0 {
                tabs::write_stored(cell.tab, &mut stored.text);
            }
            stored.text.push_str(&cell.text);
            col += u16::from(cell.width);
            previous = cell.text;
        }
        pen.change_to(Style::default(), None, &mut stored.text);
        stored
    }
}

/// A cell's style as vt100 has it, which may be the number of a pen.
#[inline]
fn native_style(cell: &vt100::Cell) -> Style {
    let mut attrs = Attrs::empty();
    attrs.set(Attrs::BOLD, cell.bold());
    attrs.set(Attrs::DIM, cell.dim());
    attrs.set(Attrs::ITALIC, cell.italic());
    attrs.set(Attrs::UNDERLINE, cell.underline());
    attrs.set(Attrs::INVERSE, cell.inverse());
    Style { fg: color(cell.fgcolor()), bg: color(cell.bgcolor()), underline_color: Color::Default, attrs }
}

#[inline]
fn color(color: vt100::Color) -> Color {
    match color {
        vt100::Color::Default => Color::Default,
        vt100::Color::Idx(index) => Color::Indexed(index),
        vt100::Color::Rgb(r, g, b) => Color::Rgb(r, g, b),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn links_that_have_scrolled_off_are_held_by_history_alone() {
        let mut grid = Grid::new(Size { cols: 10, rows: 4 }, History::new(10_000));
        let link = |number: u64| Some(format!("https://example.com/{number}").into());
        for number in 0..3000 {
            grid.set_pen(&Pen { link: link(number), ..Pen::default() });
            grid.write(b"x\r\n");
        }
        assert!(grid.parser.callbacks().interned.pens.len() < 2 * PENS_BETWEEN_SWEEPS);
        assert_eq!(grid.line(0).cells[0].pen.link, link(2997));
        let mut reader = crate::terminal::LineReader::new(grid.history().clone());
        for number in 0..2997 {
            assert_eq!(reader.line(number).cells[0].pen.link, link(number));
        }
    }
}
