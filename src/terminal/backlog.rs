//! Puts off lines that would only scroll the screen. Those that nobody sees go straight to history.
//!
//! A line of text and SGR sequences is already in the stored form, so it never needs to become cells. One with
//! tabs nearly is.

use std::borrow::Cow;

use super::emulator::Emulator;
use super::history::History;
use super::line::Line;
use super::style::{Color, Style, leading_sgr};
use super::tabs;

const SPILL_BYTES: usize = 64 << 10;
/// Longer lines are drawn the ordinary way.
const MAX_LINE_BYTES: usize = 8 << 10;
/// Follows the first style of a line whose row scrolled in with a background.
const COLOR_ROW: &str = "\x1b[K";

/// The lines that have been put off. While it is open, the screen is behind.
#[derive(Default)]
pub struct Backlog {
    open: bool,
    /// Complete lines, as history stores them but for [`COLOR_ROW`] and tabs.
    lines: String,
    has_colored_rows: bool,
    /// The start of the next line, as the program wrote it.
    partial: Vec<u8>,
    /// The style in which the next line begins.
    style: Style,
    /// The screen has gone to history, and `lines` will be drawn from its top.
    screen_spilled: bool,
}

/// What `scan_line` found.
pub enum Scan {
    /// Its length before the `\r\n`, how much of that is not SGR, and the style after it.
    Line {
        length: usize,
        text_bytes: usize,
        style: Style,
    },
    /// The same, up to a tab.
    Tab {
        length: usize,
        text_bytes: usize,
        style: Style,
    },
    Unfinished,
    NeedsScreen,
}

/// Reads one line of plain text and SGR sequences that begins in `style`.
#[inline]
pub fn scan_line(bytes: &[u8], mut style: Style) -> Scan {
    let bytes = &bytes[..bytes.len().min(MAX_LINE_BYTES)];
    let unfinished = if bytes.len() < MAX_LINE_BYTES { Scan::Unfinished } else { Scan::NeedsScreen };
    let mut at = 0;
    let mut text_bytes = 0;
    loop {
        let run = text_length(&bytes[at..]);
        at += run;
        text_bytes += run;
        if let Some(parameters) = leading_sgr(&bytes[at..]) {
            style.apply_sgr(parameters);
            at += parameters.len() + 3;
            continue;
        }
        return match &bytes[at..] {
            [b'\r', b'\n', ..] => Scan::Line { length: at, text_bytes, style },
            [b'\t', ..] => Scan::Tab { length: at, text_bytes, style },
            [] | [b'\r'] | [0x1b] => unfinished,
            [0x1b, b'[', rest @ ..] if rest.iter().all(|byte| (b'0'..=b';').contains(byte)) => unfinished,
            _ => Scan::NeedsScreen,
        };
    }
}

/// Reads a line with tabs. It must be ASCII, so that its columns are its bytes, and have text after its last tab,
/// whose stop must come before the column `room`.
fn scan_tabbed_line(bytes: &[u8], mut style: Style, room: usize) -> Scan {
    const MAX_BYTES: usize = MAX_LINE_BYTES / 2;
    let bytes = &bytes[..bytes.len().min(MAX_BYTES)];
    let mut at = 0;
    let mut column = 0;
    while column < room {
        match scan_line(&bytes[at..], style) {
            Scan::Tab { length, text_bytes, style: after } => {
                at += length + 1;
                column = tabs::usual_stop_after(column + text_bytes);
                style = after;
            }
            Scan::Line { length, text_bytes: text_bytes @ 1.., style }
                if is_one_column_a_byte(&bytes[..at + length]) =>
            {
                return Scan::Line { length: at + length, text_bytes: column + text_bytes, style };
            }
            Scan::Unfinished if bytes.len() < MAX_BYTES => return Scan::Unfinished,
            _ => break,
        }
    }
    Scan::NeedsScreen
}

fn is_one_column_a_byte(text: &[u8]) -> bool {
    const DELETE: u8 = 0x7f;
    text.is_ascii() && !text.contains(&DELETE)
}

/// How many bytes come before the first control character.
#[inline]
fn text_length(bytes: &[u8]) -> usize {
    const ONES: u64 = u64::MAX / 255;
    let (words, rest) = bytes.as_chunks::<8>();
    for (index, word) in words.iter().enumerate() {
        let word = u64::from_le_bytes(*word);
        // The lowest byte under 0x20 gets its top bit set.
        let controls = word.wrapping_sub(ONES * 0x20) & !word & (ONES * 0x80);
        if controls != 0 {
            return index * 8 + controls.trailing_zeros() as usize / 8;
        }
    }
    words.len() * 8 + rest.iter().take_while(|&&byte| byte >= b' ').count()
}

impl Backlog {
    pub fn is_open(&self) -> bool {
        self.open
    }

    /// Begins to put lines off. The next one begins in `style`.
    pub fn open(&mut self, style: Style) {
        self.open = true;
        self.style = style;
    }

    /// Takes as much as can be put off, and returns the rest.
    pub fn take_lines<'a>(&mut self, mut bytes: &'a [u8], emulator: &mut Emulator) -> &'a [u8] {
        emulator.damage.touch_all();
        if !self.partial.is_empty() {
            let end = memchr::memchr(b'\n', bytes).map_or(bytes.len(), |at| at + 1);
            let joined = [&self.partial, &bytes[..end]].concat();
            let before = std::mem::take(&mut self.partial);
            if !self.take_whole(&joined, emulator).is_empty() {
                self.partial = before;
                return bytes;
            }
            bytes = &bytes[end..];
        }
        bytes = self.take_whole(bytes, emulator);
        if self.lines.len() >= SPILL_BYTES {
            self.spill(emulator);
        }
        bytes
    }

    fn take_whole<'a>(&mut self, mut bytes: &'a [u8], emulator: &Emulator) -> &'a [u8] {
        while !bytes.is_empty() {
            let mut scan = scan_line(bytes, self.style);
            if matches!(scan, Scan::Tab { .. }) && emulator.state.tab_stops.is_none() && self.style.bg == Color::Default
            {
                scan = scan_tabbed_line(bytes, self.style, emulator.size.cols.into());
            }
            match scan {
                Scan::NeedsScreen | Scan::Tab { .. } => break,
                Scan::Unfinished => self.partial.extend_from_slice(std::mem::take(&mut bytes)),
                Scan::Line { length, style, .. } => {
                    let Ok(text) = str::from_utf8(&bytes[..length]) else { break };
                    self.style.write_change(&Style::default(), &mut self.lines);
                    if self.style.bg != Color::Default {
                        self.lines.push_str(COLOR_ROW);
                        self.has_colored_rows = true;
                    }
                    self.lines.extend([text, "\n"]);
                    self.style = style;
                    bytes = &bytes[length + 2..];
                }
            }
        }
        bytes
    }

    /// Moves the screen to history, and with it every line that would have scrolled off by now.
    fn spill(&mut self, emulator: &mut Emulator) {
        let above_cursor = emulator.size.rows - 1;
        let Some(end) = memchr::memrchr_iter(b'\n', self.lines.as_bytes()).nth(above_cursor.into()) else { return };
        if !self.screen_spilled && above_cursor > 0 {
            write!(emulator.grid, "\x1b[{above_cursor}S\x1b[H");
        }
        self.screen_spilled = true;
        let history = emulator.grid.history_mut();
        let stored = with_tabs_stored(&self.lines[..=end]);
        if self.has_colored_rows {
            append_with_colored_rows(&stored, emulator.size.cols, history);
        } else {
            history.append(&stored);
        }
        let last_cell =
            self.lines[..end].rsplit('\n').find_map(|line| Line::decode(&line.replace(COLOR_ROW, "")).cells.pop());
        if let Some(cell) = last_cell {
            emulator.last_char = cell.text.chars().next();
        }
        self.lines.drain(..=end);
    }

    /// Returns the output that is still to be drawn.
    pub fn close(&mut self, emulator: &mut Emulator) -> Vec<u8> {
        self.spill(emulator);
        let Self { lines, partial, style, .. } = std::mem::take(self);
        if lines.is_empty() && style == emulator.state.pen.style {
            return partial;
        }
        // The cursor's row may be coloured for a line that has gone to history.
        let mut output = format!("\x1b[m\x1b[K{}", lines.replace('\n', "\x1b[m\r\n"));
        style.write_change(&Style::default(), &mut output);
        if style.bg != Color::Default {
            output.push_str(COLOR_ROW);
        }
        [output.as_bytes(), &partial].concat()
    }
}

/// A tab passes over cells, so its spaces have no style.
fn with_tabs_stored(lines: &str) -> Cow<'_, str> {
    if memchr::memchr(b'\t', lines.as_bytes()).is_none() {
        return lines.into();
    }
    let mut stored = String::with_capacity(2 * lines.len());
    for mut rest in lines.split_inclusive('\n') {
        let mut column = 0;
        let mut style = Style::default();
        while let Scan::Tab { length, text_bytes, style: after } = scan_line(rest.as_bytes(), style) {
            let start = column + text_bytes;
            column = tabs::usual_stop_after(start);
            style = after;
            stored.push_str(&rest[..length]);
            Style::default().write_change(&style, &mut stored);
            tabs::write_stored((column - start) as u8, &mut stored);
            stored.extend(std::iter::repeat_n(' ', column - start));
            style.write_change(&Style::default(), &mut stored);
            rest = &rest[length + 1..];
        }
        stored.push_str(rest);
    }
    stored.into()
}

/// Adds lines to history. In a coloured row, spaces follow the text to the screen's edge.
fn append_with_colored_rows(lines: &str, cols: u16, history: &mut History) {
    let mut row = String::new();
    for line in lines.split_terminator('\n') {
        let Some((opening, text)) = line.split_once(COLOR_ROW) else {
            history.append(line);
            history.append("\n");
            continue;
        };
        let mut style = Style::default();
        style.apply_sgr(leading_sgr(opening.as_bytes()).unwrap_or_default());
        row.clear();
        row.extend([opening, text, "\x1b[m"]);
        Style { bg: style.bg, ..Style::default() }.write_change(&Style::default(), &mut row);
        row.push_str(&" ".repeat(usize::from(cols).saturating_sub(width_of(text))));
        row.push('\n');
        history.append(&row);
    }
}

/// How many columns a line of text and SGR sequences takes.
fn width_of(line: &str) -> usize {
    let bytes = line.as_bytes();
    if !is_one_column_a_byte(bytes) {
        return Line::width_of(&Line::decode(line).cells);
    }
    let sequences = memchr::memchr_iter(0x1b, bytes).filter_map(|at| leading_sgr(&bytes[at..]));
    line.len() - sequences.map(|parameters| parameters.len() + 3).sum::<usize>()
}
