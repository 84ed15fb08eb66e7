//! Colours and attributes, and the SGR sequences that spell them.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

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

    /// Each code ends in a semicolon.
    fn write_codes(self, out: &mut String) {
        for (attr, code) in SIMPLE_CODES {
            if self.contains(attr) {
                push_numbers(&[code], out);
            }
        }
        match SHAPES.iter().position(|&shape| self.contains(shape)) {
            Some(index) => out.push_str(["4:2;", "4:3;", "4:4;", "4:5;"][index]),
            None if self.contains(Self::UNDERLINE) => out.push_str("4;"),
            None => {}
        }
    }
}

const SIMPLE_CODES: [(Attrs, u8); 8] = [
    (Attrs::BOLD, 1),
    (Attrs::DIM, 2),
    (Attrs::ITALIC, 3),
    (Attrs::BLINK, 5),
    (Attrs::INVERSE, 7),
    (Attrs::HIDDEN, 8),
    (Attrs::STRIKE, 9),
    (Attrs::OVERLINE, 53),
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
    /// Applies the parameters of one SGR sequence.
    pub fn apply_sgr(&mut self, parameters: &[u8]) {
        let mut numbers = Numbers { rest: Some(parameters), in_group: false };
        while let Some(code) = numbers.next() {
            match code {
                38 => self.fg = numbers.color().unwrap_or(self.fg),
                48 => self.bg = numbers.color().unwrap_or(self.bg),
                58 => self.underline_color = numbers.color().unwrap_or(self.underline_color),
                4 if numbers.in_group => self.set_underline(numbers.rest_of_group().first().copied().unwrap_or(1)),
                _ if numbers.in_group => {
                    // No other code takes sub-parameters.
                    numbers.rest_of_group();
                }
                _ => self.apply_code(code),
            }
        }
    }

    #[inline]
    fn apply_code(&mut self, code: u16) {
        match code {
            0 => *self = Self::default(),
            1 => self.attrs.insert(Attrs::BOLD),
            2 => self.attrs.insert(Attrs::DIM),
            3 => self.attrs.insert(Attrs::ITALIC),
            4 => self.set_underline(1),
            5 | 6 | 25 => self.attrs.set(Attrs::BLINK, code != 25),
            7 | 27 => self.attrs.set(Attrs::INVERSE, code == 7),
            8 | 28 => self.attrs.set(Attrs::HIDDEN, code == 8),
            9 | 29 => self.attrs.set(Attrs::STRIKE, code == 9),
            21 => self.set_underline(2),
            22 => self.attrs.remove(Attrs::BOLD | Attrs::DIM),
            23 => self.attrs.remove(Attrs::ITALIC),
            24 => self.set_underline(0),
            30..=37 => self.fg = Color::Indexed(code as u8 - 30),
            39 => self.fg = Color::Default,
            40..=47 => self.bg = Color::Indexed(code as u8 - 40),
            49 => self.bg = Color::Default,
            53 | 55 => self.attrs.set(Attrs::OVERLINE, code == 53),
            59 => self.underline_color = Color::Default,
            90..=97 => self.fg = Color::Indexed(code as u8 - 82),
            100..=107 => self.bg = Color::Indexed(code as u8 - 92),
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
        if self.attrs != from.attrs {
            (self.attrs - from.attrs).write_codes(out);
        }
        if self.fg != from.fg {
            self.fg.write_code(30, out);
        }
        if self.bg != from.bg {
            self.bg.write_code(40, out);
        }
        if self.underline_color != from.underline_color {
            self.underline_color.write_underline_code(out);
        }
        out.pop();
        out.push('m');
    }
}

/// `write!` takes several times as long, and a flood can have a million of these.
#[inline]
pub fn push_number(number: u8, out: &mut String) {
    if number >= 100 {
        out.push(char::from(b'0' + number / 100));
    }
    if number >= 10 {
        out.push(char::from(b'0' + number / 10 % 10));
    }
    out.push(char::from(b'0' + number % 10));
}

/// Each is followed by a semicolon.
#[inline]
fn push_numbers(numbers: &[u8], out: &mut String) {
    for &number in numbers {
        push_number(number, out);
        out.push(';');
    }
}

impl Color {
    /// `base` is the code of black. It ends in a semicolon.
    #[inline]
    fn write_code(self, base: u8, out: &mut String) {
        match self {
            Self::Default => push_numbers(&[base + 9], out),
            Self::Indexed(index @ 0..8) => push_numbers(&[base + index], out),
            Self::Indexed(index @ 8..16) => push_numbers(&[base + 52 + index], out),
            Self::Indexed(index) => push_numbers(&[base + 8, 5, index], out),
            Self::Rgb(r, g, b) => push_numbers(&[base + 8, 2, r, g, b], out),
        }
    }

    fn write_underline_code(self, out: &mut String) {
        match self {
            Self::Default => out.push_str("59;"),
            Self::Indexed(index) => out.push_str(&format!("58:5:{index};")),
            Self::Rgb(r, g, b) => out.push_str(&format!("58:2::{r}:{g}:{b};")),
        }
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
