//! The transcript view: a conversation to read, search and answer, at this client's width.

use std::sync::Arc;

use ratatui::layout::{Position, Rect};

use super::Response;
use crate::protocol::Chord::Plain;
use crate::protocol::Code::{Down, Enter, PageDown, PageUp, Up};
use crate::protocol::command::{AnswerArgs, Command, On};
use crate::protocol::{Key, PaneId};
use crate::ui::answer_form::AnswerForm;
use crate::ui::appearance::Tone;
use crate::ui::canvas::{Canvas, Piece, flow_height, key_hint, row_of};
use crate::ui::messages::{Messages, Took};
use crate::ui::reply::{self, ReplyLine};
use crate::ui::status_line::state_of;
use crate::ui::{CursorOwner, Scene};

const CLOSED: &str = "That has closed; nothing was sent. Enter goes on";
const KEYS: [(&str, &str); 6] =
    [("C-p C-n", "message"), ("Tab", "fold"), ("C-r", "search"), ("C-y", "copy"), ("C-o", "code"), ("Esc", "close")];

/// A conversation's messages, above a line for a reply, or above what its agent asks.
#[derive(Default)]
pub struct Reader {
    /// The pane that a prompt or an answer goes to.
    pane: Option<PaneId>,
    state: Option<Piece>,
    pub messages: Messages,
    reply: ReplyLine,
    /// It does not take the place of a reply that is being written.
    form: Option<AnswerForm>,
    form_area: Rect,
    /// The question that was last answered from here, after which the next is no surprise.
    answered: Option<String>,
    /// A question closed while it was being answered, and the rest of that answer must not become a prompt.
    is_answer_stray: bool,
    /// Its pane, once the user has left with the newest message in view.
    pub seen: Option<PaneId>,
}

impl Reader {
    pub fn new(pane: Option<PaneId>) -> Self {
        let mut reader = Self { pane, ..Self::default() };
        reader.messages.marks_newest = true;
        reader
    }

    /// Takes the state and the question of the pane's agent.
    pub fn refresh(&mut self, scene: &Scene<'_>) {
        let view = self.pane.and_then(|pane| scene.panes.view(pane));
        self.state = view.as_ref().map(state_of).map(|(sign, word, tone)| (format!("{sign} {word}"), tone));
        match (view.and_then(|view| view.agent?.question), &mut self.form) {
            (Some(question), Some(form)) if self.answered.as_ref() != Some(&form.question().id) => {
                form.follow(question);
            }
            (Some(question), Some(form)) if form.question().id == question.id => {}
            (Some(question), _) if self.reply.is_empty() => self.form = Some(AnswerForm::new(Arc::clone(question))),
            _ => {
                if self.form.take().is_some_and(|form| !form.is_blank()) {
                    self.is_answer_stray = true;
                    self.messages.feedback = CLOSED.into();
                }
            }
        }
    }

    pub(super) fn open_form(&mut self) -> Option<&mut AnswerForm> {
        self.form.as_mut()
    }

    pub fn on_key(&mut self, key: Key) -> Response {
        if self.is_answer_stray {
            self.is_answer_stray = key.chord() != Plain(Enter) && !key.cancels();
            self.messages.feedback = if self.is_answer_stray { CLOSED.into() } else { String::new() };
            return Response::Stay;
        }
        if let Some(form) = &mut self.form
            && self.messages.search.is_none()
            && form.overflows()
            && matches!(key.chord(), Plain(Up | Down | PageUp | PageDown))
        {
            form.on_key(key);
            return Response::Stay;
        }
        match (self.messages.on_key(key), key.chord(), &mut self.form) {
            (Took::Copy(text), ..) => return Response::Copy(text),
            (Took::Yes, ..) => {}
            _ if key.cancels() => {
                if !self.messages.is_scrolled() && !self.messages.page().messages.is_empty() {
                    self.seen = self.pane;
                }
                return Response::Close;
            }
            (_, Plain(Up), _) => self.messages.scroll(1),
            (_, Plain(Down), _) => self.messages.scroll(-1),
            (_, _, Some(form)) => {
                let answer = form.on_key(key);
                return self.send_answer(answer);
            }
            (_, Plain(Enter), None) => return self.send_reply(),
            (_, _, None) => self.reply.on_key(key),
        }
        Response::Stay
    }

    fn send_answer(&mut self, answer: Option<AnswerArgs>) -> Response {
        let (Some(answer), Some(pane)) = (answer, self.pane) else { return Response::Stay };
        self.answered.clone_from(&answer.question);
        Response::RunHere(Command::Answer(AnswerArgs { on: On::id(pane), ..answer }).into())
    }

    fn send_reply(&mut self) -> Response {
        self.messages.go_to(0);
        let Some(pane) = self.pane else { return Response::Stay };
        let Some(text) = self.reply.take() else { return Response::Stay };
        self.messages.feedback = reply::SENT.into();
        Response::RunHere(Command::prompt(On::id(pane), &text).into())
    }

    pub fn on_paste(&mut self, text: &str) {
        if self.is_answer_stray || self.messages.on_paste(text) {
            return;
        }
        if let Some(form) = &mut self.form {
            form.on_paste(text);
        } else if !self.reply.paste(text) {
            self.messages.feedback = reply::TOO_LONG.into();
        }
    }

    pub fn on_press(&mut self, button: u8, at: Position) -> Response {
        if let Some(form) = &mut self.form
            && self.form_area.contains(at)
        {
            let answer = form.on_press(button, at);
            return self.send_answer(answer);
        }
        self.messages.on_press(button);
        Response::Stay
    }

    pub fn draw(&mut self, canvas: &mut Canvas<'_>) {
        let (state, tone) = self.state.clone().unwrap_or((String::new(), Tone::Accent));
        let inside = canvas.panel(canvas.stage(), format!("Transcript {state}").trim_end(), tone);
        canvas.drawn.questions.clear();
        let keys = KEYS.map(|(key, label)| key_hint(key, label));
        let above_keys = inside.height.saturating_sub(flow_height(&keys, inside.width));
        if self.messages.feedback.is_empty() {
            canvas.write_flow(inside, above_keys, &keys);
        }
        canvas.text(row_of(inside, above_keys, 0), &self.messages.feedback, Tone::Warning);

        let mut height = above_keys.saturating_sub(1);
        let line = row_of(inside, height, 0);
        match (&self.messages.search, &mut self.form) {
            (Some(search), _) => {
                let label = canvas.text(line, "Search:", Tone::Accent);
                canvas.drawn.cursor = CursorOwner::At(search.draw(canvas, row_of(line, 0, label.width + 1)));
            }
            (None, Some(form)) => {
                let own = form.height_at(inside.width).min(above_keys * 3 / 4);
                self.form_area = Rect { y: inside.y + above_keys - own, height: own, ..inside };
                form.draw(canvas, self.form_area);
                height = (above_keys - own).saturating_sub(1);
                canvas.write(row_of(inside, height, 0), &[("─".repeat(inside.width.into()), Tone::Warning)]);
            }
            (None, None) if self.pane.is_some() => self.reply.draw(canvas, line, "Reply:"),
            (None, None) => {}
        }
        self.messages.draw(canvas, Rect { height, ..inside });
    }
}
