//! One line in which to write a prompt for an agent.

use ratatui::layout::Rect;

use super::CursorOwner;
use super::appearance::Tone;
use super::canvas::{Canvas, row_of};
use super::editor::{LineEditor, MAX_LINE_BYTES};
use crate::protocol::Key;

/// It has one line, so these stand in it for what was pasted.
const SIGNS: [(&str, &str); 2] = [("\n", "␤"), ("\t", "␉")];
pub const SENT: &str = "C-z brings the prompt back";
pub const TOO_LONG: &str = "over 8 KiB; paste that in the pane";

#[derive(Default)]
pub struct ReplyLine {
    field: LineEditor,
    /// A prompt that was refused is not lost.
    sent: String,
}

impl ReplyLine {
    pub fn is_empty(&self) -> bool {
        self.field.text().is_empty()
    }

    pub fn on_key(&mut self, key: Key) {
        if key == Key::ctrl('z') {
            self.field.insert(&self.sent);
        } else {
            self.field.edit(key);
        }
    }

    /// Returns whether there was room for it.
    pub fn paste(&mut self, text: &str) -> bool {
        let text = text.trim_end().replace("\r\n", "\n").replace('\r', "\n");
        let text = SIGNS.iter().fold(text, |text, (real, sign)| text.replace(real, sign));
        let fits = self.field.text().len() + text.len() <= MAX_LINE_BYTES;
        if fits {
            self.field.insert(&text);
        }
        fits
    }

    /// The prompt to send, unless the line is blank.
    pub fn take(&mut self) -> Option<String> {
        if self.field.text().trim().is_empty() {
            return None;
        }
        self.sent = std::mem::take(&mut self.field).text().into();
        Some(SIGNS.iter().fold(self.sent.clone(), |text, (real, sign)| text.replace(sign, real)))
    }

    pub fn draw(&self, canvas: &mut Canvas<'_>, row: Rect, label: &str) {
        let label = canvas.text(row, label, Tone::Accent);
        canvas.drawn.cursor = CursorOwner::At(self.field.draw(canvas, row_of(row, 0, label.width + 1)));
    }
}
