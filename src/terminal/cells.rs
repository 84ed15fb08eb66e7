//! The cells of one screen, which vt100 holds, edits and scrolls. Its editing methods are private, so it is sent sequences.

use std::num::NonZeroU16;
use std::ops::{Range, RangeInclusive};

use super::style::{Attrs, Color, Style};
use crate::protocol::Size;

const HELD_ATTRS: Attrs =
    Attrs::BOLD.union(Attrs::DIM).union(Attrs::ITALIC).union(Attrs::UNDERLINE).union(Attrs::INVERSE);

/// Whether a cell would give this style back as it is.
#[inline]
pub fn can_hold(style: Style) -> bool {
    HELD_ATTRS.contains(style.attrs)
        && !style.attrs.contains(Attrs::BOLD | Attrs::DIM)
        && style.underline_color == Color::Default
}

/// A cell as vt100 has it.
#[derive(Clone, Copy)]
pub struct HeldCell<'a>(&'a vt100::Cell);

impl<'a> HeldCell<'a> {
    #[inline]
    pub fn text(self) -> &'a str {
        if self.0.has_contents() { self.0.contents() } else { " " }
    }

    /// Zero in the second column of a wide character.
    #[inline]
    pub fn width(self) -> u8 {
        if self.0.is_wide_continuation() { 0 } else { 1 + u8::from(self.0.is_wide()) }
    }

    #[inline]
    pub fn style(self) -> Style {
        let cell = self.0;
        let mut attrs = Attrs::empty();
        attrs.set(Attrs::BOLD, cell.bold());
        attrs.set(Attrs::DIM, cell.dim());
        attrs.set(Attrs::ITALIC, cell.italic());
        attrs.set(Attrs::UNDERLINE, cell.underline());
        attrs.set(Attrs::INVERSE, cell.inverse());
        Style { fg: color(cell.fgcolor()), bg: color(cell.bgcolor()), underline_color: Color::Default, attrs }
    }
}

#[inline]
fn color(color: vt100::Color) -> Color {
    match color {
        vt100::Color::Default => Color::Default,
        vt100::Color::Idx(index) => Color::Indexed(index),
        vt100::Color::Rgb(r, g, b) => Color::Rgb(r, g, b),
    }
}

pub struct Cells {
    parser: vt100::Parser,
    /// False while no row is drawn here, so that a flood of text need not ask each row at each line.
    pub may_be_in_use: bool,
    /// What vt100 was last told to write with, and to scroll.
    style: Style,
    region: RangeInclusive<u16>,
    /// What it is about to be sent.
    sequences: String,
}

impl Cells {
    pub fn new(size: Size) -> Self {
        let at_least_one = |count| NonZeroU16::new(count).unwrap_or(NonZeroU16::MIN);
        Self {
            parser: vt100::Parser::new(at_least_one(size.rows), at_least_one(size.cols), 0),
            may_be_in_use: false,
            style: Style::PLAIN,
            region: 0..=size.rows - 1,
            sequences: String::new(),
        }
    }

    #[inline]
    pub fn get(&self, row: u16, col: u16) -> Option<HeldCell<'_>> {
        self.parser.screen().cell(row, col).map(HeldCell)
    }

    /// Writes characters that each make a cell, and that fit in the row, in a style that it [can hold](can_hold).
    pub fn write(&mut self, row: u16, col: u16, text: &str, style: Style) {
        self.move_to(row, col);
        self.use_style(style);
        self.sequences.push_str(text);
        self.send();
    }

    /// Leaves spaces of this style.
    pub fn erase(&mut self, row: u16, columns: Range<u16>, style: Style) {
        self.move_to(row, columns.start);
        self.use_style(style);
        self.repeat(columns.len() as u16, 'X');
    }

    /// Moves what is at and after these columns to the right of them.
    pub fn insert(&mut self, row: u16, columns: Range<u16>) {
        self.move_to(row, columns.start);
        self.repeat(columns.len() as u16, '@');
    }

    /// Moves what is after these columns to the first of them.
    pub fn delete(&mut self, row: u16, columns: Range<u16>) {
        self.move_to(row, columns.start);
        self.repeat(columns.len() as u16, 'P');
    }

    /// There must be two rows or more.
    pub fn scroll_up(&mut self, rows: RangeInclusive<u16>, count: u16) {
        self.use_region(rows);
        self.repeat(count, 'S');
    }

    /// There must be two rows or more.
    pub fn scroll_down(&mut self, rows: RangeInclusive<u16>, count: u16) {
        self.use_region(rows);
        self.repeat(count, 'T');
    }

    /// After a panic, so that what caused it is not sent again.
    pub fn forget_unsent(&mut self) {
        self.sequences.clear();
    }

    #[inline]
    fn move_to(&mut self, row: u16, col: u16) {
        if self.parser.screen().cursor_position() != (row, col) {
            self.push_pair(row + 1, col + 1, 'H');
        }
    }

    #[inline]
    fn use_style(&mut self, style: Style) {
        style.write_change(&self.style, &mut self.sequences);
        self.style = style;
    }

    fn use_region(&mut self, rows: RangeInclusive<u16>) {
        if self.region != rows {
            self.push_pair(rows.start() + 1, rows.end() + 1, 'r');
            self.region = rows;
        }
    }

    /// Sends the sequence that does something `count` times. To vt100, zero would mean once.
    fn repeat(&mut self, count: u16, last: char) {
        if count > 0 {
            self.sequences.push_str("\x1b[");
            self.push_number(count);
            self.sequences.push(last);
        }
        self.send();
    }

    fn push_pair(&mut self, first: u16, second: u16, last: char) {
        self.sequences.push_str("\x1b[");
        self.push_number(first);
        self.sequences.push(';');
        self.push_number(second);
        self.sequences.push(last);
    }

    fn push_number(&mut self, number: u16) {
        self.sequences.push_str(itoa::Buffer::new().format(number));
    }

    fn send(&mut self) {
        self.parser.process(self.sequences.as_bytes());
        self.sequences.clear();
    }
}
