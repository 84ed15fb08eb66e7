//! Where a chat's prompt is written: several lines, with the earlier prompts above them.

use ratatui::layout::{Position, Rect};
use ratatui::style::Style;
use ratatui::widgets::Widget;
use ratatui_textarea::{CursorMove, Input, Key as Edit, TextArea, WrapMode};

use crate::protocol::{Code, Key, Mods};
use crate::ui::canvas::{Canvas, wrap};

pub const MAX_BYTES: usize = (1 << 20) + 1;

pub struct Composer {
    area: TextArea<'static>,
    /// How many prompts back the text is from, and the draft that it took the place of.
    recalled: Option<(usize, String)>,
}

impl Default for Composer {
    fn default() -> Self {
        let mut area = TextArea::default();
        area.set_wrap_mode(WrapMode::WordOrGlyph);
        area.set_cursor_line_style(Style::new());
        area.set_cursor_style(Style::new());
        Self { area, recalled: None }
    }
}

impl Composer {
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
        let ctrl = key.mods.contains(Mods::CTRL);
        let alt = key.mods.contains(Mods::ALT);

        let mut edit = |key| _ = self.area.input(Input { key, ctrl, alt, shift: false });
        match (key.code, key.to_string().as_str()) {
            (Code::Up | Code::Down, _) => self.step(key.code == Code::Up, earlier),
            (Code::Enter, _) | (_, "C-j") => self.area.insert_newline(),
            (_, "C-u") => _ = self.area.delete_line_by_head(),
            (_, "C-z") => _ = self.area.undo(),
            (Code::Char(c), _) => edit(Edit::Char(c)),
            (Code::Backspace, _) => edit(Edit::Backspace),
            (Code::Delete, _) => edit(Edit::Delete),
            (Code::Left, _) => edit(Edit::Left),
            (Code::Right, _) => edit(Edit::Right),
            (Code::Home, _) => edit(Edit::Home),
            (Code::End, _) => edit(Edit::End),
            _ => {}
        }
    }

    fn step(&mut self, up: bool, earlier: &[&str]) {
        let before = self.area.cursor();
        self.area.move_cursor(if up { CursorMove::Up } else { CursorMove::Down });
        if self.area.cursor() != before {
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

    pub fn height(&self, columns: u16, most: u16) -> u16 {
        let rows = |line: &String| wrap(&format!("{}_", &line[..line.floor_char_boundary(8192)]), columns).len();
        self.area.lines().iter().take(most.into()).map(rows).sum::<usize>().min(most.into()) as u16
    }

    /// Returns where the cursor is.
    pub fn draw(&mut self, canvas: &mut Canvas<'_>, area: Rect) -> Position {
        self.area.render(area, canvas.buffer);
        let cursor = self.area.screen_cursor();
        let (top, _) = self.area.scroll_offset();
        let within = |at: usize, length: u16| at.min(length.saturating_sub(1).into()) as u16;
        Position::new(
            area.x + within(cursor.col, area.width),
            area.y + within(cursor.row.saturating_sub(top.into()), area.height),
        )
    }
}
