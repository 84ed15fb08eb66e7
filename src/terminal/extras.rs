//! What a vt100 cell cannot hold: links, most attributes, the later parts of an emoji, and where a tab began.
//!
//! Such a cell has one reserved background colour, and as its foreground a place in its row's list.

use compact_str::CompactString;

use super::cells::{self, HeldCell};
use super::line::Cell;
use super::style::{Color, Pen, Style};

/// A program that uses this very colour gets an extra too.
const RESERVED: Color = Color::Rgb(1, 0, 1);
/// How far a list may outgrow twice its first size.
const SPARE_BYTES: usize = 8 << 10;

struct Extra {
    pen: Pen,
    /// In place of the cell's own, unless it is empty. Then no two cells share this.
    text: CompactString,
    tab: u8,
}

/// Those of one row. They are only added to, so some may be no cell's any more.
#[derive(Default)]
pub struct Extras {
    list: Vec<Extra>,
    bytes: usize,
    first_bytes: usize,
}

impl Extras {
    /// The style that vt100 is given for text in this pen.
    #[inline]
    pub fn style_for_pen(&mut self, pen: &Pen) -> Style {
        if pen.link.is_none() && cells::can_hold(pen.style) && pen.style.bg != RESERVED {
            return pen.style;
        }
        if self.list.last().is_none_or(|last| last.pen != *pen || !last.text.is_empty()) {
            self.add(Extra { pen: pen.clone(), text: CompactString::default(), tab: 0 });
        }
        self.style_for_last()
    }

    /// The style that stands for all of a cell, its text too.
    pub fn style_for_cell(&mut self, Cell { text, pen, tab, .. }: Cell) -> Style {
        self.add(Extra { pen, text, tab });
        self.style_for_last()
    }

    /// A link that the last extra has too is held and counted once.
    fn add(&mut self, mut extra: Extra) {
        match self.list.last() {
            Some(last) if last.pen.link == extra.pen.link => extra.pen.link.clone_from(&last.pen.link),
            _ => self.bytes += extra.pen.link.as_ref().map_or(0, |uri| uri.len()),
        }
        self.bytes += size_of::<Extra>() + extra.text.len();
        self.list.push(extra);
    }

    fn style_for_last(&self) -> Style {
        let [.., r, g, b] = (self.list.len() - 1).to_be_bytes();
        Style { fg: Color::Rgb(r, g, b), bg: RESERVED, ..Style::PLAIN }
    }

    /// The cell as the program wrote it.
    #[inline]
    pub fn reveal(&self, held: HeldCell<'_>) -> Cell {
        let style = held.style();
        let mut cell = Cell { text: held.text().into(), width: held.width(), pen: Pen { style, link: None }, tab: 0 };
        if let (RESERVED, Color::Rgb(r, g, b)) = (style.bg, style.fg)
            && let Some(extra) = self.list.get(u32::from_be_bytes([0, r, g, b]) as usize)
        {
            cell.pen.clone_from(&extra.pen);
            cell.tab = extra.tab;
            if !extra.text.is_empty() {
                cell.text.clone_from(&extra.text);
            }
        }
        cell
    }

    #[cfg(test)]
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// Notes that all of them are in use.
    pub fn note_first_size(&mut self) {
        self.first_bytes = self.bytes;
    }

    /// Whether the list would be much smaller if the row were drawn again.
    #[inline]
    pub fn is_cluttered(&self) -> bool {
        self.bytes > 2 * self.first_bytes + SPARE_BYTES
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cells_under_one_long_link_count_it_once() {
        let mut extras = Extras::default();
        for _ in 0..100 {
            let pen = Pen { link: Some("u".repeat(4000).into()), ..Pen::default() };
            extras.style_for_cell(Cell::of('e', 1, pen));
        }
        assert!(extras.bytes < 4000 + 100 * 100, "{} bytes", extras.bytes);
    }
}
