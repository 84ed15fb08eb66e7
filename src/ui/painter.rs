//! Turns the difference between two screens into the bytes that a terminal needs.
//!
//! The terminal's autowrap is off while attached, so nothing drawn here can scroll it by accident.

use std::fmt::Write;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::ops::Range;
use std::sync::LazyLock;

use ratatui::buffer::{Buffer, Cell};
use ratatui::layout::Rect;
use unicode_width::UnicodeWidthStr;

use super::color::{self, ColorDepth};
use crate::config::BarPosition;
use crate::terminal::{Cursor, Mouse, Rgb, Style, printable};

/// In a cell's symbol, this stands between the text and its link.
const LINK_MARK: char = '\x1f';
/// A frame this small arrives whole, and needs no guard against tearing.
const SMALL_FRAME: usize = 256;
/// Unchanged cells up to this many are written again, which is shorter than a move.
const SHORT_GAP: usize = 3;
/// A terminal that does not join an emoji draws its parts over this many cells after it.
const EMOJI_SPILL: usize = 8;
const SAMPLE_EVERY: usize = 4;
const MIN_ROWS_SAVED_BY_SCROLL: usize = 3;

/// To copy a whole cell is several times quicker than to build its symbol.
static ASCII_CELLS: LazyLock<[Cell; 128]> = LazyLock::new(|| std::array::from_fn(|code| char::from(code as u8).into()));

/// Puts a pane's cell in the buffer. The second column of a wide character has an empty symbol.
#[inline]
pub fn set_cell(cell: &mut Cell, text: &str, style: Style, link: Option<&str>) {
    match (text.as_bytes(), link) {
        ([_, ..], Some(uri)) => {
            cell.set_symbol(&format!("{text}{LINK_MARK}{uri}"));
        }
        (&[byte], None) => *cell = ASCII_CELLS[usize::from(byte)].clone(),
        _ => {
            cell.set_symbol(text);
        }
    }
    color::apply(style, cell);
}

/// In place of `==`, which calls `memcmp` even for one byte.
#[inline(always)]
fn is_same(one: &Cell, other: &Cell) -> bool {
    let has_same_text = match (one.symbol().as_bytes(), other.symbol().as_bytes()) {
        ([one], [other]) => one == other,
        (one, other) => one == other,
    };
    has_same_text
        && one.fg == other.fg
        && one.bg == other.bg
        && one.modifier == other.modifier
        && one.underline_color == other.underline_color
}

#[inline(always)]
fn are_same(some: &[Cell], others: &[Cell]) -> bool {
    some.len() == others.len() && std::iter::zip(some, others).all(|(one, other)| is_same(one, other))
}

#[inline]
fn text_and_link(cell: &Cell) -> (&str, &str) {
    let symbol = cell.symbol();
    if symbol.len() <= 1 { (symbol, "") } else { symbol.split_once(LINK_MARK).unwrap_or((symbol, "")) }
}

/// Whether a cell's text is more than one character, as a letter with a mark is.
fn has_parts(text: &str) -> bool {
    text.chars().nth(1).is_some()
}

/// Whether the first of these cells takes two columns.
#[inline]
pub fn is_wide(cells: &[Cell]) -> bool {
    let [first, second, ..] = cells else { return false };
    let text = text_and_link(first).0;
    text.len() > 1 && (second.symbol().is_empty() || text.width() > 1)
}

/// What the terminal should be set to, besides its cells.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct HostState {
    pub cursor: Option<Cursor>,
    pub mouse: Mouse,
    pub title: String,
}

/// Knows what one client's terminal shows, and so what to send it next.
pub struct Painter {
    depth: ColorDepth,
    pub synchronized: bool,
    /// Where the last row of a buffer, which is the bar, goes. With `None` it is left out.
    pub bar: Option<BarPosition>,
    area: Rect,
    /// Each row, without the blank cells at its end.
    shown: Vec<Vec<Cell>>,
    /// Row and column. `None` after something that terminals disagree about.
    position: Option<(u16, u16)>,
    style: Style,
    link: String,
    cursor_visible: bool,
    cursor_shape: u8,
    cursor_color: Option<Rgb>,
    mouse: Mouse,
    title: String,
    out: String,
}

impl Painter {
    pub fn new(depth: ColorDepth) -> Self {
        Self {
            depth,
            synchronized: false,
            bar: Some(BarPosition::Bottom),
            area: Rect::ZERO,
            shown: Vec::new(),
            position: None,
            style: Style::default(),
            link: String::new(),
            cursor_visible: true,
            cursor_shape: 0,
            cursor_color: None,
            mouse: Mouse::Off,
            title: String::new(),
            out: String::new(),
        }
    }

    /// The next frame starts from a cleared screen.
    pub fn forget_screen(&mut self) {
        self.area = Rect::ZERO;
    }

    /// The row of a buffer of this height that the terminal shows at `y`.
    pub fn drawn_row(&self, y: u16, height: u16) -> u16 {
        drawn_row(self.bar, y, height)
    }

    /// Only the buffer's rows for which `touched` holds are compared.
    pub fn paint(&mut self, buffer: &Buffer, touched: impl Fn(u16) -> bool, state: &HostState) -> String {
        let height = buffer.area.height;
        let area = Rect { height: height.saturating_sub(self.bar.is_none().into()), ..buffer.area };
        let next = &ShownRows { buffer, bar: self.bar, area };
        let cleared = self.area != next.area;
        if cleared {
            self.area = next.area;
            self.style = Style::default();
            self.position = None;
            self.shown = vec![Vec::new(); next.area.height.into()];
            self.out.push_str("\x1b[m\x1b[r\x1b[2J");
        }
        let differs = |&y: &u16| (cleared || touched(self.drawn_row(y, height))) && !self.shows(y, row(next, y));
        let changed: Vec<u16> = (0..next.area.height).filter(differs).collect();
        match changed[..] {
            [first, .., last] if !cleared && self.scroll(next, first..last + 1, changed.len()) => {
                for y in first..=last {
                    self.paint_row(next, y);
                }
            }
            _ => {
                for &y in &changed {
                    self.paint_row(next, y);
                }
            }
        }
        self.set_link("");

        let is_large = self.out.len() > SMALL_FRAME;
        if is_large && !self.synchronized && self.cursor_visible {
            self.cursor_visible = false;
            self.out.insert_str(0, "\x1b[?25l");
        }
        let rows_above = u16::from(self.bar == Some(BarPosition::Top) && height > 1);
        self.set_cursor(state.cursor.map(|cursor| Cursor { row: cursor.row + rows_above, ..cursor }));
        self.set_modes(state);
        let frame = std::mem::take(&mut self.out);
        if self.synchronized && (is_large || changed.len() > 1) {
            format!("\x1b[?2026h{frame}\x1b[?2026l")
        } else {
            frame
        }
    }

    fn shows(&self, y: u16, cells: &[Cell]) -> bool {
        let shown = &self.shown[usize::from(y)];
        cells.split_at_checked(shown.len()).is_some_and(|(start, rest)| are_same(start, shown) && is_blank(rest))
    }

    /// If the rows have mostly moved up or down, moves them on the terminal too. Returns whether it did.
    fn scroll(&mut self, next: &ShownRows<'_>, rows: Range<u16>, changed: usize) -> bool {
        let in_place = rows.len() - changed;
        let Some(probe) = rows.clone().skip(rows.len() / 2).chain(rows.clone()).find(|&y| !is_blank(row(next, y)))
        else {
            return false;
        };
        let matches = |by: i32| {
            let same = |&y: &u16| {
                u16::try_from(i32::from(y) + by)
                    .is_ok_and(|from| rows.contains(&from) && self.shows(from, row(next, y)))
            };
            rows.clone().filter(same).count()
        };
        let sources = rows.clone().filter(|&from| from != probe && self.shows(from, row(next, probe)));
        let best = sources.take(4).map(|from| i32::from(from) - i32::from(probe)).map(|by| (matches(by), by)).max();
        let Some((_, by)) = best.filter(|&(matched, _)| matched >= in_place + MIN_ROWS_SAVED_BY_SCROLL) else {
            return false;
        };

        self.set_style(Style::default());
        let (edge, step) = if by > 0 { (rows.end, "\n") } else { (rows.start + 1, "\x1bM") };
        let steps = step.repeat(by.unsigned_abs() as usize);
        let _ = write!(self.out, "\x1b[{};{}r\x1b[{edge}H{steps}\x1b[r", rows.start + 1, rows.end);
        self.position = None;
        let rows = &mut self.shown[rows.start.into()..rows.end.into()];
        let moved = by.unsigned_abs() as usize;
        let leaving = if by > 0 { 0..moved } else { rows.len() - moved..rows.len() };
        for row in &mut rows[leaving] {
            row.clear();
        }
        if by > 0 {
            rows.rotate_left(moved);
        } else {
            rows.rotate_right(moved);
        }
        true
    }

    fn paint_row(&mut self, next: &ShownRows<'_>, y: u16) {
        let new = row(next, y);
        let mut old = std::mem::take(&mut self.shown[usize::from(y)]);
        let blank_from = new.iter().rposition(|cell| !is_same(cell, &Cell::EMPTY)).map_or(0, |last| last + 1);
        // One more, for the second half of a wide character.
        old.resize(new.len().min(old.len().max(blank_from) + 1), Cell::EMPTY);
        // A row that is mostly new is shorter written whole than with moves, and mends whatever else drew on it.
        let samples = (0..blank_from).step_by(SAMPLE_EVERY);
        let is_new = blank_from > 4 * SAMPLE_EVERY
            && samples.clone().filter(|&x| !is_same(&new[x], &old[x])).count() * 2 > samples.len();
        // Most changes, such as a typed key, leave the start of the row as it is.
        let same = std::iter::zip(&new[..blank_from], &old).take_while(|(new, old)| is_same(new, old)).count();
        let mut x = if is_new { 0 } else { start_of_cell(new, same) };
        let mut forced_until = if is_new { blank_from } else { 0 };
        while x < blank_from {
            let width = 1 + usize::from(is_wide(&new[x..]));
            if x < forced_until || !are_same(&new[x..x + width], &old[x..x + width]) {
                // Writing over half of a wide character loses the other half.
                forced_until = forced_until.max(x + width + usize::from(is_wide(&old[x + width - 1..])));
                if x > 0 && x + width == new.len() && has_parts(text_and_link(&new[x]).0) {
                    self.push_into_last_column(y, x, new);
                } else {
                    self.reach(y, x, new);
                    if self.put(&new[x], width, new.len()) {
                        forced_until = x + width + EMOJI_SPILL;
                    }
                }
            }
            x += width;
        }
        if x < new.len() && (x < forced_until || !is_blank(&old[x..])) {
            self.move_to(y, x as u16);
            self.set_style(Style::default());
            self.out.push_str("\x1b[K");
        }
        old.truncate(same);
        old.extend_from_slice(&new[same..blank_from]);
        self.shown[usize::from(y)] = old;
    }

    /// Without autowrap the cursor cannot pass the last column, so tmux would join a mark there to the cell before.
    /// The cell at `x` is therefore written one column early, and moved to the right.
    fn push_into_last_column(&mut self, y: u16, x: usize, cells: &[Cell]) {
        self.move_to(y, x as u16 - 1);
        self.put(&cells[x], cells.len() - x, cells.len());
        self.move_to(y, x as u16 - 1);
        self.out.push_str("\x1b[@");
        let before = start_of_cell(cells, x - 1);
        self.move_to(y, before as u16);
        self.put(&cells[before], x - before, cells.len());
    }

    /// Gets to column `x`, by writing the few cells before it again if that is shorter.
    fn reach(&mut self, y: u16, x: usize, cells: &[Cell]) {
        let gap = self.position.filter(|&(row, _)| row == y).and_then(|(_, col)| cells.get(usize::from(col)..x));
        let is_plain = |cell: &Cell| cell.symbol().len() == 1 && self.depth.style_of(cell) == self.style;
        match gap.filter(|gap| gap.len() <= SHORT_GAP && self.link.is_empty() && gap.iter().all(is_plain)) {
            Some(gap) => self.out.extend(gap.iter().map(Cell::symbol)),
            None => self.move_to(y, x as u16),
        }
        self.position = Some((y, x as u16));
    }

    /// Returns whether terminals disagree about this cell's width.
    fn put(&mut self, cell: &Cell, width: usize, columns: usize) -> bool {
        let (text, link) = text_and_link(cell);
        self.set_style(self.depth.style_of(cell));
        self.set_link(link);
        let disputed = width > 1 && has_parts(text);
        if disputed {
            self.out.push_str("  \x08\x08");
        }
        self.out.push_str(if text.is_empty() || text.starts_with(char::is_control) { " " } else { text });
        // Characters outside the basic plane are mostly emoji, and older terminals give some of those one column.
        let is_sure = !disputed && !text.starts_with(|c| c > '\u{ffff}');
        let advanced = self.position.map(|(row, col)| (row, col + width as u16));
        self.position = advanced.filter(|&(_, col)| is_sure && usize::from(col) < columns);
        disputed
    }

    fn move_to(&mut self, y: u16, x: u16) {
        let _ = match self.position.replace((y, x)) {
            Some(now) if now == (y, x) => Ok(()),
            Some((row, _)) if row + 1 == y && x == 0 => write!(self.out, "\r\n"),
            Some((row, _)) if row == y => write!(self.out, "\x1b[{}G", x + 1),
            _ => write!(self.out, "\x1b[{};{}H", y + 1, x + 1),
        };
    }

    #[inline(always)]
    fn set_style(&mut self, style: Style) {
        if self.style != style {
            style.write_change(&self.style, &mut self.out);
            self.style = style;
        }
    }

    #[inline(always)]
    fn set_link(&mut self, uri: &str) {
        // Even for empty strings, `==` calls `memcmp`.
        let is_same = if uri.is_empty() { self.link.is_empty() } else { self.link == uri };
        if !is_same {
            self.write_link(uri);
        }
    }

    fn write_link(&mut self, uri: &str) {
        uri.clone_into(&mut self.link);
        // With an id, the terminal knows that the rows of a wrapped link are one link.
        let id = if uri.is_empty() {
            String::new()
        } else {
            format!("id={:x}", BuildHasherDefault::<DefaultHasher>::new().hash_one(uri) as u32)
        };
        let _ = write!(self.out, "\x1b]8;{id};{uri}\x1b\\");
    }

    fn set_cursor(&mut self, cursor: Option<Cursor>) {
        if let Some(cursor) = cursor {
            // A hidden cursor is placed too: input methods open at it.
            self.move_to(cursor.row, cursor.col);
            if self.cursor_shape != cursor.shape {
                self.cursor_shape = cursor.shape;
                let _ = write!(self.out, "\x1b[{} q", cursor.shape);
            }
            if self.cursor_color != cursor.color {
                self.cursor_color = cursor.color;
                self.out.push_str(&cursor.color.map_or("\x1b]112\x07".into(), |color| format!("\x1b]12;{color}\x07")));
            }
        }
        let visible = cursor.is_some_and(|cursor| cursor.visible);
        if self.cursor_visible != visible {
            self.cursor_visible = visible;
            self.out.push_str(if visible { "\x1b[?25h" } else { "\x1b[?25l" });
        }
    }

    fn set_modes(&mut self, state: &HostState) {
        if self.mouse != state.mouse {
            self.mouse = state.mouse;
            self.out.push_str("\x1b[?1003l\x1b[?1002l\x1b[?1000l");
            self.out.push_str(match state.mouse {
                Mouse::Off => "\x1b[?1006l",
                Mouse::Motion => "\x1b[?1000h\x1b[?1002h\x1b[?1003h\x1b[?1006h",
                _ => "\x1b[?1000h\x1b[?1002h\x1b[?1006h",
            });
        }
        if self.title != state.title {
            self.title.clone_from(&state.title);
            let _ = write!(self.out, "\x1b]2;{}\x07", printable(&state.title));
        }
    }
}

/// The column in which the character that covers column `x` begins.
fn start_of_cell(cells: &[Cell], x: usize) -> usize {
    // Where something has drawn over half of a wide character, the next cell can be wide too.
    let wide_in_a_row = (0..x).rev().take_while(|&before| is_wide(&cells[before..])).count();
    x - wide_in_a_row % 2
}

fn is_blank(cells: &[Cell]) -> bool {
    cells.iter().all(|cell| is_same(cell, &Cell::EMPTY))
}

/// A buffer, with its bar where the terminal is to show it.
struct ShownRows<'a> {
    buffer: &'a Buffer,
    bar: Option<BarPosition>,
    area: Rect,
}

fn drawn_row(bar: Option<BarPosition>, y: u16, height: u16) -> u16 {
    if bar == Some(BarPosition::Top) { y.checked_sub(1).unwrap_or(height.saturating_sub(1)) } else { y }
}

fn row<'a>(shown: &ShownRows<'a>, y: u16) -> &'a [Cell] {
    let width = usize::from(shown.area.width);
    let y = drawn_row(shown.bar, y, shown.buffer.area.height);
    &shown.buffer.content[usize::from(y) * width..][..width]
}
