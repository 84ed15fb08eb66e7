//! Where the user is in a review's rows, and the keys that move there.

use std::collections::HashMap;
use std::ops::{Range, RangeInclusive};

use super::sheet::{Place, Row, RowKind, Sheet};
use super::text;
use crate::changes::OpenComment;
use crate::protocol::Chord::{Ctrl, Plain, Shift};
use crate::protocol::Code::{Char, Down, End, Home, PageDown, PageUp, Tab, Up};
use crate::protocol::Key;

#[derive(Default)]
pub struct Reading {
    pub sheet: Sheet,
    /// Each of these is an index of a row.
    pub cursor: usize,
    pub top: usize,
    /// The other end of a range.
    pub anchor: Option<usize>,
    /// How many rows the last frame showed.
    pub page: usize,
    changed_words: HashMap<Place, Vec<Range<usize>>>,
}

impl Reading {
    pub fn new(sheet: Sheet) -> Self {
        Self { sheet, ..Self::default() }
    }

    pub fn row(&self) -> Option<Row> {
        self.sheet.rows.get(self.cursor).copied()
    }

    pub fn place(&self) -> Place {
        self.row().map(|row| row.place).unwrap_or_default()
    }

    pub fn selected(&self) -> RangeInclusive<usize> {
        let anchor = self.anchor.unwrap_or(self.cursor);
        anchor.min(self.cursor)..=anchor.max(self.cursor)
    }

    /// They are found when a line is first drawn.
    pub fn changed_words(&mut self, place: Place) -> &[Range<usize>] {
        if let Some(line) = place.line
            && !self.changed_words.contains_key(&place)
        {
            self.changed_words.extend(text::changed_words(&self.sheet, place.file, line));
        }
        self.changed_words.entry(place).or_default()
    }

    /// Changes the rows, and stays at the same place.
    fn rearrange(&mut self, change: impl FnOnce(&mut Sheet)) {
        let place = self.place();
        let above = self.cursor.saturating_sub(self.top);
        change(&mut self.sheet);
        self.cursor = self.sheet.row_of(place);
        self.top = self.cursor.saturating_sub(above);
        self.anchor = None;
    }

    pub fn show_comments(&mut self, comments: &[OpenComment]) {
        if self.sheet.comments != comments {
            self.rearrange(|sheet| {
                sheet.comments = comments.into();
                sheet.lay_out();
            });
        }
    }

    pub fn toggle_fold(&mut self) {
        let file = self.place().file;
        self.rearrange(|sheet| sheet.fold(file, None));
    }

    /// Puts a place in the upper part of the screen.
    pub fn go_to(&mut self, place: Place) {
        if place.line.is_some() {
            self.rearrange(|sheet| sheet.fold(place.file, Some(false)));
        }
        self.cursor = self.sheet.row_of(place);
        self.top = self.cursor.saturating_sub(if place.line.is_some() { self.page / 3 } else { 0 });
    }

    pub fn step(&mut self, rows: isize) {
        self.cursor = self.cursor.saturating_add_signed(rows).min(self.sheet.rows.len().saturating_sub(1));
    }

    pub fn scroll(&mut self, rows: isize) {
        self.step(rows);
        self.top = self.top.saturating_add_signed(rows).min(self.cursor);
    }

    pub fn step_files(&mut self, files: isize) {
        let file = self.place().file.saturating_add_signed(files).min(self.sheet.files().len().saturating_sub(1));
        self.go_to(Place { file, line: None });
    }

    fn jump(&mut self, forward: bool, suits: impl Fn(&Sheet, &Row) -> bool) {
        let is_next = |&row: &usize| suits(&self.sheet, &self.sheet.rows[row]);
        let found = if forward {
            (self.cursor + 1..self.sheet.rows.len()).find(is_next)
        } else {
            (0..self.cursor).rfind(is_next)
        };
        if let Some(row) = found {
            self.cursor = row;
            self.top = if self.sheet.rows[row].kind == RowKind::File { row } else { row.saturating_sub(1) };
        }
    }

    pub fn on_key(&mut self, key: Key) {
        let page = self.page.saturating_sub(2).max(1) as isize;
        let is_file = |_: &Sheet, row: &Row| row.kind == RowKind::File;
        let is_comment = |_: &Sheet, row: &Row| matches!(row.kind, RowKind::Comment(_));
        match (key.chord(), key.text()) {
            (Plain(Down) | Ctrl(Char('n')), _) | (_, Some('j')) => self.step(1),
            (Plain(Up) | Ctrl(Char('p')), _) | (_, Some('k')) => self.step(-1),
            (Plain(PageDown) | Ctrl(Char('f')), _) | (_, Some(' ')) => self.scroll(page),
            (Plain(PageUp), _) | (_, Some('b')) => self.scroll(-page),
            (Ctrl(Char('d')), _) => self.scroll(page / 2),
            (Ctrl(Char('u')), _) => self.scroll(-page / 2),
            (Plain(Home), _) | (_, Some('g')) => self.step(isize::MIN),
            (Plain(End), _) | (_, Some('G')) => self.step(isize::MAX),
            (Plain(Tab), _) | (_, Some('}')) => self.jump(true, is_file),
            (Shift(Tab), _) | (_, Some('{')) => self.jump(false, is_file),
            (_, Some(bracket @ ('[' | ']'))) => self.jump(bracket == ']', Sheet::is_hunk),
            (_, Some(bracket @ ('(' | ')'))) => self.jump(bracket == ')', is_comment),
            _ => {}
        }
    }
}
