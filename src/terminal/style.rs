//! Colours and attributes, and the SGR sequences that spell them.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::sgr::{Numbers, Sgr};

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

    fn write_codes(self, out: &mut Sgr) {
        for (attr, code) in SIMPLE_CODES {
            if self.contains(attr) {
                out.push_number(code);
            }
        }
        match SHAPES.iter().position(|&shape| self.contains(shape)) {
            Some(index) => out.push_text(["4:2;", "4:3;", "4:4;", "4:5;"][index]),
            None if self.contains(Self::UNDERLINE) => out.push_number(4),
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

impl Style {
    pub const PLAIN: Self =
        Self { fg: Color::Default, bg: Color::Default, underline_color: Color::Default, attrs: Attrs::empty() };

    #[inline(always)]
    pub fn is_plain(&self) -> bool {
        let colors = [self.fg, self.bg, self.underline_color];
        self.attrs.is_empty() && matches!(colors, [Color::Default, Color::Default, Color::Default])
    }

    /// Applies the parameters of one SGR sequence.
    pub fn apply_sgr(&mut self, parameters: &[u8]) {
        let mut numbers = Numbers::of(parameters);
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
            0 => *self = Self::PLAIN,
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
        let mut sgr = Sgr::new();
        let plain = Self::PLAIN;
        let shapes_differ = !((self.attrs ^ from.attrs) & Attrs::UNDERLINE_SHAPES).is_empty();
        let from = if self.is_plain() || !self.attrs.contains(from.attrs) || shapes_differ {
            sgr.push_number(0);
            &plain
        } else {
            from
        };
        if self.attrs != from.attrs {
            (self.attrs - from.attrs).write_codes(&mut sgr);
        }
        if self.fg != from.fg {
            self.fg.write_code(30, &mut sgr);
        }
        if self.bg != from.bg {
            self.bg.write_code(40, &mut sgr);
        }
        if self.underline_color != from.underline_color {
            self.underline_color.write_underline_code(&mut sgr);
        }
        sgr.write(out);
    }
}

impl Color {
    /// `base` is the code of black.
    #[inline(always)]
    fn write_code(self, base: u8, out: &mut Sgr) {
        match self {
            Self::Default => out.push_number(base + 9),
            Self::Indexed(index @ 0..8) => out.push_number(base + index),
            Self::Indexed(index @ 8..16) => out.push_number(base + 52 + index),
            Self::Indexed(index) => out.push_numbers([base + 8, 5, index]),
            Self::Rgb(r, g, b) => out.push_numbers([base + 8, 2, r, g, b]),
        }
    }

    fn write_underline_code(self, out: &mut Sgr) {
        match self {
            Self::Default => out.push_number(59),
            Self::Indexed(index) => out.push_text(&format!("58:5:{index};")),
            Self::Rgb(r, g, b) => out.push_text(&format!("58:2::{r}:{g}:{b};")),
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
