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
const TRUE_COLOR_TERMS: [&str; 9] =
    ["kitty", "alacritty", "wezterm", "foot", "ghostty", "contour", "rio", "direct", "tmux"];

/// Which colours and attributes a client's terminal is known to take.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ColorDepth {
    Sixteen,
    Indexed,
    /// With the shapes and colours of underlines too.
    True,
    GnuScreenSixteen,
    GnuScreenIndexed,
}

/// Whether the terminal is GNU screen. tmux and our own panes may go by its name too.
fn is_gnu_screen(env: &Env) -> bool {
    let variable = |name| env.get(name).map_or("", String::as_str);
    let term = variable("TERM");
    if !variable("STY").is_empty() {
        return !term.starts_with("tmux");
    }
    term.starts_with("screen") && variable("TMUX").is_empty() && variable("TERM_PROGRAM") != "orca-tui"
}

impl ColorDepth {
    /// Judged by `TERM`, `COLORTERM` and the marks of other multiplexers.
    pub fn of(env: &Env) -> Self {
        let variable = |name| env.get(name).map_or("", String::as_str);
        let term = variable("TERM");
        let has_true_color = matches!(variable("COLORTERM"), "truecolor" | "24bit")
            || TRUE_COLOR_TERMS.iter().any(|name| term.contains(name));
        // Inside GNU screen, what speaks of true colour is about the terminal outside it.
        if is_gnu_screen(env) {
            if term.contains("256") { Self::GnuScreenIndexed } else { Self::GnuScreenSixteen }
        } else if has_true_color {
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
        // An underline's shape and colour are spelled with colons. Read as semicolons, they are other attributes.
        let plain = Style { fg, bg, underline_color: Color::Default, attrs: attrs - Attrs::UNDERLINE_SHAPES };
        match self {
            Self::True => Style { fg, bg, underline_color: from_buffer(cell.underline_color), attrs },
            Self::Sixteen | Self::Indexed => plain,
            // Before version 5, it shows italics as inverse.
            Self::GnuScreenSixteen | Self::GnuScreenIndexed => Style { attrs: plain.attrs - Attrs::ITALIC, ..plain },
        }
    }

    #[inline]
    fn reduce(self, color: Color) -> Color {
        match (self, color) {
            (Self::Indexed | Self::GnuScreenIndexed, Color::Rgb(r, g, b)) => {
                let step = |level: u8| if level < 48 { 0 } else { (level.max(95) - 35) / 40 };
                let grey = ((u16::from(r) + u16::from(g) + u16::from(b)) / 3).saturating_sub(3) / 10;
                nearest(Rgb(r, g, b), [16 + 36 * step(r) + 6 * step(g) + step(b), 232 + grey.min(23) as u8])
            }
            (Self::Sixteen | Self::GnuScreenSixteen, Color::Rgb(r, g, b)) => nearest(Rgb(r, g, b), 0..16),
            (Self::Sixteen | Self::GnuScreenSixteen, Color::Indexed(index @ 16..)) => {
                nearest(Rgb::of_index(index), 0..16)
            }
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

#[cfg(test)]
mod tests {
    use super::*;

    /// What a terminal with these variables is sent for a pane's SGR parameters.
    fn sent(variables: &str, parameters: &str) -> String {
        let pairs = variables.split(' ').filter_map(|pair| pair.split_once('='));
        let env: Env = pairs.map(|(name, value)| (name.into(), value.into())).collect();
        let mut style = Style::default();
        style.apply_sgr(parameters.as_bytes());
        let mut cell = Cell::EMPTY;
        apply(style, &mut cell);
        let mut sequence = String::new();
        ColorDepth::of(&env).style_of(&cell).write_change(&Style::default(), &mut sequence);
        sequence
    }

    #[test]
    fn an_underline_is_plain_unless_the_terminal_is_known_to_take_more() {
        for variables in [
            "TERM=screen",
            "TERM=screen-256color",
            "TERM=screen.xterm-256color STY=1.pts COLORTERM=truecolor",
            "TERM=screen.xterm-kitty",
            "TERM=xterm-256color STY=1.pts COLORTERM=truecolor",
            "TERM=screen-256color STY=1.pts TMUX=outer COLORTERM=truecolor",
            "TERM=xterm-256color",
            "TERM=linux",
        ] {
            assert_eq!(sent(variables, "4:3;58:5:7"), "\x1b[4m", "{variables}");
        }
        for variables in [
            "TERM=xterm-kitty",
            "TERM=xterm-256color COLORTERM=truecolor",
            "TERM=tmux-256color STY=1.outer",
            "TERM=screen-256color TMUX=inner COLORTERM=truecolor",
            "TERM=screen-256color TERM_PROGRAM=orca-tui COLORTERM=truecolor",
        ] {
            assert_eq!(sent(variables, "4:3;58:5:7"), "\x1b[0;4:3;58:5:7m", "{variables}");
        }
    }

    #[test]
    fn gnu_screen_gets_no_italics_and_no_true_colour() {
        assert_eq!(sent("TERM=screen-256color STY=1.pts COLORTERM=truecolor", "3;38;2;255;0;0"), "\x1b[38;5;196m");
        assert_eq!(sent("TERM=screen STY=1.pts", "3;38;2;255;0;0"), "\x1b[91m");
    }
}
