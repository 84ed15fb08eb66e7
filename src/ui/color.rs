//! Colours between a pane, the buffer, and a terminal that may have few of them.

use ratatui::buffer::Cell;
use ratatui::style::{Color as BufferColor, Modifier};

use crate::protocol::Env;
use crate::terminal::{Attrs, Color, Rgb, Style};

const NAMED: [BufferColor; 16] = {
    use BufferColor::*;
    [
        Black,
        Red,
        Green,
        Yellow,
        Blue,
        Magenta,
        Cyan,
        Gray,
        DarkGray,
        LightRed,
        LightGreen,
        LightYellow,
        LightBlue,
        LightMagenta,
        LightCyan,
        White,
    ]
};
/// Terminals that have true colour, and whose `TERM` says so even where SSH has dropped `COLORTERM`.
const TRUE_COLOR_TERMS: [&str; 8] = ["kitty", "alacritty", "wezterm", "foot", "ghostty", "contour", "rio", "direct"];

/// How many colours a client's terminal can show.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ColorDepth {
    Sixteen,
    Indexed,
    True,
}

impl ColorDepth {
    /// Judged by `TERM` and `COLORTERM`.
    pub fn of(env: &Env) -> Self {
        let variable = |name| env.get(name).map_or("", String::as_str);
        let term = variable("TERM");
        if matches!(variable("COLORTERM"), "truecolor" | "24bit")
            || TRUE_COLOR_TERMS.iter().any(|name| term.contains(name))
        {
            Self::True
        } else if term.contains("256") {
            Self::Indexed
        } else {
            Self::Sixteen
        }
    }

    /// The style in which this terminal can show a cell.
    #[inline]
    pub(super) fn style_of(self, cell: &Cell) -> Style {
        let fg = self.reduce(from_buffer(cell.fg));
        let bg = self.reduce(from_buffer(cell.bg));
        let attrs = Attrs::from_bits_truncate(cell.modifier.bits());
        match self {
            // A terminal this old would misread the sequences for these.
            Self::Sixteen => Style { fg, bg, underline_color: Color::Default, attrs: attrs - Attrs::UNDERLINE_SHAPES },
            _ => Style { fg, bg, underline_color: self.reduce(from_buffer(cell.underline_color)), attrs },
        }
    }

    #[inline]
    fn reduce(self, color: Color) -> Color {
        match (self, color) {
            (Self::Indexed, Color::Rgb(r, g, b)) => {
                let step = |level: u8| if level < 48 { 0 } else { (level.max(95) - 35) / 40 };
                let grey = ((u16::from(r) + u16::from(g) + u16::from(b)) / 3).saturating_sub(3) / 10;
                nearest(Rgb(r, g, b), [16 + 36 * step(r) + 6 * step(g) + step(b), 232 + grey.min(23) as u8])
            }
            (Self::Sixteen, Color::Rgb(r, g, b)) => nearest(Rgb(r, g, b), 0..16),
            (Self::Sixteen, Color::Indexed(index @ 16..)) => nearest(Rgb::of_index(index), 0..16),
            _ => color,
        }
    }
}

fn nearest(wanted: Rgb, indexes: impl IntoIterator<Item = u8>) -> Color {
    let distance = |&index: &u8| {
        let Rgb(r, g, b) = Rgb::of_index(index);
        [(r, wanted.0), (g, wanted.1), (b, wanted.2)]
            .map(|(one, other)| u32::from(one.abs_diff(other)).pow(2))
            .iter()
            .sum::<u32>()
    };
    indexes.into_iter().min_by_key(distance).map_or(Color::Default, Color::Indexed)
}

#[inline]
fn from_buffer(color: BufferColor) -> Color {
    match color {
        BufferColor::Reset => Color::Default,
        BufferColor::Rgb(r, g, b) => Color::Rgb(r, g, b),
        BufferColor::Indexed(index) => Color::Indexed(index),
        named => {
            NAMED.iter().position(|&known| known == named).map_or(Color::Default, |index| Color::Indexed(index as u8))
        }
    }
}

/// The attributes that ratatui has no name for ride in the spare bits of its modifier.
#[inline]
pub fn apply(style: Style, cell: &mut Cell) {
    let convert = |color| match color {
        Color::Default => BufferColor::Reset,
        Color::Indexed(index) => BufferColor::Indexed(index),
        Color::Rgb(r, g, b) => BufferColor::Rgb(r, g, b),
    };
    cell.fg = convert(style.fg);
    cell.bg = convert(style.bg);
    cell.underline_color = convert(style.underline_color);
    cell.modifier = Modifier::from_bits_retain(style.attrs.bits());
}
