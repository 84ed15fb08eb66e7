//! A choice that a chat puts above its composer: a permission, a question, a model or an effort.
//!
//! Every answer takes Enter, and nothing is chosen at first, so a key that was meant for a prompt allows nothing.

use ratatui::layout::Rect;

use crate::agents::chat_protocol::Choice;
use crate::ui::appearance::Tone;
use crate::ui::canvas::{Canvas, row_of, wrap};

/// A question, and the option that the cursor is on.
pub struct Menu {
    pub question: Choice,
    cursor: Option<usize>,
}

impl Menu {
    pub fn new(question: Choice) -> Self {
        Self { question, cursor: None }
    }

    /// Moves the cursor to the next option, or the one before.
    pub fn step(&mut self, forward: bool) {
        let last = self.question.options.len().checked_sub(1);
        self.cursor = last.map(|last| match self.cursor {
            // Up and Enter also send the last prompt again, so they must not be the way to allow.
            None if forward => 0,
            None => last,
            Some(at) if forward => (at + 1).min(last),
            Some(at) => at.saturating_sub(1),
        });
    }

    /// Chooses nothing again, so that what is typed is the answer.
    pub fn leave_cursor(&mut self) {
        self.cursor = None;
    }

    /// The options at the cursor, or else those whose numbers were typed.
    pub fn chosen(&self, typed: &str) -> Option<Vec<usize>> {
        let Choice { options, takes_several, .. } = &self.question;
        let index = |word: &str| word.parse::<usize>().ok()?.checked_sub(1).filter(|&index| index < options.len());
        let numbers = typed.split([' ', ',']).filter(|word| !word.is_empty()).map(index).collect::<Option<Vec<_>>>();
        let numbers = numbers.filter(|numbers| numbers.len() == 1 || (numbers.len() > 1 && *takes_several));
        self.cursor.map(|at| vec![at]).or(numbers)
    }

    pub fn has_cursor(&self) -> bool {
        self.cursor.is_some()
    }

    /// How many rows it needs at this width.
    pub fn height(&self, columns: u16) -> u16 {
        (wrap(&self.question.text, columns).len() + self.question.options.len()).min(usize::from(u16::MAX / 2)) as u16
    }

    pub fn draw(&self, canvas: &mut Canvas<'_>, area: Rect) {
        let text = wrap(&self.question.text, area.width);
        let text_rows = text.len().min(
            usize::from(area.height.div_ceil(2))
                .max(usize::from(area.height).saturating_sub(self.question.options.len())),
        );
        for (row, line) in (0..).zip(&text[..text_rows]) {
            canvas.text(row_of(area, row, 0), line.trim_end(), Tone::Warning);
        }
        let first = (self.cursor.unwrap_or(0) + 1 + text_rows).saturating_sub(area.height.into());
        for (row, (index, (label, meaning))) in
            (text_rows as u16..area.height).zip(self.question.options.iter().enumerate().skip(first))
        {
            let line = row_of(area, row, 0);
            let is_here = self.cursor == Some(index);
            let number = format!("{} {} ", if is_here { '›' } else { ' ' }, index + 1);
            canvas.write(
                line,
                &[(number, Tone::Accent), (label.clone(), Tone::Plain), (format!("  {meaning}"), Tone::Muted)],
            );
            if is_here {
                canvas.buffer.set_style(line, canvas.appearance.selection());
            }
        }
    }
}
