//! Answers to what programs ask of their terminal.

use std::fmt;
use std::io::Write;

use serde::{Deserialize, Serialize};

use super::emulator::Emulator;
use super::scanner::Csi;
use super::style::Style;

const MAX_PUSHED_TITLES: usize = 16;
/// Width and height in pixels, for programs that ask. No pixels are ever drawn.
const CELL_PIXELS: (u32, u32) = (8, 16);
const XTERM_COLORS: [u32; 16] = [
    0x000000, 0xcd0000, 0x00cd00, 0xcdcd00, 0x0000ee, 0xcd00cd, 0x00cdcd, 0xe5e5e5, 0x7f7f7f, 0xff0000, 0x00ff00,
    0xffff00, 0x5c5cff, 0xff00ff, 0x00ffff, 0xffffff,
];

/// A colour, by its red, green and blue.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rgb(pub u8, pub u8, pub u8);

impl Rgb {
    /// Reads `rgb:ff/ff/ff`, with one to four digits each, or `#ffffff`.
    pub fn parse(spec: &str) -> Option<Self> {
        if let Some(digits) = spec.strip_prefix('#').filter(|digits| digits.len() == 6) {
            return u32::from_str_radix(digits, 16).ok().map(Self::from_hex);
        }
        let mut channels = spec.strip_prefix("rgb:").or(spec.strip_prefix("rgba:"))?.split('/').map(|digits| {
            if digits.len() > 4 {
                return None;
            }
            let value = u32::from_str_radix(digits, 16).ok()?;
            Some((value * 255 / ((1 << (4 * digits.len())) - 1)) as u8)
        });
        Some(Self(channels.next()??, channels.next()??, channels.next()??))
    }

    fn from_hex(hex: u32) -> Self {
        let [_, r, g, b] = hex.to_be_bytes();
        Self(r, g, b)
    }

    /// The colour that xterm gives an index.
    pub fn of_index(index: u8) -> Self {
        let level = |step: u8| if step == 0 { 0 } else { 55 + 40 * step };
        match index {
            0..16 => Self::from_hex(XTERM_COLORS[usize::from(index)]),
            16..232 => Self(level((index - 16) / 36), level((index - 16) / 6 % 6), level((index - 16) % 6)),
            _ => Self(8 + 10 * (index - 232), 8 + 10 * (index - 232), 8 + 10 * (index - 232)),
        }
    }
}

impl fmt::Display for Rgb {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self(r, g, b) = self;
        write!(f, "rgb:{r:02x}{r:02x}/{g:02x}{g:02x}/{b:02x}{b:02x}")
    }
}

/// The colours of the user's terminal, as far as it has told them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Palette {
    pub foreground: Option<Rgb>,
    pub background: Option<Rgb>,
    pub indexed: [Option<Rgb>; 16],
}

impl Palette {
    /// Whether the background is a light one.
    pub fn is_light(&self) -> bool {
        self.background.is_some_and(|Rgb(r, g, b)| 3 * u32::from(r) + 6 * u32::from(g) + u32::from(b) > 1275)
    }

    /// A terminal that has told only its background still has text that can be read on it.
    pub(super) fn foreground(&self) -> Option<Rgb> {
        let contrasting = Rgb::of_index(if self.is_light() { 0 } else { 7 });
        self.foreground.or(self.background.and(Some(contrasting)))
    }

    pub(super) fn color(&self, index: u8) -> Rgb {
        self.indexed.get(usize::from(index)).copied().flatten().unwrap_or(Rgb::of_index(index))
    }
}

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
        let (row, col) = self.position();
        let row = row.saturating_sub(if self.state.modes.origin { self.region().0 } else { 0 });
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
            (0 | b'?', b"$", b'p', mode) => self.answer_mode(csi.private == b'?', mode),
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
            16 => self.reply(format_args!("\x1b[6;{height};{width}t")),
            18 => self.reply(format_args!("\x1b[8;{rows};{cols}t")),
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
