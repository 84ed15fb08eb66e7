//! The stored form of cells: text with SGR and OSC 8 sequences, starting from the plain style.

use std::sync::Arc;

use super::cluster::{self, Cluster, ClusterStep, Run};
use super::lengths::text_length;
use super::line::{Cell, Line};
use super::sgr::{Sgr, leading_sgr};
use super::style::{Color, Pen, Style};

/// A sequence that changes no style. It stands between two cells whose text would be read as one.
const APART: &str = "\x1b[10m";
/// With a width after it, this changes no style either. It stands before the first space of a tab.
const TAB_PARAMETER: &str = "10:";
/// Past this many bytes in a row, its text has no more links.
const MAX_LINKED_BYTES: usize = 64 << 10;

/// Cells in the stored form, to which more can be added.
#[derive(Clone, Default)]
pub struct StoredText {
    text: String,
    width: u16,
    /// The one that is in force at its end.
    pen: Pen,
}

impl StoredText {
    pub fn with_capacity(bytes: usize) -> Self {
        Self { text: String::with_capacity(bytes), ..Self::default() }
    }

    pub fn of(cells: &[Cell]) -> Self {
        let mut text = Self::with_capacity(cells.len());
        for cell in cells {
            text.push_whole(cell, 0);
        }
        // A line of history can be wider than any row.
        text.width = Line::width_of(cells).try_into().unwrap_or(u16::MAX);
        text
    }

    pub fn as_str(&self) -> &str {
        &self.text
    }

    #[inline]
    pub fn width(&self) -> u16 {
        self.width
    }

    #[inline]
    pub fn clear(&mut self) {
        self.text.clear();
        self.width = 0;
        self.pen.style = Style::PLAIN;
        self.pen.link = None;
    }

    /// For all that is added from now on.
    #[inline(always)]
    pub fn use_pen(&mut self, style: Style, link: Option<&Arc<str>>) {
        if self.pen.style != style || self.pen.link.as_ref() != link {
            let link = if self.text.len() < MAX_LINKED_BYTES { link } else { None };
            self.pen.change_to(style, link, &mut self.text);
        }
    }

    /// Adds characters that each make a cell, or that belong to the last.
    #[inline]
    pub fn push(&mut self, text: &str, width: u16) {
        self.text.push_str(text);
        self.width += width;
    }

    /// Adds one cell of any text.
    #[inline]
    pub fn push_cell(&mut self, text: &str, width: u16) {
        if text.starts_with(cluster::may_join_neighbour) {
            self.text.push_str(APART);
        }
        self.push(text, width);
    }

    /// Adds a cell with its pen and its tab, and counts it as this wide.
    #[inline]
    pub fn push_whole(&mut self, cell: &Cell, width: u16) {
        self.use_pen(cell.pen.style, cell.pen.link.as_ref());
        if cell.tab > 0 {
            self.mark_tab(cell.tab);
        }
        self.push_cell(&cell.text, width);
    }

    /// Says that a tab made the next spaces.
    pub fn mark_tab(&mut self, width: u8) {
        let mut mark = Sgr::new();
        mark.push_text(TAB_PARAMETER);
        mark.push_number(width);
        mark.write(&mut self.text);
    }

    /// Adds blanks until it is this wide.
    #[inline]
    pub fn pad_to(&mut self, width: u16, bg: Color) {
        const SPACES: &str = "                                                                ";
        while self.width < width {
            let count = usize::from(width - self.width).min(SPACES.len());
            self.use_pen(Style { bg, ..Style::default() }, None);
            self.push(&SPACES[..count], count as u16);
        }
    }
}

/// What [`read`] finds.
pub enum Piece<'a> {
    Run(Run<'a>),
    Start {
        first: char,
        width: u8,
        tab: u8,
    },
    /// The last cell gets this text, and may go from narrow to wide.
    Join {
        piece: &'a str,
        widens: bool,
    },
}

/// Goes through the cells of a stored text.
#[inline]
pub fn read(mut stored: &str, mut take: impl FnMut(Piece<'_>, &Pen)) {
    let mut pen = Pen::default();
    let mut last = Cluster::default();
    let mut next_tab = 0;
    while let Some(first) = stored.chars().next() {
        if first == '\x1b' {
            if let Some(parameters) = leading_sgr(stored.as_bytes()) {
                if stored.starts_with(APART) {
                    last = Cluster::default();
                }
                next_tab = tab_width(parameters).unwrap_or(next_tab);
                pen.style.apply_sgr(parameters);
                stored = &stored[parameters.len() + 3..];
                continue;
            }
            if let Some((uri, rest)) = stored.strip_prefix("\x1b]8;;").and_then(|link| link.split_once("\x1b\\")) {
                pen.link = (!uri.is_empty()).then(|| uri.into());
                stored = rest;
                continue;
            }
        }
        let run = Run::leading(&stored[..stored.floor_char_boundary(text_length(stored.as_bytes()))], u16::MAX);
        if let Some(end) = run.text.chars().next_back()
            && next_tab == 0
            && !last.awaits_part()
        {
            take(Piece::Run(run), &pen);
            last = Cluster::of(end);
            stored = &stored[run.text.len()..];
            continue;
        }
        stored = &stored[first.len_utf8()..];
        match last.advance(first) {
            ClusterStep::Start(width) => take(Piece::Start { first, width, tab: std::mem::take(&mut next_tab) }, &pen),
            ClusterStep::Join { piece, widens } => take(Piece::Join { piece: &piece, widens }, &pen),
            ClusterStep::Skip => {}
        }
    }
}

fn tab_width(parameters: &[u8]) -> Option<u8> {
    let digits = parameters.strip_prefix(TAB_PARAMETER.as_bytes())?;
    str::from_utf8(digits).ok()?.parse().ok()
}
