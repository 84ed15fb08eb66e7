//! Colours by value: those of the user's terminal, and those that a program has put in their place.

use std::collections::{BTreeMap, HashMap};
use std::fmt;
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use super::style::{Color, Style};

/// The X Window System's `rgb.txt`, in lower case and without spaces.
static NAMES: LazyLock<HashMap<&str, &str>> = LazyLock::new(|| {
    include_str!("color_names.txt").split_whitespace().filter_map(|pair| pair.split_once('=')).collect()
});
const XTERM_COLORS: [u32; 16] = [
    0x000000, 0xcd0000, 0x00cd00, 0xcdcd00, 0x0000ee, 0xcd00cd, 0x00cdcd, 0xe5e5e5, 0x7f7f7f, 0xff0000, 0x00ff00,
    0xffff00, 0x5c5cff, 0xff00ff, 0x00ffff, 0xffffff,
];

/// A colour, by its red, green and blue.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rgb(pub u8, pub u8, pub u8);

impl Rgb {
    /// Reads `rgb:ff/ff/ff` or `#ffffff`, with one to four digits for each channel, or an X colour name.
    pub fn parse(spec: &str) -> Option<Self> {
        if let Some(digits) = spec.strip_prefix('#') {
            return Self::from_digits(digits);
        }
        if let Some(channels) = spec.strip_prefix("rgb:").or(spec.strip_prefix("rgba:")) {
            return Self::from_channels(channels);
        }
        let name = spec.replace(' ', "").to_ascii_lowercase();
        Self::from_digits(NAMES.get(name.as_str())?)
    }

    /// As in X, the digits are a channel's high bits, so `#fff` is `#f0f0f0`.
    fn from_digits(digits: &str) -> Option<Self> {
        if !matches!(digits.len(), 3 | 6 | 9 | 12) || !digits.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            return None;
        }
        let length = digits.len() / 3;
        let channel = |index: usize| {
            let value = u32::from_str_radix(&digits[index * length..][..length], 16).ok()?;
            Some((value << 8 >> (4 * length)) as u8)
        };
        Some(Self(channel(0)?, channel(1)?, channel(2)?))
    }

    fn from_channels(channels: &str) -> Option<Self> {
        let mut channels = channels.split('/').map(|digits| {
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

/// The colours that a program has changed. They hold for its pane only, so the user's terminal is never told of them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct ChangedColors {
    pub foreground: Option<Rgb>,
    pub background: Option<Rgb>,
    pub indexed: BTreeMap<u8, Rgb>,
}

impl ChangedColors {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.foreground.is_none() && self.background.is_none() && self.indexed.is_empty()
    }

    /// The style in which a cell is drawn.
    pub fn apply(&self, style: Style) -> Style {
        Style {
            fg: self.shown(style.fg, self.foreground),
            bg: self.shown(style.bg, self.background),
            underline_color: self.shown(style.underline_color, None),
            attrs: style.attrs,
        }
    }

    fn shown(&self, color: Color, default: Option<Rgb>) -> Color {
        let changed = match color {
            Color::Default => default,
            Color::Indexed(index) => self.indexed.get(&index).copied(),
            Color::Rgb(..) => None,
        };
        changed.map_or(color, |Rgb(r, g, b)| Color::Rgb(r, g, b))
    }
}
