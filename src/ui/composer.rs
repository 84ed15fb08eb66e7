//! Where a prompt, a task or a comment is written: several lines, and in a chat the earlier prompts above them.

use ratatui::layout::{Position, Rect};
use ratatui_textarea::{CursorMove, Input, Key as Edit, TextArea, WrapMode};

use crate::protocol::{Chord, Code, Key, Mods};
use crate::ui::canvas::{Canvas, wrap};
use crate::ui::editor::{draw_text_area, plain_text_area};

pub const MAX_BYTES: usize = (1 << 20) + 1;

/// The prompt that is being written.
pub struct Composer {
    area: TextArea<'static>,
    /// How many prompts back the text is from, and the draft that it took the place of.
    recalled: Option<(usize, String)>,
}

impl Default for Composer {
    fn default() -> Self {
        let mut area = plain_text_area();
        area.set_wrap_mode(WrapMode::WordOrGlyph);
        Self { area, recalled: None }
    }
}

impl Composer {
    /// With the cursor after the text.
    pub fn holding(text: &str) -> Self {
        let mut composer = Self::default();
        composer.insert(text);
        composer
    }

    pub fn text(&self) -> String {
        self.area.lines().join("\n")
    }

    pub fn is_empty(&self) -> bool {
        self.area.is_empty()
    }

    /// Returns whether there was room for it.
    pub fn insert(&mut self, text: &str) -> bool {
        let text = text.replace("\r\n", "\n").replace('\r', "\n");
        let fits = self.area.lines().iter().map(|line| line.len() + 1).sum::<usize>() + text.len() <= MAX_BYTES + 1;
        if fits {
            self.area.insert_str(text.replace(|c: char| c.is_control() && !matches!(c, '\n' | '\t'), ""));
        }
        fits
    }

    /// Up on the first row and Down on the last go through `earlier`, which is newest first.
    pub fn on_key(&mut self, key: Key, earlier: &[&str]) {
        match (key.code, key.chord()) {
            (Code::Up, _) => self.step(true, earlier),
            (Code::Down, _) => self.step(false, earlier),
            (Code::Enter, _) | (_, Chord::Ctrl(Code::Char('j'))) => self.area.insert_newline(),
            (_, Chord::Ctrl(Code::Char('u'))) => {
                self.area.delete_line_by_head();
            }
            (_, Chord::Ctrl(Code::Char('z'))) => {
                self.area.undo();
            }
            _ => {
                self.area.input(as_input(key));
            }
        }
    }

    /// Returns whether there was a row to go to.
    pub fn move_a_row(&mut self, up: bool) -> bool {
        let before = self.area.cursor();
        self.area.move_cursor(if up { CursorMove::Up } else { CursorMove::Down });
        self.area.cursor() != before
    }

    fn step(&mut self, up: bool, earlier: &[&str]) {
        if self.move_a_row(up) || (earlier.is_empty() && self.recalled.is_none()) {
            return;
        }
        let (back, draft) = self.recalled.take().unwrap_or((0, self.text()));
        let back = if up { (back + 1).min(earlier.len()) } else { back.saturating_sub(1) };
        self.clear();
        self.insert(back.checked_sub(1).and_then(|index| earlier.get(index)).unwrap_or(&draft.as_str()));
        self.recalled = (back > 0).then_some((back, draft));
    }

    /// `C-z` brings the text back.
    pub fn clear(&mut self) {
        self.area.clear();
        self.recalled = None;
    }

    /// How many rows it needs at this width, up to `most`.
    pub fn height(&self, columns: u16, most: u16) -> u16 {
        let rows = |line: &String| wrap(&format!("{}_", &line[..line.floor_char_boundary(8192)]), columns).len();
        self.area.lines().iter().take(most.into()).map(rows).sum::<usize>().min(most.into()) as u16
    }

    /// Returns where the cursor is.
    pub fn draw(&mut self, canvas: &mut Canvas<'_>, area: Rect) -> Position {
        draw_text_area(&self.area, canvas, area)
    }
}

/// A key as the text area knows it. It ignores `Null`.
fn as_input(key: Key) -> Input {
    let edit = match key.code {
        Code::Char(c) => Edit::Char(c),
        Code::Backspace => Edit::Backspace,
        Code::Delete => Edit::Delete,
        Code::Left => Edit::Left,
        Code::Right => Edit::Right,
        Code::Home => Edit::Home,
        Code::End => Edit::End,
        _ => Edit::Null,
    };
    Input { key: edit, ctrl: key.mods.contains(Mods::CTRL), alt: key.mods.contains(Mods::ALT), shift: false }
}
