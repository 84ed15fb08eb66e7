//! Control characters, escape sequences and control sequences.

use super::cluster::Run;
use super::emulator::{Charsets, Emulator, SavedCursor, Signal};
use super::scanner::Csi;
use super::style::{Color, Pen};

/// Signals from one read past this many are dropped.
const MAX_SIGNALS: usize = 1024;
/// REP repeats at most this many characters.
const MAX_REPEAT: u16 = 4096;

impl Emulator {
    /// Queues a signal for the server, unless it repeats the last one.
    pub fn signal(&mut self, signal: Signal) {
        if self.signals.len() < MAX_SIGNALS && self.signals.last() != Some(&signal) {
            self.signals.push(signal);
        }
    }

    /// Obeys a C0 control character.
    pub fn control(&mut self, byte: u8) {
        match byte {
            0x07 => self.signal(Signal::Bell),
            0x08 => self.move_left(1),
            b'\t' => self.tab(),
            b'\n' | 0x0b | 0x0c => self.line_feed(self.state.modes.line_feed_returns),
            b'\r' => self.grid.set_cursor(self.grid.cursor().0, 0),
            0x0e | 0x0f => self.state.charsets.shifted = byte == 0x0e,
            _ => {}
        }
    }

    /// Obeys a sequence that begins with a bare ESC.
    pub fn escape(&mut self, intermediates: &[u8], last: u8) {
        match (intermediates, last) {
            (b"", b'7') => self.save_cursor(),
            (b"", b'8') => self.restore_cursor(),
            (b"", b'=' | b'>') => self.state.modes.application_keypad = last == b'=',
            (b"", b'D' | b'E') => self.line_feed(last == b'E'),
            (b"", b'H') => self.set_tab_stop(true),
            (b"", b'M') => self.reverse_line_feed(),
            (b"", b'Z') => self.answer_identity(),
            (b"", b'c') => self.full_reset(),
            (b"", b'g') => self.signal(Signal::Bell),
            (b"(" | b")", _) => self.state.charsets.line_drawing[usize::from(intermediates == b")")] = last == b'0',
            (b"#", b'8') => self.fill_for_alignment(),
            _ => {}
        }
    }

    /// Obeys a control sequence, or answers it if it is a query.
    pub fn csi(&mut self, csi: Csi<'_>) {
        let modes = &mut self.state.modes;
        match (csi.private, csi.intermediates, csi.last) {
            (0, b"", b'c' | b'n' | b't') => self.answer_csi(csi),
            (0, b"", _) | (b'?', b"", b'J' | b'K') => self.ansi_csi(csi),
            (b'?', b"", b'h' | b'l') => {
                for mode in csi.numbers() {
                    self.set_private_mode(mode, csi.last == b'h');
                }
            }
            (b'>', b"", b'u') => modes.push_kitty_flags(csi.number(0)),
            (b'<', b"", b'u') => modes.pop_kitty_flags(csi.count(0)),
            (b'=', b"", b'u') => modes.change_kitty_flags(csi.number(0), csi.number(1)),
            (b'>', b"", b'm') if csi.number(0) == 4 => modes.modify_other_keys = csi.number(1).min(2) as u8,
            (b'>', b"", b'n') if csi.number(0) == 4 => modes.modify_other_keys = 0,
            (0, b" ", b'q') if csi.number(0) <= 6 => modes.cursor_shape = csi.number(0) as u8,
            (0, b"!", b'p') => self.soft_reset(),
            (0, b"\"", b'p') if (61..=65).contains(&csi.number(0)) => {
                modes.below_vt300 = csi.number(0) < 63;
                self.soft_reset();
            }
            _ => self.answer_csi(csi),
        }
    }

    fn ansi_csi(&mut self, csi: Csi<'_>) {
        let (row, col) = self.position();
        let count = csi.count(0);
        match csi.last {
            b'A' => self.move_to(self.row_above(count), col),
            b'B' => self.move_to(self.row_below(count), col),
            b'C' | b'a' => self.move_to(row, col.saturating_add(count)),
            b'D' => self.move_left(count),
            b'E' => self.move_to(self.row_below(count), 0),
            b'F' => self.move_to(self.row_above(count), 0),
            b'G' | b'`' => self.move_to(row, count - 1),
            b'e' => self.address(self.addressed_row().saturating_add(count), col),
            b'H' | b'f' => self.address(count - 1, csi.count(1) - 1),
            b'd' => self.address(count - 1, col),
            b'I' => self.tab_forward(count),
            b'Z' => self.tab_back(count),
            b'J' => self.erase_in_display(csi.number(0)),
            b'K' => self.erase_in_line(csi.number(0)),
            b'X' => self.erase_cells(count),
            b'@' => self.insert_cells(count),
            b'P' => self.delete_cells(count),
            b'L' | b'M' | b'S' | b'T' => self.shift_rows(count, csi.last),
            b'b' => {
                let repeated: String = self.last_char.into_iter().cycle().take(count.min(MAX_REPEAT).into()).collect();
                self.print(&repeated);
            }
            b'g' if csi.number(0) == 0 => self.set_tab_stop(false),
            b'g' if csi.number(0) == 3 => self.state.tab_stops = Some(Vec::new()),
            b'h' | b'l' => {
                for mode in csi.numbers() {
                    self.set_ansi_mode(mode, csi.last == b'h');
                }
            }
            b'r' => self.set_region(count - 1, csi.number(1).checked_sub(1).unwrap_or(u16::MAX)),
            b's' => self.save_cursor(),
            b'u' => self.restore_cursor(),
            _ => {}
        }
    }

    fn set_region(&mut self, top: u16, bottom: u16) {
        let last_row = self.size.rows - 1;
        let region = (top, bottom.min(last_row));
        if region.0 < region.1 {
            self.state.region = if region == (0, last_row) { None } else { Some(region) };
            self.address(0, 0);
        }
    }

    fn set_ansi_mode(&mut self, mode: u16, on: bool) {
        match mode {
            4 => self.state.modes.insert = on,
            20 => self.state.modes.line_feed_returns = on,
            34 => self.state.modes.very_visible_cursor = !on,
            _ => {}
        }
    }

    /// Obeys DECSET or DECRST for one mode.
    pub fn set_private_mode(&mut self, mode: u16, on: bool) {
        match (mode, on) {
            // The number of columns is the user's to choose, but programs count on the clear.
            (3, _) => {
                self.set_region(0, u16::MAX);
                self.erase_in_display(2);
            }
            (6, _) => {
                self.state.modes.origin = on;
                self.address(0, 0);
            }
            (47, _) | (1047, false) => self.switch_screen(on),
            (1047 | 1049, true) if !self.state.modes.alternate_screen => {
                if mode == 1049 {
                    self.save_cursor();
                }
                self.switch_screen(true);
                self.erase_in_display(2);
            }
            (1048, true) => self.save_cursor(),
            (1048, false) => self.restore_cursor(),
            (1049, false) if self.state.modes.alternate_screen => {
                self.switch_screen(false);
                self.restore_cursor();
            }
            (2026, _) => {
                self.in_frame = on;
                self.frame_just_begun = on;
                if on {
                    self.frames_begun += 1;
                }
            }
            _ => self.state.modes.set_private(mode, on),
        }
    }

    fn soft_reset(&mut self) {
        let state = &mut self.state;
        let modes = &mut state.modes;
        modes.insert = false;
        modes.origin = false;
        modes.no_wrap = false;
        modes.reverse_wrap = false;
        modes.reverse_wrap_anywhere = false;
        modes.hidden_cursor = false;
        modes.application_cursor = false;
        modes.application_keypad = false;
        state.saved[usize::from(modes.alternate_screen)] = SavedCursor::default();
        state.pen = Pen::default();
        state.charsets = Charsets::default();
        state.region = None;
    }

    fn fill_for_alignment(&mut self) {
        self.set_region(0, u16::MAX);
        let full = "E".repeat(self.size.cols.into());
        for row in 0..self.size.rows {
            let mut own = self.grid.row_mut(row);
            own.row.clear(Color::Default);
            own.write_run(0, Run::leading(&full, self.size.cols), &self.state.pen);
        }
        self.move_to(0, 0);
        self.damage.touch_all();
    }
}
