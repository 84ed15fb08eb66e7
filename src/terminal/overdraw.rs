//! Puts off rows that a program erases and writes again. One that is overwritten before anybody looks is never drawn.
//!
//! Agents repaint many rows for each small change, and far more often than a screen is shown.

use super::backlog::{Scan, scan_line};
use super::emulator::Emulator;
use super::line::Line;
use super::style::{Color, Style};

const ERASE_LINE: &[u8] = b"\x1b[2K";
/// With less than this still to come, there is little to overwrite.
const MIN_OUTPUT: usize = 256;

/// While it is open, the cursor is in the first column.
#[derive(Default)]
pub struct Overdraw {
    /// Empty while it is closed.
    rows: Vec<PendingRow>,
    cursor: u16,
    style: Style,
    /// The row that holds the last character written, which REP would repeat.
    last_written: Option<u16>,
}

#[derive(Clone, Default)]
struct PendingRow {
    state: OverdrawState,
    /// The style that `text` begins in.
    style: Style,
    text: Vec<u8>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum OverdrawState {
    #[default]
    Untouched,
    Erased,
    /// After it was erased.
    Written,
}

impl Overdraw {
    pub fn is_open(&self) -> bool {
        !self.rows.is_empty()
    }

    /// Begins to put rows off, if `bytes` look like a long repaint and no mode makes that unsafe.
    pub fn open_if_worthwhile(&mut self, bytes: &[u8], emulator: &Emulator) {
        if bytes.len() < MIN_OUTPUT || !bytes.starts_with(ERASE_LINE) {
            return;
        }
        let (cursor, col) = emulator.grid.cursor();
        let state = &emulator.state;
        let is_plain = emulator.prints_plainly() && state.region.is_none() && state.pen.link.is_none();
        if col == 0 && is_plain && state.pen.style.bg == Color::Default {
            let rows = vec![PendingRow::default(); emulator.size.rows.into()];
            *self = Self { rows, cursor, style: state.pen.style, last_written: None };
        }
    }

    /// Takes as much as can be put off, and returns the rest. It stops after the start of a frame.
    pub fn take<'a>(&mut self, mut bytes: &'a [u8], emulator: &mut Emulator) -> &'a [u8] {
        emulator.damage.revision += 1;
        while let Some(rest) = self.take_sequence(bytes, emulator).or_else(|| self.take_line(bytes, emulator)) {
            bytes = rest;
            if emulator.frame_just_begun {
                break;
            }
        }
        bytes
    }

    fn take_sequence<'a>(&mut self, bytes: &'a [u8], emulator: &mut Emulator) -> Option<&'a [u8]> {
        let body = bytes.strip_prefix(b"\x1b[")?;
        let length = body.iter().take(8).position(|byte| byte.is_ascii_alphabetic())?;
        let number = |digits: &[u8]| match digits {
            [] => Some(1),
            [b'+', ..] => None,
            _ => Some(str::from_utf8(digits).ok()?.parse::<u16>().ok()?.max(1)),
        };
        let last_row = emulator.size.rows - 1;
        match (&body[..length], body[length]) {
            (b"" | b"0" | b"2", b'K') if self.style.bg == Color::Default => {
                self.rows[usize::from(self.cursor)].state = OverdrawState::Erased;
                emulator.damage.touch(self.cursor);
            }
            (b"" | b"1", b'A') => self.cursor = self.cursor.saturating_sub(1),
            (rows, b'A') => self.cursor = self.cursor.saturating_sub(number(rows)?),
            (rows, b'B') => self.cursor = self.cursor.saturating_add(number(rows)?).min(last_row),
            (place, b'H') => self.cursor = (number(place.strip_suffix(b";1").unwrap_or(place))? - 1).min(last_row),
            (b"" | b"1", b'G') => {}
            (b"?2026", on @ (b'h' | b'l')) => emulator.set_private_mode(2026, on == b'h'),
            (b"?25", on @ (b'h' | b'l')) => emulator.set_private_mode(25, on == b'h'),
            _ => return None,
        }
        Some(&body[length + 1..])
    }

    /// A line that goes on a row just erased, fits it, and does not scroll.
    fn take_line<'a>(&mut self, bytes: &'a [u8], emulator: &Emulator) -> Option<&'a [u8]> {
        let row = &mut self.rows[usize::from(self.cursor)];
        if row.state != OverdrawState::Erased || self.cursor + 1 >= emulator.size.rows {
            return None;
        }
        let Scan::Line { length, text_bytes, style } = scan_line(bytes, self.style) else { return None };
        let line = &bytes[..length];
        // No character has more cells than bytes. Counting them is for lines that are not ASCII, such as rules.
        let cols = usize::from(emulator.size.cols);
        if text_bytes > cols
            && (line.is_ascii() || Line::width_of(&Line::decode(str::from_utf8(line).ok()?).cells) > cols)
        {
            return None;
        }
        if text_bytes > 0 {
            row.state = OverdrawState::Written;
            row.style = self.style;
            self.last_written = Some(self.cursor);
            row.text.clear();
            row.text.extend_from_slice(line);
        }
        self.cursor += 1;
        self.style = style;
        Some(&bytes[length + 2..])
    }

    /// Returns the output that is still to be drawn.
    pub fn close(&mut self) -> Vec<u8> {
        let Self { rows, cursor, style, last_written } = std::mem::take(self);
        let mut output = Vec::new();
        let go_to = |index: u16, erases: bool, style: Style, output: &mut Vec<u8>| {
            let mut opening = format!("\x1b[{}H\x1b[m{}", index + 1, if erases { "\x1b[2K" } else { "" });
            style.write_change(&Style::default(), &mut opening);
            output.extend_from_slice(opening.as_bytes());
        };
        let others = (0..)
            .zip(&rows)
            .filter(|(index, row)| row.state != OverdrawState::Untouched && Some(*index) != last_written);
        for (index, row) in others.chain(last_written.map(|index| (index, &rows[usize::from(index)]))) {
            go_to(index, true, row.style, &mut output);
            if row.state == OverdrawState::Written || Some(index) == last_written {
                output.extend_from_slice(&row.text);
            }
            if row.state == OverdrawState::Erased && Some(index) == last_written {
                go_to(index, true, Style::default(), &mut output);
            }
        }
        go_to(cursor, false, style, &mut output);
        output
    }
}
