//! The cells that hold nothing, in a row that goes to history. vt100 writes them in the style of the text before them.

use std::fmt;

use super::style::{Color, Style, leading_sgr};

/// No cell can hold a control character.
const GAP: char = '\0';

/// Takes a row from vt100, which writes a lone space for an empty cell, and a string for any other.
pub struct MarkedRow<'a> {
    pub text: &'a mut String,
    pub has_gaps: bool,
}

impl fmt::Write for MarkedRow<'_> {
    #[inline]
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.text.push_str(text);
        Ok(())
    }

    #[inline]
    fn write_char(&mut self, c: char) -> fmt::Result {
        if c == ' ' {
            self.has_gaps = true;
            self.text.push(GAP);
        } else {
            self.text.push(c);
        }
        Ok(())
    }
}

/// The row with plain spaces in its gaps, and none at its end unless it is wrapped.
///
/// An empty cell with a style of its own is what is left of a wide character. It keeps the style's `background`.
pub fn fill(mut marked: &str, wrapped: bool, background: impl Fn(&Style) -> Color) -> String {
    let mut row = StyledText::default();
    let mut style = Style::default();
    let mut style_is_new = false;
    while !marked.is_empty() {
        if let Some(parameters) = leading_sgr(marked.as_bytes()) {
            style.apply_sgr(parameters);
            style_is_new = true;
            marked = &marked[parameters.len() + 3..];
            continue;
        }
        if let Some(rest) = marked.strip_prefix(GAP) {
            let bg = if style_is_new { background(&style) } else { Color::Default };
            if bg == Color::Default {
                row.gaps += 1;
            } else {
                row.push(" ", Style { bg, ..Style::default() });
            }
            marked = rest;
        } else {
            let end = memchr::memchr2(GAP as u8, 0x1b, &marked.as_bytes()[1..]);
            let (text, rest) = marked.split_at(end.map_or(marked.len(), |at| at + 1));
            row.push(text, style);
            marked = rest;
        }
        style_is_new = false;
    }
    if wrapped {
        row.push("", Style::default());
    }
    row.text
}

#[derive(Default)]
struct StyledText {
    text: String,
    style: Style,
    /// Plain spaces, which are written once something follows them.
    gaps: usize,
}

impl StyledText {
    fn push(&mut self, text: &str, style: Style) {
        if self.gaps > 0 {
            self.set_style(Style::default());
            self.text.extend(std::iter::repeat_n(' ', self.gaps));
            self.gaps = 0;
        }
        self.set_style(style);
        self.text.push_str(text);
    }

    fn set_style(&mut self, style: Style) {
        style.write_change(&self.style, &mut self.text);
        self.style = style;
    }
}
