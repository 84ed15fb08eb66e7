//! Searching in copy mode: the query as it is typed, and a search that takes turns with the rest of the server.

use std::task::Poll;

use super::CopyMode;
use super::text::{RowId, Search, TextPlace};
use crate::protocol::Chord::{Ctrl, Plain};
use crate::protocol::Code::{Char, Enter};
use crate::protocol::Key;
use crate::ui::editor::LineEditor;

/// A query that is being typed.
pub(super) struct Typing {
    pub field: LineEditor,
    /// The cursor and the top row to go back to if the search is dropped.
    cursor: TextPlace,
    top: RowId,
    earlier_query: String,
}

impl CopyMode {
    pub(super) fn begin_typing(&mut self, forward: bool) {
        let earlier_query = std::mem::take(&mut self.query);
        self.typing = Some(Typing { field: LineEditor::default(), cursor: self.cursor, top: self.top, earlier_query });
        self.search_forward = forward;
    }

    /// A paste goes to the query, if one is being typed.
    pub fn on_paste(&mut self, pasted: &str) {
        if let Some(typing) = &mut self.typing {
            typing.field.insert(pasted);
            self.search_as_typed();
        }
    }

    pub(super) fn type_search(&mut self, key: Key) {
        let Some(typing) = &mut self.typing else { return };
        match key.chord() {
            _ if key.cancels() => {
                self.cursor = typing.cursor;
                self.top = typing.top;
                self.query.clear();
                self.typing = None;
                self.search = None;
            }
            Plain(Enter) => {
                if self.query.is_empty() {
                    self.find_next(self.search_forward);
                }
                self.typing = None;
            }
            Ctrl(Char('s')) => self.find_next(true),
            Ctrl(Char('r')) => self.find_next(false),
            _ => {
                if typing.field.edit(key) {
                    self.search_as_typed();
                }
            }
        }
    }

    /// With nothing typed yet, this takes up the last search's query.
    fn find_next(&mut self, forward: bool) {
        if self.query.is_empty()
            && let Some(typing) = &mut self.typing
        {
            self.query.clone_from(&typing.earlier_query);
            typing.field = LineEditor::holding(&self.query);
        }
        self.search_forward = forward;
        self.search_from(self.cursor, forward);
    }

    fn search_as_typed(&mut self) {
        let Some(typing) = &self.typing else { return };
        self.query = typing.field.text().into();
        self.cursor = typing.cursor;
        self.top = typing.top;
        self.search_from(self.cursor, self.search_forward);
    }

    pub(super) fn search_from(&mut self, place: TextPlace, forward: bool) {
        self.search = None;
        if self.query.is_empty() {
            return;
        }
        let other_end = if forward {
            TextPlace { line: self.text.first_line(), cell: 0 }
        } else {
            self.text.end_of(self.text.last_line())
        };
        let from = self.text.beside(place, forward).unwrap_or(other_end);
        self.search = Some((Search { from, forward, distance: 0 }, place));
        self.not_found = false;
        self.go_on_searching();
    }

    /// Whether a search wants another turn, through [`Self::go_on_searching`].
    pub fn is_searching(&self) -> bool {
        self.search.is_some()
    }

    /// For a key that was typed ahead, and acts on the match.
    pub(super) fn finish_search(&mut self) {
        while self.is_searching() {
            self.go_on_searching();
        }
    }

    /// Searches one more slice of the text, and moves the cursor if that decides it.
    pub fn go_on_searching(&mut self) {
        let Some((search, origin)) = &mut self.search else { return };
        let Poll::Ready(found) = self.text.find(&self.query, search) else { return };
        let place = found.unwrap_or(*origin);
        self.search = None;
        self.not_found = found.is_none();
        self.go_to(place);
    }
}
