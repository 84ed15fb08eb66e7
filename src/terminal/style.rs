//! Colours and attributes, and the SGR sequences that spell them.

use std::fmt::Write;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// vt100's parser ignores a sequence with more parameters than this.
const MAX_COMMON_PARAMETERS: usize = 30;

/// A colour as a program names it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Color {
    #[default]
    Default,
    Indexed(u8),
    Rgb(u8, u8, u8),
}

bitflags::bitflags! {
    /// Bold, underline and their like.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
    pub struct Attrs: u16 {
        const BOLD = 1;
        const DIM = 1 << 1;
        const ITALIC = 1 << 2;
        const UNDERLINE = 1 << 3;
        const BLINK = 1 << 4;
        const INVERSE = 1 << 6;
        const HIDDEN = 1 << 7;
        const STRIKE = 1 << 8;
        const OVERLINE = 1 << 9;
        const DOUBLE = 1 << 10;
        const CURLY = 1 << 11;
        const DOTTED = 1 << 12;
        const DASHED = 1 << 13;
    }
}

impl Attrs {
    /// Each comes with `UNDERLINE`, and says how the line is drawn.
    pub const UNDERLINE_SHAPES: Self = Self::DOUBLE.union(Self::CURLY).union(Self::DOTTED).union(Self::DASHED);
}

const SIMPLE_CODES: [(Attrs, &str); 8] = [
    (Attrs::BOLD, "1"),
    (Attrs::DIM, "2"),
    (Attrs::ITALIC, "3"),
    (Attrs::BLINK, "5"),
    (Attrs::INVERSE, "7"),
    (Attrs::HIDDEN, "8"),
    (Attrs::STRIKE, "9"),
    (Attrs::OVERLINE, "53"),
];
/// By sub-parameter of SGR 4, from 2 on.
const SHAPES: [Attrs; 4] = [Attrs::DOUBLE, Attrs::CURLY, Attrs::DOTTED, Attrs::DASHED];

/// The colours and attributes of a cell.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Style {
    pub fg: Color,
    pub bg: Color,
    pub underline_color: Color,
    pub attrs: Attrs,
}

/// All that text is drawn with.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Pen {
    pub style: Style,
    pub link: Option<Arc<str>>,
}

/// Walks `1;38;5;2` or `4:3` one number at a time.
struct Numbers<'a> {
    rest: Option<&'a [u8]>,
    /// Whether the number just read was followed by a colon.
    in_group: bool,
}

impl Iterator for Numbers<'_> {
    type Item = u16;

    #[inline]
    fn next(&mut self) -> Option<u16> {
        let text = self.rest?;
        let mut value = 0u32;
        for (at, &byte) in text.iter().enumerate() {
            if !byte.is_ascii_digit() {
                self.rest = Some(&text[at + 1..]);
                self.in_group = byte == b':';
                return Some(value as u16);
            }
            value = (value * 10 + u32::from(byte - b'0')).min(u32::from(u16::MAX));
        }
        self.rest = None;
        self.in_group = false;
        Some(value as u16)
    }
}

impl Numbers<'_> {
    fn byte(&mut self) -> Option<u8> {
        u8::try_from(self.next()?).ok()
    }

    fn color(&mut self) -> Option<Color> {
        if !self.in_group {
            return match self.next()? {
                5 => self.byte().map(Color::Indexed),
                2 => Some(Color::Rgb(self.byte()?, self.byte()?, self.byte()?)),
                _ => None,
            };
        }
        let byte = |value: u16| u8::try_from(value).ok();
        match self.rest_of_group()[..] {
            [5, index] => byte(index).map(Color::Indexed),
            [2, r, g, b] | [2, _, r, g, b, ..] => Some(Color::Rgb(byte(r)?, byte(g)?, byte(b)?)),
            _ => None,
        }
    }

    fn rest_of_group(&mut self) -> Vec<u16> {
        std::iter::from_fn(|| if self.in_group { self.next() } else { None }).collect()
    }
}

impl Style {
    /// Applies the parameters of one SGR sequence, and says whether vt100 would read them the same way.
    pub fn apply_sgr(&mut self, parameters: &[u8]) -> bool {
        let mut numbers = Numbers { rest: Some(parameters), in_group: false };
        let mut common = parameters.len() < 2 * MAX_COMMON_PARAMETERS;
        while let Some(code) = numbers.next() {
            common &= !numbers.in_group;
            match code {
                38 | 48 | 58 => match (code, numbers.color()) {
                    (38, Some(color)) => self.fg = color,
                    (48, Some(color)) => self.bg = color,
                    (_, color) => {
                        self.underline_color = color.unwrap_or(self.underline_color);
                        common = false;
                    }
                },
                4 if numbers.in_group => self.set_underline(numbers.rest_of_group().first().copied().unwrap_or(1)),
                _ if numbers.in_group => {
                    // No other code takes sub-parameters.
                    numbers.rest_of_group();
                }
                _ => common &= self.apply_code(code),
            }
            common &= !numbers.in_group;
        }
        common
    }

    #[inline]
    fn apply_code(&mut self, code: u16) -> bool {
        match code {
            0 => *self = Self::default(),
            1 => self.attrs.insert(Attrs::BOLD),
            2 => self.attrs.insert(Attrs::DIM),
            3 => self.attrs.insert(Attrs::ITALIC),
            4 => self.set_underline(1),
            7 => self.attrs.insert(Attrs::INVERSE),
            22 => self.attrs.remove(Attrs::BOLD | Attrs::DIM),
            23 => self.attrs.remove(Attrs::ITALIC),
            24 => self.set_underline(0),
            27 => self.attrs.remove(Attrs::INVERSE),
            30..=37 => self.fg = Color::Indexed(code as u8 - 30),
            39 => self.fg = Color::Default,
            40..=47 => self.bg = Color::Indexed(code as u8 - 40),
            49 => self.bg = Color::Default,
            90..=97 => self.fg = Color::Indexed(code as u8 - 82),
            100..=107 => self.bg = Color::Indexed(code as u8 - 92),
            _ => {
                self.apply_rare_code(code);
                return false;
            }
        }
        true
    }

    fn apply_rare_code(&mut self, code: u16) {
        match code {
            5 | 6 | 25 => self.attrs.set(Attrs::BLINK, code != 25),
            8 | 28 => self.attrs.set(Attrs::HIDDEN, code == 8),
            9 | 29 => self.attrs.set(Attrs::STRIKE, code == 9),
            21 => self.set_underline(2),
            53 | 55 => self.attrs.set(Attrs::OVERLINE, code == 53),
            59 => self.underline_color = Color::Default,
            _ => {}
        }
    }

    fn set_underline(&mut self, shape: u16) {
        self.attrs.remove(Attrs::UNDERLINE_SHAPES);
        self.attrs.set(Attrs::UNDERLINE, shape > 0);
        if let Some(&shape) = shape.checked_sub(2).and_then(|index| SHAPES.get(usize::from(index))) {
            self.attrs.insert(shape);
        }
    }

    /// Writes the SGR sequence that turns `from` into this style, if they differ.
    pub fn write_change(&self, from: &Self, out: &mut String) {
        if self == from {
            return;
        }
        out.push_str("\x1b[");
        let plain = Self::default();
        let shapes_differ = !((self.attrs ^ from.attrs) & Attrs::UNDERLINE_SHAPES).is_empty();
        let from = if *self == plain || !self.attrs.contains(from.attrs) || shapes_differ {
            out.push_str("0;");
            &plain
        } else {
            from
        };
        let added = self.attrs - from.attrs;
        for (_, code) in SIMPLE_CODES.iter().filter(|(attr, _)| added.contains(*attr)) {
            out.extend([code, ";"]);
        }
        match SHAPES.iter().position(|&shape| added.contains(shape)) {
            Some(index) => out.push_str(["4:2;", "4:3;", "4:4;", "4:5;"][index]),
            None if added.contains(Attrs::UNDERLINE) => out.push_str("4;"),
            None => {}
        }
        let colors = [(30, self.fg, from.fg), (40, self.bg, from.bg), (50, self.underline_color, from.underline_color)];
        for (base, color, _) in colors.into_iter().filter(|(_, new, old)| new != old) {
            let _ = match color {
                Color::Default => write!(out, "{};", base + 9),
                Color::Indexed(index) if base == 50 => write!(out, "58:5:{index};"),
                Color::Rgb(r, g, b) if base == 50 => write!(out, "58:2::{r}:{g}:{b};"),
                Color::Indexed(index @ 0..8) => write!(out, "{};", base + index),
                Color::Indexed(index @ 8..16) => write!(out, "{};", base + 52 + index),
                Color::Indexed(index) => write!(out, "{};5;{index};", base + 8),
                Color::Rgb(r, g, b) => write!(out, "{};2;{r};{g};{b};", base + 8),
            };
        }
        out.pop();
        out.push('m');
    }
}

impl Pen {
    /// Writes what changes this pen to `style` and `link`, and becomes that pen.
    pub fn change_to(&mut self, style: Style, link: Option<&Arc<str>>, out: &mut String) {
        style.write_change(&self.style, out);
        self.style = style;
        if self.link.as_ref() != link {
            out.extend(["\x1b]8;;", link.map_or("", |uri| uri), "\x1b\\"]);
            self.link = link.cloned();
        }
    }
}

/// The parameters of the complete SGR sequence at the start of `bytes`.
#[inline]
pub fn leading_sgr(bytes: &[u8]) -> Option<&[u8]> {
    let body = bytes.strip_prefix(b"\x1b[")?;
    let length = body.iter().take(super::scanner::MAX_CSI).position(|byte| !(b'0'..=b';').contains(byte))?;
    (body[length] == b'm').then(|| &body[..length])
}
