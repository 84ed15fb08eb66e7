//! Lays the agent list out: the filter, the rows, the preview, and the keys.

use ratatui::layout::Rect;

use super::{AgentList, Mode, Preview};
use crate::protocol::question::QuestionKind;
use crate::ui::agents::{self, RowLayout};
use crate::ui::appearance::Tone;
use crate::ui::canvas::{Canvas, flow_height, key_hint, row_of, width};
use crate::ui::{CursorOwner, Scene, words};

/// The preview's rule and facts, which on a phone take more rows.
const HEADING_ROWS: u16 = 4;
const MIN_PREVIEW_ROWS: u16 = 7;

impl AgentList {
    fn keys(&self, is_narrow: bool) -> Vec<(&'static str, &'static str)> {
        let chosen = self.roll.chosen();
        let kind = chosen.and_then(|entry| entry.question.as_ref()).map(|question| question.kind);
        let back = if self.is_for_one { "close" } else { "back" };
        match self.mode {
            Mode::Answering if kind == Some(QuestionKind::Other) => return vec![("Enter", "go there"), ("Esc", back)],
            Mode::Answering => return vec![("↑↓", "scroll"), ("Esc", back)],
            Mode::Replying => return vec![("Enter", "send"), ("↑↓", "scroll"), ("Esc", back)],
            Mode::BetweenQuestions => return vec![("Tab", "list"), ("Esc", "close")],
            Mode::QuestionGone => return vec![("Esc", back)],
            Mode::Choosing => {}
        }
        let opens = match kind {
            _ if !self.roll.marked.is_empty() => "prompt the marked",
            Some(QuestionKind::Other) => "read  ",
            Some(_) => "answer",
            None => "reply ",
        };
        let mut keys = vec![
            ("Tab", opens),
            ("Enter", "go"),
            (if self.query.text().is_empty() { "Space" } else { "C-l" }, "mark"),
            ("C-k", if chosen.is_some_and(|entry| entry.is_kept) { "release" } else { "keep" }),
            ("C-r", "review"),
            ("C-v", "move"),
            ("C-s", "interrupt"),
        ];
        if self.roll.entries.iter().any(|entry| entry.is_cut_off) {
            keys.push(("C-o", "continue"));
        }
        if !is_narrow {
            keys.extend([("C-t", "read"), ("C-x", "close it")]);
        }
        keys.push(("Esc", "close"));
        keys
    }

    pub fn draw(&mut self, canvas: &mut Canvas<'_>, scene: &Scene<'_>) {
        self.follow_chosen(scene);
        canvas.drawn.goes_stale = true;
        canvas.drawn.questions.clear();
        let waiting = self.roll.entries.iter().filter(|entry| entry.waits).count();
        let title = if waiting > 0 { format!("Agents · {}", words::waiting(waiting)) } else { "Agents".into() };
        let inside = canvas.panel(canvas.stage(), &title, Tone::Accent);
        let keys: Vec<_> = self.keys(scene.narrow).into_iter().map(|(key, label)| key_hint(key, label)).collect();
        // The most that any agent's keys take, so that nothing moves with the cursor.
        let usual_foot = if scene.narrow { 3 } else { 1 + u16::from(inside.width < 142) };
        let foot = if self.mode == Mode::Choosing { usual_foot } else { flow_height(&keys, inside.width) };
        let foot_top = inside.height.saturating_sub(foot);
        if self.feedback.is_empty() {
            canvas.write_flow(inside, foot_top, &keys);
        }
        canvas.text(row_of(inside, foot_top, 0), self.feedback, Tone::Warning);

        self.draw_filter(canvas, row_of(inside, 0, 0));
        let body = Rect { y: inside.y + inside.height.min(1), height: foot_top.saturating_sub(1), ..inside };
        let usual_body = inside.height.saturating_sub(1 + usual_foot);
        let most_for_rows = usual_body.saturating_sub(MIN_PREVIEW_ROWS.max(usual_body / 3).min(usual_body / 2));
        let layout =
            RowLayout::new(&self.roll.entries, Rect { height: most_for_rows, width: body.width, ..body }, self.now);
        let wanted = u16::try_from(self.roll.entries.len().max(1) * usize::from(layout.height)).unwrap_or(u16::MAX);
        let mut for_rows = wanted.min(most_for_rows).min(body.height);
        if self.mode != Mode::Choosing {
            for_rows = for_rows.min(body.height.saturating_sub(self.preview_height(body.width)));
        }
        self.draw_rows(canvas, Rect { height: for_rows, ..body }, &layout);
        self.preview_area = Rect { y: body.y + for_rows, height: body.height - for_rows, ..body };
        self.draw_preview(canvas);
    }

    fn preview_height(&mut self, columns: u16) -> u16 {
        let own = match &mut self.preview {
            Some((_, Preview::Question(form))) => form.height_at(columns),
            Some((_, Preview::Reply(pager) | Preview::Screen(pager))) => pager.height_at(columns).saturating_add(1),
            None => 0,
        };
        own.saturating_add(HEADING_ROWS)
    }

    fn draw_filter(&self, canvas: &mut Canvas<'_>, row: Rect) {
        let mut count = format!("{}/{}", self.roll.shown.len(), self.roll.entries.len());
        if !self.roll.marked.is_empty() {
            count = format!("{} marked  {count}", self.roll.marked.len());
        }
        canvas.text(row_of(row, 0, row.width.saturating_sub(width(&count))), &count, Tone::Muted);
        canvas.text(row, "›", Tone::Accent);
        let field = Rect { width: row.width.saturating_sub(width(&count) + 3), ..row_of(row, 0, 2) };
        let cursor = self.query.draw(canvas, field);
        if self.mode == Mode::Choosing {
            canvas.drawn.cursor = CursorOwner::At(cursor);
        }
    }

    fn draw_rows(&mut self, canvas: &mut Canvas<'_>, area: Rect, layout: &RowLayout) {
        self.rows.clear();
        if self.roll.shown.is_empty() {
            let text = if self.roll.entries.is_empty() { "No agent is open." } else { "Nothing matches." };
            canvas.text(row_of(area, 0, 0), text, Tone::Muted);
        }
        let room = usize::from(area.height / layout.height);
        let cursor = self.roll.cursor;
        if room == 0 {
            return;
        }
        self.first = self.first.clamp((cursor + 1).saturating_sub(room), cursor);
        for (index, &entry) in self.roll.shown.iter().enumerate().skip(self.first).take(room) {
            let entry = &self.roll.entries[entry];
            let own = Rect { y: area.y + (index - self.first) as u16 * layout.height, height: layout.height, ..area };
            layout.draw(canvas, own, entry);
            let margin = Rect { x: own.x.saturating_sub(1), width: 1, height: 1, ..own };
            if self.roll.marked.contains(&entry.address) {
                canvas.text(margin, "*", Tone::Warning);
            } else if index == cursor {
                canvas.text(margin, "›", Tone::Accent);
            }
            if index == cursor {
                canvas.buffer.set_style(Rect { width: own.width + 2, ..margin }, canvas.appearance.selection());
            }
            self.rows.push((own, index));
        }
        let edge = |y: u16| Rect::new(area.right(), y, 1, 1);
        if self.first > 0 {
            canvas.text(edge(area.y), "↑", Tone::Accent);
        }
        if self.first + room < self.roll.shown.len() {
            canvas.text(edge(area.bottom() - 1), "↓", Tone::Accent);
        }
    }

    fn draw_preview(&mut self, canvas: &mut Canvas<'_>) {
        let (Some(entry), Some((_, preview))) = (self.roll.chosen(), &mut self.preview) else { return };
        let area = agents::draw_heading(canvas, self.preview_area, entry);
        let mut above_line = area;
        match self.mode {
            Mode::BetweenQuestions if entry.question.as_ref().is_some_and(|open| self.answered.contains(&open.id)) => {
                canvas.text(row_of(area, 0, 0), "The agent has not taken the answer yet.", Tone::Warning);
                return;
            }
            Mode::BetweenQuestions => {
                canvas.text(row_of(area, 0, 0), "Answered. Nothing else to answer.", Tone::Good);
                return;
            }
            Mode::QuestionGone => {
                canvas.text(row_of(area, 0, 0), "That has closed, so nothing was sent.", Tone::Warning);
                return;
            }
            Mode::Replying => {
                above_line.height = area.height.saturating_sub(1);
                let marked = self.roll.marked.len();
                let label =
                    if marked == 0 { "Reply:".into() } else { format!("To {}:", words::count(marked, "agent")) };
                self.reply.draw(canvas, row_of(area, above_line.height, 0), &label);
            }
            Mode::Choosing | Mode::Answering => {}
        }
        match preview {
            Preview::Question(form) if self.mode == Mode::Answering => form.draw(canvas, area),
            Preview::Question(form) => form.preview(canvas, above_line),
            Preview::Reply(pager) | Preview::Screen(pager) => pager.draw(canvas, above_line),
        }
    }
}
