//! Text that the user edits. `ratatui-textarea` holds, scrolls and draws it; this file says what the keys do.

use ratatui::layout::{Position, Rect};
use ratatui::style::Style;
use ratatui::widgets::Widget;
use ratatui_textarea::{CursorMove, TextArea};
use unicode_segmentation::UnicodeSegmentation;

use super::canvas::Canvas;
use crate::protocol::Chord::{Alt, Ctrl, Plain};
use crate::protocol::Code::{Backspace, Char, Delete, End, Home, Left, Right};
use crate::protocol::Key;

/// The most that a [`LineEditor`] takes.
pub const MAX_LINE_BYTES: usize = 8192;

/// An empty text area that marks neither its cursor nor its row: the terminal's own cursor shows the place.
pub fn plain_text_area() -> TextArea<'static> {
    let mut text = TextArea::default();
    text.set_cursor_line_style(Style::new());
    text.set_cursor_style(Style::new());
    text
}

/// Draws a text area, scrolled to keep its cursor in view, and returns where that is.
pub fn draw_text_area(text: &TextArea<'_>, canvas: &mut Canvas<'_>, area: Rect) -> Position {
    let visible = area.intersection(canvas.buffer.area);
    if visible.is_empty() {
        return area.as_position();
    }
    text.render(visible, canvas.buffer);
    let cursor = text.screen_cursor();
    let (top, left) = text.scroll_offset();
    let within =
        |at: usize, first: u16, length: u16| at.saturating_sub(first.into()).min(usize::from(length) - 1) as u16;
    Position::new(
        visible.x + within(cursor.col, left, visible.width),
        visible.y + within(cursor.row, top, visible.height),
    )
}

/// One line to type in, with a shell's keys.
#[derive(Clone, Debug)]
pub struct LineEditor {
    /// Boxed, since every client has room for several of these and few are ever open.
    area: Box<TextArea<'static>>,
}

impl Default for LineEditor {
    fn default() -> Self {
        let mut area = plain_text_area();
        area.set_max_histories(0);
        Self { area: Box::new(area) }
    }
}

impl LineEditor {
    /// With the cursor after the text.
    pub fn holding(text: &str) -> Self {
        let mut editor = Self::default();
        editor.insert(text);
        editor
    }

    pub fn text(&self) -> &str {
        &self.area.lines()[0]
    }

    /// Inserts as much as there is room for, with a space for each control character.
    pub fn insert(&mut self, text: &str) {
        let room = MAX_LINE_BYTES.saturating_sub(self.text().len());
        let text = text.trim_end_matches(['\r', '\n']);
        self.area.insert_str(text[..text.floor_char_boundary(room)].replace(char::is_control, " "));
    }

    /// Returns whether the key is one that edits.
    pub fn edit(&mut self, key: Key) -> bool {
        if let Some(typed) = key.text() {
            self.insert(typed.encode_utf8(&mut [0; 4]));
            return true;
        }
        // The text area counts code points, but an emoji or a letter with its accents is one step to the user.
        let cursor = self.area.cursor().1;
        let (before, after) = self.split_at(cursor);
        let previous = cursor - before.graphemes(true).next_back().map_or(0, length);
        let next = cursor + after.graphemes(true).next().map_or(0, length);
        let end = cursor + length(after);
        match key.chord() {
            Plain(Backspace) | Ctrl(Char('h')) => self.delete(previous, cursor),
            Plain(Delete) | Ctrl(Char('d')) => self.delete(cursor, next),
            Plain(Left) | Ctrl(Char('b')) => self.move_to(previous),
            Plain(Right) | Ctrl(Char('f')) => self.move_to(next),
            Plain(Home) | Ctrl(Char('a')) => self.move_to(0),
            Plain(End) | Ctrl(Char('e')) => self.move_to(end),
            Ctrl(Char('u')) => self.delete(0, cursor),
            Ctrl(Char('k')) => self.delete(cursor, end),
            Ctrl(Char('w')) | Alt(Backspace) => self.delete(length(without_last_word(before)), cursor),
            _ => return false,
        }
        true
    }

    fn split_at(&self, place: usize) -> (&str, &str) {
        let text = self.text();
        text.split_at(text.char_indices().nth(place).map_or(text.len(), |(offset, _)| offset))
    }

    fn move_to(&mut self, place: usize) {
        self.area.move_cursor(CursorMove::Jump(0, place as u16));
    }

    fn delete(&mut self, from: usize, to: usize) {
        self.move_to(from);
        self.area.delete_str(to - from);
    }

    /// Returns where its cursor is.
    pub fn draw(&self, canvas: &mut Canvas<'_>, area: Rect) -> Position {
        draw_text_area(&self.area, canvas, area)
    }
}

fn length(text: &str) -> usize {
    text.chars().count()
}

/// A word ends at a space, or at a slash so that a path goes one folder at a time.
fn without_last_word(text: &str) -> &str {
    let is_separator = |c| c == ' ' || c == '/';
    text.trim_end_matches(is_separator).trim_end_matches(|c| !is_separator(c))
}

#[cfg(test)]
mod tests {
    use ratatui::buffer::Buffer;

    use super::*;
    use crate::ui::{Appearance, Drawn};

    fn edited(text: &str, keys: &str) -> String {
        let mut editor = LineEditor::holding(text);
        for key in keys.split(' ') {
            assert!(editor.edit(key.parse().unwrap()), "{key}");
        }
        editor.text().into()
    }

    #[test]
    fn a_line_is_edited_with_a_shells_keys() {
        assert_eq!(edited("~/work/api/", "C-w"), "~/work/");
        assert_eq!(edited("one two", "Left Left C-k C-a x C-e y"), "xone ty");
        assert_eq!(edited("one two", "C-b C-u Delete BSpace"), "");
        assert_eq!(edited("two\nlines\n", "!"), "two lines!");
    }

    #[test]
    fn what_shows_as_one_character_is_one_step() {
        assert_eq!(edited("a👩\u{200d}💻e\u{301}", "BSpace BSpace"), "a");
        assert_eq!(edited("世e\u{301}界", "Home Right Right x Left Left Delete"), "世x界");
    }

    #[test]
    fn a_long_line_scrolls_to_its_cursor_and_a_full_one_takes_no_more() {
        let editor = LineEditor::holding(&("a".repeat(MAX_LINE_BYTES - 2) + "xyz"));
        let area = Rect::new(0, 0, 5, 1);
        let mut buffer = Buffer::empty(area);
        let mut canvas = Canvas { buffer: &mut buffer, appearance: &Appearance::new(None), drawn: Drawn::default() };
        assert_eq!(editor.draw(&mut canvas, area), Position::new(4, 0));
        assert_eq!(buffer, Buffer::with_lines(["aaxy "]));
    }
}
