//! Draws text: common runs go straight to vt100, and the rest one character at a time.

use super::cluster::{Cluster, ClusterStep, SPACER, would_join};
use super::emulator::Emulator;
use super::grid::{FULL_CELL, is_native};
use super::line::Cell;
use super::style::leading_sgr;
use super::tabs;

/// DEC line drawing, for `_` to `~`.
const LINE_DRAWING: [char; 32] = [
    ' ', '◆', '▒', '␉', '␌', '␍', '␊', '°', '±', '␤', '␋', '┘', '┐', '┌', '└', '┼', '⎺', '⎻', '─', '⎼', '⎽', '├', '┤',
    '┴', '┬', '│', '≤', '≥', 'π', '≠', '£', '·',
];

/// The arrows and the block are not DEC's, but a pane's terminfo entry has them.
fn line_drawing(c: char) -> char {
    match c {
        '+' => '→',
        ',' => '←',
        '-' => '↑',
        '.' => '↓',
        '0' => '▮',
        '_'..='~' => LINE_DRAWING[c as usize - '_' as usize],
        _ => c,
    }
}

/// What [`Emulator::draw_plain_run`] took.
#[derive(Default)]
pub struct PlainRun {
    pub length: usize,
    /// The run left the cursor at the start of a new last row, so further lines would only scroll.
    pub scrolled_whole_screen: bool,
}

impl Emulator {
    fn draws_lines(&self) -> bool {
        self.state.charsets.line_drawing[usize::from(self.state.charsets.shifted)]
    }

    /// No mode changes what text does.
    pub fn prints_plainly(&self) -> bool {
        let modes = &self.state.modes;
        !(modes.insert || modes.no_wrap || modes.line_feed_returns || self.draws_lines())
    }

    /// Draws the ASCII text and common SGR sequences at the start of `bytes`, up to the first line feed.
    pub fn draw_plain_run(&mut self, bytes: &[u8]) -> PlainRun {
        if !self.prints_plainly() {
            return PlainRun::default();
        }
        let native_pen = self.state.pen.link.is_none() && is_native(&self.state.pen.style);
        let mut length = 0;
        let mut printed = 0;
        let mut line_ends = false;
        while !line_ends {
            let text = bytes[length..].iter().take_while(|byte| (b' '..=b'~').contains(byte)).count();
            if text > 0 {
                length += text;
                printed += text;
                self.last_cell = Cluster::after_ascii(bytes[length - 1]);
                self.last_char = Some(char::from(bytes[length - 1]));
            }
            if bytes[length..].starts_with(b"\r\n") {
                length += 2;
                line_ends = true;
                self.last_cell = Cluster::default();
                continue;
            }
            if !native_pen {
                break;
            }
            let Some(parameters) = leading_sgr(&bytes[length..]) else { break };
            let mut style = self.state.pen.style;
            if !style.apply_sgr(parameters) || !is_native(&style) {
                break;
            }
            self.state.pen.style = style;
            length += parameters.len() + 3;
        }
        if length == 0 {
            return PlainRun::default();
        }
        let (row, col) = self.grid.cursor();
        let scrolled_before = self.grid.rows_scrolled();
        if line_ends && self.colors_blanks() {
            // vt100 would not colour a row that scrolls in.
            self.grid.write(&bytes[..length - 2]);
            self.line_feed(true);
        } else {
            self.grid.write(&bytes[..length]);
        }
        if usize::from(col) + printed > usize::from(self.size.cols) || (line_ends && row == self.region().1) {
            self.damage.touch_all();
        } else {
            self.damage.touch(row);
        }
        let scrolled = line_ends && self.grid.rows_scrolled() != scrolled_before;
        PlainRun { length, scrolled_whole_screen: scrolled && self.state.region.is_none() && native_pen }
    }

    /// Draws any text at the cursor.
    pub fn print(&mut self, text: &str) {
        let (row, col) = self.grid.cursor();
        let mut batch = Batch { text: String::with_capacity(text.len()), col, wrapped: false, cell_bytes: None };
        let draws_lines = self.draws_lines();
        for mut c in text.chars() {
            if draws_lines {
                c = line_drawing(c);
            }
            match self.last_cell.advance(c) {
                ClusterStep::Skip => {}
                ClusterStep::Append(mark) => self.add_mark(&mut batch, mark),
                ClusterStep::Start(shown, width) => {
                    self.last_char = Some(c);
                    self.add_cell(&mut batch, shown.encode_utf8(&mut [0; 4]), width.into());
                }
                ClusterStep::Widen(cell) => {
                    batch.text.push_str(if self.state.modes.insert { "\x08\x1b[P" } else { "\x08" });
                    batch.col = batch.col.saturating_sub(1);
                    self.add_cell(&mut batch, &cell, 2);
                }
            }
        }
        self.grid.write(batch.text.as_bytes());
        if batch.wrapped { self.damage.touch_all() } else { self.damage.touch(row) }
    }

    fn add_mark(&mut self, batch: &mut Batch, mark: char) {
        if let Some(bytes) = &mut batch.cell_bytes
            && *bytes < FULL_CELL
        {
            *bytes += mark.len_utf8();
            return batch.text.push(mark);
        }
        self.grid.write(batch.text.as_bytes());
        batch.text.clear();
        self.grid.append(mark);
    }

    fn add_cell(&self, batch: &mut Batch, cell: &str, width: u16) {
        let cols = self.size.cols;
        let modes = &self.state.modes;
        // Text that wraps overwrites the start of the next row, also in insert mode.
        let mut inserts = modes.insert;
        if batch.col + width > cols {
            if modes.no_wrap {
                batch.col = cols - width;
                batch.text.push_str(&format!("\x1b[{}G", batch.col + 1));
            } else {
                if batch.col < cols {
                    batch.text.push(SPACER);
                }
                batch.col = 0;
                batch.wrapped = true;
                inserts = false;
            }
        }
        if inserts {
            batch.text.push_str(if width == 1 { "\x1b[@" } else { "\x1b[2@" });
        }
        batch.text.push_str(cell);
        batch.col += width;
        batch.cell_bytes = Some(cell.len());
    }

    /// Draws cells as they are, whatever the modes and the pen.
    pub fn print_cells(&mut self, cells: &[Cell]) {
        let modes = std::mem::take(&mut self.state.modes);
        let charsets = std::mem::take(&mut self.state.charsets);
        let last_char = self.last_char;
        let go_together =
            |left: &Cell, right: &Cell| left.pen == right.pen && left.tab == 0 && !would_join(&left.text, &right.text);
        for run in cells.chunk_by(go_together) {
            self.grid.set_pen(&run[0].pen);
            self.last_cell = Cluster::default();
            self.print(&super::Line::text_of(run));
            if let Some(last) = run.last()
                && last.is_space()
                && last.tab > 0
            {
                self.grid.append(tabs::mark(last.tab));
            }
        }
        self.grid.set_pen(&self.state.pen);
        self.state.modes = modes;
        self.state.charsets = charsets;
        self.last_char = last_char;
    }
}

/// Text on its way to vt100, and the column at which it will leave the cursor.
struct Batch {
    text: String,
    col: u16,
    wrapped: bool,
    /// How full the last cell is, if it began in this batch.
    cell_bytes: Option<usize>,
}
