//! Answers to what programs ask of their terminal.

use std::fmt;
use std::io::Write;

use super::colors::Palette;
use super::emulator::Emulator;
use super::scanner::Csi;
use super::style::Style;

const MAX_PUSHED_TITLES: usize = 16;
/// Width and height in pixels, for programs that ask. No pixels are ever drawn.
const CELL_PIXELS: (u32, u32) = (8, 16);

impl Emulator {
    /// Queues bytes for the program to read.
    pub fn reply(&mut self, reply: fmt::Arguments<'_>) {
        let _ = self.replies.write_fmt(reply);
    }

    /// Takes the user's colours, and tells a program that asked if light and dark have changed.
    pub fn set_palette(&mut self, palette: &Palette) {
        let theme_changed = palette.is_light() != self.palette.is_light() || self.palette.background.is_none();
        self.palette = palette.clone();
        if theme_changed && self.state.modes.theme_events {
            self.answer_theme();
        }
    }

    /// Says what kind of terminal this is.
    pub fn answer_identity(&mut self) {
        self.reply(format_args!("\x1b[?62;22;52c"));
    }

    fn answer_theme(&mut self) {
        if self.palette.background.is_none() {
            return;
        }
        let theme = if self.palette.is_light() { 2 } else { 1 };
        self.reply(format_args!("\x1b[?997;{theme}n"));
    }

    /// Answers a control sequence that is a query, and ignores any other.
    pub fn answer_csi(&mut self, csi: Csi<'_>) {
        let row = self.addressed_row();
        let col = self.position().1;
        let flags = self.state.modes.kitty_flags();
        let other_keys = self.state.modes.modify_other_keys;
        match (csi.private, csi.intermediates, csi.last, csi.number(0)) {
            (0, b"", b'c', 0) => self.answer_identity(),
            (b'>', b"", b'c', 0) => self.reply(format_args!("\x1b[>1;10;0c")),
            (b'>', b"", b'q', 0) => self.reply(format_args!("\x1bP>|orca-tui {}\x1b\\", env!("CARGO_PKG_VERSION"))),
            (0, b"", b'n', 5) => self.reply(format_args!("\x1b[0n")),
            (0, b"", b'n', 6) => self.reply(format_args!("\x1b[{};{}R", row + 1, col + 1)),
            (b'?', b"", b'n', 6) => self.reply(format_args!("\x1b[?{};{}R", row + 1, col + 1)),
            (b'?', b"", b'n', 996) => self.answer_theme(),
            (b'?', b"", b'u', _) => self.reply(format_args!("\x1b[?{flags}u")),
            (b'?', b"", b'm', 4) => self.reply(format_args!("\x1b[>4;{other_keys}m")),
            (0 | b'?', b"$", b'p', mode) if !self.state.modes.below_vt300 => {
                self.answer_mode(csi.private == b'?', mode);
            }
            (0, b"", b't', operation) => self.window_operation(operation),
            _ => {}
        }
    }

    fn answer_mode(&mut self, private: bool, mode: u16) {
        let modes = &mut self.state.modes;
        let value = match (private, mode) {
            (true, 2026) => Some(self.in_frame),
            (true, _) => modes.private(mode),
            (false, 4) => Some(modes.insert),
            (false, 20) => Some(modes.line_feed_returns),
            (false, _) => None,
        };
        let prefix = if private { "?" } else { "" };
        let code = match value {
            None => 0,
            Some(true) => 1,
            Some(false) => 2,
        };
        self.reply(format_args!("\x1b[{prefix}{mode};{code}$y"));
    }

    fn window_operation(&mut self, operation: u16) {
        let cols = u32::from(self.size.cols);
        let rows = u32::from(self.size.rows);
        let (width, height) = CELL_PIXELS;
        let state = &mut self.state;
        match operation {
            14 => self.reply(format_args!("\x1b[4;{};{}t", rows * height, cols * width)),
            // All the screen that a program has is its pane.
            15 => self.reply(format_args!("\x1b[5;{};{}t", rows * height, cols * width)),
            16 => self.reply(format_args!("\x1b[6;{height};{width}t")),
            18 => self.reply(format_args!("\x1b[8;{rows};{cols}t")),
            19 => self.reply(format_args!("\x1b[9;{rows};{cols}t")),
            22 if state.pushed_titles.len() < MAX_PUSHED_TITLES => state.pushed_titles.push(state.title.clone()),
            23 => {
                if let Some(title) = state.pushed_titles.pop() {
                    state.title = title;
                }
            }
            _ => {}
        }
    }

    /// Answers DECRQSS and XTGETTCAP.
    pub fn answer_dcs(&mut self, body: &[u8]) {
        let (top, bottom) = self.region();
        let shape = self.state.modes.cursor_shape;
        match body {
            b"$qm" => {
                let mut sgr = String::new();
                self.state.pen.style.write_change(&Style::default(), &mut sgr);
                let setting = sgr.strip_prefix("\x1b[").map_or("m".into(), |rest| format!(";{rest}"));
                self.reply(format_args!("\x1bP1$r0{setting}\x1b\\"));
            }
            b"$qr" => self.reply(format_args!("\x1bP1$r{};{}r\x1b\\", top + 1, bottom + 1)),
            b"$q q" => self.reply(format_args!("\x1bP1$r{shape} q\x1b\\")),
            [b'$', b'q', ..] => self.reply(format_args!("\x1bP0$r\x1b\\")),
            [b'+', b'q', ..] => self.reply(format_args!("\x1bP0+r\x1b\\")),
            _ => {}
        }
    }
}
