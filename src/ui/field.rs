//! One line of text that the user edits.

use ratatui::layout::{Position, Rect};
use unicode_segmentation::UnicodeSegmentation;

use super::appearance::Tone;
use super::canvas::{Canvas, width};
use crate::protocol::Key;

pub const MAX_BYTES: usize = 8192;

#[derive(Clone, Debug, Default)]
pub struct Field {
    before: String,
    after: String,
}

impl Field {
    pub fn holding(text: &str) -> Self {
        Self { before: text.into(), after: String::new() }
    }

    pub fn text(&self) -> String {
        format!("{}{}", self.before, self.after)
    }

    pub fn insert(&mut self, text: &str) {
        let room = MAX_BYTES.saturating_sub(self.before.len() + self.after.len());
        let text = text.trim_end_matches(['\r', '\n']);
        self.before
            .extend(text[..text.floor_char_boundary(room)].chars().map(|c| if c.is_control() { ' ' } else { c }));
    }

    /// Returns whether the key is one that edits.
    pub fn edit(&mut self, key: Key) -> bool {
        let previous = self.before.grapheme_indices(true).next_back().map_or(0, |(at, _)| at);
        let next = self.after.graphemes(true).next().map_or(0, str::len);
        match (key.text(), key.to_string().as_str()) {
            (Some(c), _) => self.insert(c.encode_utf8(&mut [0; 4])),
            (_, "BSpace" | "C-h") => self.before.truncate(previous),
            (_, "Delete" | "C-d") => drop(self.after.drain(..next)),
            (_, "Left" | "C-b") => self.after.insert_str(0, &self.before.split_off(previous)),
            (_, "Right" | "C-f") => self.before.extend(self.after.drain(..next)),
            (_, "Home" | "C-a") => self.after.insert_str(0, &std::mem::take(&mut self.before)),
            (_, "End" | "C-e") => self.before.push_str(&std::mem::take(&mut self.after)),
            (_, "C-u") => self.before.clear(),
            (_, "C-k") => self.after.clear(),
            (_, "C-w" | "M-BSpace") => {
                self.before.truncate(self.before.trim_end_matches([' ', '/']).rfind([' ', '/']).map_or(0, |at| at + 1))
            }
            _ => return false,
        }
        true
    }

    /// Returns where its cursor is. A long text is scrolled to keep that in view.
    pub fn draw(&self, canvas: &mut Canvas<'_>, area: Rect) -> Position {
        let mut used = 0;
        let fits = |(_, part): &(usize, &str)| {
            used += width(part);
            used < area.width
        };
        let start =
            self.before.grapheme_indices(true).rev().take_while(fits).last().map_or(self.before.len(), |(at, _)| at);
        canvas.write(area, &[(format!("{}{}", &self.before[start..], self.after), Tone::Plain)]);
        Position::new(area.x + width(&self.before[start..]), area.y)
    }
}
