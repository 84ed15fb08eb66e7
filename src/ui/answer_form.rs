//! An agent's question, whole, and a line to answer it in.
//!
//! Every answer takes something typed and then Enter, and nothing is allowed before all of it has been on the screen.

use std::sync::Arc;

use ratatui::layout::{Position, Rect};

use super::CursorOwner;
use super::appearance::Tone;
use super::canvas::{Canvas, Piece, row_of};
use super::editor::LineEditor;
use super::pager::Pager;
use crate::input::MouseAction;
use crate::protocol::command::AnswerArgs;
use crate::protocol::question::{Question, QuestionKind};
use crate::protocol::{Code, Key};

/// The rows below the question: what Enter would do, and the line.
const FOOT_ROWS: u16 = 2;

/// One question, and what has been typed to it.
pub struct AnswerForm {
    question: Arc<Question>,
    pager: Pager,
    /// The lines that are options, each with what a click on it types.
    options: Vec<(usize, String)>,
    field: LineEditor,
    /// It has taken the place of another question, for which the next Enter may be meant.
    is_surprise: bool,
}

fn tone_of(line: &str, question: &Question) -> Tone {
    match line.chars().next() {
        Some('+') if question.kind == QuestionKind::Permission => Tone::Good,
        Some('-') if question.kind == QuestionKind::Permission => Tone::Danger,
        _ => Tone::Plain,
    }
}

/// Each with what is typed to choose it.
fn options_of(question: &Question) -> Vec<(String, String)> {
    match question.kind {
        QuestionKind::Permission => {
            let mut options = vec![("y".into(), "allow".into())];
            if let Some(rule) = &question.always {
                options.push(("a".into(), format!("allow always: {rule}")));
            }
            options.push(("n".into(), "deny, or type why not".into()));
            options
        }
        QuestionKind::Choice => {
            let described = |(index, label): (usize, &String)| match question.meanings.get(index) {
                Some(meaning) if !meaning.is_empty() => ((index + 1).to_string(), format!("{label}: {meaning}")),
                _ => ((index + 1).to_string(), label.clone()),
            };
            question.options.iter().enumerate().map(described).collect()
        }
        QuestionKind::Other => Vec::new(),
    }
}

impl AnswerForm {
    pub fn new(question: Arc<Question>) -> Self {
        let mut lines: Vec<Piece> =
            question.text.split('\n').map(|line| (line.into(), tone_of(line, &question))).collect();
        if !question.reason.is_empty() {
            lines.push((format!("It says: {}", question.reason.replace('\n', " ")), Tone::Muted));
        }
        let mut options = Vec::new();
        for (typed, words) in options_of(&question) {
            lines.push((format!("[{typed}] {}", words.replace('\n', " ")), Tone::Accent));
            options.push((lines.len() - 1, typed));
        }
        Self { question, pager: Pager::new(lines), options, field: LineEditor::default(), is_surprise: false }
    }

    pub fn question(&self) -> &Question {
        &self.question
    }

    /// Takes what is asked now. Nothing that was read or typed carries over to another question.
    pub fn follow(&mut self, question: &Arc<Question>) {
        if self.question != *question {
            *self = Self::new(Arc::clone(question));
            self.distrust();
        }
    }

    /// What is being typed was meant for whatever stood here before.
    pub fn distrust(&mut self) {
        self.is_surprise = self.question.kind != QuestionKind::Other;
    }

    pub fn is_blank(&self) -> bool {
        self.field.text().is_empty()
    }

    pub fn overflows(&self) -> bool {
        self.pager.overflows()
    }

    /// How many rows it needs at this width.
    pub fn height_at(&mut self, columns: u16) -> u16 {
        self.pager.height_at(columns).saturating_add(FOOT_ROWS)
    }

    /// What the line stands for, and that in words. `None` while it is empty.
    fn typed_answer(&self) -> Option<(AnswerArgs, String)> {
        let typed = self.field.text().trim();
        let blank = AnswerArgs { question: Some(self.question.id.clone()), ..AnswerArgs::default() };
        Some(match (self.question.kind, typed.to_lowercase().as_str()) {
            (QuestionKind::Other, _) | (_, "") => return None,
            (QuestionKind::Permission, "y" | "yes") => (AnswerArgs { allow: true, ..blank }, "allows it".into()),
            (QuestionKind::Permission, "a" | "always") => {
                self.question.always.as_ref()?;
                (AnswerArgs { allow: true, always: true, ..blank }, "allows it always".into())
            }
            (QuestionKind::Permission, "n" | "no") => (AnswerArgs { deny: true, ..blank }, "denies it".into()),
            (QuestionKind::Permission, _) => {
                (AnswerArgs { deny: true, reason: Some(typed.into()), ..blank }, "denies it, with this reason".into())
            }
            (QuestionKind::Choice, _) => match self.numbers_in(typed) {
                Some(numbers) => {
                    let labels: Vec<&str> =
                        numbers.iter().map(|&number| self.question.options[number - 1].as_str()).collect();
                    let choice = numbers.iter().map(|number| format!("#{number}")).collect();
                    (AnswerArgs { choice, ..blank }, format!("chooses {}", labels.join(", ")))
                }
                None if self.is_wrong_number() => return None,
                None => (AnswerArgs { text: Some(typed.into()), ..blank }, "answers with this text".into()),
            },
        })
    }

    /// Single digits that name no choice are a slip, and not the user's own words.
    fn is_wrong_number(&self) -> bool {
        let typed = self.field.text().trim();
        let is_digit = |word: &str| word.len() <= 1 && word.chars().all(|c| c.is_ascii_digit());
        !typed.is_empty() && typed.split([' ', ',']).all(is_digit) && self.numbers_in(typed).is_none()
    }

    fn numbers_in(&self, typed: &str) -> Option<Vec<usize>> {
        let number = |word: &str| word.parse().ok().filter(|number| (1..=self.question.options.len()).contains(number));
        let words = typed.split([' ', ',']).filter(|word| !word.is_empty());
        let numbers: Vec<usize> = words.map(number).collect::<Option<_>>()?;
        (numbers.len() == 1 || (numbers.len() > 1 && self.question.multiple)).then_some(numbers)
    }

    /// Returns the answer, once there is one to send.
    pub fn on_key(&mut self, key: Key) -> Option<AnswerArgs> {
        if key.code == Code::Enter {
            return self.confirm();
        }
        if !self.pager.on_key(key) {
            self.field.edit(key);
        }
        None
    }

    fn confirm(&mut self) -> Option<AnswerArgs> {
        if std::mem::take(&mut self.is_surprise) {
            self.field = LineEditor::default();
            return None;
        }
        match self.typed_answer() {
            Some((answer, _)) if answer.deny || self.pager.is_read() => {
                self.field = LineEditor::default();
                Some(answer)
            }
            _ => {
                self.pager.read_on();
                None
            }
        }
    }

    pub fn on_paste(&mut self, text: &str) {
        self.field.insert(text);
    }

    /// A click on an option types it, and a second one sends it.
    pub fn on_press(&mut self, button: u8, at: Position) -> Option<AnswerArgs> {
        self.pager.on_wheel(button);
        let line = self.pager.line_at(at)?;
        let (_, typed) = self.options.iter().find(|(own, _)| *own == line && button == MouseAction::LEFT)?;
        if self.field.text() == typed {
            return self.confirm();
        }
        self.field = LineEditor::holding(typed);
        None
    }

    fn advice(&self) -> Piece {
        let (text, tone) = match (self.typed_answer(), self.question.kind) {
            _ if self.is_surprise => ("This is a new question; Enter starts on it".into(), Tone::Warning),
            (_, QuestionKind::Other) => ("Only its pane can answer this".into(), Tone::Warning),
            (Some((answer, words)), _) if answer.deny || self.pager.is_read() => {
                (format!("Enter {words}"), Tone::Warning)
            }
            _ if !self.pager.is_read() => ("Enter reads on".into(), Tone::Warning),
            (_, QuestionKind::Permission) => ("Type a letter, and Enter".into(), Tone::Muted),
            (_, QuestionKind::Choice) if self.is_wrong_number() => {
                ("That is not one of the options".into(), Tone::Danger)
            }
            (_, QuestionKind::Choice) if self.question.multiple => {
                ("Type numbers or any text, and Enter".into(), Tone::Muted)
            }
            (_, QuestionKind::Choice) => ("Type a number or any text, and Enter".into(), Tone::Muted),
        };
        (text, tone)
    }

    /// Draws the question alone.
    pub fn preview(&mut self, canvas: &mut Canvas<'_>, area: Rect) {
        self.pager.draw(canvas, area);
        canvas.drawn.questions.push(area);
        canvas.drawn.asked = Some(self.question.id.clone());
    }

    pub fn draw(&mut self, canvas: &mut Canvas<'_>, area: Rect) {
        let height = self.height_at(area.width).min(area.height).saturating_sub(FOOT_ROWS);
        self.preview(canvas, Rect { height, ..area });
        canvas.drawn.questions.push(area);
        let (advice, tone) = self.advice();
        canvas.text(row_of(area, height + 1, 0), &advice, tone);
        if self.question.kind != QuestionKind::Other {
            let label = canvas.text(row_of(area, height, 0), "Answer:", Tone::Accent);
            canvas.drawn.cursor = CursorOwner::At(self.field.draw(canvas, row_of(area, height, label.width + 1)));
        }
    }
}

#[cfg(test)]
mod tests {
    use ratatui::buffer::Buffer;

    use super::*;
    use crate::ui::{Appearance, Drawn};

    fn asking(id: &str, text: &str) -> Arc<Question> {
        Arc::new(Question { id: id.into(), ..Question::permission(text.into()) })
    }

    fn draw(form: &mut AnswerForm) {
        let area = Rect::new(0, 0, 40, 8);
        let mut buffer = Buffer::empty(area);
        form.draw(
            &mut Canvas { buffer: &mut buffer, appearance: &Appearance::new(None), drawn: Drawn::default() },
            area,
        );
    }

    fn press(form: &mut AnswerForm, keys: &str) -> Vec<AnswerArgs> {
        keys.split(' ').filter_map(|key| form.on_key(key.parse().unwrap())).collect()
    }

    #[test]
    fn nothing_is_allowed_before_every_row_has_been_drawn() {
        let mut form = AnswerForm::new(asking("one", &"echo\n".repeat(11)));
        assert_eq!(press(&mut form, "y Enter Enter"), []);
        draw(&mut form);
        // This jumps over some rows.
        press(&mut form, "PageDown PageDown");
        for _ in 0..2 {
            draw(&mut form);
            assert_eq!(press(&mut form, "Enter"), []);
        }
        draw(&mut form);
        assert!(press(&mut form, "Enter")[0].allow);
    }

    #[test]
    fn a_digit_that_is_no_option_is_not_sent() {
        let options = vec!["Postgres".into(), "SQLite".into()];
        let mut form =
            AnswerForm::new(Arc::new(Question { kind: QuestionKind::Choice, options, ..Question::default() }));
        draw(&mut form);
        assert_eq!(press(&mut form, "7 Enter"), []);
        assert_eq!(press(&mut form, "0 7 0 Enter")[0].text.as_deref(), Some("7070"));
    }

    #[test]
    fn no_single_key_allows_and_keys_for_one_question_do_not_answer_the_next() {
        let mut form = AnswerForm::new(asking("one", "ls"));
        draw(&mut form);
        assert_eq!(press(&mut form, "Enter Down Enter y"), []);
        form.follow(&asking("two", "rm notes"));
        draw(&mut form);
        assert_eq!(press(&mut form, "y Enter"), []);
        assert!(press(&mut form, "y e s , Enter")[0].deny);
        assert_eq!(press(&mut form, "y Enter")[0].question.as_deref(), Some("two"));
    }
}
