//! Copy mode: one client scrolls, searches and selects in a pane's lines as they were when it began.
//!
//! The pane goes on meanwhile, so a program that clears and redraws cannot move the reader.

mod actions;
mod draw;
mod keys;
mod search;
#[cfg(test)]
mod tests;
mod text;

use std::ops::{Range, RangeInclusive};

use ratatui::layout::{Position, Rect};

use crate::protocol::{Key, Size};
use crate::terminal::{Line, Terminal};
use keys::{Jump, Op};
use search::Typing;
use text::{RowId, Text, TextPlace};

const MAX_REPEAT: u32 = 9999;
/// For moves that may each read all of the history.
const MAX_LONG_REPEAT: u32 = 50;

/// Whether copy mode goes on after a key or a click.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum CopyOutcome {
    Stay,
    Leave,
    /// And leave.
    Copy(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Shape {
    Cells,
    Words,
    Lines,
    Block,
}

enum Selection {
    Stream(Range<TextPlace>),
    Block(RangeInclusive<RowId>, RangeInclusive<usize>),
}

impl Selection {
    fn holds(&self, row: RowId, cell: usize, column: usize) -> bool {
        match self {
            Self::Stream(places) => places.contains(&TextPlace { line: row.line, cell }),
            Self::Block(rows, columns) => rows.contains(&row) && columns.contains(&column),
        }
    }
}

/// One client's copy mode in one pane.
pub struct CopyMode {
    text: Text,
    size: Size,
    vi: bool,
    top: RowId,
    cursor: TextPlace,
    /// The column that moves up and down try to stay in.
    column: usize,
    /// Where the selection began, with its column, and its shape.
    anchor: Option<(TextPlace, usize, Shape)>,
    mark: Option<TextPlace>,
    /// In emacs, a selection made with keys stops before the cursor.
    includes_cursor: bool,
    repeat: u32,
    /// The next key is the character to jump to.
    awaited_jump: Option<Jump>,
    last_jump: Option<(Jump, char)>,
    query: String,
    search_forward: bool,
    not_found: bool,
    /// With the place that the cursor stays at if nothing is found.
    search: Option<(text::Search, TextPlace)>,
    typing: Option<Typing>,
    /// The mouse began it, so scrolling back to the bottom ends it.
    casual: bool,
    /// The lines on which a shell has marked a prompt.
    prompts: Vec<u64>,
}

impl CopyMode {
    /// Freezes the pane's lines. It is `casual` if the mouse began it.
    pub fn new(terminal: &mut Terminal, area: Rect, vi: bool, casual: bool) -> Self {
        let size = Size { cols: area.width, rows: area.height }.for_screen();
        let mut text = Text::new(terminal.freeze(true), size.cols);
        let (from_last, column) = terminal.screen().cursor_in_lines();
        let line = text.last_line().saturating_sub(from_last as u64).max(text.first_line());
        let cursor = TextPlace { line, cell: Line::index_at(&text.get(line).line.cells, column) };
        let last = text.last_row();
        let column = text.locate(cursor).1;
        let top = text.step(last, 1 - i32::from(size.rows));
        let mut mode = Self {
            text,
            size,
            vi,
            top,
            cursor,
            column,
            anchor: None,
            mark: None,
            includes_cursor: vi,
            repeat: 0,
            awaited_jump: None,
            last_jump: None,
            query: String::new(),
            search_forward: false,
            not_found: false,
            search: None,
            typing: None,
            casual,
            prompts: terminal.prompts().into(),
        };
        mode.reveal_cursor();
        mode
    }

    fn fit(&mut self, area: Rect) {
        let size = Size { cols: area.width, rows: area.height }.for_screen();
        if self.size != size {
            self.size = size;
            self.text.set_cols(size.cols);
            self.top = RowId { part: 0, ..self.top }.min(self.bottom_top());
            self.reveal_cursor();
        }
    }

    /// The top row when scrolled all the way down.
    fn bottom_top(&mut self) -> RowId {
        let last = self.text.last_row();
        self.text.step(last, 1 - i32::from(self.size.rows))
    }

    fn reveal_cursor(&mut self) {
        let row = self.text.locate(self.cursor).0;
        self.top = self.top.clamp(self.text.step(row, 1 - i32::from(self.size.rows)), row);
    }

    fn go_to(&mut self, place: TextPlace) {
        self.cursor = place;
        self.column = self.text.locate(place).1;
        self.reveal_cursor();
    }

    fn go_to_row(&mut self, row: RowId) {
        self.cursor = self.text.place_at(row, self.column);
        self.reveal_cursor();
    }

    /// Moves the view, and the cursor only as far as keeps it in view.
    pub fn scroll(&mut self, rows: i32) -> CopyOutcome {
        let bottom = self.bottom_top();
        self.top = self.text.step(self.top, rows).min(bottom);
        let last_shown = self.text.step(self.top, i32::from(self.size.rows) - 1);
        let row = self.text.locate(self.cursor).0;
        if !(self.top..=last_shown).contains(&row) {
            self.go_to_row(row.clamp(self.top, last_shown));
        }
        if self.casual && rows > 0 && self.top == bottom && self.anchor.is_none() {
            CopyOutcome::Leave
        } else {
            CopyOutcome::Stay
        }
    }

    /// Moves the view and the cursor by halves of a screen; up if negative.
    pub fn page(&mut self, halves: i32) {
        let rows = halves * i32::from(self.size.rows.saturating_sub(2).max(2)) / 2;
        let row = self.text.locate(self.cursor).0;
        let row = self.text.step(row, rows);
        self.scroll(rows);
        self.go_to_row(row);
    }

    pub fn on_key(&mut self, key: Key) -> CopyOutcome {
        self.not_found = false;
        if self.typing.is_some() {
            self.type_search(key);
            return CopyOutcome::Stay;
        }
        if self.vi
            && self.awaited_jump.is_none()
            && let Some(digit) = key.text().and_then(|c| c.to_digit(10))
            && (digit > 0 || self.repeat > 0)
        {
            self.repeat = (self.repeat * 10 + digit).min(MAX_REPEAT);
            return CopyOutcome::Stay;
        }
        let times = std::mem::take(&mut self.repeat).max(1);
        if let Some(jump) = self.awaited_jump.take() {
            if let Some(wanted) = key.text() {
                self.last_jump = Some((jump, wanted));
                self.apply_times(Op::JumpAgain { reverse: false }, times);
            }
            return CopyOutcome::Stay;
        }
        let Some(op) = keys::op_for(key, self.vi) else { return CopyOutcome::Stay };
        if !matches!(op, Op::Leave | Op::Back) {
            self.finish_search();
        }
        match op {
            Op::Copy => return self.copy(),
            Op::CopyToLineEnd => return CopyOutcome::Copy(self.rest_of_line()),
            Op::Leave => return CopyOutcome::Leave,
            Op::Jump(jump) => {
                self.awaited_jump = Some(jump);
                self.repeat = times;
            }
            Op::SearchAgain { .. } | Op::Paragraph { .. } => self.apply_times(op, times.min(MAX_LONG_REPEAT)),
            Op::Back if self.anchor.is_none() => return CopyOutcome::Leave,
            Op::Cell { .. }
            | Op::Rows(_)
            | Op::Scroll(_)
            | Op::Prompt { .. }
            | Op::NextWord { .. }
            | Op::WordEdge { .. }
            | Op::JumpAgain { .. } => self.apply_times(op, times),
            _ => self.apply(op),
        }
        CopyOutcome::Stay
    }

    fn rest_of_line(&mut self) -> String {
        self.text.between(self.cursor, TextPlace { cell: usize::MAX, ..self.cursor })
    }

    fn apply_times(&mut self, op: Op, times: u32) {
        for _ in 0..times {
            self.apply(op);
        }
    }

    fn apply(&mut self, op: Op) {
        let cursor = self.cursor;
        let row = self.text.locate(self.cursor).0;
        match op {
            Op::Rows(by) => {
                let row = self.text.step(row, by);
                self.go_to_row(row);
            }
            Op::ScreenRow(halves) => {
                let row = self.text.step(self.top, i32::from((self.size.rows - 1) * halves / 2));
                self.go_to_row(row);
            }
            Op::HalfPages(halves) => self.page(halves),
            Op::Scroll(rows) => {
                // Only the wheel leaves copy mode by scrolling.
                self.scroll(rows);
            }
            Op::JumpAgain { reverse } => self.jump(reverse),
            Op::Select(shape) => self.anchor = Some((cursor, self.column, shape)),
            Op::SelectWord => self.anchor = Some((cursor, self.column, Shape::Words)),
            Op::ToggleBlock => {
                let (place, column, shape) = self.anchor.unwrap_or((cursor, self.column, Shape::Cells));
                self.anchor = Some((place, column, if shape == Shape::Block { Shape::Cells } else { Shape::Block }));
            }
            Op::OtherEnd => {
                if let Some((place, _, shape)) = self.anchor {
                    self.anchor = Some((cursor, self.column, shape));
                    self.go_to(place);
                }
            }
            Op::SetMark => self.mark = Some(cursor),
            Op::JumpToMark => {
                if let Some(mark) = self.mark {
                    self.mark = Some(cursor);
                    self.go_to(mark);
                }
            }
            Op::Deselect | Op::Back => self.anchor = None,
            Op::Search { forward } => {
                self.begin_typing(forward);
            }
            Op::SearchWord { forward } => {
                let start = self.text.edge_of_word(cursor, false, false);
                let end = self.text.edge_of_word(cursor, true, false);
                self.query = self.text.between(start, TextPlace { cell: end.cell + 1, ..end });
                self.search_forward = forward;
                self.search_from(start, forward);
            }
            Op::SearchAgain { reverse } => {
                self.finish_search();
                self.search_from(self.cursor, self.search_forward != reverse);
            }
            _ => {
                let place = self.destination(op);
                self.go_to(place);
            }
        }
    }

    fn jump(&mut self, reverse: bool) {
        let Some((Jump { forward, stops_short }, wanted)) = self.last_jump else { return };
        let line = self.text.get(self.cursor.line);
        let from = self.cursor.cell;
        let gap = usize::from(stops_short);
        let is_it = |&index: &usize| line.line.cells.get(index).is_some_and(|cell| cell.text.starts_with(wanted));
        let found = if forward == reverse {
            (0..from.saturating_sub(gap)).rfind(is_it).map(|index| index + gap)
        } else {
            (from + 1 + gap..line.line.cells.len()).find(is_it).map(|index| index - gap)
        };
        self.go_to(TextPlace { cell: found.unwrap_or(from), ..self.cursor });
    }

    fn destination(&mut self, op: Op) -> TextPlace {
        let cursor = self.cursor;
        let text = &mut self.text;
        match op {
            Op::Cell { forward } => text.beside(cursor, forward).unwrap_or(cursor),
            Op::LineStart => TextPlace { cell: 0, ..cursor },
            Op::Indent => TextPlace {
                cell: text.get(cursor.line).line.cells.iter().position(|cell| !cell.is_space()).unwrap_or(0),
                ..cursor
            },
            Op::LineEnd => TextPlace { cell: text.end_of(cursor.line).cell.saturating_sub(self.vi.into()), ..cursor },
            Op::NextWord { big } => {
                let end = text.edge_of_word(cursor, true, big);
                text.past_spaces(end, true)
            }
            Op::WordEdge { forward, big } => {
                let inside = text.past_spaces(cursor, forward);
                let edge = text.edge_of_word(inside, forward, big);
                TextPlace { cell: edge.cell + usize::from(forward && !self.vi), ..edge }
            }
            Op::Paragraph { forward } => {
                let first = text.first_line();
                let last = text.last_line();
                let is_blank = |&line: &u64| text.end_of(line).cell == 0;
                let blank = if forward {
                    (cursor.line + 1..=last).find(is_blank).or(Some(last))
                } else {
                    (first..cursor.line).rfind(is_blank)
                };
                TextPlace { line: blank.unwrap_or(first), cell: 0 }
            }
            Op::Prompt { forward } => {
                let mut marked =
                    self.prompts.iter().copied().filter(|line| (text.first_line()..=text.last_line()).contains(line));
                let found = if forward {
                    marked.find(|&line| line > cursor.line)
                } else {
                    marked.rfind(|&line| line < cursor.line)
                };
                found.map_or(cursor, |line| TextPlace { line, cell: 0 })
            }
            Op::OtherBracket => text.other_bracket(cursor).unwrap_or(cursor),
            Op::Top => TextPlace { line: text.first_line(), cell: 0 },
            Op::Bottom => TextPlace { line: text.last_line(), cell: 0 },
            _ => cursor,
        }
    }

    /// A press of the mouse, `at` a place in the pane. Two clicks select a word, and three a line.
    pub fn press(&mut self, at: Position, clicks: u8) {
        self.anchor = None;
        self.drag(at.x, at.y.into());
        let shape = [Shape::Cells, Shape::Words, Shape::Lines][usize::from(clicks.clamp(1, 3)) - 1];
        self.anchor = Some((self.cursor, self.column, shape));
        self.includes_cursor = true;
    }

    /// A row outside the pane scrolls it.
    pub fn drag(&mut self, col: u16, row: i32) {
        let row = self.text.step(self.top, row.clamp(-1, self.size.rows.into()));
        self.column = col.into();
        self.go_to_row(row);
    }

    /// The end of a press. One that did not move only places the cursor.
    pub fn release(&mut self) -> CopyOutcome {
        if let Some((place, _, Shape::Cells)) = self.anchor
            && place == self.cursor
        {
            self.anchor = None;
            self.includes_cursor = self.vi;
            return if self.bottom_top() == self.top && self.casual { CopyOutcome::Leave } else { CopyOutcome::Stay };
        }
        self.copy()
    }

    fn selection(&mut self) -> Option<Selection> {
        let (anchor, anchor_column, shape) = self.anchor?;
        let start = anchor.min(self.cursor);
        let end = anchor.max(self.cursor);
        let after = |place: TextPlace| TextPlace { cell: place.cell + 1, ..place };
        Some(match shape {
            Shape::Cells => Selection::Stream(start..if self.includes_cursor { after(end) } else { end }),
            Shape::Words => Selection::Stream(
                self.text.edge_of_word(start, false, true)..after(self.text.edge_of_word(end, true, true)),
            ),
            Shape::Lines => Selection::Stream(TextPlace { cell: 0, ..start }..TextPlace { cell: usize::MAX, ..end }),
            Shape::Block => {
                let columns = anchor_column.min(self.column)..=anchor_column.max(self.column);
                Selection::Block(self.text.locate(start).0..=self.text.locate(end).0, columns)
            }
        })
    }

    fn copy(&mut self) -> CopyOutcome {
        let copied = match self.selection() {
            None => String::new(),
            Some(Selection::Stream(places)) => self.text.between(places.start, places.end),
            Some(Selection::Block(rows, columns)) => {
                let mut row = *rows.start();
                let mut parts = Vec::new();
                loop {
                    let wrapped = self.text.get(row.line);
                    let cells = &wrapped.line.cells[wrapped.rows[row.part].clone()];
                    let chosen = Line::index_at(cells, *columns.start())
                        ..(Line::index_at(cells, *columns.end()) + 1).min(cells.len());
                    parts.push(Line::text_of(&cells[chosen]).trim_end().to_owned());
                    if row >= *rows.end() {
                        break parts.join("\n");
                    }
                    row = self.text.step(row, 1);
                }
            }
        };
        if copied.is_empty() { CopyOutcome::Leave } else { CopyOutcome::Copy(copied) }
    }
}
